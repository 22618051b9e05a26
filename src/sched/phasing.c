#include "sched/phasing.h"

#include <inttypes.h>

#include "sched/watch.h"
#include "sim/stimulus.h"

/* In cycles. A program that neither sleeps nor states its start-up gets the first. */
enum { START_UP = 200000, LONGEST_WINDOW = 2000000 };
enum { MOST_JOBS_KEPT = 500 };

#define NVIC_IPR UINT32_C(0xe000e400)
#define AIRCR UINT32_C(0xe000ed0c)

/* By task: when an interrupt's first request is raised, from the end of the start-up. */
typedef uint64_t Phase;

typedef struct {
    Arena *arena;
    Diag *diag;
    CheckResult *result;
    const Core *cores[2];     /* the target's, and that with uncertain times at their longest */
    Stimulus stimulus;        /* the user's, less the interrupts that are raised here */
    StimulusInterrupt *lines; /* by task: what raising it does */
    GRand *random;
    uint64_t start_up;
    uint64_t span; /* the longest response time, within reason */
    Phase **worst; /* by task: the phases of its slowest job so far */
    uint64_t *worst_run;
} Runner;

static bool is_raised(const Runner *runner, size_t task)
{
    return watch_source(runner->result, task) == task;
}

static uint64_t below(const Runner *runner, uint64_t limit)
{
    return (uint64_t)(g_rand_double(runner->random) * (double)MIN(limit, LONGEST_WINDOW));
}

/* ---- Phases ---- */

static uint64_t response_within_reason(const CheckTask *task)
{
    return MIN(task->response.cycles, MIN(LONGEST_WINDOW, 4 * MAX(task->deadline, task->period)));
}

/* The victim and what is more urgent come together, while one that is less urgent is at work. */
static void draw_critical(const Runner *runner, size_t victim, Phase *phases)
{
    const CheckResult *result = runner->result;
    const size_t count = result->task_count;
    const size_t blocker = (size_t)g_rand_int_range(runner->random, 0, (gint32)count);
    const uint64_t spread =
        g_rand_boolean(runner->random) ? 0 : result->tasks[victim].response.blocking;
    for (size_t i = 0; i < count; i++)
        phases[i] = runner->span + below(runner, spread);
    const uint32_t source = watch_source(result, blocker);
    if (source != SYSTEM_NONE && source != watch_source(result, victim))
        phases[source] =
            runner->span - below(runner, MIN(runner->span, result->tasks[blocker].cost +
                                                               result->tasks[source].cost));
}

static void draw_nearby(const Runner *runner, size_t victim, Phase *phases)
{
    const uint64_t reach =
        UINT64_C(1) << g_rand_int_range(runner->random, 1, (gint32)g_bit_storage(runner->span) + 1);
    const uint64_t shift = below(runner, reach);
    const bool later = g_rand_boolean(runner->random);
    for (size_t i = 0; i < runner->result->task_count; i++) {
        phases[i] = runner->worst[victim][i];
        if (g_rand_boolean(runner->random))
            phases[i] = later ? MIN(phases[i] + shift, 2 * runner->span)
                              : phases[i] - MIN(phases[i], shift);
    }
}

static void draw_phases(const Runner *runner, uint64_t run, uint64_t count, Phase *phases)
{
    const CheckResult *result = runner->result;
    const size_t victim = (size_t)g_rand_int_range(runner->random, 0, (gint32)result->task_count);
    for (size_t i = 0; i < result->task_count; i++)
        phases[i] =
            run == 0 ? runner->span : below(runner, MIN(result->tasks[i].period, 2 * runner->span));
    if (run >= count / 2 && run % 4 != 0 && runner->worst[victim])
        draw_nearby(runner, victim, phases);
    else if (run % 4 != 0)
        draw_critical(runner, victim, phases);
}

/* ---- Runs ---- */

/* The bounds hold for all the range within which a Cortex-M's timing is known, so the runs try its
 * slow end too. Returns `core` if that has no such range, or has been told what to take of it. */
static const Core *slowest_core(Arena *arena, const Core *core, const Image *image, Diag *diag)
{
    Target *target = ARENA_COPY(arena, Target, core_target(core), 1);
    TargetParameter *parameters = ARENA_NEW(arena, TargetParameter, target->parameter_count + 1);
    for (size_t i = 0; i < target->parameter_count; i++) {
        parameters[i] = target->parameters[i];
        if (g_ascii_strcasecmp(parameters[i].name, "uncertain") == 0)
            return core;
    }
    parameters[target->parameter_count++] =
        (TargetParameter){ "uncertain", "slowest", target->core_place };
    target->parameters = parameters;
    return image_info(image)->machine == IMAGE_ARM ? core_new(arena, target, diag) : core;
}

