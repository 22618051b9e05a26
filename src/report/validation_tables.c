#include "report/validation_tables.h"

#include <math.h>

#include "annot/fact.h"
#include "report/place.h"
#include "report/text.h"
#include "report/witness.h"

bool validation_is_exact(const ValidatedEntry *entry)
{
    return entry->bound->bounded && entry->observed.runs > 0 && entry->violation_count == 0 &&
           entry->observed.max == entry->bound->wcet;
}

const char *validation_statement(Arena *arena, const ValidationReport *report, size_t entry)
{
    const ValidatedEntry *it = &report->entries[entry];
    const BoundResult *bound = it->bound;
    const char *slowest = text_count(arena, it->observed.max);
    bool refuted = it->violation_count > 0;
    for (size_t i = 0; i < report->hardware_count; i++)
        refuted |= hardware_runs_above(report->hardware[i], entry) ||
                   hardware_runs_below(report->hardware[i], entry);
    if (it->observed.runs == 0 || refuted)
        return NULL;
    if (!bound->bounded)
        return arena_printf(arena, "The true WCET is at least %s cycles.", slowest);
    const bool is_model = report->target->evidence != EVIDENCE_RTL || bound->unmeasured;
    const char *scope = is_model ? ", on this model of the hardware" : "";
    if (validation_is_exact(it))
        return arena_printf(arena, "The WCET is exact: a run takes all %s cycles%s.", slowest,
                            scope);
    return arena_printf(arena, "The true WCET lies in [%s, %s] cycles%s.", slowest,
                        text_count(arena, bound->wcet), scope);
}

static void add_optional(Table *table, bool present, uint64_t count)
{
    if (present)
        table_count(table, count);
    else
        table_none(table);
}

static void add_fact(Table *table, const Fact *fact)
{
    table_text(table, fact ? fact->stated_at.file : NULL);
    add_optional(table, fact != NULL, fact ? fact->stated_at.line : 0);
}

Table *validation_violations(Arena *arena, const ValidationReport *report, size_t entry)
{
    static const TableColumn columns[] = {
        { "claim", "Claim" },
        { "culprit", "At fault" },
        TABLE_POSITION_COLUMNS("Where"),
        { "address", NULL },
        { "source", "Input" },
        { "call", "Call" },
        { "start", "Start" },
        { "seed", "Seed" },
        { "runs", "Runs" },
        { "text", NULL },
        { "run", NULL },
        { "values", "Values" },
        { "annotation_file", NULL },
        { "annotation_line", NULL },
    };
    const ValidatedEntry *validated = &report->entries[entry];
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < validated->violation_count; i++) {
        const Violation *violation = &validated->violations[i];
        const Breach *breach = &violation->breach;
        const RunLabel label = violation->first;
        table_text(table, claim_kind_name(breach->claim));
        table_text(table, culprit_name(breach->culprit));
        table_position(table, place_position(report->image, breach->address));
        table_address(table, breach->address);
        table_text(table, run_source_name(label.source));
        add_optional(table, label.source == RUN_PROGRAM, label.call);
        table_text(table, start_kind_name(label.start.kind));
        add_optional(table, label.start.kind >= START_RANDOM, label.start.seed);
        table_count(table, violation->runs);
        table_text(table, breach->text);
        table_text(table, run_label_text(arena, label));
        table_text(table, label.input
                              ? witness_summary(arena, report->image, report->isa, label.input)
                              : NULL);
        add_fact(table, breach->fact);
    }
    return table;
}

/* ---- Runs ---- */

static Table *observed_table(Arena *arena, const char *title)
{
    const TableColumn columns[] = { { "name", title },
                                    { "runs", "Runs" },
                                    { "min", "Fastest" },
                                    { "mean", "Mean" },
                                    { "max", "Slowest" } };
    return TABLE_NEW(arena, columns);
}

static void add_observed(Table *table, const char *name, const Observed *seen)
{
    if (seen->runs == 0)
        return;
    table_text(table, name);
    table_count(table, seen->runs);
    table_count(table, seen->min);
    table_count(table, (uint64_t)llround(seen->mean));
    table_count(table, seen->max);
}

Table *validation_sources(Arena *arena, const ValidationReport *report, size_t entry)
{
    Table *table = observed_table(arena, "Inputs from");
    for (RunSource source = 0; source < RUN_SOURCE_COUNT; source++)
        add_observed(table, run_source_name(source), &report->entries[entry].by_source[source]);
    return table;
}

Table *validation_starts(Arena *arena, const ValidationReport *report, size_t entry)
{
    Table *table = observed_table(arena, "Caches at the start");
    for (StartKind start = 0; start < START_KIND_COUNT; start++)
        add_observed(table, start_kind_name(start), &report->entries[entry].by_start[start]);
    return table;
}

