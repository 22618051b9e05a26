/* Holds the results against what the system file asks for, and lists what they rest on. */
#include <inttypes.h>

#include "image/source.h"
#include "sched/job.h"

/* ---- Times ---- */

static const char *parts_of(const Checker *checker, const Response *response)
{
    const struct {
        uint64_t cycles;
        const char *name;
    } parts[] = {
        { response->execution, "of its own" },
        { response->interference, "for other jobs" },
        { response->blocking, "blocked" },
        { response->preemption, "recovering from preemptions" },
        { response->jitter, "of jitter" },
    };
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i].cycles > 0)
            g_string_append_printf(text, "%s%" PRIu64 " %s", text->len ? ", " : "", parts[i].cycles,
                                   parts[i].name);
    return arena_strdup(checker->arena, text->str);
}

static uint64_t blocking_of(const Checker *checker, const Job *job)
{
    return checker->result->schedule->tasks[job - checker->jobs].blocking;
}

static const char *too_slow_alone(const Checker *checker, const CheckTask *task)
{
    const BoundResult *bound = task->bound;
    if (!bound || bound->worst.function_count == 0)
        return "it is too slow even alone";
    const BoundShare *heaviest = bound->worst.functions;
    return arena_printf(checker->arena,
                        "it is too slow even alone, and %.0f%% of its code's time is in %s; "
                        "--format html shows where",
                        100 * (double)heaviest->self_cycles / (double)MAX(bound->wcet, 1),
                        image_address_name(checker->image, checker->arena, heaviest->function));
}

static const char *deadline_remedy(const Checker *checker, const Job *job)
{
    const CheckTask *task = job->task;
    const Response *response = &task->response;
    const char *clock = checker->result->lowest_clock_hz == 0 ? "" : "; or raise the clock";
    const char *what = "shorten the more urgent tasks and interrupts, or lengthen their periods";
    if (task->cost + task->jitter > task->deadline)
        what = too_slow_alone(checker, task);
    else if (response->cycles == COUNT_UNBOUNDED ? blocking_of(checker, job) > task->deadline
                                                 : response->blocking > response->interference)
        what = "shorten what blocks it: the masked stretches, critical sections and jobs that "
               "cannot be preempted below it";
    return arena_printf(checker->arena, "%s%s", what, clock);
}

static void judge_deadline(Checker *checker, const Job *job)
{
    const CheckTask *task = job->task;
    const char *name = job->spec->name;
    const uint64_t cycles = task->response.cycles;
    const Finding finding = { FINDING_DEADLINE, name, cycles <= task->deadline,
                              .remedy = deadline_remedy(checker, job), .place = job->spec->place };
    if (cycles == COUNT_UNBOUNDED)
        checker_find(checker, finding,
                     "%s has no bound on its response time: with all that is at least as urgent, "
                     "it can ask for %.1f%% of the core, after being blocked for %s",
                     name,
                     100 * response_load(checker->result->schedule, (size_t)(job - checker->jobs)),
                     checker_time(checker, blocking_of(checker, job)));
    else if (finding.passed)
        checker_find(checker, finding, "%s responds within %s, and is due in %s", name,
                     checker_time(checker, cycles), checker_time(checker, task->deadline));
    else
        checker_find(
            checker, finding, "%s may miss its deadline of %s by %s: it can take %s, with %s", name,
            checker_time(checker, task->deadline), checker_time(checker, cycles - task->deadline),
            checker_time(checker, cycles), parts_of(checker, &task->response));
    if (finding.passed && job_is_interrupt(job) && task->latency + task->jitter >= task->period)
        diag_add(checker->diag, DIAG_WARNING, job->spec->place,
                 "make sure that its device queues them",
                 "a request of %s may come while the last is still pending", name);
}

