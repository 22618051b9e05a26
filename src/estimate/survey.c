#include "estimate/survey.h"

#include <math.h>

#include "estimate/arguments.h"

/* A larger step is that of a value shifted up to test its low bits, which does wrap. */
enum { MAX_STEP = 1 << 20 };

typedef struct {
    const SurveyRequest *request;
    const Evaluator *evaluator;
    Arena *arena;
    Survey survey;
    const Poly *return_address;
    Values **arriving; /* by block */
} Surveyor;

typedef struct {
    uint32_t from;
    Way way;
    Values *values;
} Departure;

/* A loop, or the function as a whole. */
typedef struct {
    uint32_t loop, first, end;
    Values *back;       /* NULL if nothing comes back to its head */
    GArray *departures; /* from it */
} Scope;

/* What a loop may change. */
typedef struct {
    SymbolId symbol;
    Reg reg; /* REG_SINK for a slot */
    Slot slot;
    const Poly *first;
} Carried;

uint32_t survey_way_count(const Survey *survey, uint32_t block)
{
    return survey->cfg->blocks[block].successor_count + survey->blocks[block].leaves;
}

Way survey_way(const Survey *survey, uint32_t block, uint32_t index)
{
    const CfgBlock *own = &survey->cfg->blocks[block];
    const CfgEdge edge =
        index < own->successor_count ? own->successors[index] : (CfgEdge){ CFG_NONE, true };
    const SurveyedBlock *found = &survey->blocks[block];
    return (Way){ edge.block, edge.taken,
                  !(edge.taken ? found->never_taken : found->always_taken) };
}

uint32_t survey_inner_loop(const CfgFunction *cfg, uint32_t outer, uint32_t block)
{
    uint32_t inner = CFG_NONE;
    for (uint32_t loop = cfg->blocks[block].loop; loop != outer; loop = cfg->loops[loop].parent)
        inner = loop;
    return inner;
}

RegSet survey_unsaved(const Isa *isa)
{
    const Abi *abi = &isa->abi;
    return ~(abi->preserved | REG_BIT(abi->sp) | (abi->gp == REG_ZERO ? 0 : REG_BIT(abi->gp)));
}

/* ---- Blocks ---- */

static void note_frame(Surveyor *self, Values *values, SurveyedBlock *found)
{
    Slot sp;
    const Quantity *value = &values->registers[self->evaluator->isa->abi.sp];
    if (evaluator_slot(self->evaluator, value->poly, &sp) && sp.on_stack)
        found->frame_bytes = (uint32_t)MAX(-(int64_t)(int32_t)sp.address, 0);
    else
        self->survey.frame_varies = true;
    self->survey.frame_bytes = MAX(self->survey.frame_bytes, found->frame_bytes);
}

static bool has_taken_successor(const CfgBlock *block)
{
    for (uint32_t i = 0; i < block->successor_count; i++)
        if (block->successors[i].taken)
            return true;
    return false;
}

static void classify_end(Surveyor *self, const CfgBlock *block, const Poly *target,
                         SurveyedBlock *found)
{
    const bool jumps_away = block->end == BLOCK_JUMP_REG && !has_taken_successor(block);
    found->leaves = jumps_away || block->end == BLOCK_TAIL_CALL || block->end == BLOCK_LEAVE ||
                    block->end == BLOCK_INVALID;
    found->callee = block->callee;
    if (jumps_away && (cfg_last_insn(block)->control == CONTROL_RETURN ||
                       poly_equal(target, self->return_address))) {
        self->survey.conduct.a_return = cfg_last_insn(block);
    } else if (jumps_away || block->end == BLOCK_CALL || block->end == BLOCK_TAIL_CALL) {
        if (found->callee == CFG_NONE && poly_is_constant(target))
            found->callee = (uint32_t)(int64_t)poly_constant_part(target) & ~1U;
        const ImageSection *section = image_section_at(self->evaluator->image, found->callee);
        found->call = found->callee != CFG_NONE && section ? CALLS_KNOWN : CALLS_UNKNOWN;
    } else if (block->end == BLOCK_SERVICE || block->end == BLOCK_INVALID) {
        found->call = CALLS_UNKNOWN;
    }
}

