#include "flow/graph/graph.h"

#include "flow/data.h"
#include "flow/graph/path_graph.h"

/* One root's log, and what has become of its items. */
typedef struct {
    const LogRoot *root;
    const Log *log;
    uint32_t index; /* among the roots that are used, or FLOW_NONE */
    bool *step_is_live;
    uint32_t *visit_number; /* live visits before each, from the start of root 0; and one more */
    uint32_t *fold_number;
    uint32_t *edge_of_link;
    GArray *exits; /* FlowEdges by which it returns, to nowhere yet */
} Part;

typedef struct {
    uint32_t from, to, call, kind_and_taken;
} EdgeKey;

typedef struct {
    Arena *arena, *scratch;
    const Exploration *exploration;
    Part *parts;
    GPtrArray *used; /* Part */

    uint32_t *context_number;
    uint32_t **node_of_block; /* by new context */
    GArray *contexts, *logged_contexts, *nodes, *edges, *call_of_edge, *root_of_edge;
    GHashTable *edge_index;
    Graph graph;
} Builder;

/* ---- What lies on a path to a return ---- */

static bool has_exit(const Log *log)
{
    for (uint32_t l = 0; l < log_count(log, LOG_LINKS); l++)
        if (LOG_LINK(log, l)->to == LOG_EXIT)
            return true;
    return false;
}

static bool is_live(const Part *part, const LogLink *link)
{
    return link->to == LOG_EXIT || (link->to != FLOW_NONE && part->step_is_live[link->to]);
}

static void mark_live_steps(Builder *b, Part *part, const bool *root_returns)
{
    const Log *log = part->log;
    part->step_is_live = ARENA_NEW(b->scratch, bool, log_count(log, LOG_STEPS));
    for (uint32_t l = 0; l < log_count(log, LOG_LINKS); l++)
        if (LOG_LINK(log, l)->through_root != FLOW_NONE &&
            !root_returns[LOG_LINK(log, l)->through_root])
            LOG_LINK(log, l)->to = FLOW_NONE;
    /* Links are logged nearly in order, so that only a fold's back edges need another sweep. */
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t l = log_count(log, LOG_LINKS); l-- > 0;) {
            const LogLink *link = LOG_LINK(log, l);
            if (link->from != FLOW_NONE && !part->step_is_live[link->from] && is_live(part, link))
                changed = part->step_is_live[link->from] = true;
        }
    }
}

static void use_part(Builder *b, uint32_t root)
{
    if (b->parts[root].index == FLOW_NONE) {
        b->parts[root].index = b->used->len;
        g_ptr_array_add(b->used, &b->parts[root]);
    }
}

static uint32_t number_visits(Builder *b, Part *part, uint32_t next)
{
    const Log *log = part->log;
    uint32_t count = log_count(log, LOG_VISITS);
    part->visit_number = ARENA_NEW(b->scratch, uint32_t, count + 1);
    for (uint32_t s = 0; s < log_count(log, LOG_STEPS); s++)
        part->visit_number[LOG_STEP_VISIT(log, s) + 1] |= part->step_is_live[s];
    part->visit_number[0] = next;
    for (uint32_t v = 0; v < count; v++)
        part->visit_number[v + 1] += part->visit_number[v];
    return part->visit_number[count];
}

static bool visit_is_live(const Part *part, uint32_t visit)
{
    return part->visit_number[visit + 1] > part->visit_number[visit];
}

