#include "report/gaps.h"
#include "report/validation_tables.h"
#include "report/witness.h"

typedef struct {
    Arena *arena;
    const ValidationReport *report;
    size_t index;
} Subject;

static json_t *rows_json(const Subject *subject,
                         Table *(*build)(Arena *, const ValidationReport *, size_t))
{
    return table_json(build(subject->arena, subject->report, subject->index));
}

static json_t *observed_json(const Observed *seen)
{
    bool any = seen->runs > 0;
    return json_pack("{sosososo}", "min", any ? json_count(seen->min) : json_null(), "mean",
                     any ? json_fraction(seen->mean) : json_null(), "max",
                     any ? json_count(seen->max) : json_null(), "runs", json_count(seen->runs));
}

static json_t *search_json(const Subject *subject, const SearchResult *search)
{
    if (!search)
        return json_null();
    return json_pack("{ss so so so so so so so so so so}", "end", search_end_name(search->end),
                     "seed", json_count(search->seed), "shard", json_count(search->shard), "shards",
                     json_count(search->shard_count), "budget", json_count(search->budget), "work",
                     json_count(search->work), "runs", json_count(search->runs), "solver_questions",
                     json_count(search->questions), "solver_max",
                     search->solver_best ? json_count(search->solver_best) : json_null(), "inputs",
                     rows_json(subject, validation_search_inputs), "excluded",
                     rows_json(subject, validation_search_exclusions));
}

static json_t *tightening_json(const Subject *subject, const Tightening *tightening)
{
    if (!tightening)
        return json_null();
    return json_pack("{so so so so so}", "first_wcet", json_count(tightening->steps[0].wcet),
                     "effort", json_count(tightening->effort), "steps",
                     rows_json(subject, validation_tighten_steps), "cases",
                     rows_json(subject, validation_cases), "offers",
                     rows_json(subject, validation_offers));
}

static void add_gap(json_t *entry, const Subject *subject, const GapAccount *gap)
{
    static const char *const keys[] = { "functions", "lines", "loops", "blocks" };
    json_t *account = json_null();
    json_t *comparison = json_null();
    json_t *hybrid = json_null();
    if (gap) {
        account = json_pack("{sI so}", "cycles", (json_int_t)gap_row_cycles(&gap->total), "parts",
                            rows_json(subject, validation_gap_parts));
        comparison = json_object();
        hybrid = json_pack("{so so so so}", "estimate", json_count(gap->hybrid.cycles), "edges",
                           json_count(gap->hybrid.edges), "observed_edges",
                           json_count(gap->hybrid.observed_edges), "unobserved_cycles",
                           json_count(gap->hybrid.unseen_cycles));
    }
    for (GapView view = 0; gap && view < G_N_ELEMENTS(keys); view++) {
        if (view <= GAP_BY_LINE)
            json_object_set_new(
                account, keys[view],
                table_json(validation_gap(subject->arena, subject->report, subject->index, view)));
        if (view != GAP_BY_LINE)
            json_object_set_new(comparison, keys[view],
                                table_json(validation_comparison(subject->arena, subject->report,
                                                                 subject->index, view)));
    }
    json_object_set_new(entry, "gap", account);
    json_object_set_new(entry, "comparison", comparison);
    json_object_set_new(entry, "hybrid", hybrid);
}

static json_t *measured_json(const Subject *subject)
{
    json_t *files = json_array();
    for (size_t i = 0; i < subject->report->hardware_count; i++) {
        const HardwareRuns *runs = subject->report->hardware[i];
        const MeasuredCalls *calls = &runs->calls[subject->index];
        json_t *file = json_pack("{so ss so}", "file", json_text(runs->path), "kind",
                                 measured_kind_name(runs->kind), "within_bounds",
                                 json_boolean(!hardware_runs_above(runs, subject->index) &&
                                              !hardware_runs_below(runs, subject->index)));
        json_object_update_new(file, observed_json(&calls->observed));
        json_array_append_new(files, file);
    }
    return files;
}

