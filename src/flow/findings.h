/* flow/findings.h - What an exploration has to tell the user: gaps, errors and verdicts. */
#pragma once
#include "flow/graph.h"

/* The places that stand in the way of a bound, each counted once. */
size_t findings_count_trouble(const Exploration *exploration);
/* Passes the verdicts on to the binder, and fills in what the graph leaves out. */
FlowOutcome findings_report(Arena *arena, const FlowRequest *request,
                            const Exploration *exploration, const Graph *graph, Diag *diag);
