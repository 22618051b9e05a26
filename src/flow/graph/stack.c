#include "flow/graph/stack.h"

/* The deepest point of a root. */
typedef struct {
    enum { UNSEEN, OPEN, DONE } progress;
    uint64_t bytes;
    uint32_t visit, callee; /* `callee` is the root that it calls there, or FLOW_NONE */
    uint64_t repeated;      /* of `bytes`: what its earlier activations take */
} Deepest;

static uint64_t bytes_at(const Graph *graph, uint32_t visit)
{
    uint32_t bytes = graph->logged_visits[visit]->stack_bytes;
    return bytes == UINT32_MAX ? COUNT_UNBOUNDED : bytes;
}

static uint64_t stated_depth(const FlowResult *flow, uint32_t root)
{
    uint64_t depth = 0;
    for (size_t i = 0; i < flow->recursion_count; i++)
        if (flow->recursions[i].context == flow->roots[root].context)
            depth = MAX(depth, flow->recursions[i].depth);
    return depth ? depth : COUNT_UNBOUNDED;
}

static uint64_t measure(const Graph *graph, Deepest *all, uint32_t root)
{
    Deepest *deepest = &all[root];
    if (deepest->progress != UNSEEN)
        return deepest->progress == DONE ? deepest->bytes : COUNT_UNBOUNDED;
    const FlowResult *flow = graph->flow;
    *deepest = (Deepest){ OPEN, 0, flow->roots[root].first, FLOW_NONE, 0 };
    uint64_t per_activation = 0;
    for (uint32_t v = flow->roots[root].first; v < flow->roots[root].end; v++) {
        const Visit *visit = &flow->visits[v];
        for (const VisitEdge *e = visit->edges; e < visit->edges + visit->edge_count; e++) {
            uint32_t callee = e->through_root == root ? FLOW_NONE : e->through_root;
            uint64_t bytes = count_add(bytes_at(graph, v),
                                       callee == FLOW_NONE ? 0 : measure(graph, all, callee));
            if (e->through_root == root)
                per_activation = MAX(per_activation, bytes);
            if (bytes > deepest->bytes)
                *deepest = (Deepest){ OPEN, bytes, v, callee, 0 };
        }
    }
    uint64_t depth = stated_depth(flow, root);
    deepest->repeated = count_mul(per_activation, depth == COUNT_UNBOUNDED ? depth : depth - 1);
    deepest->bytes = count_add(deepest->bytes, deepest->repeated);
    deepest->progress = DONE;
    return deepest->bytes;
}

static void append_frames(const Graph *graph, const Deepest *deepest, GArray *path)
{
    guint start = path->len;
    for (const Episode *e = graph->episodes; e < graph->episodes + graph->episode_count; e++) {
        if (e->logged->loop || e->first > deepest->visit || e->end <= deepest->visit)
            continue;
        FlowStackFrame frame = {
            graph->flow->contexts[graph->flow->scopes[e->scope].context].function->address,
            e->logged->entry_stack_bytes
        };
        g_array_append_val(path, frame);
    }
    /* Each frame holds where it starts, and reaches to where the next one does. */
    FlowStackFrame *frames = (FlowStackFrame *)path->data;
    for (guint i = start; i < path->len; i++) {
        uint32_t end = i + 1 < path->len ? frames[i + 1].frame_bytes
                                         : (uint32_t)bytes_at(graph, deepest->visit);
        frames[i].frame_bytes = end - MIN(frames[i].frame_bytes, end);
    }
    frames[start].frame_bytes += (uint32_t)deepest->repeated;
}

void stack_bound(Arena *arena, const Graph *graph)
{
    FlowResult *flow = graph->flow;
    g_autofree Deepest *all = g_new0(Deepest, flow->root_count);
    flow->stack_bytes = measure(graph, all, 0);
    if (flow->stack_bytes > UINT32_MAX)
        flow->stack_bytes = COUNT_UNBOUNDED;
    GArray *path = g_array_new(FALSE, FALSE, sizeof(FlowStackFrame));
    for (uint32_t root = 0; flow->stack_bytes != COUNT_UNBOUNDED && root != FLOW_NONE;
         root = all[root].callee)
        append_frames(graph, &all[root], path);
    flow->deepest_path = arena_take_array(arena, path, &flow->deepest_length);
}
