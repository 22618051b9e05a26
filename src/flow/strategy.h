/* flow/strategy.h - Which explorations of an entry are made, and which of them is used. Each is
 * sound by itself, so the choice is one of precision and time alone. */
#pragma once
#include "flow/explore/explore.h"

/* Fills in the request's lessons and modes for each. Adds the work of them all to `*all_work`. */
const Exploration *strategy_explore(Arena *arena, const ExploreRequest *request,
                                    uint64_t *all_work);
