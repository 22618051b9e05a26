/* profile/rows.h - A table of text as debuggers and spreadsheets save it. */
#pragma once
#include "image/symbol_list.h"

typedef struct {
    uint32_t line;
    uint32_t field_count;
    const char *const *fields; /* without quotes and blanks around them */
} TextRow;

typedef struct {
    const char *path;
    const TextRow *rows; /* none is empty or a # comment */
    size_t count;
} TextRows;

enum { ROWS_MAX_FILE_BYTES = 256 << 20 };
#define ROWS_NO_COLUMN SIZE_MAX

/* Fields are separated by semicolons, tabs or commas, or failing those by blanks. False, with
 * the reason in `diag`, if there are too many lines or one is too long. */
bool rows_split(Arena *arena, const char *path, const char *whole, TextRows *rows, Diag *diag);

/* "" past the row's end. */
const char *row_field(const TextRow *row, size_t column);
/* The column whose title is one of `titles`, which end with NULL. Letter case, a unit in brackets
 * and the choice of blank or underscore do not matter. */
size_t row_find_column(const TextRow *row, const char *const *titles);
/* Drops the rows up to the first that has such a column, and returns that one. If none has, drops
 * only the leading rows in which there is no number, and returns NULL. */
const TextRow *rows_take_heading(TextRows *rows, const char *const *titles);

/* 0x makes it hexadecimal whatever `base` is. */
bool rows_number(const char *text, unsigned base, uint64_t *value);
/* Whether a column's addresses without 0x are in base 10 or 16, by their digits and by which
 * reading puts more of them in functions. 0, with the reason in `diag`, if that leaves it open. */
unsigned rows_address_base(const TextRows *rows, size_t column, const SymbolList *symbols,
                           Diag *diag);
