/* cachemodel/sweep.h - Misses of an access that steps through memory in a folded loop.
 * Its address is not known pass by pass, but it stays in each line for several passes, and misses
 * there only once unless the rest of the loop can evict that line in the meantime. */
#pragma once
#include "cachemodel/usage.h"

typedef struct Sweeps Sweeps;

Sweeps *sweeps_new(Arena *arena, const Usage *usage);

typedef struct {
    uint64_t in_all, in_a_set;
} SweepMisses;

/* The most misses of a load or store of a visit in a fold, per entry of `root`, or
 * COUNT_UNBOUNDED. Quick for one fold after another. */
SweepMisses sweep_misses(Sweeps *sweeps, uint32_t root, const Visit *visit, const Probe *probe,
                         uint32_t level);
