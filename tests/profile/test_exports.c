/* The exports, read back by the real viewers. */
#include "report/text.h"
#include "support/profiles.h"
#include "support/test.h"

typedef struct {
    Arena *arena;
    const char *elf;
    json_t *functions;
} Fixture;

static int set_up(void **state)
{
    Arena *arena = arena_new();
    Fixture *fixture = *state = ARENA_NEW(arena, Fixture, 1);
    const char *elf = profile_program(arena, "calls.c", "picorv32", "", NULL);
    *fixture = (Fixture){ arena, elf, run_tool_json(arena, 0, "profile %s -t picorv32", elf) };
    return 0;
}

static int tear_down(void **state)
{
    arena_free(((Fixture *)*state)->arena);
    return 0;
}

static const char *export(const Fixture *fixture, const char *options)
{
    const char *path = scratch_path(fixture->arena, "export");
    assert_int_equal(
        run_tool(fixture->arena, "profile %s -t picorv32 -o %s %s", fixture->elf, path, options)
            .status,
        0);
    return path;
}

static void assert_matches(const char *text, const char *pattern)
{
    if (!g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0))
        fail_msg("no match of %s in:\n%s", pattern, text);
}

static void assert_annotated(const Fixture *fixture, const char *text, const char *name,
                             const char *key)
{
    const char *count =
        text_count(fixture->arena, (uint64_t)function_value(fixture->functions, name, key));
    assert_matches(text, arena_printf(fixture->arena, "^ *%s .*calls.c:%s( |$)", count, name));
}

static void callgrind_annotate_agrees(void **state)
{
    const Fixture *fixture = *state;
    Arena *arena = fixture->arena;
    static const char *const options[] = { "--format callgrind",
                                           "--format callgrind --exclude pong" };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        const char *path = export(fixture, options[i]);
        ToolRun own =
            run_command(arena, "callgrind_annotate --threshold=100 --show=CYCLES %s", path);
        assert_string_equal(own.err, "");
        assert_annotated(fixture, own.out, "fib", "exclusive");
        assert_annotated(fixture, own.out, "main", "exclusive");
        ToolRun inclusive = run_command(
            arena, "callgrind_annotate --threshold=100 --show=CYCLES --inclusive=yes %s", path);
        assert_annotated(fixture, inclusive.out, "fib", "inclusive");
        assert_annotated(fixture, inclusive.out, "jumps_to_leaf", "inclusive");
        assert_annotated(fixture, inclusive.out, "main", "inclusive");
        if (i == 0)
            assert_matches(own.out, "^ *[1-9][0-9,]* .*the hot line");
    }
}

static void gprof_agrees(void **state)
{
    const Fixture *fixture = *state;
    Arena *arena = fixture->arena;
    ToolRun run = run_command(arena, "riscv64-unknown-elf-gprof -b %s %s", fixture->elf,
                              export(fixture, "--format gmon"));
    assert_string_equal(run.err, "");
    assert_contains(run.out, "Each sample counts as 1 cycles");
    assert_matches(run.out,
                   arena_printf(arena, " %d\\.00 +11 .* leaf$",
                                (int)function_value(fixture->functions, "leaf", "exclusive")));
    assert_matches(run.out, " 1\\+66 +fib ");
    assert_matches(run.out, " 5/11 +jumps_to_leaf ");
}

static void gprof_adds_up_bins_that_overflow(void **state)
{
    Arena *arena = ((Fixture *)*state)->arena;
    const char *elf = "tests/reference/elf/matmul.rv32im-O0.elf";
    const char *path = scratch_path(arena, "gmon.out");
    run_tool(arena, "profile %s -t picorv32 --format gmon -o %s", elf, path);
    int64_t cycles = json_integer_at(run_tool_json(arena, 0, "profile %s -t picorv32", elf),
                                     "functions.0.exclusive");
    assert_true(cycles > UINT16_MAX);
    assert_contains(run_command(arena, "riscv64-unknown-elf-gprof -b -p %s %s", elf, path).out,
                    arena_printf(arena, " %d.00 ", (int)cycles));
}

static void genhtml_agrees(void **state)
{
    const Fixture *fixture = *state;
    Arena *arena = fixture->arena;
    const char *path = export(fixture, "--format lcov");
    const char *text = run_command(arena, "cat %s", path).out;
    int hot = profile_program_line(arena, "calls.c", "the hot line");
    assert_contains(text, arena_printf(arena, "\nDA:%d,64\n", hot));
    assert_contains(text, "\nFNDA:67,fib\n");
    assert_contains(text, "\nFNDA:0,never_called\n");

    ToolRun run =
        run_command(arena, "genhtml --branch-coverage -o %s %s", scratch_path(arena, "html"), path);
    assert_int_equal(run.status, 0);
    json_t *all = json_at(
        run_tool_json(arena, 0, "profile %s -t picorv32 -v coverage", fixture->elf), "coverage.0");
    assert_contains(run.out, arena_printf(arena, "(%d of %d branches)",
                                          (int)json_integer_at(all, "branches_covered"),
                                          (int)json_integer_at(all, "branches")));
}

static void chrome_events_nest_on_each_thread(void **state)
{
    Arena *arena = ((Fixture *)*state)->arena;
    const char *elf = profile_program(arena, "kernel.c", "ibex", "", NULL);
    ToolRun run = run_tool(
        arena, "profile %s -t ibex --clock 2MHz --task-variable current --format chrome", elf);
    json_auto_t *root = json_loads(run.out, 0, NULL);
    json_t *events = json_at(root, "traceEvents");
    int depths[5] = { 0 };
    double time = 0;
    g_autoptr(GString) threads = g_string_new(NULL);
    for (size_t i = 1; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        char phase = json_string_at(event, "ph")[0];
        int64_t thread = json_integer_at(event, "tid");
        assert_in_range(thread, 1, 4);
        depths[thread] += (phase == 'B') - (phase == 'E');
        assert_true(depths[thread] >= 0 && json_number_value(json_at(event, "ts")) >= time);
        time = json_number_value(json_at(event, "ts"));
        if (phase == 'M')
            g_string_append_printf(threads, "%s ", json_string_at(event, "args.name"));
    }
    assert_memory_equal(depths, (int[5]){ 0 }, sizeof depths);
    assert_string_equal(threads->str,
                        "boot (_start) interrupts first (run_first) second (run_second) ");
    assert_int_equal(
        (int64_t)(2 * time),
        json_integer_at(run_tool_json(arena, 0, "simulate %s -t ibex", elf), "cycles"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callgrind_annotate_agrees),         cmocka_unit_test(gprof_agrees),
        cmocka_unit_test(gprof_adds_up_bins_that_overflow),  cmocka_unit_test(genhtml_agrees),
        cmocka_unit_test(chrome_events_nest_on_each_thread),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
