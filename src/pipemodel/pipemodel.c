#include "pipemodel/pipemodel.h"

#include "image/source.h"
#include "pipemodel/facts.h"
#include "pipemodel/reach.h"
#include "pipemodel/rows.h"

/* Beyond these, the states at the start of a block are taken as one. That keeps the ILP small, and
 * loses only the link between how the block was reached and what it then takes. */
enum { MAX_STATES_APART = 256, MAX_START_NODES = 400000 };

typedef struct {
    Explorer *explorer;
    const FlowResult *flow;
    Reach reach;
    const BlockGraph **graphs; /* by flow node */
    uint32_t *first_node;      /* likewise */
    GArray *nodes, *edges;
    PipeCycles *block_cycles;
    RowMaker *rows;
    GArray *pieces, *states, *paths; /* scratch */
} Assembly;

static uint64_t most_states_apart(const Assembly *assembly)
{
    const uint64_t effort = MAX(assembly->explorer->request->effort, 1);
    uint64_t limit = MAX_STATES_APART * effort;
    for (; limit > 1; limit /= 2) {
        uint64_t total = 0;
        for (size_t n = 0; n < assembly->flow->node_count; n++)
            total += assembly->reach.states[n]->len <= limit ? assembly->reach.states[n]->len : 1;
        if (total <= MAX_START_NODES * effort)
            break;
    }
    return limit;
}

static void add_nodes(Assembly *assembly, BlockTimer *timer)
{
    const uint64_t limit = most_states_apart(assembly);
    for (uint32_t n = 0; n < assembly->flow->node_count; n++) {
        const GArray *states = assembly->reach.states[n];
        const BlockGraph *graph = block_graph(timer, n, states, states->len > limit);
        if (assembly->explorer->steps_left == 0) {
            assembly->reach.stuck = n;
            return;
        }
        assembly->graphs[n] = graph;
        assembly->first_node[n] = assembly->nodes->len;
        for (size_t i = 0; i < graph->start_count + graph->inner_count; i++) {
            const PipeNode node = { n, i < graph->start_count
                                           ? 0
                                           : graph->inner_insns[i - graph->start_count] };
            g_array_append_val(assembly->nodes, node);
        }
    }
}

static uint32_t start_node(const Assembly *assembly, uint32_t node, StateId state)
{
    guint index = 0;
    if (assembly->graphs[node]->start_count > 1 &&
        !states_find(assembly->reach.states[node], state, &index))
        g_assert_not_reached();
    return assembly->first_node[node] + index;
}

/* From here on, a piece's ends are nodes of the whole graph and its exit is a flow edge. */
static void place_piece(Assembly *assembly, uint32_t node, Piece piece)
{
    const FlowResult *flow = assembly->flow;
    StateId *to = &piece.outcome.state;
    piece.from += assembly->first_node[node];
    piece.exit = piece.exit == FLOW_NONE ? FLOW_NONE : flow->nodes[node].out_edges[piece.exit];
    const FlowEdge *edge = piece.exit == FLOW_NONE ? NULL : &flow->edges[piece.exit];
    if (edge && edge->kind == FLOW_EDGE_OPAQUE) {
        PipeCycles *cycles = &piece.outcome.cost.cycles;
        *cycles = (PipeCycles){ count_add(cycles->min, edge->opaque_min),
                                count_add(cycles->max, edge->opaque_max) };
    }
    if (!edge) {
        *to += assembly->first_node[node];
    } else if (edge->to == FLOW_NONE) {
        *to = PIPE_NONE;
    } else if (edge->kind != FLOW_EDGE_OPAQUE) {
        *to = start_node(assembly, edge->to, *to);
    } else {
        reach_after_anything(assembly->explorer, edge->to, assembly->states);
        for (guint i = 0; i < assembly->states->len; i++) {
            *to = start_node(assembly, edge->to, g_array_index(assembly->states, StateId, i));
            g_array_append_val(assembly->pieces, piece);
        }
        return;
    }
    g_array_append_val(assembly->pieces, piece);
}

static void add_placed_pieces(Assembly *assembly, uint32_t node)
{
    pieces_merge(assembly->pieces);
    for (guint i = 0; i < assembly->pieces->len; i++) {
        const Piece *piece = &g_array_index(assembly->pieces, Piece, i);
        const Cost *cost = &piece->outcome.cost;
        PipeEdge edge = { piece->from, piece->outcome.state, piece->exit,
                          .min_cycles = cost->cycles.min, .max_cycles = cost->cycles.max };
        memcpy(edge.tallies, cost->tallies, sizeof edge.tallies);
        rows_add_edge(assembly->rows, assembly->edges->len, node, piece->outcome.marks);
        g_array_append_val(assembly->edges, edge);
    }
    g_array_set_size(assembly->pieces, 0);
}

static void widen(PipeCycles *cycles, PipeCycles before, const PipeEdge *edge)
{
    cycles->min = MIN(cycles->min, count_add(before.min, edge->min_cycles));
    cycles->max = MAX(cycles->max, count_add(before.max, edge->max_cycles));
}

/* The shortest and longest paths through the block whose edges start at `first_edge`. */
static void measure_block(Assembly *assembly, uint32_t node, guint first_edge)
{
    const BlockGraph *graph = assembly->graphs[node];
    const uint32_t first = assembly->first_node[node];
    g_array_set_size(assembly->paths, (guint)(graph->start_count + graph->inner_count));
    for (guint i = 0; i < assembly->paths->len; i++)
        g_array_index(assembly->paths, PipeCycles, i) =
            (PipeCycles){ i < graph->start_count ? 0 : UINT64_MAX, 0 };
    for (guint e = first_edge; e < assembly->edges->len; e++) {
        const PipeEdge *edge = &g_array_index(assembly->edges, PipeEdge, e);
        widen(edge->flow_edge == FLOW_NONE
                  ? &g_array_index(assembly->paths, PipeCycles, edge->to - first)
                  : &assembly->block_cycles[edge->flow_edge],
              g_array_index(assembly->paths, PipeCycles, edge->from - first), edge);
    }
}

