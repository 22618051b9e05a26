/* The page of `validate`. */
#include <math.h>

#include "report/html/bounds.h"
#include "report/html/reports.h"
#include "report/html/table.h"
#include "report/validation_tables.h"
#include "report/witness.h"

enum { CHARTED_FUNCTIONS = 6 };

/* One entry. */
typedef struct {
    HtmlPage *page;
    Arena *arena;
    const ValidationReport *report;
    const AnalysisReport *analysis;
    size_t index;
    const ValidatedEntry *entry;
} Part;

/* ---- The verdict ---- */

static void add_sentences(const Part *self)
{
    const ValidatedEntry *entry = self->entry;
    const char *verdict = validation_verdict(self->arena, entry);
    const char *statement = validation_statement(self->arena, self->report, self->index);
    if (entry->outside > 0 || entry->violation_count > 0)
        html_verdict(self->page, HTML_FAILED, "Failed:", verdict);
    else if (verdict)
        html_verdict(self->page, HTML_PASSED, "Validated.",
                     arena_printf(self->arena, "%s %s", verdict, statement ? statement : ""));
    else
        html_verdict(self->page, HTML_OPEN, "Not validated.", "No call was timed.");
    for (size_t i = 0; i < self->report->hardware_count; i++) {
        const HardwareRuns *runs = self->report->hardware[i];
        if (hardware_runs_above(runs, self->index) || hardware_runs_below(runs, self->index))
            html_verdict(self->page, HTML_FAILED, "Failed:",
                         arena_printf(self->arena, "a call measured in %s is outside the bounds.",
                                      runs->path));
    }
    if (self->analysis->deadline > 0 && entry->observed.max > self->analysis->deadline)
        html_verdict(self->page, HTML_FAILED, "Deadline missed.",
                     arena_printf(self->arena, "A run took %s.",
                                  html_cycles_text(self->arena, self->report->target,
                                                   entry->observed.max, ROUND_NEAREST)));
    else if (self->analysis->deadline > 0)
        html_bound_verdict(self->page, self->analysis, &self->analysis->entries[self->index]);
    Table *violations = validation_violations(self->arena, self->report, self->index);
    table_set_title(violations, "text", "What happened");
    html_table(self->page, NULL, violations);
}

static void add_figures(const Part *self)
{
    Arena *arena = self->arena;
    const Target *target = self->report->target;
    const BoundResult *bound = self->entry->bound;
    const Observed *seen = &self->entry->observed;
    HtmlFigure figures[6] = { 0 };
    if (bound->bounded) {
        figures[0] = html_cycles_figure(arena, target, "Worst case (WCET)", bound->wcet, ROUND_UP);
        figures[4] = html_cycles_figure(arena, target, "Best case (BCET)", bound->bcet, ROUND_DOWN);
    }
    if (seen->runs > 0) {
        figures[1] = html_cycles_figure(arena, target, "Slowest run", seen->max, ROUND_NEAREST);
        figures[2] =
            html_cycles_figure(arena, target, "Mean", (uint64_t)llround(seen->mean), ROUND_NEAREST);
        figures[3] = html_cycles_figure(arena, target, "Fastest run", seen->min, ROUND_NEAREST);
    }
    if (bound->bounded && seen->max > 0)
        figures[5] =
            (HtmlFigure){ "Gap",
                          arena_printf(arena, "%.1f%%",
                                       100 * ((double)bound->wcet / (double)seen->max - 1)),
                          "of the slowest run" };
    html_figures(self->page, figures, G_N_ELEMENTS(figures));
}

static void add_observed(const Part *self, GArray *bars, const char *label, const Observed *seen,
                         bool broken)
{
    HtmlBar bar = html_range_bar(self->arena, label, broken ? HTML_BROKEN : HTML_MEASURED,
                                 seen->min, seen->max);
    bar.text =
        arena_printf(self->arena, "%s, %s", bar.text, text_plural(self->arena, seen->runs, "run"));
    bar.mark = seen->mean;
    if (seen->runs > 0)
        g_array_append_val(bars, bar);
}

static void add_verdict(const Part *self)
{
    const ValidatedEntry *entry = self->entry;
    const BoundResult *bound = entry->bound;
    GArray *bars = arena_array(self->arena, sizeof(HtmlBar));
    if (self->report->entry_count > 1)
        html_add(self->page, "<h3>%s</h3>\n", entry->name);
    if (bound->bounded) {
        const HtmlBar bar =
            html_range_bar(self->arena, "Proven", HTML_PROVEN, bound->bcet, bound->wcet);
        g_array_append_val(bars, bar);
        add_sentences(self);
    } else {
        html_no_bound(self->page, &self->analysis->entries[self->index]);
    }
    add_figures(self);
    add_observed(self, bars, "Simulated", &entry->observed, entry->outside > 0);
    for (size_t i = 0; i < self->report->hardware_count; i++) {
        const HardwareRuns *runs = self->report->hardware[i];
        add_observed(self, bars, runs->path, &runs->calls[self->index].observed,
                     hardware_runs_above(runs, self->index) ||
                         hardware_runs_below(runs, self->index));
    }
    if (bars->len > 0)
        html_entry_scale(self->page, self->analysis, &g_array_index(bars, HtmlBar, 0), bars->len);
}

