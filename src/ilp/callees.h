/* ilp/callees.h - Takes shared callees out of their callers' graphs.
 *
 * A callee with several callers ties them all into one cycle, which no piece can be cut from. Here
 * each call goes straight on to its returns, and each callee becomes a loop after the entry's end
 * that runs once per call. Every real path is still a solution. All that is lost is which timing
 * state a call starts and ends the callee in. */
#pragma once
#include "pipemodel/pipemodel.h"

typedef struct {
    uint32_t address;
    uint32_t entry;        /* its first flow node */
    uint32_t first_node;   /* the added one before its loop */
    uint32_t run_edge;     /* the added flow edge that runs once per call */
    const uint32_t *calls; /* flow edges */
    size_t call_count;
} Callee;

/* Nodes and edges keep their numbers, and new ones follow them. Only the graphs are changed: the
 * rows, those of the calls among them, hold as they are. */
typedef struct {
    const FlowResult *flow;
    const PipeModel *pipeline;
    const Callee *callees; /* callers first */
    size_t count;
    const uint32_t *runs_like;     /* by flow node: a given one that runs as often, or FLOW_NONE */
    const uint32_t *site_of_edge;  /* by given flow edge: the row of its call, or FLOW_NONE */
    const Callee **callee_of_site; /* by row; NULL if it is no call that was taken out */
} Callees;

Callees callees_take_out(Arena *arena, const FlowResult *flow, const PipeModel *pipeline);

/* Makes runs of the changed pipe edges fit the given graph: returns go to where calls came from. */
void callees_match_returns(const Callees *callees, const FlowResult *flow,
                           const PipeModel *pipeline, double *runs);
