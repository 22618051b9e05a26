#include "report/diff.h"

#include "report/findings.h"
#include "report/text.h"

static bool is_comparable(const Change *change, CostKind kind)
{
    return change->old[kind] != COST_UNKNOWN && change->new[kind] != COST_UNKNOWN;
}

static const char *formula_of(const Change *change, const SavedFunction *side)
{
    return side && !change->proven ? side->formula : NULL;
}

static bool differs(const Change *change)
{
    return !change->before || !change->after ||
           change->old[COST_CYCLES] != change->new[COST_CYCLES] ||
           (is_comparable(change, COST_CODE_BYTES) &&
            change->old[COST_CODE_BYTES] != change->new[COST_CODE_BYTES]) ||
           (is_comparable(change, COST_STACK_BYTES) &&
            change->old[COST_STACK_BYTES] != change->new[COST_STACK_BYTES]);
}

static const char *basis_of(const Change *change)
{
    if (change->proven)
        return "proven";
    return formula_of(change, change->before) || formula_of(change, change->after) ? "formula"
                                                                                   : "estimate";
}

static void add_cost(Table *table, const Change *change, CostKind kind)
{
    const uint64_t sides[] = { change->old[kind], change->new[kind] };
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        if (sides[i] == COST_UNKNOWN)
            table_none(table);
        else
            table_count(table, sides[i]);
    }
    if (is_comparable(change, kind))
        table_integer(table, (int64_t)sides[1] - (int64_t)sides[0]);
    else
        table_none(table);
}

static Table *change_table(Arena *arena, const GArray *changes)
{
    static const TableColumn columns[] = {
        { "name", "Function" },         { "status", "Status" },  { "basis", "Basis" },
        { "old_cycles", "Old cycles" }, { "new_cycles", "New" }, { "cycles_change", "Change" },
        { "cycles_growth", "Growth" },  { "old_size", NULL },    { "new_size", "Bytes" },
        { "size_change", "Change" },    { "old_stack", NULL },   { "new_stack", "Stack" },
        { "stack_change", "Change" },   { "old_formula", NULL }, { "new_formula", NULL },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        const double old = (double)change->old[COST_CYCLES];
        if (!differs(change))
            continue;
        table_text(table, (change->after ? change->after : change->before)->name);
        if (change->before && change->after)
            table_text(table, "changed");
        else
            table_text(table, change->after ? "added" : "removed");
        table_text(table, basis_of(change));
        add_cost(table, change, COST_CYCLES);
        table_share(table, (double)change->new[COST_CYCLES] - old,
                    is_comparable(change, COST_CYCLES) ? old : 0);
        add_cost(table, change, COST_CODE_BYTES);
        add_cost(table, change, COST_STACK_BYTES);
        table_text(table, formula_of(change, change->before));
        table_text(table, formula_of(change, change->after));
    }
    table_sort(table, "cycles_change");
    return table;
}

static void write_formulas(FILE *out, Arena *arena, const GArray *changes)
{
    const char *heading =
        "\nFormulas, which are compared with each term that has no --param at 16\n";
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        const char *old = formula_of(change, change->before);
        const char *new = formula_of(change, change->after);
        if (!differs(change) || !(old || new))
            continue;
        text_print(out, "%s  %s\n", heading,
                   text_safe(arena, (new ? change->after : change->before)->name));
        heading = "";
        if (old)
            text_print_wrapped(out, "    old  ", old);
        if (new)
            text_print_wrapped(out, "    new  ", new);
    }
}

void report_diff(FILE *out, ReportFormat format, const GArray *changes)
{
    g_autoptr(Arena) arena = arena_new();
    const Table *table = change_table(arena, changes);
    const char *heading =
        arena_printf(arena, "%s of %s changed", text_count(arena, table_row_count(table)),
                     text_plural(arena, changes->len, "function"));
    if (format == REPORT_JSON) {
        json_t *root = json_report();
        json_object_set_new(root, "unchanged", json_count(changes->len - table_row_count(table)));
        json_object_set_new(root, "changes", table_json(table));
        json_write(out, root);
    } else if (format == REPORT_CSV) {
        table_write_csv(table, out);
    } else if (table_row_count(table) == 0) {
        fprintf(out, "%s\n", heading);
    } else if (format == REPORT_MARKDOWN) {
        markdown_write_table(out, heading, table);
    } else {
        fprintf(out, "%s\n", heading);
        table_write_text(table, out, "  ", TABLE_ALL_ROWS);
        write_formulas(out, arena, changes);
    }
}

const char *diff_growth_text(Arena *arena, const Change *change, CostKind kind)
{
    static const char *const subjects[] = { "estimate", "code", "stack" };
    const uint64_t old = change->old[kind];
    const uint64_t new = change->new[kind];
    const char *name = change->after->name;
    if (new == COST_UNKNOWN)
        return arena_printf(arena, "%s no longer %s", name,
                            change->proven ? "has a bound" : "returns");
    return arena_printf(
        arena, "%s: its %s grew from %s to %s%s", name,
        kind == COST_CYCLES && change->proven ? "WCET" : subjects[kind], text_count(arena, old),
        text_plural(arena, new, kind == COST_CYCLES ? "cycle" : "byte"),
        old ? arena_printf(arena, " (+%.1f%%)", 100.0 * (double)(new - old) / (double)old) : "");
}
