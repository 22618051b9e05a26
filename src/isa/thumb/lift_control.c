/* Branches, hints and special registers. */
#include "isa/thumb/lift.h"

/* ---- Branches ---- */

static void go_to_target(Lift *lift, Uop uop, Control control)
{
    uop.op = control == CONTROL_BRANCH ? OP_BRANCH : OP_JUMP;
    uop.imm = thumb_branch_target(lift->fields);
    lift_emit(lift, uop);
    lift->insn->target = uop.imm;
    lift->insn->control = control;
    lift->insn->timing_class = control == CONTROL_BRANCH ? CLASS_BRANCH : CLASS_JUMP;
}

static void jump(Lift *lift, Control control)
{
    go_to_target(lift, (Uop){ .dst = REG_SINK, .a = REG_ZERO, .b = REG_ZERO, .c = REG_ZERO },
                 control);
}

static void set_link(Lift *lift)
{
    lift_move(lift, THUMB_LR, imm(insn_end(lift->insn) | 1));
}

static void branch_exchange(Lift *lift, bool links)
{
    Operand target = reg(lift->fields->m);
    lift->insn->timing_class = CLASS_JUMP_REG;
    if (!links) {
        lift_jump_reg(lift, target.reg == THUMB_LR ? CONTROL_RETURN : CONTROL_JUMP_REG, target, 0);
        return;
    }
    if (target.reg == THUMB_LR)
        target = lift_op(lift, OP_ADD, target, imm(0));
    set_link(lift);
    lift_jump_reg(lift, CONTROL_CALL_REG, target, 0);
}

static void table_branch(Lift *lift)
{
    const ThumbFields *fields = lift->fields;
    const uint32_t pc = fields->address + 4;
    Operand at =
        fields->bytes == 1 ? reg(fields->m) : lift_op(lift, OP_SHL, reg(fields->m), imm(1));
    if (fields->n != THUMB_PC)
        at = lift_op(lift, OP_ADD, reg(fields->n), at);
    const Reg entry = lift_temp(lift);
    lift_emit(lift,
              (Uop){ OP_LOAD, entry, at.reg, REG_ZERO, REG_ZERO, .bytes = (uint8_t)fields->bytes,
                     .imm = fields->n == THUMB_PC ? pc : 0 });
    lift_jump_reg(lift, CONTROL_JUMP_REG, lift_op(lift, OP_SHL, reg(entry), imm(1)), pc);
    lift->insn->timing_class = CLASS_JUMP_REG;
    lift->insn->address_reads = thumb_address_registers(fields);
}

/* The condition "always" has no opposite for an "else" to take. */
static void if_then(Lift *lift)
{
    const uint32_t condition = lift->fields->imm >> 4;
    const uint32_t mask = lift->fields->imm & 0xf;
    lift_require(lift, condition < THUMB_ALWAYS ||
                           (condition == THUMB_ALWAYS && (mask & (mask - 1)) == 0));
    lift->insn->next_mode = (IsaMode)lift->fields->imm;
}

/* ---- Special registers ---- */

enum { SPECIAL_WITH_IPSR = 1, SPECIAL_WITHOUT_APSR = 4 }; /* bits of the numbers below THUMB_MSP */

static void request(Lift *lift, Reg dst, ThumbRequest kind, uint32_t number, Reg a, Reg b)
{
    lift_emit(lift,
              (Uop){ OP_SYSTEM, dst, a, b, REG_ZERO, .imm = kind | number << THUMB_REQUEST_SHIFT });
}

static void or_shifted(Lift *lift, Reg word, Operand bits, uint32_t position)
{
    lift_set(lift, word, OP_OR, reg(word), lift_op(lift, OP_SHL, bits, imm(position)));
}

