/* core/riscv.h - What the models of RISC-V cores share. */
#pragma once
#include "core/model.h"
#include "isa/rv32/rv32.h"

/* Refuses an instruction set with more than `extensions`, which are RV32_EXT() bits. */
void riscv_require_isa(const Core *core, uint32_t extensions, Arena *arena, Diag *diag);

/* A 32-bit instruction that lies in two words. */
static inline bool riscv_straddles(const Insn *insn)
{
    return insn->bytes == 4 && insn->address % 4 != 0;
}

/* Whether the halfword at `address` would begin a 32-bit instruction. */
bool riscv_looks_long(const Step *step, uint32_t address);

/* The one register in the set, or 0 if it is empty. */
static inline uint8_t riscv_register(RegSet set)
{
    return set != 0 ? (uint8_t)__builtin_ctzll(set) : 0;
}

/* No for x0. */
static inline bool riscv_set_has(RegSet set, uint8_t reg)
{
    return reg != 0 && (set & REG_BIT(reg)) != 0;
}
