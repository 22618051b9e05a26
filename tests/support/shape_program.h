/* support/shape_program.h - What the cross-compiled programs of support/shapes.h share. */
#pragma once
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;

u32 in[4];
volatile u32 port;

#ifdef __clang__
#define APART __attribute__((noinline, used))
#else
#define APART __attribute__((noipa, used))
#endif
#define SHAPE(name) APART void name(void)

/* Calls a shape with these values in `in`. */
#define CALL(shape, ...)                                                                           \
    do {                                                                                           \
        static const u32 values[4] = { __VA_ARGS__ };                                              \
        memcpy(in, values, sizeof in);                                                             \
        shape();                                                                                   \
    } while (0)
