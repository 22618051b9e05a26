#include "cfg/liveness.h"

typedef struct {
    const Abi *abi;
    GHashTable *callees;
    RegSet at_return;
} Liveness;

static const CfgFunction *callee_of(const Liveness *l, const CfgBlock *block)
{
    return g_hash_table_lookup(l->callees, GUINT_TO_POINTER(block->callee));
}

static bool runs_other_code(const CfgBlock *block)
{
    return block->end == BLOCK_CALL || block->end == BLOCK_TAIL_CALL || block->end == BLOCK_SERVICE;
}

static RegSet live_before_call(const Liveness *l, const CfgBlock *block, RegSet live)
{
    const CfgFunction *callee = callee_of(l, block);
    if (!callee || cfg_last_insn(block)->guarded)
        return live | l->abi->arguments | REG_BIT(l->abi->sp);
    return callee->reads | REG_BIT(l->abi->sp) |
           (live & (~callee->writes | callee->blocks[0].live_in | l->abi->preserved));
}

static RegSet live_at_start(const Liveness *l, const CfgBlock *block, RegSet live)
{
    if (block->end == BLOCK_TAIL_CALL || block->end == BLOCK_LEAVE)
        live |= l->at_return;
    /* It may yet turn out to be a tail call. */
    if (block->end == BLOCK_JUMP_REG && block->successor_count == 0)
        live |= l->at_return |
                (cfg_last_insn(block)->control == CONTROL_RETURN ? 0 : l->abi->arguments);
    if (runs_other_code(block))
        live = live_before_call(l, block, live);
    if (block->end == BLOCK_TAIL_CALL)
        live |= REG_BIT(l->abi->link);
    for (uint32_t i = block->insn_count; i-- > 0;) {
        const Insn *insn = &block->insns[i];
        live = (insn->guarded ? live : live & ~insn->writes) | insn->reads;
    }
    return live;
}

static void spread(const Liveness *l, CfgBlock *blocks, uint32_t count)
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
            live = live_at_start(l, block, live);
            changed |= live != block->live_in || can_return != block->can_return;
            block->live_in = live;
            block->can_return = can_return;
        }
    }
}

void liveness_compute(CfgFunction *function, CfgBlock *blocks, const Abi *abi, GHashTable *callees)
{
    Liveness l = { abi, callees, 0 };
    for (const CfgBlock *block = blocks; block < blocks + function->block_count; block++) {
        for (uint32_t i = 0; i < block->insn_count; i++)
            function->writes |= block->insns[i].writes;
        if (runs_other_code(block))
            function->writes |=
                callee_of(&l, block) ? callee_of(&l, block)->writes : ~abi->preserved;
    }
    spread(&l, blocks, function->block_count);
    function->reads = blocks[0].live_in & ~(abi->preserved & function->writes);
    /* Some library routines return a result in the flags. */
    l.at_return = abi->results | abi->preserved | abi->flags | REG_BIT(abi->sp);
    spread(&l, blocks, function->block_count);
}
