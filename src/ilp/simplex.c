#include "ilp/simplex.h"

#include <glpk.h>
#include <limits.h>
#include <math.h>
#include <setjmp.h>

#include "cert/integer.h"
#include "ilp/linear.h"
#include "ilp/longest.h"

/* Above this objective, GLPK's tolerances can hide whole cycles, so its primal is not believed. */
#define TRUSTED_MAGNITUDE 1e9

enum {
    DOUBLE_BITS = 53,
    EXACT_STEP_COST = 16, /* a step in rationals, in steps in doubles */
};

/* A *line* is a row of GLPK's: the flow equation of a node other than the source, or a side row
 * that can bind. Lines and columns count from 1. */
typedef struct {
    Arena *arena;
    IlpProblem problem; /* with every number exact in a double */
    uint64_t inflow, work;
    int *line_of_row; /* 0 for a row that is left out */
    int line_count;
    LinearEquation *columns; /* by edge, over lines */
    glp_prob *lp;
} Simplex;

/* The nearest integer that a double holds, at or above `value` if `up`, else at or below it. */
static int64_t representable(int64_t value, bool up)
{
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (size >> DOUBLE_BITS == 0)
        return value;
    int64_t step = (int64_t)1 << (64 - __builtin_clzll(size) - DOUBLE_BITS);
    int64_t below = value & -step;
    return up && below != value && below <= INT64_MAX - step ? below + step : below;
}

static IlpProblem weaken(Arena *arena, const IlpProblem *problem)
{
    IlpEdge *edges = ARENA_COPY(arena, IlpEdge, problem->edges, problem->edge_count);
    int64_t *gains = ARENA_NEW(arena, int64_t, problem->edge_count);
    IlpRow *rows = ARENA_COPY(arena, IlpRow, problem->rows, problem->row_count);
    for (size_t edge = 0; edge < problem->edge_count; edge++) {
        gains[edge] = representable(problem->gains[edge], true);
        IlpTerm *terms = ARENA_COPY(arena, IlpTerm, edges[edge].terms, edges[edge].term_count);
        for (uint32_t i = 0; i < edges[edge].term_count; i++) {
            int64_t factor = representable(terms[i].factor, false);
            rows[terms[i].row].equality &= factor == terms[i].factor;
            terms[i].factor = factor;
        }
        edges[edge].terms = terms;
    }
    for (size_t row = 0; row < problem->row_count; row++) {
        rows[row].limit = representable(rows[row].limit, true);
        rows[row].equality &= rows[row].limit == problem->rows[row].limit;
    }
    return (IlpProblem){ problem->node_count, edges, gains,
                         problem->edge_count, rows,  problem->row_count };
}

static void number_lines(Simplex *simplex)
{
    const IlpProblem *problem = &simplex->problem;
    int *line = simplex->line_of_row = ARENA_NEW(simplex->arena, int, problem->row_count);
    for (size_t edge = 0; edge < problem->edge_count; edge++)
        for (uint32_t i = 0; i < problem->edges[edge].term_count; i++) {
            const IlpTerm *term = &problem->edges[edge].terms[i];
            line[term->row] |= term->factor > 0 || problem->rows[term->row].equality;
        }
    simplex->line_count = (int)problem->node_count - 1;
    for (size_t row = 0; row < problem->row_count; row++) {
        const IlpRow *at = &problem->rows[row];
        if (line[row] || at->limit < 0 || (at->equality && at->limit != 0))
            line[row] = ++simplex->line_count;
    }
}

static LinearEquation column_of(const Simplex *simplex, size_t index)
{
    const IlpEdge *edge = &simplex->problem.edges[index];
    LinearTerm *terms = ARENA_NEW(simplex->arena, LinearTerm, edge->term_count + 2);
    uint32_t count = 0;
    if (edge->from != edge->to) {
        int64_t sign = edge->from < edge->to ? 1 : -1;
        if (MIN(edge->from, edge->to) != 0)
            terms[count++] = (LinearTerm){ MIN(edge->from, edge->to), -sign };
        terms[count++] = (LinearTerm){ MAX(edge->from, edge->to), sign };
    }
    for (uint32_t i = 0; i < edge->term_count; i++) {
        int line = simplex->line_of_row[edge->terms[i].row];
        if (line != 0 && edge->terms[i].factor != 0)
            terms[count++] = (LinearTerm){ (uint32_t)line, edge->terms[i].factor };
    }
    return (LinearEquation){ terms, count, simplex->problem.gains[index] };
}

