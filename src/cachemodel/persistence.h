/* cachemodel/persistence.h - Caps for lines that stay in their table while a scope runs.
 * Probes that share lines share a cap, so that no line is paid for twice: by two arms of a branch,
 * by two calls of a function, or by a fetch on a wrong path and the real one after it. */
#pragma once
#include "cachemodel/walk.h"

typedef struct {
    bool persists;
    uint32_t scope;      /* the outermost in which it does */
    uint64_t max_misses; /* that follow from this, per call of the entry */
    uint64_t capped_at;  /* by the cap that it got, likewise; COUNT_UNBOUNDED if it needed none */
} Persistence;

/* Adds the caps, and returns a result for each phase_item(). */
const Persistence *persistence_find(Arena *arena, const Usage *usage, const ProbeCounts *counts,
                                    CapList *caps);
