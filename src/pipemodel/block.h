/* pipemodel/block.h - The timing graph of one node of the flow graph, from given states.
 * Alternatives are carried from instruction to instruction and merged where they meet in one state.
 * Those that caps keep apart would multiply, so the graph gets inner nodes where that is smaller.
 */
#pragma once
#include "pipemodel/outcome.h"

/* An edge. Its ends count the states at the block's start, and then the inner nodes. */
typedef struct {
    uint32_t from;
    uint32_t exit;   /* in the node's out_edges, or FLOW_NONE if it ends at an inner node */
    Outcome outcome; /* `state` is that inner node, if there is no exit */
} Piece;

typedef struct {
    const Piece *pieces; /* each comes after all that lead to it */
    size_t piece_count;
    uint32_t start_count;
    const uint32_t *inner_insns; /* by inner node: the instruction that it stands before */
    size_t inner_count;
} BlockGraph;

typedef struct BlockTimer BlockTimer;

BlockTimer *block_timer_new(Explorer *explorer);
/* With `as_one`, the graph has a single start for all the states. Copies of a block for which the
 * same is known share one result, which lives as long as the explorer's arena. */
const BlockGraph *block_graph(BlockTimer *timer, uint32_t node, const GArray *states, bool as_one);

/* Sorts an array of Piece, and joins those that differ only in cost. */
void pieces_merge(GArray *pieces);
