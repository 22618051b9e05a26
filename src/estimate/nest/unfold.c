#include "estimate/nest/unfold.h"

#include <math.h>
#include <string.h>

#include "estimate/arguments.h"
#include "estimate/nest/arrays.h"
#include "estimate/nest/changes.h"
#include "estimate/placement.h"

enum { MAX_ACCESSES = 2048, MAX_BLOCKS = 8192, MAX_FRAMES = 32 };
/* A smaller constant in an address is an offset, whatever lies there. */
enum { LOWEST_ARRAY = 256 };
/* Beyond the passes, a nest's polynomials may hold these while it is made. */
enum {
    UNKNOWN = NEST_MAX_DEPTH + 1, /* anything that may change from pass to pass */
    FREE = UNKNOWN,               /* added to the id of a term that has no value */
};

typedef struct {
    Arena *arena;
    const Symbols *symbols;
    const Target *target;
    uint32_t root;
    bool ram_cached;
    Arrays arrays;
    GArray *accesses;
    GPtrArray *nameless;
    SymbolId passes[NEST_MAX_DEPTH + 1]; /* the surveys' symbols, by depth */
    SymbolId depth;
    size_t blocks, frames;
    bool failed;
    Unfolded result;
} Unfolder;

/* One call. */
typedef struct {
    Unfolder *unfolder;
    const Sketch *sketch;
    const Poly *const *arguments; /* NULL for the root */
    uint32_t sp;
    SymbolId first_depth;
    bool *reached;
    const Poly **remainders; /* as far as they have been bound */
    uint32_t forked_until;   /* blocks before this one may be skipped */
} Frame;

/* ---- Values ---- */

static const Poly *bound(const Frame *frame, const Poly *poly);

static const Poly *given_or_free(Unfolder *self, SymbolId id)
{
    const Poly *value =
        symbols_apply(self->symbols, self->arena, poly_symbol(self->arena, id), self->root);
    self->result.uses_values |= poly_is_constant(value);
    return poly_is_constant(value) ? value : poly_symbol(self->arena, FREE + id);
}

static const Poly *bound_remainder(const Frame *frame, SymbolId id)
{
    const Sketch *sketch = frame->sketch;
    Arena *arena = frame->unfolder->arena;
    for (size_t i = 0; i < sketch->remainder_count; i++) {
        const Remainder *each = &sketch->remainders[i];
        if (each->remainder->terms[0].symbols[0] != id)
            continue;
        if (frame->remainders[i])
            return frame->remainders[i];
        const Poly *dividend = bound(frame, each->dividend);
        const double constant = poly_constant_part(dividend);
        frame->remainders[i] =
            poly_varies_by_multiples(dividend, each->divisor)
                ? poly_constant(arena, constant - each->divisor * floor(constant / each->divisor))
                : poly_symbol(arena, UNKNOWN);
        return frame->remainders[i];
    }
    return NULL;
}

static bool is_before_loops(const Frame *frame, SymbolId id)
{
    const Unfolder *self = frame->unfolder;
    return frame->first_depth == 2 && (self->depth == 1 || id < self->passes[2]);
}

static const Poly *bound_symbol(const void *context, SymbolId id)
{
    const Frame *frame = context;
    Unfolder *self = frame->unfolder;
    const Term *term = symbols_at(self->symbols, id);
    const Poly *value = NULL;
    if (id == frame->sketch->sp) {
        value = poly_constant(self->arena, frame->sp);
    } else if (term->kind == TERM_PASS) {
        for (SymbolId depth = frame->first_depth; depth <= self->depth; depth++)
            value = self->passes[depth] == id ? poly_symbol(self->arena, depth) : value;
    } else if (term->kind == TERM_SMALL) {
        value = bound_remainder(frame, id);
    } else if (term->kind == TERM_ARGUMENT && frame->arguments) {
        value = frame->arguments[term->place];
    } else if (term->kind != TERM_OPAQUE && (!term->stored || is_before_loops(frame, id))) {
        value = given_or_free(self, term->alias ? term->alias : id);
    } else if (is_before_loops(frame, id)) {
        value = poly_symbol(self->arena, FREE + id);
    }
    return value ? value : poly_symbol(self->arena, UNKNOWN);
}

