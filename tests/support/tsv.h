/* support/tsv.h - The tab-separated tables of tests/reference. A failure fails the test. */
#pragma once
#include <stdint.h>

#include "base/arena.h"

typedef struct Tsv Tsv;

/* The first line names the columns. */
const Tsv *tsv_read(Arena *arena, const char *path);
size_t tsv_row_count(const Tsv *table);
const char *tsv_text(const Tsv *table, size_t row, const char *column);
uint64_t tsv_number(const Tsv *table, size_t row, const char *column);
/* A cell such as "120,110,95". */
const uint64_t *tsv_numbers(const Tsv *table, Arena *arena, size_t row, const char *column,
                            size_t *count);
