/* flow/graph/stack.h - How deep the stack can get, and by which calls. */
#pragma once
#include "flow/graph/graph.h"

/* Fills in `stack_bytes` and `deepest_path`. Needs the recursions. */
void stack_bound(Arena *arena, const Graph *graph);
