/* report/cache.h - The caches' part of `analyze`: classes, miss bounds, and who evicts whom. */
#pragma once
#include "bound/bound.h"
#include "report/table.h"

typedef struct {
    const char *heading; /* "Accesses to icache: 12 always-hit, 3 first-miss" */
    Table *lines;        /* those that may miss, the most misses first */
    Table *conflicts;
} CacheTables;

/* `cache` is an index of Target.caches. */
CacheTables report_cache_tables(Arena *arena, const Image *image, const Target *target,
                                const BoundResult *bound, uint32_t cache);

/* Writes nothing for a target without caches. Returns whether it left rows out. */
bool report_cache_text(FILE *out, const Image *image, const Target *target,
                       const BoundResult *bound, size_t max_rows);
/* An array with an object for each cache. */
json_t *report_cache_json(const Image *image, const Target *target, const BoundResult *bound);
