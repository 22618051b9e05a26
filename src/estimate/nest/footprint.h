/* estimate/nest/footprint.h - The lines that a nest brings into a cache, which are its cold misses.
 * They follow from the strides and counts, at a cost that depends on the arrays' shapes alone. */
#pragma once
#include "estimate/nest/nest.h"
#include "target/target.h"

/* By array. `runs` has how often each access happens. */
double *footprint_lines(Arena *arena, const Nest *nest, const CacheSpec *cache, const double *runs);
