#include "report/analysis_tables.h"
#include "report/cache.h"
#include "report/gaps.h"

static json_t *seconds_json(const Target *target, const BoundResult *bound, uint64_t cycles)
{
    if (!bound->bounded || target->clock_hz == 0)
        return json_null();
    return json_fraction((double)cycles / (double)target->clock_hz);
}

json_t *analysis_assumptions_json(const FlowAssumption *assumptions, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{soso}", "id", json_text(assumptions[i].id), "text",
                                              json_text(assumptions[i].text)));
    return list;
}

static void add_explanation(json_t *entry, Arena *arena, const AnalysisReport *report,
                            const BoundResult *bound)
{
    const Image *image = report->image;
    const struct {
        const char *key;
        const Table *table;
    } parts[] = {
        { "loops", analysis_loop_table(arena, image, bound) },
        { "functions", analysis_function_table(arena, image, bound) },
        { "recursions", analysis_recursion_table(arena, image, bound) },
        { "deepest_path", analysis_stack_table(arena, image, bound) },
        { "left_out", analysis_left_out_table(arena, image, bound) },
        { "events", analysis_event_table(arena, bound) },
    };
    json_object_set_new(entry, "exception_frame_bytes", json_count(bound->exception_frame_bytes));
    json_object_set_new(entry, "waiting_cycles", json_count(bound->worst.waiting_cycles));
    json_object_set_new(entry, "stated_cycles", json_count(bound->worst.opaque_cycles));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        json_object_set_new(entry, parts[i].key, table_json(parts[i].table));
    json_object_set_new(entry, "caches", report_cache_json(image, report->target, bound));
}

static json_t *entry_json(const AnalysisReport *report, const AnalyzedEntry *analyzed)
{
    g_autoptr(Arena) arena = arena_new();
    const BoundResult *bound = analyzed->bound;
    bool bounded = bound->bounded;
    bool is_whole = bounded && !analyzed->within;
    AnalysisEvidence evidence = analysis_evidence(arena, report, bound);
    json_t *entry = json_object();
    json_object_set_new(entry, "name", json_text(analyzed->name));
    json_object_set_new(entry, "address", json_address(analyzed->address));
    json_object_set_new(entry, "exception", json_text(analyzed->exception));
    json_object_set_new(entry, "bounded", json_boolean(bounded));
    json_object_set_new(entry, "bcet", bounded ? json_count(bound->bcet) : json_null());
    json_object_set_new(entry, "wcet", bounded ? json_count(bound->wcet) : json_null());
    json_object_set_new(entry, "bcet_seconds", seconds_json(report->target, bound, bound->bcet));
    json_object_set_new(entry, "wcet_seconds", seconds_json(report->target, bound, bound->wcet));
    json_object_set_new(entry, "stack", is_whole ? json_count(bound->stack_bytes) : json_null());
    json_object_set_new(entry, "within", json_text(analyzed->within));
    json_object_set_new(entry, "deadline",
                        report->deadline ? json_count(report->deadline) : json_null());
    json_object_set_new(entry, "deadline_met",
                        report->deadline ? json_boolean(bounded && bound->wcet <= report->deadline)
                                         : json_null());
    json_object_set_new(entry, "evidence", json_text(evidence_name(evidence.level)));
    json_object_set_new(entry, "evidence_text", json_text(evidence.text));
    json_object_set_new(entry, "loops_reached", json_count(bound->loops_reached));
    json_object_set_new(entry, "loops_bounded", json_count(bound->loops_bounded));
    json_object_set_new(entry, "missing", report_gaps_json(report->image, bound));
    if (is_whole)
        add_explanation(entry, arena, report, bound);
    else
        json_object_set_new(entry, "loops", json_array());
    json_object_set_new(entry, "annotations", table_json(analysis_annotation_table(arena, bound)));
    json_object_set_new(entry, "assumptions",
                        analysis_assumptions_json(bound->assumptions, bound->assumption_count));
    return entry;
}

json_t *report_analysis_json(const AnalysisReport *report)
{
    const Target *target = report->target;
    json_t *entries = json_array();
    for (size_t i = 0; i < report->entry_count; i++)
        json_array_append_new(entries, entry_json(report, &report->entries[i]));
    json_t *root = json_report();
    json_object_set_new(root, "elf", json_text(image_info(report->image)->path));
    json_object_set_new(root, "target", json_text(target->name));
    json_object_set_new(root, "clock_hz",
                        target->clock_hz ? json_count(target->clock_hz) : json_null());
    json_object_set_new(root, "entries", entries);
    return root;
}
