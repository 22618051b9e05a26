#include "validate/judge.h"

#include <inttypes.h>

Judge *judge_new(Arena *arena, Sim *sim, ValidatedEntry *entry, const ValidateOptions *options)
{
    Judge *judge = ARENA_NEW(arena, Judge, 1);
    *judge = (Judge){ .entry = entry, .options = options, .log.arena = arena };
    if (!options->check_claims || !entry->bound->bounded)
        return judge;
    judge->check = call_check_new(arena, sim, entry->bound, &judge->log);
    if (!entry->all_usage) {
        entry->all_usage = run_usage_new(arena, entry->bound->flow);
        entry->slowest_usage = run_usage_new(arena, entry->bound->flow);
    }
    return judge;
}

void judge_begin(Judge *judge, RunLabel label, uint32_t site)
{
    judge->log = (ClaimLog){ .arena = judge->log.arena };
    judge->label = label;
    if (judge->entry->made && label.source != RUN_PROGRAM)
        g_array_append_val(judge->entry->made, label);
    judge->interrupted = judge->in_service = false;
    judge->traps = 0;
    if (judge->check)
        call_check_begin(judge->check, site, judge->options->sp_given);
}

void judge_step(Judge *judge, const SimStep *step, bool returns)
{
    judge->in_service = step->insn->control == CONTROL_SERVICE;
    if (judge->check && !judge->interrupted)
        call_check_step(judge->check, step, returns || (step->leaves_exception && !judge->traps));
}

void judge_pause(Judge *judge, const SimPause *pause)
{
    if (!pause->sleep && pause->phase == EXCEPTION_ENTRY) {
        judge->interrupted |= !judge->in_service;
        judge->traps++;
    } else if (!pause->sleep && pause->phase == EXCEPTION_RETURN && judge->traps > 0) {
        judge->traps--;
    }
    if (judge->check && !judge->interrupted)
        call_check_pause(judge->check, pause);
}

static void add_violation(ValidatedEntry *entry, const Breach *breach, RunLabel label)
{
    Violation *end = entry->violations + entry->violation_count;
    for (Violation *known = entry->violations; known < end; known++) {
        if (known->breach.claim == breach->claim && known->breach.address == breach->address &&
            known->breach.culprit == breach->culprit) {
            known->runs++;
            return;
        }
    }
    if (entry->violation_count < VALIDATE_MAX_VIOLATIONS)
        entry->violations[entry->violation_count++] = (Violation){ *breach, label, 1 };
}

static void record_claims(Judge *judge)
{
    claim_log_settle(&judge->log);
    for (size_t i = 0; i < judge->log.breach_count; i++)
        add_violation(judge->entry, &judge->log.breaches[i], judge->label);
    for (size_t kind = 0; kind < CLAIM_KIND_COUNT; kind++)
        judge->entry->checked[kind] += judge->log.checked[kind];
}

static void observe(Judge *judge, uint64_t cycles)
{
    ValidatedEntry *entry = judge->entry;
    const RunLabel label = judge->label;
    const bool slowest = entry->observed.runs == 0 || cycles > entry->observed.max;
    if (slowest)
        entry->slowest = label;
    if (entry->observed.runs == 0 || cycles < entry->observed.min)
        entry->fastest = label;
    if (!label.input && (slowest || entry->slowest_call == 0))
        entry->slowest_call = label.call;
    observed_add(&entry->observed, cycles);
    observed_add(&entry->by_start[label.start.kind], cycles);
    observed_add(&entry->by_source[label.source], cycles);
    if (!judge->check)
        return;
    const FlowResult *flow = entry->bound->flow;
    run_usage_add(entry->all_usage, call_check_usage(judge->check), flow);
    if (slowest) {
        run_usage_clear(entry->slowest_usage, flow);
        run_usage_add(entry->slowest_usage, call_check_usage(judge->check), flow);
    }
}

void judge_returned(Judge *judge, uint64_t cycles)
{
    ValidatedEntry *entry = judge->entry;
    const BoundResult *bound = entry->bound;
    if (judge->interrupted) {
        entry->interrupted++;
        return;
    }
    observe(judge, cycles);
    if (!bound->bounded)
        return;
    bool slow = cycles > bound->wcet;
    bool inside = !slow && cycles >= bound->bcet;
    entry->outside += !inside;
    CLAIM_CHECK(&judge->log, CLAIM_BOUND, inside, NULL, entry->address,
                "the call took %" PRIu64 " cycles, %s of %" PRIu64, cycles,
                slow ? "more than the WCET" : "less than the BCET",
                slow ? bound->wcet : bound->bcet);
    record_claims(judge);
}

/* Claims are of calls that return. But one that is still running past its WCET, in code that was
 * not left out, has already shown the bound to be wrong. */
void judge_abandoned(Judge *judge, uint64_t cycles)
{
    ValidatedEntry *entry = judge->entry;
    entry->unfinished++;
    if (!judge->check || judge->interrupted || call_check_left_out(judge->check) ||
        cycles <= entry->bound->wcet)
        return;
    entry->outside++;
    call_check_abandon(judge->check);
    claim_breach(&judge->log, CLAIM_BOUND, NULL, entry->address,
                 "the call had not returned after %" PRIu64
                 " cycles, more than the WCET of %" PRIu64,
                 cycles, entry->bound->wcet);
    record_claims(judge);
}