static bool is_unknown(const void *context G_GNUC_UNUSED, SymbolId id)
{
    return id == UNKNOWN;
}

static bool is_no_pass(const void *context G_GNUC_UNUSED, SymbolId id)
{
    return id >= UNKNOWN;
}

static bool has_name(const void *symbols, SymbolId id)
{
    return id > FREE && symbols_at(symbols, id - FREE)->kind >= TERM_ARGUMENT;
}

static const Poly *bound(const Frame *frame, const Poly *poly)
{
    Arena *arena = frame->unfolder->arena;
    const Poly *sum = poly ? poly_constant(arena, 0) : NULL;
    const Poly *unknown = poly_constant(arena, 0);
    /* Term by term, since two values that are not known must not cancel. */
    for (size_t i = 0; poly && i < poly->count; i++) {
        const Poly *term = poly_map(arena, poly_term(arena, poly->terms[i]), bound_symbol, frame);
        if (poly_find(term, is_unknown, NULL))
            unknown = poly_symbol(arena, UNKNOWN);
        sum = poly_add(arena, sum, poly_substitute(arena, term, UNKNOWN, poly_constant(arena, 0)));
    }
    return poly_add(arena, sum, unknown);
}

/* Gives up, for want of the polynomial's first named term if it has one. */
static void lack(Unfolder *self, const Poly *poly)
{
    const SymbolId id = poly_find(poly, has_name, self->symbols);
    if (id && !self->failed)
        self->result.needs = symbols_name(self->symbols, self->arena, id - FREE, self->root);
    self->failed = true;
}

/* ---- Accesses ---- */

static bool is_cached(const Unfolder *self, const NestArray *array, uint32_t address)
{
    const Region *region = target_region_at(self->target, address);
    if (array->kind != ARRAY_FIXED && array->address != 0)
        return self->ram_cached;
    return region && region_timing(self->target, region)->cached[PORT_DATA];
}

/* Those that were loaded from memory are numbered. */
static const char *pointer_name(Unfolder *self, SymbolId id)
{
    guint index = 0;
    if (has_name(self->symbols, FREE + id))
        return symbols_name(self->symbols, self->arena, id, self->root);
    if (!g_ptr_array_find(self->nameless, GUINT_TO_POINTER(id), &index)) {
        index = self->nameless->len;
        g_ptr_array_add(self->nameless, GUINT_TO_POINTER(id));
    }
    return arena_printf(self->arena, "(pointer %u)", index + 1);
}

/* Takes all but the passes out of `address`, and finds its array. Where the array is known, an
 * offset that is not is taken to be 0. */
static const Poly *locate(Unfolder *self, const Poly *address, NestAccess *access)
{
    const Poly *affine = poly_constant(self->arena, 0);
    SymbolId pointer = 0;
    for (size_t i = 0; address && i < address->count; i++) {
        const PolyTerm *term = &address->terms[i];
        const Poly *alone = poly_term(self->arena, *term);
        bool moves = false;
        for (size_t k = 0; k < POLY_MAX_DEGREE && term->symbols[k]; k++)
            moves = term->symbols[k] < UNKNOWN;
        if (term->symbols[0] < UNKNOWN)
            affine = poly_add(self->arena, affine, alone);
        else if (moves && has_name(self->symbols, term->symbols[0]))
            lack(self, alone);
        else if (moves || poly_find(alone, is_unknown, NULL))
            access->scattered = true;
        else if (!pointer && term->factor == 1 && !term->symbols[1])
            pointer = term->symbols[0] - FREE;
    }
    const uint32_t first = nest_address(affine, (double[NEST_MAX_DEPTH + 1]){ 0 });
    const bool in_image = first >= LOWEST_ARRAY && image_section_at(self->arrays.image, first);
    if (address && (in_image || (!pointer && !access->scattered))) {
        access->array = arrays_at(&self->arrays, first);
        return affine;
    }
    if (!address || access->scattered) {
        access->scattered = true;
        access->array = arrays_wild(&self->arrays);
        return affine;
    }
    access->array = arrays_behind(&self->arrays, pointer_name(self, pointer));
    return poly_offset(self->arena, affine, arrays_get(&self->arrays, access->array)->address);
}

