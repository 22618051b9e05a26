#include "ilp/ipet.h"

#include "ilp/terms.h"

/* ---- The graph ---- */

static void guess_runs(const FlowResult *flow, uint64_t *by_node[IPET_SENSE_COUNT])
{
    for (size_t index = 0; index < flow->visit_count; index++) {
        const Visit *visit = &flow->visits[index];
        uint64_t *least = &by_node[IPET_LEAST][visit->node];
        uint64_t *most = &by_node[IPET_MOST][visit->node];
        *least = count_add(*least, visit->min_runs);
        *most = count_add(*most, visit->max_runs == COUNT_UNBOUNDED ? 1 : visit->max_runs);
    }
}

/* A place is the timing states before one instruction of one flow node. */
static void lay_out(Arena *arena, Ipet *ipet)
{
    const FlowResult *flow = ipet->graphs.flow;
    const PipeModel *pipeline = ipet->graphs.pipeline;
    g_autoptr(Arena) scratch = arena_new();
    uint32_t *first_pipe_node = ARENA_NEW(scratch, uint32_t, flow->node_count);
    for (size_t node = pipeline->node_count; node-- > 0;)
        first_pipe_node[pipeline->nodes[node].flow_node] = (uint32_t)node;
    uint64_t *node_runs[] = { ARENA_NEW(scratch, uint64_t, flow->node_count),
                              ARENA_NEW(scratch, uint64_t, flow->node_count) };
    guess_runs(flow, node_runs);

    uint32_t *number = ARENA_NEW(arena, uint32_t, pipeline->node_count);
    uint32_t *first_node = ARENA_NEW(arena, uint32_t, pipeline->node_count + 3);
    uint64_t *runs[] = { ARENA_NEW(arena, uint64_t, pipeline->node_count + 2),
                         ARENA_NEW(arena, uint64_t, pipeline->node_count + 2) };
    runs[IPET_LEAST][0] = runs[IPET_MOST][0] = 1;
    uint32_t node_count = 1;
    size_t place_count = 1;
    for (size_t position = 0; position < flow->node_count; position++) {
        uint32_t flow_node = ipet->graphs.shape.order[position];
        uint32_t insn = PIPE_NONE;
        for (uint32_t node = first_pipe_node[flow_node];
             node < pipeline->node_count && pipeline->nodes[node].flow_node == flow_node; node++) {
            if (pipeline->nodes[node].insn != insn) {
                insn = pipeline->nodes[node].insn;
                runs[IPET_LEAST][place_count] = node_runs[IPET_LEAST][flow_node];
                runs[IPET_MOST][place_count] = node_runs[IPET_MOST][flow_node];
                first_node[place_count++] = node_count;
            }
            number[node] = node_count++;
        }
    }
    first_node[place_count++] = node_count;
    first_node[place_count] = node_count + 1;
    ipet->node_of_pipe_node = number;
    for (IpetSense sense = 0; sense < IPET_SENSE_COUNT; sense++)
        ipet->layouts[sense] = (IlpLayout){ first_node, runs[sense], place_count };
}

static IlpEdge ends_of(const Ipet *ipet, const PipeEdge *edge)
{
    uint32_t sink = (uint32_t)ipet->graphs.pipeline->node_count + 1;
    return (IlpEdge){ .from = edge->from == PIPE_NONE ? 0 : ipet->node_of_pipe_node[edge->from],
                      .to = edge->to == PIPE_NONE ? sink : ipet->node_of_pipe_node[edge->to] };
}

static const uint32_t *sort_edges(Arena *arena, const Ipet *ipet)
{
    const PipeModel *pipeline = ipet->graphs.pipeline;
    g_autofree uint32_t *next = g_new0(uint32_t, pipeline->node_count + 2);
    for (size_t edge = 0; edge < pipeline->edge_count; edge++)
        next[ends_of(ipet, &pipeline->edges[edge]).from + 1]++;
    for (size_t node = 0; node <= pipeline->node_count; node++)
        next[node + 1] += next[node];
    uint32_t *sorted = ARENA_NEW(arena, uint32_t, pipeline->edge_count);
    for (uint32_t edge = 0; edge < pipeline->edge_count; edge++)
        sorted[next[ends_of(ipet, &pipeline->edges[edge]).from]++] = edge;
    return sorted;
}

const Ipet *ipet_new(Arena *arena, const FlowResult *flow, const PipeModel *pipeline)
{
    Ipet *ipet = ARENA_NEW(arena, Ipet, 1);
    ipet->graphs = (IpetGraphs){ flow, pipeline, shape_of(arena, flow) };
    lay_out(arena, ipet);
    ipet->pipe_edge_of_edge = sort_edges(arena, ipet);

    IpetRow *rows = ARENA_NEW(arena, IpetRow, flow->row_count + pipeline->row_count);
    for (size_t row = 0; row < flow->row_count; row++)
        rows[ipet->row_count++] = ipet_flow_row(arena, &ipet->graphs, &flow->rows[row]);
    for (size_t row = 0; row < pipeline->row_count; row++)
        rows[ipet->row_count++] = ipet_pipe_row(arena, &ipet->graphs, &pipeline->rows[row]);
    ipet->rows = rows;
    return ipet;
}

/* ---- The problem ---- */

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
        const PipeEdge *edge = ipet_pipe_edge(ipet, index);
        uint64_t measure = measure_of(edge, goal);
        if (measure > INT64_MAX)
            return NULL;
        gains[index] = goal.sense == IPET_MOST ? (int64_t)measure : -(int64_t)measure;
        edges[index] = ends_of(ipet, edge);
        add_column(arena, &edges[index], &columns,
                   ipet->graphs.flow->edge_count + ipet->pipe_edge_of_edge[index]);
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

IpetAnswer ipet_solve(Arena *arena, const Ipet *ipet, IpetGoal goal)
{
    IpetRow *rows = ARENA_NEW(arena, IpetRow, ipet->row_count + goal.more_row_count);
    size_t row_count = 0;
    for (size_t row = 0; row < ipet->row_count; row++)
        rows[row_count++] = ipet->rows[row];
    for (size_t row = 0; row < goal.more_row_count; row++)
        rows[row_count++] = ipet_flow_row(arena, &ipet->graphs, &goal.more_rows[row]);

    IpetAnswer answer = { .status = ILP_TOO_LARGE, .rows = rows };
    answer.problem = pose(arena, ipet, goal, rows, row_count);
    if (!answer.problem)
        return answer;
    answer.solution =
        ilp_solve(arena, answer.problem, (IlpOptions){ .layout = &ipet->layouts[goal.sense] });
    answer.status = answer.solution.status;
    int64_t bound = goal.sense == IPET_MOST ? answer.solution.bound : -answer.solution.bound;
    answer.bound = (uint64_t)MAX(bound, 0);
    /* No path gains less than nothing. */
    if (answer.status == ILP_BOUNDED && goal.sense == IPET_MOST && bound < 0)
        answer.status = ILP_INFEASIBLE;
    return answer;
}
