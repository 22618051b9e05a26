#include "ilp/numbering.h"

enum { MOST_ROOT_DEPTH = 16 };

static uint64_t visit_runs(const Visit *visit, IpetSense sense)
{
    if (sense == IPET_LEAST)
        return visit->min_runs;
    return visit->max_runs == COUNT_UNBOUNDED ? 1 : visit->max_runs;
}

/* Each round follows calls one root deeper. Recursive calls are not counted. */
static const uint64_t *guess_root_entries(Arena *arena, const FlowResult *flow, IpetSense sense)
{
    uint64_t *entries = ARENA_NEW(arena, uint64_t, flow->root_count);
    entries[0] = 1;
    for (size_t round = 1; round < MIN(flow->root_count, MOST_ROOT_DEPTH); round++) {
        const uint64_t *before = entries;
        entries = ARENA_NEW(arena, uint64_t, flow->root_count);
        for (size_t root = 0; root < flow->root_count; root++)
            for (size_t index = flow->roots[root].first; index < flow->roots[root].end; index++) {
                const Visit *visit = &flow->visits[index];
                uint32_t callee = visit->edge_count ? visit->edges[0].through_root : FLOW_NONE;
                if (callee != FLOW_NONE && callee != root)
                    entries[callee] = count_add(entries[callee],
                                                count_mul(before[root], visit_runs(visit, sense)));
            }
        entries[0] = 1;
    }
    return entries;
}

static const uint64_t *guess_node_runs(Arena *arena, const IpetGraphs *graphs, IpetSense sense)
{
    const FlowResult *flow = graphs->flow;
    g_autoptr(Arena) scratch = arena_new();
    const uint64_t *entries = guess_root_entries(scratch, flow, sense);
    uint64_t *runs = ARENA_NEW(arena, uint64_t, flow->node_count);
    for (size_t root = 0; root < flow->root_count; root++)
        for (size_t index = flow->roots[root].first; index < flow->roots[root].end; index++) {
            const Visit *visit = &flow->visits[index];
            runs[visit->node] =
                count_add(runs[visit->node], count_mul(entries[root], visit_runs(visit, sense)));
        }
    for (size_t node = 0; node < flow->node_count; node++) {
        uint32_t like = graphs->callees.runs_like[node];
        runs[node] = like == FLOW_NONE ? 1 : runs[like];
    }
    return runs;
}

/* Returns the flow node of each place. */
static const uint32_t *number_nodes(Arena *arena, const IpetGraphs *graphs, Numbering *numbering,
                                    IlpLayout *layout)
{
    const PipeModel *pipeline = graphs->pipeline;
    g_autofree uint32_t *first_pipe_node = g_new0(uint32_t, graphs->flow->node_count);
    for (size_t node = pipeline->node_count; node-- > 0;)
        first_pipe_node[pipeline->nodes[node].flow_node] = (uint32_t)node;

    uint32_t *number = ARENA_NEW(arena, uint32_t, pipeline->node_count);
    uint32_t *first_node = ARENA_NEW(arena, uint32_t, pipeline->node_count + 3);
    uint32_t *flow_nodes = ARENA_NEW(arena, uint32_t, pipeline->node_count + 2);
    uint32_t node_count = 1;
    size_t place_count = 1;
    for (size_t position = 0; position < graphs->flow->node_count; position++) {
        uint32_t flow_node = graphs->shape.order[position];
        uint32_t insn = PIPE_NONE;
        for (uint32_t node = first_pipe_node[flow_node];
             node < pipeline->node_count && pipeline->nodes[node].flow_node == flow_node; node++) {
            if (pipeline->nodes[node].insn != insn) {
                insn = pipeline->nodes[node].insn;
                flow_nodes[place_count] = flow_node;
                first_node[place_count++] = node_count;
            }
            number[node] = node_count++;
        }
    }
    first_node[place_count++] = node_count;
    first_node[place_count] = node_count + 1;
    numbering->node_of_pipe_node = number;
    numbering->sink = node_count;
    *layout = (IlpLayout){ .first_node = first_node, .place_count = place_count };
    return flow_nodes;
}

static const bool *mark_callees(Arena *arena, const IpetGraphs *graphs, const uint32_t *flow_nodes,
                                size_t place_count)
{
    g_autofree bool *starts_callee = g_new0(bool, graphs->flow->node_count);
    for (size_t callee = 0; callee < graphs->callees.count; callee++)
        starts_callee[graphs->callees.callees[callee].first_node] = true;
    bool *starts_piece = ARENA_NEW(arena, bool, place_count);
    for (size_t place = 0; place < place_count; place++)
        starts_piece[place] = starts_callee[flow_nodes[place]];
    return starts_piece;
}

static const uint32_t *sort_edges(Arena *arena, const PipeModel *pipeline,
                                  const Numbering *numbering)
{
    g_autofree uint32_t *next = g_new0(uint32_t, pipeline->node_count + 2);
    for (size_t edge = 0; edge < pipeline->edge_count; edge++)
        next[numbering_ends(numbering, &pipeline->edges[edge]).from + 1]++;
    for (size_t node = 0; node <= pipeline->node_count; node++)
        next[node + 1] += next[node];
    uint32_t *sorted = ARENA_NEW(arena, uint32_t, pipeline->edge_count);
    for (uint32_t edge = 0; edge < pipeline->edge_count; edge++)
        sorted[next[numbering_ends(numbering, &pipeline->edges[edge]).from]++] = edge;
    return sorted;
}

Numbering numbering_of(Arena *arena, const IpetGraphs *graphs)
{
    Numbering numbering = { 0 };
    IlpLayout layout;
    const uint32_t *flow_nodes = number_nodes(arena, graphs, &numbering, &layout);
    layout.starts_piece = mark_callees(arena, graphs, flow_nodes, layout.place_count);
    for (IpetSense sense = 0; sense < IPET_SENSE_COUNT; sense++) {
        numbering.node_runs[sense] = guess_node_runs(arena, graphs, sense);
        uint64_t *runs = ARENA_NEW(arena, uint64_t, layout.place_count);
        for (size_t place = 0; place < layout.place_count; place++)
            runs[place] = place == 0 ? 1 : numbering.node_runs[sense][flow_nodes[place]];
        numbering.layouts[sense] = layout;
        numbering.layouts[sense].runs = runs;
    }
    numbering.pipe_edge_of_edge = sort_edges(arena, graphs->pipeline, &numbering);
    return numbering;
}
