#include "ilp/callees.h"

#include <math.h>

enum { MOST_LEVELS = 64 };

/* The nodes added for a callee, from Callee.first_node on. */
enum { BEFORE_LOOP, HEADER, LATCH, NODES_PER_CALLEE };

typedef struct {
    Callee *callee; /* NULL unless it is taken out */
    bool chosen;
    bool detached;     /* it is chosen, or such a context reaches it by tail calls that stay */
    uint32_t level;    /* above that of each callee that calls it */
    uint32_t junction; /* the added node at which its activations end, or 0 */
} Context;

typedef struct {
    Arena *arena;
    const FlowResult *flow;
    const PipeModel *pipeline;
    Context *contexts;
    GPtrArray *chosen; /* of Context */
    const Callee **callee_of_edge;
    uint32_t *site_of_node, *site_of_edge; /* of a call, and of any return */
    uint32_t *site_node;                   /* by site: the added node before its returns, or 0 */
    GArray *edges, *pipe_edges, *runs_like;
    GHashTable *added; /* of ends and flow edge, so that no edge is added twice */
} Surgery;

/* ---- Which calls ---- */

static uint32_t context_of(const FlowResult *flow, uint32_t node)
{
    return node == FLOW_NONE ? FLOW_NONE : flow->nodes[node].context;
}

static const FlowScope *scope_of(const Surgery *surgery, const Context *context)
{
    const FlowResult *flow = surgery->flow;
    return &flow->scopes[flow->contexts[context - surgery->contexts].scope];
}

static bool is_recursive(const FlowResult *flow, const FlowEdge *call)
{
    uint32_t context = context_of(flow, call->from);
    while (context != FLOW_NONE && context != context_of(flow, call->to))
        context = flow->contexts[context].parent;
    return context != FLOW_NONE;
}

/* In a row on a call, call edges have the factor 1 and return edges -1. */
static void find_sites(Surgery *surgery)
{
    const FlowResult *flow = surgery->flow;
    memset(surgery->site_of_node, 0xff, flow->node_count * sizeof(uint32_t));
    for (size_t edge = 0; edge < flow->edge_count; edge++)
        surgery->site_of_edge[edge] =
            flow->edges[edge].to == FLOW_NONE ? (uint32_t)flow->row_count : FLOW_NONE;
    for (uint32_t site = 0; site < flow->row_count; site++) {
        const FlowRow *row = &flow->rows[site];
        for (uint32_t i = 0; row->kind == FLOW_ROW_CALL && i < row->term_count; i++) {
            const uint32_t edge = row->terms[i].edge;
            *(row->terms[i].factor > 0 ? &surgery->site_of_node[flow->edges[edge].from]
                                       : &surgery->site_of_edge[edge]) = site;
        }
    }
}

/* A call with no site of its own is a tail call: it returns wherever its caller would. */
static bool is_tail_call(const Surgery *surgery, const FlowEdge *call)
{
    return call->from != FLOW_NONE && surgery->site_of_node[call->from] == FLOW_NONE;
}

static bool has_several_callers(const Surgery *surgery, const Context *context)
{
    const FlowResult *flow = surgery->flow;
    const FlowScope *scope = scope_of(surgery, context);
    uint32_t callers = 0;
    for (uint32_t i = 0; i < scope->entry_count; i++) {
        const FlowEdge *call = &flow->edges[scope->entry_edges[i]];
        if (call->from == FLOW_NONE || call->to != flow->edges[scope->entry_edges[0]].to)
            return false;
        callers += !is_recursive(flow, call);
    }
    return callers > 1;
}

static bool raise_level(const Surgery *surgery, Context *context)
{
    const FlowResult *flow = surgery->flow;
    const FlowScope *scope = scope_of(surgery, context);
    uint32_t before = context->level;
    for (uint32_t i = 0; i < scope->entry_count; i++) {
        const FlowEdge *call = &flow->edges[scope->entry_edges[i]];
        uint32_t caller = is_recursive(flow, call) ? FLOW_NONE : context_of(flow, call->from);
        while (caller != FLOW_NONE && !surgery->contexts[caller].chosen)
            caller = flow->contexts[caller].parent;
        if (caller != FLOW_NONE)
            context->level = MAX(context->level, surgery->contexts[caller].level + 1);
    }
    return context->level != before;
}

