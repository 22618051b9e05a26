/* ilp/ipet.h - Implicit path enumeration (Li and Malik, 1995) over the timing-state graph.
 * Each edge of that graph is a variable, and a flow edge's count is the sum of those that name it.
 */
#pragma once
#include "ilp/ilp.h"
#include "ilp/rows.h"

typedef enum { IPET_LEAST, IPET_MOST, IPET_SENSE_COUNT } IpetSense;

/* What is the same for every question about one entry. */
typedef struct {
    IpetGraphs graphs;
    const IpetRow *rows;
    size_t row_count;
    const uint32_t *node_of_pipe_node;
    const uint32_t *pipe_edge_of_edge;
    IlpLayout layouts[IPET_SENSE_COUNT];
} Ipet;

const Ipet *ipet_new(Arena *arena, const FlowResult *flow, const PipeModel *pipeline);

enum { IPET_CYCLES = PIPE_TALLY_COUNT };

typedef struct {
    IpetSense sense;
    uint32_t measure; /* IPET_CYCLES, or an index of PipeEdge.tallies */
    const FlowRow *more_rows;
    size_t more_row_count;
} IpetGoal;

typedef struct {
    IlpStatus status;
    const IlpProblem *problem; /* edges are in the order of Ipet.pipe_edge_of_edge */
    const IpetRow *rows;       /* those of the problem */
    IlpSolution solution;
    uint64_t bound; /* with ILP_BOUNDED */
} IpetAnswer;

IpetAnswer ipet_solve(Arena *arena, const Ipet *ipet, IpetGoal goal);

static inline const PipeEdge *ipet_pipe_edge(const Ipet *ipet, size_t edge)
{
    return &ipet->graphs.pipeline->edges[ipet->pipe_edge_of_edge[edge]];
}
