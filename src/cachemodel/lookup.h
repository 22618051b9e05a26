/* cachemodel/lookup.h - What an access finds in one table, and what it does to it. */
#pragma once
#include "cachemodel/contents.h"
#include "cachemodel/footprint.h"

typedef enum { FILL_NEVER, FILL_MAYBE, FILL_ALWAYS } Fill; /* if it misses */

/* The address origin + base, where each family has one base that is not known. */
typedef struct {
    uint32_t family, origin;
} PointerPlace;

typedef struct {
    Lines lines;  /* one of which it looks up */
    bool certain; /* if its address is cached */
    Fill fill;
    bool dirties;
    GArray *evicted; /* if not NULL, gets the lines that are no longer sure to be there */
    /* If not NULL, its address is places[place]. Equal places have one index, which never changes.
     */
    const PointerPlace *places;
    uint32_t place;
} Lookup;

enum { LOOKUP_RESIDUES = 64 };

typedef struct {
    bool may_hit, may_miss;
    bool already_dirty;
    uint64_t hitting_bases; /* bit n: it hits if its family's base is n modulo LOOKUP_RESIDUES */
} Finding;

Finding lookup_apply(Contents *contents, const TableLayout *table, const Lookup *lookup);
void lookup_flush(Contents *contents, const TableLayout *table, bool certain, GArray *evicted);
/* Any of the footprint's accesses, in any order and any number of times. */
void lookup_footprint(Contents *contents, const TableLayout *table, const Footprint *footprint);
