/* flow/graph/path_graph.h - The steps of the entry's own root, kept for flow/paths.h. */
#pragma once
#include "flow/graph/graph.h"

/* `edge_of_link` is FLOW_NONE for a link that leads to no return. */
const struct FlowPaths *path_graph_new(Arena *arena, const Log *log, const uint32_t *edge_of_link,
                                       const Graph *graph);
