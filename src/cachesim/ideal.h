/* cachesim/ideal.h - The two caches against which a real one's misses are explained: one of the
 * same size that is fully associative with LRU, and one without a limit (Hill and Smith's three
 * Cs). */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef enum { MISS_COMPULSORY, MISS_CAPACITY, MISS_CONFLICT, MISS_KIND_COUNT } MissKind;

typedef struct IdealCache IdealCache;

IdealCache *ideal_new(Arena *arena, uint32_t lines);
/* Every access goes through here. Returns what it is, should the real cache miss. */
MissKind ideal_access(IdealCache *cache, uint32_t line, bool allocates);
/* After this, the next access to the line is compulsory again. */
void ideal_invalidate(IdealCache *cache, uint32_t line);
void ideal_invalidate_all(IdealCache *cache);
