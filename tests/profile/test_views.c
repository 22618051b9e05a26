/* The views of code, data and time, and the options that choose part of a run. */
#include "support/profiles.h"
#include "support/test.h"

static json_t *profile(Arena *arena, const char *target, const char *options)
{
    return run_tool_json(arena, 0, "profile %s -t %s %s",
                         profile_program(arena, "calls.c", target, "", NULL), target, options);
}

static int hot_line(Arena *arena)
{
    return profile_program_line(arena, "calls.c", "the hot line");
}

static json_t *row_of_line(json_t *table, int line)
{
    for (size_t i = 0; i < json_array_size(table); i++) {
        json_t *row = json_array_get(table, i);
        if (json_integer_value(json_at(row, "line")) == line &&
            g_str_has_suffix(json_string_at(row, "file"), "calls.c"))
            return row;
    }
    return NULL;
}

static void lines_and_code_show_counts_and_misses(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *lines = json_at(profile(arena, "vexriscv", "-v lines"), "lines");
    json_t *hot = row_of_line(lines, hot_line(arena));
    assert_int_equal(json_integer_at(hot, "runs"), 64);
    assert_in_range(json_integer_at(hot, "dcache_misses"), 256 / 32, 256 / 32 + 1);
    assert_contains(json_string_at(hot, "source"), "the hot line");
    assert_string_equal(json_string_at(hot, "function"), "sum_table");

    json_t *report = profile(arena, "vexriscv", "-v code --event cycles,PAPI_TOT_INS");
    json_t *code = json_at(report, "code");
    assert_int_equal(column_sum(code, "cycles"), json_integer_at(report, "totals.cycles"));
    assert_int_equal(column_sum(code, "runs"), json_integer_at(report, "totals.instructions"));
    assert_int_equal(json_integer_at(row_where(code, "place", "leaf"), "runs"), 11);
    assert_string_equal(json_string_at(code, "0.place"), "fib");
}

static void rows_follow_the_source_or_the_time(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *lines = json_at(profile(arena, "ibex", "-v lines --sort line"), "lines");
    assert_true(json_array_size(lines) > 20);
    for (size_t i = 1; i < json_array_size(lines); i++) {
        json_t *before = json_array_get(lines, i - 1);
        json_t *row = json_array_get(lines, i);
        const int order = strcmp(json_string_at(before, "file"), json_string_at(row, "file"));
        assert_true(order < 0 ||
                    (order == 0 && json_integer_at(before, "line") < json_integer_at(row, "line")));
    }
    json_t *stalls = profile(arena, "ibex", "--event stalls");
    assert_int_equal(column_sum(json_at(stalls, "functions"), "exclusive"),
                     json_integer_at(stalls, "totals.cycles"));
}

static void misses_are_laid_at_their_object(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *data = json_at(profile(arena, "vexriscv", "-v data"), "data");
    json_t *table = row_where(data, "name", "table");
    assert_int_equal(json_integer_at(table, "reads"), 64);
    assert_int_equal(json_integer_at(table, "writes"), 0);
    assert_in_range(json_integer_at(table, "read_misses"), 256 / 32 - 1, 256 / 32 + 1);
    assert_true(json_integer_at(row_where(data, "name", "(stack)"), "writes") > 67);
}

static void coverage_names_what_never_ran(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const targets[] = { "ibex", "cortex-m3" };
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        json_t *report = profile(arena, targets[i], "-v coverage");
        assert_int_equal(function_value(report, "never_called", "instructions_covered"), 0);
        assert_int_equal(function_value(report, "inlines", "branches"), 2);
        assert_int_equal(function_value(report, "inlines", "branches_covered"), 2);
        assert_int_equal(function_value(report, "chooses", "branches_covered"), 1);
        json_t *missed = json_at(report, "missed");
        json_t *never = row_of_line(missed, profile_program_line(arena, "calls.c", "never runs"));
        assert_int_equal(json_integer_at(never, "runs"), 0);
        assert_null(row_of_line(missed, hot_line(arena)));
        /* Changes of flow say as much as single instructions do. */
        json_t *stepped =
            profile(arena, targets[i], "-v coverage --record /dev/null --level instructions");
        assert_true(json_equal(report, stepped));
    }
}

