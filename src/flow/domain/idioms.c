#include "flow/domain/idioms.h"

/* The integer floor(x * factor / 2^shift), with x read as signed or not. */
typedef struct {
    Value x;
    uint64_t factor;
    uint32_t shift;
    bool is_signed;
} Scaled;

/* The atom that a value is, if that is `op` of something and a constant. */
static const Term *by_constant(Value value, Op op)
{
    const Term *atom = value.term;
    return atom && value.offset == 0 && atom->kind == TERM_OPERATION && atom->op == op &&
                   !atom->operands[1].term
               ? atom
               : NULL;
}

static bool is_difference(Value value, Value a, Value b)
{
    Linear sum = linear_of(value);
    Linear difference = linear_difference(a, b);
    return linear_equal(&sum, &difference);
}

/* A high word of a product. Multiplication commutes, so the constant may be on either side. */
static bool read_high_product(const Term *atom, Scaled *scaled)
{
    if (atom->kind != TERM_OPERATION || (atom->op != OP_MULHU && atom->op != OP_MULH))
        return false;
    const int side = atom->operands[0].term == NULL;
    *scaled =
        (Scaled){ atom->operands[side], atom->operands[!side].offset, 32, atom->op == OP_MULH };
    return !atom->operands[!side].term;
}

/* A factor that does not fit its word is applied in part, and the rest added: to a signed high
 * word x itself, and to an unsigned one half of what that lacks of x. */
static bool read_corrected_product(Value value, Scaled *scaled)
{
    const Linear sum = linear_of(value);
    for (uint32_t i = 0; i < sum.count; i++) {
        const Value high = { sum.atoms[i], 0 };
        if (!read_high_product(high.term, scaled))
            continue;
        if (scaled->is_signed)
            return scaled->factor > INT32_MAX && is_difference(scaled->x, value, high);
        const Term *half = by_constant((Value){ sum.atoms[sum.count - 1], 0 }, OP_SHR);
        if (!half || half->operands[1].offset != 1 ||
            !is_difference((Value){ sum.atoms[sum.count - 1], 0 }, value, high) ||
            !is_difference(half->operands[0], scaled->x, high))
            return false;
        scaled->factor += (uint64_t)1 << 32;
        scaled->shift++;
        return true;
    }
    return false;
}

/* Reads `value`, taken as signed or not, as a scaled one. */
static bool read_scaled(const Knowledge *known, Value value, bool is_signed, Scaled *scaled)
{
    if (!value.term)
        return false;
    const Term *shift = by_constant(value, is_signed ? OP_SAR : OP_SHR);
    if (shift) {
        if (!read_scaled(known, shift->operands[0], is_signed, scaled))
            return false;
        scaled->shift += shift->operands[1].offset & 31;
        return true;
    }
    const Term *term = value.term;
    if (term->kind == TERM_SUM && term->count == 1 && value.offset == 0 && !is_signed) {
        /* A narrow dividend needs no high word. */
        *scaled = (Scaled){ { term->atoms[0], 0 }, term->factors[0], 0, false };
        return range_umax(knowledge_quick_range(known, scaled->x)) * scaled->factor <= UINT32_MAX;
    }
    const bool found = term->kind == TERM_SUM
                           ? read_corrected_product(value, scaled)
                           : value.offset == 0 && read_high_product(term, scaled) &&
                                 (!scaled->is_signed || scaled->factor <= INT32_MAX);
    return found &&
           (scaled->is_signed == is_signed ||
            (scaled->is_signed && range_smin(knowledge_quick_range(known, scaled->x)) >= 0));
}

/* The divisor for which it is the quotient of every x from 0 to `most`, or 0. That is so if the
 * factor's excess over 2^shift / divisor adds less than 1 / divisor. */
static uint32_t divisor_of(Scaled scaled, uint32_t most)
{
    enum { MIN_SHIFT = 8 }; /* Less is a fixed-point product, which shifts describe better. */
    if (scaled.shift < MIN_SHIFT || scaled.shift > 62 || scaled.factor < 2)
        return 0;
    const uint64_t unit = (uint64_t)1 << scaled.shift;
    const uint64_t divisor = unit / scaled.factor + 1;
    const uint64_t excess = divisor * scaled.factor - unit;
    return divisor <= INT32_MAX && excess < scaled.factor && excess <= (unit - 1) / MAX(most, 1)
               ? (uint32_t)divisor
               : 0;
}