static void add_runs(json_t *entry, const ValidatedEntry *validated)
{
    json_t *starts = json_object();
    for (StartKind start = 0; start < START_KIND_COUNT; start++)
        if (validated->by_start[start].runs > 0)
            json_object_set_new(starts, start_kind_name(start),
                                observed_json(&validated->by_start[start]));
    json_t *sources = json_object();
    for (RunSource source = 0; source < RUN_SOURCE_COUNT; source++)
        if (validated->by_source[source].runs > 0)
            json_object_set_new(sources, run_source_name(source),
                                observed_json(&validated->by_source[source]));
    json_t *checks = json_object();
    for (ClaimKind kind = 0; kind < CLAIM_KIND_COUNT; kind++)
        json_object_set_new(checks, claim_kind_name(kind), json_count(validated->checked[kind]));
    json_object_set_new(entry, "observed", observed_json(&validated->observed));
    json_object_set_new(entry, "starts", starts);
    json_object_set_new(entry, "sources", sources);
    json_object_set_new(entry, "outside", json_count(validated->outside));
    json_object_set_new(entry, "interrupted", json_count(validated->interrupted));
    json_object_set_new(entry, "unfinished", json_count(validated->unfinished));
    json_object_set_new(entry, "checks", checks);
}

static json_t *entry_json(const ValidationReport *report, size_t index)
{
    g_autoptr(Arena) arena = arena_new();
    const Subject subject = { arena, report, index };
    const ValidatedEntry *validated = &report->entries[index];
    const EntryFindings *findings = &report->findings[index];
    const BoundResult *bound = validated->bound;
    const CallInput slowest = run_label_input(validated->slowest, validated->address);

    json_t *entry = json_object();
    json_object_set_new(entry, "name", json_text(validated->name));
    json_object_set_new(entry, "address", json_address(validated->address));
    json_object_set_new(entry, "bounded", json_boolean(bound->bounded));
    json_object_set_new(entry, "bcet", bound->bounded ? json_count(bound->bcet) : json_null());
    json_object_set_new(entry, "wcet", bound->bounded ? json_count(bound->wcet) : json_null());
    json_object_set_new(entry, "exact", json_boolean(validation_is_exact(validated)));
    add_runs(entry, validated);
    json_object_set_new(entry, "violations", rows_json(&subject, validation_violations));
    json_object_set_new(entry, "missing", report_gaps_json(report->image, bound));
    json_object_set_new(entry, "slowest",
                        validated->observed.runs
                            ? witness_call_json(report->image, report->isa, &slowest)
                            : json_null());
    json_object_set_new(entry, "search", search_json(&subject, findings->search));
    json_object_set_new(entry, "tighten", tightening_json(&subject, findings->tightening));
    add_gap(entry, &subject, findings->gap);
    json_object_set_new(entry, "measured", measured_json(&subject));
    return entry;
}

static json_t *retired_json(const RetiredInsn *insn, json_t *(*value)(uint64_t))
{
    if (insn->number == 0)
        return json_null();
    return json_pack("{so so so so so ss so so}", "number", json_count(insn->number), "log_line",
                     json_count(insn->line), "address", json_address(insn->address), "instruction",
                     json_text(insn->text), "previous", json_text(insn->previous_text), "class",
                     insn_class_name(insn->timing_class), "simulated", value(insn->simulated),
                     "measured", value(insn->measured));
}

static json_t *retirements_json(const ValidationReport *report)
{
    const RetiredComparison *log = report->retirements;
    if (!log)
        return json_null();
    g_autoptr(Arena) arena = arena_new();
    return json_pack("{so so so so so so so so}", "file", json_text(log->path), "instructions",
                     json_count(log->total.instructions), "differing",
                     json_count(log->total.differing), "simulated",
                     json_count(log->total.simulated), "measured", json_count(log->total.measured),
                     "first_difference", retired_json(&log->first_difference, json_count),
                     "paths_part", retired_json(&log->parting, json_address), "classes",
                     table_json(validation_retired_classes(arena, report)));
}

json_t *report_validation_json(const ValidationReport *report)
{
    json_t *entries = json_array();
    for (size_t i = 0; i < report->entry_count; i++)
        json_array_append_new(entries, entry_json(report, i));
    json_t *root = json_report();
    json_object_set_new(root, "target", json_text(report->target->name));
    json_object_set_new(root, "entries", entries);
    json_object_set_new(root, "retirements", retirements_json(report));
    return root;
}
