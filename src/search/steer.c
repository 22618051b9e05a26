#include "search/steer.h"

enum {
    MAX_CONSTANT_CHOICES = 64, /* entries of a table that an unknown index may choose from */
    MAX_VARIABLE_CHOICES = 16,
    MAX_TRIED_EDGES = 3,
    WORK_PER_INSTRUCTION = 40,
    MAX_BACK_OFF = 10,
};

/* One byte of a word that was stored, or of an input. */
typedef struct {
    TrailWord word;
    uint8_t index;
    uint8_t bytes; /* above these the word is 0 */
} Byte;

typedef struct {
    TrailWord word;
    uint32_t first_bit, bits;
} Unknown;

typedef struct {
    uint64_t taken;
    uint32_t failures, rest; /* in a row; and the chances to let pass before trying again */
} EdgeState;

typedef struct {
    Arena *arena;
    const InputSpace *space;
    const FlowResult *flow;
    const BoundTally *wanted;
    Sim *sim;
    SteerStyle style;
    GRand *random;
    const uint8_t *genome;

    Trail *trail;
    TrailWord registers[REG_COUNT];
    GHashTable *memory; /* Byte, by address */
    GArray *unknowns;
    uint32_t *fed; /* by feed: how many of its values have been read */
    EdgeState *edges;
    GArray *callers; /* contexts */
    uint32_t node;
    const FlowAccess *access;
    TrailWord runs; /* whether the instruction's guard holds */
} Walk;

static TrailWord apply(const Walk *walk, Op op, TrailWord a, uint32_t b)
{
    return trail_apply(walk->trail, op, a, trail_constant(b));
}

/* ---- Inputs and memory ---- */

/* The word of a cell that starts `skipped` bits into it. */
static TrailWord new_unknown(const Walk *walk, const Cell *cell, uint32_t skipped)
{
    Unknown unknown = { .first_bit = cell->first_bit + skipped, .bits = MIN(cell->bits, 32) };
    unknown.word = trail_unknown(walk->trail, unknown.bits,
                                 (uint32_t)bits_get(walk->genome, unknown.first_bit, unknown.bits));
    g_array_append_val(walk->unknowns, unknown);
    if (!cell->limited)
        return unknown.word;
    TrailWord offset = unknown.word;
    if (cell->is_signed && cell->bits < 32)
        offset = apply(walk, OP_SEXT, offset, cell->bits);
    offset = apply(walk, OP_SUB, offset, cell->range.lo);
    trail_pin(walk->trail,
              trail_apply(walk->trail, OP_GEU, trail_constant(cell->range.span), offset));
    if (cell->range.stride > 1)
        trail_pin(walk->trail, apply(walk, OP_REMU, offset, cell->range.stride));
    return unknown.word;
}

static bool can_solve(const Cell *cell)
{
    return cell->kind < CELL_POINTER && cell->first_bit % 8 == 0 && cell->bits >= 8 &&
           (cell->bits & (cell->bits - 1)) == 0;
}

static void put(const Walk *walk, uint32_t address, Byte byte, bool replace)
{
    Byte *known = g_hash_table_lookup(walk->memory, GUINT_TO_POINTER(address));
    if (!known)
        g_hash_table_insert(walk->memory, GUINT_TO_POINTER(address),
                            ARENA_COPY(walk->arena, Byte, &byte, 1));
    else if (replace)
        *known = byte;
}

static Byte byte_at(const Walk *walk, uint32_t address)
{
    const Byte *known = g_hash_table_lookup(walk->memory, GUINT_TO_POINTER(address));
    if (known)
        return *known;
    uint32_t index = 0;
    const uint32_t found = space_memory_cell(walk->space, address, &index);
    if (found == SPACE_NONE || !can_solve(space_cell(walk->space, found))) {
        uint8_t value = 0;
        sim_peek(walk->sim, address, &value, 1);
        put(walk, address, (Byte){ trail_constant(value), 0, 1 }, false);
        return byte_at(walk, address);
    }
    const Cell *cell = space_cell(walk->space, found);
    const InputObject *object = space_object(walk->space, index);
    const Patch place = { .kind = object->kind, .at = object->at };
    const uint32_t start =
        patch_address(walk->space->stage, &place) + cell->first_bit / 8 - object->offset;
    const uint32_t skipped = (address - start) & ~3U;
    const TrailWord word = new_unknown(walk, cell, 8 * skipped);
    const uint8_t bytes = MIN(cell->bits / 8, 4);
    for (uint8_t i = 0; i < bytes; i++)
        put(walk, start + skipped + i, (Byte){ word, i, bytes }, false);
    return byte_at(walk, address);
}

