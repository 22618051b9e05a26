/* base/count.h - Counts that stick at COUNT_UNBOUNDED rather than wrap. */
#pragma once
#include <stdint.h>

#define COUNT_UNBOUNDED UINT64_MAX

static inline uint64_t count_add(uint64_t a, uint64_t b)
{
    uint64_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? COUNT_UNBOUNDED : sum;
}

/* Nothing, repeated without bound, is still nothing. */
static inline uint64_t count_mul(uint64_t a, uint64_t b)
{
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? COUNT_UNBOUNDED : product;
}
