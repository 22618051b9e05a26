/* flow/assumptions.h - The default assumptions that a result rests on, in words. */
#pragma once
#include "flow/explore/explore.h"

void assumptions_list(Arena *arena, const ExploreRequest *request, const Exploration *exploration,
                      FlowResult *flow);
/* False, after a DIAG_BAD_INPUT, if the entry itself stores to constant data that it relies on. */
bool assumptions_check(const FlowRequest *request, const Exploration *exploration,
                       const FlowResult *flow, Diag *diag);