static TrailWord read_at(const Walk *walk, uint32_t address, uint32_t bytes)
{
    TrailWord value = trail_constant(0);
    for (uint32_t done = 0, length = 1; done < bytes; done += length) {
        const Byte first = byte_at(walk, address + done);
        for (length = 1; first.word.term && done + length < bytes; length++) {
            const Byte next = byte_at(walk, address + done + length);
            if (next.word.term != first.word.term || next.index != first.index + length)
                break;
        }
        TrailWord part = apply(walk, OP_SHR, first.word, 8U * first.index);
        if (first.index + length < first.bytes)
            part = apply(walk, OP_AND, part, (uint32_t)bits_all(8 * length));
        value = trail_apply(walk->trail, OP_OR, value, apply(walk, OP_SHL, part, 8 * done));
    }
    return value;
}

/* As the simulator does before a load. */
static void advance_feeds(const Walk *walk, uint32_t address, uint32_t bytes)
{
    const InputSpace *space = walk->space;
    for (guint index = 0; index < space->feeds->len; index++) {
        const InputObject *feed = space_feed(space, index);
        if (address >= feed->at + feed->read_bytes || address + bytes <= feed->at ||
            walk->fed[index] == feed->cell_count - 1)
            continue;
        const Cell *cell = space_cell(space, feed->first_cell + walk->fed[index]++);
        const TrailWord word = can_solve(cell)
                                   ? new_unknown(walk, cell, 0)
                                   : trail_constant((uint32_t)cell_get(cell, walk->genome));
        for (uint8_t i = 0; i < feed->read_bytes; i++)
            put(walk, feed->at + i, (Byte){ word, i, (uint8_t)feed->read_bytes }, true);
    }
}

/* A short table is read as a choice among its entries, so that its index stays free. */
static TrailWord load(const Walk *walk, TrailWord address, uint32_t bytes)
{
    const FlowAddress *claim = &walk->access->address;
    const Range range = claim->range;
    const ImageSection *section = image_section_at(walk->space->image, range.lo);
    const uint32_t steps = range.span / MAX(range.stride, 1);
    if (!address.term || claim->on_stack || !section ||
        steps >= (section->writable ? MAX_VARIABLE_CHOICES : MAX_CONSTANT_CHOICES)) {
        const uint32_t pinned = trail_pin(walk->trail, address);
        advance_feeds(walk, pinned, bytes);
        return read_at(walk, pinned, bytes);
    }
    TrailWord value = read_at(walk, range.lo, bytes);
    for (uint32_t step = 1; step <= steps; step++) {
        const uint32_t entry = range.lo + step * range.stride;
        if (range_contains(range, entry))
            value = trail_select(walk->trail, apply(walk, OP_EQ, address, entry),
                                 read_at(walk, entry, bytes), value);
    }
    return value;
}

static TrailWord reach_memory(Walk *walk, const Uop *uop, TrailWord base, TrailWord value)
{
    const TrailWord address = apply(walk, OP_ADD, base, uop->imm);
    for (uint8_t i = 0; uop->op == OP_STORE && i < uop->bytes; i++)
        put(walk, trail_pin(walk->trail, address) + i, (Byte){ value, i, 4 }, true);
    if (uop->op != OP_STORE)
        value = load(walk, address, uop->bytes);
    walk->access++;
    return uop->op == OP_LOAD_SIGNED && uop->bytes < 4
               ? apply(walk, OP_SEXT, value, 8U * uop->bytes)
               : value;
}

/* ---- Choosing the way ---- */

static double need(const Walk *walk, uint32_t edge)
{
    const double all = (double)walk->wanted[edge].runs;
    const double left = all - (double)walk->edges[edge].taken;
    if (left <= 0)
        return 0;
    if (walk->style == STEER_EVENLY) /* the last run of an edge, such as a loop's exit, can wait */
        return (left - 1) / all + 1e-9 * (2 - 1 / all);
    return walk->style == STEER_GREEDILY ? left : left * g_rand_double(walk->random);
}

