/* The contexts and loops of the flow graph, with the edges that enter them and go round them. */
#include "flow/graph/graph.h"

typedef struct {
    const Graph *graph;
    GArray *scopes, *loops;
    GPtrArray *entries, *backs; /* a GArray of edges per scope */
} Scoping;

static uint32_t add_scope(Scoping *s, FlowScope scope)
{
    g_ptr_array_add(s->entries, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
    g_ptr_array_add(s->backs, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
    return g_array_append_val(s->scopes, scope)->len - 1;
}

static uint32_t scope_of_loop(Scoping *s, uint32_t context, uint32_t *known, uint32_t index)
{
    const FlowContext *owner = &s->graph->flow->contexts[context];
    if (index == CFG_NONE)
        return owner->scope;
    if (known[index] == FLOW_NONE) {
        const CfgLoop *cfg = &owner->function->loops[index];
        uint32_t parent = scope_of_loop(s, context, known, cfg->parent);
        known[index] = add_scope(
            s, (FlowScope){ .parent = parent, .context = context, .loop = s->loops->len });
        FlowLoop loop = { .scope = known[index],
                          .cfg = cfg,
                          .header_address = owner->function->blocks[cfg->header].address };
        g_array_append_val(s->loops, loop);
    }
    return known[index];
}

static uint32_t block_index(const FlowResult *flow, uint32_t node)
{
    return (uint32_t)(flow->nodes[node].block -
                      flow->contexts[flow->nodes[node].context].function->blocks);
}

/* A return counts as coming from the call that it completes. */
static void classify_edge(Scoping *s, uint32_t index)
{
    const FlowResult *flow = s->graph->flow;
    const FlowEdge *edge = &flow->edges[index];
    if (edge->to == FLOW_NONE)
        return;
    uint32_t from = edge->kind == FLOW_EDGE_CALL                 ? FLOW_NONE
                    : s->graph->call_of_edge[index] != FLOW_NONE ? s->graph->call_of_edge[index]
                                                                 : edge->from;
    for (uint32_t at = flow->nodes[edge->to].scope;;) {
        const FlowScope *scope = &g_array_index(s->scopes, FlowScope, at);
        const CfgLoop *loop =
            scope->loop == FLOW_NONE ? NULL : g_array_index(s->loops, FlowLoop, scope->loop).cfg;
        if (from != FLOW_NONE && (!loop || cfg_loop_holds(loop, block_index(flow, from)))) {
            if (loop && block_index(flow, edge->to) == loop->header)
                g_array_append_val((GArray *)g_ptr_array_index(s->backs, at), index);
            return;
        }
        g_array_append_val((GArray *)g_ptr_array_index(s->entries, at), index);
        if (!loop)
            return;
        at = scope->parent;
    }
}

static uint32_t calling_scope(const FlowResult *flow, const FlowNode *first)
{
    for (uint32_t i = 0; i < first->in_count; i++) {
        const FlowEdge *edge = &flow->edges[first->in_edges[i]];
        if (edge->kind == FLOW_EDGE_CALL && edge->from != FLOW_NONE)
            return flow->nodes[edge->from].scope;
    }
    return FLOW_NONE;
}

uint32_t **graph_find_scopes(Arena *arena, Graph *graph, FlowNode *nodes, FlowContext *contexts)
{
    FlowResult *flow = graph->flow;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_autoptr(GPtrArray) backs = g_ptr_array_new();
    Scoping s = { graph, g_array_new(FALSE, FALSE, sizeof(FlowScope)),
                  g_array_new(FALSE, FALSE, sizeof(FlowLoop)), entries, backs };
    uint32_t **loop_scopes = ARENA_NEW(arena, uint32_t *, flow->context_count);
    for (FlowNode *node = nodes; node < nodes + flow->node_count; node++) {
        uint32_t c = node->context;
        if (!loop_scopes[c]) {
            loop_scopes[c] = ARENA_NEW(arena, uint32_t, contexts[c].function->loop_count);
            memset(loop_scopes[c], 0xff, contexts[c].function->loop_count * sizeof(uint32_t));
            uint32_t parent = contexts[c].shared ? FLOW_NONE : calling_scope(flow, node);
            contexts[c].scope =
                add_scope(&s, (FlowScope){ .parent = parent, .context = c, .loop = FLOW_NONE });
        }
        node->scope = scope_of_loop(&s, c, loop_scopes[c], node->block->loop);
    }
    for (uint32_t e = 0; e < flow->edge_count; e++)
        classify_edge(&s, e);

    FlowScope *scopes = arena_take_array(arena, s.scopes, &flow->scope_count);
    flow->scopes = scopes;
    flow->loops = graph->loops = arena_take_array(arena, s.loops, &flow->loop_count);
    for (size_t i = 0; i < flow->scope_count; i++) {
        size_t count = 0;
        scopes[i].entry_edges = arena_take_array(arena, g_ptr_array_index(entries, i), &count);
        scopes[i].entry_count = (uint32_t)count;
        const uint32_t *back_edges = arena_take_array(arena, g_ptr_array_index(backs, i), &count);
        if (scopes[i].loop != FLOW_NONE) {
            graph->loops[scopes[i].loop].back_edges = back_edges;
            graph->loops[scopes[i].loop].back_count = (uint32_t)count;
        }
    }
    return loop_scopes;
}

bool graph_scope_is_within(const FlowResult *flow, uint32_t scope, uint32_t outer)
{
    while (scope != FLOW_NONE && scope > outer)
        scope = flow->scopes[scope].parent;
    return scope == outer;
}
