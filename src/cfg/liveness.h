/* cfg/liveness.h - What can be known of a block from the code that follows it. */
#pragma once
#include "cfg/cfg.h"

/* Sets the function's reads and writes and its blocks' live_in, and spreads can_return from the
 * blocks that have it to those that reach them. `callees` holds the CfgFunctions decoded so far,
 * by address. */
void liveness_compute(CfgFunction *function, CfgBlock *blocks, const Abi *abi, GHashTable *callees);
