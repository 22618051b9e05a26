#include "pipemodel/block.h"

/* More open pieces than this are cut whether or not caps keep them apart. */
enum { MANY_PIECES = 256 };

struct BlockTimer {
    Explorer *explorer;
    GHashTable *graphs; /* by the words of describe() */
    GArray *key;

    /* The block in hand. Open pieces reach up to the instruction in hand, and ascend by state. */
    GArray *open, *next, *done, *inner_insns;
    uint32_t start_count;
    GArray *ways, *outcomes, *before_return;
    GArray *firsts; /* in `outcomes`: for each distinct open state and each way, and one more */
};

BlockTimer *block_timer_new(Explorer *explorer)
{
    Arena *arena = explorer->arena;
    BlockTimer *timer = ARENA_NEW(arena, BlockTimer, 1);
    GHashTable *graphs =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    *timer = (BlockTimer){
        .explorer = explorer,
        .graphs = arena_adopt(arena, graphs, (GDestroyNotify)g_hash_table_unref),
        .key = arena_array(arena, sizeof(uint32_t)),
        .open = arena_array(arena, sizeof(Piece)),
        .next = arena_array(arena, sizeof(Piece)),
        .done = arena_array(arena, sizeof(Piece)),
        .inner_insns = arena_array(arena, sizeof(uint32_t)),
        .ways = arena_array(arena, sizeof(StepWay)),
        .outcomes = arena_array(arena, sizeof(Outcome)),
        .before_return = arena_array(arena, sizeof(Outcome)),
        .firsts = arena_array(arena, sizeof(guint)),
    };
    return timer;
}

