#include "estimate/chain.h"

GArray *chain_dependences(Arena *arena, const CfgBlock *block)
{
    GArray *dependences = arena_array(arena, sizeof(Dependence));
    uint32_t writers[REG_ARCH_COUNT] = { 0 };
    RegSet written = 0;
    for (uint32_t i = 0; i < block->insn_count; i++) {
        const Insn *insn = &block->insns[i];
        for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
            if (insn->reads & written & REG_BIT(reg))
                g_array_append_vals(dependences, &(Dependence){ writers[reg], i, reg }, 1);
            writers[reg] = insn->writes & REG_BIT(reg) ? i : writers[reg];
        }
        written |= insn->writes;
    }
    return dependences;
}

/* By register: the longest chain that ends in it. */
typedef struct {
    uint32_t of[REG_ARCH_COUNT];
} Depths;

static uint32_t extend(Depths *depths, const Insn *insn)
{
    uint32_t depth = 0;
    for (RegSet left = insn->reads; left; left &= left - 1)
        depth = MAX(depth, depths->of[__builtin_ctzll(left)]);
    for (RegSet left = insn->writes; left; left &= left - 1)
        depths->of[__builtin_ctzll(left)] = depth + 1;
    return depth + 1;
}

uint32_t chain_longest(const CfgFunction *function, const CfgLoop *loop)
{
    g_autofree Depths *at = g_new0(Depths, loop->end - loop->header);
    uint32_t longest = 0;
    for (uint32_t b = loop->header; b < loop->end; b++) {
        const CfgBlock *block = &function->blocks[b];
        Depths *depths = &at[b - loop->header];
        for (uint32_t i = 0; i < block->insn_count; i++) {
            const uint32_t depth = extend(depths, &block->insns[i]);
            longest = MAX(longest, depth);
        }
        for (uint32_t i = 0; i < block->successor_count; i++) {
            const uint32_t to = block->successors[i].block;
            for (size_t reg = 0; to > b && to < loop->end && reg < REG_ARCH_COUNT; reg++)
                at[to - loop->header].of[reg] = MAX(at[to - loop->header].of[reg], depths->of[reg]);
        }
    }
    return longest;
}
