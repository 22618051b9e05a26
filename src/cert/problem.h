/* cert/problem.h - The integer model behind a bound: a flow with side rows.
 * Each edge runs x >= 0 times. One unit of flow leaves node 0, the source, and arrives at the last
 * node, the sink; every other node is left as often as it is entered. The rows hold too. What is
 * sought is the most that the sum of gain * x can be. A least cost is sought as a negated gain. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t row;
    int64_t factor;
} IlpTerm;

typedef struct {
    uint32_t from, to;
    const IlpTerm *terms; /* its factor in each row that it is in, by ascending row */
    uint32_t term_count;
} IlpEdge;

/* What a solver that is short of work may do with a row. The check does not care. */
typedef enum {
    ILP_ROW_NEEDED,    /* without it there may be no bound */
    ILP_ROW_OPTIONAL,  /* it only tightens */
    ILP_ROW_OBJECTIVE, /* optional, and so near the objective that 1 is a good multiplier */
    /* Ties the runs of a callee to its calls. The callee is solved first, and takes the calls to
     * be as many as `guessed_limit`, whose sign is that of the callee's own factor. */
    ILP_ROW_LINK,
} IlpRowRole;

/* The sum of factor * x is at most `limit`, or equals it. */
typedef struct {
    int64_t limit;
    bool equality;
    IlpRowRole role;
    int64_t guessed_limit;
    const char *kind; /* for naming it in a file: letters and underscores, or NULL */
    uint32_t address; /* likewise */
} IlpRow;

typedef struct IlpProblem {
    size_t node_count; /* at least 2 */
    const IlpEdge *edges;
    const int64_t *gains; /* by edge */
    size_t edge_count;
    const IlpRow *rows;
    size_t row_count;
} IlpProblem;

static inline uint32_t ilp_sink(const IlpProblem *problem)
{
    return (uint32_t)problem->node_count - 1;
}
