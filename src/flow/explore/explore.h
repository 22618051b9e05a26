/* flow/explore/explore.h - Abstract execution of an entry, for every input at once.
 *
 * Blocks run in the CFG's order and callees are entered as they are met, so every call has its own
 * context. A loop is run pass by pass until no state takes its back edge, or, where that costs too
 * much, folded: its remaining passes are covered by one invariant and bounded by induction. States
 * that meet are joined, except where a later branch is known to depend on their difference. */
#pragma once
#include "flow/explore/log.h"

/* What one exploration learns for the next. */
typedef struct Lessons Lessons;

Lessons *lessons_new(Arena *arena, uint32_t effort);

typedef struct {
    const FlowRequest *request;
    Cfg *cfg;
    Lessons *lessons;
    Range sp; /* only its alignment is used */
    bool gp_known;
    uint32_t gp;
    bool keep_apart; /* else all states that meet are joined */
    bool bounded;    /* an earlier exploration found every bound, so this one can only tighten */
    bool desperate;  /* a bound is missing: spend more on the states that loops' exits tell apart */
    /* Run loops to their ends for as long as known values decide them, on one budget for all. It
     * gives up at the first missing fact, or once many branches have gone both ways. */
    bool runs_through;
    bool may_yield; /* stop early where running through looks the better way */
} ExploreRequest;

/* `*news` says whether another exploration, with the same lessons, may give a better result. */
const Exploration *explore(Arena *arena, const ExploreRequest *request, bool *news);
