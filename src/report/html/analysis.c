/* The page of `analyze`. */
#include "report/html/bounds.h"
#include "report/html/reports.h"

static void add_figures(HtmlPage *page, const AnalysisReport *report, const AnalyzedEntry *entry)
{
    Arena *arena = html_arena(page);
    const BoundResult *bound = entry->bound;
    HtmlFigure deadline = { 0 };
    if (report->deadline > 0)
        deadline =
            html_cycles_figure(arena, report->target, "Deadline", report->deadline, ROUND_NEAREST);
    const HtmlFigure figures[] = {
        html_cycles_figure(arena, report->target, "Worst case (WCET)", bound->wcet, ROUND_UP),
        html_cycles_figure(arena, report->target, "Best case (BCET)", bound->bcet, ROUND_DOWN),
        deadline,
        { "Stack", text_count(arena, bound->stack_bytes), "bytes" },
        { "Evidence", evidence_name(analysis_evidence(arena, report, bound).level),
          "for the timing model" },
        { "Handles", entry->exception, "with its entry and return" },
    };
    html_figures(page, figures, G_N_ELEMENTS(figures));
}

static void add_verdict(HtmlPage *page, const AnalysisReport *report)
{
    Arena *arena = html_arena(page);
    HtmlBar *bars = ARENA_NEW(arena, HtmlBar, report->entry_count);
    size_t bounded = 0;
    html_section(page, "Verdict");
    for (size_t i = 0; i < report->entry_count; i++) {
        const AnalyzedEntry *entry = &report->entries[i];
        if (!entry->bound->bounded) {
            html_no_bound(page, entry);
            continue;
        }
        html_bound_verdict(page, report, entry);
        add_figures(page, report, entry);
        bars[bounded] =
            html_range_bar(arena, "Proven", HTML_PROVEN, entry->bound->bcet, entry->bound->wcet);
        if (report->entry_count > 1) {
            bars[bounded].label = entry->name;
            bars[bounded].place = html_address_place(page, entry->address);
        }
        bounded++;
    }
    if (bounded > 0)
        html_entry_scale(page, report, bars, bounded);
}

void report_analysis_html(FILE *out, const AnalysisReport *report, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    HtmlPage *page = html_bounds_page(arena, report, "Timing analysis", NULL);
    add_verdict(page, report);
    for (size_t i = 0; i < report->entry_count; i++) {
        html_entry_part(page, report, &report->entries[i]);
        html_entry_sections(page, report, &report->entries[i]);
    }
    html_analysis_basis(page, report);
    html_page_write(page, out, diag);
}
