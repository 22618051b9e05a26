/* The 16-bit encodings: RISC-V unprivileged ISA, "C" and "Zc*". HINTs decode as what they expand
 * to, and reserved encodings fit no row. */
#include "isa/rv32/encoding.h"

/* Where a register comes from. The first three are that register itself. */
typedef enum {
    X0,
    RA,
    SP,
    HIGH,        /* bits 11:7 */
    HIGH_NOT_SP, /* the same, but the row does not apply to sp */
    LOW,         /* bits 6:2 */
    HIGH3,       /* bits 9:7, from x8 */
    LOW3,        /* bits 4:2, from x8 */
    HIGH_SAVED,  /* bits 9:7, from s0 to s7 */
    LOW_SAVED,
} RegisterField;

typedef enum {
    IMM_NONE,
    IMM_ADDI4SPN,
    IMM_WORD,
    IMM_SIGNED,
    IMM_SHAMT,
    IMM_JUMP,
    IMM_ADDI16SP,
    IMM_LUI,
    IMM_BRANCH,
    IMM_LWSP,
    IMM_SWSP,
    IMM_BYTE,
    IMM_HALF,
    IMM_FF,
    IMM_MINUS_1,
    IMM_STACK,
} ImmediateField;

typedef struct {
    Rv32Pattern pattern;
    Rv32Opcode opcode;
    RegisterField rd, rs1, rs2;
    ImmediateField imm;
    uint32_t extension;
} Row;

enum { C = RV32_EXT(C), ZCB = RV32_EXT(ZCB), ZCMP = RV32_EXT(ZCMP), NO = -1 };