static uint32_t find_live_parts(Builder *b)
{
    size_t count = b->exploration->root_count;
    bool *root_returns = ARENA_NEW(b->scratch, bool, count);
    b->parts = ARENA_NEW(b->scratch, Part, count);
    for (size_t r = 0; r < count; r++) {
        const LogRoot *root = &b->exploration->roots[r];
        b->parts[r] = (Part){ .root = root, .log = root->log, .index = FLOW_NONE };
        root_returns[r] = has_exit(root->log);
    }
    uint32_t visits = 0;
    use_part(b, 0);
    for (guint u = 0; u < b->used->len; u++) {
        Part *part = g_ptr_array_index(b->used, u);
        mark_live_steps(b, part, root_returns);
        visits = number_visits(b, part, visits);
        for (uint32_t l = 0; l < log_count(part->log, LOG_LINKS); l++) {
            const LogLink *link = LOG_LINK(part->log, l);
            if (link->through_root != FLOW_NONE && is_live(part, link))
                use_part(b, link->through_root);
        }
    }
    return visits;
}

/* ---- Nodes ---- */

static FlowNode *node_at(const Builder *b, uint32_t index)
{
    return &g_array_index(b->nodes, FlowNode, index);
}

static FlowContext *context_at(const Builder *b, uint32_t index)
{
    return &g_array_index(b->contexts, FlowContext, index);
}

static uint32_t *node_slot(Builder *b, const LogVisit *visit)
{
    const LogContext *logged = &b->exploration->contexts[visit->context];
    uint32_t *number = &b->context_number[visit->context];
    if (*number == FLOW_NONE) {
        *number = b->contexts->len;
        FlowContext context = { logged->function, FLOW_NONE, FLOW_NONE, 0, logged->shared };
        g_array_append_val(b->contexts, context);
        g_array_append_val(b->logged_contexts, visit->context);
        b->node_of_block[*number] = ARENA_NEW(b->scratch, uint32_t, logged->function->block_count);
    }
    return &b->node_of_block[*number][visit->block - logged->function->blocks];
}

static void number_nodes(Builder *b)
{
    for (guint c = 0; c < b->contexts->len; c++) {
        const CfgFunction *function = context_at(b, c)->function;
        GHashTable *registers =
            b->exploration->contexts[g_array_index(b->logged_contexts, uint32_t, c)].registers;
        for (uint32_t i = 0; i < function->block_count; i++) {
            if (!b->node_of_block[c][i])
                continue;
            b->node_of_block[c][i] = b->nodes->len;
            FlowNode node = { .context = c, .block = &function->blocks[i] };
            node.registers = registers ? g_hash_table_lookup(registers, node.block) : NULL;
            g_array_append_val(b->nodes, node);
        }
    }
}

static void join_data(Arena *arena, FlowNode *node, const FlowData *data)
{
    const CfgBlock *block = node->block;
    if (!node->data.accesses) {
        node->data.accesses = ARENA_NEW(arena, FlowAccess, block->access_count);
        node->data.operands = ARENA_COPY(arena, FlowOperands, data->operands, block->timed_count);
    }
    FlowAccess *accesses = (FlowAccess *)node->data.accesses;
    FlowOperands *operands = (FlowOperands *)node->data.operands;
    for (uint32_t i = 0; i < block->access_count; i++) {
        if (!accesses[i].reached)
            accesses[i].address = data->accesses[i].address;
        flow_access_join(&accesses[i], &data->accesses[i]);
    }
    for (uint32_t i = 0; i < block->timed_count; i++)
        for (int side = 0; side < 2; side++)
            if (!range_includes(operands[i].values[side], data->operands[i].values[side]))
                operands[i].values[side] =
                    range_join(operands[i].values[side], data->operands[i].values[side]);
    node->data.may_run |= data->may_run;
    node->data.may_skip |= data->may_skip;
}

static void number_folds(Builder *b, Part *part, GArray *folds)
{
    part->fold_number = ARENA_NEW(b->scratch, uint32_t, log_count(part->log, LOG_FOLDS));
    for (uint32_t f = 0; f < log_count(part->log, LOG_FOLDS); f++) {
        const LogFold *logged = LOG_FOLD(part->log, f);
        part->fold_number[f] = folds->len;
        VisitFold fold = {
            .first = part->visit_number[logged->first],
            .end = part->visit_number[logged->end],
            .parent = logged->parent == FLOW_NONE ? FLOW_NONE : part->fold_number[logged->parent],
            .min = logged->min,
            .max = logged->max,
        };
        if (fold.first < fold.end)
            g_array_append_val(folds, fold);
    }
}