static int compare_levels(const void *a, const void *b)
{
    return (int)(*(Context *const *)a)->level - (int)(*(Context *const *)b)->level;
}

static void choose(Surgery *surgery)
{
    for (size_t index = 0; index < surgery->flow->context_count; index++) {
        Context *context = &surgery->contexts[index];
        context->chosen = context->detached =
            surgery->flow->contexts[index].shared && has_several_callers(surgery, context);
        if (context->chosen)
            g_ptr_array_add(surgery->chosen, context);
    }
    bool raised = true;
    for (int round = 0; raised && round < MOST_LEVELS; round++) {
        raised = false;
        for (guint i = 0; i < surgery->chosen->len; i++)
            raised |= raise_level(surgery, surgery->chosen->pdata[i]);
    }
    g_ptr_array_sort(surgery->chosen, compare_levels);
}

static void spread_detachment(Surgery *surgery)
{
    const FlowResult *flow = surgery->flow;
    for (bool changed = true; changed;) {
        changed = false;
        for (const FlowEdge *edge = flow->edges; edge < flow->edges + flow->edge_count; edge++) {
            if (edge->kind != FLOW_EDGE_CALL || !is_tail_call(surgery, edge) ||
                !surgery->contexts[context_of(flow, edge->from)].detached)
                continue;
            changed |= !surgery->contexts[context_of(flow, edge->to)].detached;
            surgery->contexts[context_of(flow, edge->to)].detached = true;
        }
    }
}

/* ---- The changed graphs ---- */

static uint32_t add_node(Surgery *surgery, uint32_t runs_like)
{
    g_array_append_val(surgery->runs_like, runs_like);
    return surgery->runs_like->len - 1;
}

/* An added flow node has one timing state. */
static uint32_t state_of(const Surgery *surgery, uint32_t added_node)
{
    return added_node == FLOW_NONE
               ? PIPE_NONE
               : (uint32_t)(added_node - surgery->flow->node_count + surgery->pipeline->node_count);
}

static uint32_t add_flow_edge(Surgery *surgery, uint32_t from, uint32_t to)
{
    FlowEdge edge = { .from = from, .to = to };
    g_array_append_val(surgery->edges, edge);
    return surgery->edges->len - 1;
}

static void add_pipe_edge(Surgery *surgery, uint32_t from_node, uint32_t to, uint32_t flow_edge)
{
    PipeEdge edge = { .from = state_of(surgery, from_node), .to = to, .flow_edge = flow_edge };
    uint64_t key = (uint64_t)flow_edge << 32 | to;
    if (g_hash_table_add(surgery->added, g_memdup2(&key, sizeof key)))
        g_array_append_val(surgery->pipe_edges, edge);
}

static void join_added(Surgery *surgery, uint32_t from, uint32_t to)
{
    add_pipe_edge(surgery, from, state_of(surgery, to), add_flow_edge(surgery, from, to));
}

static void list_calls(Surgery *surgery, const Context *context)
{
    const FlowResult *flow = surgery->flow;
    const FlowScope *scope = scope_of(surgery, context);
    Callee *callee = context->callee;
    uint32_t *calls = ARENA_NEW(surgery->arena, uint32_t, scope->entry_count);
    for (const uint32_t *edge = scope->entry_edges; edge < scope->entry_edges + scope->entry_count;
         edge++) {
        if (!is_recursive(flow, &flow->edges[*edge])) {
            calls[callee->call_count++] = *edge;
            surgery->callee_of_edge[*edge] = callee;
        }
    }
    callee->calls = calls;
    callee->entry = flow->edges[calls[0]].to;
    callee->address = flow->nodes[callee->entry].block->address;
}