static void pass_call(Surveyor *self, const CfgBlock *block, SurveyedBlock *found, Values *values)
{
    const Isa *isa = self->evaluator->isa;
    Conduct conduct = { .changes = survey_unsaved(isa) };
    if (found->call == CALLS_KNOWN) {
        conduct = self->request->conduct_of(self->request->context, found->callee);
        found->arguments = arguments_at_call(self->evaluator, values);
    }
    values_call(self->evaluator, values, block->address, conduct.changes);
    self->survey.conduct.changes |= conduct.changes;
    Quantity *sp = &values->registers[isa->abi.sp];
    sp->poly = poly_offset(self->arena, sp->poly, conduct.sp_change);
}

static void run_block(Surveyor *self, uint32_t index, Values *values)
{
    const CfgBlock *block = &self->survey.cfg->blocks[index];
    SurveyedBlock *found = &self->survey.blocks[index];
    const Isa *isa = self->evaluator->isa;
    found->reached = true;
    found->addresses = ARENA_NEW(self->arena, const Poly *, block->access_count);
    const Poly **addresses = found->addresses;
    Effect effect = { 0 };
    note_frame(self, values, found);
    for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++) {
        effect = values_step(self->evaluator, values, insn, addresses);
        effect.condition = insn->control == CONTROL_NEXT ? (Quantity){ 0 } : effect.condition;
        addresses += insn->access_count;
        self->survey.conduct.changes |= insn->writes & survey_unsaved(isa);
        if (insn->writes & REG_BIT(isa->abi.sp))
            note_frame(self, values, found);
    }
    found->condition = effect.condition;
    if (poly_is_constant(effect.condition.poly)) {
        found->always_taken =
            quantity_holds(effect.condition.signs, poly_constant_part(effect.condition.poly));
        found->never_taken = !found->always_taken;
    }
    classify_end(self, block, effect.target, found);
    if (found->call != CALLS_NOTHING)
        pass_call(self, block, found, values);
}

static void route(Surveyor *self, Scope *scope, Departure departure)
{
    const CfgFunction *cfg = self->survey.cfg;
    const uint32_t to = departure.way.to;
    if (to < scope->first || to >= scope->end) {
        departure.values = ARENA_COPY(self->arena, Values, departure.values, 1);
        g_array_append_val(scope->departures, departure);
        return;
    }
    const uint32_t inner = survey_inner_loop(cfg, scope->loop, to);
    Values **there = &self->arriving[inner == CFG_NONE ? to : cfg->loops[inner].header];
    if (scope->loop != CFG_NONE && to == scope->first)
        there = &scope->back;
    if (*there)
        values_join(self->evaluator, *there, departure.values);
    else
        *there = ARENA_COPY(self->arena, Values, departure.values, 1);
}

/* ---- Loops ---- */

static const Poly *carry(Surveyor *self, GArray *all, Carried carried)
{
    carried.symbol = symbols_add(self->evaluator->symbols, (Term){ .carried = true });
    g_array_append_val(all, carried);
    return poly_symbol(self->arena, carried.symbol);
}

/* Without optimisation a pointer lives in the frame. Unless the loop stores there, it stays what it
 * is, so that what is read through it keeps its name. */
static bool is_steady_pointer(const Surveyor *self, const CfgLoop *loop, const Values *values,
                              const Slot *slot)
{
    const Poly *value = slot->value;
    const DataType *type =
        value && value->count == 1
            ? symbols_at(self->evaluator->symbols, value->terms[0].symbols[0])->type
            : NULL;
    if (!slot->on_stack || !type || type->kind != TYPE_POINTER ||
        type->pointee->type->kind != TYPE_STRUCT)
        return false;
    for (uint32_t b = loop->header; b < loop->end; b++) {
        const CfgBlock *block = &self->survey.cfg->blocks[b];
        for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++)
            if (values_may_store(self->evaluator, values, insn, slot))
                return false;
    }
    return true;
}

