/* cachemodel/contents.h - What is known of every cache and predictor table at one point.
 * It is kept in chunks that copies share until one writes, so that forking and joining cost only
 * as much as the two paths differ. */
#pragma once
#include "cachemodel/ages.h"

typedef struct Contents Contents;

/* Lines that are known to be there, though not in which set: granules of the stack, and the lines
 * of pointers whose values are not known. Each kind is kept as one more set. An entry says nothing
 * of an address that turns out not to be cached. */
typedef enum { LOOSE_STACK, LOOSE_POINTERS, LOOSE_COUNT } Loose;

/* Where one table's sets are. */
typedef struct {
    const Geometry *geometry;
    SetShape shape, loose_shapes[LOOSE_COUNT];
    Lines stack_lines; /* all that the stack can be in, or none if that is not known */
    uint32_t first_chunk, chunk_count;
    uint32_t sets_shift; /* a chunk has 2^sets_shift of them */
} TableLayout;

typedef struct {
    TableLayout tables[TAGGED_TABLE_COUNT];
    uint32_t first_counter_chunk, chunk_count;
} Layout;

Layout layout_new(const Geometry tables[TAGGED_TABLE_COUNT], uint32_t counters);

/* Nothing is known in a new one. */
Contents *contents_new(const Layout *layout);
Contents *contents_copy(const Contents *contents);
void contents_free(Contents *contents);
void contents_forget(Contents *contents);
/* Keeps in `contents` what holds in `other` too, and says whether anything was lost. */
bool contents_join(Contents *contents, const Contents *other);

/* NULL where nothing is known, of this set and of the rest of its chunk. */
const AgeSet *contents_set(const Contents *contents, const TableLayout *table, uint32_t set);
const AgeSet *contents_loose(const Contents *contents, const TableLayout *table, Loose which);
AgeSet *contents_edit_set(Contents *contents, const TableLayout *table, uint32_t set);
AgeSet *contents_edit_loose(Contents *contents, const TableLayout *table, Loose which);
/* Drops the chunks of a table that no longer say anything. */
void contents_trim(Contents *contents, const TableLayout *table);

/* Bit v: the bimodal table's counter may have the value v. */
uint8_t contents_counter(const Contents *contents, uint32_t index);
void contents_set_counter(Contents *contents, uint32_t index, uint8_t values);
void contents_forget_counters(Contents *contents);
