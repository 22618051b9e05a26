#include "bound/extreme.h"

#include <math.h>

#include "bound/tally.h"
#include "flow/paths.h"

enum { MOST_ROUNDS = 3 };

/* A row must cut this much off a solution, in cycles, to be worth solving again. */
#define LEAST_CUT 0.5
#define LARGEST_WEIGHT 0x1p52

/* An edge's gain, less what the caps of the hardware models charge for it: with a first miss that
 * is the time of a hit, which is what one more run of it would add. */
static double *marginal_gains(Arena *arena, const Ipet *ipet, const IpetAnswer *answer)
{
    const IlpProblem *problem = answer->problem;
    const Certificate *certificate = answer->solution.certificate;
    double *gains = ARENA_NEW(arena, double, problem->edge_count);
    for (size_t edge = 0; edge < problem->edge_count; edge++)
        gains[ipet->numbering.pipe_edge_of_edge[edge]] = (double)problem->gains[edge];
    for (size_t row = 0; row < problem->row_count; row++) {
        const PipeRow *cap = answer->rows[row].pipe_row;
        double price =
            mpz_get_d(certificate->multipliers[row]) / mpz_get_d(certificate->denominator);
        for (uint32_t i = 0; cap && isfinite(price) && i < cap->term_count; i++)
            gains[cap->terms[i].edge] -= (cap->at_least ? -price : price) * cap->terms[i].factor;
    }
    return gains;
}

/* By flow edge: the most that its block gains, from any state. */
static double *typical_gains(Arena *arena, const Ipet *ipet, const double *gains)
{
    const PipeModel *pipeline = ipet->pipeline;
    size_t flow_edge_count = ipet->flow->edge_count;
    double *reached = ARENA_NEW(arena, double, pipeline->node_count);
    for (size_t node = 0; node < pipeline->node_count; node++)
        reached[node] = pipeline->nodes[node].insn == 0 ? 0 : -INFINITY;
    double *most = ARENA_NEW(arena, double, flow_edge_count);
    for (size_t edge = 0; edge < flow_edge_count; edge++)
        most[edge] = -INFINITY;
    for (size_t index = 0; index < pipeline->edge_count; index++) {
        const PipeEdge *edge = &pipeline->edges[index];
        double gain = gains[index] + (edge->from == PIPE_NONE ? 0 : reached[edge->from]);
        double *best = edge->flow_edge == FLOW_NONE ? &reached[edge->to] : &most[edge->flow_edge];
        *best = fmax(*best, gain);
    }
    return most;
}

/* What one run of each flow edge gains in this solution or, if it has none there, might gain. */
static const int64_t *weigh(Arena *arena, const Ipet *ipet, const IpetAnswer *answer,
                            const EdgeTally **tallies)
{
    const double *gains = marginal_gains(arena, ipet, answer);
    const double *typical = typical_gains(arena, ipet, gains);
    *tallies = tally_flow_edges(arena, ipet, answer->runs, gains);
    int64_t *weights = ARENA_NEW(arena, int64_t, ipet->flow->edge_count);
    for (size_t edge = 1; edge < ipet->flow->edge_count; edge++) {
        const EdgeTally *tally = &(*tallies)[edge];
        double weight = tally->runs > TALLY_NOISE ? tally->amount / tally->runs : typical[edge];
        weights[edge] = fabs(weight) < LARGEST_WEIGHT ? llround(weight) : 0;
    }
    return weights;
}

/* A path that calls a shared callee also gains what the solution pays for each of its runs. */
static const int64_t *with_callees(Arena *arena, const Ipet *ipet, const IpetAnswer *answer,
                                   const int64_t *own)
{
    const Certificate *certificate = answer->solution.certificate;
    int64_t *weights = ARENA_COPY(arena, int64_t, own, ipet->flow->edge_count);
    for (size_t index = 0; index < answer->problem->row_count; index++) {
        const IpetRow *row = &answer->rows[index];
        if (row->row.role != ILP_ROW_LINK)
            continue;
        double price =
            mpz_get_d(certificate->multipliers[index]) / mpz_get_d(certificate->denominator);
        for (uint32_t i = 0; price < LARGEST_WEIGHT && i < row->flow_term_count; i++)
            if (row->flow_terms[i].edge < ipet->flow->edge_count)
                weights[row->flow_terms[i].edge] -= llround(price) * row->flow_terms[i].factor;
    }
    return weights;
}

