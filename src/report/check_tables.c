#include "flow/bind_report.h"
#include "report/check.h"
#include "report/place.h"
#include "report/text.h"

#define EACH_TASK(task, result)                                                                    \
    for (const CheckTask *task = (result)->tasks;                                                  \
         (result)->bounded && (task) < (result)->tasks + (result)->task_count; (task)++)
#define EACH_WITH_DISPATCHER(task, result)                                                         \
    for (const CheckTask *task = (result)->tasks;                                                  \
         (task) < (result)->tasks + (result)->task_count + ((result)->dispatcher != NULL);         \
         (task)++)

static bool is_timed(const CheckTask *task)
{
    return task->spec->kind != TASK_BACKGROUND;
}

static void table_time(Table *table, Arena *arena, const CheckResult *result, uint64_t cycles)
{
    const uint64_t hertz = result->request.target->clock_hz;
    table_text(table, hertz && cycles != COUNT_UNBOUNDED ? text_time(arena, cycles, hertz, ROUND_UP)
                                                         : NULL);
}

static void table_count_if(Table *table, bool known, uint64_t count)
{
    if (known)
        table_count(table, count);
    else
        table_none(table);
}

/* `limit` less `used`. */
static void table_margin(Table *table, bool known, uint64_t limit, uint64_t used)
{
    if (known && used <= INT64_MAX)
        table_integer(table, (int64_t)limit - (int64_t)used);
    else
        table_none(table);
}

const char *check_verdict_text(Arena *arena, const CheckResult *result)
{
    const Target *target = result->request.target;
    const size_t failed = findings_failed(result->findings);
    const char *checks = text_plural(arena, result->findings.count, "check");
    return arena_printf(arena, "%s on %s%s%s: %s", result->request.system->name, target->name,
                        target->clock_hz ? " at " : "",
                        target->clock_hz ? text_frequency(arena, target->clock_hz) : "",
                        !result->bounded ? "no verdict, since some code has no bound"
                        : failed         ? arena_printf(arena, "%zu of %s failed", failed, checks)
                                         : arena_printf(arena, "%s passed", checks));
}

Table *check_finding_table(Arena *arena, Findings findings)
{
    static const TableColumn columns[] = {
        { NULL, "Result" },       { "passed", NULL }, { "kind", "Check" }, { "subject", NULL },
        { "message", "Finding" }, { "remedy", NULL }, { "file", NULL },    { "line", NULL },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < findings.count; i++) {
        const Finding *finding = &findings.items[i];
        table_text(table, finding->passed ? "passed" : "FAILED");
        table_flag(table, finding->passed);
        table_text(table, finding_kind_name(finding->kind));
        table_text(table, finding->subject);
        table_text(table, finding->message);
        table_text(table, finding->remedy);
        table_text(table, finding->place.file);
        table_count_if(table, finding->place.line != 0, finding->place.line);
    }
    return table;
}

static const char *verdict_of(const CheckResult *result, size_t fact)
{
    BindVerdict best = BIND_UNMATCHED;
    EACH_WITH_DISPATCHER (task, result) {
        size_t count = 0;
        if (task->bound)
            best = MAX(best, bind_verdicts(task->bound->binder, &count)[fact].verdict);
    }
    return best >= BIND_NEEDED ? "needed" : best == BIND_REDUNDANT ? "redundant" : "unmatched";
}

Table *check_annotation_table(Arena *arena, const CheckResult *result)
{
    static const TableColumn columns[] = {
        { "stated_at", "Stated at" },         { "verdict", "Verdict" }, { "description", "Fact" },
        { "justification", "Justification" }, { "unproven", NULL },
    };
    Table *table = TABLE_NEW(arena, columns);
    const Annotations *annotations = result->request.annotations;
    for (size_t i = 0; i < annotations->count; i++) {
        const Fact *fact = &annotations->facts[i];
        const char *verdict = verdict_of(result, i);
        if (fact->optional && strcmp(verdict, "unmatched") == 0)
            continue;
        table_printf(table, "%s:%u", fact->stated_at.file ? fact->stated_at.file : "",
                     (unsigned)fact->stated_at.line);
        table_text(table, verdict);
        table_text(table, fact->description);
        table_text(table, fact->justification);
        table_flag(table, fact->unproven);
    }
    return table;
}

