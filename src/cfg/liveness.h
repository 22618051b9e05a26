/* cfg/liveness.h - What can be known of a block from the code that follows it. */
#pragma once
#include "cfg/cfg.h"

/* Sets live_in, and spreads can_return from the blocks that have it to those that reach them. */
void liveness_compute(CfgBlock *blocks, uint32_t count, const Abi *abi);
