/* flow/findings.h - What an exploration has to tell the user: gaps, errors and verdicts. */
#pragma once
#include "flow/graph/graph.h"

/* A measure of what stands in the way of a bound, or leaves it to the width of a counter. */
size_t findings_count_trouble(const Exploration *exploration);
void findings_report_exhaustion(const FlowRequest *request, const Exploration *exploration,
                                Diag *diag);
/* Passes the verdicts on to the binder, and fills in what the graph leaves out. */
FlowOutcome findings_report(Arena *arena, const FlowRequest *request,
                            const Exploration *exploration, const Graph *graph, Diag *diag);