static void the_listing_is_sorted_and_filtered(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *all = json_at(profile(arena, "vexriscv", "-v listing"), "listing");
    int64_t highest = 0;
    size_t stalled = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        int64_t stall = json_integer_at(json_array_get(all, i), "stall_fetch");
        highest = MAX(highest, stall);
        stalled += stall >= 5;
    }
    assert_int_equal(column_sum(all, "cycles"),
                     json_integer_at(json_array_get(all, json_array_size(all) - 1), "retired"));

    json_t *top = profile(arena, "vexriscv", "-v listing --sort stall_fetch --rows 3");
    assert_int_equal(json_array_size(json_at(top, "listing")), 3);
    assert_int_equal(json_integer_at(top, "listing.0.stall_fetch"), highest);
    assert_true(json_is_false(json_at(top, "complete")));
    json_t *filtered = profile(arena, "vexriscv", "--event stall_fetch --at-least 5");
    assert_true(stalled > 0);
    assert_int_equal(json_array_size(json_at(filtered, "listing")), stalled);
}

static void the_timeline_has_calls_markers_and_tracepoints(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *rows = json_at(profile(arena, "ibex", "-v timeline --tracepoint inlines"), "timeline");
    json_t *fib = row_where(rows, "name", "fib");
    assert_int_equal(json_integer_at(fib, "end") - json_integer_at(fib, "start"),
                     json_integer_at(fib, "cycles"));
    assert_string_equal(json_string_at(rows, "2.name"), "warm-up");
    assert_string_equal(json_string_at(rows, "2.kind"), "mark");
    assert_in_range(json_integer_at(row_where(rows, "name", "7"), "start"),
                    json_integer_at(fib, "start") - 10, json_integer_at(fib, "start"));
    json_t *last = json_array_get(rows, json_array_size(rows) - 1);
    assert_string_equal(json_string_at(last, "kind"), "mark");
    assert_int_equal(json_integer_at(last, "start"),
                     json_integer_at(row_where(rows, "name", "inlines"), "start"));
}

static void counterpoints_count_between_places(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *options = arena_printf(arena, "--between calls.c:%d,calls.c:%d --between fib,ping",
                                       hot_line(arena), hot_line(arena));
    json_t *report = profile(arena, "ibex", options);
    assert_int_equal(json_integer_at(report, "counterpoints.0.passes"), 63);
    /* A load, two additions and a branch. The first load does not wait for that branch. */
    assert_int_equal(json_integer_at(report, "counterpoints.0.min"), 6);
    assert_int_equal(json_integer_at(report, "counterpoints.0.max"), 7);
    assert_int_equal(json_integer_at(report, "counterpoints.1.total"), 63 * 4);
    assert_int_equal(json_integer_at(report, "counterpoints.2.passes"), 1);
    /* The starts of functions need no single steps, and give the same. */
    json_t *quick = profile(arena, "ibex", "--between fib,ping");
    assert_true(json_equal(json_at(quick, "counterpoints.0"), json_at(report, "counterpoints.2")));
}

static void samples_fall_on_the_instruction_that_counted(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = profile(arena, "vexriscv", "--event DATA_READS:4 --within inlines");
    assert_int_equal(json_array_size(json_at(report, "lines")), 1);
    assert_int_equal(json_integer_at(report, "lines.0.line"), hot_line(arena));
    assert_int_equal(json_integer_at(report, "lines.0.samples"), 16);
    report = profile(arena, "vexriscv", "--event cycles:3");
    assert_int_equal(column_sum(json_at(report, "functions"), "samples"),
                     json_integer_at(report, "totals.cycles") / 3);
}

static void metrics_are_derived_for_each_row(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *counts = profile(arena, "vexriscv", "--event CYCLES,INSTRUCTIONS,BUS_TRANSFERS");
    json_t *derived = profile(arena, "vexriscv",
                              "--metric all --set energy.CYCLES=2 --set energy.BUS_TRANSFERS=50");
    const double cycles = (double)function_value(counts, "main", "exclusive");
    const double instructions = (double)function_value(counts, "main", "instructions_exclusive");
    const double transfers = (double)function_value(counts, "main", "bus_transfers_exclusive");
    json_t *row = row_where(json_at(derived, "functions"), "name", "main");
    assert_true(
        G_APPROX_VALUE(json_number_value(json_at(row, "cpi")), cycles / instructions, 1e-4));
    assert_true(G_APPROX_VALUE(json_number_value(json_at(row, "estimated_nanojoules")),
                               (2 * cycles + 50 * transfers) / 1000, 1e-3));
    assert_null(json_object_get(row, "l2_hit_rate"));

    json_t *lines =
        json_at(profile(arena, "vexriscv", "-v lines --metric dcache_hit_rate"), "lines");
    const double rate =
        json_number_value(json_at(row_of_line(lines, hot_line(arena)), "dcache_hit_rate"));
    assert_true(rate >= 0 && rate < 1);
    const char *elf = profile_program(arena, "calls.c", "ibex", "", NULL);
    assert_contains(run_tool(arena, "profile %s -t ibex --metric dcache_hit_rate", elf).err,
                    "ibex lacks the events for dcache_hit_rate");
    assert_contains(run_tool(arena, "profile %s -t ibex --metric energy", elf).err,
                    "needs the costs of events");
}

