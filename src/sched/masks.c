#include "sched/masks.h"

#include "isa/rv32/rv32.h"
#include "isa/thumb/thumb.h"
#include "span/stretch.h"

/* They follow the registers. On RV32 the first is all of mstatus, and the next two stay 0. */
enum { MASK_PRIMASK = REG_COUNT, MASK_FAULTMASK, MASK_BASEPRI, NESTING_COUNTER, VALUE_COUNT };
enum { CSR_MSTATUS = 0x300, STATUS_MIE = 1 << 3 };
enum { MAX_COPIES = 8, MAX_CHANGES = 6, MAX_LISTED_VALUES = 16, PRIORITY_BYTES = 256 };

/* Memory that holds something made from a mask. */
typedef struct {
    FlowAddress address;
    uint8_t bytes;
    Range value;
} Copy;

typedef struct {
    Range values[VALUE_COUNT];
    bool from_mask[REG_COUNT];
    Copy copies[MAX_COPIES];
    uint32_t copy_count;
} State;

typedef struct {
    bool taken; /* by some run */
    Range masks[NESTING_COUNTER - REG_COUNT];
} EdgeMasks;

struct Masks {
    const FlowResult *flow;
    const Isa *isa;
    bool is_arm;
    uint32_t implemented; /* bits of BASEPRI */
    const ImageSymbol *counter;
    EdgeMasks *edges;
    GArray *levels;
};

typedef struct {
    Masks *masks;
    const FlowResult *flow;
    State **before; /* by node */
    uint32_t *changes;
    bool *pending;
    uint32_t *call_of_return; /* by edge: the node that called a shared context, or FLOW_NONE */
    State **at_call;          /* by such a node */
    bool *writes_below;       /* by context: it or a callee writes a mask, or uses the counter */
    Arena *arena;
} Walk;

/* ---- Instructions ---- */

/* The value that a request reads or writes, or 0. */
static uint32_t mask_of(bool is_arm, const Uop *uop, bool *writes)
{
    if (uop->op != OP_SYSTEM)
        return 0;
    if (!is_arm) {
        const uint32_t request = uop->imm & ~(uint32_t)RV32_CSR_MASK;
        *writes = request != RV32_REQUEST_CSR_READ;
        return request <= RV32_REQUEST_CSR_CLEAR && (uop->imm & RV32_CSR_MASK) == CSR_MSTATUS
                   ? MASK_PRIMASK
                   : 0;
    }
    const uint32_t request = uop->imm % (1U << THUMB_REQUEST_SHIFT);
    const uint32_t number = uop->imm >> THUMB_REQUEST_SHIFT;
    *writes = request == THUMB_REQUEST_WRITE;
    if ((request != THUMB_REQUEST_READ && !*writes) || number < THUMB_PRIMASK ||
        number > THUMB_FAULTMASK)
        return 0;
    return number == THUMB_PRIMASK     ? MASK_PRIMASK
           : number == THUMB_FAULTMASK ? MASK_FAULTMASK
                                       : MASK_BASEPRI;
}

static bool insn_writes_mask(bool is_arm, const Insn *insn)
{
    bool writes = false;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
        if (mask_of(is_arm, uop, &writes) && writes)
            return true;
    return false;
}

static bool block_writes_mask(bool is_arm, const CfgBlock *block)
{
    for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++)
        if (insn_writes_mask(is_arm, insn))
            return true;
    return false;
}

bool masks_written_by(const Insn *insn, const Image *image)
{
    return insn_writes_mask(image_info(image)->machine == IMAGE_ARM, insn);
}

bool masks_are_written(const FlowResult *flow, const Image *image)
{
    for (size_t n = 0; n < flow->node_count; n++)
        if (block_writes_mask(image_info(image)->machine == IMAGE_ARM, flow->nodes[n].block))
            return true;
    return false;
}

