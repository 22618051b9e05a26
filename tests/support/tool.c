#include "support/tool.h"

#include <glib/gstdio.h>
#include <sys/wait.h>

#include "support/test.h"

static ToolRun run_line(Arena *arena, const char *line)
{
    char *out = NULL;
    char *err = NULL;
    int status = 0;
    g_autoptr(GError) error = NULL;
    if (!g_spawn_command_line_sync(line, &out, &err, &status, &error))
        fail_msg("cannot run %s: %s", line, error->message);
    if (!WIFEXITED(status))
        fail_msg("%s ended by signal %d:\n%s", line, WTERMSIG(status), err);
    return (ToolRun){ WEXITSTATUS(status), arena_adopt(arena, out, g_free),
                      arena_adopt(arena, err, g_free) };
}

ToolRun run_command(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return run_line(arena, line);
}

ToolRun run_tool(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return run_command(arena, BUILD_DIR "/cyclebound %s", line);
}

static void release_json(void *json)
{
    json_decref(json);
}

json_t *run_tool_json(Arena *arena, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ToolRun run = run_tool(arena, "%s --format json", line);
    if (run.status != status)
        fail_msg("%s exited with %d, not %d:\n%s", line, run.status, status, run.err);
    json_error_t error;
    json_t *json = json_loads(run.out, JSON_REJECT_DUPLICATES, &error);
    if (!json)
        fail_msg("%s printed bad JSON: %s\n%s", line, error.text, run.out);
    return arena_adopt(arena, json, release_json);
}

json_t *json_at(json_t *root, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    json_t *value = root;
    for (char **step = steps; *step; step++) {
        value = json_is_array(value) ? json_array_get(value, g_ascii_strtoull(*step, NULL, 10))
                                     : json_object_get(value, *step);
        if (!value)
            fail_msg("the JSON has no '%s' of %s", *step, path);
    }
    return value;
}

int64_t json_integer_at(json_t *root, const char *path)
{
    if (!json_is_integer(json_at(root, path)))
        fail_msg("%s is not an integer", path);
    return json_integer_value(json_at(root, path));
}

const char *json_string_at(json_t *root, const char *path)
{
    if (!json_is_string(json_at(root, path)))
        fail_msg("%s is not a string", path);
    return json_string_value(json_at(root, path));
}

void remove_tree(void *path)
{
    g_autoptr(GDir) folder =
        g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(path, 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        remove_tree(inner);
    }
    (void)g_remove(path);
}

const char *scratch_path(Arena *arena, const char *name)
{
    char *folder = arena_strdup(arena, BUILD_DIR "/scratch-XXXXXX");
    assert_non_null(g_mkdtemp(folder));
    arena_adopt(arena, folder, remove_tree);
    return arena_printf(arena, "%s/%s", folder, name);
}

const char *scratch_file(Arena *arena, const char *name, const char *text)
{
    const char *path = scratch_path(arena, name);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
    return path;
}

const char *file_contents(Arena *arena, const char *path)
{
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        fail_msg("cannot read %s", path);
    return arena_adopt(arena, text, g_free);
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("expected '%s' in:\n%s", part, text ? text : "(null)");
}
