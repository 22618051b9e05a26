/* flow/loop/entry.h - One entry into a loop, as the files that cover it see it. */
#pragma once
#include "flow/loop/induction.h"

enum {
    MIN_ALLOWANCE = 150,
    QUICK_WORK = 1500,    /* a loop that ends within this is not worth probing */
    RESCUE_WORK = 400000, /* for unrolling in the hope of an end that induction does not see */
};

/* What earlier entries into a loop showed. */
typedef struct {
    uint64_t unrolled_work; /* when it last ended by itself */
    uint32_t failed_rescues, failed_proofs, failed_nests, failed_patterns;
    const Odometer *odometers;
} LoopRecord;

/* How far unrolling has come. */
typedef struct {
    States *back; /* NULL if none go round again */
    GArray *exits;
    uint64_t passes;      /* back edges that have been followed */
    uint64_t first_exit;  /* in passes, or COUNT_UNBOUNDED */
    uint64_t open_passes; /* that had a way out */
    uint64_t outlook; /* in a rescue: a hash of the ranges that the latest pass's exits tested */
    uint64_t idle_passes; /* since that changed */
} Progress;

typedef struct {
    Explorer *x;
    Frame *frame;
    const CfgLoop *loop;
    LoopRecord *record;
    uint32_t episode;
    BindLoop stated;
    const Fact *cap_fact;
    uint64_t cap; /* on back edges: stated, or proven ahead of unrolling */
    uint64_t start_work, allowance;

    State *entry;   /* at the header before the first pass; NULL if it was entered elsewhere */
    States *second; /* at the header after it */
    State *latest;  /* where a budget may be shared: at the header of the last unrolled pass */
    Progress first; /* of that pass */
    LogMark mark;   /* after it */
    Progress later;
    bool capped, has_inner_loops;
    uint64_t patience; /* in a rescue: idle passes after which it is given up */
    bool strides;      /* its steps towards the exit differ in size */
    FlowOrigin origin;
    LogShare share;
    LogWorkload workload;
} Loop;

static inline RegSet loop_live_at_header(const Loop *l)
{
    return l->frame->function->blocks[l->loop->header].live_in;
}

static inline gpointer loop_key(const Loop *l)
{
    return GUINT_TO_POINTER(l->frame->function->blocks[l->loop->header].address);
}

static inline uint64_t loop_spent(const Loop *l)
{
    return l->x->work - l->start_work;
}

static inline uint64_t loop_left(const Loop *l)
{
    return l->allowance - MIN(loop_spent(l), l->allowance);
}

/* Where unrolling would add little: in a proof, a wait, a nest that its odometer bounds, or a run
 * that will be done again. */
static inline bool loop_is_hurried(const Loop *l)
{
    return l->x->split_all || l->stated.wait_fact || l->frame->hurried || l->frame->stale;
}

/* ---- loops.c ---- */

/* One state that covers these, at the header. */
State *loop_merged_copy(const Loop *l, const States *states);

/* ---- unroll.c ---- */

void loop_note_pass(Loop *l, Progress *progress, Pass *pass);
/* Runs passes until the loop ends, and says whether it did so within the limits. */
bool loop_unroll(Loop *l, uint64_t passes, uint64_t open_passes, uint64_t work, uint64_t expected);
/* Goes back to just after the first pass. */
void loop_rewind(Loop *l);
/* To a bound that has been proven. */
void loop_lower_cap(Loop *l, uint64_t bound);
/* Unrolls in the hope of an end that induction does not see, and says whether there was one. */
bool loop_rescue(Loop *l, const Induction *induction, bool needed);

/* ---- plan.c ---- */

void loop_run_passes(Loop *l);

/* ---- path_proofs.c ---- */

/* Where the distance to the exit halves. `estimate` is the bound to beat. */
void loop_lower_cap_by_paths(Loop *l, uint64_t estimate);
/* COUNT_UNBOUNDED unless the loop is one of flow/loop/patterns.h. */
uint64_t loop_bound_by_pattern(Loop *l);
void loop_seek_shared_budget(Loop *l);

/* ---- annotated.c ---- */

void loop_read_annotations(Loop *l);
void loop_judge_annotations(Loop *l, LogEpisode *episode, bool never_left);

/* ---- clocks.c ---- */

/* Gives the frame as many of the nest's odometers as it has room for. */
void loop_start_odometers(Loop *l, LogEpisode *episode);
void loop_stop_odometers(const Loop *l);
/* Returns whether the next exploration will unroll the loop in the order of one of its counters. */
bool loop_learn_clock(const Loop *l, const Invariant *invariant);
/* False, with nothing run, if the loop has no clock or does not end by it. */
bool loop_unroll_nest(Loop *l);
