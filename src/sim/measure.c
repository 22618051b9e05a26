#include "sim/measure.h"

enum { MAX_POPPED_BYTES = 64 }; /* of its caller's frame, as by __riscv_restore_12 */

typedef struct {
    GArray *calls;
    bool is_handler, awaits_first;
    uint32_t return_address, sp;
    uint32_t depth; /* of exceptions, at the call */
    PmuCounts start;
    int64_t refill_shift; /* what the bus sees beyond the refills of the call's own steps */
} Tracker;

typedef struct {
    Sim *sim;
    Measurement *results;
    Tracker *trackers;
    size_t count;
    uint32_t depth; /* of exceptions */
    SimObserver observer;
} Measurer;

static bool wants(void *context, const Insn *insn)
{
    const Measurer *measurer = context;
    if (insn->control >= CONTROL_JUMP_REG && insn->control <= CONTROL_RETURN)
        return true;
    for (const Measurement *it = measurer->results; it < measurer->results + measurer->count; it++)
        if (insn->address == it->address || insn_end(insn) == it->address ||
            (insn->control != CONTROL_NEXT && insn->target == it->address))
            return true;
    return false;
}

static void open_call(Measurer *measurer, size_t index, uint32_t sp, const PmuCounts *start)
{
    const Abi *abi = &sim_config(measurer->sim)->isa->abi;
    Tracker *tracker = &measurer->trackers[index];
    *tracker = (Tracker){
        .calls = tracker->calls,
        .awaits_first = true,
        .return_address = sim_registers(measurer->sim)[abi->link] & ~UINT32_C(1),
        .sp = sp,
        .depth = measurer->depth,
        .start = *start,
    };
    measurer->results[index].open = true;
}

static void close_call(Measurer *measurer, size_t index)
{
    const Tracker *tracker = &measurer->trackers[index];
    Measurement *result = &measurer->results[index];
    PmuCounts spent = *sim_counts(measurer->sim);
    for (size_t event = 0; event < PMU_EVENT_COUNT; event++) {
        spent.of[event] -= tracker->start.of[event];
        result->totals.of[event] += spent.of[event];
    }
    const MeasuredCall call = {
        .cycles = spent.of[PMU_CYCLES],
        .instructions = spent.of[PMU_INSTRUCTIONS],
        .icache_misses = spent.of[PMU_ICACHE_MISSES] + (uint64_t)tracker->refill_shift,
        .dcache_misses = spent.of[PMU_DCACHE_MISSES],
    };
    result->min_cycles =
        result->call_count == 0 ? call.cycles : MIN(result->min_cycles, call.cycles);
    result->max_cycles = MAX(result->max_cycles, call.cycles);
    result->call_count++;
    result->open = false;
    if (result->kept_count < MEASURE_MAX_CALLS) {
        g_array_append_val(tracker->calls, call);
        result->calls = &g_array_index(tracker->calls, MeasuredCall, 0);
        result->kept_count++;
    }
}

static void follow_call(Measurer *measurer, size_t index, const SimStep *step)
{
    Tracker *tracker = &measurer->trackers[index];
    if (tracker->awaits_first && step->insn->address == measurer->results[index].address) {
        tracker->awaits_first = false;
        tracker->refill_shift -= step->cost->early_refills;
    }
    /* A recursive call, or another task's, may return to the same place but with another sp. */
    if (!tracker->is_handler && step->taken && step->next_pc == tracker->return_address &&
        step->sp - tracker->sp <= MAX_POPPED_BYTES) {
        tracker->refill_shift -= step->cost->late_refills;
        close_call(measurer, index);
    }
}

static void retired(void *context, const SimStep *step)
{
    Measurer *measurer = context;
    const bool calls = insn_is_call(step->insn);
    for (size_t i = 0; i < measurer->count; i++) {
        if (measurer->results[i].open) {
            follow_call(measurer, i, step);
        } else if (step->next_pc == measurer->results[i].address) {
            open_call(measurer, i, step->sp, sim_counts(measurer->sim));
            measurer->trackers[i].refill_shift = step->cost->late_refills;
            if (calls && step->taken)
                measurer->trackers[i].return_address = insn_end(step->insn);
        }
    }
}

/* A handler's call takes in the exception's entry and its return. */
static void paused(void *context, const SimPause *pause)
{
    Measurer *measurer = context;
    if (pause->sleep || pause->phase == EXCEPTION_LAZY_SAVE)
        return;
    const bool leaves = pause->phase != EXCEPTION_ENTRY;
    const bool enters = pause->phase != EXCEPTION_RETURN;
    for (size_t i = 0; leaves && i < measurer->count; i++) {
        const Tracker *tracker = &measurer->trackers[i];
        if (measurer->results[i].open && tracker->depth > 0 && tracker->depth == measurer->depth)
            close_call(measurer, i);
    }
    measurer->depth += (uint32_t)enters - (leaves && measurer->depth > 0);

    for (size_t i = 0; enters && i < measurer->count; i++) {
        if (measurer->results[i].open || pause->next_pc != measurer->results[i].address)
            continue;
        PmuCounts start = *sim_counts(measurer->sim);
        for (size_t event = 0; event < PMU_EVENT_COUNT; event++)
            start.of[event] -= pause->events->of[event];
        open_call(measurer, i, pause->sp, &start);
        measurer->trackers[i].is_handler = true;
    }
}

const Measurement *measure_functions(Arena *arena, Sim *sim, const Measurement *functions,
                                     size_t count)
{
    Measurer *measurer = ARENA_NEW(arena, Measurer, 1);
    *measurer = (Measurer){
        .sim = sim,
        .results = ARENA_COPY(arena, Measurement, functions, count),
        .trackers = ARENA_NEW(arena, Tracker, count),
        .count = count,
        .observer = { .context = measurer, .wants = wants, .retired = retired, .paused = paused },
    };
    for (size_t i = 0; i < count; i++) {
        measurer->trackers[i].calls = arena_adopt(
            arena, g_array_new(false, false, sizeof(MeasuredCall)), (GDestroyNotify)g_array_unref);
        if (sim_pc(sim) == functions[i].address)
            open_call(measurer, i, sim_registers(sim)[sim_config(sim)->isa->abi.sp],
                      sim_counts(sim));
    }
    if (count > 0)
        sim_add_observer(sim, &measurer->observer);
    return measurer->results;
}
