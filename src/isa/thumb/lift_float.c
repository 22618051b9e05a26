/* The FPU's moves and arithmetic. Its loads and stores are in lift_memory.c. */
#include "isa/thumb/fpu.h"
#include "isa/thumb/lift.h"

#define SIGN_BIT UINT32_C(0x80000000)

/* The status goes first: it leaves alone the bits of FPSCR that the result depends on. */
static void compute(Lift *lift, Reg dst, uint32_t function, Reg a, Reg b)
{
    lift_pure(lift, THUMB_FPSCR, function | FPU_STATUS, a, b, THUMB_FPSCR);
    lift_pure(lift, dst, function, a, b, THUMB_FPSCR);
}

static Reg negated_if(Lift *lift, bool negates, Reg value)
{
    return negates ? lift_op(lift, OP_XOR, reg(value), imm(SIGN_BIT)).reg : value;
}

static void multiply(Lift *lift, bool accumulates)
{
    const ThumbFields *fields = lift->fields;
    const Reg product = lift_temp(lift);
    compute(lift, product, FPU_MULTIPLY, fields->sn, fields->sm);
    const Reg term = negated_if(lift, fields->f, product);
    if (accumulates)
        compute(lift, fields->sd, FPU_ADD, negated_if(lift, fields->e, fields->sd), term);
    else
        lift_move(lift, fields->sd, reg(term));
}

static void multiply_fused(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const Reg factor = negated_if(lift, fields->f, fields->sn);
    const Reg addend = negated_if(lift, fields->e, fields->sd);
    const Reg high = lift_temp(lift);
    const Reg low = lift_temp(lift);
    const Reg raised = lift_temp(lift);
    lift_pure(lift, high, FPU_PRODUCT_HIGH, factor, fields->sm, THUMB_FPSCR);
    lift_pure(lift, low, FPU_PRODUCT_LOW, factor, fields->sm, THUMB_FPSCR);
    lift_pure(lift, raised, FPU_FUSED_ADD | FPU_STATUS, high, low, addend);
    lift_set(lift, THUMB_FPSCR, OP_OR, reg(THUMB_FPSCR), reg(raised));
    lift_pure(lift, fields->sd, FPU_FUSED_ADD, high, low, addend);
}

/* VFPExpandImm. */
static uint32_t expand_immediate(uint32_t imm8)
{
    return (imm8 & 0x80) << 24 | (imm8 & 0x40 ? 0x3e000000 : 0x40000000) | (imm8 & 0x3f) << 19;
}

static void move_core(Lift *lift, Reg core, Reg single)
{
    if (thumb_has(lift->fields, ROW_OUTWARD))
        lift_move(lift, core, reg(single));
    else
        lift_move(lift, single, reg(core));
}

static void move_pair(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    lift_require(lift, fields->sm + 1 < REG_ARCH_COUNT &&
                           (fields->t != fields->u || !thumb_has(fields, ROW_OUTWARD)));
    move_core(lift, fields->t, fields->sm);
    move_core(lift, fields->u, (Reg)(fields->sm + 1));
}

static void convert_half(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const uint32_t position = 16 * fields->e;
    if (!thumb_has(fields, ROW_OUTWARD)) {
        compute(lift, fields->sd, FPU_FROM_HALF,
                lift_op(lift, OP_SHR, reg(fields->sm), imm(position)).reg, REG_ZERO);
        return;
    }
    const Reg half = lift_temp(lift);
    compute(lift, half, FPU_TO_HALF, fields->sm, REG_ZERO);
    const Operand kept = lift_op(lift, OP_AND, reg(fields->sd), imm(~(0xffffU << position)));
    lift_set(lift, fields->sd, OP_OR, kept, lift_op(lift, OP_SHL, reg(half), imm(position)));
}

static uint32_t conversion(const ThumbFields *fields)
{
    return thumb_has(fields, ROW_OUTWARD) ? FPU_TO_FIXED : FPU_FROM_FIXED;
}

static void convert_fixed(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const uint32_t fraction_bits = thumb_fraction_bits(fields);
    lift_require(lift, fraction_bits <= 32);
    compute(lift, fields->sd,
            conversion(fields) | FPU_OWN_ROUNDING | (fields->e ? 0 : FPU_SIGNED) |
                (fields->f ? 0 : FPU_16_BITS) | fraction_bits << FPU_FRACTION_BITS_SHIFT,
            fields->sd, REG_ZERO);
}

void lift_float(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const bool has_m = fields->m != THUMB_NO_REG;
    lift->insn->timing_class = CLASS_FLOAT;
    switch (fields->row->operation) {
    case THUMB_VMOV:
        lift_move(lift, fields->sd, has_m ? reg(fields->sm) : imm(expand_immediate(fields->imm)));
        break;
    case THUMB_VMOV_CORE:
        move_core(lift, fields->t, fields->sn);
        break;
    case THUMB_VMOV_PAIR:
        move_pair(lift);
        break;
    case THUMB_VMRS:
        if (fields->sets_flags)
            lift_unpack_flags(lift, THUMB_FPSCR);
        else
            lift_move(lift, fields->t, reg(THUMB_FPSCR));
        break;
    case THUMB_VMSR:
        lift_set(lift, THUMB_FPSCR, OP_AND, reg(fields->t), imm(FPSCR_WRITABLE));
        break;
    case THUMB_VABS:
        lift_set(lift, fields->sd, OP_AND, reg(fields->sm), imm(~SIGN_BIT));
        break;
    case THUMB_VNEG:
        lift_set(lift, fields->sd, OP_XOR, reg(fields->sm), imm(SIGN_BIT));
        break;
    case THUMB_VCMP:
        lift_pure(lift, THUMB_FPSCR, FPU_COMPARE | FPU_STATUS | (fields->e ? FPU_SIGNALS : 0),
                  fields->sd, has_m ? fields->sm : REG_ZERO, THUMB_FPSCR);
        break;
    case THUMB_VADD:
        compute(lift, fields->sd, FPU_ADD, fields->sn, fields->sm);
        break;
    case THUMB_VSUB:
        compute(lift, fields->sd, FPU_SUBTRACT, fields->sn, fields->sm);
        break;
    case THUMB_VMUL:
    case THUMB_VMLA:
        multiply(lift, fields->row->operation == THUMB_VMLA);
        break;
    case THUMB_VFMA:
        multiply_fused(lift);
        break;
    case THUMB_VDIV:
        compute(lift, fields->sd, FPU_DIVIDE, fields->sn, fields->sm);
        break;
    case THUMB_VSQRT:
        compute(lift, fields->sd, FPU_SQUARE_ROOT, fields->sm, REG_ZERO);
        break;
    case THUMB_VCVT_INTEGER:
        compute(lift, fields->sd,
                conversion(fields) | (fields->e ? FPU_SIGNED : 0) |
                    (fields->f ? FPU_OWN_ROUNDING : 0),
                fields->sm, REG_ZERO);
        break;
    case THUMB_VCVT_FIXED:
        convert_fixed(lift);
        break;
    default:
        convert_half(lift);
    }
}
