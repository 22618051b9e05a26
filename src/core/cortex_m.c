#include "core/cortex_m.h"

void cortex_spend_range(const Step *step, CycleCause cause, CortexRange cycles)
{
    const uint32_t simulated = core_simulated(step->core, cycles.min, cycles.typical, cycles.max);
    step_spend(step, cause, step_ask_extremes(step, cycles.min, simulated, cycles.max));
}

/* ---- Configuration ---- */

enum { MIN_LINE_BYTES = 8, MAX_LINE_WAITS = 4095 };

static void check_cache(const Core *core, const CacheSpec *cache, Diag *diag)
{
    if (strcmp(cache->name, "l2") == 0)
        core_refuse(core, diag, cache->place, "a second level of cache");
    else if (cache->write_back || cache->write_allocate)
        core_refuse(core, diag, cache->place, "a cache that writes back or allocates on a write");
    else if (cache->line_bytes < MIN_LINE_BYTES)
        core_refuse(core, diag, cache->place, "cache lines of less than %d bytes", MIN_LINE_BYTES);
}

void cortex_configure(Core *core, uint32_t extensions, Diag *diag)
{
    const Target *target = core->target;
    uint32_t wanted = 0;
    if (!thumb_parse_name(target->isa, &wanted) || (wanted & ~extensions) != 0)
        diag_add(diag, DIAG_BAD_INPUT, target->core_place, "change core.isa or core.model",
                 "the core %s does not run '%s'", core->model->name, target->isa);
    core_refuse_predictor(core, diag);
    for (uint32_t i = 0; i < target->cache_count; i++)
        check_cache(core, &target->caches[i], diag);
    for (size_t i = 0; i < target->region_count; i++) {
        const RegionTiming *timing = region_timing(target, &target->regions[i]);
        if (MAX(cortex_read_waits(core, timing, PORT_CODE),
                cortex_read_waits(core, timing, PORT_DATA)) > MAX_LINE_WAITS)
            core_refuse(core, diag, target->regions[i].place, "a read of over %d cycles",
                        MAX_LINE_WAITS);
    }
    if (target->cache_levels[PORT_CODE] > 0)
        core->events |= BIT(CORE_EVENT_FETCH) | BIT(CORE_EVENT_CODE_REFILL);
    if (target->cache_levels[PORT_DATA] > 0)
        core->events |= BIT(CORE_EVENT_DATA_REFILL) | BIT(CORE_EVENT_UNCACHED_ACCESS);
}

/* ---- Code ---- */

uint32_t cortex_read_waits(const Core *core, const RegionTiming *timing, Port port)
{
    const uint32_t bytes =
        timing->cached[port] ? target_cache(core->target, port, 0)->line_bytes : 4;
    return region_transfer_cycles(timing, bytes, false) - 1;
}

/* Within a line only data can have evicted it, and only from a unified cache. */
static bool needs_lookup(const Core *core, CortexFetches fetches, uint32_t address)
{
    const CacheSpec *cache = target_cache(core->target, PORT_CODE, 0);
    return cache == target_cache(core->target, PORT_DATA, 0) || address % cache->line_bytes == 0 ||
           (fetches.jumped && address == fetches.first);
}

uint32_t cortex_look_up(const Step *step, CortexFetches fetches)
{
    uint32_t from_memory = 0;
    for (uint32_t i = 0; i < (fetches.end - fetches.first) / 4; i++) {
        const uint32_t address = fetches.first + 4 * i;
        if (!core_code_is_cached(step->core, address)) {
            from_memory |= BIT(i);
            continue;
        }
        step_count(step, CORE_EVENT_FETCH);
        if (needs_lookup(step->core, fetches, address) &&
            step_ask_fetch(step, (uint8_t)(fetches.slot + i), address) != OUTCOME_HIT) {
            step_count(step, CORE_EVENT_CODE_REFILL);
            from_memory |= BIT(i);
        }
    }
    return from_memory;
}

