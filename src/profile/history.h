/* profile/history.h - Views of a trace in the order of time: its calls and marks, its
 * instructions, and what is spent between two places. Each keeps a limited number of rows. */
#pragma once
#include "profile/calls.h"
#include "profile/window.h"

typedef struct {
    uint64_t start, end;
    uint64_t *spent; /* with callees, and without other stacks; NULL for a mark */
    uint32_t stack, depth;
    TraceCall call;    /* of a mark, only the task */
    const char *label; /* of a mark */
    bool partial;
} TimelineRow;

typedef struct {
    GPtrArray *rows; /* TimelineRow, by their start */
    uint64_t seen;
} Timeline;

/* Keeps the first `max_rows`. */
TraceSink *timeline_sink(Arena *arena, const TraceInfo *info, size_t max_rows, Timeline *timeline);

typedef struct {
    uint64_t time; /* when it retired */
    uint32_t address;
    bool is_pause; /* no instruction ran: see TraceCode */
    uint64_t spent[];
} ListingRow;

typedef struct {
    size_t max_rows;
    bool sorted; /* keeps the rows with the most of `metric`, and not the first ones */
    size_t metric;
    uint64_t at_least; /* of `metric` */
} ListingSpec;

typedef struct {
    GPtrArray *rows; /* ListingRow; complete at TRACE_END */
    uint64_t seen;   /* of those with enough of the metric */
} Listing;

/* Needs TRACE_INSTRUCTIONS. */
TraceSink *listing_sink(Arena *arena, const TraceInfo *info, const ListingSpec *spec,
                        Listing *listing);

/* A pass lasts from the latest time that control came to `from` until it next comes to `to`,
 * whatever runs in between: interrupts and other tasks count. */
typedef struct {
    const char *name;
    AddressSet from, to;
    uint64_t passes;
    CallCost *costs; /* of each metric: min, max and sum */
} Counterpoint;

/* Needs a TRACE_POINT at each of the addresses. Fills in the last two members. */
TraceSink *counterpoints_sink(Arena *arena, const TraceInfo *info, Counterpoint *points,
                              size_t count);