static void load(Simplex *simplex)
{
    const IlpProblem *problem = &simplex->problem;
    glp_prob *lp = simplex->lp = glp_create_prob();
    glp_set_obj_dir(lp, GLP_MAX);
    glp_add_rows(lp, simplex->line_count);
    for (uint32_t node = 1; node < problem->node_count; node++) {
        double arriving = node == ilp_sink(problem) ? (double)simplex->inflow : 0;
        glp_set_row_bnds(lp, (int)node, GLP_FX, arriving, arriving);
    }
    for (size_t row = 0; row < problem->row_count; row++)
        if (simplex->line_of_row[row] != 0)
            glp_set_row_bnds(lp, simplex->line_of_row[row],
                             problem->rows[row].equality ? GLP_FX : GLP_UP,
                             (double)problem->rows[row].limit, (double)problem->rows[row].limit);

    int *lines = ARENA_NEW(simplex->arena, int, (size_t)simplex->line_count + 1);
    double *factors = ARENA_NEW(simplex->arena, double, (size_t)simplex->line_count + 1);
    glp_add_cols(lp, (int)problem->edge_count);
    for (int column = 1; column <= (int)problem->edge_count; column++) {
        const LinearEquation *given = &simplex->columns[column - 1];
        for (uint32_t i = 0; i < given->term_count; i++) {
            lines[i + 1] = (int)given->terms[i].unknown;
            factors[i + 1] = (double)given->terms[i].factor;
        }
        glp_set_mat_col(lp, column, (int)given->term_count, lines, factors);
        glp_set_col_bnds(lp, column, GLP_LO, 0, 0);
        glp_set_obj_coef(lp, column, (double)given->sum);
    }
}

/* A tree of long paths and the side rows' slacks: triangular, so never singular. */
static void start_from_tree(Simplex *simplex)
{
    const uint32_t *tree = longest_tree(simplex->arena, &simplex->problem);
    glp_std_basis(simplex->lp);
    for (uint32_t node = 1; node < simplex->problem.node_count; node++)
        if (tree[node] != LONGEST_NO_EDGE) {
            glp_set_row_stat(simplex->lp, (int)node, GLP_NS);
            glp_set_col_stat(simplex->lp, (int)tree[node] + 1, GLP_BS);
        }
}

/* The duals of the current basis, by line: every basic column gains exactly what it is charged. */
static mpq_t *solve_duals(const Simplex *simplex)
{
    size_t line_count = (size_t)simplex->line_count;
    LinearEquation *equations = ARENA_NEW(simplex->arena, LinearEquation, line_count);
    size_t count = 0;
    for (size_t edge = 0; edge < simplex->problem.edge_count && count < line_count; edge++) {
        if (glp_get_col_stat(simplex->lp, (int)edge + 1) != GLP_BS)
            continue;
        const LinearEquation *column = &simplex->columns[edge];
        LinearTerm *terms = ARENA_NEW(simplex->arena, LinearTerm, column->term_count);
        LinearEquation *equation = &equations[count++];
        *equation = (LinearEquation){ terms, 0, column->sum };
        for (uint32_t i = 0; i < column->term_count; i++)
            if (glp_get_row_stat(simplex->lp, (int)column->terms[i].unknown) != GLP_BS)
                terms[equation->term_count++] = column->terms[i];
    }
    mpq_t *duals = linear_new_values(simplex->arena, line_count + 1);
    return linear_solve(equations, count, duals, line_count + 1) ? duals : NULL;
}

/* NULL unless the current basis proves a bound. */
static const Certificate *certify(const Simplex *simplex)
{
    const IlpProblem *problem = &simplex->problem;
    mpq_t *duals = solve_duals(simplex);
    if (!duals)
        return NULL;
    Certificate *certificate = cert_new(simplex->arena, problem);
    for (int line = 1; line <= simplex->line_count; line++)
        mpz_lcm(certificate->denominator, certificate->denominator, mpq_denref(duals[line]));
    for (size_t node = 0; node < problem->node_count; node++)
        integer_set_numerator(certificate->potentials[node], duals[node], certificate->denominator);
    for (size_t row = 0; row < problem->row_count; row++)
        integer_set_numerator(certificate->multipliers[row], duals[simplex->line_of_row[row]],
                              certificate->denominator);
    mpz_t bound;
    mpz_init(bound);
    bool holds = cert_check(problem, certificate, bound);
    mpz_clear(bound);
    return holds ? certificate : NULL;
}

