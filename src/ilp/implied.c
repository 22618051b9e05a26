#include "ilp/implied.h"

enum { WORK_PER_EDGE = 64 };

typedef struct {
    const FlowResult *flow;
    uint32_t stamp;              /* of the row in hand */
    uint32_t *inside, *named_by; /* stamps, by node and by edge */
    GArray *nodes;               /* those that are inside */
    int64_t work;
} Search;

static bool enter(Search *search, uint32_t node)
{
    if (node != FLOW_NONE && search->inside[node] != search->stamp) {
        search->inside[node] = search->stamp;
        g_array_append_val(search->nodes, node);
    }
    return node != FLOW_NONE;
}

static bool is_inside(const Search *search, uint32_t node)
{
    return node != FLOW_NONE && search->inside[node] == search->stamp;
}

/* Gathers the nodes behind the row's calls, up to its returns. False if they have another exit. */
static bool gather_callee(Search *search, const FlowRow *row)
{
    const FlowResult *flow = search->flow;
    g_array_set_size(search->nodes, 0);
    for (const FlowTerm *term = row->terms; term < row->terms + row->term_count; term++) {
        search->named_by[term->edge] = search->stamp;
        if (term->factor > 0 && !enter(search, flow->edges[term->edge].to))
            return false;
    }
    for (guint i = 0; i < search->nodes->len; i++) {
        const FlowNode *node = &flow->nodes[g_array_index(search->nodes, uint32_t, i)];
        for (const uint32_t *edge = node->out_edges; edge < node->out_edges + node->out_count;
             edge++)
            if (--search->work < 0 ||
                (search->named_by[*edge] != search->stamp && !enter(search, flow->edges[*edge].to)))
                return false;
    }
    return true;
}

/* The row is then the sum of those nodes' flow equations. */
static bool is_implied(Search *search, const FlowRow *row)
{
    const FlowResult *flow = search->flow;
    if (!gather_callee(search, row))
        return false;
    for (const FlowTerm *term = row->terms; term < row->terms + row->term_count; term++) {
        const FlowEdge *edge = &flow->edges[term->edge];
        if (term->factor != is_inside(search, edge->to) - is_inside(search, edge->from))
            return false;
    }
    for (guint i = 0; i < search->nodes->len; i++) {
        const FlowNode *node = &flow->nodes[g_array_index(search->nodes, uint32_t, i)];
        for (const uint32_t *edge = node->in_edges; edge < node->in_edges + node->in_count; edge++)
            if (search->named_by[*edge] != search->stamp &&
                !is_inside(search, flow->edges[*edge].from))
                return false;
    }
    return true;
}

const bool *implied_rows(Arena *arena, const FlowResult *flow)
{
    g_autofree uint32_t *inside = g_new0(uint32_t, flow->node_count);
    g_autofree uint32_t *named_by = g_new0(uint32_t, flow->edge_count);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Search search = { flow, 0, inside, named_by, nodes, WORK_PER_EDGE * (int64_t)flow->edge_count };
    bool *implied = ARENA_NEW(arena, bool, flow->row_count);
    for (size_t row = 0; row < flow->row_count; row++) {
        search.stamp++;
        implied[row] =
            flow->rows[row].kind == FLOW_ROW_CALL && is_implied(&search, &flow->rows[row]);
    }
    return implied;
}
