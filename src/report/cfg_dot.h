/* report/cfg_dot.h - One function's blocks and edges for Graphviz, with the worst path marked. */
#pragma once
#include "bound/overlay.h"

#define DOT_WORST_EDGE "color=\"#c62828\", fontcolor=\"#c62828\", penwidth=2"
#define DOT_WORST_NODE "color=\"#c62828\", fillcolor=\"#fdecea\", penwidth=2"

/* Appends a block's own attributes, its label among them. */
typedef void CfgDotLabel(const void *context, GString *dot, const OverlayFunction *function,
                         uint32_t block);

void cfg_dot_function(GString *dot, const OverlayFunction *function, bool bounded,
                      CfgDotLabel *label, const void *context);
void cfg_dot_call(GString *dot, const OverlayCall *call);
/* "39 runs, 117 cycles", or NULL off the worst path. */
const char *cfg_dot_tally(Arena *arena, const OverlayBlock *block);
