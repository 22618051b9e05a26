#include "cachemodel/scopes.h"

#define MAX_FACTOR (UINT64_C(1) << 50)

static uint32_t common(const uint32_t *up, uint32_t a, uint32_t b)
{
    while (a != b && a != FLOW_NONE && b != FLOW_NONE) {
        if (a > b)
            a = up[a];
        else
            b = up[b];
    }
    return a == b ? a : FLOW_NONE;
}

uint32_t scopes_common(const Scopes *scopes, uint32_t a, uint32_t b)
{
    return common(scopes->up, a, b);
}

static uint32_t caller_scope(const FlowResult *flow, const FlowScope *scope, uint32_t entry)
{
    const uint32_t from = flow->edges[scope->entry_edges[entry]].from;
    return from == FLOW_NONE ? 0 : flow->nodes[from].scope;
}

/* Dominators, as in Cooper, Harvey and Kennedy: start from one caller and rise until all agree. */
static uint32_t *nest_scopes(Arena *arena, const FlowResult *flow)
{
    uint32_t *up = ARENA_NEW(arena, uint32_t, flow->scope_count);
    for (uint32_t s = 1; s < flow->scope_count; s++) {
        const FlowScope *scope = &flow->scopes[s];
        up[s] = scope->parent == FLOW_NONE ? 0 : scope->parent;
        for (uint32_t e = 0; scope->loop == FLOW_NONE && e < scope->entry_count; e++)
            if (caller_scope(flow, scope, e) < s)
                up[s] = caller_scope(flow, scope, e);
    }
    up[0] = FLOW_NONE;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t s = 1; s < flow->scope_count; s++) {
            const FlowScope *scope = &flow->scopes[s];
            for (uint32_t e = 0; scope->loop == FLOW_NONE && e < scope->entry_count; e++) {
                const uint32_t around = common(up, up[s], caller_scope(flow, scope, e));
                changed |= around != up[s];
                up[s] = around;
            }
        }
    }
    return up;
}

static bool is_entered_once(const FlowResult *flow, uint32_t index, uint32_t up)
{
    const FlowScope *scope = &flow->scopes[index];
    if (up == FLOW_NONE)
        return scope->entry_count == 1;
    if (flow->scopes[up].loop != FLOW_NONE)
        return false;
    return scope->loop != FLOW_NONE ||
           (scope->entry_count == 1 && caller_scope(flow, scope, 0) == up);
}

/* Callers first. Roots that call each other in a cycle are never ready, and stay unbounded. */
static uint64_t *bound_root_runs(Arena *arena, const FlowResult *flow)
{
    uint64_t *runs = ARENA_NEW(arena, uint64_t, flow->root_count);
    uint32_t *waiting = ARENA_NEW(arena, uint32_t, flow->root_count);
    uint32_t *ready = ARENA_NEW(arena, uint32_t, flow->root_count);
    size_t ready_count = 0;
    for (const Visit *visit = flow->visits; visit < flow->visits + flow->visit_count; visit++)
        for (uint32_t e = 0; e < visit->edge_count; e++)
            if (visit->edges[e].through_root != FLOW_NONE)
                waiting[visit->edges[e].through_root]++;
    runs[0] = 1;
    for (uint32_t r = 0; r < flow->root_count; r++)
        if (waiting[r] == 0)
            ready[ready_count++] = r;
    for (size_t i = 0; i < ready_count; i++) {
        const VisitRoot *root = &flow->roots[ready[i]];
        for (const Visit *visit = flow->visits + root->first; visit < flow->visits + root->end;
             visit++) {
            for (uint32_t e = 0; e < visit->edge_count; e++) {
                const uint32_t callee = visit->edges[e].through_root;
                if (callee == FLOW_NONE)
                    continue;
                runs[callee] = count_add(runs[callee], count_mul(visit->max_runs, runs[ready[i]]));
                if (--waiting[callee] == 0)
                    ready[ready_count++] = callee;
            }
        }
    }
    for (uint32_t r = 0; r < flow->root_count; r++)
        if (waiting[r] != 0)
            runs[r] = COUNT_UNBOUNDED;
    return runs;
}

static void survey_visits(Arena *arena, Scopes *scopes)
{
    const FlowResult *flow = scopes->flow;
    uint32_t *node_root = ARENA_NEW(arena, uint32_t, flow->node_count);
    uint64_t *node_runs = ARENA_NEW(arena, uint64_t, flow->node_count);
    bool *seen = ARENA_NEW(arena, bool, flow->node_count);
    for (uint32_t r = 0; r < flow->root_count; r++) {
        for (uint32_t v = flow->roots[r].first; v < flow->roots[r].end; v++) {
            const uint32_t node = flow->visits[v].node;
            node_root[node] = !seen[node] || node_root[node] == r ? r : FLOW_NONE;
            seen[node] = true;
            node_runs[node] = count_add(node_runs[node],
                                        count_mul(flow->visits[v].max_runs, scopes->root_runs[r]));
        }
    }
    uint64_t *entries = ARENA_NEW(arena, uint64_t, flow->scope_count);
    for (uint32_t s = 0; s < flow->scope_count; s++) {
        const FlowScope *scope = &flow->scopes[s];
        for (uint32_t e = 0; e < scope->entry_count; e++) {
            const uint32_t from = flow->edges[scope->entry_edges[e]].from;
            entries[s] = count_add(entries[s], from == FLOW_NONE ? 1 : node_runs[from]);
        }
        if (scopes->once[s] && s != 0)
            entries[s] = MIN(entries[s], entries[scopes->up[s]]);
    }
    scopes->node_root = node_root;
    scopes->max_entries = entries;
}

