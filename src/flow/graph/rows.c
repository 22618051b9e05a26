#include "flow/graph/rows.h"

void row_add(RowWriter *writer, const uint32_t *edges, uint32_t count, uint64_t factor,
             bool negative)
{
    writer->overflowed |= factor > INT64_MAX / 4;
    for (uint32_t i = 0; i < count && !writer->overflowed; i++) {
        FlowTerm term = { edges[i], negative ? -(int64_t)factor : (int64_t)factor };
        g_array_append_val(writer->terms, term);
    }
}

void row_add_entries(RowWriter *writer, uint32_t scope, uint64_t factor, bool negative)
{
    const FlowScope *entered = &writer->flow->scopes[scope];
    row_add(writer, entered->entry_edges, entered->entry_count, factor, negative);
}

static gint compare_terms(gconstpointer left, gconstpointer right)
{
    const FlowTerm *a = left;
    const FlowTerm *b = right;
    return (a->edge > b->edge) - (a->edge < b->edge);
}

void row_end(RowWriter *writer, FlowRowKind kind, uint32_t address, const Fact *fact)
{
    g_array_sort(writer->terms, compare_terms);
    FlowTerm *terms = (FlowTerm *)writer->terms->data;
    uint32_t count = 0;
    bool says_something = kind == FLOW_ROW_CALL;
    for (guint i = 0; i < writer->terms->len;) {
        FlowTerm sum = { terms[i].edge, 0 };
        while (i < writer->terms->len && terms[i].edge == sum.edge)
            sum.factor += terms[i++].factor;
        if (sum.factor != 0)
            terms[count++] = sum;
        says_something |= sum.factor > 0;
    }
    if (says_something && count > 0 && !writer->overflowed) {
        FlowRow row = { kind,
                        kind == FLOW_ROW_CALL,
                        ARENA_COPY(writer->arena, FlowTerm, terms, count),
                        count,
                        address,
                        fact };
        g_array_append_val(writer->rows, row);
    }
    g_array_set_size(writer->terms, 0);
    writer->overflowed = false;
}

/* ---- Calls ---- */

static void write_call_rows(RowWriter *writer, const Graph *graph)
{
    const FlowResult *flow = graph->flow;
    g_autofree uint32_t *latest_return = g_new(uint32_t, flow->node_count);
    g_autofree uint32_t *earlier_return = g_new(uint32_t, flow->edge_count);
    memset(latest_return, 0xff, flow->node_count * sizeof(uint32_t));
    for (uint32_t e = 0; e < flow->edge_count; e++) {
        uint32_t call = graph->call_of_edge[e];
        if (call != FLOW_NONE && flow->edges[e].from != call) {
            earlier_return[e] = latest_return[call];
            latest_return[call] = e;
        }
    }
    for (uint32_t n = 0; n < flow->node_count; n++) {
        const FlowNode *node = &flow->nodes[n];
        bool ambiguous = false;
        for (uint32_t e = latest_return[n]; e != FLOW_NONE; e = earlier_return[e]) {
            row_add(writer, &e, 1, 1, true);
            for (uint32_t c = flow->nodes[flow->edges[e].from].context;
                 c != node->context && c != FLOW_NONE && !ambiguous; c = flow->contexts[c].parent)
                ambiguous = flow->contexts[c].shared;
        }
        for (uint32_t i = 0; latest_return[n] != FLOW_NONE && i < node->out_count; i++) {
            const FlowEdge *edge = &flow->edges[node->out_edges[i]];
            if (edge->kind != FLOW_EDGE_CALL)
                continue;
            row_add(writer, &node->out_edges[i], 1, 1, false);
            ambiguous |= flow->contexts[flow->nodes[edge->to].context].shared;
        }
        if (ambiguous)
            row_end(writer, FLOW_ROW_CALL, cfg_last_insn(node->block)->address, NULL);
        g_array_set_size(writer->terms, 0);
    }
}

/* ---- Roots and recursion ---- */

typedef struct {
    Arena *arena;
    const Graph *graph;
    RowWriter writer;
    uint64_t *activations; /* by root, per call of the entry */
    GArray *recursions;
} Structure;

/* The most calls of `callee` in one activation of `root`. */
static uint64_t calls_between(const FlowResult *flow, uint32_t root, uint32_t callee)
{
    uint64_t calls = 0;
    for (const Visit *v = &flow->visits[flow->roots[root].first];
         v < &flow->visits[flow->roots[root].end]; v++)
        for (const VisitEdge *e = v->edges; e < v->edges + v->edge_count; e++)
            if (e->through_root == callee)
                calls = count_add(calls, v->max_runs);
    return calls;
}

