/* The program behind `make bench`. */
#include <glib/gstdio.h>

#include "support/test.h"
#include "support/tool.h"

#define BENCH BUILD_DIR "/bench "
#define ELF(name) " tests/reference/elf/" name ".elf"

static void assert_matches(const char *text, const char *pattern)
{
    if (!g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0))
        fail_msg("'%s' is not in:\n%s", pattern, text);
}

static void it_reports_each_program_and_their_sums(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const ToolRun run =
        run_command(arena, BENCH BUILD_DIR "/cyclebound task ibex" ELF("fir.rv32im-O2")
                               ELF("listwalk.rv32im-O2") ELF("fir.m3-O2"));
    assert_int_equal(run.status, 0);
    assert_matches(run.out,
                   "^  fir.rv32im-O2.elf +([\\d,]+) +\\1 +1.00 +\\d+\\.\\d\\d +\\d+ +\\d+$");
    assert_matches(run.out, "^  listwalk.rv32im-O2.elf .* needs annotations$");
    assert_contains(run.out, "Bounded unaided  1 of 2\n  WCET / slowest   1.000 ");
    assert_contains(run.out,
                    "Skipped          1, the first being tests/reference/elf/fir.m3-O2.elf");
}

static void it_fails_on_a_bound_that_is_too_low(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *tool = scratch_file(
        arena, "tool", "#!/bin/sh\necho '{\"entries\": [{\"bcet\": 1, \"wcet\": 9}]}'\n");
    assert_int_equal(g_chmod(tool, 0700), 0);
    const ToolRun run = run_command(arena, BENCH "%s task ibex" ELF("fir.rv32im-O2"), tool);
    assert_int_equal(run.status, 1);
    assert_contains(run.out, "OUTSIDE ITS BOUNDS");
    assert_int_equal(run_command(arena, BENCH "%s task ibex docs", tool).status, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reports_each_program_and_their_sums),
        cmocka_unit_test(it_fails_on_a_bound_that_is_too_low),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
