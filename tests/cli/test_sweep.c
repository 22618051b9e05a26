/* --sweep and several --target, against the same commands on one target each. */
#include "support/page.h"
#include "support/test.h"

#define FIR "tests/reference/elf/fir.rv32im-O2.elf"

static void each_row_is_what_its_target_gives_alone(void **state G_GNUC_UNUSED)
{
    static const char *const variants[][2] = {
        { "vexriscv dcache.size=128", "--set dcache.size=128" },
        { "vexriscv dcache.size=256", "--set dcache.size=256" },
        { "vexriscv dcache.size=1K", "--set dcache.size=1K" },
    };
    g_autoptr(Arena) arena = arena_new();
    const char *sweep = FIR " -t vexriscv --sweep dcache.size=128..256,1K";
    json_t *bounds = json_at(run_tool_json(arena, 0, "analyze %s -e task", sweep), "sweep");
    json_t *runs = json_at(run_tool_json(arena, 0, "simulate %s", sweep), "sweep");
    assert_int_equal(json_array_size(bounds), G_N_ELEMENTS(variants));
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++) {
        json_t *bound =
            run_tool_json(arena, 0, "analyze " FIR " -t vexriscv -e task %s", variants[i][1]);
        json_t *run = run_tool_json(arena, 0, "simulate " FIR " -t vexriscv %s", variants[i][1]);
        assert_string_equal(json_string_at(json_array_get(bounds, i), "variant"), variants[i][0]);
        assert_int_equal(json_integer_at(json_array_get(bounds, i), "wcet"),
                         json_integer_at(bound, "entries.0.wcet"));
        assert_int_equal(json_integer_at(json_array_get(runs, i), "max"),
                         json_integer_at(run, "cycles"));
    }
    assert_true(json_integer_at(runs, "0.dcache_misses") >
                json_integer_at(runs, "2.dcache_misses"));
}

static void targets_and_sweeps_multiply_and_are_plotted(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *line =
        "simulate " FIR " -m task -t ibex -t picorv32 --sweep clock.frequency=10MHz,20MHz";
    json_t *rows = json_at(run_tool_json(arena, 0, "%s", line), "sweep");
    assert_int_equal(json_array_size(rows), 4);
    assert_string_equal(json_string_at(rows, "2.variant"), "picorv32 clock.frequency=10MHz");
    assert_true(json_real_value(json_at(rows, "0.seconds")) ==
                2 * json_real_value(json_at(rows, "1.seconds")));
    assert_contains(run_tool(arena, "%s", line).out, "  ##############################\n");
    assert_int_equal(page_count(run_tool_page(arena, 0, "%s", line), "//i[@class='measured']"), 4);
}

static void a_missing_bound_is_a_row_and_a_wrong_value_an_error(void **state G_GNUC_UNUSED)
{
    static const char *const wrong[] = {
        "dcache.size",      "dcache.size=",         "dcache.size=4K..1K", "dcache.size=0..4",
        "dcache.size=1K..", "dcache.size=1..999+1", "dcache.size=1K,3",   "dcahce.size=1K"
    };
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(
        arena, 3, "analyze tests/reference/elf/listwalk.rv32im-O2.elf -e task -t ibex -t hazard3");
    assert_string_equal(json_string_at(report, "sweep.1.trouble"), "no bound");
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        ToolRun run = run_tool(arena, "simulate " FIR " -t vexriscv --sweep %s", wrong[i]);
        assert_int_equal(run.status, 2);
        assert_string_equal(run.out, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_is_what_its_target_gives_alone),
        cmocka_unit_test(targets_and_sweeps_multiply_and_are_plotted),
        cmocka_unit_test(a_missing_bound_is_a_row_and_a_wrong_value_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
