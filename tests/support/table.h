/* support/table.h - The tab-separated tables of tests/reference. A failure fails the test. */
#pragma once
#include <stdint.h>

#include "base/arena.h"

typedef struct Table Table;

/* The first line names the columns. */
const Table *table_read(Arena *arena, const char *path);
size_t table_row_count(const Table *table);
const char *table_text(const Table *table, size_t row, const char *column);
uint64_t table_number(const Table *table, size_t row, const char *column);
/* A cell such as "120,110,95". */
const uint64_t *table_numbers(const Table *table, Arena *arena, size_t row, const char *column,
                              size_t *count);
