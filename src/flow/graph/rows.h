/* flow/graph/rows.h - The linear constraints on the flow graph's edges, and the counts behind them.
 */
#pragma once
#include "flow/graph/graph.h"

/* Collects the terms of one row at a time. */
typedef struct {
    Arena *arena;
    const FlowResult *flow;
    GArray *rows;
    GArray *terms;
    bool overflowed;
} RowWriter;

void row_add(RowWriter *writer, const uint32_t *edges, uint32_t count, uint64_t factor,
             bool negative);
void row_add_entries(RowWriter *writer, uint32_t scope, uint64_t factor, bool negative);
/* A row with a factor that is unbounded or too large says nothing, and is dropped. */
void row_end(RowWriter *writer, FlowRowKind kind, uint32_t address, const Fact *fact);

/* Fills in the loops' counts and the recursions, and appends the rows that follow from them. */
void rows_of_structure(Arena *arena, const Graph *graph, GArray *rows);
/* odometer_rows.c: appends the rows of counters that run on through a nest of loops. */
void rows_of_odometers(Arena *arena, const Graph *graph, GArray *rows);
/* caps.c: appends the rows that unrolling has shown, on single edges and on inner loops' totals. */
void rows_of_caps(Arena *arena, const Graph *graph, GArray *rows);
