#include "report/estimate.h"

#include <inttypes.h>
#include <stddef.h>

#include "estimate/chain.h"
#include "report/estimate_parts.h"
#include "report/place.h"
#include "report/text.h"

static const struct {
    const char *key, *formula_key, *title;
    size_t offset;
} amounts[] = {
    { "low", "low_formula", "Low", offsetof(FunctionEstimate, low) },
    { "typical", "typical_formula", "Typical", offsetof(FunctionEstimate, typical) },
    { "high", "high_formula", "High", offsetof(FunctionEstimate, high) },
    { "icache_misses", "icache_misses_formula", "I-misses",
      offsetof(FunctionEstimate, code_misses) },
    { "dcache_misses", "dcache_misses_formula", "D-misses",
      offsetof(FunctionEstimate, data_misses) },
    { "picojoules", "picojoules_formula", "Picojoules", offsetof(FunctionEstimate, picojoules) },
};

static const char *const assumptions[] = {
    "Low is the shortest path, with the fastest operands and every access a hit.",
    "Typical has warm caches and slow operands; each loop runs to its count, and each other branch "
    "goes either way equally often.",
    "High is the longest path from cold caches. Where its data misses are a formula, they allow "
    "for no reuse by an outer loop.",
    "Arrays behind pointers with no --param start a cache line, and lie so as not to conflict.",
    "Counters do not wrap, only a loop's own code changes them, and a formula holds for sizes at "
    "which its loops run.",
};

static const Amount *amount_at(const FunctionEstimate *function, size_t index)
{
    return (const Amount *)((const char *)function + amounts[index].offset);
}

/* ---- Functions ---- */

static void add_amount_columns(Table *table, const char *key, const char *formula_key,
                               const char *title)
{
    table_add_column(table, (TableColumn){ NULL, title });
    table_add_column(table, (TableColumn){ key, NULL });
    table_add_column(table, (TableColumn){ formula_key, NULL });
}

static void add_number(Table *table, bool known, uint64_t number)
{
    if (known)
        table_count(table, number);
    else
        table_none(table);
}

/* `shown` is for a formula in the text. */
static void add_amount(Table *table, const Amount *amount, const char *shown)
{
    if (amount->is_number)
        table_count(table, amount->value);
    else
        table_text(table, amount->text ? shown : NULL);
    add_number(table, amount->is_number, amount->value);
    table_text(table, amount->is_number ? NULL : amount->text);
}

static Table *estimate_function_table(Arena *arena, const EstimateReport *report)
{
    static const TableColumn first[] = { { "name", "Function" },
                                         { "address", NULL },
                                         TABLE_POSITION_COLUMNS(NULL) };
    static const TableColumn last[] = {
        { "high_nominal", NULL },  { "code_bytes", "Bytes" },
        { "stack", "Stack" },      { "stack_open", NULL },
        { "bcet", "Proven BCET" }, { "wcet", "Proven WCET" },
        { "returns", NULL },       { NULL, "" },
    };
    Table *table = TABLE_NEW(arena, first);
    for (size_t k = 0; k < G_N_ELEMENTS(amounts); k++)
        add_amount_columns(table, amounts[k].key, amounts[k].formula_key, amounts[k].title);
    for (size_t k = 0; k < G_N_ELEMENTS(last); k++)
        table_add_column(table, last[k]);
    for (size_t i = 0; i < report->estimate->function_count; i++) {
        const FunctionEstimate *function = &report->estimate->functions[i];
        const ProvenCycles proven = report->proven ? report->proven[i] : (ProvenCycles){ 0 };
        table_text(table, function->name);
        table_address(table, function->address);
        table_position(table, place_of_function(report->image, function->address));
        for (size_t k = 0; k < G_N_ELEMENTS(amounts); k++)
            add_amount(table, amount_at(function, k), "formula");
        add_number(table, function->high.text != NULL, function->high.value);
        table_count(table, function->code_bytes);
        table_count(table, function->stack_bytes);
        table_flag(table, function->stack_open);
        add_number(table, proven.bounded, proven.bcet);
        add_number(table, proven.bounded, proven.wcet);
        table_flag(table, function->returns);
        if (!function->returns)
            table_text(table, "never returns");
        else
            table_text(table, function->stack_open ? "stack may be more" : NULL);
    }
    table_sort(table, "high_nominal");
    return table;
}

/* ---- Listings ---- */

