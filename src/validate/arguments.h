/* validate/arguments.h - Where a function's arguments are when it starts.
 * DWARF says so for optimised code. Where it does not, the calling convention decides (AAPCS32 and
 * the RISC-V ilp32 ABI), taking it that the function returns no structure in memory. */
#pragma once
#include "image/variables.h"
#include "validate/call_input.h"

typedef struct {
    PatchKind kind; /* a register or the stack */
    uint32_t at;
} ArgumentWord;

typedef struct {
    const char *name;
    const DataType *type;
    const ArgumentWord *words; /* lowest first */
    uint32_t word_count;       /* 0 if it is passed by reference, or not at all */
} Argument;

const Argument *arguments_find(Arena *arena, const Image *image, const Isa *isa, uint32_t entry,
                               size_t *count);
