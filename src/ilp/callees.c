#include "ilp/callees.h"

#include <math.h>

enum { MOST_LEVELS = 64 };

/* The nodes added for a callee, from Callee.first_node on. */
enum { BEFORE_LOOP, HEADER, LATCH, NODES_PER_CALLEE };

typedef struct {
    Callee callee;
    GArray *sites;  /* rows */
    uint32_t level; /* above that of each callee that calls it */
} Candidate;

typedef struct {
    Arena *arena;
    const FlowResult *flow;
    const PipeModel *pipeline;
    Candidate *candidates; /* by context */
    GPtrArray *chosen;
    uint32_t *site_of_edge;
    uint32_t *site_node;        /* by row: the added flow node between its calls and returns */
    const Callee **site_callee; /* by row */
    GArray *edges, *pipe_edges, *runs_like;
    GHashTable *added; /* of ends and flow edge, so that no edge is added twice */
} Surgery;

/* ---- Which calls ---- */

/* Call edges have the factor 1, and return edges -1. FLOW_NONE unless all calls go to one node. */
static uint32_t call_edge_of(const FlowResult *flow, const FlowRow *row)
{
    uint32_t call = FLOW_NONE;
    for (const FlowTerm *term = row->terms; term < row->terms + row->term_count; term++) {
        if (term->factor == -1)
            continue;
        if (term->factor != 1 || term->edge == 0 || flow->edges[term->edge].to == FLOW_NONE ||
            (call != FLOW_NONE && flow->edges[call].to != flow->edges[term->edge].to))
            return FLOW_NONE;
        call = term->edge;
    }
    return row->kind == FLOW_ROW_CALL && row->equality ? call : FLOW_NONE;
}

static uint32_t context_of(const FlowResult *flow, uint32_t node)
{
    return node == FLOW_NONE ? FLOW_NONE : flow->nodes[node].context;
}

static bool is_recursive(const FlowResult *flow, const FlowEdge *call)
{
    uint32_t context = context_of(flow, call->from);
    while (context != FLOW_NONE && context != context_of(flow, call->to))
        context = flow->contexts[context].parent;
    return context != FLOW_NONE;
}

/* The returns of a tail call are also those of its function's own call, and only one of the two
 * can be taken out. So tail calls are considered last. */
static void consider_site(Surgery *surgery, uint32_t index, bool tail_calls, bool *taken)
{
    const FlowResult *flow = surgery->flow;
    const FlowRow *row = &flow->rows[index];
    uint32_t call_edge = call_edge_of(flow, row);
    if (call_edge == FLOW_NONE || is_recursive(flow, &flow->edges[call_edge]))
        return;
    const FlowEdge *call = &flow->edges[call_edge];
    Candidate *candidate = &surgery->candidates[context_of(flow, call->to)];
    for (const FlowTerm *term = row->terms; term < row->terms + row->term_count; term++)
        if (taken[term->edge] || term->edge == 0 ||
            (!tail_calls && term->factor < 0 &&
             context_of(flow, flow->edges[term->edge].to) != context_of(flow, call->from)))
            return;
    if (!candidate->sites) {
        candidate->callee.entry = call->to;
        candidate->callee.address = flow->nodes[call->to].block->address;
        candidate->sites = arena_adopt(surgery->arena, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                       (GDestroyNotify)g_array_unref);
    }
    if (candidate->callee.entry != call->to)
        return;
    g_array_append_val(candidate->sites, index);
    for (uint32_t i = 0; i < row->term_count; i++)
        taken[row->terms[i].edge] = true;
}

static bool is_chosen(const Candidate *candidate)
{
    return candidate->sites && candidate->sites->len > 1;
}

static bool raise_level(const Surgery *surgery, Candidate *candidate)
{
    const FlowResult *flow = surgery->flow;
    uint32_t before = candidate->level;
    for (guint i = 0; i < candidate->sites->len; i++) {
        const FlowRow *row = &flow->rows[g_array_index(candidate->sites, uint32_t, i)];
        uint32_t caller = context_of(flow, flow->edges[call_edge_of(flow, row)].from);
        while (caller != FLOW_NONE && !is_chosen(&surgery->candidates[caller]))
            caller = flow->contexts[caller].parent;
        if (caller != FLOW_NONE)
            candidate->level = MAX(candidate->level, surgery->candidates[caller].level + 1);
    }
    return candidate->level != before;
}

