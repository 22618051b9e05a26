/* report/table_cells.h - What a table holds, for the files that fill and write it. */
#pragma once
#include "report/table.h"

typedef enum {
    CELL_TEXT,
    CELL_ADDRESS,
    CELL_FLAG,
    CELL_COUNT,
    CELL_INTEGER,
    CELL_RATIO,
    CELL_SHARE,
    CELL_NONE,
} CellKind;

typedef struct {
    CellKind kind;
    bool unshown; /* blank in the text */
    union {
        const char *text;
        uint64_t count; /* also of an address and a flag */
        int64_t integer;
        double real;
    };
} Cell;

struct Table {
    Arena *arena;
    GArray *columns; /* TableColumn */
    GPtrArray *rows; /* each an array of Cell */
    size_t next_column;
};

static inline const TableColumn *column_at(const Table *table, size_t column)
{
    return &g_array_index(table->columns, TableColumn, column);
}

static inline Cell *cell_at(const Table *table, size_t row, size_t column)
{
    return (Cell *)g_ptr_array_index(table->rows, row) + column;
}
