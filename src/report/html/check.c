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
                     "Every deadline is met, if the assumptions at the end of this report hold.");
    for (const Finding *each = findings.items; each < findings.items + findings.count; each++)
        if (!each->passed && each->kind != FINDING_BOUND)
            html_verdict(page, HTML_FAILED, "Failed:",
                         arena_printf(arena, "%s%s%s.", each->message, each->remedy ? "; " : "",
                                      each->remedy ? each->remedy : ""));
}

static bool is_timed(const CheckTask *task)
{
    return task->spec->kind != TASK_BACKGROUND;
}

static double share_of_deadline(const CheckTask *task)
{
    return (double)task->response.cycles / (double)MAX(task->deadline, 1);
}

static void add_figures(HtmlPage *page, const CheckResult *result)
{
    Arena *arena = html_arena(page);
    const CheckTask *tightest = result->tasks;
    for (const CheckTask *task = result->tasks; task < result->tasks + result->task_count; task++)
        if (is_timed(task) && share_of_deadline(task) > share_of_deadline(tightest))
            tightest = task;
    const HtmlFigure figures[] = {
        { "Nearest its deadline",
          tightest->response.cycles == COUNT_UNBOUNDED
              ? "no bound"
              : arena_printf(arena, "%.1f%%", 100 * share_of_deadline(tightest)),
          tightest->spec->name },
        { "Utilisation", arena_printf(arena, "%.1f%%", 100 * result->utilisation), "of the core" },
        { "Lowest clock", check_lowest_clock_text(arena, result),
          result->clock_searched ? "that meets every deadline" : "if costs stay as many cycles" },
        { "Evidence", evidence_name(result->evidence), "for the target's timing" },
        { "Simulated", result->phasings ? text_count(arena, result->phasings) : NULL, "phasings" },
    };
    html_figures(page, figures, G_N_ELEMENTS(figures));
}

enum { RESPONSE_PARTS = 5 };

static const HtmlPiece *response_pieces(Arena *arena, const Response *response)
{
    HtmlPiece pieces[RESPONSE_PARTS] = {
        { "Own job", HTML_PROVEN, .to = response->execution },
        { "Other jobs", HTML_PART, .to = response->interference },
        { "Blocking", HTML_BLOCKED, .to = response->blocking },
        { "Preemption delay", HTML_RECOVERING, .to = response->preemption },
        { "Jitter", HTML_WAITING, .to = response->jitter },
    };
    for (size_t i = 1; i < RESPONSE_PARTS; i++) {
        pieces[i].from = pieces[i - 1].to;
        pieces[i].to += pieces[i].from;
    }
    return ARENA_COPY(arena, HtmlPiece, pieces, RESPONSE_PARTS);
}

static void add_task_scale(HtmlPage *page, const Target *target, const CheckTask *task)
{
    Arena *arena = html_arena(page);
    const uint64_t response = task->response.cycles;
    const CheckObserved *seen = &task->observed;
    HtmlBar bars[] = {
        { "Proven", "no bound", .ink = HTML_BROKEN, .to = task->deadline },
        html_range_bar(arena, "Simulated", seen->max > response ? HTML_BROKEN : HTML_MEASURED,
                       seen->min, seen->max),
    };
    bars[1].mark = seen->mean;
    if (response != COUNT_UNBOUNDED)
        bars[0] =
            (HtmlBar){ "Proven", arena_printf(arena, "at most %s", text_count(arena, response)),
                       .to = response, .pieces = response_pieces(arena, &task->response),
                       .piece_count = RESPONSE_PARTS };
    html_add(page, "<div class=\"together\"><h3>");
    html_link(page, html_named_place(page, task->spec->name), task->spec->name);
    html_add(page, " <span class=\"dim\">%s, every %s</span></h3>\n",
             task_kind_name(task->spec->kind),
             html_cycles_text(arena, target, task->period, ROUND_NEAREST));
    html_scale(page,
               &(HtmlScale){ bars, seen->jobs > 0 ? 2 : 1, task->deadline,
                             arena_printf(arena, "Deadline %s", text_count(arena, task->deadline)),
                             "cycles" });
    html_add(page, "</div>\n");
}

