/* flow/bind/line.h - Loops and the lines that name them.
 * With the source at hand a line names a loop statement, and shape.h finds its binary loops.
 * Otherwise it names the binary loops in which every pass meets an exit test on that line. */
#pragma once
#include "flow/bind/shape.h"

/* How many loop statements the line names. Sets `region` to one of them. */
size_t bind_line_region(Binder *binder, SourcePosition line, const CodeRegion **region);
bool bind_is_source_loop(const LoopShape *shape);
bool bind_loop_exits_on(const LoopShape *shape, Site site);
/* Why a line that names no loop statement does not name this loop either, or NULL if it does. */
const char *bind_line_doubt(Binder *binder, const CfgFunction *function, const CfgLoop *loop,
                            Site site);
/* The line that names this loop and no other source loop, or one with no file. */
SourcePosition bind_line_for_loop(Binder *binder, const CfgFunction *function, const CfgLoop *loop);
