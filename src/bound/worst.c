#include "bound/worst.h"

#include <math.h>
#include <stdlib.h>

#include "bound/tally.h"

static uint64_t nearest_count(double value)
{
    return value < 0x1p63 ? (uint64_t)llround(fmax(value, 0)) : COUNT_UNBOUNDED;
}

static EdgeTally *solution_tallies(Arena *arena, const Ipet *ipet, const double *runs)
{
    const PipeModel *pipeline = ipet->pipeline;
    double *cycles = ARENA_NEW(arena, double, pipeline->edge_count);
    for (size_t edge = 0; edge < pipeline->edge_count; edge++)
        cycles[edge] = (double)pipeline->edges[edge].max_cycles;
    return tally_flow_edges(arena, ipet, runs, cycles);
}

/* A row on whole paths leaves many optimal solutions, and most are no path at all. The one that
 * gave the row is. What does not grow with an edge's runs, such as first misses, stays with it. */
static void follow_path(const FlowResult *flow, const Extreme *worst, EdgeTally *tallies)
{
    for (size_t edge = 1; edge < flow->edge_count; edge++) {
        if (worst->path[edge] == COUNT_UNBOUNDED)
            continue;
        double runs = (double)worst->path[edge];
        double weight = (double)worst->weights[edge];
        double fixed = fmax(tallies[edge].amount - weight * tallies[edge].runs, 0);
        tallies[edge] = (EdgeTally){ runs, runs > 0 ? fmax(weight * runs + fixed, 0) : 0 };
    }
}

/* Scales the cycles of the edges that run to add up to the WCET. Rounding errors are carried on
 * from edge to edge, and what is left of them goes to the heaviest. */
static void share_out(const EdgeTally *tallies, size_t count, uint64_t wcet, BoundTally *edges)
{
    double total = 0;
    size_t heaviest = 0;
    for (size_t edge = 0; edge < count; edge++) {
        total += edges[edge].runs > 0 ? tallies[edge].amount : 0;
        if (edges[edge].runs > 0 && tallies[edge].amount > tallies[heaviest].amount)
            heaviest = edge;
    }
    uint64_t left = wcet;
    double carried = 0;
    for (size_t edge = 0; edge < count && total > 0; edge++) {
        if (edges[edge].runs == 0 || edge == heaviest)
            continue;
        double share = tallies[edge].amount * ((double)wcet / total) + carried;
        edges[edge].cycles = MIN(nearest_count(share), left);
        carried = share - (double)edges[edge].cycles;
        left -= edges[edge].cycles;
    }
    edges[heaviest].cycles = left;
}

static const BoundTally *tally_nodes(Arena *arena, const FlowResult *flow, const BoundTally *edges)
{
    BoundTally *nodes = ARENA_NEW(arena, BoundTally, flow->node_count);
    nodes[0].cycles = edges[0].cycles;
    for (size_t edge = 1; edge < flow->edge_count; edge++) {
        BoundTally *node = &nodes[flow->edges[edge].from];
        node->runs = count_add(node->runs, edges[edge].runs);
        node->cycles += edges[edge].cycles;
    }
    return nodes;
}

static const BoundShare *share_by_context(Arena *arena, const FlowResult *flow,
                                          const BoundPath *path)
{
    BoundShare *shares = ARENA_NEW(arena, BoundShare, flow->context_count);
    for (size_t node = 0; node < flow->node_count; node++)
        shares[flow->nodes[node].context].self_cycles += path->nodes[node].cycles;
    for (size_t edge = 0; edge < flow->edge_count; edge++)
        if (flow->edges[edge].kind == FLOW_EDGE_CALL) {
            BoundShare *callee = &shares[flow->nodes[flow->edges[edge].to].context];
            callee->calls = count_add(callee->calls, path->edges[edge].runs);
        }
    for (uint32_t context = 0; context < flow->context_count; context++) {
        shares[context].function = flow->contexts[context].function->address;
        for (uint32_t up = context; up != FLOW_NONE; up = flow->contexts[up].parent)
            shares[up].total_cycles += shares[context].self_cycles;
    }
    return shares;
}

static bool is_within_same_function(const FlowResult *flow, uint32_t context)
{
    uint32_t function = flow->contexts[context].function->address;
    for (uint32_t up = flow->contexts[context].parent; up != FLOW_NONE;) {
        if (flow->contexts[up].function->address == function)
            return true;
        up = flow->contexts[up].parent;
    }
    return false;
}

static int compare_shares(const void *left, const void *right)
{
    const BoundShare *a = left;
    const BoundShare *b = right;
    if (a->self_cycles != b->self_cycles)
        return a->self_cycles > b->self_cycles ? -1 : 1;
    return (a->function > b->function) - (a->function < b->function);
}

