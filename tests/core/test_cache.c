/* Concrete caches, against sequences worked out by hand and against a cache with time stamps. */
#include "core/cache.h"
#include "support/test.h"

enum { LINE_BYTES = 16 };

static CacheSpec one_set(CachePolicy policy, uint32_t ways)
{
    return (CacheSpec){ .sets = 1, .ways = ways, .line_bytes = LINE_BYTES, .policy = policy };
}

/* Each letter is a line, written if it is a capital. The result has '.' for a hit, 'm' for a miss
 * and 'w' for one that writes back. */
static void check_sequence(CacheSpec spec, const char *lines, const char *expected)
{
    g_autoptr(Arena) arena = arena_new();
    Cache *cache = cache_new(arena, &spec, 0);
    char *found = arena_strdup(arena, lines);
    for (char *it = found; *it != '\0'; it++) {
        const uint32_t address = (uint32_t)(g_ascii_tolower(*it) - 'a') * LINE_BYTES;
        const CacheResult result =
            cache_access(cache, g_ascii_isupper(*it) ? CACHE_WRITE : CACHE_READ, address);
        *it = ".mw"[!result.hit + result.wrote_back];
    }
    assert_string_equal(found, expected);
}

static void policies_choose_their_own_victims(void **state G_GNUC_UNUSED)
{
    /* After abcd and a hit on a, e evicts b, a and c in turn. */
    check_sequence(one_set(POLICY_LRU, 4), "abcdaeacdb", "mmmm.m...m");
    check_sequence(one_set(POLICY_FIFO, 4), "abcdaebcda", "mmmm.m...m");
    check_sequence(one_set(POLICY_PLRU, 4), "abcdaeabdc", "mmmm.m...m");
    /* Tree-PLRU keeps b for ever, as long as its neighbour is used. */
    check_sequence(one_set(POLICY_PLRU, 4), "abcdaeafagahb", "mmmm.m.m.m.m.");
}

static void writes_follow_the_write_policy(void **state G_GNUC_UNUSED)
{
    CacheSpec spec = one_set(POLICY_LRU, 1);
    check_sequence(spec, "AaABab", "mm.m.m");
    spec.write_allocate = true;
    check_sequence(spec, "AaBb", "m.m.");
    spec.write_back = true;
    check_sequence(spec, "AabaAB", "m.wm.w");
}

static void locked_lines_stay_and_take_a_way(void **state G_GNUC_UNUSED)
{
    const uint32_t locked[] = { 0, LINE_BYTES };
    CacheSpec spec = one_set(POLICY_LRU, 2);
    spec.write_back = spec.write_allocate = true;
    spec.locked = locked;
    spec.locked_count = 1;
    check_sequence(spec, "Abcbab", ".mmm..");
    spec.locked_count = 2;
    check_sequence(spec, "cCcab", "mmm..");

    g_autoptr(Arena) arena = arena_new();
    Cache *cache = cache_new(arena, &spec, 0);
    cache_invalidate(cache, 0);
    cache_invalidate_all(cache);
    assert_true(cache_holds(cache, 0) && cache_holds(cache, LINE_BYTES));
}

static void random_replacement_evicts_every_way_about_as_often(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const CacheSpec spec = one_set(POLICY_RANDOM, 3);
    Cache *cache = cache_new(arena, &spec, 0);
    uint32_t evictions[3] = { 0 };
    for (uint32_t trial = 0; trial < 3000; trial++) {
        cache_invalidate_all(cache);
        for (uint32_t line = 0; line < 3; line++)
            assert_int_equal(cache_access(cache, CACHE_READ, line * LINE_BYTES).victim,
                             CACHE_NO_LINE);
        evictions[cache_access(cache, CACHE_READ, 3 * LINE_BYTES).victim / LINE_BYTES]++;
    }
    for (size_t way = 0; way < 3; way++)
        assert_in_range(evictions[way], 900, 1100);
}

enum { LINES = 48 };