static void judge_latency(Checker *checker, const Job *job)
{
    const uint64_t limit = duration_floor(job->spec->latency, checker->clock_hz);
    const uint64_t latency = job->task->latency;
    const Finding finding = {
        FINDING_LATENCY, job->spec->name, latency <= limit, .place = job->spec->place,
        .remedy = "shorten the longest masked stretch, or the more urgent interrupts"
    };
    checker_find(checker, finding, "%s %s, and may wait for %s", job->spec->name,
                 latency == COUNT_UNBOUNDED ? "may never start"
                                            : arena_printf(checker->arena, "starts within %s",
                                                           checker_time(checker, latency)),
                 checker_time(checker, limit));
}

static void judge_demand(Checker *checker)
{
    const Demand demand = response_demand(checker->result->schedule);
    const Finding finding = {
        FINDING_DEMAND, "edf", demand.holds, .place = checker->system->scheduler.place,
        .remedy = "shorten the jobs that are due in that interval, or relax their deadlines"
    };
    if (demand.holds)
        checker_find(checker, finding, "the work that is due fits every interval");
    else if (demand.demand == COUNT_UNBOUNDED)
        checker_find(checker, finding, "the core may never catch up with its work");
    else
        checker_find(checker, finding, "jobs that are released and due within %s can need %s",
                     checker_time(checker, demand.interval), checker_time(checker, demand.demand));
}

static void list_assumptions(Checker *checker)
{
    const System *system = checker->system;
    const SystemScheduler *scheduler = &system->scheduler;
    bool has_tasks = false;
    EACH_TASK (job, checker)
        has_tasks |= job->spec->kind == TASK_PERIODIC;
    checker_assume(
        checker, "task-set",
        "No interrupt or task runs but those listed, each at its listed priority and no "
        "more often than its period allows. Nothing faults, no undeclared master uses the "
        "bus, and the core wakes from sleep at once.");
    checker_assume(
        checker, "other-masking",
        arena_printf(
            checker->arena,
            "Each job starts with no interrupt masked by software. Code that is not analyzed, such "
            "as the kernel and the idle loop, masks them or locks the scheduler for at most %s at "
            "a time. None is "
            "turned off singly, at its device or otherwise, but as declared.",
            checker_time(checker,
                         MAX(duration_ceiling(scheduler->masked, checker->clock_hz),
                             duration_ceiling(scheduler->switch_cost, checker->clock_hz)))));
    if (scheduler->priority != SYSTEM_NONE)
        checker_assume(
            checker, "kernel-priority",
            arena_printf(
                checker->arena,
                "That code neither masks nor preempts an interrupt whose priority is below %" PRIu32
                ".",
                scheduler->priority));
    checker_assume(checker, "foreign-writes",
                   "Whatever a task or interrupt that can preempt a job may write changes between "
                   "any two of its reads.");
    if (has_tasks)
        checker_assume(
            checker, "kernel",
            arena_printf(
                checker->arena,
                "A task that is ready gets the core within %s, and gives it up within as many. The "
                "kernel runs only for that and for its tick, writes no data of the tasks, and "
                "keeps at most %" PRIu64 " bytes on a task's stack.",
                checker_time(checker, duration_ceiling(scheduler->switch_cost, checker->clock_hz)),
                scheduler->context_bytes));
    if (has_tasks && scheduler->policy == SCHEDULER_EDF)
        checker_assume(checker, "edf-deadlines",
                       "The kernel counts each deadline from the job's arrival, which for a task "
                       "that an interrupt releases is that interrupt's request.");
    if (system->main_stack_bytes != 0)
        checker_assume(
            checker, "main-stack",
            arena_printf(checker->arena,
                         "Code that is not analyzed, such as main() and the kernel's own "
                         "handlers, keeps at most %" PRIu64 " bytes on the main stack.",
                         system->main_stack_reserved));
    if (system->resource_count > 0)
        checker_assume(checker, "locking",
                       scheduler->locking == LOCKING_CEILING
                           ? "A job that takes a resource runs at that resource's ceiling at once. "
                             "Critical sections nest properly."
                           : "A job that holds a resource inherits the priority of any that waits "
                             "for it. Critical sections nest properly, and never deadlock.");
    if (checker->dispatcher)
        checker_assume(checker, "dispatcher",
                       checker->dispatches_in_batches
                           ? "Each run of the dispatcher serves a request. It may serve several, "
                             "so priorities among interrupts are not relied on."
                           : "Each run of the dispatcher serves the most urgent request.");
    if (!checker->is_arm && system->interrupts.nested)
        checker_assume(checker, "nesting",
                       "While a handler has interrupts enabled, only more urgent ones are taken.");
}