static bool attempt(const Walk *walk, EdgeState *state, TrailWord word, uint32_t value)
{
    if (trail_value(walk->trail, word) == value)
        return true;
    if (state->rest > 0) {
        state->rest--;
        return false;
    }
    const bool done = trail_steer(walk->trail, word, value);
    state->failures = done ? 0 : state->failures + 1;
    state->rest = (1U << MIN(state->failures, MAX_BACK_OFF)) / 4;
    return done;
}

/* Gives `word`, which is whether the block's last instruction transfers control or else its target,
 * the value for the edge that most needs taking. */
static uint32_t choose(const Walk *walk, TrailWord word, bool is_target)
{
    const FlowNode *node = &walk->flow->nodes[walk->node];
    g_autofree double *needs = word.term ? g_new(double, node->out_count) : NULL;
    for (uint32_t i = 0; needs && i < node->out_count; i++)
        needs[i] = need(walk, node->out_edges[i]);
    for (int tried = 0; needs && node->out_count > 0 && tried < MAX_TRIED_EDGES; tried++) {
        uint32_t best = 0;
        for (uint32_t i = 1; i < node->out_count; i++)
            best = needs[i] > needs[best] ? i : best;
        const FlowEdge *edge = &walk->flow->edges[node->out_edges[best]];
        if (needs[best] <= 0 || (is_target && edge->to == FLOW_NONE) ||
            attempt(walk, &walk->edges[node->out_edges[best]], word,
                    is_target ? walk->flow->nodes[edge->to].block->address : edge->taken))
            break;
        needs[best] = 0;
    }
    return trail_pin(walk->trail, word);
}

/* False if the rest of the instruction is skipped. */
static bool guard(Walk *walk, const Insn *insn, TrailWord holds)
{
    if (insn->control != CONTROL_NEXT)
        return choose(walk, holds, false);
    if (holds.term && insn->access_count == 0) {
        walk->runs = holds;
        return true;
    }
    /* A load or a store takes longer than being skipped. */
    const uint32_t edge = walk->flow->nodes[walk->node].in_edges[0];
    attempt(walk, &walk->edges[walk->flow->edge_count + edge], holds, 1);
    return trail_pin(walk->trail, holds);
}

/* ---- Executing ---- */

static TrailWord compute(Walk *walk, const Uop *uop, TrailWord a, TrailWord b)
{
    Trail *trail = walk->trail;
    if (uop->op < OP_OPERATOR_COUNT)
        return trail_apply(trail, uop->op, a, b);
    if (uop_is_access(uop))
        return reach_memory(walk, uop, a, b);
    if (uop->op == OP_SELECT)
        return trail_select(trail, walk->registers[uop->c], a, b);
    if (uop->op != OP_PURE)
        return trail_constant(0);
    const uint32_t c = trail_pin(trail, walk->registers[uop->c]);
    return trail_constant(
        walk->space->isa->pure(uop->imm, trail_pin(trail, a), trail_pin(trail, b), c));
}

/* Returns whether it transfers control, and then sets `target`. */
static bool execute(Walk *walk, const Insn *insn, uint32_t *target)
{
    walk->runs = trail_constant(1);
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        const TrailWord a = walk->registers[uop->a];
        const TrailWord b = uop->b == REG_IMM ? trail_constant(uop->imm) : walk->registers[uop->b];
        *target = uop->imm;
        if (uop->op == OP_JUMP_REG)
            *target =
                choose(walk, apply(walk, OP_AND, apply(walk, OP_ADD, a, uop->imm), ~1U), true);
        if (uop->op == OP_JUMP_REG || uop->op == OP_JUMP)
            return true;
        if (uop->op == OP_BRANCH)
            return choose(walk, trail_apply(walk->trail, uop->test, a, b), false);
        if (uop->op == OP_GUARD && !guard(walk, insn, trail_apply(walk->trail, uop->test, a, b)))
            return false;
        if (uop->op == OP_GUARD)
            continue;
        TrailWord *result = &walk->registers[uop->dst];
        const TrailWord value = compute(walk, uop, a, b);
        *result = uop->dst < REG_ARCH_COUNT ? trail_select(walk->trail, walk->runs, value, *result)
                                            : value;
    }
    return false;
}