static void read_status(Lift *lift, uint32_t number)
{
    const Reg word = lift->fields->d;
    if (number & SPECIAL_WITH_IPSR)
        request(lift, word, THUMB_REQUEST_READ, THUMB_IPSR, REG_ZERO, REG_ZERO);
    else
        lift_move(lift, word, imm(0));
    if (number & SPECIAL_WITHOUT_APSR)
        return;
    or_shifted(lift, word, reg(THUMB_N), 31);
    or_shifted(lift, word, reg(THUMB_Z), 30);
    or_shifted(lift, word, reg(THUMB_C), 29);
    or_shifted(lift, word, lift_op(lift, OP_XOR, reg(THUMB_N), reg(THUMB_L)), 28);
    or_shifted(lift, word, reg(THUMB_Q), 27);
    or_shifted(lift, word, reg(THUMB_GE), 16);
}

static void write_status(Lift *lift)
{
    enum { MASK_GE = 1, MASK_FLAGS = 2 };
    const ThumbFields *fields = lift->fields;
    const Operand word = reg(fields->n);
    if (fields->e & MASK_FLAGS) {
        lift_unpack_flags(lift, fields->n);
        lift_set(lift, THUMB_Q, OP_AND, lift_op(lift, OP_SHR, word, imm(27)), imm(1));
    }
    if (fields->e & MASK_GE)
        lift_set(lift, THUMB_GE, OP_AND, lift_op(lift, OP_SHR, word, imm(16)), imm(0xf));
}

/* 1 if the stack pointer of that number is the one in use. */
static Operand is_current_stack(Lift *lift, uint32_t number)
{
    return lift_op(lift, OP_EQ, reg(THUMB_ON_PSP), imm(number == THUMB_PSP));
}

static void write_stack_pointer(Lift *lift, uint32_t number)
{
    const Operand value = lift_op(lift, OP_AND, reg(lift->fields->n), imm(~UINT32_C(3)));
    const Operand current = is_current_stack(lift, number);
    lift_select(lift, THUMB_SP, current, value, reg(THUMB_SP));
    lift_select(lift, THUMB_OTHER_SP, current, reg(THUMB_OTHER_SP), value);
}

static void write_control(Lift *lift)
{
    const Reg on_psp = lift_temp(lift);
    request(lift, on_psp, THUMB_REQUEST_WRITE, THUMB_CONTROL, lift->fields->n, REG_ZERO);
    const Operand switches = lift_op(lift, OP_NE, reg(on_psp), reg(THUMB_ON_PSP));
    const Operand old_sp = lift_op(lift, OP_ADD, reg(THUMB_SP), imm(0));
    lift_select(lift, THUMB_SP, switches, reg(THUMB_OTHER_SP), old_sp);
    lift_select(lift, THUMB_OTHER_SP, switches, old_sp, reg(THUMB_OTHER_SP));
    lift_set(lift, THUMB_ON_PSP, OP_NE, reg(on_psp), reg(REG_ZERO));
}

static bool is_special_register(uint32_t number)
{
    return (number <= THUMB_PSP && number != SPECIAL_WITHOUT_APSR) ||
           (number >= THUMB_PRIMASK && number <= THUMB_CONTROL);
}

static void read_special(Lift *lift)
{
    const uint32_t number = lift->fields->imm;
    lift_require(lift, is_special_register(number));
    if (number < THUMB_MSP)
        read_status(lift, number);
    else if (number <= THUMB_PSP)
        lift_select(lift, lift->fields->d, is_current_stack(lift, number), reg(THUMB_SP),
                    reg(THUMB_OTHER_SP));
    else
        request(lift, lift->fields->d, THUMB_REQUEST_READ, number, REG_ZERO, REG_ZERO);
}

static void write_special(Lift *lift)
{
    const uint32_t number = lift->fields->imm;
    lift_require(lift, is_special_register(number) && lift->fields->e != 0);
    if (number < SPECIAL_WITHOUT_APSR)
        write_status(lift);
    else if (number == THUMB_MSP || number == THUMB_PSP)
        write_stack_pointer(lift, number);
    else if (number == THUMB_CONTROL)
        write_control(lift);
    else if (number >= THUMB_PRIMASK)
        request(lift, REG_SINK, THUMB_REQUEST_WRITE, number, lift->fields->n, REG_ZERO);
}

