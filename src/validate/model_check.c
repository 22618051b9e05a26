/* Claims of the cache and pipeline models: answers, classes, caps, misses and block times. */
#include <inttypes.h>

#include "pipemodel/pipemodel.h"
#include "validate/checks.h"

/* A cap that counts some answers of a site. */
typedef struct CapUse CapUse;
struct CapUse {
    uint32_t cap;
    AnswerSet answers;
    const CapUse *next;
};

typedef struct {
    const SiteTable *table;
    const CapUse **uses; /* by site */
    uint64_t *asked_at;  /* by site: the latest step that asked it */
    uint64_t *sums;      /* by cap */
} TableTally;

enum { CACHE_TABLE, PIPE_TABLE, TABLE_COUNT };

struct ModelCheck {
    const CheckScene *scene;
    const Target *target;
    TableTally tables[TABLE_COUNT];
    uint64_t (*misses)[CACHE_LEVELS]; /* by site of the cache table */
    uint64_t tallies[PIPE_TALLY_COUNT], taken[TARGET_MAX_CACHES];
    uint64_t step;
};

static TableTally tally_new(Arena *arena, const SiteTable *table)
{
    TableTally tally = { table, ARENA_NEW(arena, const CapUse *, table->site_count),
                         ARENA_NEW(arena, uint64_t, table->site_count),
                         ARENA_NEW(arena, uint64_t, table->cap_count) };
    for (uint32_t cap = 0; cap < table->cap_count; cap++) {
        CapUse *uses = ARENA_NEW(arena, CapUse, table->caps[cap].term_count);
        for (uint32_t i = 0; i < table->caps[cap].term_count; i++) {
            CapTerm term = table->caps[cap].terms[i];
            uses[i] = (CapUse){ cap, term.answers, tally.uses[term.site] };
            tally.uses[term.site] = &uses[i];
        }
    }
    return tally;
}

ModelCheck *model_check_new(const CheckScene *scene)
{
    ModelCheck *check = ARENA_NEW(scene->arena, ModelCheck, 1);
    check->scene = scene;
    check->target = core_target(sim_config(scene->sim)->core);
    check->tables[CACHE_TABLE] = tally_new(scene->arena, &scene->bound->caches->table);
    check->tables[PIPE_TABLE] = tally_new(scene->arena, &scene->bound->pipeline->table);
    check->misses =
        arena_alloc(scene->arena, scene->bound->caches->table.site_count, sizeof *check->misses);
    return check;
}

void model_check_begin(ModelCheck *check)
{
    for (const TableTally *tally = check->tables; tally < check->tables + TABLE_COUNT; tally++)
        memset(tally->sums, 0, tally->table->cap_count * sizeof *tally->sums);
    memset(check->misses, 0, check->tables[CACHE_TABLE].table->site_count * sizeof *check->misses);
    memset(check->tallies, 0, sizeof check->tallies);
    memset(check->taken, 0, sizeof check->taken);
}

static const char *question_subject(QuestionKind kind)
{
    static const char *const subjects[] = {
        [ASK_FETCH] = "a fetch's cache outcome",    [ASK_LOAD] = "a load's cache outcome",
        [ASK_STORE] = "a store's cache outcome",    [ASK_REGION] = "the memory region",
        [ASK_ALIGNMENT] = "the alignment",          [ASK_OPERANDS] = "the class of the operands",
        [ASK_OVERLAP] = "the overlap with a store", [ASK_DIRECTION] = "the branch's prediction",
        [ASK_TARGET] = "the target's prediction",
    };
    return kind < G_N_ELEMENTS(subjects) && subjects[kind] ? subjects[kind] : "a timing fact";
}

static bool is_cache_access(QuestionKind kind)
{
    return kind == ASK_FETCH || kind == ASK_LOAD || kind == ASK_STORE;
}

static bool outcome_has(uint32_t outcome, uint32_t level, uint32_t bit)
{
    return outcome >> (level * OUTCOME_LEVEL_BITS) & bit;
}

static void tally_outcome(ModelCheck *check, const SimAnswer *answer)
{
    Port port = answer->question.kind == ASK_FETCH ? PORT_CODE : PORT_DATA;
    for (uint32_t level = 0; level < check->target->cache_levels[port]; level++) {
        check->tallies[check->target->cache_path[port][level]] +=
            outcome_has(answer->answer, level, OUTCOME_MISS) &&
            !access_writes_around(check->target, answer->question.kind, level);
        check->tallies[PIPE_WRITE_BACKS] += outcome_has(answer->answer, level, OUTCOME_WRITE_BACK);
    }
}

static void check_class(ModelCheck *check, size_t site, const SimAnswer *answer, const Insn *insn)
{
    const CacheAccess *access = &check->scene->bound->caches->accesses[site];
    for (uint32_t level = 0; level < CACHE_LEVELS; level++) {
        bool missed = outcome_has(answer->answer, level, OUTCOME_MISS);
        bool hit = !missed && (level == 0 || outcome_has(answer->answer, 0, OUTCOME_MISS));
        CacheClass claim = access->levels[level].cache_class;
        if (claim == CACHE_NOT_REACHED && level > 0 && !missed)
            return;
        check->misses[site][level] += missed;
        CLAIM_CHECK(check->scene->log, CLAIM_CACHE_CLASS,
                    claim != CACHE_NOT_REACHED && !(missed && claim == CACHE_ALWAYS_HIT) &&
                        !(hit && claim == CACHE_ALWAYS_MISS),
                    NULL, insn->address, "%s in level %" PRIu32 " was a %s, but is classed %s",
                    question_subject(answer->question.kind), level + 1, missed ? "miss" : "hit",
                    cache_class_name(claim));
    }
}

