/* sched/check.h - Checks a whole system: bounds each task, and then their sharing of the core.
 * All times are in cycles. COUNT_UNBOUNDED stands for one that has no bound. */
#pragma once
#include "bound/bound.h"
#include "sched/finding.h"
#include "sched/response.h"
#include "sched/system.h"

/* The longest time for which one task keeps interrupts masked to one level. */
typedef struct {
    uint32_t basepri; /* it masks this priority byte and all above; 0 for every interrupt */
    uint64_t cycles;
    uint32_t from, to; /* the instructions that start and end it; SYSTEM_NONE if it is stated */
} CheckMask;

/* What proves the time of a stretch within a job. */
typedef struct {
    const char *name; /* "control, with BASEPRI 0x20" */
    uint32_t address;
    uint64_t cycles;
    const IlpProblem *problem;
    const Certificate *certificate;
} CheckProof;

/* One simulated job, in cycles from reset. */
typedef struct {
    uint32_t task;
    uint64_t arrival, start, end;
} CheckJob;

/* Simulated jobs, from their release. */
typedef struct {
    uint64_t jobs, min, max;
    double mean;
    uint64_t max_typical; /* in the runs with typical timing, if others had the slowest; else 0 */
    uint64_t max_latency; /* to the first instruction */
    bool from_start;      /* their release could not be seen, so they count from their start */
} CheckObserved;

typedef struct {
    const SystemTask *spec;
    uint32_t address;         /* where its code starts */
    const BoundResult *bound; /* of that code alone; NULL if its time is stated */
    uint32_t stop;            /* where it ends, if it is a part of a function; else SYSTEM_NONE */
    bool is_exception;        /* `bound` includes an exception's entry and return */

    /* The rest is set only if CheckResult.bounded, and the times not for the background. */
    uint64_t wcet;                  /* of its code, in the presence of the others */
    const IlpProblem *wcet_problem; /* these two prove it, unless it is stated */
    const Certificate *wcet_certificate;
    uint64_t cost; /* of one job: with entry and return, context switches and suspensions */
    uint64_t period, deadline, jitter;
    Response response;
    uint64_t latency; /* of an interrupt: from its request to its first instruction */
    double utilisation;

    const CheckMask *masks; /* by ascending `basepri` */
    size_t mask_count;
    CheckMask locked; /* the same for the scheduler's lock; no cycles if it never takes that */
    const uint64_t *sections;      /* by SystemTask.sections */
    const char *preemption_method; /* how the cost of preempting it is bounded, or NULL */

    uint64_t stack_own;    /* bytes of its own frames */
    uint64_t stack_needed; /* with what interrupts and the kernel put there too */
    CheckObserved observed;
    /* Its slowest simulated job that ended, and then those that ran meanwhile. */
    const CheckJob *slowest;
    size_t slowest_count;
} CheckTask;

typedef struct {
    const System *system;
    const Image *image;
    const Target *target;
    const Isa *isa;
    const Annotations *annotations;
    uint32_t effort;
    uint32_t threads; /* the result does not depend on them; 0 counts as 1 */
} CheckRequest;

typedef struct {
    CheckRequest request;
    CheckTask *tasks; /* by System.tasks */
    size_t task_count;
    const CheckTask *dispatcher; /* less the handlers that it calls; follows `tasks`, or is NULL */
    bool bounded;                /* all code has a bound; if not, some `bound` has gaps */

    /* Set only if `bounded`. */
    const Schedule *schedule;
    double utilisation;
    uint64_t lowest_clock_hz; /* that meets every deadline; 0 if none does, or no time needs one */
    bool clock_searched;      /* if not, that holds only if costs stay as many cycles */
    uint64_t main_stack_needed;
    uint32_t priority_bits; /* of the NVIC; 0 on RV32 */
    const CheckProof *proofs;
    size_t proof_count;
    uint64_t phasings; /* that were simulated */

    Findings findings;
    Evidence evidence;
    const char *evidence_text;
    const FlowAssumption *assumptions; /* of the system; each bound has its own besides */
    size_t assumption_count;
} CheckResult;

/* NULL after an error in `diag`. A check that fails is a finding, and adds no diagnostic. */
CheckResult *check_system(Arena *arena, const CheckRequest *request, Diag *diag);
