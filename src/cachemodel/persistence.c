#include "cachemodel/persistence.h"

#define SEARCH_BUDGET INT64_C(50000000)
#define WHOLE_STACK UINT64_C(0x100000000) /* stands for all its granules, among lines */

/* A probe that may miss but persists. Those that share lines in one scope form a group. */
typedef struct {
    uint32_t probe, level;
    Lines reach;
    uint64_t lines; /* of which it is the first to make a claim */
} Member;

typedef struct {
    uint64_t line;
    uint32_t scope, member;
} Claim;

typedef struct {
    const Usage *usage;
    const ProbeCounts *counts;
    CapList *caps;
    Persistence *results;
    const Footprint *footprints;
    GArray *members, *claims, *terms;
    Groups groups; /* of members */

    /* The search for the scopes that keep a group's lines around a shared context. */
    uint32_t *marks; /* by scope: the latest search that judged it */
    bool *keeps;     /* likewise, and what that found */
    uint32_t search;
    int64_t budget;
} Grouping;

static Member *member_at(const Grouping *grouping, uint32_t index)
{
    return &g_array_index(grouping->members, Member, index);
}

static Persistence *result_of(const Grouping *grouping, const Member *member)
{
    return &grouping->results[phase_item(member->probe, member->level)];
}

static uint32_t own_scope(const Grouping *grouping, const Member *member)
{
    const Probes *probes = grouping->usage->probes;
    const uint32_t node = probes->sites[probes->probes[member->probe].site].node;
    return probes->request->flow->nodes[node].scope;
}

/* The entry's scope is entered again if it is recursive, but left only when the call ends. */
static uint32_t anchor_of(const Scopes *scopes, uint32_t inner, uint32_t outer)
{
    return scopes_anchor(scopes, inner, outer == 0 ? FLOW_NONE : outer);
}

static void consider(Grouping *grouping, uint32_t probe_index, uint32_t level)
{
    const Usage *usage = grouping->usage;
    const Lines lines = usage_lines(usage, &usage->probes->probes[probe_index], level);
    const Member member = { probe_index, level, lines, 0 };
    const uint32_t inner = own_scope(grouping, &member);
    uint32_t outer = FLOW_NONE;
    for (uint32_t scope = inner;
         scope != FLOW_NONE && footprint_keeps(&grouping->footprints[scope], lines);
         scope = usage->scopes->up[scope])
        outer = scope;
    if (outer == FLOW_NONE || lines.count == 0)
        return;

    const bool on_stack = lines.granule_shift != 0;
    const uint64_t entries =
        scopes_max_entries(usage->scopes, anchor_of(usage->scopes, inner, outer));
    *result_of(grouping, &member) =
        (Persistence){ true, outer, count_mul(lines.count, entries), COUNT_UNBOUNDED };
    g_array_append_val(grouping->members, member);
    for (uint32_t i = 0; i < (on_stack ? 1 : lines.count); i++) {
        const Claim claim = { on_stack ? WHOLE_STACK : lines.first + i * lines.step, outer,
                              grouping->members->len - 1 };
        g_array_append_val(grouping->claims, claim);
    }
}

static gint compare_claims(gconstpointer left, gconstpointer right)
{
    const Claim *a = left;
    const Claim *b = right;
    return a->scope != b->scope ? (a->scope > b->scope) - (a->scope < b->scope)
                                : (a->line > b->line) - (a->line < b->line);
}

static void form_groups(Arena *arena, Grouping *grouping)
{
    grouping->groups = groups_new(arena, grouping->members->len);
    g_array_sort(grouping->claims, compare_claims);
    for (guint i = 0; i < grouping->claims->len; i++) {
        const Claim *claim = &g_array_index(grouping->claims, Claim, i);
        if (i > 0 && compare_claims(claim - 1, claim) == 0)
            groups_unite(&grouping->groups, claim[-1].member, claim->member);
        else if (claim->line == WHOLE_STACK)
            member_at(grouping, claim->member)->lines +=
                footprint_stack_lines(&grouping->footprints[claim->scope]);
        else
            member_at(grouping, claim->member)->lines++;
    }
    groups_link(&grouping->groups);
}

/* Puts a scope in `kept` when it is first found to keep the group's lines. */
static bool keeps_group(Grouping *grouping, uint32_t first, uint32_t scope, GArray *kept)
{
    if (scope == FLOW_NONE || grouping->marks[scope] == grouping->search)
        return scope != FLOW_NONE && grouping->keeps[scope];
    bool keeps = true;
    for (uint32_t m = first; keeps && m != GROUP_END; m = grouping->groups.next[m]) {
        const Lines reach = member_at(grouping, m)->reach;
        keeps = footprint_keeps(&grouping->footprints[scope], reach);
        grouping->budget -= reach.count;
    }
    grouping->marks[scope] = grouping->search;
    grouping->keeps[scope] = keeps;
    if (keeps)
        g_array_append_val(kept, scope);
    return keeps;
}

/* Lines that no scope around all callers of a shared context keeps may still stay in a loop around
 * some. They then miss once each time that a run comes from outside into the scopes that keep them.
 */
