#include "core/vexriscv/pipeline.h"

#include <assert.h>

enum { DIVIDE_CYCLES = 34, LINE_FLUSH_CYCLES = 3 };

/* What happens in one cycle. Each hold implies those after it, and so does each squash. */
typedef struct {
    bool hold_write_back, hold_memory, hold_execute, hold_decode;
    bool squash_write_back, squash_execute, squash_decode;
    bool decoding, missed; /* a word is in decode; one came and was a miss */
} Cycle;

uint32_t vex_refill_cycles(const Target *target, const RegionTiming *timing)
{
    return region_transfer_cycles(timing, target_cache(target, PORT_CODE, 0)->line_bytes, false) +
           2;
}

uint32_t vex_flush_cycles(const Target *target, Port port)
{
    return target_cache(target, port, 0)->sets + 2;
}

VexWord vex_own_word(const Step *step)
{
    VexWord word = vex_decode(step->insn->encoding, step->insn->address);
    word.illegal = false; /* a trap is timed as an exception, after the step */
    if (word.role != ROLE_TRAP_RETURN && word.predicted_taken != step->taken)
        word.role = ROLE_REDIRECT;
    else if (word.role == ROLE_BRANCH || word.role == ROLE_TRAP)
        word.role = ROLE_PLAIN;
    return word;
}

static VexStage bubble(CycleCause cause)
{
    return (VexStage){ .role = ROLE_BUBBLE, .cause = cause };
}

/* ---- Fetch and decode ---- */

static void block_fetch(VexPipeline *pipe, uint32_t until)
{
    pipe->fetch_free = MAX(pipe->fetch_free, until);
}

/* A refill starts when the word reaches decode, even a held one, and is never cancelled. */
static bool look_up(VexPipeline *pipe)
{
    const Step *step = pipe->step;
    const bool own = pipe->feed == VEX_FEED_OWN;
    const uint32_t line = vex_line(step->core, pipe->feed_address);
    step_count(step, CORE_EVENT_FETCH);
    if (line == pipe->latest_line)
        return true;
    pipe->latest_line = line;
    pipe->flushed = false;
    assert(own || pipe->wrong_words < VEX_WRONG_PATH_WORDS);
    const uint8_t slot = own ? pipe->own_slot : (uint8_t)(VEX_SLOT_WRONG_PATH + pipe->wrong_words);
    if (step_ask_fetch(step, slot, pipe->feed_address) == OUTCOME_HIT)
        return true;

    step_count(step, CORE_EVENT_CODE_REFILL);
    if (!own)
        step_count(step, CORE_EVENT_WRONG_PATH_REFILL);
    pipe->refill_starts[pipe->refill_count++] = pipe->now + 1;
    pipe->fetch_cause = CAUSE_FETCH;
    block_fetch(pipe,
                pipe->now + vex_refill_cycles(step->core->target,
                                              core_code_timing(step->core, pipe->feed_address)));
    return false;
}

static VexWord read_word(const VexPipeline *pipe)
{
    const Step *step = pipe->step;
    if (pipe->feed == VEX_FEED_OWN)
        return vex_own_word(step);
    uint32_t bits = 0;
    if (code_read_word(step->code, pipe->feed_address, &bits))
        return vex_decode(bits, pipe->feed_address);
    VexWord word =
        vex_stand_in(step_ask_uncertain(step, 0, 0, VEX_STAND_IN_COUNT - 1), pipe->feed_address);
    if ((pipe->execute.late_in_execute | pipe->memory.late_in_memory) != 0 &&
        step_ask_uncertain(step, 0, 0, 1))
        word.reads = UINT32_MAX;
    return word;
}

/* Returns whether the word missed. */
static bool receive_word(VexPipeline *pipe)
{
    if (pipe->decode != VEX_DECODE_ARRIVING || pipe->feed == VEX_FEED_UNKNOWN)
        return false;
    if (!look_up(pipe)) {
        pipe->decode = VEX_DECODE_EMPTY;
        return true;
    }
    pipe->word = read_word(pipe);
    pipe->decode = VEX_DECODE_FULL;
    return false;
}

/* A refill that runs beside the flush is lost, which is why the flush follows the lookups. */
static void start_code_flush(VexPipeline *pipe, uint32_t start)
{
    const bool late = pipe->feed == VEX_FEED_OWN && pipe->own_slot != VEX_SLOT_REPLAY;
    if (!pipe->flushed)
        step_flush(pipe->step, PORT_CODE, late ? VEX_SLOT_LATE_FLUSH : VEX_SLOT_WRONG_FLUSH);
    if (late)
        pipe->own_slot = VEX_SLOT_AFTER_FLUSH;
    pipe->flushed = true;
    pipe->flush_pending = false;
    pipe->latest_line = VEX_NO_LINE;
    block_fetch(pipe, start + vex_flush_cycles(pipe->step->core->target, PORT_CODE));
}

