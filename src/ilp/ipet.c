#include "ilp/ipet.h"

#include "ilp/implied.h"
#include "ilp/terms.h"
#include "ilp/waits.h"

#define TOLERATED_MISFIT 1.05

static size_t gather_rows(Arena *arena, const Ipet *ipet, IpetRow **rows)
{
    const FlowResult *flow = ipet->flow;
    const PipeModel *pipeline = ipet->pipeline;
    size_t wait_count = 0;
    const PipeRow *waits = waits_rows(arena, flow, pipeline, &wait_count);
    *rows = ARENA_NEW(arena, IpetRow, flow->row_count + pipeline->row_count + wait_count);
    const bool *implied = implied_rows(arena, ipet->graphs.flow);
    size_t count = 0;
    for (size_t row = 0; row < flow->row_count; row++)
        if (!implied[row])
            (*rows)[count++] = ipet_flow_row(arena, &ipet->graphs, &flow->rows[row]);
    for (size_t row = 0; row < pipeline->row_count; row++)
        (*rows)[count++] = ipet_pipe_row(arena, &ipet->graphs, &pipeline->rows[row]);
    for (size_t row = 0; row < wait_count; row++) {
        (*rows)[count] = ipet_pipe_row(arena, &ipet->graphs, &waits[row]);
        (*rows)[count].row.kind = "wait";
        (*rows)[count++].row.role = ILP_ROW_NEEDED;
    }
    return count;
}

const Ipet *ipet_new(Arena *arena, const FlowResult *flow, const PipeModel *pipeline)
{
    Ipet *ipet = ARENA_NEW(arena, Ipet, 1);
    Callees callees = callees_take_out(arena, flow, pipeline);
    ipet->flow = flow;
    ipet->pipeline = pipeline;
    ipet->graphs =
        (IpetGraphs){ callees.flow, callees.pipeline, callees, shape_of(arena, callees.flow) };
    ipet->numbering = numbering_of(arena, &ipet->graphs);
    IpetRow *rows = NULL;
    ipet->row_count = gather_rows(arena, ipet, &rows);
    ipet->rows = rows;
    return ipet;
}

/* The terms of each flow edge and then of each pipe edge, as one list apiece. */
typedef struct {
    uint32_t *first; /* and one more */
    IlpTerm *terms;  /* NULL while they are only counted */
} Columns;

/* Lists are filled from their ends, so rows are put in from the last. */
static void put_term(Columns *columns, size_t column, IlpTerm term)
{
    if (columns->terms)
        columns->terms[--columns->first[column]] = term;
    else
        columns->first[column]++;
}

static void put_rows(Columns *columns, size_t flow_edge_count, const IpetRow *rows, size_t count)
{
    for (uint32_t index = (uint32_t)count; index-- > 0;) {
        const IpetRow *row = &rows[index];
        for (uint32_t i = 0; i < row->flow_term_count; i++)
            put_term(columns, row->flow_terms[i].edge,
                     (IlpTerm){ index, row->flow_terms[i].factor });
        for (uint32_t i = 0; row->pipe_row && i < row->pipe_row->term_count; i++) {
            int64_t factor = row->pipe_row->terms[i].factor;
            put_term(columns, flow_edge_count + row->pipe_row->terms[i].edge,
                     (IlpTerm){ index, row->pipe_row->at_least ? -factor : factor });
        }
    }
}

static Columns transpose(Arena *arena, const Ipet *ipet, const IpetRow *rows, size_t row_count)
{
    size_t flow_edge_count = ipet->graphs.flow->edge_count;
    size_t count = flow_edge_count + ipet->graphs.pipeline->edge_count;
    Columns columns = { .first = ARENA_NEW(arena, uint32_t, count + 1) };
    put_rows(&columns, flow_edge_count, rows, row_count);
    for (size_t column = 0; column < count; column++)
        columns.first[column + 1] += columns.first[column];
    columns.terms = ARENA_NEW(arena, IlpTerm, columns.first[count]);
    put_rows(&columns, flow_edge_count, rows, row_count);
    return columns;
}

