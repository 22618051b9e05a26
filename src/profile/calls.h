/* profile/calls.h - Sums a trace by function, by call site and by call path.
 * A call lasts from the retirement of the call to that of the return, less what other stacks
 * spent meanwhile. A function that was tail-called counts as called by the one that jumped to it.
 */
#pragma once
#include "base/arena.h"
#include "profile/trace.h"

/* Takes what is spent while no call is open, as when a log has only some functions' hooks. */
#define CALLS_NO_FUNCTION UINT64_MAX

typedef struct {
    uint64_t exclusive;
    uint64_t inclusive;     /* a recursive call adds nothing to the one around it */
    uint64_t min, max, sum; /* of the inclusive cost of each whole call */
} CallCost;

static inline void call_cost_add(CallCost *cost, uint64_t spent, uint64_t calls_so_far)
{
    cost->min = calls_so_far > 0 ? MIN(cost->min, spent) : spent;
    cost->max = MAX(cost->max, spent);
    cost->sum += spent;
}

/* One function in one task. */
typedef struct {
    TraceCall id; /* with no site */
    uint64_t calls, whole_calls;
    CallCost *costs; /* of each metric */
} ProfiledFunction;

typedef struct {
    const ProfiledFunction *caller, *callee;
    uint64_t site;
    uint64_t calls;
    uint64_t *inclusive;
} CallArc;

/* A path of calls. A recursive call goes back to the node that its function has on the path. */
typedef struct CallNode CallNode;
struct CallNode {
    const ProfiledFunction *function;              /* NULL in the root */
    CallNode *parent, *first_child, *next_sibling; /* siblings by falling inclusive time */
    uint64_t calls;
    uint64_t *exclusive, *inclusive;
};

typedef struct {
    const ProfiledFunction *const *functions;
    size_t function_count;
    const CallArc *const *arcs;
    size_t arc_count;
    const CallNode *root;
    /* There were too many paths, so that further calls hang from the root. Sums are still exact. */
    bool paths_cut;
} CallProfile;

/* Fills in `profile` at TRACE_END. */
TraceSink *calls_sink(Arena *arena, const TraceInfo *info, CallProfile *profile);

/* The node after this one, with children before siblings, or NULL. Keeps `depth` up to date. */
const CallNode *call_node_next(const CallNode *node, size_t *depth);