static void change_masks(Lift *lift)
{
    enum { AFFECTS_FAULTS = 1, AFFECTS_INTERRUPTS = 2 };
    const ThumbFields *fields = lift->fields;
    const uint32_t affects = thumb_has(fields, THUMB_V7) ? fields->f : AFFECTS_INTERRUPTS;
    const Reg value = lift_in_register(lift, imm(fields->e));
    lift_require(lift, affects != 0);
    if (affects & AFFECTS_INTERRUPTS)
        request(lift, REG_SINK, THUMB_REQUEST_WRITE, THUMB_PRIMASK, value, REG_ZERO);
    if (affects & AFFECTS_FAULTS)
        request(lift, REG_SINK, THUMB_REQUEST_WRITE, THUMB_FAULTMASK, value, REG_ZERO);
}

/* ---- The rest ---- */

static void call_system(Lift *lift, ThumbRequest kind, Control control)
{
    if (kind == THUMB_REQUEST_SEMIHOST)
        request(lift, 0, kind, 0, 0, 1); /* r0 and r1 in, r0 out */
    else
        request(lift, REG_SINK, kind, 0, REG_ZERO, REG_ZERO);
    lift->insn->control = control;
    lift->insn->timing_class = CLASS_SYSTEM;
}

void lift_control(Lift *lift)
{
    enum { SEMIHOSTING_BKPT = 0xab };
    const ThumbFields *fields = lift->fields;
    const ThumbOperation operation = fields->row->operation;
    if (operation == THUMB_CPS || operation == THUMB_MRS || operation == THUMB_MSR)
        lift->insn->timing_class = CLASS_SYSTEM_REGISTER;
    switch (operation) {
    case THUMB_B:
        if (fields->condition == THUMB_ALWAYS)
            jump(lift, CONTROL_JUMP);
        else
            go_to_target(lift, lift_condition(lift), CONTROL_BRANCH);
        break;
    case THUMB_BL:
        set_link(lift);
        jump(lift, CONTROL_CALL);
        break;
    case THUMB_BX:
    case THUMB_BLX:
        branch_exchange(lift, operation == THUMB_BLX);
        break;
    case THUMB_CBZ:
        go_to_target(lift,
                     (Uop){ OP_BRANCH, REG_SINK, fields->n, REG_ZERO, REG_ZERO,
                            .test = fields->e ? OP_NE : OP_EQ },
                     CONTROL_BRANCH);
        break;
    case THUMB_TB:
        table_branch(lift);
        break;
    case THUMB_IT:
        if_then(lift);
        break;
    case THUMB_WFI:
        call_system(lift, THUMB_REQUEST_WFI, CONTROL_SERVICE);
        break;
    case THUMB_WFE:
        call_system(lift, THUMB_REQUEST_WFE, CONTROL_SERVICE);
        break;
    case THUMB_SEV:
        call_system(lift, THUMB_REQUEST_SEV, CONTROL_NEXT);
        break;
    case THUMB_SVC:
        call_system(lift, THUMB_REQUEST_SVC, CONTROL_SERVICE);
        break;
    case THUMB_BKPT:
        if (fields->imm == SEMIHOSTING_BKPT)
            call_system(lift, THUMB_REQUEST_SEMIHOST, CONTROL_SERVICE);
        else
            call_system(lift, THUMB_REQUEST_BREAKPOINT, CONTROL_FAULT);
        break;
    case THUMB_UDF:
        call_system(lift, THUMB_REQUEST_UNDEFINED, CONTROL_FAULT);
        break;
    case THUMB_BARRIER:
        lift->insn->timing_class = CLASS_FENCE;
        break;
    case THUMB_ISB:
        lift->insn->timing_class = CLASS_FENCE_CODE;
        break;
    case THUMB_CPS:
        change_masks(lift);
        break;
    case THUMB_MRS:
        read_special(lift);
        break;
    case THUMB_MSR:
        write_special(lift);
        break;
    default: /* THUMB_NOP */
        break;
    }
}