/* Shares the column's list if the edge has no terms yet. */
static void add_column(Arena *arena, IlpEdge *edge, const Columns *columns, size_t column)
{
    IlpEdge more = { .terms = &columns->terms[columns->first[column]],
                     .term_count = columns->first[column + 1] - columns->first[column] };
    if (edge->term_count == 0) {
        edge->terms = more.terms;
        edge->term_count = more.term_count;
    } else if (more.term_count > 0) {
        IlpTerm *sum = ARENA_NEW(arena, IlpTerm, edge->term_count + more.term_count);
        edge->term_count = terms_add(edge, &more, sum);
        edge->terms = sum;
    }
}

static uint64_t measure_of(const PipeEdge *edge, IpetGoal goal)
{
    if (goal.measure == IPET_CYCLES)
        return goal.sense == IPET_MOST ? edge->max_cycles : edge->min_cycles;
    return goal.sense == IPET_MOST ? edge->tallies[goal.measure].max
                                   : edge->tallies[goal.measure].min;
}

/* NULL if a gain does not fit. */
static const IlpProblem *pose(Arena *arena, const Ipet *ipet, IpetGoal goal, const IpetRow *rows,
                              size_t row_count)
{
    const PipeModel *pipeline = ipet->graphs.pipeline;
    Columns columns = transpose(arena, ipet, rows, row_count);
    IlpEdge *edges = ARENA_NEW(arena, IlpEdge, pipeline->edge_count);
    int64_t *gains = ARENA_NEW(arena, int64_t, pipeline->edge_count);
    for (size_t index = 0; index < pipeline->edge_count; index++) {
        const PipeEdge *edge = &pipeline->edges[ipet->numbering.pipe_edge_of_edge[index]];
        uint64_t measure = measure_of(edge, goal);
        if (measure > INT64_MAX)
            return NULL;
        gains[index] = goal.sense == IPET_MOST ? (int64_t)measure : -(int64_t)measure;
        edges[index] = numbering_ends(&ipet->numbering, edge);
        add_column(arena, &edges[index], &columns,
                   ipet->graphs.flow->edge_count + ipet->numbering.pipe_edge_of_edge[index]);
        if (edge->flow_edge != FLOW_NONE)
            add_column(arena, &edges[index], &columns, edge->flow_edge);
    }

    IlpRow *limits = ARENA_NEW(arena, IlpRow, row_count);
    for (size_t row = 0; row < row_count; row++)
        limits[row] = rows[row].row;
    IlpProblem problem = { pipeline->node_count + 2, edges,  gains,
                           pipeline->edge_count,     limits, row_count };
    return ARENA_COPY(arena, IlpProblem, &problem, 1);
}

/* By edge of the changed flow graph. Where `path` has a count, that stands. */
static double *count_flow_edges(const Ipet *ipet, const double *runs, const uint64_t *path)
{
    const PipeModel *pipeline = ipet->graphs.pipeline;
    double *flow_runs = g_new0(double, ipet->graphs.flow->edge_count);
    for (size_t edge = 0; edge < pipeline->edge_count; edge++)
        if (pipeline->edges[edge].flow_edge != FLOW_NONE)
            flow_runs[pipeline->edges[edge].flow_edge] += runs[edge];
    for (size_t edge = 0; path && edge < ipet->flow->edge_count; edge++)
        if (path[edge] != COUNT_UNBOUNDED)
            flow_runs[edge] = (double)path[edge];
    return flow_runs;
}

/* A callee that was solved as a piece ran as often as was guessed, not as it is called. */
static void scale_callees(const Ipet *ipet, const uint64_t *path, double *runs)
{
    const IpetGraphs *graphs = &ipet->graphs;
    g_autofree double *flow_runs = count_flow_edges(ipet, runs, path);
    g_autofree double *scales = g_new0(double, graphs->flow->node_count); /* less 1 */
    const PipeEdge *edges = graphs->pipeline->edges;
    const uint32_t *component = graphs->shape.component;
    for (size_t index = 0; index < graphs->callees.count; index++) {
        const Callee *callee = &graphs->callees.callees[index];
        double calls = 0;
        for (const uint32_t *call = callee->calls; call < callee->calls + callee->call_count;
             call++)
            calls += flow_runs[*call] * (1 + scales[component[graphs->flow->edges[*call].from]]);
        if (flow_runs[callee->run_edge] > 0)
            scales[component[callee->entry]] = calls / flow_runs[callee->run_edge] - 1;
    }
    for (size_t edge = 0; edge < graphs->pipeline->edge_count; edge++)
        if (edges[edge].from != PIPE_NONE)
            runs[edge] *=
                1 + scales[component[graphs->pipeline->nodes[edges[edge].from].flow_node]];
}

