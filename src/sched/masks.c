#include "sched/masks.h"

#include "sched/mask_state.h"
#include "span/stretch.h"

enum { MAX_CHANGES = 6, MAX_LISTED_VALUES = 16, PRIORITY_BYTES = 256 };

typedef struct {
    bool taken; /* by some run */
    Range masks[NESTING_COUNTER - REG_COUNT];
} EdgeMasks;

struct Masks {
    const FlowResult *flow;
    const Isa *isa;
    MaskMachine machine;
    EdgeMasks *edges;
    GArray *levels;
};

typedef struct {
    Masks *masks;
    const FlowResult *flow;
    MaskState **before; /* by node */
    uint32_t *changes;
    bool *pending;
    uint32_t *call_of_return; /* by edge: the node that called a shared context, or FLOW_NONE */
    MaskState **at_call;      /* by such a node */
    bool *writes_below;       /* by context: it or a callee writes a mask, or uses the counter */
    Arena *arena;
} Walk;

static bool block_writes_mask(bool is_arm, const CfgBlock *block)
{
    for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++)
        if (mask_insn_writes(is_arm, insn))
            return true;
    return false;
}

bool masks_written_by(const Insn *insn, const Image *image)
{
    return mask_insn_writes(image_info(image)->machine == IMAGE_ARM, insn);
}

bool masks_are_written(const FlowResult *flow, const Image *image)
{
    for (size_t n = 0; n < flow->node_count; n++)
        if (block_writes_mask(image_info(image)->machine == IMAGE_ARM, flow->nodes[n].block))
            return true;
    return false;
}

/* ---- The graph ---- */

static void arrive(Walk *walk, uint32_t index, MaskState *state)
{
    EdgeMasks *masks = &walk->masks->edges[index];
    for (size_t i = 0; i < G_N_ELEMENTS(masks->masks); i++)
        masks->masks[i] = masks->taken ? range_join(masks->masks[i], state->values[REG_COUNT + i])
                                       : state->values[REG_COUNT + i];
    masks->taken = true;
    const uint32_t to = walk->flow->edges[index].to;
    if (to == FLOW_NONE)
        return;
    if (!walk->before[to]) {
        walk->before[to] = ARENA_COPY(walk->arena, MaskState, state, 1);
        walk->pending[to] = true;
    } else if (mask_state_join(walk->before[to], state,
                               walk->changes[to] >= MAX_CHANGES + walk->flow->nodes[to].in_count)) {
        walk->changes[to]++;
        walk->pending[to] = true;
    }
}

/* A shared context knows nothing of its callers, and offsets in it are from another sp. So a return
 * from it goes on from the call, with the callee's masks if that can have changed them. */
static void return_to_caller(Walk *walk, uint32_t index, const MaskState *callee)
{
    const uint32_t call = walk->call_of_return[index];
    if (!walk->at_call[call])
        return;
    MaskState state = *walk->at_call[call];
    mask_state_pass_call(walk->masks->isa, &state);
    bool writes = false;
    const FlowNode *node = &walk->flow->nodes[call];
    for (uint32_t i = 0; i < node->out_count; i++) {
        const FlowEdge *edge = &walk->flow->edges[node->out_edges[i]];
        writes |=
            edge->kind == FLOW_EDGE_CALL && walk->writes_below[walk->flow->nodes[edge->to].context];
    }
    for (size_t i = 0; writes && i < VALUE_COUNT; i++) {
        if (i < REG_ARCH_COUNT && (walk->masks->isa->abi.arguments & REG_BIT(i)))
            state.from_mask[i] = callee->from_mask[i];
        else if (i < REG_COUNT)
            continue;
        state.values[i] = callee->values[i];
    }
    arrive(walk, index, &state);
}

static void note_call(Walk *walk, uint32_t node, const MaskState *state)
{
    const FlowResult *flow = walk->flow;
    if (!walk->at_call[node])
        walk->at_call[node] = ARENA_COPY(walk->arena, MaskState, state, 1);
    else if (!mask_state_join(walk->at_call[node], state, false))
        return;
    for (size_t e = 0; e < flow->edge_count; e++)
        if (walk->call_of_return[e] == node && walk->before[flow->edges[e].from])
            walk->pending[flow->edges[e].from] = true;
}

