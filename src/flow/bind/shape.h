/* flow/bind/shape.h - Which source loops a loop of the binary repeats.
 *
 * Compilers inline, unroll, split and merge loops, and move code between them, so no line of a
 * loop can be trusted alone. The argument is about cycles instead. A branch at the condition of a
 * source loop, or of an `if` directly in it, runs at most once per pass of that loop. So if every
 * cycle through the header passes such a branch, every back edge is a pass. Cycles that avoid them
 * belong to inner loops that were merged in, and whatever is left over is refused. */
#pragma once
#include "flow/bind/nest.h"

/* The conditional end of a block. */
typedef struct {
    uint32_t block;
    SourcePosition position;
    const SourceInstance *instance;
    NestedPosition in;
    bool exits;
} LoopBranch;

typedef struct {
    const LoopBranch *branches; /* those that have a line */
    size_t branch_count;
    const SourceInstance *instance; /* the innermost that holds them all */
    /* Each back edge repeats one of these. The first holds the rest, and parents come first. None
     * if it is no loop of a source at hand, as when it comes from a macro or from the compiler. */
    const Nest *const *nests;
    size_t nest_count;
    const char *doubt; /* why their bounds do not bound it, or NULL */
} LoopShape;

const LoopShape *bind_shape(Binder *binder, const CfgFunction *function, const CfgLoop *loop);
bool bind_shape_repeats(const LoopShape *shape, const Nest *nest);
/* `cut` is indexed by block. Sets `on_cycle`, which may be NULL, for the blocks of such cycles. */
bool bind_cycle_avoids(const CfgFunction *function, const CfgLoop *loop, const bool *cut,
                       bool *on_cycle);
bool bind_jumps_to(const CfgBlock *block, uint32_t target);
uint32_t bind_back_edge_count(const CfgFunction *function, const CfgLoop *loop);
