/* core/vexriscv/state.h - The pipeline between two steps.
 * It is kept at the last moment that does not depend on the next instruction: when that reaches
 * decode, or else when the one before it reaches write-back. */
#pragma once
#include "core/vexriscv/pipeline.h"

VexPipeline vex_restore(const Step *step, const CoreState *state);
/* `stamp` is when the pipeline's own instruction will retire. */
CoreState vex_save(const VexPipeline *pipe, uint32_t stamp);

CoreState vex_idle_state(const Core *core, uint32_t address);
/* In entry.c. */
void vex_entry_states(const Core *core, const Insn *transfer, uint32_t address,
                      const CoreCode *code, GArray *states);
/* The longest that a state can keep the next instruction waiting for fetch or for the bus. */
uint32_t vex_pending_cycles(const CoreState *state);

/* Whether a fence.i may just have run when control reaches `address`. */
bool vex_follows_fence(const CoreCode *code, uint32_t address);
