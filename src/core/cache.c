#include "core/cache.h"

#include <string.h>

typedef struct {
    uint32_t line; /* or CACHE_NO_LINE */
    bool dirty;
} Way;

/* A set's locked lines come first. Lines never move: every policy's order follows from the stamps.
 */
struct CacheSets {
    Way *ways;
    uint32_t *locked_counts;
    uint32_t *sharers; /* for each hint, how many lines are held that it could name */
    uint32_t random;   /* xorshift; never 0 */
};

/* The unlocked part of one set. */
typedef struct {
    Way *ways;
    uint64_t *stamps;
    uint32_t count;
} Set;

enum { HINTS_A_LINE = 4 };

static size_t way_count(const Cache *cache)
{
    return (size_t)cache->spec->sets * cache->spec->ways;
}

static size_t set_index(const Cache *cache, uint32_t line)
{
    return line & (cache->spec->sets - 1);
}

static Way *ways_of(const Cache *cache, uint32_t line)
{
    return &cache->sets->ways[set_index(cache, line) * cache->spec->ways];
}

static Set set_of(const Cache *cache, uint32_t line)
{
    const uint32_t locked = cache->sets->locked_counts[set_index(cache, line)];
    const size_t first = set_index(cache, line) * cache->spec->ways + locked;
    return (Set){ &cache->sets->ways[first], &cache->stamps[first], cache->spec->ways - locked };
}

static CacheHint *hint_of(const Cache *cache, uint32_t line)
{
    return &cache->hints[line & cache->hint_mask];
}

/* An invalid way has the stamp 0, and so is the oldest. */
static void vacate(Cache *cache, Way *way)
{
    if (way->line != CACHE_NO_LINE)
        cache->sets->sharers[way->line & cache->hint_mask]--;
    if (hint_of(cache, way->line)->line == way->line)
        hint_of(cache, way->line)->line = CACHE_NO_LINE;
    *way = (Way){ .line = CACHE_NO_LINE };
    cache->stamps[way - cache->sets->ways] = 0;
}

static void fill(Cache *cache, Way *way, uint32_t line)
{
    vacate(cache, way);
    way->line = line;
    cache->sets->sharers[line & cache->hint_mask]++;
    cache->stamps[way - cache->sets->ways] = ++cache->clock;
}

static Way *find(Way *ways, uint32_t count, uint32_t line)
{
    for (uint32_t i = 0; i < count; i++)
        if (ways[i].line == line)
            return &ways[i];
    return NULL;
}

static Way *find_unlocked(const Cache *cache, uint32_t address)
{
    const uint32_t line = address >> cache->line_shift;
    const Set set = set_of(cache, line);
    return find(set.ways, set.count, line);
}

Cache *cache_new(Arena *arena, const CacheSpec *spec, uint32_t seed)
{
    Cache *cache = ARENA_NEW(arena, Cache, 1);
    const size_t hint_count = spec->ways == 1 ? spec->sets
                                              : (size_t)HINTS_A_LINE * spec->sets
                                                    << g_bit_storage(spec->ways - 1);
    *cache = (Cache){
        .spec = spec,
        .line_shift = (uint32_t)__builtin_ctz(spec->line_bytes),
        .hint_mask = (uint32_t)(hint_count - 1),
        .hints = ARENA_NEW(arena, CacheHint, hint_count),
        .hits_reorder =
            spec->ways > 1 && (spec->policy == POLICY_LRU || spec->policy == POLICY_PLRU),
        .stamps = ARENA_NEW(arena, uint64_t, (size_t)spec->sets * spec->ways),
        .sets = ARENA_NEW(arena, struct CacheSets, 1),
    };
    for (size_t i = 0; i < hint_count; i++)
        cache->hints[i].line = CACHE_NO_LINE;
    *cache->sets = (struct CacheSets){
        .ways = ARENA_NEW(arena, Way, way_count(cache)),
        .locked_counts = ARENA_NEW(arena, uint32_t, spec->sets),
        .sharers = ARENA_NEW(arena, uint32_t, hint_count),
        .random = (2 * seed + 1) * 0x9e3779b9,
    };
    for (size_t i = 0; i < way_count(cache); i++)
        cache->sets->ways[i].line = CACHE_NO_LINE;
    for (size_t i = 0; i < spec->locked_count; i++) {
        const uint32_t line = spec->locked[i] >> cache->line_shift;
        fill(cache, ways_of(cache, line) + cache->sets->locked_counts[set_index(cache, line)]++,
             line);
    }
    return cache;
}

