/* cert/integer.h - Small additions to GMP's integers. */
#pragma once
#include <gmp.h>
#include <stdint.h>

_Static_assert(sizeof(long) == sizeof(int64_t), "GMP takes its small operands as long");

/* total -= a * b */
static inline void integer_subtract_product(mpz_t total, const mpz_t a, int64_t b)
{
    if (mpz_sgn(a) == 0)
        return;
    if (b >= 0)
        mpz_submul_ui(total, a, (uint64_t)b);
    else
        mpz_addmul_ui(total, a, -(uint64_t)b);
}

/* Writes `value` over a multiple of its own denominator. */
static inline void integer_set_numerator(mpz_t numerator, const mpq_t value,
                                         const mpz_t denominator)
{
    mpz_divexact(numerator, denominator, mpq_denref(value));
    mpz_mul(numerator, numerator, mpq_numref(value));
}
