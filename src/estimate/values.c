#include "estimate/values.h"

#include <math.h>

#include "estimate/variables.h"

#define WORD 4294967296.0

enum { MAX_VALUE_TERMS = 8, MAX_VALUE_DEGREE = 3, MAX_SMALL = 255, RECENT_REMAINDERS = 32 };
/* How much of the stack a callee is taken to change through a pointer, if DWARF does not say. */
enum { UNKNOWN_LOCAL_BYTES = 64 };

Evaluator evaluator_new(Arena *arena, const Image *image, const Isa *isa, Symbols *symbols)
{
    return (Evaluator){ arena,
                        image,
                        isa,
                        symbols,
                        symbols_add(symbols, (Term){ 0 }),
                        arena_array(arena, sizeof(SymbolId)),
                        arena_hash_table(arena, NULL, NULL),
                        arena_array(arena, sizeof(Remainder)) };
}

const Poly *evaluator_opaque(const Evaluator *evaluator)
{
    return poly_symbol(evaluator->arena, symbols_add(evaluator->symbols, (Term){ 0 }));
}

static const Poly *small(const Evaluator *self, double most)
{
    return poly_symbol(self->arena, symbols_add(self->symbols, (Term){ TERM_SMALL, .most = most }));
}

static const Poly *word_constant(const Evaluator *self, uint32_t word)
{
    return poly_constant(self->arena, (int32_t)word);
}

static uint32_t word_of(const Poly *poly)
{
    return (uint32_t)(int64_t)poly_constant_part(poly);
}

const Poly *evaluator_word(const Evaluator *evaluator, const Poly *poly)
{
    if (!poly || poly->count > MAX_VALUE_TERMS || poly_degree(poly) > MAX_VALUE_DEGREE)
        return NULL;
    for (size_t i = 0; i < poly->count; i++)
        if (fabs(poly->terms[i].factor) >= (poly->terms[i].symbols[0] ? WORD / 2 : WORD * 1024))
            return NULL;
    return poly_offset(evaluator->arena, poly,
                       -WORD * floor(poly_constant_part(poly) / WORD + 0.5));
}

/* ---- Operators ---- */

/* The same symbol each time, so that a quotient and its remainder add up again. */
static const Poly *remainder_of(const Evaluator *self, const Poly *dividend, double divisor)
{
    if (poly_varies_by_multiples(dividend, divisor)) {
        const double constant = poly_constant_part(dividend);
        return poly_constant(self->arena, constant - divisor * floor(constant / divisor));
    }
    const GArray *known = self->remainders;
    for (guint i = known->len; i-- > 0 && known->len - i <= RECENT_REMAINDERS;) {
        const Remainder *each = &g_array_index(known, Remainder, i);
        if (each->divisor == divisor && poly_equal(each->dividend, dividend))
            return each->remainder;
    }
    const Remainder fresh = { dividend, small(self, divisor - 1), divisor };
    g_array_append_val(self->remainders, fresh);
    return fresh.remainder;
}

static const Poly *quotient_of(const Evaluator *self, const Poly *dividend, double divisor)
{
    return poly_mix(self->arena, 1 / divisor, dividend, -1 / divisor,
                    remainder_of(self, dividend, divisor));
}

static bool is_power_of_two(uint64_t number)
{
    return number != 0 && (number & (number - 1)) == 0;
}

static const Poly *masked(const Evaluator *self, const Poly *value, uint32_t mask)
{
    if (mask == UINT8_MAX || mask == UINT16_MAX) /* It only keeps a narrow variable narrow. */
        return value;
    if (is_power_of_two((uint64_t)~mask + 1))
        return poly_subtract(self->arena, value, remainder_of(self, value, (double)~mask + 1));
    if (mask > MAX_SMALL)
        return NULL;
    return is_power_of_two(mask + 1) ? remainder_of(self, value, mask + 1) : small(self, mask);
}

/* Clang adds to a multiple of a power of two in this way, and then the remainder is 0. */
static const Poly *with_bits(const Evaluator *self, const Poly *value, uint32_t bits)
{
    if (bits == 0 || bits > MAX_SMALL)
        return bits == 0 ? value : NULL;
    return poly_subtract(self->arena, poly_offset(self->arena, value, bits),
                         remainder_of(self, value, ldexp(1, (int)g_bit_storage(bits))));
}