void cortex_list_fetches(const Step *step, CortexFetches fetches, AccessList *list)
{
    for (uint32_t i = 0; i < (fetches.end - fetches.first) / 4; i++) {
        const uint32_t address = fetches.first + 4 * i;
        if (core_code_is_cached(step->core, address) && needs_lookup(step->core, fetches, address))
            access_list_add(list, step->core,
                            (CoreAccess){ ASK_FETCH, (uint8_t)(fetches.slot + i), 0, address,
                                          (uint8_t)fetches.purpose, true });
    }
}

/* ---- Data ---- */

/* Words that are a line apart, and the last, touch every line that a block does. Asking about no
 * more than those keeps a step's tree of questions small. */
static bool may_start_line(const Step *step, uint32_t access)
{
    const CacheSpec *cache = target_cache(step->core->target, PORT_DATA, 0);
    return 4 * access % cache->line_bytes == 0 || access + 1 == step->insn->access_count;
}

static bool may_be_unaligned(const Step *step)
{
    const ThumbOperation operation = thumb_operation(step->insn);
    return !step->core->traps_misaligned &&
           (operation == THUMB_LDR || operation == THUMB_STR || operation == THUMB_TB);
}

/* An unaligned access is split into aligned bytes and halfwords. */
static uint32_t count_transfers(const Step *step)
{
    const uint32_t offset = may_be_unaligned(step) ? step_ask_alignment(step, 0) : 0;
    if (offset == 0)
        return step->insn->access_count;
    step_count(step, CORE_EVENT_SPLIT_ACCESS);
    return insn_access(step->insn, 0)->bytes == 4 && offset != 2 ? 3 : 2;
}

static uint32_t count_misses(const Step *step, QuestionKind kind, bool split)
{
    const Insn *insn = step->insn;
    uint32_t misses = 0;
    for (uint8_t access = 0; access < insn->access_count; access++)
        if (may_start_line(step, access))
            misses += step_ask_data(step, kind, access, access, 0) != OUTCOME_HIT;
    if (split)
        misses += step_ask_data(step, kind, 1, 0, insn_access(insn, 0)->bytes - 1U) != OUTCOME_HIT;
    return misses;
}

static uint32_t word_waits(const RegionTiming *timing, bool stores)
{
    return region_transfer_cycles(timing, 4, stores) - 1;
}

/* Whether a block of words can run from one memory into another that takes a different time. */
static bool has_seam(const Target *target)
{
    for (const Region *next = target->regions + 1; next < target->regions + target->region_count;
         next++) {
        const RegionTiming *a = region_timing(target, next - 1);
        const RegionTiming *b = region_timing(target, next);
        if (next[-1].last + 1 == next->first && next[-1].kind != REGION_DEVICE &&
            next->kind != REGION_DEVICE &&
            (word_waits(a, false) != word_waits(b, false) ||
             word_waits(a, true) != word_waits(b, true)))
            return true;
    }
    return false;
}

/* Only the ends of a block are asked about. If they differ, any word may be of either kind. */
static void allow_for_seam(const Step *step, const RegionTiming *first, bool stores)
{
    const uint32_t later = step->insn->access_count - 1U;
    if (later == 0 || !has_seam(step->core->target))
        return;
    const RegionTiming *last = step_ask_region(step, (uint8_t)later);
    const uint32_t waits =
        stores ? word_waits(last, true) : cortex_read_waits(step->core, last, PORT_DATA);
    if (last != first)
        cortex_spend_range(step, CAUSE_DATA,
                           (CortexRange){ 0, waits, later * (waits + last->unsure_waits) });
}

