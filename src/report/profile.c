#include <inttypes.h>

#include "base/demangle.h"
#include "image/place.h"
#include "report/profile_parts.h"
#include "report/text.h"

enum { MAX_INDENTED_DEPTH = 24 };

/* ---- Names ---- */

FunctionInfo profile_function_info(const ProfileReport *report, TraceCall call)
{
    Arena *arena = report->arena;
    const Image *image = report->image;
    if (call.function == CALLS_NO_FUNCTION)
        return (FunctionInfo){ .name = "(no function)" };
    if (call.function == SAMPLE_ASLEEP)
        return (FunctionInfo){ .name = "(asleep)" };
    if (call.inlined) {
        size_t count = 0;
        const SourceInstance *instance = &image_instances(image, &count)[call.function];
        const char *name =
            arena_printf(arena, "%s (inlined)", instance->name ? instance->name : "?");
        return (FunctionInfo){ .name = name, .position = instance->declared };
    }
    FunctionInfo info = { .has_address = true, .address = call.function };
    if (image && call.function <= UINT32_MAX) {
        uint32_t address = (uint32_t)call.function;
        const ImageSymbol *symbol = image_function_starting_at(image, address);
        info.name = image_unique_name(image, arena, address);
        info.size = symbol ? symbol->size : 0;
        info.position = place_of_function(image, address);
    } else {
        const ListedSymbol *symbol = symbol_list_at(report->symbols, call.function);
        info.name = symbol ? symbol->name : arena_printf(arena, "0x%08" PRIx64, call.function);
        info.size = symbol ? symbol->size : 0;
    }
    info.name = demangle(arena, info.name);
    return info;
}

TraceCall profile_function_at(const ProfileReport *report, uint64_t address)
{
    if (address == SAMPLE_ASLEEP)
        return (TraceCall){ .function = address };
    if (report->symbols) {
        const ListedSymbol *symbol = symbol_list_at(report->symbols, address);
        return (TraceCall){ .function = symbol ? symbol->address : CALLS_NO_FUNCTION };
    }
    const ImageSymbol *symbol = image_symbol_at(report->image, (uint32_t)address);
    return (TraceCall){ .function = symbol ? symbol->address : CALLS_NO_FUNCTION };
}

const char *profile_task_name(const ProfileReport *report, uint64_t task)
{
    if (task == TRACE_HANDLER_TASK)
        return "interrupts";
    if (!report->info->has_tasks)
        return NULL;
    /* An id is often the address of a control block. */
    const ImageSection *section = report->image && task <= UINT32_MAX
                                      ? image_section_at(report->image, (uint32_t)task)
                                      : NULL;
    if (section && section->writable)
        return image_address_name(report->image, report->arena, (uint32_t)task);
    return arena_printf(report->arena, task > UINT16_MAX ? "0x%08" PRIx64 : "%" PRIu64, task);
}

const char *profile_indented(const ProfileReport *report, size_t depth, const char *name)
{
    if (depth > MAX_INDENTED_DEPTH)
        return arena_printf(report->arena, "%*zu %s", 2 * MAX_INDENTED_DEPTH, depth, name);
    return arena_printf(report->arena, "%*s%s", 2 * (int)depth, "", name);
}

/* ---- Metrics ---- */

const char *profile_metric_key(const ProfileReport *report, size_t shown)
{
    const char *name = report->info->metrics[report->shown[shown]];
    return arena_adopt(report->arena, g_ascii_strdown(name, -1), g_free);
}

/* "Cycles", "Icache misses", and for a stall just its cause: "Fetch". */
const char *profile_metric_title(const ProfileReport *report, size_t shown)
{
    const char *key = profile_metric_key(report, shown);
    char *title = arena_strdup(report->arena, g_str_has_prefix(key, "stall_") ? key + 6 : key);
    title[0] = g_ascii_toupper(title[0]);
    return g_strdelimit(title, "_", ' ');
}

void profile_add_formula_columns(const ProfileReport *report, Table *table)
{
    for (size_t i = 0; i < report->formula_count; i++)
        table_add_column(table,
                         (TableColumn){ report->formulas[i].key, report->formulas[i].title });
}

