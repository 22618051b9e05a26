/* report/table.h - One table that is written as aligned text, as CSV or as JSON.
 * Cells are added left to right, and a row ends with its last column. */
#pragma once
#include <stdbool.h>

#include "base/arena.h"
#include "report/json.h"

typedef struct {
    const char *key;   /* in JSON and CSV; NULL for a column that only the text has */
    const char *title; /* in the text; NULL for a column that only JSON and CSV have */
} TableColumn;

typedef struct Table Table;

#define TABLE_ALL_ROWS SIZE_MAX

/* Copies the columns, and later every cell's text. */
Table *table_new(Arena *arena, const TableColumn *columns, size_t count);
#define TABLE_NEW(arena, columns) table_new(arena, columns, G_N_ELEMENTS(columns))
/* Only before the first cell. */
void table_add_column(Table *table, TableColumn column);
/* Shows the column that has this key, if there is one, under another title; NULL hides it. */
void table_set_title(Table *table, const char *key, const char *title);

void table_none(Table *table);                   /* blank, or null */
void table_text(Table *table, const char *text); /* NULL is table_none() */
void table_printf(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void table_count(Table *table, uint64_t count);        /* COUNT_UNBOUNDED is "unbounded", or null */
void table_sparse_count(Table *table, uint64_t count); /* 0 is blank in the text */
void table_integer(Table *table, int64_t value);
void table_address(Table *table, uint64_t address);
void table_flag(Table *table, bool value);
/* part / whole, blank if `whole` is 0. The text has two decimals. */
void table_ratio(Table *table, double part, double whole);
/* The same, but a percentage in the text. */
void table_share(Table *table, double part, double whole);

size_t table_row_count(const Table *table);
/* Stable; text rises and numbers fall, blanks last. "file" and "line" both give the order of the
 * sources. False if no column has that key. */
bool table_sort(Table *table, const char *key);
/* The columns' keys, joined by ", ". */
const char *table_keys(const Table *table);
/* Keeps the first `count` rows. */
void table_truncate(Table *table, size_t count);

/* For writers of other formats. */
typedef struct {
    const char *text; /* as the text shows it: safe, and empty if it is blank */
    const char *raw;  /* of text, as it was given; else NULL */
    enum { TABLE_OTHER, TABLE_ADDRESS, TABLE_NUMBER, TABLE_SHARE } kind;
    double value; /* unless it is TABLE_OTHER */
} TableCell;

const TableColumn *table_columns(const Table *table, size_t *count);
TableCell table_cell(Arena *arena, const Table *table, size_t row, size_t column);

/* Each line starts with `indent`. A last line counts the rows past `max_rows`. Columns that are
 * blank throughout are left out. */
void table_write_text(const Table *table, FILE *out, const char *indent, size_t max_rows);
/* RFC 4180 with LF. Text that a spreadsheet would take for a formula gets a leading apostrophe. */
void table_write_csv(const Table *table, FILE *out);
/* An array with an object for each row. */
json_t *table_json(const Table *table);
