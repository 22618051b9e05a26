/* Turns the jobs into the numbers of a Schedule, and solves it. docs/scheduling.md has the method.
 */
#include "sched/job.h"

typedef struct {
    Checker *checker;
    const SystemScheduler *scheduler;
    uint64_t switch_cycles;
    bool has_contention;
    uint32_t *ceilings;     /* by resource: the most urgent level that may wait for it */
    uint64_t *reloads;      /* [victim * task_count + by]: the cost of one preemption */
    uint64_t *worst_reload; /* by task: the same, by any code */
    uint64_t worst_task_reload;
} Model;

static size_t index_of(const Model *model, const Job *job)
{
    return (size_t)(job - model->checker->jobs);
}

static uint64_t cycles_of(const Model *model, Duration duration)
{
    return duration_ceiling(duration, model->checker->clock_hz);
}

/* ---- Costs ---- */

/* From the request's being taken to the first instruction of the job's own code. */
static uint64_t lead_of(const Model *model, const Job *job)
{
    const Checker *checker = model->checker;
    const Job *dispatcher = checker->dispatcher;
    if (!job_is_interrupt(job))
        return model->switch_cycles;
    if (dispatcher && checker->is_arm)
        return dispatcher->task->wcet;
    return checker->overheads.entry[checker->float_stacking == STACKING_ALWAYS] +
           checker->overheads.jump +
           (dispatcher ? count_add(dispatcher->task->wcet, dispatcher->start_cycles) : 0);
}

/* Without what waiting adds. */
static uint64_t plain_cost(const Model *model, const Job *job)
{
    const Checker *checker = model->checker;
    const uint64_t own = count_add(job->task->wcet, job->start_cycles);
    if (!job_is_interrupt(job))
        return count_add(own, 2 * model->switch_cycles);
    if (job->task->is_exception)
        return own;
    if (checker->is_arm && !checker->dispatcher)
        return own + checker->overheads.entry[true] + checker->overheads.exit[true];
    return count_add(own,
                     lead_of(model, job) + (checker->is_arm ? 0 : checker->overheads.exit[false]));
}

/* ---- Blocking ---- */

static void find_ceilings(Model *model)
{
    const Checker *checker = model->checker;
    memset(model->ceilings, 0xff, checker->system->resource_count * sizeof(uint32_t));
    for (bool changed = true; changed;) {
        changed = false;
        EACH_TASK (job, checker) {
            /* A task that waits for one resource while it holds another passes on what it inherits.
             */
            uint32_t level = job->level;
            for (size_t i = 0; model->has_contention && i < job->spec->section_count; i++)
                level = MIN(level, model->ceilings[job->spec->sections[i].resource]);
            for (size_t i = 0; i < job->spec->section_count; i++) {
                uint32_t *ceiling = &model->ceilings[job->spec->sections[i].resource];
                changed |= level < *ceiling;
                *ceiling = MIN(*ceiling, level);
            }
        }
    }
}

static uint64_t longest_section(const Model *model, const Job *holder, uint32_t level)
{
    uint64_t cycles = 0;
    for (size_t i = 0; i < holder->spec->section_count; i++)
        if (model->ceilings[holder->spec->sections[i].resource] <= level)
            cycles = MAX(cycles, holder->task->sections[i]);
    return cycles;
}

static uint64_t suspended_cycles(const Model *model, const Job *job, uint64_t *times)
{
    uint64_t cycles = 0;
    *times = 0;
    for (size_t i = 0; i < job->spec->suspension_count; i++) {
        const SystemSuspension *suspension = &job->spec->suspensions[i];
        cycles =
            count_add(cycles, count_mul(suspension->times, cycles_of(model, suspension->length)));
        *times += suspension->length.amount ? suspension->times : 0;
    }
    return cycles;
}