static Relaxation read_solution(const Simplex *simplex)
{
    const Certificate *certificate = certify(simplex);
    if (!certificate)
        return (Relaxation){ .status = ILP_FAILED };
    double *runs = ARENA_NEW(simplex->arena, double, simplex->problem.edge_count);
    for (size_t edge = 0; edge < simplex->problem.edge_count; edge++)
        runs[edge] = fmax(glp_get_col_prim(simplex->lp, (int)edge + 1), 0);
    return (Relaxation){ ILP_BOUNDED, certificate, runs };
}

static glp_smcp parameters(const Simplex *simplex, uint64_t most_steps, uint64_t step_cost)
{
    glp_smcp settings;
    glp_init_smcp(&settings);
    settings.msg_lev = GLP_MSG_OFF;
    uint64_t size = (uint64_t)simplex->line_count + simplex->problem.edge_count;
    settings.it_lim = (int)MIN(MIN(simplex->work / size / step_cost, most_steps), INT_MAX - 1);
    return settings;
}

static Relaxation solve_in_rationals(Simplex *simplex)
{
    glp_smcp settings = parameters(simplex, UINT64_MAX, EXACT_STEP_COST);
    int failure = glp_exact(simplex->lp, &settings);
    if (failure == GLP_EBADB || failure == GLP_ESING) {
        start_from_tree(simplex);
        failure = glp_exact(simplex->lp, &settings);
    }
    switch (failure ? GLP_UNDEF : glp_get_status(simplex->lp)) {
    case GLP_OPT:
        return read_solution(simplex);
    case GLP_NOFEAS:
        return (Relaxation){ .status = ILP_INFEASIBLE };
    case GLP_UNBND:
        return (Relaxation){ .status = ILP_UNBOUNDED };
    default:
        return (Relaxation){ .status = ILP_FAILED };
    }
}

static Relaxation solve(Simplex *simplex)
{
    load(simplex);
    start_from_tree(simplex);
    /* A run in doubles that takes many steps per line has stalled. */
    glp_smcp settings = parameters(simplex, 100 + 10 * (uint64_t)simplex->line_count, 1);
    Relaxation result = { .status = ILP_FAILED };
    if (glp_simplex(simplex->lp, &settings) == 0 && glp_get_status(simplex->lp) == GLP_OPT &&
        fabs(glp_get_obj_val(simplex->lp)) < TRUSTED_MAGNITUDE)
        result = read_solution(simplex);
    if (result.status != ILP_BOUNDED)
        result = solve_in_rationals(simplex);
    glp_delete_prob(simplex->lp);
    return result;
}

static int swallow_output(void *unused, const char *text)
{
    (void)unused;
    (void)text;
    return 1;
}

static void escape(void *target)
{
    longjmp(*(jmp_buf *)target, 1);
}

/* GLPK's own assertions can fail on hard numbers. It then allows nothing but a fresh start. */
static Relaxation solve_guarded(Simplex *simplex)
{
    jmp_buf target;
    if (setjmp(target) != 0) {
        glp_free_env();
        return (Relaxation){ .status = ILP_FAILED };
    }
    glp_term_hook(swallow_output, NULL);
    glp_error_hook(escape, &target);
    Relaxation result = solve(simplex);
    glp_error_hook(NULL, NULL);
    glp_term_hook(NULL, NULL);
    return result;
}

Relaxation simplex_solve(Arena *arena, const IlpProblem *problem, uint64_t inflow, uint64_t work)
{
    if (problem->edge_count == 0)
        return (Relaxation){ .status = ILP_INFEASIBLE };
    Simplex simplex = {
        .arena = arena, .problem = weaken(arena, problem), .inflow = inflow, .work = work
    };
    number_lines(&simplex);
    simplex.columns = ARENA_NEW(arena, LinearEquation, problem->edge_count);
    for (size_t edge = 0; edge < problem->edge_count; edge++)
        simplex.columns[edge] = column_of(&simplex, edge);
    /* Each thread gets an environment, which would outlive it. One of the host program's stays. */
    const bool own_environment = glp_init_env() == 0;
    const Relaxation result = solve_guarded(&simplex);
    if (own_environment)
        glp_free_env();
    return result;
}
