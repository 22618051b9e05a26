#include "report/validation.h"

#include <inttypes.h>
#include <math.h>

#include "annot/fact.h"
#include "report/gaps.h"
#include "report/place.h"
#include "report/text.h"

static Table *violation_table(Arena *arena, const Image *image, const ValidatedEntry *entry)
{
    static const TableColumn columns[] = {
        { "claim", "Claim" },        { "culprit", "At fault" },   TABLE_POSITION_COLUMNS("Where"),
        { "address", NULL },         { "call", "Call" },          { "start", "Start" },
        { "seed", "Seed" },          { "runs", "Runs" },          { "text", NULL },
        { "annotation_file", NULL }, { "annotation_line", NULL },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < entry->violation_count; i++) {
        const Violation *violation = &entry->violations[i];
        const Breach *breach = &violation->breach;
        table_text(table, claim_kind_name(breach->claim));
        table_text(table, culprit_name(breach->culprit));
        table_position(table, place_position(image, breach->address));
        table_address(table, breach->address);
        table_count(table, violation->first.call);
        table_text(table, start_kind_name(violation->first.start));
        if (violation->first.start == START_RANDOM)
            table_count(table, violation->first.seed);
        else
            table_none(table);
        table_count(table, violation->runs);
        table_text(table, breach->text);
        table_text(table, breach->fact ? breach->fact->stated_at.file : NULL);
        if (breach->fact)
            table_count(table, breach->fact->stated_at.line);
        else
            table_none(table);
    }
    return table;
}

/* ---- Text ---- */

static void add_time_row(Table *table, Arena *arena, const Target *target, const char *label,
                         uint64_t cycles, Rounding rounding, const char *note)
{
    table_text(table, label);
    table_count(table, cycles);
    table_text(table,
               target->clock_hz ? text_time(arena, cycles, target->clock_hz, rounding) : NULL);
    table_text(table, note);
}

static const char *gap_text(Arena *arena, uint64_t bound, uint64_t seen, const char *run)
{
    if (bound == seen)
        return arena_printf(arena, "equals the %s run", run);
    uint64_t gap = bound > seen ? bound - seen : seen - bound;
    return arena_printf(arena, "%s (%.1f%%) %s the %s run", text_plural(arena, gap, "cycle"),
                        100.0 * (double)gap / (double)MAX(seen, 1),
                        bound > seen ? "above" : "below", run);
}

static void write_times(FILE *out, Arena *arena, const Target *target, const ValidatedEntry *entry)
{
    static const TableColumn columns[] = {
        { NULL, "" }, { NULL, "Cycles" }, { NULL, "Time" }, { NULL, "" }
    };
    const BoundResult *bound = entry->bound;
    const Observed *seen = &entry->observed;
    Table *table = TABLE_NEW(arena, columns);
    if (bound->bounded)
        add_time_row(table, arena, target, "WCET", bound->wcet, ROUND_UP,
                     seen->runs ? gap_text(arena, bound->wcet, seen->max, "slowest") : NULL);
    if (seen->runs > 0) {
        add_time_row(table, arena, target, "slowest run", seen->max, ROUND_NEAREST,
                     arena_printf(arena, "call %" PRIu64, entry->slowest.call));
        add_time_row(table, arena, target, "mean (ACET)", (uint64_t)llround(seen->mean),
                     ROUND_NEAREST, NULL);
        add_time_row(table, arena, target, "fastest run", seen->min, ROUND_NEAREST, NULL);
    }
    if (bound->bounded)
        add_time_row(table, arena, target, "BCET", bound->bcet, ROUND_DOWN,
                     seen->runs ? gap_text(arena, bound->bcet, seen->min, "fastest") : NULL);
    if (table_row_count(table) > 0)
        table_write_text(table, out, "  ", TABLE_ALL_ROWS);
}

static void write_starts(FILE *out, Arena *arena, const ValidatedEntry *entry)
{
    static const TableColumn columns[] = { { NULL, "Caches at the start" },
                                           { NULL, "Runs" },
                                           { NULL, "Fastest" },
                                           { NULL, "Mean" },
                                           { NULL, "Slowest" } };
    if (entry->by_start[START_PROGRAM].runs == entry->observed.runs)
        return;
    Table *table = TABLE_NEW(arena, columns);
    for (StartKind start = 0; start < START_KIND_COUNT; start++) {
        const Observed *seen = &entry->by_start[start];
        if (seen->runs == 0)
            continue;
        table_text(table, start_kind_name(start));
        table_count(table, seen->runs);
        table_count(table, seen->min);
        table_count(table, (uint64_t)llround(seen->mean));
        table_count(table, seen->max);
    }
    text_print(out, "\n");
    table_write_text(table, out, "  ", TABLE_ALL_ROWS);
}

