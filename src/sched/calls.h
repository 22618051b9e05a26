/* sched/calls.h - Finds a kernel's functions by name. Patterns may hold * and ?, and end with NULL.
 */
#pragma once
#include "flow/flow.h"
#include "image/source.h"

/* The function that an edge calls or passes over, or CFG_NONE. */
uint32_t calls_callee(const FlowResult *flow, const FlowEdge *edge);
/* Whether a call of `function` certainly ends with this edge, by a tail call's return or its own.
 */
bool calls_ends(const FlowResult *flow, const FlowEdge *edge, uint32_t function);
/* A clone such as `sleep.part.0` is what its original is. */
bool calls_is_named(const Image *image, uint32_t function, const char *const *patterns);
/* The outermost such function of which an inlined copy starts at `address`, or NULL. */
const SourceInstance *calls_inlined_at(const Image *image, uint32_t address,
                                       const char *const *patterns);
/* The same, of any copy that holds the address. */
const SourceInstance *calls_inlined_around(const Image *image, uint32_t address,
                                           const char *const *patterns);
