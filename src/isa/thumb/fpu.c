/* Values are worked on as the host's doubles and rounded by hand. A product of singles is exact in
 * a double. An inexact quotient or root lies too far from any single, or any midpoint of two, for
 * the double's rounding to reach it. A sum is rounded to odd, which a second rounding forgives. */
#include "isa/thumb/fpu.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <stdbool.h>

_Static_assert(FLT_EVAL_METHOD == 0 && DBL_MANT_DIG == 53, "needs plain IEEE 754 doubles");

enum {
    INVALID = 1 << 0,
    DIVISION_BY_ZERO = 1 << 1,
    OVERFLOWED = 1 << 2,
    UNDERFLOWED = 1 << 3,
    INEXACT = 1 << 4,
    INPUT_DENORMAL = 1 << 7,
    ROUNDING_SHIFT = 22,
    FLUSH_TO_ZERO = 1 << 24,
    DEFAULT_NAN = 1 << 25,
    ALTERNATIVE_HALF = 1 << 26, /* has no infinity or NaN, and one more exponent */
};

typedef enum { TO_NEAREST, TO_PLUS_INFINITY, TO_MINUS_INFINITY, TO_ZERO } Rounding;

typedef struct {
    uint32_t exponent_bits, fraction_bits;
    bool flushes, has_specials;
} Format;

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023, SPARE_BITS = 5 };
#define DOUBLE_INFINITY (UINT64_C(0x7ff) << DOUBLE_FRACTION_BITS)
#define DOUBLE_FRACTION ((UINT64_C(1) << DOUBLE_FRACTION_BITS) - 1)
#define DOUBLE_QUIET (UINT64_C(1) << (DOUBLE_FRACTION_BITS - 1))
/* The result of an invalid operation: a signalling NaN that packs as the default one. */
#define DOUBLE_INVALID (DOUBLE_INFINITY | UINT64_C(1) << SPARE_BITS)

typedef union {
    double value;
    uint64_t bits;
} Double;

static uint64_t bits_of(double value)
{
    return (Double){ .value = value }.bits;
}

static double from_bits(uint64_t bits)
{
    return (Double){ .bits = bits }.value;
}

