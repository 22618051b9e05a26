#include "support/tsv.h"

#include "support/test.h"

struct Tsv {
    GPtrArray *lines; /* each a vector of cells */
};

const Tsv *tsv_read(Arena *arena, const char *path)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        fail_msg("cannot read %s", path);
    Tsv *table = ARENA_NEW(arena, Tsv, 1);
    table->lines = arena_adopt(arena, g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                               (GDestroyNotify)g_ptr_array_unref);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            g_ptr_array_add(table->lines, g_strsplit(*line, "\t", -1));
    assert_true(table->lines->len > 1);
    return table;
}

size_t tsv_row_count(const Tsv *table)
{
    return table->lines->len - 1;
}

const char *tsv_text(const Tsv *table, size_t row, const char *column)
{
    assert_true(row < tsv_row_count(table));
    char **names = g_ptr_array_index(table->lines, 0);
    char **cells = g_ptr_array_index(table->lines, row + 1);
    for (size_t i = 0; names[i] && cells[i]; i++)
        if (strcmp(names[i], column) == 0)
            return cells[i];
    fail_msg("row %zu has no column '%s'", row, column);
    return "";
}

static uint64_t parse_cell(const char *text)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &number, NULL))
        fail_msg("'%s' is not a number", text);
    return number;
}

uint64_t tsv_number(const Tsv *table, size_t row, const char *column)
{
    return parse_cell(tsv_text(table, row, column));
}

const uint64_t *tsv_numbers(const Tsv *table, Arena *arena, size_t row, const char *column,
                            size_t *count)
{
    g_auto(GStrv) items = g_strsplit(tsv_text(table, row, column), ",", -1);
    *count = g_strv_length(items);
    uint64_t *numbers = ARENA_NEW(arena, uint64_t, *count);
    for (size_t i = 0; i < *count; i++)
        numbers[i] = parse_cell(items[i]);
    return numbers;
}