/* BASEPRI_MAX takes a value only if it masks more. */
static Range raised(Range old, Range value)
{
    if (range_is_constant(old) && range_is_constant(value))
        return value.lo != 0 && (old.lo == 0 || value.lo < old.lo) ? value : old;
    return range_join(old, value);
}

static Range written_value(const Masks *masks, const Uop *uop, Range old, Range a)
{
    if (masks->is_arm) {
        const uint32_t number = uop->imm >> THUMB_REQUEST_SHIFT;
        const bool is_bit = number == THUMB_PRIMASK || number == THUMB_FAULTMASK;
        a = range_apply(OP_AND, a, range_constant(is_bit ? 1 : masks->implemented));
        return number == THUMB_BASEPRI_MAX ? raised(old, a) : a;
    }
    /* Bit by bit, since a range says little of a word whose other bits are unknown. */
    const uint32_t request = uop->imm & ~(uint32_t)RV32_CSR_MASK;
    const bool sets = request == RV32_REQUEST_CSR_SET;
    const bool clears = request == RV32_REQUEST_CSR_CLEAR;
    const uint32_t ones = sets ? old.ones | a.ones : clears ? old.ones & a.zeros : a.ones;
    const uint32_t zeros = sets ? old.zeros & a.zeros : clears ? old.zeros | a.ones : a.zeros;
    Range status = range_any();
    range_meet_bits(&status, zeros & STATUS_MIE, ones & STATUS_MIE);
    return status;
}

static bool is_at(const Copy *copy, FlowAddress address, uint32_t bytes)
{
    return copy->address.on_stack == address.on_stack &&
           range_equal(copy->address.range, address.range) && copy->bytes == bytes;
}

static void drop_copies(State *state, bool on_stack, Range addresses, uint32_t bytes)
{
    uint32_t kept = 0;
    for (const Copy *copy = state->copies; copy < state->copies + state->copy_count; copy++) {
        const uint32_t first = copy->address.range.lo;
        Range starts = addresses;
        if (copy->address.on_stack != on_stack ||
            !range_meet(&starts, range_between(first - (bytes - 1), first + copy->bytes - 1)))
            state->copies[kept++] = *copy;
    }
    state->copy_count = kept;
}

static void store(State *state, const Uop *uop, FlowAddress address)
{
    drop_copies(state, address.on_stack, address.range, uop->bytes);
    const Range low_bytes = range_constant(word_mask(8U * uop->bytes));
    if (state->from_mask[uop->b] && range_is_constant(address.range) &&
        state->copy_count < MAX_COPIES)
        state->copies[state->copy_count++] =
            (Copy){ address, uop->bytes,
                    uop->bytes == 4 ? state->values[uop->b]
                                    : range_apply(OP_AND, state->values[uop->b], low_bytes) };
}

static Range load(const State *state, const Uop *uop, FlowAddress address, bool *from_mask)
{
    for (const Copy *copy = state->copies; copy < state->copies + state->copy_count; copy++) {
        if (!is_at(copy, address, uop->bytes))
            continue;
        *from_mask = true;
        return uop->op == OP_LOAD || uop->bytes == 4
                   ? copy->value
                   : range_apply(OP_SEXT, copy->value, range_constant(8U * uop->bytes));
    }
    return range_any();
}

static bool is_counter(const Masks *masks, FlowAddress address)
{
    return masks->counter && !address.on_stack && range_is_constant(address.range) &&
           address.range.lo == masks->counter->address;
}

static bool uses_counter(const Masks *masks, const FlowNode *node)
{
    for (uint32_t i = 0; i < node->block->access_count; i++)
        if (node->data.accesses[i].reached && is_counter(masks, node->data.accesses[i].address))
            return true;
    return false;
}