static const Poly *by_constant(const Evaluator *self, Op op, const Poly *a, uint32_t b)
{
    const double power = ldexp(1, (int)(b & 31));
    switch (op) {
    case OP_SHL:
        return poly_scale(self->arena, a, power);
    case OP_SHR:
    case OP_SAR:
        return (b & 31) == 31 ? NULL : quotient_of(self, a, power);
    case OP_DIV:
    case OP_DIVU:
        return (int32_t)b > 0 ? quotient_of(self, a, b) : NULL;
    case OP_REM:
    case OP_REMU:
        return (int32_t)b > 0 ? remainder_of(self, a, b) : NULL;
    case OP_AND:
        return masked(self, a, b);
    case OP_XOR:
        if (b == UINT32_MAX)
            return poly_offset(self->arena, poly_scale(self->arena, a, -1), -1);
        return b == 0 ? a : NULL;
    case OP_OR:
        return with_bits(self, a, b);
    case OP_SEXT:
        return a;
    default:
        return NULL;
    }
}

static const Poly *extreme(const Evaluator *evaluator, const Poly *a, const Poly *b, bool lesser)
{
    return poly_symbol(
        evaluator->arena,
        symbols_add(evaluator->symbols, (Term){ .choices = { a, b }, .is_lesser = lesser }));
}

/* `test ? a : b`, if the test is which of the two is less; else NULL. */
static const Poly *chosen(const Evaluator *self, Quantity test, Quantity a, Quantity b)
{
    const bool below = test.signs & SIGN_NEGATIVE;
    if (!a.poly || !b.poly || a.signs || b.signs || !test.poly || poly_is_constant(test.poly) ||
        below == ((test.signs & SIGN_POSITIVE) != 0))
        return NULL;
    const Poly *apart = poly_subtract(self->arena, a.poly, b.poly);
    if (!apart || poly_is_constant(apart))
        return NULL;
    const double scale =
        apart->terms[apart->count - 1].factor / test.poly->terms[test.poly->count - 1].factor;
    const Poly *rest = poly_mix(self->arena, 1, apart, -scale, test.poly);
    return poly_is_constant(rest) && fabs(poly_constant_part(rest)) <= fabs(scale)
               ? extreme(self, a.poly, b.poly, below == (scale > 0))
               : NULL;
}

static const Poly *arithmetic(const Evaluator *self, Op op, const Poly *a, const Poly *b)
{
    if (op == OP_ADD)
        return poly_add(self->arena, a, b);
    if (op == OP_SUB)
        return poly_subtract(self->arena, a, b);
    if (op == OP_MUL)
        return poly_multiply(self->arena, a, b);
    if (op >= OP_MIN && op <= OP_MAXU)
        return extreme(self, a, b, op == OP_MIN || op == OP_MINU);
    if (poly_is_constant(b))
        return by_constant(self, op, a, word_of(b));
    return op == OP_AND && poly_is_constant(a) ? masked(self, b, word_of(a)) : NULL;
}

static Quantity comparison(const Evaluator *self, Op op, const Poly *a, const Poly *b)
{
    static const uint8_t signs[] = {
        [OP_EQ] = SIGN_ZERO,      [OP_NE] = SIGN_ANY ^ SIGN_ZERO,
        [OP_LT] = SIGN_NEGATIVE,  [OP_GE] = SIGN_ANY ^ SIGN_NEGATIVE,
        [OP_LTU] = SIGN_NEGATIVE, [OP_GEU] = SIGN_ANY ^ SIGN_NEGATIVE,
    };
    const Poly *difference = evaluator_word(self, poly_subtract(self->arena, a, b));
    /* Where the two differ by a constant, this is a test for a carry. */
    if (!difference || (poly_is_constant(difference) && op >= OP_LTU))
        return (Quantity){ 0 };
    return (Quantity){ difference, signs[op] };
}

/* Of two truths about one difference, or of a truth and a constant. */
static Quantity logic(const Evaluator *self, Op op, Quantity a, Quantity b)
{
    const Quantity truth = a.signs ? a : b;
    const Quantity other = a.signs ? b : a;
    if (other.signs ? !poly_equal(a.poly, b.poly) : !poly_is_constant(other.poly))
        return (Quantity){ 0 };
    uint8_t signs = 0;
    for (uint8_t sign = SIGN_NEGATIVE; sign <= SIGN_POSITIVE; sign = (uint8_t)(sign << 1)) {
        const uint32_t result = op_apply(op, a.signs ? (a.signs & sign) != 0 : word_of(a.poly),
                                         b.signs ? (b.signs & sign) != 0 : word_of(b.poly));
        if (result > 1)
            return (Quantity){ 0 };
        signs |= result ? sign : 0;
    }
    if (signs == 0 || signs == SIGN_ANY)
        return (Quantity){ poly_constant(self->arena, signs != 0), 0 };
    return (Quantity){ truth.poly, signs };
}

