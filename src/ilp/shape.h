/* ilp/shape.h - The order, components and dominators of a flow graph.
 * A *component* is an outermost loop, or a node that is in no loop. A call enters each at most
 * once. It is named by its first position in the order. */
#pragma once
#include "flow/flow.h"

typedef struct {
    const uint32_t *order;     /* the flow nodes; loops are runs, and only back edges go back */
    const uint32_t *component; /* by flow node */
    /* The rest is by component. */
    const uint32_t *end;       /* its last position, plus one */
    const uint32_t *dominator; /* the nearest other one that every way to it passes; 0 for 0 */
    const uint32_t *leap;      /* one further up that chain, for climbing it in few steps */
    const bool *unavoidable;   /* every call enters it */
} Shape;

Shape shape_of(Arena *arena, const FlowResult *flow);
uint32_t shape_common_dominator(const Shape *shape, uint32_t a, uint32_t b);
/* Appends to `edges` the number of each flow edge that enters the component. */
void shape_entries(const Shape *shape, const FlowResult *flow, uint32_t component, GArray *edges);
