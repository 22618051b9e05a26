/* isa/rv32/rv32.h - The RV32 instruction sets.
 * Register xN is Reg N, but x0 is read as REG_ZERO and written as REG_SINK. A compressed
 * instruction has the opcode and operands of the one it expands to, and `bytes` == 2. */
#pragma once
#include "isa/isa.h"

/* Bit numbers in Isa.extensions. RV32E is a set that lacks RV32_EXT_I. */
typedef enum {
    RV32_EXT_I,
    RV32_EXT_M,
    RV32_EXT_A,
    RV32_EXT_C,
    RV32_EXT_ZICSR,
    RV32_EXT_ZIFENCEI,
    RV32_EXT_ZMMUL,
    RV32_EXT_ZBA,
    RV32_EXT_ZBB,
    RV32_EXT_ZBS,
    RV32_EXT_ZBKB,
    RV32_EXT_ZCB,
    RV32_EXT_ZCMP,
    RV32_EXT_XVEXRISCV, /* VexRiscv's data-cache flush */
    RV32_EXT_COUNT,
} Rv32Extension;

#define RV32_EXT(name) (UINT32_C(1) << RV32_EXT_##name)

/* clang-format off */
typedef enum {
    RV32_LUI, RV32_AUIPC, RV32_JAL, RV32_JALR,
    RV32_BEQ, RV32_BNE, RV32_BLT, RV32_BGE, RV32_BLTU, RV32_BGEU,
    RV32_LB, RV32_LH, RV32_LW, RV32_LBU, RV32_LHU, RV32_SB, RV32_SH, RV32_SW,
    RV32_ADDI, RV32_SLTI, RV32_SLTIU, RV32_XORI, RV32_ORI, RV32_ANDI,
    RV32_SLLI, RV32_SRLI, RV32_SRAI,
    RV32_ADD, RV32_SUB, RV32_SLL, RV32_SLT, RV32_SLTU, RV32_XOR, RV32_SRL, RV32_SRA,
    RV32_OR, RV32_AND,
    RV32_FENCE, RV32_FENCE_I, RV32_ECALL, RV32_EBREAK, RV32_MRET, RV32_WFI, RV32_UNIMP,
    RV32_CSRRW, RV32_CSRRS, RV32_CSRRC, RV32_CSRRWI, RV32_CSRRSI, RV32_CSRRCI,
    RV32_MUL, RV32_MULH, RV32_MULHSU, RV32_MULHU, RV32_DIV, RV32_DIVU, RV32_REM, RV32_REMU,
    RV32_LR_W, RV32_SC_W, RV32_AMOSWAP_W, RV32_AMOADD_W, RV32_AMOXOR_W, RV32_AMOAND_W,
    RV32_AMOOR_W, RV32_AMOMIN_W, RV32_AMOMAX_W, RV32_AMOMINU_W, RV32_AMOMAXU_W,
    RV32_SH1ADD, RV32_SH2ADD, RV32_SH3ADD,
    RV32_ANDN, RV32_ORN, RV32_XNOR, RV32_CLZ, RV32_CTZ, RV32_CPOP,
    RV32_MAX, RV32_MAXU, RV32_MIN, RV32_MINU, RV32_SEXT_B, RV32_SEXT_H, RV32_ZEXT_H,
    RV32_ROL, RV32_ROR, RV32_RORI, RV32_ORC_B, RV32_REV8,
    RV32_BCLR, RV32_BCLRI, RV32_BEXT, RV32_BEXTI, RV32_BINV, RV32_BINVI, RV32_BSET, RV32_BSETI,
    RV32_PACK, RV32_PACKH, RV32_BREV8, RV32_ZIP, RV32_UNZIP,
    RV32_CM_PUSH, RV32_CM_POP, RV32_CM_POPRET, RV32_CM_POPRETZ, RV32_CM_MVSA01, RV32_CM_MVA01S,
    RV32_DCACHE_FLUSH,
    RV32_FOREIGN, /* any DECODE_LACKING instruction of an extension that is only known by name */
    RV32_UPPER_REGISTER, /* any that is DECODE_LACKING only for naming x16 to x31 in RV32E */
    RV32_OPCODE_COUNT,
} Rv32Opcode;
/* clang-format on */

enum {
    RV32_RA = 1,
    RV32_SP = 2,
    RV32_GP = 3,
    RV32_T0 = 5,
    RV32_A0 = 10,
    RV32_A1 = 11,
    RV32_A2 = 12,
    RV32_A7 = 17,
};

/* An instruction's operands. Registers are numbered as encoded, and an absent one is 0. */
typedef struct {
    uint8_t rd, rs1, rs2;
    uint16_t csr;
    uint32_t imm;     /* also a shift's amount, a CSR's uimm, and a push's or pop's stack bytes */
    RegSet registers; /* those pushed or popped */
} Rv32Operands;

/* The `imm` of an OP_SYSTEM: a request, plus a CSR's number in the low 12 bits. The CSR requests
 * answer with the old value and take the new value or the bit mask in `a`. */
typedef enum {
    RV32_REQUEST_CSR_READ = 0 << 12,
    RV32_REQUEST_CSR_WRITE = 1 << 12,
    RV32_REQUEST_CSR_SET = 2 << 12,
    RV32_REQUEST_CSR_CLEAR = 3 << 12,
    RV32_REQUEST_ECALL = 4 << 12,
    RV32_REQUEST_EBREAK = 5 << 12,
    RV32_REQUEST_MRET = 6 << 12,
    RV32_REQUEST_WFI = 7 << 12,
    RV32_REQUEST_ILLEGAL = 8 << 12,
    RV32_REQUEST_RESERVE = 9 << 12,  /* the word at address `a` */
    RV32_REQUEST_RELEASE = 10 << 12, /* answers 0 if the word at `a` was still reserved */
} Rv32Request;
enum { RV32_CSR_MASK = 0xfff };

/* The set that a string such as "rv32imc_zicsr_zba" names, in any letter case and with or without
 * version numbers. Returns NULL, with the part that is not supported in `*unknown`. */
const Isa *rv32_isa(Arena *arena, const char *name, const char **unknown);

Rv32Operands rv32_operands(const Insn *insn);
/* Whether a CSR instruction writes its register: setting or clearing with x0 or 0 does not. */
bool rv32_writes_csr(const Insn *insn);
