/* core/cache.h - One concrete cache: which lines it holds, and in what order. It holds no data.
 * target/target.h says how lines are placed and locked. */
#pragma once
#include "target/target.h"

#define CACHE_NO_LINE UINT32_MAX

typedef struct {
    uint32_t line; /* address >> line_shift, or CACHE_NO_LINE */
    uint32_t way;  /* of all the cache's */
} CacheHint;

typedef struct {
    const CacheSpec *spec;
    uint32_t line_shift, hint_mask;
    CacheHint *hints; /* by a line's low bits: one that is held, which spares a search */
    bool hits_reorder;
    uint64_t clock, *stamps; /* of each way: the later, the further from being evicted */
    struct CacheSets *sets;
} Cache;

typedef enum {
    CACHE_READ,
    CACHE_WRITE,
    CACHE_FILL_AND_WRITE, /* a write that allocates whatever the cache's own rule is */
} CacheOp;

typedef struct {
    bool hit, filled;
    bool wrote_back;
    uint32_t victim; /* the address of the line that it evicted, or CACHE_NO_LINE */
} CacheResult;

/* It starts empty but for its locked lines. `seed` drives random replacement. */
Cache *cache_new(Arena *arena, const CacheSpec *spec, uint32_t seed);
/* All of a target's, in its order. */
void caches_new(Arena *arena, const Target *target, uint32_t seed,
                Cache *caches[TARGET_MAX_CACHES]);
CacheResult cache_access(Cache *cache, CacheOp op, uint32_t address);

/* If true, a read of `address` hits, and cache_note_hit() may take the place of cache_access().
 * That changes what this says of no address. */
static inline bool cache_quick_hit(const Cache *cache, uint32_t address)
{
    const uint32_t line = address >> cache->line_shift;
    return cache->hints[line & cache->hint_mask].line == line;
}

/* Does nothing unless `hits_reorder`. */
static inline void cache_note_hit(Cache *cache, uint32_t address)
{
    const CacheHint *hint = &cache->hints[address >> cache->line_shift & cache->hint_mask];
    if (cache->hits_reorder)
        cache->stamps[hint->way] = ++cache->clock;
}

typedef struct {
    uint32_t levels; /* that were looked up */
    CacheOp ops[CACHE_LEVELS];
    CacheResult results[CACHE_LEVELS];
} PathResult;

/* An access through a first level and, unless that is NULL, a second. core/core.h has the rules. */
PathResult cache_path_access(Cache *const path[CACHE_LEVELS], bool store, uint32_t address);

bool cache_holds(const Cache *cache, uint32_t address);
/* Dirties the line if it is there and the cache is write-back, and says whether that was so. */
bool cache_absorb(Cache *cache, uint32_t address);
/* Cleans the line, and says whether it was dirty. */
bool cache_clean(Cache *cache, uint32_t address);
/* Appends the addresses of the dirty lines to an array of uint32_t. */
void cache_list_dirty(const Cache *cache, GArray *addresses);
/* These drop dirty data. */
void cache_invalidate(Cache *cache, uint32_t address);
void cache_invalidate_all(Cache *cache);

/* Gives it random contents, order and, if `written`, dirt. Lines come from the `count` addresses in
 * `likely`, or are invalid, or are others. */
void cache_scramble(Cache *cache, GRand *random, const uint32_t *likely, size_t count,
                    bool written);
/* Both have the same spec. */
void cache_copy(Cache *to, const Cache *from);