/* clang-format off */
static const Row rows[] = {
    /*  mask    match   nonzero   expands to       rd           rs1    rs2   immediate */
    { { 0xffff, 0x0000, 0      }, RV32_UNIMP,      X0,          X0,    X0,   IMM_NONE,     0 },
    { { 0xe003, 0x0000, 0x1fe0 }, RV32_ADDI,       LOW3,        SP,    X0,   IMM_ADDI4SPN, C },
    { { 0xe003, 0x4000, 0      }, RV32_LW,         LOW3,        HIGH3, X0,   IMM_WORD,     C },
    { { 0xe003, 0xc000, 0      }, RV32_SW,         X0,          HIGH3, LOW3, IMM_WORD,     C },
    { { 0xe003, 0x0001, 0      }, RV32_ADDI,       HIGH,        HIGH,  X0,   IMM_SIGNED,   C },
    { { 0xe003, 0x2001, 0      }, RV32_JAL,        RA,          X0,    X0,   IMM_JUMP,     C },
    { { 0xe003, 0x4001, 0      }, RV32_ADDI,       HIGH,        X0,    X0,   IMM_SIGNED,   C },
    { { 0xef83, 0x6101, 0x107c }, RV32_ADDI,       SP,          SP,    X0,   IMM_ADDI16SP, C },
    { { 0xe003, 0x6001, 0x107c }, RV32_LUI,        HIGH_NOT_SP, X0,    X0,   IMM_LUI,      C },
    { { 0xfc03, 0x8001, 0      }, RV32_SRLI,       HIGH3,       HIGH3, X0,   IMM_SHAMT,    C },
    { { 0xfc03, 0x8401, 0      }, RV32_SRAI,       HIGH3,       HIGH3, X0,   IMM_SHAMT,    C },
    { { 0xec03, 0x8801, 0      }, RV32_ANDI,       HIGH3,       HIGH3, X0,   IMM_SIGNED,   C },
    { { 0xfc63, 0x8c01, 0      }, RV32_SUB,        HIGH3,       HIGH3, LOW3, IMM_NONE,     C },
    { { 0xfc63, 0x8c21, 0      }, RV32_XOR,        HIGH3,       HIGH3, LOW3, IMM_NONE,     C },
    { { 0xfc63, 0x8c41, 0      }, RV32_OR,         HIGH3,       HIGH3, LOW3, IMM_NONE,     C },
    { { 0xfc63, 0x8c61, 0      }, RV32_AND,        HIGH3,       HIGH3, LOW3, IMM_NONE,     C },
    { { 0xe003, 0xa001, 0      }, RV32_JAL,        X0,          X0,    X0,   IMM_JUMP,     C },
    { { 0xe003, 0xc001, 0      }, RV32_BEQ,        X0,          HIGH3, X0,   IMM_BRANCH,   C },
    { { 0xe003, 0xe001, 0      }, RV32_BNE,        X0,          HIGH3, X0,   IMM_BRANCH,   C },
    { { 0xf003, 0x0002, 0      }, RV32_SLLI,       HIGH,        HIGH,  X0,   IMM_SHAMT,    C },
    { { 0xe003, 0x4002, 0x0f80 }, RV32_LW,         HIGH,        SP,    X0,   IMM_LWSP,     C },
    { { 0xf07f, 0x8002, 0x0f80 }, RV32_JALR,       X0,          HIGH,  X0,   IMM_NONE,     C },
    { { 0xf003, 0x8002, 0x007c }, RV32_ADD,        HIGH,        X0,    LOW,  IMM_NONE,     C },
    { { 0xffff, 0x9002, 0      }, RV32_EBREAK,     X0,          X0,    X0,   IMM_NONE,     C },
    { { 0xf07f, 0x9002, 0x0f80 }, RV32_JALR,       RA,          HIGH,  X0,   IMM_NONE,     C },
    { { 0xf003, 0x9002, 0x007c }, RV32_ADD,        HIGH,        HIGH,  LOW,  IMM_NONE,     C },
    { { 0xe003, 0xc002, 0      }, RV32_SW,         X0,          SP,    LOW,  IMM_SWSP,     C },

    { { 0xfc03, 0x8000, 0      }, RV32_LBU,        LOW3,        HIGH3, X0,   IMM_BYTE,     ZCB },
    { { 0xfc43, 0x8400, 0      }, RV32_LHU,        LOW3,        HIGH3, X0,   IMM_HALF,     ZCB },
    { { 0xfc43, 0x8440, 0      }, RV32_LH,         LOW3,        HIGH3, X0,   IMM_HALF,     ZCB },
    { { 0xfc03, 0x8800, 0      }, RV32_SB,         X0,          HIGH3, LOW3, IMM_BYTE,     ZCB },
    { { 0xfc43, 0x8c00, 0      }, RV32_SH,         X0,          HIGH3, LOW3, IMM_HALF,     ZCB },
    { { 0xfc7f, 0x9c61, 0      }, RV32_ANDI,       HIGH3,       HIGH3, X0,   IMM_FF,       ZCB },
    { { 0xfc7f, 0x9c65, 0      }, RV32_SEXT_B,     HIGH3,       HIGH3, X0,   IMM_NONE,     ZCB },
    { { 0xfc7f, 0x9c69, 0      }, RV32_ZEXT_H,     HIGH3,       HIGH3, X0,   IMM_NONE,     ZCB },
    { { 0xfc7f, 0x9c6d, 0      }, RV32_SEXT_H,     HIGH3,       HIGH3, X0,   IMM_NONE,     ZCB },
    { { 0xfc7f, 0x9c75, 0      }, RV32_XORI,       HIGH3,       HIGH3, X0,   IMM_MINUS_1,  ZCB },
    { { 0xfc63, 0x9c41, 0      }, RV32_MUL,        HIGH3,       HIGH3, LOW3, IMM_NONE,     ZCB },

    { { 0xff03, 0xb802, 0x00c0 }, RV32_CM_PUSH,    X0,          SP,    X0,   IMM_STACK,    ZCMP },
    { { 0xff03, 0xba02, 0x00c0 }, RV32_CM_POP,     X0,          SP,    X0,   IMM_STACK,    ZCMP },
    { { 0xff03, 0xbc02, 0x00c0 }, RV32_CM_POPRETZ, X0,          SP,    X0,   IMM_STACK,    ZCMP },
    { { 0xff03, 0xbe02, 0x00c0 }, RV32_CM_POPRET,  X0,          SP,    X0,   IMM_STACK,    ZCMP },
    { { 0xfc63, 0xac22, 0      }, RV32_CM_MVSA01,  X0,  HIGH_SAVED, LOW_SAVED, IMM_NONE,   ZCMP },
    { { 0xfc63, 0xac62, 0      }, RV32_CM_MVA01S,  X0,  HIGH_SAVED, LOW_SAVED, IMM_NONE,   ZCMP },
};

