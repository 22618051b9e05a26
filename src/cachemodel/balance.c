#include "cachemodel/balance.h"

enum { COUNTER_STEPS = 2 }; /* from one end of a counter to the other prediction */

static void add_term(GArray *limit, uint32_t edge, uint64_t factor)
{
    const FlowTerm term = { edge, (int64_t)MIN(factor, INT64_MAX) };
    g_array_append_val(limit, term);
}

static void add_cap(CapList *caps, CapKind kind, const GArray *terms, GArray *limit)
{
    if (terms->len > 0)
        cap_list_add_summed(
            caps,
            (Cap){ kind, .terms = &g_array_index(terms, CapTerm, 0), .term_count = terms->len },
            limit);
}

/* The table holds anything at the start, and again after code that is not analyzed. */
static GArray *limit_per_start(const FlowResult *flow, uint64_t count)
{
    GArray *limit = g_array_new(FALSE, FALSE, sizeof(FlowTerm));
    for (uint32_t e = 0; e < flow->edge_count; e++)
        if (e == 0 || flow->edges[e].kind == FLOW_EDGE_OPAQUE)
            add_term(limit, e, count);
    return limit;
}

static uint64_t lines_within_reach(const Footprint *footprint)
{
    const CacheSpec *spec = footprint->geometry->spec;
    uint64_t sets = footprint_stack_lines(footprint);
    for (size_t first = 0; first < footprint->count; first += footprint_run(footprint, first))
        sets++;
    return (footprint->everything ? spec->sets : MIN(sets, spec->sets)) * spec->ways;
}

static void add_dirtying(const Usage *usage, const Probe *probe, const ProbeCounts *counts,
                         bool every_run, GArray *limit)
{
    const uint32_t index = usage->probes->sites[probe->site].node;
    const FlowNode *node = &usage->scopes->flow->nodes[index];
    if (!every_run && usage->scopes->node_root[index] == 0 && counts->dirtying < counts->runs) {
        add_term(limit, 0, counts->dirtying);
        return;
    }
    for (uint32_t e = 0; e < node->out_count; e++)
        add_term(limit, node->out_edges[e], 1);
}

static void cap_write_backs(const Usage *usage, const ProbeCounts *counts, uint32_t level,
                            CapList *caps)
{
    const Probes *probes = usage->probes;
    const Target *target = core_target(probes->request->core);
    const uint32_t table = target->cache_path[PORT_DATA][level];
    const CacheSpec *first = target_cache(target, PORT_DATA, 0);
    /* The second level takes its dirt from the first, or from every store that passes that. */
    const bool every_store = level > 0 && !first->write_back;
    uint64_t at_start = lines_within_reach(&usage->footprints[table][0]);
    if (level > 0 && first->write_back)
        at_start += lines_within_reach(&usage->footprints[target->cache_path[PORT_DATA][0]][0]);

    g_autoptr(GArray) limit = limit_per_start(probes->request->flow, at_start);
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(CapTerm));
    uint64_t misses = 0;
    for (size_t p = 0; p < probes->probe_count; p++) {
        const Probe *probe = &probes->probes[p];
        if (probe->kind == ASK_STORE && counts[p].answers != 0)
            add_dirtying(usage, probe, &counts[p], every_store || first->locked_count > 0, limit);
        for (uint32_t own = 0; probe->kind <= ASK_STORE && own < probe_levels(probes, probe);
             own++) {
            const CapTerm term = { probe->site, counts[p].answers & answers_writing_back(own) };
            if (probe_table(probes, probe, own) == table && term.answers != 0) {
                g_array_append_val(terms, term);
                misses = count_add(misses, counts[p].levels[own].may_miss_in_all);
            }
        }
    }
    if (misses > at_start)
        add_cap(caps, CAP_WRITE_BACKS, terms, limit);
}

void balance_write_backs(const Usage *usage, const ProbeCounts *counts, CapList *caps)
{
    const Target *target = core_target(usage->probes->request->core);
    for (uint32_t level = 0; level < target->cache_levels[PORT_DATA]; level++)
        if (target_cache(target, PORT_DATA, level)->write_back)
            cap_write_backs(usage, counts, level, caps);
}

typedef struct {
    uint32_t counter, probe;
} Branch;

static gint compare_branches(gconstpointer left, gconstpointer right)
{
    const Branch *a = left;
    const Branch *b = right;
    return (a->counter > b->counter) - (a->counter < b->counter);
}

static void cap_counter(const Usage *usage, const ProbeCounts *counts, const Branch *branches,
                        size_t count, bool taken, const GArray *starts, CapList *caps)
{
    const Probes *probes = usage->probes;
    g_autoptr(GArray) limit = g_array_copy((GArray *)starts);
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(CapTerm));
    uint64_t wrong = 0;
    uint64_t contrary = COUNTER_STEPS;
    for (const Branch *branch = branches; branch < branches + count; branch++) {
        const CapTerm term = { probes->probes[branch->probe].site, 1U << 1 };
        const uint32_t edge = probes->sites[term.site].edge;
        if (probes->request->flow->edges[edge].taken != taken) {
            add_term(limit, edge, 1);
            contrary++;
        } else if (counts[branch->probe].answers & term.answers) {
            g_array_append_val(terms, term);
            wrong = count_add(wrong, counts[branch->probe].levels[0].may_miss_in_all);
        }
    }
    if (wrong > contrary)
        add_cap(caps, CAP_COUNTER, terms, limit);
}

void balance_counters(const Usage *usage, const ProbeCounts *counts, CapList *caps)
{
    const Probes *probes = usage->probes;
    const uint32_t entries = core_target(probes->request->core)->predictor.bimodal_entries;
    g_autoptr(GArray) branches = g_array_new(FALSE, FALSE, sizeof(Branch));
    g_autoptr(GArray) starts = limit_per_start(probes->request->flow, COUNTER_STEPS);
    for (uint32_t p = 0; p < probes->probe_count; p++) {
        const Branch branch = { probes->probes[p].address / 2 & (entries - 1), p };
        if (probes->probes[p].kind == ASK_DIRECTION)
            g_array_append_val(branches, branch);
    }
    g_array_sort(branches, compare_branches);
    for (guint first = 0, end = 1; first < branches->len; first = end++) {
        const Branch *group = &g_array_index(branches, Branch, first);
        while (end < branches->len && group[end - first].counter == group->counter)
            end++;
        cap_counter(usage, counts, group, end - first, true, starts, caps);
        cap_counter(usage, counts, group, end - first, false, starts, caps);
    }
}
