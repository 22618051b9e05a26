/* cachemodel/usage.h - The footprint of each scope in each table, callees included. */
#pragma once
#include "cachemodel/probes.h"
#include "cachemodel/scopes.h"

typedef struct {
    const Probes *probes;
    const Scopes *scopes;
    const Footprint *footprints[TAGGED_TABLE_COUNT]; /* by scope; NULL if there is no such table */
} Usage;

Usage usage_new(Arena *arena, const Probes *probes, const Scopes *scopes);

static inline const Footprint *usage_of_root(const Usage *usage, uint32_t table, uint32_t root)
{
    const FlowResult *flow = usage->scopes->flow;
    return &usage->footprints[table][flow->contexts[flow->roots[root].context].scope];
}

/* All that a probe may look up over one call, with the stack placed as the entry finds it. */
Lines usage_lines(const Usage *usage, const Probe *probe, uint32_t level);
