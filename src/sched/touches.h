/* sched/touches.h - The loads and stores that a call may make. */
#pragma once
#include "flow/flow.h"

typedef struct {
    const Insn *insn;
    uint32_t node;
    bool stores;
    bool on_stack;        /* at a place that is not known; the rest then means nothing */
    uint32_t first, last; /* bytes */
    bool exact;           /* its addresses are all known */
} Touch;

/* Each once; an array of Touch. Visits are read, which know more than their nodes. */
GArray *touches_list(Arena *arena, const FlowResult *flow);
