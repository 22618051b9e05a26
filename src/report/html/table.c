#include "report/html/table.h"

#include <string.h>

#include "report/text.h"

enum { MAX_ROWS = 1000, PROSE_COLUMNS = 40 };

typedef struct {
    HtmlPage *page;
    const TableColumn *columns;
    size_t column_count;
    TableCell *cells; /* of the row in hand */
} Row;

typedef struct {
    bool shown, numeric, prose;
} Look;

static bool has_key(const Row *row, size_t column, const char *key)
{
    return column < row->column_count && g_strcmp0(row->columns[column].key, key) == 0;
}

/* From "file:line". */
static HtmlPlace stated_place(HtmlPage *page, const char *text)
{
    const char *colon = text ? strrchr(text, ':') : NULL;
    guint64 line = 0;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &line, NULL))
        return (HtmlPlace){ 0 };
    g_autofree char *path = g_strndup(text, (gsize)(colon - text));
    return html_file_place(page, path, (uint32_t)line);
}

static HtmlPlace place_of_row(const Row *row)
{
    for (size_t column = 0; column < row->column_count; column++) {
        const TableCell *cell = &row->cells[column];
        if (has_key(row, column, "file") && has_key(row, column + 1, "line") && cell->raw)
            return html_file_place(row->page, cell->raw, (uint32_t)cell[1].value);
    }
    return (HtmlPlace){ 0 };
}

static HtmlPlace place_of_cell(const Row *row, size_t column)
{
    static const char *const names[] = { "name", "function", "place", "from",
                                         "to",   "evicted",  "by",    NULL };
    const char *key = row->columns[column].key;
    const TableCell *cell = &row->cells[column];
    if (key ? has_key(row, column, "kind") : has_key(row, column + 1, "file"))
        return place_of_row(row);
    if (!key && has_key(row, column + 2, "annotation"))
        return stated_place(row->page, cell[2].raw);
    if (has_key(row, column, "stated_at"))
        return stated_place(row->page, cell->raw);
    if (cell->kind == TABLE_ADDRESS)
        return html_address_place(row->page, (uint64_t)cell->value);
    if (!key || !cell->raw || !g_strv_contains(names, key))
        return (HtmlPlace){ 0 };
    if (has_key(row, column + 1, "address") && cell[1].kind == TABLE_ADDRESS)
        return html_address_place(row->page, (uint64_t)cell[1].value);
    return html_named_place(row->page, cell->raw);
}

static const char *class_of(Look look)
{
    if (look.numeric)
        return "n";
    return look.prose ? "prose" : "t";
}

static void add_row(const Row *row, const Look *looks)
{
    html_add(row->page, "<tr>");
    for (size_t column = 0; column < row->column_count; column++) {
        const TableCell *cell = &row->cells[column];
        if (!looks[column].shown)
            continue;
        if (cell->kind == TABLE_SHARE)
            html_add(row->page, "<td class=\"n share\" style=\"--share:%.3f\">",
                     CLAMP(cell->value, 0, 1));
        else if (has_key(row, column + 1, "passed"))
            html_add(row->page, "<td class=\"result-%s\">", cell[1].text);
        else
            html_add(row->page, "<td class=\"%s\">", class_of(looks[column]));
        const HtmlPlace place = place_of_cell(row, column);
        if (place.kind != HTML_LINE || place.position.file)
            html_link(row->page, place, cell->text);
        else
            html_add(row->page, "%s", cell->text);
        html_add(row->page, "</td>");
    }
    html_add(row->page, "</tr>\n");
}

void html_table(HtmlPage *page, const char *heading, const Table *table)
{
    g_autoptr(Arena) arena = arena_new();
    const size_t all_rows = table_row_count(table);
    const size_t rows = html_spec(page)->all ? all_rows : MIN(all_rows, MAX_ROWS);
    if (rows == 0)
        return;
    Row row = { .page = page };
    row.columns = table_columns(table, &row.column_count);
    TableCell *cells = ARENA_NEW(arena, TableCell, rows * row.column_count);
    Look *looks = ARENA_NEW(arena, Look, row.column_count);
    for (size_t i = 0; i < rows * row.column_count; i++) {
        const size_t column = i % row.column_count;
        cells[i] = table_cell(arena, table, i / row.column_count, column);
        looks[column].shown |= row.columns[column].title && *cells[i].text;
        looks[column].numeric |= cells[i].kind == TABLE_NUMBER || cells[i].kind == TABLE_SHARE;
        looks[column].prose |= text_width(cells[i].text) > PROSE_COLUMNS;
    }

    if (heading)
        html_add(page, "<h3>%s</h3>\n", heading);
    html_add(page, "<div class=\"scroll\"><table class=\"data long\"><thead><tr>");
    for (size_t column = 0; column < row.column_count; column++)
        if (looks[column].shown)
            html_add(page, "<th class=\"%s\">%s</th>", class_of(looks[column]),
                     row.columns[column].title);
    html_add(page, "</tr></thead><tbody>\n");
    for (size_t i = 0; i < rows; i++) {
        row.cells = &cells[i * row.column_count];
        add_row(&row, looks);
    }
    html_add(page, "</tbody></table></div>\n");
    if (rows < all_rows)
        html_note(page, "The table has the first %s of %s rows.", text_count(arena, rows),
                  text_count(arena, all_rows));
}
