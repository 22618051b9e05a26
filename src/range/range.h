/* range/range.h - Sets of 32-bit words: a strided interval that may wrap, cut by known bits.
 * A Range holds each word lo + i * stride (modulo 2^32) with 0 <= i * stride <= span that also has
 * no bit of `zeros` set and every bit of `ones` set. It is neither signed nor unsigned.
 * Soundness: if a holds x and b holds y, range_apply(op, a, b) holds op_apply(op, x, y). It may
 * hold more. Nothing here allocates or fails. */
#pragma once
#include "isa/uop.h"
#include "range/word.h"

typedef struct {
    uint32_t lo, span;
    uint32_t stride; /* divides span; 0 exactly when span is */
    uint32_t zeros, ones;
} Range;

static inline Range range_constant(uint32_t word)
{
    return (Range){ .lo = word, .zeros = ~word, .ones = word };
}

static inline Range range_any(void)
{
    return (Range){ .span = UINT32_MAX, .stride = 1 };
}

static inline bool range_is_constant(Range a)
{
    return a.span == 0;
}

/* From lo up to hi, passing from 2^32 - 1 to 0 if lo > hi. */
Range range_between(uint32_t lo, uint32_t hi);
/* lo, lo + stride and so on, no further than lo + span. */
Range range_strided(uint32_t lo, uint32_t span, uint32_t stride);

bool range_contains(Range a, uint32_t word);
bool range_equal(Range a, Range b);
/* True only if `outer` holds every word of `inner`. */
bool range_includes(Range outer, Range inner);
/* No fewer than the words held. */
uint64_t range_count(Range a);
uint32_t range_umin(Range a);
uint32_t range_umax(Range a);
int32_t range_smin(Range a);
int32_t range_smax(Range a);

Range range_join(Range a, Range b);
/* Narrows `a` to what `b` holds too. Returns false only if they have no word in common. */
bool range_meet(Range *a, Range b);
/* The same, for words with no bit of `zeros` and every bit of `ones`. */
bool range_meet_bits(Range *a, uint32_t zeros, uint32_t ones);
Range range_offset(Range a, uint32_t offset);
Range range_add(Range a, Range b);
Range range_scale(Range a, uint32_t factor);
Range range_apply(Op op, Range a, Range b);
/* Narrows both to the words for which the comparison can hold. Returns false only if it cannot. */
bool range_assume(Op test, Range *a, Range *b);
