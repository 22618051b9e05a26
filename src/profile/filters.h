/* profile/filters.h - Sinks that pass a trace on, changed. Each lives as long as the arena. */
#pragma once
#include "image/source.h"
#include "profile/window.h"

TraceSink *filter_tee(Arena *arena, TraceSink *first, TraceSink *second);

/* Adds all that is spent to `totals`. */
TraceSink *filter_totals(Arena *arena, const TraceInfo *info, uint64_t *totals, TraceSink *next);

typedef struct {
    AddressSet addresses;
    const char *label; /* of a TRACE_MARK to send there, or NULL */
} TracePoint;

/* Adds a TRACE_POINT where control comes to one of the points. Below TRACE_INSTRUCTIONS, only the
 * starts of functions can be seen. */
TraceSink *filter_points(Arena *arena, const TraceInfo *info, const TracePoint *points,
                         size_t count, TraceSink *next);

/* Merges and drops TRACE_CODE to give a lower level. Passes on no TRACE_POINT or TRACE_BURST. */
TraceSink *filter_level(Arena *arena, const TraceInfo *info, TraceLevel level, TraceSink *next);

/* Only the first, or the last, `count` events, with those that open and close the calls around. */
TraceSink *filter_first(Arena *arena, const TraceInfo *info, uint64_t count, TraceSink *next);
TraceSink *filter_last(Arena *arena, const TraceInfo *info, uint64_t count, TraceSink *next);
/* The highest count for which filter_last() stays within its limit on memory. */
uint64_t filter_last_limit(const TraceInfo *info);

/* Adds a call for each function that DWARF says is inlined where the code runs. All are partial: an
 * optimiser interleaves their instructions, so they cannot be counted. Needs TRACE_INSTRUCTIONS. */
TraceSink *filter_inlined(Arena *arena, const Image *image, TraceSink *next);