static void add_scales(HtmlPage *page, const CheckResult *result)
{
    for (const CheckTask *task = result->tasks; task < result->tasks + result->task_count; task++)
        if (is_timed(task))
            add_task_scale(page, result->request.target, task);
    html_legend(page, response_pieces(html_arena(page), &(Response){ 0 }), RESPONSE_PARTS);
    html_note(page, "A response lasts from a job's arrival to its end.%s",
              result->phasings ? " The black mark is the mean of the simulated ones." : "");
}

/* The jobs of task `index` that ran during the slowest one of `task`, from that one's arrival. */
static HtmlBar job_lane(HtmlPage *page, const CheckResult *result, const CheckTask *task,
                        size_t index)
{
    Arena *arena = html_arena(page);
    const CheckJob *slowest = task->slowest;
    GArray *pieces = arena_array(arena, sizeof(HtmlPiece));
    for (const CheckJob *job = slowest; job < slowest + task->slowest_count; job++) {
        const uint64_t start = MAX(job->start, slowest->arrival) - slowest->arrival;
        const HtmlPiece both[] = {
            { "Waiting", HTML_WAITING, MAX(job->arrival, slowest->arrival) - slowest->arrival,
              start },
            { "Started", job == slowest ? HTML_MEASURED : HTML_PART, start,
              MIN(job->end, slowest->end) - slowest->arrival },
        };
        if (job->task == index)
            g_array_append_vals(pieces, both, 2);
    }
    const char *name = result->tasks[index].spec->name;
    return (HtmlBar){ name,
                      text_plural(arena, pieces->len / 2, "job"),
                      html_named_place(page, name),
                      .to = slowest->end - slowest->arrival,
                      .pieces = (const HtmlPiece *)pieces->data,
                      .piece_count = pieces->len };
}

static void add_timelines(HtmlPage *page, const CheckResult *result)
{
    static const HtmlPiece legend[] = { { "Waiting to start", .ink = HTML_WAITING },
                                        { "The slowest job, from its start to its end",
                                          .ink = HTML_MEASURED },
                                        { "Another job, running or preempted", .ink = HTML_PART } };
    Arena *arena = html_arena(page);
    html_section(page, "The slowest simulated jobs");
    html_legend(page, legend, G_N_ELEMENTS(legend));
    for (const CheckTask *task = result->tasks; task < result->tasks + result->task_count; task++) {
        if (!task->slowest)
            continue;
        GArray *lanes = arena_array(arena, sizeof(HtmlBar));
        for (size_t i = 0; i < result->task_count; i++) {
            const HtmlBar lane = job_lane(page, result, task, i);
            if (lane.piece_count > 0)
                g_array_append_val(lanes, lane);
        }
        const uint64_t bound = task->response.cycles == COUNT_UNBOUNDED ? 0 : task->response.cycles;
        html_add(
            page,
            "<div class=\"together timeline\"><h3>%s <span class=\"dim\">took %s</span></h3>\n",
            task->spec->name,
            text_plural(arena, task->slowest->end - task->slowest->arrival, "cycle"));
        html_scale(page, &(HtmlScale){ (const HtmlBar *)lanes->data, lanes->len, bound,
                                       arena_printf(arena, "Bound %s", text_count(arena, bound)),
                                       "cycles" });
        html_add(page, "</div>\n");
    }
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
        if (table_row_count(table) > 0)
            html_note(page, "%s", check_parts[i].note);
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
    if (result->bounded) {
        add_figures(page, result);
        add_scales(page, result);
    }
    add_system(page, result);
    if (result->phasings > 0)
        add_timelines(page, result);
    html_section(page, "Inputs");
    html_note(page, "A certificate of this check holds the same hashes.");
    html_add(page, "<div class=\"hashes\">");
    html_table(page, NULL, report->inputs);
    html_add(page, "</div>\n");
    for (size_t i = 0; i < analysis->entry_count; i++) {
        html_part(page, analysis->entries[i].name);
        html_entry_sections(page, analysis, &analysis->entries[i]);
    }
    if (result->bounded)
        add_basis(page, report);
    html_page_write(page, out, diag);
}
