/* ilp/implied.h - Finds the rows on calls that the graph's own flow equations already imply.
 * Such a row is an equality over the whole of a callee, and would keep it from being cut. */
#pragma once
#include "flow/flow.h"

/* By row of `flow`. An unmarked row may be implied too. */
const bool *implied_rows(Arena *arena, const FlowResult *flow);