static void share_by_function(Arena *arena, const FlowResult *flow, BoundPath *path)
{
    BoundShare *shares = ARENA_NEW(arena, BoundShare, flow->context_count);
    g_autoptr(GHashTable) by_address = g_hash_table_new(g_int_hash, g_int_equal);
    for (uint32_t context = 0; context < flow->context_count; context++) {
        const BoundShare *copy = &path->contexts[context];
        BoundShare *share = g_hash_table_lookup(by_address, &copy->function);
        if (!share) {
            share = &shares[path->function_count++];
            share->function = copy->function;
            g_hash_table_insert(by_address, &share->function, share);
        }
        share->calls = count_add(share->calls, copy->calls);
        share->self_cycles += copy->self_cycles;
        if (!is_within_same_function(flow, context))
            share->total_cycles += copy->total_cycles;
    }
    qsort(shares, path->function_count, sizeof *shares, compare_shares);
    path->functions = shares;
}

static uint64_t waiting_cycles(const FlowResult *flow, const BoundTally *nodes)
{
    g_autofree bool *waits = g_new0(bool, flow->scope_count);
    for (size_t index = 0; index < flow->scope_count; index++) {
        const FlowScope *scope = &flow->scopes[index];
        waits[index] = (scope->parent != FLOW_NONE && waits[scope->parent]) ||
                       (scope->loop != FLOW_NONE && flow->loops[scope->loop].wait_cycles != 0);
    }
    uint64_t cycles = 0;
    for (size_t node = 0; node < flow->node_count; node++)
        cycles += waits[flow->nodes[node].scope] ? nodes[node].cycles : 0;
    return cycles;
}

/* What happens in most runs of an edge is taken to grow with them, and the rest to be fixed. */
static double misses_on_path(EdgeTally solved, uint64_t runs)
{
    if (runs == COUNT_UNBOUNDED || solved.runs <= TALLY_NOISE)
        return solved.amount;
    const double scale = (double)runs / solved.runs;
    return runs == 0 || 2 * solved.amount > solved.runs ? solved.amount * scale : solved.amount;
}

static const double *const *tally_misses(Arena *arena, const Ipet *ipet, const Extreme *worst)
{
    g_autoptr(Arena) scratch = arena_new();
    const PipeModel *pipeline = ipet->pipeline;
    const double **by_cache = ARENA_NEW(arena, const double *, PIPE_TALLY_COUNT);
    double *amounts = ARENA_NEW(scratch, double, pipeline->edge_count);
    for (size_t cache = 0; cache < PIPE_TALLY_COUNT; cache++) {
        for (size_t edge = 0; edge < pipeline->edge_count; edge++)
            amounts[edge] = pipeline->edges[edge].tallies[cache].max;
        const EdgeTally *tallies = tally_flow_edges(scratch, ipet, worst->runs, amounts);
        double *misses = ARENA_NEW(arena, double, ipet->flow->edge_count);
        for (size_t edge = 0; edge < ipet->flow->edge_count; edge++)
            misses[edge] =
                misses_on_path(tallies[edge], worst->path ? worst->path[edge] : COUNT_UNBOUNDED);
        by_cache[cache] = misses;
    }
    return by_cache;
}

BoundPath worst_path(Arena *arena, const Ipet *ipet, const Extreme *worst)
{
    const FlowResult *flow = ipet->flow;
    g_autoptr(Arena) scratch = arena_new();
    EdgeTally *tallies = solution_tallies(scratch, ipet, worst->runs);
    if (worst->path)
        follow_path(flow, worst, tallies);

    BoundTally *edges = ARENA_NEW(arena, BoundTally, flow->edge_count);
    BoundPath path = { .edges = edges, .integral = true };
    for (size_t edge = 0; edge < flow->edge_count; edge++) {
        double runs = tallies[edge].runs;
        edges[edge].runs = nearest_count(runs);
        path.integral &= fabs(runs - (double)edges[edge].runs) <= TALLY_NOISE;
    }
    share_out(tallies, flow->edge_count, worst->answer.bound, edges);

    path.misses = tally_misses(arena, ipet, worst);
    path.nodes = tally_nodes(arena, flow, edges);
    path.contexts = share_by_context(arena, flow, &path);
    share_by_function(arena, flow, &path);
    path.waiting_cycles = waiting_cycles(flow, path.nodes);
    for (size_t edge = 0; edge < flow->edge_count; edge++)
        if (flow->edges[edge].kind == FLOW_EDGE_OPAQUE)
            path.opaque_cycles +=
                MIN(count_mul(edges[edge].runs, flow->edges[edge].opaque_max), edges[edge].cycles);
    return path;
}
