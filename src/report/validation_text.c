#include <inttypes.h>
#include <math.h>

#include "report/gaps.h"
#include "report/place.h"
#include "report/text.h"
#include "report/validation_tables.h"
#include "report/witness.h"

enum { SHORT_ROWS = 5, NAMED_INPUTS = 8 };

static void write_table(FILE *out, const char *title, const Table *table, size_t max_rows)
{
    if (table_row_count(table) == 0)
        return;
    text_print(out, "\n");
    if (title)
        text_print(out, "  %s\n", title);
    table_write_text(table, out, title ? "    " : "  ", max_rows);
}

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
                     run_label_text(arena, entry->slowest));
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

static void write_runs(FILE *out, Arena *arena, const ValidationReport *report, size_t index)
{
    const ValidatedEntry *entry = &report->entries[index];
    const Table *sources = validation_sources(arena, report, index);
    const Table *starts = validation_starts(arena, report, index);
    if (table_row_count(sources) > 1)
        write_table(out, NULL, sources, TABLE_ALL_ROWS);
    if (table_row_count(starts) > 1)
        write_table(out, NULL, starts, TABLE_ALL_ROWS);
    write_table(out, NULL, validation_hardware(arena, report, index), TABLE_ALL_ROWS);
    if (entry->interrupted > 0)
        text_print(out, "  Not counted, because interrupted: %s.\n",
                   text_plural(arena, entry->interrupted, "call"));
    if (entry->unfinished > 0)
        text_print(out, "  Not counted, because the run ended first: %s.\n",
                   text_plural(arena, entry->unfinished, "call"));
}

static void write_search(FILE *out, Arena *arena, const ValidationReport *report, size_t index)
{
    static const char *const ends[] = {
        [SEARCH_EXACT] = "met the WCET",
        [SEARCH_INSENSITIVE] = "found that no input has a say in the time",
        [SEARCH_STALLED] = "gained no more; --budget makes it go on",
        [SEARCH_SPENT] = "spent its budget",
        [SEARCH_VIOLATED] = "broke a claim",
        [SEARCH_INTERRUPTED] = "was interrupted",
        [SEARCH_MERGED] = "was merged from its shards",
    };
    const SearchResult *search = report->findings[index].search;
    const CallInput *slowest = report->entries[index].slowest.input;
    if (!search)
        return;
    const char *asked = search->questions == 0
                            ? ""
                            : arena_printf(arena, ", %s to the solver",
                                           text_plural(arena, search->questions, "question"));
    text_print(out, "\n  The search (seed %" PRIu32 ", %s%s) %s.\n", search->seed,
               text_plural(arena, search->runs, "run"), asked, ends[search->end]);
    const size_t named = report->all ? search->input_count : MIN(search->input_count, NAMED_INPUTS);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < named; i++)
        g_string_append_printf(names, "%s%s%s%s", i ? ", " : "", search->inputs[i].name,
                               search->inputs[i].changes ? " (read by read)" : "",
                               search->inputs[i].annotated ? " (in its annotated range)" : "");
    if (named < search->input_count)
        g_string_append_printf(names, " and %zu more", search->input_count - named);
    if (named > 0)
        text_print_wrapped(out, "    Inputs:  ", names->str);
    const char *values =
        slowest ? witness_summary(arena, report->image, report->isa, slowest) : NULL;
    if (values)
        text_print_wrapped(out, "    Slowest: ", values);
}

static void write_cases(FILE *out, Arena *arena, const ValidationReport *report, size_t index,
                        uint64_t before)
{
    const CaseSplit *split = &report->findings[index].tightening->split;
    if (!split->inputs)
        return;
    if (split->wcet == before) {
        text_print(out, "  Dividing %s into %s gains nothing.\n", split->inputs,
                   text_plural(arena, split->count, "case"));
        return;
    }
    text_print(out, "  Tightened from %s to %s cycles by %s of %s, which cover every value.\n",
               text_count(arena, before), text_count(arena, split->wcet),
               text_plural(arena, split->count, "case"), split->inputs);
    write_table(out, NULL, validation_cases(arena, report, index),
                report->all ? TABLE_ALL_ROWS : SHORT_ROWS);
}

static void write_tightening(FILE *out, Arena *arena, const ValidationReport *report, size_t index)
{
    const Tightening *tightening = report->findings[index].tightening;
    if (!tightening)
        return;
    const uint64_t first = tightening->steps[0].wcet;
    const uint64_t most_effort = tightening->steps[tightening->step_count - 1].effort;
    uint64_t raised = first;
    for (size_t i = 0; i < tightening->step_count; i++)
        if (tightening->steps[i].effort == tightening->effort)
            raised = tightening->steps[i].wcet;
    if (raised < first)
        text_print(
            out,
            "\n  Tightened from %s to %s cycles; analyze gives the same with --effort %" PRIu32
            ".\n",
            text_count(arena, first), text_count(arena, raised), tightening->effort);
    else if (tightening->step_count > 1)
        text_print(out, "\n  Up to --effort %" PRIu64 ", the analysis proves no lower WCET.\n",
                   most_effort);
    else if (validation_is_exact(&report->entries[index]))
        text_print(out, "\n  There is nothing to tighten.\n");
    write_cases(out, arena, report, index, raised);
    write_table(out, "Observed, and not proven. Review each before you use it:",
                validation_offers(arena, report, index), TABLE_ALL_ROWS);
}

