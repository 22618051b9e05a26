/* Data processing. Flags come from comparisons of the operands wherever that is exact, since the
 * value analysis can then learn about those operands from a branch. */
#include "isa/thumb/lift.h"
#include "isa/thumb/packed.h"

#define SIGN_BIT UINT32_C(0x80000000)

static const Op shift_ops[] = { OP_SHL, OP_SHR, OP_SAR, OP_ROR };

/* ---- The shifter ---- */

static void shift_by_immediate(Lift *lift, Reg dst)
{
    const ThumbFields *fields = lift->fields;
    const Operand value = reg(fields->m);
    if (fields->shift == SHIFT_RRX)
        lift_set(lift, dst, OP_OR, lift_op(lift, OP_SHR, value, imm(1)),
                 lift_op(lift, OP_SHL, reg(THUMB_C), imm(31)));
    else if (fields->shift == SHIFT_LSR && fields->amount == 32)
        lift_set(lift, dst, OP_AND, value, imm(0));
    else
        lift_set(lift, dst, shift_ops[fields->shift], value, imm(MIN(fields->amount, 31)));
}

static bool is_shifted(const ThumbFields *fields)
{
    return fields->m != THUMB_NO_REG && (fields->shift != SHIFT_LSL || fields->amount != 0);
}

Operand lift_shifted(Lift *lift)
{
    if (!is_shifted(lift->fields))
        return lift_source(lift, lift->fields->m);
    const Reg temp = lift_temp(lift);
    shift_by_immediate(lift, temp);
    return reg(temp);
}

static Operand second_operand(Lift *lift)
{
    return lift->fields->m == THUMB_NO_REG ? imm(lift->fields->imm) : lift_shifted(lift);
}

/* C takes the last bit shifted out of the second operand, if there is one. */
static void set_shifter_carry(Lift *lift, Reg dst)
{
    const ThumbFields *fields = lift->fields;
    if (fields->imm_rotated) {
        lift_move(lift, dst, imm(fields->imm >> 31));
    } else if (is_shifted(fields)) {
        const uint32_t bit = fields->shift == SHIFT_LSL   ? 32 - fields->amount
                             : fields->shift == SHIFT_RRX ? 0
                                                          : fields->amount - 1;
        const Operand value = reg(fields->m);
        if (bit == 31)
            lift_set(lift, dst, OP_LT, value, reg(REG_ZERO));
        else
            lift_set(lift, dst, OP_AND, bit == 0 ? value : lift_op(lift, OP_SHR, value, imm(bit)),
                     imm(1));
    }
}

/* Shifts m by any amount, of which the operators would take only five bits. */
static void shift_by(Lift *lift, Reg dst, Operand amount)
{
    const ThumbShift shift = lift->fields->shift;
    const Operand value = reg(lift->fields->m);
    if (shift == SHIFT_ROR) {
        lift_set(lift, dst, OP_ROR, value, amount);
    } else if (shift == SHIFT_ASR) {
        lift_set(lift, dst, OP_SAR, value, lift_op(lift, OP_MINU, amount, imm(31)));
    } else {
        const Operand shifted = lift_op(lift, shift_ops[shift], value, amount);
        lift_select(lift, dst, lift_op(lift, OP_LTU, amount, imm(32)), shifted, imm(0));
    }
}

static void shift_by_register(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const Operand amount = lift_op(lift, OP_AND, reg(fields->amount_reg), imm(0xff));
    if (fields->sets_flags) {
        const Reg last = lift_temp(lift); /* one step short, so that the carry is at its edge */
        shift_by(lift, last, lift_op(lift, OP_SUB, amount, imm(1)));
        const Operand carry = fields->shift == SHIFT_LSL ? lift_op(lift, OP_SHR, reg(last), imm(31))
                                                         : lift_op(lift, OP_AND, reg(last), imm(1));
        lift_select(lift, THUMB_C, amount, carry, reg(THUMB_C));
    }
    shift_by(lift, fields->d, amount);
}

/* ---- Moves and logic ---- */

static void move(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    if (fields->d == THUMB_PC && thumb_has(fields, ROW_PC_OK)) {
        lift->insn->timing_class = CLASS_JUMP_REG;
        lift_jump_reg(lift, fields->m == THUMB_LR ? CONTROL_RETURN : CONTROL_JUMP_REG,
                      lift_source(lift, fields->m), 0);
        return;
    }
    if (fields->amount_reg != THUMB_NO_REG || is_shifted(fields))
        lift->insn->timing_class = CLASS_SHIFT;

    if (fields->amount_reg != THUMB_NO_REG) {
        shift_by_register(lift);
    } else if (is_shifted(fields) && fields->shift != SHIFT_RRX) {
        if (fields->sets_flags)
            set_shifter_carry(lift, THUMB_C);
        shift_by_immediate(lift, fields->d);
    } else {
        const Operand value = second_operand(lift);
        if (fields->sets_flags)
            set_shifter_carry(lift, THUMB_C);
        lift_move(lift, fields->d, value);
    }
    if (fields->sets_flags)
        lift_set_nz(lift, fields->d);
}

