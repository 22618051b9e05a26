/* flow/graph/graph.h - From the logs of an exploration to the flow graph and the visit graph. */
#pragma once
#include "flow/explore/log.h"

/* A LogEpisode that lies on a path to a return, in the graphs' own numbers. */
typedef struct {
    const LogEpisode *logged;
    uint32_t parent; /* or FLOW_NONE */
    uint32_t scope, root;
    uint32_t first, end; /* visits */
} Episode;

/* What the graphs were made from, for those who go on to make rows and totals. */
typedef struct {
    FlowResult *flow;
    FlowLoop *loops;
    Visit *visits;
    const LogVisit **logged_visits;
    const LogRoot **logged_roots;
    const Episode *episodes; /* each before those inside it */
    size_t episode_count;
    const uint32_t *call_of_edge; /* the node whose call it completes, or FLOW_NONE */
    const uint32_t *root_of_edge; /* the root that it enters, or FLOW_NONE */
    const uint32_t *root_of_context;
} Graph;

/* `flow` is NULL if no path returns. Leaves out rows, totals, the stack and the callers. */
Graph graph_build(Arena *arena, const Exploration *exploration);

bool graph_scope_is_within(const FlowResult *flow, uint32_t scope, uint32_t outer);

/* runs.c: fills in each visit's min_runs and max_runs. */
void graph_count_runs(const Graph *graph);
/* scopes.c: fills in the scopes and the loops, but for their counts. Returns the scope of each
 * CfgLoop, by context. */
uint32_t **graph_find_scopes(Arena *arena, Graph *graph, FlowNode *nodes, FlowContext *contexts);
