/* estimate/nest/changes.h - A nest as it would be after a change to the source or the layout.
 * Loops are named by their address in the given nest, which stays as it is. */
#pragma once
#include "estimate/nest/nest.h"

/* Where a limit takes over from some pass of an outer loop on, as in a last tile that is cut short,
 * that loop becomes two. Any other limit is dropped. */
Nest nest_without_limits(Arena *arena, const Nest *nest);

/* With unused bytes before a fixed array, so that it and the rest of its section move up. */
Nest nest_with_gap(Arena *arena, const Nest *nest, uint32_t array, uint32_t bytes);
/* With unused bytes behind each row of an array. */
Nest nest_with_longer_rows(Arena *arena, const Nest *nest, uint32_t array, uint32_t row_bytes,
                           uint32_t bytes);

/* The only loop directly in `outer`, if both have constant counts; else NULL. */
const NestNode *nest_sole_inner(const NestNode *outer);
/* How often the body of a loop with a constant count runs. */
double nest_passes(const NestNode *loop);
/* These two take a loop that has such an inner one. Here, accesses around that move into it, and a
 * store among them becomes an update, as when a sum is kept in memory. */
Nest nest_interchanged(Arena *arena, const Nest *nest, const NestNode *outer);
/* The inner loop makes `tile` passes, which divides its count, and a new loop outside does the
 * rest. */
Nest nest_tiled(Arena *arena, const Nest *nest, const NestNode *outer, uint32_t tile);
/* With the loop behind it, which has the same constant count. */
Nest nest_fused(Arena *arena, const Nest *nest, const NestNode *first);
