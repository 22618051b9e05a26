/* validate/drafts.h - Annotations drafted from what runs did. None of them is proven.
 * It needs no flow graph, so it serves an entry that has no bound yet. */
#pragma once
#include "flow/bind.h"
#include "sim/measure.h"

typedef struct {
    FlowGap gap;
    uint64_t proven; /* a loop's bound, if it has one; else COUNT_UNBOUNDED */

    bool seen;
    bool is_copy;    /* an earlier draft speaks for it */
    uint64_t most;   /* a loop's back edges per entry, or a recursion's activations at once */
    GArray *targets; /* of a jump or a call: addresses, ascending */
} Draft;

/* As if the loop had no bound. */
FlowGap draft_loop_gap(const FlowResult *flow, const FlowLoop *loop);

typedef struct {
    Draft *items;
    size_t count;
} Drafts;

/* One for each gap or, if there is none, for each loop. */
Drafts drafts_new(Arena *arena, const FlowOutcome *outcome);
/* Observes `sim` from now on, and fills them in from the calls of `entry`. Stops the run after
 * `max_calls` of them, unless that is 0. */
const Measurement *drafts_watch(Arena *arena, Sim *sim, uint32_t entry, uint64_t max_calls,
                                Drafts drafts);
/* Copies of inlined code may share one annotation. The first then takes what all of them did. */
void drafts_join_copies(Binder *binder, Drafts drafts);

/* The FFX element, on one line. NULL unless the runs showed something that is not known yet. */
const char *draft_annotation(Arena *arena, const Image *image, Binder *binder, const Draft *draft);
