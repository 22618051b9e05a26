#include "cachesim/cachesim.h"

#include "core/cache.h"

typedef struct {
    const Target *target;
    Cache *caches[TARGET_MAX_CACHES];
    IdealCache *ideals[TARGET_MAX_CACHES];
    CachesimResult *result;
} Hierarchy;

static void count(Hierarchy *hierarchy, uint32_t index, Port port, uint32_t address, CacheOp op,
                  CacheResult outcome)
{
    const CacheSpec *spec = &hierarchy->target->caches[index];
    CacheCounts *counts = &hierarchy->result->caches[index];
    const Traffic data = op == CACHE_READ ? TRAFFIC_READ : TRAFFIC_WRITE;
    TrafficCounts *traffic = &counts->traffic[port == PORT_CODE ? TRAFFIC_FETCH : data];
    const MissKind kind = ideal_access(hierarchy->ideals[index], address / spec->line_bytes,
                                       op != CACHE_WRITE || spec->write_allocate);
    traffic->accesses++;
    traffic->misses[kind] += !outcome.hit;
    counts->fills += outcome.filled;
    counts->write_backs += outcome.wrote_back;
}

static void run_access(Hierarchy *hierarchy, const DinRecord *record)
{
    const Target *target = hierarchy->target;
    const Port port = record->kind == DIN_FETCH ? PORT_CODE : PORT_DATA;
    const Region *region = target_region_at(target, record->address);
    if (region == NULL || !region_timing(target, region)->cached[port]) {
        ++*(region == NULL ? &hierarchy->result->unmapped : &hierarchy->result->uncached);
        return;
    }
    Cache *path[CACHE_LEVELS] = { 0 };
    for (uint32_t level = 0; level < target->cache_levels[port]; level++)
        path[level] = hierarchy->caches[target->cache_path[port][level]];

    const uint32_t line_bytes = target_cache(target, port, 0)->line_bytes;
    const uint32_t first = region_backing(region, record->address);
    for (uint64_t at = first - first % line_bytes; at < (uint64_t)first + record->bytes;
         at += line_bytes) {
        const PathResult done = cache_path_access(path, record->kind == DIN_WRITE, (uint32_t)at);
        for (uint32_t level = 0; level < done.levels; level++)
            count(hierarchy, target->cache_path[port][level], port, (uint32_t)at, done.ops[level],
                  done.results[level]);
    }
}

static void clean_line(Hierarchy *hierarchy, uint32_t index, uint32_t address)
{
    const Target *target = hierarchy->target;
    if (!cache_clean(hierarchy->caches[index], address))
        return;
    hierarchy->result->caches[index].write_backs++;
    if (target->cache_levels[PORT_DATA] > 1 && index == target->cache_path[PORT_DATA][0])
        cache_absorb(hierarchy->caches[target->cache_path[PORT_DATA][1]], address);
}

static GArray *dirty_lines(const Cache *cache)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    cache_list_dirty(cache, lines);
    return lines;
}

/* The second level is the last of the caches, so it sees what the first has put away. */
static void run_maintenance(Hierarchy *hierarchy, const DinRecord *record)
{
    const Region *region = target_region_at(hierarchy->target, record->address);
    const uint32_t address =
        region != NULL ? region_backing(region, record->address) : record->address;
    for (uint32_t i = 0; i < hierarchy->target->cache_count; i++) {
        Cache *cache = hierarchy->caches[i];
        if (record->kind == DIN_INVALIDATE && record->bytes == 0) {
            cache_invalidate_all(cache);
            ideal_invalidate_all(hierarchy->ideals[i]);
        } else if (record->kind == DIN_INVALIDATE) {
            cache_invalidate(cache, address);
            ideal_invalidate(hierarchy->ideals[i], address / cache->spec->line_bytes);
        } else if (record->bytes != 0) {
            clean_line(hierarchy, i, address);
        } else {
            g_autoptr(GArray) lines = dirty_lines(cache);
            for (guint k = 0; k < lines->len; k++)
                clean_line(hierarchy, i, g_array_index(lines, uint32_t, k));
        }
    }
}

const CachesimResult *cachesim_run(Arena *arena, const Target *target, uint32_t seed,
                                   DinReader *reader)
{
    Hierarchy hierarchy = { .target = target, .result = ARENA_NEW(arena, CachesimResult, 1) };
    caches_new(arena, target, seed, hierarchy.caches);
    for (uint32_t i = 0; i < target->cache_count; i++)
        hierarchy.ideals[i] = ideal_new(arena, target->caches[i].sets * target->caches[i].ways);

    for (DinRecord record; din_next(reader, &record);) {
        if (record.kind < DIN_CLEAN)
            run_access(&hierarchy, &record);
        else
            run_maintenance(&hierarchy, &record);
    }
    if (!reader->failed && reader->records == 0)
        diag_add(reader->diag, DIAG_BAD_INPUT, (DiagPlace){ .file = reader->name },
                 "'cyclebound simulate --din FILE' writes one", "the trace holds no access");
    if (reader->failed || reader->records == 0)
        return NULL;

    hierarchy.result->target = target;
    hierarchy.result->records = reader->records;
    for (uint32_t i = 0; i < target->cache_count; i++) {
        g_autoptr(GArray) lines = dirty_lines(hierarchy.caches[i]);
        hierarchy.result->caches[i].dirty_at_end = lines->len;
    }
    return hierarchy.result;
}
