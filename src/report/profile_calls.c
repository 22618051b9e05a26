/* The views of calls: by function, by path, by time and between two places. */
#include "report/profile_parts.h"

static const char *heading(const ProfileReport *report, const char *what)
{
    return arena_printf(report->arena, "%s, in %s", what, profile_metric_key(report, 0));
}

/* Inlined calls cannot be counted. */
static void add_calls(Table *table, TraceCall call, uint64_t calls)
{
    if (call.inlined || call.function == CALLS_NO_FUNCTION)
        table_none(table);
    else
        table_count(table, calls);
}

static void add_spread(Table *table, const CallCost *cost, uint64_t count)
{
    if (count > 0)
        table_count(table, cost->min);
    else
        table_none(table);
    table_ratio(table, (double)cost->sum, (double)count);
    if (count > 0)
        table_count(table, cost->max);
    else
        table_none(table);
}

/* The metrics after the first have two columns each. */
static void add_further_columns(const ProfileReport *report, Table *table)
{
    for (size_t i = 1; i < report->shown_count; i++) {
        const char *key = profile_metric_key(report, i);
        table_add_column(table, (TableColumn){ arena_printf(report->arena, "%s_exclusive", key),
                                               profile_metric_title(report, i) });
        table_add_column(
            table, (TableColumn){ arena_printf(report->arena, "%s_inclusive", key), "incl." });
    }
    profile_add_formula_columns(report, table);
}

typedef struct {
    uint64_t id;
    const CallNode *costliest; /* of its outermost calls */
    uint64_t spent[TRACE_MAX_METRICS];
} TaskSum;

/* NULL unless the trace has tasks or interrupts. */
static Table *task_table(const ProfileReport *report)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) tasks = g_ptr_array_new_with_free_func(g_free);
    bool any = false;
    for (const CallNode *node = report->calls.root ? report->calls.root->first_child : NULL; node;
         node = node->next_sibling) {
        TaskSum *task = g_hash_table_lookup(by_id, &node->function->id.task);
        if (!task) {
            task = g_new0(TaskSum, 1);
            *task = (TaskSum){ .id = node->function->id.task, .costliest = node };
            g_hash_table_insert(by_id, &task->id, task);
            g_ptr_array_add(tasks, task);
        }
        trace_add(task->spent, node->inclusive, report->info->metric_count);
        any |= profile_task_name(report, task->id) != NULL;
    }
    if (!any)
        return NULL;
    static const TableColumn columns[] = { { "task", "Task" }, { "name", "Outermost function" } };
    Table *table = TABLE_NEW(report->arena, columns);
    profile_add_metric_columns(report, table);
    for (guint i = 0; i < tasks->len; i++) {
        const TaskSum *task = g_ptr_array_index(tasks, i);
        table_text(table, profile_task_name(report, task->id));
        table_text(table, profile_function_info(report, task->costliest->function->id).name);
        profile_add_metrics(report, table, task->spent);
    }
    table_sort(table, profile_metric_key(report, 0));
    return table;
}

ProfileView profile_functions_view(const ProfileReport *report)
{
    static const TableColumn columns[] = {
        { "task", "Task" },   { "name", "Function" },
        { "address", NULL },  TABLE_POSITION_COLUMNS(NULL),
        { "calls", "Calls" }, { "exclusive", "Exclusive" },
        { "share", "Share" }, { "inclusive", "Inclusive" },
        { "min", "Min" },     { "mean", "Mean" },
        { "max", "Max" },     { "size", "Bytes" },
    };
    Table *table = TABLE_NEW(report->arena, columns);
    add_further_columns(report, table);
    for (size_t i = 0; i < report->calls.function_count; i++) {
        const ProfiledFunction *function = report->calls.functions[i];
        const CallCost *cost = &function->costs[report->shown[0]];
        FunctionInfo info = profile_function_info(report, function->id);
        table_text(table, profile_task_name(report, function->id.task));
        table_text(table, info.name);
        if (info.has_address)
            table_address(table, info.address);
        else
            table_none(table);
        table_position(table, info.position);
        add_calls(table, function->id, function->calls);
        table_count(table, cost->exclusive);
        table_share(table, (double)cost->exclusive, (double)report->totals[report->shown[0]]);
        table_count(table, cost->inclusive);
        add_spread(table, cost, function->whole_calls);
        if (info.size > 0)
            table_count(table, info.size);
        else
            table_none(table);
        for (size_t k = 1; k < report->shown_count; k++) {
            table_count(table, function->costs[report->shown[k]].exclusive);
            table_count(table, function->costs[report->shown[k]].inclusive);
        }
        uint64_t exclusive[TRACE_MAX_METRICS];
        for (size_t k = 0; k < report->info->metric_count; k++)
            exclusive[k] = function->costs[k].exclusive;
        profile_add_formulas(report, table, exclusive);
    }
    table_sort(table, "inclusive");
    table_sort(table, "exclusive");
    return (ProfileView){ { { "functions", heading(report, "Functions"), table, 0 },
                            { "tasks", "Tasks", task_table(report), 0 } } };
}

