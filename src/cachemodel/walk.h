/* cachemodel/walk.h - Carries what the tables hold through the visit graph, and counts for each
 * probe the runs in which it may miss and those in which it must. */
#pragma once
#include "cachemodel/conflicts.h"
#include "cachemodel/phases.h"
#include "cachemodel/rivals.h"
#include "cachemodel/usage.h"

/* For a predictor, to miss is to be wrong. */
typedef struct {
    uint64_t may_miss, must_miss; /* per entry of the root */
    uint64_t may_miss_in_all;     /* per call of the entry */
    bool may_hit;
} LevelCounts;

typedef struct {
    AnswerSet answers;
    uint64_t runs;     /* the most, per entry of the root */
    uint64_t dirtying; /* stores that may find their line clean or absent, per call of the entry */
    LevelCounts levels[CACHE_LEVELS];
} ProbeCounts;

/* By probe. */
const ProbeCounts *walk_visits(Arena *arena, const Usage *usage, Phases *phases, Rivals *rivals,
                               Conflicts *conflicts);