static void cap_across_callers(Grouping *grouping, uint32_t first, uint32_t outer, Cap cap,
                               uint64_t lines)
{
    const Scopes *scopes = grouping->usage->scopes;
    const FlowResult *flow = scopes->flow;
    if (flow->scopes[outer].loop != FLOW_NONE || flow->scopes[outer].entry_count < 2 || outer == 0)
        return;
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) limit = g_array_new(FALSE, FALSE, sizeof(FlowTerm));
    grouping->search++;
    keeps_group(grouping, first, outer, kept);
    for (guint i = 0; i < kept->len && grouping->budget > 0; i++) {
        const uint32_t index = g_array_index(kept, uint32_t, i);
        const FlowScope *scope = &flow->scopes[index];
        grouping->budget -= scope->entry_count;
        for (uint32_t e = 0; e < scope->entry_count; e++) {
            const FlowTerm term = { scope->entry_edges[e], (int64_t)lines };
            const uint32_t from = flow->edges[term.edge].from;
            const uint32_t around = scope->loop != FLOW_NONE ? scopes->up[index]
                                    : from == FLOW_NONE      ? FLOW_NONE
                                                             : flow->nodes[from].scope;
            if (!keeps_group(grouping, first, around, kept))
                g_array_append_val(limit, term);
        }
    }
    if (grouping->budget > 0 && kept->len > 1)
        cap_list_add_summed(grouping->caps, cap, limit);
}

static void cap_group(Grouping *grouping, uint32_t first)
{
    const Scopes *scopes = grouping->usage->scopes;
    const uint32_t *next = grouping->groups.next;
    uint32_t inner = own_scope(grouping, member_at(grouping, first));
    uint64_t misses = 0;
    uint64_t lines = 0;
    g_array_set_size(grouping->terms, 0);
    for (uint32_t m = first; m != GROUP_END; m = next[m]) {
        const Member *member = member_at(grouping, m);
        const CapTerm term = { grouping->usage->probes->probes[member->probe].site,
                               answers_missing(member->level) };
        g_array_append_val(grouping->terms, term);
        inner = scopes_common(scopes, inner, own_scope(grouping, member));
        lines += member->lines;
        misses = count_add(misses,
                           grouping->counts[member->probe].levels[member->level].may_miss_in_all);
    }
    const uint32_t anchor =
        anchor_of(scopes, inner, result_of(grouping, member_at(grouping, first))->scope);
    const bool runs_once = next[first] == GROUP_END && anchor == inner &&
                           scopes->flow->scopes[inner].loop == FLOW_NONE;
    if (misses <= lines)
        return;
    const Cap cap = { CAP_PERSISTENCE, .terms = &g_array_index(grouping->terms, CapTerm, 0),
                      .term_count = grouping->terms->len };
    cap_across_callers(grouping, first, result_of(grouping, member_at(grouping, first))->scope, cap,
                       lines);
    if (runs_once)
        return;
    cap_list_add_per_entry(grouping->caps, cap, lines, anchor);
    for (uint32_t m = first; m != GROUP_END; m = next[m])
        result_of(grouping, member_at(grouping, m))->capped_at =
            count_mul(lines, scopes_max_entries(scopes, anchor));
}

static void find_in_table(Arena *arena, Grouping *grouping, uint32_t table)
{
    const Probes *probes = grouping->usage->probes;
    grouping->footprints = grouping->usage->footprints[table];
    g_array_set_size(grouping->members, 0);
    g_array_set_size(grouping->claims, 0);
    for (uint32_t p = 0; p < probes->probe_count; p++) {
        const Probe *probe = &probes->probes[p];
        for (uint32_t level = 0; level < probe_levels(probes, probe); level++)
            if (probe_table(probes, probe, level) == table &&
                grouping->counts[p].levels[level].may_miss > 0 &&
                probe_fill(probes, probe, level) == FILL_ALWAYS)
                consider(grouping, p, level);
    }
    form_groups(arena, grouping);
    for (uint32_t i = 0; i < grouping->members->len; i++)
        if (groups_is_first(&grouping->groups, i))
            cap_group(grouping, i);
}

const Persistence *persistence_find(Arena *arena, const Usage *usage, const ProbeCounts *counts,
                                    CapList *caps)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(Claim));
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(CapTerm));
    Grouping grouping = {
        .usage = usage,
        .counts = counts,
        .caps = caps,
        .results = ARENA_NEW(arena, Persistence, usage->probes->probe_count * CACHE_LEVELS),
        .members = members,
        .claims = claims,
        .terms = terms,
        .marks = ARENA_NEW(arena, uint32_t, usage->scopes->flow->scope_count),
        .keeps = ARENA_NEW(arena, bool, usage->scopes->flow->scope_count),
        .budget = SEARCH_BUDGET * MAX(usage->probes->request->effort, 1),
    };
    for (uint32_t table = 0; table < TAGGED_TABLE_COUNT; table++)
        if (usage->footprints[table])
            find_in_table(arena, &grouping, table);
    return grouping.results;
}
