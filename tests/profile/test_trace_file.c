/* A saved trace gives what the run gave, and a damaged one is refused. */
#include "base/file.h"
#include "profile/calls.h"
#include "profile/trace_file.h"
#include "support/profiles.h"
#include "support/test.h"

#define RUN "-t vexriscv --task-variable current"

static const char *kernel(Arena *arena)
{
    return profile_program(arena, "kernel.c", "vexriscv", "", NULL);
}

static const char *record(Arena *arena, const char *elf, const char *options)
{
    const char *path = scratch_path(arena, "run.trace");
    assert_int_equal(run_tool(arena, "profile %s --record %s %s", elf, path, options).status, 0);
    return path;
}

static char *read_bytes(Arena *arena, const char *path, size_t *size)
{
    const char *bytes = file_read(arena, path, 1 << 24, size, diag_new(arena));
    assert_non_null(bytes);
    return ARENA_COPY(arena, char, bytes, *size);
}

static void each_level_replays_its_views_exactly(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const levels[] = { "calls", "flow", "instructions" };
    static const struct {
        size_t level;
        const char *options;
    } views[] = {
        { 0, "--event cycles,instructions" },
        { 0, "-v tree" },
        { 0, "--format chrome" },
        { 1, "-v coverage" },
        { 2, "-v code --rows 1000" },
        { 2, "-v data" },
        { 2, "-v listing --start @9000 --stop @9100" },
        { 2, "--event icache_misses:1" },
    };
    const char *elf = kernel(arena);
    for (size_t level = 0; level < G_N_ELEMENTS(levels); level++) {
        const char *path =
            record(arena, elf, arena_printf(arena, RUN " --level %s", levels[level]));
        for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
            ToolRun replayed =
                run_tool(arena, "profile %s --trace %s %s", elf, path, views[i].options);
            if (views[i].level > level) {
                assert_int_equal(replayed.status, 2);
                assert_contains(replayed.err, "record it again with --level");
                continue;
            }
            assert_int_equal(replayed.status, 0);
            assert_string_equal(
                replayed.out, run_tool(arena, "profile %s " RUN " %s", elf, views[i].options).out);
        }
    }
}

static void a_trace_of_instructions_is_compact_and_can_be_reduced(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = kernel(arena);
    const char *full = record(arena, elf, RUN " --level instructions");
    json_t *report =
        run_tool_json(arena, 0, "profile %s --trace %s --event instructions", elf, full);
    size_t size = 0;
    read_bytes(arena, full, &size);
    assert_true((int64_t)size < 3 * json_integer_at(report, "totals.instructions"));

    const char *reduced = record(arena, elf, arena_printf(arena, "--trace %s --level flow", full));
    assert_string_equal(run_tool(arena, "profile %s --trace %s --format lcov", elf, reduced).out,
                        run_tool(arena, "profile %s " RUN " --format lcov", elf).out);
}

static void only_the_first_or_last_events_are_kept(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = profile_program(arena, "calls.c", "ibex", "", NULL);
    json_t *all = json_at(run_tool_json(arena, 0, "profile %s -t ibex -v listing", elf), "listing");

    const char *path = record(arena, elf, "-t ibex --level instructions --first 4");
    json_t *first = run_tool_json(arena, 0, "profile %s --trace %s -v listing", elf, path);
    assert_int_equal(json_array_size(json_at(first, "listing")), 3); /* after entering _start */
    assert_true(json_equal(json_at(first, "listing.2"), json_array_get(all, 2)));

    path = record(arena, elf, "-t ibex --level instructions --last 100");
    json_t *last =
        json_at(run_tool_json(arena, 0, "profile %s --trace %s -v listing", elf, path), "listing");
    size_t kept = json_array_size(last);
    assert_int_equal(kept, 100 - 2); /* and leaving inlines and main */
    assert_true(
        json_equal(json_array_get(last, 0), json_array_get(all, json_array_size(all) - kept)));
    assert_contains(run_tool(arena, "profile %s --trace %s --format folded", elf, path).out,
                    "_start;main;inlines ");
}

static void assert_refused(Arena *arena, const char *elf, const char *path, const char *cause)
{
    ToolRun run = run_tool(arena, "profile %s --trace %s", elf, path);
    assert_int_equal(run.status, 2);
    assert_contains(run.err, cause);
    assert_string_equal(run.out, "");
}

static void the_last_events_are_not_those_of_waiting_tasks(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = profile_program(arena, "kernel.c", "ibex", "", NULL);
    const char *path = record(arena, elf, "-t ibex --level instructions --last 2");
    json_t *report = run_tool_json(arena, 0, "profile %s --trace %s", elf, path);
    assert_true(json_integer_at(report, "totals.cycles") >= 2);
    json_t *functions = json_at(report, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++)
        assert_true(json_integer_at(json_array_get(functions, i), "inclusive") > 0);
}

static void a_wrong_or_cut_trace_is_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = kernel(arena);
    const char *path = record(arena, elf, RUN);
    assert_refused(arena, profile_program(arena, "calls.c", "ibex", "", NULL), path,
                   "of another program");
    assert_refused(arena, elf, elf, "not a cyclebound trace");
    assert_refused(arena, elf, "missing.trace", "cannot read");
    assert_refused(arena, elf, scratch_file(arena, "new.trace", "cyclebound-trace 2\n"),
                   "another version");
    size_t size = 0;
    const char *bytes = read_bytes(arena, path, &size);
    assert_true(g_file_set_contents(path, bytes, (gssize)size - 1, NULL));
    assert_refused(arena, elf, path, "cut off");
}

static void no_damage_breaks_the_nesting_of_calls(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = profile_program(arena, "calls.c", "ibex", "", NULL);
    const char *path = record(arena, elf, "-t ibex --level flow");
    const Image *image = test_load_image(arena, elf);
    size_t size = 0;
    const char *good = read_bytes(arena, path, &size);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int refused = 0;
    for (int trial = 0; trial < 200; trial++) {
        g_autoptr(Arena) scratch = arena_new();
        char *bytes = ARENA_COPY(scratch, char, good, size);
        bytes[g_rand_int_range(random, 0, (gint32)size)] = (char)g_rand_int(random);
        assert_true(g_file_set_contents_full(path, bytes, (gssize)size, 0, 0644, NULL));
        Diag *diag = diag_new(scratch);
        TraceReader *reader = trace_reader_open(scratch, path, image, diag);
        CallProfile calls;
        bool played =
            reader &&
            trace_reader_play(reader, calls_sink(scratch, trace_reader_info(reader), &calls), diag);
        assert_true(played ? calls.root != NULL : diag_has(diag, DIAG_BAD_INPUT));
        refused += !played;
    }
    assert_true(refused > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_level_replays_its_views_exactly),
        cmocka_unit_test(a_trace_of_instructions_is_compact_and_can_be_reduced),
        cmocka_unit_test(only_the_first_or_last_events_are_kept),
        cmocka_unit_test(the_last_events_are_not_those_of_waiting_tasks),
        cmocka_unit_test(a_wrong_or_cut_trace_is_refused),
        cmocka_unit_test(no_damage_breaks_the_nesting_of_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
