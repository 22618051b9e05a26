#include "sched/divergence.h"

#include "cachemodel/steps.h"
#include "span/leaves.h"

/* In steps of the core, and in comparisons of two. */
#define STEP_BUDGET UINT64_C(12000000)
#define PAIR_BUDGET UINT64_C(150000000)
/* Runs that are this many of the longest steps apart are taken to drift without end. */
enum { MOST_STEPS_APART = 32 };

typedef struct Point Point;
typedef struct Node Node;

typedef struct {
    CoreInsn step;
    Point *next; /* NULL where the analyzed code is left */
} Way;

/* An instruction, in all its contexts. */
struct Point {
    const Insn *insn;
    GArray *ways;
    AnswerSet allowed[ASK_UNCERTAIN + 1];
    uint32_t slowest[2]; /* by whether it is taken */
    Node *idle;
};

typedef struct {
    Node *next;
    const LeafAnswer *answers;
    uint32_t cycles;
    uint16_t way, answer_count;
} Move;

/* A timing state before an instruction. */
struct Node {
    CoreState state;
    Point *point;
    const Move *moves; /* by ascending way */
    uint32_t move_count;
    const void *shape; /* the same for nodes whose moves have the same ways and answers */
    bool resumes;      /* a return from a trap leads here */
};

typedef struct {
    const Node *disturbed, *calm;
    int64_t behind;
    bool queued;
} Pair;

typedef struct {
    Arena *arena;
    const ModelRequest *request;
    Leaves *leaves;
    GHashTable *points, *known_nodes, *interned, *matchings;
    GPtrArray *point_list, *nodes;
    uint64_t work_left;
    uint32_t longest_step;
} Graph;

/* ---- Instructions ---- */

static Point *point_of(Graph *g, const Insn *insn)
{
    const gint64 key = (gint64)insn->mode << 32 | insn->address;
    Point *point = g_hash_table_lookup(g->points, &key);
    if (!point) {
        point = ARENA_NEW(g->arena, Point, 1);
        *point = (Point){ .insn = insn, .ways = arena_array(g->arena, sizeof(Way)) };
        g_hash_table_insert(g->points, ARENA_COPY(g->arena, gint64, &key, 1), point);
        g_ptr_array_add(g->point_list, point);
    }
    return point;
}

static void add_way(Graph *g, const FlowNode *node, uint32_t index, const StepWay *step)
{
    const FlowResult *flow = g->request->flow;
    const FlowEdge *edge =
        step->exit == FLOW_NONE ? NULL : &flow->edges[node->out_edges[step->exit]];
    Way way = { step->step, NULL };
    if (!edge)
        way.next = point_of(g, &node->block->insns[index + 1]);
    else if (edge->to != FLOW_NONE && edge->kind != FLOW_EDGE_OPAQUE)
        way.next = point_of(g, flow->nodes[edge->to].block->insns);
    GArray *ways = point_of(g, step->step.insn)->ways;
    for (const Way *known = (Way *)ways->data; known < (Way *)ways->data + ways->len; known++)
        if (known->next == way.next && known->step.next_pc == way.step.next_pc &&
            known->step.taken == way.step.taken && known->step.skipped == way.step.skipped)
            return;
    g_array_append_val(ways, way);
}

/* No disturbance changes the data, so what is proven of them still holds. */
static void add_points(Graph *g, const SiteTable *data)
{
    const FlowResult *flow = g->request->flow;
    const Steps steps = steps_new(g->arena, g->request);
    g_autoptr(GArray) ways = g_array_new(FALSE, FALSE, sizeof(StepWay));
    for (uint32_t n = 0; n < flow->node_count; n++) {
        for (uint32_t i = 0; i < flow->nodes[n].block->insn_count; i++) {
            steps_ways(&steps, n, i, ways);
            for (guint w = 0; w < ways->len; w++)
                add_way(g, &flow->nodes[n], i, &g_array_index(ways, StepWay, w));
        }
    }
    for (const Site *site = data->sites; site < data->sites + data->site_count; site++)
        point_of(g, site_insn(flow, site))->allowed[site->kind] |= site->answers;
}

