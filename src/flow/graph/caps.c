/* Caps from the visit graph. An edge runs no more often than it has visits, in the whole call and
 * in each entry into a loop around it. A cap is written only where inner ones do not imply it. */
#include "flow/graph/rows.h"

/* What is counted. An item is one of these and the index of an edge, a node or a loop. */
typedef enum { ITEM_EDGE, ITEM_NODE, ITEM_BACK_EDGES, ITEM_ENTRIES, ITEM_KINDS } ItemKind;

/* An item within a region: a loop's scope, or after the scopes, a root. */
typedef struct {
    uint32_t region, item;
    uint64_t most;  /* in one entry into the region */
    uint64_t least; /* kept for roots only */
} Cap;

typedef struct {
    const Graph *graph;
    const FlowResult *flow;
    Arena *scratch;
    RowWriter writer;
    GPtrArray *caps;
    GHashTable *cap_index;
    GPtrArray *root_entries; /* a GArray of edges each */

    uint64_t *most, *least; /* by item, in the episode at hand */
    GArray *touched;
    bool *irregular; /* by item: some row caps it */
} Capping;

static uint32_t item_of(ItemKind kind, uint32_t index)
{
    return index * ITEM_KINDS + kind;
}

static guint hash_cap(gconstpointer key)
{
    const Cap *cap = key;
    return cap->region * 0x9e3779b1U + cap->item;
}

static gboolean same_cap(gconstpointer left, gconstpointer right)
{
    const Cap *a = left;
    const Cap *b = right;
    return a->region == b->region && a->item == b->item;
}

static uint64_t most_in(const Capping *c, uint32_t region, uint32_t item)
{
    const Cap *cap = g_hash_table_lookup(c->cap_index, &(Cap){ region, item, 0, 0 });
    return cap ? cap->most : COUNT_UNBOUNDED;
}

static void tally(Capping *c, uint32_t item, uint64_t most, uint64_t least)
{
    if (c->most[item] == 0 && most > 0)
        g_array_append_val(c->touched, item);
    c->most[item] = count_add(c->most[item], most);
    c->least[item] = count_add(c->least[item], most > 0 ? least : 0);
}

static uint64_t runs_within(const Visit *visit, uint64_t region_runs)
{
    return visit->max_runs == COUNT_UNBOUNDED ? COUNT_UNBOUNDED : visit->max_runs / region_runs;
}

static bool may_be_capped(const FlowResult *flow, uint32_t edge)
{
    const FlowEdge *e = &flow->edges[edge];
    return e->kind == FLOW_EDGE_CALL
               ? flow->nodes[e->from].out_count > 1 ||
                     flow->contexts[flow->nodes[e->to].context].shared
               : e->kind == FLOW_EDGE_LOCAL && flow->nodes[e->from].out_count > 1;
}

static void count_episode(Capping *c, uint32_t index, uint32_t region)
{
    const FlowResult *flow = c->flow;
    const Episode *episode = &c->graph->episodes[index];
    uint64_t runs = flow->visits[episode->first].max_runs;
    for (const Visit *v = &flow->visits[episode->first]; v < &flow->visits[episode->end]; v++) {
        if (flow->nodes[v->node].out_count > 1)
            tally(c, item_of(ITEM_NODE, v->node), runs_within(v, runs), 0);
        for (const VisitEdge *e = v->edges; e < v->edges + v->edge_count; e++)
            if (e->edge != FLOW_NONE && may_be_capped(flow, e->edge))
                tally(c, item_of(ITEM_EDGE, e->edge), runs_within(v, runs),
                      v->edge_count == 1 ? v->min_runs : 0);
    }
    const Episode *end = c->graph->episodes + c->graph->episode_count;
    for (const Episode *inner = episode + 1; inner < end && inner->first < episode->end; inner++) {
        uint32_t loop = flow->scopes[inner->scope].loop;
        const Visit *first = &flow->visits[inner->first];
        if (loop == FLOW_NONE)
            continue;
        tally(c, item_of(ITEM_ENTRIES, loop),
              inner->logged->flattened ? COUNT_UNBOUNDED : runs_within(first, runs), 0);
        tally(c, item_of(ITEM_BACK_EDGES, loop),
              count_mul(runs_within(first, runs), inner->logged->total),
              count_mul(first->min_runs, inner->logged->min));
    }
    for (guint i = 0; i < c->touched->len; i++) {
        Cap key = { region, g_array_index(c->touched, uint32_t, i), 0, 0 };
        Cap *cap = g_hash_table_lookup(c->cap_index, &key);
        if (!cap) {
            cap = ARENA_COPY(c->scratch, Cap, &key, 1);
            g_hash_table_add(c->cap_index, cap);
            g_ptr_array_add(c->caps, cap);
        }
        cap->most = MAX(cap->most, c->most[key.item]);
        cap->least = c->least[key.item];
        c->most[key.item] = c->least[key.item] = 0;
    }
    g_array_set_size(c->touched, 0);
}

/* The outermost loop scope from `scope` up to the region. False if the region is a loop and the
 * scope can be reached without entering it. */
static bool find_child(const Capping *c, uint32_t scope, uint32_t region, uint32_t *child)
{
    for (*child = FLOW_NONE; scope != FLOW_NONE && scope != region;
         scope = c->flow->scopes[scope].parent)
        if (c->flow->scopes[scope].loop != FLOW_NONE)
            *child = scope;
    return scope == region || region >= c->flow->scope_count;
}

static bool is_listed(const uint32_t *edges, uint32_t count, uint32_t edge)
{
    for (uint32_t i = 0; i < count; i++)
        if (edges[i] == edge)
            return true;
    return false;
}

