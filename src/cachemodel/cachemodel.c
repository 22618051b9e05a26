#include "cachemodel/cachemodel.h"

#include "cachemodel/balance.h"
#include "cachemodel/evictions.h"

static void cap_visits(CapList *caps, const Probe *probe, const ProbeCounts *counts, uint32_t level,
                       const Persistence *persistence)
{
    const LevelCounts *own = &counts->levels[level];
    const CapTerm term = { probe->site, counts->answers & answers_missing(level) };
    if (term.answers == 0 || term.answers == counts->answers)
        return;
    Cap cap = { CAP_VISITS, .terms = &term, .term_count = 1 };
    const bool implied = persistence->persists && persistence->capped_at <= own->may_miss;
    if (own->may_miss < counts->runs && !implied)
        cap_list_add_per_root(caps, cap, own->may_miss);
    cap.at_least = true;
    if (own->must_miss > 0)
        cap_list_add_per_root(caps, cap, own->must_miss);
}

/* The caps of a group that shares phases, where they say more than its items' other caps do. */
static void cap_phases(CapList *caps, const Probes *probes, const ProbeCounts *counts,
                       const Persistence *persistence, const PhaseCounts *phases, uint32_t first)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(CapTerm));
    uint64_t most = 0;
    uint64_t least = 0;
    LevelCounts apart = { 0 };
    uint64_t capped_at = 0;
    for (uint32_t item = first; item != GROUP_END; item = phases->groups.next[item]) {
        const uint32_t level = item % CACHE_LEVELS;
        const LevelCounts *own = &counts[item / CACHE_LEVELS].levels[level];
        const CapTerm term = { probes->probes[item / CACHE_LEVELS].site, answers_missing(level) };
        g_array_append_val(terms, term);
        most = count_add(most, phases->max_misses[item]);
        least += phases->min_misses[item];
        apart.may_miss = count_add(apart.may_miss, own->may_miss);
        apart.must_miss = count_add(apart.must_miss, own->must_miss);
        capped_at = MAX(capped_at,
                        persistence[item].persists ? persistence[item].capped_at : COUNT_UNBOUNDED);
    }
    Cap cap = { CAP_PHASES, .terms = &g_array_index(terms, CapTerm, 0), .term_count = terms->len };
    if (most < MIN(apart.may_miss, capped_at))
        cap_list_add_per_root(caps, cap, most);
    cap.at_least = true;
    if (least > apart.must_miss)
        cap_list_add_per_root(caps, cap, least);
}

/* By phase_item(), per call of the entry. */
static uint64_t *known_misses(Arena *arena, const Probes *probes, const ProbeCounts *counts,
                              const Persistence *persistence)
{
    uint64_t *misses = ARENA_NEW(arena, uint64_t, probes->probe_count * CACHE_LEVELS);
    for (size_t item = 0; item < probes->probe_count * CACHE_LEVELS; item++)
        misses[item] =
            MIN(counts[item / CACHE_LEVELS].levels[item % CACHE_LEVELS].may_miss_in_all,
                persistence[item].persists ? persistence[item].max_misses : COUNT_UNBOUNDED);
    return misses;
}

static CacheVerdict verdict_of(const Scopes *scopes, const Site *site, const LevelCounts *counts,
                               const Persistence *persistence, uint64_t max_misses)
{
    CacheVerdict verdict = {
        .min_misses = scopes->node_root[site->node] == 0 ? counts->must_miss : 0,
        .max_misses = max_misses,
        .scope = FLOW_NONE,
        .cache_class = CACHE_UNKNOWN,
    };
    /* To persist while a function runs says nothing of an access that runs once in that time. */
    const uint32_t inner = scopes->flow->nodes[site->node].scope;
    const bool can_repeat =
        persistence->scope != inner || inner == 0 || scopes->flow->scopes[inner].loop != FLOW_NONE;
    if (counts->may_miss == 0) {
        verdict.cache_class = counts->may_hit ? CACHE_ALWAYS_HIT : CACHE_NOT_REACHED;
    } else if (!counts->may_hit) {
        verdict.cache_class = CACHE_ALWAYS_MISS;
    } else if (persistence->persists && can_repeat) {
        verdict.cache_class = CACHE_FIRST_MISS;
        verdict.scope = persistence->scope;
    }
    return verdict;
}

static void list_assumptions(Arena *arena, const ModelRequest *request, CacheModel *model)
{
    static const FlowAssumption caches = { "caches-unknown",
                                           "The caches may hold anything at the start." };
    static const FlowAssumption predictors = {
        "predictors-unknown", "The branch predictor's tables may hold anything at the start."
    };
    const Target *target = core_target(request->core);
    FlowAssumption *list = ARENA_NEW(arena, FlowAssumption, 2);
    if (target->cache_count > 0)
        list[model->assumption_count++] = caches;
    if (target->predictor.bimodal_entries + target->predictor.btb_entries > 0)
        list[model->assumption_count++] = predictors;
    model->assumptions = list;
}

const CacheModel *cachemodel_analyze(Arena *arena, const ModelRequest *request)
{
    CacheModel *model = ARENA_NEW(arena, CacheModel, 1);
    list_assumptions(arena, request, model);
    if (model->assumption_count == 0)
        return model;

    g_autoptr(Arena) scratch = arena_new();
    const Probes *probes = probes_find(arena, scratch, request);
    const Scopes scopes = scopes_new(scratch, request->flow);
    const Usage usage = usage_new(scratch, probes, &scopes);
    Conflicts *conflicts = conflicts_new(scratch, request);
    Phases *phases = phases_new(scratch, probes);
    Rivals *rivals = rivals_new(scratch, probes);
    const ProbeCounts *counts = walk_visits(scratch, &usage, phases, rivals, conflicts);
    rivals_finish(rivals);
    const PhaseCounts *shared = phases_finish(phases);

    CapList caps = cap_list_new(arena, &scopes, probes->sites);
    const Persistence *persistence = persistence_find(scratch, &usage, counts, &caps);
    uint64_t *max_misses = known_misses(scratch, probes, counts, persistence);
    evictions_cap(&usage, rivals, max_misses, &caps);
    for (uint32_t p = 0; p < probes->probe_count; p++) {
        const Probe *probe = &probes->probes[p];
        Site *site = &probes->sites[probe->site];
        site->answers = probe_is_flush(probe) ? 1 : counts[p].answers;
        for (uint32_t level = 0; level < CACHE_LEVELS; level++) {
            const uint32_t item = phase_item(p, level);
            const Persistence *own = &persistence[item];
            if (level < probe_levels(probes, probe) && groups_is_first(&shared->groups, item) &&
                counts[p].levels[level].may_miss > 0)
                cap_phases(&caps, probes, counts, persistence, shared, item);
            cap_visits(&caps, probe, &counts[p], level, own);
            if (probe->kind <= ASK_STORE)
                probes->accesses[probe->site].levels[level] =
                    verdict_of(&scopes, site, &counts[p].levels[level], own, max_misses[item]);
        }
    }
    balance_write_backs(&usage, counts, &caps);
    balance_counters(&usage, counts, &caps);

    model->table =
        (SiteTable){ probes->sites, probes->first_site, .site_count = probes->site_count };
    cap_list_finish(&caps, &model->table);
    model->accesses = probes->accesses;
    model->conflicts = conflicts_finish(arena, conflicts, &model->conflict_count);
    return model;
}

const char *cache_class_name(CacheClass cache_class)
{
    static const char *const names[] = { "not-reached", "always-hit", "always-miss", "first-miss",
                                         "unknown" };
    return names[cache_class];
}