static void add_access(const Frame *frame, uint32_t block, NestAccess access, const Poly *address,
                       GArray *body)
{
    Unfolder *self = frame->unfolder;
    const NestNode node = { locate(self, bound(frame, address), &access),
                            .access = self->accesses->len };
    const NestArray *array = arrays_get(&self->arrays, access.array);
    if (!is_cached(self, array, nest_address(node.address, (double[NEST_MAX_DEPTH + 1]){ 0 })))
        return;
    self->result.forks |= block < frame->forked_until;
    self->result.wild |= array->kind == ARRAY_WILD && self->depth > 1;
    self->failed |= self->accesses->len == MAX_ACCESSES;
    g_array_append_val(self->accesses, access);
    g_array_append_val(body, node);
}

/* ---- Blocks and loops ---- */

static void add_blocks(Frame *frame, uint32_t loop, NestNode *node, GArray *body);

static void add_call(const Frame *frame, uint32_t block, NestNode *node, GArray *body)
{
    Unfolder *self = frame->unfolder;
    const SurveyedBlock *call = &frame->sketch->blocks[block];
    const Sketch *callee = frame->sketch->callees[block];
    if (!callee || self->frames == MAX_FRAMES) {
        self->result.wild |= self->depth > 1;
        return;
    }
    const Poly *arguments[ARGUMENT_COUNT];
    for (size_t i = 0; i < ARGUMENT_COUNT; i++)
        arguments[i] = bound(frame, call->arguments[i]);
    Frame inner = { self,
                    callee,
                    arguments,
                    frame->sp - call->frame_bytes,
                    self->depth + 1,
                    ARENA_NEW(self->arena, bool, callee->cfg->block_count),
                    ARENA_NEW(self->arena, const Poly *, callee->remainder_count),
                    block < frame->forked_until ? CFG_NONE : 0 };
    inner.reached[0] = true;
    self->frames++;
    add_blocks(&inner, CFG_NONE, node, body);
    self->frames--;
}

static void pass_on(Frame *frame, uint32_t index)
{
    const CfgFunction *cfg = frame->sketch->cfg;
    const CfgBlock *block = &cfg->blocks[index];
    const SurveyedBlock *found = &frame->sketch->blocks[index];
    const Poly *value = bound(frame, found->condition.poly);
    const bool decided = poly_is_constant(value);
    const bool taken =
        decided && quantity_holds(found->condition.signs, (int32_t)nest_address(value, NULL));
    const bool is_counted_exit =
        block->loop != CFG_NONE && frame->sketch->loops[block->loop].exit == index;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        const CfgEdge *edge = &block->successors[i];
        if ((decided && edge->taken != taken) || !cfg->blocks[edge->block].can_return)
            continue;
        frame->reached[edge->block] = true;
        if (!decided && !is_counted_exit && block->successor_count + found->leaves > 1)
            frame->forked_until = MAX(frame->forked_until, MAX(edge->block, index + 2));
    }
}

static void add_block(Frame *frame, uint32_t index, NestNode *node, GArray *body)
{
    const CfgBlock *block = &frame->sketch->cfg->blocks[index];
    const SurveyedBlock *found = &frame->sketch->blocks[index];
    const Poly *const *address = found->addresses;
    for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++)
        for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
            if (uop_is_access(uop))
                add_access(frame, index,
                           (NestAccess){ insn->address, .miss_cycles = frame->sketch->miss_cycles,
                                         .store = uop->op == OP_STORE },
                           *address++, body);
    node->cycles += frame->sketch->cycles[index];
    if (found->call != CALLS_NOTHING)
        add_call(frame, index, node, body);
    pass_on(frame, index);
}

static void close_loop(NestNode *node, GArray *body)
{
    node->body = (NestNode *)(void *)body->data;
    node->count = body->len;
    node->tested = MIN(node->tested, node->count);
}