static double excess(const FlowRow *row, const EdgeTally *tallies)
{
    double sum = 0;
    for (uint32_t i = 0; i < row->term_count; i++)
        sum += (double)row->terms[i].factor * tallies[row->terms[i].edge].runs;
    return sum;
}

/* The path knows nothing of what users state about counts and waits. */
static bool keeps_to_rows(const FlowResult *flow, const uint64_t *path)
{
    for (const FlowLoop *loop = flow->loops; loop < flow->loops + flow->loop_count; loop++)
        if (loop->wait_cycles != 0)
            return false;
    for (const FlowRow *row = flow->rows; row < flow->rows + flow->row_count; row++) {
        double sum = 0;
        for (uint32_t i = 0; row->fact && i < row->term_count; i++)
            if (path[row->terms[i].edge] != COUNT_UNBOUNDED)
                sum += (double)row->terms[i].factor * (double)path[row->terms[i].edge];
        if (sum > 0 || (row->equality && sum < 0))
            return false;
    }
    return true;
}

/* Adds one row and solves again. False if that did not help. */
static bool tighten(Arena *arena, const Ipet *ipet, IpetGoal *goal, FlowRow *rows, Extreme *best,
                    Arena **holder)
{
    const FlowResult *flow = ipet->flow;
    g_autoptr(Arena) attempt = arena_new();
    const EdgeTally *tallies = NULL;
    const int64_t *weights = weigh(attempt, ipet, &best->answer, &tallies);
    uint64_t *path = ARENA_NEW(attempt, uint64_t, flow->edge_count);
    FlowRow *row = &rows[goal->more_row_count++];
    if (!flow_paths_heaviest(arena, flow, with_callees(attempt, ipet, &best->answer, weights), row,
                             path) ||
        excess(row, tallies) < LEAST_CUT)
        return false;

    IpetAnswer answer = ipet_solve(attempt, ipet, *goal);
    if (answer.status != ILP_BOUNDED || answer.solution.bound >= best->answer.solution.bound)
        return false;
    const uint64_t *followed = keeps_to_rows(flow, path) ? path : NULL;
    const IpetAnswer *telling = answer.solution.optimal ? &answer : &best->answer;
    *best = (Extreme){ answer, ipet_runs_for_calls(attempt, ipet, telling, followed), followed,
                       weights };
    arena_free(*holder);
    *holder = g_steal_pointer(&attempt);
    return true;
}

Extreme extreme_cycles(Arena *arena, const Ipet *ipet, IpetSense sense)
{
    FlowRow *rows = ARENA_NEW(arena, FlowRow, MOST_ROUNDS);
    IpetGoal goal = { .sense = sense, .measure = IPET_CYCLES, .more_rows = rows };
    Arena *holder = arena_new();
    Extreme best = { .answer = ipet_solve(holder, ipet, goal) };
    if (best.answer.status == ILP_BOUNDED && sense == IPET_MOST)
        ipet_improve_runs(holder, ipet, &best.answer);
    best.runs = best.answer.runs;
    bool helps = best.answer.status == ILP_BOUNDED && flow_paths_informative(ipet->flow);
    /* Pieces have room for only one such row. */
    while (helps && goal.more_row_count < (best.answer.solution.optimal ? MOST_ROUNDS : 1))
        helps = tighten(arena, ipet, &goal, rows, &best, &holder);
    arena_adopt(arena, holder, (GDestroyNotify)arena_free);
    return best;
}