static Reg destination(Lift *lift)
{
    return lift->fields->d == THUMB_NO_REG ? lift_temp(lift) : lift->fields->d;
}

static void logic(Lift *lift, Op op, Operand first, bool invert_second)
{
    Operand second = second_operand(lift);
    if (lift->fields->sets_flags)
        set_shifter_carry(lift, THUMB_C);
    if (invert_second)
        second = lift_op(lift, OP_XOR, second, imm(UINT32_MAX));
    const Reg dst = destination(lift);
    if (first.reg == REG_IMM)
        lift_set(lift, dst, op, second, first);
    else
        lift_set(lift, dst, op, first, second);
    if (lift->fields->sets_flags)
        lift_set_nz(lift, dst);
}

/* ---- Arithmetic ---- */

static void compare(Lift *lift, Operand a, Operand b)
{
    lift_set(lift, THUMB_Z, OP_EQ, a, b);
    lift_set(lift, THUMB_C, OP_GEU, a, b);
    lift_set(lift, THUMB_L, OP_LT, a, b);
}

static void set_negative(Lift *lift, Reg result)
{
    lift_set(lift, THUMB_N, OP_LT, reg(result), reg(REG_ZERO));
}

static void subtract(Lift *lift, Operand a, Operand b)
{
    const Reg dst = destination(lift);
    if (!lift->fields->sets_flags) {
        lift_set(lift, dst, OP_SUB, a, b);
        return;
    }
    a = reg(lift_in_register(lift, a));
    compare(lift, a, b);
    lift_set(lift, dst, OP_SUB, a, b);
    set_negative(lift, dst);
}

static void add_with_flags(Lift *lift, Operand a, Operand b)
{
    const Reg dst = destination(lift);
    if (b.reg == REG_IMM && b.imm != 0 && b.imm != SIGN_BIT) {
        compare(lift, a, imm(-b.imm));
        lift_set(lift, dst, OP_ADD, a, b);
    } else if (b.reg == REG_IMM && b.imm == 0) {
        compare(lift, a, b);
        lift_move(lift, THUMB_C, imm(0));
        lift_move(lift, dst, a);
    } else {
        /* The exact sum is negative when a <= -b - 1, which cannot overflow. */
        lift_set(lift, THUMB_L, OP_GE, lift_op(lift, OP_XOR, b, imm(UINT32_MAX)), a);
        const Operand sum = lift_op(lift, OP_ADD, a, b);
        lift_set(lift, THUMB_C, OP_LTU, sum, a);
        lift_move(lift, dst, sum);
        lift_set(lift, THUMB_Z, OP_EQ, reg(dst), reg(REG_ZERO));
    }
    set_negative(lift, dst);
}

static void add(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const Operand a = lift_source(lift, fields->n);
    const Operand b = second_operand(lift);
    if (fields->d == THUMB_PC && thumb_has(fields, ROW_PC_OK)) {
        lift->insn->timing_class = CLASS_JUMP_REG;
        lift_jump_reg(lift, CONTROL_JUMP_REG, b, a.imm);
    } else if (fields->sets_flags) {
        add_with_flags(lift, a, b);
    } else {
        lift_set(lift, fields->d, OP_ADD, a, b);
    }
}

/* Adding with carry sets the flags of subtracting the complement with borrow. */
static void with_carry(Lift *lift, bool subtracts)
{
    const ThumbFields *fields = lift->fields;
    const Operand a = reg(fields->n);
    const Operand b = second_operand(lift);
    const Operand partial = lift_op(lift, subtracts ? OP_SUB : OP_ADD, a, b);
    const Operand carry = reg(THUMB_C);
    const Operand sum = lift_op(lift, OP_ADD, partial, carry);
    if (fields->sets_flags) {
        const Operand taken =
            reg(lift_in_register(lift, subtracts ? b : lift_op(lift, OP_XOR, b, imm(UINT32_MAX))));
        const Operand less = lift_op(lift, OP_LT, a, taken);
        lift_select(lift, THUMB_L, carry, less, lift_op(lift, OP_GE, taken, a));
        const Operand no_borrow = lift_op(lift, OP_GEU, a, taken);
        lift_select(lift, THUMB_C, carry, no_borrow, lift_op(lift, OP_LTU, taken, a));
    }
    lift_set(lift, fields->d, OP_ADD, sum, imm(subtracts ? UINT32_MAX : 0));
    if (fields->sets_flags) {
        lift_set(lift, THUMB_Z, OP_EQ, reg(fields->d), reg(REG_ZERO));
        set_negative(lift, fields->d);
    }
}

/* ---- Bit fields ---- */

static uint32_t low_bits(uint32_t count)
{
    return count >= 32 ? UINT32_MAX : (UINT32_C(1) << count) - 1;
}

static void set_extended(Lift *lift, Reg dst, Operand value, uint32_t bits)
{
    if (thumb_has(lift->fields, ROW_SIGNED) && bits < 32)
        lift_set(lift, dst, OP_SEXT, value, imm(bits));
    else
        lift_set(lift, dst, OP_AND, value, imm(low_bits(bits)));
}

