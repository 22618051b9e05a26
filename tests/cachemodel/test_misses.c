/* Miss bounds, classes and conflicts of small kernels whose right values are known. */
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static const char source[] =
    "#define KEPT __attribute__((noipa))\n"
    "#define ALIGNED __attribute__((aligned(1024)))\n"
    "ALIGNED unsigned a[256], b[256], large[2048], vast[50000], table[64];\n"
    "KEPT unsigned sweep(void) { unsigned t = 0;\n"
    "    for (int i = 0; i < 256; i++) t += a[i];\n" /* line 5 */
    "    return t; }\n"
    "KEPT unsigned twice(void) { return sweep() * 3 + sweep(); }\n"
    "KEPT unsigned both(void) { unsigned t = 0;\n"
    "    for (int i = 0; i < 256; i++) t += a[i] * b[i];\n"
    "    return t; }\n"
    "KEPT unsigned long_sweep(void) { unsigned t = 0;\n"
    "    for (int k = 0; k < 20; k++) for (int i = 0; i < 50000; i++) t += vast[i];\n"
    "    return t; }\n"
    "KEPT unsigned long_pair(void) { unsigned t = 0;\n"
    "    for (int k = 0; k < 20; k++)\n"
    "        for (int i = 0; i < 24000; i++) t += vast[i] * vast[i + 24000];\n"
    "    return t; }\n"
    "KEPT unsigned by_pointer(const unsigned *p) { unsigned t = 0;\n"
    "    for (int i = 0; i < 256; i += 2) t += p[i] * p[i + 1];\n"
    "    return t; }\n"
    "KEPT unsigned sometimes(unsigned t) {\n"
    "    for (int i = 0; i < 2048; i++) { t = t * t + 7; if (t & 64) t += large[i]; }\n"
    "    return t; }\n"
    "KEPT unsigned looks_up(unsigned t) {\n"
    "    for (int i = 0; i < 500; i++) t += table[t & 63] + 1;\n"
    "    return t; }\n"
    "KEPT void fills(void) { for (int i = 0; i < 2048; i++) large[i] = i; }\n"
    "KEPT unsigned reads(void) { unsigned t = 0;\n"
    "    for (int i = 0; i < 2048; i++) t += large[i];\n"
    "    return t; }\n"
    "KEPT unsigned leaf(unsigned x) { volatile unsigned v = x; return v; }\n"
    "KEPT unsigned calls_leaf(const unsigned *p) { unsigned t = 0;\n"
    "    for (int i = 0; i < 256; i++) t += leaf(p[i]);\n"
    "    return t; }\n"
    "KEPT unsigned calls_known_leaf(void) { volatile unsigned t[2] = { 0 };\n"
    "    for (int i = 0; i < 9; i++) t[0] += leaf(i);\n"
    "    return t[0]; }\n"
    "KEPT unsigned scatters(unsigned t) { volatile unsigned *v = a;\n"
    "    for (int i = 0; i < 100; i++) t += *(unsigned *)t + v[0] + v[8] + v[16] + v[24];\n"
    "    return t; }\n"
    "KEPT unsigned shares_passes(unsigned n) { unsigned t = 0, i = 0;\n"
    "    for (int k = 0; k < 8; k++) for (; i < 64 && large[i * 32] != n; i++) t++;\n"
    "    return t; }\n"
    "struct { int a[24][24], b[24][24]; } ALIGNED pair;\n"
    "KEPT int products(void) { int t = 0;\n"
    "    for (int r = 0; r < 40 * 24; r++) for (int j = 0; j < 24; j++)\n"
    "        for (int k = 0; k < 24; k++) t += pair.a[r % 24][k] * pair.b[k][j];\n"
    "    return t; }\n"
    "KEPT void flushes(void) { for (int i = 0; i < 9; i++) __asm__(\".word 0x100f\"); }\n"
    "KEPT void spins(void) { for (int i = 0; i < 3000000; i++) __asm__ volatile(\"\"); }\n";

#define DATA_CACHE "--set memory.wait-states=4 --set dcache.size=1K --set dcache.line=32 "

static const char *build(Arena *arena)
{
    return snippet_build(arena, (Snippet){ "kernels.c", source, RV32_GCC, .flags = "" });
}

static json_t *analyze_on(Arena *arena, const char *target, const char *entry, const char *settings)
{
    return json_at(run_tool_json(arena, 0, "analyze %s --target %s --entry %s %s", build(arena),
                                 target, entry, settings),
                   "entries.0");
}

static json_t *analyze(Arena *arena, const char *entry, const char *settings)
{
    return analyze_on(arena, "generic-rv32", entry, settings);
}

static json_t *row_with(json_t *rows, const char *key, const char *text)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strcmp(json_string_at(json_array_get(rows, i), key), text) == 0)
            return json_array_get(rows, i);
    fail_msg("no row has the %s %s", key, text);
    return NULL;
}

static int64_t event(json_t *entry, const char *id, const char *end)
{
    return json_integer_at(row_with(json_at(entry, "events"), "id", id), end);
}