static GArray *open_loop(Surveyor *self, const CfgLoop *loop, Values *values)
{
    const Isa *isa = self->evaluator->isa;
    RegSet written = 0;
    for (uint32_t b = loop->header; b < loop->end; b++) {
        const CfgBlock *block = &self->survey.cfg->blocks[b];
        written |=
            block->end == BLOCK_CALL || block->end == BLOCK_SERVICE ? survey_unsaved(isa) : 0;
        for (uint32_t i = 0; i < block->insn_count; i++)
            written |= block->insns[i].writes;
    }
    written &= ~REG_BIT(isa->abi.sp);
    GArray *all = arena_array(self->arena, sizeof(Carried));
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
        Quantity *value = &values->registers[reg];
        if (!(written & REG_BIT(reg)))
            continue;
        const Carried carried = { .reg = reg, .first = value->signs ? NULL : value->poly };
        *value = (Quantity){ carried.first ? carry(self, all, carried) : NULL, 0 };
    }
    for (Slot *slot = values->slots; slot < values->slots + values->slot_count; slot++)
        if (!is_steady_pointer(self, loop, values, slot))
            slot->value = carry(self, all, (Carried){ 0, REG_SINK, *slot, slot->value });
    return all;
}

static bool is_opaque(const void *symbols, SymbolId id)
{
    return symbols_at(symbols, id)->kind == TERM_OPAQUE;
}

/* Its value at the head in each pass, or NULL if that does not follow from what is defined yet. */
static const Poly *value_by_pass(const Surveyor *self, const Carried *carried, const Poly *next,
                                 SymbolId pass)
{
    Arena *arena = self->arena;
    const Symbols *symbols = self->evaluator->symbols;
    const Poly *passes = poly_symbol(arena, pass);
    const Poly *step = poly_subtract(arena, next, poly_symbol(arena, carried->symbol));
    if (step && !symbols_vary(symbols, step, pass))
        return poly_add(arena, carried->first, poly_sum(arena, step, pass, passes));
    if (!next || symbols_vary(symbols, next, pass))
        return NULL;
    /* It trails another counter, as a row's pointer does the row's end. How it starts may depend
     * on a loop further out, of which nothing is known yet. */
    const Poly *trailing = poly_substitute(arena, next, pass, poly_offset(arena, passes, -1));
    const Poly *mismatch = symbols_expand(
        symbols, arena,
        poly_subtract(arena, poly_substitute(arena, trailing, pass, poly_constant(arena, 0)),
                      carried->first));
    const bool moves = !poly_equal(trailing, next);
    return mismatch && (mismatch->count == 0 || (moves && poly_find(mismatch, is_opaque, symbols)))
               ? trailing
               : NULL;
}

static void define_carried(Surveyor *self, const GArray *all, Values *back, SymbolId pass)
{
    Symbols *symbols = self->evaluator->symbols;
    for (bool news = true; news;) {
        news = false;
        for (guint i = 0; i < all->len; i++) {
            const Carried *carried = &g_array_index(all, Carried, i);
            if (symbols_at(symbols, carried->symbol)->definition)
                continue;
            const Slot *slot = carried->reg == REG_SINK ? values_slot(back, &carried->slot) : NULL;
            const Poly *next = slot ? slot->value : NULL;
            if (carried->reg != REG_SINK && !back->registers[carried->reg].signs)
                next = back->registers[carried->reg].poly;
            const Poly *value =
                value_by_pass(self, carried, symbols_expand(symbols, self->arena, next), pass);
            symbols_at(symbols, carried->symbol)->definition = value;
            news |= value != NULL;
        }
    }
}

