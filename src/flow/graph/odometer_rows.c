/* The two rows of an odometer: its moves add up to its reading at the exit less that at entry. */
#include "flow/graph/rows.h"

typedef struct {
    const Odometer *odometer;
    bool broken; /* some entry into the nest had none, or a reading strayed */
    LogReading entry;
} Nest;

static void widen(LogReading *reading, LogReading other)
{
    *reading = (LogReading){ MIN(reading->least, other.least), MAX(reading->most, other.most) };
}

static uint32_t block_of(const FlowResult *flow, uint32_t node)
{
    return (uint32_t)(flow->nodes[node].block -
                      flow->contexts[flow->nodes[node].context].function->blocks);
}

static void note_episode(const Graph *graph, const Episode *episode, int nth, Nest *nest,
                         LogReading *readings)
{
    const FlowResult *flow = graph->flow;
    const LogEpisode *logged = episode->logged;
    nest->broken |= (nest->odometer && nest->odometer != logged->odometers[nth]) ||
                    !logged->odometers[nth] ||
                    flow->contexts[flow->scopes[episode->scope].context].shared;
    if (nest->broken)
        return;
    if (!nest->odometer)
        *nest = (Nest){ logged->odometers[nth], false, logged->first_readings[nth] };
    widen(&nest->entry, logged->first_readings[nth]);
    for (uint32_t v = episode->first; v < episode->end; v++) {
        uint32_t node = flow->visits[v].node;
        LogReading reading = graph->logged_visits[v]->readings[nth];
        if (flow->nodes[node].context != flow->scopes[episode->scope].context)
            continue;
        nest->broken |= reading.least < -ODOMETER_REACH || reading.most > ODOMETER_REACH;
        widen(&readings[node], reading);
    }
}

static void add_signed(RowWriter *writer, const uint32_t *edges, uint32_t count, int64_t factor)
{
    row_add(writer, edges, count, (uint64_t)ABS(factor), factor < 0);
}

/* The block that a run is in after this edge, and after the call that it may begin. */
static uint32_t next_block(const FlowResult *flow, const FlowEdge *edge)
{
    const CfgBlock *block = flow->nodes[edge->from].block;
    if (edge->kind == FLOW_EDGE_LOCAL)
        return block_of(flow, edge->to);
    return block->end == BLOCK_CALL || block->end == BLOCK_SERVICE ? block->successors[0].block
                                                                   : CFG_NONE;
}

static void write_row(RowWriter *writer, const FlowLoop *loop, const Nest *nest,
                      const LogReading *readings, uint32_t first_node, int sign)
{
    const FlowResult *flow = writer->flow;
    const FlowScope *scope = &flow->scopes[loop->scope];
    add_signed(writer, scope->entry_edges, scope->entry_count,
               sign > 0 ? nest->entry.least : -(int64_t)nest->entry.most);
    for (uint32_t n = first_node; n < flow->node_count && flow->nodes[n].context == scope->context;
         n++) {
        const FlowNode *node = &flow->nodes[n];
        for (uint32_t i = 0; cfg_loop_holds(loop->cfg, block_of(flow, n)) && i < node->out_count;
             i++) {
            uint32_t to = next_block(flow, &flow->edges[node->out_edges[i]]);
            add_signed(writer, &node->out_edges[i], 1,
                       cfg_loop_holds(loop->cfg, to)
                           ? (int64_t)sign * odometer_move(nest->odometer, block_of(flow, n), to)
                       : sign > 0 ? -(int64_t)readings[n].most
                                  : readings[n].least);
        }
    }
    row_end(writer, FLOW_ROW_LOOP_TOTAL, loop->header_address, NULL);
}

static void write_nth_rows(Arena *arena, const Graph *graph, int nth, GArray *rows)
{
    const FlowResult *flow = graph->flow;
    g_autofree Nest *nests = g_new0(Nest, flow->loop_count);
    g_autofree LogReading *readings = g_new0(LogReading, flow->node_count);
    g_autofree uint32_t *first_node = g_new0(uint32_t, flow->context_count);
    for (uint32_t n = (uint32_t)flow->node_count; n-- > 0;) {
        readings[n] = (LogReading){ INT32_MAX, INT32_MIN };
        first_node[flow->nodes[n].context] = n;
    }
    for (const Episode *episode = graph->episodes; episode < graph->episodes + graph->episode_count;
         episode++)
        if (episode->logged->loop)
            note_episode(graph, episode, nth, &nests[flow->scopes[episode->scope].loop], readings);

    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(FlowTerm));
    RowWriter writer = { arena, flow, rows, terms, false };
    for (size_t l = 0; l < flow->loop_count; l++)
        for (int sign = -1; nests[l].odometer && !nests[l].broken && sign <= 1; sign += 2)
            write_row(&writer, &flow->loops[l], &nests[l], readings,
                      first_node[flow->scopes[flow->loops[l].scope].context], sign);
}

void rows_of_odometers(Arena *arena, const Graph *graph, GArray *rows)
{
    for (int nth = 0; nth < ODOMETERS_PER_NEST; nth++)
        write_nth_rows(arena, graph, nth, rows);
}