Table *validation_hardware(Arena *arena, const ValidationReport *report, size_t entry)
{
    const ValidatedEntry *validated = &report->entries[entry];
    const Observed *own = &validated->by_source[RUN_PROGRAM];
    Table *table = observed_table(arena, "Side by side");
    if (report->hardware_count == 0)
        return table;
    if (validated->bound->bounded) {
        table_text(table, "predicted");
        table_none(table);
        table_count(table, validated->bound->bcet);
        table_none(table);
        table_count(table, validated->bound->wcet);
    }
    add_observed(table, "simulated", own->runs ? own : &validated->observed);
    for (size_t i = 0; i < report->hardware_count; i++)
        add_observed(table, arena_printf(arena, "measured (%s)", report->hardware[i]->path),
                     &report->hardware[i]->calls[entry].observed);
    return table;
}

Table *validation_retired_classes(Arena *arena, const ValidationReport *report)
{
    static const TableColumn columns[] = {
        { "class", "Class" },         { "instructions", "Instructions" },
        { "differing", "Differing" }, { "simulated", "Simulated" },
        { "measured", "Measured" },   { "error", "Error" },
        { "error_each", "For each" },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (InsnClass kind = 0; report->retirements && kind < CLASS_COUNT; kind++) {
        const RetiredTally *tally = &report->retirements->classes[kind];
        const int64_t error = (int64_t)tally->simulated - (int64_t)tally->measured;
        if (tally->instructions == 0)
            continue;
        table_text(table, insn_class_name(kind));
        table_count(table, tally->instructions);
        table_count(table, tally->differing);
        table_count(table, tally->simulated);
        table_count(table, tally->measured);
        table_integer(table, error);
        table_ratio(table, (double)error, (double)tally->instructions);
    }
    table_sort(table, "differing");
    return table;
}

/* ---- Searching and tightening ---- */

Table *validation_search_inputs(Arena *arena, const ValidationReport *report, size_t entry)
{
    static const TableColumn columns[] = { { "name", "Input" },
                                           { "bytes", "Bytes" },
                                           { "annotated", "Annotated" },
                                           { "changes", "Changes between reads" } };
    const SearchResult *search = report->findings[entry].search;
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; search && i < search->input_count; i++) {
        table_text(table, search->inputs[i].name);
        table_count(table, search->inputs[i].bytes);
        table_flag(table, search->inputs[i].annotated);
        table_flag(table, search->inputs[i].changes);
    }
    return table;
}

Table *validation_search_exclusions(Arena *arena, const ValidationReport *report, size_t entry)
{
    static const TableColumn columns[] = {
        { "annotation_file", "Annotation" },
        { "annotation_line", "Line" },
        TABLE_POSITION_COLUMNS("Where"),
        { "text", "Broken because" },
        { "values", "By" },
    };
    const SearchResult *search = report->findings[entry].search;
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; search && i < search->exclusion_count; i++) {
        const SearchExclusion *exclusion = &search->exclusions[i];
        add_fact(table, exclusion->breach.fact);
        table_position(table, place_position(report->image, exclusion->breach.address));
        table_text(table, exclusion->breach.text);
        table_text(table, witness_summary(arena, report->image, report->isa, exclusion->input));
    }
    return table;
}

Table *validation_tighten_steps(Arena *arena, const ValidationReport *report, size_t entry)
{
    static const TableColumn columns[] = { { "effort", "Effort" },
                                           { "bcet", "BCET" },
                                           { "wcet", "WCET" } };
    const Tightening *tightening = report->findings[entry].tightening;
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; tightening && i < tightening->step_count; i++) {
        const TightenStep *step = &tightening->steps[i];
        table_count(table, step->effort);
        add_optional(table, step->wcet > 0, step->bcet);
        add_optional(table, step->wcet > 0, step->wcet);
    }
    return table;
}

Table *validation_cases(Arena *arena, const ValidationReport *report, size_t entry)
{
    static const TableColumn columns[] = { { "condition", "Case" }, { "wcet", "WCET" } };
    const Tightening *tightening = report->findings[entry].tightening;
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; tightening && tightening->split.inputs && i < tightening->split.count; i++) {
        const InputCase *it = &tightening->split.cases[i];
        table_text(table, it->condition);
        add_optional(table, it->wcet > 0, it->wcet);
    }
    return table;
}

Table *validation_offers(Arena *arena, const ValidationReport *report, size_t entry)
{
    static const TableColumn columns[] = {
        TABLE_POSITION_COLUMNS("Loop"), { "address", NULL },        { "proven", "Proven" },
        { "observed", "Seen" },         { "saving", "Would save" }, { "annotation", "Annotation" },
    };
    const Tightening *tightening = report->findings[entry].tightening;
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; tightening && i < tightening->offer_count; i++) {
        const TightenOffer *offer = &tightening->offers[i];
        table_position(table, offer->position);
        table_address(table, offer->header);
        table_count(table, offer->proven);
        table_count(table, offer->observed);
        table_count(table, offer->saving);
        table_text(table, offer->annotation);
    }
    return table;
}

/* ---- The gap ---- */

static GapPart part_count(const Target *target)
{
    return GAP_CACHE + target->cache_count;
}

static TableColumn part_column(const Target *target, GapPart part)
{
    static const TableColumn fixed[GAP_CACHE] = { { "path", "Path" },
                                                  { "loops", "Loop counts" },
                                                  { "pipeline", "Pipeline" } };
    const char *cache = part < GAP_CACHE ? NULL : target->caches[part - GAP_CACHE].name;
    return cache ? (TableColumn){ cache, cache } : fixed[part];
}