void profile_add_formulas(const ProfileReport *report, Table *table, const uint64_t *spent)
{
    for (const Formula *it = report->formulas; it < report->formulas + report->formula_count;
         it++) {
        double part = 0;
        double whole = it->divisor;
        for (size_t i = 0; i < report->info->metric_count; i++) {
            part += it->part[i] * (double)spent[i];
            whole += it->whole[i] * (double)spent[i];
        }
        (it->is_share ? table_share : table_ratio)(table, part, whole);
    }
}

void profile_add_metric_columns(const ProfileReport *report, Table *table)
{
    for (size_t i = 0; i < report->shown_count; i++) {
        table_add_column(
            table, (TableColumn){ profile_metric_key(report, i), profile_metric_title(report, i) });
        if (i == 0)
            table_add_column(table, (TableColumn){ "share", "Share" });
    }
    profile_add_formula_columns(report, table);
}

void profile_add_metrics(const ProfileReport *report, Table *table, const uint64_t *spent)
{
    size_t first = report->shown[0];
    table_count(table, spent[first]);
    table_share(table, (double)spent[first], (double)report->totals[first]);
    for (size_t i = 1; i < report->shown_count; i++)
        table_sparse_count(table, spent[report->shown[i]]);
    profile_add_formulas(report, table, spent);
}

/* ---- Whole views ---- */

static void write_title(FILE *out, const ProfileReport *report)
{
    Arena *arena = report->arena;
    const TraceInfo *info = report->info;
    if (info->metric_count == 0) {
        fprintf(out, "%s\n", text_plural(arena, report->samples.total, "sample"));
        return;
    }
    fputs(text_plural(arena, report->totals[0], info->target ? "cycle" : "tick"), out);
    if (info->target)
        text_print(out, " on %s", info->target);
    if (info->clock_hz > 0)
        fprintf(out, ", %s at %s",
                text_time(arena, report->totals[0], info->clock_hz, ROUND_NEAREST),
                text_frequency(arena, info->clock_hz));
    fputc('\n', out);
}

static void write_text(FILE *out, const ProfileReport *report, const ProfileView *view,
                       size_t max_rows)
{
    write_title(out, report);
    bool shortened = false;
    for (size_t i = 0; i < G_N_ELEMENTS(view->tables) && view->tables[i].table; i++) {
        const ProfileTable *part = &view->tables[i];
        uint64_t rows = MAX(table_row_count(part->table), part->rows_seen);
        table_truncate(part->table, max_rows);
        text_print(out, "\n%s\n", part->heading);
        if (rows > 0)
            table_write_text(part->table, out, "  ", TABLE_ALL_ROWS);
        else
            fputs("  none\n", out);
        if (rows > max_rows)
            fprintf(out, "  ... and %s more\n", text_count(report->arena, rows - max_rows));
        shortened |= rows > max_rows;
    }
    if (shortened)
        fputs("\nThis report is shortened; --rows N gives more.\n", out);
}

static json_t *view_json(const ProfileReport *report, const ProfileView *view, size_t max_rows)
{
    const TraceInfo *info = report->info;
    json_t *root = json_report();
    json_t *events = json_array();
    json_t *totals = json_object();
    for (size_t i = 0; i < report->shown_count; i++) {
        const char *key = profile_metric_key(report, i);
        json_array_append_new(events, json_text(key));
        json_object_set_new(totals, key, json_count(report->totals[report->shown[i]]));
    }
    json_object_set_new(root, "target", json_text(info->target));
    json_object_set_new(root, "clock_hz",
                        info->clock_hz ? json_count(info->clock_hz) : json_null());
    json_object_set_new(root, "events", events);
    json_object_set_new(root, "totals", totals);
    bool complete = true;
    for (size_t i = 0; i < G_N_ELEMENTS(view->tables) && view->tables[i].table; i++) {
        const ProfileTable *part = &view->tables[i];
        complete &= MAX(table_row_count(part->table), part->rows_seen) <= max_rows;
        table_truncate(part->table, max_rows);
        json_object_set_new(root, part->key, table_json(part->table));
    }
    json_object_set_new(root, "complete", json_boolean(complete));
    return root;
}

void profile_write_view(FILE *out, ReportFormat format, const ProfileReport *report,
                        const ProfileView *view, size_t max_rows)
{
    if (format == REPORT_JSON) {
        json_write(out, view_json(report, view, max_rows));
    } else if (format == REPORT_CSV) {
        table_truncate(view->tables[0].table, max_rows);
        table_write_csv(view->tables[0].table, out);
    } else {
        write_text(out, report, view, max_rows);
    }
}
