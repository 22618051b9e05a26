#include "cfg/liveness.h"

static RegSet live_at_start(const CfgBlock *block, RegSet live, const Abi *abi)
{
    if (block->end == BLOCK_CALL || block->end == BLOCK_SERVICE)
        live |= abi->arguments | REG_BIT(abi->sp);
    /* Some library routines return a result in the flags or in a scratch register. */
    if (block->end == BLOCK_TAIL_CALL || block->end == BLOCK_LEAVE ||
        (block->end == BLOCK_JUMP_REG && block->successor_count == 0))
        live |= abi->arguments | abi->preserved | abi->flags | REG_BIT(abi->sp);
    if (block->end == BLOCK_TAIL_CALL)
        live |= REG_BIT(abi->link);
    for (uint32_t i = block->insn_count; i-- > 0;) {
        const Insn *insn = &block->insns[i];
        live = (insn->guarded ? live : live & ~insn->writes) | insn->reads;
    }
    return live;
}

void liveness_compute(CfgBlock *blocks, uint32_t count, const Abi *abi)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t b = count; b-- > 0;) {
            CfgBlock *block = &blocks[b];
            bool can_return = block->can_return;
            RegSet live = 0;
            for (uint32_t e = 0; e < block->successor_count; e++) {
                live |= blocks[block->successors[e].block].live_in;
                can_return |= blocks[block->successors[e].block].can_return;
            }
            live = live_at_start(block, live, abi);
            changed |= live != block->live_in || can_return != block->can_return;
            block->live_in = live;
            block->can_return = can_return;
        }
    }
}