/* The first pass in which a test holds, or NULL. */
static const Poly *first_pass_where(const Surveyor *self, Quantity test, SymbolId pass)
{
    Arena *arena = self->arena;
    const Symbols *symbols = self->evaluator->symbols;
    const Poly *value = evaluator_word(self->evaluator, symbols_expand(symbols, arena, test.poly));
    const Poly *step = poly_slope(arena, value, pass);
    if (!step || step->count != 1 || fabs(step->terms[0].factor) > MAX_STEP ||
        symbols_vary(symbols, value, pass))
        return NULL;
    const bool falls = step->terms[0].factor < 0;
    const uint8_t behind = falls ? SIGN_POSITIVE : SIGN_NEGATIVE;
    if (test.signs & behind)
        return NULL;
    const Poly *distance = poly_scale(
        arena, poly_substitute(arena, value, pass, poly_constant(arena, 0)), falls ? 1 : -1);
    if (!(test.signs & SIGN_ZERO))
        distance = poly_offset(arena, distance, 1);
    step = poly_scale(arena, step, falls ? -1 : 1);
    const Poly *count = poly_divide(arena, distance, step);
    const double constant = poly_constant_part(count);
    if (test.signs == SIGN_ZERO)
        return poly_is_constant(count) && (constant < 0 || constant != floor(constant)) ? NULL
                                                                                        : count;
    if (poly_is_constant(count))
        return poly_constant(arena, fmax(ceil(constant), 0));
    if (poly_varies_by_multiples(count, 1))
        return poly_offset(arena, count, ceil(constant) - constant);
    return poly_offset(arena, count, 1 - 1 / step->terms[0].factor);
}

/* Whether the block jumps back itself, or no pass can avoid it. */
static bool tests_every_pass(const Survey *survey, const CfgLoop *loop, uint32_t block)
{
    bool avoided = false;
    for (uint32_t b = loop->header; b <= block; b++) {
        const CfgBlock *each = &survey->cfg->blocks[b];
        for (uint32_t i = 0; i < each->successor_count; i++) {
            const uint32_t to = each->successors[i].block;
            if (b == block && to == loop->header)
                return true;
            avoided |= b < block && (to == loop->header || (to > block && to < loop->end));
        }
    }
    return !avoided;
}

static bool is_choice(const void *symbols, SymbolId id)
{
    return symbols_at(symbols, id)->choices[0] != NULL;
}

/* A count that rests on nothing opaque is better, and then a constant, and then the lower. */
static bool is_better_count(const Surveyor *self, const Poly *count, const Poly *best)
{
    const Symbols *symbols = self->evaluator->symbols;
    if (!count || !best)
        return count != NULL;
    if (poly_is_constant(count) && poly_is_constant(best))
        return poly_constant_part(count) < poly_constant_part(best);
    return poly_is_constant(count) ||
           (poly_find(best, is_opaque, symbols) && !poly_find(count, is_opaque, symbols));
}

static const Poly *count_of_exit(const Surveyor *self, uint32_t index, const Departure *exit)
{
    const CfgLoop *loop = &self->survey.cfg->loops[index];
    Quantity test = self->survey.blocks[exit->from].condition;
    if (!test.signs || self->survey.cfg->blocks[exit->from].loop != index)
        return NULL;
    test.signs ^= exit->way.taken ? 0 : SIGN_ANY;
    const Poly *count = first_pass_where(self, test, self->survey.loops[index].pass);
    return count && tests_every_pass(&self->survey, loop, exit->from) ? count : NULL;
}

/* A count up to the lesser of two limits becomes two counts. The greater of a count and 1 is taken
 * for a guard against sizes at which the loop does not run. */
