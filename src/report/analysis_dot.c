#include <inttypes.h>

#include "image/place.h"
#include "report/analysis.h"
#include "report/place.h"
#include "report/text.h"
#include "target/target.h"

enum { SHORT_BLOCK_INSNS = 24 };

#define WORST_EDGE "color=\"#c62828\", fontcolor=\"#c62828\", penwidth=2.5"
#define WORST_NODE "color=\"#c62828\", fillcolor=\"#fdecea\", penwidth=2.5"
#define MISSING_NODE "color=\"#b26a00\", fillcolor=\"#fff3d6\", penwidth=2.5"
#define UNREACHED_NODE "color=gray60, fontcolor=gray50, style=dashed"

/* The worst path, with the copies of each function laid over each other. Tables are keyed by the
 * text that names a node or an edge in the graph. */
typedef struct {
    Arena *arena;
    FILE *out;
    const AnalysisReport *report;
    const BoundResult *bound;
    GPtrArray *functions;  /* CfgFunction, each address once */
    GHashTable *drawn;     /* their addresses */
    GHashTable *tallies;   /* of nodes and edges, to BoundTally */
    GHashTable *returns;   /* the same, of the returns to each node */
    GPtrArray *call_edges; /* keys in `tallies` */
} Drawing;

static const char *node_id(const Drawing *drawing, const CfgFunction *function,
                           const CfgBlock *block)
{
    return arena_printf(drawing->arena, "b%" PRIx32 "_%" PRIx32, function->address, block->address);
}

static const char *edge_id(const Drawing *drawing, const char *from, const char *to)
{
    return arena_printf(drawing->arena, "%s -> %s", from, to);
}

/* True if `id` is new. */
static bool add_tally(const Drawing *drawing, GHashTable *tallies, const char *id, BoundTally more)
{
    BoundTally *tally = g_hash_table_lookup(tallies, id);
    if (!tally)
        return g_hash_table_insert(tallies, (gpointer)id,
                                   ARENA_COPY(drawing->arena, BoundTally, &more, 1));
    tally->runs += more.runs;
    tally->cycles += more.cycles;
    return false;
}

static uint64_t runs_of(GHashTable *tallies, const char *id)
{
    const BoundTally *tally = g_hash_table_lookup(tallies, id);
    return tally ? tally->runs : 0;
}

static void add_function(const Drawing *drawing, const CfgFunction *function)
{
    if (function && g_hash_table_add(drawing->drawn, GUINT_TO_POINTER(function->address)))
        g_ptr_array_add(drawing->functions, (gpointer)function);
}

static void gather_worst_path(const Drawing *drawing)
{
    const FlowResult *flow = drawing->bound->flow;
    const BoundPath *worst = &drawing->bound->worst;
    const char **ids = ARENA_NEW(drawing->arena, const char *, flow->node_count);
    for (size_t i = 0; i < flow->node_count; i++) {
        const CfgFunction *function = flow->contexts[flow->nodes[i].context].function;
        add_function(drawing, function);
        ids[i] = node_id(drawing, function, flow->nodes[i].block);
        add_tally(drawing, drawing->tallies, ids[i], worst->nodes[i]);
    }
    for (size_t i = 0; i < flow->edge_count; i++) {
        const FlowEdge *edge = &flow->edges[i];
        if (edge->from == FLOW_NONE || edge->to == FLOW_NONE)
            continue;
        if (edge->kind == FLOW_EDGE_RETURN || edge->kind == FLOW_EDGE_OPAQUE) {
            add_tally(drawing, drawing->returns, ids[edge->to], worst->edges[i]);
            continue;
        }
        const char *id = edge_id(drawing, ids[edge->from], ids[edge->to]);
        if (add_tally(drawing, drawing->tallies, id, worst->edges[i]) &&
            edge->kind == FLOW_EDGE_CALL)
            g_ptr_array_add(drawing->call_edges, (gpointer)id);
    }
}

static bool holds_gap(const BoundResult *bound, const CfgBlock *block)
{
    for (size_t i = 0; i < bound->gap_count; i++)
        for (uint32_t k = 0; k < block->insn_count; k++)
            if (block->insns[k].address == bound->gaps[i].address)
                return true;
    return false;
}

