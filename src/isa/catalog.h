/* isa/catalog.h - Chooses the instruction set for a program on a target. */
#pragma once
#include "image/image.h"
#include "isa/isa.h"

/* `name` is a target's ISA string, and `target` that target's name, for messages. The result lives
 * as long as `arena`. Returns NULL, with the reason in `diag`, if the string is not supported or
 * the program was built for something else. A single instruction that the target lacks is an error
 * only where it is met. */
const Isa *isa_select(Arena *arena, const char *name, const char *target, const Image *image,
                      Diag *diag);

/* The same with no target: every extension that is supported for the program's machine. */
const Isa *isa_select_widest(Arena *arena, const Image *image, Diag *diag);

/* Why an instruction was not decoded, as in "the target lacks `mul a0, a0, a1`, which is in M". */
const char *isa_explain(Arena *arena, const Isa *isa, const Insn *insn, DecodeStatus status);

/* A call through a register that carries no argument, and then an instruction that does nothing. */
const uint8_t *isa_call_stub(const Image *image, size_t *size);
