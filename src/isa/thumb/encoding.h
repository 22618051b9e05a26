/* isa/thumb/encoding.h - From the bits of an instruction to its table row and operands. */
#pragma once
#include "isa/thumb/thumb.h"

/* What a row says that its bits do not. */
enum {
    /* The THUMB_V7, THUMB_DSP and THUMB_FPU bits come first. */
    ROW_EXTENSIONS = THUMB_V7 | THUMB_DSP | THUMB_FPU,
    ROW_NARROW_FLAGS = 1 << 3, /* sets the flags, unless in an IT block */
    ROW_FLAGS = 1 << 4,        /* always sets them */
    ROW_ON_SP = 1 << 5,        /* n is sp, and so is d if the bits name none */
    ROW_ON_PC = 1 << 6,        /* n is the word-aligned pc */
    ROW_PC_OK = 1 << 7,        /* the pc is allowed as an operand */
    ROW_BYTE = 1 << 8,         /* of an access or extension; a word is the default */
    ROW_HALF = 1 << 9,
    ROW_DOUBLE = 1 << 10,
    ROW_TIMES_2 = 1 << 11, /* scales the immediate */
    ROW_TIMES_4 = 1 << 12,
    ROW_SIGNED = 1 << 13,
    ROW_DOWN = 1 << 14, /* subtracts the immediate or the product, or decrements before */
    ROW_BACK = 1 << 15, /* writes the base back */
    ROW_NOT_IN_IT = 1 << 16,
    ROW_OUTWARD = 1 << 17, /* a move to core registers, or a conversion from a single */
    ROW_PADDED = 1 << 18,  /* a list of doubles is followed by an unused word */
};

/* `bits` has one character per bit, most significant first, with spaces as the eye likes them:
 *   0 1        must match                    d n m t u a  registers (u is the second of a pair)
 *   x          d and n in one                D N M        the extra bit of an FPU register
 *   i          an immediate, under j         k            a modified immediate
 *   y h        a shift's type and amount     g            a register that holds the amount
 *   s          sets the flags                r            a register list; L adds lr, P adds pc
 *   p + w      index, add, write back        c            a condition
 *   e f        what the operation makes of them
 * `syntax` is explained in disassemble.c. The first row that matches applies. */
typedef struct {
    const char *bits;
    const char *syntax;
    ThumbOperation operation;
    uint32_t traits;
} ThumbRow;

typedef struct {
    const ThumbRow *rows;
    size_t count;
} ThumbTable;

extern const ThumbTable thumb_narrow_table, thumb_wide_table, thumb_float_table;

typedef enum { SHIFT_LSL, SHIFT_LSR, SHIFT_ASR, SHIFT_ROR, SHIFT_RRX } ThumbShift;

enum { THUMB_ALWAYS = 14, THUMB_NO_REG = REG_ZERO };

typedef struct {
    const ThumbRow *row;
    uint32_t address;
    Reg d, n, m, t, u, a; /* or THUMB_NO_REG */
    Reg sd, sn, sm;       /* d, n and m read as FPU registers; the low half of a double */
    Reg amount_reg;
    ThumbShift shift;
    uint32_t amount;
    uint32_t imm;     /* scaled; a branch's is sign-extended */
    bool imm_rotated; /* so that its top bit is the shifter's carry */
    uint32_t list;    /* of core registers */
    uint32_t e, f;    /* as in the row's bits */
    uint32_t bytes;   /* of an access or extension */
    uint32_t condition;
    bool in_it;
    bool sets_flags;
    bool index, add, write_back;
} ThumbFields;

/* A wide instruction's encoding has its first halfword on top. False if no row defines it. */
bool thumb_fields(uint32_t address, uint32_t encoding, IsaMode mode, ThumbFields *fields);

static inline bool thumb_has(const ThumbFields *fields, uint32_t trait)
{
    return (fields->row->traits & trait) != 0;
}

/* The pc as literal loads and ADR see it. */
static inline uint32_t thumb_literal_base(const ThumbFields *fields)
{
    return (fields->address + 4) & ~3U;
}

static inline uint32_t thumb_signed_offset(const ThumbFields *fields)
{
    return fields->add ? fields->imm : -fields->imm;
}

static inline uint32_t thumb_branch_target(const ThumbFields *fields)
{
    return fields->address + 4 + fields->imm;
}

/* A load's or store's base and index, as a mask that leaves out the pc. */
static inline uint16_t thumb_address_registers(const ThumbFields *fields)
{
    return (uint16_t)((fields->n < THUMB_PC ? 1U << fields->n : 0) |
                      (fields->m < THUMB_PC ? 1U << fields->m : 0));
}

/* Of a fixed-point conversion. Above 32 where the encoding has more than the number holds. */
static inline uint32_t thumb_fraction_bits(const ThumbFields *fields)
{
    return (fields->f ? 32 : 16) - fields->imm;
}