static bool is_slow_run(const Runner *runner, uint64_t run)
{
    return runner->cores[0] != runner->cores[1] && run % 3 == 1;
}

static Sim *new_sim(const Runner *runner, Arena *arena, bool slow, const Stimulus *stimulus,
                    uint32_t seed)
{
    const CheckRequest *request = &runner->result->request;
    const SimConfig config = { request->image, request->isa, runner->cores[slow], stimulus,
                               .seed = seed };
    return sim_new(arena, &config, runner->diag);
}

static bool is_over(const Runner *runner, Sim *sim, SimOutcome outcome)
{
    if (outcome.end == SIM_LIMIT || outcome.end == SIM_STUCK)
        return false;
    sim_diagnose(sim, outcome, runner->diag);
    if (outcome.end == SIM_EXITED)
        diag_add(runner->diag, DIAG_BAD_INPUT, runner->result->request.system->place,
                 "simulate a build that keeps running", "the program exits at cycle %" PRIu64,
                 sim_cycles(sim));
    return true;
}

static bool find_start_up(Runner *runner)
{
    const CheckRequest *request = &runner->result->request;
    runner->start_up = duration_ceiling(request->system->start_up, request->target->clock_hz);
    if (runner->start_up != 0)
        return true;
    g_autoptr(Arena) arena = arena_new();
    Sim *sim = new_sim(runner, arena, true, &runner->stimulus, 0);
    if (!sim || is_over(runner, sim, sim_run(sim, START_UP)))
        return false;
    runner->start_up = sim_cycles(sim) + 1;
    return true;
}

static const Stimulus *raise_requests(const Runner *runner, Arena *arena, const Phase *phases,
                                      uint64_t last, Requests *requests)
{
    GArray *interrupts = arena_array(arena, sizeof(StimulusInterrupt));
    g_array_append_vals(interrupts, runner->stimulus.interrupts,
                        (guint)runner->stimulus.interrupt_count);
    for (size_t i = 0; i < runner->result->task_count; i++) {
        const CheckTask *task = &runner->result->tasks[i];
        if (!is_raised(runner, i))
            continue;
        /* The first is as late as its jitter allows, so that the second follows it closely. */
        const uint64_t raised = runner->start_up + phases[i];
        const uint64_t late = MIN(MIN(task->jitter, task->period - 1), raised);
        requests[i] = (Requests){ raised - late, late, (last - raised + late) / task->period + 1 };
        StimulusInterrupt both[] = { runner->lines[i], runner->lines[i] };
        both[0].first_cycle = raised;
        both[0].count = 1;
        both[1].first_cycle = requests[i].first + task->period;
        both[1].period_cycles = task->period;
        both[1].count = requests[i].count - 1;
        g_array_append_vals(interrupts, both, 2);
    }
    Stimulus *stimulus = ARENA_COPY(arena, Stimulus, &runner->stimulus, 1);
    stimulus->interrupts = (const StimulusInterrupt *)interrupts->data;
    stimulus->interrupt_count = interrupts->len;
    return stimulus;
}

static void record(const Runner *runner, size_t task, CheckObserved seen, const Phase *phases,
                   uint64_t run)
{
    CheckObserved *all = &runner->result->tasks[task].observed;
    if (seen.max > 0 && seen.max >= all->max) {
        if (!runner->worst[task])
            runner->worst[task] = ARENA_NEW(runner->arena, Phase, runner->result->task_count);
        memcpy(runner->worst[task], phases, runner->result->task_count * sizeof *phases);
        runner->worst_run[task] = seen.max > all->max ? run : runner->worst_run[task];
    }
    if (seen.jobs > 0) {
        all->min = all->jobs == 0 ? seen.min : MIN(all->min, seen.min);
        all->jobs += seen.jobs;
        all->mean += (seen.mean - all->mean) * (double)seen.jobs / (double)all->jobs;
    }
    all->max = MAX(all->max, seen.max);
    if (runner->cores[0] != runner->cores[1] && !is_slow_run(runner, run))
        all->max_typical = MAX(all->max_typical, seen.max);
    all->max_latency = MAX(all->max_latency, seen.max_latency);
    all->from_start = seen.from_start;
}

static void keep_slowest(const Runner *runner, const GArray *jobs, const CheckJob *job)
{
    CheckTask *task = &runner->result->tasks[job->task];
    if (task->slowest && job->end - job->arrival <= task->slowest->end - task->slowest->arrival)
        return;
    GArray *kept = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(CheckJob)), job, 1);
    for (const CheckJob *other = (CheckJob *)jobs->data;
         other < (CheckJob *)jobs->data + jobs->len && kept->len < MOST_JOBS_KEPT; other++)
        if (other != job && other->end > job->arrival && other->start < job->end)
            g_array_append_vals(kept, other, 1);
    task->slowest = arena_take_array(runner->arena, kept, &task->slowest_count);
}