/* ---- States ---- */

static guint hash_node(gconstpointer key)
{
    const Node *node = key;
    return core_state_hash(&node->state) + node->point->insn->address * 2654435761U;
}

static gboolean same_node(gconstpointer left, gconstpointer right)
{
    const Node *a = left;
    const Node *b = right;
    return a->point == b->point && core_state_equal(&a->state, &b->state);
}

static Node *node_of(Graph *g, Point *point, const CoreState *state)
{
    const Node wanted = { .state = *state, .point = point };
    Node *node = g_hash_table_lookup(g->known_nodes, &wanted);
    if (!node) {
        node = ARENA_COPY(g->arena, Node, &wanted, 1);
        g_hash_table_add(g->known_nodes, node);
        g_ptr_array_add(g->nodes, node);
    }
    return node;
}

static bool spend(Graph *g, uint64_t work)
{
    g->work_left -= MIN(g->work_left, work);
    return g->work_left > 0;
}

static const void *intern(Graph *g, const void *bytes, size_t size)
{
    if (size == 0)
        return NULL;
    g_autoptr(GBytes) wanted = g_bytes_new_static(bytes, size);
    GBytes *kept = g_hash_table_lookup(g->interned, wanted);
    if (!kept) {
        kept = g_bytes_new(bytes, size);
        g_hash_table_add(g->interned, arena_adopt(g->arena, kept, (GDestroyNotify)g_bytes_unref));
    }
    return g_bytes_get_data(kept, NULL);
}

static const LeafAnswer *keep_answers(Graph *g, const Leaf *leaf)
{
    return leaf->answer_count == 0
               ? NULL
               : intern(g, &g_array_index(g->leaves->answers, LeafAnswer, leaf->first_answer),
                        leaf->answer_count * sizeof(LeafAnswer));
}

static void expand(Graph *g, Node *node, GArray *moves)
{
    Point *point = node->point;
    memcpy(g->leaves->allowed, point->allowed, sizeof point->allowed);
    g_array_set_size(moves, 0);
    for (guint w = 0; w < point->ways->len; w++) {
        const Way *way = &g_array_index(point->ways, Way, w);
        leaves_of_step(g->leaves, &node->state, &way->step);
        for (guint i = 0; i < g->leaves->items->len; i++) {
            const Leaf *leaf = leaves_at(g->leaves, i);
            const Move move = { way->next ? node_of(g, way->next, &leaf->state) : NULL,
                                keep_answers(g, leaf), leaf->cycles, (uint16_t)w,
                                (uint16_t)leaf->answer_count };
            g_array_append_val(moves, move);
            point->slowest[way->step.taken] = MAX(point->slowest[way->step.taken], leaf->cycles);
            g->longest_step = MAX(g->longest_step, leaf->cycles);
        }
    }
    node->moves = ARENA_COPY(g->arena, Move, moves->data, moves->len);
    node->move_count = moves->len;
    g_autofree uintptr_t *shape = g_new(uintptr_t, 2 * moves->len);
    for (guint i = 0; i < moves->len; i++) {
        shape[2 * i] = node->moves[i].way;
        shape[2 * i + 1] = (uintptr_t)node->moves[i].answers;
    }
    node->shape = intern(g, shape, 2 * moves->len * sizeof *shape);
    spend(g, moves->len);
}

static void add_states(Graph *g, Point *point, const GArray *states)
{
    for (guint i = 0; i < states->len; i++)
        node_of(g, point, &g_array_index(states, CoreState, i));
}