static void run_node(Walk *walk, uint32_t index, const bool *is_paired)
{
    const FlowResult *flow = walk->flow;
    const FlowNode *node = &flow->nodes[index];
    MaskState state = *walk->before[index];
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        if (!state.from_mask[reg] || !range_meet(&state.values[reg], node->registers[reg]))
            state.values[reg] = node->registers[reg];
    bool may_take[2] = { true, true };
    const FlowAccess *access = node->data.accesses;
    for (const Insn *insn = node->block->insns; insn <= cfg_last_insn(node->block); insn++) {
        may_take[false] = may_take[true] = true;
        mask_state_run(&walk->masks->machine, &state, insn, access, may_take);
        access += insn->access_count;
    }
    if (is_paired[index])
        note_call(walk, index, &state);
    for (uint32_t i = 0; i < node->out_count; i++) {
        const uint32_t e = node->out_edges[i];
        const FlowEdge *edge = &flow->edges[e];
        MaskState after = state;
        if (edge->kind == FLOW_EDGE_OPAQUE)
            mask_state_pass_call(walk->masks->isa, &after);
        else if (edge->kind == FLOW_EDGE_CALL &&
                 flow->contexts[flow->nodes[edge->to].context].shared)
            mask_state_forget_stack(&after);
        if (walk->call_of_return[e] != FLOW_NONE)
            return_to_caller(walk, e, &after);
        else if (may_take[edge->taken] || edge->kind == FLOW_EDGE_OPAQUE)
            arrive(walk, e, &after);
    }
}

static const bool *pair_calls(Walk *walk)
{
    const FlowResult *flow = walk->flow;
    bool *is_paired = ARENA_NEW(walk->arena, bool, flow->node_count);
    memset(walk->call_of_return, 0xff, flow->edge_count * sizeof(uint32_t));
    for (const FlowRow *row = flow->rows; row < flow->rows + flow->row_count; row++) {
        uint32_t call = FLOW_NONE;
        for (uint32_t i = 0; row->kind == FLOW_ROW_CALL && i < row->term_count; i++)
            if (flow->edges[row->terms[i].edge].kind == FLOW_EDGE_CALL)
                call = flow->edges[row->terms[i].edge].from;
        for (uint32_t i = 0; call != FLOW_NONE && i < row->term_count; i++) {
            if (flow->edges[row->terms[i].edge].kind != FLOW_EDGE_CALL)
                walk->call_of_return[row->terms[i].edge] = call;
            is_paired[call] = true;
        }
    }
    for (const FlowNode *node = flow->nodes; node < flow->nodes + flow->node_count; node++)
        walk->writes_below[node->context] |=
            block_writes_mask(walk->masks->machine.is_arm, node->block) ||
            mask_node_uses_counter(&walk->masks->machine, node);
    for (bool changed = true; changed;) {
        changed = false;
        for (const FlowEdge *edge = flow->edges + flow->edge_count; --edge > flow->edges;) {
            bool *caller = &walk->writes_below[flow->nodes[edge->from].context];
            if (edge->kind == FLOW_EDGE_CALL && !*caller &&
                walk->writes_below[flow->nodes[edge->to].context])
                changed = *caller = true;
        }
    }
    return is_paired;
}

/* ---- Levels ---- */

static bool may_mask(const Masks *masks, const EdgeMasks *edge, uint32_t level)
{
    const Range *values = edge->masks;
    if (!masks->machine.is_arm)
        return edge->taken && !(values[0].ones & STATUS_MIE);
    Range basepri = values[2];
    const bool may_be_high = range_umax(basepri) >= PRIORITY_BYTES; /* after widening */
    return edge->taken &&
           (range_umax(values[0]) != 0 || range_umax(values[1]) != 0 ||
            (level > 0 && (may_be_high || range_meet(&basepri, range_between(1, level)))));
}

static bool may_not_mask(const Masks *masks, const EdgeMasks *edge, uint32_t level)
{
    const Range *values = edge->masks;
    if (!masks->machine.is_arm)
        return edge->taken && !(values[0].zeros & STATUS_MIE);
    return edge->taken && range_contains(values[0], 0) && range_contains(values[1], 0) &&
           (range_contains(values[2], 0) || range_umax(values[2]) > level);
}

static void list_levels(Masks *masks)
{
    bool found[PRIORITY_BYTES] = { false };
    for (const EdgeMasks *edge = masks->edges; edge < masks->edges + masks->flow->edge_count;
         edge++) {
        found[0] |= may_mask(masks, edge, 0);
        const Range basepri = edge->masks[MASK_BASEPRI - REG_COUNT];
        /* Of many values only the strictest is listed, which covers the rest. */
        const uint32_t step = masks->machine.implemented & -masks->machine.implemented;
        for (uint32_t value = step;
             edge->taken && range_umax(basepri) > 0 && value < PRIORITY_BYTES; value += step) {
            found[value] |= range_contains(basepri, value);
            if (range_contains(basepri, value) && range_count(basepri) > MAX_LISTED_VALUES)
                break;
        }
    }
    for (uint32_t level = 0; level < PRIORITY_BYTES; level++)
        if (found[level])
            g_array_append_val(masks->levels, level);
}

