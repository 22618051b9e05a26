/* Multiplies, divides, and packed and saturating arithmetic. */
#include "isa/thumb/lift.h"
#include "isa/thumb/packed.h"

/* ---- Packed and saturating arithmetic ---- */

static uint32_t signedness(const ThumbFields *fields)
{
    return thumb_has(fields, ROW_SIGNED) ? PACKED_SIGNED : 0;
}

static Reg saturating(Lift *lift, bool subtracts, Reg a, Reg b)
{
    const Reg result = lift_temp(lift);
    lift_pure(lift, result, subtracts ? PACKED_SATURATED_DIFFERENCE : PACKED_SATURATED_SUM, a, b,
              REG_ZERO);
    lift_note_saturation(lift, lift_op(lift, subtracts ? OP_SUB : OP_ADD, reg(a), reg(b)),
                         reg(result));
    return result;
}

static void pack_halves(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const uint32_t from_n = fields->shift == SHIFT_LSL ? 0xffff : 0xffff0000;
    const Operand other = lift_op(lift, OP_AND, lift_shifted(lift), imm(~from_n));
    lift_set(lift, fields->d, OP_OR, lift_op(lift, OP_AND, reg(fields->n), imm(from_n)), other);
}

static void parallel(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const uint32_t options = (fields->e << 3 | fields->f) << PACKED_OPTION_SHIFT;
    if ((fields->f & 3) == 0) /* neither saturating nor halving */
        lift_pure(lift, THUMB_GE, PACKED_PARALLEL_GE | options, fields->n, fields->m, REG_ZERO);
    lift_pure(lift, fields->d, PACKED_PARALLEL | options, fields->n, fields->m, REG_ZERO);
}

static void saturate_halves(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const Reg result = lift_temp(lift);
    lift_pure(lift, result,
              PACKED_SATURATE | signedness(fields) | fields->imm << PACKED_OPTION_SHIFT, fields->m,
              REG_ZERO, REG_ZERO);
    lift_note_saturation(lift, reg(fields->m), reg(result));
    lift_move(lift, fields->d, reg(result));
}

void lift_packed(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    switch (fields->row->operation) {
    case THUMB_EXTEND16:
        lift_pure(lift, fields->d, PACKED_ADD_BYTES | signedness(fields), fields->n,
                  lift_op(lift, OP_ROR, reg(fields->m), imm(8 * fields->e)).reg, REG_ZERO);
        break;
    case THUMB_SATURATE16:
        saturate_halves(lift);
        break;
    case THUMB_PKH:
        pack_halves(lift);
        break;
    case THUMB_PARALLEL:
        parallel(lift);
        break;
    case THUMB_QADD: {
        const Reg second = fields->f ? saturating(lift, false, fields->n, fields->n) : fields->n;
        lift_move(lift, fields->d, reg(saturating(lift, fields->e, fields->m, second)));
        break;
    }
    case THUMB_SEL:
        lift_pure(lift, fields->d, PACKED_SELECT, fields->n, fields->m, THUMB_GE);
        break;
    default: /* THUMB_USAD8 */
        lift_pure(lift, fields->d, PACKED_DIFFERENCES, fields->n, fields->m, fields->a);
    }
}

/* ---- Multiplies ---- */

typedef struct {
    Operand low, high;
} Pair;

static Operand half(Lift *lift, Reg word, bool top)
{
    return lift_op(lift, top ? OP_SAR : OP_SEXT, reg(word), imm(16));
}

static Operand multiply_halves(Lift *lift, bool top_of_n, bool top_of_m)
{
    const Operand product = half(lift, lift->fields->n, top_of_n);
    lift_set(lift, product.reg, OP_MUL, product, half(lift, lift->fields->m, top_of_m));
    return product;
}

static Pair multiply_long(Lift *lift, bool is_signed)
{
    const Operand n = reg(lift->fields->n);
    const Operand m = reg(lift->fields->m);
    const Operand low = lift_op(lift, OP_MUL, n, m);
    return (Pair){ low, lift_op(lift, is_signed ? OP_MULH : OP_MULHU, n, m) };
}

/* Adds a word to a pair of temporaries. */
static void add_to_pair(Lift *lift, Pair sum, Operand word)
{
    lift_set(lift, sum.low.reg, OP_ADD, sum.low, word);
    lift_set(lift, sum.high.reg, OP_ADD, sum.high, lift_op(lift, OP_LTU, sum.low, word));
}

static Pair sign_extended(Lift *lift, Operand word)
{
    return (Pair){ word, lift_op(lift, OP_SAR, word, imm(31)) };
}

static void accumulate_long(Lift *lift, Pair addend)
{
    const Reg low = lift->fields->t;
    const Reg high = lift->fields->u;
    lift_set(lift, low, OP_ADD, reg(low), addend.low);
    lift_set(lift, high, OP_ADD, reg(high), addend.high);
    lift_set(lift, high, OP_ADD, reg(high), lift_op(lift, OP_LTU, reg(low), addend.low));
}

