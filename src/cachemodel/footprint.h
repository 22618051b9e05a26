/* cachemodel/footprint.h - The lines of one table that a piece of code may use.
 * If no more lines of a set are used than the set is sure to keep, each misses at most once. That
 * holds for FIFO at its full size too: to miss twice, a line must see as many others come in. */
#pragma once
#include "cachemodel/lines.h"

typedef struct {
    const Geometry *geometry;
    bool everything; /* it may flush the table, or fill any set with anything */
    /* Grouped by set. One more than a set is sure to keep stands for any number. */
    uint32_t *lines;
    size_t count;
    uint32_t most_in_a_set;
    uint64_t stack_first, stack_end; /* offsets from an unknown sp, plus 2^31; empty if equal */
    uint32_t stack_align;
    size_t room, tidy_count;
} Footprint;

void footprint_clear(Footprint *footprint);
void footprint_add(Footprint *footprint, Lines lines);
void footprint_merge(Footprint *footprint, const Footprint *other);
/* The rest of this file, and `lines`, can be used only after this. */
void footprint_tidy(Footprint *footprint);

/* How many lines from lines[first] on are in the same set. */
uint32_t footprint_run(const Footprint *footprint, size_t first);
/* The most lines that the stack takes in all, and in one set. */
uint32_t footprint_stack_lines(const Footprint *footprint);
uint32_t footprint_stack_pressure(const Footprint *footprint);
/* The most lines of a set that may be used, those of the stack included. */
uint32_t footprint_pressure(const Footprint *footprint, uint32_t set);
/* Whether each of `lines`, which are part of the footprint, misses at most once. */
bool footprint_keeps(const Footprint *footprint, Lines lines);