CortexData cortex_access_data(const Step *step)
{
    const Insn *insn = step->insn;
    const bool stores = cortex_stores(insn);
    CortexData data = { .timing = step_ask_region(step, 0) };
    allow_for_seam(step, data.timing, stores);
    data.transfers = data.slow = count_transfers(step);
    uint32_t waits_each =
        region_transfer_cycles(data.timing, insn_access(insn, 0)->bytes, stores) - 1;
    if (data.timing->cached[PORT_DATA]) {
        const uint32_t misses =
            count_misses(step, stores ? ASK_STORE : ASK_LOAD, data.transfers > insn->access_count);
        if (!stores) {
            data.slow = misses;
            waits_each = cortex_read_waits(step->core, data.timing, PORT_DATA);
            step->cost->events[CORE_EVENT_DATA_REFILL] += (uint8_t)misses;
        }
        /* Another master may have evicted the line, or brought it in. */
        if (!stores && target_cache(step->core->target, PORT_DATA, 0)->is_disturbed) {
            cortex_spend_range(
                step, CAUSE_DATA,
                (CortexRange){ 0, misses * waits_each, data.transfers * waits_each });
            data.slow = data.transfers;
            waits_each = 0;
        }
    } else if (step->core->target->cache_levels[PORT_DATA] > 0) {
        step->cost->events[CORE_EVENT_UNCACHED_ACCESS] += insn->access_count;
    }
    data.waits = data.slow * waits_each;
    cortex_spend_range(step, CAUSE_DATA,
                       (CortexRange){ 0, 0, data.slow * data.timing->unsure_waits });
    return data;
}

void cortex_list_data(const Step *step, AccessList *list)
{
    const Insn *insn = step->insn;
    if (insn->access_count == 0 || step->skipped ||
        step->core->target->cache_levels[PORT_DATA] == 0)
        return;
    const uint8_t kind = cortex_stores(insn) ? ASK_STORE : ASK_LOAD;
    for (uint8_t access = 0; access < insn->access_count; access++)
        if (may_start_line(step, access))
            access_list_add(list, step->core,
                            (CoreAccess){ kind, access, access, 0, PURPOSE_OWN, true });
    const uint32_t last_byte = insn_access(insn, 0)->bytes - 1U;
    if (may_be_unaligned(step) && last_byte > 0)
        access_list_add(list, step->core,
                        (CoreAccess){ kind, 1, 0, last_byte, PURPOSE_OWN, false });
}

/* ---- Exceptions ---- */

/* The most that a word can wait, in any memory or only in one that can hold a stack. */
static uint32_t slowest_word(const Core *core, bool writable)
{
    const Target *target = core->target;
    uint32_t slowest = 0;
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++) {
        const RegionTiming *timing = region_timing(target, region);
        if (region->kind == REGION_DEVICE || (writable && region->kind == REGION_ROM))
            continue;
        const uint32_t read = MAX(cortex_read_waits(core, timing, PORT_CODE),
                                  cortex_read_waits(core, timing, PORT_DATA));
        slowest = MAX(slowest, MAX(read, word_waits(timing, true)) + timing->unsure_waits);
    }
    return slowest;
}

void cortex_spend_exception(const Step *step, const CoreException *event,
                            const CortexRange cycles[][2])
{
    enum { FRAME_WORDS = 8, FLOAT_WORDS = 17, CODE_READS = 3 /* the vector, and two lines */ };
    const ExceptionPhase phase = event->phase;
    uint32_t extensions = 0;
    thumb_parse_name(step->core->target->isa, &extensions);
    const bool with_float = event->float_frame && (extensions & THUMB_FPU);
    const uint32_t stacked = phase == EXCEPTION_TAIL_CHAIN ? 0
                             : phase == EXCEPTION_LAZY_SAVE
                                 ? FLOAT_WORDS
                                 : FRAME_WORDS + (with_float ? FLOAT_WORDS : 0U);
    const uint32_t code_reads = phase == EXCEPTION_LAZY_SAVE ? 0 : CODE_READS;
    CortexRange range = cycles[phase][with_float];
    const RegionTiming *code = core_code_timing(step->core, event->next_pc);
    if (code_reads > 0 && !code->cached[PORT_CODE])
        range.typical += cortex_read_waits(step->core, code, PORT_CODE);
    range.max +=
        stacked * slowest_word(step->core, true) + code_reads * slowest_word(step->core, false);
    cortex_spend_range(step, CAUSE_FLOW, range);
}