/* Stamps say when a line was filled, or under LRU last used; 0 is absent. */
static bool stamped_access(const CacheSpec *spec, uint32_t stamps[LINES], uint32_t line,
                           uint32_t now)
{
    const bool hit = stamps[line] != 0;
    uint32_t present = 0;
    uint32_t *oldest = NULL;
    for (uint32_t other = line % spec->sets; other < LINES; other += spec->sets) {
        present += stamps[other] != 0;
        if (stamps[other] != 0 && (oldest == NULL || stamps[other] < *oldest))
            oldest = &stamps[other];
    }
    if (!hit && oldest != NULL && present == spec->ways)
        *oldest = 0;
    if (!hit || spec->policy == POLICY_LRU)
        stamps[line] = now;
    return hit;
}

static CacheSpec any_spec(GRand *random, CachePolicy policy)
{
    const uint32_t ways = policy == POLICY_PLRU ? 1U << g_rand_int_range(random, 0, 4)
                                                : (uint32_t)g_rand_int_range(random, 1, 7);
    CacheSpec spec = one_set(policy, ways);
    spec.sets = 1U << g_rand_int_range(random, 0, 4);
    spec.write_back = spec.write_allocate = true;
    return spec;
}

static void lru_and_fifo_agree_with_time_stamps(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t trial = 0; trial < 100; trial++) {
        g_autoptr(Arena) arena = arena_new();
        const CacheSpec spec = any_spec(random, trial % 2 ? POLICY_LRU : POLICY_FIFO);
        Cache *cache = cache_new(arena, &spec, 0);
        uint32_t stamps[LINES] = { 0 };
        for (uint32_t now = 1; now < 1000; now++) {
            const uint32_t address = g_rand_int(random) % (LINES * LINE_BYTES);
            if (now % 16 == 0) {
                cache_invalidate(cache, address);
                stamps[address / LINE_BYTES] = 0;
            } else {
                assert_int_equal(cache_access(cache, CACHE_READ, address).hit,
                                 stamped_access(&spec, stamps, address / LINE_BYTES, now));
            }
        }
    }
}

static void a_copy_that_skips_quick_hits_behaves_the_same(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    const uint32_t likely[] = { 0, 16, 32, 48, 64, 80, 96, 112 };
    uint32_t skipped = 0;
    uint32_t warm_starts = 0;
    for (uint32_t trial = 0; trial < 200; trial++) {
        g_autoptr(Arena) arena = arena_new();
        const CacheSpec spec = any_spec(random, trial % 4);
        Cache *full = cache_new(arena, &spec, 0);
        Cache *quick = cache_new(arena, &spec, 1);
        cache_scramble(full, random, likely, G_N_ELEMENTS(likely), true);
        cache_copy(quick, full);
        warm_starts += cache_holds(full, 0);
        for (uint32_t i = 0; i < 500; i++) {
            const uint32_t address = g_rand_int(random) % (LINES * LINE_BYTES);
            const CacheOp op = i % 3 == 0 ? CACHE_WRITE : CACHE_READ;
            const CacheResult expected = cache_access(full, op, address);
            CacheResult found = { .hit = true, .victim = CACHE_NO_LINE };
            if (op == CACHE_READ && cache_quick_hit(quick, address)) {
                cache_note_hit(quick, address);
                skipped++;
            } else {
                found = cache_access(quick, op, address);
            }
            assert_true(found.hit == expected.hit && found.victim == expected.victim &&
                        found.wrote_back == expected.wrote_back);
        }
    }
    assert_true(skipped > 1000);
    assert_in_range(warm_starts, 40, 160);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(policies_choose_their_own_victims),
        cmocka_unit_test(writes_follow_the_write_policy),
        cmocka_unit_test(locked_lines_stay_and_take_a_way),
        cmocka_unit_test(random_replacement_evicts_every_way_about_as_often),
        cmocka_unit_test(lru_and_fifo_agree_with_time_stamps),
        cmocka_unit_test(a_copy_that_skips_quick_hits_behaves_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
