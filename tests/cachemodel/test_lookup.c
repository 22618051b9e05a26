/* The abstract caches against concrete ones, access by access. */
#include "cachemodel/lookup.h"
#include "core/cache.h"
#include "support/test.h"

enum { LINE_BYTES = 16, STACK_ALIGN = 8, GRANULE_SHIFT = 3, RUNS = 6, MAX_LOCKED = 3 };
enum { FAMILIES = 2, PLACES = 12 };

/* One abstract cache, and concrete ones that it must cover. */
typedef struct {
    Arena *arena;
    GRand *random;
    Target target;
    Geometry tables[TAGGED_TABLE_COUNT];
    Layout layout;
    uint32_t line_count; /* accesses keep to the first so many lines */
    Cache *caches[RUNS];
    uint32_t sps[RUNS], bases[RUNS][FAMILIES + 1];
    PointerPlace places[PLACES];
    bool follows_pointers;
    uint32_t sure_hits, sure_misses;
} Bench;

static uint32_t below(const Bench *bench, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(bench->random, 0, (gint32)limit);
}

static void bench_init(Bench *bench, CacheSpec spec)
{
    bench->target.caches[0] = spec;
    bench->target.cache_count = 1;
    geometries_init(bench->arena, &bench->target, bench->tables);
    bench->layout = layout_new(bench->tables, 0);
    bench->line_count = spec.sets * (2 * spec.ways + 1);
}

static void choose_cache(Bench *bench, CachePolicy policy)
{
    uint32_t *locked = ARENA_NEW(bench->arena, uint32_t, MAX_LOCKED);
    CacheSpec spec = {
        .sets = 1U << below(bench, 4),
        .ways = policy == POLICY_PLRU ? 1U << below(bench, 4) : 1 + below(bench, 5),
        .line_bytes = LINE_BYTES,
        .policy = policy,
        .write_back = below(bench, 2),
        .write_allocate = below(bench, 2),
        .locked = locked,
    };
    for (uint32_t i = 0; policy != POLICY_PLRU && i < MIN(spec.ways, MAX_LOCKED); i++)
        if (below(bench, 6) == 0)
            locked[spec.locked_count++] = i * LINE_BYTES;
    bench_init(bench, spec);
    bench->follows_pointers = below(bench, 4) == 0;
    bench->line_count = 1 + below(bench, bench->line_count);

    uint32_t *likely = ARENA_NEW(bench->arena, uint32_t, bench->line_count);
    for (uint32_t i = 0; i < bench->line_count; i++)
        likely[i] = i * LINE_BYTES;
    for (uint32_t run = 0; run < RUNS; run++) {
        bench->caches[run] = cache_new(bench->arena, &bench->target.caches[0], run);
        cache_scramble(bench->caches[run], bench->random, likely, bench->line_count, true);
        bench->sps[run] = below(bench, 4 * bench->line_count) * STACK_ALIGN;
        for (uint32_t family = 1; family <= FAMILIES; family++)
            bench->bases[run][family] = below(bench, bench->line_count * LINE_BYTES);
    }
    for (uint32_t i = 0; i < PLACES; i++)
        bench->places[i] =
            (PointerPlace){ 1 + i % FAMILIES, i * i + i / 8 * spec.sets * LINE_BYTES };
}

static Lines any_lines(const Bench *bench)
{
    Lines lines = lines_one(below(bench, bench->line_count));
    const uint32_t kind = below(bench, 24);
    if (kind < 2) {
        lines.count = kind == 0 ? 2 + below(bench, 4) : 2 + below(bench, 100);
        lines.step = 1 + below(bench, 4);
    }
    lines.granule_shift = below(bench, 12) == 0 ? GRANULE_SHIFT : 0;
    return lines;
}

static uint32_t any_address(const Bench *bench, Lines lines, uint32_t run)
{
    const uint32_t line = lines.first + below(bench, lines.count) * lines.step;
    return lines.granule_shift ? bench->sps[run] + (line << GRANULE_SHIFT) : line * LINE_BYTES;
}

