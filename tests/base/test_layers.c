/* Holds the tree to the table of folders in docs/architecture.md. */
#include "support/test.h"
#include "support/tool.h"

static char **lines_of(Arena *arena, const char *text)
{
    char **lines = g_strsplit(g_strchomp(arena_strdup(arena, text)), "\n", -1);
    return arena_adopt(arena, lines, (GDestroyNotify)g_strfreev);
}

/* The names in the table's first column, in their order. */
static GPtrArray *documented_folders(Arena *arena)
{
    GPtrArray *folders = arena_ptr_array(arena);
    for (char **line = lines_of(arena, file_contents(arena, "docs/architecture.md")); *line;
         line++) {
        if (!g_str_has_prefix(*line, "| `"))
            continue;
        g_auto(GStrv) parts = g_strsplit(g_strdelimit(*line + 1, "|", '\0'), "`", -1);
        for (guint i = 1; i < g_strv_length(parts); i += 2)
            g_ptr_array_add(folders, arena_strdup(arena, parts[i]));
    }
    return folders;
}

static guint rank(GPtrArray *folders, const char *path)
{
    g_autofree char *folder = g_strndup(path, strcspn(path, "/"));
    guint index = 0;
    if (!g_ptr_array_find_with_equal_func(folders, folder, g_str_equal, &index))
        fail_msg("docs/architecture.md lacks the folder of %s", path);
    return index;
}

/* Each match in src, as "FOLDER/FILE:MATCH". There must be one. */
static char **matches(Arena *arena, const char *pattern)
{
    const ToolRun run = run_command(arena, "sh -c 'cd src && grep -roE \"$0\" *' '%s'", pattern);
    assert_int_equal(run.status, 0);
    return lines_of(arena, run.out);
}

static void includes_point_towards_base(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    GPtrArray *folders = documented_folders(arena);
    for (guint i = 0; i < folders->len; i++)
        assert_true(g_file_test(arena_printf(arena, "src/%s", (char *)folders->pdata[i]),
                                G_FILE_TEST_IS_DIR));
    for (char **match = matches(arena, "^#include \".*\""); *match; match++)
        if (rank(folders, strchr(*match, '"') + 1) > rank(folders, *match))
            fail_msg("this points the wrong way: src/%s", *match);
}

static void libraries_and_printing_stay_in_their_folders(void **state G_GNUC_UNUSED)
{
    static const char *const rules[][2] = {
        { "<(libelf|gelf|libdwarf|dwarf)\\.h>", "^image/" },
        { "<z3\\.h>", "^smt/" },
        { "<glpk\\.h>", "^ilp/" },
        { "\\<(printf|puts|putchar|perror|g_print|g_printerr)\\(|\\<std(out|err)\\>",
          "^(report|cli)/" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        for (char **match = matches(arena, rules[i][0]); *match; match++)
            if (!g_regex_match_simple(rules[i][1], *match, 0, 0))
                fail_msg("this belongs in %s: src/%s", rules[i][1], *match);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(includes_point_towards_base),
        cmocka_unit_test(libraries_and_printing_stay_in_their_folders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
