#include "report/table.h"

#include <assert.h>
#include <string.h>

#include "report/table_cells.h"

Table *table_new(Arena *arena, const TableColumn *columns, size_t count)
{
    Table *table = ARENA_NEW(arena, Table, 1);
    table->arena = arena;
    table->columns = arena_array(arena, sizeof(TableColumn));
    table->rows = arena_ptr_array(arena);
    g_array_append_vals(table->columns, columns, (guint)count);
    return table;
}

void table_add_column(Table *table, TableColumn column)
{
    assert(table->rows->len == 0);
    g_array_append_val(table->columns, column);
}

void table_set_title(Table *table, const char *key, const char *title)
{
    for (size_t column = 0; column < table->columns->len; column++)
        if (g_strcmp0(column_at(table, column)->key, key) == 0)
            g_array_index(table->columns, TableColumn, column).title = title;
}

static void add_cell(Table *table, Cell cell)
{
    if (table->next_column == 0)
        g_ptr_array_add(table->rows, ARENA_NEW(table->arena, Cell, table->columns->len));
    *cell_at(table, table->rows->len - 1, table->next_column) = cell;
    table->next_column = (table->next_column + 1) % table->columns->len;
}

void table_none(Table *table)
{
    add_cell(table, (Cell){ .kind = CELL_NONE });
}

void table_text(Table *table, const char *text)
{
    if (text)
        add_cell(table, (Cell){ CELL_TEXT, .text = arena_strdup(table->arena, text) });
    else
        table_none(table);
}

void table_printf(Table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    table_text(table, text);
}

void table_count(Table *table, uint64_t count)
{
    add_cell(table, (Cell){ CELL_COUNT, .count = count });
}

void table_sparse_count(Table *table, uint64_t count)
{
    add_cell(table, (Cell){ CELL_COUNT, count == 0, .count = count });
}

void table_integer(Table *table, int64_t value)
{
    add_cell(table, (Cell){ CELL_INTEGER, .integer = value });
}

void table_address(Table *table, uint64_t address)
{
    add_cell(table, (Cell){ CELL_ADDRESS, .count = address });
}

void table_flag(Table *table, bool value)
{
    add_cell(table, (Cell){ CELL_FLAG, .count = value });
}

static void add_quotient(Table *table, CellKind kind, double part, double whole)
{
    if (whole == 0)
        table_none(table);
    else
        add_cell(table, (Cell){ kind, .real = part / whole });
}

void table_ratio(Table *table, double part, double whole)
{
    add_quotient(table, CELL_RATIO, part, whole);
}

void table_share(Table *table, double part, double whole)
{
    add_quotient(table, CELL_SHARE, part, whole);
}

const TableColumn *table_columns(const Table *table, size_t *count)
{
    *count = table->columns->len;
    return column_at(table, 0);
}

size_t table_row_count(const Table *table)
{
    assert(table->next_column == 0);
    return table->rows->len;
}

/* ---- Order ---- */

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
    size_t column;
    bool counts_rise;
} SortKey;

static int compare_rows(const void *left, const void *right, void *context)
{
    const SortKey *key = context;
    const Cell *a = *(const Cell *const *)left + key->column;
    const Cell *b = *(const Cell *const *)right + key->column;
    if (a->kind != b->kind)
        return ORDER(a->kind, b->kind);
    switch (a->kind) {
    case CELL_TEXT:
        return strcmp(a->text, b->text);
    case CELL_ADDRESS:
        return ORDER(a->count, b->count);
    case CELL_FLAG:
    case CELL_COUNT:
        return key->counts_rise ? ORDER(a->count, b->count) : ORDER(b->count, a->count);
    case CELL_INTEGER:
        return ORDER(b->integer, a->integer);
    case CELL_RATIO:
    case CELL_SHARE:
        return ORDER(b->real, a->real);
    case CELL_NONE:
        break;
    }
    return 0;
}

static bool sort_by(Table *table, const char *key, bool counts_rise)
{
    for (size_t column = 0; column < table->columns->len; column++) {
        const char *own = column_at(table, column)->key;
        if (own && g_ascii_strcasecmp(own, key) == 0) {
            g_ptr_array_sort_with_data(table->rows, compare_rows,
                                       &(SortKey){ column, counts_rise });
            return true;
        }
    }
    return false;
}

bool table_sort(Table *table, const char *key)
{
    if (g_ascii_strcasecmp(key, "line") != 0 && g_ascii_strcasecmp(key, "file") != 0)
        return sort_by(table, key, false);
    const bool has_lines = sort_by(table, "line", true);
    return sort_by(table, "file", false) || has_lines;
}

const char *table_keys(const Table *table)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    for (size_t column = 0; column < table->columns->len; column++) {
        const char *key = column_at(table, column)->key;
        if (key)
            g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", key);
    }
    return arena_strdup(table->arena, keys->str);
}

void table_truncate(Table *table, size_t count)
{
    if (count < table_row_count(table))
        g_ptr_array_set_size(table->rows, (gint)count);
}