static void write_gap(FILE *out, Arena *arena, const ValidationReport *report, size_t index)
{
    const GapAccount *gap = report->findings[index].gap;
    if (!gap || (gap_row_cycles(&gap->total) == 0 && !report->all))
        return;
    const size_t rows = report->all ? TABLE_ALL_ROWS : SHORT_ROWS;
    if (gap_row_cycles(&gap->total) != 0)
        write_table(out, "The gap between the WCET and the slowest run",
                    validation_gap_parts(arena, report, index), TABLE_ALL_ROWS);
    if (gap->functions.count > 1)
        write_table(out, "By function", validation_gap(arena, report, index, GAP_BY_FUNCTION),
                    rows);
    write_table(out, "By line", validation_gap(arena, report, index, GAP_BY_LINE), rows);
    write_table(out, "The worst path against the slowest run",
                validation_comparison(arena, report, index, GAP_BY_FUNCTION), rows);
    for (GapView view = GAP_BY_LOOP; view <= (report->all ? GAP_BY_BLOCK : GAP_BY_LOOP); view++) {
        const Table *table = validation_comparison(arena, report, index, view);
        if (table_row_count(table) > 0) {
            text_print(out, "\n");
            table_write_text(table, out, "    ", rows);
        }
    }
    const HybridEstimate *hybrid = &gap->hybrid;
    text_print(out, "\n");
    text_print_wrapped(
        out, "  ",
        arena_printf(arena,
                     "Hybrid estimate, which is no bound: %s cycles. That is the worst "
                     "path at the slowest block times seen; runs took %zu of its %s.%s",
                     text_count(arena, hybrid->cycles), hybrid->observed_edges,
                     text_plural(arena, hybrid->edges, "edge"),
                     hybrid->cycles > report->entries[index].bound->wcet
                         ? " It is above the WCET since it charges a miss or a stall that was seen "
                           "once to every pass."
                         : ""));
}

static void write_verdict(FILE *out, Arena *arena, const ValidationReport *report, size_t index)
{
    const ValidatedEntry *entry = &report->entries[index];
    const char *verdict = validation_verdict(arena, entry);
    if (verdict)
        text_print(out, "\n  %s%s\n",
                   entry->outside > 0 || entry->violation_count > 0 ? "FAILED: " : "", verdict);
    if (entry->violation_count > 0)
        table_write_text(validation_violations(arena, report, index), out, "  ", TABLE_ALL_ROWS);
    for (size_t i = 0; i < report->hardware_count; i++)
        if (hardware_runs_above(report->hardware[i], index) ||
            hardware_runs_below(report->hardware[i], index))
            text_print(out, "  FAILED: a call measured in %s is outside the bounds.\n",
                       report->hardware[i]->path);
}

static void write_entry(FILE *out, Arena *arena, const ValidationReport *report, size_t index)
{
    const ValidatedEntry *entry = &report->entries[index];
    text_print(out, "%s on %s: %s\n", entry->name, report->target->name,
               text_plural(arena, entry->observed.runs, "run"));
    write_times(out, arena, report->target, entry);
    write_runs(out, arena, report, index);
    write_search(out, arena, report, index);
    write_tightening(out, arena, report, index);
    write_gap(out, arena, report, index);
    if (entry->bound->bounded)
        write_verdict(out, arena, report, index);
    else
        text_print(out, "\n  There is no bound to compare with.\n");
    const char *statement = validation_statement(arena, report, index);
    if (statement)
        text_print(out, "  %s\n", statement);
    if (!entry->bound->bounded)
        report_gaps_text(out, report->image, source_text_new(arena, report->source_dirs),
                         entry->bound);
}

static void write_retirements(FILE *out, Arena *arena, const ValidationReport *report)
{
    const RetiredComparison *log = report->retirements;
    const RetiredInsn *first = &log->first_difference;
    text_print(out, "\n%s against the simulator: %s of %s differ\n", log->path,
               text_count(arena, log->total.differing),
               text_plural(arena, log->total.instructions, "instruction"));
    if (first->number > 0)
        text_print(
            out,
            "  The first is on line %" PRIu32 ": `%s` at %s, after `%s`.\n  It takes %s in the "
            "log and %" PRIu64 " in the model.\n",
            first->line, first->text, place_text(arena, report->image, first->address),
            first->previous_text, text_plural(arena, first->measured, "cycle"), first->simulated);
    if (log->parting.number > 0)
        text_print(out, "  Their paths part on line %" PRIu32 ", and the rest is not compared.\n",
                   log->parting.line);
    write_table(out, NULL, validation_retired_classes(arena, report), TABLE_ALL_ROWS);
}

void report_validation_text(FILE *out, const ValidationReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < report->entry_count; i++) {
        if (i > 0)
            text_print(out, "\n");
        write_entry(out, arena, report, i);
    }
    if (report->retirements)
        write_retirements(out, arena, report);
}
