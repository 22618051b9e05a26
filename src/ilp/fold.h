/* ilp/fold.h - Shrinks a problem without changing the optimum of its relaxation.
 * A node goes by joining each edge into it to each edge out of it. An edge goes if a parallel one
 * gains as much and uses no more of any row. Rows keep their numbers, and multipliers that serve
 * the folded problem serve the original. */
#pragma once
#include "base/arena.h"
#include "cert/problem.h"

typedef struct FoldArc FoldArc;

typedef struct {
    IlpProblem problem; /* edges sorted by `from`; the nodes that are left keep their order */
    const uint32_t *arc_of_edge;
    const FoldArc *arcs;
    size_t arc_count, original_count;
} Fold;

const Fold *fold_problem(Arena *arena, const IlpProblem *problem);
/* From runs of the folded edges to runs of the original ones. */
double *fold_expand(Arena *arena, const Fold *fold, const double *runs);