static void check_answer(ModelCheck *check, size_t table, SitePlace place, const SimAnswer *answer,
                         const Insn *insn)
{
    TableTally *tally = &check->tables[table];
    const Site *site =
        tally->table->site_count ? site_find(tally->table, place, &answer->question) : NULL;
    if (!site)
        return;
    size_t index = (size_t)(site - tally->table->sites);
    if (tally->asked_at[index] == check->step)
        return;
    tally->asked_at[index] = check->step;
    if (table == CACHE_TABLE && is_cache_access(answer->question.kind))
        check_class(check, index, answer, insn);
    CLAIM_CHECK(check->scene->log, CLAIM_ANSWER, site->answers >> answer->answer & 1, NULL,
                insn->address, "%s was %" PRIu32 ", which is not in the set 0x%" PRIx32,
                question_subject(answer->question.kind), answer->answer, site->answers);
    for (const CapUse *use = tally->uses[index]; use; use = use->next)
        tally->sums[use->cap] += use->answers >> answer->answer & 1;
}

void model_check_step(ModelCheck *check, SitePlace place, const SimStep *step)
{
    uint64_t *miss_cycles = check->scene->usage->miss_cycles;
    bool data_missed = false;
    for (size_t i = 0; i < step->access_count; i++)
        data_missed |= step->accesses[i].missed;
    miss_cycles[PORT_CODE] += step->cost->causes[CAUSE_FETCH];
    if (data_missed)
        miss_cycles[PORT_DATA] += step->cost->causes[CAUSE_DATA] + step->cost->causes[CAUSE_REPLAY];
    check->step++;
    for (size_t i = 0; i < step->answer_count; i++) {
        if (is_cache_access(step->answers[i].question.kind))
            tally_outcome(check, &step->answers[i]);
        for (size_t table = 0; table < TABLE_COUNT; table++)
            check_answer(check, table, place, &step->answers[i], step->insn);
    }
}

void model_check_block(ModelCheck *check, uint32_t edge, uint64_t cycles)
{
    const CheckScene *scene = check->scene;
    PipeCycles claim = scene->bound->pipeline->block_cycles[edge];
    CLAIM_CHECK(scene->log, CLAIM_BLOCK_TIME, claim.min <= cycles && cycles <= claim.max, NULL,
                scene_node_address(scene, scene->flow->edges[edge].from),
                "the block took %" PRIu64 " cycles, not %" PRIu64 " to %" PRIu64, cycles, claim.min,
                claim.max);
}

void model_check_take_misses(ModelCheck *check, uint64_t misses[TARGET_MAX_CACHES])
{
    for (size_t cache = 0; cache < TARGET_MAX_CACHES; cache++) {
        misses[cache] += check->tallies[cache] - check->taken[cache];
        check->taken[cache] = check->tallies[cache];
    }
}

static void check_caps(const CheckScene *scene, const TableTally *tally)
{
    for (size_t i = 0; i < tally->table->cap_count; i++) {
        const Cap *cap = &tally->table->caps[i];
        WideCount limit = scene_sum(scene, cap->limit, cap->limit_count);
        WideCount sum = tally->sums[i];
        const Site *site = cap->term_count ? &tally->table->sites[cap->terms[0].site] : NULL;
        CLAIM_CHECK(scene->log, CLAIM_CAP, cap->at_least ? sum >= limit : sum <= limit, NULL,
                    site ? site_insn(scene->flow, site)->address : scene_node_address(scene, 0),
                    "a cap by %s on %s allows at %s %.0f, but counted %" PRIu64,
                    cap_kind_name(cap->kind), site ? question_subject(site->kind) : "nothing",
                    cap->at_least ? "least" : "most", (double)limit, tally->sums[i]);
    }
}

static void check_site_misses(const ModelCheck *check)
{
    const CheckScene *scene = check->scene;
    const CacheModel *caches = scene->bound->caches;
    for (size_t site = 0; site < caches->table.site_count; site++) {
        for (uint32_t level = 0; level < CACHE_LEVELS; level++) {
            CacheVerdict claim = caches->accesses[site].levels[level];
            uint64_t misses = check->misses[site][level];
            if (claim.cache_class != CACHE_NOT_REACHED)
                CLAIM_CHECK(scene->log, CLAIM_MISSES,
                            claim.min_misses <= misses && misses <= claim.max_misses, NULL,
                            site_insn(scene->flow, &caches->table.sites[site])->address,
                            "an access missed level %" PRIu32 " %" PRIu64 " times, not %" PRIu64
                            " to %" PRIu64,
                            level + 1, misses, claim.min_misses, claim.max_misses);
        }
    }
}

void model_check_end(ModelCheck *check)
{
    const CheckScene *scene = check->scene;
    for (size_t table = 0; table < TABLE_COUNT; table++)
        check_caps(scene, &check->tables[table]);
    check_site_misses(check);
    /* The misses of each cache come first, and then the write-backs. */
    for (size_t i = 0; i < scene->bound->event_count; i++) {
        const BoundEvents *claim = &scene->bound->events[i];
        uint64_t count = check->tallies[i < check->target->cache_count ? i : PIPE_WRITE_BACKS];
        CLAIM_CHECK(scene->log, CLAIM_MISSES, claim->min <= count && count <= claim->max, NULL,
                    scene_node_address(scene, 0),
                    "%s came to %" PRIu64 ", not %" PRIu64 " to %" PRIu64, claim->id, count,
                    claim->min, claim->max);
    }
}
