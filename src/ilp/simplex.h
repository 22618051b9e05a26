/* ilp/simplex.h - Solves a relaxation: GLPK proposes a basis, and exact arithmetic decides.
 * This is the only user of GLPK, which is kept from printing and from ending the process. */
#pragma once
#include "ilp/ilp.h"

typedef struct {
    IlpStatus status;               /* ILP_FAILED if the work ran out */
    const Certificate *certificate; /* has passed the check */
    const double *runs;
} Relaxation;

/* Lets `inflow` units leave the source rather than one. Edges must be sorted by `from`. Numbers
 * that a double cannot hold are rounded so that the bound can only rise. */
Relaxation simplex_solve(Arena *arena, const IlpProblem *problem, uint64_t inflow, uint64_t work);
