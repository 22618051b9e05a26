/* cachemodel/scopes.h - The scopes of a flow graph as one tree, and caps against their entries.
 * FLOW_NONE stands for the scope around them all: the one call of the entry. */
#pragma once
#include "cachemodel/site.h"

typedef struct {
    const FlowResult *flow;
    /* By scope. A shared context lies in the innermost scope that holds all its callers. */
    const uint32_t *up;          /* a lower index, or FLOW_NONE */
    const bool *once;            /* it is entered at most once per entry of `up` */
    const uint64_t *max_entries; /* per call of the entry */
    /* By root, per call of the entry. */
    const uint64_t *root_runs;
    /* By node: the root that has all its visits, or FLOW_NONE. */
    const uint32_t *node_root;
} Scopes;

Scopes scopes_new(Arena *arena, const FlowResult *flow);

/* The innermost scope that holds both. */
uint32_t scopes_common(const Scopes *scopes, uint32_t a, uint32_t b);
/* The innermost scope around `inner` that is entered at most once per entry of `outer`. What holds
 * per entry of `outer` can be said of this one with no loss, in a row that crosses fewer scopes. */
uint32_t scopes_anchor(const Scopes *scopes, uint32_t inner, uint32_t outer);

static inline uint64_t scopes_max_entries(const Scopes *scopes, uint32_t scope)
{
    return scope == FLOW_NONE ? 1 : scopes->max_entries[scope];
}

/* Caps, while they are being made. */
typedef struct {
    Arena *arena; /* of the result */
    const Scopes *scopes;
    Site *sites;
    GArray *caps;
} CapList;

CapList cap_list_new(Arena *arena, const Scopes *scopes, Site *sites);
/* Each of these copies the cap's arrays, and leaves it out if a factor is too large to solve. */
void cap_list_add(CapList *list, Cap cap);
/* The limit is an array of FlowTerm, not empty, in which an edge may be named several times. */
void cap_list_add_summed(CapList *list, Cap cap, GArray *limit);
/* The limit is `count` per entry of `scope`. */
void cap_list_add_per_entry(CapList *list, Cap cap, uint64_t count, uint32_t scope);
/* The limit is `count` per entry of the one root that visits the cap's sites, if there is one. */
void cap_list_add_per_root(CapList *list, Cap cap, uint64_t count);
void cap_list_finish(CapList *list, SiteTable *table);
