/* sched/watch.h - Finds the jobs of a system in one simulated run. */
#pragma once
#include "sched/check.h"
#include "sim/sim.h"

/* Request k of an interrupt arrives at `first` + k * period. The first is raised `late` cycles
 * after that, and no other before it. */
typedef struct {
    uint64_t first, late, count;
} Requests;

typedef struct Watch Watch;

/* `requests` is by task, and has no count for those that nothing raises. */
Watch *watch_new(Arena *arena, const CheckResult *result, const Requests *requests);
const SimObserver *watch_observer(const Watch *watch);

/* What the run that ended at cycle `end` showed of a task. A job that was released and has not
 * finished counts with the time that it has had so far, but only towards `max`. */
CheckObserved watch_result(const Watch *watch, size_t task, uint64_t end);

/* Every job that has ended; an array of CheckJob. */
const GArray *watch_jobs(const Watch *watch);

/* The interrupt whose requests release the task, which may be itself; or SYSTEM_NONE. */
uint32_t watch_source(const CheckResult *result, size_t task);
