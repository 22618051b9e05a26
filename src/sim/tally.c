#include "sim/tally.h"

static const PmuEvent class_events[CLASS_COUNT] = {
    [CLASS_ALU] = PMU_ALU_INSTRUCTIONS,
    [CLASS_SHIFT] = PMU_ALU_INSTRUCTIONS,
    [CLASS_MULTIPLY] = PMU_MULTIPLY_INSTRUCTIONS,
    [CLASS_MULTIPLY_HIGH] = PMU_MULTIPLY_INSTRUCTIONS,
    [CLASS_DIVIDE] = PMU_DIVIDE_INSTRUCTIONS,
    [CLASS_LOAD] = PMU_LOAD_INSTRUCTIONS,
    [CLASS_STORE] = PMU_STORE_INSTRUCTIONS,
    [CLASS_LOAD_MULTIPLE] = PMU_LOAD_INSTRUCTIONS,
    [CLASS_STORE_MULTIPLE] = PMU_STORE_INSTRUCTIONS,
    [CLASS_ATOMIC] = PMU_ATOMIC_INSTRUCTIONS,
    [CLASS_BRANCH] = PMU_BRANCH_INSTRUCTIONS,
    [CLASS_JUMP] = PMU_JUMP_INSTRUCTIONS,
    [CLASS_JUMP_REG] = PMU_JUMP_INSTRUCTIONS,
    [CLASS_FLOAT] = PMU_FLOAT_INSTRUCTIONS,
    [CLASS_FENCE] = PMU_SYSTEM_INSTRUCTIONS,
    [CLASS_FENCE_CODE] = PMU_SYSTEM_INSTRUCTIONS,
    [CLASS_CACHE_FLUSH] = PMU_SYSTEM_INSTRUCTIONS,
    [CLASS_SYSTEM_REGISTER] = PMU_SYSTEM_INSTRUCTIONS,
    [CLASS_SYSTEM] = PMU_SYSTEM_INSTRUCTIONS,
};

static void tally_cost(uint32_t *events, const CoreCost *cost)
{
    events[PMU_CYCLES] += cost->cycles;
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        events[PMU_ISSUE_CYCLES + cause] += cost->causes[cause];
    for (CoreEvent event = 0; event < CORE_EVENT_COUNT; event++)
        events[pmu_core_event(event)] += cost->events[event];
}

/* Returns how many loads and stores it made. */
static uint32_t tally_insn(uint32_t *events, const CoreInsn *step)
{
    const Insn *insn = step->insn;
    events[PMU_INSTRUCTIONS]++;
    events[step->skipped ? PMU_SKIPPED_INSTRUCTIONS : class_events[insn->timing_class]]++;
    if (step->skipped)
        return 0;
    if (insn->timing_class == CLASS_BRANCH)
        events[step->taken ? PMU_BRANCHES_TAKEN : PMU_BRANCHES_NOT_TAKEN]++;
    events[PMU_CALLS] += insn_is_call(insn);
    events[PMU_RETURNS] += insn->control == CONTROL_RETURN;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
        if (uop_is_access(uop))
            events[uop->op == OP_STORE ? PMU_DATA_WRITES : PMU_DATA_READS]++;
    return insn->access_count;
}

static void tally_lookup(uint32_t *events, const Target *target, QuestionKind kind,
                         uint32_t outcome)
{
    const Port port = kind == ASK_FETCH ? PORT_CODE : PORT_DATA;
    const CacheSpec *first = target_cache(target, port, 0);
    const bool missed = outcome & OUTCOME_MISS;
    const bool wrote_back = outcome & OUTCOME_WRITE_BACK;
    const bool around = missed && access_writes_around(target, kind, 0);
    const bool through = kind == ASK_STORE && !first->write_back;
    if (port == PORT_DATA) {
        events[PMU_DCACHE_ACCESSES]++;
        events[PMU_DCACHE_HITS] += !missed;
        events[PMU_DCACHE_WRITE_AROUNDS] += around;
    }
    events[PMU_DCACHE_WRITE_BACKS] += wrote_back;
    const uint32_t lines = (uint32_t)(missed && !around) + wrote_back;
    events[PMU_BUS_TRANSFERS] += lines * MAX(first->line_bytes / 4, 1) + (around || through);

    if (target->cache_levels[port] > 1 && (missed || through)) {
        events[PMU_L2_ACCESSES]++;
        events[outcome & OUTCOME_L2_MISS ? PMU_L2_MISSES : PMU_L2_HITS]++;
        events[PMU_L2_WRITE_BACKS] += (outcome & OUTCOME_L2_WRITE_BACK) != 0;
    }
}

void tally_step(uint32_t events[PMU_EVENT_COUNT], const Target *target, const CoreInsn *step,
                const CoreCost *cost, const SimAnswer *answers, size_t answer_count)
{
    tally_cost(events, cost);
    const uint32_t fetches = cost->events[CORE_EVENT_FETCH];
    events[PMU_ICACHE_HITS] += fetches - MIN(fetches, cost->events[CORE_EVENT_CODE_REFILL]);

    const uint32_t accesses = tally_insn(events, step);
    uint64_t cached = 0; /* a bit for each access */
    for (size_t i = 0; i < answer_count; i++) {
        const Question *question = &answers[i].question;
        if (question->kind == ASK_LOAD || question->kind == ASK_STORE)
            cached |= UINT64_C(1) << question->access;
        if (question->kind <= ASK_STORE)
            tally_lookup(events, target, question->kind, answers[i].answer);
    }
    events[PMU_BUS_TRANSFERS] += accesses - MIN(accesses, (uint32_t)__builtin_popcountll(cached));
}

SimBurstInsn tally_accesses(const CoreInsn *step, const SimAnswer *answers, size_t answer_count)
{
    const Insn *insn = step->insn;
    SimBurstInsn item = { .insn = insn, .taken = step->taken };
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        if (uop->op == OP_GUARD && step->skipped)
            break;
        if (uop_is_access(uop))
            item.stores |= (uint64_t)(uop->op == OP_STORE) << item.access_count++;
    }
    for (const SimAnswer *it = answers; it < answers + answer_count; it++)
        if (it->question.kind == ASK_LOAD || it->question.kind == ASK_STORE)
            item.misses |= (uint64_t)((it->answer & OUTCOME_MISS) != 0) << it->question.access;
    return item;
}

void tally_exception(PmuCounts *events, ExceptionPhase phase, const CoreCost *cost)
{
    uint32_t own[PMU_EVENT_COUNT] = { 0 };
    tally_cost(own, cost);
    own[PMU_EXCEPTIONS] = phase == EXCEPTION_ENTRY || phase == EXCEPTION_TAIL_CHAIN;
    for (size_t event = 0; event < PMU_EVENT_COUNT; event++)
        events->of[event] += own[event];
}