static void resolve_choices(const Surveyor *self, SurveyedLoop *loop)
{
    const Symbols *symbols = self->evaluator->symbols;
    loop->repeats = symbols_expand(symbols, self->arena, loop->repeats);
    for (SymbolId id = 0; (id = poly_find(loop->repeats, is_choice, symbols)) != 0;) {
        const Term *choice = symbols_at(symbols, id);
        const double slope = poly_constant_part(poly_slope(self->arena, loop->repeats, id));
        const Poly *counts[2];
        for (size_t i = 0; i < 2; i++)
            counts[i] =
                symbols_expand(symbols, self->arena,
                               poly_substitute(self->arena, loop->repeats, id, choice->choices[i]));
        const bool better = is_better_count(self, counts[1], counts[0]);
        if (slope != 0 && choice->is_lesser == (slope > 0)) {
            loop->repeats = counts[better];
            loop->limit = counts[!better];
            loop->limit_exit = loop->exit;
            loop->leaves_early = true;
        } else {
            const bool is_guard = slope != 0 && poly_is_constant(counts[better]) &&
                                  poly_constant_part(counts[better]) <= 1;
            loop->repeats = is_guard ? counts[!better] : NULL;
        }
    }
}

/* An exit whose test is the same in every pass is taken in the first, if at all. */
static const Poly *uncounted_last_pass(const Surveyor *self, uint32_t index, const Departure *exit)
{
    const Symbols *symbols = self->evaluator->symbols;
    const Poly *test =
        symbols_expand(symbols, self->arena, self->survey.blocks[exit->from].condition.poly);
    return test && !symbols_vary(symbols, test, self->survey.loops[index].pass - 1) &&
                   tests_every_pass(&self->survey, &self->survey.cfg->loops[index], exit->from)
               ? poly_constant(self->arena, 0)
               : evaluator_opaque(self->evaluator);
}

static void fix_pass(const Surveyor *self, const Poly **value, SymbolId pass, const Poly *last)
{
    const Poly *by_pass = symbols_expand(self->evaluator->symbols, self->arena, *value);
    *value = evaluator_word(self->evaluator, poly_substitute(self->arena, by_pass, pass, last));
}

static void close_loop(Surveyor *self, const Scope *scope, Scope *outer)
{
    const CfgFunction *cfg = self->survey.cfg;
    SurveyedLoop *loop = &self->survey.loops[scope->loop];
    const guint exits = scope->departures->len;
    const Poly **counts = ARENA_NEW(self->arena, const Poly *, exits);
    for (guint i = 0; i < exits; i++) {
        counts[i] = scope->back ? count_of_exit(self, scope->loop,
                                                &g_array_index(scope->departures, Departure, i))
                                : poly_constant(self->arena, 0);
        const bool better = is_better_count(self, counts[i], loop->repeats);
        loop->repeats = better ? counts[i] : loop->repeats;
        if (better || !loop->repeats)
            loop->exit = g_array_index(scope->departures, Departure, i).from;
    }
    for (guint i = 0; i < exits; i++) {
        const Departure *exit = &g_array_index(scope->departures, Departure, i);
        const bool counted = poly_equal(counts[i], loop->repeats);
        if (counts[i] && !counted) {
            loop->limit = counts[i];
            loop->limit_exit = exit->from;
        }
        const Poly *last = counted ? loop->repeats : uncounted_last_pass(self, scope->loop, exit);
        loop->leaves_early |=
            !counted && (exit->way.to == CFG_NONE || cfg->blocks[exit->way.to].can_return);
        for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
            fix_pass(self, &exit->values->registers[reg].poly, loop->pass, last);
        for (size_t k = 0; k < exit->values->slot_count; k++)
            fix_pass(self, &exit->values->slots[k].value, loop->pass, last);
        route(self, outer, *exit);
    }
}

static void walk(Surveyor *self, Scope *scope);

