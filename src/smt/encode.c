#include "smt/encode.h"

Z3_context encode_new_context(bool with_models)
{
    Z3_config config = Z3_mk_config();
    Z3_set_param_value(config, "model", with_models ? "true" : "false");
    Z3_context z3 = Z3_mk_context(config);
    Z3_del_config(config);
    Z3_set_error_handler(z3, NULL);
    return z3;
}

void encode_set_limit(Z3_context z3, Z3_solver solver, uint32_t steps)
{
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, "rlimit"), steps);
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "ctrl_c"), false);
    Z3_solver_set_params(z3, solver, params);
    Z3_params_dec_ref(z3, params);
}

Z3_ast encode_constant(Z3_context z3, uint32_t word)
{
    return Z3_mk_unsigned_int(z3, word, Z3_mk_bv_sort(z3, 32));
}

Z3_ast encode_test(Z3_context z3, Op op, Z3_ast a, Z3_ast b)
{
    Op positive = op & ~1U;
    Z3_ast holds = positive == OP_EQ   ? Z3_mk_eq(z3, a, b)
                   : positive == OP_LT ? Z3_mk_bvslt(z3, a, b)
                                       : Z3_mk_bvult(z3, a, b);
    return op == positive ? holds : Z3_mk_not(z3, holds);
}

static Z3_ast high_product(Z3_context z3, Op op, Z3_ast a, Z3_ast b)
{
    Z3_ast left = (op == OP_MULHU ? Z3_mk_zero_ext : Z3_mk_sign_ext)(z3, 32, a);
    Z3_ast right = (op == OP_MULH ? Z3_mk_sign_ext : Z3_mk_zero_ext)(z3, 32, b);
    return Z3_mk_extract(z3, 63, 32, Z3_mk_bvmul(z3, left, right));
}

static Z3_ast count_bits(Z3_context z3, Op op, Z3_ast a)
{
    Z3_ast count = encode_constant(z3, op == OP_POPCOUNT ? 0 : 32);
    for (uint32_t i = 0; i < 32; i++) {
        uint32_t bit = op == OP_CTZ ? 31 - i : i;
        Z3_ast set = encode_test(z3, OP_NE, Z3_mk_bvand(z3, a, encode_constant(z3, 1U << bit)),
                                 encode_constant(z3, 0));
        Z3_ast then = op == OP_POPCOUNT ? Z3_mk_bvadd(z3, count, encode_constant(z3, 1))
                                        : encode_constant(z3, 31 - i);
        count = Z3_mk_ite(z3, set, then, count);
    }
    return count;
}

Z3_ast encode_apply(Z3_context z3, Op op, Z3_ast a, Z3_ast b)
{
    static Z3_ast (*const direct[OP_OPERATOR_COUNT])(Z3_context, Z3_ast, Z3_ast) = {
        [OP_ADD] = Z3_mk_bvadd,   [OP_SUB] = Z3_mk_bvsub,   [OP_AND] = Z3_mk_bvand,
        [OP_OR] = Z3_mk_bvor,     [OP_XOR] = Z3_mk_bvxor,   [OP_SHL] = Z3_mk_bvshl,
        [OP_SHR] = Z3_mk_bvlshr,  [OP_SAR] = Z3_mk_bvashr,  [OP_ROR] = Z3_mk_ext_rotate_right,
        [OP_MUL] = Z3_mk_bvmul,   [OP_DIVU] = Z3_mk_bvudiv, [OP_REM] = Z3_mk_bvsrem,
        [OP_REMU] = Z3_mk_bvurem,
    };
    if (op >= OP_SHL && op <= OP_ROR)
        b = Z3_mk_bvand(z3, b, encode_constant(z3, 31));
    if (direct[op])
        return direct[op](z3, a, b);
    switch (op) {
    case OP_MULH:
    case OP_MULHU:
    case OP_MULHSU:
        return high_product(z3, op, a, b);
    case OP_DIV:
        return Z3_mk_ite(z3, encode_test(z3, OP_EQ, b, encode_constant(z3, 0)),
                         encode_constant(z3, UINT32_MAX), Z3_mk_bvsdiv(z3, a, b));
    case OP_MIN:
    case OP_MINU:
        return Z3_mk_ite(z3, encode_test(z3, op == OP_MIN ? OP_LT : OP_LTU, a, b), a, b);
    case OP_MAX:
    case OP_MAXU:
        return Z3_mk_ite(z3, encode_test(z3, op == OP_MAX ? OP_LT : OP_LTU, a, b), b, a);
    case OP_SEXT: {
        Z3_ast unused_bits = Z3_mk_bvsub(z3, encode_constant(z3, 32), b);
        return Z3_mk_bvashr(z3, Z3_mk_bvshl(z3, a, unused_bits), unused_bits);
    }
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT:
        return count_bits(z3, op, a);
    default:
        return Z3_mk_ite(z3, encode_test(z3, op, a, b), encode_constant(z3, 1),
                         encode_constant(z3, 0));
    }
}
