#include "span/stretch.h"

#include "ilp/ilp.h"
#include "ilp/waits.h"

/* An edge of the problem. It is an edge of the timing-state graph or, if `starts`, stands for one
 * that comes just before the stretch. */
typedef struct {
    IlpEdge edge;
    uint32_t pipe_edge;
    bool starts;
    GArray *terms; /* IlpTerm */
} Variable;

typedef struct {
    Arena *arena;
    const FlowResult *flow;
    const PipeModel *pipeline;
    const uint8_t *roles;
    bool *leads_on;   /* by pipe node: an end can be reached */
    uint32_t *number; /* likewise: its node in the problem, or 0 */
    uint32_t sink;
    GArray *variables, *rows;
    GPtrArray **of_flow_edge, **of_pipe_edge; /* the variables that run when it does */
    GPtrArray *starts;
    uint64_t *node_runs; /* by flow node, over a whole call */
} Builder;

uint8_t *stretch_between(Arena *arena, const FlowResult *flow, uint32_t from, uint32_t to,
                         bool or_return)
{
    uint8_t *roles = ARENA_NEW(arena, uint8_t, flow->edge_count);
    for (size_t e = 0; e < flow->edge_count; e++) {
        if (flow->edges[e].to == FLOW_NONE) {
            roles[e] = or_return ? STRETCH_ENDS : 0;
            continue;
        }
        const uint32_t address = flow->nodes[flow->edges[e].to].block->address;
        roles[e] = (uint8_t)((address == from ? STRETCH_STARTS : 0) |
                             (address == to ? STRETCH_ENDS : STRETCH_PASSES));
    }
    return roles;
}

/* ---- The graph ---- */

static bool plays(const Builder *b, const PipeEdge *edge, uint8_t role)
{
    if (edge->flow_edge == FLOW_NONE)
        return role == STRETCH_PASSES;
    return (b->roles[edge->flow_edge] & role) &&
           (role == STRETCH_ENDS ? edge->from : edge->to) != PIPE_NONE &&
           (role != STRETCH_PASSES || edge->from != PIPE_NONE);
}

static void number_nodes(Builder *b)
{
    const PipeModel *pipeline = b->pipeline;
    for (bool changed = true; changed;) {
        changed = false;
        for (const PipeEdge *edge = pipeline->edges + pipeline->edge_count;
             edge-- > pipeline->edges;)
            if (edge->from != PIPE_NONE && !b->leads_on[edge->from] &&
                (plays(b, edge, STRETCH_ENDS) ||
                 (plays(b, edge, STRETCH_PASSES) && b->leads_on[edge->to])))
                changed = b->leads_on[edge->from] = true;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (const PipeEdge *edge = pipeline->edges; edge < pipeline->edges + pipeline->edge_count;
             edge++)
            if ((plays(b, edge, STRETCH_STARTS) ||
                 (plays(b, edge, STRETCH_PASSES) && b->number[edge->from])) &&
                b->leads_on[edge->to] && !b->number[edge->to]) {
                b->number[edge->to] = 1;
                changed = true;
            }
    }
    b->sink = 1;
    for (size_t node = 0; node < pipeline->node_count; node++)
        b->number[node] = b->number[node] ? b->sink++ : 0;
}

static void add_variable(Builder *b, uint32_t pipe_edge, uint32_t from, uint32_t to)
{
    const Variable variable = {
        { .from = from, .to = to }, pipe_edge, from == 0, arena_array(b->arena, sizeof(IlpTerm))
    };
    g_array_append_val(b->variables, variable);
}

static gint by_source(gconstpointer a, gconstpointer b)
{
    const uint32_t left = ((const Variable *)a)->edge.from;
    const uint32_t right = ((const Variable *)b)->edge.from;
    return (left > right) - (left < right);
}

