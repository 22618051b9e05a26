/* bound/extreme.h - The most or the fewest cycles, tightened by what is known of whole paths. */
#pragma once
#include "ilp/ipet.h"

typedef struct {
    IpetAnswer answer;
    /* By pipe edge: a solution to explain it by. Pieces take a row on whole paths out of their
     * gains and so no longer choose between paths; then it is the solution without that row. */
    const double *runs;
    /* By flow edge: the counts of a feasible path that the bound rests on, and what one run of
     * each edge was taken to cost there. NULL if the bound rests on no such path. */
    const uint64_t *path;
    const int64_t *weights;
} Extreme;

Extreme extreme_cycles(Arena *arena, const Ipet *ipet, IpetSense sense);