static void add_edges(Assembly *assembly)
{
    for (size_t e = 0; e < assembly->flow->edge_count; e++)
        assembly->block_cycles[e].min = UINT64_MAX;
    for (guint i = 0; i < assembly->reach.starts->len; i++) {
        Piece start = { PIPE_NONE, 0, g_array_index(assembly->reach.starts, Outcome, i) };
        start.outcome.state = start_node(assembly, 0, start.outcome.state);
        g_array_append_val(assembly->pieces, start);
    }
    add_placed_pieces(assembly, 0);
    for (guint e = 0; e < assembly->edges->len; e++)
        widen(assembly->block_cycles, (PipeCycles){ 0 },
              &g_array_index(assembly->edges, PipeEdge, e));

    for (uint32_t n = 0; n < assembly->flow->node_count; n++) {
        const guint first_edge = assembly->edges->len;
        for (size_t i = 0; i < assembly->graphs[n]->piece_count; i++)
            place_piece(assembly, n, assembly->graphs[n]->pieces[i]);
        add_placed_pieces(assembly, n);
        measure_block(assembly, n, first_edge);
    }
}

static const Insn *find_unmeasured(const ModelRequest *request)
{
    for (size_t n = 0; n < request->flow->node_count; n++) {
        const CfgBlock *block = request->flow->nodes[n].block;
        for (uint32_t i = 0; i < block->insn_count; i++)
            if (!core_is_measured(request->core, &block->insns[i]))
                return &block->insns[i];
    }
    return NULL;
}

static const FlowAssumption *entry_assumption(const Explorer *explorer)
{
    static const FlowAssumption from_callers = {
        "pipeline-from-call-sites",
        "The pipeline starts in any state that one of the entry's calls in the ELF can leave."
    };
    static const FlowAssumption from_anywhere = {
        "pipeline-from-any-call",
        "The pipeline starts in any state that any kind of call can leave."
    };
    static const FlowAssumption from_exception = {
        "pipeline-from-exception",
        "The entry is an exception handler: the times of entering and leaving it are included."
    };
    if (explorer->request->is_handler)
        return &from_exception;
    return explorer->steps.caller_count > 0 ? &from_callers : &from_anywhere;
}

static void list_assumptions(Arena *arena, const Explorer *explorer, PipeModel *model)
{
    static const FlowAssumption stack = { "stack-in-memory",
                                          "The stack is in RAM, not in ROM or among devices." };
    const ModelRequest *request = explorer->request;
    FlowAssumption *list = ARENA_NEW(arena, FlowAssumption, 2);
    list[model->assumption_count++] = *entry_assumption(explorer);
    if (core_target(request->core)->region_class_count > 1 && !request->flow->callers.sp_known)
        list[model->assumption_count++] = stack;
    model->assumptions = list;
}

static void refuse(const ModelRequest *request, uint32_t node, Arena *scratch, Diag *diag)
{
    const uint32_t address = request->flow->nodes[node].block->address;
    diag_add(diag, DIAG_NO_BOUND, image_diag_place(request->image, address),
             "raise the effort, or state the addresses that loads and stores here may reach",
             "the core of %s reaches more timing states at %s than the analysis may follow",
             core_target(request->core)->name,
             image_address_name(request->image, scratch, address));
}

const PipeModel *pipemodel_analyze(Arena *arena, const ModelRequest *request,
                                   const CacheModel *caches, Diag *diag)
{
    const FlowResult *flow = request->flow;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(PipeNode));
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(StateId));
    g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(PipeCycles));
    PipeModel *model = ARENA_NEW(arena, PipeModel, 1);
    model->table = facts_gather(arena, request);
    Explorer explorer = explorer_new(scratch, request, &caches->table, &model->table);
    BlockTimer *timer = block_timer_new(&explorer);
    Assembly assembly = {
        .explorer = &explorer,
        .flow = flow,
        .reach = reach_states(&explorer, timer),
        .graphs = ARENA_NEW(scratch, const BlockGraph *, flow->node_count),
        .first_node = ARENA_NEW(scratch, uint32_t, flow->node_count),
        .nodes = nodes,
        .block_cycles = ARENA_NEW(arena, PipeCycles, flow->edge_count),
        .rows = rows_new(&explorer),
        .pieces = pieces,
        .states = states,
        .paths = paths,
    };
    if (assembly.reach.stuck == FLOW_NONE)
        add_nodes(&assembly, timer);
    if (assembly.reach.stuck != FLOW_NONE) {
        refuse(request, assembly.reach.stuck, scratch, diag);
        return NULL;
    }
    assembly.edges = g_array_new(FALSE, FALSE, sizeof(PipeEdge));
    add_edges(&assembly);

    model->nodes = arena_take_array(arena, g_steal_pointer(&nodes), &model->node_count);
    model->edges = arena_take_array(arena, assembly.edges, &model->edge_count);
    model->rows = rows_finish(arena, assembly.rows, &model->row_count);
    model->block_cycles = assembly.block_cycles;
    model->unmeasured = find_unmeasured(request);
    list_assumptions(arena, &explorer, model);
    return model;
}
