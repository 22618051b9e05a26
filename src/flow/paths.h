/* flow/paths.h - The heaviest and lightest feasible paths.
 * Where the analysis kept states apart, it knows which branch outcomes go together: more than rows
 * on single edges can say. For any weights, the heaviest such path gives a row that holds for
 * every run, and weights near the edges' cycles give the row that matters. */
#pragma once
#include "flow/flow.h"

/* False if no two branches were found to depend on each other, so that no row can help. */
bool flow_paths_informative(const FlowResult *flow);

/* Makes the row "the sum of weights[edge] * count(edge) is at most that of the heaviest path",
 * and writes that path's edge counts to `counts`. Negative weights bound the sum from below.
 * Edges of shared roots get no weight and the count COUNT_UNBOUNDED. Fails if a sum overflows, or
 * if a loop is bounded only by other rows. */
bool flow_paths_heaviest(Arena *arena, const FlowResult *flow, const int64_t *weights, FlowRow *row,
                         uint64_t *counts);
