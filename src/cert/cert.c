#include "cert/cert.h"

#include "cert/integer.h"

static void clear(void *object)
{
    Certificate *certificate = object;
    mpz_clear(certificate->denominator);
    for (size_t row = 0; row < certificate->row_count; row++)
        mpz_clear(certificate->multipliers[row]);
    for (size_t node = 0; node < certificate->node_count; node++)
        mpz_clear(certificate->potentials[node]);
}

Certificate *cert_new(Arena *arena, const IlpProblem *problem)
{
    Certificate *certificate = ARENA_NEW(arena, Certificate, 1);
    certificate->row_count = problem->row_count;
    certificate->node_count = problem->node_count;
    certificate->multipliers = ARENA_NEW(arena, mpz_t, problem->row_count);
    certificate->potentials = ARENA_NEW(arena, mpz_t, problem->node_count);
    mpz_init_set_ui(certificate->denominator, 1);
    for (size_t row = 0; row < problem->row_count; row++)
        mpz_init(certificate->multipliers[row]);
    for (size_t node = 0; node < problem->node_count; node++)
        mpz_init(certificate->potentials[node]);
    return arena_adopt(arena, certificate, clear);
}

void cert_reduced_gain(const IlpProblem *problem, const Certificate *certificate, size_t edge,
                       mpz_t gain)
{
    const IlpEdge *at = &problem->edges[edge];
    mpz_mul_si(gain, certificate->denominator, problem->gains[edge]);
    for (uint32_t i = 0; i < at->term_count; i++)
        integer_subtract_product(gain, certificate->multipliers[at->terms[i].row],
                                 at->terms[i].factor);
}

static bool signs_hold(const IlpProblem *problem, const Certificate *certificate)
{
    for (size_t row = 0; row < problem->row_count; row++)
        if (!problem->rows[row].equality && mpz_sgn(certificate->multipliers[row]) < 0)
            return false;
    return mpz_sgn(certificate->denominator) > 0;
}

static bool edges_hold(const IlpProblem *problem, const Certificate *certificate)
{
    mpz_t reached;
    mpz_init(reached);
    bool hold = true;
    for (size_t edge = 0; hold && edge < problem->edge_count; edge++) {
        cert_reduced_gain(problem, certificate, edge, reached);
        mpz_add(reached, reached, certificate->potentials[problem->edges[edge].from]);
        hold = mpz_cmp(reached, certificate->potentials[problem->edges[edge].to]) <= 0;
    }
    mpz_clear(reached);
    return hold;
}

bool cert_check(const IlpProblem *problem, const Certificate *certificate, mpz_t bound)
{
    if (certificate->row_count != problem->row_count ||
        certificate->node_count != problem->node_count || !signs_hold(problem, certificate) ||
        !edges_hold(problem, certificate))
        return false;
    mpz_sub(bound, certificate->potentials[0], certificate->potentials[ilp_sink(problem)]);
    for (size_t row = 0; row < problem->row_count; row++)
        integer_subtract_product(bound, certificate->multipliers[row], problem->rows[row].limit);
    mpz_neg(bound, bound);
    mpz_fdiv_q(bound, bound, certificate->denominator);
    return true;
}