static int64_t most_misses(Arena *arena, const char *entry, const char *settings)
{
    return event(analyze(arena, entry, arena_printf(arena, DATA_CACHE "%s", settings)),
                 "dcache_misses", "max");
}

static void a_sweep_misses_once_per_line(void **state)
{
    Arena *arena = *state;
    assert_int_equal(most_misses(arena, "sweep", ""), 32);
    assert_int_equal(most_misses(arena, "sweep", "--set dcache.ways=4 --set dcache.policy=random"),
                     32);
    /* Its base may be anywhere in a line. */
    assert_int_equal(most_misses(arena, "by_pointer", ""), 33);
    /* Neither fits the cache, and the first is read only on some paths. */
    assert_int_equal(most_misses(arena, "sometimes", ""), 256);
    assert_int_equal(event(analyze(arena, "reads", DATA_CACHE), "dcache_misses", "min"), 256 - 32);
}

static void so_does_one_too_long_to_unroll(void **state)
{
    Arena *arena = *state;
    assert_in_range(most_misses(arena, "long_sweep", ""), 20 * 6250, 20 * 6253);
    assert_in_range(most_misses(arena, "long_pair", ""), 20 * 6000, 20 * 6006);
}

static void a_column_disturbs_a_row_once_in_each_set(void **state)
{
    /* The matrices share 16 sets. Their loads run 1.1 million times, over 144 lines. */
    assert_in_range(most_misses(*state, "products", "--set dcache.size=4K"), 144, 160000);
}

static int64_t misses_of_two_passes(Arena *arena, const char *policy)
{
    return most_misses(arena, "twice",
                       arena_printf(arena,
                                    "--set dcache.size=2K --set dcache.ways=8 "
                                    "--set dcache.write-allocate=yes --set dcache.policy=%s",
                                    policy));
}

static void a_second_pass_hits_as_far_as_the_policy_allows(void **state)
{
    Arena *arena = *state;
    /* One more line holds the frame. Five lines of a set fit under LRU and FIFO, four under PLRU.
     */
    assert_int_equal(misses_of_two_passes(arena, "lru"), 32 + 1);
    assert_int_equal(misses_of_two_passes(arena, "fifo"), 32 + 1);
    assert_true(misses_of_two_passes(arena, "plru") > 32 + 1);
    assert_true(misses_of_two_passes(arena, "random") >= 64);
}

static void a_table_misses_only_at_first(void **state)
{
    json_t *entry = analyze(*state, "looks_up", DATA_CACHE);
    json_t *load = row_with(json_at(entry, "caches.0.accesses"), "access", "load");
    assert_string_equal(json_string_at(load, "class"), "first-miss");
    assert_int_equal(json_integer_at(load, "max_misses"), 8);
    assert_int_equal(event(entry, "dcache_misses", "max"), 8);
}

static void arrays_that_evict_each_other_are_named(void **state)
{
    Arena *arena = *state;
    json_t *entry = analyze(arena, "both", DATA_CACHE);
    assert_int_equal(event(entry, "dcache_misses", "max"), 512);
    assert_int_equal(event(entry, "dcache_misses", "min"), 512 - 32);
    assert_int_equal(json_integer_at(entry, "caches.0.classes.always-miss"), 1);
    json_t *conflict = row_with(json_at(entry, "caches.0.conflicts"), "evicted", "a");
    assert_string_equal(json_string_at(conflict, "by"), "b");
    assert_int_equal(json_integer_at(conflict, "misses"), 256 - 32);
    assert_int_equal(most_misses(arena, "both", "--set dcache.ways=2"), 64);

    const ToolRun text =
        run_tool(arena, "analyze %s --target generic-rv32 --entry both " DATA_CACHE, build(arena));
    assert_contains(text.out, "Accesses to dcache: 1 always-miss, 1 unknown");
    assert_contains(text.out, "kernels.c:9");
}

static void a_pointer_meets_the_stack_only_while_it_passes_its_set(void **state)
{
    /* Each of its lines once, and both lines on each of the eight passes in the stack's set. */
    assert_in_range(
        most_misses(*state, "calls_leaf", "--set dcache.write-allocate=yes --sp 0x20030000"),
        33 + 2 * 7, 33 + 2 * 17 + 4);
    assert_in_range(most_misses(*state, "calls_leaf", "--set dcache.write-allocate=yes"),
                    33 + 2 * 7, 33 + 2 * 3 * 17);
}

static void an_unknown_address_evicts_one_line_at_a_time(void **state)
{
    /* The unknown load, and one of the four lines. */
    assert_in_range(most_misses(*state, "scatters", ""), 2 * 100, 2 * 100 + 12);
}

static const char *with_region(Arena *arena, const char *region)
{
    const char *text = arena_printf(
        arena, "<target version='1' name='t' extends='generic-rv32'><region name='r' %s/></target>",
        region);
    return scratch_file(arena, "region.xml", text);
}

