/* isa/rv32/encoding.h - From instruction words to operations and operands, by table. */
#pragma once
#include "isa/rv32/rv32.h"

/* Where a 32-bit word keeps its operands, and how they are written in assembly. */
typedef enum {
    FORMAT_NONE,
    FORMAT_R,
    FORMAT_UNARY,
    FORMAT_I,
    FORMAT_SHAMT,
    FORMAT_LOAD,
    FORMAT_S,
    FORMAT_B,
    FORMAT_U,
    FORMAT_J,
    FORMAT_CSR,
    FORMAT_CSR_IMM,
    FORMAT_FENCE,
    FORMAT_LR,
    FORMAT_AMO,
    FORMAT_RS1,
    FORMAT_PUSH,
    FORMAT_POP,
    FORMAT_PAIR,
} Rv32Format;

/* A family of operations that share their micro-operations, but for Rv32Operation.detail. */
typedef enum {
    MEANS_NOTHING,
    MEANS_OPERATOR, /* detail, here and down to MEANS_AMO: the Op */
    MEANS_INVERTED, /* the operator on the second operand's complement */
    MEANS_ONE_BIT,  /* the operator on a mask of one bit */
    MEANS_BRANCH,
    MEANS_AMO,
    MEANS_LOAD, /* detail, for these three: bytes */
    MEANS_LOAD_SIGNED,
    MEANS_STORE,
    MEANS_SHIFT_ADD,   /* detail: the shift */
    MEANS_SIGN_EXTEND, /* detail, for these two: bits */
    MEANS_PACK,
    MEANS_CSR, /* detail, for these two: the Rv32Request */
    MEANS_REQUEST,
    MEANS_PURE,
    MEANS_OWN, /* in no family */
} Rv32Meaning;

/* A word fits when (word & mask) == match, unless all its bits in `nonzero` are 0. */
typedef struct {
    uint32_t mask, match, nonzero;
} Rv32Pattern;

typedef struct {
    const char *name;
    Rv32Pattern pattern; /* all 0 if there is only a compressed form */
    Rv32Format format;
    InsnClass timing_class;
    Rv32Meaning meaning;
    uint16_t detail;
    uint32_t extensions; /* any one of them provides it; 0 for the base */
} Rv32Operation;

typedef struct {
    Rv32Opcode opcode;
    Rv32Operands operands;
    uint32_t form_extension; /* what the compressed form needs besides, or 0 */
} Rv32Decoded;

const Rv32Operation *rv32_operation(Rv32Opcode opcode);

static inline uint32_t rv32_bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((UINT32_C(2) << (high - low)) - 1);
}

static inline bool rv32_fits(Rv32Pattern pattern, uint32_t word)
{
    return pattern.mask != 0 && (word & pattern.mask) == pattern.match &&
           (pattern.nonzero == 0 || (word & pattern.nonzero) != 0);
}

static inline bool rv32_is_compressed(uint32_t word)
{
    return (word & 3) != 3;
}

/* Each returns how many rows the word fits, which a test shows to be at most 1. */
unsigned rv32_match_word(uint32_t word, Rv32Decoded *decoded);
unsigned rv32_match_compressed(uint32_t half, Rv32Decoded *decoded);

static inline bool rv32_match(uint32_t word, Rv32Decoded *decoded)
{
    return (rv32_is_compressed(word) ? rv32_match_compressed(word, decoded)
                                     : rv32_match_word(word, decoded)) != 0;
}

/* The extension that a word which fits no row belongs to, or NULL. */
const char *rv32_foreign_extension(uint32_t word);
