/* search/steer.h - Solves for an input that follows the bound's worst path.
 * That path is a count for each edge, and may be infeasible. So the call is executed with unknown
 * inputs, and at each branch the solver is asked for the edge that most needs taking. Where it
 * finds none, the run goes on the other way, and so always stays a real one. */
#pragma once
#include "search/space.h"
#include "smt/trail.h"

/* Which edge most needs taking. */
typedef enum {
    STEER_EVENLY,   /* the one with the largest share of its count left */
    STEER_GREEDILY, /* the one with the most left */
    STEER_RANDOMLY, /* any, by what is left */
    STEER_STYLE_COUNT,
} SteerStyle;

/* Changes `genome`, from which it starts. `sim` is only read, once it has been put at the stage. */
TrailEffort steer(const InputSpace *space, const BoundResult *bound, Sim *sim, SteerStyle style,
                  GRand *random, uint64_t max_work, uint8_t *genome);
