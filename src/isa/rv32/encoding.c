/* The 32-bit encodings: RISC-V unprivileged ISA, "RV32/64G Instruction Set Listings" and "B". */
#include "isa/rv32/encoding.h"

enum {
    BASE = 0,
    M = RV32_EXT(M),
    MULTIPLIES = M | RV32_EXT(ZMMUL),
    A = RV32_EXT(A),
    ZICSR = RV32_EXT(ZICSR),
    ZIFENCEI = RV32_EXT(ZIFENCEI),
    ZBA = RV32_EXT(ZBA),
    ZBB = RV32_EXT(ZBB),
    ZBS = RV32_EXT(ZBS),
    ZBKB = RV32_EXT(ZBKB),
    ZBB_ZBKB = ZBB | ZBKB,
    ZCMP = RV32_EXT(ZCMP),
    XVEXRISCV = RV32_EXT(XVEXRISCV),
};

/* clang-format off */
#define ROW(opcode, name, mask, match, format, class, meaning, detail, extensions) \
    [RV32_##opcode] = { name, { mask, match, 0 }, FORMAT_##format, CLASS_##class, \
                        MEANS_##meaning, detail, extensions }
#define ASK(request) RV32_REQUEST_##request

static const Rv32Operation operations[RV32_OPCODE_COUNT] = {
    /*  opcode      name         mask        match       format   class     meaning    detail   extensions */
    ROW(LUI,        "lui",       0x0000007f, 0x00000037, U,       ALU,      OPERATOR,  OP_ADD,  BASE),
    ROW(AUIPC,      "auipc",     0x0000007f, 0x00000017, U,       ALU,      OWN,       0,       BASE),
    ROW(JAL,        "jal",       0x0000007f, 0x0000006f, J,       JUMP,     OWN,       0,       BASE),
    ROW(JALR,       "jalr",      0x0000707f, 0x00000067, LOAD,    JUMP_REG, OWN,       0,       BASE),
    ROW(BEQ,        "beq",       0x0000707f, 0x00000063, B,       BRANCH,   BRANCH,    OP_EQ,   BASE),
    ROW(BNE,        "bne",       0x0000707f, 0x00001063, B,       BRANCH,   BRANCH,    OP_NE,   BASE),
    ROW(BLT,        "blt",       0x0000707f, 0x00004063, B,       BRANCH,   BRANCH,    OP_LT,   BASE),
    ROW(BGE,        "bge",       0x0000707f, 0x00005063, B,       BRANCH,   BRANCH,    OP_GE,   BASE),
    ROW(BLTU,       "bltu",      0x0000707f, 0x00006063, B,       BRANCH,   BRANCH,    OP_LTU,  BASE),
    ROW(BGEU,       "bgeu",      0x0000707f, 0x00007063, B,       BRANCH,   BRANCH,    OP_GEU,  BASE),
    ROW(LB,         "lb",        0x0000707f, 0x00000003, LOAD,    LOAD,     LOAD_SIGNED, 1,       BASE),
    ROW(LH,         "lh",        0x0000707f, 0x00001003, LOAD,    LOAD,     LOAD_SIGNED, 2,       BASE),
    ROW(LW,         "lw",        0x0000707f, 0x00002003, LOAD,    LOAD,     LOAD,      4,       BASE),
    ROW(LBU,        "lbu",       0x0000707f, 0x00004003, LOAD,    LOAD,     LOAD,      1,       BASE),
    ROW(LHU,        "lhu",       0x0000707f, 0x00005003, LOAD,    LOAD,     LOAD,      2,       BASE),
    ROW(SB,         "sb",        0x0000707f, 0x00000023, S,       STORE,    STORE,     1,       BASE),
    ROW(SH,         "sh",        0x0000707f, 0x00001023, S,       STORE,    STORE,     2,       BASE),
    ROW(SW,         "sw",        0x0000707f, 0x00002023, S,       STORE,    STORE,     4,       BASE),
    ROW(ADDI,       "addi",      0x0000707f, 0x00000013, I,       ALU,      OPERATOR,  OP_ADD,  BASE),
    ROW(SLTI,       "slti",      0x0000707f, 0x00002013, I,       ALU,      OPERATOR,  OP_LT,   BASE),
    ROW(SLTIU,      "sltiu",     0x0000707f, 0x00003013, I,       ALU,      OPERATOR,  OP_LTU,  BASE),
    ROW(XORI,       "xori",      0x0000707f, 0x00004013, I,       ALU,      OPERATOR,  OP_XOR,  BASE),
    ROW(ORI,        "ori",       0x0000707f, 0x00006013, I,       ALU,      OPERATOR,  OP_OR,   BASE),
    ROW(ANDI,       "andi",      0x0000707f, 0x00007013, I,       ALU,      OPERATOR,  OP_AND,  BASE),
    ROW(SLLI,       "slli",      0xfe00707f, 0x00001013, SHAMT,   SHIFT,    OPERATOR,  OP_SHL,  BASE),
    ROW(SRLI,       "srli",      0xfe00707f, 0x00005013, SHAMT,   SHIFT,    OPERATOR,  OP_SHR,  BASE),
    ROW(SRAI,       "srai",      0xfe00707f, 0x40005013, SHAMT,   SHIFT,    OPERATOR,  OP_SAR,  BASE),
    ROW(ADD,        "add",       0xfe00707f, 0x00000033, R,       ALU,      OPERATOR,  OP_ADD,  BASE),
    ROW(SUB,        "sub",       0xfe00707f, 0x40000033, R,       ALU,      OPERATOR,  OP_SUB,  BASE),
    ROW(SLL,        "sll",       0xfe00707f, 0x00001033, R,       SHIFT,    OPERATOR,  OP_SHL,  BASE),
    ROW(SLT,        "slt",       0xfe00707f, 0x00002033, R,       ALU,      OPERATOR,  OP_LT,   BASE),
    ROW(SLTU,       "sltu",      0xfe00707f, 0x00003033, R,       ALU,      OPERATOR,  OP_LTU,  BASE),
    ROW(XOR,        "xor",       0xfe00707f, 0x00004033, R,       ALU,      OPERATOR,  OP_XOR,  BASE),
    ROW(SRL,        "srl",       0xfe00707f, 0x00005033, R,       SHIFT,    OPERATOR,  OP_SHR,  BASE),
    ROW(SRA,        "sra",       0xfe00707f, 0x40005033, R,       SHIFT,    OPERATOR,  OP_SAR,  BASE),
    ROW(OR,         "or",        0xfe00707f, 0x00006033, R,       ALU,      OPERATOR,  OP_OR,   BASE),
    ROW(AND,        "and",       0xfe00707f, 0x00007033, R,       ALU,      OPERATOR,  OP_AND,  BASE),
    ROW(FENCE,      "fence",     0x0000707f, 0x0000000f, FENCE,   FENCE,    NOTHING,   0,       BASE),
    ROW(FENCE_I,    "fence.i",   0x0000707f, 0x0000100f, NONE,    FENCE_CODE, NOTHING,   0,       ZIFENCEI),
    ROW(ECALL,      "ecall",     0xffffffff, 0x00000073, NONE,    SYSTEM,   REQUEST,   ASK(ECALL), BASE),
    ROW(EBREAK,     "ebreak",    0xffffffff, 0x00100073, NONE,    SYSTEM,   REQUEST,   ASK(EBREAK), BASE),
    ROW(MRET,       "mret",      0xffffffff, 0x30200073, NONE,    SYSTEM,   REQUEST,   ASK(MRET), BASE),
    ROW(WFI,        "wfi",       0xffffffff, 0x10500073, NONE,    SYSTEM,   REQUEST,   ASK(WFI), BASE),
    ROW(UNIMP,      "unimp",     0x00000000, 0x00000000, NONE,    SYSTEM,   REQUEST,   ASK(ILLEGAL), BASE),
    ROW(CSRRW,      "csrrw",     0x0000707f, 0x00001073, CSR,     SYSTEM_REGISTER, CSR,       ASK(CSR_WRITE), ZICSR),
    ROW(CSRRS,      "csrrs",     0x0000707f, 0x00002073, CSR,     SYSTEM_REGISTER, CSR,       ASK(CSR_SET), ZICSR),
    ROW(CSRRC,      "csrrc",     0x0000707f, 0x00003073, CSR,     SYSTEM_REGISTER, CSR,       ASK(CSR_CLEAR), ZICSR),
    ROW(CSRRWI,     "csrrwi",    0x0000707f, 0x00005073, CSR_IMM, SYSTEM_REGISTER, CSR,       ASK(CSR_WRITE), ZICSR),
    ROW(CSRRSI,     "csrrsi",    0x0000707f, 0x00006073, CSR_IMM, SYSTEM_REGISTER, CSR,       ASK(CSR_SET), ZICSR),
    ROW(CSRRCI,     "csrrci",    0x0000707f, 0x00007073, CSR_IMM, SYSTEM_REGISTER, CSR,       ASK(CSR_CLEAR), ZICSR),
    ROW(MUL,        "mul",       0xfe00707f, 0x02000033, R,       MULTIPLY, OPERATOR,  OP_MUL,  MULTIPLIES),
    ROW(MULH,       "mulh",      0xfe00707f, 0x02001033, R,       MULTIPLY_HIGH, OPERATOR,  OP_MULH, MULTIPLIES),
    ROW(MULHSU,     "mulhsu",    0xfe00707f, 0x02002033, R,       MULTIPLY_HIGH, OPERATOR,  OP_MULHSU, MULTIPLIES),
    ROW(MULHU,      "mulhu",     0xfe00707f, 0x02003033, R,       MULTIPLY_HIGH, OPERATOR,  OP_MULHU, MULTIPLIES),
    ROW(DIV,        "div",       0xfe00707f, 0x02004033, R,       DIVIDE,   OPERATOR,  OP_DIV,  M),
    ROW(DIVU,       "divu",      0xfe00707f, 0x02005033, R,       DIVIDE,   OPERATOR,  OP_DIVU, M),
    ROW(REM,        "rem",       0xfe00707f, 0x02006033, R,       DIVIDE,   OPERATOR,  OP_REM,  M),
    ROW(REMU,       "remu",      0xfe00707f, 0x02007033, R,       DIVIDE,   OPERATOR,  OP_REMU, M),
    ROW(LR_W,       "lr.w",      0xf9f0707f, 0x1000202f, LR,      ATOMIC,   OWN,       0,       A),
    ROW(SC_W,       "sc.w",      0xf800707f, 0x1800202f, AMO,     ATOMIC,   OWN,       0,       A),
    ROW(AMOSWAP_W,  "amoswap.w", 0xf800707f, 0x0800202f, AMO,     ATOMIC,   AMO,       0,       A),
    ROW(AMOADD_W,   "amoadd.w",  0xf800707f, 0x0000202f, AMO,     ATOMIC,   AMO,       OP_ADD,  A),
    ROW(AMOXOR_W,   "amoxor.w",  0xf800707f, 0x2000202f, AMO,     ATOMIC,   AMO,       OP_XOR,  A),
    ROW(AMOAND_W,   "amoand.w",  0xf800707f, 0x6000202f, AMO,     ATOMIC,   AMO,       OP_AND,  A),
    ROW(AMOOR_W,    "amoor.w",   0xf800707f, 0x4000202f, AMO,     ATOMIC,   AMO,       OP_OR,   A),
    ROW(AMOMIN_W,   "amomin.w",  0xf800707f, 0x8000202f, AMO,     ATOMIC,   AMO,       OP_MIN,  A),
    ROW(AMOMAX_W,   "amomax.w",  0xf800707f, 0xa000202f, AMO,     ATOMIC,   AMO,       OP_MAX,  A),
    ROW(AMOMINU_W,  "amominu.w", 0xf800707f, 0xc000202f, AMO,     ATOMIC,   AMO,       OP_MINU, A),
    ROW(AMOMAXU_W,  "amomaxu.w", 0xf800707f, 0xe000202f, AMO,     ATOMIC,   AMO,       OP_MAXU, A),
    ROW(SH1ADD,     "sh1add",    0xfe00707f, 0x20002033, R,       ALU,      SHIFT_ADD, 1,       ZBA),
    ROW(SH2ADD,     "sh2add",    0xfe00707f, 0x20004033, R,       ALU,      SHIFT_ADD, 2,       ZBA),
    ROW(SH3ADD,     "sh3add",    0xfe00707f, 0x20006033, R,       ALU,      SHIFT_ADD, 3,       ZBA),
    ROW(ANDN,       "andn",      0xfe00707f, 0x40007033, R,       ALU,      INVERTED,  OP_AND,  ZBB_ZBKB),
    ROW(ORN,        "orn",       0xfe00707f, 0x40006033, R,       ALU,      INVERTED,  OP_OR,   ZBB_ZBKB),
    ROW(XNOR,       "xnor",      0xfe00707f, 0x40004033, R,       ALU,      INVERTED,  OP_XOR,  ZBB_ZBKB),
    ROW(CLZ,        "clz",       0xfff0707f, 0x60001013, UNARY,   ALU,      OPERATOR,  OP_CLZ,  ZBB),
    ROW(CTZ,        "ctz",       0xfff0707f, 0x60101013, UNARY,   ALU,      OPERATOR,  OP_CTZ,  ZBB),
    ROW(CPOP,       "cpop",      0xfff0707f, 0x60201013, UNARY,   ALU,      OPERATOR,  OP_POPCOUNT, ZBB),
    ROW(MAX,        "max",       0xfe00707f, 0x0a006033, R,       ALU,      OPERATOR,  OP_MAX,  ZBB),
    ROW(MAXU,       "maxu",      0xfe00707f, 0x0a007033, R,       ALU,      OPERATOR,  OP_MAXU, ZBB),
    ROW(MIN,        "min",       0xfe00707f, 0x0a004033, R,       ALU,      OPERATOR,  OP_MIN,  ZBB),
    ROW(MINU,       "minu",      0xfe00707f, 0x0a005033, R,       ALU,      OPERATOR,  OP_MINU, ZBB),
    ROW(SEXT_B,     "sext.b",    0xfff0707f, 0x60401013, UNARY,   ALU,      SIGN_EXTEND, 8,       ZBB),
    ROW(SEXT_H,     "sext.h",    0xfff0707f, 0x60501013, UNARY,   ALU,      SIGN_EXTEND, 16,      ZBB),
    ROW(ZEXT_H,     "zext.h",    0xfff0707f, 0x08004033, UNARY,   ALU,      OWN,       0,       ZBB_ZBKB),
    ROW(ROL,        "rol",       0xfe00707f, 0x60001033, R,       SHIFT,    OWN,       0,       ZBB_ZBKB),
    ROW(ROR,        "ror",       0xfe00707f, 0x60005033, R,       SHIFT,    OPERATOR,  OP_ROR,  ZBB_ZBKB),
    ROW(RORI,       "rori",      0xfe00707f, 0x60005013, SHAMT,   SHIFT,    OPERATOR,  OP_ROR,  ZBB_ZBKB),
    ROW(ORC_B,      "orc.b",     0xfff0707f, 0x28705013, UNARY,   ALU,      PURE,      0,       ZBB),
    ROW(REV8,       "rev8",      0xfff0707f, 0x69805013, UNARY,   ALU,      OWN,       0,       ZBB_ZBKB),
    ROW(BCLR,       "bclr",      0xfe00707f, 0x48001033, R,       ALU,      ONE_BIT,   OP_AND,  ZBS),
    ROW(BCLRI,      "bclri",     0xfe00707f, 0x48001013, SHAMT,   ALU,      ONE_BIT,   OP_AND,  ZBS),
    ROW(BEXT,       "bext",      0xfe00707f, 0x48005033, R,       ALU,      OWN,       0,       ZBS),
    ROW(BEXTI,      "bexti",     0xfe00707f, 0x48005013, SHAMT,   ALU,      OWN,       0,       ZBS),
    ROW(BINV,       "binv",      0xfe00707f, 0x68001033, R,       ALU,      ONE_BIT,   OP_XOR,  ZBS),
    ROW(BINVI,      "binvi",     0xfe00707f, 0x68001013, SHAMT,   ALU,      ONE_BIT,   OP_XOR,  ZBS),
    ROW(BSET,       "bset",      0xfe00707f, 0x28001033, R,       ALU,      ONE_BIT,   OP_OR,   ZBS),
    ROW(BSETI,      "bseti",     0xfe00707f, 0x28001013, SHAMT,   ALU,      ONE_BIT,   OP_OR,   ZBS),
    [RV32_PACK] = { "pack", { 0xfe00707f, 0x08004033, .nonzero = 0x01f00000 }, /* else it is zext.h */
                    FORMAT_R, CLASS_ALU, MEANS_PACK, 16, ZBKB },
    ROW(PACKH,      "packh",     0xfe00707f, 0x08007033, R,       ALU,      PACK,      8,       ZBKB),
    ROW(BREV8,      "brev8",     0xfff0707f, 0x68705013, UNARY,   ALU,      PURE,      0,       ZBKB),
    ROW(ZIP,        "zip",       0xfff0707f, 0x08f01013, UNARY,   ALU,      PURE,      0,       ZBKB),
    ROW(UNZIP,      "unzip",     0xfff0707f, 0x08f05013, UNARY,   ALU,      PURE,      0,       ZBKB),
    ROW(CM_PUSH,    "cm.push",   0x00000000, 0x00000000, PUSH,    STORE_MULTIPLE, OWN,       0,       ZCMP),
    ROW(CM_POP,     "cm.pop",    0x00000000, 0x00000000, POP,     LOAD_MULTIPLE, OWN,       0,       ZCMP),
    ROW(CM_POPRET,  "cm.popret", 0x00000000, 0x00000000, POP,     LOAD_MULTIPLE, OWN,       0,       ZCMP),
    ROW(CM_POPRETZ, "cm.popretz", 0x00000000, 0x00000000, POP,     LOAD_MULTIPLE, OWN,       0,       ZCMP),
    ROW(CM_MVSA01,  "cm.mvsa01", 0x00000000, 0x00000000, PAIR,    ALU,      OWN,       0,       ZCMP),
    ROW(CM_MVA01S,  "cm.mva01s", 0x00000000, 0x00000000, PAIR,    ALU,      OWN,       0,       ZCMP),
    ROW(DCACHE_FLUSH, "dcache.flush", 0x01f0707f, 0x0000500f, RS1,     CACHE_FLUSH, NOTHING,   0,       XVEXRISCV),
};

static const struct {
    Rv32Pattern pattern;
    const char *extension;
} foreign[] = {
    { { 0x0000705f, 0x00002007, 0 }, "F" }, /* loads and stores */
    { { 0x0000705f, 0x00003007, 0 }, "D" },
    { { 0x0000705f, 0x00001007, 0 }, "Zfh" },
    { { 0x0000705f, 0x00004007, 0 }, "Q" },
    { { 0x0000005f, 0x00000007, 0 }, "V" },
    { { 0x0000007f, 0x00000057, 0 }, "V" },
    { { 0x06000073, 0x00000043, 0 }, "F" }, /* fused multiply-add */
    { { 0x06000073, 0x02000043, 0 }, "D" },
    { { 0x06000073, 0x04000043, 0 }, "Zfh" },
    { { 0xfff0007f, 0x40100053, 0 }, "D" }, /* fcvt.s.d */
    { { 0x0600007f, 0x00000053, 0 }, "F" },
    { { 0x0600007f, 0x02000053, 0 }, "D" },
    { { 0x0600007f, 0x04000053, 0 }, "Zfh" },
    { { 0x00006001, 0x00006000, 0 }, "F" }, /* compressed loads and stores */
    { { 0x00006001, 0x00002000, 0 }, "D" },
    { { 0xfe00407f, 0x0a000033, 0x3000 }, "Zbc" },
    { { 0xfe00507f, 0x0e005033, 0 }, "Zicond" },
    { { 0xfe00107f, 0x28000033, 0x6000 }, "Zbkx" },
    { { 0x0000707f, 0x0000200f, 0 }, "Zicbom" },
    { { 0xffffffff, 0x10200073, 0 }, "S" }, /* sret */
    { { 0xfe007fff, 0x12000073, 0 }, "S" }, /* sfence.vma */
    { { 0x0000005f, 0x0000000b, 0 }, "a custom extension" },
    { { 0x0000005f, 0x0000005b, 0 }, "a custom extension" },
};
/* clang-format on */

/* What assemblers emit for `unimp`: a write to a read-only counter. */
#define UNIMP_WORD UINT32_C(0xc0001073)

const Rv32Operation *rv32_operation(Rv32Opcode opcode)
{
    return &operations[opcode];
}

static uint32_t immediate(Rv32Format format, uint32_t word)
{
    const uint32_t sign = word >> 31 ? UINT32_MAX : 0;
    switch (format) {
    case FORMAT_I:
    case FORMAT_LOAD:
    case FORMAT_FENCE:
        return sign << 11 | rv32_bits(word, 30, 20);
    case FORMAT_SHAMT:
        return rv32_bits(word, 24, 20);
    case FORMAT_S:
        return sign << 11 | rv32_bits(word, 30, 25) << 5 | rv32_bits(word, 11, 7);
    case FORMAT_B:
        return sign << 12 | rv32_bits(word, 7, 7) << 11 | rv32_bits(word, 30, 25) << 5 |
               rv32_bits(word, 11, 8) << 1;
    case FORMAT_U:
        return word & 0xfffff000;
    case FORMAT_J:
        return sign << 20 | rv32_bits(word, 19, 12) << 12 | rv32_bits(word, 20, 20) << 11 |
               rv32_bits(word, 30, 21) << 1;
    case FORMAT_CSR_IMM:
        return rv32_bits(word, 19, 15);
    default:
        return 0;
    }
}

static Rv32Operands operands_of(Rv32Format format, uint32_t word)
{
    enum { RD = 1, RS1 = 2, RS2 = 4, CSR = 8 };
    static const uint8_t fields[FORMAT_PAIR + 1] = {
        [FORMAT_R] = RD | RS1 | RS2,
        [FORMAT_UNARY] = RD | RS1,
        [FORMAT_I] = RD | RS1,
        [FORMAT_SHAMT] = RD | RS1,
        [FORMAT_LOAD] = RD | RS1,
        [FORMAT_S] = RS1 | RS2,
        [FORMAT_B] = RS1 | RS2,
        [FORMAT_U] = RD,
        [FORMAT_J] = RD,
        [FORMAT_CSR] = RD | RS1 | CSR,
        [FORMAT_CSR_IMM] = RD | CSR,
        [FORMAT_LR] = RD | RS1,
        [FORMAT_AMO] = RD | RS1 | RS2,
        [FORMAT_RS1] = RS1,
    };
    return (Rv32Operands){
        .rd = (uint8_t)(fields[format] & RD ? rv32_bits(word, 11, 7) : 0),
        .rs1 = (uint8_t)(fields[format] & RS1 ? rv32_bits(word, 19, 15) : 0),
        .rs2 = (uint8_t)(fields[format] & RS2 ? rv32_bits(word, 24, 20) : 0),
        .csr = (uint16_t)(fields[format] & CSR ? rv32_bits(word, 31, 20) : 0),
        .imm = immediate(format, word),
    };
}

unsigned rv32_match_word(uint32_t word, Rv32Decoded *decoded)
{
    if (word == UNIMP_WORD) {
        *decoded = (Rv32Decoded){ .opcode = RV32_UNIMP };
        return 1;
    }
    unsigned count = 0;
    for (Rv32Opcode opcode = 0; opcode < RV32_OPCODE_COUNT; opcode++) {
        if (!rv32_fits(operations[opcode].pattern, word))
            continue;
        *decoded = (Rv32Decoded){ opcode, operands_of(operations[opcode].format, word), 0 };
        count++;
    }
    return count;
}

const char *rv32_foreign_extension(uint32_t word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++)
        if (rv32_fits(foreign[i].pattern, word))
            return foreign[i].extension;
    return NULL;
}
