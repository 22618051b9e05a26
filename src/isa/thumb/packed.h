/* isa/thumb/packed.h - The integer operations that OP_PURE stands for. */
#pragma once
#include <stdint.h>

/* A function is one of these, plus its options. */
typedef enum {
    PACKED_REVERSE_BITS,
    PACKED_PARALLEL,      /* a and b lane by lane, in the manner of the options */
    PACKED_PARALLEL_GE,   /* the GE bits that it sets */
    PACKED_SELECT,        /* bytes of a where the GE bits in c are set, else of b */
    PACKED_DIFFERENCES,   /* c plus the distances between the bytes of a and of b */
    PACKED_ADD_BYTES,     /* to each half of a, the low byte of that half of b */
    PACKED_SATURATE,      /* each half of a, to the number of magnitude bits in the options */
    PACKED_SATURATED_SUM, /* a + b + c */
    PACKED_SATURATED_DIFFERENCE,
} PackedFunction;

enum {
    PACKED_FUNCTION_MASK = 0xff,
    PACKED_SIGNED = 1 << 8, /* for PACKED_ADD_BYTES and PACKED_SATURATE */
    /* The bits to saturate to; or, as a parallel instruction encodes them, its operation times 8
     * plus its prefix. */
    PACKED_OPTION_SHIFT = 16,
};

uint32_t thumb_packed(uint32_t function, uint32_t a, uint32_t b, uint32_t c);