static Callee *add_loops(Surgery *surgery)
{
    Callee *callees = ARENA_NEW(surgery->arena, Callee, surgery->chosen->len);
    for (guint i = 0; i < surgery->chosen->len; i++) {
        Context *context = surgery->chosen->pdata[i];
        context->callee = &callees[i];
        list_calls(surgery, context);
        uint32_t first = callees[i].first_node = add_node(surgery, FLOW_NONE);
        add_node(surgery, callees[i].entry);
        context->junction = add_node(surgery, callees[i].entry);
        callees[i].run_edge = add_flow_edge(surgery, first + HEADER, callees[i].entry);
        join_added(surgery, first + BEFORE_LOOP, first + HEADER);
        join_added(surgery, first + LATCH, first + HEADER);
        join_added(surgery, first + HEADER,
                   i + 1 < surgery->chosen->len ? first + NODES_PER_CALLEE : FLOW_NONE);
    }
    return callees;
}

static FlowEdge *changed_edge(const Surgery *surgery, uint32_t edge)
{
    return &g_array_index(surgery->edges, FlowEdge, edge);
}

/* The returns from detached contexts now start at their sites. */
static void move_returns(Surgery *surgery, uint32_t after_entry)
{
    const FlowResult *flow = surgery->flow;
    for (uint32_t index = 0; index < flow->edge_count; index++) {
        const FlowEdge *edge = &flow->edges[index];
        uint32_t *site = &surgery->site_of_edge[index];
        if (edge->to == FLOW_NONE)
            changed_edge(surgery, index)->to = after_entry;
        if (*site == FLOW_NONE || !surgery->contexts[context_of(flow, edge->from)].detached) {
            *site = FLOW_NONE;
            continue;
        }
        if (surgery->site_node[*site] == 0)
            surgery->site_node[*site] = add_node(surgery, edge->to);
        changed_edge(surgery, index)->from = surgery->site_node[*site];
    }
    for (size_t node = 0; node < flow->node_count; node++) {
        const uint32_t site = surgery->site_of_node[node];
        if (site != FLOW_NONE && surgery->site_node[site] != 0)
            g_array_index(surgery->runs_like, uint32_t, surgery->site_node[site]) = (uint32_t)node;
    }
}

static uint32_t junction_of(Surgery *surgery, Context *context);

/* Where a run goes on once this call is over. 0 if its returns all stay as they are. */
static uint32_t node_after(Surgery *surgery, const FlowEdge *call)
{
    if (is_tail_call(surgery, call))
        return junction_of(surgery, &surgery->contexts[context_of(surgery->flow, call->from)]);
    return surgery->site_node[call->from == FLOW_NONE ? surgery->flow->row_count
                                                      : surgery->site_of_node[call->from]];
}

/* A junction leads to the end of each call of its context that has stayed in place. */
static void connect_junction(Surgery *surgery, const Context *context)
{
    const FlowScope *scope = scope_of(surgery, context);
    for (const uint32_t *edge = scope->entry_edges; edge < scope->entry_edges + scope->entry_count;
         edge++) {
        const uint32_t next =
            surgery->callee_of_edge[*edge] ? 0 : node_after(surgery, &surgery->flow->edges[*edge]);
        if (next != 0 && next != context->junction)
            join_added(surgery, context->junction, next);
    }
}

static uint32_t junction_of(Surgery *surgery, Context *context)
{
    if (context->junction == 0) {
        const uint32_t first_call = scope_of(surgery, context)->entry_edges[0];
        context->junction = add_node(surgery, surgery->flow->edges[first_call].to);
        connect_junction(surgery, context);
    }
    return context->junction;
}

/* A call keeps its cycles and its flow edge. A return keeps its cycles in the callee, and its flow
 * edge passes to an added edge at the site. */
static void reroute(Surgery *surgery, size_t index, uint32_t after_entry,
                    const uint32_t *ending_edges)
{
    PipeEdge edge = surgery->pipeline->edges[index];
    edge.to = edge.to == PIPE_NONE ? state_of(surgery, after_entry) : edge.to;
    const uint32_t given = edge.flow_edge;
    if (given != FLOW_NONE && surgery->callee_of_edge[given]) {
        const Callee *callee = surgery->callee_of_edge[given];
        add_pipe_edge(surgery, callee->first_node + HEADER, edge.to, callee->run_edge);
        edge.to = state_of(surgery, changed_edge(surgery, given)->to);
    } else if (given != FLOW_NONE && surgery->site_of_edge[given] != FLOW_NONE) {
        add_pipe_edge(surgery, changed_edge(surgery, given)->from, edge.to, given);
        edge.flow_edge = ending_edges[given];
        edge.to = state_of(surgery, changed_edge(surgery, edge.flow_edge)->to);
    }
    g_array_index(surgery->pipe_edges, PipeEdge, index) = edge;
}

