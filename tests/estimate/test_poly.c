/* Each operation on polynomials, against the same one on their values. */
#include <math.h>

#include "estimate/poly.h"
#include "support/test.h"

enum { SYMBOLS = 3, TRIALS = 2000 };

static const Poly *any_poly(Arena *arena, GRand *random, int degree)
{
    const Poly *sum = poly_constant(arena, 0);
    for (int terms = g_rand_int_range(random, 0, 5); terms > 0; terms--) {
        const Poly *term = poly_constant(arena, g_rand_int_range(random, -9, 10));
        for (int power = g_rand_int_range(random, 0, degree + 1); power > 0; power--)
            term = poly_multiply(
                arena, term,
                poly_symbol(arena, (SymbolId)g_rand_int_range(random, 1, SYMBOLS + 1)));
        sum = poly_add(arena, sum, term);
    }
    return sum;
}

static double value_at(const Poly *poly, const double at[SYMBOLS + 1])
{
    assert_non_null(poly);
    double sum = 0;
    for (size_t i = 0; poly && i < poly->count; i++) {
        double product = poly->terms[i].factor;
        for (size_t k = 0; k < POLY_MAX_DEGREE && poly->terms[i].symbols[k]; k++)
            product *= at[poly->terms[i].symbols[k]];
        sum += product;
    }
    return sum;
}

static void operations_agree_with_arithmetic(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(Arena) arena = arena_new();
        const Poly *a = any_poly(arena, random, 3);
        const Poly *b = any_poly(arena, random, 2);
        double at[SYMBOLS + 1] = { 0 };
        for (int i = 1; i <= SYMBOLS; i++)
            at[i] = g_rand_int_range(random, 0, 8);
        const double x = value_at(a, at);
        const double y = value_at(b, at);
        assert_true(value_at(poly_subtract(arena, a, b), at) == x - y);
        assert_true(value_at(poly_max(arena, a, b), at) >= fmax(x, y));
        assert_true(value_at(poly_min(arena, a, b), at) <= fmin(x, y));
        assert_true(value_at(poly_multiply(arena, a, b), at) == x * y);
        assert_true(poly_equal(poly_multiply(arena, a, b), poly_multiply(arena, b, a)));
        const Poly *symbol = poly_symbol(arena, 2);
        assert_true(poly_equal(poly_divide(arena, poly_multiply(arena, a, symbol), symbol), a));

        const double summed = value_at(poly_sum(arena, a, 1, symbol), at);
        const double substituted = value_at(poly_substitute(arena, a, 1, b), at);
        double sum = 0;
        for (int k = 0; k < (int)at[2]; k++) {
            at[1] = k;
            sum += value_at(a, at);
        }
        assert_true(fabs(summed - sum) < 1e-6);
        at[1] = y;
        assert_true(substituted == value_at(a, at));
    }
}

static void what_cannot_be_written_is_null(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Poly *n = poly_symbol(arena, 1);
    const Poly *power = n;
    for (int degree = 1; degree < POLY_MAX_DEGREE; degree++)
        power = poly_multiply(arena, power, n);
    assert_int_equal(poly_degree(power), POLY_MAX_DEGREE);
    assert_null(poly_add(arena, poly_multiply(arena, power, n), n));
    assert_null(poly_slope(arena, power, 1));
    assert_null(poly_divide(arena, poly_offset(arena, n, 1), n));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_agree_with_arithmetic),
        cmocka_unit_test(what_cannot_be_written_is_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
