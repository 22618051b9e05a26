/* isa/rv32/semantics.h - What each RV32 operation does, as micro-operations. */
#pragma once
#include "isa/rv32/encoding.h"

/* Fills in all of `insn` that follows from its address, its size and `decoded`. */
void rv32_translate(Arena *arena, const Rv32Decoded *decoded, Insn *insn);
/* Isa.pure: `function` is the opcode. */
uint32_t rv32_pure(uint32_t function, uint32_t a, uint32_t b, uint32_t c);
