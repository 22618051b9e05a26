#include "core/cortex_fetch.h"

enum { QUEUE_HALFWORDS = 6, TARGET_SLOT = CORTEX_FETCH_SLOT + 1 };

/* ---- Lookups ---- */

static uint32_t horizon_of(uint32_t address)
{
    return (address & ~3U) + 4 * FETCH_LOOKUP_WORDS;
}

static bool refetches(const Step *step)
{
    return step->taken || (step->insn->timing_class == CLASS_FENCE_CODE && !step->skipped);
}

static bool speculates(const Step *step)
{
    const ThumbOperation operation = thumb_operation(step->insn);
    return !step->taken && (operation == THUMB_B || operation == THUMB_BL);
}

static CortexFetches fetches_in_line(const Step *step)
{
    const uint32_t first = horizon_of(step->insn->address);
    const uint32_t end = refetches(step) ? first : horizon_of(insn_end(step->insn));
    return (CortexFetches){ first, end, CORTEX_FETCH_SLOT, false, PURPOSE_PREFETCH };
}

static CortexFetches fetches_at_target(const Step *step)
{
    return (CortexFetches){ step->next_pc & ~3U, horizon_of(step->next_pc), TARGET_SLOT, true,
                            PURPOSE_OWN };
}

static CortexFetches fetch_in_vain(const Step *step)
{
    const uint32_t word = step->insn->target & ~3U;
    return (CortexFetches){ word, word + 4, TARGET_SLOT, true, PURPOSE_WRONG_PATH };
}

void fetch_list_accesses(const Step *step, AccessList *list)
{
    cortex_list_fetches(step, fetches_in_line(step), list);
    cortex_list_data(step, list);
    if (refetches(step))
        cortex_list_fetches(step, fetches_at_target(step), list);
    else if (speculates(step))
        cortex_list_fetches(step, fetch_in_vain(step), list);
}

/* Only words of cached regions are marked, which keeps equal states equal. */
static uint32_t look_up(const Step *step, CortexFetches fetches)
{
    uint32_t missed = cortex_look_up(step, fetches);
    for (uint32_t i = 0; i < FETCH_LOOKUP_WORDS; i++)
        if (!core_code_is_cached(step->core, fetches.first + 4 * i))
            missed &= ~BIT(i);
    return missed;
}

static uint32_t next_fetch(const FetchUnit *unit)
{
    return unit->head + 2U * (unit->state.queued + unit->state.incoming);
}

FetchUnit fetch_begin(const Step *step, FetchState state)
{
    const CortexFetches fetches = fetches_in_line(step);
    FetchUnit unit = { step, state, step->insn->address, fetches.end, false };
    unit.state.missed |=
        (uint8_t)(look_up(step, fetches) << (fetches.first - (next_fetch(&unit) & ~3U)) / 4);
    return unit;
}

/* ---- The memory ---- */

static bool prefetches(const Core *core, const RegionTiming *timing)
{
    return core->parameters[CORTEX_PARAMETER_PREFETCH] && timing->width_bytes > 4 &&
           timing->read_waits > 0;
}

/* No manual says whether a read out of sequence cuts a prefetch short. Another master may have
 * held that up. */
static void abandon_prefetch(FetchUnit *unit, CycleCause cause)
{
    const RegionTiming *timing = core_code_timing(unit->step->core, unit->head);
    const uint32_t left =
        unit->state.prefetch + (unit->state.prefetched ? timing->unsure_waits : 0);
    cortex_spend_range(unit->step, cause, (CortexRange){ 0, 0, left });
    unit->state.prefetch = 0;
    unit->state.prefetched = false;
}

/* The wait states of a fetch that starts now. */
static uint32_t read_word(FetchUnit *unit, uint32_t address, bool missed, bool jumped)
{
    const Core *core = unit->step->core;
    const RegionTiming *timing = core_code_timing(core, address);
    FetchState *state = &unit->state;
    const bool starts_line = jumped || address % MAX(timing->width_bytes, 4) < 4;
    if (timing->cached[PORT_CODE] ? !missed : !starts_line) {
        if (starts_line) {
            state->prefetch = 0;
            state->prefetched = false;
        }
        return 0;
    }
    const uint32_t full = cortex_read_waits(core, timing, PORT_CODE);
    uint32_t waits = full;
    if (state->prefetched && !jumped) {
        step_count(unit->step, CORE_EVENT_PREFETCH_HIT);
        waits = state->prefetch;
    } else {
        abandon_prefetch(unit, CAUSE_FETCH);
    }
    /* Another master's read may have taken the place of what was prefetched. */
    const uint32_t contended = timing->unsure_waits > 0 ? full - MIN(waits, full) : 0;
    /* When a prefetch starts is not documented either. */
    state->prefetched = prefetches(core, timing);
    cortex_spend_range(unit->step, CAUSE_FETCH,
                       (CortexRange){ 0, 0, timing->unsure_waits + contended + state->prefetched });
    state->prefetch = (uint16_t)(state->prefetched ? waits + 1 + full : 0);
    return waits;
}

