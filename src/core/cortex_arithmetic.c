#include "core/cortex_arithmetic.h"

enum { FASTEST_DIVIDE = 2, FASTEST_MULTIPLY = 3 };

static bool is_signed(const Insn *insn)
{
    return (insn->opcode & THUMB_SIGNED) != 0;
}

static AnswerSet classes_between(uint32_t first, uint32_t last)
{
    return (BIT(last + 1) - 1) & ~(BIT(first) - 1);
}

/* ---- Division, which finds four bits of the quotient a cycle ---- */

static uint32_t magnitude(const Insn *insn, uint32_t value)
{
    return is_signed(insn) && (int32_t)value < 0 ? -value : value;
}

static int top_bit(uint32_t value)
{
    return 31 - __builtin_clz(value);
}

static uint32_t quotient_cycles(int bits_apart)
{
    return bits_apart < 0 ? 3 : 5 + (uint32_t)MIN(bits_apart, 31) / 4;
}

static uint32_t divide_cycles(const Insn *insn, uint32_t a, uint32_t b)
{
    if (a == 0 || b == 0)
        return FASTEST_DIVIDE;
    const uint32_t divisor = magnitude(insn, b);
    const bool negative_power = is_signed(insn) && (int32_t)b < 0 && (divisor & (divisor - 1)) == 0;
    return quotient_cycles(top_bit(magnitude(insn, a)) - top_bit(divisor) + negative_power);
}

/* The top bits of the least and greatest magnitudes other than 0. */
static void top_bits(const Insn *insn, Range range, int *least, int *greatest)
{
    uint32_t low = range_umin(range);
    uint32_t high = range_umax(range);
    if (is_signed(insn) && range_smin(range) < 0) {
        const uint32_t of_max = magnitude(insn, (uint32_t)range_smax(range));
        low = range_smax(range) < 0 ? of_max : 1;
        high = MAX(magnitude(insn, (uint32_t)range_smin(range)), of_max);
    }
    *least = top_bit(MAX(low, 1));
    *greatest = top_bit(MAX(high, 1));
}

static AnswerSet divide_classes(const Insn *insn, Range a, Range b)
{
    if (range_umax(a) == 0 || range_umax(b) == 0)
        return BIT(FASTEST_DIVIDE);
    int least_a = 0;
    int greatest_a = 0;
    int least_b = 0;
    int greatest_b = 0;
    top_bits(insn, a, &least_a, &greatest_a);
    top_bits(insn, b, &least_b, &greatest_b);
    const bool negative_power = is_signed(insn) && range_smin(b) < 0;
    const AnswerSet classes =
        classes_between(quotient_cycles(least_a - greatest_b),
                        quotient_cycles(greatest_a - least_b + negative_power));
    return (classes & ~BIT(4)) |
           (range_contains(a, 0) || range_contains(b, 0) ? BIT(FASTEST_DIVIDE) : 0);
}

/* ---- The M3's long multiplies, which skip the products of halfwords that are zero ---- */

static uint32_t count_zero_halves(uint32_t word)
{
    return word == 0 ? 2 : word >> 16 == 0 || (word & 0xffff) == 0;
}

static uint32_t multiply_cycles(const Insn *insn, uint32_t a, uint32_t b)
{
    const bool accumulates = thumb_operation(insn) == THUMB_MLAL;
    if (a == 0 || b == 0 || (a | b) >> 16 == 0)
        return FASTEST_MULTIPLY;
    const uint32_t zero_halves = count_zero_halves(a) + count_zero_halves(b);
    const bool negative = is_signed(insn) && (int32_t)(a | b) < 0;
    if (accumulates)
        return zero_halves == 0 ? 7 : zero_halves == 1 || negative ? 6 : 5;
    if (zero_halves == 0)
        return 5;
    return (((a | b) & 0xffff) == 0 ? 3U : 4U) + negative;
}

static AnswerSet multiply_classes(const Insn *insn, Range a, Range b)
{
    if (range_umax(a) == 0 || range_umax(b) == 0 || (range_umax(a) | range_umax(b)) >> 16 == 0)
        return BIT(FASTEST_MULTIPLY);
    const bool one_is_short = !is_signed(insn) && MIN(range_umax(a), range_umax(b)) >> 16 == 0;
    return classes_between(FASTEST_MULTIPLY,
                           (thumb_operation(insn) == THUMB_MLAL ? 7U : 5U) - one_is_short);
}

static bool has_fast_multiplier(const Core *core)
{
    return core->model == &cortex_m4_model;
}

uint32_t cortex_operand_class(const Core *core, const Insn *insn, uint32_t a, uint32_t b)
{
    if (insn->timing_class == CLASS_DIVIDE)
        return divide_cycles(insn, a, b);
    return has_fast_multiplier(core) ? 1 : multiply_cycles(insn, a, b);
}

AnswerSet cortex_operand_classes(const Core *core, const Insn *insn, Range a, Range b)
{
    if (range_is_constant(a) && range_is_constant(b))
        return BIT(cortex_operand_class(core, insn, a.lo, b.lo));
    if (insn->timing_class == CLASS_DIVIDE)
        return divide_classes(insn, a, b);
    return has_fast_multiplier(core) ? BIT(1) : multiply_classes(insn, a, b);
}
