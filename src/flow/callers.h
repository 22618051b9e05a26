/* flow/callers.h - What the rest of the ELF says of how an entry is called. */
#pragma once
#include "flow/analysis.h"

/* `sp` is known if it is given, or if every call of the entry traces from reset with the same. */
FlowCallers callers_find(Arena *arena, const FlowRequest *request, Cfg *cfg);
/* From its symbol or, in a stripped file, from the start-up code. */
bool callers_find_gp(const FlowRequest *request, Cfg *cfg, uint32_t *gp);