/* The system bus puts a register in the way of fetches. */
static void start_fetch(FetchUnit *unit)
{
    FetchState *state = &unit->state;
    const uint32_t address = next_fetch(unit);
    const uint32_t waits = read_word(unit, address, state->missed & 1, state->jumped);
    state->busy = (uint16_t)(1 + waits + fetch_uses_system_bus(address));
    state->incoming = address % 4 == 0 ? 2 : 1;
    state->missed >>= 1;
    state->jumped = false;
}

bool fetch_shares_memory(const FetchUnit *unit, const RegionTiming *timing)
{
    return core_code_timing(unit->step->core, unit->step->insn->address)->bus == timing->bus;
}

bool fetch_blocks_data(const FetchUnit *unit)
{
    return unit->state.busy > 1;
}

void fetch_yield(FetchUnit *unit, const CortexData *data)
{
    if (data->slow > 0 && unit->state.prefetch > 0)
        abandon_prefetch(unit, CAUSE_DATA);
    unit->state.held = (uint16_t)MIN(data->transfers + data->waits, UINT16_MAX);
}

/* ---- The queue ---- */

/* A word must fit in the queue. Once the unit has stopped, it starts again a halfword late. */
static bool wants_word(const FetchUnit *unit, bool resting)
{
    const uint32_t ahead = unit->state.queued + unit->state.incoming + 2U + resting;
    return !unit->halted && ahead <= QUEUE_HALFWORDS && (next_fetch(unit) & ~3U) != unit->horizon;
}

void fetch_tick(FetchUnit *unit)
{
    FetchState *state = &unit->state;
    const bool resting = state->busy == 0;
    if (state->prefetch > 0)
        state->prefetch--;
    if (state->busy > 0 && --state->busy == 0) {
        state->queued = (uint8_t)(state->queued + state->incoming);
        state->incoming = 0;
    }
    if (state->held > 0) {
        state->held--;
    } else if (state->busy == 0 && wants_word(unit, resting)) {
        start_fetch(unit);
    }
}

bool fetch_has_insn(const FetchUnit *unit)
{
    return 2 * unit->state.queued >= unit->step->insn->bytes;
}

void fetch_take_insn(FetchUnit *unit)
{
    unit->state.queued = (uint8_t)(unit->state.queued - unit->step->insn->bytes / 2);
    unit->head = insn_end(unit->step->insn);
}

/* The model's cache has taken in a line that the core may never have asked for. Its time is paid
 * now, since a later miss of that line would go unseen. */
static void pay_for_line(const Step *step, uint32_t address)
{
    const RegionTiming *timing = core_code_timing(step->core, address);
    const uint32_t waits = cortex_read_waits(step->core, timing, PORT_CODE);
    cortex_spend_range(step, CAUSE_FETCH, (CortexRange){ 0, waits, waits + timing->unsure_waits });
}

void fetch_redirect(FetchUnit *unit)
{
    FetchState *state = &unit->state;
    for (uint32_t i = 0; i <= FETCH_LOOKUP_WORDS; i++)
        if (state->missed & BIT(i))
            pay_for_line(unit->step, next_fetch(unit) + 4 * i);
    const CortexFetches fetches = fetches_at_target(unit->step);
    state->missed = (uint8_t)look_up(unit->step, fetches);
    state->queued = state->incoming = 0;
    state->jumped = true;
    unit->head = unit->step->next_pc;
    unit->horizon = fetches.end;
    unit->halted = false;
}

void fetch_speculate(FetchUnit *unit, bool fetches)
{
    const Step *step = unit->step;
    if (!speculates(step))
        return;
    const uint32_t target = step->insn->target;
    const RegionTiming *timing = core_code_timing(step->core, target);
    if (look_up(step, fetch_in_vain(step)) != 0)
        pay_for_line(step, target);
    const uint32_t waits =
        timing->cached[PORT_CODE] ? 0 : cortex_read_waits(step->core, timing, PORT_CODE);
    if (!timing->cached[PORT_CODE])
        cortex_spend_range(
            step, CAUSE_FETCH,
            (CortexRange){ 0, 0, (waits > 0 && !fetches ? 2 : 1) * timing->unsure_waits });
    if (!fetches) {
        cortex_spend_range(step, CAUSE_FETCH, (CortexRange){ 0, 0, 1 + 2 * waits });
        return;
    }
    if (waits > 0) {
        abandon_prefetch(unit, CAUSE_FETCH);
        unit->state.jumped = true;
    }
    unit->state.held = (uint16_t)MAX(unit->state.held, MAX(unit->state.busy, 1) + waits);
}

/* ---- Starting ---- */

/* Answers a jump's lookups from the bits of a mask. */
static uint32_t answer_from_mask(void *context, const Question *question)
{
    const uint32_t *missed = context;
    if (question->kind != ASK_FETCH)
        return question->typical;
    return *missed >> (question->slot - TARGET_SLOT) & OUTCOME_MISS;
}

FetchState fetch_after_jump(const Core *core, uint32_t address, uint32_t missed, bool early)
{
    const Oracle oracle = { &missed, answer_from_mask };
    CoreCost cost = { 0 };
    const Step step = { .core = core, .next_pc = address, .oracle = &oracle, .cost = &cost };
    FetchUnit unit = { .step = &step };
    fetch_redirect(&unit);
    while (unit.state.queued == 0)
        fetch_tick(&unit);
    if (early)
        fetch_tick(&unit);
    return unit.state;
}
