/* isa/thumb/lift.h - Writes an instruction's micro-operations from its fields. */
#pragma once
#include "isa/thumb/encoding.h"

enum { LIFT_MAX_UOPS = 48 };

typedef struct {
    const ThumbFields *fields;
    Insn *insn;
    Uop uops[LIFT_MAX_UOPS];
    uint8_t count;
    Reg next_temp;
    bool unpredictable; /* the architecture does not say what this encoding does */
} Lift;

/* A register, or REG_IMM and a constant. */
typedef struct {
    Reg reg;
    uint32_t imm;
} Operand;

static inline Operand reg(Reg number)
{
    return (Operand){ .reg = number };
}

static inline Operand imm(uint32_t constant)
{
    return (Operand){ .reg = REG_IMM, .imm = constant };
}

/* Fills in all of `insn` that follows from what it does. False if that is unpredictable. */
bool thumb_lift(Arena *arena, const ThumbFields *fields, Insn *insn);

/* One for each group of ThumbOperation. */
void lift_data(Lift *lift);
void lift_packed(Lift *lift);
void lift_multiply(Lift *lift);
void lift_memory(Lift *lift);
void lift_control(Lift *lift);
void lift_float(Lift *lift);

/* Naming the pc in a micro-operation makes the instruction unpredictable. */
void lift_emit(Lift *lift, Uop uop);
void lift_require(Lift *lift, bool predictable);
Reg lift_temp(Lift *lift);
Reg lift_in_register(Lift *lift, Operand value);
/* A core register as an operand: the pc is a constant where the row allows it. */
Operand lift_source(const Lift *lift, Reg number);

void lift_move(Lift *lift, Reg dst, Operand value);
void lift_set(Lift *lift, Reg dst, Op op, Operand a, Operand b);
/* Like lift_set(), into a new temporary; constants are folded. */
Operand lift_op(Lift *lift, Op op, Operand a, Operand b);
void lift_select(Lift *lift, Reg dst, Operand condition, Operand if_set, Operand if_clear);
void lift_pure(Lift *lift, Reg dst, uint32_t function, Reg a, Reg b, Reg c);

/* The register m, shifted by the immediate amount. */
Operand lift_shifted(Lift *lift);
/* Sets N and Z from a result, and keeps C and V. */
void lift_set_nz(Lift *lift, Reg result);
/* Sets N, Z, C and V from the top four bits of a word. */
void lift_unpack_flags(Lift *lift, Reg word);
/* Sets Q if the two differ. */
void lift_note_saturation(Lift *lift, Operand exact, Operand saturated);

/* An OP_GUARD or OP_BRANCH, short of its `op`, that holds when the instruction's condition does. */
Uop lift_condition(Lift *lift);
void lift_jump_reg(Lift *lift, Control control, Operand base, uint32_t offset);
