/* range/word.h - Number theory on machine words. */
#pragma once
#include <stdint.h>

static inline uint32_t word_gcd(uint32_t a, uint32_t b)
{
    if (a == 1)
        return 1;
    while (b != 0) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Of the word read as signed. */
static inline uint32_t word_magnitude(uint32_t word)
{
    return (int32_t)word < 0 ? -word : word;
}

static inline uint32_t word_lowest_bit(uint32_t word)
{
    return word & -word;
}

/* The word with its low `bits` bits set, for 0 to 32 of them. */
static inline uint32_t word_mask(uint32_t bits)
{
    return (uint32_t)(((uint64_t)1 << bits) - 1);
}
