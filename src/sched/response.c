#include "sched/response.h"

#include <glib.h>

enum { MOST_STEPS = 1000000, FASTEST_CLOCK_FACTOR = 1000 };
#define HORIZON (UINT64_C(1) << 60)

typedef struct {
    uint64_t period, deadline, jitter;
} Times;

/* The analysis of one task. */
typedef struct {
    const Schedule *schedule;
    const ScheduleTask *own;
    size_t index;
    Times *times; /* by task */
    uint64_t steps_left;
    uint64_t give_up; /* a response time above this need not be exact */
} Search;

/* Which jobs of other tasks count in a window that starts with a critical instant. */
typedef struct {
    bool closed;      /* also those released at its very end */
    uint64_t started; /* if not COUNT_UNBOUNDED, only those below the threshold after this */
    int64_t due;      /* under EDF, only those with a deadline up to this */
    bool all_due;     /* those even if they are released after its end */
} Window;

#define WHOLE_WINDOW ((Window){ .started = COUNT_UNBOUNDED, .due = INT64_MAX })

typedef struct {
    uint64_t work, delay;
} Load;

static const Response unbounded = { .cycles = COUNT_UNBOUNDED };

static Search search_new(const Schedule *schedule, size_t index)
{
    Search search = { schedule,   &schedule->tasks[index], index, g_new(Times, schedule->count),
                      MOST_STEPS, COUNT_UNBOUNDED };
    for (size_t j = 0; j < schedule->count; j++) {
        const ScheduleTask *task = &schedule->tasks[j];
        search.times[j] = (Times){ duration_floor(task->period, schedule->clock_hz),
                                   duration_floor(task->deadline, schedule->clock_hz),
                                   duration_ceiling(task->jitter, schedule->clock_hz) };
    }
    return search;
}

