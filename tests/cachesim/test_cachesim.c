/* The cachesim command, on traces small enough to work out by hand. */
#include "support/test.h"
#include "support/tool.h"

#define TWO_LINES "--set dcache.size=32 --set dcache.line=16"

static json_t *run(Arena *arena, const char *trace, const char *options)
{
    return run_tool_json(arena, 0, "cachesim %s %s", scratch_file(arena, "t.din", trace), options);
}

static void misses_are_compulsory_capacity_or_conflict(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    /* 0 and 20 share a set; with 10 there are more lines than places. */
    json_t *result = run(arena, "r 0 4\nr 20 4\nr 0 4\nr 4 4\nr 10 4\nr 20 4\n", TWO_LINES);
    assert_int_equal(json_integer_at(result, "caches.0.accesses"), 6);
    assert_int_equal(json_integer_at(result, "caches.0.hits"), 1);
    assert_int_equal(json_integer_at(result, "caches.0.compulsory"), 3);
    assert_int_equal(json_integer_at(result, "caches.0.conflict"), 1);
    assert_int_equal(json_integer_at(result, "caches.0.capacity"), 1);
}

static void records_split_clean_and_invalidate(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *result =
        run(arena, "w e 4\nc 0 1\nr 20 4\nr 30 4\nw 20 1\nv 0 0\nm 20 4\nw 0 1\ni 0 4\n",
            TWO_LINES " --set dcache.write=back --set l2.size=1K");
    assert_int_equal(json_integer_at(result, "records"), 9);
    assert_int_equal(json_integer_at(result, "uncached"), 1);
    assert_int_equal(json_integer_at(result, "caches.0.writes.accesses"), 4);
    assert_int_equal(json_integer_at(result, "caches.0.reads.misses"), 3);
    assert_int_equal(json_integer_at(result, "caches.0.write_backs"), 2);
    assert_int_equal(json_integer_at(result, "caches.0.dirty_at_end"), 1);
    assert_int_equal(json_integer_at(result, "caches.1.accesses"), 6);
    assert_int_equal(json_integer_at(result, "caches.1.misses"), 4);
}

static void a_trace_reads_the_same_however_it_is_saved(void **state G_GNUC_UNUSED)
{
    static const char *const traces[] = {
        "0 3\n1 2a\n0 10\n",
        "\xef\xbb\xbfR 0x0 4\r\n\r\nW 0X28 0x4\r\nR 10 4",
        "kind,address,size\rr,0,4\rw,28,4\r,,\rr,10,4\r",
        "# a comment\n  r\t0\t4 and more\n\"w\";\"28\";\"4\"\nr 10 4#too\n",
    };
    g_autoptr(Arena) arena = arena_new();
    json_t *clean = run(arena, "r 0 4\nw 28 4\nr 10 4\n", TWO_LINES);
    assert_int_equal(json_integer_at(clean, "caches.0.writes.misses"), 1);
    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++)
        assert_true(json_equal(run(arena, traces[i], TWO_LINES), clean));
}

static void bad_traces_are_refused_with_their_line(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "", "holds no access" },
        { "x 0 4\n", "t.din:1: error: the line does not start" },
        { "r 0 4\nread 0 4\n", "t.din:2: error: the line does not start" },
        { "r 0 4\n\nr 0g 4\n", "t.din:3: error: the address" },
        { "r -4 4\n", "the address" },
        { "r 0\n", "the size is missing" },
        { "r 0 0\n", "out of range" },
        { "r fffffffe 4\n", "32-bit" },
        { "0 7ffd12345678\n", "32-bit" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const ToolRun refused =
            run_tool(arena, "cachesim %s " TWO_LINES, scratch_file(arena, "t.din", cases[i][0]));
        assert_int_equal(refused.status, 2);
        assert_contains(refused.err, cases[i][1]);
        assert_string_equal(refused.out, "");
    }
    assert_contains(run_tool(arena, "cachesim README.md --target ibex").err, "has no cache");
    assert_contains(run_tool(arena, "cachesim tests/reference/elf/fir.m0-Os.elf " TWO_LINES).err,
                    "not plain text");
}

static void a_simulated_run_replays_with_the_same_misses(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *target = "--target generic-rv32 --set icache.size=128 --set dcache.size=256 "
                         "--set dcache.ways=4 --set dcache.policy=random --set dcache.write=back "
                         "--set l2.size=1K --set l2.write=back";
    const char *trace = scratch_path(arena, "run.din");
    json_t *simulated = run_tool_json(
        arena, 0, "simulate tests/reference/elf/fft.rv32imc-Os.elf %s --din %s", target, trace);
    json_t *replayed = run_tool_json(arena, 0, "cachesim %s %s", trace, target);
    static const char *const pairs[][2] = {
        { "events.ICACHE_MISSES", "caches.0.misses" },
        { "events.DCACHE_MISSES", "caches.1.fills" },
        { "events.DCACHE_WRITE_BACKS", "caches.1.write_backs" },
        { "events.L2_MISSES", "caches.2.misses" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        assert_true(json_integer_at(replayed, pairs[i][1]) > 20);
        assert_int_equal(json_integer_at(simulated, pairs[i][0]),
                         json_integer_at(replayed, pairs[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(misses_are_compulsory_capacity_or_conflict),
        cmocka_unit_test(records_split_clean_and_invalidate),
        cmocka_unit_test(a_trace_reads_the_same_however_it_is_saved),
        cmocka_unit_test(bad_traces_are_refused_with_their_line),
        cmocka_unit_test(a_simulated_run_replays_with_the_same_misses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
