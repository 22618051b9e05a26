/* A table as text, CSV and JSON. */
#include <inttypes.h>
#include <string.h>

#include "base/count.h"
#include "report/table_cells.h"
#include "report/text.h"

/* ---- Text ---- */

typedef struct {
    size_t width; /* 0 for a column that is left out */
    bool numeric;
} Layout;

static const char *shown_ratio(Arena *arena, double ratio)
{
    const char *digits = arena_printf(arena, "%.2f", ratio);
    if (!(ratio >= 0 && ratio < (double)INT64_MAX))
        return digits;
    char *fraction = NULL;
    const char *whole = text_count(arena, g_ascii_strtoull(digits, &fraction, 10));
    return arena_printf(arena, "%s%s", whole, fraction);
}

static const char *shown_cell(Arena *arena, const Cell *cell)
{
    switch (cell->unshown ? CELL_NONE : cell->kind) {
    case CELL_TEXT:
        return text_safe(arena, cell->text);
    case CELL_ADDRESS:
        return arena_printf(arena, "0x%08" PRIx64, cell->count);
    case CELL_FLAG:
        return cell->count ? "yes" : "no";
    case CELL_COUNT:
        return text_count(arena, cell->count);
    case CELL_INTEGER:
        if (cell->integer < 0)
            return arena_printf(arena, "-%s", text_count(arena, -(uint64_t)cell->integer));
        return text_count(arena, (uint64_t)cell->integer);
    case CELL_RATIO:
        return shown_ratio(arena, cell->real);
    case CELL_SHARE:
        return arena_printf(arena, "%.1f%%", 100 * cell->real);
    case CELL_NONE:
        break;
    }
    return "";
}

TableCell table_cell(Arena *arena, const Table *table, size_t row, size_t column)
{
    const Cell *cell = cell_at(table, row, column);
    const char *text = shown_cell(arena, cell);
    switch (cell->kind) {
    case CELL_TEXT:
        return (TableCell){ .text = text, .raw = cell->text };
    case CELL_ADDRESS:
        return (TableCell){ text, NULL, TABLE_ADDRESS, (double)cell->count };
    case CELL_COUNT:
        return (TableCell){ text, NULL, TABLE_NUMBER, (double)cell->count };
    case CELL_INTEGER:
        return (TableCell){ text, NULL, TABLE_NUMBER, (double)cell->integer };
    case CELL_RATIO:
        return (TableCell){ text, NULL, TABLE_NUMBER, cell->real };
    case CELL_SHARE:
        return (TableCell){ text, NULL, TABLE_SHARE, cell->real };
    case CELL_FLAG:
    case CELL_NONE:
        break;
    }
    return (TableCell){ .text = text };
}

static void write_text_row(FILE *out, const char *indent, const char *const *texts,
                           const Layout *layouts, size_t count)
{
    g_autoptr(GString) line = g_string_new(indent);
    for (size_t i = 0; i < count; i++) {
        if (layouts[i].width == 0)
            continue;
        int padding = (int)(layouts[i].width - text_width(texts[i]));
        int before = layouts[i].numeric ? padding : 0;
        g_string_append_printf(line, "%*s%s%*s  ", before, "", texts[i], padding - before, "");
    }
    fprintf(out, "%s\n", g_strchomp(line->str));
}