static double power_of_two(int exponent)
{
    return from_bits((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS);
}

static bool is_signalling(double value)
{
    return isnan(value) && !(bits_of(value) & DOUBLE_QUIET);
}

static Rounding rounding_of(uint32_t fpscr)
{
    return (Rounding)(fpscr >> ROUNDING_SHIFT & 3);
}

static Format single_format(uint32_t fpscr)
{
    return (Format){ 8, 23, (fpscr & FLUSH_TO_ZERO) != 0, true };
}

static Format half_format(uint32_t fpscr)
{
    return (Format){ 5, 10, false, !(fpscr & ALTERNATIVE_HALF) };
}

/* ---- To and from doubles ---- */

static inline double unpack_as(uint32_t *fpscr, Format format, uint32_t word)
{
    const uint32_t top_exponent = (1U << format.exponent_bits) - 1;
    const uint32_t exponent = word >> format.fraction_bits & top_exponent;
    const uint64_t sign = (uint64_t)(word >> (format.exponent_bits + format.fraction_bits)) << 63;
    const uint32_t fraction = word & ((1U << format.fraction_bits) - 1);
    const uint64_t wide_fraction = (uint64_t)fraction
                                   << (DOUBLE_FRACTION_BITS - format.fraction_bits);
    const int bias = (int)(top_exponent / 2);
    if (exponent == top_exponent && format.has_specials)
        return from_bits(sign | DOUBLE_INFINITY | wide_fraction);
    if (exponent != 0)
        return from_bits(sign | bits_of(power_of_two((int)exponent - bias)) | wide_fraction);
    if (fraction != 0 && format.flushes) {
        *fpscr |= INPUT_DENORMAL;
        return from_bits(sign);
    }
    return from_bits(sign | bits_of(fraction * power_of_two(1 - bias - (int)format.fraction_bits)));
}

static bool rounds_away(Rounding rounding, bool negative)
{
    return rounding == (negative ? TO_MINUS_INFINITY : TO_PLUS_INFINITY);
}

/* The exponent and fraction of a finite value that is not zero. */
static inline uint32_t round_magnitude(uint32_t *fpscr, Format format, Rounding rounding,
                                       double value)
{
    const bool negative = value < 0;
    const uint32_t top_exponent = (1U << format.exponent_bits) - 1;
    const int exponent =
        (int)(bits_of(fabs(value)) >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS + (int)(top_exponent / 2);
    const bool tiny = exponent < 1;
    if (tiny && format.flushes) {
        *fpscr |= UNDERFLOWED;
        return 0;
    }
    const uint64_t mantissa = (bits_of(value) & DOUBLE_FRACTION) | (DOUBLE_FRACTION + 1);
    const int dropped =
        MIN(DOUBLE_FRACTION_BITS - (int)format.fraction_bits + (tiny ? 1 - exponent : 0), 63);
    const uint64_t half = UINT64_C(1) << (dropped - 1);
    const uint64_t rest = mantissa & (2 * half - 1);
    /* The mantissa's leading one, and any carry out of it, add themselves to the exponent. */
    uint64_t magnitude =
        ((uint64_t)(tiny ? 0 : exponent - 1) << format.fraction_bits) + (mantissa >> dropped);
    magnitude += rounding == TO_NEAREST ? rest + (magnitude & 1) > half
                                        : rest != 0 && rounds_away(rounding, negative);

    const uint32_t limit = (top_exponent + !format.has_specials) << format.fraction_bits;
    if (magnitude >= limit) {
        *fpscr |= format.has_specials ? OVERFLOWED | INEXACT : INVALID;
        const bool infinite = rounding == TO_NEAREST || rounds_away(rounding, negative);
        return format.has_specials && infinite ? limit : limit - 1;
    }
    if (rest != 0)
        *fpscr |= tiny ? UNDERFLOWED | INEXACT : INEXACT;
    return (uint32_t)magnitude;
}

static inline uint32_t pack_as(uint32_t *fpscr, Format format, Rounding rounding, double value)
{
    const uint32_t sign_bit = 1U << (format.exponent_bits + format.fraction_bits);
    const uint32_t sign = signbit(value) ? sign_bit : 0;
    if (value == 0)
        return sign;
    if (isfinite(value))
        return sign | round_magnitude(fpscr, format, rounding, value);

    if (is_signalling(value) || !format.has_specials)
        *fpscr |= INVALID;
    if (!format.has_specials)
        return isnan(value) ? sign : sign | (sign_bit - 1);
    const uint32_t infinity = sign_bit - (1U << format.fraction_bits);
    if (isinf(value))
        return sign | infinity;
    const uint32_t quiet_nan = infinity | 1U << (format.fraction_bits - 1);
    const uint64_t payload =
        (bits_of(value) & DOUBLE_FRACTION) >> (DOUBLE_FRACTION_BITS - format.fraction_bits);
    return *fpscr & DEFAULT_NAN ? quiet_nan : sign | quiet_nan | (uint32_t)payload;
}

static double unpack(uint32_t *fpscr, uint32_t word)
{
    return unpack_as(fpscr, single_format(*fpscr), word);
}

static uint32_t pack(uint32_t *fpscr, double value)
{
    return pack_as(fpscr, single_format(*fpscr), rounding_of(*fpscr), value);
}

/* ---- Arithmetic ---- */

/* The host's result, unless that is a NaN: then the one that Arm would choose. */
static double settle(double result, double a, double b)
{
    if (!isnan(result))
        return result;
    if (isnan(a) && (is_signalling(a) || !is_signalling(b)))
        return a;
    return isnan(b) ? b : from_bits(DOUBLE_INVALID);
}

static double add(uint32_t fpscr, double a, double b)
{
    const double sum = a + b;
    if (!isfinite(sum))
        return settle(sum, a, b);
    if (sum == 0)
        return rounding_of(fpscr) == TO_MINUS_INFINITY ? -(-a - b) : sum;
    const double part_of_b = sum - a; /* Knuth's TwoSum */
    const double error = (a - (sum - part_of_b)) + (b - part_of_b);
    if (error == 0 || (bits_of(sum) & 1))
        return sum;
    return from_bits((error < 0) == (sum < 0) ? bits_of(sum) + 1 : bits_of(sum) - 1);
}

static double divide(uint32_t *fpscr, double a, double b)
{
    if (b == 0 && isfinite(a) && a != 0)
        *fpscr |= DIVISION_BY_ZERO;
    return settle(a / b, a, b);
}

static inline uint32_t with_order(uint32_t fpscr, double a, double b)
{
    enum { LESS = 0x8, EQUAL = 0x6, GREATER = 0x2, UNORDERED = 0x3 };
    const uint32_t flags = a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED;
    return (fpscr & 0x0fffffff) | flags << 28;
}

static void compare(uint32_t *fpscr, double a, double b, bool signals)
{
    if (is_signalling(a) || is_signalling(b) || (signals && isunordered(a, b)))
        *fpscr |= INVALID;
    *fpscr = with_order(*fpscr, a, b);
}

static uint64_t exact_product(uint32_t fpscr, uint32_t a, uint32_t b)
{
    fpscr &= ~(uint32_t)INPUT_DENORMAL;
    const double x = unpack(&fpscr, a);
    const double y = unpack(&fpscr, b);
    return bits_of(settle(x * y, x, y)) | (fpscr >> ROUNDING_SHIFT & 0xf) << 1 |
           ((fpscr & INPUT_DENORMAL) != 0);
}

static uint32_t fused_add(uint32_t *fpscr, uint64_t product, uint32_t addend)
{
    *fpscr = (uint32_t)(product >> 1 & 0xf) << ROUNDING_SHIFT | (product & 1 ? INPUT_DENORMAL : 0);
    const double first = unpack(fpscr, addend);
    return pack(fpscr, add(*fpscr, first, from_bits(product >> SPARE_BITS << SPARE_BITS)));
}

/* ---- Fixed point and integers ---- */

static uint32_t to_fixed(uint32_t *fpscr, uint32_t function, double value)
{
    static double (*const rounders[])(double) = { nearbyint, ceil, floor, trunc };
    const int bits = function & FPU_16_BITS ? 16 : 32;
    const double lowest = function & FPU_SIGNED ? -power_of_two(bits - 1) : 0;
    const double highest = lowest + power_of_two(bits) - 1;
    const double scaled = value * power_of_two((int)(function >> FPU_FRACTION_BITS_SHIFT));
    const double whole =
        rounders[function & FPU_OWN_ROUNDING ? TO_ZERO : rounding_of(*fpscr)](scaled);
    if (isnan(whole) || whole < lowest || whole > highest)
        *fpscr |= INVALID;
    else if (whole != scaled)
        *fpscr |= INEXACT;
    return isnan(whole) ? 0 : (uint32_t)(int64_t)CLAMP(whole, lowest, highest);
}

static uint32_t from_fixed(uint32_t *fpscr, uint32_t function, uint32_t word)
{
    const double whole = function & FPU_16_BITS
                             ? (function & FPU_SIGNED ? (double)(int16_t)word : (uint16_t)word)
                             : (function & FPU_SIGNED ? (double)(int32_t)word : word);
    return pack_as(fpscr, single_format(*fpscr),
                   function & FPU_OWN_ROUNDING ? TO_NEAREST : rounding_of(*fpscr),
                   whole * power_of_two(-(int)(function >> FPU_FRACTION_BITS_SHIFT)));
}

static uint32_t on_singles(uint32_t *fpscr, uint32_t function, double a, double b)
{
    switch (function & FPU_FUNCTION_MASK) {
    case FPU_ADD:
        return pack(fpscr, add(*fpscr, a, b));
    case FPU_SUBTRACT:
        return pack(fpscr, add(*fpscr, a, isnan(b) ? b : -b));
    case FPU_MULTIPLY:
        return pack(fpscr, settle(a * b, a, b));
    case FPU_DIVIDE:
        return pack(fpscr, divide(fpscr, a, b));
    case FPU_SQUARE_ROOT:
        return pack(fpscr, settle(sqrt(a), a, b));
    case FPU_TO_FIXED:
        return to_fixed(fpscr, function, a);
    case FPU_TO_HALF:
        return pack_as(fpscr, half_format(*fpscr), rounding_of(*fpscr), a);
    default:
        compare(fpscr, a, b, (function & FPU_SIGNALS) != 0);
        return 0;
    }
}

G_GNUC_NO_INLINE static uint32_t in_full(uint32_t function, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t fpscr = c;
    uint32_t result = 0;
    switch (function & FPU_FUNCTION_MASK) {
    case FPU_PRODUCT_HIGH:
        return (uint32_t)(exact_product(c, a, b) >> 32);
    case FPU_PRODUCT_LOW:
        return (uint32_t)exact_product(c, a, b);
    case FPU_FUSED_ADD:
        result = fused_add(&fpscr, (uint64_t)a << 32 | b, c);
        break;
    case FPU_FROM_FIXED:
        result = from_fixed(&fpscr, function, a);
        break;
    case FPU_FROM_HALF:
        result = pack(&fpscr, unpack_as(&fpscr, half_format(c), a & 0xffff));
        break;
    default: {
        const double first = unpack(&fpscr, a);
        result = on_singles(&fpscr, function, first, unpack(&fpscr, b));
    }
    }
    return function & FPU_STATUS ? fpscr : result;
}

typedef union {
    uint32_t bits;
    float value;
} Single;

/* In the default mode, a finite result is the host's. It can only be inexact or underflow, and a
 * program that does any real arithmetic has long since noted the first. */
G_ALWAYS_INLINE static inline uint32_t from_host(uint32_t function, uint32_t a, uint32_t b,
                                                 uint32_t c, float result, bool may_underflow)
{
    const bool nothing_new = !may_underflow || fabsf(result) > FLT_MIN || (c & UNDERFLOWED);
    if ((c & (FLUSH_TO_ZERO | 3 << ROUNDING_SHIFT | INEXACT)) != INEXACT || !isfinite(result) ||
        !nothing_new)
        return in_full(function, a, b, c);
    return function & FPU_STATUS ? c : (Single){ .value = result }.bits;
}

G_GNUC_NO_INLINE static uint32_t root_on_host(uint32_t function, uint32_t a, uint32_t b, uint32_t c)
{
    const float x = (Single){ a }.value;
    return x > 0 ? from_host(function, a, b, c, sqrtf(x), false) : in_full(function, a, b, c);
}

G_GNUC_NO_INLINE static uint32_t fused_on_host(uint32_t function, uint32_t high, uint32_t low,
                                               uint32_t addend)
{
    if (low % (1 << SPARE_BITS) != 0)
        return in_full(function, high, low, addend);
    const double sum = add(0, (Single){ addend }.value, from_bits((uint64_t)high << 32 | low));
    if (!(fabs(sum) >= FLT_MIN && fabs(sum) <= FLT_MAX))
        return in_full(function, high, low, addend);
    const Single result = { .value = (float)sum };
    return function & FPU_STATUS ? (result.value != sum ? INEXACT : 0) : result.bits;
}

/* It leaves all that needs a stack frame to tail calls. */
uint32_t thumb_fpu(uint32_t function, uint32_t a, uint32_t b, uint32_t c)
{
    const float x = (Single){ a }.value;
    const float y = (Single){ b }.value;
    switch (function & FPU_FUNCTION_MASK) {
    case FPU_ADD:
        return from_host(function, a, b, c, x + y, false);
    case FPU_SUBTRACT:
        return from_host(function, a, b, c, x - y, false);
    case FPU_MULTIPLY:
        return from_host(function, a, b, c, x * y, x != 0 && y != 0);
    case FPU_DIVIDE:
        return from_host(function, a, b, c, x / y, x != 0);
    case FPU_SQUARE_ROOT:
        return root_on_host(function, a, b, c);
    case FPU_COMPARE:
        if ((c & FLUSH_TO_ZERO) || isunordered(x, y) || !(function & FPU_STATUS))
            break;
        return with_order(c, x, y);
    case FPU_PRODUCT_HIGH:
    case FPU_PRODUCT_LOW:
        if ((c >> ROUNDING_SHIFT & 0xf) != 0 || !isfinite((double)x * y))
            break;
        return (uint32_t)(bits_of((double)x * y) >>
                          ((function & FPU_FUNCTION_MASK) == FPU_PRODUCT_HIGH ? 32 : 0));
    case FPU_FUSED_ADD:
        return fused_on_host(function, a, b, c);
    default:
        break;
    }
    return in_full(function, a, b, c);
}