Table *check_task_table(Arena *arena, const CheckResult *result)
{
    static const TableColumn columns[] = {
        { "name", "Task" },
        { "kind", "Kind" },
        { "priority", "Priority" },
        { "period", "Period" },
        { "jitter", NULL },
        { "wcet", "WCET" },
        { "cost", NULL },
        { "response", "Response" },
        { NULL, "Time" },
        { "deadline", "Deadline" },
        { "slack", "Slack" },
        { "utilisation", "Load" },
        { "preemption_method", NULL },
    };
    Table *table = TABLE_NEW(arena, columns);
    EACH_TASK (task, result) {
        const bool timed = is_timed(task);
        table_text(table, task->spec->name);
        table_text(table, task_kind_name(task->spec->kind));
        if (timed && !result->schedule->tasks[task - result->tasks].by_deadline)
            table_integer(table, task->spec->priority);
        else
            table_none(table);
        table_count_if(table, timed, task->period);
        table_count_if(table, timed, task->jitter);
        table_count(table, task->wcet);
        table_count_if(table, timed, task->cost);
        table_count_if(table, timed, task->response.cycles);
        table_time(table, arena, result, timed ? task->response.cycles : COUNT_UNBOUNDED);
        table_count_if(table, timed, task->deadline);
        table_margin(table, timed, task->deadline, task->response.cycles);
        table_share(table, task->utilisation, timed);
        table_text(table, task->preemption_method);
    }
    return table;
}

Table *check_response_table(Arena *arena, const CheckResult *result)
{
    static const TableColumn columns[] = {
        { "name", "Task" },
        { "execution", "Own job" },
        { "interference", "Other jobs" },
        { "blocking", "Blocking" },
        { "preemption", "Preemption delay" },
        { "jitter", "Jitter" },
        { "response", "Response" },
    };
    Table *table = TABLE_NEW(arena, columns);
    EACH_TASK (task, result) {
        const Response *response = &task->response;
        if (!is_timed(task) || response->cycles == COUNT_UNBOUNDED)
            continue;
        table_text(table, task->spec->name);
        table_count(table, response->execution);
        table_sparse_count(table, response->interference);
        table_sparse_count(table, response->blocking);
        table_sparse_count(table, response->preemption);
        table_sparse_count(table, response->jitter);
        table_count(table, response->cycles);
    }
    return table;
}

Table *check_latency_table(Arena *arena, const CheckResult *result)
{
    static const TableColumn columns[] = {
        { "name", "Interrupt" },
        { "latency", "Latency" },
        { NULL, "Time" },
        { "limit", "Limit" },
    };
    Table *table = TABLE_NEW(arena, columns);
    EACH_TASK (task, result) {
        if (task->spec->kind != TASK_INTERRUPT)
            continue;
        table_text(table, task->spec->name);
        table_count(table, task->latency);
        table_time(table, arena, result, task->latency);
        table_count_if(table, task->spec->latency.amount != 0,
                       duration_floor(task->spec->latency, result->request.target->clock_hz));
    }
    return table;
}

Table *check_mask_table(Arena *arena, const CheckResult *result)
{
    static const TableColumn columns[] = {
        { "name", "Task" }, { NULL, "Masks" },  { "basepri", NULL }, { "cycles", "Cycles" },
        { NULL, "Time" },   { "from", "From" }, { "to", "To" },      TABLE_POSITION_COLUMNS("Line"),
    };
    Table *table = TABLE_NEW(arena, columns);
    const Image *image = result->request.image;
    EACH_WITH_DISPATCHER (task, result) {
        for (const CheckMask *mask = task->masks; mask != task->masks + task->mask_count; mask++) {
            const bool stated = mask->from == SYSTEM_NONE;
            table_text(table, task->spec->name);
            table_text(table, mask->basepri
                                  ? arena_printf(arena, "BASEPRI 0x%02x", (unsigned)mask->basepri)
                                  : "all");
            table_count(table, mask->basepri);
            table_count(table, mask->cycles);
            table_time(table, arena, result, mask->cycles);
            table_text(table, stated ? NULL : image_address_name(image, arena, mask->from));
            table_text(table, stated ? NULL : image_address_name(image, arena, mask->to));
            table_position(table,
                           stated ? (SourcePosition){ 0 } : place_position(image, mask->from));
        }
    }
    return table;
}