static void search_clear(Search *search)
{
    g_free(search->times);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static uint64_t delay_of(const Schedule *schedule, size_t i, size_t j)
{
    return schedule->delays ? schedule->delays[i * schedule->count + j] : 0;
}

double response_load(const Schedule *schedule, size_t task)
{
    double load = 0;
    for (size_t j = 0; j < schedule->count; j++) {
        const ScheduleTask *other = &schedule->tasks[j];
        const uint64_t period = duration_floor(other->period, schedule->clock_hz);
        const uint64_t each = count_add(other->cost, delay_of(schedule, task, j));
        if (other->level <= schedule->tasks[task].level)
            load += period ? (double)each / (double)period : G_MAXFLOAT;
    }
    return load;
}

/* Rounding must not decide a load of exactly 1; the search does. */
static bool is_overloaded(const Search *search)
{
    return response_load(search->schedule, search->index) > 1 + 1e-9;
}

static uint64_t released_before(const Times *times, uint64_t time)
{
    return (time + times->jitter + times->period - 1) / times->period;
}

static uint64_t due_by(const Times *times, int64_t due)
{
    if (due == INT64_MAX)
        return COUNT_UNBOUNDED;
    const int64_t room = due + (int64_t)times->jitter - (int64_t)times->deadline;
    return room < 0 ? 0 : (uint64_t)room / times->period + 1;
}

static Load load_of_others(const Search *search, const Window *window, uint64_t length)
{
    Load load = { 0 };
    for (size_t j = 0; j < search->schedule->count; j++) {
        const ScheduleTask *other = &search->schedule->tasks[j];
        if (j == search->index || other->level > search->own->level)
            continue;
        const bool waits =
            window->started != COUNT_UNBOUNDED && other->level >= search->own->threshold;
        uint64_t jobs = released_before(&search->times[j],
                                        waits ? window->started + 1 : length + window->closed);
        if (other->by_deadline) {
            const uint64_t due = due_by(&search->times[j], window->due);
            jobs = window->all_due ? due : MIN(jobs, due);
        }
        load.work = count_add(load.work, count_mul(jobs, other->cost));
        load.delay =
            count_add(load.delay, count_mul(jobs, delay_of(search->schedule, search->index, j)));
    }
    return load;
}

/* The least length from `length` on that holds `own_work` and the others' load. */
static uint64_t settle(Search *search, const Window *window, uint64_t own_work, uint64_t length)
{
    for (length = MAX(length, own_work); length < HORIZON && search->steps_left > 0;) {
        search->steps_left--;
        const Load load = load_of_others(search, window, length);
        const uint64_t needed = count_add(own_work, count_add(load.work, load.delay));
        if (needed <= length)
            return length;
        length = needed;
    }
    return COUNT_UNBOUNDED;
}

/* Of a job that arrives at `arrival` and ends at `end`. */
static Response response_of(const Search *search, const Window *window, uint64_t blocking,
                            int64_t arrival, uint64_t end)
{
    Response response = { .cycles = (uint64_t)MAX((int64_t)end - arrival, 0),
                          .jitter = (uint64_t)MAX(-arrival, 0) };
    /* What a later job does not wait for is taken off the interference first. */
    uint64_t left = response.cycles - response.jitter;
    response.execution = MIN(left, search->own->cost);
    left -= response.execution;
    response.blocking = MIN(left, blocking);
    left -= response.blocking;
    response.preemption = MIN(left, load_of_others(search, window, end).delay);
    response.interference = left - response.preemption;
    return response;
}

/* ---- Fixed priorities ---- */

static Response walk_busy_period(Search *search, uint64_t *latency)
{
    const ScheduleTask *own = search->own;
    const Times *times = &search->times[search->index];
    Window closed = WHOLE_WINDOW;
    closed.closed = true;
    Response worst = { 0 };
    uint64_t busy = 0;
    *latency = 0;
    for (uint64_t job = 0; worst.cycles <= search->give_up; job++) {
        const int64_t arrival = (int64_t)(job * times->period) - (int64_t)times->jitter;
        if (job > 0 && (int64_t)busy <= arrival)
            break;
        const uint64_t before = count_add(own->blocking, count_mul(job, own->cost));
        const uint64_t work = count_add(before, own->cost);
        const uint64_t start = settle(search, &closed, before, busy);
        const uint64_t first = settle(search, &closed, count_add(before, own->lead), start);
        busy = settle(search, &WHOLE_WINDOW, work, MAX(busy, 1));
        Window running = WHOLE_WINDOW;
        running.started = first;
        const uint64_t end = settle(search, &running, work, count_add(start, own->cost));
        if (MAX(MAX(first, busy), end) == COUNT_UNBOUNDED) {
            *latency = COUNT_UNBOUNDED;
            return unbounded;
        }
        *latency = MAX(*latency, first - MIN(first, (uint64_t)MAX(arrival, 0)));
        const Response response = response_of(search, &running, own->blocking, arrival, end);
        if (response.cycles > worst.cycles)
            worst = response;
    }
    return worst;
}

/* ---- Earliest deadline first ---- */

/* Only a job that began before the window and is due after `due` can block in it. */
static uint64_t blocking_by(const Search *search, int64_t due)
{
    uint64_t longest = 0;
    for (size_t j = 0; j < search->schedule->count; j++)
        if (search->schedule->tasks[j].by_deadline && (int64_t)search->times[j].deadline > due)
            longest = MAX(longest, search->schedule->tasks[j].holds);
    return count_add(longest, search->own->blocking);
}

static uint64_t work_of_jobs(const Search *search, uint64_t blocking, uint64_t jobs)
{
    const uint64_t each =
        count_add(search->own->cost, delay_of(search->schedule, search->index, search->index));
    return count_add(blocking, count_mul(jobs, each));
}

static uint64_t longest_busy_period(Search *search)
{
    const uint64_t blocking = blocking_by(search, INT64_MIN);
    for (uint64_t length = 1;;) {
        const uint64_t jobs = released_before(&search->times[search->index], length);
        const uint64_t next =
            settle(search, &WHOLE_WINDOW, work_of_jobs(search, blocking, jobs), length);
        if (next == length || next == COUNT_UNBOUNDED)
            return next;
        length = next;
    }
}

/* The first deadline after `due`, when every task is released at 0 and then as soon as it can. */
static int64_t next_deadline(const Search *search, int64_t due)
{
    int64_t next = INT64_MAX;
    for (size_t j = 0; j < search->schedule->count; j++) {
        const Times *times = &search->times[j];
        if (search->schedule->tasks[j].by_deadline)
            next = MIN(next, (int64_t)(due_by(times, due) * times->period + times->deadline) -
                                 (int64_t)times->jitter);
    }
    return next;
}

static uint64_t finish_jobs_due(Search *search, const Window *window)
{
    const uint64_t jobs = due_by(&search->times[search->index], window->due);
    return settle(search, window, work_of_jobs(search, blocking_by(search, window->due), jobs), 1);
}

static Response try_every_deadline(Search *search)
{
    const Times *times = &search->times[search->index];
    const uint64_t busy = longest_busy_period(search);
    Response worst = { 0 };
    Window window = WHOLE_WINDOW;
    for (window.due = (int64_t)times->deadline - (int64_t)times->jitter;
         worst.cycles <= search->give_up; window.due = next_deadline(search, window.due)) {
        const int64_t arrival = window.due - (int64_t)times->deadline;
        const uint64_t end = finish_jobs_due(search, &window);
        if (MAX(busy, end) == COUNT_UNBOUNDED)
            return unbounded;
        if (arrival >= (int64_t)busy)
            break;
        const Response response =
            response_of(search, &window, blocking_by(search, window.due), arrival, end);
        if (response.cycles > worst.cycles)
            worst = response;
    }
    return worst;
}

Demand response_demand(const Schedule *schedule)
{
    size_t index = 0;
    while (index < schedule->count && !schedule->tasks[index].by_deadline)
        index++;
    if (index == schedule->count)
        return (Demand){ .holds = true };
    g_auto(Search) search = search_new(schedule, index);
    const uint64_t busy = is_overloaded(&search) ? COUNT_UNBOUNDED : longest_busy_period(&search);
    if (busy == COUNT_UNBOUNDED)
        return (Demand){ false, COUNT_UNBOUNDED, COUNT_UNBOUNDED };
    Window window = WHOLE_WINDOW;
    window.all_due = true;
    for (window.due = next_deadline(&search, -2 * (int64_t)HORIZON); window.due <= (int64_t)busy;
         window.due = next_deadline(&search, window.due)) {
        const uint64_t end = finish_jobs_due(&search, &window);
        if (window.due < 0 || end > (uint64_t)window.due)
            return (Demand){ false, (uint64_t)MAX(window.due, 0), end };
    }
    return (Demand){ .holds = true };
}

/* ---- Either ---- */

static Response analyze(Search *search, uint64_t *latency)
{
    *latency = COUNT_UNBOUNDED;
    if (is_overloaded(search))
        return unbounded;
    return search->own->by_deadline ? try_every_deadline(search)
                                    : walk_busy_period(search, latency);
}

Response response_time(const Schedule *schedule, size_t task)
{
    g_auto(Search) search = search_new(schedule, task);
    uint64_t latency = 0;
    return analyze(&search, &latency);
}

uint64_t response_latency(const Schedule *schedule, size_t task)
{
    g_auto(Search) search = search_new(schedule, task);
    uint64_t latency = 0;
    analyze(&search, &latency);
    return latency;
}

static bool works_at(Schedule schedule, uint64_t clock_hz)
{
    schedule.clock_hz = clock_hz;
    for (size_t i = 0; i < schedule.count; i++) {
        const ScheduleTask *task = &schedule.tasks[i];
        if (!task->has_deadline)
            continue;
        g_auto(Search) search = search_new(&schedule, i);
        search.give_up = search.times[i].deadline;
        uint64_t latency = 0;
        if (analyze(&search, &latency).cycles > search.give_up ||
            (task->latency_limit.amount != 0 &&
             latency > duration_floor(task->latency_limit, clock_hz)))
            return false;
    }
    return response_demand(&schedule).holds;
}

uint64_t response_lowest_clock(const Schedule *schedule)
{
    uint64_t fails = 0;
    uint64_t works = schedule->clock_hz;
    if (works == 0 || works_at(*schedule, 1))
        return 0;
    if (!works_at(*schedule, works)) {
        fails = works;
        works = MIN(count_mul(works, FASTEST_CLOCK_FACTOR), HORIZON);
        if (!works_at(*schedule, works))
            return 0;
    }
    while (works - fails > 1) {
        const uint64_t middle = fails + (works - fails) / 2;
        *(works_at(*schedule, middle) ? &works : &fails) = middle;
    }
    return works;
}
