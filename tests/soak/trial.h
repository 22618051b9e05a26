/* soak/trial.h - Holds the bounds of one program's task() against its runs, on several targets.
 * It does what `cyclebound validate` does, but the targets share one flow analysis. That happens in
 * a process of its own, so that a crash or a hang is a result like any other. */
#pragma once
#include "soak/setups.h"

typedef struct {
    uint32_t held;  /* the targets on which there was a bound, and every claim held */
    bool unbounded; /* on the next target, as it would be on the rest */
    bool failed;    /* on the next target; the cause and a command that repeats it were printed */
    double seconds; /* of the processor */
} Verdict;

/* `seed` chooses the caches' start states, and whether inputs are searched for. Nothing is tried of
 * a program that does not end soon. */
Verdict trial_run(const char *elf, const Setup *setup, uint32_t seed);