static void enlist(Builder *b, GPtrArray **list, Variable *variable)
{
    if (!*list)
        *list = arena_ptr_array(b->arena);
    g_ptr_array_add(*list, variable);
}

static void add_variables(Builder *b)
{
    for (uint32_t e = 0; e < b->pipeline->edge_count; e++) {
        const PipeEdge *edge = &b->pipeline->edges[e];
        const uint32_t from = edge->from == PIPE_NONE ? 0 : b->number[edge->from];
        const uint32_t to = edge->to == PIPE_NONE ? 0 : b->number[edge->to];
        if (to && plays(b, edge, STRETCH_STARTS))
            add_variable(b, e, 0, to);
        if (from && to && plays(b, edge, STRETCH_PASSES))
            add_variable(b, e, from, to);
        if (from && plays(b, edge, STRETCH_ENDS))
            add_variable(b, e, from, b->sink);
    }
    g_array_sort(b->variables, by_source);
    for (guint v = 0; v < b->variables->len; v++) {
        Variable *variable = &g_array_index(b->variables, Variable, v);
        const uint32_t flow_edge = b->pipeline->edges[variable->pipe_edge].flow_edge;
        enlist(b, variable->starts ? &b->starts : &b->of_pipe_edge[variable->pipe_edge], variable);
        if (!variable->starts && flow_edge != FLOW_NONE)
            enlist(b, &b->of_flow_edge[flow_edge], variable);
    }
}

/* ---- Rows that hold of any part of a path ---- */

/* In the row that is being made. */
static void add_term(const Builder *b, Variable *variable, int64_t factor)
{
    GArray *terms = variable->terms;
    const IlpTerm term = { b->rows->len, factor };
    if (terms->len > 0 && g_array_index(terms, IlpTerm, terms->len - 1).row == term.row)
        g_array_index(terms, IlpTerm, terms->len - 1).factor += factor;
    else if (factor != 0)
        g_array_append_val(terms, term);
}

static bool add_terms(const Builder *b, const GPtrArray *variables, int64_t factor)
{
    for (guint i = 0; variables && i < variables->len; i++)
        add_term(b, g_ptr_array_index(variables, i), factor);
    return variables != NULL;
}

static void end_row(const Builder *b, int64_t limit, IlpRowRole role)
{
    const IlpRow row = { .limit = limit, .role = role };
    g_array_append_val(b->rows, row);
}

static const FlowScope *scope_of_start(const Builder *b, const Variable *start)
{
    const PipeNode *node = &b->pipeline->nodes[b->pipeline->edges[start->pipe_edge].to];
    return &b->flow->scopes[b->flow->nodes[node->flow_node].scope];
}

/* A shared context may have been called from inside any scope. */
static bool may_lie_in(const FlowResult *flow, const FlowScope *inner, const FlowScope *outer)
{
    while (inner != outer && inner->parent != FLOW_NONE)
        inner = &flow->scopes[inner->parent];
    return inner == outer || inner->context != 0;
}

/* A stretch that starts inside a loop finishes one entry that it has not made. */
static void add_loop_row(const Builder *b, const FlowLoop *loop)
{
    const FlowScope *scope = &b->flow->scopes[loop->scope];
    bool repeats = false;
    for (uint32_t i = 0; loop->max <= INT64_MAX / 4 && i < loop->back_count; i++)
        repeats |= add_terms(b, b->of_flow_edge[loop->back_edges[i]], 1);
    if (!repeats)
        return;
    for (uint32_t i = 0; i < scope->entry_count; i++)
        add_terms(b, b->of_flow_edge[scope->entry_edges[i]], -(int64_t)loop->max);
    for (guint i = 0; i < b->starts->len; i++)
        if (may_lie_in(b->flow, scope_of_start(b, g_ptr_array_index(b->starts, i)), scope))
            add_term(b, g_ptr_array_index(b->starts, i), -(int64_t)loop->max);
    end_row(b, 0, ILP_ROW_NEEDED);
}

