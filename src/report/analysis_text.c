#include <inttypes.h>

#include "image/place.h"
#include "report/analysis_tables.h"
#include "report/cache.h"
#include "report/gaps.h"
#include "report/text.h"

/* What the text is cut to, unless all is asked for. */
enum { SHORT_TABLE_ROWS = 10, MAX_DETAILED_ENTRIES = 3 };

typedef struct {
    Arena *arena;
    FILE *out;
    const AnalysisReport *report;
    SourceText *sources;
    size_t max_rows;
    bool shortened;
} Writer;

static const char *target_text(const Writer *writer)
{
    const Target *target = writer->report->target;
    if (target->clock_hz == 0)
        return target->name;
    return arena_printf(writer->arena, "%s at %s", target->name,
                        text_frequency(writer->arena, target->clock_hz));
}

static const char *time_text(const Writer *writer, uint64_t cycles, Rounding rounding)
{
    uint64_t hertz = writer->report->target->clock_hz;
    return hertz ? text_time(writer->arena, cycles, hertz, rounding) : NULL;
}

/* Nothing if it is empty. */
static void write_table(Writer *writer, const char *heading, const Table *table)
{
    if (table_row_count(table) == 0)
        return;
    text_print(writer->out, "\n%s\n", heading);
    /* A last row takes no more room than the line that would stand for it. */
    bool cut = table_row_count(table) - 1 > writer->max_rows;
    table_write_text(table, writer->out, "  ", cut ? writer->max_rows : TABLE_ALL_ROWS);
    writer->shortened |= cut;
}

/* ---- One entry ---- */

/* "task 16 > walk 4 x 32", where the activations of a recursive function are taken together. */
static const char *stack_path_text(const Writer *writer, const FlowResult *flow)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0, same = 0; i < flow->deepest_length; i += same) {
        const FlowStackFrame *frame = &flow->deepest_path[i];
        for (same = 1; i + same < flow->deepest_length; same++)
            if (frame[same].function != frame->function ||
                frame[same].frame_bytes != frame->frame_bytes)
                break;
        g_string_append_printf(
            text, "%s%s (", i > 0 ? " > " : "",
            image_unique_name(writer->report->image, writer->arena, frame->function));
        if (same > 1)
            g_string_append_printf(text, "%zu x ", same);
        g_string_append_printf(text, "%" PRIu32 ")", frame->frame_bytes);
    }
    return arena_strdup(writer->arena, text->str);
}

static void write_cycles(const Writer *writer, const char *label, int width, uint64_t cycles,
                         Rounding rounding)
{
    const char *time = time_text(writer, cycles, rounding);
    fprintf(writer->out, "  %-5s  %*s cycles%s%s\n", label, width,
            text_count(writer->arena, cycles), time ? "  " : "", time ? time : "");
}

static void write_bounds(const Writer *writer, const BoundResult *bound)
{
    Arena *arena = writer->arena;
    const FlowResult *flow = bound->flow;
    const char *stack = text_count(arena, bound->stack_bytes);
    int width = (int)MAX(text_width(text_count(arena, bound->wcet)), text_width(stack));
    write_cycles(writer, "WCET", width, bound->wcet, ROUND_UP);
    write_cycles(writer, "BCET", width, bound->bcet, ROUND_DOWN);
    if (flow->stack_bytes == COUNT_UNBOUNDED || flow->deepest_length < 2)
        fprintf(writer->out, "  Stack  %*s bytes\n", width, stack);
    else
        text_print_wrapped(writer->out, arena_printf(arena, "  Stack  %*s bytes   ", width, stack),
                           stack_path_text(writer, flow));
    if (bound->exception_frame_bytes > 0)
        fprintf(writer->out,
                "  The exception's frame takes up to %" PRIu32
                " bytes of that, on the stack that it interrupts.\n",
                bound->exception_frame_bytes);
    if (bound->worst.waiting_cycles > 0)
        fprintf(writer->out, "  Waiting takes %s of the WCET.\n",
                text_plural(arena, bound->worst.waiting_cycles, "cycle"));
    if (bound->worst.opaque_cycles > 0)
        fprintf(writer->out, "  Code that is not analyzed is stated to take %s of the WCET.\n",
                text_plural(arena, bound->worst.opaque_cycles, "cycle"));
}

static void write_deadline(const Writer *writer, const BoundResult *bound)
{
    const uint64_t deadline = writer->report->deadline;
    const bool met = bound->wcet <= deadline;
    if (deadline != 0)
        fprintf(writer->out,
                met ? "  It meets its deadline of %s, with %s to spare.\n"
                    : "  It may MISS its deadline of %s, by %s.\n",
                text_plural(writer->arena, deadline, "cycle"),
                text_count(writer->arena, met ? deadline - bound->wcet : bound->wcet - deadline));
}