Scopes scopes_new(Arena *arena, const FlowResult *flow)
{
    const uint32_t *up = nest_scopes(arena, flow);
    bool *once = ARENA_NEW(arena, bool, flow->scope_count);
    for (uint32_t s = 0; s < flow->scope_count; s++)
        once[s] = is_entered_once(flow, s, up[s]);
    Scopes scopes = {
        .flow = flow, .up = up, .once = once, .root_runs = bound_root_runs(arena, flow)
    };
    survey_visits(arena, &scopes);
    return scopes;
}

uint32_t scopes_anchor(const Scopes *scopes, uint32_t inner, uint32_t outer)
{
    uint32_t anchor = inner;
    for (uint32_t scope = inner; scope != outer; scope = scopes->up[scope])
        if (!scopes->once[scope])
            anchor = scopes->up[scope];
    return anchor;
}

CapList cap_list_new(Arena *arena, const Scopes *scopes, Site *sites)
{
    return (CapList){ arena, scopes, sites, g_array_new(FALSE, FALSE, sizeof(Cap)) };
}

void cap_list_add(CapList *list, Cap cap)
{
    for (uint32_t i = 0; i < cap.limit_count; i++)
        if ((uint64_t)cap.limit[i].factor > MAX_FACTOR)
            return;
    for (uint32_t i = 0; i < cap.term_count; i++)
        list->sites[cap.terms[i].site].counted |= cap.terms[i].answers;
    cap.terms = ARENA_COPY(list->arena, CapTerm, cap.terms, cap.term_count);
    cap.limit = ARENA_COPY(list->arena, FlowTerm, cap.limit, cap.limit_count);
    g_array_append_val(list->caps, cap);
}

static gint compare_terms(gconstpointer left, gconstpointer right)
{
    const FlowTerm *a = left;
    const FlowTerm *b = right;
    return (a->edge > b->edge) - (a->edge < b->edge);
}

void cap_list_add_summed(CapList *list, Cap cap, GArray *limit)
{
    g_array_sort(limit, compare_terms);
    FlowTerm *items = &g_array_index(limit, FlowTerm, 0);
    uint32_t kept = 0;
    for (guint i = 1; i < limit->len; i++) {
        if (items[i].edge != items[kept].edge)
            items[++kept] = items[i];
        else if (__builtin_add_overflow(items[kept].factor, items[i].factor, &items[kept].factor))
            return;
    }
    cap.limit = items;
    cap.limit_count = kept + 1;
    cap_list_add(list, cap);
}

void cap_list_add_per_entry(CapList *list, Cap cap, uint64_t count, uint32_t scope_index)
{
    const FlowScope *scope =
        scope_index == FLOW_NONE ? NULL : &list->scopes->flow->scopes[scope_index];
    cap.limit_count = scope ? scope->entry_count : 1;
    g_autofree FlowTerm *limit = g_new(FlowTerm, cap.limit_count);
    for (uint32_t e = 0; e < cap.limit_count; e++)
        limit[e] = (FlowTerm){ scope ? scope->entry_edges[e] : 0, (int64_t)count };
    cap.limit = limit;
    cap_list_add(list, cap);
}

void cap_list_add_per_root(CapList *list, Cap cap, uint64_t count)
{
    const Scopes *scopes = list->scopes;
    const FlowResult *flow = scopes->flow;
    const uint32_t first = list->sites[cap.terms[0].site].node;
    const uint32_t root = scopes->node_root[first];
    uint32_t inner = flow->nodes[first].scope;
    for (uint32_t i = 1; i < cap.term_count; i++) {
        const uint32_t node = list->sites[cap.terms[i].site].node;
        if (scopes->node_root[node] != root)
            return;
        inner = scopes_common(scopes, inner, flow->nodes[node].scope);
    }
    /* Only the entry's root is known to be entered exactly as often as some scope. */
    if (root == FLOW_NONE || (cap.at_least && (root != 0 || scopes->root_runs[0] != 1)))
        return;
    const bool is_whole_call = root == 0 && scopes->root_runs[0] == 1;
    const uint32_t outer =
        is_whole_call ? FLOW_NONE : flow->contexts[flow->roots[root].context].scope;
    if (scopes_common(scopes, inner, outer) == outer)
        cap_list_add_per_entry(list, cap, count, scopes_anchor(scopes, inner, outer));
}

void cap_list_finish(CapList *list, SiteTable *table)
{
    table->caps = arena_take_array(list->arena, list->caps, &table->cap_count);
    list->caps = NULL;
}
