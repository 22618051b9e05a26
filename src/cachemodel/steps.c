#include "cachemodel/steps.h"

/* No core tells places apart by an alignment above this, nor looks further beyond a target. */
enum { STAND_IN_BYTES = 32 };
/* One stand-in lies this far from the rest, so that no cache line holds them all. */
enum { STAND_IN_APART = 1024 };

static void decode_callers(Arena *arena, Steps *steps)
{
    const ModelRequest *request = steps->request;
    const FlowCallers *callers = &request->flow->callers;
    if (!callers->complete || request->is_handler)
        return;
    Insn *insns = ARENA_NEW(arena, Insn, callers->site_count);
    for (size_t i = 0; i < callers->site_count; i++)
        if (cfg_decode(arena, request->image, request->isa, callers->sites[i], 0, &insns[i]) !=
            DECODE_OK)
            return;
    steps->callers = insns;
    steps->caller_count = callers->site_count;
}

/* Every alignment, in every kind of memory that holds code. */
static void choose_stand_ins(Arena *arena, Steps *steps)
{
    const ModelRequest *request = steps->request;
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint64_t classes = 0;
    size_t count = 0;
    const ImageSection *sections = image_sections(request->image, &count);
    for (const ImageSection *section = sections; section < sections + count; section++) {
        const Region *region = target_region_at(core_target(request->core), section->address);
        uint64_t bit = UINT64_C(1) << (region ? region->timing_class : TARGET_MAX_REGION_CLASSES);
        bool holds_entry =
            request->flow->nodes[0].block->address - section->address < section->size;
        if (!(section->executable || holds_entry) || (classes & bit))
            continue;
        classes |= bit;
        for (uint32_t offset = 0; offset < STAND_IN_BYTES; offset += request->isa->code_align) {
            uint32_t address = (section->address & -(uint32_t)STAND_IN_BYTES) + offset;
            address += address < section->address ? STAND_IN_BYTES : 0;
            g_array_append_val(addresses, address);
        }
        const uint32_t apart = (section->address & -(uint32_t)STAND_IN_BYTES) + STAND_IN_APART;
        g_array_append_val(addresses, apart);
    }
    steps->stand_ins = arena_take_array(arena, addresses, &steps->stand_in_count);
}

Steps steps_new(Arena *arena, const ModelRequest *request)
{
    Steps steps = { .request = request };
    decode_callers(arena, &steps);
    choose_stand_ins(arena, &steps);
    return steps;
}

static void add_way(GArray *ways, StepWay way, uint32_t next_pc)
{
    way.step.next_pc = next_pc;
    g_array_append_val(ways, way);
}

/* A tail call returns to places of its own caller's choosing. */
static bool returns_behind_callers(const Steps *steps)
{
    for (size_t i = 0; i < steps->caller_count; i++)
        if (!insn_is_call(&steps->callers[i]))
            return false;
    return steps->caller_count > 0;
}

static void add_ways_to_targets(const Steps *steps, const FlowEdge *edge, StepWay way, GArray *ways)
{
    const Insn *insn = way.step.insn;
    const bool opaque = edge->kind == FLOW_EDGE_OPAQUE;
    if (!opaque && edge->to != FLOW_NONE) {
        add_way(ways, way, steps->request->flow->nodes[edge->to].block->address);
    } else if (opaque && (insn->control == CONTROL_CALL || insn->control == CONTROL_JUMP)) {
        add_way(ways, way, insn->target);
    } else if (!opaque && returns_behind_callers(steps)) {
        for (size_t i = 0; i < steps->caller_count; i++)
            add_way(ways, way, insn_end(&steps->callers[i]));
    } else {
        way.stand_in = true;
        for (size_t i = 0; i < steps->stand_in_count; i++)
            add_way(ways, way, steps->stand_ins[i]);
    }
}

static uint32_t guard_bit(const CfgBlock *block, uint32_t insn)
{
    uint32_t guards = 0;
    for (uint32_t i = 0; i < insn; i++)
        guards += block->insns[i].guarded;
    return UINT32_C(1) << guards;
}

void steps_ways(const Steps *steps, uint32_t node_index, uint32_t insn_index, GArray *ways)
{
    const FlowResult *flow = steps->request->flow;
    const FlowNode *node = &flow->nodes[node_index];
    const Insn *insn = &node->block->insns[insn_index];
    const uint32_t bit = insn->guarded ? guard_bit(node->block, insn_index) : 0;
    const bool may_skip = node->data.may_skip & bit;
    const bool may_run = !may_skip || (node->data.may_run & bit);
    const bool always_transfers = insn->control != CONTROL_NEXT &&
                                  insn->control != CONTROL_BRANCH &&
                                  insn->control != CONTROL_SERVICE;
    const bool is_last = insn_index + 1 == node->block->insn_count;

    g_array_set_size(ways, 0);
    for (uint32_t exit = 0; exit < (is_last ? node->out_count : 1); exit++) {
        const FlowEdge *edge = is_last ? &flow->edges[node->out_edges[exit]] : NULL;
        const bool taken = edge && edge->taken;
        const bool only_by_skipping = insn->guarded && always_transfers && !taken;
        StepWay way = { .step = { .insn = insn, .taken = taken },
                        .exit = is_last ? exit : FLOW_NONE };
        if (taken)
            add_ways_to_targets(steps, edge, way, ways);
        else if (may_run && !only_by_skipping)
            add_way(ways, way, insn_end(insn));
        way.step.skipped = true;
        if (!taken && (may_skip || only_by_skipping))
            add_way(ways, way, insn_end(insn));
    }
}

/* Code is constant even in a writable section, but the data beside it is not. */
static bool is_constant(const Image *image, uint32_t address)
{
    const ImageSection *section = image_section_at(image, address);
    if (!section || !section->writable)
        return section;
    const ImageSymbol *symbol = image_symbol_at(image, address);
    return symbol && symbol->kind == SYMBOL_FUNCTION;
}

static bool read_halfword(const void *context, uint32_t address, uint16_t *halfword)
{
    const CodeView *view = context;
    const StepWay *way = view->way;
    const bool is_own = way && address - way->step.insn->address < way->step.insn->bytes;
    uint32_t value = 0;
    if (!is_own && way && way->stand_in && address - way->step.next_pc < STAND_IN_BYTES)
        return false;
    if (!(is_own || is_constant(view->image, address)) ||
        !image_read(view->image, address, 2, &value))
        return false;
    *halfword = (uint16_t)value;
    return true;
}

CoreCode steps_code(const CodeView *view)
{
    return (CoreCode){ view, read_halfword };
}