static bool unsigned_quotient(Terms *terms, Knowledge *known, Scaled scaled, Value *result)
{
    const Range range = knowledge_quick_range(known, scaled.x);
    uint64_t divisor = divisor_of(scaled, range_umax(range));
    if (divisor == 0 || (scaled.is_signed && range_smin(range) < 0))
        return false;
    /* For an even divisor, the dividend may have been shifted first. */
    const Term *early = by_constant(scaled.x, OP_SHR);
    if (early && divisor << (early->operands[1].offset & 31) <= UINT32_MAX) {
        divisor <<= early->operands[1].offset & 31;
        scaled.x = early->operands[0];
    }
    *result = value_apply(terms, known, OP_DIVU, scaled.x, value_constant((uint32_t)divisor));
    return true;
}

static bool shifted_quotient(Terms *terms, Knowledge *known, Value value, bool is_signed,
                             uint32_t amount, Value *result)
{
    Scaled scaled;
    if (!read_scaled(known, value, is_signed, &scaled))
        return false;
    scaled.shift += amount;
    return unsigned_quotient(terms, known, scaled, result);
}

/* A narrow counter that is kept whole and truncated for each test. While it cannot wrap, it is an
 * earlier truncation plus how far it has moved since. */
static bool truncated_again(Terms *terms, const Knowledge *known, Op op, Value a, Value b,
                            Value *result)
{
    for (uint32_t i = known->count; i-- > 0;) {
        const Value earlier = { known->items[i].term, 0 };
        const Term *atom = by_constant(earlier, op);
        if (!atom || !value_equal(atom->operands[1], b) ||
            !(atom->operands[0].term->support & a.term->support))
            continue;
        Linear sum = linear_difference(a, atom->operands[0]);
        const Linear start = linear_of(earlier);
        const Range kept = range_apply(op, range_any(), range_constant(b.offset));
        if (sum.count < linear_of(a).count && linear_add(&sum, &start, 1) &&
            range_includes(kept, knowledge_sum_range(known, &sum)) &&
            linear_intern(terms, &sum, result))
            return true;
    }
    return false;
}

/* x & (x - 1) clears the lowest bit that is set, so the lowest that may be is then clear. */
static bool lowest_bit_cleared(Terms *terms, Knowledge *known, Value x, Value *result)
{
    const Range before = knowledge_quick_range(known, x);
    const uint32_t lowest = word_lowest_bit(~before.zeros);
    if (lowest == 0 || (value_flags(x) & (TERM_PROBE | TERM_FROM_STACK)))
        return false;
    Range range = range_apply(OP_AND, before, range_offset(before, UINT32_MAX));
    if (!range_meet_bits(&range, before.zeros | lowest, 0))
        return false;
    *result = value_constant(range.lo);
    if (range_is_constant(range))
        return true;
    const Value less = value_plus(x, UINT32_MAX);
    Term *atom = term_find(terms, TERM_OPERATION, OP_AND, x, less);
    if (!atom || !range_includes(atom->range, range))
        atom = term_define(terms, TERM_OPERATION, OP_AND, x, less, range, 0);
    *result = (Value){ atom, 0 };
    return true;
}

static bool masked(Terms *terms, Knowledge *known, Value a, Value b, Value *result)
{
    if (a.term == b.term)
        return (a.offset - b.offset == 1 || b.offset - a.offset == 1) &&
               lowest_bit_cleared(terms, known, a.offset - b.offset == 1 ? a : b, result);
    const uint32_t mask = b.offset;
    if (b.term || mask == 0)
        return false;
    if (!(mask & (mask + 1)))
        return truncated_again(terms, known, OP_AND, a, b, result);
    /* A quotient that is about to be multiplied is not shifted down first. */
    if ((~mask & -mask) ||
        !shifted_quotient(terms, known, a, false, (uint32_t)__builtin_ctz(mask), result))
        return false;
    *result = value_apply(terms, known, OP_MUL, *result, value_constant(-mask));
    return true;
}

static bool is_quotient(const Term *atom)
{
    return atom && atom->kind == TERM_OPERATION && (atom->op == OP_DIVU || atom->op == OP_DIV);
}

static Value remainder_of(Terms *terms, Knowledge *known, const Term *quotient)
{
    return value_apply(terms, known, quotient->op == OP_DIVU ? OP_REMU : OP_REM,
                       quotient->operands[0], quotient->operands[1]);
}

