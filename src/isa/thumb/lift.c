#include "isa/thumb/lift.h"

#include <assert.h>

/* ---- Micro-operations ---- */

void lift_require(Lift *lift, bool predictable)
{
    lift->unpredictable |= !predictable;
}

void lift_emit(Lift *lift, Uop uop)
{
    assert(lift->count < LIFT_MAX_UOPS);
    lift_require(lift, uop.dst != THUMB_PC && uop.a != THUMB_PC && uop.b != THUMB_PC &&
                           uop.c != THUMB_PC);
    lift->uops[lift->count++] = uop;
}

Reg lift_temp(Lift *lift)
{
    assert(lift->next_temp < REG_SINK);
    return lift->next_temp++;
}

Reg lift_in_register(Lift *lift, Operand value)
{
    if (value.reg != REG_IMM)
        return value.reg;
    if (value.imm == 0)
        return REG_ZERO;
    const Reg temp = lift_temp(lift);
    lift_move(lift, temp, value);
    return temp;
}

Operand lift_source(const Lift *lift, Reg number)
{
    const ThumbFields *fields = lift->fields;
    if (number == THUMB_PC && thumb_has(fields, ROW_ON_PC))
        return imm(thumb_literal_base(fields));
    if (number == THUMB_PC && thumb_has(fields, ROW_PC_OK))
        return imm(fields->address + 4);
    return reg(number);
}

void lift_move(Lift *lift, Reg dst, Operand value)
{
    const Reg from = value.reg == REG_IMM ? REG_ZERO : value.reg;
    lift_emit(lift, (Uop){ OP_ADD, dst, from, REG_IMM, REG_ZERO, .imm = value.imm });
}

void lift_set(Lift *lift, Reg dst, Op op, Operand a, Operand b)
{
    if (a.reg == REG_IMM && b.reg == REG_IMM) {
        lift_move(lift, dst, imm(op_apply(op, a.imm, b.imm)));
        return;
    }
    const Reg first = lift_in_register(lift, a);
    lift_emit(lift, (Uop){ (uint8_t)op, dst, first, b.reg, REG_ZERO, .imm = b.imm });
}

Operand lift_op(Lift *lift, Op op, Operand a, Operand b)
{
    if (a.reg == REG_IMM && b.reg == REG_IMM)
        return imm(op_apply(op, a.imm, b.imm));
    const Reg temp = lift_temp(lift);
    lift_set(lift, temp, op, a, b);
    return reg(temp);
}

void lift_select(Lift *lift, Reg dst, Operand condition, Operand if_set, Operand if_clear)
{
    const Reg a = lift_in_register(lift, if_set);
    const Reg b = lift_in_register(lift, if_clear);
    lift_emit(lift, (Uop){ OP_SELECT, dst, a, b, .c = lift_in_register(lift, condition) });
}

void lift_pure(Lift *lift, Reg dst, uint32_t function, Reg a, Reg b, Reg c)
{
    lift_emit(lift, (Uop){ OP_PURE, dst, a, b, c, .imm = function });
}

/* ---- Flags and conditions ---- */

void lift_set_nz(Lift *lift, Reg result)
{
    const Operand overflow = lift_op(lift, OP_XOR, reg(THUMB_N), reg(THUMB_L));
    lift_set(lift, THUMB_N, OP_LT, reg(result), reg(REG_ZERO));
    lift_set(lift, THUMB_L, OP_XOR, reg(THUMB_N), overflow);
    lift_set(lift, THUMB_Z, OP_EQ, reg(result), reg(REG_ZERO));
}

void lift_unpack_flags(Lift *lift, Reg word)
{
    lift_set(lift, THUMB_N, OP_SHR, reg(word), imm(31));
    lift_set(lift, THUMB_Z, OP_AND, lift_op(lift, OP_SHR, reg(word), imm(30)), imm(1));
    lift_set(lift, THUMB_C, OP_AND, lift_op(lift, OP_SHR, reg(word), imm(29)), imm(1));
    const Operand overflow =
        lift_op(lift, OP_AND, lift_op(lift, OP_SHR, reg(word), imm(28)), imm(1));
    lift_set(lift, THUMB_L, OP_XOR, reg(THUMB_N), overflow);
}

void lift_note_saturation(Lift *lift, Operand exact, Operand saturated)
{
    lift_set(lift, THUMB_Q, OP_OR, reg(THUMB_Q), lift_op(lift, OP_NE, exact, saturated));
}

