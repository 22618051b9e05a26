/* cachesim/cachesim.h - Runs an address trace through a target's caches, which start empty. */
#pragma once
#include "cachesim/din.h"
#include "cachesim/ideal.h"
#include "target/target.h"

typedef enum { TRAFFIC_FETCH, TRAFFIC_READ, TRAFFIC_WRITE, TRAFFIC_COUNT } Traffic;

typedef struct {
    uint64_t accesses; /* one for each line that a record touches */
    uint64_t misses[MISS_KIND_COUNT];
} TrafficCounts;

typedef struct {
    TrafficCounts traffic[TRAFFIC_COUNT];
    uint64_t fills, write_backs;
    uint64_t dirty_at_end;
} CacheCounts;

typedef struct {
    const Target *target;
    uint64_t records;
    uint64_t uncached; /* records whose region or port has no cache */
    uint64_t unmapped; /* records outside every region */
    CacheCounts caches[TARGET_MAX_CACHES];
} CachesimResult;

/* Reads to the end. Returns NULL, with the reason in the reader's diagnostics, on failure. */
const CachesimResult *cachesim_run(Arena *arena, const Target *target, uint32_t seed,
                                   DinReader *reader);
