/* ilp/ilp.h - Bounds the optimum of a flow with side rows; docs/ilp.md has the method.
 * The edges of a problem must be sorted by `from`, and every node must be reachable from the
 * source. It is solved quickest if only back edges go to a lower node and loops are contiguous. */
#pragma once
#include "cert/cert.h"

/* Lets a large problem be solved in pieces. A place is a run of nodes that stand for the same
 * code. The source and the sink are places of their own. */
typedef struct {
    const uint32_t *first_node; /* by place, and then the number of nodes */
    const uint64_t *runs;       /* by place: a guess at how often the optimum passes it */
    size_t place_count;
    const bool *starts_piece; /* by place: if anything is cut, cut here; may be NULL */
} IlpLayout;

typedef struct {
    const IlpLayout *layout; /* may be NULL */
    size_t piece_size;       /* nodes and rows at which a piece is cut off; 0 for the default */
    uint64_t work;           /* simplex steps times size, for one piece; 0 for the default */
} IlpOptions;

typedef enum {
    ILP_BOUNDED,
    ILP_INFEASIBLE,
    ILP_UNBOUNDED,
    ILP_TOO_LARGE, /* the bound does not fit 63 bits */
    ILP_FAILED,    /* no certificate was found */
} IlpStatus;

typedef struct {
    IlpStatus status;
    /* The rest is set only with ILP_BOUNDED. */
    int64_t bound; /* has passed cert_check() on the problem as it was given */
    const Certificate *certificate;
    /* By edge: the counts that the solver proposed. They may be fractions. Between pieces they
     * conserve flow only place by place. */
    const double *runs;
    bool optimal; /* solved whole and within the budget: `bound` is the relaxation's optimum */
} IlpSolution;

IlpSolution ilp_solve(Arena *arena, const IlpProblem *problem, IlpOptions options);

/* Runs that prove nothing, or NULL. What a piece gains up to the limit of a row goes into that
 * row's multiplier, so the piece around it may see no reason to run it. Here it sees the whole
 * gain. */
const double *ilp_greedy_runs(Arena *arena, const IlpProblem *problem, IlpOptions options);

/* For an infeasible problem: by row, whether it is in a set that is proven to have no solution.
 * NULL if no proof was found. */
const bool *ilp_conflict(Arena *arena, const IlpProblem *problem);
/* For an unbounded problem: finds an edge that can run without limit. */
bool ilp_runaway_edge(const IlpProblem *problem, size_t *edge);
