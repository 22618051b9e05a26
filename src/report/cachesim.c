#include "report/cachesim.h"

#include "report/targets.h"
#include "report/text.h"

static const char *const traffic_names[TRAFFIC_COUNT] = { "fetches", "reads", "writes" };

static const TableColumn columns[] = {
    { "name", "Cache" },
    { "traffic", "Of" },
    { "accesses", "Accesses" },
    { "hits", "Hits" },
    { "misses", "Misses" },
    { "miss_rate", "Miss rate" },
    { "compulsory", "Compulsory" },
    { "capacity", "Capacity" },
    { "conflict", "Conflict" },
};

static TrafficCounts total_of(const CacheCounts *counts)
{
    TrafficCounts total = { 0 };
    for (Traffic traffic = TRAFFIC_FETCH; traffic < TRAFFIC_COUNT; traffic++) {
        total.accesses += counts->traffic[traffic].accesses;
        for (MissKind kind = MISS_COMPULSORY; kind < MISS_KIND_COUNT; kind++)
            total.misses[kind] += counts->traffic[traffic].misses[kind];
    }
    return total;
}

static void add_row(Table *table, const char *cache, const char *traffic, TrafficCounts counts)
{
    const uint64_t misses = counts.misses[MISS_COMPULSORY] + counts.misses[MISS_CAPACITY] +
                            counts.misses[MISS_CONFLICT];
    table_text(table, cache);
    table_text(table, traffic);
    table_count(table, counts.accesses);
    table_count(table, counts.accesses - misses);
    table_count(table, misses);
    table_share(table, (double)misses, (double)counts.accesses);
    for (MissKind kind = MISS_COMPULSORY; kind < MISS_KIND_COUNT; kind++)
        table_count(table, counts.misses[kind]);
}

/* Each cache's total, and its parts where it has several. */
static Table *count_table(Arena *arena, const CachesimResult *result)
{
    Table *table = TABLE_NEW(arena, columns);
    for (uint32_t i = 0; i < result->target->cache_count; i++) {
        const char *name = result->target->caches[i].name;
        const TrafficCounts total = total_of(&result->caches[i]);
        add_row(table, name, "all", total);
        for (Traffic traffic = TRAFFIC_FETCH; traffic < TRAFFIC_COUNT; traffic++) {
            const TrafficCounts part = result->caches[i].traffic[traffic];
            if (part.accesses > 0 && part.accesses < total.accesses)
                add_row(table, name, traffic_names[traffic], part);
        }
    }
    return table;
}

static json_t *counts_json(Arena *arena, TrafficCounts counts)
{
    Table *table = TABLE_NEW(arena, columns);
    add_row(table, NULL, NULL, counts);
    json_t *rows = table_json(table);
    json_t *row = json_incref(json_array_get(rows, 0));
    json_decref(rows);
    json_object_del(row, "name");
    json_object_del(row, "traffic");
    return row;
}

static json_t *result_json(Arena *arena, const CachesimResult *result)
{
    json_t *caches = table_json(target_cache_table(arena, result->target));
    for (uint32_t i = 0; i < result->target->cache_count; i++) {
        const CacheCounts *counts = &result->caches[i];
        json_t *cache = json_array_get(caches, i);
        json_object_update_new(cache, counts_json(arena, total_of(counts)));
        json_object_set_new(cache, "fills", json_count(counts->fills));
        json_object_set_new(cache, "write_backs", json_count(counts->write_backs));
        json_object_set_new(cache, "dirty_at_end", json_count(counts->dirty_at_end));
        for (Traffic traffic = TRAFFIC_FETCH; traffic < TRAFFIC_COUNT; traffic++)
            json_object_set_new(cache, traffic_names[traffic],
                                counts_json(arena, counts->traffic[traffic]));
    }
    json_t *root = json_report();
    json_object_set_new(root, "target", json_text(result->target->name));
    json_object_set_new(root, "records", json_count(result->records));
    json_object_set_new(root, "uncached", json_count(result->uncached));
    json_object_set_new(root, "unmapped", json_count(result->unmapped));
    json_object_set_new(root, "caches", caches);
    return root;
}

static void write_text(FILE *out, Arena *arena, const CachesimResult *result)
{
    text_print(out, "%s on %s", text_plural(arena, result->records, "record"),
               result->target->name);
    if (result->uncached > 0)
        text_print(out, ", %s not cached", text_count(arena, result->uncached));
    if (result->unmapped > 0)
        text_print(out, ", %s outside its memory", text_count(arena, result->unmapped));
    text_print(out, "\n\n");
    table_write_text(target_cache_table(arena, result->target), out, "", TABLE_ALL_ROWS);
    text_print(out, "\n");
    table_write_text(count_table(arena, result), out, "", TABLE_ALL_ROWS);
    const char *gap = "\n";
    for (uint32_t i = 0; i < result->target->cache_count; i++) {
        if (!result->target->caches[i].write_back)
            continue;
        text_print(out, "%s%s wrote back %s, and ended with %s dirty.\n", gap,
                   result->target->caches[i].name,
                   text_plural(arena, result->caches[i].write_backs, "line"),
                   text_count(arena, result->caches[i].dirty_at_end));
        gap = "";
    }
}

void report_cachesim(FILE *out, ReportFormat format, const CachesimResult *result)
{
    g_autoptr(Arena) arena = arena_new();
    if (format == REPORT_JSON)
        json_write(out, result_json(arena, result));
    else if (format == REPORT_CSV)
        table_write_csv(count_table(arena, result), out);
    else
        write_text(out, arena, result);
}
