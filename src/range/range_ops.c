/* Every operator of the micro-operations, on ranges. */
#include "range/range.h"

#include <glib.h>

static Range with_bits(Range a, uint32_t zeros, uint32_t ones)
{
    range_meet_bits(&a, zeros, ones);
    return a;
}

/* Both hold every result, so that the meet can fail only where there is none. */
static Range both(Range a, Range b)
{
    range_meet(&a, b);
    return a;
}

static Range of_integers(int64_t least, int64_t greatest)
{
    if ((uint64_t)greatest - (uint64_t)least > UINT32_MAX)
        return range_any();
    return range_between((uint32_t)least, (uint32_t)greatest);
}

static Range of_corners(int64_t a, int64_t b, int64_t c, int64_t d, int shift)
{
    return of_integers(MIN(MIN(a, b), MIN(c, d)) >> shift, MAX(MAX(a, b), MAX(c, d)) >> shift);
}

static Range compare(Op test, Range a, Range b)
{
    Range left = a;
    Range right = b;
    if (!range_assume(test, &left, &right))
        return range_constant(0);
    return range_assume(test ^ 1, &a, &b) ? range_between(0, 1) : range_constant(1);
}

static Range bit_and(Range a, Range b)
{
    Range result = range_between(0, MIN(range_umax(a), range_umax(b)));
    if (range_is_constant(b) && !(b.lo & (b.lo + 1))) {
        if ((uint64_t)(a.lo & b.lo) + a.span <= b.lo)
            result = range_strided(a.lo & b.lo, a.span, a.stride);
    } else if (range_is_constant(b) && !(~b.lo & -b.lo)) {
        uint64_t span = (uint64_t)(a.lo & ~b.lo) + a.span;
        if (span <= UINT32_MAX)
            result = both(result, range_strided(a.lo & b.lo, (uint32_t)span, -b.lo));
    }
    return with_bits(result, a.zeros | b.zeros, a.ones & b.ones);
}

static Range bit_or(Range a, Range b)
{
    uint64_t most = (uint64_t)range_umax(a) + range_umax(b);
    Range result =
        range_between(MAX(range_umin(a), range_umin(b)), (uint32_t)MIN(most, UINT32_MAX));
    if ((a.zeros | b.zeros) == UINT32_MAX)
        result = range_add(a, b);
    return with_bits(result, a.zeros & b.zeros, a.ones | b.ones);
}

static Range bit_xor(Range a, Range b)
{
    Range result = range_any();
    if (range_is_constant(b) && b.lo == UINT32_MAX)
        result = range_offset(range_scale(a, UINT32_MAX), UINT32_MAX);
    return with_bits(result, (a.zeros & b.zeros) | (a.ones & b.ones),
                     (a.zeros & b.ones) | (a.ones & b.zeros));
}

static Range shift_by(Op op, Range a, uint32_t amount)
{
    if (amount == 0)
        return a;
    if (op == OP_SHL)
        return range_scale(a, 1U << amount);
    uint32_t zeros = op_apply(op, a.zeros, amount);
    uint32_t ones = op_apply(op, a.ones, amount);
    if (op == OP_ROR)
        return with_bits(range_any(), zeros, ones);
    uint32_t least = op == OP_SHR ? range_umin(a) : (uint32_t)range_smin(a);
    uint32_t most = op == OP_SHR ? range_umax(a) : (uint32_t)range_smax(a);
    bool keeps_stride = least == a.lo && most - least == a.span && a.stride % (1U << amount) == 0;
    uint32_t lo = op_apply(op, least, amount);
    return with_bits(
        range_strided(lo, op_apply(op, most, amount) - lo, keeps_stride ? a.stride >> amount : 1),
        zeros, ones);
}

static Range shift(Op op, Range a, Range b)
{
    Range amounts = bit_and(b, range_constant(31));
    Range result = shift_by(op, a, range_umin(amounts));
    for (uint32_t amount = range_umin(amounts) + 1; amount <= range_umax(amounts); amount++)
        if (range_contains(amounts, amount))
            result = range_join(result, shift_by(op, a, amount));
    return result;
}

static Range multiply(Range a, Range b)
{
    if (range_is_constant(b))
        return range_scale(a, b.lo);
    int64_t a_min = range_smin(a);
    int64_t a_max = range_smax(a);
    int64_t b_min = range_smin(b);
    int64_t b_max = range_smax(b);
    Range result = of_corners(a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max, 0);
    if ((uint64_t)range_umax(a) * range_umax(b) <= UINT32_MAX)
        result = both(result,
                      range_between(range_umin(a) * range_umin(b), range_umax(a) * range_umax(b)));
    uint32_t low_zeros = op_apply(OP_CTZ, ~a.zeros, 0) + op_apply(OP_CTZ, ~b.zeros, 0);
    return with_bits(result, low_zeros >= 32 ? UINT32_MAX : (1U << low_zeros) - 1, 0);
}

