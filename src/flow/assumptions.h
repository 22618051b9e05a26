/* flow/assumptions.h - The default assumptions that a result rests on, in words. */
#pragma once
#include "flow/explore/explore.h"

void assumptions_list(Arena *arena, const ExploreRequest *request, const Exploration *exploration,
                      FlowResult *flow);
