/* estimate/nest/misses.h - The cold, capacity and conflict misses of a nest, from an empty cache.
 *
 * As in Cache Miss Equations (Ghosh, Martonosi and Malik, 1999), an access misses if it is the
 * first to its line, or if enough other lines have come to its set since the last; and as Vera and
 * Xue do, the second question is answered only at a sample of the iteration space. Cold misses
 * follow from the footprint. For the rest, closed forms give the iteration at any place in the
 * order of accesses, and short windows spread over that order are put through the cache's own
 * policy. So the work is capped whatever the trip counts are. A nest within the cap is counted in
 * full. */
#pragma once
#include "cachesim/ideal.h"
#include "estimate/nest/nest.h"
#include "target/target.h"

typedef struct {
    double runs;
    double of[MISS_KIND_COUNT];
} MissCounts;

typedef struct {
    const MissCounts *accesses; /* NULL if the nest's size has no closed form */
    MissCounts total;
    bool sampled;
    uint64_t work; /* the accesses that were looked at */
} NestMisses;

/* A store that fills no line is no miss. */
NestMisses nest_misses(Arena *arena, const Nest *nest, const CacheSpec *cache, uint32_t max_work);

static inline double miss_sum(const MissCounts *counts)
{
    return counts->of[MISS_COMPULSORY] + counts->of[MISS_CAPACITY] + counts->of[MISS_CONFLICT];
}

static inline void miss_add(MissCounts *sum, const MissCounts *more)
{
    sum->runs += more->runs;
    for (MissKind kind = 0; kind < MISS_KIND_COUNT; kind++)
        sum->of[kind] += more->of[kind];
}
