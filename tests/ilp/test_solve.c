#include "support/test.h"

#include <inttypes.h>
#include <math.h>

#include "base/count.h"
#include "support/structured.h"

#define PROBLEM(nodes, edges, gains, rows)                                                         \
    (IlpProblem)                                                                                   \
    {                                                                                              \
        nodes, edges, gains, G_N_ELEMENTS(edges), rows, G_N_ELEMENTS(rows)                         \
    }

static double gain_of_runs(const IlpProblem *problem, const IlpSolution *solution)
{
    double sum = 0;
    for (size_t edge = 0; edge < problem->edge_count; edge++)
        sum += solution->runs[edge] * (double)problem->gains[edge];
    return sum;
}

/* The bound may exceed the optimum by the fraction `slack`. */
static IlpSolution solve_structured(Arena *arena, StructuredSpec spec, IlpOptions options,
                                    double slack)
{
    Structured generated = structured_generate(arena, spec);
    options.layout = &generated.layout;
    IlpSolution solution = ilp_solve(arena, &generated.problem, options);
    if (generated.optimum > INT64_MAX) {
        assert_int_equal(solution.status, ILP_TOO_LARGE);
        return solution;
    }
    assert_int_equal(solution.status, ILP_BOUNDED);
    double optimum = (double)generated.optimum;
    int64_t excess = solution.bound - (int64_t)generated.optimum;
    if (excess < 0 || (double)excess > slack * optimum)
        fail_msg("seed %u: bound %" PRId64 ", optimum %" PRIu64, spec.seed, solution.bound,
                 generated.optimum);
    assert_true(fabs(gain_of_runs(&generated.problem, &solution) - optimum) <=
                (slack + 1e-9) * optimum);
    return solution;
}

static void finds_the_optimum_at_every_magnitude(void **state)
{
    (void)state;
    static const uint32_t most_trips[] = { 5, 100, 30000, 1000000, 20000000 };
    int past_doubles = 0;
    int refused = 0;
    for (uint32_t seed = 0; seed < 200; seed++) {
        g_autoptr(Arena) arena = arena_new();
        StructuredSpec spec = { seed, 6, 3, 1 + seed % 3, most_trips[seed % 5], 0 };
        IlpSolution solution = solve_structured(arena, spec, (IlpOptions){ .piece_size = 9999 }, 0);
        refused += solution.status == ILP_TOO_LARGE;
        past_doubles += solution.status == ILP_BOUNDED && solution.bound >> 53 != 0;
        assert_true(solution.optimal || solution.status == ILP_TOO_LARGE);
    }
    assert_true(past_doubles >= 5);
    assert_true(refused >= 5);
}

static void pieces_lose_nothing_where_one_state_joins_them(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 60; seed++) {
        g_autoptr(Arena) arena = arena_new();
        StructuredSpec spec = { seed, 40, 3, 1, 100, seed % 2 ? 7 : 0 };
        assert_false(solve_structured(arena, spec, (IlpOptions){ .piece_size = 12 }, 0).optimal);
    }
}

static void pieces_of_any_size_give_a_safe_and_near_bound(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 60; seed++) {
        g_autoptr(Arena) arena = arena_new();
        StructuredSpec spec = { seed, 25, 3, 3, 50, seed % 2 ? 7 : 0 };
        solve_structured(arena, spec, (IlpOptions){ .piece_size = 1 + seed / 2 }, 0.1);
    }
}

static void a_spent_budget_costs_precision_but_not_the_bound(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    StructuredSpec spec = { 1, 20, 2, 2, 50, 0 };
    IlpSolution full = solve_structured(arena, spec, (IlpOptions){ 0 }, 0);
    IlpSolution starved = solve_structured(arena, spec, (IlpOptions){ .work = 1 }, 2);
    assert_false(starved.optimal);
    assert_true(starved.bound > full.bound);
}

/* Edge 1 is a loop on node 1, and rows 0 and 1 bound it from above and from below. */
static const IlpTerm loop_terms[] = { { 0, 1 }, { 1, -1 } };
static const IlpTerm exit_terms[] = { { 2, 1 } };
static const IlpEdge loop_edges[] = { { 0, 1, NULL, 0 },
                                      { 1, 1, loop_terms, 2 },
                                      { 1, 2, exit_terms, 1 } };
