/* isa/isa.h - An instruction set with a choice of extensions, and its calling convention. */
#pragma once
#include <stddef.h>

#include "base/arena.h"
#include "isa/insn.h"

typedef enum {
    DECODE_OK,
    DECODE_TRUNCATED, /* the bytes end inside it */
    DECODE_INVALID,
    DECODE_LACKING, /* valid, but in an extension that was not chosen; the Insn is filled in */
} DecodeStatus;

typedef struct {
    Reg sp, link, frame; /* the last is the frame pointer, where code keeps one */
    Reg gp;              /* REG_ZERO if there is none */
    RegSet preserved;    /* what a callee saves, sp apart */
    RegSet arguments;
    RegSet results;            /* some of those */
    RegSet flags;              /* hold 0 or 1 */
    RegSet monitor;            /* is 1 while an exclusive store would succeed; may be empty */
    uint32_t stack_align;      /* bytes, at a call */
    uint32_t code_address_tag; /* set in a pointer to code: 1 for Thumb */
} Abi;

/* What the hardware does around an exception's handler. All 0 where it leaves that to software. */
typedef struct {
    uint32_t frame_bytes[2]; /* the most that it pushes, without and with floating-point state */
    uint32_t return_first;   /* a jump from here up returns; the link register starts as one */
    RegSet cleared;          /* are 0 at a handler's start */
} ExceptionAbi;

/* Each address from `first` to `last` stands for the byte at backing + ((address - first) >>
 * shift). */
typedef struct {
    uint32_t first, last, backing, shift;
} MemoryAlias;

typedef struct Isa Isa;
struct Isa {
    const char *name;    /* "rv32imc_zicsr" */
    uint32_t extensions; /* bits of the instruction set's own */
    uint32_t code_align; /* bytes */
    Abi abi;
    ExceptionAbi exceptions;
    const MemoryAlias *bit_band; /* of RAM; NULL if there is none */

    /* Decodes at `address`, where `size` bytes are readable. Micro-operations go in `arena`. */
    DecodeStatus (*decode)(const Isa *isa, Arena *arena, uint32_t address, const uint8_t *bytes,
                           size_t size, IsaMode mode, Insn *insn);
    /* Appends the mnemonic and operands. */
    void (*disassemble)(const Insn *insn, GString *text);
    /* The extension that an instruction belongs to, as users know it. */
    const char *(*extension_of)(const Insn *insn);
    uint32_t (*pure)(uint32_t function, uint32_t a, uint32_t b, uint32_t c);

    const char *(*register_name)(Reg reg); /* NULL for a number that is not in use */
    bool (*find_register)(const char *name, Reg *reg);
    bool (*dwarf_register)(uint32_t number, Reg *reg);
};