static bool is_inside(const Graph *graph, uint32_t root, uint32_t recursion)
{
    const LogRoot *inner = graph->logged_roots[root];
    while (inner && inner != graph->logged_roots[recursion])
        inner = inner->recursion;
    return inner;
}

/* The activations that one call from outside a summarized recursion leads to. */
static uint64_t recursion_total(const Graph *graph, uint32_t root)
{
    const FlowResult *flow = graph->flow;
    const BindFunction *stated = &graph->logged_roots[root]->stated;
    if (!stated->recursion_fact)
        return COUNT_UNBOUNDED;
    for (uint32_t other = 0; other < flow->root_count; other++)
        if (other != root && is_inside(graph, other, root) && calls_between(flow, other, root) > 0)
            return stated->total;
    uint64_t branching = calls_between(flow, root, root);
    uint64_t total = branching == 1 ? stated->depth : 0;
    for (uint64_t level = 1, depth = 0;
         branching != 1 && level > 0 && depth < stated->depth && total < stated->total; depth++) {
        total = count_add(total, level);
        level = count_mul(level, branching);
    }
    return MIN(total, stated->total);
}

static void bound_recursive_root(Structure *s, uint32_t root, uint64_t total)
{
    const FlowResult *flow = s->graph->flow;
    const LogRoot *logged = s->graph->logged_roots[root];
    uint32_t context = flow->roots[root].context;
    const FlowScope *scope = &flow->scopes[flow->contexts[context].scope];
    for (const uint32_t *e = scope->entry_edges; e < scope->entry_edges + scope->entry_count; e++) {
        row_add(&s->writer, e, 1, 1, false);
        if (!is_inside(s->graph,
                       s->graph->root_of_context[flow->nodes[flow->edges[*e].from].context], root))
            row_add(&s->writer, e, 1, total, true);
    }
    row_end(&s->writer, FLOW_ROW_RECURSION, flow->contexts[context].function->address,
            logged->stated.recursion_fact);
    FlowRecursion recursion = { context,
                                logged->stated.recursion_fact ? MIN(logged->stated.depth, total)
                                                              : COUNT_UNBOUNDED,
                                s->activations[root], logged->stated.recursion_fact };
    g_array_append_val(s->recursions, recursion);
}

/* Calls into a recursion from outside it never form a cycle, so this settles. */
static void count_activations(Structure *s)
{
    const FlowResult *flow = s->graph->flow;
    size_t count = flow->root_count;
    g_autofree uint64_t *totals = g_new(uint64_t, count);
    g_autofree uint64_t *calls = g_new(uint64_t, count);
    for (uint32_t root = 0; root < count; root++)
        totals[root] =
            s->graph->logged_roots[root]->recursive ? recursion_total(s->graph, root) : 1;
    s->activations[0] = 1;
    for (bool changed = count > 1; changed;) {
        memset(calls, 0, count * sizeof *calls);
        for (uint32_t root = 0; root < count; root++)
            for (const Visit *v = &flow->visits[flow->roots[root].first];
                 v < &flow->visits[flow->roots[root].end]; v++)
                for (const VisitEdge *e = v->edges; e < v->edges + v->edge_count; e++)
                    if (e->through_root != FLOW_NONE && !is_inside(s->graph, root, e->through_root))
                        calls[e->through_root] = count_add(
                            calls[e->through_root], count_mul(s->activations[root], v->max_runs));
        changed = false;
        for (uint32_t root = 1; root < count; root++) {
            changed |= s->activations[root] != count_mul(calls[root], totals[root]);
            s->activations[root] = count_mul(calls[root], totals[root]);
        }
    }
    for (uint32_t root = 1; root < count; root++)
        if (s->graph->logged_roots[root]->recursive)
            bound_recursive_root(s, root, totals[root]);
}

static uint64_t runs_of(const Structure *s, const Episode *episode)
{
    return count_mul(s->activations[episode->root],
                     s->graph->flow->visits[episode->first].max_runs);
}

static const Fact *depth_fact(const Graph *graph, uint32_t context)
{
    const Log *log = graph->logged_roots[graph->root_of_context[context]]->log;
    for (uint32_t e = 0; e < log_count(log, LOG_EVENTS); e++)
        if (LOG_EVENT(log, e)->kind == EVENT_DEPTH_CUT &&
            LOG_EVENT(log, e)->block == graph->flow->contexts[context].function->blocks)
            return LOG_EVENT(log, e)->fact;
    return NULL;
}

