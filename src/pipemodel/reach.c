#include "pipemodel/reach.h"

enum { MAX_NODE_STATES = 1 << 14 };

typedef struct {
    Explorer *explorer;
    GArray **states;
    GArray **fresh; /* by node: those of its states that have yet to be stepped, or NULL */
    size_t fresh_nodes;
} Search;

static GArray *new_states(void)
{
    return g_array_new(FALSE, FALSE, sizeof(StateId));
}

bool states_find(const GArray *states, StateId state, guint *index)
{
    guint low = 0;
    for (guint high = states->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (g_array_index(states, StateId, middle) < state)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < states->len && g_array_index(states, StateId, low) == state;
}

static bool states_add(GArray *states, StateId state)
{
    guint index = 0;
    if (states_find(states, state, &index))
        return false;
    g_array_insert_val(states, index, state);
    return true;
}

static void add_entry_states(Explorer *explorer, const Insn *transfer, uint32_t node,
                             GArray *states)
{
    const ModelRequest *request = explorer->request;
    const CodeView view = { request->image, NULL };
    const CoreCode code = steps_code(&view);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(CoreState));
    core_entry_states(request->core, transfer, request->flow->nodes[node].block->address, &code,
                      found);
    for (guint i = 0; i < found->len; i++)
        states_add(states, explorer_state(explorer, &g_array_index(found, CoreState, i)));
}

void reach_after_anything(Explorer *explorer, uint32_t node, GArray *states)
{
    g_array_set_size(states, 0);
    add_entry_states(explorer, NULL, node, states);
}

static void find_starts(Explorer *explorer, GArray *starts)
{
    const ModelRequest *request = explorer->request;
    g_autoptr(GArray) states = new_states();
    for (size_t i = 0; i < explorer->steps.caller_count; i++)
        add_entry_states(explorer, &explorer->steps.callers[i], 0, states);
    for (guint i = 0; request->start_states && i < request->start_states->len; i++)
        states_add(states,
                   explorer_state(explorer, &g_array_index(request->start_states, CoreState, i)));
    if (states->len == 0)
        reach_after_anything(explorer, 0, states);
    for (guint i = 0; i < states->len; i++) {
        const Outcome start = { .state = g_array_index(states, StateId, i) };
        for (int float_frame = 0; request->is_handler && float_frame <= !request->plain_frames;
             float_frame++) {
            const CoreException enter = { EXCEPTION_ENTRY, request->flow->nodes[0].block->address,
                                          float_frame };
            explore_exception(explorer, enter, start.state, starts);
        }
        if (!request->is_handler)
            g_array_append_val(starts, start);
    }
}

static void arrive(Search *search, uint32_t node, StateId state)
{
    if (!states_add(search->states[node], state))
        return;
    if (!search->fresh[node]) {
        search->fresh[node] = new_states();
        search->fresh_nodes++;
    }
    states_add(search->fresh[node], state);
}

static void step_fresh_states(Search *search, BlockTimer *timer, uint32_t node)
{
    const FlowResult *flow = search->explorer->request->flow;
    g_autoptr(GArray) fresh = g_steal_pointer(&search->fresh[node]);
    search->fresh_nodes--;
    const BlockGraph *graph = block_graph(timer, node, fresh, false);
    uint32_t opaque_exit = FLOW_NONE;
    for (const Piece *piece = graph->pieces; piece < graph->pieces + graph->piece_count; piece++) {
        if (piece->exit == FLOW_NONE)
            continue;
        const FlowEdge *edge = &flow->edges[flow->nodes[node].out_edges[piece->exit]];
        if (edge->to == FLOW_NONE || piece->exit == opaque_exit)
            continue;
        if (edge->kind != FLOW_EDGE_OPAQUE) {
            arrive(search, edge->to, piece->outcome.state);
            continue;
        }
        opaque_exit = piece->exit;
        reach_after_anything(search->explorer, edge->to, fresh);
        for (guint i = 0; i < fresh->len; i++)
            arrive(search, edge->to, g_array_index(fresh, StateId, i));
    }
}

/* Nodes in the order of their first visits, in which most come after all that lead to them. */
static uint32_t *order_nodes(Arena *arena, const FlowResult *flow)
{
    uint32_t *order = ARENA_NEW(arena, uint32_t, flow->node_count);
    bool *placed = ARENA_NEW(arena, bool, flow->node_count);
    size_t count = 0;
    for (size_t i = 0; i < flow->visit_count + flow->node_count; i++) {
        const uint32_t node =
            i < flow->visit_count ? flow->visits[i].node : (uint32_t)(i - flow->visit_count);
        if (!placed[node])
            order[count++] = node;
        placed[node] = true;
    }
    return order;
}

Reach reach_states(Explorer *explorer, BlockTimer *timer)
{
    Arena *arena = explorer->arena;
    const FlowResult *flow = explorer->request->flow;
    const GDestroyNotify free_array = (GDestroyNotify)g_array_unref;
    Reach reach = { ARENA_NEW(arena, GArray *, flow->node_count),
                    arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(Outcome)), free_array),
                    FLOW_NONE };
    Search search = { explorer, reach.states, ARENA_NEW(arena, GArray *, flow->node_count), 0 };
    for (size_t n = 0; n < flow->node_count; n++)
        reach.states[n] = arena_adopt(arena, new_states(), free_array);
    find_starts(explorer, reach.starts);
    for (guint i = 0; i < reach.starts->len; i++)
        arrive(&search, 0, g_array_index(reach.starts, Outcome, i).state);

    const uint32_t *order = order_nodes(arena, flow);
    const uint64_t max_states = (uint64_t)MAX_NODE_STATES * MAX(explorer->request->effort, 1);
    for (size_t i = 0; search.fresh_nodes > 0 && reach.stuck == FLOW_NONE;
         i = (i + 1) % flow->node_count) {
        const uint32_t node = order[i];
        if (!search.fresh[node])
            continue;
        step_fresh_states(&search, timer, node);
        if (explorer->steps_left == 0 || reach.states[node]->len > max_states)
            reach.stuck = node;
    }
    for (size_t n = 0; n < flow->node_count; n++)
        g_clear_pointer(&search.fresh[n], g_array_unref);
    return reach;
}
