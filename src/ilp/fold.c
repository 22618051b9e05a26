#include "ilp/fold.h"

#include "ilp/terms.h"

#define NONE UINT32_MAX
/* Sums stay below what a double holds exactly. */
#define LARGEST_SUMMAND ((int64_t)1 << 51)

enum {
    MOST_TERMS = 48,    /* longer chains stay split, or joining them would take quadratic time */
    MOST_COMPARED = 64, /* edges searched for a parallel one */
    MOST_GROWTH = 2,    /* edges that losing a node is worth */
};

typedef enum { SIDE_OUT, SIDE_IN, SIDE_COUNT } Side;

/* An original edge, at its own index, or two earlier arcs in a row. */
struct FoldArc {
    IlpEdge edge;
    int64_t gain;
    uint32_t parts[2];
    uint32_t next[SIDE_COUNT], previous[SIDE_COUNT];
    bool live;
    bool joinable; /* small enough to become part of another */
};

typedef struct {
    uint32_t first[SIDE_COUNT], degree[SIDE_COUNT];
    uint32_t unjoinable; /* of its arcs */
    bool gone, queued;
} Node;

/* An arc from a node to itself is in no flow equation. It is kept at a spare node past the sink,
 * picked by its last row, where it meets its like and does not pin the node it came from. */
typedef struct {
    Arena *arena;
    const IlpProblem *problem;
    GArray *arcs;
    Node *nodes;
    GArray *queue;
} Folder;

static FoldArc *arc_at(const Folder *folder, uint32_t index)
{
    return &g_array_index(folder->arcs, FoldArc, index);
}

static uint32_t end_of(const FoldArc *arc, Side side)
{
    return side == SIDE_OUT ? arc->edge.from : arc->edge.to;
}

static void enqueue(Folder *folder, uint32_t node)
{
    if (node == 0 || node >= ilp_sink(folder->problem) || folder->nodes[node].queued)
        return;
    folder->nodes[node].queued = true;
    g_array_append_val(folder->queue, node);
}

static void attach(Folder *folder, uint32_t index)
{
    FoldArc *arc = arc_at(folder, index);
    arc->live = true;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        Node *node = &folder->nodes[end_of(arc, side)];
        arc->previous[side] = NONE;
        arc->next[side] = node->first[side];
        if (node->first[side] != NONE)
            arc_at(folder, node->first[side])->previous[side] = index;
        node->first[side] = index;
        node->degree[side]++;
        node->unjoinable += !arc->joinable;
    }
}

static void detach(Folder *folder, uint32_t index)
{
    FoldArc *arc = arc_at(folder, index);
    arc->live = false;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        Node *node = &folder->nodes[end_of(arc, side)];
        if (arc->previous[side] == NONE)
            node->first[side] = arc->next[side];
        else
            arc_at(folder, arc->previous[side])->next[side] = arc->next[side];
        if (arc->next[side] != NONE)
            arc_at(folder, arc->next[side])->previous[side] = arc->previous[side];
        node->degree[side]--;
        node->unjoinable -= !arc->joinable;
        enqueue(folder, end_of(arc, side));
    }
}

static bool dominates(const Folder *folder, const FoldArc *a, const FoldArc *b)
{
    if (a->gain < b->gain)
        return false;
    RowWalk walk = { .edges = { &a->edge, &b->edge } };
    while (terms_next_row(&walk))
        if (walk.factors[0] > walk.factors[1] ||
            (walk.factors[0] < walk.factors[1] && folder->problem->rows[walk.row].equality))
            return false;
    return true;
}

/* Drops the parallel arcs that `arc` dominates. False if one of them dominates it. */
static bool beats_parallels(Folder *folder, const FoldArc *arc)
{
    const Node *from = &folder->nodes[arc->edge.from];
    const Node *to = &folder->nodes[arc->edge.to];
    Side side = from->degree[SIDE_OUT] <= to->degree[SIDE_IN] ? SIDE_OUT : SIDE_IN;
    uint32_t index = (side == SIDE_OUT ? from : to)->first[side];
    for (int compared = 0; index != NONE && compared < MOST_COMPARED; compared++) {
        const FoldArc *other = arc_at(folder, index);
        if (other->edge.from == arc->edge.from && other->edge.to == arc->edge.to) {
            if (dominates(folder, other, arc))
                return false;
            if (dominates(folder, arc, other))
                detach(folder, index);
        }
        index = other->next[side];
    }
    return true;
}

static bool is_small(int64_t value)
{
    return -LARGEST_SUMMAND < value && value < LARGEST_SUMMAND;
}

static bool is_joinable(const FoldArc *arc)
{
    for (uint32_t i = 0; i < arc->edge.term_count; i++)
        if (!is_small(arc->edge.terms[i].factor))
            return false;
    return arc->edge.term_count <= MOST_TERMS && is_small(arc->gain);
}

/* Settles where the arc belongs, and whether it is of any use there. */
static bool admit(Folder *folder, FoldArc *arc)
{
    IlpEdge *edge = &arc->edge;
    if (edge->from == edge->to) {
        const FoldArc idle = { .gain = 0 };
        if (dominates(folder, &idle, arc))
            return false;
        uint32_t last_row = edge->term_count ? edge->terms[edge->term_count - 1].row + 1 : 0;
        edge->from = edge->to = (uint32_t)folder->problem->node_count + last_row;
    }
    arc->joinable = is_joinable(arc);
    return beats_parallels(folder, arc);
}

