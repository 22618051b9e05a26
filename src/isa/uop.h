/* isa/uop.h - Micro-operations: the one statement of what an instruction does.
 * They run in order on a flat file of 32-bit registers, which holds the architecture's registers,
 * its flags (each 0 or 1) and temporaries. The pc is no register: decoders fold it into `imm`. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef uint8_t Reg;
enum {
    REG_ARCH_COUNT = 64, /* below this, a register outlives its instruction */
    REG_TEMP = 64,       /* the first of the temporaries, which do not */
    REG_SINK = 78,       /* written for a result that is thrown away; never read */
    REG_ZERO = 79,       /* reads as 0; never written */
    REG_COUNT = 80,
    REG_IMM = 255, /* as the operand `b` of an operator: stands for `imm` */
};

typedef uint64_t RegSet; /* of registers below REG_ARCH_COUNT */
#define REG_BIT(reg) ((RegSet)1 << (reg))

typedef enum {
    /* Operators: dst = a OP b. Comparisons give 0 or 1, and `op ^ 1` is the opposite one. */
    OP_EQ,
    OP_NE,
    OP_LT,
    OP_GE,
    OP_LTU,
    OP_GEU,
    OP_ADD,
    OP_SUB,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHL, /* shifts and rotations use b modulo 32 */
    OP_SHR,
    OP_SAR,
    OP_ROR,
    OP_MUL,
    OP_MULH,
    OP_MULHU,
    OP_MULHSU,
    OP_DIV, /* x / 0 = -1, x % 0 = x, and INT_MIN / -1 = INT_MIN with remainder 0 */
    OP_DIVU,
    OP_REM,
    OP_REMU,
    OP_MIN,
    OP_MAX,
    OP_MINU,
    OP_MAXU,
    OP_SEXT, /* the low b bits of a, sign-extended; b is an immediate from 1 to 31 */
    OP_CLZ,  /* these three ignore b, which is REG_ZERO; they count 32 zeros in 0 */
    OP_CTZ,
    OP_POPCOUNT,
    OP_OPERATOR_COUNT,

    OP_SELECT = OP_OPERATOR_COUNT, /* dst = c ? a : b */
    OP_PURE,                       /* dst = Isa.pure(imm, a, b, c), which analyses leave opaque */
    OP_LOAD,                       /* dst = the `bytes` bytes at a + imm, zero-extended */
    OP_LOAD_SIGNED,
    OP_STORE,  /* the `bytes` bytes at a + imm = b */
    OP_GUARD,  /* the rest of the instruction is skipped unless a `test` b; at most one */
    OP_SYSTEM, /* dst = the system's answer to request imm on a and b; any value, to an analysis */

    /* At most one of these, as the instruction's last. */
    OP_BRANCH,   /* go to imm if a `test` b */
    OP_JUMP,     /* go to imm */
    OP_JUMP_REG, /* go to (a + imm) & ~1 */
} Op;

/* As the `imm` of an OP_SYSTEM that only an analysis sees: it asks for nothing. */
#define UOP_NO_REQUEST UINT32_MAX

typedef struct {
    uint8_t op;       /* Op */
    Reg dst, a, b, c; /* an unused source is REG_ZERO, and an unused dst is REG_SINK */
    uint8_t bytes;    /* of a load or store: 1, 2 or 4 */
    uint8_t test;     /* of a guard or branch: a comparison Op, on two registers */
    uint32_t imm;
} Uop;

static inline bool op_is_comparison(Op op)
{
    return op <= OP_GEU;
}

static inline bool uop_is_access(const Uop *uop)
{
    return uop->op == OP_LOAD || uop->op == OP_LOAD_SIGNED || uop->op == OP_STORE;
}

/* The result of an operator. Inline, so that a caller with a constant `op` gets only that case. */
static inline uint32_t op_apply(Op op, uint32_t a, uint32_t b)
{
    const int32_t sa = (int32_t)a;
    const int32_t sb = (int32_t)b;
    switch (op) {
    case OP_EQ:
        return a == b;
    case OP_NE:
        return a != b;
    case OP_LT:
        return sa < sb;
    case OP_GE:
        return sa >= sb;
    case OP_LTU:
        return a < b;
    case OP_GEU:
        return a >= b;
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_SHL:
        return a << (b & 31);
    case OP_SHR:
        return a >> (b & 31);
    case OP_SAR:
        return (uint32_t)(sa >> (b & 31));
    case OP_ROR:
        return a >> (b & 31) | a << (-b & 31);
    case OP_MUL:
        return a * b;
    case OP_MULH:
        return (uint32_t)((int64_t)sa * sb >> 32);
    case OP_MULHU:
        return (uint32_t)((uint64_t)a * b >> 32);
    case OP_MULHSU:
        return (uint32_t)((int64_t)sa * (int64_t)b >> 32);
    case OP_DIV:
        return b == 0 ? UINT32_MAX : sb == -1 ? -a : (uint32_t)(sa / sb);
    case OP_DIVU:
        return b == 0 ? UINT32_MAX : a / b;
    case OP_REM:
        return b == 0 ? a : sb == -1 ? 0 : (uint32_t)(sa % sb);
    case OP_REMU:
        return b == 0 ? a : a % b;
    case OP_MIN:
        return sa < sb ? a : b;
    case OP_MAX:
        return sa > sb ? a : b;
    case OP_MINU:
        return a < b ? a : b;
    case OP_MAXU:
        return a > b ? a : b;
    case OP_SEXT:
        return (uint32_t)((int32_t)(a << (-b & 31)) >> (-b & 31));
    case OP_CLZ:
        return a == 0 ? 32 : (uint32_t)__builtin_clz(a);
    case OP_CTZ:
        return a == 0 ? 32 : (uint32_t)__builtin_ctz(a);
    case OP_POPCOUNT:
        return (uint32_t)__builtin_popcount(a);
    default:
        __builtin_unreachable();
    }
}