void table_write_text(const Table *table, FILE *out, const char *indent, size_t max_rows)
{
    g_autoptr(Arena) arena = arena_new();
    size_t columns = table->columns->len;
    size_t rows = MIN(table_row_count(table), max_rows);
    const char **texts = ARENA_NEW(arena, const char *, (rows + 1) * columns);
    Layout *layouts = ARENA_NEW(arena, Layout, columns);
    for (size_t column = 0; column < columns; column++) {
        if (!column_at(table, column)->title)
            continue;
        Layout *layout = &layouts[column];
        for (size_t row = 0; row < rows; row++) {
            const Cell *cell = cell_at(table, row, column);
            const char *text = texts[(row + 1) * columns + column] = shown_cell(arena, cell);
            layout->width = MAX(layout->width, text_width(text));
            layout->numeric |= cell->kind >= CELL_COUNT && cell->kind != CELL_NONE;
        }
        texts[column] = text_safe(arena, column_at(table, column)->title);
        if (layout->width > 0 || rows == 0)
            layout->width = MAX(layout->width, text_width(texts[column]));
    }
    for (size_t row = 0; row <= rows; row++)
        write_text_row(out, indent, &texts[row * columns], layouts, columns);
    if (rows < table->rows->len)
        fprintf(out, "%s... and %s more\n", indent, text_count(arena, table->rows->len - rows));
}

/* ---- CSV ---- */

static void write_csv_text(FILE *out, const char *text)
{
    g_autoptr(GString) field = g_string_new(NULL);
    text_append_safe(field, text);
    char first = field->str[strspn(field->str, " ")];
    if (first && strchr("=+-@", first))
        g_string_prepend_c(field, '\'');
    /* Where lists are separated by semicolons, an unquoted one would start a new cell. */
    const char *quote = strpbrk(field->str, "\",;") ? "\"" : "";
    g_string_replace(field, "\"", "\"\"", 0);
    fprintf(out, "%s%s%s", quote, field->str, quote);
}

static void write_csv_cell(FILE *out, const Cell *cell)
{
    switch (cell->kind) {
    case CELL_TEXT:
        write_csv_text(out, cell->text);
        break;
    case CELL_ADDRESS:
        fprintf(out, "0x%08" PRIx64, cell->count);
        break;
    case CELL_FLAG:
        fputs(cell->count ? "true" : "false", out);
        break;
    case CELL_COUNT:
        if (cell->count != COUNT_UNBOUNDED)
            fprintf(out, "%" PRIu64, cell->count);
        break;
    case CELL_INTEGER:
        fprintf(out, "%" PRId64, cell->integer);
        break;
    case CELL_RATIO:
    case CELL_SHARE:
        fprintf(out, "%.10g", cell->real);
        break;
    case CELL_NONE:
        break;
    }
}

/* The heading if `cells` is NULL. */
static void write_csv_row(const Table *table, FILE *out, const Cell *cells)
{
    const char *separator = "";
    for (size_t column = 0; column < table->columns->len; column++) {
        const char *key = column_at(table, column)->key;
        if (!key)
            continue;
        fputs(separator, out);
        separator = ",";
        if (cells)
            write_csv_cell(out, &cells[column]);
        else
            write_csv_text(out, key);
    }
    fputc('\n', out);
}

void table_write_csv(const Table *table, FILE *out)
{
    write_csv_row(table, out, NULL);
    for (size_t row = 0; row < table_row_count(table); row++)
        write_csv_row(table, out, cell_at(table, row, 0));
}

/* ---- JSON ---- */

static json_t *cell_json(const Cell *cell)
{
    switch (cell->kind) {
    case CELL_TEXT:
        return json_text(cell->text);
    case CELL_ADDRESS:
        return json_address(cell->count);
    case CELL_FLAG:
        return json_boolean(cell->count);
    case CELL_COUNT:
        return json_count(cell->count);
    case CELL_INTEGER:
        return json_integer(cell->integer);
    case CELL_RATIO:
    case CELL_SHARE:
        return json_fraction(cell->real);
    case CELL_NONE:
        break;
    }
    return json_null();
}

json_t *table_json(const Table *table)
{
    json_t *rows = json_array();
    for (size_t row = 0; row < table_row_count(table); row++) {
        json_t *object = json_object();
        for (size_t column = 0; column < table->columns->len; column++) {
            const char *key = column_at(table, column)->key;
            if (key)
                json_object_set_new(object, key, cell_json(cell_at(table, row, column)));
        }
        json_array_append_new(rows, object);
    }
    return rows;
}