static bool is_dirty(const Cache *cache, uint32_t address)
{
    g_autoptr(GArray) dirty = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    cache_list_dirty(cache, dirty);
    for (guint i = 0; i < dirty->len; i++)
        if (g_array_index(dirty, uint32_t, i) == address - address % LINE_BYTES)
            return true;
    return false;
}

/* Bit n of `runs`: the nth concrete cache is on this path. */
static void check_access(Bench *bench, Contents *contents, uint32_t runs)
{
    const CacheSpec *spec = &bench->target.caches[0];
    const bool store = below(bench, 4) == 0;
    Lookup lookup = { any_lines(bench), below(bench, 6) != 0,
                      !store || spec->write_allocate ? FILL_ALWAYS : FILL_NEVER,
                      .dirties = store && spec->write_back };
    if (bench->follows_pointers && below(bench, 2)) {
        lookup.lines = (Lines){ .count = 1 << 28, .step = 1 };
        lookup.places = bench->places;
        lookup.place = below(bench, PLACES);
    }
    const Finding finding = lookup_apply(contents, &bench->layout.tables[0], &lookup);
    bench->sure_hits += !finding.may_miss;
    bench->sure_misses += !finding.may_hit;
    for (uint32_t run = 0; run < RUNS; run++) {
        if (!(runs >> run & 1) || (!lookup.certain && below(bench, 2)))
            continue;
        const PointerPlace place = bench->places[lookup.place];
        const uint32_t base = bench->bases[run][place.family];
        const uint32_t address =
            lookup.places ? base + place.origin : any_address(bench, lookup.lines, run);
        if (finding.already_dirty && spec->locked_count == 0)
            assert_true(is_dirty(bench->caches[run], address));
        const bool hit =
            cache_access(bench->caches[run], store ? CACHE_WRITE : CACHE_READ, address).hit;
        assert_true(hit ? finding.may_hit : finding.may_miss);
        assert_true(hit || !(finding.hitting_bases >> base % LOOKUP_RESIDUES & 1));
    }
}

static void check_flush(Bench *bench, Contents *contents, uint32_t runs)
{
    const bool certain = below(bench, 2);
    lookup_flush(contents, &bench->layout.tables[0], certain, NULL);
    for (uint32_t run = 0; run < RUNS; run++)
        if ((runs >> run & 1) && (certain || below(bench, 2)))
            cache_invalidate_all(bench->caches[run]);
}

/* A few accesses, over and over in any order: those that the footprint keeps miss only once. */
static void check_footprint(Bench *bench, Contents *contents, uint32_t runs)
{
    enum { MAX_USES = 6, ACCESSES = 40 };
    Footprint footprint = { .geometry = &bench->tables[0] };
    Lines uses[MAX_USES];
    const uint32_t count = 1 + below(bench, MAX_USES);
    for (uint32_t i = 0; i < count; i++)
        footprint_add(&footprint, uses[i] = any_lines(bench));
    footprint_tidy(&footprint);
    lookup_footprint(contents, &bench->layout.tables[0], &footprint);
    for (uint32_t run = 0; run < RUNS; run++) {
        g_autoptr(GHashTable) missed = g_hash_table_new(NULL, NULL);
        for (uint32_t i = (runs >> run & 1) ? below(bench, ACCESSES) : 0; i > 0; i--) {
            const Lines lines = uses[below(bench, count)];
            const uint32_t address = any_address(bench, lines, run);
            if (!cache_access(bench->caches[run], CACHE_READ, address).hit &&
                footprint_keeps(&footprint, lines))
                assert_true(g_hash_table_add(missed, GUINT_TO_POINTER(address / LINE_BYTES)));
        }
    }
    footprint_clear(&footprint);
}

static void check_path(Bench *bench, Contents *contents, uint32_t runs, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++) {
        const uint32_t kind = below(bench, 60);
        if (kind == 0)
            check_flush(bench, contents, runs);
        else if (kind < 3)
            check_footprint(bench, contents, runs);
        else
            check_access(bench, contents, runs);
    }
}