static void list_unrolled_recursions(Structure *s)
{
    const Graph *graph = s->graph;
    const FlowResult *flow = graph->flow;
    g_autofree FlowRecursion *found = g_new0(FlowRecursion, flow->context_count);
    for (const Episode *episode = graph->episodes; episode < graph->episodes + graph->episode_count;
         episode++) {
        uint32_t context = flow->scopes[episode->scope].context;
        if (episode->logged->loop || !flow->contexts[context].shared)
            continue;
        uint64_t depth = 1;
        for (uint32_t e = episode->parent; e != FLOW_NONE; e = graph->episodes[e].parent)
            depth += graph->episodes[e].scope == episode->scope;
        found[context].depth = MAX(found[context].depth, depth);
        found[context].total = count_add(found[context].total, runs_of(s, episode));
    }
    for (uint32_t c = 0; c < flow->context_count; c++) {
        if (found[c].depth > 1) {
            FlowRecursion recursion = { c, found[c].depth, found[c].total, depth_fact(graph, c) };
            g_array_append_val(s->recursions, recursion);
        }
    }
}

/* ---- Loops ---- */

/* What holds in every entry into a loop. */
typedef struct {
    bool seen;
    const Fact *min_fact, *total_fact;
    uint64_t total;
    LogShare share;
    LogWorkload workload;
    const BindLoop *split; /* with the most passes, if it is part of one source loop's nest */
} Agreement;

static void note_entry(FlowLoop *loop, Agreement *all, const LogEpisode *episode, uint64_t runs)
{
    const BindLoop stated = episode->stated ? *episode->stated : (BindLoop){ 0 };
    bool min_is_stated = stated.min_fact && stated.min > episode->min;
    uint64_t min = min_is_stated ? MIN(stated.min, episode->max) : episode->min;
    uint64_t wait_cycles =
        stated.wait_fact && episode->fact == stated.wait_fact ? MAX(stated.wait_cycles, 1) : 0;
    if (!all->seen) {
        *all = (Agreement){ .seen = true,
                            .total_fact = stated.total_fact,
                            .total = stated.total,
                            .share = episode->share,
                            .workload = episode->workload,
                            .split = stated.whole != episode->loop ? episode->stated : NULL };
        loop->min = COUNT_UNBOUNDED;
        loop->wait_cycles = wait_cycles;
        loop->working_passes = stated.working_passes;
        loop->origin = episode->origin;
    }
    if (min < loop->min) {
        loop->min = min;
        all->min_fact = min_is_stated ? stated.min_fact : NULL;
    }
    if (episode->max > loop->max || (episode->max == loop->max && episode->fact)) {
        loop->max = episode->max;
        loop->origin = episode->origin;
        loop->fact = episode->fact;
    }
    loop->working_passes = MAX(loop->working_passes, stated.working_passes);
    loop->wait_cycles = loop->wait_cycles && wait_cycles ? MAX(loop->wait_cycles, wait_cycles) : 0;
    loop->total = count_add(loop->total, count_mul(runs, episode->total));
    if (stated.total_fact != all->total_fact)
        all->total_fact = NULL;
    if (all->split && (!stated.whole || stated.whole != all->split->whole))
        all->split = NULL;
    else if (all->split && stated.whole_passes > all->split->whole_passes)
        all->split = episode->stated;
    LogWorkload workload = episode->workload;
    all->workload = (LogWorkload){ workload.proven && all->workload.proven,
                                   MAX(workload.per_pass, all->workload.per_pass),
                                   MAX(workload.budget, all->workload.budget) };
    LogShare share = episode->share;
    all->share = (LogShare){ share.loop == all->share.loop ? share.loop : NULL,
                             MIN(share.own, all->share.own), MIN(share.inner, all->share.inner),
                             MAX(share.budget, all->share.budget) };
}

static void write_share_row(Structure *s, const FlowLoop *loop, LogShare share, uint64_t entries)
{
    const FlowResult *flow = s->graph->flow;
    for (FlowLoop *inner = s->graph->loops; inner < flow->loops + flow->loop_count; inner++) {
        if (inner->cfg == share.loop && graph_scope_is_within(flow, inner->scope, loop->scope)) {
            row_add(&s->writer, inner->back_edges, inner->back_count, share.inner, false);
            inner->total = MIN(inner->total, count_mul(entries, share_total(share, loop->max)));
        }
    }
    row_add(&s->writer, loop->back_edges, loop->back_count, (uint64_t)ABS((int64_t)share.own),
            share.own < 0);
    row_add_entries(&s->writer, loop->scope, share.budget, true);
    row_end(&s->writer, FLOW_ROW_LOOP_TOTAL, loop->header_address, NULL);
}

