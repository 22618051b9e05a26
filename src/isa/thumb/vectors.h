/* isa/thumb/vectors.h - A Cortex-M program's vector table, as its ELF file has it. */
#pragma once
#include "image/image.h"

enum {
    VECTOR_RESET = 1,
    VECTOR_NMI,
    VECTOR_HARD_FAULT,
    VECTOR_MEM_MANAGE,
    VECTOR_BUS_FAULT,
    VECTOR_USAGE_FAULT,
    VECTOR_SVCALL = 11,
    VECTOR_DEBUG_MONITOR,
    VECTOR_PENDSV = 14,
    VECTOR_SYSTICK,
    VECTOR_IRQ_0,
    VECTOR_COUNT = 256,
};

/* Finds it by its content, at the start of a section. False if the program has none. */
bool vectors_find(const Image *image, uint32_t *address);

typedef struct {
    uint32_t number;  /* of the first exception that it serves */
    const char *name; /* of that exception: "SysTick", "IRQ 5" */
    uint32_t address;
} VectorHandler;

/* Each handler once, by number, and not the one for reset. None for a program that is not Arm. */
const VectorHandler *vectors_handlers(Arena *arena, const Image *image, size_t *count);
/* NULL for a number that is reserved. */
const char *vectors_name(Arena *arena, uint32_t number);
