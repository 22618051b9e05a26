#include <inttypes.h>
#include <stdarg.h>

#include "isa/thumb/thumb.h"
#include "sched/job.h"
#include "target/quantity.h"

enum { MOST_URGENT_PRIORITY = -2 }; /* NMI's */

/* ---- For all steps ---- */

bool job_preempts(const Checker *checker, const Job *a, const Job *b)
{
    if (a == checker->dispatcher || b == checker->dispatcher)
        return job_is_interrupt(a) && (b != checker->dispatcher || (a != b && b->preemptive)) &&
               (!job_is_interrupt(b) || b->preemptive);
    if (a == b || (!b->preemptive && job_is_interrupt(a) == job_is_interrupt(b)))
        return false;
    /* Tasks of one priority may take turns, and under EDF all have the same. */
    return a->level < b->level || (a->level == b->level && !job_is_interrupt(a));
}

static bool suspends(const SystemTask *spec)
{
    bool waits = false;
    for (size_t i = 0; i < spec->suspension_count; i++)
        waits |= spec->suspensions[i].length.amount != 0;
    return waits;
}

bool checker_has_contention(const Checker *checker)
{
    /* A ceiling keeps others away only for as long as the holder is running. */
    bool contention = checker->system->scheduler.locking == LOCKING_INHERITANCE;
    EACH_TASK (job, checker)
        contention |= job->spec->section_count > 0 && suspends(job->spec);
    return contention;
}

bool job_may_wait(const Checker *checker, const Job *job)
{
    return !job_is_interrupt(job) && (suspends(job->spec) || (job->spec->section_count > 0 &&
                                                              checker_has_contention(checker)));
}

ModelRequest job_model(const Checker *checker, const Job *job)
{
    return (ModelRequest){ .image = checker->image,
                           .isa = job->request.isa,
                           .core = checker->core,
                           .flow = job_flow(job),
                           .is_handler = job->request.is_handler,
                           .effort = job->request.effort,
                           .plain_frames = job->request.plain_frames,
                           .start_states = job->request.start_states };
}

void checker_assume(Checker *checker, const char *id, const char *text)
{
    for (guint i = 0; i < checker->assumptions->len; i++)
        if (strcmp(g_array_index(checker->assumptions, FlowAssumption, i).text, text) == 0)
            return;
    const FlowAssumption assumption = { id, text };
    g_array_append_val(checker->assumptions, assumption);
}

