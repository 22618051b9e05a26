/* sched/response.h - Response times of sporadic tasks on one core, from numbers alone.
 * Job k of a task arrives no sooner than k periods after job 0, is released up to `jitter` later,
 * and has its response time and deadline counted from its arrival. A task's jobs run in order.
 * Fixed priorities follow the level-i busy period with preemption thresholds, and EDF follows the
 * deadline busy period; docs/scheduling.md has the equations. No time may exceed 2^60 cycles. */
#pragma once
#include <stddef.h>

#include "base/count.h"
#include "target/duration.h"

typedef struct {
    const char *name;
    uint32_t level; /* the lower is the more urgent; tasks of one level run in any order */
    /* From its first instruction on, only tasks of a level below this preempt it. At most level
     * + 1. */
    uint32_t threshold;
    bool by_deadline; /* all such tasks share one level, the least urgent, under EDF */
    Duration period, deadline, jitter;
    Duration latency_limit; /* no time if there is none */
    bool has_deadline;

    uint64_t cost;
    uint64_t lead;     /* of `cost`, what comes before the job's first instruction */
    uint64_t blocking; /* by less urgent work, once in a busy period */
    uint64_t holds;    /* under EDF: how long it may keep a job with an earlier deadline waiting */
} ScheduleTask;

typedef struct Schedule {
    const ScheduleTask *tasks;
    size_t count;
    /* [i * count + j]: what each job of j costs beyond its own, while a job of i is waiting. It is
     * 0 for j == i, unless i is under EDF; all the rows of such tasks are alike. May be NULL. */
    const uint64_t *delays;
    uint64_t clock_hz;
} Schedule;

typedef struct {
    uint64_t cycles; /* the sum of the rest, or COUNT_UNBOUNDED */
    uint64_t jitter, blocking, execution;
    uint64_t interference; /* other jobs, and earlier ones of its own */
    uint64_t preemption;   /* from Schedule.delays */
} Response;

/* COUNT_UNBOUNDED if the core may never fall idle at that level, or only after over a million
 * steps of the search. */
Response response_time(const Schedule *schedule, size_t task);
/* From a job's release to its first instruction, for a task of fixed priority. */
uint64_t response_latency(const Schedule *schedule, size_t task);
/* The share of the core that can be asked for at the task's level and above, delays included. */
double response_load(const Schedule *schedule, size_t task);

typedef struct {
    bool holds;
    /* If not: jobs that are released and due within `interval` need `demand` to finish, with
     * interrupts and blocking. That is COUNT_UNBOUNDED if the core may never fall idle. */
    uint64_t interval, demand;
} Demand;

/* The processor demand test of the tasks under EDF. */
Demand response_demand(const Schedule *schedule);

/* The lowest clock at which every deadline and limit on latency is met, if costs stay as many
 * cycles. 0 if there is none up to a thousand times the schedule's, or if that has none. */
uint64_t response_lowest_clock(const Schedule *schedule);
