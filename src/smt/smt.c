#include "smt/smt.h"

#include "smt/encode.h"

enum {
    STEPS_PER_QUESTION = 20000,
    /* Each refutation earns more questions, so that they go where they pay. */
    FIRST_QUESTIONS = 8,
    QUESTIONS_PER_REFUTATION = 3,
    MAX_QUESTIONS = 40,
};

struct SmtSolver {
    Z3_context z3; /* NULL until it is needed */
    Z3_solver solver;
    Z3_sort word;
    GHashTable *answers;
    uint32_t effort, asked, refuted;
};

static void stop(gpointer object)
{
    SmtSolver *s = object;
    g_hash_table_unref(s->answers);
    if (s->z3) {
        Z3_solver_dec_ref(s->z3, s->solver);
        Z3_del_context(s->z3);
    }
}

SmtSolver *smt_new(Arena *arena, uint32_t effort)
{
    SmtSolver *s = ARENA_NEW(arena, SmtSolver, 1);
    s->answers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    s->effort = effort;
    return arena_adopt(arena, s, stop);
}

static void start(SmtSolver *s)
{
    s->z3 = encode_new_context(false);
    s->word = Z3_mk_bv_sort(s->z3, 32);
    s->solver = Z3_mk_simple_solver(s->z3);
    Z3_solver_inc_ref(s->z3, s->solver);
    encode_set_limit(s->z3, s->solver, STEPS_PER_QUESTION * s->effort);
}

static bool ask(SmtSolver *s, const SmtStep *steps, size_t count)
{
    if (!s->z3)
        start(s);
    g_autofree Z3_ast *values = g_new0(Z3_ast, count);
    Z3_solver_push(s->z3, s->solver);
    for (size_t i = 0; i < count; i++) {
        const SmtStep *step = &steps[i];
        if (step->kind == SMT_CONSTANT)
            values[i] = encode_constant(s->z3, step->a);
        else if (step->kind == SMT_UNKNOWN)
            values[i] = Z3_mk_const(s->z3, Z3_mk_int_symbol(s->z3, (int)i), s->word);
        else if (step->kind == SMT_OPERATOR)
            values[i] = encode_apply(s->z3, step->op, values[step->a], values[step->b]);
        else
            Z3_solver_assert(s->z3, s->solver,
                             encode_test(s->z3, step->op, values[step->a], values[step->b]));
    }
    bool impossible =
        Z3_solver_check(s->z3, s->solver) == Z3_L_FALSE && Z3_get_error_code(s->z3) == Z3_OK;
    Z3_solver_pop(s->z3, s->solver, 1);
    return impossible;
}

static bool has_budget(const SmtSolver *solver)
{
    return solver->asked <
           solver->effort *
               MIN(FIRST_QUESTIONS + QUESTIONS_PER_REFUTATION * solver->refuted, MAX_QUESTIONS);
}

bool smt_may_answer(const SmtSolver *solver)
{
    return solver->refuted > 0 || has_budget(solver);
}

bool smt_is_impossible(SmtSolver *solver, const SmtStep *steps, size_t count)
{
    g_autoptr(GBytes) question = g_bytes_new(steps, count * sizeof *steps);
    gpointer answer = NULL;
    if (g_hash_table_lookup_extended(solver->answers, question, NULL, &answer) ||
        !has_budget(solver))
        return answer != NULL;
    bool impossible = ask(solver, steps, count);
    solver->asked++;
    solver->refuted += impossible;
    g_hash_table_insert(solver->answers, g_steal_pointer(&question), GINT_TO_POINTER(impossible));
    return impossible;
}
