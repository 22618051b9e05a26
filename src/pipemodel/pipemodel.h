/* pipemodel/pipemodel.h - The graph of the timing states that a core can reach in one call.
 * It is made by stepping the core's own model with every answer that cannot be excluded. A real
 * call follows one path through it, takes between the sums of that path's min_cycles and
 * max_cycles, and keeps to every row. Its edges are the variables of the ILP. */
#pragma once
#include "cachemodel/cachemodel.h"

#define PIPE_NONE UINT32_MAX

/* A timing state, or several taken as one, before an instruction of a node of the flow graph. */
typedef struct {
    uint32_t flow_node;
    uint32_t insn; /* 0 at the block's start; other nodes are inside the block, and form no cycle */
} PipeNode;

/* What edges count besides cycles. The first three are the misses of Target.caches[i]. */
enum { PIPE_WRITE_BACKS = TARGET_MAX_CACHES, PIPE_TALLY_COUNT };

typedef struct {
    uint32_t min, max;
} PipeTally;

/* Covers instructions of the block of `from`. Two edges may join the same nodes, and an edge may
 * join a node to itself. */
typedef struct {
    uint32_t from; /* PIPE_NONE for the edges of flow edge 0, one of which starts the call */
    uint32_t to;   /* PIPE_NONE where the entry returns */
    /* A flow edge is taken as often as all the edges that name it. FLOW_NONE for an edge that ends
     * inside its block. */
    uint32_t flow_edge;
    uint64_t min_cycles, max_cycles; /* those of an opaque flow edge included */
    PipeTally tallies[PIPE_TALLY_COUNT];
} PipeEdge;

typedef struct {
    uint32_t edge;
    uint32_t factor;
} PipeTerm;

/* The sum of factor * count(edge) over `terms` is at most, or at least, that over `limit`, which
 * names flow edges: mostly the entry edges of the smallest scope for which the row holds. */
typedef struct {
    CapKind kind;
    bool at_least;
    const PipeTerm *terms; /* ascending, so no edge is named twice; never empty */
    const FlowTerm *limit; /* no edge is named twice */
    uint32_t term_count, limit_count;
    uint32_t address; /* of an instruction that it speaks of */
} PipeRow;

typedef struct {
    uint64_t min, max;
} PipeCycles;

typedef struct PipeModel PipeModel;
struct PipeModel {
    const PipeNode *nodes; /* those of one flow node are together, by ascending `insn` */
    const PipeEdge *edges; /* those that start the call, then by the flow node of `from` */
    const PipeRow *rows;
    size_t node_count, edge_count, row_count;

    /* By flow edge: the time of the block that it leaves, from any state; min > max if the core
     * cannot take it. An opaque edge's own cycles are included. */
    const PipeCycles *block_cycles;
    SiteTable table; /* of ASK_REGION, ASK_ALIGNMENT, ASK_OPERANDS and ASK_OVERLAP */

    const Insn *unmeasured; /* one for which core_is_measured() is false, or NULL */
    const FlowAssumption *assumptions;
    size_t assumption_count;
};

/* Returns NULL, with a DIAG_NO_BOUND, if the core reaches more states than the budget allows. */
const PipeModel *pipemodel_analyze(Arena *arena, const ModelRequest *request,
                                   const CacheModel *caches, Diag *diag);
