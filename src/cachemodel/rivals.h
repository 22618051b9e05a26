/* cachemodel/rivals.h - Counts, over one call, the lines that can come into each set.
 * A fill evicts one line, under any policy. So a line misses again only as often as others come
 * into its set, however little is known of when they do.
 *
 * A *stream* is the accesses whose distances from each other are known: those at known addresses,
 * those to a stack whose sp is not known, or those through one pointer. Its sets may be any
 * rotation of another stream's. */
#pragma once
#include "cachemodel/groups.h"
#include "cachemodel/probes.h"

typedef struct Rivals Rivals;

/* An access that may miss and bring its line in. Counts are per call of the entry. */
typedef struct {
    uint32_t item, table;
    const Lookup *lookup;
    Lines lines; /* the lookup's, with the stack placed as the entry finds it */
    uint64_t misses;
    uint64_t misses_in_a_set;
    bool in_order; /* it happens at most once, and after all such that were noted before it */
} RivalAccess;

Rivals *rivals_new(Arena *arena, const Probes *probes);
void rivals_note(Rivals *rivals, const RivalAccess *access);
/* The table may lose all its lines, this many times. */
void rivals_note_flush(Rivals *rivals, uint32_t table, uint64_t runs);
/* The rest of this file can be used only after this. */
void rivals_finish(Rivals *rivals);

/* The most misses of all accesses to `count` lines from `first` on, which fill if they miss. */
uint64_t rivals_line_misses(const Rivals *rivals, uint32_t table_index, uint32_t first,
                            uint32_t count);

/* Items that are in one stream are in one group, whose misses are at most the sum over its items.
 */
typedef struct {
    Groups groups;
    uint64_t *max_misses;
} StreamCounts;

const StreamCounts *rivals_streams(const Rivals *rivals);
