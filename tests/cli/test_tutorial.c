/* Follows docs/tutorial.md. Each `sh` block is run, in a copy of the example. Each line of a `text`
 * block must then be in its output, but for figures and spacing; an `xml` block is saved under the
 * name in its first line. */
#include "support/test.h"
#include "support/tool.h"

static const char *without_figures(Arena *arena, const char *text)
{
    g_autoptr(GRegex) figures = g_regex_new("[\\s\\d.,]+", 0, 0, NULL);
    return arena_adopt(arena, g_regex_replace_literal(figures, text, -1, 0, " ", 0, NULL), g_free);
}

static void save(Arena *arena, const char *folder, const char *xml)
{
    g_auto(GStrv) words = g_strsplit(xml, " ", 3);
    assert_string_equal(words[0], "<!--");
    assert_true(g_file_set_contents(arena_printf(arena, "%s/%s", folder, words[1]), xml, -1, NULL));
}

/* A block that is meant to fail says so in a comment. */
static const char *run_block(Arena *arena, const char *folder, const char *commands)
{
    g_autofree char *tools = g_canonicalize_filename(BUILD_DIR, NULL);
    const char *script =
        scratch_file(arena, "block.sh",
                     arena_printf(arena, "PATH='%s':$PATH\ncd '%s'\n%s", tools, folder, commands));
    const ToolRun run = run_command(arena, "sh -e %s", script);
    const char *comment = strstr(commands, "# exits with ");
    if (run.status != (comment ? comment[strlen("# exits with ")] - '0' : 0))
        fail_msg("%sexits with %d:\n%s", commands, run.status, run.err);
    return without_figures(arena, arena_printf(arena, "%s%s", run.out, run.err));
}

static void its_commands_give_what_it_shows(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = scratch_path(arena, "pump");
    assert_int_equal(run_command(arena, "cp -r examples/pump %s", folder).status, 0);
    g_auto(GStrv) parts = g_strsplit(file_contents(arena, "docs/tutorial.md"), "```", -1);
    const char *output = "";
    for (guint i = 1; i < g_strv_length(parts); i += 2) {
        const char *body = strchr(parts[i], '\n') + 1;
        if (g_str_has_prefix(parts[i], "xml\n")) {
            save(arena, folder, body);
        } else if (g_str_has_prefix(parts[i], "sh\n")) {
            output = run_block(arena, folder, body);
        } else {
            g_auto(GStrv) lines = g_strsplit(body, "\n", -1);
            for (char **line = lines; *line; line++)
                assert_contains(output, g_strstrip((char *)without_figures(arena, *line)));
        }
    }
    assert_true(g_file_test(arena_printf(arena, "%s/pump.cert", folder), G_FILE_TEST_IS_REGULAR));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_commands_give_what_it_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