static Table *loop_table(Arena *arena, const Image *image, const EstimateListing *listing)
{
    static const TableColumn columns[] = { TABLE_POSITION_COLUMNS("Loop"),
                                           { "place", "Head" },
                                           { "address", NULL } };
    Table *table = TABLE_NEW(arena, columns);
    add_amount_columns(table, "repeats", "repeats_formula", "Repeats");
    add_amount_columns(table, "least_per_pass", "least_per_pass_formula", "A pass, low");
    add_amount_columns(table, "most_per_pass", "most_per_pass_formula", "High");
    table_add_column(table, (TableColumn){ "longest_chain", "Longest chain" });
    for (const LoopEstimate *loop = listing->loops; loop < listing->loops + listing->loop_count;
         loop++) {
        const uint32_t head = listing->cfg->blocks[loop->cfg->header].address;
        table_position(table, loop->position);
        table_text(table, image_address_name(image, arena, head));
        table_address(table, head);
        add_amount(table, &loop->repeats, loop->repeats.text);
        add_amount(table, &loop->least_per_pass, loop->least_per_pass.text);
        add_amount(table, &loop->most_per_pass, loop->most_per_pass.text);
        table_count(table, loop->longest_chain);
    }
    return table;
}

static const char *disassembly(Arena *arena, const Isa *isa, const Insn *insn)
{
    g_autoptr(GString) text = g_string_new(NULL);
    isa->disassemble(insn, text);
    return arena_strdup(arena, text->str);
}

static Table *instruction_table(Arena *arena, const EstimateReport *report,
                                const EstimateListing *listing)
{
    static const TableColumn columns[] = {
        { "address", "Address" },
        { "instruction", "Instruction" },
        { "cycles", "Cycles" },
        { "stall_flow", "Flow" },
        { "stall_interlock", "Interlock" },
        { "stall_unit", "Unit" },
        { "stall_data", "Data" },
        { "stall_fetch", "Fetch" },
        { "stall_replay", "Replay" },
        TABLE_POSITION_COLUMNS("Line"),
    };
    Table *table = TABLE_NEW(arena, columns);
    for (uint32_t b = 0; b < listing->cfg->block_count; b++) {
        const CfgBlock *block = &listing->cfg->blocks[b];
        for (uint32_t i = 0; listing->instructions[b] && i < block->insn_count; i++) {
            const CoreCost *cost = &listing->instructions[b][i];
            table_address(table, block->insns[i].address);
            table_text(table, disassembly(arena, report->isa, &block->insns[i]));
            table_count(table, cost->cycles);
            for (CycleCause cause = CAUSE_FLOW; cause <= CAUSE_REPLAY; cause++)
                table_sparse_count(table, cost->causes[cause]);
            table_position(table, place_position(report->image, block->insns[i].address));
        }
    }
    table_sort(table, "address");
    return table;
}

/* ---- Formats ---- */

/* NULL for a linked program. */
static const char *placement_text(Arena *arena, const EstimateReport *report)
{
    if (!report->from_objects)
        return NULL;
    g_autoptr(GString) text = g_string_new("The objects are taken to be linked in the order given, "
                                           "with no call or address shortened:");
    size_t count = 0;
    const ImageSection *sections = image_sections(report->image, &count);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, " %s at 0x%08" PRIx32 "%c", sections[i].name,
                               sections[i].address, i + 1 < count ? ',' : '.');
    return arena_strdup(arena, text->str);
}

static void write_formulas(FILE *out, Arena *arena, const FunctionEstimate *function)
{
    bool named = false;
    for (size_t k = 0; k < G_N_ELEMENTS(amounts); k++) {
        const Amount *amount = amount_at(function, k);
        if (!amount->text || amount->is_number)
            continue;
        if (!named)
            text_print(out, "\n%s\n", text_safe(arena, function->name));
        named = true;
        text_print_wrapped(out, arena_printf(arena, "  %-10s  ", amounts[k].title), amount->text);
    }
}

static void write_listing(FILE *out, Arena *arena, const EstimateReport *report,
                          const FunctionEstimate *function)
{
    text_print(out, "\n%s, with stall cycles by cause; a branch goes its slower way\n",
               text_safe(arena, function->name));
    table_write_text(instruction_table(arena, report, function->listing), out, "  ",
                     TABLE_ALL_ROWS);
    if (function->listing->loop_count == 0)
        return;
    fputc('\n', out);
    table_write_text(loop_table(arena, report->image, function->listing), out, "  ",
                     TABLE_ALL_ROWS);
}

