/* sched/mask_state.h - What instructions do to the interrupt masks, and to copies of them. */
#pragma once
#include "flow/flow.h"

/* They follow the registers. On RV32 the first is all of mstatus, and the next two stay 0. */
enum { MASK_PRIMASK = REG_COUNT, MASK_FAULTMASK, MASK_BASEPRI, NESTING_COUNTER, VALUE_COUNT };
enum { STATUS_MIE = 1 << 3, MASK_COPIES = 8 };

typedef struct {
    bool is_arm;
    uint32_t implemented;       /* bits of BASEPRI */
    const ImageSymbol *counter; /* as in MaskSetting */
} MaskMachine;

/* Memory that holds something made from a mask. */
typedef struct {
    FlowAddress address;
    uint8_t bytes;
    Range value;
} MaskCopy;

typedef struct {
    Range values[VALUE_COUNT];
    bool from_mask[REG_COUNT];
    MaskCopy copies[MASK_COPIES];
    uint32_t copy_count;
} MaskState;

bool mask_insn_writes(bool is_arm, const Insn *insn);
bool mask_node_uses_counter(const MaskMachine *machine, const FlowNode *node);

/* Clears may_take[taken] for a way that the instruction cannot go. */
void mask_state_run(const MaskMachine *machine, MaskState *state, const Insn *insn,
                    const FlowAccess *access, bool may_take[2]);
/* Forgets what a callee may change, apart from the masks. */
void mask_state_pass_call(const Isa *isa, MaskState *state);
void mask_state_forget_stack(MaskState *state);
/* Returns whether `into` changed. */
bool mask_state_join(MaskState *into, const MaskState *other, bool widens);