/* A job that is not preemptive stays so while it waits, for all that is known. */
static uint64_t whole_job(const Model *model, const Job *job)
{
    uint64_t times = 0;
    const uint64_t waiting = suspended_cycles(model, job, &times);
    return count_add(count_add(plain_cost(model, job), waiting),
                     model->worst_reload[index_of(model, job)]);
}

static uint64_t masked_against(const Model *model, const CheckTask *holder, const Job *job)
{
    const uint32_t shift = model->checker->system->interrupts.priority_group + 1;
    uint64_t cycles = 0;
    for (const CheckMask *mask = holder->masks; mask < holder->masks + holder->mask_count; mask++)
        if (!job_is_interrupt(job) || mask->basepri >> shift <= job->priority_byte >> shift)
            cycles = MAX(cycles, mask->cycles);
    return cycles;
}

/* The longest that `holder` can run on once `job` is ready, resources apart. */
static uint64_t unyielding(const Model *model, const Job *holder, const Job *job)
{
    const Checker *checker = model->checker;
    uint64_t cycles = masked_against(model, holder->task, job);
    if (job_is_interrupt(holder) && checker->dispatcher)
        cycles = MAX(cycles, masked_against(model, checker->dispatcher->task, job));
    if (job_is_interrupt(holder) == job_is_interrupt(job) && !holder->preemptive)
        return MAX(cycles, whole_job(model, holder));
    /* A masked stretch may run into the lock, and another out of it. */
    if (!job_is_interrupt(job) && holder->task->locked.cycles > 0)
        return count_add(count_mul(cycles, 2), holder->task->locked.cycles);
    if (job_is_interrupt(holder)) {
        /* Neither its entry nor its return, with a save that was put off, can be broken into. Its
         * frame may have been filled by any handler that preempted it. */
        const Overheads *overheads = &checker->overheads;
        bool frame = false;
        EACH_JOB (other, checker)
            frame |= job_is_interrupt(other) && !other->request.plain_frames;
        cycles = MAX(cycles, MAX(overheads->entry[frame],
                                 overheads->exit[frame] + (frame ? overheads->lazy_save : 0)));
    }
    return cycles;
}

/* Under contention the holder is switched to and from, and both have their caches to fill. */
static uint64_t cost_of_waiting(const Model *model)
{
    return 2 * (model->switch_cycles + model->worst_task_reload);
}

/* The holder of a resource may suspend itself, and keep it meanwhile. */
static uint64_t section_against(const Model *model, const Job *holder, uint32_t level)
{
    uint64_t times = 0;
    const uint64_t section = longest_section(model, holder, level);
    return section ? count_add(section, suspended_cycles(model, holder, &times)) : 0;
}

/* What is more urgent than the kernel waits only for the entry or return of one of its handlers. */
static uint64_t kernel_against(const Model *model, const Job *job)
{
    const Overheads *overheads = &model->checker->overheads;
    if (job->level < model->checker->kernel_level)
        return MAX(overheads->entry[true], overheads->exit[true] + overheads->lazy_save);
    return MAX(cycles_of(model, model->scheduler->masked), model->switch_cycles);
}

/* By those that are less urgent or, with `peers_too`, as urgent. */
static uint64_t blocking_of(const Model *model, const Job *job, bool peers_too)
{
    const Checker *checker = model->checker;
    uint64_t running = kernel_against(model, job);
    uint64_t held = 0;
    EACH_TASK (holder, checker) {
        if (holder == job || holder->level + peers_too <= job->level)
            continue;
        const uint64_t section = section_against(model, holder, job->level);
        running = MAX(running, unyielding(model, holder, job));
        held = model->has_contention ? count_add(held, section) : MAX(held, section);
    }
    return count_add(checker->overheads.step, count_add(running, held));
}

static uint64_t holders_below(const Model *model, const Job *job)
{
    uint64_t count = 0;
    EACH_TASK (holder, model->checker)
        count += holder != job && holder->level >= job->level &&
                 longest_section(model, holder, job->level) > 0;
    return count;
}

