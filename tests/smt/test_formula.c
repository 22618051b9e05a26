#include "smt/formula.h"
#include "support/test.h"

enum { UNKNOWNS = 3, WORDS = 14, TRIALS = 120, ENOUGH_STEPS = 5000000 };

static uint32_t any_value(GRand *random)
{
    static const uint32_t edges[] = { 0, 1, 2, 31, 32, INT32_MAX, 0x80000000, UINT32_MAX };
    return g_rand_boolean(random) ? edges[g_rand_int(random) % G_N_ELEMENTS(edges)]
                                  : g_rand_int(random);
}

/* Any but the products and quotients, with more of those that are rewritten. */
static Op any_operator(GRand *random)
{
    const uint32_t op = g_rand_int(random) % (g_rand_boolean(random) ? OP_SHL : OP_SEXT);
    return op >= OP_MUL && op <= OP_REMU ? OP_ADD : (Op)op;
}

static bool is_never(Formula *formula, Word word)
{
    uint32_t steps = ENOUGH_STEPS;
    return formula_is_never(formula, word, &steps);
}

static void a_word_has_the_value_that_its_operators_give(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(Arena) arena = arena_new();
    Formula *formula = formula_new(arena);
    for (int trial = 0; trial < TRIALS; trial++) {
        Word words[WORDS];
        uint32_t values[WORDS];
        Word given = WORD_TRUE;
        Word wrong = WORD_FALSE;
        for (uint32_t i = 0; i < WORDS; i++) {
            const uint32_t a = g_rand_int(random) % MAX(i, 1);
            const uint32_t b = g_rand_int(random) % MAX(i, 1);
            const Op op = any_operator(random);
            if (i < UNKNOWNS + 2) {
                values[i] = any_value(random);
                words[i] =
                    i < UNKNOWNS ? formula_unknown(formula) : formula_constant(formula, values[i]);
            } else if (i % 4 == 3) {
                values[i] = values[i - 1] ? values[a] : values[b];
                words[i] = formula_select(formula, words[i - 1], words[a], words[b]);
            } else {
                values[i] = op_apply(op, values[a], values[b]);
                words[i] = formula_apply(formula, op, words[a], words[b]);
            }
            const Word value = formula_constant(formula, values[i]);
            if (i < UNKNOWNS)
                given = formula_apply(formula, OP_AND, given,
                                      formula_apply(formula, OP_EQ, words[i], value));
            else
                wrong = formula_apply(formula, OP_OR, wrong,
                                      formula_apply(formula, OP_NE, words[i], value));
        }
        const Word right = formula_apply(formula, OP_EQ, wrong, WORD_FALSE);
        if (!is_never(formula, formula_apply(formula, OP_AND, given, wrong)) ||
            is_never(formula, formula_apply(formula, OP_AND, given, right)))
            fail_msg("trial %d has another value", trial);
    }
}

static void nothing_is_proven_once_the_steps_run_out(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Formula *formula = formula_new(arena);
    const Word x = formula_unknown(formula);
    const Word y = formula_unknown(formula);
    const Word above = formula_apply(formula, OP_LTU, x, formula_apply(formula, OP_AND, x, y));
    uint32_t steps = 10;
    assert_false(formula_is_never(formula, above, &steps));
    assert_true(is_never(formula, above));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_word_has_the_value_that_its_operators_give),
        cmocka_unit_test(nothing_is_proven_once_the_steps_run_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