/* The most that those terms whose factors have this sign can come to over a whole call. */
static uint64_t most_of(const Builder *b, const FlowTerm *terms, uint32_t count, int64_t sign)
{
    uint64_t most = 0;
    for (const FlowTerm *term = terms; term < terms + count; term++) {
        const uint32_t from = b->flow->edges[term->edge].from;
        if (term->factor != 0 && (term->factor > 0) == (sign > 0))
            most = count_add(most,
                             count_mul(sign > 0 ? (uint64_t)term->factor : -(uint64_t)term->factor,
                                       from == FLOW_NONE ? 1 : b->node_runs[from]));
    }
    return most;
}

static void add_flow_row(const Builder *b, const FlowRow *row, bool starts_outside_callees)
{
    const bool pairs_calls = row->kind == FLOW_ROW_CALL && starts_outside_callees;
    const uint64_t limit = pairs_calls ? 0 : most_of(b, row->terms, row->term_count, -1);
    bool any = false;
    for (const FlowTerm *term = row->terms;
         limit <= INT64_MAX && term < row->terms + row->term_count; term++) {
        const int64_t factor = !pairs_calls ? MAX(term->factor, 0)
                               : b->flow->edges[term->edge].kind == FLOW_EDGE_CALL ? -1
                                                                                   : 1;
        any |= factor != 0 && add_terms(b, b->of_flow_edge[term->edge], factor);
    }
    if (any)
        end_row(b, (int64_t)limit, ILP_ROW_NEEDED);
}

static void add_pipe_row(const Builder *b, const PipeRow *row)
{
    const uint64_t limit = most_of(b, row->limit, row->limit_count, 1);
    bool any = false;
    for (uint32_t i = 0; !row->at_least && limit <= INT64_MAX && i < row->term_count; i++)
        any |= add_terms(b, b->of_pipe_edge[row->terms[i].edge], row->terms[i].factor);
    if (any)
        end_row(b, (int64_t)limit, ILP_ROW_OPTIONAL);
}

static void add_rows(Builder *b)
{
    const FlowResult *flow = b->flow;
    for (size_t v = 0; v < flow->visit_count; v++) {
        uint64_t *runs = &b->node_runs[flow->visits[v].node];
        const bool of_entry = v >= flow->roots[0].first && v < flow->roots[0].end;
        *runs = count_add(*runs, of_entry ? flow->visits[v].max_runs : COUNT_UNBOUNDED);
    }
    bool outside_callees = true;
    for (guint i = 0; i < b->starts->len; i++) {
        const FlowScope *scope = scope_of_start(b, g_ptr_array_index(b->starts, i));
        outside_callees &= !may_lie_in(flow, scope, NULL);
        for (size_t r = 0; r < flow->recursion_count; r++)
            outside_callees &= !may_lie_in(
                flow, scope, &flow->scopes[flow->contexts[flow->recursions[r].context].scope]);
    }
    /* Each activation of a recursive function has a loop of its own open. */
    for (size_t l = 0; l < flow->loop_count && (outside_callees || !flow->recursion_count); l++)
        add_loop_row(b, &flow->loops[l]);
    for (size_t r = 0; r < flow->row_count; r++)
        if (flow->rows[r].kind != FLOW_ROW_PATHS && flow->rows[r].kind != FLOW_ROW_LOOP_MIN &&
            flow->rows[r].kind != FLOW_ROW_EDGE_MIN)
            add_flow_row(b, &flow->rows[r], outside_callees);
    for (size_t r = 0; r < b->pipeline->row_count; r++)
        add_pipe_row(b, &b->pipeline->rows[r]);
    size_t wait_count = 0;
    const PipeRow *waits = waits_rows(b->arena, flow, b->pipeline, &wait_count);
    for (size_t r = 0; r < wait_count; r++)
        add_pipe_row(b, &waits[r]);
}

/* ---- Solving ---- */