static void every_policy_covers_its_concrete_caches(void **state)
{
    enum { TRIALS = 1500, BRANCHES = 12 };
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (CachePolicy policy = POLICY_LRU; policy <= POLICY_RANDOM; policy++) {
        Bench bench = { .random = random };
        for (int trial = 0; trial < TRIALS; trial++) {
            g_autoptr(Arena) arena = arena_new();
            bench.arena = arena;
            choose_cache(&bench, policy);
            Contents *contents = contents_new(&bench.layout);
            for (int branch = 0; branch < BRANCHES; branch++) {
                check_path(&bench, contents, UINT32_MAX, below(&bench, 16));
                Contents *other = contents_copy(contents);
                const uint32_t taken = g_rand_int(random);
                check_path(&bench, contents, taken, below(&bench, 4));
                check_path(&bench, other, ~taken, below(&bench, 4));
                contents_join(contents, other);
                assert_false(contents_join(contents, other));
                contents_free(other);
            }
            contents_free(contents);
        }
        assert_true(bench.sure_hits > 10 * TRIALS && bench.sure_misses > TRIALS);
    }
}

/* Each letter reads a line of one set. The result has h, m or ? for each. */
static void expect_classes(CachePolicy policy, uint32_t ways, const char *reads, const char *wanted)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) found = g_string_new(NULL);
    Bench bench = { .arena = arena };
    bench_init(&bench,
               (CacheSpec){ .sets = 1, .ways = ways, .line_bytes = LINE_BYTES, .policy = policy });
    Contents *contents = contents_new(&bench.layout);
    for (const char *letter = reads; *letter; letter++) {
        const Lookup lookup = { lines_one((uint32_t)*letter), true, .fill = FILL_ALWAYS };
        const Finding finding = lookup_apply(contents, &bench.layout.tables[0], &lookup);
        g_string_append(found, !finding.may_miss ? "h" : finding.may_hit ? "?" : "m");
    }
    contents_free(contents);
    assert_string_equal(found->str, wanted);
}

static void each_policy_proves_what_it_can(void **state)
{
    (void)state;
    expect_classes(POLICY_LRU, 4, "abcdaebb", "????hmmh");
    expect_classes(POLICY_PLRU, 4, "abcadbe", "???h???");
    expect_classes(POLICY_PLRU, 2, "abacb", "??hmm");
    expect_classes(POLICY_RANDOM, 4, "aaba", "?h??");
    /* FIFO knows a line's place only once it has seen it miss. */
    expect_classes(POLICY_FIFO, 2, "abbcdedfe", "??h?mmhmh");
}

static void an_unknown_address_ages_each_set_once(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Bench bench = { .arena = arena };
    bench_init(&bench, (CacheSpec){ .sets = 4, .ways = 2, .line_bytes = LINE_BYTES });
    const TableLayout *table = &bench.layout.tables[0];
    const Lookup known = { lines_one(1), true, .fill = FILL_ALWAYS };
    const Lookup anywhere = { { .count = 1 << 28, .step = 1 }, true, .fill = FILL_ALWAYS };
    const Lookup even_sets = { { .count = 1 << 27, .step = 2 }, true, .fill = FILL_ALWAYS };
    Contents *contents = contents_new(&bench.layout);
    lookup_apply(contents, table, &known);
    lookup_apply(contents, table, &anywhere);
    lookup_apply(contents, table, &even_sets);
    assert_false(lookup_apply(contents, table, &known).may_miss);
    lookup_apply(contents, table, &anywhere);
    lookup_apply(contents, table, &anywhere);
    assert_true(lookup_apply(contents, table, &known).may_miss);
    contents_free(contents);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_policy_covers_its_concrete_caches),
        cmocka_unit_test(each_policy_proves_what_it_can),
        cmocka_unit_test(an_unknown_address_ages_each_set_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