static void walk_loop(Surveyor *self, uint32_t index, Scope *outer)
{
    const CfgLoop *loop = &self->survey.cfg->loops[index];
    Scope scope = { index, loop->header, loop->end, NULL,
                    arena_array(self->arena, sizeof(Departure)) };
    const SymbolId pass =
        symbols_add(self->evaluator->symbols, (Term){ TERM_PASS, .name = "pass" });
    self->survey.loops[index] = (SurveyedLoop){ pass, .exit = CFG_NONE };
    const GArray *carried = open_loop(self, loop, self->arriving[loop->header]);
    walk(self, &scope);
    if (scope.back)
        define_carried(self, carried, scope.back, pass);
    close_loop(self, &scope, outer);
}

static void walk(Surveyor *self, Scope *scope)
{
    const CfgFunction *cfg = self->survey.cfg;
    for (uint32_t b = scope->first; b < scope->end; b++) {
        Values *values = self->arriving[b];
        const uint32_t inner = survey_inner_loop(cfg, scope->loop, b);
        if (inner != CFG_NONE) {
            if (values)
                walk_loop(self, inner, scope);
            b = cfg->loops[inner].end - 1;
        } else if (values) {
            run_block(self, b, values);
            for (uint32_t i = 0; i < survey_way_count(&self->survey, b); i++) {
                const Way way = survey_way(&self->survey, b, i);
                const Quantity test = self->survey.blocks[b].condition;
                if (test.signs)
                    values->held =
                        (Quantity){ test.poly, way.taken ? test.signs : test.signs ^ SIGN_ANY };
                if (way.open)
                    route(self, scope, (Departure){ b, way, values });
            }
        }
    }
}

/* ---- The function ---- */

static Values *entry_values(Arena *lasting, Surveyor *self)
{
    const Evaluator *evaluator = self->evaluator;
    const Abi *abi = &evaluator->isa->abi;
    Values *values = ARENA_NEW(self->arena, Values, 1);
    arguments_enter(lasting, evaluator, self->survey.cfg->address, self->request->name, values);
    const ImageSymbol *gp = image_symbol_named(evaluator->image, "__global_pointer$");
    if (gp && abi->gp != REG_ZERO)
        values->registers[abi->gp].poly = poly_constant(self->arena, (int32_t)gp->address);
    values->registers[abi->sp].poly = poly_symbol(self->arena, evaluator->sp);
    values->registers[abi->link].poly = self->return_address = evaluator_opaque(evaluator);
    return values;
}

Survey survey_function(Arena *lasting, const SurveyRequest *request)
{
    const CfgFunction *cfg = request->cfg;
    Arena *arena = request->evaluator->arena;
    Surveyor self = {
        .request = request,
        .evaluator = request->evaluator,
        .arena = arena,
        .survey = { cfg, request->evaluator, ARENA_NEW(arena, SurveyedBlock, cfg->block_count),
                    .loops = ARENA_NEW(arena, SurveyedLoop, cfg->loop_count) },
        .arriving = ARENA_NEW(arena, Values *, cfg->block_count),
    };
    Scope whole = { CFG_NONE, 0, cfg->block_count, NULL, arena_array(arena, sizeof(Departure)) };
    route(&self, &whole, (Departure){ .way = { .to = 0 }, .values = entry_values(lasting, &self) });
    walk(&self, &whole);
    for (uint32_t l = 0; l < cfg->loop_count; l++)
        resolve_choices(&self, &self.survey.loops[l]);

    /* Routines that save or restore registers for their callers move sp. */
    for (guint i = 0; i < whole.departures->len; i++) {
        const Departure *exit = &g_array_index(whole.departures, Departure, i);
        const CfgBlock *block = &cfg->blocks[exit->from];
        Slot sp;
        if (block->insn_count > 0 && !cfg_last_insn(block)->guarded &&
            evaluator_slot(self.evaluator,
                           exit->values->registers[self.evaluator->isa->abi.sp].poly, &sp) &&
            sp.on_stack)
            self.survey.conduct.sp_change = (int32_t)sp.address;
    }
    return self.survey;
}
