#include "image/source_text.h"

#include <string.h>

#include "base/file.h"

enum { MAX_SOURCE_BYTES = 64 << 20 };

struct SourceText {
    Arena *arena;
    const char *const *dirs;
    GHashTable *files; /* SourceFile to a GPtrArray of its lines */
};

const char *source_file_locate(Arena *arena, const SourceFile *file, const char *const *dirs)
{
    for (; dirs && *dirs; dirs++) {
        for (const char *tail = file->path; tail; tail = strchr(tail + 1, '/')) {
            g_autofree char *path = g_build_filename(*dirs, tail, NULL);
            if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
                return arena_strdup(arena, path);
            if (!*tail)
                break;
        }
    }
    return g_file_test(file->path, G_FILE_TEST_IS_REGULAR) ? file->path : NULL;
}

SourceText *source_text_new(Arena *arena, const char *const *dirs)
{
    SourceText *text = ARENA_NEW(arena, SourceText, 1);
    GHashTable *files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    *text =
        (SourceText){ arena, dirs, arena_adopt(arena, files, (GDestroyNotify)g_hash_table_unref) };
    return text;
}

static GPtrArray *read_lines(const SourceText *text, const SourceFile *file)
{
    g_autoptr(Arena) scratch = arena_new();
    const char *path = source_file_locate(scratch, file, text->dirs);
    const char *whole =
        path ? file_read_text(scratch, path, MAX_SOURCE_BYTES, diag_new(scratch)) : NULL;
    GPtrArray *lines = g_ptr_array_new();
    for (char *line = whole ? arena_strdup(text->arena, whole) : NULL; line;) {
        char *end = strchr(line, '\n');
        if (end)
            *end++ = '\0';
        g_ptr_array_add(lines, g_strchomp(line));
        line = end;
    }
    return lines;
}

const char *source_text_indented(SourceText *text, SourcePosition position)
{
    if (!position.file || position.line == 0)
        return NULL;
    GPtrArray *lines = g_hash_table_lookup(text->files, position.file);
    if (!lines) {
        lines = read_lines(text, position.file);
        g_hash_table_insert(text->files, (gpointer)position.file, lines);
    }
    return position.line <= lines->len ? g_ptr_array_index(lines, position.line - 1) : NULL;
}

const char *source_text_line(SourceText *text, SourcePosition position)
{
    const char *line = source_text_indented(text, position);
    return line ? g_strchug(g_strdelimit(arena_strdup(text->arena, line), "\t", ' ')) : NULL;
}
