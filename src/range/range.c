/* The lattice of ranges, sums, and comparisons. Other operators are in range_ops.c. */
#include "range/range.h"

#include <glib.h>

#define WORDS ((uint64_t)1 << 32)
#define SIGN_BIT 0x80000000U

static bool wraps(Range a)
{
    return a.lo + a.span < a.lo;
}

/* A progression of any length, with the bits that all its words share. */
static Range progression(uint32_t lo, uint64_t span, uint32_t stride)
{
    if (span == 0)
        return range_constant(lo);
    if (span >= WORDS || span + stride == WORDS) {
        stride = word_lowest_bit(stride);
        if (stride == 0)
            return range_constant(lo);
        lo &= stride - 1;
        span = WORDS - stride;
    }
    Range a = { .lo = lo, .span = (uint32_t)span, .stride = stride };
    uint32_t known = word_lowest_bit(stride) - 1;
    if (!wraps(a))
        known |= ~(UINT32_MAX >> __builtin_clz(lo ^ (lo + a.span)));
    a.zeros = ~lo & known;
    a.ones = lo & known;
    return a;
}

Range range_between(uint32_t lo, uint32_t hi)
{
    return progression(lo, hi - lo, 1);
}

Range range_strided(uint32_t lo, uint32_t span, uint32_t stride)
{
    return progression(lo, stride == 0 ? 0 : span - span % stride, stride);
}

static bool interval_contains(Range a, uint32_t word)
{
    uint32_t offset = word - a.lo;
    return offset <= a.span && (a.stride <= 1 || offset % a.stride == 0);
}

bool range_contains(Range a, uint32_t word)
{
    return !(word & a.zeros) && !(~word & a.ones) && interval_contains(a, word);
}

bool range_equal(Range a, Range b)
{
    return a.lo == b.lo && a.span == b.span && a.stride == b.stride && a.zeros == b.zeros &&
           a.ones == b.ones;
}

bool range_includes(Range outer, Range inner)
{
    if ((outer.zeros & ~inner.zeros) || (outer.ones & ~inner.ones) ||
        !interval_contains(outer, inner.lo))
        return false;
    if (inner.span == 0)
        return true;
    if (outer.span == 0 || inner.stride % outer.stride != 0)
        return false;
    return (uint64_t)outer.span + outer.stride == WORDS ||
           (uint64_t)(inner.lo - outer.lo) + inner.span <= outer.span;
}

uint64_t range_count(Range a)
{
    uint64_t by_bits = (uint64_t)1 << __builtin_popcount(~(a.zeros | a.ones));
    return a.span == 0 ? 1 : MIN((uint64_t)(a.span / a.stride) + 1, by_bits);
}

uint32_t range_umin(Range a)
{
    return MAX(wraps(a) ? (a.lo + a.span) % a.stride : a.lo, a.ones);
}

uint32_t range_umax(Range a)
{
    return MIN(wraps(a) ? UINT32_MAX - ~a.lo % a.stride : a.lo + a.span, ~a.zeros);
}

/* Adds 2^31, which turns signed order into unsigned order and back. */
static Range flip_sign(Range a)
{
    uint32_t swapped = (a.zeros ^ a.ones) & SIGN_BIT;
    return (Range){ a.lo ^ SIGN_BIT, a.span, a.stride, a.zeros ^ swapped, a.ones ^ swapped };
}

int32_t range_smin(Range a)
{
    return (int32_t)(range_umin(flip_sign(a)) ^ SIGN_BIT);
}

int32_t range_smax(Range a)
{
    return (int32_t)(range_umax(flip_sign(a)) ^ SIGN_BIT);
}

static Range interval_join(Range a, Range b)
{
    uint64_t from_a = MAX(a.span, (uint64_t)(b.lo - a.lo) + b.span);
    uint64_t from_b = MAX(b.span, (uint64_t)(a.lo - b.lo) + a.span);
    uint32_t stride = word_gcd(a.stride, b.stride);
    if (from_a < from_b || (from_a == from_b && a.lo <= b.lo))
        return progression(a.lo, from_a, word_gcd(stride, b.lo - a.lo));
    return progression(b.lo, from_b, word_gcd(stride, a.lo - b.lo));
}

/* The words of `a` in a part of `b` that starts `start` above a.lo. */
static bool overlap(Range a, Range b, int64_t start, Range *common)
{
    int64_t first = MAX(start, 0);
    int64_t last = MIN(start + b.span, (int64_t)a.span);
    if (first > last)
        return false;
    int64_t stride = MAX(a.stride, b.stride);
    if (stride > 1) {
        if (start % (int64_t)word_gcd(a.stride, b.stride) != 0)
            return false;
        int64_t origin = a.stride >= b.stride ? 0 : start;
        first += (stride - (first - origin) % stride) % stride;
        last -= (last - origin) % stride;
        if (first > last)
            return false;
    }
    *common = progression(a.lo + (uint32_t)first, (uint64_t)(last - first), (uint32_t)stride);
    return true;
}

