/* core/riscv.h - What the models of RISC-V cores share. */
#pragma once
#include "core/model.h"
#include "isa/rv32/rv32.h"

/* Refuses an instruction set with more than `extensions`, which are RV32_EXT() bits. Returns its
 * own. */
uint32_t riscv_require_isa(const Core *core, uint32_t extensions, Arena *arena, Diag *diag);

/* Refuses caches, predictor tables, over RISCV_MAX_WAITS wait states, and unsure ones outside
 * devices. Without `code_waits`, only devices may be slow at all. */
enum { RISCV_MAX_WAITS = 63, RISCV_MAX_UNSURE_WAITS = 31 };
void riscv_require_plain_memory(const Core *core, bool code_waits, Diag *diag);

/* The cycles that the instruction's first access adds to the fastest. Any others share its region.
 */
int32_t riscv_data_waits(const Step *step, bool store);
/* The same for the word at `address`. Nothing runs from a device or a gap, so they add none. */
int32_t riscv_fetch_waits(const Core *core, uint32_t address);
/* The most that each can give. */
int32_t riscv_longest_data_wait(const Core *core);
int32_t riscv_longest_fetch_wait(const Core *core);

/* `b` is the second timed operand. 0 unless the instruction is a shift. */
uint32_t riscv_shift_amount(const Insn *insn, uint32_t b);
/* CoreModel.operand_classes, for a core on which only that amount matters. */
AnswerSet riscv_shift_classes(const Core *core, const Insn *insn, Range a, Range b);

/* Traps and sleep are not measured. */
bool riscv_is_measured(const Core *core, const Insn *insn);
/* For those, a margin that covers waking up, or the mret that ends a handler. */
void riscv_spend_unmeasured(const Step *step);

/* A pass through the pipeline. An instruction of Zcmp makes several, and any other one. */
typedef struct {
    RegSet reads;
    RegSet stored; /* those of `reads` that are only a store's data */
    InsnClass timing_class;
    uint8_t result; /* 0 for none */
    uint8_t access;
} RiscvPart;

enum { RISCV_MAX_PARTS = 16 };

/* Registers go lowest first and sp moves last, after a return, unless `from_top`. */
size_t riscv_parts(const Insn *insn, bool from_top, RiscvPart parts[RISCV_MAX_PARTS]);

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