static void run_uop(const Masks *masks, State *state, const Uop *uop, const FlowAccess *access)
{
    const Range a = state->values[uop->a];
    const bool immediate = uop->b == REG_IMM;
    const Range b = immediate ? range_constant(uop->imm) : state->values[uop->b];
    bool from_mask = false;
    bool writes = false;
    const uint32_t mask = mask_of(masks->is_arm, uop, &writes);
    Range result = range_any();
    if (mask) {
        result = state->values[mask];
        from_mask = true;
        if (writes)
            state->values[mask] = written_value(masks, uop, result, a);
    } else if (uop->op < OP_OPERATOR_COUNT || uop->op == OP_SELECT) {
        result = uop->op == OP_SELECT ? range_join(a, b) : range_apply(uop->op, a, b);
        from_mask = state->from_mask[uop->a] || (!immediate && state->from_mask[uop->b]);
    } else if (uop_is_access(uop) && is_counter(masks, access->address)) {
        /* A value that a narrow access would change is given up. */
        const Range value = uop->op == OP_STORE ? b : state->values[NESTING_COUNTER];
        result = range_umax(value) <= INT8_MAX && uop->bytes == masks->counter->size ? value
                                                                                     : range_any();
        from_mask = true;
        if (uop->op == OP_STORE)
            state->values[NESTING_COUNTER] = result;
    } else if (uop->op == OP_STORE) {
        store(state, uop, access->address);
    } else if (uop_is_access(uop)) {
        result = load(state, uop, access->address, &from_mask);
    }
    state->values[uop->dst] = result;
    state->from_mask[uop->dst] = from_mask;
}

static bool join(State *into, const State *other, bool widens)
{
    bool changed = false;
    for (size_t i = 0; i < VALUE_COUNT; i++) {
        if (i < REG_COUNT && other->from_mask[i] && !into->from_mask[i])
            changed = into->from_mask[i] = true;
        if (range_includes(into->values[i], other->values[i]))
            continue;
        const Range joined = range_join(into->values[i], other->values[i]);
        if (range_equal(joined, into->values[i]))
            continue;
        into->values[i] = widens ? range_any() : joined;
        changed = true;
    }
    uint32_t kept = 0;
    for (const Copy *copy = into->copies; copy < into->copies + into->copy_count; copy++)
        for (uint32_t i = 0; i < other->copy_count; i++)
            if (is_at(&other->copies[i], copy->address, copy->bytes) &&
                range_equal(other->copies[i].value, copy->value))
                into->copies[kept++] = *copy;
    changed |= kept != into->copy_count;
    into->copy_count = kept;
    return changed;
}

static bool may_hold(const State *state, const Uop *uop, bool holds)
{
    Range a = state->values[uop->a];
    Range b = state->values[uop->b];
    return range_assume((Op)(uop->test ^ !holds), &a, &b);
}

/* Clears may_take[taken] for a way that the instruction cannot go. */
static void run_insn(const Masks *masks, State *state, const Insn *insn, const FlowAccess *access,
                     bool may_take[2])
{
    g_autofree State *skipped = NULL;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        if (uop->op == OP_GUARD && !may_hold(state, uop, true)) {
            may_take[true] = false;
            return;
        }
        if (uop->op == OP_GUARD && may_hold(state, uop, false))
            skipped = g_memdup2(state, sizeof *state);
        if (uop->op == OP_BRANCH) {
            may_take[true] = may_hold(state, uop, true);
            may_take[false] = skipped || may_hold(state, uop, false);
        } else if (uop->op == OP_JUMP || uop->op == OP_JUMP_REG) {
            may_take[false] = skipped != NULL;
        } else if (uop->op != OP_GUARD) {
            run_uop(masks, state, uop, access);
            access += uop_is_access(uop);
        }
    }
    if (skipped)
        join(state, skipped, false);
}

/* ---- The graph ---- */

static void pass_call(const Isa *isa, State *state)
{
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        if (!(isa->abi.preserved & REG_BIT(reg)))
            state->values[reg] = range_any();
    drop_copies(state, false, range_any(), 1);
}

