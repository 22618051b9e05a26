/* cachemodel/conflicts.h - Keeps note of who evicts whom, to explain misses to the user. */
#pragma once
#include "cachemodel/lines.h"

typedef struct Conflicts Conflicts;

Conflicts *conflicts_new(Arena *arena, const ModelRequest *request);
/* An access may miss `misses` times, and may evict the lines in `evicted`. Accesses are noted in
 * the order in which they can happen. */
void conflicts_note(Conflicts *conflicts, uint32_t cache, FlowAddress address, Lines lines,
                    uint64_t misses, const GArray *evicted);
/* Likewise for a flush that the instruction at `address` may cause. */
void conflicts_note_flush(Conflicts *conflicts, uint32_t cache, uint32_t address,
                          AccessPurpose purpose, const GArray *evicted);
const CacheConflict *conflicts_finish(Arena *arena, Conflicts *conflicts, size_t *count);
