/* What all commands share: help, usage errors, and the writing of files. */
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/version.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define TOOL BUILD_DIR "/cyclebound"
#define FIR "tests/reference/elf/fir.rv32im-O2.elf"
#define PROFILE "profile " FIR " --target ibex"

static int files_beside(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    int count = 0;
    while (g_dir_read_name(listing))
        count++;
    return count;
}

static void every_command_has_help_with_an_example(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(run_tool(arena, "--version").out, "cyclebound " CYCLEBOUND_VERSION "\n");
    ToolRun overview = run_tool(arena, "--help");
    assert_int_equal(overview.status, 0);
    g_auto(GStrv) lines = g_strsplit(strstr(overview.out, "Commands:\n"), "\n", -1);
    assert_true(*lines[1]);
    for (char **line = lines + 1; **line; line++) {
        const char *name = g_strdelimit(g_strchug(*line), " ", '\0');
        ToolRun help = run_tool(arena, "%s --help", name);
        assert_int_equal(help.status, 0);
        assert_contains(help.out, arena_printf(arena, "Example:\n  cyclebound %s", name));
        assert_string_equal(run_tool(arena, "help %s", name).out, help.out);
    }
}

static void wrong_usage_names_the_cause_and_a_remedy(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const cases[][2] = {
        { "", "Usage: cyclebound COMMAND" },
        { "profiel", "error: 'profiel' is not a command\n  did you mean 'profile'?\n" },
        { "profile", "error: no ELF file is named\n  usage: cyclebound profile ELF" },
        { "profile " FIR, "no target is named\n  add --target with an XML file or one of: " },
        { PROFILE " extra", "unexpected argument 'extra'" },
        { PROFILE " --fromat=csv", "unknown option --fromat=csv\n  did you mean '--format'?" },
        { PROFILE " --format", "missing argument for --format" },
        { PROFILE " --format pdf", "--format cannot be 'pdf'\n  choose text, json" },
        { PROFILE " --rows -1", "--rows needs a whole number" },
        { PROFILE " --rows 2e19", "--rows needs a whole number" },
        { PROFILE " --rows 1.25e1", "--rows needs a whole number" },
        { PROFILE " --rows 1.5e10", "--rows 1.5e10 is too large" },
        { PROFILE " --rows 1e10", "--rows 1e10 is too large" },
        { "profile 'a\033[2J' -t ibex", "a\\x1b[2J: error: " },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ToolRun run = run_tool(arena, "%s", cases[i][0]);
        assert_contains(run.err, cases[i][1]);
        assert_int_equal(run.status, 2);
        assert_string_equal(run.out, "");
    }
}

