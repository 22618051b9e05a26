/* bound/tally.h - A solution over timing edges, summed up by edge of the flow graph. */
#pragma once
#include "ilp/ipet.h"

/* Runs that differ by less are the same but for the solver's rounding. */
#define TALLY_NOISE 1e-6

typedef struct {
    double runs, amount;
} EdgeTally;

/* `runs` is a solution's; `amounts` is by pipe edge, for one run. What is spent inside a block is
 * shared among the edges that leave it, by their runs. */
EdgeTally *tally_flow_edges(Arena *arena, const Ipet *ipet, const double *runs,
                            const double *amounts);
