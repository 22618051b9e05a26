/* sched/phasing.h - Holds response times against runs of the program, with real interrupts.
 * Each run starts from reset, and each interrupt that has a line is then requested as often as its
 * period allows, from a phase that is critical, random, or near the worst found so far. */
#pragma once
#include "sched/check.h"

/* Fills in CheckTask.observed and adds the findings, of a result that is bounded. The same seed
 * gives the same runs. False after an error in `diag`. */
bool phasing_run(Arena *arena, CheckResult *result, uint64_t count, uint32_t seed, Diag *diag);