/* ---- Against the slowest run ---- */

static int by_falling_prediction(const void *left, const void *right)
{
    const uint64_t a = ((const GapRow *)left)->predicted.cycles;
    const uint64_t b = ((const GapRow *)right)->predicted.cycles;
    return (a < b) - (a > b);
}

static void add_comparison(const Part *self, const GapAccount *gap)
{
    Arena *arena = self->arena;
    GArray *rows = g_array_append_vals(arena_array(arena, sizeof(GapRow)), gap->functions.rows,
                                       (guint)gap->functions.count);
    g_array_sort(rows, by_falling_prediction);
    HtmlBar bars[2 * CHARTED_FUNCTIONS];
    size_t count = 0;
    for (guint i = 0; i < MIN(rows->len, CHARTED_FUNCTIONS); i++) {
        const GapRow *row = &g_array_index(rows, GapRow, i);
        bars[count++] = (HtmlBar){
            image_address_name(self->report->image, arena, row->address),
            arena_printf(arena, "%s predicted", text_count(arena, row->predicted.cycles)),
            html_address_place(self->page, row->address), HTML_PROVEN, .to = row->predicted.cycles
        };
        bars[count++] =
            (HtmlBar){ "",
                       arena_printf(arena, "%s measured", text_count(arena, row->measured.cycles)),
                       .ink = HTML_MEASURED, .to = row->measured.cycles };
    }
    html_section(self->page, "Predicted against measured");
    html_note(self->page, "The worst path beside the slowest run: %s.",
              run_label_text(arena, self->entry->slowest));
    html_scale(self->page, &(HtmlScale){ bars, count, .unit = "cycles" });
    html_table(self->page, "By function",
               validation_comparison(arena, self->report, self->index, GAP_BY_FUNCTION));
    html_table(self->page, "By loop",
               validation_comparison(arena, self->report, self->index, GAP_BY_LOOP));
}

static void add_gap(const Part *self, const GapAccount *gap)
{
    Arena *arena = self->arena;
    const Table *parts = validation_gap_parts(arena, self->report, self->index);
    html_section(self->page, "The gap");
    if (gap_row_cycles(&gap->total) == 0) {
        html_note(self->page, "There is none: the slowest run takes as long as the WCET.");
        return;
    }
    html_note(self->page,
              "Why the WCET is above the slowest run, in cycles. A part is negative where "
              "that run took more than the worst path does.");
    html_table(self->page, NULL, parts);
    if (gap->functions.count > 1)
        html_table(self->page, "By function",
                   validation_gap(arena, self->report, self->index, GAP_BY_FUNCTION));
    html_table(self->page, "By line",
               validation_gap(arena, self->report, self->index, GAP_BY_LINE));
}

static void add_runs(const Part *self)
{
    static const struct {
        const char *heading;
        Table *(*make)(Arena *arena, const ValidationReport *report, size_t entry);
    } tables[] = {
        { NULL, validation_sources },
        { NULL, validation_starts },
        { "On hardware", validation_hardware },
        { "What the search could change", validation_search_inputs },
        { "What it left alone", validation_search_exclusions },
        { "Tightening", validation_tighten_steps },
        { "Case by case", validation_cases },
        { "Observed, and not proven", validation_offers },
    };
    const ValidatedEntry *entry = self->entry;
    const ValidationReport *report = self->report;
    const char *witness = entry->slowest.input ? witness_summary(self->arena, report->image,
                                                                 report->isa, entry->slowest.input)
                                               : NULL;
    html_section(self->page, "The runs");
    html_note(self->page, "%s counted; %s interrupted and %s unfinished, which no bound speaks of.",
              text_plural(self->arena, entry->observed.runs, "run"),
              text_count(self->arena, entry->interrupted),
              text_count(self->arena, entry->unfinished));
    if (witness)
        html_note(self->page, "The slowest input: %s", witness);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        html_table(self->page, tables[i].heading, tables[i].make(self->arena, report, self->index));
}

void report_validation_html(FILE *out, const ValidationReport *report,
                            const AnalysisReport *analysis, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    HtmlPage *page = html_bounds_page(arena, analysis, "Timing validation", NULL);
    html_section(page, "Verdict");
    for (size_t i = 0; i < report->entry_count; i++)
        add_verdict(&(Part){ page, arena, report, analysis, i, &report->entries[i] });
    if (report->retirements)
        html_table(page, arena_printf(arena, "%s against the simulator", report->retirements->path),
                   validation_retired_classes(arena, report));
    for (size_t i = 0; i < report->entry_count; i++) {
        const Part part = { page, arena, report, analysis, i, &report->entries[i] };
        html_entry_part(page, analysis, &analysis->entries[i]);
        if (report->findings[i].gap) {
            add_comparison(&part, report->findings[i].gap);
            add_gap(&part, report->findings[i].gap);
        }
        add_runs(&part);
        html_entry_sections(page, analysis, &analysis->entries[i]);
    }
    html_analysis_basis(page, analysis);
    html_page_write(page, out, diag);
}
