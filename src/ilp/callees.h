/* ilp/callees.h - Takes shared callees out of their callers' graphs.
 *
 * A callee with several callers ties them all into one cycle, which no piece can be cut from. Here
 * each call goes straight on to its returns, and each callee becomes a loop after the entry's end
 * that runs once per call. Every real path is still a solution. All that is lost is which timing
 * state a call starts and ends the callee in.
 *
 * A *site* is a call that others' returns come back to, and is named by its row; the call of the
 * entry comes after all rows. An activation ends at its context's *junction*, whether by a return
 * or by a tail call that is taken out. That leads back to the callee's loop, or on to a site. */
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
    const uint32_t *runs_like; /* by flow node: a given one that runs as often, or FLOW_NONE */
    /* By given flow edge: */
    const Callee **callee_of_edge;  /* NULL unless it is a call that was taken out */
    const uint32_t *site_of_return; /* FLOW_NONE unless it was moved there; NULL if `count` is 0 */
} Callees;

Callees callees_take_out(Arena *arena, const FlowResult *flow, const PipeModel *pipeline);

/* Makes runs of the changed pipe edges fit the given graph: returns go to where calls came from. */
void callees_match_returns(const Callees *callees, const FlowResult *flow,
                           const PipeModel *pipeline, const double *flow_runs, double *runs);