/* An interrupt that is turned off is as if it suspended itself before its first instruction. */
static uint64_t disabled_cycles(const Model *model, const Job *job)
{
    uint64_t cycles = 0;
    EACH_TASK (other, model->checker) {
        for (size_t i = 0; i < other->spec->disabling_count; i++) {
            const SystemDisabling *disabling = &other->spec->disablings[i];
            if (disabling->length.amount != 0 && strcmp(disabling->interrupt, job->spec->name) == 0)
                cycles = count_add(cycles, count_add(cycles_of(model, disabling->length),
                                                     blocking_of(model, job, true)));
        }
    }
    return cycles;
}

/* A suspension counts as work, and the job can be blocked anew after each. */
static uint64_t cost_of(const Model *model, const Job *job)
{
    uint64_t times = 0;
    uint64_t cost = count_add(plain_cost(model, job), suspended_cycles(model, job, &times));
    if (job_is_interrupt(job))
        return count_add(cost, disabled_cycles(model, job));
    const uint64_t each = count_add(blocking_of(model, job, true), cost_of_waiting(model));
    cost = count_add(cost, count_mul(times, each));
    if (model->has_contention && job->spec->section_count > 0)
        cost = count_add(
            cost, count_mul((times + 1) * holders_below(model, job), cost_of_waiting(model)));
    return cost;
}

/* ---- Preemption delays ---- */

/* The lines of `by` and of all that may run before it has finished. */
static void gather_evictions(const Model *model, const Job *by, uint32_t cache,
                             Evictions *evictions)
{
    const Checker *checker = model->checker;
    const CacheSpec *spec = &core_target(checker->core)->caches[cache];
    EACH_JOB (job, checker) {
        if (job != by && job != checker->dispatcher && !job_preempts(checker, job, by))
            continue;
        evictions_add(evictions, job->footprints[cache]);
        /* The vector, and on Cortex-M the frame, which may be a floating-point one. */
        if (job_is_at_vector(checker, job))
            evictions_add_unknown(
                evictions, checker->is_arm
                               ? 3 + checker->result->request.isa->exceptions.frame_bytes[true] /
                                         spec->line_bytes
                               : 1);
    }
    if (!job_is_interrupt(by) && (model->switch_cycles > 0 || job_may_wait(checker, by)))
        evictions_add_unknown(evictions, COUNT_UNBOUNDED);
    if (checker->is_arm && by->may_pend_kernel && model->switch_cycles > 0)
        evictions_add_unknown(evictions, COUNT_UNBOUNDED);
    if (model->scheduler->tick_cost.amount != 0 && (by->preemptive || !job_is_interrupt(by)))
        evictions_add_unknown(evictions, COUNT_UNBOUNDED);
}

static void find_reloads(Model *model)
{
    const Checker *checker = model->checker;
    const Target *target = core_target(checker->core);
    EACH_TASK (by, checker) {
        g_autoptr(Arena) scratch = arena_new();
        Evictions *evictions[TARGET_MAX_CACHES] = { NULL };
        for (uint32_t c = 0; c < target->cache_count; c++) {
            evictions[c] = evictions_new(scratch, &target->caches[c]);
            gather_evictions(model, by, c, evictions[c]);
        }
        EACH_TASK (victim, checker)
            if (job_preempts(checker, by, victim) ||
                (by != victim && job_may_wait(checker, victim)))
                model
                    ->reloads[index_of(model, victim) * checker->task_count + index_of(model, by)] =
                    preemption_cost(checker, victim, evictions);
        const uint64_t worst = preemption_cost(checker, by, NULL);
        model->worst_reload[index_of(model, by)] = worst;
        model->worst_task_reload = MAX(model->worst_task_reload, job_is_interrupt(by) ? 0 : worst);
    }
}

