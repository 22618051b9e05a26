#include "report/cfg_dot.h"

#include <inttypes.h>

#include "report/text.h"

#define MISSING_NODE "color=\"#b26a00\", fillcolor=\"#fff3d6\", penwidth=2"
#define UNREACHED_NODE "color=gray60, fontcolor=gray50, style=dashed"

static void append_node(GString *dot, const char *before, const OverlayFunction *function,
                        uint32_t block)
{
    g_string_append_printf(dot, "%sb%" PRIx32 "_%" PRIx32, before, function->cfg->address,
                           function->cfg->blocks[block].address);
}

static void append_edge_look(GString *dot, const char *style, uint64_t runs)
{
    g_autoptr(Arena) arena = arena_new();
    g_string_append_printf(dot, " [style=%s", style);
    if (runs > 0)
        g_string_append_printf(dot, ", label=\" %s\", " DOT_WORST_EDGE, text_count(arena, runs));
    g_string_append(dot, "];\n");
}

static const char *node_look(const OverlayBlock *block, bool bounded)
{
    if (block->has_gap)
        return ", " MISSING_NODE;
    if (block->worst.runs > 0)
        return ", " DOT_WORST_NODE;
    return bounded && !block->reached ? ", " UNREACHED_NODE : "";
}

void cfg_dot_function(GString *dot, const OverlayFunction *function, bool bounded,
                      CfgDotLabel *label, const void *context)
{
    for (uint32_t b = 0; b < function->cfg->block_count; b++) {
        const CfgBlock *block = &function->cfg->blocks[b];
        append_node(dot, "    ", function, b);
        g_string_append(dot, " [");
        label(context, dot, function, b);
        g_string_append_printf(dot, "%s];\n", node_look(&function->blocks[b], bounded));
        for (uint32_t i = 0; i < block->successor_count; i++) {
            const CfgEdge *edge = &block->successors[i];
            bool returns = block->end == BLOCK_SERVICE || (block->end == BLOCK_CALL && edge->taken);
            append_node(dot, "    ", function, b);
            append_node(dot, " -> ", function, edge->block);
            append_edge_look(dot, returns ? "dotted" : "solid", function->blocks[b].edge_runs[i]);
        }
    }
}

void cfg_dot_call(GString *dot, const OverlayCall *call)
{
    append_node(dot, "    ", call->caller, call->block);
    append_node(dot, " -> ", call->callee, 0);
    append_edge_look(dot, "dashed", call->runs);
}

const char *cfg_dot_tally(Arena *arena, const OverlayBlock *block)
{
    if (block->worst.runs == 0)
        return NULL;
    return arena_printf(arena, "%s, %s", text_plural(arena, block->worst.runs, "run"),
                        text_plural(arena, block->worst.cycles, "cycle"));
}
