#include "report/targets.h"

#include "report/text.h"

void report_target_list(FILE *out, ReportFormat format, const Target *const *targets, size_t count)
{
    static const TableColumn columns[] = {
        { "name", "Target" },        { "isa", NULL },
        { "evidence", "Evidence" },  { "evidence_text", NULL },
        { "summary", "What it is" },
    };
    g_autoptr(Arena) arena = arena_new();
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < count; i++) {
        table_text(table, targets[i]->name);
        table_text(table, targets[i]->isa);
        table_text(table, evidence_name(targets[i]->evidence));
        table_text(table, targets[i]->evidence_text);
        table_text(table, targets[i]->summary);
    }
    if (format == REPORT_JSON) {
        json_t *root = json_report();
        json_object_set_new(root, "targets", table_json(table));
        json_write(out, root);
    } else if (format == REPORT_CSV) {
        table_write_csv(table, out);
    } else {
        table_write_text(table, out, "", TABLE_ALL_ROWS);
        text_print(out, "\nEvidence: exact      cycle for cycle against the core's RTL\n"
                        "          silicon    checked against published measurements\n"
                        "          manual     from the maker's documents alone\n"
                        "          described  checked against no hardware\n\n"
                        "'cyclebound targets NAME' prints one as a file to start from.\n");
    }
}

Table *target_cache_table(Arena *arena, const Target *target)
{
    static const TableColumn columns[] = {
        { "name", "Cache" },          { "bytes", "Bytes" },
        { "sets", "Sets" },           { "ways", "Ways" },
        { "line_bytes", "Line" },     { "policy", "Policy" },
        { "write", "Write" },         { "write_allocate", "Allocate" },
        { "locked_lines", "Locked" },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (uint32_t i = 0; i < target->cache_count; i++) {
        const CacheSpec *cache = &target->caches[i];
        table_text(table, cache->name);
        table_count(table, (uint64_t)cache->sets * cache->ways * cache->line_bytes);
        table_count(table, cache->sets);
        table_count(table, cache->ways);
        table_count(table, cache->line_bytes);
        table_text(table, cache_policy_name(cache->policy));
        table_text(table, cache->write_back ? "back" : "through");
        table_flag(table, cache->write_allocate);
        table_count(table, cache->locked_count);
    }
    return table;
}

static Table *region_table(Arena *arena, const Target *target)
{
    static const TableColumn columns[] = {
        { "name", NULL },
        { "kind", NULL },
        { "first", NULL },
        { "last", NULL },
        { "backing", NULL },
        { "wait_states", NULL },
        { "write_wait_states", NULL },
        { "burst_wait_states", NULL },
        { "unsure_wait_states", NULL },
        { "width_bytes", NULL },
        { "code_cached", NULL },
        { "data_cached", NULL },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < target->region_count; i++) {
        const Region *region = &target->regions[i];
        const RegionTiming *timing = region_timing(target, region);
        table_text(table, region->name);
        table_text(table, region_kind_name(region->kind));
        table_address(table, region->first);
        table_address(table, region->last);
        table_address(table, region->backing);
        table_count(table, timing->read_waits);
        table_count(table, timing->write_waits);
        table_count(table, timing->burst_waits);
        table_count(table, timing->unsure_waits);
        table_count(table, timing->width_bytes);
        table_flag(table, timing->cached[PORT_CODE]);
        table_flag(table, timing->cached[PORT_DATA]);
    }
    return table;
}

static json_t *target_json(Arena *arena, const Target *target)
{
    json_t *parameters = json_object();
    for (size_t i = 0; i < target->parameter_count; i++)
        json_object_set_new(parameters, target->parameters[i].name,
                            json_text(target->parameters[i].value));
    json_t *root = json_report();
    json_object_set_new(root, "name", json_text(target->name));
    json_object_set_new(root, "summary", json_text(target->summary));
    json_object_set_new(root, "evidence", json_text(evidence_name(target->evidence)));
    json_object_set_new(root, "evidence_text", json_text(target->evidence_text));
    json_object_set_new(root, "isa", json_text(target->isa));
    json_object_set_new(root, "core", json_text(target->core));
    json_object_set_new(root, "parameters", parameters);
    json_object_set_new(root, "clock_hz",
                        target->clock_hz != 0 ? json_count(target->clock_hz) : json_null());
    json_object_set_new(root, "regions", table_json(region_table(arena, target)));
    json_object_set_new(root, "caches", table_json(target_cache_table(arena, target)));
    json_object_set_new(root, "bimodal_entries", json_count(target->predictor.bimodal_entries));
    json_object_set_new(root, "btb_entries", json_count(target->predictor.btb_entries));
    return root;
}

void report_target(FILE *out, ReportFormat format, const Target *target)
{
    g_autoptr(Arena) arena = arena_new();
    if (format == REPORT_JSON)
        json_write(out, target_json(arena, target));
    else
        text_print(out, "%s", target->xml);
}