/* Whether a job of `other` can be running, and be preempted, while one of `job` is waiting. */
static bool is_affected(const Model *model, const Job *other, const Job *job)
{
    if (other->level <= job->level || longest_section(model, other, job->level) > 0)
        return true;
    const CheckTask *task = other->task;
    const bool by_basepri = task->mask_count > 0 && task->masks[task->mask_count - 1].basepri > 0;
    return (by_basepri && masked_against(model, task, job) > 0) ||
           (job_is_interrupt(other) == job_is_interrupt(job) &&
            (!other->preemptive || task->locked.cycles > 0));
}

/* A handler may start the kernel's only for that to go back to the task that was running. Where it
 * releases a task that `job` has to wait for, that one's switches pay for it. */
static bool may_switch_in_vain(const Model *model, const Job *job, const Job *by)
{
    const Checker *checker = model->checker;
    bool in_vain =
        checker->is_arm && job_is_interrupt(by) && !job_is_interrupt(job) &&
        (by->may_pend_kernel || (checker->dispatcher && checker->dispatcher->may_pend_kernel));
    EACH_TASK (task, checker)
        if (task->spec->released_by == index_of(model, by) && task->level <= job->level &&
            model->scheduler->policy != SCHEDULER_EDF &&
            cycles_of(model, task->spec->period) <= cycles_of(model, by->spec->period))
            in_vain = false;
    return in_vain;
}

/* Each job of `by`, or with NULL each tick, is charged for the one job that it preempts. */
static uint64_t delay_of(const Model *model, const Job *job, const Job *by)
{
    const Checker *checker = model->checker;
    uint64_t cycles = 0;
    bool takes_turns = false;
    EACH_TASK (victim, checker) {
        if (!is_affected(model, victim, job))
            continue;
        const size_t index = index_of(model, victim);
        cycles = MAX(cycles, by ? model->reloads[index * checker->task_count + index_of(model, by)]
                                : model->worst_reload[index]);
        for (const Job *peer = checker->jobs; !by && peer < victim; peer++)
            takes_turns |= peer->level == victim->level && !job_is_interrupt(peer) &&
                           model->scheduler->policy != SCHEDULER_EDF;
    }
    return cycles +
           (takes_turns || (by && may_switch_in_vain(model, job, by)) ? model->switch_cycles : 0);
}

/* ---- The schedule ---- */

/* A job whose period is no whole number of ticks may have to wait for the next one. */
static Duration jitter_of(const Model *model, const SystemTask *spec)
{
    const Duration tick = model->scheduler->tick_period;
    const bool by_tick = tick.amount != 0 && spec->kind == TASK_PERIODIC &&
                         spec->released_by == SYSTEM_NONE && !spec->jitter_given;
    return by_tick && !duration_divides(tick, spec->period, model->checker->clock_hz)
               ? tick
               : spec->jitter;
}

static ScheduleTask schedule_task(const Model *model, const Job *job)
{
    const SystemTask *spec = job->spec;
    const bool by_deadline =
        spec->kind == TASK_PERIODIC && model->scheduler->policy == SCHEDULER_EDF;
    const bool in_batches = job_is_interrupt(job) && model->checker->dispatches_in_batches;
    ScheduleTask task = {
        .name = spec->name,
        .level = job->level,
        .threshold = job->level + !job_is_interrupt(job),
        .by_deadline = by_deadline,
        .period = spec->period,
        .deadline = spec->deadline,
        .jitter = jitter_of(model, spec),
        .latency_limit = spec->latency,
        .has_deadline = true,
        .cost = cost_of(model, job),
        .lead = count_add(lead_of(model, job), disabled_cycles(model, job)),
        .blocking = blocking_of(model, job, false),
    };
    if (!job->preemptive && !job_may_wait(model->checker, job))
        task.threshold = job_is_interrupt(job) ? INTERRUPT_LEVEL : TASK_LEVEL;
    if (in_batches && job->preemptive)
        task.threshold = job->level + 1;
    if (by_deadline)
        task.holds =
            count_add(unyielding(model, job, job), section_against(model, job, job->level));
    task.lead = MIN(task.lead, task.cost);
    return task;
}