static int compare_words(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_pieces(gconstpointer left, gconstpointer right)
{
    const Piece *a = left;
    const Piece *b = right;
    /* Those without an exit come first, and each leads to a later node than it starts from. */
    int order = compare_words(a->exit + 1, b->exit + 1);
    order = order ? order : compare_words(a->outcome.state, b->outcome.state);
    order = order ? order : compare_words(a->from, b->from);
    return order ? order : compare_words(a->outcome.marks, b->outcome.marks);
}

void pieces_merge(GArray *pieces)
{
    if (pieces->len < 2)
        return;
    g_array_sort(pieces, compare_pieces);
    Piece *items = &g_array_index(pieces, Piece, 0);
    guint kept = 0;
    for (guint i = 1; i < pieces->len; i++) {
        if (compare_pieces(&items[kept], &items[i]) == 0)
            cost_join(&items[kept].outcome.cost, &items[i].outcome.cost);
        else
            items[++kept] = items[i];
    }
    g_array_set_size(pieces, kept + 1);
}

static Piece *open_piece(const BlockTimer *timer, guint index)
{
    return &g_array_index(timer->open, Piece, index);
}

static bool starts_state(const BlockTimer *timer, guint index)
{
    return index == 0 ||
           open_piece(timer, index)->outcome.state != open_piece(timer, index - 1)->outcome.state;
}

/* The step, and the return from the exception if it ends a handler. */
static void explore_way(BlockTimer *timer, uint32_t node, uint32_t insn, const StepWay *way,
                        StateId state)
{
    Explorer *explorer = timer->explorer;
    const FlowResult *flow = explorer->request->flow;
    const uint32_t edge = step_way_edge(&flow->nodes[node], way);
    if (!explorer->request->is_handler || edge == FLOW_NONE || flow->edges[edge].to != FLOW_NONE) {
        explore_step(explorer, node, insn, way, state, timer->outcomes);
        return;
    }
    g_array_set_size(timer->before_return, 0);
    explore_step(explorer, node, insn, way, state, timer->before_return);
    for (guint i = 0; i < timer->before_return->len; i++) {
        const Outcome *step = &g_array_index(timer->before_return, Outcome, i);
        const guint first = timer->outcomes->len;
        for (int float_frame = 0; float_frame <= !explorer->request->plain_frames; float_frame++) {
            const CoreException leave = { EXCEPTION_RETURN, way->step.next_pc, float_frame };
            explore_exception(explorer, leave, step->state, timer->outcomes);
        }
        for (guint k = first; k < timer->outcomes->len; k++) {
            Outcome *outcome = &g_array_index(timer->outcomes, Outcome, k);
            *outcome = outcome_chain(explorer, step, outcome);
        }
    }
}

/* Fills in `outcomes` and `firsts`, and says whether inner nodes here make the graph smaller. */
static bool explore_open_states(BlockTimer *timer, uint32_t node, uint32_t insn, bool is_last)
{
    uint64_t if_carried = 0;
    guint states = 0;
    guint first_of_state = 0;
    g_array_set_size(timer->outcomes, 0);
    g_array_set_size(timer->firsts, 0);
    for (guint i = 0; i < timer->open->len; i++) {
        if (starts_state(timer, i)) {
            states++;
            first_of_state = timer->outcomes->len;
            for (guint w = 0; w < timer->ways->len; w++) {
                g_array_append_val(timer->firsts, timer->outcomes->len);
                explore_way(timer, node, insn, &g_array_index(timer->ways, StepWay, w),
                            open_piece(timer, i)->outcome.state);
            }
        }
        if_carried += timer->outcomes->len - first_of_state;
    }
    g_array_append_val(timer->firsts, timer->outcomes->len);

    bool stay_apart = is_last || timer->open->len > MANY_PIECES;
    for (guint i = 0; i < timer->outcomes->len; i++)
        stay_apart |= g_array_index(timer->outcomes, Outcome, i).marks != 0;
    /* A row costs the solver about as much as two columns. */
    return stay_apart &&
           if_carried > (uint64_t)timer->open->len + timer->outcomes->len + UINT64_C(2) * states;
}

/* Ends the open pieces at an inner node for each state, and opens a new one from each. */
static void cut(BlockTimer *timer, uint32_t insn)
{
    g_array_set_size(timer->next, 0);
    for (guint i = 0; i < timer->open->len; i++) {
        Piece piece = *open_piece(timer, i);
        if (starts_state(timer, i)) {
            const Piece fresh = { timer->start_count + timer->inner_insns->len, FLOW_NONE,
                                  .outcome.state = piece.outcome.state };
            g_array_append_val(timer->next, fresh);
            g_array_append_val(timer->inner_insns, insn);
        }
        piece.outcome.state = timer->start_count + timer->inner_insns->len - 1;
        g_array_append_val(timer->done, piece);
    }
    GArray *old = timer->open;
    timer->open = timer->next;
    timer->next = old;
}

static void extend_open_pieces(BlockTimer *timer, const FlowNode *node)
{
    const FlowResult *flow = timer->explorer->request->flow;
    const guint *firsts = &g_array_index(timer->firsts, guint, 0);
    g_array_set_size(timer->next, 0);
    for (guint i = 0; i < timer->open->len; i++) {
        const Piece *piece = open_piece(timer, i);
        firsts += i > 0 && starts_state(timer, i) ? timer->ways->len : 0;
        for (guint w = 0; w < timer->ways->len; w++) {
            const StepWay *way = &g_array_index(timer->ways, StepWay, w);
            const FlowEdge *edge =
                way->exit == FLOW_NONE ? NULL : &flow->edges[node->out_edges[way->exit]];
            for (guint k = firsts[w]; k < firsts[w + 1]; k++) {
                Piece longer = { piece->from, way->exit,
                                 outcome_chain(timer->explorer, &piece->outcome,
                                               &g_array_index(timer->outcomes, Outcome, k)) };
                if (edge && (edge->to == FLOW_NONE || edge->kind == FLOW_EDGE_OPAQUE))
                    longer.outcome.state = 0; /* nothing follows from it */
                g_array_append_val(timer->next, longer);
            }
        }
    }
    pieces_merge(timer->next);
    GArray *old = timer->open;
    timer->open = timer->next;
    timer->next = old;
}

static const BlockGraph *build(BlockTimer *timer, uint32_t node_index, const GArray *states,
                               bool as_one)
{
    Explorer *explorer = timer->explorer;
    const FlowNode *node = &explorer->request->flow->nodes[node_index];
    g_array_set_size(timer->open, 0);
    g_array_set_size(timer->done, 0);
    g_array_set_size(timer->inner_insns, 0);
    timer->start_count = as_one ? 1 : states->len;
    for (guint i = 0; i < states->len; i++) {
        const Piece start = { as_one ? 0 : i, FLOW_NONE,
                              .outcome.state = g_array_index(states, StateId, i) };
        g_array_append_val(timer->open, start);
    }
    pieces_merge(timer->open);
    for (uint32_t insn = 0; insn < node->block->insn_count && explorer->steps_left > 0; insn++) {
        steps_ways(&explorer->steps, node_index, insn, timer->ways);
        if (explore_open_states(timer, node_index, insn, insn + 1 == node->block->insn_count))
            cut(timer, insn);
        extend_open_pieces(timer, node);
    }
    g_array_append_vals(timer->done, timer->open->data, timer->open->len);

    BlockGraph *graph = ARENA_NEW(explorer->arena, BlockGraph, 1);
    *graph = (BlockGraph){
        .pieces = ARENA_COPY(explorer->arena, Piece, timer->done->data, timer->done->len),
        .piece_count = timer->done->len,
        .start_count = timer->start_count,
        .inner_insns = ARENA_COPY(explorer->arena, uint32_t, timer->inner_insns->data,
                                  timer->inner_insns->len),
        .inner_count = timer->inner_insns->len,
    };
    return graph;
}

#define APPEND_WORDS(array, ...)                                                                   \
    g_array_append_vals(array, (const uint32_t[]){ __VA_ARGS__ },                                  \
                        sizeof((const uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t))

static void describe_sites(GArray *key, const SiteTable *table, uint32_t index,
                           const FlowNode *node)
{
    const uint32_t end = table->site_count ? table->first[index + 1] : 0;
    const uint32_t first = table->site_count ? table->first[index] : 0;
    uint32_t exit = 0;
    APPEND_WORDS(key, end - first);
    for (const Site *site = table->sites + first; site < table->sites + end; site++) {
        while (site->edge != FLOW_NONE && node->out_edges[exit] != site->edge)
            exit = exit + 1 < node->out_count ? exit + 1 : 0;
        APPEND_WORDS(
            key, site->insn, site->edge == FLOW_NONE ? FLOW_NONE : exit, site->address,
            (uint32_t)(site->kind | site->slot << 8 | site->access << 16 | site->when << 24),
            site->answers, site->counted);
    }
}

/* Puts in `key` all that the graph depends on. */
static void describe(BlockTimer *timer, uint32_t index, const GArray *states, bool as_one)
{
    const FlowResult *flow = timer->explorer->request->flow;
    const FlowNode *node = &flow->nodes[index];
    const CfgBlock *block = node->block;
    GArray *key = timer->key;
    g_array_set_size(key, 0);
    APPEND_WORDS(key, block->address, block->insn_count, block->mode, node->data.may_run,
                 node->data.may_skip, as_one, node->out_count, states->len);
    g_array_append_vals(key, states->data, states->len);
    for (uint32_t e = 0; e < node->out_count; e++) {
        const FlowEdge *edge = &flow->edges[node->out_edges[e]];
        APPEND_WORDS(key, edge->kind, edge->taken,
                     edge->to == FLOW_NONE ? FLOW_NONE : flow->nodes[edge->to].block->address);
    }
    for (size_t t = 0; t < TABLE_COUNT; t++)
        describe_sites(key, timer->explorer->tables[t], index, node);
}

const BlockGraph *block_graph(BlockTimer *timer, uint32_t node, const GArray *states, bool as_one)
{
    describe(timer, node, states, as_one);
    g_autoptr(GBytes) key = g_bytes_new(timer->key->data, timer->key->len * sizeof(uint32_t));
    const BlockGraph *graph = g_hash_table_lookup(timer->graphs, key);
    if (!graph) {
        graph = build(timer, node, states, as_one);
        g_hash_table_insert(timer->graphs, g_steal_pointer(&key), (gpointer)graph);
    }
    return graph;
}
