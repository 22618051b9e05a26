#include "support/test.h"

#include <glib.h>

#include "range/range.h"

enum { TRIALS = 20000 };

static uint32_t any_word(GRand *rng)
{
    static const uint32_t edges[] = { 0, 0, 0x80000000, 0x100, 0x10000, 32 };
    uint32_t word = g_rand_int(rng);
    if (g_rand_boolean(rng))
        return edges[word % G_N_ELEMENTS(edges)] + (uint32_t)g_rand_int_range(rng, -4, 5);
    return g_rand_boolean(rng) ? word >> g_rand_int_range(rng, 0, 32) : ~0U << (word & 31);
}

/* A range that holds `word`, made by operations that are themselves under test. */
static Range any_range_around(GRand *rng, uint32_t word)
{
    uint32_t stride = g_rand_boolean(rng) ? 1 : any_word(rng);
    stride += stride == 0;
    uint32_t span = g_rand_int_range(rng, 0, 4) == 0 ? 0 : any_word(rng);
    uint32_t before = (uint32_t)(any_word(rng) % ((uint64_t)(span / stride) + 1));
    Range range = range_strided(word - before * stride, span, stride);
    if (g_rand_int_range(rng, 0, 4) == 0) {
        uint32_t known = any_word(rng);
        assert_true(range_meet_bits(&range, ~word & known, word & known));
    }
    assert_true(range_contains(range, word));
    return range;
}

static void operators_hold_every_concrete_result(void **state)
{
    (void)state;
    g_autoptr(GRand) rng = g_rand_new_with_seed(1);
    for (Op op = 0; op < OP_OPERATOR_COUNT; op++) {
        for (int trial = 0; trial < TRIALS; trial++) {
            uint32_t x = any_word(rng);
            uint32_t y = op == OP_SEXT ? 1 + any_word(rng) % 31 : any_word(rng);
            Range a = any_range_around(rng, x);
            Range b = op == OP_SEXT ? range_constant(y) : any_range_around(rng, y);
            if (!range_contains(range_apply(op, a, b), op_apply(op, x, y)))
                fail_msg("operator %d lost %#x, %#x in trial %d", op, x, y, trial);
            if (op_is_comparison(op) && op_apply(op, x, y))
                assert_true(range_assume(op, &a, &b) && range_contains(a, x) &&
                            range_contains(b, y));
        }
    }
}

static void the_lattice_loses_no_word(void **state)
{
    (void)state;
    g_autoptr(GRand) rng = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 20 * TRIALS; trial++) {
        uint32_t x = any_word(rng);
        uint32_t y = any_word(rng);
        Range a = any_range_around(rng, x);
        Range b = any_range_around(rng, y);
        Range joined = range_join(a, b);
        assert_true(range_contains(joined, x) && range_contains(joined, y));
        assert_true(!range_includes(b, a) || range_contains(b, x));
        assert_true(range_umin(a) <= x && x <= range_umax(a));
        assert_true(range_smin(a) <= (int32_t)x && (int32_t)x <= range_smax(a));
        assert_true(range_meet(&a, any_range_around(rng, x)) && range_contains(a, x));
    }
}

static void assert_range(Range got, uint32_t lo, uint32_t hi, uint32_t stride)
{
    assert_int_equal(got.lo, lo);
    assert_int_equal(got.lo + got.span, hi);
    assert_int_equal(got.stride, stride);
}

static void common_idioms_are_exact(void **state)
{
    (void)state;
    Range any = range_any();
    assert_range(range_apply(OP_AND, any, range_constant(0x1c)), 0, 28, 4);
    assert_range(range_apply(OP_SEXT, any, range_constant(8)), -128U, 127, 1);
    assert_range(range_apply(OP_REMU, any, range_constant(10)), 0, 9, 1);
    assert_range(range_offset(range_scale(range_between(-1U, 2), 12), 100), 88, 124, 12);
    assert_range(range_apply(OP_CLZ, range_between(1, 255), range_constant(0)), 24, 31, 1);

    Range index = any;
    Range limit = range_constant(10);
    Range zero = range_constant(0);
    assert_true(range_assume(OP_LT, &index, &limit) && range_assume(OP_GE, &index, &zero) &&
                range_assume(OP_NE, &index, &zero));
    assert_range(index, 1, 9, 1);
    assert_false(range_assume(OP_GEU, &index, &limit));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_hold_every_concrete_result),
        cmocka_unit_test(the_lattice_loses_no_word),
        cmocka_unit_test(common_idioms_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