void caches_new(Arena *arena, const Target *target, uint32_t seed, Cache *caches[TARGET_MAX_CACHES])
{
    for (uint32_t i = 0; i < target->cache_count; i++)
        caches[i] = cache_new(arena, &target->caches[i], seed * TARGET_MAX_CACHES + i);
}

static uint32_t next_random(uint32_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state;
}

/* In tree-PLRU, node n has the children 2n and 2n + 1, and the ways are the leaves. */
static uint64_t newest_below(Set set, uint32_t node)
{
    if (node >= set.count)
        return set.stamps[node - set.count];
    const uint64_t left = newest_below(set, 2 * node);
    const uint64_t right = newest_below(set, 2 * node + 1);
    return MAX(left, right);
}

static Way *choose_victim(Cache *cache, Set set)
{
    uint32_t oldest = 0;
    uint64_t lowest = set.stamps[0];
    for (uint32_t i = 1; i < set.count; i++) {
        oldest = set.stamps[i] < lowest ? i : oldest;
        lowest = MIN(lowest, set.stamps[i]);
    }
    if (lowest == 0)
        return &set.ways[oldest];
    if (cache->spec->policy == POLICY_RANDOM)
        return &set.ways[(uint64_t)next_random(&cache->sets->random) * set.count >> 32];
    if (cache->spec->policy != POLICY_PLRU)
        return &set.ways[oldest];
    uint32_t node = 1; /* Each node points away from the latest use below it. */
    while (node < set.count)
        node = 2 * node + (newest_below(set, 2 * node) > newest_below(set, 2 * node + 1));
    return &set.ways[node - set.count];
}

CacheResult cache_access(Cache *cache, CacheOp op, uint32_t address)
{
    const CacheSpec *spec = cache->spec;
    const uint32_t line = address >> cache->line_shift;
    const Set set = set_of(cache, line);
    CacheHint *hint = hint_of(cache, line);
    Way *way = hint->line == line ? &cache->sets->ways[hint->way] : NULL;
    if (way == NULL &&
        cache->sets->sharers[line & cache->hint_mask] > (hint->line != CACHE_NO_LINE))
        way = find(ways_of(cache, line), spec->ways, line);
    CacheResult result = { .hit = way != NULL, .victim = CACHE_NO_LINE };
    if (way == NULL) {
        if (set.count == 0 || (op == CACHE_WRITE && !spec->write_allocate))
            return result;
        way = choose_victim(cache, set);
        result.filled = true;
        result.wrote_back = way->dirty;
        if (way->line != CACHE_NO_LINE)
            result.victim = way->line << cache->line_shift;
        fill(cache, way, line);
    }
    *hint = (CacheHint){ line, (uint32_t)(way - cache->sets->ways) };
    cache_note_hit(cache, address);
    way->dirty |= way >= set.ways && op != CACHE_READ && spec->write_back;
    return result;
}

