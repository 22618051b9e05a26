/* estimate/switches.h - A function's blocks, with a guess at where its jump tables lead. */
#pragma once
#include "cfg/cfg.h"

/* Code inside the function's symbol that nothing else reaches is taken for a case of the nearest
 * jump through a register before it. That needs no values, and it proves nothing. */
const CfgFunction *switches_decode(Cfg *cfg, const Image *image, const Isa *isa, uint32_t address);
