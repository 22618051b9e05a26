#include "report/check.h"

#include "report/analysis_tables.h"
#include "report/findings.h"
#include "report/gaps.h"
#include "report/text.h"

const CheckPart check_parts[CHECK_PART_COUNT] = {
    { "tasks", "Response times, in cycles", check_task_table, true,
      "The WCET is that of the job's own code. Slack is the deadline less the response time." },
    { "responses", "What they are made of", check_response_table, false,
      "Its own job includes switches and waits. Blocking is by what is less urgent." },
    { "latencies", "From a request to its handler's first instruction", check_latency_table, true,
      "In cycles, with blocking and more urgent interrupts." },
    { "masked", "Longest stretches with interrupts masked", check_mask_table, false,
      "Found in the code, or stated where there is no place. A level's stretch includes the time "
      "at stricter ones." },
    { "sections", "Critical sections", check_section_table, false,
      "Each includes what catching up after a preemption can cost." },
    { "stacks", "Stacks, in bytes", check_stack_table, true,
      "With interrupts, a stack also holds the frames of all that can pile up on it." },
    { "simulation", "Simulated response times", check_simulation_table, true,
      "Runs prove nothing: they check the bounds. Where timing is known only as a range, a third "
      "of them take its slow end." },
    { "annotations", "Annotations", check_annotation_table, false,
      "Those that are needed are trusted, not proven." },
};

const char *check_lowest_clock_text(Arena *arena, const CheckResult *result)
{
    const uint64_t hertz = result->lowest_clock_hz;
    /* Rounded up to four digits, so that the clock shown is fast enough too. */
    uint64_t unit = 1;
    while (hertz / unit >= 10000)
        unit *= 10;
    return hertz ? text_frequency(arena, (hertz + unit - 1) / unit * unit) : NULL;
}

const char *check_load_text(Arena *arena, const CheckResult *result)
{
    const char *clock = check_lowest_clock_text(arena, result);
    return arena_printf(
        arena, "Utilisation is %.1f%%.%s%s", 100 * result->utilisation,
        clock ? arena_printf(arena, " The lowest clock that meets every deadline is %s%s.", clock,
                             result->clock_searched ? "" : ", if costs stay as many cycles")
              : "",
        result->phasings ? arena_printf(arena, " Simulated in %s.",
                                        text_plural(arena, result->phasings, "phasing"))
                         : "");
}

/* ---- Text ---- */

static void write_findings(FILE *out, Arena *arena, Findings findings)
{
    fputs("\nChecks\n", out);
    for (size_t i = 0; i < findings.count; i++) {
        const Finding *finding = &findings.items[i];
        text_print_wrapped(out,
                           arena_printf(arena, "  %s  %-10s  ",
                                        finding->passed ? "passed" : "FAILED",
                                        finding_kind_name(finding->kind)),
                           finding->message);
    }
}

static void write_gaps(FILE *out, Arena *arena, const AnalysisReport *analysis)
{
    SourceText *sources = source_text_new(arena, analysis->source_dirs);
    for (const AnalyzedEntry *entry = analysis->entries;
         entry < analysis->entries + analysis->entry_count; entry++) {
        if (entry->bound->bounded)
            continue;
        text_print(out, "\n%s has no bound\n", text_safe(arena, entry->name));
        report_gaps_text(out, analysis->image, sources, entry->bound);
    }
}

static void write_basis(FILE *out, Arena *arena, const CheckReport *report)
{
    const CheckResult *result = report->result;
    const char *heading = "\nWhat a preemption costs\n";
    for (const CheckTask *task = result->tasks; task < result->tasks + result->task_count; task++) {
        if (!task->preemption_method)
            continue;
        fputs(heading, out);
        heading = "";
        text_print_wrapped(
            out, "  - ", arena_printf(arena, "%s: %s", task->spec->name, task->preemption_method));
    }
    fputs("\nAssumptions\n", out);
    for (size_t i = 0; i < result->assumption_count; i++)
        text_print_wrapped(out, "  - ", result->assumptions[i].text);
    const GPtrArray *of_bounds = analysis_assumptions(arena, &report->analysis);
    for (guint i = 0; i < of_bounds->len; i++)
        text_print_wrapped(out, "  - ", g_ptr_array_index(of_bounds, i));
    text_print(out, "\nEvidence for the timing: %s\n", evidence_name(result->evidence));
    text_print_wrapped(out, "  ", result->evidence_text);
}

void report_check_text(FILE *out, const CheckReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    const CheckResult *result = report->result;
    text_print(out, "%s\n", text_safe(arena, check_verdict_text(arena, result)));
    if (!result->bounded) {
        write_gaps(out, arena, &report->analysis);
        return;
    }
    text_print_wrapped(out, "  ", check_load_text(arena, result));
    for (size_t i = 0; i < CHECK_PART_COUNT; i++) {
        const Table *table = check_parts[i].make(arena, result);
        if (table_row_count(table) == 0)
            continue;
        fprintf(out, "\n%s\n", check_parts[i].heading);
        table_write_text(table, out, "  ", TABLE_ALL_ROWS);
    }
    write_findings(out, arena, result->findings);
    write_basis(out, arena, report);
}

/* ---- Markdown and JSON ---- */

void report_check_markdown(FILE *out, const CheckReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    const CheckResult *result = report->result;
    report_findings_markdown(out, check_verdict_text(arena, result), result->findings);
    if (!result->bounded)
        return;
    fprintf(out, "\n%s Evidence for the timing: %s.\n", check_load_text(arena, result),
            evidence_name(result->evidence));
    for (size_t i = 0; i < CHECK_PART_COUNT; i++)
        if (check_parts[i].in_summary)
            markdown_write_table(out, check_parts[i].heading, check_parts[i].make(arena, result));
}

json_t *report_check_json(const CheckReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    const CheckResult *result = report->result;
    json_t *analysis = report_analysis_json(&report->analysis);
    json_t *root = json_report();
    json_object_set_new(root, "system", json_text(result->request.system->name));
    json_object_set_new(root, "passed", json_boolean(findings_failed(result->findings) == 0));
    json_object_set_new(root, "bounded", json_boolean(result->bounded));
    json_object_set_new(root, "utilisation",
                        result->bounded ? json_fraction(result->utilisation) : json_null());
    json_object_set_new(root, "lowest_clock_hz",
                        result->lowest_clock_hz ? json_count(result->lowest_clock_hz)
                                                : json_null());
    json_object_set_new(root, "clock_searched", json_boolean(result->clock_searched));
    json_object_set_new(root, "phasings", json_count(result->phasings));
    json_object_set_new(root, "evidence", json_text(evidence_name(result->evidence)));
    json_object_set_new(root, "evidence_text", json_text(result->evidence_text));
    json_object_set_new(root, "findings", table_json(check_finding_table(arena, result->findings)));
    for (size_t i = 0; i < CHECK_PART_COUNT; i++)
        json_object_set_new(root, check_parts[i].key,
                            table_json(check_parts[i].make(arena, result)));
    json_object_set_new(root, "inputs", table_json(report->inputs));
    json_object_set_new(root, "assumptions",
                        analysis_assumptions_json(result->assumptions, result->assumption_count));
    json_object_update_new(root, analysis);
    return root;
}
