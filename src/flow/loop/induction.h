/* flow/loop/induction.h - All the passes of a loop at once, at a cost that does not grow with them.
 */
#pragma once
#include "flow/loop/ranking.h"

typedef struct {
    Explorer *x;
    Frame *frame;
    const CfgLoop *loop;
    Invariant invariant;
    GArray *rankings;
    uint64_t estimate;  /* of the back edges, with no proof; may be COUNT_UNBOUNDED */
    bool exact;         /* there seems to be one exit, at just that count */
    bool steady;        /* or at least one that is approached in equal steps */
    uint64_t pass_work; /* of one pass, with little unrolled inside it */
    bool blind;         /* no exit tests anything that it changes, other than data that it reads */
    bool seeks_share;   /* set by the caller, for a fold from a tally and a cost of 0 */
    bool seeks_pattern; /* set by the caller: the fold's bound is that of flow/loop/patterns.h */
    const char *doubt;  /* why there may be no bound */
} Induction;

/* Runs one pass from `start`, a state at the header, to see what changes and what the exits test.
 * `other` is the header's state in a neighbouring pass, or NULL. Leaves nothing in the log. */
Induction induction_probe(Explorer *x, Frame *frame, const CfgLoop *loop, const State *start,
                          const State *other);
void induction_clear(Induction *induction);

typedef struct {
    uint64_t min, max;    /* back edges; `max` may be COUNT_UNBOUNDED */
    bool capped;          /* `max` is the cap that was given */
    GArray *exits;        /* Arrival */
    LogShare share;       /* with the explorer's tallied loop */
    LogWorkload workload; /* when it is weighing */
} Fold;

/* Logs the passes from the probe's start on as a fold, which `links` lead into. At most `cap` back
 * edges are taken, on the caller's word. With no links, it is a proof that the caller undoes.
 * Each pass may do about `work`. */
Fold induction_fold(const Induction *induction, LinkList links, uint64_t cap, uint64_t work);