static void make_visits(Builder *b, const Part *part)
{
    for (uint32_t v = 0; v < log_count(part->log, LOG_VISITS); v++) {
        const LogVisit *logged = LOG_VISIT(part->log, v);
        if (!visit_is_live(part, v))
            continue;
        Visit *visit = &b->graph.visits[part->visit_number[v]];
        *visit = (Visit){
            .node = *node_slot(b, logged),
            .fold = logged->fold == FLOW_NONE ? FLOW_NONE : part->fold_number[logged->fold],
            .data = { LOG_ACCESS(part->log, logged->first_access),
                      LOG_OPERANDS(part->log, logged->first_operand), logged->may_run,
                      logged->may_skip },
        };
        b->graph.logged_visits[part->visit_number[v]] = logged;
        join_data(b->arena, node_at(b, visit->node), &visit->data);
    }
}

/* ---- Edges ---- */

static guint hash_edge(gconstpointer key)
{
    const EdgeKey *edge = key;
    return (edge->from * 0x9e3779b1U + edge->to) * 31 + edge->call;
}

static gboolean same_edge(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(EdgeKey)) == 0;
}

static uint32_t find_edge(Builder *b, FlowEdge edge, uint32_t call)
{
    EdgeKey key = { edge.from, edge.to, call, (uint32_t)edge.kind << 1 | edge.taken };
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(b->edge_index, &key)) - 1;
    if (index != FLOW_NONE) {
        FlowEdge *known = &g_array_index(b->edges, FlowEdge, index);
        known->opaque_min = MIN(known->opaque_min, edge.opaque_min);
        known->opaque_max = MAX(known->opaque_max, edge.opaque_max);
        return index;
    }
    const uint32_t none = FLOW_NONE;
    g_array_append_val(b->edges, edge);
    g_array_append_val(b->call_of_edge, call);
    g_array_append_val(b->root_of_edge, none);
    g_hash_table_insert(b->edge_index, ARENA_COPY(b->scratch, EdgeKey, &key, 1),
                        GUINT_TO_POINTER(b->edges->len));
    if (edge.kind == FLOW_EDGE_CALL && edge.from != FLOW_NONE) {
        FlowContext *callee = context_at(b, node_at(b, edge.to)->context);
        if (callee->parent == FLOW_NONE &&
            node_at(b, edge.to)->context > node_at(b, edge.from)->context) {
            callee->parent = node_at(b, edge.from)->context;
            callee->call_site = cfg_last_insn(node_at(b, edge.from)->block)->address;
        }
    }
    return b->edges->len - 1;
}

static uint32_t visit_of_step(const Part *part, uint32_t step)
{
    return step >= LOG_EXIT ? FLOW_NONE : part->visit_number[LOG_STEP_VISIT(part->log, step)];
}

static uint32_t node_of_visit(const Builder *b, uint32_t visit)
{
    return visit == FLOW_NONE ? FLOW_NONE : b->graph.visits[visit].node;
}

static FlowEdge edge_of(const Builder *b, const Part *part, const LogLink *link)
{
    FlowEdge edge = { node_of_visit(b, visit_of_step(part, link->from)),
                      node_of_visit(b, visit_of_step(part, link->to)),
                      link->kind,
                      link->taken,
                      0,
                      0 };
    if (link->kind == FLOW_EDGE_OPAQUE) {
        edge.opaque_min = LOG_COST(part->log, link->cost)->min;
        edge.opaque_max = LOG_COST(part->log, link->cost)->max;
    }
    return edge;
}

