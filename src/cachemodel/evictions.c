#include "cachemodel/evictions.h"

typedef struct {
    const Usage *usage;
    uint64_t *known;
    CapList *caps;
    GArray *items; /* of the cap in hand */
} Capper;

/* An item whose lines are few, and known. */
typedef struct {
    uint32_t item, table;
    uint32_t first, last;
} Tenant;

static const Probe *probe_of(const Capper *capper, uint32_t item)
{
    return &capper->usage->probes->probes[item / CACHE_LEVELS];
}

static bool may_miss_and_fill(const Capper *capper, uint32_t item)
{
    const Probe *probe = probe_of(capper, item);
    const uint32_t level = item % CACHE_LEVELS;
    return capper->known[item] > 0 && level < probe_levels(capper->usage->probes, probe) &&
           probe_fill(capper->usage->probes, probe, level) == FILL_ALWAYS;
}

/* A row over the whole call costs the solver more than a local one, so it has to save a quarter. */
static void cap_items(Capper *capper, uint64_t limit)
{
    const uint32_t *items = &g_array_index(capper->items, uint32_t, 0);
    const guint count = capper->items->len;
    uint64_t known = 0;
    for (guint i = 0; i < count; i++)
        known = count_add(known, capper->known[items[i]]);
    if (limit < known - known / 4) {
        g_autofree CapTerm *terms = g_new(CapTerm, count);
        for (guint i = 0; i < count; i++) {
            terms[i] = (CapTerm){ probe_of(capper, items[i])->site,
                                  answers_missing(items[i] % CACHE_LEVELS) };
            capper->known[items[i]] = MIN(capper->known[items[i]], limit);
        }
        cap_list_add_per_entry(capper->caps,
                               (Cap){ CAP_EVICTIONS, .terms = terms, .term_count = count }, limit,
                               FLOW_NONE);
    }
    g_array_set_size(capper->items, 0);
}

static gint compare_tenants(gconstpointer left, gconstpointer right)
{
    const Tenant *a = left;
    const Tenant *b = right;
    return a->table != b->table ? (a->table > b->table) - (a->table < b->table)
                                : (a->first > b->first) - (a->first < b->first);
}

/* Those that reach at most 1 / `part` of the sets. */
static GArray *list_tenants(const Capper *capper, uint32_t part)
{
    const Probes *probes = capper->usage->probes;
    GArray *tenants = g_array_new(FALSE, FALSE, sizeof(Tenant));
    for (uint32_t item = 0; item < probes->probe_count * CACHE_LEVELS; item++) {
        if (!may_miss_and_fill(capper, item))
            continue;
        const Lines lines = usage_lines(capper->usage, probe_of(capper, item), item % CACHE_LEVELS);
        const Tenant tenant = { item,
                                probe_table(probes, probe_of(capper, item), item % CACHE_LEVELS),
                                lines.first, lines.first + (lines.count - 1) * lines.step };
        if (lines.granule_shift == 0 && lines.count > 0 &&
            tenant.last - tenant.first <= probes->tables[tenant.table].spec->sets / part)
            g_array_append_val(tenants, tenant);
    }
    g_array_sort(tenants, compare_tenants);
    return tenants;
}

/* Tenants that share lines share a cap, but not arrays that only meet in one. */
static bool belongs_to(const Tenant *tenant, const Tenant *all)
{
    const bool only_meets =
        all->first < all->last && all->last == tenant->first && tenant->first < tenant->last;
    return tenant->table == all->table && tenant->first <= all->last && !only_meets;
}

static void cap_tenants(Capper *capper, const Rivals *rivals, uint32_t part)
{
    g_autoptr(GArray) tenants = list_tenants(capper, part);
    for (guint next = 0; next < tenants->len;) {
        Tenant all = g_array_index(tenants, Tenant, next);
        for (; next < tenants->len; next++) {
            const Tenant *tenant = &g_array_index(tenants, Tenant, next);
            if (!belongs_to(tenant, &all))
                break;
            all.last = MAX(all.last, tenant->last);
            g_array_append_val(capper->items, tenant->item);
        }
        cap_items(capper,
                  rivals_line_misses(rivals, all.table, all.first, all.last - all.first + 1));
    }
}

static void cap_streams(Capper *capper, const StreamCounts *streams)
{
    for (uint32_t first = 0; first < streams->groups.count; first++) {
        if (!groups_is_first(&streams->groups, first))
            continue;
        uint64_t limit = 0;
        for (uint32_t item = first; item != GROUP_END; item = streams->groups.next[item]) {
            limit = count_add(limit, streams->max_misses[item]);
            if (may_miss_and_fill(capper, item))
                g_array_append_val(capper->items, item);
        }
        cap_items(capper, limit);
    }
}

void evictions_cap(const Usage *usage, const Rivals *rivals, uint64_t *known, CapList *caps)
{
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Capper capper = { .usage = usage, .caps = caps, .items = items };
    capper.known = known;
    /* Small ones go first by themselves, since a large one may tie them into too large a group. */
    cap_tenants(&capper, rivals, 2);
    cap_tenants(&capper, rivals, 1);
    cap_streams(&capper, rivals_streams(rivals));
}
