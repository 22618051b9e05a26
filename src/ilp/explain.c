/* Says why a problem has no bound, by solving a changed one that has. */
#include "ilp/ilp.h"

/* Far above any count that a bound can be given for, and exact in a double. */
#define RUNAWAY_RUNS ((int64_t)1 << 62)

/* Each row may be broken at a cost, and nothing else counts. A bound below zero proves that some
 * row must be, and the proof uses only the rows that have a multiplier. */
const bool *ilp_conflict(Arena *arena, const IlpProblem *problem)
{
    g_autoptr(Arena) scratch = arena_new();
    size_t most = problem->edge_count + 2 * problem->row_count;
    IlpEdge *edges = ARENA_NEW(scratch, IlpEdge, most);
    int64_t *gains = ARENA_NEW(scratch, int64_t, most);
    size_t count = 0;
    for (uint32_t row = 0; row < problem->row_count; row++) {
        const IlpTerm *breaks =
            ARENA_COPY(scratch, IlpTerm, ((IlpTerm[]){ { row, -1 }, { row, 1 } }), 2);
        for (int side = 0; side <= problem->rows[row].equality; side++) {
            gains[count] = -1;
            edges[count++] = (IlpEdge){ .terms = &breaks[side], .term_count = 1 };
        }
    }
    for (size_t edge = 0; edge < problem->edge_count; edge++)
        edges[count++] = problem->edges[edge];

    IlpProblem elastic = { problem->node_count, edges, gains, count, problem->rows,
                           problem->row_count };
    IlpSolution solution = ilp_solve(scratch, &elastic, (IlpOptions){ 0 });
    if (solution.status != ILP_BOUNDED || solution.bound >= 0)
        return NULL;
    bool *conflicting = ARENA_NEW(arena, bool, problem->row_count);
    for (size_t row = 0; row < problem->row_count; row++)
        conflicting[row] = mpz_sgn(solution.certificate->multipliers[row]) != 0;
    return conflicting;
}

/* Asks for as many runs as can be, up to a limit that only a runaway edge comes near. */
bool ilp_runaway_edge(const IlpProblem *problem, size_t *edge)
{
    g_autoptr(Arena) arena = arena_new();
    IlpEdge *edges = ARENA_COPY(arena, IlpEdge, problem->edges, problem->edge_count);
    int64_t *gains = ARENA_NEW(arena, int64_t, problem->edge_count);
    for (size_t i = 0; i < problem->edge_count; i++) {
        IlpTerm *terms = ARENA_NEW(arena, IlpTerm, edges[i].term_count + 1);
        for (uint32_t t = 0; t < edges[i].term_count; t++)
            terms[t] = edges[i].terms[t];
        terms[edges[i].term_count++] = (IlpTerm){ (uint32_t)problem->row_count, 1 };
        edges[i].terms = terms;
        gains[i] = 1;
    }
    IlpRow *rows = ARENA_NEW(arena, IlpRow, problem->row_count + 1);
    for (size_t row = 0; row < problem->row_count; row++)
        rows[row] = problem->rows[row];
    rows[problem->row_count] = (IlpRow){ .limit = RUNAWAY_RUNS };

    IlpProblem limited = { problem->node_count, edges, gains,
                           problem->edge_count, rows,  problem->row_count + 1 };
    IlpSolution solution = ilp_solve(arena, &limited, (IlpOptions){ 0 });
    if (solution.status != ILP_BOUNDED || solution.bound < RUNAWAY_RUNS)
        return false;
    *edge = 0;
    for (size_t i = 0; i < problem->edge_count; i++)
        if (solution.runs[i] > solution.runs[*edge])
            *edge = i;
    return true;
}