void judge_times(Checker *checker)
{
    bool under_edf = false;
    EACH_TASK (job, checker) {
        if (job->spec->kind != TASK_BACKGROUND)
            judge_deadline(checker, job);
        if (job->spec->latency.amount != 0)
            judge_latency(checker, job);
        under_edf |=
            job->spec->kind == TASK_PERIODIC && checker->system->scheduler.policy == SCHEDULER_EDF;
    }
    if (under_edf)
        judge_demand(checker);
    list_assumptions(checker);
}

/* ---- Inputs ---- */

static void judge_annotations(Checker *checker)
{
    const Annotations *annotations = checker->result->request.annotations;
    size_t unproven = 0;
    for (const Fact *fact = annotations->facts; fact < annotations->facts + annotations->count;
         fact++) {
        const Finding finding = {
            FINDING_ANNOTATION, fact->description, false, .place = fact->stated_at,
            .remedy = "review it, say why it holds in cb:justification, and remove cb:unproven"
        };
        if (fact->unproven)
            checker_find(checker, finding, "this annotation is marked unproven: %s",
                         fact->description);
        unproven += fact->unproven;
    }
    if (unproven == 0 && annotations->count > 0)
        checker_find(checker,
                     (Finding){ FINDING_ANNOTATION, "all", true, .place = checker->system->place },
                     "no annotation is marked unproven");
}

static void judge_evidence(Checker *checker)
{
    CheckResult *result = checker->result;
    const Target *target = result->request.target;
    bool unmeasured = false;
    EACH_JOB (job, checker)
        unmeasured |= (job->task->bound && job->task->bound->unmeasured) ||
                      (job_is_interrupt(job) && target->evidence == EVIDENCE_RTL);
    result->evidence = unmeasured ? MIN(target->evidence, EVIDENCE_MANUAL) : target->evidence;
    result->evidence_text = unmeasured
                                ? arena_printf(checker->arena,
                                               "%s That does not cover traps or some system "
                                               "instructions, for which a safe range is taken.",
                                               target->evidence_text)
                                : target->evidence_text;
    const Evidence wanted = checker->system->evidence;
    const Finding finding = { FINDING_EVIDENCE, target->name, result->evidence >= wanted,
                              .place = checker->system->place,
                              .remedy = "choose a target that is known better, or ask for less; a "
                                        "target that is altered is only described" };
    if (wanted != EVIDENCE_DESCRIBED)
        checker_find(checker, finding,
                     "the evidence for this timing on %s is '%s', and '%s' is asked for",
                     target->name, evidence_name(result->evidence), evidence_name(wanted));
}

static void judge_masters(Checker *checker)
{
    const Target *target = checker->result->request.target;
    const Finding finding = {
        FINDING_EVIDENCE, "masters", target->master_count > 0, .place = checker->system->place,
        .remedy = "add a <master> for each that runs, or <master name=\"none\"/> if all are idle"
    };
    if (target->chip_masters)
        checker_find(checker, finding, "the other bus masters of %s (%s) are %sdeclared",
                     target->name, target->chip_masters, finding.passed ? "" : "not ");
}

void judge_inputs(Checker *checker)
{
    EACH_JOB (job, checker) {
        const BoundResult *bound = job->task->bound;
        const Finding finding = {
            FINDING_BOUND, job->spec->name, false, .place = job->spec->place,
            .remedy = "state the missing facts; --annotate FILE writes a file for them"
        };
        if (bound && !bound->bounded)
            checker_find(checker, finding, "%s has no bound, with %zu fact%s missing",
                         job->spec->name, bound->gap_count, bound->gap_count == 1 ? "" : "s");
    }
    judge_annotations(checker);
    judge_evidence(checker);
    judge_masters(checker);
}
