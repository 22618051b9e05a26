/* Comparing builds, holding them to budgets, and the fragments that do so in a user's build. */
#include "support/profiles.h"
#include "support/test.h"

#define SOURCE                                                                                     \
    "volatile int sink;\n"                                                                         \
    "__attribute__((noipa)) void same(void) { sink = 1; }\n"                                       \
    "__attribute__((noipa)) void fill(void) { for (int i = 0; i < %d; i++) sink = i; }\n"          \
    "__attribute__((noipa)) void %s(int n) { while (n--) sink = n; }\n"

static const char *source_of(Arena *arena, int passes)
{
    return arena_printf(arena, SOURCE, passes, passes == 100 ? "before" : "after");
}

static const char *elf_of(Arena *arena, int passes)
{
    return snippet_build(arena, (Snippet){ .name = "work.c", .source = source_of(arena, passes) });
}

static void changes_are_listed_by_function(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *changes = json_at(
        run_tool_json(arena, 0, "diff %s %s -t ibex", elf_of(arena, 100), elf_of(arena, 110)),
        "changes");
    json_t *pass =
        run_tool_json(arena, 0, "estimate %s -t ibex -e fill --listing", elf_of(arena, 100));
    assert_int_equal(json_array_size(changes), 3);
    assert_string_equal(json_string_at(changes, "0.name"), "fill");
    assert_int_equal(json_integer_at(changes, "0.cycles_change"),
                     10 * json_integer_at(pass, "listings.0.loops.0.most_per_pass"));
    assert_string_equal(json_string_at(row_where(changes, "name", "before"), "status"), "removed");
    assert_string_equal(json_string_at(row_where(changes, "name", "after"), "basis"), "formula");
}

static void growth_past_every_threshold_fails(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *options;
        int status;
    } cases[] = {
        { "--threshold 5%", 1 },
        { "--threshold 11%", 0 },
        { "--threshold 5% --threshold 500", 0 },
        { "--threshold 20", 1 },
        { "--threshold size=0", 0 },
        { "--threshold 5% --warn-only", 0 },
        { "--threshold 5x", 2 },
        { "--threshold time=5", 2 },
        { "--budget fill=100cycles", 1 },
    };
    g_autoptr(Arena) arena = arena_new();
    const char *old = elf_of(arena, 100);
    const char *new = elf_of(arena, 110);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (run_tool(arena, "diff %s %s -t ibex %s", old, new, cases[i].options).status !=
            cases[i].status)
            fail_msg("%s does not exit with %d", cases[i].options, cases[i].status);
    assert_contains(run_tool(arena, "diff %s %s -t ibex --threshold 5%%", old, new).err,
                    "work.c:3: warning: fill: its estimate grew from ");
    assert_int_equal(run_tool(arena, "diff %s %s -t ibex --threshold 0", new, old).status, 0);
}

static void saved_results_compare_like_with_like(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *old = elf_of(arena, 100);
    const char *new = elf_of(arena, 110);
    g_autoptr(GString) windows =
        g_string_new(run_tool(arena, "estimate %s -t ibex --format json", old).out);
    g_string_replace(g_string_prepend(windows, "\xef\xbb\xbf"), "\n", "\r\n", 0);
    assert_string_equal(
        run_tool(arena, "diff %s %s -t ibex", scratch_file(arena, "old.json", windows->str), new)
            .out,
        run_tool(arena, "diff %s %s -t ibex", old, new).out);

    const char *bound = scratch_file(
        arena, "bound.json", run_tool(arena, "analyze %s -t ibex -e fill --format json", old).out);
    assert_contains(run_tool(arena, "diff %s %s -t ibex", bound, new).err, "only bounds");
    assert_contains(
        run_tool(arena, "diff %s %s -t ibex -e fill --prove --threshold 5%%", bound, new).err,
        "fill: its WCET grew");
    const char *lost = scratch_file(arena, "lost.json",
                                    "{\"format\": 1, \"target\": \"ibex\", \"entries\": "
                                    "[{\"name\": \"fill\", \"wcet\": null}]}");
    assert_contains(run_tool(arena, "diff %s %s --threshold 900%%", bound, lost).err,
                    "fill no longer has a bound");
    assert_contains(
        run_tool(arena, "diff %s %s", bound, scratch_file(arena, "bad.json", "{\n[")).err,
        "bad.json:2: error");
    assert_int_equal(
        run_tool(arena, "diff %s %s", bound, scratch_file(arena, "other.json", "[1]")).status, 2);
}

