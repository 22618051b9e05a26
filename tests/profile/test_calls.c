/* Calls are found and timed rightly, on every target. */
#include "support/profiles.h"
#include "support/test.h"
#include "target/target.h"

enum { FIB_CALLS = 67 }; /* of fib(8) */

static json_t *profile(Arena *arena, const char *elf, const char *target, const char *options)
{
    return run_tool_json(arena, 0, "profile %s -t %s %s", elf, target, options);
}

static void assert_adds_up(Arena *arena, json_t *report, const char *elf, const char *target)
{
    json_t *run = run_tool_json(arena, 0, "simulate %s -t %s", elf, target);
    assert_int_equal(json_integer_at(report, "totals.cycles"), json_integer_at(run, "cycles"));
    assert_int_equal(column_sum(json_at(report, "functions"), "exclusive"),
                     json_integer_at(run, "cycles"));
}

static void assert_counts(json_t *report)
{
    assert_int_equal(function_value(report, "leaf", "calls"), 11);
    assert_int_equal(function_value(report, "jumps_to_leaf", "calls"), 5);
    assert_int_equal(function_value(report, "chooses", "calls"), 5);
    assert_int_equal(function_value(report, "fib", "calls"), FIB_CALLS);
    assert_int_equal(function_value(report, "ping", "calls"), 51);
    assert_int_equal(function_value(report, "pong", "calls"), 50);
    assert_int_equal(function_value(report, "throws", "calls"), 1);
    assert_null(row_where(json_at(report, "functions"), "name", "never_called"));
    /* Recursion counts once, and a tail call's time is its caller's too. */
    assert_int_equal(function_value(report, "fib", "inclusive"),
                     function_value(report, "fib", "max"));
    assert_true(function_value(report, "jumps_to_leaf", "inclusive") >
                function_value(report, "jumps_to_leaf", "exclusive"));
    assert_int_equal(function_value(report, "_start", "inclusive"),
                     json_integer_at(report, "totals.cycles"));
    assert_int_equal(function_value(report, "main", "max") +
                         function_value(report, "_start", "exclusive"),
                     json_integer_at(report, "totals.cycles"));
}

static void exclusive_cycles_add_up_on_every_target(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    for (const char *const *target = target_builtin_names(arena); *target; target++) {
        const char *elf = profile_program(arena, "calls.c", *target, "", NULL);
        json_t *report = profile(arena, elf, *target, "");
        assert_adds_up(arena, report, elf, *target);
        assert_counts(report);

        json_t *run = run_tool_json(arena, 0, "simulate %s -t %s --measure catches", elf, *target);
        assert_int_equal(function_value(report, "catches", "max"),
                         json_integer_at(run, "measured.0.calls.0.cycles"));

        json_t *lines = profile(arena, elf, *target, "-v lines --event cycles,stalls");
        int64_t causes = 0;
        for (size_t i = 1; i < json_array_size(json_at(lines, "events")); i++)
            causes += column_sum(json_at(lines, "lines"),
                                 json_string_value(json_array_get(json_at(lines, "events"), i)));
        assert_int_equal(causes, json_integer_at(run, "cycles"));
    }
}

static void millicode_and_unoptimised_code_nest(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const builds[][2] = {
        { "ibex", "-O0" },
        { "ibex", "-Os -march=rv32imac -msave-restore" },
        { "cortex-m0", "-Os" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        const char *elf = profile_program(arena, "calls.c", builds[i][0], builds[i][1], NULL);
        json_t *report = profile(arena, elf, builds[i][0], "");
        assert_adds_up(arena, report, elf, builds[i][0]);
        assert_counts(report);
    }
}

static void every_level_of_detail_gives_the_same_table(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const targets[] = { "vexriscv", "cortex-m3" };
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        const char *elf = profile_program(arena, "kernel.c", targets[i], "", NULL);
        json_t *quick = json_at(profile(arena, elf, targets[i], ""), "functions");
        static const char *const levels[] = { "flow", "instructions" };
        for (size_t k = 0; k < G_N_ELEMENTS(levels); k++) {
            const char *options = arena_printf(arena, "--record /dev/null --level %s", levels[k]);
            assert_true(
                json_equal(quick, json_at(profile(arena, elf, targets[i], options), "functions")));
        }
    }
}

