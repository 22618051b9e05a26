/* What a stranger gets: the installed files, the man page, completion and the Debian package. */
#include "base/version.h"
#include "support/test.h"
#include "support/tool.h"

#define MAKE "make -s BUILD=" BUILD_DIR
#define BUBBLE "tests/reference/elf/bubble.rv32im-O2.elf"

static const char *succeed(ToolRun run)
{
    if (run.status != 0)
        fail_msg("exit status %d: %s", run.status, run.err);
    return run.out;
}

static const char *absolute(Arena *arena, const char *path)
{
    return arena_adopt(arena, g_canonicalize_filename(path, NULL), g_free);
}

static void assert_does_its_job(Arena *arena, const char *program)
{
    assert_contains(succeed(run_command(arena, "env -C / '%s' validate '%s' -t ibex -e task",
                                        program, absolute(arena, BUBBLE))),
                    "11,938");
}

static void assert_page_has_every_option(Arena *arena, const char *page)
{
    const ToolRun shown = run_command(arena, "groff -man -ww -Tascii -P-cbou '%s'", page);
    assert_string_equal(shown.err, "");
    g_auto(GStrv) commands = g_strsplit(run_tool(arena, "--complete ''").out, "\n", -1);
    assert_true(g_strv_length(commands) > 7);
    for (char **command = commands; **command; command++) {
        const char *part = strstr(shown.out, arena_printf(arena, "\n   %s\n", *command));
        assert_non_null(part);
        const char *example = strstr(part, "Example:");
        assert_non_null(example);
        assert_contains(example, arena_printf(arena, "cyclebound %s", *command));
        const char *options = arena_printf(arena, "%.*s", (int)(example - part), part);
        g_auto(GStrv) names =
            g_strsplit(run_tool(arena, "--complete %s --", *command).out, "\n", -1);
        assert_true(g_strv_contains((const char *const *)names, "--help"));
        for (char **name = names; **name; name++)
            if (!g_regex_match_simple(arena_printf(arena, "^ {7}(-., )?%s( |$)", *name), options,
                                      G_REGEX_MULTILINE, 0))
                fail_msg("the man page lacks %s %s", *command, *name);
    }
}

static void it_installs_and_uninstalls(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *stage = absolute(arena, scratch_path(arena, "a stage"));
    const char *places = arena_printf(arena, "DESTDIR='%s' PREFIX='/opt/my tools'", stage);
    const char *prefix = arena_printf(arena, "%s/opt/my tools", stage);
    succeed(run_command(arena, MAKE " install %s", places));
    assert_does_its_job(arena, arena_printf(arena, "%s/bin/cyclebound", prefix));
    assert_page_has_every_option(arena,
                                 arena_printf(arena, "%s/share/man/man1/cyclebound.1", prefix));
    const char *own = arena_printf(arena, "%s/share/cyclebound/runtime/mine.c", prefix);
    assert_true(g_file_set_contents(own, "", 0, NULL));

    succeed(run_command(arena, MAKE " uninstall %s", places));
    assert_string_equal(succeed(run_command(arena, "find '%s' ! -type d", stage)),
                        arena_printf(arena, "%s\n", own));
    succeed(run_command(arena, "rm -r '%s'", stage));
}

static void the_package_holds_a_program_that_runs(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    char *package = g_strchomp(arena_strdup(arena, succeed(run_command(arena, MAKE " deb"))));
    const char *fields = succeed(run_command(arena, "dpkg-deb --field '%s'", package));
    assert_contains(fields, "Version: " CYCLEBOUND_VERSION "\n");
    assert_contains(fields, "libglpk");
    const char *root = absolute(arena, scratch_path(arena, "root"));
    succeed(run_command(arena, "dpkg-deb --extract '%s' '%s'", package, root));
    assert_does_its_job(arena, arena_printf(arena, "%s/usr/bin/cyclebound", root));
    assert_true(
        g_file_test(arena_printf(arena, "%s/usr/share/doc/cyclebound/docs/install.md", root),
                    G_FILE_TEST_IS_REGULAR));
    succeed(run_command(arena, "rm -r '%s'", root));
}

static void words_are_completed(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "an", "analyze\nannotate\n" },
        { "help sim", "simulate\n" },
        { "--v", "--version\n" },
        { "simulate --me", "--measure\n" },
        { "simulate -t ibex", "ibex\nibex-maxperf\n" },
        { "targets stm32f1", "stm32f103\n" },
        { "analyze --target=vex", "--target=vexriscv\n" },
        { "analyze -t ibex " BUBBLE " --entry task_c", "task_checksum\n" },
        { "analyze Makefile --entry ''", "" },
        { "profile --view co", "code\ncoverage\ncounterpoints\n" },
        { "profile --level ''", "calls\nflow\ninstructions\n" },
        { "profile --format c", "csv\ncallgrind\nchrome\n" },
        { "profile --output ''", "" },
        { "profile --inlined ''", "" },
        { "nonsense --", "" },
        { "", "" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(succeed(run_tool(arena, "--complete %s", cases[i][0])), cases[i][1]);

    const char *symbols = scratch_file(arena, "nm.txt", "1000 10 T f$(reboot)\n2000 10 T fine\n");
    assert_string_equal(run_tool(arena, "--complete profile %s --within f", symbols).out, "fine\n");
}

static void bash_is_given_the_choices(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "analyze --target hazard", "hazard3" },
        { "analyze --target = hazard", "hazard3" },
        { "simulate --format =", "text json csv html" },
        { "simulate --clock = 1MHz --meas", "--measure" },
    };
    g_autoptr(Arena) arena = arena_new();
    const char *script = scratch_file(arena, "try.sh",
                                      ". packaging/completion.bash\n"
                                      "COMP_WORDS=(\"$@\") COMP_CWORD=$(($# - 1))\n"
                                      "COMP_WORDBREAKS=' ='\n"
                                      "_cyclebound && printf %s \"${COMPREPLY[*]}\"\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(
            run_command(arena, "bash %s " BUILD_DIR "/cyclebound %s", script, cases[i][0]).out,
            cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_installs_and_uninstalls),
        cmocka_unit_test(the_package_holds_a_program_that_runs),
        cmocka_unit_test(words_are_completed),
        cmocka_unit_test(bash_is_given_the_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
