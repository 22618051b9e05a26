#include "validate/tighten.h"

#include <stdlib.h>

#include "flow/bind_report.h"
#include "validate/drafts.h"

enum { EFFORT_FACTOR = 4, MAX_STEPS = 3, MAX_OFFERS = 8 };

static Tightening *raise_effort(Arena *arena, const ValidatedEntry *entry,
                                const volatile sig_atomic_t *stop)
{
    BoundRequest harder = entry->bound->request;
    harder.effort = MAX(harder.effort, 1);
    TightenStep *steps = ARENA_NEW(arena, TightenStep, MAX_STEPS + 1);
    Tightening *result = ARENA_NEW(arena, Tightening, 1);
    *result = (Tightening){ entry->bound, harder.effort, steps, .step_count = 1 };
    steps[0] = (TightenStep){ harder.effort, entry->bound->bcet, entry->bound->wcet };
    Arena *kept = NULL;
    /* The last and dearest step is taken only if the one before it paid. */
    for (bool paid = true; result->bound->wcet > entry->observed.max && !*stop &&
                           result->step_count < MAX_STEPS + (size_t)paid;) {
        Arena *attempt = arena_new();
        harder.effort *= EFFORT_FACTOR;
        const BoundResult *bound = bound_analyze(attempt, &harder, diag_new(attempt));
        steps[result->step_count++] =
            (TightenStep){ harder.effort, bound->bounded ? bound->bcet : 0,
                           bound->bounded ? bound->wcet : 0 };
        paid = bound->bounded && bound->wcet < result->bound->wcet;
        arena_free(paid ? kept : attempt);
        if (paid) {
            kept = attempt;
            result->bound = bound;
            result->effort = harder.effort;
        }
    }
    arena_adopt(arena, kept, (GDestroyNotify)arena_free);
    return result;
}

Tightening *tighten_bound(Arena *arena, const SimConfig *config, uint64_t max_cycles,
                          const ValidatedEntry *entry, const volatile sig_atomic_t *stop)
{
    Tightening *result = raise_effort(arena, entry, stop);
    if (entry->observed.runs == 0 || result->bound->wcet <= entry->observed.max)
        return result;
    g_autofree ValidatedEntry *raised = g_memdup2(entry, sizeof *entry);
    raised->bound = result->bound;
    result->split =
        cases_split(arena, config, max_cycles, raised, entry->bound->request.effort, stop);
    if (result->split.wcet < result->bound->wcet) {
        BoundResult *lowered = ARENA_COPY(arena, BoundResult, result->bound, 1);
        lowered->wcet = result->split.wcet;
        result->bound = lowered;
    }
    return result;
}

/* ---- What only the runs suggest ---- */

typedef struct {
    TightenOffer offer;
    const FlowLoop *loop;
    GHashTable *headers; /* of its copies */
    uint64_t cycles;     /* that the worst path spends in the passes that no run took, roughly */
} Slack;

static int compare_slack(const void *left, const void *right)
{
    const Slack *a = left;
    const Slack *b = right;
    if (a->cycles != b->cycles)
        return a->cycles > b->cycles ? -1 : 1;
    return (a->offer.header > b->offer.header) - (a->offer.header < b->offer.header);
}

