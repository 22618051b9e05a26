/* sched/job.h - What the steps of check_system() share. Only they include it. */
#pragma once
#include "annot/fact.h"
#include "flow/setting.h"
#include "sched/check.h"
#include "sched/divergence.h"
#include "sched/footprint.h"

#define ICSR UINT32_C(0xe000ed04) /* of Cortex-M, where PendSV is requested */

/* By default the tick is above all; then come the interrupts, and the tasks from TASK_LEVEL on. */
enum { TICK_LEVEL, INTERRUPT_LEVEL, TASK_LEVEL = 1024, BACKGROUND_LEVEL = 2048 };

/* A task or the dispatcher, as far as it has been analyzed. */
typedef struct {
    CheckTask *task;
    const SystemTask *spec;
    uint32_t level;
    bool preemptive;        /* by others of its own kind */
    uint32_t priority_byte; /* of an interrupt on Cortex-M */

    /* code.c */
    BoundRequest request; /* of no use unless it has code */
    FlowSetting setting;
    BoundResult *bound; /* CheckTask.bound, while it is being made */
    GArray *writes;     /* FlowExtent, ascending and apart */
    bool writes_anywhere, writes_locals;
    bool uses_float;
    bool may_pend_kernel; /* as a handler of Cortex-M does through PendSV */

    /* preemption.c */
    const PipeModel *pipeline; /* that holds however it is preempted, but for the costs below */
    uint64_t restart_cycles;
    uint64_t reload_cycles[TARGET_MAX_CACHES];
    const Footprint *footprints[TARGET_MAX_CACHES];
    uint64_t start_cycles; /* that starting with an idle core may add */
} Job;

/* What taking an interrupt costs on this core, at the most. */
typedef struct {
    uint64_t entry[2], exit[2]; /* without and with a floating-point frame */
    uint64_t lazy_save;
    uint64_t jump; /* from a table of vectors that holds code */
    uint64_t step; /* of the instruction that is running */
} Overheads;

typedef struct {
    Arena *arena;
    Diag *diag;
    CheckResult *result;
    const System *system;
    const Image *image;
    const Core *core;
    uint64_t clock_hz;
    bool is_arm;
    uint32_t priority_bits;
    uint32_t kernel_level; /* of the tick; the kernel keeps nothing more urgent waiting */
    FloatStacking float_stacking;

    Job *jobs; /* by System.tasks, and then any dispatcher */
    size_t task_count, job_count;
    Job *dispatcher;
    bool dispatches_in_batches;
    Overheads overheads;
    GArray *findings, *assumptions, *proofs;
} Checker;

#define EACH_TASK(job, checker)                                                                    \
    for (Job *job = (checker)->jobs; (job) < (checker)->jobs + (checker)->task_count; (job)++)
#define EACH_JOB(job, checker)                                                                     \
    for (Job *job = (checker)->jobs; (job) < (checker)->jobs + (checker)->job_count; (job)++)

static inline const FlowResult *job_flow(const Job *job)
{
    return job->task->bound ? job->task->bound->flow : NULL;
}

static inline bool job_is_interrupt(const Job *job)
{
    return job->spec->kind == TASK_INTERRUPT;
}

/* Whether the core goes straight to it, and it returns from the interrupt. */
static inline bool job_is_at_vector(const Checker *checker, const Job *job)
{
    return job_is_interrupt(job) && (!checker->dispatcher || job == checker->dispatcher);
}

/* ---- check.c ---- */

/* Whether a job of `a` can run between two instructions of one of `b`, of which neither waits. */
bool job_preempts(const Checker *checker, const Job *a, const Job *b);
/* Whether less urgent tasks can run during one of its jobs. */
bool job_may_wait(const Checker *checker, const Job *job);
/* Whether a job can find a resource taken, and so has to wait for its holder. */
bool checker_has_contention(const Checker *checker);
ModelRequest job_model(const Checker *checker, const Job *job);
void checker_assume(Checker *checker, const char *id, const char *text);
/* `finding.message` is made from the format. */
void checker_find(Checker *checker, Finding finding, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* "12,000 cycles (71.43 us)". */
const char *checker_time(const Checker *checker, uint64_t cycles);

/* Each step that is a bool is false after an error. They run in this order. */

/* code.c: bounds each job's code, allowing for what the others write. */
bool code_bound(Checker *checker);
/* waiting.c: refuses calls that may block, unless they are declared. */
bool waiting_check(Checker *checker, Job *job);
/* stacks.c: fills in the stacks, and adds their findings. */
void stacks_check(Checker *checker);
/* preemption.c: fills in CheckTask.wcet, the overheads, and what preempting each job costs. */
bool preemption_analyze(Checker *checker);
/* With NULL `evictions`, which are by cache, by any code. */
uint64_t preemption_cost(const Checker *checker, const Job *job, Evictions *const *evictions);
/* blocking.c: fills in CheckTask.masks, .locked and .sections. */
bool blocking_measure(Checker *checker);
/* model.c: builds the schedule, and fills in the response times. */
bool model_solve(Checker *checker);
/* rules.c: adds the findings on memory. */
bool rules_check(Checker *checker);
/* judge.c: the findings on times, annotations and evidence, and the assumptions. */
void judge_inputs(Checker *checker);
void judge_times(Checker *checker);
/* unlisted.c: the warnings and assumptions on code that is not in the system file. */
void unlisted_note(Checker *checker);
