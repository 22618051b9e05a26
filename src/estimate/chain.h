/* estimate/chain.h - How instructions depend on each other through registers. */
#pragma once
#include "cfg/cfg.h"

typedef struct {
    uint32_t from, to; /* instructions of the block: `to` reads what `from` wrote */
    Reg reg;
} Dependence;

/* An array of Dependence, by `to`. */
GArray *chain_dependences(Arena *arena, const CfgBlock *block);
/* The most instructions in one pass of the loop of which each reads a result of the one before. */
uint32_t chain_longest(const CfgFunction *function, const CfgLoop *loop);