static Range multiply_high(Op op, Range a, Range b)
{
    if (op == OP_MULHU)
        return range_between(op_apply(op, range_umin(a), range_umin(b)),
                             op_apply(op, range_umax(a), range_umax(b)));
    int64_t a_min = range_smin(a);
    int64_t a_max = range_smax(a);
    int64_t b_min = op == OP_MULH ? (int64_t)range_smin(b) : (int64_t)range_umin(b);
    int64_t b_max = op == OP_MULH ? (int64_t)range_smax(b) : (int64_t)range_umax(b);
    return of_corners(a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max, 32);
}

/* For divisors other than zero. */
static Range divide(Op op, Range a, Range b)
{
    int64_t a_min = range_smin(a);
    int64_t a_max = range_smax(a);
    int64_t b_min = range_smin(b);
    int64_t b_max = range_smax(b);
    if (op == OP_DIVU)
        return range_between(range_umin(a) / MAX(range_umax(b), 1),
                             range_umax(a) / MAX(range_umin(b), 1));
    if (op == OP_REMU)
        return range_umax(a) < range_umin(b)
                   ? a
                   : range_between(0, MIN(range_umax(a), range_umax(b) - 1));
    if (op == OP_REM) {
        int64_t most = MAX(MAX(-b_min, b_max) - 1, 0);
        return of_integers(CLAMP(a_min, -most, 0), CLAMP(a_max, 0, most));
    }
    if (b_min > 0 || b_max < 0)
        return of_corners(a_min / b_min, a_min / b_max, a_max / b_min, a_max / b_max, 0);
    return of_integers(-MAX(-a_min, a_max), MAX(-a_min, a_max));
}

static Range divide_by_any(Op op, Range a, Range b)
{
    Range by_zero = op == OP_DIV || op == OP_DIVU ? range_constant(UINT32_MAX) : a;
    Range zero = range_constant(0);
    Range others = b;
    if (!range_assume(OP_NE, &others, &zero))
        return by_zero;
    Range result = divide(op, a, others);
    return range_contains(b, 0) ? range_join(result, by_zero) : result;
}

static Range extreme(Op op, Range a, Range b)
{
    Range result =
        op == OP_MINU || op == OP_MAXU
            ? range_between(op_apply(op, range_umin(a), range_umin(b)),
                            op_apply(op, range_umax(a), range_umax(b)))
            : range_between(op_apply(op, (uint32_t)range_smin(a), (uint32_t)range_smin(b)),
                            op_apply(op, (uint32_t)range_smax(a), (uint32_t)range_smax(b)));
    return both(result, range_join(a, b));
}

static Range sign_extend(Range a, uint32_t bits)
{
    uint32_t half = 1U << (bits - 1);
    return range_offset(bit_and(range_offset(a, half), range_constant(2 * half - 1)), -half);
}

static Range count_bits(Op op, Range a)
{
    if (op == OP_CLZ)
        return range_between(op_apply(op, range_umax(a), 0), op_apply(op, range_umin(a), 0));
    if (op == OP_POPCOUNT)
        return range_between(op_apply(op, a.ones, 0), op_apply(op, ~a.zeros, 0));
    uint32_t most = range_contains(a, 0) ? 32 : 31 - op_apply(OP_CLZ, range_umax(a) | 1, 0);
    return range_between(op_apply(op, ~a.zeros, 0), MIN(most, op_apply(op, a.ones, 0)));
}

Range range_apply(Op op, Range a, Range b)
{
    if (range_is_constant(a) && range_is_constant(b))
        return range_constant(op_apply(op, a.lo, b.lo));
    bool swap = range_is_constant(a);
    switch (op) {
    case OP_ADD:
        return range_add(a, b);
    case OP_SUB:
        return range_add(a, range_scale(b, UINT32_MAX));
    case OP_AND:
        return swap ? bit_and(b, a) : bit_and(a, b);
    case OP_OR:
        return bit_or(a, b);
    case OP_XOR:
        return swap ? bit_xor(b, a) : bit_xor(a, b);
    case OP_SHL:
    case OP_SHR:
    case OP_SAR:
    case OP_ROR:
        return shift(op, a, b);
    case OP_MUL:
        return swap ? multiply(b, a) : multiply(a, b);
    case OP_MULH:
    case OP_MULHU:
    case OP_MULHSU:
        return multiply_high(op, a, b);
    case OP_DIV:
    case OP_DIVU:
    case OP_REM:
    case OP_REMU:
        return divide_by_any(op, a, b);
    case OP_MIN:
    case OP_MAX:
    case OP_MINU:
    case OP_MAXU:
        return extreme(op, a, b);
    case OP_SEXT:
        return sign_extend(a, b.lo);
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT:
        return count_bits(op, a);
    default:
        return compare(op, a, b);
    }
}