static void advance_fetch(VexPipeline *pipe, const Cycle *cycle)
{
    const bool asks_flush = cycle->decoding && pipe->word.flushes_code;
    const bool restarts = cycle->squash_execute;
    if (restarts)
        pipe->fetch_stopped = false;
    else if (cycle->squash_decode)
        pipe->fetch_stopped = true;
    if (pipe->now < pipe->fetch_free)
        pipe->fetch_cause = CAUSE_FETCH;
    const bool takes_address = pipe->now >= pipe->fetch_free && !pipe->flush_pending &&
                               !asks_flush && !pipe->fetch_stopped &&
                               pipe->write_back.role != ROLE_TRAP_RETURN;

    if (pipe->flush_pending && !pipe->tag_stage_full)
        start_code_flush(pipe, pipe->now);
    else if (asks_flush)
        pipe->flush_pending = true;

    const bool jumps = cycle->decoding && pipe->word.predicted_taken && !cycle->hold_decode;
    if (cycle->squash_decode || cycle->missed || jumps) {
        pipe->decode = VEX_DECODE_EMPTY;
        pipe->tag_stage_full = false;
    }
    if (!cycle->hold_decode && !cycle->missed) {
        pipe->decode = pipe->tag_stage_full ? VEX_DECODE_ARRIVING : VEX_DECODE_EMPTY;
        pipe->tag_stage_full = takes_address;
    }
    if (restarts && pipe->flush_pending)
        start_code_flush(pipe, pipe->now + 1);
}

/* ---- The later stages ---- */

void vex_enter_write_back(VexPipeline *pipe)
{
    const VexStage *stage = &pipe->write_back;
    pipe->write_back_free = pipe->now;
    if (stage->bus_cycles == 0)
        return;
    const uint32_t queued = MAX(pipe->now, pipe->queue_free);
    pipe->queue_was_full |= stage->age == VEX_OWN && queued > pipe->now;
    pipe->queue_free = pipe->bus_free;
    pipe->bus_free = MAX(pipe->bus_free, queued + 1) + stage->bus_cycles;
    if (stage->role == ROLE_MISSING_LOAD) {
        pipe->write_back_free = queued + 1;
        pipe->execute_free = pipe->bus_free + 1;
    } else {
        pipe->write_back_free = stage->role == ROLE_STORE ? queued : pipe->bus_free;
    }
}

void vex_enter_memory(VexPipeline *pipe)
{
    pipe->memory_free = pipe->now + (pipe->memory.role == ROLE_DIVIDE ? DIVIDE_CYCLES - 1 : 0);
}

/* The flush waits for older loads and stores, but not to learn whether it is on the right path. */
static void try_data_flush(VexPipeline *pipe, const Cycle *cycle)
{
    const VexRole role = pipe->execute.role;
    if ((role != ROLE_FLUSH_DATA && role != ROLE_FLUSH_DATA_LINE) || pipe->data_flush_started ||
        vex_is_access(pipe->memory.role) || vex_is_access(pipe->write_back.role))
        return;
    const uint32_t end = pipe->now + vex_flush_cycles(pipe->step->core->target, PORT_DATA);
    if (!cycle->squash_execute) {
        pipe->data_flush_started = true;
        pipe->execute_free = role == ROLE_FLUSH_DATA ? end : pipe->now + LINE_FLUSH_CYCLES;
        return;
    }
    /* Squashed, it flushes every line and holds the empty stages from the second cycle on. An
     * address taken in the first has gained a stage. */
    step_flush(pipe->step, PORT_DATA, VEX_SLOT_WRONG_DATA_FLUSH);
    block_fetch(pipe, pipe->fetch_free > pipe->now + 1 ? end : end - 1);
}

static bool execute_waits(const VexPipeline *pipe)
{
    switch (pipe->execute.role) {
    case ROLE_BUBBLE:
        return false;
    case ROLE_CSR:
        return pipe->memory.role != ROLE_BUBBLE || pipe->write_back.role != ROLE_BUBBLE;
    case ROLE_FLUSH_DATA:
    case ROLE_FLUSH_DATA_LINE:
        return !pipe->data_flush_started || pipe->now < pipe->execute_free;
    default:
        return pipe->now < pipe->execute_free;
    }
}

static bool decode_waits(const VexPipeline *pipe)
{
    if (pipe->execute.role == ROLE_TRAP_RETURN || pipe->memory.role == ROLE_TRAP_RETURN ||
        pipe->write_back.role == ROLE_TRAP_RETURN)
        return true;
    return pipe->decode == VEX_DECODE_FULL &&
           (pipe->word.reads & (pipe->execute.late_in_execute | pipe->memory.late_in_memory)) != 0;
}

/* Behind a load that missed, a branch of unknown outcome may clear the way for a flush. */
static void settle_wrong_branch(VexPipeline *pipe)
{
    if (pipe->memory.role != ROLE_BRANCH)
        return;
    const bool matters =
        pipe->write_back.role == ROLE_MISSING_LOAD &&
        (pipe->flush_pending || (pipe->decode == VEX_DECODE_FULL && pipe->word.flushes_code));
    pipe->memory.role =
        matters && step_ask_uncertain(pipe->step, 0, 0, 1) ? ROLE_REDIRECT : ROLE_PLAIN;
}

