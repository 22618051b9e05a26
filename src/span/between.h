/* span/between.h - Bounds the time from one place in the code until control next comes to another.
 */
#pragma once
#include "bound/bound.h"

typedef struct {
    /* NULL after an error. With `within`, its BCET, WCET and proof are those of the span, and the
     * rest is of that function. */
    const BoundResult *bound;
    uint32_t within; /* FLOW_NONE if the span was analyzed by itself, as in span/pass.h */
} Between;

/* With `inside_entry` the span is a stretch of a call of the request's entry. Otherwise, if the
 * places are in two functions, it is one of whichever of them calls the other. */
Between between_analyze(Arena *arena, BoundRequest request, bool inside_entry, uint32_t from,
                        uint32_t to, Diag *diag);
