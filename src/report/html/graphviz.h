/* report/html/graphviz.h - Has Graphviz's `dot` lay out graphs.
 * It is run as a program, so that only these pages need it and a fault in it loses no report. */
#pragma once
#include "base/diag.h"

/* An <svg> element for each of the `count` graphs in `dot`. NULL, with a warning, on failure. */
const char *const *graphviz_draw(Arena *arena, const char *dot, size_t count, Diag *diag);