static void write_stretch(Writer *writer, const AnalyzedEntry *entry)
{
    const BoundResult *bound = entry->bound;
    const int width = (int)text_width(text_count(writer->arena, bound->wcet));
    text_print(writer->out, "%s, within %s, on %s\n", entry->name, entry->within,
               target_text(writer));
    write_cycles(writer, "WCET", width, bound->wcet, ROUND_UP);
    write_cycles(writer, "BCET", width, bound->bcet, ROUND_DOWN);
    write_deadline(writer, bound);
    write_table(writer, "Annotations", analysis_annotation_table(writer->arena, bound));
}

static void write_bounded(Writer *writer, const AnalyzedEntry *entry)
{
    Arena *arena = writer->arena;
    const Image *image = writer->report->image;
    const BoundResult *bound = entry->bound;
    text_print(writer->out, "%s on %s\n", entry->name, target_text(writer));
    write_bounds(writer, bound);
    write_deadline(writer, bound);
    if (entry->exception)
        text_print(writer->out,
                   "  It handles %s; the cycles include the exception's entry and return.\n",
                   entry->exception);
    write_table(writer, "Worst case by function", analysis_function_table(arena, image, bound));
    write_table(writer,
                "Loops (Repeats counts the jumps back, so the head runs once more than that)",
                analysis_loop_table(arena, image, bound));
    write_table(writer, "Recursion", analysis_recursion_table(arena, image, bound));
    write_table(writer, "Events in one call", analysis_event_table(arena, bound));
    writer->shortened |=
        report_cache_text(writer->out, image, writer->report->target, bound, writer->max_rows);
    write_table(writer, "Code left out, because it has no way to a return",
                analysis_left_out_table(arena, image, bound));
    write_table(writer, "Annotations", analysis_annotation_table(arena, bound));
}

static void write_unbounded(const Writer *writer, const AnalyzedEntry *entry)
{
    const BoundResult *bound = entry->bound;
    text_print(writer->out, "%s on %s: no bound", entry->name, target_text(writer));
    if (bound->gap_count > 0)
        fprintf(writer->out, ", with %s missing",
                text_plural(writer->arena, bound->gap_count, "fact"));
    if (bound->loops_reached > 0)
        fprintf(writer->out, " (%zu of %s bounded)", bound->loops_bounded,
                text_plural(writer->arena, bound->loops_reached, "loop"));
    fputc('\n', writer->out);
    report_gaps_text(writer->out, writer->report->image, writer->sources, bound);
}

/* ---- All entries ---- */

static void write_summary(const Writer *writer)
{
    text_print(writer->out, "Cycles on %s\n", target_text(writer));
    table_write_text(analysis_summary_table(writer->arena, writer->report), writer->out, "  ",
                     TABLE_ALL_ROWS);
}

static void write_basis(const Writer *writer)
{
    const AnalysisReport *report = writer->report;
    const GPtrArray *assumptions = analysis_assumptions(writer->arena, report);
    if (assumptions->len > 0)
        fputs("\nAssumptions\n", writer->out);
    for (guint i = 0; i < assumptions->len; i++)
        text_print_wrapped(writer->out, "  - ", g_ptr_array_index(assumptions, i));

    const BoundResult *weakest = analysis_least_evident(report);
    if (!weakest)
        return;
    AnalysisEvidence evidence = analysis_evidence(writer->arena, report, weakest);
    text_print(writer->out, "\nEvidence for the timing: %s\n", evidence_name(evidence.level));
    text_print_wrapped(writer->out, "  ", evidence.text);
}

void report_analysis_text(FILE *out, const AnalysisReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    Writer writer = {
        .arena = arena,
        .out = out,
        .report = report,
        .sources = source_text_new(arena, report->source_dirs),
        .max_rows = report->all ? TABLE_ALL_ROWS : SHORT_TABLE_ROWS,
    };
    if (report->entry_count > 1)
        write_summary(&writer);
    for (size_t i = 0; i < report->entry_count; i++) {
        const AnalyzedEntry *entry = &report->entries[i];
        if (entry->bound->bounded && !report->all && report->entry_count > MAX_DETAILED_ENTRIES) {
            writer.shortened = true;
            continue;
        }
        if (report->entry_count > 1)
            fputs("\n\n", out);
        if (entry->bound->bounded && entry->within)
            write_stretch(&writer, entry);
        else if (entry->bound->bounded)
            write_bounded(&writer, entry);
        else
            write_unbounded(&writer, entry);
    }
    write_basis(&writer);
    if (writer.shortened)
        fputs("\nThis report is shortened; --all gives all of it.\n", out);
}
