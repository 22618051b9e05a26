#include "cachemodel/persistence.h"

#define WHOLE_STACK UINT64_C(0x100000000) /* stands for all its granules, among lines */

/* A probe that may miss but persists. Those that share lines in one scope form a group. */
typedef struct {
    uint32_t probe, level;
    uint32_t leader; /* an earlier member of its group, or itself */
    uint32_t next;   /* the following member, once groups are complete; 0 after the last */
    uint64_t lines;  /* of the group, in its first member */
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
} Grouping;

static Member *member_at(const Grouping *grouping, uint32_t index)
{
    return &g_array_index(grouping->members, Member, index);
}

static Persistence *result_of(const Grouping *grouping, const Member *member)
{
    return &grouping->results[(size_t)member->probe * CACHE_LEVELS + member->level];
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
    const Member member = { probe_index, level, .leader = grouping->members->len };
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
                              member.leader };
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

static uint32_t first_of_group(const Grouping *grouping, uint32_t index)
{
    for (Member *member = member_at(grouping, index); member->leader != index;
         member = member_at(grouping, index))
        index = member->leader = member_at(grouping, member->leader)->leader;
    return index;
}

static void form_groups(Grouping *grouping)
{
    g_array_sort(grouping->claims, compare_claims);
    for (guint i = 0; i < grouping->claims->len; i++) {
        const Claim *claim = &g_array_index(grouping->claims, Claim, i);
        const uint32_t own = first_of_group(grouping, claim->member);
        if (i == 0 || compare_claims(claim - 1, claim) != 0) {
            member_at(grouping, own)->lines +=
                claim->line == WHOLE_STACK
                    ? footprint_stack_lines(&grouping->footprints[claim->scope])
                    : 1;
            continue;
        }
        const uint32_t other = first_of_group(grouping, claim[-1].member);
        if (own != other) {
            member_at(grouping, MAX(own, other))->leader = MIN(own, other);
            member_at(grouping, MIN(own, other))->lines +=
                member_at(grouping, MAX(own, other))->lines;
        }
    }
    for (uint32_t i = grouping->members->len; i-- > 0;) {
        Member *first = member_at(grouping, first_of_group(grouping, i));
        if (first != member_at(grouping, i)) {
            member_at(grouping, i)->next = first->next;
            first->next = i;
        }
    }
}

static Member *next_member(const Grouping *grouping, const Member *member)
{
    return member->next == 0 ? NULL : member_at(grouping, member->next);
}

static void cap_group(Grouping *grouping, const Member *first)
{
    const Scopes *scopes = grouping->usage->scopes;
    const AnswerSet missing[CACHE_LEVELS] = { answers_missing(0), answers_missing(1) };
    uint32_t inner = own_scope(grouping, first);
    uint64_t misses = 0;
    g_array_set_size(grouping->terms, 0);
    for (const Member *member = first; member; member = next_member(grouping, member)) {
        const CapTerm term = { grouping->usage->probes->probes[member->probe].site,
                               missing[member->level] };
        g_array_append_val(grouping->terms, term);
        inner = scopes_common(scopes, inner, own_scope(grouping, member));
        misses = count_add(misses,
                           grouping->counts[member->probe].levels[member->level].may_miss_in_all);
    }
    const uint32_t anchor = anchor_of(scopes, inner, result_of(grouping, first)->scope);
    const bool runs_once =
        first->next == 0 && anchor == inner && scopes->flow->scopes[inner].loop == FLOW_NONE;
    if (misses <= first->lines || runs_once)
        return;
    const Cap cap = { CAP_PERSISTENCE, .terms = &g_array_index(grouping->terms, CapTerm, 0),
                      .term_count = grouping->terms->len };
    cap_list_add_per_entry(grouping->caps, cap, first->lines, anchor);
    for (const Member *member = first; member; member = next_member(grouping, member))
        result_of(grouping, member)->capped_at =
            count_mul(first->lines, scopes_max_entries(scopes, anchor));
}

static void find_in_table(Grouping *grouping, uint32_t table)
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
    form_groups(grouping);
    for (uint32_t i = 0; i < grouping->members->len; i++)
        if (member_at(grouping, i)->leader == i)
            cap_group(grouping, member_at(grouping, i));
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
    };
    for (uint32_t table = 0; table < TAGGED_TABLE_COUNT; table++)
        if (usage->footprints[table])
            find_in_table(&grouping, table);
    return grouping.results;
}
