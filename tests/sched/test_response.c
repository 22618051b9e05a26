/* The response-time equations, against schedules that are played out cycle by cycle. */
#include <glib.h>

#include "sched/response.h"
#include "support/test.h"

enum { MAX_TASKS = 5, MAX_JOBS = 4096, PLAYED_CYCLES = 2400 };

typedef struct {
    ScheduleTask tasks[MAX_TASKS];
    Schedule schedule;
} TaskSet;

typedef struct {
    int arrival[MAX_JOBS], release[MAX_JOBS];
    int count;
} Jobs;

typedef struct {
    int next, done; /* the oldest unfinished job, and the cycles that it has had */
} Progress;

typedef struct {
    uint64_t response[MAX_TASKS], latency[MAX_TASKS];
} Played;

static Duration cycles(int count)
{
    return (Duration){ (uint64_t)count, 0 };
}

typedef struct {
    int interrupts; /* this many come first, by fixed priority, where the rest are under EDF */
    bool edf, thresholds;
} Shape;

static void set_blocking(TaskSet *set)
{
    for (ScheduleTask *task = set->tasks; task < set->tasks + set->schedule.count; task++) {
        /* The job that blocks has had a cycle already. */
        for (const ScheduleTask *lower = task + 1; lower < set->tasks + set->schedule.count;
             lower++)
            if (!lower->by_deadline && lower->threshold <= task->level)
                task->blocking = MAX(task->blocking, lower->cost - 1);
        task->holds = task->by_deadline && task->threshold == task->level ? task->cost - 1 : 0;
    }
}

static void draw_set(GRand *random, Shape shape, TaskSet *set)
{
    do {
        const int count = g_rand_int_range(random, 2, MAX_TASKS + 1);
        *set = (TaskSet){ .schedule = { set->tasks, (size_t)count, NULL, 0 } };
        for (int i = 0; i < count; i++) {
            const int period = g_rand_int_range(random, 5, 41);
            const bool by_deadline = shape.edf && i >= shape.interrupts;
            const int level = by_deadline ? shape.interrupts : i;
            const int lowest_threshold = !shape.thresholds ? level + 1 : by_deadline ? level : 0;
            set->tasks[i] = (ScheduleTask){
                .level = (uint32_t)level,
                .threshold = (uint32_t)g_rand_int_range(random, lowest_threshold, level + 2),
                .by_deadline = by_deadline,
                .period = cycles(period),
                .deadline = cycles(g_rand_int_range(random, period / 2, period * 3 / 2)),
                .jitter = cycles(g_rand_boolean(random) ? 0 : g_rand_int_range(random, 0, period)),
                .has_deadline = true,
                .cost = (uint64_t)g_rand_int_range(random, 1, 2 * period / count + 1),
            };
        }
    } while (response_load(&set->schedule, set->schedule.count - 1) > 0.93);
    set_blocking(set);
}

/* Jobs arrive a period apart from `first` on, and none is released before `earliest`. */
static void release_densely(const ScheduleTask *task, int first, int earliest, Jobs *jobs)
{
    jobs->count = 0;
    for (int at = first; at < PLAYED_CYCLES; at += (int)task->period.amount) {
        jobs->arrival[jobs->count] = at;
        jobs->release[jobs->count++] = MAX(at, MIN(earliest, at + (int)task->jitter.amount));
    }
}

static void release_at_random(GRand *random, const ScheduleTask *task, Jobs *jobs)
{
    jobs->count = 0;
    for (int at = g_rand_int_range(random, 0, 20); at < PLAYED_CYCLES;
         at += (int)task->period.amount + (g_rand_int_range(random, 0, 4) == 0)) {
        jobs->arrival[jobs->count] = at;
        jobs->release[jobs->count++] = at + (g_rand_boolean(random) ? (int)task->jitter.amount : 0);
    }
}