static void a_frame_in_a_scratchpad_never_misses(void **state)
{
    Arena *arena = *state;
    /* The caller's frame is in the scratchpad, and the leaf's one word lies just below that. */
    const char *target = with_region(arena, "kind='scratchpad' start='0x20030000' size='32'");
    json_t *entry = analyze_on(arena, target, "calls_known_leaf",
                               DATA_CACHE "--set dcache.write-allocate=yes --sp 0x20030020");
    assert_int_equal(event(entry, "dcache_misses", "max"), 1);
}

static void an_unknown_stack_may_be_in_memory_that_holds_nothing_else(void **state)
{
    Arena *arena = *state;
    const char *target = with_region(arena, "start='0x30000000' size='4K' wait-states='50'");
    json_t *placed = analyze_on(arena, target, "leaf", "--sp 0x30001000");
    assert_int_equal(json_integer_at(analyze_on(arena, target, "leaf", ""), "wcet"),
                     json_integer_at(placed, "wcet"));
    assert_true(json_integer_at(placed, "wcet") > 2 * 50);
}

static void no_access_misses_more_than_its_cache(void **state)
{
    json_t *entry = analyze(*state, "shares_passes", DATA_CACHE);
    json_t *lines = json_at(entry, "caches.0.lines");
    assert_int_equal(json_array_size(lines), 1);
    assert_int_equal(json_integer_at(lines, "0.max_misses"), event(entry, "dcache_misses", "max"));
}

static void a_flush_is_named_as_the_cause(void **state)
{
    json_t *entry = analyze(*state, "flushes", "--set icache.size=1K");
    assert_string_equal(json_string_at(entry, "caches.0.conflicts.0.by"), "(flush in flushes)");
}

static void locked_lines_always_hit(void **state)
{
    Arena *arena = *state;
    const uint32_t address = test_symbol(test_load_image(arena, build(arena)), "a");
    json_t *entry = analyze(arena, "sweep",
                            arena_printf(arena, DATA_CACHE "--set dcache.locked=%u+1K", address));
    assert_int_equal(json_integer_at(entry, "caches.0.lines.0.line"), 5);
    assert_string_equal(json_string_at(entry, "caches.0.lines.0.class"), "always-hit");
    assert_int_equal(json_integer_at(entry, "bcet") + 16 > json_integer_at(entry, "wcet"), true);
}

static void only_dirty_lines_are_written_back(void **state)
{
    Arena *arena = *state;
    const char *settings = DATA_CACHE "--set dcache.write=back --set dcache.write-back-cycles=9";
    assert_int_equal(event(analyze(arena, "reads", settings), "write_backs", "max"), 32);
    assert_int_equal(event(analyze(arena, "fills", settings), "write_backs", "max"), 256);
}

static void stores_that_fill_no_line_are_no_misses_of_the_cache(void **state)
{
    json_t *entry = analyze(*state, "fills", DATA_CACHE);
    assert_int_equal(event(entry, "dcache_misses", "max"), 0);
    assert_int_equal(json_integer_at(entry, "caches.0.accesses.0.max_misses"), 2048);
    assert_int_equal(most_misses(*state, "fills", "--set dcache.write-allocate=yes"), 256);
}

static void a_second_level_catches_what_the_first_loses(void **state)
{
    json_t *entry =
        analyze(*state, "both", DATA_CACHE "--set l2.size=16K --set l2.line=64 --set l2.ways=4");
    /* It holds the code too, which is two lines at the most. */
    assert_in_range(event(entry, "l2_misses", "max"), 32, 34);
}

static void predictors_are_wrong_only_while_they_learn(void **state)
{
    json_t *entry = analyze(*state, "spins", "--set predictor.bimodal=64 --set predictor.btb=16");
    assert_in_range(json_integer_at(entry, "wcet"), 6000000, 6000040);
}

static int make_arena(void **state)
{
    *state = arena_new();
    return 0;
}

static int free_arena(void **state)
{
    arena_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_misses_once_per_line),
        cmocka_unit_test(so_does_one_too_long_to_unroll),
        cmocka_unit_test(a_column_disturbs_a_row_once_in_each_set),
        cmocka_unit_test(a_second_pass_hits_as_far_as_the_policy_allows),
        cmocka_unit_test(a_table_misses_only_at_first),
        cmocka_unit_test(arrays_that_evict_each_other_are_named),
        cmocka_unit_test(a_pointer_meets_the_stack_only_while_it_passes_its_set),
        cmocka_unit_test(an_unknown_address_evicts_one_line_at_a_time),
        cmocka_unit_test(a_frame_in_a_scratchpad_never_misses),
        cmocka_unit_test(an_unknown_stack_may_be_in_memory_that_holds_nothing_else),
        cmocka_unit_test(no_access_misses_more_than_its_cache),
        cmocka_unit_test(a_flush_is_named_as_the_cause),
        cmocka_unit_test(locked_lines_always_hit),
        cmocka_unit_test(only_dirty_lines_are_written_back),
        cmocka_unit_test(stores_that_fill_no_line_are_no_misses_of_the_cache),
        cmocka_unit_test(a_second_level_catches_what_the_first_loses),
        cmocka_unit_test(predictors_are_wrong_only_while_they_learn),
    };
    return cmocka_run_group_tests(tests, make_arena, free_arena);
}
