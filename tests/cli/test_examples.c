/* Runs each example in --help, as it stands there. */
#include <stdbool.h>

#include "support/test.h"
#include "support/tool.h"

static void must_succeed(Arena *arena, const char *folder, const char *line)
{
    g_autofree char *tools = g_canonicalize_filename(BUILD_DIR, NULL);
    const char *script =
        scratch_file(arena, "line.sh",
                     arena_printf(arena, "PATH='%s':$PATH\ncd '%s'\n%s\n", tools, folder, line));
    const ToolRun run = run_command(arena, "bash -eo pipefail %s", script);
    if (run.status != 0)
        fail_msg("%s\nexits with %d:\n%s%s", line, run.status, run.out, run.err);
}

static void run_examples(Arena *arena, const char *folder, const char *command)
{
    const char *help = run_tool(arena, "%s --help", command).out;
    g_auto(GStrv) lines = g_strsplit(strstr(help, "Example:\n"), "\n", -1);
    assert_true(*lines[1]);
    for (char **line = lines + 1; **line; line++) {
        const bool arm = g_regex_match_simple("cortex-m|stm32|all-handlers", *line, 0, 0);
        must_succeed(arena, arena_printf(arena, "%s/%s", folder, arm ? "arm" : "rv32"), *line);
    }
}

static void every_example_works(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = scratch_path(arena, "examples");
    must_succeed(arena, ".", arena_printf(arena, "tests/cli/examples/prepare.sh %s", folder));
    run_examples(arena, folder, "");
    g_auto(GStrv) commands = g_strsplit(run_tool(arena, "--complete ''").out, "\n", -1);
    assert_true(g_strv_length(commands) > 10);
    for (char **command = commands; **command; command++)
        run_examples(arena, folder, *command);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_example_works) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
