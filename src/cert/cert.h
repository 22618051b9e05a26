/* cert/cert.h - The exact check of a bound, by weak duality. No solver is trusted.
 * Give each row a multiplier y, not negative unless the row is an equality, and each node a
 * potential p. An edge's reduced gain is its gain less the sum of y * factor over its rows. If no
 * reduced gain exceeds p(to) - p(from), then summing over any solution x gives
 *     sum of gain * x  <=  p(sink) - p(source) + sum of y * limit.
 * Gains and counts are integers, so the right side may be rounded down. */
#pragma once
#include <gmp.h>

#include "base/arena.h"
#include "cert/problem.h"

/* Multipliers and potentials are fractions over one denominator. */
typedef struct Certificate {
    mpz_t denominator;
    mpz_t *multipliers; /* by row */
    mpz_t *potentials;  /* by node */
    size_t row_count, node_count;
} Certificate;

/* All zeros, over the denominator 1. It lives as long as `arena`. */
Certificate *cert_new(Arena *arena, const IlpProblem *problem);

/* Over the certificate's denominator. */
void cert_reduced_gain(const IlpProblem *problem, const Certificate *certificate, size_t edge,
                       mpz_t gain);

/* True if the certificate proves that no solution of the problem gains more than `bound`. */
bool cert_check(const IlpProblem *problem, const Certificate *certificate, mpz_t bound);