static void a_window_keeps_only_its_part(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *whole = profile(arena, "ibex", "");
    json_t *within = profile(arena, "ibex", "--within fib");
    assert_int_equal(json_integer_at(within, "totals.cycles"), function_value(whole, "fib", "max"));
    assert_int_equal(function_value(within, "fib", "max"), function_value(whole, "fib", "max"));
    assert_int_equal(function_value(within, "main", "calls"), 0);

    json_t *rearmed = profile(arena, "ibex", "--start jumps_to_leaf --stop chooses");
    assert_int_equal(function_value(rearmed, "leaf", "calls"), 10);
    assert_null(row_where(json_at(rearmed, "functions"), "name", "chooses"));

    json_t *timed = profile(arena, "ibex", "--start @500 --stop @1500");
    assert_in_range(json_integer_at(timed, "totals.cycles"), 997, 1003);
    assert_int_equal(column_sum(json_at(timed, "functions"), "exclusive"),
                     json_integer_at(timed, "totals.cycles"));

    json_t *stepped =
        profile(arena, "ibex", "--start @500 --stop @1500 -v code --event cycles,instructions");
    json_t *covered = profile(arena, "ibex", "--start @500 --stop @1500 -v coverage");
    assert_int_equal(column_sum(json_at(stepped, "code"), "cycles"),
                     json_integer_at(timed, "totals.cycles"));
    assert_int_equal(json_integer_at(covered, "coverage.0.instructions_covered"),
                     json_array_size(json_at(stepped, "code")));

    json_t *excluded = profile(arena, "ibex", "--exclude leaf");
    assert_null(row_where(json_at(excluded, "functions"), "name", "leaf"));
    assert_int_equal(function_value(excluded, "jumps_to_leaf", "exclusive"),
                     function_value(whole, "jumps_to_leaf", "inclusive"));
}

static void a_run_that_hits_its_limit_is_still_reported(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(arena, 1, "profile %s -t ibex --max-cycles 1000",
                                   profile_program(arena, "calls.c", "ibex", "", NULL));
    assert_int_equal(function_value(report, "chooses", "calls"), 5);
    assert_true(
        json_is_null(json_at(row_where(json_at(report, "functions"), "name", "main"), "max")));
}

static void wrong_options_are_explained(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const cases[][2] = {
        { "-v flame", "choose functions, tree" },
        { "--event cyles", "did you mean 'CYCLES'" },
        { "--event DCACHE_MISSES", "ibex has no event" },
        { "--event cycles:0", "period above 0" },
        { "--event stalls:100", "sampling takes one event" },
        { "--sort weight", "choose one of: task, name" },
        { "--within fbi", "did you mean 'fib'" },
        { "--within fib+4", "is not where a function starts" },
        { "--start calls.c:1", "no statement starts at calls.c:1" },
        { "--between fib", "needs two places" },
        { "-v counterpoints", "--between" },
        { "--task 3", "--task-variable" },
        { "--task-variable table", "does not fit in one 32-bit word" },
        { "--last 5", "add --record" },
        { "--layout time", "--layout does not go with a simulated run" },
        { "--format gmon -v tree", "has no views" },
    };
    const char *elf = profile_program(arena, "calls.c", "ibex", "", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ToolRun run = run_tool(arena, "profile %s -t ibex %s", elf, cases[i][0]);
        assert_contains(run.err, cases[i][1]);
        assert_int_equal(run.status, 2);
        assert_string_equal(run.out, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_and_code_show_counts_and_misses),
        cmocka_unit_test(rows_follow_the_source_or_the_time),
        cmocka_unit_test(misses_are_laid_at_their_object),
        cmocka_unit_test(coverage_names_what_never_ran),
        cmocka_unit_test(the_listing_is_sorted_and_filtered),
        cmocka_unit_test(the_timeline_has_calls_markers_and_tracepoints),
        cmocka_unit_test(counterpoints_count_between_places),
        cmocka_unit_test(samples_fall_on_the_instruction_that_counted),
        cmocka_unit_test(metrics_are_derived_for_each_row),
        cmocka_unit_test(a_window_keeps_only_its_part),
        cmocka_unit_test(a_run_that_hits_its_limit_is_still_reported),
        cmocka_unit_test(wrong_options_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
