/* What CI needs of `analyze`: a finding for each entry, and a summary. */
#include "image/source.h"
#include "report/analysis_tables.h"
#include "report/findings.h"
#include "report/text.h"

static Finding judge(Arena *arena, const AnalysisReport *report, const AnalyzedEntry *entry)
{
    const BoundResult *bound = entry->bound;
    const uint64_t hertz = report->target->clock_hz;
    const uint64_t deadline = report->deadline;
    Finding finding = { bound->bounded && deadline ? FINDING_DEADLINE : FINDING_BOUND, entry->name,
                        bound->bounded && (!deadline || bound->wcet <= deadline),
                        .place = image_diag_place(report->image, entry->address) };
    if (!bound->bounded) {
        finding.message = arena_printf(arena, "%s has no bound, with %s missing", entry->name,
                                       text_plural(arena, bound->gap_count, "fact"));
        finding.remedy = "state them; 'cyclebound annotate' writes a file for that";
    } else if (finding.passed) {
        finding.message = arena_printf(arena, "%s takes at most %s%s%s", entry->name,
                                       finding_time(arena, bound->wcet, hertz),
                                       deadline ? ", and is due in " : "",
                                       deadline ? finding_time(arena, deadline, hertz) : "");
    } else {
        finding.message =
            arena_printf(arena, "%s may miss its deadline of %s by %s: it can take %s", entry->name,
                         finding_time(arena, deadline, hertz),
                         finding_time(arena, bound->wcet - deadline, hertz),
                         finding_time(arena, bound->wcet, hertz));
        finding.remedy = "shorten its worst case; the report shows where that time goes";
    }
    return finding;
}

Findings analysis_findings(Arena *arena, const AnalysisReport *report)
{
    Finding *findings = ARENA_NEW(arena, Finding, report->entry_count);
    for (size_t i = 0; i < report->entry_count; i++)
        findings[i] = judge(arena, report, &report->entries[i]);
    return (Findings){ findings, report->entry_count };
}

void report_analysis_markdown(FILE *out, const AnalysisReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    const Findings findings = analysis_findings(arena, report);
    report_findings_markdown(out,
                             arena_printf(arena, "%s on %s: %zu of %s passed",
                                          image_info(report->image)->path, report->target->name,
                                          findings.count - findings_failed(findings),
                                          text_plural(arena, findings.count, "check")),
                             findings);
    markdown_write_table(out, "Cycles", analysis_summary_table(arena, report));
}