static const IlpProblem *make_problem(const Builder *b, bool longest)
{
    const guint count = b->variables->len;
    IlpEdge *edges = ARENA_NEW(b->arena, IlpEdge, count);
    int64_t *gains = ARENA_NEW(b->arena, int64_t, count);
    for (guint v = 0; v < count; v++) {
        const Variable *variable = &g_array_index(b->variables, Variable, v);
        const PipeEdge *edge = &b->pipeline->edges[variable->pipe_edge];
        edges[v] = variable->edge;
        edges[v].terms = (const IlpTerm *)variable->terms->data;
        edges[v].term_count = variable->terms->len;
        /* What starts the call is the entry of an exception, which is part of the stretch. */
        if (!variable->starts || edge->from == PIPE_NONE)
            gains[v] = longest ? (int64_t)edge->max_cycles : -(int64_t)edge->min_cycles;
    }
    const IlpProblem problem = { b->sink + 1, edges, gains, count, (const IlpRow *)b->rows->data,
                                 b->rows->len };
    return ARENA_COPY(b->arena, IlpProblem, &problem, 1);
}

static void find_ends(const Builder *b, const double *runs, Stretch *stretch)
{
    double most_starts = 0;
    double most_ends = 0;
    for (guint v = 0; v < b->variables->len; v++) {
        const Variable *variable = &g_array_index(b->variables, Variable, v);
        double *most = variable->starts ? &most_starts : &most_ends;
        if ((!variable->starts && variable->edge.to != b->sink) || runs[v] <= *most)
            continue;
        *most = runs[v];
        *(variable->starts ? &stretch->first_edge : &stretch->last_edge) =
            b->pipeline->edges[variable->pipe_edge].flow_edge;
    }
}

Stretch stretch_time(Arena *arena, const FlowResult *flow, const PipeModel *pipeline,
                     const uint8_t *roles)
{
    g_autoptr(Arena) scratch = arena_new();
    Builder b = {
        .arena = arena,
        .flow = flow,
        .pipeline = pipeline,
        .roles = roles,
        .leads_on = ARENA_NEW(scratch, bool, pipeline->node_count),
        .number = ARENA_NEW(scratch, uint32_t, pipeline->node_count),
        .variables = arena_array(arena, sizeof(Variable)),
        .rows = arena_array(arena, sizeof(IlpRow)),
        .of_flow_edge = ARENA_NEW(scratch, GPtrArray *, flow->edge_count),
        .of_pipe_edge = ARENA_NEW(scratch, GPtrArray *, pipeline->edge_count),
        .node_runs = ARENA_NEW(scratch, uint64_t, flow->node_count),
    };
    number_nodes(&b);
    add_variables(&b);
    bool *nodes = ARENA_NEW(arena, bool, flow->node_count);
    for (size_t node = 0; node < pipeline->node_count; node++)
        nodes[pipeline->nodes[node].flow_node] |= b.number[node] != 0;
    Stretch stretch = { b.starts != NULL, .first_edge = FLOW_NONE, .last_edge = FLOW_NONE,
                        .nodes = nodes };
    if (!stretch.exists)
        return stretch;
    add_rows(&b);
    stretch.problem = make_problem(&b, true);
    const IlpSolution longest = ilp_solve(arena, stretch.problem, (IlpOptions){ 0 });
    const IlpSolution shortest = ilp_solve(scratch, make_problem(&b, false), (IlpOptions){ 0 });
    stretch.certificate = longest.certificate;
    stretch.max = longest.status == ILP_BOUNDED ? (uint64_t)MAX(longest.bound, 0) : COUNT_UNBOUNDED;
    stretch.min = shortest.status == ILP_BOUNDED ? (uint64_t)MAX(-shortest.bound, 0) : 0;
    if (longest.status == ILP_BOUNDED)
        find_ends(&b, longest.runs, &stretch);
    return stretch;
}