static void add_tree_row(const ProfileReport *report, Table *table, const CallNode *node,
                         size_t depth)
{
    size_t first = report->shown[0];
    TraceCall id = node->function->id;
    const char *name = profile_function_info(report, id).name;
    table_text(table, profile_task_name(report, id.task));
    table_count(table, depth);
    table_text(table, name);
    table_text(table, profile_indented(report, depth, name));
    add_calls(table, id, node->calls);
    table_count(table, node->inclusive[first]);
    table_share(table, (double)node->inclusive[first], (double)report->totals[first]);
    table_count(table, node->exclusive[first]);
    for (size_t k = 1; k < report->shown_count; k++) {
        table_count(table, node->exclusive[report->shown[k]]);
        table_count(table, node->inclusive[report->shown[k]]);
    }
    profile_add_formulas(report, table, node->inclusive);
}

ProfileView profile_tree_view(const ProfileReport *report)
{
    static const TableColumn columns[] = {
        { "task", "Task" },   { "depth", NULL },
        { "name", NULL },     { NULL, "Function" },
        { "calls", "Calls" }, { "inclusive", "Inclusive" },
        { "share", "Share" }, { "exclusive", "Exclusive" },
    };
    Table *table = TABLE_NEW(report->arena, columns);
    add_further_columns(report, table);
    size_t depth = 0;
    for (const CallNode *node = report->calls.root ? report->calls.root->first_child : NULL; node;
         node = call_node_next(node, &depth))
        add_tree_row(report, table, node, depth);
    return (ProfileView){ { { "tree", heading(report, "Call tree"), table, 0 } } };
}

ProfileView profile_timeline_view(const ProfileReport *report)
{
    static const TableColumn columns[] = {
        { "start", "Start" }, { "end", "End" },         { "task", "Task" },
        { "stack", NULL },    { "depth", NULL },        { "kind", NULL },
        { "name", NULL },     { NULL, "Call or mark" }, { "partial", NULL },
    };
    Table *table = TABLE_NEW(report->arena, columns);
    profile_add_metric_columns(report, table);
    for (guint i = 0; i < report->timeline.rows->len; i++) {
        const TimelineRow *row = g_ptr_array_index(report->timeline.rows, i);
        const char *name = row->label ? row->label : profile_function_info(report, row->call).name;
        bool cut = row->partial && !row->call.inlined;
        table_count(table, row->start);
        table_count(table, row->end);
        table_text(table, profile_task_name(report, row->call.task));
        table_count(table, row->stack);
        table_count(table, row->depth);
        table_text(table, row->label ? "mark" : "call");
        table_text(table, name);
        table_printf(table, "%s%s%s", profile_indented(report, row->depth, row->label ? "* " : ""),
                     name, cut ? " (in part)" : "");
        table_flag(table, row->partial);
        if (row->spent)
            profile_add_metrics(report, table, row->spent);
        for (size_t k = 0; !row->spent && k <= report->shown_count + report->formula_count; k++)
            table_none(table);
    }
    return (ProfileView){ { { "timeline", "Timeline", table, report->timeline.seen } } };
}

ProfileView profile_counterpoints_view(const ProfileReport *report)
{
    static const TableColumn columns[] = {
        { "name", "Between" }, { "event", "Event" }, { "passes", "Passes" }, { "min", "Min" },
        { "mean", "Mean" },    { "max", "Max" },     { "total", "Total" },
    };
    Table *table = TABLE_NEW(report->arena, columns);
    for (size_t i = 0; i < report->counterpoint_count; i++) {
        const Counterpoint *point = &report->counterpoints[i];
        for (size_t k = 0; k < report->shown_count; k++) {
            const CallCost *cost = &point->costs[report->shown[k]];
            table_text(table, point->name);
            table_text(table, profile_metric_key(report, k));
            table_count(table, point->passes);
            add_spread(table, cost, point->passes);
            table_count(table, cost->sum);
        }
    }
    return (ProfileView){ { { "counterpoints", "Counterpoints", table, 0 } } };
}