/* Those in which the analyzed code can be entered. An exception's entry leaves an idle core. */
static void add_first_states(Graph *g)
{
    const ModelRequest *request = g->request;
    const FlowResult *flow = request->flow;
    for (size_t e = request->is_handler; e < flow->edge_count; e++) {
        const FlowEdge *edge = &flow->edges[e];
        if (edge->to == FLOW_NONE || (e != 0 && edge->kind != FLOW_EDGE_OPAQUE))
            continue;
        const Insn *insn = flow->nodes[edge->to].block->insns;
        g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(CoreState));
        core_entry_states(request->core, NULL, insn->address, &g->leaves->code, states);
        add_states(g, point_of(g, insn),
                   e == 0 && request->start_states ? request->start_states : states);
    }
}

static void add_resumed_states(Graph *g, Point *point, const TrapExit *exits, size_t count)
{
    const uint32_t address = point->insn->address;
    const CoreState idle = core_idle_state(g->request->core, address);
    point->idle = node_of(g, point, &idle);
    for (const TrapExit *exit = exits; exit < exits + count && spend(g, 1); exit++) {
        leaves_of_step(g->leaves, &exit->state, &(CoreInsn){ exit->insn, address, true, false });
        g_autoptr(GArray) returned = g_array_copy(g->leaves->items);
        for (guint i = 0; i < returned->len; i++) {
            leaves_of_exception(g->leaves, &g_array_index(returned, Leaf, i).state,
                                (CoreException){ EXCEPTION_RETURN, address, false });
            for (guint k = 0; k < g->leaves->items->len; k++)
                node_of(g, point, &leaves_at(g->leaves, k)->state)->resumes = true;
        }
    }
}

/* ---- Pairs of runs ---- */

typedef struct {
    Graph *graph;
    Arena *arena;
    GHashTable *pairs;
    GQueue queue;
    int64_t most;
} Race;

static guint hash_pointers(const void *a, const void *b)
{
    return (guint)(((uintptr_t)a * 8191 + (uintptr_t)b) * 0x9e3779b97f4a7c15 >> 32);
}

static guint hash_pair(gconstpointer key)
{
    return hash_pointers(((const Pair *)key)->disturbed, ((const Pair *)key)->calm);
}

static gboolean same_pair(gconstpointer left, gconstpointer right)
{
    const Pair *a = left;
    const Pair *b = right;
    return a->disturbed == b->disturbed && a->calm == b->calm;
}

static void arrive(Race *race, const Node *disturbed, const Node *calm, int64_t behind)
{
    race->most = MAX(race->most, behind);
    if (disturbed == calm)
        return;
    const Pair wanted = { disturbed, calm, INT64_MIN, false };
    Pair *pair = g_hash_table_lookup(race->pairs, &wanted);
    if (!pair) {
        pair = ARENA_COPY(race->arena, Pair, &wanted, 1);
        g_hash_table_add(race->pairs, pair);
        spend(race->graph, 30);
    }
    if (behind <= pair->behind)
        return;
    pair->behind = behind;
    if (!pair->queued)
        g_queue_push_tail(&race->queue, pair);
    pair->queued = true;
}

static const LeafAnswer *find_answer(const Move *move, const Question *question, uint32_t skip)
{
    for (const LeafAnswer *answer = move->answers; answer < move->answers + move->answer_count;
         answer++)
        if (question->kind == ASK_UNCERTAIN ? answer->question.kind == ASK_UNCERTAIN && skip-- == 0
                                            : question_is_same(&answer->question, question))
            return answer;
    return NULL;
}

/* Whether the calm run can make its move when the disturbed one makes its own, with just one answer
 * of kind `flipped` differing, or none if that is ASK_UNCERTAIN. What only one of them asks may
 * have any answer. The calm run is ours to choose, so what is uncertain is the same or else
 * slowest. */
