/* isa/thumb/thumb.h - The Thumb instruction set of Cortex-M: ARMv6-M, ARMv7-M, ARMv7E-M and FPv4-SP
 * (Arm DDI 0403E, chapters A5 to A7). An IsaMode is the architecture's ITSTATE. */
#pragma once
#include "isa/isa.h"

/* Bits of Isa.extensions. ARMv6-M is none of them. */
enum {
    THUMB_V7 = 1 << 0,
    THUMB_DSP = 1 << 1,
    THUMB_FPU = 1 << 2,
};

enum {
    THUMB_R12 = 12,
    THUMB_SP,
    THUMB_LR,
    THUMB_PC, /* only in encodings: no micro-operation names it */
    THUMB_N,
    THUMB_Z,
    THUMB_C,
    THUMB_L, /* N xor V, "signed less", which a comparison gives directly; V is not kept */
    THUMB_Q,
    THUMB_GE, /* the four bits of APSR.GE */
    THUMB_FPSCR,
    THUMB_OTHER_SP,  /* whichever of MSP and PSP is not in use */
    THUMB_ON_PSP,    /* CONTROL.SPSEL */
    THUMB_FP_ACTIVE, /* CONTROL.FPCA */
    THUMB_EXCLUSIVE, /* 1 while the local monitor would let a STREX through */
    THUMB_S0 = 32,   /* to s31 */
};

/* The low byte of Insn.opcode. */
typedef enum {
    THUMB_UNDEFINED,
    /* Data processing. Shifts are moves. */
    THUMB_AND,
    THUMB_BIC,
    THUMB_ORR,
    THUMB_ORN,
    THUMB_EOR,
    THUMB_MOV,
    THUMB_MVN,
    THUMB_ADD,
    THUMB_ADC,
    THUMB_SUB,
    THUMB_SBC,
    THUMB_RSB,
    THUMB_MOVT,
    THUMB_EXTEND,
    THUMB_EXTRACT,
    THUMB_INSERT,
    THUMB_SATURATE,
    THUMB_CLZ,
    THUMB_RBIT,
    THUMB_REV,
    THUMB_REV16,
    THUMB_REVSH,
    /* Packed and saturating arithmetic. */
    THUMB_EXTEND16,
    THUMB_SATURATE16,
    THUMB_PKH,
    THUMB_PARALLEL,
    THUMB_QADD,
    THUMB_SEL,
    THUMB_USAD8,
    /* Multiplies and divides. */
    THUMB_MUL,
    THUMB_MLA,
    THUMB_MULL,
    THUMB_MLAL,
    THUMB_UMAAL,
    THUMB_MUL_HALVES,
    THUMB_MUL_WORD_HALF,
    THUMB_MUL_DUAL,
    THUMB_MUL_TOP,
    THUMB_MLAL_HALVES,
    THUMB_MLAL_DUAL,
    THUMB_DIV,
    /* Memory. */
    THUMB_LDR,
    THUMB_STR,
    THUMB_LDRD,
    THUMB_STRD,
    THUMB_LDM,
    THUMB_STM,
    THUMB_LDREX,
    THUMB_STREX,
    THUMB_CLREX,
    THUMB_PRELOAD,
    /* Control and system. */
    THUMB_B,
    THUMB_BL,
    THUMB_BX,
    THUMB_BLX,
    THUMB_CBZ,
    THUMB_TB,
    THUMB_IT,
    THUMB_NOP,
    THUMB_WFI,
    THUMB_WFE,
    THUMB_SEV,
    THUMB_BARRIER,
    THUMB_ISB,
    THUMB_CPS,
    THUMB_MRS,
    THUMB_MSR,
    THUMB_SVC,
    THUMB_BKPT,
    THUMB_UDF,
    /* Floating point. */
    THUMB_VLDR,
    THUMB_VSTR,
    THUMB_VLDM,
    THUMB_VSTM,
    THUMB_VMOV,
    THUMB_VMOV_CORE,
    THUMB_VMOV_PAIR,
    THUMB_VMRS,
    THUMB_VMSR,
    THUMB_VABS,
    THUMB_VNEG,
    THUMB_VCMP,
    THUMB_VADD,
    THUMB_VSUB,
    THUMB_VMUL,
    THUMB_VMLA,
    THUMB_VFMA,
    THUMB_VDIV,
    THUMB_VSQRT,
    THUMB_VCVT_INTEGER,
    THUMB_VCVT_FIXED,
    THUMB_VCVT_HALF,
    THUMB_OPERATION_COUNT,
} ThumbOperation;

/* The high byte of Insn.opcode: what else a core's timing turns on. */
enum {
    THUMB_WRITES_BACK = 1 << 8,
    THUMB_SIGNED = 1 << 9,
    THUMB_SETS_FLAGS = 1 << 10,
    THUMB_REGISTER_OFFSET = 1 << 11,
    THUMB_DOUBLE = 1 << 12,
};

/* What an OP_SYSTEM asks: one of these, plus a number shifted by THUMB_REQUEST_SHIFT. */
typedef enum {
    THUMB_REQUEST_READ,  /* the special register of that number, but for what registers hold */
    THUMB_REQUEST_WRITE, /* it takes a; for CONTROL, the answer is the new THUMB_ON_PSP */
    THUMB_REQUEST_SVC,
    THUMB_REQUEST_SEMIHOST, /* operation a with the argument b */
    THUMB_REQUEST_BREAKPOINT,
    THUMB_REQUEST_UNDEFINED,
    THUMB_REQUEST_WFI,
    THUMB_REQUEST_WFE,
    THUMB_REQUEST_SEV,
} ThumbRequest;
enum { THUMB_REQUEST_SHIFT = 8 };

/* Special registers, as MRS and MSR number them. */
enum {
    THUMB_IPSR = 5,
    THUMB_MSP = 8,
    THUMB_PSP = 9,
    THUMB_PRIMASK = 16,
    THUMB_BASEPRI = 17,
    THUMB_BASEPRI_MAX = 18,
    THUMB_FAULTMASK = 19,
    THUMB_CONTROL = 20,
};

const Isa *thumb_isa(Arena *arena, uint32_t extensions);
/* Knows "armv6-m", "armv7-m", "armv7e-m" and "armv7e-m+fp". */
bool thumb_parse_name(const char *name, uint32_t *extensions);

/* APSR as a register file holds it, and the reverse. */
uint32_t thumb_apsr(const uint32_t *registers);
void thumb_set_apsr(uint32_t *registers, uint32_t apsr);

static inline ThumbOperation thumb_operation(const Insn *insn)
{
    return (ThumbOperation)(insn->opcode & 0xff);
}

/* Whether an instruction that starts with this halfword has a second one. */
static inline bool thumb_is_wide(uint32_t halfword)
{
    return halfword >= 0xe800;
}