PathResult cache_path_access(Cache *const path[CACHE_LEVELS], bool store, uint32_t address)
{
    PathResult result = { .levels = 1, .ops = { store ? CACHE_WRITE : CACHE_READ } };
    const CacheResult first = result.results[0] = cache_access(path[0], result.ops[0], address);
    const bool write_passes = store && !(path[0]->spec->write_back && (first.hit || first.filled));
    if (path[1] == NULL || (first.hit && !write_passes))
        return result;

    if (write_passes)
        result.ops[1] = first.filled ? CACHE_FILL_AND_WRITE : CACHE_WRITE;
    result.results[result.levels++] = cache_access(path[1], result.ops[1], address);
    if (first.wrote_back)
        cache_absorb(path[1], first.victim);
    return result;
}

bool cache_holds(const Cache *cache, uint32_t address)
{
    const uint32_t line = address >> cache->line_shift;
    return find(ways_of(cache, line), cache->spec->ways, line) != NULL;
}

bool cache_absorb(Cache *cache, uint32_t address)
{
    if (!cache->spec->write_back)
        return false;
    Way *way = find_unlocked(cache, address);
    if (way != NULL)
        way->dirty = true;
    return cache_holds(cache, address);
}

bool cache_clean(Cache *cache, uint32_t address)
{
    Way *way = find_unlocked(cache, address);
    if (way == NULL || !way->dirty)
        return false;
    way->dirty = false;
    return true;
}

void cache_list_dirty(const Cache *cache, GArray *addresses)
{
    for (size_t i = 0; i < way_count(cache); i++) {
        const uint32_t address = cache->sets->ways[i].line << cache->line_shift;
        if (cache->sets->ways[i].dirty)
            g_array_append_val(addresses, address);
    }
}

void cache_invalidate(Cache *cache, uint32_t address)
{
    Way *way = find_unlocked(cache, address);
    if (way != NULL)
        vacate(cache, way);
}

void cache_invalidate_all(Cache *cache)
{
    for (uint32_t index = 0; index < cache->spec->sets; index++) {
        const Set set = set_of(cache, index);
        for (uint32_t i = 0; i < set.count; i++)
            vacate(cache, &set.ways[i]);
    }
}

static uint32_t random_below(GRand *random, size_t limit)
{
    return (uint32_t)((uint64_t)g_rand_int(random) * limit >> 32);
}

static void plant(Cache *cache, GRand *random, uint32_t address, bool written)
{
    const uint32_t line = address >> cache->line_shift;
    const Set set = set_of(cache, line);
    if (set.count == 0 || cache_holds(cache, address))
        return;
    Way *way = &set.ways[random_below(random, set.count)];
    fill(cache, way, line);
    way->dirty = written && cache->spec->write_back && g_rand_boolean(random);
}

void cache_scramble(Cache *cache, GRand *random, const uint32_t *likely, size_t count, bool written)
{
    cache_invalidate_all(cache);
    /* The densities are drawn too, so that nearly empty and quite full caches both turn up. */
    for (size_t i = random_below(random, 4 * way_count(cache)); i > 0; i--)
        plant(cache, random, g_rand_int(random), written);
    for (size_t i = random_below(random, 4 * MIN(count, way_count(cache))); i > 0; i--)
        plant(cache, random, likely[random_below(random, count)], written);
    for (size_t i = 0; i < way_count(cache); i++)
        if (cache->stamps[i] != 0)
            cache->stamps[i] = (uint64_t)random_below(random, 1 << 16) * way_count(cache) + i + 1;
    cache->clock = (uint64_t)way_count(cache) << 16;
    cache->sets->random = g_rand_int(random) | 1;
}

void cache_copy(Cache *to, const Cache *from)
{
    memcpy(to->hints, from->hints, ((size_t)from->hint_mask + 1) * sizeof *to->hints);
    memcpy(to->sets->ways, from->sets->ways, way_count(from) * sizeof(Way));
    memcpy(to->stamps, from->stamps, way_count(from) * sizeof *to->stamps);
    memcpy(to->sets->sharers, from->sets->sharers,
           ((size_t)from->hint_mask + 1) * sizeof(uint32_t));
    to->clock = from->clock;
    to->sets->random = from->sets->random;
}
