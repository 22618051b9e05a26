/* sched/footprint.h - The lines that a task may use in one cache, and when.
 * A line is useful from the first place that may access it to the last. In an LRU set that a
 * preemption has touched, only the next access to each line can then go another way than it would
 * have, and only until as many lines as the set has ways have been accessed. */
#pragma once
#include "cachemodel/cachemodel.h"

typedef struct Footprint Footprint;

/* `flow` in the request may be NULL, for code of which nothing is known. `cache` counts in
 * Target.caches. With `opaque_elsewhere`, calls that are stated to take no time touch nothing. */
const Footprint *footprint_new(Arena *arena, const ModelRequest *request, uint32_t cache,
                               bool opaque_elsewhere);

/* What several tasks may evict together. */
typedef struct Evictions Evictions;

Evictions *evictions_new(Arena *arena, const CacheSpec *cache);
void evictions_add(Evictions *evictions, const Footprint *footprint);
/* Lines at addresses that are not known; COUNT_UNBOUNDED for any number. */
void evictions_add_unknown(Evictions *evictions, uint64_t lines);

/* The most accesses that one preemption can turn from hits into misses, or the other way. With NULL
 * `evictions`, by any code. */
uint64_t footprint_reloads(const Footprint *footprint, const Evictions *evictions);
/* The same, of those accesses that these flow nodes make. */
uint64_t footprint_reloads_within(const Footprint *footprint, const bool *nodes);
