/* estimate/sums.h - Adds up a function's blocks along its paths, and its loops in closed form. */
#pragma once
#include "estimate/pace.h"
#include "estimate/traffic.h"

typedef enum {
    MEASURE_LOW,     /* cycles on the shortest path, */
    MEASURE_TYPICAL, /* on the mean of the paths */
    MEASURE_HIGH,    /* and on the longest, all while the caches hit */
    MEASURE_CODE_MISSES,
    MEASURE_CODE_CONFLICTS, /* further misses, in loops that would fit the cache */
    MEASURE_DATA_MISSES,
    MEASURE_PICOJOULES, /* of the typical case */
    MEASURE_COUNT,
} Measure;

typedef struct {
    const Poly *of[MEASURE_COUNT];
} Costs;

typedef struct {
    const Poly *least, *most; /* jumps back, each time that it is entered */
    double code_lines;        /* with those of its callees, if they fit in the cache; else 0 */
    double code_conflicts;    /* those of them that evict each other in every pass */
} LoopCount;

typedef struct {
    const Survey *survey;
    const Pace *pace;
    const Traffic *traffic;
    const LoopCount *loops;
    const Costs *const *calls; /* by block: of what it calls; NULL if that never returns */
} SumRequest;

typedef struct {
    bool returns;
    Costs whole;
    Costs *passes; /* by loop: of one pass that jumps back; all NULL if there is none */
} Sums;

/* The results are expanded. */
Sums sums_of(Arena *arena, const SumRequest *request);
