/* ilp/waits.h - Rows for loops that are bounded by the time that they wait, not by a count. */
#pragma once
#include "pipemodel/pipemodel.h"

/* For each such loop: the least time that its edges can have taken is at most the wait and two of
 * its slowest passes. A loop whose slowest pass is not known gets no row. */
const PipeRow *waits_rows(Arena *arena, const FlowResult *flow, const PipeModel *pipeline,
                          size_t *count);
