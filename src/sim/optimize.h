/* sim/optimize.h - From a block's instructions to the fewest actions that do the same. */
#pragma once
#include "sim/block.h"

/* Besides the Ops. */
enum { ACTION_CALL = OP_JUMP_REG + 1, ACTION_KEEP_OPERANDS };

/* A micro-operation, in which OP_BRANCH and OP_JUMP leave by an exit and a branch's `b` may be
 * REG_IMM. There are no guards and no requests. */
typedef struct {
    Uop uop;
    uint8_t number; /* of its exit, its slot, or the instruction whose operands it keeps */
    uint8_t detail; /* of ACTION_CALL and OP_JUMP_REG, as their handlers have it */
} Action;

static inline bool action_has_result(const Action *action)
{
    return action->uop.op < OP_STORE;
}

/* An array of Action. Wherever it leaves the block or accesses memory, the registers are as the
 * instructions would have left them, but for flags that the program never reads. */
GArray *optimize_block(Sim *sim, const Block *block);
