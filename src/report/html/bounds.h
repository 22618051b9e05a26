/* report/html/bounds.h - What the pages of `analyze`, `validate` and `check` share. */
#pragma once
#include "report/analysis_tables.h"
#include "report/html/charts.h"
#include "report/text.h"

/* Its subject is `name` on the target; if that is NULL, the entries. */
HtmlPage *html_bounds_page(Arena *arena, const AnalysisReport *report, const char *title,
                           const char *name);

/* "11,938 cycles (238.8 us)". */
const char *html_cycles_text(Arena *arena, const Target *target, uint64_t cycles,
                             Rounding rounding);
/* A count of cycles, with its time if the clock is known. */
HtmlFigure html_cycles_figure(Arena *arena, const Target *target, const char *label,
                              uint64_t cycles, Rounding rounding);
HtmlBar html_range_bar(Arena *arena, const char *label, HtmlInk ink, uint64_t from, uint64_t to);
/* With the report's deadline, if it has one. */
void html_entry_scale(HtmlPage *page, const AnalysisReport *report, const HtmlBar *bars,
                      size_t count);
/* Its WCET, against the deadline if there is one. */
void html_bound_verdict(HtmlPage *page, const AnalysisReport *report, const AnalyzedEntry *entry);
/* That it has no bound, and each missing fact. */
void html_no_bound(HtmlPage *page, const AnalyzedEntry *entry);

/* Starts the entry's part, which has a heading unless it is the only one. */
void html_entry_part(HtmlPage *page, const AnalysisReport *report, const AnalyzedEntry *entry);
/* The sections that explain its worst case, or show the code in which facts are missing. */
void html_entry_sections(HtmlPage *page, const AnalysisReport *report, const AnalyzedEntry *entry);

/* The last two sections. `assumptions` holds sentences. */
void html_basis(HtmlPage *page, const Target *target, const GPtrArray *assumptions,
                AnalysisEvidence evidence);
/* The same for the report's entries, if any has a bound. */
void html_analysis_basis(HtmlPage *page, const AnalysisReport *report);
