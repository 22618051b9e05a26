#include "core/cache.h"

#include <string.h>

typedef struct {
    uint32_t line; /* or CACHE_NO_LINE */
    bool dirty;
} Way;

/* A set's locked lines come first. Under LRU and FIFO the rest are in order, the next victim last.
 * Under tree-PLRU, node n has the children 2n and 2n + 1, and says whether the victim is right. */
struct CacheSets {
    Way *ways;
    bool *trees;
    uint32_t *locked_counts;
    uint32_t random; /* xorshift; never 0 */
};

/* The unlocked part of one set. */
typedef struct {
    Way *ways;
    bool *tree;
    uint32_t count;
} Set;

static size_t way_count(const Cache *cache)
{
    return (size_t)cache->spec->sets * cache->spec->ways;
}

static Way *ways_of(const Cache *cache, uint32_t line)
{
    return &cache->sets->ways[(size_t)(line & cache->set_mask) * cache->spec->ways];
}

static Set set_of(const Cache *cache, uint32_t line)
{
    const size_t index = line & cache->set_mask;
    const uint32_t locked = cache->sets->locked_counts[index];
    return (Set){ ways_of(cache, line) + locked, &cache->sets->trees[index * cache->spec->ways],
                  cache->spec->ways - locked };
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
    *cache = (Cache){
        .spec = spec,
        .line_shift = (uint32_t)__builtin_ctz(spec->line_bytes),
        .set_mask = spec->sets - 1,
        .latest = ARENA_NEW(arena, uint32_t, spec->sets),
        .sets = ARENA_NEW(arena, struct CacheSets, 1),
    };
    *cache->sets = (struct CacheSets){
        .ways = ARENA_NEW(arena, Way, way_count(cache)),
        .trees = ARENA_NEW(arena, bool, way_count(cache)),
        .locked_counts = ARENA_NEW(arena, uint32_t, spec->sets),
        .random = (2 * seed + 1) * 0x9e3779b9,
    };
    for (size_t i = 0; i < spec->locked_count; i++) {
        const uint32_t line = spec->locked[i] >> cache->line_shift;
        ways_of(cache, line)[cache->sets->locked_counts[line & cache->set_mask]++].line = line;
    }
    cache_invalidate_all(cache);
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

static Way *choose_victim(Cache *cache, Set set)
{
    Way *invalid = find(set.ways, set.count, CACHE_NO_LINE);
    if (invalid != NULL)
        return invalid;
    if (cache->spec->policy == POLICY_RANDOM)
        return &set.ways[(uint64_t)next_random(&cache->sets->random) * set.count >> 32];
    if (cache->spec->policy != POLICY_PLRU)
        return &set.ways[set.count - 1];
    uint32_t node = 1;
    while (node < set.count)
        node = 2 * node + set.tree[node];
    return &set.ways[node - set.count];
}

static void touch(CachePolicy policy, Set set, const Way *way, bool filled)
{
    const uint32_t index = (uint32_t)(way - set.ways);
    if (policy == POLICY_PLRU) {
        for (uint32_t node = set.count + index; node > 1; node /= 2)
            set.tree[node / 2] = node % 2 == 0;
    } else if (index > 0 && (policy == POLICY_LRU || (policy == POLICY_FIFO && filled))) {
        const Way newest = *way;
        memmove(set.ways + 1, set.ways, index * sizeof newest);
        set.ways[0] = newest;
    }
}

CacheResult cache_access(Cache *cache, CacheOp op, uint32_t address)
{
    const CacheSpec *spec = cache->spec;
    const uint32_t line = address >> cache->line_shift;
    const Set set = set_of(cache, line);
    Way *way = find(ways_of(cache, line), spec->ways, line);
    CacheResult result = { .hit = way != NULL, .victim = CACHE_NO_LINE };
    if (way == NULL) {
        if (set.count == 0 || (op == CACHE_WRITE && !spec->write_allocate))
            return result;
        way = choose_victim(cache, set);
        result.filled = true;
        result.wrote_back = way->dirty;
        if (way->line != CACHE_NO_LINE)
            result.victim = way->line << cache->line_shift;
        *way = (Way){ .line = line };
    }
    cache->latest[line & cache->set_mask] = line;
    if (way >= set.ways) {
        way->dirty |= op != CACHE_READ && spec->write_back;
        touch(spec->policy, set, way, result.filled);
    }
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
    if (way != NULL) {
        cache->latest[way->line & cache->set_mask] = CACHE_NO_LINE;
        *way = (Way){ .line = CACHE_NO_LINE };
    }
}

void cache_invalidate_all(Cache *cache)
{
    for (uint32_t index = 0; index < cache->spec->sets; index++) {
        const Set set = set_of(cache, index);
        for (uint32_t i = 0; i < set.count; i++)
            set.ways[i] = (Way){ .line = CACHE_NO_LINE };
        cache->latest[index] = CACHE_NO_LINE;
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
    if (set.count > 0 && !cache_holds(cache, address))
        set.ways[random_below(random, set.count)] =
            (Way){ line, written && cache->spec->write_back && g_rand_boolean(random) };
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
        cache->sets->trees[i] = g_rand_boolean(random);
    cache->sets->random = g_rand_int(random) | 1;
}

void cache_copy(Cache *to, const Cache *from)
{
    memcpy(to->latest, from->latest, from->spec->sets * sizeof *to->latest);
    memcpy(to->sets->ways, from->sets->ways, way_count(from) * sizeof(Way));
    memcpy(to->sets->trees, from->sets->trees, way_count(from) * sizeof(bool));
    to->sets->random = from->sets->random;
}
