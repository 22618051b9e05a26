#include "flow/strategy.h"

#include "flow/findings.h"

/* A second exploration is made unless the first was costly, and a third only if both were cheap.
 * A missing bound is worth more. */
enum { MAX_EXPLORATIONS = 3, CHEAP_WORK = 90000, COSTLY_WORK = 1000000 };

static size_t count_shares(const Exploration *exploration)
{
    const Log *log = exploration->roots[0].log;
    g_autoptr(GHashTable) loops = g_hash_table_new(NULL, NULL);
    for (uint32_t e = 0; e < log_count(log, LOG_EPISODES); e++)
        if (LOG_EPISODE(log, e)->share.loop || LOG_EPISODE(log, e)->workload.proven)
            g_hash_table_add(loops, (gpointer)LOG_EPISODE(log, e)->loop);
    return g_hash_table_size(loops);
}

/* Keeping states apart can lose precision too, where it runs out of budget half way. */
static bool is_worse(const Exploration *next, const Exploration *best)
{
    size_t trouble = findings_count_trouble(next);
    size_t before = findings_count_trouble(best);
    if (trouble != before)
        return trouble > before;
    uint64_t weight = next->roots[0].log->weight;
    return weight / 2 > best->roots[0].log->weight ||
           (weight > best->roots[0].log->weight / 2 && count_shares(next) < count_shares(best));
}

/* The first exploration joins all states that meet, and shows which of them should not be. */
static const Exploration *explore_until_settled(Arena *arena, ExploreRequest request,
                                                uint64_t *all_work)
{
    g_autoptr(Arena) scratch = arena_new();
    request.lessons = lessons_new(scratch, request.request->effort);
    Arena *best_arena = NULL;
    const Exploration *best = NULL;
    uint64_t work = 0;
    bool again = true;
    for (int round = 0; again && round < MAX_EXPLORATIONS; round++) {
        Arena *own = arena_new();
        bool news = false;
        request.keep_apart = round > 0;
        const Exploration *next = explore(own, &request, &news);
        request.may_yield = false;
        bool deferred = next->deferred;
        *all_work += next->work;
        work += next->work / MAX(request.request->effort, 1);
        news |= round > 0 && next->kept_apart && findings_count_trouble(next) > 0;
        if (best && is_worse(next, best)) {
            arena_free(own);
        } else {
            arena_free(best_arena);
            best_arena = own;
            best = next;
        }
        bool troubled = findings_count_trouble(best) > 0;
        request.bounded = !troubled;
        request.desperate = round > 0 && troubled;
        uint64_t limit =
            round > 0 ? (troubled ? COSTLY_WORK : CHEAP_WORK) : (troubled + 1U) * COSTLY_WORK;
        again =
            (news && work < limit && !best->yielded) || (deferred && troubled && !best->exhausted);
    }
    arena_adopt(arena, best_arena, (GDestroyNotify)arena_free);
    return best;
}

/* Whether it has a loop whose count it knows only roughly. */
static bool is_vague(const Exploration *exploration)
{
    for (size_t r = 0; r < exploration->root_count; r++) {
        const Log *log = exploration->roots[r].log;
        for (uint32_t f = 0; f < log_count(log, LOG_FOLDS); f++)
            if (LOG_FOLD(log, f)->max / 2 > LOG_FOLD(log, f)->min)
                return true;
    }
    return false;
}

/* Folding a loop forgets the data that it writes. Where code works on what the program itself
 * supplies, such as a table, a pattern or a self-test, later loops may depend on that. NULL if it
 * does not find every bound. */
static const Exploration *run_through(Arena *arena, ExploreRequest request, uint64_t *all_work)
{
    g_autoptr(Arena) scratch = arena_new();
    request.lessons = lessons_new(scratch, request.request->effort);
    request.runs_through = true;
    bool news = false;
    const Exploration *through = explore(arena, &request, &news);
    *all_work += through->work;
    return findings_count_trouble(through) == 0 ? through : NULL;
}

/* A run through keeps no states apart. Weights do not show what the other gained by that, so then
 * it has to be far lighter. */
static bool is_beaten(const Exploration *usual, const Exploration *through)
{
    const uint64_t weight = usual->roots[0].log->weight;
    const bool loses_paths = usual->kept_apart && through->open_branches > 0;
    return findings_count_trouble(usual) > 0 ||
           through->roots[0].log->weight < (loses_paths ? weight / 8 : weight / 4 * 3);
}

const Exploration *strategy_explore(Arena *arena, const ExploreRequest *request, uint64_t *all_work)
{
    ExploreRequest first = *request;
    first.may_yield = true;
    const Exploration *usual = explore_until_settled(arena, first, all_work);
    if (!usual->economized || (findings_count_trouble(usual) == 0 && !is_vague(usual)))
        return usual;

    g_autoptr(Arena) own = arena_new();
    const Exploration *through = run_through(own, *request, all_work);
    const bool unbeatable =
        through && (through->open_branches == 0 ||
                    through->work / MAX(request->request->effort, 1) >= COSTLY_WORK);
    if (!through)
        g_clear_pointer(&own, arena_free);
    if (usual->yielded && !unbeatable)
        usual = explore_until_settled(arena, *request, all_work);
    if (!through || !is_beaten(usual, through))
        return usual;
    arena_adopt(arena, g_steal_pointer(&own), (GDestroyNotify)arena_free);
    return through;
}