static bool run_once(const Runner *runner, const Phase *phases, uint64_t run)
{
    g_autoptr(Arena) arena = arena_new();
    const CheckResult *result = runner->result;
    const uint64_t last = runner->start_up + 3 * runner->span;
    Requests *requests = ARENA_NEW(arena, Requests, result->task_count);
    const uint32_t seed = g_rand_int(runner->random);
    Sim *sim = new_sim(runner, arena, is_slow_run(runner, run),
                       raise_requests(runner, arena, phases, last, requests), seed);
    if (!sim || is_over(runner, sim, sim_run(sim, runner->start_up - 1)))
        return false;
    if (seed % 2)
        hardware_scramble(sim_hardware(sim), seed, NULL, 0);
    const Watch *watch = watch_new(arena, result, requests);
    sim_add_observer(sim, watch_observer(watch));
    const uint64_t end = last + runner->span + 1;
    if (is_over(runner, sim, sim_run(sim, end)))
        return false;
    for (size_t i = 0; i < result->task_count; i++)
        record(runner, i, watch_result(watch, i, end), phases, run);
    const GArray *jobs = watch_jobs(watch);
    for (guint i = 0; i < jobs->len; i++)
        keep_slowest(runner, jobs, &g_array_index(jobs, CheckJob, i));
    return true;
}

/* An interrupt of the stimulus file on a listed line only says which flags raise it. */
static bool load_stimulus(Runner *runner)
{
    const CheckResult *result = runner->result;
    const char *path = result->request.system->stimulus;
    const Stimulus *given =
        path ? stimulus_load(runner->arena, path, runner->diag) : &(Stimulus){ 0 };
    if (!given)
        return false;
    for (size_t i = 0; i < result->task_count; i++)
        runner->lines[i] = (StimulusInterrupt){ .line = result->tasks[i].spec->line,
                                                .place = result->tasks[i].spec->place };
    GArray *others = g_array_new(FALSE, FALSE, sizeof(StimulusInterrupt));
    for (size_t k = 0; k < given->interrupt_count; k++) {
        bool listed = false;
        for (size_t i = 0; i < result->task_count; i++) {
            if (runner->lines[i].line != given->interrupts[k].line)
                continue;
            runner->lines[i].flags = given->interrupts[k].flags;
            runner->lines[i].flag_register = given->interrupts[k].flag_register;
            listed = true;
        }
        if (!listed)
            g_array_append_vals(others, &given->interrupts[k], 1);
    }
    runner->stimulus = *given;
    runner->stimulus.interrupts =
        arena_take_array(runner->arena, others, &runner->stimulus.interrupt_count);
    return true;
}

/* ---- Findings ---- */

static Finding judge(const Runner *runner, size_t index)
{
    Arena *arena = runner->arena;
    const CheckTask *task = &runner->result->tasks[index];
    const CheckObserved *seen = &task->observed;
    const char *name = task->spec->name;
    Finding finding = {
        FINDING_SIMULATION, name, false, .place = task->spec->place,
        .remedy = "check that the program sets the priorities of the system file, and keeps to the "
                  "listed assumptions; if so, this is a fault in cyclebound"
    };
    if (seen->jobs == 0) {
        finding.message = arena_printf(arena, "no job of %s ended in any run", name);
        finding.remedy = "check its line, and give <simulation> the start-up and the stimulus file "
                         "that the program needs";
    } else if (seen->max > task->response.cycles) {
        finding.message = arena_printf(
            arena,
            "a job of %s took %" PRIu64 " cycles in run %" PRIu64 ", above its bound of %" PRIu64,
            name, seen->max, runner->worst_run[index] + 1, task->response.cycles);
    } else if (task->spec->kind == TASK_INTERRUPT && seen->max_latency > task->latency) {
        finding.message =
            arena_printf(arena, "%s waited for %" PRIu64 " cycles, above its bound of %" PRIu64,
                         name, seen->max_latency, task->latency);
    } else {
        finding.passed = true;
        finding.remedy = NULL;
        finding.message =
            arena_printf(arena, "the slowest of %" PRIu64 " jobs of %s took %" PRIu64 " cycles",
                         seen->jobs, name, seen->max);
    }
    return finding;
}