static void a_file_is_replaced_through_its_link_and_keeps_its_mode(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_file(arena, "résumé 1.txt", "old");
    const char *link = arena_printf(arena, "%s.link", path);
    assert_int_equal(g_chmod(path, 0600), 0);
    assert_int_equal(symlink("résumé 1.txt", link), 0);
    assert_string_equal(run_tool(arena, PROFILE " -o '%s'", link).out, "");
    assert_string_equal(file_contents(arena, path), run_tool(arena, PROFILE).out);
    GStatBuf status;
    assert_int_equal(g_stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(files_beside(path), 2);
}

static void a_failure_leaves_the_old_file(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_file(arena, "report", "old");
    assert_int_equal(run_tool(arena, PROFILE " --record %s --sort nothing", path).status, 2);
    /* Under `make coverage` the limit would cut short the counts of all tests. */
    ToolRun limited =
        run_command(arena,
                    "env GCOV_PREFIX=/dev/null sh -c \"trap '' XFSZ; ulimit -f 1; " TOOL " " PROFILE
                    " -v code --format csv -o %s\"",
                    path);
    assert_int_equal(limited.status, 2);
    assert_contains(limited.err, "report: error: cannot write this file: File too large");
    assert_string_equal(file_contents(arena, path), "old");
    assert_int_equal(files_beside(path), 1);

    assert_contains(run_tool(arena, PROFILE " -o %s/below", path).err, "cannot write this file");
    const char *copy = scratch_path(arena, "copy.elf");
    run_command(arena, "cp " FIR " %s", copy);
    assert_contains(run_tool(arena, "profile %s -t ibex -o %s", copy, copy).err,
                    "would replace this input");
    assert_int_equal(run_command(arena, "cmp " FIR " %s", copy).status, 0);
}

static void an_output_replaces_no_other_file_of_the_command(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        { "analyze -t ibex -e task", "annotations", "<flowfacts/>" },
        { "analyze -e task", "target", "<target version='1' name='mine' extends='ibex'/>" },
        { "simulate -t ibex", "stimulus", "<stimulus version='1'/>" },
        { "validate -t ibex -e task", "measured", "9000" },
        { "profile", "samples", "0x10128" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *path = scratch_file(arena, "mine.xml", cases[i][2]);
        ToolRun run =
            run_tool(arena, "%s " FIR " --%s %s -o %s", cases[i][0], cases[i][1], path, path);
        assert_contains(run.err,
                        arena_printf(arena, "would replace the file of --%s", cases[i][1]));
        assert_int_equal(run.status, 2);
        assert_string_equal(file_contents(arena, path), cases[i][2]);
    }
    const char *both = scratch_path(arena, "both");
    assert_contains(run_tool(arena, PROFILE " --record %s -o %s", both, both).err, "two outputs");
    assert_int_equal(files_beside(both), 0);
}

static void a_full_disk_is_an_error_and_a_closed_pipe_is_not(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    ToolRun full = run_command(arena, "sh -c '" TOOL " " PROFILE " >/dev/full'");
    assert_int_equal(full.status, 2);
    assert_contains(full.err, "cannot write to standard output: No space left on device");

    static const char *const settings[] = { ":", "trap \"\" PIPE" };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        ToolRun closed = run_command(
            arena, "sh -c '%s; " TOOL " " PROFILE " -v listing --format csv | head -c 7'",
            settings[i]);
        assert_string_equal(closed.out, "retired");
        assert_string_equal(closed.err, "");
    }
}

/* Starts a run that never ends, and signals it once it has written part of its trace. */
static int signal_a_recording(Arena *arena, const char *path, int signal_number)
{
    Snippet endless = {
        .name = "endless.c",
        .source = "volatile int x;\n__attribute__((noipa)) void step(void) { x++; }\n"
                  "int main(void) { for (;;) step(); }\n",
    };
    const char *tool = TOOL;
    const char *arguments[] = { tool, "profile", snippet_build(arena, endless),
                                "-t", "ibex",    "--record",
                                path, NULL };
    GPid child = 0;
    assert_true(g_spawn_async(NULL, (char **)arguments, NULL,
                              G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                                  G_SPAWN_STDERR_TO_DEV_NULL,
                              NULL, NULL, &child, NULL));
    const char *probe = arena_printf(arena, "sh -c 'test -s %s.*'", path);
    while (run_command(arena, "%s", probe).status != 0)
        assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
    int status = 0;
    assert_int_equal(kill(child, signal_number), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status))
        assert_contains(run_tool(arena, "profile %s --trace %s", arguments[2], path).out, "step");
    return status;
}

static void ctrl_c_keeps_what_was_gathered_and_a_kill_leaves_nothing(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    /* A shell starts its background jobs with it ignored. */
    assert_true(signal(SIGINT, SIG_DFL) != SIG_ERR);
    const char *path = scratch_file(arena, "run.trace", "old");
    int status = signal_a_recording(arena, path, SIGTERM);
    assert_true(WIFSIGNALED(status));
    assert_string_equal(file_contents(arena, path), "old");
    assert_int_equal(files_beside(path), 1);

    status = signal_a_recording(arena, path, SIGINT);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 1);
    assert_int_equal(files_beside(path), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_help_with_an_example),
        cmocka_unit_test(wrong_usage_names_the_cause_and_a_remedy),
        cmocka_unit_test(a_file_is_replaced_through_its_link_and_keeps_its_mode),
        cmocka_unit_test(a_failure_leaves_the_old_file),
        cmocka_unit_test(an_output_replaces_no_other_file_of_the_command),
        cmocka_unit_test(a_full_disk_is_an_error_and_a_closed_pipe_is_not),
        cmocka_unit_test(ctrl_c_keeps_what_was_gathered_and_a_kill_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