static const char *block_label(const Drawing *drawing, const CfgBlock *block,
                               const BoundTally *tally)
{
    Arena *arena = drawing->arena;
    g_autoptr(GString) label = g_string_new(NULL);
    text_append_safe(label, place_text(arena, drawing->report->image, block->address));
    g_string_append_c(label, '\n');
    if (tally && tally->runs > 0)
        g_string_append_printf(label, "%s, %s\n", text_plural(arena, tally->runs, "run"),
                               text_plural(arena, tally->cycles, "cycle"));
    for (uint32_t i = 0; i < block->insn_count; i++) {
        uint32_t left = block->insn_count - i;
        if (i == SHORT_BLOCK_INSNS && left > 2 && !drawing->report->all) {
            g_string_append_printf(label, "... %" PRIu32 " more\n", left - 1);
            i = block->insn_count - 1;
        }
        g_string_append_printf(label, "%" PRIx32 "  ", block->insns[i].address);
        drawing->report->isa->disassemble(&block->insns[i], label);
        g_string_append_c(label, '\n');
    }
    return text_dot_label(arena, label->str);
}

static void write_edge(const Drawing *drawing, const char *id, const char *style, uint64_t runs)
{
    fprintf(drawing->out, "    %s [style=%s", id, style);
    if (runs > 0)
        fprintf(drawing->out, ", label=\" %s\", " WORST_EDGE, text_count(drawing->arena, runs));
    fputs("];\n", drawing->out);
}

static void write_block(const Drawing *drawing, const CfgFunction *function, const CfgBlock *block)
{
    const char *id = node_id(drawing, function, block);
    const BoundTally *tally = g_hash_table_lookup(drawing->tallies, id);
    const char *look = "";
    if (holds_gap(drawing->bound, block))
        look = ", " MISSING_NODE;
    else if (tally && tally->runs > 0)
        look = ", " WORST_NODE;
    else if (!tally && drawing->bound->bounded)
        look = ", " UNREACHED_NODE;
    fprintf(drawing->out, "    %s [label=%s%s];\n", id, block_label(drawing, block, tally), look);

    for (uint32_t i = 0; i < block->successor_count; i++) {
        const CfgEdge *edge = &block->successors[i];
        const char *next = node_id(drawing, function, &function->blocks[edge->block]);
        const char *both = edge_id(drawing, id, next);
        if (block->end == BLOCK_SERVICE || (block->end == BLOCK_CALL && edge->taken))
            write_edge(drawing, both, "dotted",
                       MIN(runs_of(drawing->tallies, id), runs_of(drawing->returns, next)));
        else
            write_edge(drawing, both, "solid", runs_of(drawing->tallies, both));
    }
}

static void write_graph(const Drawing *drawing, const AnalyzedEntry *entry)
{
    Arena *arena = drawing->arena;
    const char *verdict = "no bound";
    if (entry->bound->bounded)
        verdict = arena_printf(arena, "WCET %s, worst path in red",
                               text_plural(arena, entry->bound->wcet, "cycle"));
    const char *title =
        arena_printf(arena, "%s on %s: %s", entry->name, drawing->report->target->name, verdict);
    fprintf(drawing->out,
            "digraph cyclebound {\n"
            "  graph [label=%s, labelloc=t, fontname=Helvetica];\n"
            "  node [shape=box, style=filled, fillcolor=white, fontname=Courier, fontsize=10];\n"
            "  edge [color=gray40, fontname=Helvetica, fontsize=10];\n",
            text_dot_label(arena, title));
    for (guint i = 0; i < drawing->functions->len; i++) {
        const CfgFunction *function = g_ptr_array_index(drawing->functions, i);
        const char *name = image_unique_name(drawing->report->image, arena, function->address);
        fprintf(drawing->out, "  subgraph cluster_%u {\n    graph [label=%s, color=gray70];\n", i,
                text_dot_label(arena, name));
        for (uint32_t block = 0; block < function->block_count; block++)
            write_block(drawing, function, &function->blocks[block]);
        fputs("  }\n", drawing->out);
    }
    for (guint i = 0; i < drawing->call_edges->len; i++) {
        const char *id = g_ptr_array_index(drawing->call_edges, i);
        write_edge(drawing, id, "dashed", runs_of(drawing->tallies, id));
    }
    fputs("}\n", drawing->out);
}

void report_analysis_dot(FILE *out, const AnalysisReport *report)
{
    for (size_t i = 0; i < report->entry_count; i++) {
        const BoundResult *bound = report->entries[i].bound;
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GPtrArray) functions = g_ptr_array_new();
        g_autoptr(GHashTable) drawn = g_hash_table_new(NULL, NULL);
        g_autoptr(GHashTable) tallies = g_hash_table_new(g_str_hash, g_str_equal);
        g_autoptr(GHashTable) returns = g_hash_table_new(g_str_hash, g_str_equal);
        g_autoptr(GPtrArray) calls = g_ptr_array_new();
        Drawing drawing = { arena, out, report, bound, functions, drawn, tallies, returns, calls };
        if (bound->bounded)
            gather_worst_path(&drawing);
        for (size_t gap = 0; gap < bound->gap_count; gap++)
            add_function(&drawing, bound->gaps[gap].function);
        write_graph(&drawing, &report->entries[i]);
    }
}
