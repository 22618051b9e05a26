/* ilp/numbering.h - Puts the timing-state graph in the order that the solver wants. */
#pragma once
#include "ilp/ilp.h"
#include "ilp/rows.h"

typedef enum { IPET_LEAST, IPET_MOST, IPET_SENSE_COUNT } IpetSense;

/* A place is the timing states before one instruction of one flow node. */
typedef struct {
    const uint32_t *node_of_pipe_node;
    uint32_t sink;
    const uint32_t *pipe_edge_of_edge;
    const uint64_t *node_runs[IPET_SENSE_COUNT]; /* by flow node; guesses */
    IlpLayout layouts[IPET_SENSE_COUNT];
} Numbering;

Numbering numbering_of(Arena *arena, const IpetGraphs *graphs);

static inline IlpEdge numbering_ends(const Numbering *numbering, const PipeEdge *edge)
{
    return (IlpEdge){
        .from = edge->from == PIPE_NONE ? 0 : numbering->node_of_pipe_node[edge->from],
        .to = edge->to == PIPE_NONE ? numbering->sink : numbering->node_of_pipe_node[edge->to],
    };
}
