/* base/parallel.h - Does independent pieces of work on several threads, with the same result as on
 * one. */
#pragma once
#include "base/diag.h"

/* The arena and the diagnostics are the piece's own. It may write only what belongs to `index`. */
typedef void ParallelWork(void *context, size_t index, Arena *arena, Diag *diag);

/* Does the work for each index below `count`, on at most `threads` threads, of which the caller's
 * is one. What a piece allocates lives as long as `arena`. Its diagnostics are copied to `diag` in
 * the order of the indices. */
void parallel_each(Arena *arena, uint32_t threads, size_t count, ParallelWork *work, void *context,
                   Diag *diag);