static void write_verdict(FILE *out, Arena *arena, const Image *image, const ValidatedEntry *entry)
{
    uint64_t claims = 0;
    for (ClaimKind kind = CLAIM_BOUND + 1; kind < CLAIM_KIND_COUNT; kind++)
        claims += entry->checked[kind];
    if (entry->outside > 0)
        text_print(out, "\n  FAILED: %s outside the bounds.\n",
                   text_plural(arena, entry->outside, "run"));
    else if (entry->violation_count > 0)
        text_print(out,
                   "\n  FAILED: every run is within the bounds, but they rest on a false claim.\n");
    else if (entry->observed.runs > 0 && claims > 0)
        text_print(out,
                   "\n  Every run is within the bounds, and passed %s of the claims behind them.\n",
                   text_plural(arena, claims, "check"));
    else if (entry->observed.runs > 0)
        text_print(out, "\n  Every run is within the bounds.\n");
    if (entry->violation_count > 0)
        table_write_text(violation_table(arena, image, entry), out, "  ", TABLE_ALL_ROWS);
}

static void write_entry(FILE *out, Arena *arena, const ValidationReport *report,
                        const ValidatedEntry *entry)
{
    text_print(out, "%s on %s: %s\n", entry->name, report->target->name,
               text_plural(arena, entry->observed.runs, "run"));
    write_times(out, arena, report->target, entry);
    write_starts(out, arena, entry);
    if (entry->interrupted > 0)
        text_print(out, "  Not counted, because interrupted: %s.\n",
                   text_plural(arena, entry->interrupted, "call"));
    if (entry->unfinished > 0)
        text_print(out, "  Not counted, because the run ended first: %s.\n",
                   text_plural(arena, entry->unfinished, "call"));
    if (entry->bound->bounded) {
        write_verdict(out, arena, report->image, entry);
    } else {
        text_print(out, "\n  There is no bound to compare with.\n");
        report_gaps_text(out, report->image, source_text_new(arena, report->source_dirs),
                         entry->bound);
    }
}

void report_validation_text(FILE *out, const ValidationReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < report->entry_count; i++) {
        if (i > 0)
            text_print(out, "\n");
        write_entry(out, arena, report, &report->entries[i]);
    }
}

/* ---- JSON ---- */

static json_t *observed_json(const Observed *seen)
{
    bool any = seen->runs > 0;
    return json_pack("{sosososo}", "min", any ? json_count(seen->min) : json_null(), "mean",
                     any ? json_fraction(seen->mean) : json_null(), "max",
                     any ? json_count(seen->max) : json_null(), "runs", json_count(seen->runs));
}

static json_t *entry_json(const ValidationReport *report, const ValidatedEntry *validated)
{
    g_autoptr(Arena) arena = arena_new();
    const BoundResult *bound = validated->bound;
    json_t *starts = json_object();
    for (StartKind start = 0; start < START_KIND_COUNT; start++)
        if (validated->by_start[start].runs > 0)
            json_object_set_new(starts, start_kind_name(start),
                                observed_json(&validated->by_start[start]));
    json_t *checks = json_object();
    for (ClaimKind kind = 0; kind < CLAIM_KIND_COUNT; kind++)
        json_object_set_new(checks, claim_kind_name(kind), json_count(validated->checked[kind]));

    json_t *entry = json_object();
    json_object_set_new(entry, "name", json_text(validated->name));
    json_object_set_new(entry, "address", json_address(validated->address));
    json_object_set_new(entry, "bounded", json_boolean(bound->bounded));
    json_object_set_new(entry, "bcet", bound->bounded ? json_count(bound->bcet) : json_null());
    json_object_set_new(entry, "wcet", bound->bounded ? json_count(bound->wcet) : json_null());
    json_object_set_new(entry, "observed", observed_json(&validated->observed));
    json_object_set_new(entry, "starts", starts);
    json_object_set_new(entry, "outside", json_count(validated->outside));
    json_object_set_new(entry, "interrupted", json_count(validated->interrupted));
    json_object_set_new(entry, "unfinished", json_count(validated->unfinished));
    json_object_set_new(entry, "checks", checks);
    json_object_set_new(entry, "violations",
                        table_json(violation_table(arena, report->image, validated)));
    json_object_set_new(entry, "missing", report_gaps_json(report->image, bound));
    return entry;
}

json_t *report_validation_json(const ValidationReport *report)
{
    json_t *entries = json_array();
    for (size_t i = 0; i < report->entry_count; i++)
        json_array_append_new(entries, entry_json(report, &report->entries[i]));
    json_t *root = json_report();
    json_object_set_new(root, "target", json_text(report->target->name));
    json_object_set_new(root, "entries", entries);
    return root;
}
