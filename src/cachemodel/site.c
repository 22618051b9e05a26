#include "cachemodel/site.h"

/* FLOW_NONE wraps to 0, and so comes first. */
static uint64_t order_of(uint32_t insn, uint32_t edge)
{
    return (uint64_t)insn << 32 | (uint32_t)(edge + 1);
}

static const Site *find_on_edge(const SiteTable *table, SitePlace place, const Question *question)
{
    const uint64_t wanted = order_of(place.insn, place.edge);
    const Site *site = table->sites + table->first[place.node];
    const Site *end = table->sites + table->first[place.node + 1];
    for (const Site *above = end; site < above;) {
        const Site *middle = site + (above - site) / 2;
        if (order_of(middle->insn, middle->edge) < wanted)
            site = middle + 1;
        else
            above = middle;
    }
    const bool has_slot = question->kind <= ASK_FLUSH_DATA;
    for (; site < end && order_of(site->insn, site->edge) == wanted; site++)
        if (site->kind == question->kind && site->access == question->access &&
            (!has_slot || site->slot == question->slot) &&
            (!(has_slot || site->kind == ASK_OVERLAP) || site->address == question->address) &&
            (site->when & (place.skipped ? SITE_IF_SKIPPED : SITE_IF_RUN)))
            return site;
    return NULL;
}

const Site *site_find(const SiteTable *table, SitePlace place, const Question *question)
{
    if (table->site_count == 0)
        return NULL;
    SitePlace anywhere = place;
    anywhere.edge = FLOW_NONE;
    const Site *site = find_on_edge(table, anywhere, question);
    return site || place.edge == FLOW_NONE ? site : find_on_edge(table, place, question);
}

const char *cap_kind_name(CapKind kind)
{
    static const char *const names[] = { "visits",    "persistence", "phases",
                                         "evictions", "write-backs", "counter" };
    return names[kind];
}