/* The bit of the immediate that each of the instruction's bits 12 to 2 holds. */
static const struct {
    int8_t bits[11];
    bool is_signed;
} layouts[IMM_FF] = {
    [IMM_NONE]     = { { NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO }, false },
    [IMM_ADDI4SPN] = { {  5,  4,  9,  8,  7,  6,  2,  3, NO, NO, NO }, false },
    [IMM_WORD]     = { {  5,  4,  3, NO, NO, NO,  2,  6, NO, NO, NO }, false },
    [IMM_SIGNED]   = { {  5, NO, NO, NO, NO, NO,  4,  3,  2,  1,  0 }, true },
    [IMM_SHAMT]    = { { NO, NO, NO, NO, NO, NO,  4,  3,  2,  1,  0 }, false },
    [IMM_JUMP]     = { { 11,  4,  9,  8, 10,  6,  7,  3,  2,  1,  5 }, true },
    [IMM_ADDI16SP] = { {  9, NO, NO, NO, NO, NO,  4,  6,  8,  7,  5 }, true },
    [IMM_LUI]      = { { 17, NO, NO, NO, NO, NO, 16, 15, 14, 13, 12 }, true },
    [IMM_BRANCH]   = { {  8,  4,  3, NO, NO, NO,  7,  6,  2,  1,  5 }, true },
    [IMM_LWSP]     = { {  5, NO, NO, NO, NO, NO,  4,  3,  2,  7,  6 }, false },
    [IMM_SWSP]     = { {  5,  4,  3,  2,  7,  6, NO, NO, NO, NO, NO }, false },
    [IMM_BYTE]     = { { NO, NO, NO, NO, NO, NO,  0,  1, NO, NO, NO }, false },
    [IMM_HALF]     = { { NO, NO, NO, NO, NO, NO, NO,  1, NO, NO, NO }, false },
};
/* clang-format on */

static uint8_t saved_register(uint32_t index)
{
    return (uint8_t)(index < 2 ? 8 + index : 16 + index);
}

static uint8_t register_of(RegisterField field, uint32_t half)
{
    switch (field) {
    case HIGH:
    case HIGH_NOT_SP:
        return (uint8_t)rv32_bits(half, 11, 7);
    case LOW:
        return (uint8_t)rv32_bits(half, 6, 2);
    case HIGH3:
        return (uint8_t)(8 + rv32_bits(half, 9, 7));
    case LOW3:
        return (uint8_t)(8 + rv32_bits(half, 4, 2));
    case HIGH_SAVED:
        return saved_register(rv32_bits(half, 9, 7));
    case LOW_SAVED:
        return saved_register(rv32_bits(half, 4, 2));
    default:
        return (uint8_t)field;
    }
}

/* ra and the first few saved registers; s10 comes only with s11. */
static RegSet register_list(uint32_t half)
{
    const uint32_t code = rv32_bits(half, 7, 4);
    const uint32_t saved_count = code == 15 ? 12 : code - 4;
    RegSet list = REG_BIT(RV32_RA);
    for (uint32_t i = 0; i < saved_count; i++)
        list |= REG_BIT(saved_register(i));
    return list;
}

static uint32_t immediate(ImmediateField field, uint32_t half)
{
    if (field == IMM_FF)
        return 0xff;
    if (field == IMM_MINUS_1)
        return UINT32_MAX;
    if (field == IMM_STACK) {
        const uint32_t count = (uint32_t)__builtin_popcountll(register_list(half));
        return 16 * ((count + 3) / 4 + rv32_bits(half, 3, 2));
    }
    const int8_t *bits = layouts[field].bits;
    uint32_t value = 0;
    for (unsigned i = 0; i < G_N_ELEMENTS(layouts[field].bits); i++)
        if (bits[i] != NO)
            value |= (half >> (12 - i) & 1) << bits[i];
    return layouts[field].is_signed ? op_apply(OP_SEXT, value, (uint32_t)bits[0] + 1) : value;
}

unsigned rv32_match_compressed(uint32_t half, Rv32Decoded *decoded)
{
    unsigned count = 0;
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (!rv32_fits(row->pattern, half))
            continue;
        const Rv32Operands operands = {
            .rd = register_of(row->rd, half),
            .rs1 = register_of(row->rs1, half),
            .rs2 = register_of(row->rs2, half),
            .imm = immediate(row->imm, half),
            .registers = row->imm == IMM_STACK ? register_list(half) : 0,
        };
        if ((row->rd == HIGH_NOT_SP && operands.rd == RV32_SP) ||
            (row->opcode == RV32_CM_MVSA01 && operands.rs1 == operands.rs2))
            continue;
        *decoded = (Rv32Decoded){ row->opcode, operands, row->extension };
        count++;
    }
    return count;
}
