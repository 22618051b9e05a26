/* cachemodel/lookup.h - What an access finds in one table, and what it does to it. */
#pragma once
#include "cachemodel/contents.h"
#include "cachemodel/footprint.h"

typedef enum { FILL_NEVER, FILL_MAYBE, FILL_ALWAYS } Fill; /* if it misses */

typedef struct {
    Lines lines; /* one of which it looks up */
    bool certain;
    Fill fill;
    bool dirties;
    GArray *evicted; /* if not NULL, gets the lines that are no longer sure to be there */
} Lookup;

typedef struct {
    bool may_hit, may_miss;
    bool already_dirty;
} Finding;

Finding lookup_apply(Contents *contents, const TableLayout *table, const Lookup *lookup);
void lookup_flush(Contents *contents, const TableLayout *table, bool certain);
/* Any of the footprint's accesses, in any order and any number of times. */
void lookup_footprint(Contents *contents, const TableLayout *table, const Footprint *footprint);