static Cycle decide(const VexPipeline *pipe, bool missed)
{
    const VexRole last = pipe->write_back.role;
    Cycle cycle = { .decoding = pipe->decode == VEX_DECODE_FULL, .missed = missed };
    cycle.hold_write_back = pipe->now < pipe->write_back_free || last == ROLE_MISSING_LOAD;
    cycle.hold_memory = cycle.hold_write_back || pipe->now < pipe->memory_free;
    cycle.hold_execute = cycle.hold_memory || execute_waits(pipe);
    cycle.hold_decode = cycle.hold_execute || decode_waits(pipe);

    cycle.squash_write_back = last == ROLE_COLLIDING_LOAD || last == ROLE_TRAP_RETURN ||
                              (last == ROLE_MISSING_LOAD && pipe->now == pipe->write_back_free);
    cycle.squash_execute = cycle.squash_write_back || pipe->memory.role == ROLE_REDIRECT;
    cycle.squash_decode = cycle.squash_execute || pipe->execute.role == ROLE_TRAP ||
                          (cycle.decoding && pipe->word.illegal);
    return cycle;
}

static CycleCause squash_cause(const VexPipeline *pipe)
{
    const VexRole last = pipe->write_back.role;
    return last == ROLE_MISSING_LOAD     ? CAUSE_DATA
           : last == ROLE_COLLIDING_LOAD ? CAUSE_REPLAY
                                         : CAUSE_FLOW;
}

static void account(VexPipeline *pipe, const Cycle *cycle)
{
    const VexStage *last = &pipe->write_back;
    const bool retires =
        last->role != ROLE_BUBBLE && last->role != ROLE_COLLIDING_LOAD && !cycle->hold_write_back;
    if (pipe->previous_retired) {
        const CycleCause stall = last->role == ROLE_BUBBLE           ? last->cause
                                 : last->role == ROLE_COLLIDING_LOAD ? CAUSE_REPLAY
                                                                     : CAUSE_DATA;
        pipe->causes[retires ? CAUSE_ISSUE : stall]++;
    }
    if (retires && last->age == VEX_PREVIOUS) {
        pipe->previous_retired = true;
        pipe->previous_stamp = pipe->now;
    } else if (retires && last->age == VEX_OWN) {
        pipe->own_retired = true;
        pipe->own_stamp = pipe->now;
    }

    if (last->role == ROLE_STORE && pipe->memory.age == VEX_OWN && !cycle->hold_memory)
        pipe->nearby_stores |= BIT(0);
    if (last->role == ROLE_STORE && pipe->execute.age == VEX_OWN && !cycle->hold_execute)
        pipe->nearby_stores |= BIT(pipe->memory.role == ROLE_STORE);
}

/* What leaves decode in this cycle, unless execute holds. */
static VexStage issue(VexPipeline *pipe, const Cycle *cycle)
{
    if (!cycle->decoding || cycle->squash_decode)
        return bubble(pipe->fetch_cause);
    if (cycle->hold_decode)
        return bubble(CAUSE_INTERLOCK);
    const VexWord *word = &pipe->word;
    const bool own = pipe->feed == VEX_FEED_OWN;
    pipe->wrong_words += !own;
    pipe->feed = own ? VEX_FEED_UNKNOWN : VEX_FEED_WRONG_PATH;
    pipe->feed_address = word->successor;
    return (VexStage){ word->role,           own ? VEX_OWN : VEX_WRONG,
                       CAUSE_ISSUE,          word->late_in_execute,
                       word->late_in_memory, 0 };
}

static void advance_stages(VexPipeline *pipe, const Cycle *cycle, VexStage issued)
{
    const VexStage squashed = bubble(squash_cause(pipe));
    if (cycle->squash_execute) {
        pipe->fetch_cause = squashed.cause;
        pipe->execute = issued = squashed;
    }
    if (cycle->squash_write_back) {
        pipe->memory = pipe->write_back = squashed;
        pipe->memory_free = 0;
    }
    const bool execute_waited_for_data = vex_is_access(pipe->execute.role);
    pipe->now++;
    if (!cycle->hold_write_back) {
        pipe->write_back =
            cycle->hold_memory && !cycle->squash_write_back ? bubble(CAUSE_UNIT) : pipe->memory;
        vex_enter_write_back(pipe);
    }
    if (!cycle->hold_memory) {
        pipe->memory = cycle->hold_execute && !cycle->squash_execute
                           ? bubble(execute_waited_for_data ? CAUSE_DATA : CAUSE_UNIT)
                           : pipe->execute;
        vex_enter_memory(pipe);
    }
    if (!cycle->hold_execute) {
        pipe->execute = issued;
        pipe->data_flush_started = false;
    }
}

void vex_tick(VexPipeline *pipe)
{
    const bool missed = receive_word(pipe);
    settle_wrong_branch(pipe);
    const Cycle cycle = decide(pipe, missed);
    account(pipe, &cycle);
    try_data_flush(pipe, &cycle);

    advance_fetch(pipe, &cycle);
    advance_stages(pipe, &cycle, issue(pipe, &cycle));
}
