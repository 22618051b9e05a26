#include "profile/rows.h"

#include <string.h>

enum { MAX_HEADING_ROW = 100, MAX_LINES = 25000000, MAX_LINE_BYTES = 64 << 10 };

static const char *separators_of(const char *line)
{
    static const char *const choices[] = { ";", "\t", "," };
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        bool quoted = false;
        for (const char *at = line; *at; at++) {
            quoted ^= *at == '"';
            if (!quoted && *at == choices[i][0])
                return choices[i];
        }
    }
    return " ";
}

/* In place. Empty fields at the end are dropped. */
static void split_line(char *line, GPtrArray *fields)
{
    char separator = separators_of(line)[0];
    guint filled = 0;
    for (bool more = true; more;) {
        line += strspn(line, " ");
        char *field = line;
        char *end = line;
        for (bool quoted = false; *line && (quoted || *line != separator); line++) {
            if (*line != '"' || (quoted && line[1] == '"' && line++))
                *end++ = *line;
            else
                quoted = !quoted;
        }
        more = *line++ != '\0';
        *end = '\0';
        g_ptr_array_add(fields, g_strstrip(field));
        filled = *field ? fields->len : filled;
    }
    g_ptr_array_set_size(fields, (gint)filled);
}

static size_t line_end_bytes(const char *end)
{
    return end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0';
}

/* A row takes many times the memory of its text, so this comes before any is made. */
static bool check_limits(const char *path, const char *text, Diag *diag)
{
    for (uint32_t number = 1; *text; number++) {
        const size_t length = strcspn(text, "\r\n");
        if (length > MAX_LINE_BYTES) {
            diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, number }, "give one record a line",
                     "this line is over the limit of %d KiB", MAX_LINE_BYTES >> 10);
            return false;
        }
        if (number > MAX_LINES) {
            diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 }, "give a part of it",
                     "the file is over the limit of %d million lines", MAX_LINES / 1000000);
            return false;
        }
        text += length + line_end_bytes(text + length);
    }
    return true;
}

bool rows_split(Arena *arena, const char *path, const char *whole, TextRows *rows, Diag *diag)
{
    if (!check_limits(path, whole, diag))
        return false;
    char *text = arena_strdup(arena, whole);
    GArray *found = g_array_new(FALSE, FALSE, sizeof(TextRow));
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    for (uint32_t number = 1; *text; number++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = end + line_end_bytes(end);
        *end = '\0';
        g_ptr_array_set_size(fields, 0);
        if (line[strspn(line, " \t")] != '#')
            split_line(line, fields);
        if (fields->len == 0)
            continue;
        TextRow row = { number, fields->len,
                        ARENA_COPY(arena, const char *, fields->pdata, fields->len) };
        g_array_append_val(found, row);
    }
    rows->path = path;
    rows->rows = arena_take_array(arena, found, &rows->count);
    return true;
}

const char *row_field(const TextRow *row, size_t column)
{
    return column < row->field_count ? row->fields[column] : "";
}

size_t row_find_column(const TextRow *row, const char *const *titles)
{
    for (; *titles; titles++) {
        for (size_t column = 0; column < row->field_count; column++) {
            const char *field = row->fields[column];
            g_autofree char *title = g_ascii_strdown(field, (gssize)strcspn(field, "(["));
            if (strcmp(g_strdelimit(g_strchomp(title), " -", '_'), *titles) == 0)
                return column;
        }
    }
    return ROWS_NO_COLUMN;
}

/* As data frames and spreadsheets write whole numbers: 12.0, or 1.2000E+04 with no digit lost.
 * 12.000 is not one, since that might be a group of thousands. NULL for any other text. */
static char *whole_digits(const char *text)
{
    if (g_str_has_suffix(text, ".0"))
        return g_strndup(text, strlen(text) - 2);
    const char *mark = strpbrk(text, "eE");
    guint64 exponent = 0;
    if (!mark || mark - text < 2 || text[1] != '.' || mark[1] != '+' ||
        !g_ascii_string_to_unsigned(mark + 2, 10, 0, (guint64)(mark - text - 2), &exponent, NULL))
        return NULL;
    const char *rest = text + 2 + exponent;
    return rest + strspn(rest, "0") == mark
               ? g_strdup_printf("%c%.*s", text[0], (int)exponent, text + 2)
               : NULL;
}

bool rows_number(const char *text, unsigned base, uint64_t *value)
{
    bool prefixed = g_ascii_strncasecmp(text, "0x", 2) == 0;
    guint64 number = 0;
    g_autofree char *whole = prefixed ? NULL : whole_digits(text);
    text = whole ? whole : text;
    bool valid = g_ascii_string_to_unsigned(prefixed ? text + 2 : text, prefixed ? 16 : base, 0,
                                            UINT64_MAX, &number, NULL);
    *value = number;
    return valid;
}

static bool has_number(const TextRow *row)
{
    uint64_t value = 0;
    for (size_t column = 0; column < row->field_count; column++)
        if (rows_number(row->fields[column], 16, &value))
            return true;
    return false;
}

const TextRow *rows_take_heading(TextRows *rows, const char *const *titles)
{
    const TextRow *heading = NULL;
    size_t dropped = 0;
    /* A title such as "PC samples" may look like a heading too, so the last one counts. */
    for (size_t i = 0; i < MIN(rows->count, MAX_HEADING_ROW); i++) {
        if (row_find_column(&rows->rows[i], titles) != ROWS_NO_COLUMN) {
            heading = &rows->rows[i];
            dropped = i + 1;
        } else if (heading && has_number(&rows->rows[i])) {
            break;
        }
    }
    while (!heading && dropped < rows->count && !has_number(&rows->rows[dropped]))
        dropped++;
    rows->rows += dropped;
    rows->count -= dropped;
    return heading;
}

unsigned rows_address_base(const TextRows *rows, size_t column, const SymbolList *symbols,
                           Diag *diag)
{
    size_t decimal_hits = 0;
    size_t hex_hits = 0;
    const TextRow *doubtful = NULL;
    for (const TextRow *row = rows->rows; row < rows->rows + rows->count; row++) {
        uint64_t decimal = 0;
        uint64_t hex = 0;
        bool is_decimal = rows_number(row_field(row, column), 10, &decimal);
        if (!rows_number(row_field(row, column), 16, &hex) || (is_decimal && decimal == hex))
            continue;
        hex_hits += symbol_list_at(symbols, hex) != NULL;
        decimal_hits += is_decimal && symbol_list_at(symbols, decimal) != NULL;
        doubtful = doubtful ? doubtful : row;
    }
    if (hex_hits != decimal_hits || hex_hits == 0)
        return hex_hits > decimal_hits ? 16 : 10;
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ rows->path, doubtful->line },
             "write the addresses in hexadecimal, with 0x",
             "the address %s may be decimal or hexadecimal", row_field(doubtful, column));
    return 0;
}
