/* The most that each stack can hold: a task's frames, and those of all that can pile up on them. */
#include <inttypes.h>

#include "sched/job.h"

static bool calls_stated_code(const Checker *checker, const Job *job)
{
    const FlowResult *flow = job_flow(job);
    for (const FlowEdge *edge = flow->edges; edge < flow->edges + flow->edge_count; edge++)
        if (edge->kind == FLOW_EDGE_OPAQUE && flow->nodes[edge->from].block->end != BLOCK_SERVICE &&
            !(job == checker->dispatcher && edge->opaque_max == 0))
            return true;
    return false;
}

/* A function with a stated cost may be called from the deepest frame. */
static uint64_t own_bytes(const Checker *checker, const Job *job)
{
    const FlowSpan *span = job->setting.span;
    if (!job_flow(job))
        return job->spec->stated_stack;
    const uint64_t frame = !span ? 0 : span->frame_known ? span->frame_bytes : COUNT_UNBOUNDED;
    return count_add(count_add(job_flow(job)->stack_bytes, frame),
                     calls_stated_code(checker, job) ? job->spec->stated_stack : 0);
}

/* A bound by itself takes such functions to need no stack. */
static void replace_assumption(Checker *checker, Job *job)
{
    BoundResult *bound = ARENA_COPY(checker->arena, BoundResult, job->task->bound, 1);
    FlowAssumption *kept = ARENA_NEW(checker->arena, FlowAssumption, bound->assumption_count);
    size_t count = 0;
    for (size_t i = 0; i < bound->assumption_count; i++)
        if (strcmp(bound->assumptions[i].id, "opaque-stack") != 0)
            kept[count++] = bound->assumptions[i];
    bound->assumptions = kept;
    bound->assumption_count = count;
    job->task->bound = bound;
    if (job->spec->stated_stack != COUNT_UNBOUNDED && calls_stated_code(checker, job))
        checker_assume(
            checker, "stated-stack",
            arena_printf(checker->arena,
                         "The functions with a stated cost that %s calls take at most %" PRIu64
                         " bytes of stack.",
                         job->spec->name, job->spec->stated_stack));
}

/* What the core pushes when it interrupts `job`, or with NULL code that is not listed. */
static uint64_t frame_bytes(const Checker *checker, const Job *job)
{
    const bool has_float = !job || !job_is_interrupt(job) || job->uses_float;
    return checker->result->request.isa->exceptions
        .frame_bytes[has_float && checker->float_stacking != STACKING_NONE];
}

/* Returns the most that interrupts take together. */
static uint64_t nest_interrupts(const Checker *checker)
{
    const uint64_t dispatcher = checker->dispatcher ? own_bytes(checker, checker->dispatcher) : 0;
    uint64_t deepest = 0;
    /* The most urgent come first, and a level's own members cannot preempt each other. */
    for (uint32_t level = 0; level < TASK_LEVEL; level++) {
        EACH_TASK (job, checker) {
            if (job->level != level)
                continue;
            uint64_t above = 0;
            EACH_TASK (other, checker)
                if (job->preemptive && other->level < level)
                    above =
                        MAX(above, count_add(frame_bytes(checker, job), other->task->stack_needed));
            job->task->stack_own = count_add(own_bytes(checker, job), dispatcher);
            job->task->stack_needed = count_add(job->task->stack_own, above);
            deepest = MAX(deepest, job->task->stack_needed);
        }
    }
    return deepest;
}

static void judge(Checker *checker, const char *subject, const char *what, uint64_t needed,
                  uint64_t size, DiagPlace place)
{
    Finding finding = { FINDING_STACK, subject, needed <= size, .place = place,
                        .remedy = "enlarge it; 'cyclebound analyze' shows the deepest calls" };
    if (needed != COUNT_UNBOUNDED) {
        checker_find(checker, finding, "%s needs up to %" PRIu64 " bytes and has %" PRIu64, what,
                     needed, size);
        return;
    }
    finding.remedy =
        "give stack-use for a job with a stated wcet or cost, and bound any alloca or recursion";
    checker_find(checker, finding, "what %s needs has no bound", what);
}

void stacks_check(Checker *checker)
{
    const System *system = checker->system;
    const uint64_t interrupts = nest_interrupts(checker);
    const bool on_own_stack = checker->is_arm || system->interrupts.own_stack;
    uint64_t piled = 0;
    uint64_t on_top = 0;
    EACH_JOB (job, checker)
        if (job_flow(job))
            replace_assumption(checker, job);
    EACH_TASK (job, checker) {
        CheckTask *task = job->task;
        if (!job_is_interrupt(job)) {
            task->stack_own = own_bytes(checker, job);
            const uint64_t saved = count_add(task->stack_own, system->scheduler.context_bytes +
                                                                  frame_bytes(checker, job));
            const bool shares = job->spec->stack_bytes == 0;
            task->stack_needed = count_add(saved, shares || !on_own_stack ? interrupts : 0);
            if (shares && (job->preemptive || job_may_wait(checker, job)))
                piled = count_add(piled, saved);
            else if (shares)
                on_top = MAX(on_top, saved);
        }
        if (job->spec->stack_bytes != 0)
            judge(checker, job->spec->name,
                  arena_printf(checker->arena, "the stack of %s", job->spec->name),
                  task->stack_needed, job->spec->stack_bytes, job->spec->place);
    }
    /* With no task on it, the code that is not listed is what gets interrupted there. */
    const uint64_t frame = frame_bytes(checker, NULL);
    const bool interrupts_tick = system->scheduler.tick_cost.amount != 0 && piled + on_top != 0;
    const uint64_t tasks =
        count_add(MAX(count_add(piled, on_top), frame), interrupts_tick ? frame : 0);
    checker->result->main_stack_needed =
        count_add(count_add(system->main_stack_reserved, tasks), interrupts);
    if (system->main_stack_bytes != 0)
        judge(checker, "main stack", "the main stack", checker->result->main_stack_needed,
              system->main_stack_bytes, system->main_stack_place);
}
