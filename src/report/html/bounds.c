#include "report/html/bounds.h"

#include <inttypes.h>

#include "report/gaps.h"
#include "report/html/table.h"

HtmlPage *html_bounds_page(Arena *arena, const AnalysisReport *report, const char *title,
                           const char *name)
{
    const Target *target = report->target;
    if (!name)
        name = report->entry_count == 1 ? report->entries[0].name
                                        : text_plural(arena, report->entry_count, "function");
    const char *subject = arena_printf(arena, "%s on %s", name, target->name);
    if (target->clock_hz > 0)
        subject = arena_printf(arena, "%s at %s", subject, text_frequency(arena, target->clock_hz));
    return html_page_new(
        arena, &(HtmlSpec){ title, subject, report->image, report->source_dirs, report->all });
}

const char *html_cycles_text(Arena *arena, const Target *target, uint64_t cycles, Rounding rounding)
{
    const char *count = text_plural(arena, cycles, "cycle");
    if (target->clock_hz == 0)
        return count;
    return arena_printf(arena, "%s (%s)", count,
                        text_time(arena, cycles, target->clock_hz, rounding));
}

HtmlFigure html_cycles_figure(Arena *arena, const Target *target, const char *label,
                              uint64_t cycles, Rounding rounding)
{
    const char *detail = "cycles";
    if (target->clock_hz > 0)
        detail =
            arena_printf(arena, "cycles, %s", text_time(arena, cycles, target->clock_hz, rounding));
    return (HtmlFigure){ label, text_count(arena, cycles), detail };
}

HtmlBar html_range_bar(Arena *arena, const char *label, HtmlInk ink, uint64_t from, uint64_t to)
{
    const char *text = text_count(arena, to);
    if (from < to)
        text = arena_printf(arena, "%s to %s", text_count(arena, from), text);
    return (HtmlBar){ .label = label, .text = text, .ink = ink, .from = from, .to = to };
}

void html_entry_scale(HtmlPage *page, const AnalysisReport *report, const HtmlBar *bars,
                      size_t count)
{
    Arena *arena = html_arena(page);
    const char *deadline = arena_printf(arena, "Deadline %s", text_count(arena, report->deadline));
    html_scale(page, &(HtmlScale){ bars, count, report->deadline, deadline, "cycles" });
}

void html_bound_verdict(HtmlPage *page, const AnalysisReport *report, const AnalyzedEntry *entry)
{
    Arena *arena = html_arena(page);
    const uint64_t wcet = entry->bound->wcet;
    const uint64_t deadline = report->deadline;
    const char *claim = arena_printf(arena, "One call of %s takes at most %s", entry->name,
                                     html_cycles_text(arena, report->target, wcet, ROUND_UP));
    if (deadline == 0)
        html_verdict(page, HTML_PLAIN, "Bounded.",
                     arena_printf(arena, "%s, under the assumptions below.", claim));
    else if (wcet <= deadline)
        html_verdict(page, HTML_PASSED, "Deadline met.",
                     arena_printf(arena, "%s, which leaves %s.", claim,
                                  text_plural(arena, deadline - wcet, "cycle")));
    else
        html_verdict(page, HTML_FAILED, "Deadline not shown to be met.",
                     arena_printf(arena, "%s, which is %s too many.", claim,
                                  text_plural(arena, wcet - deadline, "cycle")));
}

void html_no_bound(HtmlPage *page, const AnalyzedEntry *entry)
{
    Arena *arena = html_arena(page);
    html_verdict(page, HTML_OPEN, "No bound",
                 arena_printf(arena, "for %s, with %s missing.", entry->name,
                              text_plural(arena, entry->bound->gap_count, "fact")));
    html_table(page, NULL, report_gaps_table(arena, html_spec(page)->image, entry->bound));
}

/* ---- What the bounds rest on ---- */

static Table *region_table(Arena *arena, const Target *target)
{
    static const TableColumn columns[] = {
        { NULL, "Region" },     { NULL, "Kind" },        { NULL, "Addresses" },
        { NULL, "Read waits" }, { NULL, "Write waits" }, { NULL, "Cached" },
    };
    static const char *const cached[] = { "no", "code", "data", "code and data" };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < target->region_count; i++) {
        const Region *region = &target->regions[i];
        const RegionTiming *timing = region_timing(target, region);
        table_text(table, region->name);
        table_text(table, region_kind_name(region->kind));
        table_printf(table, "0x%08" PRIx32 " to 0x%08" PRIx32, region->first, region->last);
        table_count(table, timing->read_waits);
        table_count(table, timing->write_waits);
        table_text(table, cached[timing->cached[PORT_CODE] + 2 * timing->cached[PORT_DATA]]);
    }
    return table;
}

static Table *cache_table(Arena *arena, const Target *target)
{
    static const TableColumn columns[] = {
        { NULL, "Cache" },      { NULL, "Bytes" },  { NULL, "Ways" },
        { NULL, "Line bytes" }, { NULL, "Policy" },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (uint32_t i = 0; i < target->cache_count; i++) {
        const CacheSpec *cache = &target->caches[i];
        table_text(table, cache->name);
        table_count(table, (uint64_t)cache->sets * cache->ways * cache->line_bytes);
        table_count(table, cache->ways);
        table_count(table, cache->line_bytes);
        table_text(table, cache_policy_name(cache->policy));
    }
    return table;
}

void html_basis(HtmlPage *page, const Target *target, const GPtrArray *assumptions,
                AnalysisEvidence evidence)
{
    Arena *arena = html_arena(page);
    html_part(page, NULL);
    html_section(page, "Assumptions");
    html_note(page, "The bounds hold only if these are true of the real system.");
    html_add(page, "<ul class=\"sentences\">\n");
    for (guint i = 0; i < assumptions->len; i++)
        html_add(page, "<li>%s</li>\n", (const char *)g_ptr_array_index(assumptions, i));
    html_add(page, "</ul>\n");

    html_section(page, "The target and its evidence");
    html_verdict(page, evidence.level >= EVIDENCE_SILICON ? HTML_PLAIN : HTML_OPEN,
                 arena_printf(arena, "Evidence: %s.", evidence_name(evidence.level)),
                 evidence.text);
    html_note(page, "%s (%s)%s%s", target->name, target->isa, target->summary ? ": " : "",
              target->summary ? target->summary : "");
    html_table(page, NULL, region_table(arena, target));
    html_table(page, NULL, cache_table(arena, target));
}

void html_analysis_basis(HtmlPage *page, const AnalysisReport *report)
{
    Arena *arena = html_arena(page);
    const BoundResult *weakest = analysis_least_evident(report);
    if (weakest)
        html_basis(page, report->target, analysis_assumptions(arena, report),
                   analysis_evidence(arena, report, weakest));
}