static void reroute_all(Surgery *surgery, uint32_t after_entry)
{
    const FlowResult *flow = surgery->flow;
    g_autofree uint32_t *ending_edges = g_new0(uint32_t, flow->edge_count);
    for (uint32_t index = 0; index < flow->edge_count; index++) {
        const FlowEdge *edge = &flow->edges[index];
        if (surgery->callee_of_edge[index]) {
            const uint32_t next = node_after(surgery, edge);
            g_assert(next != 0); /* Every call in the graph returns. */
            changed_edge(surgery, index)->to = next;
        } else if (surgery->site_of_edge[index] != FLOW_NONE) {
            Context *context = &surgery->contexts[context_of(flow, edge->from)];
            ending_edges[index] = add_flow_edge(surgery, edge->from, junction_of(surgery, context));
        }
    }
    for (size_t index = 0; index < surgery->pipeline->edge_count; index++)
        reroute(surgery, index, after_entry, ending_edges);
}

static void list_edges(Arena *arena, const FlowResult *flow, FlowNode *nodes, bool outgoing)
{
    g_autofree uint32_t *first = g_new0(uint32_t, flow->node_count + 1);
    uint32_t *list = ARENA_NEW(arena, uint32_t, flow->edge_count);
    for (size_t edge = 0; edge < flow->edge_count; edge++) {
        uint32_t node = outgoing ? flow->edges[edge].from : flow->edges[edge].to;
        first[MIN(node, flow->node_count)]++;
    }
    for (size_t node = 0; node < flow->node_count; node++)
        first[node + 1] += first[node];
    for (uint32_t edge = (uint32_t)flow->edge_count; edge-- > 0;) {
        uint32_t node = outgoing ? flow->edges[edge].from : flow->edges[edge].to;
        list[--first[MIN(node, flow->node_count)]] = edge;
    }
    for (size_t node = 0; node < flow->node_count; node++) {
        *(outgoing ? &nodes[node].out_edges : &nodes[node].in_edges) = &list[first[node]];
        *(outgoing ? &nodes[node].out_count : &nodes[node].in_count) =
            first[node + 1] - first[node];
    }
}

static const FlowResult *changed_flow(Surgery *surgery)
{
    FlowResult *flow = ARENA_COPY(surgery->arena, FlowResult, surgery->flow, 1);
    flow->node_count = surgery->runs_like->len;
    flow->edges = arena_take_array(surgery->arena, surgery->edges, &flow->edge_count);
    FlowNode *nodes = ARENA_NEW(surgery->arena, FlowNode, flow->node_count);
    list_edges(surgery->arena, flow, nodes, true);
    list_edges(surgery->arena, flow, nodes, false);
    flow->nodes = nodes;
    return flow;
}

static const PipeModel *changed_pipeline(Surgery *surgery)
{
    PipeModel *pipeline = ARENA_COPY(surgery->arena, PipeModel, surgery->pipeline, 1);
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(PipeNode));
    g_array_append_vals(nodes, pipeline->nodes, (guint)pipeline->node_count);
    for (uint32_t node = (uint32_t)surgery->flow->node_count; node < surgery->runs_like->len;
         node++)
        g_array_append_val(nodes, ((PipeNode){ .flow_node = node }));
    pipeline->nodes = arena_take_array(surgery->arena, nodes, &pipeline->node_count);
    pipeline->edges = arena_take_array(surgery->arena, surgery->pipe_edges, &pipeline->edge_count);
    return pipeline;
}