static bool go_together(const Move *disturbed, const Move *calm, QuestionKind flipped)
{
    uint32_t flips = 0;
    uint32_t uncertain = 0;
    for (const LeafAnswer *own = calm->answers; own < calm->answers + calm->answer_count; own++) {
        const Question *question = &own->question;
        const LeafAnswer *other = find_answer(disturbed, question, uncertain);
        if (question->kind == ASK_UNCERTAIN) {
            uncertain++;
            const bool alike = other && other->question.possible == question->possible;
            if (own->answer != (alike ? other->answer : g_bit_storage(question->possible) - 1))
                return false;
        } else if (other && other->answer != own->answer) {
            const QuestionKind kind = question->kind == ASK_STORE ? ASK_LOAD : question->kind;
            if (kind != flipped || ++flips > 1)
                return false;
        }
    }
    return flips == (flipped != ASK_UNCERTAIN);
}

/* The moves of two shapes that go together. */
typedef struct {
    const void *disturbed, *calm;
    QuestionKind flipped;
    GArray *moves; /* uint32_t: one of each in turn */
} Matching;

static guint hash_matching(gconstpointer key)
{
    const Matching *matching = key;
    return hash_pointers(matching->disturbed, matching->calm) + matching->flipped;
}

static gboolean same_matching(gconstpointer left, gconstpointer right)
{
    const Matching *a = left;
    const Matching *b = right;
    return a->disturbed == b->disturbed && a->calm == b->calm && a->flipped == b->flipped;
}

static const GArray *match_moves(Graph *g, const Node *disturbed, const Node *calm,
                                 QuestionKind flipped)
{
    Matching wanted = { disturbed->shape, calm->shape, flipped, NULL };
    const Matching *known = g_hash_table_lookup(g->matchings, &wanted);
    if (known)
        return known->moves;
    wanted.moves = arena_array(g->arena, sizeof(uint32_t));
    uint32_t first = 0;
    for (uint32_t a = 0; a < disturbed->move_count; a++) {
        const Move *move = &disturbed->moves[a];
        while (first < calm->move_count && calm->moves[first].way < move->way)
            first++;
        for (uint32_t b = first;
             b < calm->move_count && calm->moves[b].way == move->way && spend(g, 1); b++)
            if (go_together(move, &calm->moves[b], flipped))
                g_array_append_vals(wanted.moves, ((uint32_t[]){ a, b }), 2);
    }
    g_hash_table_add(g->matchings, ARENA_COPY(g->arena, Matching, &wanted, 1));
    return wanted.moves;
}

static void advance(Race *race, const Node *disturbed, const Node *calm, int64_t behind,
                    QuestionKind flipped)
{
    const GArray *moves = match_moves(race->graph, disturbed, calm, flipped);
    for (guint i = 0; i < moves->len && spend(race->graph, 1); i += 2) {
        const Move *a = &disturbed->moves[g_array_index(moves, uint32_t, i)];
        const Move *b = &calm->moves[g_array_index(moves, uint32_t, i + 1)];
        arrive(race, a->next, b->next, behind + a->cycles - b->cycles);
    }
}

typedef enum { FROM_TRAP_TO_IDLE, FROM_IDLE, FROM_FETCH, FROM_DATA } Disturbance;

/* COUNT_UNBOUNDED if the runs drift apart, or the budget ends first. */
static uint64_t most_behind(Graph *g, Disturbance disturbance)
{
    g_autoptr(Arena) arena = arena_new();
    Race race = { g, arena, arena_hash_table(arena, hash_pair, same_pair), G_QUEUE_INIT, 0 };
    for (guint i = 0; i < g->nodes->len; i++) {
        const Node *node = g_ptr_array_index(g->nodes, i);
        if (disturbance == FROM_TRAP_TO_IDLE && node->resumes)
            arrive(&race, node, node->point->idle, 0);
        else if (disturbance == FROM_IDLE)
            arrive(&race, node->point->idle, node, 0);
        else if (disturbance >= FROM_FETCH)
            advance(&race, node, node, 0, disturbance == FROM_FETCH ? ASK_FETCH : ASK_LOAD);
    }
    const int64_t limit = (int64_t)MOST_STEPS_APART * g->longest_step;
    while (!g_queue_is_empty(&race.queue) && race.most <= limit && g->work_left > 0) {
        Pair *pair = g_queue_pop_head(&race.queue);
        pair->queued = false;
        advance(&race, pair->disturbed, pair->calm, pair->behind, ASK_UNCERTAIN);
    }
    g_queue_clear(&race.queue);
    return race.most <= limit && g->work_left > 0 ? (uint64_t)race.most : COUNT_UNBOUNDED;
}