const Masks *masks_analyze(Arena *arena, const FlowResult *flow, const Image *image, const Isa *isa,
                           MaskSetting setting)
{
    g_autoptr(Arena) scratch = arena_new();
    Masks *masks = ARENA_NEW(arena, Masks, 1);
    *masks = (Masks){ flow,
                      isa,
                      { image_info(image)->machine == IMAGE_ARM,
                        0xff00U >> setting.priority_bits & 0xff, setting.counter },
                      ARENA_NEW(arena, EdgeMasks, flow->edge_count),
                      arena_array(arena, sizeof(uint32_t)) };
    Walk walk = {
        .masks = masks,
        .flow = flow,
        .before = ARENA_NEW(scratch, MaskState *, flow->node_count),
        .changes = ARENA_NEW(scratch, uint32_t, flow->node_count),
        .pending = ARENA_NEW(scratch, bool, flow->node_count),
        .call_of_return = ARENA_NEW(scratch, uint32_t, flow->edge_count),
        .at_call = ARENA_NEW(scratch, MaskState *, flow->node_count),
        .writes_below = ARENA_NEW(scratch, bool, flow->context_count),
        .arena = scratch,
    };
    const bool *is_paired = pair_calls(&walk);
    MaskState start = { .copy_count = 0 };
    for (size_t i = 0; i < VALUE_COUNT; i++)
        start.values[i] = i < REG_ZERO ? range_any() : range_constant(0);
    if (!masks->machine.is_arm) {
        start.values[MASK_PRIMASK] = range_any();
        range_meet_bits(&start.values[MASK_PRIMASK], setting.starts_masked ? STATUS_MIE : 0,
                        setting.starts_masked ? 0 : STATUS_MIE);
    }
    arrive(&walk, 0, &start);
    for (bool any = true; any;) {
        any = false;
        for (uint32_t n = 0; n < flow->node_count; n++) {
            if (!walk.pending[n])
                continue;
            walk.pending[n] = false;
            any = true;
            run_node(&walk, n, is_paired);
        }
    }
    list_levels(masks);
    return masks;
}

const uint32_t *masks_levels(const Masks *masks, size_t *count)
{
    *count = masks->levels->len;
    return (const uint32_t *)masks->levels->data;
}

const uint8_t *masks_roles(Arena *arena, const Masks *masks, uint32_t level)
{
    const FlowResult *flow = masks->flow;
    uint8_t *roles = ARENA_NEW(arena, uint8_t, flow->edge_count);
    for (size_t e = 0; e < flow->edge_count; e++) {
        const FlowEdge *edge = &flow->edges[e];
        const bool writes =
            e != 0 && block_writes_mask(masks->machine.is_arm, flow->nodes[edge->from].block);
        if (may_mask(masks, &masks->edges[e], level))
            roles[e] = STRETCH_PASSES | (writes || e == 0 ? STRETCH_STARTS : 0);
        if (masks->edges[e].taken &&
            (edge->to == FLOW_NONE || (writes && may_not_mask(masks, &masks->edges[e], level))))
            roles[e] |= STRETCH_ENDS;
    }
    return roles;
}

uint32_t masks_masked_return(const Masks *masks)
{
    for (uint32_t e = 0; e < masks->flow->edge_count; e++)
        if (masks->flow->edges[e].to == FLOW_NONE &&
            may_mask(masks, &masks->edges[e], PRIORITY_BYTES - 1))
            return e;
    return FLOW_NONE;
}

uint32_t masks_masked_opaque_call(const Masks *masks)
{
    for (uint32_t e = 0; e < masks->flow->edge_count; e++)
        if (masks->flow->edges[e].kind == FLOW_EDGE_OPAQUE &&
            may_mask(masks, &masks->edges[e], PRIORITY_BYTES - 1))
            return e;
    return FLOW_NONE;
}

uint32_t masks_unmasked_edge(const Masks *masks)
{
    for (uint32_t e = 0; e < masks->flow->edge_count; e++)
        if (may_not_mask(masks, &masks->edges[e], 0))
            return e;
    return FLOW_NONE;
}
