/* cfg/order.h - Orders a graph's nodes so that its loops are nested runs.
 * Strongly connected components come in topological order. Each starts with a header, and the
 * rest of it is ordered again without the edges to that header (Bourdoncle's weak topological
 * order, 1993). This covers irreducible graphs too. */
#pragma once
#include "cfg/cfg.h"

/* Every block must be reachable from block 0. Returns the blocks' indices in the new order, and
 * appends to `loops` a CfgLoop, in terms of that order, for each component. */
uint32_t *order_blocks(Arena *arena, const CfgBlock *blocks, uint32_t count, GArray *loops);