static void extend(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const Operand value =
        fields->e == 0 ? reg(fields->m) : lift_op(lift, OP_ROR, reg(fields->m), imm(8 * fields->e));
    const Reg extended = fields->n == THUMB_NO_REG ? fields->d : lift_temp(lift);
    set_extended(lift, extended, value, 8 * fields->bytes);
    if (fields->n != THUMB_NO_REG)
        lift_set(lift, fields->d, OP_ADD, reg(fields->n), reg(extended));
}

static void extract(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const uint32_t bits = fields->imm + 1;
    lift_require(lift, fields->amount + bits <= 32);
    const Operand value = reg(fields->n);
    set_extended(lift, fields->d,
                 fields->amount == 0 ? value : lift_op(lift, OP_SHR, value, imm(fields->amount)),
                 bits);
}

static void insert(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    lift_require(lift, fields->imm >= fields->amount);
    const uint32_t mask = low_bits(fields->imm + 1) & ~low_bits(fields->amount);
    if (fields->n == THUMB_NO_REG) {
        lift_set(lift, fields->d, OP_AND, reg(fields->d), imm(~mask));
        return;
    }
    const Operand moved = lift_op(lift, OP_SHL, reg(fields->n), imm(fields->amount));
    const Operand field = lift_op(lift, OP_AND, moved, imm(mask));
    lift_set(lift, fields->d, OP_OR, lift_op(lift, OP_AND, reg(fields->d), imm(~mask)), field);
}

static void saturate(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const uint32_t highest = low_bits(fields->imm);
    const uint32_t lowest = thumb_has(fields, ROW_SIGNED) ? ~highest : 0;
    const Operand value = lift_shifted(lift);
    const Operand clamped =
        lift_op(lift, OP_MAX, lift_op(lift, OP_MIN, value, imm(highest)), imm(lowest));
    lift_note_saturation(lift, value, clamped);
    lift_move(lift, fields->d, clamped);
}

static Operand swap_bytes_in_halves(Lift *lift)
{
    const Operand value = reg(lift->fields->m);
    const Operand down = lift_op(lift, OP_AND, lift_op(lift, OP_SHR, value, imm(8)), imm(0xff00ff));
    const Operand up = lift_op(lift, OP_SHL, lift_op(lift, OP_AND, value, imm(0xff00ff)), imm(8));
    return lift_op(lift, OP_OR, down, up);
}

void lift_data(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const ThumbOperation operation = fields->row->operation;
    switch (operation) {
    case THUMB_AND:
    case THUMB_BIC:
        logic(lift, OP_AND, reg(fields->n), operation == THUMB_BIC);
        break;
    case THUMB_ORR:
    case THUMB_ORN:
        logic(lift, OP_OR, reg(fields->n), operation == THUMB_ORN);
        break;
    case THUMB_EOR:
        logic(lift, OP_XOR, reg(fields->n), false);
        break;
    case THUMB_MVN:
        logic(lift, OP_XOR, imm(UINT32_MAX), false);
        break;
    case THUMB_MOV:
        move(lift);
        break;
    case THUMB_ADD:
        add(lift);
        break;
    case THUMB_SUB:
        subtract(lift, lift_source(lift, fields->n), second_operand(lift));
        break;
    case THUMB_RSB:
        subtract(lift, second_operand(lift), reg(fields->n));
        break;
    case THUMB_ADC:
    case THUMB_SBC:
        with_carry(lift, operation == THUMB_SBC);
        break;
    case THUMB_MOVT:
        lift_set(lift, fields->d, OP_OR, lift_op(lift, OP_AND, reg(fields->d), imm(0xffff)),
                 imm(fields->imm << 16));
        break;
    case THUMB_EXTEND:
        extend(lift);
        break;
    case THUMB_EXTRACT:
        extract(lift);
        break;
    case THUMB_INSERT:
        insert(lift);
        break;
    case THUMB_SATURATE:
        saturate(lift);
        break;
    case THUMB_CLZ:
        lift_set(lift, fields->d, OP_CLZ, reg(fields->m), reg(REG_ZERO));
        break;
    case THUMB_RBIT:
        lift_pure(lift, fields->d, PACKED_REVERSE_BITS, fields->m, REG_ZERO, REG_ZERO);
        break;
    case THUMB_REV:
        lift_set(lift, fields->d, OP_ROR, swap_bytes_in_halves(lift), imm(16));
        break;
    case THUMB_REV16:
        lift_move(lift, fields->d, swap_bytes_in_halves(lift));
        break;
    default: /* THUMB_REVSH */
        lift_set(lift, fields->d, OP_SEXT, swap_bytes_in_halves(lift), imm(16));
    }
    /* These name their operand twice, and the two must agree. */
    if (operation >= THUMB_CLZ && fields->n != THUMB_NO_REG)
        lift_require(lift, fields->n == fields->m);
}
