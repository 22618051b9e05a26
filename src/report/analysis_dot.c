#include <inttypes.h>

#include "image/place.h"
#include "report/analysis.h"
#include "report/cfg_dot.h"
#include "report/place.h"
#include "report/text.h"
#include "target/target.h"

enum { SHORT_BLOCK_INSNS = 24 };

static void append_label(const void *context, GString *dot, const OverlayFunction *function,
                         uint32_t index)
{
    const AnalysisReport *report = context;
    const CfgBlock *block = &function->cfg->blocks[index];
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) label = g_string_new(NULL);
    const char *tally = cfg_dot_tally(arena, &function->blocks[index]);
    text_append_safe(label, place_text(arena, report->image, block->address));
    g_string_append_c(label, '\n');
    if (tally)
        g_string_append_printf(label, "%s\n", tally);
    for (uint32_t i = 0; i < block->insn_count; i++) {
        uint32_t left = block->insn_count - i;
        if (i == SHORT_BLOCK_INSNS && left > 2 && !report->all) {
            g_string_append_printf(label, "... %" PRIu32 " more\n", left - 1);
            i = block->insn_count - 1;
        }
        g_string_append_printf(label, "%" PRIx32 "  ", block->insns[i].address);
        report->isa->disassemble(&block->insns[i], label);
        g_string_append_c(label, '\n');
    }
    g_string_append_printf(dot, "label=%s", text_dot_label(arena, label->str));
}

static void write_graph(FILE *out, const AnalysisReport *report, const AnalyzedEntry *entry)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) dot = g_string_new(NULL);
    const Overlay overlay = overlay_new(arena, entry->bound);
    const char *verdict = "no bound";
    if (entry->bound->bounded)
        verdict = arena_printf(arena, "WCET %s, worst path in red",
                               text_plural(arena, entry->bound->wcet, "cycle"));
    const char *title =
        arena_printf(arena, "%s on %s: %s", entry->name, report->target->name, verdict);
    g_string_printf(
        dot,
        "digraph cyclebound {\n"
        "  graph [label=%s, labelloc=t, fontname=Helvetica];\n"
        "  node [shape=box, style=filled, fillcolor=white, fontname=Courier, fontsize=10];\n"
        "  edge [color=gray40, fontname=Helvetica, fontsize=10];\n",
        text_dot_label(arena, title));
    for (guint i = 0; i < overlay.functions->len; i++) {
        const OverlayFunction *function = g_ptr_array_index(overlay.functions, i);
        const char *name = image_unique_name(report->image, arena, function->cfg->address);
        g_string_append_printf(dot,
                               "  subgraph cluster_%u {\n    graph [label=%s, color=gray70];\n", i,
                               text_dot_label(arena, name));
        cfg_dot_function(dot, function, entry->bound->bounded, append_label, report);
        g_string_append(dot, "  }\n");
    }
    for (guint i = 0; i < overlay.calls->len; i++)
        cfg_dot_call(dot, g_ptr_array_index(overlay.calls, i));
    fprintf(out, "%s}\n", dot->str);
}

void report_analysis_dot(FILE *out, const AnalysisReport *report)
{
    for (size_t i = 0; i < report->entry_count; i++)
        write_graph(out, report, &report->entries[i]);
}