static void add_loop(Frame *frame, uint32_t index, GArray *outer)
{
    Unfolder *self = frame->unfolder;
    const Sketch *sketch = frame->sketch;
    const uint32_t header = sketch->cfg->loops[index].header;
    NestNode node = { .repeats = bound(frame, sketch->loops[index].repeats),
                      .limit = bound(frame, sketch->loops[index].limit),
                      .tested = UINT32_MAX,
                      .function = sketch->cfg,
                      .loop = index };
    if (!node.repeats || poly_find(node.repeats, is_no_pass, NULL)) {
        self->result.uses_values |= poly_is_constant(sketch->stated_repeats[index]);
        node.repeats = bound(frame, sketch->stated_repeats[index]);
    }
    if (poly_find(node.limit, is_no_pass, NULL))
        node.limit = NULL;
    if (self->depth == NEST_MAX_DEPTH) {
        self->failed = true;
        return;
    }
    GArray *body = arena_array(self->arena, sizeof(NestNode));
    self->passes[++self->depth] = sketch->loops[index].pass;
    frame->reached[header] = true;
    add_blocks(frame, index, &node, body);
    self->depth--;
    close_loop(&node, body);
    if (node.count == 0)
        return;
    if (!node.repeats || poly_find(node.repeats, is_no_pass, NULL))
        lack(self, node.repeats);
    g_array_append_val(outer, node);
}

static bool is_entered(const Frame *frame, const CfgLoop *loop)
{
    return memchr(frame->reached + loop->header, true, loop->end - loop->header) != NULL;
}

static void add_blocks(Frame *frame, uint32_t loop, NestNode *node, GArray *body)
{
    Unfolder *self = frame->unfolder;
    const Sketch *sketch = frame->sketch;
    const CfgFunction *cfg = sketch->cfg;
    const uint32_t end = loop == CFG_NONE ? cfg->block_count : cfg->loops[loop].end;
    for (uint32_t b = loop == CFG_NONE ? 0 : cfg->loops[loop].header; b < end && !self->failed;
         b++) {
        const uint32_t inner = survey_inner_loop(cfg, loop, b);
        self->failed = ++self->blocks > MAX_BLOCKS;
        if (inner != CFG_NONE) {
            if (is_entered(frame, &cfg->loops[inner]) && sketch->loops[inner].pass)
                add_loop(frame, inner, body);
            b = cfg->loops[inner].end - 1;
        } else if (frame->reached[b] && sketch->blocks[b].reached) {
            add_block(frame, b, node, body);
            if (loop != CFG_NONE && b == sketch->loops[loop].exit)
                node->tested = body->len;
            if (loop != CFG_NONE && b == sketch->loops[loop].limit_exit)
                node->limit_tested = body->len;
        }
    }
}

Unfolded unfold(Arena *arena, const Sketch *sketch, const Evaluator *evaluator,
                const Target *target)
{
    const uint32_t ram = placement_data_class(evaluator->image, target);
    const TermValue *sp = symbols_given(evaluator->symbols, "sp");
    Unfolder self = {
        .arena = arena,
        .symbols = evaluator->symbols,
        .target = target,
        .root = sketch->cfg->address,
        .ram_cached = target->region_classes[ram].cached[PORT_DATA],
        .arrays = { arena, evaluator->image, target_cache(target, PORT_DATA, 0),
                    arena_array(arena, sizeof(NestArray)),
                    .stack_top = sp ? (uint32_t)sp->value : ARRAYS_STACK_TOP },
        .accesses = arena_array(arena, sizeof(NestAccess)),
        .nameless = arena_ptr_array(arena),
        .depth = 1,
    };
    Frame frame = { &self,
                    sketch,
                    NULL,
                    self.arrays.stack_top,
                    2,
                    ARENA_NEW(arena, bool, sketch->cfg->block_count),
                    ARENA_NEW(arena, const Poly *, sketch->remainder_count),
                    0 };
    NestNode root = { .repeats = poly_constant(arena, 0), .tested = UINT32_MAX };
    GArray *body = arena_array(arena, sizeof(NestNode));
    frame.reached[0] = true;
    add_blocks(&frame, CFG_NONE, &root, body);
    close_loop(&root, body);
    const Nest nest = { root, (const NestAccess *)(void *)self.accesses->data, self.accesses->len,
                        (const NestArray *)(void *)self.arrays.list->data, self.arrays.list->len };
    if (!self.failed) {
        const Nest split = nest_without_limits(arena, &nest);
        self.result.nest = ARENA_COPY(arena, Nest, &split, 1);
    }
    return self.result;
}
