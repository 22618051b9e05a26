#include "support/test.h"

#include "cert/cert.h"

/* 0 -> 1 -> 2, with a loop on node 1 that gains 5 and runs at most 7/2 times per entry. */
static const IlpEdge edges[] = { { 0, 1, (const IlpTerm[]){ { 0, -7 } }, 1 },
                                 { 1, 1, (const IlpTerm[]){ { 0, 2 } }, 1 },
                                 { 1, 2, (const IlpTerm[]){ { 1, 1 } }, 1 } };
static const int64_t gains[] = { 3, 5, 1 };
static const IlpRow rows[] = { { .limit = 0 }, { .limit = 10 } };
static const IlpProblem problem = { 3, edges, gains, 3, rows, 2 };

enum { REJECTED = -1 };

typedef struct {
    long denominator, multipliers[2], potentials[3];
} Dual;

static long checked_bound(const IlpProblem *checked, Dual dual)
{
    g_autoptr(Arena) arena = arena_new();
    Certificate *certificate = cert_new(arena, &problem);
    mpz_set_si(certificate->denominator, dual.denominator);
    for (size_t row = 0; row < 2; row++)
        mpz_set_si(certificate->multipliers[row], dual.multipliers[row]);
    for (size_t node = 0; node < 3; node++)
        mpz_set_si(certificate->potentials[node], dual.potentials[node]);
    mpz_t bound;
    mpz_init(bound);
    long result = cert_check(checked, certificate, bound) ? mpz_get_si(bound) : REJECTED;
    mpz_clear(bound);
    return result;
}

static void a_valid_dual_gives_its_value_rounded_down(void **state)
{
    (void)state;
    assert_int_equal(checked_bound(&problem, (Dual){ 2, { 5, 0 }, { 0, 41, 43 } }), 21);
    assert_int_equal(checked_bound(&problem, (Dual){ 2, { 5, 0 }, { 100, 141, 143 } }), 21);
    assert_int_equal(checked_bound(&problem, (Dual){ 1, { 3, 1 }, { 0, 24, 24 } }), 34);
}

static void every_way_to_claim_less_is_rejected(void **state)
{
    (void)state;
    static const Dual forged[] = {
        { 2, { 5, 0 }, { 0, 41, 42 } },  /* the last edge gains more */
        { 2, { 5, 0 }, { 0, 40, 42 } },  /* the first does */
        { 2, { 4, 0 }, { 0, 34, 36 } },  /* the loop does */
        { 2, { 5, -1 }, { 0, 41, 44 } }, /* a negative multiplier on an inequality */
        { 0, { 0, 0 }, { 0, 0, 0 } },    /* no denominator */
        { -2, { 0, 0 }, { 0, -6, -8 } }, /* a negative one turns every comparison round */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forged); i++)
        assert_int_equal(checked_bound(&problem, forged[i]), REJECTED);
}

static void an_equality_may_have_a_negative_multiplier(void **state)
{
    (void)state;
    IlpProblem changed = problem;
    changed.rows = (const IlpRow[]){ { .limit = 0 }, { .limit = 1, .equality = true } };
    assert_int_equal(checked_bound(&changed, (Dual){ 2, { 5, -1 }, { 0, 41, 44 } }), 21);
}

static void a_certificate_of_another_problem_is_rejected(void **state)
{
    (void)state;
    const Dual dual = { 2, { 5, 0 }, { 0, 41, 43 } };
    IlpProblem changed = problem;
    changed.gains = (const int64_t[]){ 3, 6, 1 };
    assert_int_equal(checked_bound(&changed, dual), REJECTED);
    changed = problem;
    changed.node_count = 4;
    assert_int_equal(checked_bound(&changed, dual), REJECTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_valid_dual_gives_its_value_rounded_down),
        cmocka_unit_test(every_way_to_claim_less_is_rejected),
        cmocka_unit_test(an_equality_may_have_a_negative_multiplier),
        cmocka_unit_test(a_certificate_of_another_problem_is_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