static bool interval_meet(Range *a, Range b)
{
    int64_t start = b.lo - a->lo;
    Range low;
    Range high;
    bool has_low = overlap(*a, b, start - (int64_t)WORDS, &low);
    bool has_high = overlap(*a, b, start, &high);
    if (!has_low && !has_high)
        return false;
    *a = has_low && has_high ? interval_join(low, high) : has_low ? low : high;
    return true;
}

bool range_meet_bits(Range *a, uint32_t zeros, uint32_t ones)
{
    zeros |= a->zeros;
    ones |= a->ones;
    if (zeros & ones)
        return false;
    if (zeros == a->zeros && ones == a->ones)
        return true;
    uint32_t unknown = ~(zeros | ones);
    if (!interval_meet(a, progression(ones, unknown, word_lowest_bit(unknown))))
        return false;
    a->zeros |= zeros;
    a->ones |= ones;
    return !(a->zeros & a->ones);
}

Range range_join(Range a, Range b)
{
    Range joined = interval_join(a, b);
    range_meet_bits(&joined, a.zeros & b.zeros, a.ones & b.ones);
    return joined;
}

bool range_meet(Range *a, Range b)
{
    if (b.span == UINT32_MAX && !(b.zeros | b.ones))
        return true;
    uint32_t zeros = a->zeros | b.zeros;
    uint32_t ones = a->ones | b.ones;
    Range common = *a;
    if (!interval_meet(&common, b) || !range_meet_bits(&common, zeros, ones))
        return false;
    *a = common;
    return true;
}

Range range_offset(Range a, uint32_t offset)
{
    return offset == 0 ? a : range_add(a, range_constant(offset));
}

Range range_add(Range a, Range b)
{
    if (a.span == 0 && b.span == 0)
        return range_constant(a.lo + b.lo);
    if ((a.span == UINT32_MAX && !(a.zeros | a.ones)) ||
        (b.span == UINT32_MAX && !(b.zeros | b.ones)))
        return range_any();
    Range sum = progression(a.lo + b.lo, (uint64_t)a.span + b.span, word_gcd(a.stride, b.stride));
    /* A bit is known if its operands are, and the least and greatest sums carry alike into it. */
    uint32_t least = a.ones + b.ones;
    uint32_t greatest = ~a.zeros + ~b.zeros;
    uint32_t known = (a.zeros | a.ones) & (b.zeros | b.ones) & ~(least ^ greatest);
    range_meet_bits(&sum, ~least & known, least & known);
    return sum;
}

Range range_scale(Range a, uint32_t factor)
{
    if (factor == 1)
        return a;
    bool negative = factor & SIGN_BIT;
    uint32_t size = negative ? -factor : factor;
    Range product = progression((negative ? a.lo + a.span : a.lo) * factor, (uint64_t)a.span * size,
                                a.stride * size);
    if (factor != 0 && factor == word_lowest_bit(factor))
        range_meet_bits(&product, a.zeros * factor, a.ones * factor);
    return product;
}

static bool exclude(Range *a, uint32_t word)
{
    return range_meet(a, range_between(word + 1, word - 1));
}

/* a + gap <= b, unsigned. */
static bool assume_below(Range *a, Range *b, uint32_t gap)
{
    if ((uint64_t)range_umin(*a) + gap > range_umax(*b))
        return false;
    Range below = range_between(0, range_umax(*b) - gap);
    Range above = range_between(range_umin(*a) + gap, UINT32_MAX);
    return range_meet(a, below) && range_meet(b, above);
}

bool range_assume(Op test, Range *a, Range *b)
{
    switch (test) {
    case OP_EQ:
        return range_meet(a, *b) && range_meet(b, *a);
    case OP_NE:
        return (b->span != 0 || exclude(a, b->lo)) && (a->span != 0 || exclude(b, a->lo));
    case OP_LTU:
        return assume_below(a, b, 1);
    case OP_GEU:
        return assume_below(b, a, 0);
    default: {
        Range left = flip_sign(*a);
        Range right = flip_sign(*b);
        if (!(test == OP_LT ? assume_below(&left, &right, 1) : assume_below(&right, &left, 0)))
            return false;
        *a = flip_sign(left);
        *b = flip_sign(right);
        return true;
    }
    }
}