static Quantity operate(const Evaluator *self, Op op, Quantity a, Quantity b)
{
    if (a.signs || b.signs)
        return logic(self, op, a, b);
    if (poly_is_constant(a.poly) && poly_is_constant(b.poly))
        return (Quantity){ word_constant(self, op_apply(op, word_of(a.poly), word_of(b.poly))), 0 };
    if (op_is_comparison(op))
        return comparison(self, op, a.poly, b.poly);
    return (Quantity){ evaluator_word(self, arithmetic(self, op, a.poly, b.poly)), 0 };
}

/* ---- Memory ---- */

bool evaluator_slot(const Evaluator *evaluator, const Poly *address, Slot *slot)
{
    if (!address)
        return false;
    const size_t varying = address->count - (poly_constant_part(address) != 0);
    const PolyTerm *last = varying == 1 ? &address->terms[address->count - 1] : NULL;
    slot->on_stack =
        last && last->factor == 1 && last->symbols[0] == evaluator->sp && last->symbols[1] == 0;
    slot->address = word_of(address);
    return varying == 0 || slot->on_stack;
}

Slot *values_slot(Values *values, const Slot *place)
{
    for (Slot *slot = values->slots; slot < values->slots + values->slot_count; slot++)
        if (slot->address == place->address && slot->on_stack == place->on_stack &&
            slot->bytes == place->bytes)
            return slot;
    return NULL;
}

bool values_may_store(const Evaluator *evaluator, const Values *values, const Insn *insn,
                      const Slot *slot)
{
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        Slot base;
        if (uop->op != OP_STORE)
            continue;
        if (uop->a >= REG_ARCH_COUNT
                ? (insn->reads & REG_BIT(evaluator->isa->abi.sp)) != 0
                : evaluator_slot(evaluator, values->registers[uop->a].poly, &base) &&
                      base.on_stack && base.address + uop->imm == slot->address)
            return true;
    }
    return false;
}

static void forget(Values *values, bool on_stack, uint32_t first, uint32_t bytes)
{
    size_t kept = 0;
    for (const Slot *slot = values->slots; slot < values->slots + values->slot_count; slot++)
        if (slot->on_stack != on_stack ||
            (slot->address - first >= bytes && first - slot->address >= slot->bytes))
            values->slots[kept++] = *slot;
    values->slot_count = kept;
}

static bool is_data(const void *context, SymbolId id)
{
    const Evaluator *self = context;
    const Term *term = symbols_at(self->symbols, id);
    return id != self->sp && term->kind == TERM_OPAQUE && !term->carried;
}

/* Data that has been spilled matters less than counters and addresses do. */
static void forget_data(const Evaluator *self, Values *values)
{
    for (size_t i = values->slot_count; i-- > 0;) {
        const Slot *slot = &values->slots[i];
        if (poly_find(slot->value, is_data, self)) {
            forget(values, slot->on_stack, slot->address, slot->bytes);
            return;
        }
    }
}

static void store(const Evaluator *self, Values *values, Slot slot)
{
    forget(values, slot.on_stack, slot.address, slot.bytes);
    if (values->slot_count == MAX_SLOTS)
        forget(values, false, 0, UINT32_MAX);
    if (values->slot_count == MAX_SLOTS)
        forget_data(self, values);
    if (slot.value && values->slot_count < MAX_SLOTS)
        values->slots[values->slot_count++] = slot;
}

static const Poly *load(const Evaluator *self, Values *values, const Uop *uop, const Poly *address)
{
    Slot place = { .bytes = uop->bytes };
    if (!evaluator_slot(self, address, &place))
        return variables_read(self, address, uop->bytes);
    if (!place.on_stack &&
        image_any_volatile(self->image, place.address, place.address + uop->bytes - 1))
        return NULL;
    const Slot *known = values_slot(values, &place);
    if (known)
        return known->value;
    if (place.on_stack) {
        place.value = evaluator_opaque(self);
        store(self, values, place);
        return place.value;
    }
    const ImageSection *section = image_section_at(self->image, place.address);
    uint32_t word = 0;
    if (!section || section->writable || !image_read(self->image, place.address, uop->bytes, &word))
        return variables_read(self, address, uop->bytes);
    const bool extends = uop->op == OP_LOAD_SIGNED && uop->bytes < 4;
    return word_constant(self, extends ? op_apply(OP_SEXT, word, 8U * uop->bytes) : word);
}

/* ---- Instructions ---- */

typedef struct {
    const Evaluator *evaluator;
    Values *values;
    Quantity temporaries[REG_COUNT - REG_TEMP];
} Stepper;

static Quantity *home_of(Stepper *self, Reg reg)
{
    return reg < REG_ARCH_COUNT ? &self->values->registers[reg]
                                : &self->temporaries[reg - REG_TEMP];
}