/* The lowest rank runs. Ties go against `victim`. */
static int64_t rank_of(const TaskSet *set, size_t i, const Jobs *jobs, Progress at, size_t victim)
{
    const ScheduleTask *task = &set->tasks[i];
    if (at.done > 0 && task->threshold <= task->level)
        return ((int64_t)task->threshold << 32) - 1 - (MAX_TASKS - (int64_t)i);
    const int64_t due = jobs->arrival[at.next] + (int64_t)task->deadline.amount;
    return ((int64_t)task->level << 32) +
           (task->by_deadline ? 2 * (due + 1000) + (i == victim) : 0);
}

/* Until the core is idle at or after `busy_from`. */
static void play(const TaskSet *set, const Jobs *jobs, size_t victim, int busy_from, Played *worst)
{
    Progress progress[MAX_TASKS] = { 0 };
    for (int now = -1; now < PLAYED_CYCLES; now++) {
        size_t best = MAX_TASKS;
        int64_t best_rank = INT64_MAX;
        for (size_t i = 0; i < set->schedule.count; i++) {
            if (progress[i].next == jobs[i].count || jobs[i].release[progress[i].next] > now)
                continue;
            const int64_t rank = rank_of(set, i, &jobs[i], progress[i], victim);
            best = rank < best_rank ? i : best;
            best_rank = MIN(rank, best_rank);
        }
        if (best == MAX_TASKS && now >= busy_from)
            return;
        if (best == MAX_TASKS)
            continue;
        Progress *at = &progress[best];
        if (at->done++ == 0)
            worst->latency[best] =
                MAX(worst->latency[best], (uint64_t)(now - jobs[best].release[at->next]));
        if (at->done < (int)set->tasks[best].cost)
            continue;
        worst->response[best] =
            MAX(worst->response[best], (uint64_t)(now + 1 - jobs[best].arrival[at->next]));
        *at = (Progress){ at->next + 1, 0 };
    }
}

/* Every start of a busy period: any one task a cycle early, and the victim at any phase. */
static Played play_all_starts(const TaskSet *set, size_t victim)
{
    static Jobs jobs[MAX_TASKS];
    Played worst = { 0 };
    const int phases = set->tasks[victim].by_deadline ? (int)set->tasks[victim].period.amount : 1;
    for (size_t early = 0; early <= set->schedule.count; early++) {
        for (int phase = 0; phase < phases; phase++) {
            for (size_t i = 0; i < set->schedule.count; i++) {
                const int first = -(int)set->tasks[i].jitter.amount + (i == victim ? phase : 0);
                release_densely(&set->tasks[i], i == early ? -1 : first, i == early ? -1 : 0,
                                &jobs[i]);
            }
            play(set, jobs, victim, phase, &worst);
        }
    }
    return worst;
}

static void check_random_runs(GRand *random, const TaskSet *set, int trial)
{
    static Jobs jobs[MAX_TASKS];
    Played worst = { 0 };
    for (size_t victim = 0; victim < set->schedule.count; victim++) {
        for (size_t i = 0; i < set->schedule.count; i++)
            release_at_random(random, &set->tasks[i], &jobs[i]);
        play(set, jobs, victim, PLAYED_CYCLES, &worst);
    }
    for (size_t i = 0; i < set->schedule.count; i++)
        if (worst.response[i] > response_time(&set->schedule, i).cycles ||
            worst.latency[i] > response_latency(&set->schedule, i))
            fail_msg("trial %d: a random run of task %zu breaks its bound", trial, i);
}

static void compare(Shape shape, bool exact, int trials)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    int failing = 0;
    for (int trial = 0; trial < trials; trial++) {
        TaskSet set;
        draw_set(random, shape, &set);
        bool all_met = true;
        for (size_t i = 0; i < set.schedule.count; i++) {
            const Response bound = response_time(&set.schedule, i);
            const uint64_t played = play_all_starts(&set, i).response[i];
            if (played > bound.cycles || (exact && played < bound.cycles))
                fail_msg("trial %d, task %zu: bound %d, played %d", trial, i, (int)bound.cycles,
                         (int)played);
            assert_int_equal(bound.cycles, bound.jitter + bound.blocking + bound.execution +
                                               bound.interference + bound.preemption);
            all_met &= !set.tasks[i].by_deadline || played <= set.tasks[i].deadline.amount;
        }
        const bool holds = response_demand(&set.schedule).holds;
        if (exact ? holds != all_met : holds && !all_met)
            fail_msg("trial %d: the demand test says %d", trial, holds);
        failing += !holds;
        check_random_runs(random, &set, trial);
    }
    assert_true(!shape.edf || (failing > trials / 10 && failing < trials * 9 / 10));
}

