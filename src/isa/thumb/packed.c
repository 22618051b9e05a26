#include "isa/thumb/packed.h"

#include <glib.h>
#include <stdbool.h>

#include "isa/uop.h"

static int32_t lane(uint32_t word, uint32_t index, uint32_t bits, bool is_signed)
{
    const uint32_t low = word >> index * bits & ((1U << bits) - 1);
    return (int32_t)(is_signed ? op_apply(OP_SEXT, low, bits) : low);
}

static uint32_t in_lane(int32_t value, uint32_t index, uint32_t bits)
{
    return ((uint32_t)value & ((1U << bits) - 1)) << index * bits;
}

static int64_t clamp(int64_t value, uint32_t magnitude_bits, bool is_signed)
{
    const int64_t highest = (INT64_C(1) << magnitude_bits) - 1;
    return CLAMP(value, is_signed ? ~highest : 0, highest);
}

static uint32_t parallel(uint32_t options, uint32_t a, uint32_t b, bool wants_ge)
{
    enum { ADD8, ADD16, ASX, SUB8 = 4, SUB16, SAX };
    enum { SATURATES = 1, HALVES = 2, UNSIGNED = 4 };
    const uint32_t operation = options >> 3;
    const bool is_signed = !(options & UNSIGNED);
    const bool exchanges = operation == ASX || operation == SAX;
    const uint32_t bits = operation == ADD8 || operation == SUB8 ? 8 : 16;
    uint32_t result = 0;
    uint32_t ge = 0;
    for (uint32_t i = 0; i < 32 / bits; i++) {
        const bool subtracts = (operation >= SUB8) != (exchanges && i == 0);
        const int32_t x = lane(a, i, bits, is_signed);
        const int32_t y = lane(b, i ^ exchanges, bits, is_signed);
        int32_t value = subtracts ? x - y : x + y;
        if (is_signed || subtracts ? value >= 0 : value >> bits != 0)
            ge |= in_lane(-1, i, bits / 8);
        if (options & SATURATES)
            value = (int32_t)clamp(value, bits - is_signed, is_signed);
        result |= in_lane(options & HALVES ? value >> 1 : value, i, bits);
    }
    return wants_ge ? ge : result;
}

static uint32_t reverse_bits(uint32_t word)
{
    uint32_t reversed = 0;
    for (uint32_t i = 0; i < 32; i++)
        reversed = reversed << 1 | (word >> i & 1);
    return reversed;
}

static uint32_t select_bytes(uint32_t a, uint32_t b, uint32_t ge)
{
    uint32_t result = 0;
    for (uint32_t i = 0; i < 4; i++)
        result |= (ge >> i & 1 ? a : b) & in_lane(-1, i, 8);
    return result;
}

static uint32_t sum_distances(uint32_t a, uint32_t b)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < 4; i++)
        sum += (uint32_t)ABS(lane(a, i, 8, false) - lane(b, i, 8, false));
    return sum;
}

static uint32_t add_bytes(uint32_t a, uint32_t b, bool is_signed)
{
    return in_lane(lane(a, 0, 16, false) + lane(b, 0, 8, is_signed), 0, 16) |
           in_lane(lane(a, 1, 16, false) + lane(b, 2, 8, is_signed), 1, 16);
}

static uint32_t saturate_halves(uint32_t a, uint32_t bits, bool is_signed)
{
    return in_lane((int32_t)clamp(lane(a, 0, 16, true), bits, is_signed), 0, 16) |
           in_lane((int32_t)clamp(lane(a, 1, 16, true), bits, is_signed), 1, 16);
}

uint32_t thumb_packed(uint32_t function, uint32_t a, uint32_t b, uint32_t c)
{
    const uint32_t options = function >> PACKED_OPTION_SHIFT;
    const bool is_signed = (function & PACKED_SIGNED) != 0;
    switch ((PackedFunction)(function & PACKED_FUNCTION_MASK)) {
    case PACKED_REVERSE_BITS:
        return reverse_bits(a);
    case PACKED_PARALLEL:
        return parallel(options, a, b, false);
    case PACKED_PARALLEL_GE:
        return parallel(options, a, b, true);
    case PACKED_SELECT:
        return select_bytes(a, b, c);
    case PACKED_DIFFERENCES:
        return c + sum_distances(a, b);
    case PACKED_ADD_BYTES:
        return add_bytes(a, b, is_signed);
    case PACKED_SATURATE:
        return saturate_halves(a, options, is_signed);
    case PACKED_SATURATED_SUM:
        return (uint32_t)clamp((int64_t)(int32_t)a + (int32_t)b + (int32_t)c, 31, true);
    case PACKED_SATURATED_DIFFERENCE:
        return (uint32_t)clamp((int64_t)(int32_t)a - (int32_t)b, 31, true);
    }
    g_assert_not_reached();
}
