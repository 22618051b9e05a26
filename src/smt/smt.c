#include "smt/smt.h"

#include <z3.h>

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
    Z3_config config = Z3_mk_config();
    Z3_set_param_value(config, "model", "false");
    s->z3 = Z3_mk_context(config);
    Z3_del_config(config);
    Z3_set_error_handler(s->z3, NULL);
    s->word = Z3_mk_bv_sort(s->z3, 32);
    s->solver = Z3_mk_simple_solver(s->z3);
    Z3_solver_inc_ref(s->z3, s->solver);
    Z3_params params = Z3_mk_params(s->z3);
    Z3_params_inc_ref(s->z3, params);
    Z3_params_set_uint(s->z3, params, Z3_mk_string_symbol(s->z3, "rlimit"),
                       STEPS_PER_QUESTION * s->effort);
    Z3_params_set_bool(s->z3, params, Z3_mk_string_symbol(s->z3, "ctrl_c"), false);
    Z3_solver_set_params(s->z3, s->solver, params);
    Z3_params_dec_ref(s->z3, params);
}

static Z3_ast constant(const SmtSolver *s, uint32_t word)
{
    return Z3_mk_unsigned_int(s->z3, word, s->word);
}

static Z3_ast test(const SmtSolver *s, Op op, Z3_ast a, Z3_ast b)
{
    Op positive = op & ~1U;
    Z3_ast holds = positive == OP_EQ   ? Z3_mk_eq(s->z3, a, b)
                   : positive == OP_LT ? Z3_mk_bvslt(s->z3, a, b)
                                       : Z3_mk_bvult(s->z3, a, b);
    return op == positive ? holds : Z3_mk_not(s->z3, holds);
}

static Z3_ast high_product(const SmtSolver *s, Op op, Z3_ast a, Z3_ast b)
{
    Z3_ast left = (op == OP_MULHU ? Z3_mk_zero_ext : Z3_mk_sign_ext)(s->z3, 32, a);
    Z3_ast right = (op == OP_MULH ? Z3_mk_sign_ext : Z3_mk_zero_ext)(s->z3, 32, b);
    return Z3_mk_extract(s->z3, 63, 32, Z3_mk_bvmul(s->z3, left, right));
}

static Z3_ast count_bits(const SmtSolver *s, Op op, Z3_ast a)
{
    Z3_ast count = constant(s, op == OP_POPCOUNT ? 0 : 32);
    for (uint32_t i = 0; i < 32; i++) {
        uint32_t bit = op == OP_CTZ ? 31 - i : i;
        Z3_ast set = test(s, OP_NE, Z3_mk_bvand(s->z3, a, constant(s, 1U << bit)), constant(s, 0));
        Z3_ast then =
            op == OP_POPCOUNT ? Z3_mk_bvadd(s->z3, count, constant(s, 1)) : constant(s, 31 - i);
        count = Z3_mk_ite(s->z3, set, then, count);
    }
    return count;
}

static Z3_ast apply(const SmtSolver *s, Op op, Z3_ast a, Z3_ast b)
{
    static Z3_ast (*const direct[OP_OPERATOR_COUNT])(Z3_context, Z3_ast, Z3_ast) = {
        [OP_ADD] = Z3_mk_bvadd,   [OP_SUB] = Z3_mk_bvsub,   [OP_AND] = Z3_mk_bvand,
        [OP_OR] = Z3_mk_bvor,     [OP_XOR] = Z3_mk_bvxor,   [OP_SHL] = Z3_mk_bvshl,
        [OP_SHR] = Z3_mk_bvlshr,  [OP_SAR] = Z3_mk_bvashr,  [OP_ROR] = Z3_mk_ext_rotate_right,
        [OP_MUL] = Z3_mk_bvmul,   [OP_DIVU] = Z3_mk_bvudiv, [OP_REM] = Z3_mk_bvsrem,
        [OP_REMU] = Z3_mk_bvurem,
    };
    Z3_context z3 = s->z3;
    if (op >= OP_SHL && op <= OP_ROR)
        b = Z3_mk_bvand(z3, b, constant(s, 31));
    if (direct[op])
        return direct[op](z3, a, b);
    switch (op) {
    case OP_MULH:
    case OP_MULHU:
    case OP_MULHSU:
        return high_product(s, op, a, b);
    case OP_DIV:
        return Z3_mk_ite(z3, test(s, OP_EQ, b, constant(s, 0)), constant(s, UINT32_MAX),
                         Z3_mk_bvsdiv(z3, a, b));
    case OP_MIN:
    case OP_MINU:
        return Z3_mk_ite(z3, test(s, op == OP_MIN ? OP_LT : OP_LTU, a, b), a, b);
    case OP_MAX:
    case OP_MAXU:
        return Z3_mk_ite(z3, test(s, op == OP_MAX ? OP_LT : OP_LTU, a, b), b, a);
    case OP_SEXT: {
        Z3_ast unused_bits = Z3_mk_bvsub(z3, constant(s, 32), b);
        return Z3_mk_bvashr(z3, Z3_mk_bvshl(z3, a, unused_bits), unused_bits);
    }
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT:
        return count_bits(s, op, a);
    default:
        return Z3_mk_ite(z3, test(s, op, a, b), constant(s, 1), constant(s, 0));
    }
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
            values[i] = constant(s, step->a);
        else if (step->kind == SMT_UNKNOWN)
            values[i] = Z3_mk_const(s->z3, Z3_mk_int_symbol(s->z3, (int)i), s->word);
        else if (step->kind == SMT_OPERATOR)
            values[i] = apply(s, step->op, values[step->a], values[step->b]);
        else
            Z3_solver_assert(s->z3, s->solver, test(s, step->op, values[step->a], values[step->b]));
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
