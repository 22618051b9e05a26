/* ilp/ipet.h - Implicit path enumeration (Li and Malik, 1995) over the timing-state graph.
 * Each edge of that graph is a variable, and a flow edge's count is the sum of those that name it.
 */
#pragma once
#include "ilp/numbering.h"

/* What is the same for every question about one entry. */
typedef struct {
    const FlowResult *flow;
    const PipeModel *pipeline;
    IpetGraphs graphs;
    Numbering numbering;
    const IpetRow *rows;
    size_t row_count;
} Ipet;

const Ipet *ipet_new(Arena *arena, const FlowResult *flow, const PipeModel *pipeline);

enum { IPET_CYCLES = PIPE_TALLY_COUNT };

typedef struct {
    IpetSense sense;
    uint32_t measure; /* IPET_CYCLES, or an index of PipeEdge.tallies */
    const FlowRow *more_rows;
    size_t more_row_count;
} IpetGoal;

typedef struct {
    IlpStatus status;
    const IlpProblem *problem;
    const IpetRow *rows; /* those of the problem */
    IlpSolution solution;
    /* With ILP_BOUNDED: */
    uint64_t bound;
    const double *runs; /* by pipe edge */
} IpetAnswer;

IpetAnswer ipet_solve(Arena *arena, const Ipet *ipet, IpetGoal goal);

/* If the runs of an answer on the most cycles are far from its bound, looks for nearer ones. */
void ipet_improve_runs(Arena *arena, const Ipet *ipet, IpetAnswer *answer);

/* The answer's runs, with those of shared callees scaled to the calls that a path makes. `path` is
 * by flow edge, and COUNT_UNBOUNDED for the edges of shared contexts; or NULL. */
const double *ipet_runs_for_calls(Arena *arena, const Ipet *ipet, const IpetAnswer *answer,
                                  const uint64_t *path);

/* The flow node at which an edge of a problem starts. */
uint32_t ipet_flow_node(const Ipet *ipet, size_t edge);