/* What the program has put in the NVIC, once it has started up. */
static Finding judge_priorities(const Runner *runner, Sim *sim)
{
    const CheckResult *result = runner->result;
    const SystemInterrupts *stated = &result->request.system->interrupts;
    const uint32_t unused_bits = 8 - result->priority_bits;
    Finding finding = { FINDING_SIMULATION, "priorities", false, .place = stated->place,
                        .remedy = "correct the one that is wrong; if the program sets it only "
                                  "later, give <simulation> a longer start-up" };
    uint32_t word = 0;
    sim_read_core_device(sim, AIRCR, &word);
    const uint32_t group = word >> 8 & 7;
    if (MAX(group + 1, unused_bits) != MAX(stated->priority_group + 1, unused_bits))
        finding.message = arena_printf(runner->arena,
                                       "the program sets the priority group %" PRIu32
                                       ", and the system file has %" PRIu32,
                                       group, stated->priority_group);
    for (size_t i = 0; !finding.message && i < result->task_count; i++) {
        const SystemTask *spec = result->tasks[i].spec;
        if (spec->line == SYSTEM_NONE ||
            !sim_read_core_device(sim, NVIC_IPR + (spec->line & ~3U), &word))
            continue;
        const uint32_t priority = (word >> 8 * (spec->line % 4) & 0xff) >> unused_bits;
        if (priority == spec->priority)
            continue;
        finding.place = spec->place;
        finding.message = arena_printf(runner->arena,
                                       "the program gives %s the priority %" PRIu32
                                       ", and the system file %" PRId64,
                                       spec->name, priority, spec->priority);
    }
    if (finding.message)
        return finding;
    return (Finding){ finding.kind, finding.subject, true,
                      "the program gives each line the priority that the system file has",
                      .place = stated->place };
}

static void add_priority_finding(const Runner *runner, GArray *findings)
{
    g_autoptr(Arena) arena = arena_new();
    bool has_lines = false;
    for (size_t i = 0; i < runner->result->task_count; i++)
        has_lines |= is_raised(runner, i);
    Sim *sim = has_lines && runner->result->priority_bits
                   ? new_sim(runner, arena, true, &runner->stimulus, 0)
                   : NULL;
    if (!sim)
        return;
    sim_run(sim, runner->start_up);
    const Finding finding = judge_priorities(runner, sim);
    g_array_append_val(findings, finding);
}

static void add_findings(const Runner *runner)
{
    CheckResult *result = runner->result;
    GArray *findings = g_array_new(FALSE, FALSE, sizeof(Finding));
    g_array_append_vals(findings, result->findings.items, (guint)result->findings.count);
    for (size_t i = 0; i < result->task_count; i++) {
        const CheckTask *task = &result->tasks[i];
        const Finding finding = judge(runner, i);
        if (task->observed.jobs > 0 || task->observed.max > 0)
            g_array_append_val(findings, finding);
        else if (task->spec->kind != TASK_BACKGROUND)
            diag_add(runner->diag, DIAG_WARNING, task->spec->place,
                     "it needs code, and a line, released-by or a program that runs it by itself",
                     "%s was not seen in any run", task->spec->name);
    }
    add_priority_finding(runner, findings);
    result->findings.items = arena_take_array(runner->arena, findings, &result->findings.count);
}

bool phasing_run(Arena *arena, CheckResult *result, uint64_t count, uint32_t seed, Diag *diag)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const Core *core = core_new(arena, result->request.target, diag);
    Runner runner = {
        .arena = arena,
        .diag = diag,
        .result = result,
        .cores = { core, slowest_core(arena, core, result->request.image, diag) },
        .lines = ARENA_NEW(arena, StimulusInterrupt, result->task_count),
        .random = random,
        .span = 1,
        .worst = ARENA_NEW(arena, Phase *, result->task_count),
        .worst_run = ARENA_NEW(arena, uint64_t, result->task_count),
    };
    uint64_t most_jitter = 0;
    for (size_t i = 0; i < result->task_count; i++) {
        const CheckTask *task = &result->tasks[i];
        most_jitter = MAX(most_jitter, MIN(task->jitter, LONGEST_WINDOW));
        /* A task that the program releases by itself has to come round once. */
        const uint64_t wait =
            watch_source(result, i) == SYSTEM_NONE ? MIN(task->period, LONGEST_WINDOW) / 2 : 0;
        runner.span = MAX(runner.span, MAX(response_within_reason(task), wait));
    }
    if (!runner.cores[1] || !load_stimulus(&runner) || !find_start_up(&runner))
        return false;
    runner.start_up = MAX(runner.start_up, most_jitter); /* so that no arrival is before reset */
    Phase *phases = ARENA_NEW(arena, Phase, result->task_count);
    for (; result->phasings < count; result->phasings++) {
        draw_phases(&runner, result->phasings, count, phases);
        if (!run_once(&runner, phases, result->phasings))
            return false;
    }
    add_findings(&runner);
    return true;
}
