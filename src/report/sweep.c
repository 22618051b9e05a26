#include "report/sweep.h"

#include <math.h>

#include "base/count.h"
#include "report/html/bounds.h"
#include "report/html/table.h"

enum { PLOT_COLUMNS = 30 };

/* The rows of each function, in the order of their first. */
static GPtrArray *group_rows(Arena *arena, const SweepReport *report)
{
    GPtrArray *groups = arena_ptr_array(arena);
    GHashTable *by_name = arena_hash_table(arena, g_str_hash, g_str_equal);
    for (const SweepRow *row = report->rows; row < report->rows + report->count; row++) {
        gpointer name = (gpointer)(row->name ? row->name : "");
        if (!g_hash_table_contains(by_name, name)) {
            g_ptr_array_add(groups, arena_ptr_array(arena));
            g_hash_table_insert(by_name, name, g_ptr_array_index(groups, groups->len - 1));
        }
        g_ptr_array_add(g_hash_table_lookup(by_name, name), (gpointer)row);
    }
    return groups;
}

static void add_count(Table *table, const SweepRow *row, uint64_t count)
{
    if (row->trouble || count == COUNT_UNBOUNDED)
        table_none(table);
    else
        table_count(table, count);
}

/* Filled up to the least, and dashed from there to the most. */
static const char *bar_text(Arena *arena, const SweepRow *row, uint64_t top)
{
    char *bar = ARENA_NEW(arena, char, PLOT_COLUMNS + 1);
    memset(bar, '-', (size_t)lround(PLOT_COLUMNS * (double)row->most / (double)top));
    memset(bar, '#', (size_t)lround(PLOT_COLUMNS * (double)row->least / (double)top));
    return bar;
}

static void add_group(Arena *arena, Table *table, const GPtrArray *rows, bool proven, bool plotted)
{
    const SweepRow *first = g_ptr_array_index(rows, 0);
    uint64_t top = 1;
    for (guint i = 0; i < rows->len; i++)
        top = MAX(top, ((const SweepRow *)g_ptr_array_index(rows, i))->most);
    for (guint i = 0; i < rows->len; i++) {
        const SweepRow *row = g_ptr_array_index(rows, i);
        table_text(table, row->name);
        table_text(table, row->variant);
        add_count(table, row, row->least);
        add_count(table, row, row->most);
        table_ratio(table, (double)row->most, row->trouble ? 0 : (double)first->most);
        table_text(table, row->clock_hz && !row->trouble
                              ? text_time(arena, row->most, row->clock_hz,
                                          proven ? ROUND_UP : ROUND_NEAREST)
                              : NULL);
        table_ratio(table, (double)row->most, row->trouble ? 0 : (double)row->clock_hz);
        add_count(table, row, row->icache_misses);
        add_count(table, row, row->dcache_misses);
        table_text(table, row->trouble);
        table_text(table, plotted && !row->trouble ? bar_text(arena, row, top) : NULL);
    }
}

static Table *sweep_table(Arena *arena, const GPtrArray *groups, bool proven, bool plotted)
{
    const TableColumn columns[] = {
        { "name", "Function" },
        { "variant", "Target" },
        { proven ? "bcet" : "min", proven ? "BCET" : "Fastest" },
        { proven ? "wcet" : "max", proven ? "WCET" : "Slowest" },
        { "relative", "To first" },
        { NULL, "Time" },
        { "seconds", NULL },
        { "icache_misses", "I-misses" },
        { "dcache_misses", "D-misses" },
        { "trouble", "Trouble" },
        { NULL, "" },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (guint i = 0; i < groups->len; i++)
        add_group(arena, table, g_ptr_array_index(groups, i), proven, plotted);
    return table;
}

static void write_page(FILE *out, Arena *arena, const SweepReport *report, const GPtrArray *groups,
                       Diag *diag)
{
    const char *title = report->proven ? "Proven bounds, by target" : "Simulated runs, by target";
    HtmlPage *page = html_page_new(arena, &(HtmlSpec){ title, report->elf, .all = true });
    for (guint g = 0; g < groups->len; g++) {
        const GPtrArray *rows = g_ptr_array_index(groups, g);
        const SweepRow *first = g_ptr_array_index(rows, 0);
        HtmlBar *bars = ARENA_NEW(arena, HtmlBar, rows->len);
        for (guint i = 0; i < rows->len; i++) {
            const SweepRow *row = g_ptr_array_index(rows, i);
            bars[i] =
                html_range_bar(arena, row->variant, report->proven ? HTML_PROVEN : HTML_MEASURED,
                               row->least, row->most);
            bars[i].text = row->trouble ? row->trouble : bars[i].text;
        }
        html_section(page, first->name ? first->name : "The whole run");
        html_scale(page, &(HtmlScale){ bars, rows->len, .unit = "cycles" });
    }
    html_section(page, "All figures");
    html_table(page, NULL, sweep_table(arena, groups, report->proven, false));
    html_page_write(page, out, diag);
}

void report_sweep(FILE *out, ReportFormat format, const SweepReport *report, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    const GPtrArray *groups = group_rows(arena, report);
    const Table *table = sweep_table(arena, groups, report->proven, true);
    if (format == REPORT_JSON) {
        json_t *root = json_report();
        json_object_set_new(root, "elf", json_text(report->elf));
        json_object_set_new(root, "sweep", table_json(table));
        json_write(out, root);
    } else if (format == REPORT_CSV) {
        table_write_csv(table, out);
    } else if (format == REPORT_HTML) {
        write_page(out, arena, report, groups, diag);
    } else {
        fputs(report->proven ? "Proven cycles of one call\n" : "Simulated cycles\n", out);
        table_write_text(table, out, "  ", TABLE_ALL_ROWS);
    }
}
