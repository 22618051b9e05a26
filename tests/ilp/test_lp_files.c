/* The files in lp/ are small problems that GLPK's own ways of solving get wrong. */
#include "support/test.h"

#include <glpk.h>
#include <math.h>

#include "ilp/lp_file.h"
#include "support/structured.h"
#include "support/tool.h"

static glp_prob *read_lp(Arena *arena, const char *path)
{
    glp_term_out(GLP_OFF);
    glp_prob *lp = arena_adopt(arena, glp_create_prob(), (GDestroyNotify)glp_delete_prob);
    assert_int_equal(glp_read_lp(lp, NULL, path), 0);
    glp_sort_matrix(lp);
    return lp;
}

/* Any linear program is a flow with side rows: its columns are loops on the source. */
static IlpProblem as_flow(Arena *arena, glp_prob *lp)
{
    size_t row_count = (size_t)glp_get_num_rows(lp);
    size_t column_count = (size_t)glp_get_num_cols(lp);
    IlpRow *rows = ARENA_NEW(arena, IlpRow, row_count);
    for (int row = 1; row <= (int)row_count; row++)
        rows[row - 1] = (IlpRow){ .limit = llround(glp_get_row_ub(lp, row)),
                                  .equality = glp_get_row_type(lp, row) == GLP_FX };
    IlpEdge *edges = ARENA_NEW(arena, IlpEdge, column_count + 1);
    int64_t *gains = ARENA_NEW(arena, int64_t, column_count + 1);
    int *indices = ARENA_NEW(arena, int, row_count + 1);
    double *factors = ARENA_NEW(arena, double, row_count + 1);
    edges[0].to = 1;
    for (int column = 1; column <= (int)column_count; column++) {
        uint32_t count = (uint32_t)glp_get_mat_col(lp, column, indices, factors);
        IlpTerm *terms = ARENA_NEW(arena, IlpTerm, count);
        for (uint32_t i = 0; i < count; i++)
            terms[i] = (IlpTerm){ (uint32_t)indices[i + 1] - 1, llround(factors[i + 1]) };
        edges[column] = (IlpEdge){ .terms = terms, .term_count = count };
        gains[column] = llround(glp_get_obj_coef(lp, column));
    }
    return (IlpProblem){ 2, edges, gains, column_count + 1, rows, row_count };
}

static void hard_cases_get_their_optimum(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int64_t bound;
    } cases[] = {
        { "intopt-too-low", 67864569975 },
        { "presolve-false-infeasible", 17000 },
        { "simplex-false-unbounded", 11893754045367 },
        { "simplex-too-low", 250000010007000 },
        /* The relaxation takes p2 = 23/4, and so lies above the integer optimum of ...318. */
        { "tol-obj-too-low", 1000000333 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        const char *path = arena_printf(arena, "tests/ilp/lp/%s.lp", cases[i].name);
        IlpProblem problem = as_flow(arena, read_lp(arena, path));
        IlpSolution solution = ilp_solve(arena, &problem, (IlpOptions){ 0 });
        assert_int_equal(solution.status, ILP_BOUNDED);
        assert_int_equal(solution.bound, cases[i].bound);
    }
}

static void a_written_problem_has_the_same_optimum_in_glpk(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 5; seed++) {
        g_autoptr(Arena) arena = arena_new();
        Structured generated = structured_generate(arena, (StructuredSpec){ seed, 5, 2, 2, 99, 3 });
        g_autoptr(GString) text = g_string_new(NULL);
        ilp_write_lp(&generated.problem, text);
        glp_prob *lp = read_lp(arena, scratch_file(arena, "written.lp", text->str));
        assert_int_equal(glp_exact(lp, NULL), 0);
        assert_int_equal(llround(glp_get_obj_val(lp)), generated.optimum);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_cases_get_their_optimum),
        cmocka_unit_test(a_written_problem_has_the_same_optimum_in_glpk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