static int compare_levels(const void *a, const void *b)
{
    return (int)(*(Candidate *const *)a)->level - (int)(*(Candidate *const *)b)->level;
}

static void choose(Surgery *surgery)
{
    const FlowResult *flow = surgery->flow;
    g_autofree bool *taken = g_new0(bool, flow->edge_count);
    for (int tail_calls = 0; tail_calls <= 1; tail_calls++)
        for (uint32_t row = 0; row < flow->row_count; row++)
            consider_site(surgery, row, tail_calls, taken);
    for (size_t context = 0; context < flow->context_count; context++)
        if (is_chosen(&surgery->candidates[context]))
            g_ptr_array_add(surgery->chosen, &surgery->candidates[context]);
    bool raised = true;
    for (int round = 0; raised && round < MOST_LEVELS; round++) {
        raised = false;
        for (guint i = 0; i < surgery->chosen->len; i++)
            raised |= raise_level(surgery, surgery->chosen->pdata[i]);
    }
    g_ptr_array_sort(surgery->chosen, compare_levels);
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

static Callee *add_loops(Surgery *surgery)
{
    Callee *callees = ARENA_NEW(surgery->arena, Callee, surgery->chosen->len);
    for (guint i = 0; i < surgery->chosen->len; i++) {
        callees[i] = ((const Candidate *)surgery->chosen->pdata[i])->callee;
        uint32_t first = callees[i].first_node = add_node(surgery, FLOW_NONE);
        add_node(surgery, callees[i].entry);
        add_node(surgery, callees[i].entry);
        callees[i].run_edge = add_flow_edge(surgery, first + HEADER, callees[i].entry);
        join_added(surgery, first + BEFORE_LOOP, first + HEADER);
        join_added(surgery, first + LATCH, first + HEADER);
        join_added(surgery, first + HEADER,
                   i + 1 < surgery->chosen->len ? first + NODES_PER_CALLEE : FLOW_NONE);
    }
    return callees;
}

static void add_sites(Surgery *surgery, const GArray *sites, Callee *callee)
{
    const FlowResult *flow = surgery->flow;
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < sites->len; i++) {
        uint32_t site = g_array_index(sites, uint32_t, i);
        const FlowRow *row = &flow->rows[site];
        surgery->site_callee[site] = callee;
        surgery->site_node[site] = add_node(surgery, flow->edges[call_edge_of(flow, row)].from);
        for (const FlowTerm *term = row->terms; term < row->terms + row->term_count; term++) {
            FlowEdge *edge = &g_array_index(surgery->edges, FlowEdge, term->edge);
            surgery->site_of_edge[term->edge] = site;
            *(term->factor > 0 ? &edge->to : &edge->from) = surgery->site_node[site];
            if (term->factor > 0)
                g_array_append_val(calls, term->edge);
        }
    }
    callee->calls = arena_take_array(surgery->arena, calls, &callee->call_count);
}

/* A call keeps its cycles and its flow edge. A return keeps its cycles in the callee, and its flow
 * edge passes to an added edge at the site. */
static void reroute(Surgery *surgery, size_t index, uint32_t after_entry,
                    const uint32_t *latch_edges)
{
    PipeEdge edge = surgery->pipeline->edges[index];
    edge.to = edge.to == PIPE_NONE ? state_of(surgery, after_entry) : edge.to;
    uint32_t site = edge.flow_edge == FLOW_NONE ? FLOW_NONE : surgery->site_of_edge[edge.flow_edge];
    if (site != FLOW_NONE) {
        const Callee *callee = surgery->site_callee[site];
        uint32_t site_node = surgery->site_node[site];
        if (g_array_index(surgery->edges, FlowEdge, edge.flow_edge).to == site_node) {
            add_pipe_edge(surgery, callee->first_node + HEADER, edge.to, callee->run_edge);
            edge.to = state_of(surgery, site_node);
        } else {
            add_pipe_edge(surgery, site_node, edge.to, edge.flow_edge);
            edge.to = state_of(surgery, callee->first_node + LATCH);
            edge.flow_edge = latch_edges[edge.flow_edge];
        }
    }
    g_array_index(surgery->pipe_edges, PipeEdge, index) = edge;
}

