/* Solves the pieces for their multipliers, then proves the bound on the problem as it was given. */
#include "ilp/ilp.h"

#include "cert/integer.h"
#include "ilp/extract.h"
#include "ilp/fold.h"
#include "ilp/longest.h"
#include "ilp/simplex.h"

enum { DEFAULT_PIECE_SIZE = 200 };
#define DEFAULT_WORK 400000000U
/* With only the needed rows there is nothing left to give up, so that try gets far more. */
#define LAST_RESORT_WORK (50 * (uint64_t)DEFAULT_WORK)

/* A piece's runs are for the inflow that it was solved with, until its parent's are known. */
typedef struct {
    uint32_t parent;
    double assumed_inflow, inflow;
} PieceFlow;

typedef struct {
    Progress progress;
    uint64_t work;
    bool within_budget;
    double *runs;
    uint32_t *piece_of_edge;
    PieceFlow *flows;
} Solver;

static void record_runs(Solver *solver, uint32_t index, const Extract *extract, const double *runs)
{
    for (size_t local = 0; local < extract->problem.edge_count; local++) {
        EdgeOrigin origin = extract->origins[local];
        if (origin.edge != EXTRACT_NONE) {
            solver->runs[origin.edge] = runs[local];
            solver->piece_of_edge[origin.edge] = index;
        } else {
            solver->flows[origin.piece].parent = index;
            solver->flows[origin.piece].inflow += runs[local];
        }
    }
}

static IlpStatus try_piece(Solver *solver, uint32_t index, bool with_optional_rows)
{
    g_autoptr(Arena) arena = arena_new();
    Piece piece = solver->progress.pieces.pieces[index];
    Extract extract = extract_piece(arena, &solver->progress, piece, with_optional_rows);
    if (extract.too_large || extract.splits_needed_row)
        return ILP_TOO_LARGE;
    const Fold *fold = fold_problem(arena, &extract.problem);

    /* A guess that is too high leaves no solution, and one that is too low may not either. */
    uint64_t work = with_optional_rows ? solver->work : LAST_RESORT_WORK;
    uint64_t guess = CLAMP(solver->progress.layout->runs[piece.first], 1, (uint64_t)1 << 52);
    uint64_t inflow = piece.first == 0 ? 1 : guess;
    Relaxation relaxation = simplex_solve(arena, &fold->problem, inflow, work);
    while (relaxation.status == ILP_INFEASIBLE && inflow > 1) {
        inflow /= 2;
        relaxation = simplex_solve(arena, &fold->problem, inflow, work);
    }
    if (relaxation.status != ILP_BOUNDED)
        return relaxation.status;
    if (!progress_settle(&solver->progress, index, &extract, relaxation.certificate))
        return ILP_TOO_LARGE;
    solver->flows[index].assumed_inflow = (double)inflow;
    const double *runs = fold_expand(arena, fold, relaxation.runs);
    if (solver->progress.greedy)
        progress_average(&solver->progress, index, &extract, runs, inflow);
    record_runs(solver, index, &extract, runs);
    return ILP_BOUNDED;
}

/* A piece that is not solved stays part of the one around it. */
static IlpStatus solve_piece(Solver *solver, uint32_t index)
{
    IlpStatus status = try_piece(solver, index, true);
    if (status != ILP_FAILED)
        return status;
    solver->within_budget = false;
    return try_piece(solver, index, false);
}

static void scale_runs(Solver *solver)
{
    size_t count = solver->progress.pieces.count;
    g_autofree double *scales = g_new0(double, count);
    scales[count - 1] = 1;
    for (size_t index = count - 1; index-- > 0;) {
        const PieceFlow *flow = &solver->flows[index];
        if (flow->assumed_inflow > 0)
            scales[index] = scales[flow->parent] * flow->inflow / flow->assumed_inflow;
    }
    for (size_t edge = 0; edge < solver->progress.problem->edge_count; edge++)
        solver->runs[edge] *= scales[solver->piece_of_edge[edge]];
}

static IlpSolution prove(Arena *arena, const IlpProblem *problem, mpq_t *multipliers)
{
    Certificate *certificate = cert_new(arena, problem);
    for (size_t row = 0; row < problem->row_count; row++)
        mpz_lcm(certificate->denominator, certificate->denominator, mpq_denref(multipliers[row]));
    for (size_t row = 0; row < problem->row_count; row++)
        integer_set_numerator(certificate->multipliers[row], multipliers[row],
                              certificate->denominator);

    IlpSolution solution = { .status = ILP_FAILED, .certificate = certificate };
    mpz_t bound;
    mpz_init(bound);
    if (longest_potentials(problem, certificate) && cert_check(problem, certificate, bound)) {
        solution.status = mpz_sizeinbase(bound, 2) <= 63 ? ILP_BOUNDED : ILP_TOO_LARGE;
        solution.bound = mpz_get_si(bound);
    }
    mpz_clear(bound);
    return solution;
}

/* Each node is a place, and no piece is large enough to be cut off. */
static IlpOptions without_pieces(Arena *arena, const IlpProblem *problem, IlpOptions options)
{
    uint32_t *first_node = ARENA_NEW(arena, uint32_t, problem->node_count + 1);
    for (uint32_t node = 0; node <= problem->node_count; node++)
        first_node[node] = node;
    IlpLayout layout = { first_node, ARENA_NEW(arena, uint64_t, problem->node_count),
                         problem->node_count, NULL };
    options.layout = ARENA_COPY(arena, IlpLayout, &layout, 1);
    options.piece_size = problem->node_count + problem->row_count;
    return options;
}

/* Only the runs go in `arena`. */
static Solver solver_new(Arena *arena, Arena *scratch, const IlpProblem *problem,
                         IlpOptions options)
{
    if (!options.layout)
        options = without_pieces(scratch, problem, options);
    Solver solver = {
        .progress = progress_new(scratch, problem, options.layout,
                                 options.piece_size ? options.piece_size : DEFAULT_PIECE_SIZE),
        .work = options.work ? options.work : DEFAULT_WORK,
        .within_budget = true,
        .runs = ARENA_NEW(arena, double, problem->edge_count),
        .piece_of_edge = ARENA_NEW(scratch, uint32_t, problem->edge_count),
    };
    solver.flows = ARENA_NEW(scratch, PieceFlow, solver.progress.pieces.count);
    return solver;
}

static IlpStatus solve_pieces(Solver *solver)
{
    IlpStatus status = ILP_FAILED;
    for (uint32_t index = 0; index < solver->progress.pieces.count; index++)
        status = solve_piece(solver, index);
    if (status == ILP_BOUNDED)
        scale_runs(solver);
    return status;
}

IlpSolution ilp_solve(Arena *arena, const IlpProblem *problem, IlpOptions options)
{
    g_autoptr(Arena) scratch = arena_new();
    Solver solver = solver_new(arena, scratch, problem, options);
    IlpStatus status = solve_pieces(&solver);
    if (status != ILP_BOUNDED)
        return (IlpSolution){ .status = status };

    IlpSolution solution = prove(arena, problem, solver.progress.multipliers);
    solution.runs = solver.runs;
    solution.optimal = solver.within_budget && solver.progress.pieces.count == 1;
    return solution;
}

const double *ilp_greedy_runs(Arena *arena, const IlpProblem *problem, IlpOptions options)
{
    g_autoptr(Arena) scratch = arena_new();
    Solver solver = solver_new(arena, scratch, problem, options);
    solver.progress.greedy = true;
    return solve_pieces(&solver) == ILP_BOUNDED ? solver.runs : NULL;
}