static Schedule *build_schedule(Model *model)
{
    Checker *checker = model->checker;
    size_t timed = 0;
    EACH_TASK (job, checker)
        timed += job->spec->kind != TASK_BACKGROUND;
    const size_t count = timed + (model->scheduler->tick_cost.amount != 0);
    ScheduleTask *tasks = ARENA_NEW(checker->arena, ScheduleTask, count);
    uint64_t *delays = ARENA_NEW(checker->arena, uint64_t, count * count);
    for (size_t i = 0; i < timed; i++) {
        const Job *job = &checker->jobs[i];
        tasks[i] = schedule_task(model, job);
        for (size_t j = 0; j < count; j++)
            if (j != i || tasks[i].by_deadline)
                delays[i * count + j] = delay_of(model, job, j < timed ? &checker->jobs[j] : NULL);
    }
    if (count > timed)
        tasks[timed] = (ScheduleTask){ .name = "tick",
                                       .level = checker->kernel_level,
                                       .period = model->scheduler->tick_period,
                                       .cost = cycles_of(model, model->scheduler->tick_cost) };
    const Schedule schedule = { tasks, count, delays, checker->clock_hz };
    return ARENA_COPY(checker->arena, Schedule, &schedule, 1);
}

static bool check_range(const Checker *checker, const Schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++) {
        const ScheduleTask *task = &schedule->tasks[i];
        if (duration_floor(task->period, checker->clock_hz) > 0)
            continue;
        diag_add(checker->diag, DIAG_BAD_INPUT,
                 i < checker->task_count ? checker->jobs[i].spec->place
                                         : checker->system->scheduler.place,
                 "check its unit, and the clock", "the period of %s is less than a cycle",
                 task->name);
        return false;
    }
    return true;
}

bool model_solve(Checker *checker)
{
    Arena *arena = checker->arena;
    const size_t count = checker->task_count;
    Model model = {
        .checker = checker,
        .scheduler = &checker->system->scheduler,
        .switch_cycles =
            duration_ceiling(checker->system->scheduler.switch_cost, checker->clock_hz),
        .has_contention = checker_has_contention(checker),
        .ceilings = ARENA_NEW(arena, uint32_t, checker->system->resource_count),
        .reloads = ARENA_NEW(arena, uint64_t, count * count),
        .worst_reload = ARENA_NEW(arena, uint64_t, count),
    };
    find_reloads(&model);
    /* A dispatcher that serves all that it finds pending may serve them in any order. */
    EACH_TASK (job, checker)
        if (job_is_interrupt(job) && checker->dispatches_in_batches)
            job->level = INTERRUPT_LEVEL;
    find_ceilings(&model);
    const Schedule *schedule = build_schedule(&model);
    if (!check_range(checker, schedule))
        return false;

    CheckResult *result = checker->result;
    result->schedule = schedule;
    for (size_t i = 0; i < schedule->count; i++) {
        const ScheduleTask *scheduled = &schedule->tasks[i];
        const uint64_t period = duration_floor(scheduled->period, checker->clock_hz);
        result->utilisation += (double)scheduled->cost / (double)period;
        if (!scheduled->has_deadline)
            continue;
        CheckTask *task = &result->tasks[i];
        task->cost = scheduled->cost;
        task->period = period;
        task->deadline = duration_floor(scheduled->deadline, checker->clock_hz);
        task->jitter = duration_ceiling(scheduled->jitter, checker->clock_hz);
        task->utilisation = (double)task->cost / (double)period;
        task->response = response_time(schedule, i);
        task->latency = task->spec->kind == TASK_INTERRUPT ? response_latency(schedule, i) : 0;
    }
    result->lowest_clock_hz = response_lowest_clock(schedule);
    return true;
}