static void reroute_all(Surgery *surgery, uint32_t after_entry)
{
    const FlowResult *flow = surgery->flow;
    g_autofree uint32_t *latch_edges = g_new0(uint32_t, flow->edge_count);
    for (size_t index = 0; index < flow->edge_count; index++) {
        FlowEdge *edge = &g_array_index(surgery->edges, FlowEdge, index);
        edge->to = edge->to == FLOW_NONE ? after_entry : edge->to;
        if (edge->from != flow->edges[index].from)
            latch_edges[index] = add_flow_edge(
                surgery, flow->edges[index].from,
                surgery->site_callee[surgery->site_of_edge[index]]->first_node + LATCH);
    }
    for (size_t index = 0; index < surgery->pipeline->edge_count; index++)
        reroute(surgery, index, after_entry, latch_edges);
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
    surgery->site_node = ARENA_NEW(surgery->arena, uint32_t, flow->row_count);
    surgery->edges = g_array_new(FALSE, FALSE, sizeof(FlowEdge));
    surgery->pipe_edges = g_array_new(FALSE, FALSE, sizeof(PipeEdge));
    g_array_append_vals(surgery->edges, flow->edges, (guint)flow->edge_count);
    g_array_set_size(surgery->pipe_edges, (guint)surgery->pipeline->edge_count);

    Callee *callees = add_loops(surgery);
    for (guint i = 0; i < surgery->chosen->len; i++)
        add_sites(surgery, ((const Candidate *)surgery->chosen->pdata[i])->sites, &callees[i]);
    reroute_all(surgery, callees[0].first_node);
    result->callees = callees;
    result->count = surgery->chosen->len;
    result->flow = changed_flow(surgery);
    result->pipeline = changed_pipeline(surgery);
}

Callees callees_take_out(Arena *arena, const FlowResult *flow, const PipeModel *pipeline)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autofree Candidate *candidates = g_new0(Candidate, flow->context_count);
    Surgery surgery = { .arena = arena,
                        .flow = flow,
                        .pipeline = pipeline,
                        .candidates = candidates,
                        .chosen = chosen,
                        .site_of_edge = ARENA_NEW(arena, uint32_t, flow->edge_count),
                        .site_callee = ARENA_NEW(arena, const Callee *, flow->row_count),
                        .runs_like = g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
    for (size_t edge = 0; edge < flow->edge_count; edge++)
        surgery.site_of_edge[edge] = FLOW_NONE;
    for (uint32_t node = 0; node < flow->node_count; node++)
        add_node(&surgery, node);

    Callees result = { .flow = flow,
                       .pipeline = pipeline,
                       .site_of_edge = surgery.site_of_edge,
                       .callee_of_site = surgery.site_callee };
    choose(&surgery);
    if (chosen->len > 0)
        operate(&surgery, &result);
    result.runs_like = arena_take_array(arena, surgery.runs_like, NULL);
    return result;
}

void callees_match_returns(const Callees *callees, const FlowResult *flow,
                           const PipeModel *pipeline, double *runs)
{
    g_autofree double *awaited = g_new0(double, flow->row_count + 1);
    g_autofree double *returning = g_new0(double, pipeline->node_count);
    for (int matching = 0; matching <= 1; matching++)
        for (size_t index = 0; index < pipeline->edge_count; index++) {
            const PipeEdge *edge = &pipeline->edges[index];
            if (edge->flow_edge == FLOW_NONE || callees->site_of_edge[edge->flow_edge] == FLOW_NONE)
                continue;
            double *at_site = &awaited[callees->site_of_edge[edge->flow_edge]];
            bool is_call = callees->pipeline->edges[index].flow_edge == edge->flow_edge;
            if (!matching) {
                *(is_call ? at_site : &returning[edge->from]) += runs[index];
            } else if (!is_call) {
                runs[index] = fmin(*at_site, returning[edge->from]);
                *at_site -= runs[index];
                returning[edge->from] -= runs[index];
            }
        }
}