const double *ipet_runs_for_calls(Arena *arena, const Ipet *ipet, const IpetAnswer *answer,
                                  const uint64_t *path)
{
    const IlpSolution *solution = &answer->solution;
    size_t count = ipet->graphs.pipeline->edge_count;
    double *runs = ARENA_NEW(arena, double, count);
    for (size_t edge = 0; edge < count; edge++)
        runs[ipet->numbering.pipe_edge_of_edge[edge]] = solution->runs[edge];
    if (ipet->graphs.callees.count > 0) {
        if (path || !solution->optimal)
            scale_callees(ipet, path, runs);
        g_autofree double *flow_runs = count_flow_edges(ipet, runs, path);
        callees_match_returns(&ipet->graphs.callees, ipet->flow, ipet->pipeline, flow_runs, runs);
    }
    return runs;
}

IpetAnswer ipet_solve(Arena *arena, const Ipet *ipet, IpetGoal goal)
{
    const Callees *callees = &ipet->graphs.callees;
    bool most = goal.sense == IPET_MOST;
    IpetRow *rows =
        ARENA_NEW(arena, IpetRow, ipet->row_count + callees->count + goal.more_row_count);
    size_t row_count = 0;
    for (size_t row = 0; row < ipet->row_count; row++)
        rows[row_count++] = ipet->rows[row];
    for (const Callee *callee = callees->callees; callee < callees->callees + callees->count;
         callee++)
        rows[row_count++] = ipet_link_row(arena, callee, most,
                                          ipet->numbering.node_runs[goal.sense][callee->entry]);
    for (size_t row = 0; row < goal.more_row_count; row++)
        rows[row_count++] = ipet_flow_row(arena, &ipet->graphs, &goal.more_rows[row]);

    IpetAnswer answer = { .status = ILP_TOO_LARGE, .rows = rows };
    answer.problem = pose(arena, ipet, goal, rows, row_count);
    if (!answer.problem)
        return answer;
    IlpOptions options = { .layout = &ipet->numbering.layouts[goal.sense] };
    answer.solution = ilp_solve(arena, answer.problem, options);
    /* No path gains less than nothing. */
    bool absurd = answer.solution.status == ILP_BOUNDED && most && answer.solution.bound < 0;
    answer.status = absurd ? ILP_INFEASIBLE : answer.solution.status;
    if (answer.status == ILP_BOUNDED) {
        answer.bound = (uint64_t)MAX(most ? answer.solution.bound : -answer.solution.bound, 0);
        answer.runs = ipet_runs_for_calls(arena, ipet, &answer, NULL);
    }
    return answer;
}

/* The factor by which the cycles of its runs miss its bound. */
static double misfit(const Ipet *ipet, const IpetAnswer *answer)
{
    double cycles = 1;
    for (size_t edge = 0; edge < ipet->pipeline->edge_count; edge++)
        cycles += answer->runs[edge] * (double)ipet->pipeline->edges[edge].max_cycles;
    const double ratio = cycles / ((double)answer->bound + 1);
    return MAX(ratio, 1 / ratio);
}

void ipet_improve_runs(Arena *arena, const Ipet *ipet, IpetAnswer *answer)
{
    if (answer->solution.optimal || misfit(ipet, answer) < TOLERATED_MISFIT)
        return;
    IpetAnswer greedy = *answer;
    IlpOptions options = { .layout = &ipet->numbering.layouts[IPET_MOST] };
    greedy.solution.runs = ilp_greedy_runs(arena, answer->problem, options);
    if (!greedy.solution.runs)
        return;
    greedy.runs = ipet_runs_for_calls(arena, ipet, &greedy, NULL);
    if (misfit(ipet, &greedy) < misfit(ipet, answer))
        *answer = greedy;
}

uint32_t ipet_flow_node(const Ipet *ipet, size_t edge)
{
    const PipeModel *pipeline = ipet->graphs.pipeline;
    uint32_t from = pipeline->edges[ipet->numbering.pipe_edge_of_edge[edge]].from;
    uint32_t node =
        from == PIPE_NONE ? 0 : ipet->graphs.callees.runs_like[pipeline->nodes[from].flow_node];
    return node == FLOW_NONE ? 0 : node;
}