static uint32_t find_edge(const Walk *walk, bool taken, uint32_t next_pc)
{
    const FlowResult *flow = walk->flow;
    const FlowNode *node = &flow->nodes[walk->node];
    const GArray *callers = walk->callers;
    uint32_t found = FLOW_NONE;
    for (uint32_t i = 0; i < node->out_count; i++) {
        const FlowEdge *edge = &flow->edges[node->out_edges[i]];
        if (edge->to == FLOW_NONE ||
            (edge->kind != FLOW_EDGE_OPAQUE &&
             (edge->taken != taken || flow->nodes[edge->to].block->address != next_pc)))
            continue;
        /* A shared context returns to the same address in several callers. */
        if (found == FLOW_NONE ||
            (callers->len > 0 &&
             flow->nodes[edge->to].context == g_array_index(callers, uint32_t, callers->len - 1)))
            found = node->out_edges[i];
    }
    return found;
}

/* False at the end of the call, or of the graph. */
static bool run_block(Walk *walk)
{
    const FlowNode *node = &walk->flow->nodes[walk->node];
    const CfgBlock *block = node->block;
    const FlowAccess *accesses = node->data.accesses;
    bool taken = false;
    uint32_t target = 0;
    for (uint32_t i = 0; i < block->insn_count; accesses += block->insns[i++].access_count) {
        walk->access = accesses;
        taken = execute(walk, &block->insns[i], &target);
    }
    const uint32_t index = find_edge(walk, taken, taken ? target : insn_end(cfg_last_insn(block)));
    if (index == FLOW_NONE)
        return false;
    const FlowEdge *edge = &walk->flow->edges[index];
    if (edge->kind == FLOW_EDGE_CALL && block->end == BLOCK_CALL)
        g_array_append_val(walk->callers, node->context);
    else if (edge->kind == FLOW_EDGE_RETURN && walk->callers->len > 0)
        g_array_set_size(walk->callers, walk->callers->len - 1);
    walk->edges[index].taken++;
    walk->node = edge->to;
    return true;
}

TrailEffort steer(const InputSpace *space, const BoundResult *bound, Sim *sim, SteerStyle style,
                  GRand *random, uint64_t max_work, uint8_t *genome)
{
    g_autoptr(Arena) arena = arena_new();
    Walk walk = {
        .arena = arena,
        .space = space,
        .flow = bound->flow,
        .wanted = bound->worst.edges,
        .sim = sim,
        .style = style,
        .random = random,
        .genome = genome,
        .trail = trail_new(arena),
        .memory = arena_hash_table(arena, NULL, NULL),
        .unknowns = arena_array(arena, sizeof(Unknown)),
        .fed = ARENA_NEW(arena, uint32_t, space->feeds->len),
        .edges = ARENA_NEW(arena, EdgeState, 2 * bound->flow->edge_count), /* then for guards */
        .callers = arena_array(arena, sizeof(uint32_t)),
    };
    for (guint i = 0; i < space->feeds->len; i++)
        space_open_feed(space, space_feed(space, i), genome);
    Patch *patches = ARENA_NEW(arena, Patch, space->objects->len);
    space_patches(space, genome, patches);
    stage_enter(sim, space->stage, patches, space->objects->len, NULL);
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
        const uint32_t cell = space_register_cell(space, reg);
        walk.registers[reg] = cell != SPACE_NONE && can_solve(space_cell(space, cell))
                                  ? new_unknown(&walk, space_cell(space, cell), 0)
                                  : trail_constant(sim_registers(sim)[reg]);
    }
    uint64_t work = 0;
    do
        work += WORK_PER_INSTRUCTION * (uint64_t)walk.flow->nodes[walk.node].block->insn_count;
    while (work + trail_effort(walk.trail).work < max_work && run_block(&walk));

    for (guint i = 0; i < walk.unknowns->len; i++) {
        const Unknown *unknown = &g_array_index(walk.unknowns, Unknown, i);
        bits_set(genome, unknown->first_bit, unknown->bits, trail_value(walk.trail, unknown->word));
    }
    TrailEffort effort = trail_effort(walk.trail);
    effort.work += work;
    return effort;
}