/* An annotation speaks of all copies of a loop, so they are taken together. */
static Slack *find_slack(Arena *arena, const ValidatedEntry *entry, size_t *count)
{
    const FlowResult *flow = entry->bound->flow;
    uint64_t *cycles = ARENA_NEW(arena, uint64_t, flow->scope_count);
    for (size_t node = 0; node < flow->node_count; node++)
        cycles[flow->nodes[node].scope] += entry->bound->worst.nodes[node].cycles;
    for (size_t scope = flow->scope_count; scope-- > 0;)
        if (flow->scopes[scope].parent != FLOW_NONE)
            cycles[flow->scopes[scope].parent] += cycles[scope];

    Slack *slack = ARENA_NEW(arena, Slack, flow->loop_count);
    GHashTable *by_header = arena_hash_table(arena, NULL, NULL);
    GHashTable *by_text = arena_hash_table(arena, g_str_hash, g_str_equal);
    bool *ran = ARENA_NEW(arena, bool, flow->loop_count);
    *count = 0;
    for (size_t index = 0; index < flow->loop_count; index++) {
        const FlowLoop *loop = &flow->loops[index];
        const FlowScope *scope = &flow->scopes[loop->scope];
        Slack *it = g_hash_table_lookup(by_header, GUINT_TO_POINTER(loop->header_address));
        if (!it) {
            const FlowGap gap = draft_loop_gap(flow, loop);
            const char *text = bind_suggest(entry->bound->binder, &gap);
            if (!g_hash_table_contains(by_text, text)) {
                slack[*count] = (Slack){ .offer.header = loop->header_address,
                                         .loop = loop,
                                         .headers = arena_hash_table(arena, NULL, NULL) };
                g_hash_table_insert(by_text, (char *)text, &slack[(*count)++]);
            }
            it = g_hash_table_lookup(by_text, text);
            g_hash_table_insert(by_header, GUINT_TO_POINTER(loop->header_address), it);
            g_hash_table_add(it->headers, GUINT_TO_POINTER(loop->header_address));
        }
        it->offer.proven = MAX(it->offer.proven, loop->wait_cycles ? 0 : loop->max);
        it->offer.observed = MAX(it->offer.observed, entry->all_usage->loop_repeats[index]);
        it->cycles += cycles[loop->scope];
        for (uint32_t i = 0; i < scope->entry_count; i++)
            ran[it - slack] |= entry->all_usage->edges[scope->entry_edges[i]].runs > 0;
    }
    for (size_t i = 0; i < *count; i++) {
        const TightenOffer *offer = &slack[i].offer;
        const double unused = 1 - (double)offer->observed / (double)MAX(offer->proven, 1);
        const bool offered = ran[i] && offer->observed < offer->proven;
        slack[i].cycles = offered ? (uint64_t)((double)slack[i].cycles * unused) + 1 : 0;
    }
    qsort(slack, *count, sizeof *slack, compare_slack);
    return slack;
}

/* The WCET if the loop kept to what was observed; the present one if that cannot be. */
static uint64_t what_if(const ValidatedEntry *entry, const Slack *slack)
{
    g_autoptr(Arena) arena = arena_new();
    const BoundRequest *request = &entry->bound->request;
    Annotations more = request->annotations ? *request->annotations : (Annotations){ 0 };
    Fact *facts = ARENA_NEW(arena, Fact, more.count + g_hash_table_size(slack->headers));
    for (size_t i = 0; i < more.count; i++)
        facts[i] = more.facts[i];
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, slack->headers);
    for (void *header = NULL; g_hash_table_iter_next(&iterator, &header, NULL); more.count++)
        facts[more.count] = (Fact){
            .index = (uint32_t)more.count,
            .kind = FACT_LOOP,
            .stated_at = { "what the runs showed", 0 },
            .description = "what the runs showed",
            .at = { .kind = LOCATOR_ADDRESS, .offset = GPOINTER_TO_UINT(header) },
            .loop = { .max = slack->offer.observed,
                      .total = COUNT_UNBOUNDED,
                      .wait_cycles = COUNT_UNBOUNDED },
        };
    more.facts = facts;
    BoundRequest supposed = *request;
    supposed.annotations = &more;
    supposed.keep_registers = false;
    const BoundResult *bound = bound_analyze(arena, &supposed, diag_new(arena));
    return bound->bounded ? MIN(bound->wcet, entry->bound->wcet) : entry->bound->wcet;
}

void tighten_find_offers(Arena *arena, const ValidatedEntry *entry,
                         const volatile sig_atomic_t *stop, Tightening *tightening)
{
    if (!entry->all_usage || entry->violation_count > 0 ||
        entry->observed.max == entry->bound->wcet)
        return;
    g_autoptr(Arena) scratch = arena_new();
    const FlowResult *flow = entry->bound->flow;
    size_t count = 0;
    const Slack *slack = find_slack(scratch, entry, &count);
    TightenOffer *offers = ARENA_NEW(arena, TightenOffer, MAX_OFFERS);
    tightening->offers = offers;
    for (size_t i = 0; i < MIN(count, MAX_OFFERS) && slack[i].cycles > 0 && !*stop; i++) {
        TightenOffer offer = slack[i].offer;
        offer.saving = entry->bound->wcet - what_if(entry, &slack[i]);
        if (offer.saving == 0)
            continue;
        const Draft draft = { draft_loop_gap(flow, slack[i].loop), offer.proven, .seen = true,
                              .most = offer.observed };
        offer.position =
            bind_loop_position(entry->bound->binder, draft.gap.function, draft.gap.loop);
        offer.annotation =
            draft_annotation(arena, entry->bound->request.image, entry->bound->binder, &draft);
        size_t at = tightening->offer_count++;
        for (; at > 0 && offers[at - 1].saving < offer.saving; at--)
            offers[at] = offers[at - 1];
        offers[at] = offer;
    }
}
