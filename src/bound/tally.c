#include "bound/tally.h"

EdgeTally *tally_flow_edges(Arena *arena, const Ipet *ipet, const double *runs,
                            const double *amounts)
{
    const FlowResult *flow = ipet->flow;
    const PipeModel *pipeline = ipet->pipeline;
    EdgeTally *edges = ARENA_NEW(arena, EdgeTally, flow->edge_count);
    g_autofree EdgeTally *inside = g_new0(EdgeTally, flow->node_count);
    for (size_t index = 0; index < pipeline->edge_count; index++) {
        const PipeEdge *edge = &pipeline->edges[index];
        double amount = runs[index] * amounts[index];
        if (edge->flow_edge == FLOW_NONE) {
            inside[pipeline->nodes[edge->from].flow_node].amount += amount;
            continue;
        }
        edges[edge->flow_edge].runs += runs[index];
        edges[edge->flow_edge].amount += amount;
        if (edge->from != PIPE_NONE)
            inside[pipeline->nodes[edge->from].flow_node].runs += runs[index];
    }
    for (size_t edge = 1; edge < flow->edge_count; edge++) {
        const EdgeTally *block = &inside[flow->edges[edge].from];
        if (block->runs > 0)
            edges[edge].amount += block->amount * edges[edge].runs / block->runs;
    }
    return edges;
}
