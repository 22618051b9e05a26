/* isa/insn.h - A decoded instruction, of any instruction set. */
#pragma once
#include "isa/uop.h"

/* What timing models and counters tell instructions apart by. */
typedef enum {
    CLASS_ALU,
    CLASS_SHIFT,
    CLASS_MULTIPLY,
    CLASS_MULTIPLY_HIGH,
    CLASS_DIVIDE,
    CLASS_LOAD,
    CLASS_STORE,
    CLASS_LOAD_MULTIPLE,
    CLASS_STORE_MULTIPLE,
    CLASS_ATOMIC,
    CLASS_BRANCH,
    CLASS_JUMP,
    CLASS_JUMP_REG,
    CLASS_FLOAT,
    CLASS_FENCE,
    CLASS_FENCE_CODE, /* refetches what follows it */
    CLASS_CACHE_FLUSH,
    CLASS_SYSTEM_REGISTER,
    CLASS_SYSTEM,
    CLASS_COUNT,
} InsnClass;

/* How control leaves an instruction that is not skipped. CONTROL_RETURN is only what the encoding
 * suggests: the value analysis proves where a jump through a register goes. */
typedef enum {
    CONTROL_NEXT,
    CONTROL_BRANCH,
    CONTROL_JUMP,
    CONTROL_CALL,
    CONTROL_JUMP_REG,
    CONTROL_CALL_REG,
    CONTROL_RETURN,
    CONTROL_RETURN_FROM_TRAP, /* ends a handler without naming a target */
    CONTROL_SERVICE,          /* runs a handler and then goes on, or sleeps until one has run */
    CONTROL_FAULT,            /* a breakpoint or a deliberately undefined instruction */
} Control;

/* Decoder state that one instruction leaves to the next, such as an IT block's. 0 after a jump. */
typedef uint8_t IsaMode;

typedef struct {
    uint32_t address;
    uint32_t encoding;
    uint32_t target; /* of CONTROL_BRANCH, CONTROL_JUMP and CONTROL_CALL */
    uint16_t opcode; /* means something only to its instruction set and that set's cores */
    uint8_t bytes;
    IsaMode mode, next_mode;
    bool guarded;         /* holds an OP_GUARD */
    uint8_t access_count; /* loads and stores among the micro-operations */
    uint8_t uop_count;
    InsnClass timing_class;
    Control control;

    /* Registers whose values before the instruction may set its time: a shift's amount (second),
     * a dividend and divisor, two factors. Both are REG_ZERO where the encoding says it all. */
    Reg timed_operands[2];
    uint16_t address_reads; /* Thumb only: the registers that form its data addresses */
    RegSet reads, writes;
    const Uop *uops;
} Insn;

static inline uint32_t insn_end(const Insn *insn)
{
    return insn->address + insn->bytes;
}

static inline bool insn_has_timed_operands(const Insn *insn)
{
    return insn->timed_operands[0] != REG_ZERO || insn->timed_operands[1] != REG_ZERO;
}

static inline bool insn_is_call(const Insn *insn)
{
    return insn->control == CONTROL_CALL || insn->control == CONTROL_CALL_REG;
}
