/* isa/thumb/fpu.h - FPv4-SP arithmetic, bit for bit (DDI 0403E, A2.5), as functions for OP_PURE.
 * Each takes its operands in a and b, and FPSCR in c. */
#pragma once
#include <stdint.h>

/* A function is one of these, plus its options. */
typedef enum {
    FPU_FIRST = 0x80, /* above every PackedFunction */
    FPU_ADD = FPU_FIRST,
    FPU_SUBTRACT,
    FPU_MULTIPLY,
    FPU_DIVIDE,
    FPU_SQUARE_ROOT,
    FPU_COMPARE,
    FPU_TO_FIXED,
    FPU_FROM_FIXED,
    FPU_TO_HALF,
    FPU_FROM_HALF,
    /* A fused multiply has four inputs, one too many. So the first two of these give the exact
     * product as a double, with what matters of FPSCR in its five unused bits. The third takes
     * those two words and the addend, and its FPU_STATUS has only the flags that it raises. */
    FPU_PRODUCT_HIGH,
    FPU_PRODUCT_LOW,
    FPU_FUSED_ADD,
} FpuFunction;

enum {
    FPU_FUNCTION_MASK = 0xff,
    FPU_STATUS = 1 << 8,        /* gives the new FPSCR in place of the result */
    FPU_SIGNALS = 1 << 9,       /* a comparison finds even a quiet NaN invalid */
    FPU_SIGNED = 1 << 10,       /* of the fixed-point number */
    FPU_16_BITS = 1 << 11,      /* likewise */
    FPU_OWN_ROUNDING = 1 << 12, /* towards zero to fixed point, and to nearest from it */
    FPU_FRACTION_BITS_SHIFT = 16,
};

#define FPSCR_WRITABLE UINT32_C(0xf7c0009f)

uint32_t thumb_fpu(uint32_t function, uint32_t a, uint32_t b, uint32_t c);