/* x / y * y */
static bool multiplied_back(Terms *terms, Knowledge *known, Value a, Value b, Value *result)
{
    if (!b.term || a.offset != 0 || !is_quotient(a.term) || !value_equal(a.term->operands[1], b))
        return false;
    const Linear sum = linear_difference(a.term->operands[0], remainder_of(terms, known, a.term));
    return linear_intern(terms, &sum, result);
}

bool idiom_of_operation(Terms *terms, Knowledge *known, Op op, Value a, Value b, Value *result)
{
    Scaled scaled;
    switch (op) {
    case OP_AND:
        return masked(terms, known, a, b, result);
    case OP_SEXT:
        return truncated_again(terms, known, op, a, b, result);
    case OP_SHR:
    case OP_SAR:
        return !b.term && shifted_quotient(terms, known, a, op == OP_SAR, b.offset & 31, result);
    case OP_MUL:
        return multiplied_back(terms, known, a, b, result) ||
               multiplied_back(terms, known, b, a, result);
    case OP_MULH:
    case OP_MULHU:
        return read_high_product(
                   &(Term){ .kind = TERM_OPERATION, .op = (uint8_t)op, .operands = { a, b } },
                   &scaled) &&
               (op == OP_MULHU || scaled.factor <= INT32_MAX) &&
               unsigned_quotient(terms, known, scaled, result);
    default:
        return false;
    }
}

/* Whether `factor` times the atom is 1 for a negative x and 0 otherwise. The product has x's sign.
 */
static bool is_sign_of(const Knowledge *known, Term *atom, uint32_t factor, Value x)
{
    const Term *sign = by_constant((Value){ atom, 0 }, factor == 1 ? OP_SHR : OP_SAR);
    Scaled scaled;
    return sign && word_magnitude(factor) == 1 && sign->operands[1].offset == 31 &&
           (value_equal(sign->operands[0], x) ||
            (read_scaled(known, sign->operands[0], true, &scaled) && scaled.is_signed &&
             scaled.factor > 0 && value_equal(scaled.x, x)));
}

/* The product rounds down, so a negative dividend's is raised by one. */
static bool signed_quotient(Terms *terms, Knowledge *known, const Linear *sum, Value *result)
{
    for (int i = 0; sum->count == 2 && sum->constant == 0 && i < 2; i++) {
        Scaled scaled;
        if (sum->factors[i] != 1 ||
            !read_scaled(known, (Value){ sum->atoms[i], 0 }, true, &scaled) || !scaled.is_signed ||
            !is_sign_of(known, sum->atoms[!i], sum->factors[!i], scaled.x))
            continue;
        const uint32_t divisor = divisor_of(scaled, INT32_MAX);
        if (divisor == 0 || divisor * scaled.factor - ((uint64_t)1 << scaled.shift) >
                                (uint64_t)1 << (scaled.shift - 31))
            return false;
        *result = value_apply(terms, known, OP_DIV, scaled.x, value_constant(divisor));
        return true;
    }
    return false;
}

/* k * x - k * d * (x / d) is k * (x % d). */
static bool with_remainder(Terms *terms, Knowledge *known, Linear sum, uint32_t index,
                           Value *result)
{
    const Term *quotient = sum.atoms[index];
    const uint32_t divisor = quotient->operands[1].offset;
    if (quotient->operands[1].term || (int32_t)divisor < 2 ||
        op_apply(OP_REM, sum.factors[index], divisor) != 0)
        return false;
    const uint32_t times = op_apply(OP_DIV, sum.factors[index], divisor);
    const Linear dividend = linear_of(quotient->operands[0]);
    const uint32_t before = sum.count;
    linear_remove(&sum, index);
    if (!linear_add(&sum, &dividend, times) || sum.count + dividend.count >= before)
        return false;
    const Linear remainder = linear_of(remainder_of(terms, known, quotient));
    return linear_add(&sum, &remainder, -times) && linear_intern(terms, &sum, result);
}

Value idiom_of_sum(Terms *terms, Knowledge *known, Value sum)
{
    const Term *term = sum.term;
    if (!term || term->kind != TERM_SUM || term->count < 2 ||
        term->atoms[term->count - 1]->kind != TERM_OPERATION)
        return sum;
    const Linear spelt = linear_of(sum);
    Value result;
    for (uint32_t i = 0; i < spelt.count; i++)
        if (is_quotient(spelt.atoms[i]) && with_remainder(terms, known, spelt, i, &result))
            return result;
    return signed_quotient(terms, known, &spelt, &result) ? result : sum;
}
