#include "cachemodel/usage.h"

typedef struct {
    Footprint *items;
    size_t count;
} Footprints;

Lines usage_lines(const Usage *usage, const Probe *probe, uint32_t level)
{
    const Probes *probes = usage->probes;
    const FlowResult *flow = probes->request->flow;
    const uint32_t node = probes->sites[probe->site].node;
    const FlowData *data = &flow->nodes[node].data;
    if (!probe_is_data(probe))
        return probe_lines(probes, probe, level, data, 0);
    FlowAccess access = data->accesses[probe->item];
    access.address = address_in_call(usage->scopes, node, access.address);
    Probe alone = *probe;
    alone.item = 0;
    return probe_lines(probes, &alone, level, &(FlowData){ .accesses = &access }, 0);
}

static void add_own_accesses(const Usage *usage, uint32_t table, Footprint *footprints)
{
    const Probes *probes = usage->probes;
    const FlowResult *flow = probes->request->flow;
    for (const Probe *probe = probes->probes; probe < probes->probes + probes->probe_count;
         probe++) {
        Footprint *footprint = &footprints[flow->nodes[probes->sites[probe->site].node].scope];
        for (uint32_t level = 0; level < probe_levels(probes, probe); level++) {
            if (probe_table(probes, probe, level) != table)
                continue;
            if (probe_is_flush(probe))
                footprint->everything = true;
            else if (probe_disturbs(probes, probe, level))
                footprint_add(footprint, usage_lines(usage, probe, level));
        }
    }
    for (const FlowEdge *edge = flow->edges; edge < flow->edges + flow->edge_count; edge++)
        if (edge->kind == FLOW_EDGE_OPAQUE)
            footprints[flow->nodes[edge->from].scope].everything = true;
}

/* It only ever grows, so this changes whenever the footprint does. */
static uint64_t extent_of(const Footprint *footprint)
{
    return footprint->everything
               ? UINT64_MAX
               : footprint->count + (footprint->stack_end - footprint->stack_first);
}

/* Inner scopes have higher indices, but for shared contexts and recursion. */
static void pass_outwards(Arena *arena, const Scopes *scopes, Footprint *footprints)
{
    const FlowResult *flow = scopes->flow;
    uint64_t *passed = ARENA_NEW(arena, uint64_t, flow->scope_count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t s = (uint32_t)flow->scope_count; s-- > 0;) {
            const FlowScope *scope = &flow->scopes[s];
            footprint_tidy(&footprints[s]);
            if (extent_of(&footprints[s]) == passed[s])
                continue;
            passed[s] = extent_of(&footprints[s]);
            changed = true;
            if (scope->loop != FLOW_NONE)
                footprint_merge(&footprints[scopes->up[s]], &footprints[s]);
            for (uint32_t e = 0; scope->loop == FLOW_NONE && e < scope->entry_count; e++) {
                const uint32_t caller = flow->edges[scope->entry_edges[e]].from;
                if (caller != FLOW_NONE && flow->nodes[caller].scope != s)
                    footprint_merge(&footprints[flow->nodes[caller].scope], &footprints[s]);
            }
        }
    }
}

static void free_footprints(gpointer data)
{
    const Footprints *footprints = data;
    for (size_t i = 0; i < footprints->count; i++)
        footprint_clear(&footprints->items[i]);
}

Usage usage_new(Arena *arena, const Probes *probes, const Scopes *scopes)
{
    const size_t count = scopes->flow->scope_count;
    Usage usage = { .probes = probes, .scopes = scopes };
    for (uint32_t table = 0; table < TAGGED_TABLE_COUNT; table++) {
        if (!probes->tables[table].spec)
            continue;
        const Footprints owned = { ARENA_NEW(arena, Footprint, count), count };
        arena_adopt(arena, ARENA_COPY(arena, Footprints, &owned, 1), free_footprints);
        for (size_t s = 0; s < count; s++)
            owned.items[s].geometry = &probes->tables[table];
        add_own_accesses(&usage, table, owned.items);
        pass_outwards(arena, scopes, owned.items);
        usage.footprints[table] = owned.items;
    }
    return usage;
}