static void preemptive_priorities_are_exact(void **state G_GNUC_UNUSED)
{
    compare((Shape){ 0 }, true, 1000);
}

static void preemption_thresholds_are_exact(void **state G_GNUC_UNUSED)
{
    compare((Shape){ .thresholds = true }, true, 1000);
}

static void edf_is_exact(void **state G_GNUC_UNUSED)
{
    compare((Shape){ .edf = true }, true, 250);
}

static void edf_under_interrupts_is_exact(void **state G_GNUC_UNUSED)
{
    compare((Shape){ .edf = true, .interrupts = 1 }, true, 250);
}

static void edf_without_preemption_is_safe(void **state G_GNUC_UNUSED)
{
    compare((Shape){ .edf = true, .thresholds = true }, false, 250);
}

/* The messages with which Davis, Burns, Bril and Lukkien (2007) refuted the first analysis of CAN:
 * the lowest one's first job takes 3 ms, and its second 3.5. */
static void a_later_job_can_be_the_slowest(void **state G_GNUC_UNUSED)
{
    const ScheduleTask tasks[] = {
        { .level = 0, .period = cycles(2500), .cost = 1000, .blocking = 1000 },
        { .level = 1, .period = cycles(3500), .cost = 1000, .blocking = 1000 },
        { .level = 2, .period = cycles(3500), .cost = 1000 },
    };
    const Schedule schedule = { tasks, 3, NULL, 0 };
    assert_int_equal(response_time(&schedule, 0).cycles, 2000);
    assert_int_equal(response_time(&schedule, 1).cycles, 3000);
    assert_int_equal(response_time(&schedule, 2).cycles, 3500);
}

static void delays_and_overload(void **state G_GNUC_UNUSED)
{
    ScheduleTask tasks[] = {
        { .level = 0, .threshold = 1, .period = cycles(10), .cost = 3 },
        { .level = 1, .threshold = 2, .period = cycles(40), .cost = 12 },
    };
    const Schedule schedule = { tasks, 2, (const uint64_t[]){ 0, 0, 2, 0 }, 0 };
    const Response response = response_time(&schedule, 1);
    assert_int_equal(response.cycles, 27);
    assert_int_equal(response.preemption, 6);
    tasks[1].cost = 20;
    assert_int_equal(response_time(&schedule, 1).cycles, 40);
    tasks[1].cost = 21;
    assert_int_equal(response_time(&schedule, 1).cycles, COUNT_UNBOUNDED);
    assert_int_equal(response_time(&schedule, 0).cycles, 3);
}

static void the_lowest_clock_just_works(void **state G_GNUC_UNUSED)
{
    const Duration millisecond = { 1, 1000 };
    const ScheduleTask tasks[] = {
        { .threshold = 1,
          .period = millisecond,
          .deadline = millisecond,
          .has_deadline = true,
          .cost = 300 },
        { .level = 1,
          .threshold = 2,
          .period = { 1, 100 },
          .deadline = { 3, 1000 },
          .has_deadline = true,
          .cost = 5100 },
    };
    for (uint64_t clock_hz = 1000000; clock_hz <= 8000000; clock_hz *= 8)
        assert_int_equal(response_lowest_clock(&(Schedule){ tasks, 2, NULL, clock_hz }), 2000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(preemptive_priorities_are_exact),
        cmocka_unit_test(preemption_thresholds_are_exact),
        cmocka_unit_test(edf_is_exact),
        cmocka_unit_test(edf_under_interrupts_is_exact),
        cmocka_unit_test(edf_without_preemption_is_safe),
        cmocka_unit_test(a_later_job_can_be_the_slowest),
        cmocka_unit_test(delays_and_overload),
        cmocka_unit_test(the_lowest_clock_just_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