static bool add_exit(Part *part, FlowEdge exit)
{
    for (guint i = 0; i < part->exits->len; i++) {
        FlowEdge *known = &g_array_index(part->exits, FlowEdge, i);
        if (known->from == exit.from && known->kind == exit.kind &&
            known->opaque_min == exit.opaque_min && known->opaque_max == exit.opaque_max)
            return false;
    }
    g_array_append_val(part->exits, exit);
    return true;
}

/* A root returns from its own nodes, and from those of the roots that it calls last. */
static void find_exits(Builder *b)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (guint u = b->used->len; u-- > 1;) {
            Part *part = g_ptr_array_index(b->used, u);
            for (uint32_t l = 0; l < log_count(part->log, LOG_LINKS); l++) {
                const LogLink *link = LOG_LINK(part->log, l);
                const Part *callee =
                    link->through_root == FLOW_NONE ? NULL : &b->parts[link->through_root];
                if (link->to == LOG_EXIT && !callee)
                    changed |= add_exit(part, edge_of(b, part, link));
                for (guint i = 0; link->to == LOG_EXIT && callee && i < callee->exits->len; i++)
                    changed |= add_exit(part, g_array_index(callee->exits, FlowEdge, i));
            }
        }
    }
}

static uint32_t make_edge(Builder *b, const Part *part, const LogLink *link)
{
    FlowEdge edge = edge_of(b, part, link);
    uint32_t call =
        link->call == FLOW_NONE ? FLOW_NONE : node_of_visit(b, part->visit_number[link->call]);
    bool leaves_shared_root = part->index != 0 && link->to == LOG_EXIT;
    if (link->through_root == FLOW_NONE)
        return leaves_shared_root ? FLOW_NONE : find_edge(b, edge, call);

    const Part *callee = &b->parts[link->through_root];
    for (guint i = 0; !leaves_shared_root && i < callee->exits->len; i++) {
        FlowEdge exit = g_array_index(callee->exits, FlowEdge, i);
        exit.to = edge.to;
        find_edge(b, exit, call);
    }
    edge.to = node_of_visit(b, callee->visit_number[0]);
    uint32_t index = find_edge(b, edge, FLOW_NONE);
    g_array_index(b->root_of_edge, uint32_t, index) = callee->index;
    return index;
}

static void add_visit_edge(Visit *visit, VisitEdge edge)
{
    VisitEdge *edges = (VisitEdge *)visit->edges;
    for (uint32_t i = 0; i < visit->edge_count; i++)
        if (edges[i].to == edge.to && edges[i].edge == edge.edge)
            return;
    edges[visit->edge_count++] = edge;
}

static void make_edges(Builder *b, Part *part)
{
    const Log *log = part->log;
    uint32_t links = log_count(log, LOG_LINKS);
    uint32_t room = 0;
    for (uint32_t l = 0; l < links; l++) {
        if (LOG_LINK(log, l)->from != FLOW_NONE && is_live(part, LOG_LINK(log, l))) {
            b->graph.visits[visit_of_step(part, LOG_LINK(log, l)->from)].edge_count++;
            room++;
        }
    }
    VisitEdge *edges = ARENA_NEW(b->arena, VisitEdge, room);
    for (uint32_t v = part->visit_number[0]; v < part->visit_number[log_count(log, LOG_VISITS)];
         v++) {
        b->graph.visits[v].edges = edges;
        edges += b->graph.visits[v].edge_count;
        b->graph.visits[v].edge_count = 0;
    }
    part->edge_of_link = ARENA_NEW(b->scratch, uint32_t, links);
    for (uint32_t l = 0; l < links; l++) {
        const LogLink *link = LOG_LINK(log, l);
        part->edge_of_link[l] = FLOW_NONE;
        if (link->from == FLOW_NONE || !is_live(part, link))
            continue;
        part->edge_of_link[l] = make_edge(b, part, link);
        add_visit_edge(&b->graph.visits[visit_of_step(part, link->from)],
                       (VisitEdge){ visit_of_step(part, link->to), part->edge_of_link[l],
                                    link->through_root == FLOW_NONE
                                        ? FLOW_NONE
                                        : b->parts[link->through_root].index });
    }
}