static void write_long(Lift *lift, Pair result)
{
    lift_move(lift, lift->fields->t, result.low);
    lift_move(lift, lift->fields->u, result.high);
}

/* d = first + second + a, which wraps but sets Q if it does. */
static void accumulate(Lift *lift, Operand first, Operand second)
{
    const ThumbFields *fields = lift->fields;
    if (second.reg == REG_ZERO && fields->a == THUMB_NO_REG) {
        lift_move(lift, fields->d, first);
        return;
    }
    const Reg saturated = lift_temp(lift);
    lift_pure(lift, saturated, PACKED_SATURATED_SUM, first.reg, second.reg, fields->a);
    lift_set(lift, fields->d, OP_ADD, lift_op(lift, OP_ADD, first, second), reg(fields->a));
    lift_note_saturation(lift, reg(fields->d), reg(saturated));
}

static void multiply_dual(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const Operand first = multiply_halves(lift, false, fields->f);
    const Operand second = multiply_halves(lift, true, !fields->f);
    if (thumb_has(fields, ROW_DOWN))
        lift_set(lift, second.reg, OP_SUB, imm(0), second);
    if (fields->row->operation == THUMB_MUL_DUAL) {
        accumulate(lift, first, second);
    } else {
        accumulate_long(lift, sign_extended(lift, first));
        accumulate_long(lift, sign_extended(lift, second));
    }
}

static void multiply_top(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const Pair product = multiply_long(lift, true);
    const Operand rounding = imm(fields->f << 31);
    if (thumb_has(fields, ROW_DOWN)) {
        const Operand borrow = lift_op(lift, OP_LTU, rounding, product.low);
        lift_set(lift, fields->d, OP_SUB, lift_op(lift, OP_SUB, reg(fields->a), product.high),
                 borrow);
        return;
    }
    if (fields->f)
        add_to_pair(lift, product, rounding);
    lift_set(lift, fields->d, OP_ADD, product.high, reg(fields->a));
}

static void multiply_word(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const Operand n = reg(fields->n);
    const Operand m = reg(fields->m);
    if (fields->a == THUMB_NO_REG)
        lift_set(lift, fields->d, OP_MUL, n, m);
    else
        lift_set(lift, fields->d, thumb_has(fields, ROW_DOWN) ? OP_SUB : OP_ADD, reg(fields->a),
                 lift_op(lift, OP_MUL, n, m));
    if (fields->sets_flags)
        lift_set_nz(lift, fields->d);
}

/* Dividing by zero gives zero, as it does while CCR.DIV_0_TRP is clear. */
static void divide(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const Operand quotient = lift_op(lift, thumb_has(fields, ROW_SIGNED) ? OP_DIV : OP_DIVU,
                                     reg(fields->n), reg(fields->m));
    lift_select(lift, fields->d, reg(fields->m), quotient, imm(0));
}

static void classify(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const ThumbOperation operation = fields->row->operation;
    const bool is_long = fields->u != THUMB_NO_REG;
    lift_require(lift, !is_long || fields->t != fields->u);
    lift->insn->timing_class = operation == THUMB_DIV ? CLASS_DIVIDE
                               : is_long              ? CLASS_MULTIPLY_HIGH
                                                      : CLASS_MULTIPLY;
    if (operation == THUMB_DIV || operation == THUMB_MULL || operation == THUMB_MLAL) {
        lift->insn->timed_operands[0] = fields->n;
        lift->insn->timed_operands[1] = fields->m;
    }
}

void lift_multiply(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    classify(lift);
    switch (fields->row->operation) {
    case THUMB_MUL:
    case THUMB_MLA:
        multiply_word(lift);
        break;
    case THUMB_MULL:
        write_long(lift, multiply_long(lift, thumb_has(fields, ROW_SIGNED)));
        break;
    case THUMB_MLAL:
        accumulate_long(lift, multiply_long(lift, thumb_has(fields, ROW_SIGNED)));
        break;
    case THUMB_UMAAL: {
        const Pair sum = multiply_long(lift, false);
        add_to_pair(lift, sum, reg(fields->t));
        add_to_pair(lift, sum, reg(fields->u));
        write_long(lift, sum);
        break;
    }
    case THUMB_MUL_HALVES:
        accumulate(lift, multiply_halves(lift, fields->e, fields->f), reg(REG_ZERO));
        break;
    case THUMB_MUL_WORD_HALF: {
        const Operand factor = lift_op(lift, OP_SHL, half(lift, fields->m, fields->f), imm(16));
        accumulate(lift, lift_op(lift, OP_MULH, reg(fields->n), factor), reg(REG_ZERO));
        break;
    }
    case THUMB_MUL_DUAL:
    case THUMB_MLAL_DUAL:
        multiply_dual(lift);
        break;
    case THUMB_MUL_TOP:
        multiply_top(lift);
        break;
    case THUMB_MLAL_HALVES:
        accumulate_long(lift, sign_extended(lift, multiply_halves(lift, fields->e, fields->f)));
        break;
    default:
        divide(lift);
    }
}