void checker_find(Checker *checker, Finding finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    finding.message = arena_adopt(checker->arena, g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    finding.remedy = finding.passed ? NULL : finding.remedy;
    g_array_append_val(checker->findings, finding);
}

const char *checker_time(const Checker *checker, uint64_t cycles)
{
    return finding_time(checker->arena, cycles, checker->clock_hz);
}

/* ---- Priorities ---- */

static uint32_t stated_priority_bits(const Checker *checker)
{
    const CheckRequest *request = &checker->result->request;
    uint64_t bits = checker->system->interrupts.priority_bits;
    for (size_t i = 0; bits == 0 && i < request->target->parameter_count; i++)
        if (g_ascii_strcasecmp(request->target->parameters[i].name, "priority-bits") == 0)
            quantity_parse_size(request->target->parameters[i].value, &bits);
    return bits == 0 && !(request->isa->extensions & THUMB_V7) ? 2 : (uint32_t)bits;
}

/* How many of the same kind are more urgent. */
static uint32_t rank_of(const Checker *checker, const Job *job, bool higher_first)
{
    uint32_t rank = 0;
    EACH_TASK (other, checker)
        rank += other->spec->kind == job->spec->kind &&
                (higher_first ? other->spec->priority > job->spec->priority
                              : other->spec->priority < job->spec->priority);
    return rank;
}

/* False after an error at `place`. */
static bool find_arm_level(Checker *checker, int64_t priority, const char *owner, DiagPlace place,
                           uint32_t *level)
{
    const SystemInterrupts *interrupts = &checker->system->interrupts;
    const uint32_t bits = checker->priority_bits;
    if (bits == 0) {
        diag_add(checker->diag, DIAG_BAD_INPUT, interrupts->place,
                 "add <interrupts priority-bits=\"N\"/>, with N as in __NVIC_PRIO_BITS",
                 "%s does not say how many bits of priority its NVIC has",
                 checker->result->request.target->name);
        return false;
    }
    if (priority < MOST_URGENT_PRIORITY || priority >= 1 << bits) {
        diag_add(checker->diag, DIAG_BAD_INPUT, place,
                 arena_printf(checker->arena,
                              "give it as NVIC_SetPriority() takes it, from 0 to %u; NMI has -2",
                              (1U << bits) - 1),
                 "the priority of %s cannot be %" PRId64, owner, priority);
        return false;
    }
    *level = (uint32_t)(INTERRUPT_LEVEL + MIN(priority, 0) - MOST_URGENT_PRIORITY) +
             ((uint32_t)MAX(priority, 0) << (8 - bits) >> (interrupts->priority_group + 1));
    return true;
}

static bool place_kernel(Checker *checker)
{
    const SystemScheduler *scheduler = &checker->system->scheduler;
    checker->kernel_level = TICK_LEVEL;
    if (scheduler->priority == SYSTEM_NONE)
        return true;
    if (checker->is_arm)
        return find_arm_level(checker, scheduler->priority, "the kernel", scheduler->place,
                              &checker->kernel_level);
    diag_add(checker->diag, DIAG_BAD_INPUT, scheduler->place, "remove it",
             "the kernel has a priority only on Cortex-M, since a trap of RV32 masks all others");
    return false;
}

static bool place_job(Checker *checker, Job *job)
{
    const System *system = checker->system;
    job->preemptive = job->spec->preemptive;
    if (job->spec->kind == TASK_BACKGROUND) {
        job->level = BACKGROUND_LEVEL;
    } else if (job->spec->kind == TASK_PERIODIC) {
        const bool edf = system->scheduler.policy == SCHEDULER_EDF;
        job->level = TASK_LEVEL + (edf ? 0 : rank_of(checker, job, system->scheduler.higher_first));
    } else if (checker->is_arm) {
        job->priority_byte = (uint32_t)MAX(job->spec->priority, 0) << (8 - checker->priority_bits);
        return find_arm_level(checker, job->spec->priority, job->spec->name, job->spec->place,
                              &job->level);
    } else {
        job->level = INTERRUPT_LEVEL + rank_of(checker, job, false);
        job->preemptive = system->interrupts.nested;
    }
    return true;
}

/* ---- The check ---- */

static bool start(Checker *checker)
{
    const System *system = checker->system;
    if (system->uses_time && checker->clock_hz == 0) {
        diag_add(checker->diag, DIAG_BAD_INPUT, system->place,
                 "add one, as in clock=\"168MHz\", or give every time in cycles",
                 "times in seconds need a clock, and %s has none",
                 checker->result->request.target->name);
        return false;
    }
    const bool has_float =
        checker->is_arm && (checker->result->request.isa->extensions & THUMB_FPU) &&
        (image_info(checker->image)->arm.fp_arch != 0 || !image_info(checker->image)->arm.present);
    checker->float_stacking = has_float ? system->interrupts.float_stacking : STACKING_NONE;
    checker->priority_bits = checker->is_arm ? stated_priority_bits(checker) : 0;

    checker->result->priority_bits = checker->priority_bits;

    SystemTask *dispatcher = ARENA_NEW(checker->arena, SystemTask, 1);
    *dispatcher = (SystemTask){ .name = system->interrupts.dispatcher,
                                .entry = system->interrupts.dispatcher,
                                .stated_stack = COUNT_UNBOUNDED,
                                .place = system->interrupts.place };
    for (size_t i = 0; i < checker->job_count; i++) {
        CheckTask *task = &checker->result->tasks[i];
        task->spec = i < checker->task_count ? &system->tasks[i] : dispatcher;
        checker->jobs[i] = (Job){ .task = task, .spec = task->spec };
    }
    if (dispatcher->entry) {
        checker->dispatcher = &checker->jobs[checker->task_count];
        checker->dispatcher->preemptive = checker->is_arm || system->interrupts.nested;
        checker->result->dispatcher = checker->dispatcher->task;
    }
    bool good = place_kernel(checker);
    EACH_TASK (job, checker)
        good &= place_job(checker, job);
    return good;
}

static gint by_kind(gconstpointer a, gconstpointer b)
{
    return (int)((const Finding *)a)->kind - (int)((const Finding *)b)->kind;
}

CheckResult *check_system(Arena *arena, const CheckRequest *request, Diag *diag)
{
    const System *system = request->system;
    const size_t job_count = system->task_count + (system->interrupts.dispatcher != NULL);
    CheckResult *result = ARENA_NEW(arena, CheckResult, 1);
    *result = (CheckResult){ .request = *request,
                             .tasks = ARENA_NEW(arena, CheckTask, job_count),
                             .task_count = system->task_count };
    Checker checker = {
        .arena = arena,
        .diag = diag,
        .result = result,
        .system = system,
        .image = request->image,
        .core = core_new(arena, request->target, diag),
        .clock_hz = request->target->clock_hz,
        .is_arm = image_info(request->image)->machine == IMAGE_ARM,
        .jobs = ARENA_NEW(arena, Job, job_count),
        .task_count = system->task_count,
        .job_count = job_count,
        .findings = arena_array(arena, sizeof(Finding)),
        .assumptions = arena_array(arena, sizeof(FlowAssumption)),
        .proofs = arena_array(arena, sizeof(CheckProof)),
    };
    if (!checker.core || !start(&checker) || !code_bound(&checker))
        return NULL;
    if (result->bounded) {
        stacks_check(&checker);
        if (!preemption_analyze(&checker) || !blocking_measure(&checker) || !model_solve(&checker))
            return NULL;
        judge_times(&checker);
        unlisted_note(&checker);
        if (!rules_check(&checker))
            return NULL;
    }
    judge_inputs(&checker);
    g_array_sort(checker.findings, by_kind);
    result->findings = (Findings){ (const Finding *)checker.findings->data, checker.findings->len };
    result->assumptions = (const FlowAssumption *)checker.assumptions->data;
    result->proofs = (const CheckProof *)checker.proofs->data;
    result->proof_count = checker.proofs->len;
    result->assumption_count = checker.assumptions->len;
    return result;
}