static void join(Folder *folder, uint32_t first, uint32_t second)
{
    const FoldArc *in = arc_at(folder, first);
    const FoldArc *out = arc_at(folder, second);
    FoldArc arc = { .edge = in->edge.term_count ? in->edge : out->edge,
                    .gain = in->gain + out->gain,
                    .parts = { first, second } };
    arc.edge.from = in->edge.from;
    arc.edge.to = out->edge.to;

    IlpTerm sum[2 * MOST_TERMS];
    bool summed = in->edge.term_count && out->edge.term_count;
    if (summed) {
        arc.edge.terms = sum;
        arc.edge.term_count = terms_add(&in->edge, &out->edge, sum);
    }
    if (!admit(folder, &arc))
        return;
    if (summed)
        arc.edge.terms = ARENA_COPY(folder->arena, IlpTerm, sum, arc.edge.term_count);
    g_array_append_val(folder->arcs, arc);
    attach(folder, folder->arcs->len - 1);
}

/* No joined arc ends at the node, so its lists stay as they are until all are made. */
static void eliminate(Folder *folder, Node *node)
{
    node->gone = true;
    for (uint32_t in = node->first[SIDE_IN]; in != NONE; in = arc_at(folder, in)->next[SIDE_IN])
        for (uint32_t out = node->first[SIDE_OUT]; out != NONE;
             out = arc_at(folder, out)->next[SIDE_OUT])
            join(folder, in, out);
    for (Side side = 0; side < SIDE_COUNT; side++)
        while (node->first[side] != NONE)
            detach(folder, node->first[side]);
}

static void eliminate_all(Folder *folder, int64_t most_growth)
{
    for (uint32_t node = ilp_sink(folder->problem); node-- > 1;)
        if (!folder->nodes[node].gone)
            enqueue(folder, node);
    while (folder->queue->len > 0) {
        Node *node = &folder->nodes[g_array_index(folder->queue, uint32_t, folder->queue->len - 1)];
        g_array_set_size(folder->queue, folder->queue->len - 1);
        int64_t ins = node->degree[SIDE_IN];
        int64_t outs = node->degree[SIDE_OUT];
        if (node->unjoinable == 0 && ins * outs - ins - outs <= most_growth)
            eliminate(folder, node);
        node->queued = node->gone;
    }
}

static void add_originals(Folder *folder)
{
    const IlpProblem *problem = folder->problem;
    for (uint32_t edge = 0; edge < problem->edge_count; edge++) {
        FoldArc arc = { .edge = problem->edges[edge], .gain = problem->gains[edge] };
        bool admitted = admit(folder, &arc);
        g_array_append_val(folder->arcs, arc);
        if (admitted)
            attach(folder, edge);
    }
}

/* Loops on one node are put first, at the source. */
static Fold *collect(Folder *folder)
{
    const IlpProblem *problem = folder->problem;
    size_t all_nodes = problem->node_count + problem->row_count + 1;
    g_autofree uint32_t *number = g_new0(uint32_t, all_nodes);
    uint32_t node_count = 0;
    size_t edge_count = 0;
    for (size_t node = 0; node < all_nodes; node++) {
        if (node < problem->node_count && !folder->nodes[node].gone)
            number[node] = node_count++;
        edge_count += folder->nodes[node].degree[SIDE_OUT];
    }

    IlpEdge *edges = ARENA_NEW(folder->arena, IlpEdge, edge_count);
    int64_t *gains = ARENA_NEW(folder->arena, int64_t, edge_count);
    uint32_t *arc_of_edge = ARENA_NEW(folder->arena, uint32_t, edge_count);
    size_t edge = 0;
    for (size_t i = 0; i < all_nodes; i++) {
        const Node *node = &folder->nodes[(i + problem->node_count) % all_nodes];
        for (uint32_t index = node->first[SIDE_OUT]; index != NONE; edge++) {
            const FoldArc *arc = arc_at(folder, index);
            edges[edge] = arc->edge;
            edges[edge].from = number[arc->edge.from];
            edges[edge].to = number[arc->edge.to];
            gains[edge] = arc->gain;
            arc_of_edge[edge] = index;
            index = arc->next[SIDE_OUT];
        }
    }

    Fold *fold = ARENA_NEW(folder->arena, Fold, 1);
    fold->problem =
        (IlpProblem){ node_count, edges, gains, edge_count, problem->rows, problem->row_count };
    fold->arc_of_edge = arc_of_edge;
    fold->original_count = problem->edge_count;
    fold->arcs = arena_take_array(folder->arena, folder->arcs, &fold->arc_count);
    return fold;
}

const Fold *fold_problem(Arena *arena, const IlpProblem *problem)
{
    size_t all_nodes = problem->node_count + problem->row_count + 1;
    g_autofree Node *nodes = g_new(Node, all_nodes);
    for (size_t node = 0; node < all_nodes; node++)
        nodes[node] = (Node){ .first = { NONE, NONE } };
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Folder folder = {
        .arena = arena,
        .problem = problem,
        .arcs = g_array_sized_new(FALSE, FALSE, sizeof(FoldArc), (guint)problem->edge_count * 2),
        .nodes = nodes,
        .queue = queue,
    };
    add_originals(&folder);
    for (int64_t growth = -1; growth <= MOST_GROWTH; growth++)
        eliminate_all(&folder, growth);
    return collect(&folder);
}

double *fold_expand(Arena *arena, const Fold *fold, const double *runs)
{
    g_autofree double *by_arc = g_new0(double, fold->arc_count + 1);
    for (size_t edge = 0; edge < fold->problem.edge_count; edge++)
        by_arc[fold->arc_of_edge[edge]] = runs[edge];
    for (size_t arc = fold->arc_count; arc-- > fold->original_count;) {
        by_arc[fold->arcs[arc].parts[0]] += by_arc[arc];
        by_arc[fold->arcs[arc].parts[1]] += by_arc[arc];
    }
    return ARENA_COPY(arena, double, by_arc, fold->original_count);
}
