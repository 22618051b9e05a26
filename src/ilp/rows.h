/* ilp/rows.h - The rows of the flow analysis and of the hardware models, in one form.
 *
 * "At most n times per call" lets a relaxation send a sliver of flow down every arm of a branch
 * and use up each arm's n. Such a row is restated as "at most n times per entry of the nearest
 * component that dominates it". That holds for every real path, and it keeps the row local. */
#pragma once
#include "cert/problem.h"
#include "ilp/callees.h"
#include "ilp/shape.h"

typedef struct {
    IlpRow row;
    const FlowTerm *flow_terms; /* no edge is named twice */
    uint32_t flow_term_count;
    const FlowRow *flow_row; /* where it comes from; one of the two is NULL */
    const PipeRow *pipe_row; /* its terms count too, negated if it is `at_least` */
} IpetRow;

/* The graphs that are solved: the given ones, with shared callees taken out. */
typedef struct {
    const FlowResult *flow;
    const PipeModel *pipeline;
    Callees callees;
    Shape shape;
} IpetGraphs;

IpetRow ipet_flow_row(Arena *arena, const IpetGraphs *graphs, const FlowRow *row);
IpetRow ipet_pipe_row(Arena *arena, const IpetGraphs *graphs, const PipeRow *row);
/* The callee runs no more often than it is called or, if not `most`, no less often. */
IpetRow ipet_link_row(Arena *arena, const Callee *callee, bool most, uint64_t guessed_calls);