/* A loop is left once per entry, and goes round no more often than its own row says. */
static bool loop_implies(const FlowResult *flow, uint32_t scope, uint32_t index, uint64_t most)
{
    const FlowLoop *loop = &flow->loops[flow->scopes[scope].loop];
    const FlowEdge *edge = &flow->edges[index];
    uint32_t context = flow->scopes[scope].context;
    if (edge->kind != FLOW_EDGE_LOCAL || edge->to == FLOW_NONE ||
        flow->nodes[edge->to].context != context)
        return false;
    const FlowNode *to = &flow->nodes[edge->to];
    return !cfg_loop_holds(loop->cfg,
                           (uint32_t)(to->block - flow->contexts[context].function->blocks)) ||
           (most >= loop->max && is_listed(loop->back_edges, loop->back_count, index));
}

static bool is_needed(const Capping *c, const Cap *cap)
{
    const FlowResult *flow = c->flow;
    uint32_t index = cap->item / ITEM_KINDS;
    bool is_edge = cap->item % ITEM_KINDS == ITEM_EDGE;
    uint32_t scope =
        is_edge ? flow->nodes[flow->edges[index].from].scope : flow->loops[index].scope;
    uint32_t child = FLOW_NONE;
    if (cap->most == COUNT_UNBOUNDED || !find_child(c, scope, cap->region, &child))
        return false;
    bool in_root = cap->region >= flow->scope_count;
    if (is_edge && flow->edges[index].kind == FLOW_EDGE_CALL && in_root &&
        flow->contexts[flow->nodes[flow->edges[index].to].context].shared &&
        c->graph->root_of_edge[index] == FLOW_NONE)
        return true; /* Nothing else bounds a recursion that was unrolled. */
    if (is_edge &&
        (flow->nodes[flow->edges[index].from].out_count == 1 ||
         cap->most >= most_in(c, cap->region, item_of(ITEM_NODE, flow->edges[index].from))))
        return false;
    if (child == FLOW_NONE)
        return is_edge && (in_root || !loop_implies(flow, cap->region, index, cap->most));
    uint64_t each =
        !is_edge && child == scope ? flow->loops[index].max : most_in(c, child, cap->item);
    return cap->most < count_mul(each, most_in(c, cap->region,
                                               item_of(ITEM_ENTRIES, flow->scopes[child].loop)));
}

static void write_cap(Capping *c, const Cap *cap, bool is_minimum)
{
    const FlowResult *flow = c->flow;
    uint32_t index = cap->item / ITEM_KINDS;
    bool is_edge = cap->item % ITEM_KINDS == ITEM_EDGE;
    uint64_t count = is_minimum ? cap->least : cap->most;
    if (is_edge)
        row_add(&c->writer, &index, 1, 1, is_minimum);
    else
        row_add(&c->writer, flow->loops[index].back_edges, flow->loops[index].back_count, 1,
                is_minimum);
    if (cap->region < flow->scope_count) {
        row_add_entries(&c->writer, cap->region, count, !is_minimum);
    } else {
        const GArray *entries = g_ptr_array_index(c->root_entries, cap->region - flow->scope_count);
        row_add(&c->writer, (const uint32_t *)entries->data, entries->len, count, !is_minimum);
    }
    row_end(&c->writer,
            is_minimum ? FLOW_ROW_EDGE_MIN
            : is_edge  ? FLOW_ROW_EDGE_MAX
                       : FLOW_ROW_LOOP_TOTAL,
            is_edge ? cfg_last_insn(flow->nodes[flow->edges[index].from].block)->address
                    : flow->loops[index].header_address,
            NULL);
}

static void write_caps(Capping *c)
{
    for (int minima = 0; minima < 2; minima++) {
        for (guint i = 0; i < c->caps->len; i++) {
            const Cap *cap = g_ptr_array_index(c->caps, i);
            ItemKind kind = cap->item % ITEM_KINDS;
            if (minima ? cap->region >= c->flow->scope_count && c->irregular[cap->item] &&
                             cap->least > 0
                       : (kind == ITEM_EDGE || kind == ITEM_BACK_EDGES) && is_needed(c, cap)) {
                c->irregular[cap->item] = true;
                write_cap(c, cap, minima);
            }
        }
    }
}

void rows_of_caps(Arena *arena, const Graph *graph, GArray *rows)
{
    const FlowResult *flow = graph->flow;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(FlowTerm));
    g_autoptr(GArray) touched = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) caps = g_ptr_array_new();
    g_autoptr(GPtrArray) root_entries =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) cap_index = g_hash_table_new(hash_cap, same_cap);
    size_t items = ITEM_KINDS * MAX(flow->edge_count, flow->loop_count);
    Capping c = { graph,
                  flow,
                  scratch,
                  { arena, flow, rows, terms, false },
                  caps,
                  cap_index,
                  root_entries,
                  ARENA_NEW(scratch, uint64_t, items),
                  ARENA_NEW(scratch, uint64_t, items),
                  touched,
                  ARENA_NEW(scratch, bool, items) };
    for (size_t r = 0; r < flow->root_count; r++)
        g_ptr_array_add(root_entries, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
    for (uint32_t e = 0; e < flow->edge_count; e++)
        if (graph->root_of_edge[e] != FLOW_NONE)
            g_array_append_val((GArray *)g_ptr_array_index(root_entries, graph->root_of_edge[e]),
                               e);

    for (uint32_t e = 0; e < graph->episode_count; e++) {
        const Episode *episode = &graph->episodes[e];
        if (episode->parent == FLOW_NONE)
            count_episode(&c, e, (uint32_t)flow->scope_count + episode->root);
        else if (episode->logged->loop)
            count_episode(&c, e, episode->scope);
    }
    write_caps(&c);
}
