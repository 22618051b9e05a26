#include "ilp/shape.h"

#include "cfg/order.h"

static uint32_t *order_nodes(Arena *arena, const FlowResult *flow, GArray *loops)
{
    g_autoptr(Arena) scratch = arena_new();
    CfgBlock *blocks = ARENA_NEW(scratch, CfgBlock, flow->node_count);
    for (size_t node = 0; node < flow->node_count; node++) {
        const FlowNode *at = &flow->nodes[node];
        CfgEdge *successors = ARENA_NEW(scratch, CfgEdge, at->out_count);
        blocks[node].successors = successors;
        for (uint32_t i = 0; i < at->out_count; i++)
            if (flow->edges[at->out_edges[i]].to != FLOW_NONE)
                successors[blocks[node].successor_count++].block = flow->edges[at->out_edges[i]].to;
    }
    const uint32_t *order = order_blocks(scratch, blocks, (uint32_t)flow->node_count, loops);
    return ARENA_COPY(arena, uint32_t, order, flow->node_count);
}

uint32_t shape_common_dominator(const Shape *shape, uint32_t a, uint32_t b)
{
    while (a != b) {
        const uint32_t later = MAX(a, b);
        a = MIN(a, b);
        b = shape->leap[later] >= a ? shape->leap[later] : shape->dominator[later];
    }
    return a;
}

void shape_entries(const Shape *shape, const FlowResult *flow, uint32_t component, GArray *edges)
{
    for (uint32_t position = component; position < shape->end[component]; position++) {
        const FlowNode *node = &flow->nodes[shape->order[position]];
        for (uint32_t i = 0; i < node->in_count; i++) {
            uint32_t from = flow->edges[node->in_edges[i]].from;
            if (from == FLOW_NONE || shape->component[from] != component)
                g_array_append_val(edges, node->in_edges[i]);
        }
    }
}

static uint32_t join_dominators(const Shape *shape, uint32_t so_far, uint32_t component)
{
    return so_far == FLOW_NONE ? component : shape_common_dominator(shape, so_far, component);
}

/* Two leaps of one length make a longer one: Myers, "An applicative random-access stack" (1983). */
static void add_leap(uint32_t *leap, uint32_t *depth, uint32_t component, uint32_t dominator)
{
    const uint32_t next = leap[dominator];
    const bool equal = depth[dominator] - depth[next] == depth[next] - depth[leap[next]];
    leap[component] = equal ? leap[next] : dominator;
    depth[component] = depth[dominator] + 1;
}

/* Components form no cycle, so one pass in order finds them. Returns the exit's. */
static uint32_t find_dominators(const Shape *shape, const FlowResult *flow, uint32_t *dominator,
                                uint32_t *leap)
{
    g_autofree uint32_t *depth = g_new0(uint32_t, flow->node_count);
    for (size_t component = 1; component < flow->node_count; component++)
        dominator[component] = FLOW_NONE;
    uint32_t of_exit = FLOW_NONE;
    for (size_t position = 0; position < flow->node_count; position++) {
        const FlowNode *node = &flow->nodes[shape->order[position]];
        uint32_t from = shape->component[shape->order[position]];
        if (from == position && from != 0)
            add_leap(leap, depth, from, dominator[from]);
        for (uint32_t i = 0; i < node->out_count; i++) {
            uint32_t to = flow->edges[node->out_edges[i]].to;
            uint32_t *known = to == FLOW_NONE ? &of_exit : &dominator[shape->component[to]];
            if (to == FLOW_NONE || shape->component[to] != from)
                *known = join_dominators(shape, *known, from);
        }
    }
    return of_exit == FLOW_NONE ? 0 : of_exit;
}

Shape shape_of(Arena *arena, const FlowResult *flow)
{
    g_autoptr(GArray) loops = g_array_new(FALSE, FALSE, sizeof(CfgLoop));
    const uint32_t *order = order_nodes(arena, flow, loops);
    uint32_t *end = ARENA_NEW(arena, uint32_t, flow->node_count);
    for (uint32_t position = 0; position < flow->node_count; position++)
        end[position] = position + 1;
    for (guint i = 0; i < loops->len; i++)
        end[g_array_index(loops, CfgLoop, i).header] = g_array_index(loops, CfgLoop, i).end;
    uint32_t *component = ARENA_NEW(arena, uint32_t, flow->node_count);
    for (uint32_t first = 0; first < flow->node_count; first = end[first])
        for (uint32_t position = first; position < end[first]; position++)
            component[order[position]] = first;

    uint32_t *dominator = ARENA_NEW(arena, uint32_t, flow->node_count);
    bool *unavoidable = ARENA_NEW(arena, bool, flow->node_count);
    uint32_t *leap = ARENA_NEW(arena, uint32_t, flow->node_count);
    Shape shape = { order, component, end, dominator, leap, unavoidable };
    for (uint32_t at = find_dominators(&shape, flow, dominator, leap); !unavoidable[at];) {
        unavoidable[at] = true;
        at = dominator[at];
    }
    return shape;
}