void report_estimate_text(FILE *out, const EstimateReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    const Estimate *estimate = report->estimate;
    text_print(out, "Estimated cycles of one call on %s; %s\n", report->target->name,
               report->proven ? "only the proven columns are bounds" : "none of it is proven");
    table_write_text(estimate_function_table(arena, report), out, "  ", TABLE_ALL_ROWS);
    for (size_t i = 0; i < estimate->function_count; i++) {
        write_formulas(out, arena, &estimate->functions[i]);
        if (estimate->functions[i].listing)
            write_listing(out, arena, report, &estimate->functions[i]);
        if (estimate->functions[i].prediction)
            estimate_write_misses(out, report, &estimate->functions[i]);
    }
    if (report->advised)
        estimate_write_advice(out, report);
    fputs("\nAssumptions\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(assumptions); i++)
        text_print_wrapped(out, "  - ", assumptions[i]);
    if (report->target->energy_count == 0)
        text_print_wrapped(
            out, "  - ",
            "Energy needs the target's costs, as in --set energy.CYCLES=12.5 picojoules.");
    if (report->from_objects)
        text_print_wrapped(out, "  - ", placement_text(arena, report));
}

json_t *report_estimate_json(const EstimateReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *root = json_report();
    json_t *texts = json_array();
    json_t *listings = json_array();
    json_t *misses = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(assumptions); i++)
        json_array_append_new(texts, json_text(assumptions[i]));
    for (size_t i = 0; i < report->estimate->function_count; i++) {
        const FunctionEstimate *function = &report->estimate->functions[i];
        if (function->prediction)
            json_array_append_new(misses, estimate_misses_json(report, function));
        if (function->listing)
            json_array_append_new(
                listings,
                json_pack("{sososo}", "name", json_text(function->name), "instructions",
                          table_json(instruction_table(arena, report, function->listing)), "loops",
                          table_json(loop_table(arena, report->image, function->listing))));
    }
    json_object_set_new(root, "elf", json_text(image_info(report->image)->path));
    json_object_set_new(root, "target", json_text(report->target->name));
    json_object_set_new(root, "placement", json_text(placement_text(arena, report)));
    json_object_set_new(root, "proofs_tried", json_boolean(report->proven));
    json_object_set_new(root, "functions", table_json(estimate_function_table(arena, report)));
    json_object_set_new(root, "listings", listings);
    json_object_set_new(root, "misses", misses);
    json_object_set_new(root, "advice", table_json(estimate_advice_table(arena, report)));
    json_object_set_new(root, "assumptions", texts);
    return root;
}

void report_estimate_csv(FILE *out, const EstimateReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    table_write_csv(report->advised ? estimate_advice_table(arena, report)
                                    : estimate_function_table(arena, report),
                    out);
}

static void write_block_graph(FILE *out, const EstimateReport *report,
                              const EstimateListing *listing, uint32_t index)
{
    g_autoptr(Arena) arena = arena_new();
    const CfgBlock *block = &listing->cfg->blocks[index];
    const char *name = text_safe(arena, image_address_name(report->image, arena, block->address));
    fprintf(out, "  subgraph cluster_%" PRIu32 " {\n    graph [label=%s, color=gray70];\n", index,
            text_dot_label(arena, name));
    for (uint32_t i = 0; i < block->insn_count; i++) {
        const char *label =
            arena_printf(arena, "%s\n%s\n", disassembly(arena, report->isa, &block->insns[i]),
                         text_plural(arena, listing->instructions[index][i].cycles, "cycle"));
        fprintf(out, "    i%" PRIu32 "_%" PRIu32 " [label=%s];\n", index, i,
                text_dot_label(arena, label));
    }
    const GArray *dependences = chain_dependences(arena, block);
    for (guint i = 0; i < dependences->len; i++) {
        const Dependence *each = &g_array_index(dependences, Dependence, i);
        const char *reg = report->isa->register_name(each->reg);
        fprintf(out, "    i%" PRIu32 "_%" PRIu32 " -> i%" PRIu32 "_%" PRIu32 " [label=\" %s\"];\n",
                index, each->from, index, each->to, reg ? reg : "");
    }
    fputs("  }\n", out);
}

void report_estimate_dot(FILE *out, const EstimateReport *report)
{
    for (size_t i = 0; i < report->estimate->function_count; i++) {
        const EstimateListing *listing = report->estimate->functions[i].listing;
        fputs("digraph cyclebound {\n  graph [fontname=Helvetica];\n"
              "  node [shape=box, fontname=Courier, fontsize=10];\n"
              "  edge [color=gray40, fontname=Helvetica, fontsize=10];\n",
              out);
        for (uint32_t b = 0; listing && b < listing->cfg->block_count; b++)
            if (listing->instructions[b])
                write_block_graph(out, report, listing, b);
        fputs("}\n", out);
    }
}
