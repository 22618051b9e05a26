#include "bound/overlay.h"

/* Where a node of the flow graph lies. */
typedef struct {
    const OverlayFunction *function;
    uint32_t block;
} Spot;

const OverlayFunction *overlay_function(const Overlay *overlay, uint32_t address)
{
    return g_hash_table_lookup(overlay->by_address, GUINT_TO_POINTER(address));
}

static const OverlayFunction *add_function(Arena *arena, const Overlay *overlay,
                                           const CfgFunction *cfg)
{
    const OverlayFunction *known = overlay_function(overlay, cfg->address);
    if (known)
        return known;
    OverlayFunction *function = ARENA_NEW(arena, OverlayFunction, 1);
    *function = (OverlayFunction){ cfg, ARENA_NEW(arena, OverlayBlock, cfg->block_count) };
    for (uint32_t i = 0; i < cfg->block_count; i++)
        function->blocks[i].edge_runs = ARENA_NEW(arena, uint64_t, cfg->blocks[i].successor_count);
    g_hash_table_insert(overlay->by_address, GUINT_TO_POINTER(cfg->address), function);
    g_ptr_array_add(overlay->functions, function);
    return function;
}

static bool block_holds(const CfgBlock *block, uint32_t address)
{
    return block->insn_count > 0 && block->address <= address &&
           address < insn_end(cfg_last_insn(block));
}

/* A function is decoded again as jump targets come to light, so its copies may differ. */
static uint32_t block_index(const CfgFunction *cfg, const CfgFunction *own, const CfgBlock *block)
{
    if (cfg == own)
        return (uint32_t)(block - own->blocks);
    for (uint32_t i = 0; i < cfg->block_count; i++)
        if (block_holds(&cfg->blocks[i], block->address))
            return i;
    return 0;
}

static Spot add_node(Arena *arena, const Overlay *overlay, const BoundResult *bound, uint32_t index)
{
    const FlowNode *node = &bound->flow->nodes[index];
    const CfgFunction *own = bound->flow->contexts[node->context].function;
    const OverlayFunction *function = add_function(arena, overlay, own);
    const Spot spot = { function, block_index(function->cfg, own, node->block) };
    const BoundTally *tally = &bound->worst.nodes[index];
    OverlayBlock *block = &function->blocks[spot.block];
    block->reached = true;
    block->worst.runs = count_add(block->worst.runs, tally->runs);
    block->worst.cycles += tally->cycles;
    if (tally->runs > 0 || tally->cycles > 0) {
        block->nodes = block->nodes ? block->nodes : arena_array(arena, sizeof(uint32_t));
        g_array_append_val(block->nodes, index);
    }
    return spot;
}

static void add_edge_runs(Spot from, Spot to, bool taken, uint64_t runs)
{
    const CfgBlock *block = &from.function->cfg->blocks[from.block];
    uint64_t *edge_runs = from.function->blocks[from.block].edge_runs;
    for (uint32_t i = 0; from.function == to.function && i < block->successor_count; i++)
        if (block->successors[i].block == to.block && block->successors[i].taken == taken)
            edge_runs[i] = count_add(edge_runs[i], runs);
}

/* A return does not say which call it answers, so each call gets as many as it can account for. */
static void add_returns(const OverlayFunction *function, GHashTable *returns)
{
    for (uint32_t b = 0; b < function->cfg->block_count; b++) {
        const CfgBlock *block = &function->cfg->blocks[b];
        for (uint32_t i = 0; i < block->successor_count; i++) {
            const CfgEdge *edge = &block->successors[i];
            const uint64_t *runs = g_hash_table_lookup(returns, &function->blocks[edge->block]);
            if (runs && (block->end == BLOCK_SERVICE || (block->end == BLOCK_CALL && edge->taken)))
                function->blocks[b].edge_runs[i] = MIN(function->blocks[b].worst.runs, *runs);
        }
    }
}

static void add_edges(Arena *arena, const Overlay *overlay, const BoundResult *bound,
                      const Spot *spots)
{
    g_autoptr(GHashTable) returns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) calls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < bound->flow->edge_count; i++) {
        const FlowEdge *edge = &bound->flow->edges[i];
        if (edge->from == FLOW_NONE || edge->to == FLOW_NONE)
            continue;
        const Spot from = spots[edge->from];
        const Spot to = spots[edge->to];
        const uint64_t runs = bound->worst.edges[i].runs;
        if (edge->kind == FLOW_EDGE_LOCAL) {
            add_edge_runs(from, to, edge->taken, runs);
        } else if (edge->kind == FLOW_EDGE_CALL) {
            char *key = g_strdup_printf("%x %x %x", (unsigned)from.function->cfg->address,
                                        (unsigned)from.block, (unsigned)to.function->cfg->address);
            OverlayCall *call = g_hash_table_lookup(calls, key);
            if (!call) {
                call = ARENA_NEW(arena, OverlayCall, 1);
                *call = (OverlayCall){ from.function, to.function, from.block, 0 };
                g_ptr_array_add(overlay->calls, call);
            }
            g_hash_table_replace(calls, key, call);
            call->runs = count_add(call->runs, runs);
        } else {
            OverlayBlock *block = &to.function->blocks[to.block];
            if (!g_hash_table_contains(returns, block))
                g_hash_table_insert(returns, block, g_new0(uint64_t, 1));
            uint64_t *sum = g_hash_table_lookup(returns, block);
            *sum = count_add(*sum, runs);
        }
    }
    for (guint i = 0; i < overlay->functions->len; i++)
        add_returns(g_ptr_array_index(overlay->functions, i), returns);
}

Overlay overlay_new(Arena *arena, const BoundResult *bound)
{
    const Overlay overlay = { arena_ptr_array(arena), arena_ptr_array(arena),
                              arena_hash_table(arena, NULL, NULL) };
    if (bound->bounded) {
        g_autoptr(Arena) scratch = arena_new();
        Spot *spots = ARENA_NEW(scratch, Spot, bound->flow->node_count);
        for (uint32_t i = 0; i < bound->flow->node_count; i++)
            spots[i] = add_node(arena, &overlay, bound, i);
        add_edges(arena, &overlay, bound, spots);
    }
    for (const FlowGap *gap = bound->gaps; gap < bound->gaps + bound->gap_count; gap++) {
        const OverlayFunction *function =
            gap->function ? add_function(arena, &overlay, gap->function) : NULL;
        for (uint32_t i = 0; function && i < function->cfg->block_count; i++)
            function->blocks[i].has_gap |= block_holds(&function->cfg->blocks[i], gap->address);
    }
    return overlay;
}
