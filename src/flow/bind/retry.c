#include "flow/bind/retry.h"

/* The registers as far as a successful exclusive store decides them. */
typedef struct {
    uint32_t values[REG_COUNT];
    bool known[REG_COUNT];
} AfterSuccess;

/* Unlike an atomic swap or addition, its store has a guard. */
static bool is_exclusive_store(const Insn *insn)
{
    return insn->timing_class == CLASS_ATOMIC && insn->guarded && insn->mode == 0;
}

static void run_uop(AfterSuccess *after, const Insn *insn, const Uop *uop)
{
    const bool immediate = uop->b == REG_IMM;
    const bool known = !insn->guarded && uop->op < OP_OPERATOR_COUNT && after->known[uop->a] &&
                       (immediate || after->known[uop->b]);
    if (known)
        after->values[uop->dst] =
            op_apply(uop->op, after->values[uop->a], immediate ? uop->imm : after->values[uop->b]);
    after->known[uop->dst] = known;
}

/* False unless the block has an exclusive store, whose success decides the branch at its end. */
static bool find_way_after_success(const CfgBlock *block, bool *taken)
{
    AfterSuccess after = { .known[REG_ZERO] = true };
    bool stored = false;
    for (const Insn *insn = block->insns; insn <= cfg_last_insn(block); insn++) {
        for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
            if (uop->op == OP_BRANCH) {
                *taken = op_apply(uop->test, after.values[uop->a], after.values[uop->b]);
                return stored && !insn->guarded && after.known[uop->a] && after.known[uop->b];
            }
            run_uop(&after, insn, uop);
        }
        if (!is_exclusive_store(insn))
            continue;
        stored = true;
        for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
            if (insn->writes & REG_BIT(reg)) {
                after.values[reg] = 0;
                after.known[reg] = true;
            }
        }
    }
    return false;
}

bool bind_is_retry_loop(const CfgFunction *function, const CfgLoop *loop)
{
    for (const CfgBlock *block = function->blocks + loop->header;
         block < function->blocks + loop->end; block++) {
        for (const CfgEdge *edge = block->successors;
             edge < block->successors + block->successor_count; edge++) {
            bool taken = false;
            if (edge->block == loop->header &&
                (!find_way_after_success(block, &taken) || taken == edge->taken))
                return false;
        }
    }
    return true;
}
