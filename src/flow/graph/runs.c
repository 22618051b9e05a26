/* How often each visit runs, at most and at least, per entry of its root. */
#include "flow/graph/graph.h"

/* A root, or a fold within it. */
typedef struct {
    uint32_t first, end;
} Region;

static bool ends_walk(Region region, uint32_t to, bool round)
{
    return round ? to == region.first : to >= region.end || to < region.first;
}

/* Marks the visits on every walk from the region's start once round it, or else out of it. */
static void find_unavoidable(const Visit *visits, Region region, bool round, bool *unavoidable)
{
    g_autofree bool *useful = g_new0(bool, region.end - region.first);
    for (uint32_t v = region.end; v-- > region.first;)
        for (const VisitEdge *e = visits[v].edges; e < visits[v].edges + visits[v].edge_count; e++)
            useful[v - region.first] |=
                ends_walk(region, e->to, round) ||
                (e->to > v && e->to < region.end && useful[e->to - region.first]);
    /* Visits are in topological order, so one is avoided only by an edge that leaps over it. */
    uint32_t furthest = region.first;
    for (uint32_t v = region.first; v < region.end; v++) {
        unavoidable[v - region.first] = useful[v - region.first] && furthest <= v;
        for (const VisitEdge *e = visits[v].edges; e < visits[v].edges + visits[v].edge_count;
             e++) {
            if (ends_walk(region, e->to, round))
                furthest = region.end;
            else if (e->to > v && e->to < region.end && useful[e->to - region.first])
                furthest = MAX(furthest, e->to);
        }
    }
}

/* On entry the region's first visit holds how often the region is entered. */
static void count_region(Visit *visits, Region region, uint64_t min, uint64_t max)
{
    uint64_t least = visits[region.first].min_runs;
    uint64_t most = visits[region.first].max_runs;
    g_autofree bool *on_the_way_out = g_new0(bool, region.end - region.first);
    g_autofree bool *on_the_way_round = g_new0(bool, region.end - region.first);
    find_unavoidable(visits, region, false, on_the_way_out);
    if (min > 0)
        find_unavoidable(visits, region, true, on_the_way_round);
    for (uint32_t i = 0; i < region.end - region.first; i++) {
        uint64_t runs = count_mul(least, (on_the_way_round[i] ? min : 0) + on_the_way_out[i]);
        visits[region.first + i].min_runs = MIN(runs, INT64_MAX);
        visits[region.first + i].max_runs = count_mul(most, count_add(max, 1));
    }
}

void graph_count_runs(const Graph *graph)
{
    const FlowResult *flow = graph->flow;
    for (const VisitRoot *root = flow->roots; root < flow->roots + flow->root_count; root++) {
        graph->visits[root->first].min_runs = graph->visits[root->first].max_runs = 1;
        count_region(graph->visits, (Region){ root->first, root->end }, 0, 0);
    }
    for (uint32_t f = 0; f < flow->fold_count; f++) {
        const VisitFold *fold = &flow->folds[f];
        count_region(graph->visits, (Region){ fold->first, fold->end }, fold->min, fold->max);
    }
}