static void arrive(Walk *walk, uint32_t index, State *state)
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
        walk->before[to] = ARENA_COPY(walk->arena, State, state, 1);
        walk->pending[to] = true;
    } else if (join(walk->before[to], state,
                    walk->changes[to] >= MAX_CHANGES + walk->flow->nodes[to].in_count)) {
        walk->changes[to]++;
        walk->pending[to] = true;
    }
}

/* A shared context knows nothing of its callers, and offsets in it are from another sp. So a return
 * from it goes on from the call, with the callee's masks if that can have changed them. */
static void return_to_caller(Walk *walk, uint32_t index, const State *callee)
{
    const uint32_t call = walk->call_of_return[index];
    if (!walk->at_call[call])
        return;
    State state = *walk->at_call[call];
    pass_call(walk->masks->isa, &state);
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

static void note_call(Walk *walk, uint32_t node, const State *state)
{
    const FlowResult *flow = walk->flow;
    if (!walk->at_call[node])
        walk->at_call[node] = ARENA_COPY(walk->arena, State, state, 1);
    else if (!join(walk->at_call[node], state, false))
        return;
    for (size_t e = 0; e < flow->edge_count; e++)
        if (walk->call_of_return[e] == node && walk->before[flow->edges[e].from])
            walk->pending[flow->edges[e].from] = true;
}

static void run_node(Walk *walk, uint32_t index, const bool *is_paired)
{
    const FlowResult *flow = walk->flow;
    const FlowNode *node = &flow->nodes[index];
    State state = *walk->before[index];
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        if (!state.from_mask[reg] || !range_meet(&state.values[reg], node->registers[reg]))
            state.values[reg] = node->registers[reg];
    bool may_take[2] = { true, true };
    const FlowAccess *access = node->data.accesses;
    for (const Insn *insn = node->block->insns; insn <= cfg_last_insn(node->block); insn++) {
        may_take[false] = may_take[true] = true;
        run_insn(walk->masks, &state, insn, access, may_take);
        access += insn->access_count;
    }
    if (is_paired[index])
        note_call(walk, index, &state);
    for (uint32_t i = 0; i < node->out_count; i++) {
        const uint32_t e = node->out_edges[i];
        const FlowEdge *edge = &flow->edges[e];
        State after = state;
        if (edge->kind == FLOW_EDGE_OPAQUE)
            pass_call(walk->masks->isa, &after);
        else if (edge->kind == FLOW_EDGE_CALL &&
                 flow->contexts[flow->nodes[edge->to].context].shared)
            drop_copies(&after, true, range_any(), 1);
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
            block_writes_mask(walk->masks->is_arm, node->block) || uses_counter(walk->masks, node);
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
    if (!masks->is_arm)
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
    if (!masks->is_arm)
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
        const uint32_t step = masks->implemented & -masks->implemented;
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
                      image_info(image)->machine == IMAGE_ARM,
                      0xff00U >> setting.priority_bits & 0xff,
                      setting.counter,
                      ARENA_NEW(arena, EdgeMasks, flow->edge_count),
                      arena_array(arena, sizeof(uint32_t)) };
    Walk walk = {
        .masks = masks,
        .flow = flow,
        .before = ARENA_NEW(scratch, State *, flow->node_count),
        .changes = ARENA_NEW(scratch, uint32_t, flow->node_count),
        .pending = ARENA_NEW(scratch, bool, flow->node_count),
        .call_of_return = ARENA_NEW(scratch, uint32_t, flow->edge_count),
        .at_call = ARENA_NEW(scratch, State *, flow->node_count),
        .writes_below = ARENA_NEW(scratch, bool, flow->context_count),
        .arena = scratch,
    };
    const bool *is_paired = pair_calls(&walk);
    State start = { .copy_count = 0 };
    for (size_t i = 0; i < VALUE_COUNT; i++)
        start.values[i] = i < REG_ZERO ? range_any() : range_constant(0);
    if (!masks->is_arm) {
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
            e != 0 && block_writes_mask(masks->is_arm, flow->nodes[edge->from].block);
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
