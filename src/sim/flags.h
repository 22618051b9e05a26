/* sim/flags.h - Which registers hold a value that matters, and which flags above all.
 * A value matters if it may reach memory, a branch, the system or a register other than a flag or a
 * temporary. Reading a flag only to make another that does not matter is no use of it. */
#pragma once
#include "sim/block.h"

typedef struct {
    uint64_t words[2];
} LiveSet;

static inline bool live_has(const LiveSet *set, Reg reg)
{
    return set->words[reg / 64] >> reg % 64 & 1;
}

/* Every register that outlives an instruction, but of the flags only those given. */
LiveSet live_with_flags(const Isa *isa, RegSet flags);
void live_join(LiveSet *set, LiveSet other);
/* Steps back over a micro-operation. False if it does nothing that matters. */
bool live_step_back(LiveSet *set, const Uop *uop);

/* The flags that may matter before the instruction at `address`, found by looking a little ahead.
 */
RegSet flags_live_at(Sim *sim, uint32_t address, IsaMode mode);