static const int64_t loop_gains[] = { 1, 3, 1 };

static void contradictory_rows_are_named(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const IlpRow rows[] = { { .limit = 4 }, { .limit = -5 }, { .limit = 7 } };
    IlpProblem problem = PROBLEM(3, loop_edges, loop_gains, rows);
    assert_int_equal(ilp_solve(arena, &problem, (IlpOptions){ 0 }).status, ILP_INFEASIBLE);
    const bool *conflicting = ilp_conflict(arena, &problem);
    assert_non_null(conflicting);
    assert_true(conflicting[0] && conflicting[1] && !conflicting[2]);

    const IlpRow fitting[] = { { .limit = 5 }, { .limit = -5 }, { .limit = 7 } };
    problem.rows = fitting;
    assert_int_equal(ilp_solve(arena, &problem, (IlpOptions){ 0 }).bound, 17);
    assert_null(ilp_conflict(arena, &problem));
}

static void a_row_without_edges_can_be_broken(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const IlpRow rows[] = { { .limit = 4 }, { .limit = 0 }, { .limit = 1 }, { .limit = -1 } };
    IlpProblem problem = PROBLEM(3, loop_edges, loop_gains, rows);
    assert_int_equal(ilp_solve(arena, &problem, (IlpOptions){ 0 }).status, ILP_INFEASIBLE);
    assert_true(ilp_conflict(arena, &problem)[3]);
}

static void an_unbounded_loop_is_named(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const IlpEdge edges[] = { loop_edges[0], { 1, 1, &loop_terms[1], 1 }, loop_edges[2] };
    const IlpRow rows[] = { { .limit = 4 }, { .limit = -2 }, { .limit = 1 } };
    IlpProblem problem = PROBLEM(3, edges, loop_gains, rows);
    assert_int_equal(ilp_solve(arena, &problem, (IlpOptions){ 0 }).status, ILP_UNBOUNDED);
    size_t edge = 0;
    assert_true(ilp_runaway_edge(&problem, &edge));
    assert_int_equal(edge, 1);

    problem.edges = loop_edges;
    assert_false(ilp_runaway_edge(&problem, &edge));
}

static void a_limit_that_no_double_holds_is_kept_exactly(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    int64_t trips = ((int64_t)1 << 60) + 1;
    const IlpRow rows[] = { { .limit = trips }, { .limit = -trips }, { .limit = 1 } };
    IlpProblem problem = PROBLEM(3, loop_edges, loop_gains, rows);
    assert_int_equal(ilp_solve(arena, &problem, (IlpOptions){ 0 }).bound, 3 * trips + 2);

    problem.gains = (const int64_t[]){ -1, -3, -1 };
    assert_int_equal(ilp_solve(arena, &problem, (IlpOptions){ 0 }).bound, -3 * trips - 2);
    problem.gains = (const int64_t[]){ 1, 8, 1 };
    assert_int_equal(ilp_solve(arena, &problem, (IlpOptions){ 0 }).status, ILP_TOO_LARGE);
}

static void an_equality_keeps_a_cheaper_parallel_edge(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const IlpEdge edges[] = { { 0, 1, NULL, 0 }, { 0, 1, loop_terms, 1 } };
    const IlpRow rows[] = { { .limit = 1, .equality = true } };
    IlpProblem problem = PROBLEM(2, edges, ((const int64_t[]){ 9, 4 }), rows);
    assert_int_equal(ilp_solve(arena, &problem, (IlpOptions){ 0 }).bound, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_optimum_at_every_magnitude),
        cmocka_unit_test(pieces_lose_nothing_where_one_state_joins_them),
        cmocka_unit_test(pieces_of_any_size_give_a_safe_and_near_bound),
        cmocka_unit_test(a_spent_budget_costs_precision_but_not_the_bound),
        cmocka_unit_test(contradictory_rows_are_named),
        cmocka_unit_test(a_row_without_edges_can_be_broken),
        cmocka_unit_test(an_unbounded_loop_is_named),
        cmocka_unit_test(a_limit_that_no_double_holds_is_kept_exactly),
        cmocka_unit_test(an_equality_keeps_a_cheaper_parallel_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