static void list_edges_at_nodes(Builder *b)
{
    const FlowEdge *edges = (const FlowEdge *)b->edges->data;
    for (guint e = 0; e < b->edges->len; e++) {
        if (edges[e].from != FLOW_NONE)
            node_at(b, edges[e].from)->out_count++;
        if (edges[e].to != FLOW_NONE)
            node_at(b, edges[e].to)->in_count++;
    }
    uint32_t *room = ARENA_NEW(b->arena, uint32_t, 2 * (size_t)b->edges->len);
    for (guint n = 0; n < b->nodes->len; n++) {
        FlowNode *node = node_at(b, n);
        node->out_edges = room;
        node->in_edges = room + node->out_count;
        room += node->out_count + node->in_count;
        node->out_count = node->in_count = 0;
    }
    for (guint e = 0; e < b->edges->len; e++) {
        FlowNode *from = edges[e].from == FLOW_NONE ? NULL : node_at(b, edges[e].from);
        FlowNode *to = edges[e].to == FLOW_NONE ? NULL : node_at(b, edges[e].to);
        if (from)
            ((uint32_t *)from->out_edges)[from->out_count++] = e;
        if (to)
            ((uint32_t *)to->in_edges)[to->in_count++] = e;
    }
}

/* ---- The whole ---- */

static void list_episodes(Builder *b, const Part *part, uint32_t *const *loop_scopes,
                          GArray *episodes)
{
    uint32_t *numbers = ARENA_NEW(b->scratch, uint32_t, log_count(part->log, LOG_EPISODES));
    for (uint32_t e = 0; e < log_count(part->log, LOG_EPISODES); e++) {
        const LogEpisode *logged = LOG_EPISODE(part->log, e);
        Episode episode = { logged,
                            logged->parent == FLOW_NONE ? FLOW_NONE : numbers[logged->parent],
                            0,
                            part->index,
                            part->visit_number[logged->first_visit],
                            part->visit_number[logged->end_visit] };
        if (episode.first == episode.end)
            continue;
        uint32_t context = b->context_number[logged->context];
        const FlowContext *owner = &b->graph.flow->contexts[context];
        episode.scope = logged->loop ? loop_scopes[context][logged->loop - owner->function->loops]
                                     : owner->scope;
        if (episode.scope == FLOW_NONE)
            continue;
        numbers[e] = episodes->len;
        g_array_append_val(episodes, episode);
    }
}

static void make_nodes_and_visits(Builder *b, FlowResult *flow)
{
    b->context_number = ARENA_NEW(b->scratch, uint32_t, b->exploration->context_count);
    memset(b->context_number, 0xff, b->exploration->context_count * sizeof(uint32_t));
    b->node_of_block = ARENA_NEW(b->scratch, uint32_t *, b->exploration->context_count);
    GArray *folds = g_array_new(FALSE, FALSE, sizeof(VisitFold));
    for (guint u = 0; u < b->used->len; u++) {
        Part *part = g_ptr_array_index(b->used, u);
        part->exits = arena_adopt(b->scratch, g_array_new(FALSE, FALSE, sizeof(FlowEdge)),
                                  (GDestroyNotify)g_array_unref);
        for (uint32_t v = 0; v < log_count(part->log, LOG_VISITS); v++)
            if (visit_is_live(part, v))
                *node_slot(b, LOG_VISIT(part->log, v)) = 1;
        number_folds(b, part, folds);
    }
    flow->folds = arena_take_array(b->arena, folds, &flow->fold_count);
    number_nodes(b);
    flow->visits = b->graph.visits = ARENA_NEW(b->arena, Visit, flow->visit_count);
    b->graph.logged_visits = ARENA_NEW(b->arena, const LogVisit *, flow->visit_count);
    for (guint u = 0; u < b->used->len; u++)
        make_visits(b, g_ptr_array_index(b->used, u));
}