/* ---- The result ---- */

static const uint64_t *slowest_blocks(Arena *arena, Graph *g)
{
    const FlowResult *flow = g->request->flow;
    uint64_t *cycles = ARENA_NEW(arena, uint64_t, flow->edge_count);
    for (size_t e = 1; e < flow->edge_count; e++) {
        const FlowEdge *edge = &flow->edges[e];
        const CfgBlock *block = flow->nodes[edge->from].block;
        cycles[e] = edge->kind == FLOW_EDGE_OPAQUE ? edge->opaque_max : 0;
        for (uint32_t i = 0; i < block->insn_count; i++) {
            const bool taken = edge->taken && i + 1 == block->insn_count;
            cycles[e] = count_add(cycles[e], point_of(g, &block->insns[i])->slowest[taken]);
        }
    }
    return cycles;
}

Divergence divergence_analyze(Arena *arena, const ModelRequest *request, const PipeModel *pipeline,
                              const TrapExit *exits, size_t exit_count)
{
    g_autoptr(Arena) scratch = arena_new();
    const uint64_t effort = MAX(request->effort, 1);
    Graph g = {
        .arena = scratch,
        .request = request,
        .leaves = leaves_new(scratch, request->core, request->image),
        .points = arena_hash_table(scratch, g_int64_hash, g_int64_equal),
        .known_nodes = arena_hash_table(scratch, hash_node, same_node),
        .interned = arena_hash_table(scratch, g_bytes_hash, g_bytes_equal),
        .matchings = arena_hash_table(scratch, hash_matching, same_matching),
        .point_list = arena_ptr_array(scratch),
        .nodes = arena_ptr_array(scratch),
        .work_left = STEP_BUDGET * effort,
    };
    add_points(&g, &pipeline->table);
    add_first_states(&g);
    for (guint i = 0; i < g.point_list->len; i++)
        add_resumed_states(&g, g_ptr_array_index(g.point_list, i), exits, exit_count);
    GArray *moves = arena_array(scratch, sizeof(Move));
    GArray *own_exits = g_array_new(FALSE, FALSE, sizeof(TrapExit));
    for (guint i = 0; i < g.nodes->len && g.work_left > 0; i++) {
        Node *node = g_ptr_array_index(g.nodes, i);
        expand(&g, node, moves);
        if (node->point->insn->control == CONTROL_RETURN_FROM_TRAP)
            g_array_append_vals(own_exits, &(TrapExit){ node->point->insn, node->state }, 1);
    }
    Divergence result = { .explored = g.work_left > 0, .longest_step = g.longest_step };
    result.exits = arena_take_array(arena, own_exits, &result.exit_count);
    if (!result.explored)
        return result;
    result.slowest_blocks = slowest_blocks(arena, &g);

    g.work_left = PAIR_BUDGET * effort;
    result.restart_cycles =
        count_add(most_behind(&g, FROM_TRAP_TO_IDLE), most_behind(&g, FROM_IDLE));
    result.converges = result.restart_cycles != COUNT_UNBOUNDED;
    for (Port port = 0; port < PORT_COUNT && result.converges; port++) {
        if (core_target(request->core)->cache_levels[port] > 0)
            result.reload_cycles[port] =
                most_behind(&g, port == PORT_CODE ? FROM_FETCH : FROM_DATA);
        result.converges = result.reload_cycles[port] != COUNT_UNBOUNDED;
    }
    return result;
}