static void the_tree_folds_recursion_and_unwinds_longjmp(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = profile_program(arena, "calls.c", "ibex", "", NULL);
    ToolRun run = run_tool(arena, "profile %s -t ibex --format folded", elf);
    assert_contains(run.out, "_start;main;jumps_to_leaf;leaf ");
    assert_contains(run.out, "_start;main;leaf ");
    assert_contains(run.out, "_start;main;catches;throws;longjmp ");
    assert_contains(run.out, "_start;main;catches;leaf ");
    assert_contains(run.out, "_start;main;ping;pong ");
    assert_null(strstr(run.out, "fib;fib"));

    json_t *report = profile(arena, elf, "ibex", "-v tree");
    json_t *fib = row_where(json_at(report, "tree"), "name", "fib");
    assert_int_equal(json_integer_at(fib, "calls"), FIB_CALLS);
    assert_int_equal(json_integer_at(fib, "depth"), 2);
    assert_int_equal(column_sum(json_at(report, "tree"), "exclusive"),
                     json_integer_at(report, "tree.0.inclusive"));
}

/* Preempted or not, work() runs the same instructions. */
static void interrupts_and_other_tasks_are_not_charged_to_a_call(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    for (const char *const *target = target_builtin_names(arena); *target; target++) {
        const char *elf = profile_program(arena, "kernel.c", *target, "", NULL);
        assert_adds_up(arena, profile(arena, elf, *target, ""), elf, *target);
        json_t *report = profile(arena, elf, *target, "--event instructions");
        assert_int_equal(function_value(report, "work", "calls"), 21);
        assert_int_equal(function_value(report, "work", "min"),
                         function_value(report, "work", "max"));
        assert_int_equal(function_value(report, "work", "inclusive"),
                         21 * function_value(report, "work", "max"));
        assert_true(function_value(report, "tick", "calls") > 10);
        assert_int_equal(function_value(report, "tick", "calls"),
                         function_value(report, "schedule", "calls"));
        assert_string_equal(
            json_string_at(row_where(json_at(report, "functions"), "name", "schedule"), "task"),
            "interrupts");
    }
}

static void a_task_variable_splits_everything(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = profile_program(arena, "kernel.c", "ibex", "", NULL);
    ToolRun run =
        run_tool(arena, "profile %s -t ibex --task-variable current --format folded", elf);
    assert_contains(run.out, "[boot];_start;main;work ");
    assert_contains(run.out, "[first];run_first;work ");
    assert_contains(run.out, "[second];run_second;work ");
    assert_contains(run.out, "[interrupts];tick;schedule ");

    json_t *all = profile(arena, elf, "ibex", "--task-variable current");
    json_t *tasks = json_at(all, "tasks");
    assert_int_equal(column_sum(tasks, "cycles"), json_integer_at(all, "totals.cycles"));
    assert_string_equal(json_string_at(row_where(tasks, "task", "second"), "name"), "run_second");

    json_t *one = profile(arena, elf, "ibex", "--task-variable current --task second");
    assert_int_equal(json_integer_at(row_where(tasks, "task", "second"), "cycles"),
                     json_integer_at(one, "totals.cycles"));
    assert_int_equal(json_array_size(json_at(one, "functions")), 2);
    assert_int_equal(function_value(one, "work", "calls"), 10);
    json_t *lines = profile(arena, elf, "ibex", "--task-variable current --task second -v lines");
    assert_int_equal(column_sum(json_at(lines, "lines"), "cycles"),
                     function_value(one, "run_second", "inclusive"));
}

static void coroutines_have_stacks_of_their_own(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = profile_program(arena, "coroutines.c", "ibex", "", NULL);
    json_t *report = profile(arena, elf, "ibex", "");
    assert_adds_up(arena, report, elf, "ibex");
    assert_int_equal(function_value(report, "yield", "calls"), 8);
    assert_in_range(function_value(report, "yield", "max"), 20, 60);
    assert_in_range(function_value(report, "main", "inclusive"), 100, 300);
    assert_true(function_value(report, "produce", "exclusive") > 4 * 1000);
}

static void inlined_functions_take_their_share(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = profile_program(arena, "calls.c", "ibex", "", NULL);
    int64_t whole = function_value(profile(arena, elf, "ibex", ""), "inlines", "exclusive");
    json_t *report = profile(arena, elf, "ibex", "--inlined");
    assert_adds_up(arena, report, elf, "ibex");
    assert_int_equal(function_value(report, "inlines", "inclusive"), whole);
    assert_in_range(function_value(report, "sum_table (inlined)", "exclusive"), whole - 10,
                    whole - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exclusive_cycles_add_up_on_every_target),
        cmocka_unit_test(millicode_and_unoptimised_code_nest),
        cmocka_unit_test(every_level_of_detail_gives_the_same_table),
        cmocka_unit_test(the_tree_folds_recursion_and_unwinds_longjmp),
        cmocka_unit_test(interrupts_and_other_tasks_are_not_charged_to_a_call),
        cmocka_unit_test(a_task_variable_splits_everything),
        cmocka_unit_test(coroutines_have_stacks_of_their_own),
        cmocka_unit_test(inlined_functions_take_their_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