static void finish(Builder *b, FlowResult *flow)
{
    uint32_t *root_of_context = ARENA_NEW(b->arena, uint32_t, b->contexts->len);
    for (guint c = 0; c < b->contexts->len; c++)
        root_of_context[c] =
            b->parts[b->exploration->contexts[g_array_index(b->logged_contexts, uint32_t, c)].root]
                .index;
    b->graph.root_of_context = root_of_context;
    FlowNode *nodes = arena_take_array(b->arena, b->nodes, &flow->node_count);
    FlowContext *contexts = arena_take_array(b->arena, b->contexts, &flow->context_count);
    flow->nodes = nodes;
    flow->contexts = contexts;
    flow->edges = arena_take_array(b->arena, b->edges, &flow->edge_count);
    b->graph.call_of_edge = arena_take_array(b->arena, b->call_of_edge, NULL);
    b->graph.root_of_edge = arena_take_array(b->arena, b->root_of_edge, NULL);
    uint32_t *const *loop_scopes = graph_find_scopes(b->arena, &b->graph, nodes, contexts);

    VisitRoot *roots = ARENA_NEW(b->arena, VisitRoot, b->used->len);
    b->graph.logged_roots = ARENA_NEW(b->arena, const LogRoot *, b->used->len);
    GArray *episodes = g_array_new(FALSE, FALSE, sizeof(Episode));
    for (guint u = 0; u < b->used->len; u++) {
        const Part *part = g_ptr_array_index(b->used, u);
        roots[u] = (VisitRoot){ b->context_number[part->root->context], part->visit_number[0],
                                part->visit_number[log_count(part->log, LOG_VISITS)] };
        b->graph.logged_roots[u] = part->root;
        list_episodes(b, part, loop_scopes, episodes);
    }
    flow->roots = roots;
    flow->root_count = b->used->len;
    b->graph.episodes = arena_take_array(b->arena, episodes, &b->graph.episode_count);
    for (VisitFold *fold = (VisitFold *)flow->folds; fold < flow->folds + flow->fold_count; fold++)
        fold->loop = flow->scopes[nodes[flow->visits[fold->first].node].scope].loop;
    graph_count_runs(&b->graph);
    if (b->exploration->kept_apart)
        flow->paths =
            path_graph_new(b->arena, b->parts[0].log, b->parts[0].edge_of_link, &b->graph);
}

Graph graph_build(Arena *arena, const Exploration *exploration)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    g_autoptr(GHashTable) edge_index = g_hash_table_new(hash_edge, same_edge);
    g_autoptr(GArray) logged_contexts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Builder b = { arena,
                  scratch,
                  exploration,
                  .used = used,
                  .logged_contexts = logged_contexts,
                  .edge_index = edge_index };
    uint32_t visit_count = find_live_parts(&b);
    if (visit_count == 0)
        return b.graph;

    FlowResult *flow = b.graph.flow = ARENA_NEW(arena, FlowResult, 1);
    flow->visit_count = visit_count;
    b.contexts = g_array_new(FALSE, FALSE, sizeof(FlowContext));
    b.nodes = g_array_new(FALSE, FALSE, sizeof(FlowNode));
    b.edges = g_array_new(FALSE, FALSE, sizeof(FlowEdge));
    b.call_of_edge = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    b.root_of_edge = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    make_nodes_and_visits(&b, flow);
    find_edge(&b, (FlowEdge){ FLOW_NONE, 0, FLOW_EDGE_CALL, true, 0, 0 }, FLOW_NONE);
    g_array_index(b.root_of_edge, uint32_t, 0) = 0;
    find_exits(&b);
    for (guint u = 0; u < used->len; u++)
        make_edges(&b, g_ptr_array_index(used, u));
    list_edges_at_nodes(&b);
    finish(&b, flow);
    return b.graph;
}