Table *check_section_table(Arena *arena, const CheckResult *result)
{
    static const TableColumn columns[] = {
        { "resource", "Resource" }, { "name", "Task" }, { "cycles", "Cycles" },
        { NULL, "Time" },           { "from", "From" }, { "to", "To" },
    };
    Table *table = TABLE_NEW(arena, columns);
    EACH_TASK (task, result) {
        for (size_t i = 0; i < task->spec->section_count; i++) {
            const SystemSection *section = &task->spec->sections[i];
            table_text(table, result->request.system->resources[section->resource]);
            table_text(table, task->spec->name);
            table_count(table, task->sections[i]);
            table_time(table, arena, result, task->sections[i]);
            table_text(table, section->from);
            table_text(table, section->to);
        }
        if (task->locked.cycles == 0)
            continue;
        table_text(table, "the scheduler");
        table_text(table, task->spec->name);
        table_count(table, task->locked.cycles);
        table_time(table, arena, result, task->locked.cycles);
        table_text(table, image_address_name(result->request.image, arena, task->locked.from));
        table_text(table, image_address_name(result->request.image, arena, task->locked.to));
    }
    return table;
}

static void add_stack(Table *table, const char *name, const uint64_t *own, uint64_t needed,
                      uint64_t size)
{
    table_text(table, name);
    table_count_if(table, own != NULL, own ? *own : 0);
    table_count(table, needed);
    table_count_if(table, size != 0, size);
    table_margin(table, size != 0, size, needed);
}

Table *check_stack_table(Arena *arena, const CheckResult *result)
{
    static const TableColumn columns[] = {
        { "name", "Stack of" }, { "own", "Own frames" }, { "needed", "With interrupts" },
        { "size", "Size" },     { "spare", "Spare" },
    };
    Table *table = TABLE_NEW(arena, columns);
    EACH_TASK (task, result)
        add_stack(table, task->spec->name, &task->stack_own, task->stack_needed,
                  task->spec->stack_bytes);
    if (result->bounded && result->request.system->main_stack_bytes != 0)
        add_stack(table, "main stack", NULL, result->main_stack_needed,
                  result->request.system->main_stack_bytes);
    return table;
}

Table *check_simulation_table(Arena *arena, const CheckResult *result)
{
    static const TableColumn columns[] = {
        { "name", "Task" },
        { "jobs", "Jobs" },
        { "min", "Fastest" },
        { "mean", "Mean" },
        { "max", "Slowest" },
        { "response", "Bound" },
        { "reached", "Reached" },
        { "max_typical", "At typical timing" },
        { "max_latency", "Longest wait" },
        { "from_start", NULL },
        { NULL, "Timed from" },
    };
    Table *table = TABLE_NEW(arena, columns);
    EACH_TASK (task, result) {
        const CheckObserved *seen = &task->observed;
        if (seen->jobs == 0)
            continue;
        table_text(table, task->spec->name);
        table_count(table, seen->jobs);
        table_count(table, seen->min);
        table_ratio(table, seen->mean, 1);
        table_count(table, seen->max);
        table_count(table, task->response.cycles);
        table_share(table, (double)seen->max,
                    task->response.cycles == COUNT_UNBOUNDED ? 0 : (double)task->response.cycles);
        table_count_if(table, seen->max_typical != 0, seen->max_typical);
        table_count_if(table, !seen->from_start, seen->max_latency);
        table_flag(table, seen->from_start);
        table_text(table, seen->from_start ? "its start" : NULL);
    }
    return table;
}