static void write_split_row(Structure *s, FlowLoop *loop, const BindLoop *split,
                            const uint64_t *entries)
{
    const FlowResult *flow = s->graph->flow;
    for (uint32_t scope = flow->scopes[loop->scope].parent;
         scope != FLOW_NONE && flow->scopes[scope].loop != FLOW_NONE;
         scope = flow->scopes[scope].parent) {
        const uint32_t whole = flow->scopes[scope].loop;
        if (flow->loops[whole].cfg != split->whole)
            continue;
        loop->total = MIN(loop->total, count_mul(entries[whole], split->whole_passes));
        row_add(&s->writer, loop->back_edges, loop->back_count, 1, false);
        row_add_entries(&s->writer, scope, split->whole_passes, true);
        row_end(&s->writer, FLOW_ROW_LOOP_TOTAL, loop->header_address, split->whole_fact);
    }
}

static void write_workload_row(Structure *s, const FlowLoop *loop, LogWorkload workload)
{
    const FlowResult *flow = s->graph->flow;
    for (const FlowNode *node = flow->nodes; node < flow->nodes + flow->node_count; node++)
        if (graph_scope_is_within(flow, node->scope, loop->scope))
            row_add(&s->writer, node->in_edges, node->in_count, block_weight(node->block), false);
    row_add(&s->writer, loop->back_edges, loop->back_count, (uint64_t)ABS(workload.per_pass),
            workload.per_pass > 0);
    row_add_entries(&s->writer, loop->scope, (uint64_t)workload.budget, true);
    row_end(&s->writer, FLOW_ROW_LOOP_TOTAL, loop->header_address, NULL);
}

static void write_loop_rows(Structure *s, FlowLoop *loop, const Agreement *all)
{
    RowWriter *writer = &s->writer;
    row_add(writer, loop->back_edges, loop->back_count, 1, false);
    row_add_entries(writer, loop->scope, loop->max, true);
    row_end(writer, FLOW_ROW_LOOP_MAX, loop->header_address, loop->fact);
    row_add(writer, loop->back_edges, loop->back_count, 1, true);
    row_add_entries(writer, loop->scope, loop->min, false);
    row_end(writer, FLOW_ROW_LOOP_MIN, loop->header_address, all->min_fact);
    if (all->total_fact && all->total < loop->total) {
        const uint32_t entry = 0;
        loop->total = all->total;
        row_add(writer, loop->back_edges, loop->back_count, 1, false);
        row_add(writer, &entry, 1, all->total, true);
        row_end(writer, FLOW_ROW_LOOP_TOTAL, loop->header_address, all->total_fact);
    }
}

static void count_loops(Structure *s)
{
    const Graph *graph = s->graph;
    const FlowResult *flow = graph->flow;
    g_autofree Agreement *agreements = g_new0(Agreement, flow->loop_count);
    g_autofree uint64_t *entries = g_new0(uint64_t, flow->loop_count);
    for (const Episode *episode = graph->episodes; episode < graph->episodes + graph->episode_count;
         episode++) {
        uint32_t l = flow->scopes[episode->scope].loop;
        if (l != FLOW_NONE) {
            note_entry(&graph->loops[l], &agreements[l], episode->logged, runs_of(s, episode));
            entries[l] = count_add(entries[l], runs_of(s, episode));
        }
    }
    for (size_t l = 0; l < flow->loop_count; l++) {
        write_loop_rows(s, &graph->loops[l], &agreements[l]);
        if (agreements[l].split && graph->loops[l].fact)
            write_split_row(s, &graph->loops[l], agreements[l].split, entries);
        if (agreements[l].workload.proven)
            write_workload_row(s, &graph->loops[l], agreements[l].workload);
        if (agreements[l].share.loop)
            write_share_row(s, &graph->loops[l], agreements[l].share, entries[l]);
    }
}

void rows_of_structure(Arena *arena, const Graph *graph, GArray *rows)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(FlowTerm));
    g_autofree uint64_t *activations = g_new0(uint64_t, graph->flow->root_count);
    Structure s = { arena,
                    graph,
                    { arena, graph->flow, rows, terms, false },
                    activations,
                    g_array_new(FALSE, FALSE, sizeof(FlowRecursion)) };
    write_call_rows(&s.writer, graph);
    count_activations(&s);
    list_unrolled_recursions(&s);
    count_loops(&s);
    graph->flow->recursions = arena_take_array(arena, s.recursions, &graph->flow->recursion_count);
}