Uop lift_condition(Lift *lift)
{
    enum { GT = 6 };
    /* The even conditions. Each odd one is the opposite of the one before it. */
    static const struct {
        Op test;
        Reg a, b;
    } tests[] = {
        { OP_NE, THUMB_Z, REG_ZERO },  /* EQ */
        { OP_NE, THUMB_C, REG_ZERO },  /* CS */
        { OP_NE, THUMB_N, REG_ZERO },  /* MI */
        { OP_NE, THUMB_N, THUMB_L },   /* VS */
        { OP_LTU, THUMB_Z, THUMB_C },  /* HI */
        { OP_EQ, THUMB_L, REG_ZERO },  /* GE */
        { OP_EQ, REG_ZERO, REG_ZERO }, /* GT, of Z or L; and AL */
    };
    const uint32_t condition = lift->fields->condition;
    const uint32_t pair = MIN(condition >> 1, GT);
    const Reg a =
        condition >> 1 == GT ? lift_op(lift, OP_OR, reg(THUMB_Z), reg(THUMB_L)).reg : tests[pair].a;
    return (Uop){ .dst = REG_SINK,
                  .a = a,
                  .b = tests[pair].b,
                  .c = REG_ZERO,
                  .test = (uint8_t)(tests[pair].test ^ (condition & 1)) };
}

void lift_jump_reg(Lift *lift, Control control, Operand base, uint32_t offset)
{
    const Reg from = base.reg == REG_IMM ? REG_ZERO : base.reg;
    lift_emit(lift,
              (Uop){ OP_JUMP_REG, REG_SINK, from, REG_ZERO, REG_ZERO, .imm = base.imm + offset });
    lift->insn->control = control;
}

/* ---- Whole instructions ---- */

static void lift_operation(Lift *lift)
{
    const ThumbOperation operation = lift->fields->row->operation;
    if (operation >= THUMB_VLDR)
        lift_move(lift, THUMB_FP_ACTIVE, imm(1));

    if (operation < THUMB_EXTEND16)
        lift_data(lift);
    else if (operation < THUMB_MUL)
        lift_packed(lift);
    else if (operation < THUMB_LDR)
        lift_multiply(lift);
    else if (operation < THUMB_B || (operation >= THUMB_VLDR && operation < THUMB_VMOV))
        lift_memory(lift);
    else if (operation < THUMB_VLDR)
        lift_control(lift);
    else
        lift_float(lift);
}

/* A branch and STREX test their own condition, and BKPT has none. */
static bool needs_guard(const ThumbFields *fields)
{
    const ThumbOperation operation = fields->row->operation;
    return fields->condition != THUMB_ALWAYS && operation != THUMB_B && operation != THUMB_STREX &&
           operation != THUMB_BKPT;
}

static RegSet lasting(Reg number)
{
    return number < REG_ARCH_COUNT ? REG_BIT(number) : 0;
}

static void summarize(const Lift *lift, Insn *insn)
{
    for (const Uop *uop = lift->uops; uop < lift->uops + lift->count; uop++) {
        insn->reads |= (lasting(uop->a) | lasting(uop->b) | lasting(uop->c)) & ~insn->writes;
        insn->writes |= lasting(uop->dst);
        insn->guarded |= uop->op == OP_GUARD;
        insn->access_count = (uint8_t)(insn->access_count + uop_is_access(uop));
    }
}

static uint16_t opcode_of(const ThumbFields *fields)
{
    const bool register_offset =
        fields->m != THUMB_NO_REG &&
        (fields->row->operation == THUMB_LDR || fields->row->operation == THUMB_STR);
    return (uint16_t)(fields->row->operation | (fields->write_back ? THUMB_WRITES_BACK : 0) |
                      (thumb_has(fields, ROW_SIGNED) ? THUMB_SIGNED : 0) |
                      (thumb_has(fields, ROW_DOUBLE) ? THUMB_DOUBLE : 0) |
                      (fields->sets_flags ? THUMB_SETS_FLAGS : 0) |
                      (register_offset ? THUMB_REGISTER_OFFSET : 0));
}

bool thumb_lift(Arena *arena, const ThumbFields *fields, Insn *insn)
{
    Lift lift = { .fields = fields, .insn = insn, .next_temp = REG_TEMP };
    insn->opcode = opcode_of(fields);
    insn->timing_class = CLASS_ALU;
    insn->control = CONTROL_NEXT;
    if (needs_guard(fields)) {
        Uop guard = lift_condition(&lift);
        guard.op = OP_GUARD;
        lift_emit(&lift, guard);
        lift.next_temp = REG_TEMP;
    }
    lift_operation(&lift);
    summarize(&lift, insn);
    insn->uops = ARENA_COPY(arena, Uop, lift.uops, lift.count);
    insn->uop_count = lift.count;
    return !lift.unpredictable;
}