Table *validation_gap_parts(Arena *arena, const ValidationReport *report, size_t entry)
{
    static const TableColumn columns[] = {
        { "part", NULL }, { NULL, "Put down to" }, { "cycles", "Cycles" }, { "share", "Share" }
    };
    const GapAccount *gap = report->findings[entry].gap;
    Table *table = TABLE_NEW(arena, columns);
    for (GapPart part = 0; gap && part < part_count(report->target); part++) {
        const TableColumn names = part_column(report->target, part);
        table_text(table, names.key);
        table_text(table, part == GAP_PIPELINE ? "Pipeline and operands" : names.title);
        table_integer(table, gap->total.parts[part]);
        table_share(table, (double)gap->total.parts[part], (double)gap_row_cycles(&gap->total));
    }
    return table;
}

static GapRows rows_of(const GapAccount *gap, GapView view)
{
    if (!gap)
        return (GapRows){ 0 };
    const GapRows rows[] = { gap->functions, gap->lines, gap->loops, gap->blocks };
    return rows[view];
}

static Table *place_table(Arena *arena, GapView view)
{
    static const char *const titles[] = { "Function", "Code", "Loop", "Block" };
    const TableColumn columns[] = { { "name", titles[view] },
                                    { "address", NULL },
                                    TABLE_POSITION_COLUMNS("Line") };
    return TABLE_NEW(arena, columns);
}

static void add_place(Table *table, Arena *arena, const Image *image, const GapRow *row,
                      GapView view)
{
    table_text(table, image_address_name(image, arena, row->address));
    table_address(table, row->address);
    if (view == GAP_BY_LINE)
        table_position(table, row->position);
    else
        table_position(table, (view == GAP_BY_FUNCTION ? place_of_function
                                                       : place_position)(image, row->address));
}

Table *validation_gap(Arena *arena, const ValidationReport *report, size_t entry, GapView view)
{
    const GapRows rows = rows_of(report->findings[entry].gap, view);
    Table *table = place_table(arena, view);
    table_add_column(table, (TableColumn){ "cycles", "Gap" });
    for (GapPart part = 0; part < part_count(report->target); part++)
        table_add_column(table, part_column(report->target, part));
    for (const GapRow *row = rows.rows; row < rows.rows + rows.count; row++) {
        if (memcmp(row->parts, (GapRow){ 0 }.parts, sizeof row->parts) == 0)
            continue;
        add_place(table, arena, report->image, row, view);
        table_integer(table, gap_row_cycles(row));
        for (GapPart part = 0; part < part_count(report->target); part++)
            table_integer(table, row->parts[part]);
    }
    return table;
}

static void add_pair_columns(Table *table, Arena *arena, const char *key, const char *title)
{
    table_add_column(table, (TableColumn){ arena_printf(arena, "predicted_%s", key), title });
    table_add_column(table, (TableColumn){ arena_printf(arena, "measured_%s", key), "in run" });
}

Table *validation_comparison(Arena *arena, const ValidationReport *report, size_t entry,
                             GapView view)
{
    static const char *const run_titles[] = { "Calls", NULL, "Repeats", "Runs" };
    const Target *target = report->target;
    const GapRows rows = rows_of(report->findings[entry].gap, view);
    Table *table = place_table(arena, view);
    add_pair_columns(table, arena, "runs", run_titles[view]);
    add_pair_columns(table, arena, "cycles", "Cycles");
    for (uint32_t cache = 0; cache < target->cache_count; cache++)
        add_pair_columns(table, arena, arena_printf(arena, "%s_misses", target->caches[cache].name),
                         arena_printf(arena, "%s misses", target->caches[cache].name));
    for (const GapRow *row = rows.rows; row < rows.rows + rows.count; row++) {
        add_place(table, arena, report->image, row, view);
        table_count(table, row->predicted.runs);
        table_count(table, row->measured.runs);
        table_count(table, row->predicted.cycles);
        table_count(table, row->measured.cycles);
        for (uint32_t cache = 0; cache < target->cache_count; cache++) {
            table_count(table, row->predicted.misses[cache]);
            table_count(table, row->measured.misses[cache]);
        }
    }
    return table;
}

const char *validation_verdict(Arena *arena, const ValidatedEntry *entry)
{
    uint64_t claims = 0;
    for (ClaimKind kind = CLAIM_BOUND + 1; kind < CLAIM_KIND_COUNT; kind++)
        claims += entry->checked[kind];
    if (entry->outside > 0)
        return arena_printf(arena, "%s outside the bounds.",
                            text_plural(arena, entry->outside, "run"));
    if (entry->violation_count > 0)
        return "every run is within the bounds, but they rest on a false claim.";
    if (entry->observed.runs > 0 && claims > 0)
        return arena_printf(
            arena, "Every run is within the bounds, and passed %s of the claims behind them.",
            text_plural(arena, claims, "check"));
    return entry->observed.runs > 0 ? "Every run is within the bounds." : NULL;
}
