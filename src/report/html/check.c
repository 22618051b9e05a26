/* The page of `check`. */
#include "report/html/bounds.h"
#include "report/html/reports.h"
#include "report/html/table.h"

static void add_sentences(HtmlPage *page, const CheckReport *report)
{
    Arena *arena = html_arena(page);
    const CheckResult *result = report->result;
    const Findings findings = result->findings;
    for (size_t i = 0; i < report->analysis.entry_count; i++)
        if (!report->analysis.entries[i].bound->bounded)
            html_no_bound(page, &report->analysis.entries[i]);
    if (result->bounded && findings_failed(findings) == 0)
        html_verdict(page, HTML_PASSED,
                     arena_printf(arena, "%s passed.", text_plural(arena, findings.count, "check")),
                     check_load_text(arena, result));
    for (const Finding *each = findings.items; each < findings.items + findings.count; each++)
        if (!each->passed && each->kind != FINDING_BOUND)
            html_verdict(page, HTML_FAILED, "Failed:",
                         arena_printf(arena, "%s%s%s.", each->message, each->remedy ? "; " : "",
                                      each->remedy ? each->remedy : ""));
    if (result->bounded && findings_failed(findings) > 0)
        html_note(page, "%s", check_load_text(arena, result));
}

static void add_task_scale(HtmlPage *page, const Target *target, const CheckTask *task)
{
    Arena *arena = html_arena(page);
    const uint64_t response = task->response.cycles;
    const CheckObserved *seen = &task->observed;
    HtmlBar bars[3] = { html_range_bar(arena, "Its own code", HTML_PART,
                                       task->bound ? MIN(task->bound->bcet, task->wcet) : 0,
                                       task->wcet) };
    size_t count = 1;
    bars[count] =
        html_range_bar(arena, "Response", response > task->deadline ? HTML_BROKEN : HTML_PROVEN, 0,
                       response == COUNT_UNBOUNDED ? task->deadline : response);
    bars[count++].text = response == COUNT_UNBOUNDED
                             ? "no bound"
                             : arena_printf(arena, "at most %s", text_count(arena, response));
    if (seen->jobs > 0) {
        bars[count] = html_range_bar(arena, "Simulated", HTML_MEASURED, seen->min, seen->max);
        bars[count++].mark = seen->mean;
    }
    html_add(page, "<h3>");
    html_link(page, html_named_place(page, task->spec->name), task->spec->name);
    html_add(page, " <span class=\"dim\">%s, every %s</span></h3>\n",
             task_kind_name(task->spec->kind),
             html_cycles_text(arena, target, task->period, ROUND_NEAREST));
    html_scale(page,
               &(HtmlScale){ bars, count, task->deadline,
                             arena_printf(arena, "Deadline %s", text_count(arena, task->deadline)),
                             "cycles" });
}

static void add_system(HtmlPage *page, const CheckResult *result)
{
    Arena *arena = html_arena(page);
    html_section(page, "Checks");
    html_table(page, NULL, check_finding_table(arena, result->findings));
    if (!result->bounded)
        return;
    html_section(page, "The system");
    for (size_t i = 0; i < CHECK_PART_COUNT; i++) {
        Table *table = check_parts[i].make(arena, result);
        table_set_title(table, "unproven", "Unproven");
        html_table(page, check_parts[i].heading, table);
    }
    Table *methods = table_new(
        arena, (TableColumn[]){ { "name", "Task" }, { "method", "How it is bounded" } }, 2);
    for (const CheckTask *task = result->tasks; task < result->tasks + result->task_count; task++) {
        if (task->preemption_method) {
            table_text(methods, task->spec->name);
            table_text(methods, task->preemption_method);
        }
    }
    html_table(page, "What a preemption costs", methods);
}

static void add_basis(HtmlPage *page, const CheckReport *report)
{
    Arena *arena = html_arena(page);
    const CheckResult *result = report->result;
    GPtrArray *assumptions = arena_ptr_array(arena);
    for (size_t i = 0; i < result->assumption_count; i++)
        g_ptr_array_add(assumptions, (gpointer)result->assumptions[i].text);
    g_ptr_array_extend(assumptions, (GPtrArray *)analysis_assumptions(arena, &report->analysis),
                       NULL, NULL);
    html_basis(page, report->analysis.target, assumptions,
               (AnalysisEvidence){ result->evidence, result->evidence_text });
}

void report_check_html(FILE *out, const CheckReport *report, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    const CheckResult *result = report->result;
    const AnalysisReport *analysis = &report->analysis;
    HtmlPage *page =
        html_bounds_page(arena, analysis, "Deadline check", result->request.system->name);
    for (size_t i = 0; i < analysis->entry_count; i++)
        html_define_name(page, analysis->entries[i].name,
                         html_address_place(page, analysis->entries[i].address));
    html_section(page, "Verdict");
    add_sentences(page, report);
    for (size_t i = 0; result->bounded && i < result->task_count; i++)
        if (result->tasks[i].spec->kind != TASK_BACKGROUND)
            add_task_scale(page, analysis->target, &result->tasks[i]);
    add_system(page, result);
    for (size_t i = 0; i < analysis->entry_count; i++) {
        html_part(page, analysis->entries[i].name);
        html_entry_sections(page, analysis, &analysis->entries[i]);
    }
    if (result->bounded)
        add_basis(page, report);
    html_page_write(page, out, diag);
}