static void budgets_come_out_as_warnings_at_the_function(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *estimate =
        arena_printf(arena, "estimate %s -t ibex --clock 1MHz", elf_of(arena, 100));
    ToolRun run = run_tool(arena, "%s --budget 'f*=100us' --budget same=100us", estimate);
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "work.c:3: warning: fill is over its budget of 100 cycles");
    assert_null(strstr(run.err, "same"));
    assert_contains(run_tool(arena, "%s --budget before=1ms", estimate).err, "with --param");
    assert_int_equal(run_tool(arena, "%s --budget before=1ms --param n=9", estimate).status, 0);
    assert_int_equal(run_tool(arena, "%s --budget fil=1ms", estimate).status, 2);
}

/* ---- integration/ ---- */

#define CC_FLAGS "-march=rv32im -mabi=ilp32 -O2 -g -nostdlib -Wl,-e,same"

/* In `folder`, with $ROOT the project's own. The flags of our own build are not for firmware. */
static ToolRun run_in(Arena *arena, const char *folder, const char *commands)
{
    g_autofree char *root = g_get_current_dir();
    g_autofree char *tool = g_canonicalize_filename(BUILD_DIR "/cyclebound", NULL);
    g_autofree char *script = g_shell_quote(commands);
    return run_command(
        arena, "env -u MAKEFLAGS -u CFLAGS -u LDFLAGS -C %s 'ROOT=%s' 'CYCLEBOUND=%s' sh -ec %s",
        folder, root, tool, script);
}

/* `first` builds the old source and keeps it for a baseline; `again` must pass, and then fail. */
static void assert_catches_growth(const char *file, const char *text, const char *first,
                                  const char *again)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *folder = g_path_get_dirname(scratch_file(arena, file, text));
    const char *source = arena_printf(arena, "%s/work.c", folder);
    assert_true(g_file_set_contents(source, source_of(arena, 100), -1, NULL));
    ToolRun run = run_in(arena, folder, arena_printf(arena, "%s; %s", first, again));
    if (run.status != 0)
        fail_msg("%s%s", run.out, run.err);
    assert_true(g_file_set_contents(source, source_of(arena, 110), -1, NULL));
    for (int attempt = 0; attempt < 2; attempt++) {
        run = run_in(arena, folder, again);
        assert_int_not_equal(run.status, 0);
        assert_contains(run.err, "work.c:3: warning: fill: its estimate grew");
    }
}

#define MAKEFILE "work.elf: work.c\n\triscv64-unknown-elf-gcc " CC_FLAGS " $< -o $@\n"

static void the_make_fragment_catches_growth(void **state G_GNUC_UNUSED)
{
    assert_catches_growth(
        "Makefile",
        MAKEFILE "CYCLEBOUND_FLAGS = --target ibex\ninclude $(ROOT)/integration/cyclebound.mk\n",
        "make work.costs.json; mv work.costs.json work.baseline.json", "make work.costs.json");
}

static void the_cmake_function_catches_growth(void **state G_GNUC_UNUSED)
{
    assert_catches_growth(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(work C)\n"
        "include($ENV{ROOT}/integration/Cyclebound.cmake)\nadd_executable(work work.c)\n"
        "cyclebound_estimate(work OPTIONS --target ibex BASELINE \"${OLD}\" THRESHOLDS 5%)\n",
        "cmake -B out -DCYCLEBOUND=\"$CYCLEBOUND\" -DCMAKE_SYSTEM_NAME=Generic "
        "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DCMAKE_C_COMPILER=riscv64-unknown-elf-gcc "
        "'-DCMAKE_C_FLAGS=" CC_FLAGS "'; cmake --build out; mv out/work.costs.json old.json; "
        "cmake -B out -DOLD=old.json",
        "cmake --build out");
}

static void the_ci_script_catches_growth(void **state G_GNUC_UNUSED)
{
    assert_catches_growth(
        "Makefile", MAKEFILE,
        "git init -q; git add .; git -c user.name=test -c user.email=test@example.org "
        "-c commit.gpgsign=false commit -qm First",
        "\"$ROOT/integration/ci.sh\" HEAD work.elf make --target ibex --threshold 5%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_are_listed_by_function),
        cmocka_unit_test(growth_past_every_threshold_fails),
        cmocka_unit_test(saved_results_compare_like_with_like),
        cmocka_unit_test(budgets_come_out_as_warnings_at_the_function),
        cmocka_unit_test(the_make_fragment_catches_growth),
        cmocka_unit_test(the_cmake_function_catches_growth),
        cmocka_unit_test(the_ci_script_catches_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