static void operate(Surgery *surgery, Callees *result)
{
    const FlowResult *flow = surgery->flow;
    g_autoptr(GHashTable) added = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    surgery->added = added;
    surgery->site_of_node = ARENA_NEW(surgery->arena, uint32_t, flow->node_count);
    surgery->site_of_edge = ARENA_NEW(surgery->arena, uint32_t, flow->edge_count);
    surgery->site_node = ARENA_NEW(surgery->arena, uint32_t, flow->row_count + 1);
    surgery->edges = g_array_new(FALSE, FALSE, sizeof(FlowEdge));
    surgery->pipe_edges = g_array_new(FALSE, FALSE, sizeof(PipeEdge));
    g_array_append_vals(surgery->edges, flow->edges, (guint)flow->edge_count);
    g_array_set_size(surgery->pipe_edges, (guint)surgery->pipeline->edge_count);

    find_sites(surgery);
    spread_detachment(surgery);
    Callee *callees = add_loops(surgery);
    move_returns(surgery, callees[0].first_node);
    for (guint i = 0; i < surgery->chosen->len; i++)
        connect_junction(surgery, surgery->chosen->pdata[i]);
    reroute_all(surgery, callees[0].first_node);
    result->callees = callees;
    result->count = surgery->chosen->len;
    result->site_of_return = surgery->site_of_edge;
    result->flow = changed_flow(surgery);
    result->pipeline = changed_pipeline(surgery);
}

Callees callees_take_out(Arena *arena, const FlowResult *flow, const PipeModel *pipeline)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autofree Context *contexts = g_new0(Context, flow->context_count);
    Surgery surgery = { .arena = arena,
                        .flow = flow,
                        .pipeline = pipeline,
                        .contexts = contexts,
                        .chosen = chosen,
                        .callee_of_edge = ARENA_NEW(arena, const Callee *, flow->edge_count),
                        .runs_like = g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
    for (uint32_t node = 0; node < flow->node_count; node++)
        add_node(&surgery, node);

    Callees result = { .flow = flow,
                       .pipeline = pipeline,
                       .callee_of_edge = surgery.callee_of_edge };
    choose(&surgery);
    if (chosen->len > 0)
        operate(&surgery, &result);
    result.runs_like = arena_take_array(arena, surgery.runs_like, NULL);
    return result;
}

/* By site: its calls, less the returns that stayed in place. */
static double *count_awaited(const Callees *callees, const FlowResult *flow,
                             const double *flow_runs)
{
    double *awaited = g_new0(double, flow->row_count + 1);
    awaited[flow->row_count] = 1;
    for (size_t edge = 0; edge < flow->edge_count; edge++)
        if (flow->edges[edge].to == FLOW_NONE && callees->site_of_return[edge] == FLOW_NONE)
            awaited[flow->row_count] -= flow_runs[edge];
    for (size_t site = 0; site < flow->row_count; site++) {
        const FlowRow *row = &flow->rows[site];
        for (uint32_t i = 0; row->kind == FLOW_ROW_CALL && i < row->term_count; i++)
            if (callees->site_of_return[row->terms[i].edge] == FLOW_NONE)
                awaited[site] += (double)row->terms[i].factor * flow_runs[row->terms[i].edge];
    }
    return awaited;
}

void callees_match_returns(const Callees *callees, const FlowResult *flow,
                           const PipeModel *pipeline, const double *flow_runs, double *runs)
{
    g_autofree double *awaited = count_awaited(callees, flow, flow_runs);
    g_autofree double *returning = g_new0(double, pipeline->node_count);
    for (int matching = 0; matching <= 1; matching++)
        for (size_t index = 0; index < pipeline->edge_count; index++) {
            const PipeEdge *edge = &pipeline->edges[index];
            if (edge->flow_edge == FLOW_NONE ||
                callees->site_of_return[edge->flow_edge] == FLOW_NONE)
                continue;
            double *at_site = &awaited[callees->site_of_return[edge->flow_edge]];
            if (!matching) {
                returning[edge->from] += runs[index];
                continue;
            }
            runs[index] = fmax(fmin(*at_site, returning[edge->from]), 0);
            *at_site -= runs[index];
            returning[edge->from] -= runs[index];
        }
}
