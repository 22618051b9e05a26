#include "ilp/waits.h"

/* By scope: how often its own nodes can run in one pass of the loop; 0 outside the loop. */
static const uint64_t *runs_per_pass(Arena *arena, const FlowResult *flow, const FlowLoop *loop)
{
    uint64_t *runs = ARENA_NEW(arena, uint64_t, flow->scope_count);
    runs[loop->scope] = 1;
    for (size_t index = loop->scope + 1; index < flow->scope_count; index++) {
        const FlowScope *scope = &flow->scopes[index];
        if (scope->parent != FLOW_NONE)
            runs[index] = count_mul(
                runs[scope->parent],
                scope->loop == FLOW_NONE ? 1 : count_add(flow->loops[scope->loop].max, 1));
    }
    return runs;
}

/* As if every block ran, each at its slowest. */
static uint64_t slowest_pass(const FlowResult *flow, const PipeModel *pipeline,
                             const uint64_t *runs)
{
    uint64_t cycles = 0;
    for (const FlowNode *node = flow->nodes; node < flow->nodes + flow->node_count; node++) {
        uint64_t slowest = 0;
        for (uint32_t i = 0; i < node->out_count; i++) {
            const FlowEdge *edge = &flow->edges[node->out_edges[i]];
            bool calls_shared = edge->kind == FLOW_EDGE_CALL &&
                                flow->contexts[flow->nodes[edge->to].context].shared;
            slowest = calls_shared ? COUNT_UNBOUNDED
                                   : MAX(slowest, pipeline->block_cycles[node->out_edges[i]].max);
        }
        cycles = count_add(cycles, count_mul(slowest, runs[node->scope]));
    }
    return cycles;
}

static bool wait_row(Arena *arena, const FlowResult *flow, const PipeModel *pipeline,
                     const FlowLoop *loop, PipeRow *row)
{
    g_autoptr(Arena) scratch = arena_new();
    const uint64_t *runs = runs_per_pass(scratch, flow, loop);
    uint64_t most =
        count_add(loop->wait_cycles, count_mul(slowest_pass(flow, pipeline, runs),
                                               count_add(loop->working_passes, FLOW_LATE_PASSES)));
    if (most > INT64_MAX)
        return false;

    const FlowScope *scope = &flow->scopes[loop->scope];
    FlowTerm *limit = ARENA_NEW(arena, FlowTerm, scope->entry_count);
    for (uint32_t i = 0; i < scope->entry_count; i++)
        limit[i] = (FlowTerm){ scope->entry_edges[i], (int64_t)most };
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(PipeTerm));
    for (uint32_t index = 0; index < pipeline->edge_count; index++) {
        const PipeEdge *edge = &pipeline->edges[index];
        PipeTerm term = { index, (uint32_t)MIN(edge->min_cycles, UINT32_MAX) };
        if (edge->from != PIPE_NONE && term.factor > 0 &&
            runs[flow->nodes[pipeline->nodes[edge->from].flow_node].scope] > 0)
            g_array_append_val(terms, term);
    }
    *row = (PipeRow){ .limit = limit,
                      .term_count = terms->len,
                      .limit_count = scope->entry_count,
                      .address = loop->header_address };
    row->terms = arena_take_array(arena, terms, NULL);
    return true;
}

const PipeRow *waits_rows(Arena *arena, const FlowResult *flow, const PipeModel *pipeline,
                          size_t *count)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(PipeRow));
    for (const FlowLoop *loop = flow->loops; loop < flow->loops + flow->loop_count; loop++) {
        PipeRow row;
        if (loop->wait_cycles != 0 && wait_row(arena, flow, pipeline, loop, &row))
            g_array_append_val(rows, row);
    }
    return arena_take_array(arena, rows, count);
}
