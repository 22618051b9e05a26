/* Bounds and the simulator against what was measured elsewhere. */
#include "support/validating.h"

#define MATMUL REFERENCE_ELF "matmul.rv32im-O2.elf"
#define BUBBLE "validate " REFERENCE_ELF "bubble.rv32im-O2.elf --target ibex --entry task"

static ToolRun with_table(Arena *arena, const char *table, const char *options)
{
    return run_tool(arena, BUBBLE " --measured %s %s", scratch_file(arena, "board.csv", table),
                    options);
}

static void a_table_is_read_as_people_save_it(void **state G_GNUC_UNUSED)
{
    static const char *const tables[] = {
        "function,cycles\ntask,510\nmain,99999\ntask,9010\n",
        "\xef\xbb\xbfRun 7\r\n\r\nCycles;Function\r\n510;task\r\n;\r\n9010;\"task\"\r\n",
        "# from gdb\nrun\tCYCCNT\n1\t0x1fe\n2\t9.010E+03\n",
        "510\n9010\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autoptr(Arena) arena = arena_new();
        ToolRun run = with_table(arena, tables[i], "--overhead 10 --format json");
        assert_string_equal(run.err, "");
        json_auto_t *report = json_loads(run.out, 0, NULL);
        assert_int_equal(json_integer_at(report, "entries.0.measured.0.runs"), 2);
        assert_int_equal(json_integer_at(report, "entries.0.measured.0.min"), 500);
        assert_int_equal(json_integer_at(report, "entries.0.measured.0.max"), 9000);
    }
}

static void trouble_in_a_table_is_named_by_line(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *table, *text;
        int status;
    } cases[] = {
        { "cycles\n500\n20000\n", "board.csv:3: error: task was measured at 20000 cycles", 1 },
        { "cycles\n5\n500\n", "board.csv:2: error: task was measured at 5 cycles", 1 },
        { "name,cycles\ntask,500\ntsak,20000\n", "board.csv:3: warning: 'tsak' names no", 0 },
        { "name;cycles\ntask;1.5\n", "board.csv:2: error: this line's cycles are no", 2 },
        { "cycles\n1,500\n", "board.csv:2: error", 2 },
        { "cycles\n", "no measurements", 2 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        ToolRun run = with_table(arena, cases[i].table, "");
        assert_contains(run.err, cases[i].text);
        assert_int_equal(run.status, cases[i].status);
        assert_int_equal(strstr(run.out, "The WCET is exact") != NULL, cases[i].status == 0);
    }
}

static void a_hook_log_stands_beside_the_bounds(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *log = scratch_file(arena, "log.csv",
                                   "kind,function,time\nentry,main,0\nentry,task,100\n"
                                   "exit,task,5100\nentry,task,6000\nexit,task,6700\n"
                                   "entry,task,7000\n");
    json_t *measured = json_at(run_tool_json(arena, 0, BUBBLE " --log %s --hook-cost 20,30", log),
                               "entries.0.measured.0");
    assert_int_equal(json_integer_at(measured, "runs"), 2);
    assert_int_equal(json_integer_at(measured, "min"), 680);
    assert_int_equal(json_integer_at(measured, "max"), 4980);
    const char *text = run_tool(arena, BUBBLE " --log %s", log).out;
    assert_contains(text, "  predicted ");
    assert_contains(text, "  simulated ");
    assert_contains(text, "  measured (");
}

/* The log stands for RTL whose multiplier takes `multiply_cycles`. */
static const char *log_of_core(Arena *arena, int multiply_cycles)
{
    const char *log = scratch_path(arena, "rtl.trace");
    run_tool_json(arena, 0,
                  "simulate " MATMUL
                  " -t generic-rv32 --set core.multiply-cycles=%d --retire-log %s",
                  multiply_cycles, log);
    return log;
}

static void a_wrong_latency_in_a_target_is_named(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *validate =
        arena_printf(arena, "validate " MATMUL " -t generic-rv32 -e task --retire-log %s",
                     log_of_core(arena, 3));
    json_t *wrong = run_tool_json(arena, 1, "%s", validate);
    json_t *log = json_at(wrong, "retirements");
    assert_string_equal(json_string_at(log, "first_difference.class"), "multiply");
    assert_int_equal(json_integer_at(log, "first_difference.measured") -
                         json_integer_at(log, "first_difference.simulated"),
                     2);
    assert_string_equal(json_string_at(log, "classes.0.class"), "multiply");
    assert_int_equal(json_integer_at(log, "classes.0.differing"),
                     json_integer_at(log, "differing"));
    assert_int_equal(json_integer_at(log, "classes.0.error"),
                     -2 * json_integer_at(log, "classes.0.instructions"));
    assert_true(json_is_false(json_at(wrong, "entries.0.measured.0.within_bounds")));
    assert_contains(run_tool(arena, "%s", validate).err, "the target 'generic-rv32' is at fault");

    json_t *right = run_tool_json(arena, 0, "%s --set core.multiply-cycles=3", validate);
    assert_int_equal(json_integer_at(right, "retirements.differing"), 0);
    assert_int_equal(json_integer_at(right, "entries.0.measured.0.max"),
                     json_integer_at(right, "entries.0.observed.max"));
}

static void a_log_of_something_else_is_named(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *log, *text;
        int status;
    } cases[] = {
        { "00010080 0\n00010084 1\n00010100 1\n", "rtl.trace:3: error: after `", 1 },
        { "00000040 0\n", "never comes to 0x00000040", 2 },
        { "00010080 0\n00010084 one\n", "rtl.trace:2: error: this line is not of the form", 2 },
        { "", "no retirement log", 2 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        ToolRun run = run_tool(arena, BUBBLE " --retire-log %s",
                               scratch_file(arena, "rtl.trace", cases[i].log));
        assert_contains(run.err, cases[i].text);
        assert_int_equal(run.status, cases[i].status);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_is_read_as_people_save_it),
        cmocka_unit_test(trouble_in_a_table_is_named_by_line),
        cmocka_unit_test(a_hook_log_stands_beside_the_bounds),
        cmocka_unit_test(a_wrong_latency_in_a_target_is_named),
        cmocka_unit_test(a_log_of_something_else_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
