#include "core/vexriscv/word.h"

#include "isa/rv32/encoding.h"

typedef struct {
    uint32_t mask, match;
} Pattern;

#define FITS(bits, patterns) fits(bits, patterns, G_N_ELEMENTS(patterns))

static const Pattern legal[] = {
    { 0x0000005f, 0x00000017 }, { 0x0000007f, 0x0000006f }, { 0x0000107f, 0x00001073 },
    { 0x0000207f, 0x00002073 }, { 0x0000407f, 0x00004063 }, { 0x0000207f, 0x00002013 },
    { 0x0000107f, 0x00000013 }, { 0x0000603f, 0x00000023 }, { 0x0000207f, 0x00000003 },
    { 0x0000505f, 0x00000003 }, { 0x0000707b, 0x00000063 }, { 0x0000607f, 0x0000000f },
    { 0xfc00007f, 0x00000033 }, { 0x01f0707f, 0x0000500f }, { 0xbe00705f, 0x00005013 },
    { 0xfe00305f, 0x00001013 }, { 0xbe00707f, 0x00000033 }, { 0xdfffffff, 0x10200073 },
    { 0xffffffff, 0x10500073 }, { 0xffffffff, 0x00000073 },
};
static const Pattern flushes_code[] = { { 0x5048, 0x1008 } };
static const Pattern reads_rs1[] = {
    { 0x0044, 0x0000 }, { 0x0018, 0x0000 }, { 0x6004, 0x2000 },
    { 0x5004, 0x1000 }, { 0x4050, 0x4000 },
};
static const Pattern reads_rs2[] = { { 0x34, 0x20 }, { 0x64, 0x20 } };

enum {
    OPCODE_LOAD = 0x03,
    OPCODE_MISC_MEM = 0x0f,
    OPCODE_OP_IMM = 0x13,
    OPCODE_STORE = 0x23,
    OPCODE_OP = 0x33,
    OPCODE_BRANCH = 0x63,
    OPCODE_JALR = 0x67,
    OPCODE_JAL = 0x6f,
    OPCODE_SYSTEM = 0x73,
    WORD_ECALL = 0x00000073,
    WORD_WFI = 0x10500073,
};

static bool fits(uint32_t bits, const Pattern *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((bits & patterns[i].mask) == patterns[i].match)
            return true;
    return false;
}

/* Without x0. */
static uint32_t register_at(uint32_t bits, unsigned low)
{
    return UINT32_C(1) << rv32_bits(bits, low + 4, low) & ~UINT32_C(1);
}

static void predict(VexWord *word, uint32_t bits, uint32_t address)
{
    Rv32Decoded decoded = { 0 };
    rv32_match_word(bits, &decoded);
    word->predicted_taken = decoded.operands.imm % 4 == 0;
    if (word->predicted_taken)
        word->successor = address + decoded.operands.imm;
}

static void decode_legal(VexWord *word, uint32_t bits, uint32_t address)
{
    const uint32_t opcode = rv32_bits(bits, 6, 0);
    const uint32_t funct3 = rv32_bits(bits, 14, 12);
    const uint32_t result = register_at(bits, 7);
    const bool multiplier = opcode == OPCODE_OP && rv32_bits(bits, 25, 25) != 0;

    if (opcode == OPCODE_LOAD || (multiplier && funct3 < 4)) {
        word->role = multiplier ? ROLE_PLAIN : ROLE_LOAD;
        word->late_in_execute = word->late_in_memory = result;
    } else if (multiplier || (opcode == OPCODE_SYSTEM && funct3 != 0)) {
        word->role = multiplier ? ROLE_DIVIDE : ROLE_CSR;
        word->late_in_execute = result;
    } else if ((opcode == OPCODE_OP || opcode == OPCODE_OP_IMM) && funct3 % 4 == 1) {
        word->late_in_execute = result; /* a shift */
    } else if (opcode == OPCODE_STORE) {
        word->role = ROLE_STORE;
    } else if (opcode == OPCODE_MISC_MEM && funct3 == 5) {
        word->role = register_at(bits, 15) != 0 ? ROLE_FLUSH_DATA_LINE : ROLE_FLUSH_DATA;
    } else if (opcode == OPCODE_SYSTEM && bits != WORD_WFI) {
        word->role = bits == WORD_ECALL ? ROLE_TRAP : ROLE_TRAP_RETURN;
    } else if (opcode == OPCODE_JALR || opcode == OPCODE_BRANCH) {
        word->role = opcode == OPCODE_JALR ? ROLE_REDIRECT : ROLE_BRANCH;
    }
    if (opcode == OPCODE_JAL || (opcode == OPCODE_BRANCH && rv32_bits(bits, 31, 31) != 0))
        predict(word, bits, address);
}

VexWord vex_decode(uint32_t bits, uint32_t address)
{
    VexWord word = {
        .role = ROLE_PLAIN,
        .illegal = !FITS(bits, legal),
        .flushes_code = FITS(bits, flushes_code),
        .successor = address + 4,
        .reads = (FITS(bits, reads_rs1) ? register_at(bits, 15) : 0) |
                 (FITS(bits, reads_rs2) ? register_at(bits, 20) : 0),
    };
    if (!word.illegal)
        decode_legal(&word, bits, address);
    return word;
}

VexWord vex_stand_in(uint32_t index, uint32_t address)
{
    static const uint32_t words[VEX_STAND_IN_COUNT] = {
        0x00000000, /* illegal */
        0x00001008, /* illegal, and flushes the instruction cache */
        0x0000100f, /* fence.i */
        0x00000013, /* nop */
        0x00002083, /* a load */
        0x30002073, /* a CSR read */
        0x0000500f, /* flushes the data cache */
    };
    VexWord word = vex_decode(words[index], address);
    if (word.role == ROLE_LOAD)
        word.late_in_execute = word.late_in_memory = UINT32_MAX;
    return word;
}