/* What is not known gets a symbol when it is first read, so that its copies are seen to agree. */
static Quantity read_operand(Stepper *self, Reg reg, uint32_t imm)
{
    if (reg == REG_IMM || reg == REG_ZERO)
        return (Quantity){ word_constant(self->evaluator, reg == REG_IMM ? imm : 0), 0 };
    Quantity *home = home_of(self, reg);
    if (!home->poly)
        *home = (Quantity){ evaluator_opaque(self->evaluator), 0 };
    return *home;
}

static const Poly *number_of(Quantity quantity)
{
    return quantity.signs ? NULL : quantity.poly;
}

static Quantity access(Stepper *self, const Uop *uop, const Poly *address, bool sure)
{
    Slot place = { .bytes = uop->bytes };
    if (uop->op != OP_STORE)
        return (Quantity){ load(self->evaluator, self->values, uop, address), 0 };
    variables_note_store(self->evaluator, address, uop->bytes);
    if (evaluator_slot(self->evaluator, address, &place)) {
        place.value = sure ? number_of(read_operand(self, uop->b, 0)) : NULL;
        place.value = place.value ? place.value : evaluator_opaque(self->evaluator);
        store(self->evaluator, self->values, place);
    }
    return (Quantity){ 0 };
}

Effect values_step(const Evaluator *evaluator, Values *values, const Insn *insn,
                   const Poly **addresses)
{
    Stepper self = { .evaluator = evaluator, .values = values };
    Effect effect = { 0 };
    bool sure = true;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        const Quantity a = read_operand(&self, uop->a, 0);
        Quantity result = { 0 };
        if (uop->op < OP_OPERATOR_COUNT) {
            result = operate(evaluator, uop->op, a, read_operand(&self, uop->b, uop->imm));
        } else if (uop_is_access(uop) || uop->op == OP_JUMP_REG) {
            const Poly *address = evaluator_word(
                evaluator, poly_offset(evaluator->arena, number_of(a), (int32_t)uop->imm));
            if (uop->op == OP_JUMP_REG)
                effect.target = address;
            else
                result = access(&self, uop, *addresses++ = address, sure);
        } else if (uop->op == OP_GUARD || uop->op == OP_BRANCH) {
            effect.condition = operate(evaluator, uop->test, a, read_operand(&self, uop->b, 0));
            if (insn->control != CONTROL_NEXT)
                break;
            sure = false;
        }
        Quantity *home = home_of(&self, uop->dst);
        *home = sure || uop->dst >= REG_TEMP
                    ? result
                    : (Quantity){ chosen(evaluator, effect.condition, result, *home), 0 };
    }
    return effect;
}

void values_join(const Evaluator *evaluator, Values *values, const Values *other)
{
    const bool are_arms = (values->held.signs ^ other->held.signs) == SIGN_ANY &&
                          poly_equal(values->held.poly, other->held.poly);
    const Quantity test = are_arms ? values->held : (Quantity){ 0 };
    values->held = (Quantity){ 0 };
    for (size_t reg = 0; reg < REG_ARCH_COUNT; reg++) {
        Quantity *own = &values->registers[reg];
        if (own->signs != other->registers[reg].signs ||
            !poly_equal(own->poly, other->registers[reg].poly))
            *own = (Quantity){ chosen(evaluator, test, *own, other->registers[reg]), 0 };
    }
    size_t kept = 0;
    for (const Slot *slot = values->slots; slot < values->slots + values->slot_count; slot++) {
        const Slot *twin = values_slot((Values *)other, slot);
        Slot joined = *slot;
        if (twin && !poly_equal(twin->value, slot->value))
            joined.value =
                chosen(evaluator, test, (Quantity){ slot->value, 0 }, (Quantity){ twin->value, 0 });
        if (twin && joined.value)
            values->slots[kept++] = joined;
    }
    values->slot_count = kept;
}

static uint32_t bytes_behind(const StackFrame *frame, uint32_t offset)
{
    for (size_t i = 0; frame && i < frame->count; i++) {
        const StackVariable *variable = &frame->variables[i];
        if (variable->from_cfa && offset - (uint32_t)variable->offset < variable->size)
            return variable->size - (offset - (uint32_t)variable->offset);
    }
    return UNKNOWN_LOCAL_BYTES;
}

void values_call(const Evaluator *evaluator, Values *values, uint32_t address, RegSet changed)
{
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
        Slot pointed;
        if ((evaluator->isa->abi.arguments & REG_BIT(reg)) &&
            evaluator_slot(evaluator, number_of(values->registers[reg]), &pointed) &&
            pointed.on_stack)
            forget(values, true, pointed.address,
                   bytes_behind(image_frame_at(evaluator->image, address), pointed.address));
        if (changed & REG_BIT(reg))
            values->registers[reg] = (Quantity){ 0 };
    }
    forget(values, false, 0, UINT32_MAX);
}
