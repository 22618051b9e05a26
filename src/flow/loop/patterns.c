#include "flow/loop/patterns.h"

enum { MAX_RING_SLOTS = 1 << 16, MAX_DEPTH = 6 };

/* The differences that the path's branches have found not to be 0. */
static GArray *list_gaps(const State *state)
{
    g_autoptr(GArray) conditions = g_array_new(FALSE, FALSE, sizeof(Condition));
    for (uint32_t i = 0; i < state->decision_count; i++)
        condition_split(state->decisions[i].condition, conditions);
    GArray *gaps = g_array_new(FALSE, FALSE, sizeof(Linear));
    for (guint i = 0; i < conditions->len; i++) {
        const Condition condition = g_array_index(conditions, Condition, i);
        const Linear both[] = { linear_difference(condition.a, condition.b),
                                linear_difference(condition.b, condition.a) };
        if (condition.test == OP_NE)
            g_array_append_vals(gaps, both, G_N_ELEMENTS(both));
    }
    return gaps;
}

static bool differs(const State *state, Value a, Value b)
{
    const Linear difference = linear_difference(a, b);
    g_autoptr(GArray) gaps = list_gaps(state);
    for (guint i = 0; i < gaps->len; i++)
        if (linear_equal(&g_array_index(gaps, Linear, i), &difference))
            return true;
    return !range_contains(knowledge_sum_range(&state->known, &difference), 0);
}

static bool next_value(const PatternPass *pass, const Variable *variable, guint state, Value *next)
{
    return variable_value(variable, states_at(pass->back, state), next) &&
           !state_is_forgotten(pass->invariant->machine, *next);
}

/* Whether every pass that goes round has seen the variable differ from `other`: all of them before
 * changing it or, with `after`, all of them after. */
static bool always_differs(const PatternPass *pass, const Variable *variable, Value other,
                           bool after)
{
    for (guint i = 0; i < pass->back->len; i++) {
        Value value = variable->header;
        if ((after && !next_value(pass, variable, i, &value)) ||
            !differs(states_at(pass->back, i), value, other))
            return false;
    }
    return true;
}

/* ---- Rings ---- */

/* False if the value depends on more than `atom`. */
static bool evaluate(Value value, const Term *atom, uint32_t word, int depth, uint32_t *result)
{
    const Linear sum = linear_of(value);
    *result = sum.constant;
    for (uint32_t i = 0; i < sum.count; i++) {
        const Term *part = sum.atoms[i];
        uint32_t a = 0;
        uint32_t b = 0;
        if (part != atom && (part->kind != TERM_OPERATION || depth == 0 ||
                             !evaluate(part->operands[0], atom, word, depth - 1, &a) ||
                             !evaluate(part->operands[1], atom, word, depth - 1, &b)))
            return false;
        *result += sum.factors[i] * (part == atom ? word : op_apply(part->op, a, b));
    }
    return true;
}

/* Whether a pass that starts with `word` in `atom` can end in the state, for all that it knows. */
static bool admits(const State *state, const Term *atom, uint32_t word)
{
    for (const Known *known = state->known.items; known < state->known.items + state->known.count;
         known++) {
        uint32_t value = 0;
        if ((known->term->support & atom->support) &&
            evaluate((Value){ known->term, 0 }, atom, word, MAX_DEPTH, &value) &&
            !range_contains(known->range, value))
            return false;
    }
    return true;
}

/* False unless all paths agree on the slot that follows. */
static bool step(const PatternPass *pass, const Variable *variable, uint32_t *slot)
{
    const Term *atom = variable->header.term;
    const uint32_t word = *slot - variable->header.offset;
    bool found = false;
    for (guint i = 0; i < pass->back->len; i++) {
        Value value;
        uint32_t next = 0;
        if (!admits(states_at(pass->back, i), atom, word))
            continue;
        if (!next_value(pass, variable, i, &value) ||
            !evaluate(value, atom, word, MAX_DEPTH, &next) || (found && next != *slot))
            return false;
        *slot = next;
        found = true;
    }
    return found;
}

/* False unless the steps from `first` lead back to it, through every word of `slots`. */
static bool find_lap(const PatternPass *pass, const Variable *variable, uint32_t first,
                     Range *slots)
{
    uint32_t least = first;
    uint32_t most = first;
    uint32_t stride = 0;
    uint32_t slot = first;
    for (uint32_t count = 1; count <= MAX_RING_SLOTS && step(pass, variable, &slot); count++) {
        if (slot == first) {
            *slots = range_strided(least, most - least, MAX(stride, 1));
            return stride > 0 && (most - least) / stride + 1 == count;
        }
        least = MIN(least, slot);
        most = MAX(most, slot);
        stride = word_gcd(stride, MAX(slot, first) - MIN(slot, first));
    }
    return false;
}

/* Whether `stop` is the same in every pass, is one of the slots, and ends the loop when met. */
static bool stops_at(const PatternPass *pass, const Variable *variable, Range slots,
                     const Linear *stop, bool after)
{
    Value value;
    for (uint32_t i = 0; i < stop->count; i++)
        if (stop->atoms[i]->id >= pass->clock)
            return false;
    for (guint i = 0; i < pass->back->len; i++)
        if (!range_includes(slots, knowledge_sum_range(&states_at(pass->back, i)->known, stop)))
            return false;
    return linear_intern(pass->invariant->machine->terms, stop, &value) &&
           always_differs(pass, variable, value, after);
}

/* The same where the comparison was taken modulo the size of the ring, a power of two: `gap`
 * compares a slot with the low bits of the variable's distance from something fixed. */
static bool stops_modulo(const PatternPass *pass, const Variable *variable, Range slots,
                         const Linear *gap)
{
    const Term *masked = gap->count == 1 && gap->factors[0] == 1 ? gap->atoms[0] : NULL;
    if (!masked || masked->kind != TERM_OPERATION || masked->op != OP_AND || slots.stride != 1 ||
        (slots.span & (slots.span + 1)) != 0 || -gap->constant > slots.span ||
        !value_equal(masked->operands[1], value_constant(slots.span)))
        return false;
    const Linear sum = linear_of(masked->operands[0]);
    for (uint32_t i = 0; i < sum.count; i++)
        if (sum.atoms[i] != variable->header.term && sum.atoms[i]->id >= pass->clock)
            return false;
    for (guint i = 0; i < pass->back->len; i++)
        if (!differs(states_at(pass->back, i), (Value){ gap->atoms[0], gap->constant },
                     value_constant(0)))
            return false;
    return linear_factor_of(&sum, variable->header.term) % 2 == 1;
}

static bool has_stop(const PatternPass *pass, const Variable *variable, Range slots, bool after)
{
    g_autoptr(GArray) gaps = list_gaps(states_at(pass->back, 0));
    Value tested = variable->header;
    if (after && !next_value(pass, variable, 0, &tested))
        return false;
    for (guint i = 0; i < gaps->len; i++) {
        const Linear *gap = &g_array_index(gaps, Linear, i);
        Linear stop = linear_of(tested);
        if (stops_modulo(pass, variable, slots, gap) ||
            (linear_add(&stop, gap, 1) && stops_at(pass, variable, slots, &stop, after)))
            return true;
    }
    return false;
}

/* A variable that visits each slot in turn meets any one of them within a lap. */
static uint64_t bound_ring(const PatternPass *pass, const Variable *variable)
{
    const Range start = knowledge_range(&pass->invariant->base->known, variable->start);
    Range slots;
    if (!variable->header.term || variable->header.term->kind != TERM_INPUT ||
        range_count(start) > MAX_RING_SLOTS || !find_lap(pass, variable, start.lo, &slots) ||
        !range_includes(slots, start) ||
        !(has_stop(pass, variable, slots, false) || has_stop(pass, variable, slots, true)))
        return COUNT_UNBOUNDED;
    return slots.span / slots.stride;
}

/* ---- Euclid's algorithm ---- */

static bool is_operation(Value value, Op op, Value a, Value b)
{
    const Term *term = value.term;
    return term && value.offset == 0 && term->kind == TERM_OPERATION && term->op == op &&
           value_equal(term->operands[0], a) && value_equal(term->operands[1], b);
}

/* As one operation, or as a - a / b * b. */
static bool is_remainder(Value value, Value a, Value b, bool is_signed)
{
    if (is_operation(value, is_signed ? OP_REM : OP_REMU, a, b))
        return true;
    const Linear taken = linear_difference(a, value);
    if (taken.count != 1 || taken.constant != 0 || taken.factors[0] != 1 ||
        taken.atoms[0]->kind != TERM_OPERATION || taken.atoms[0]->op != OP_MUL)
        return false;
    const Value *factors = taken.atoms[0]->operands;
    const int divisor = value_equal(factors[1], b);
    return value_equal(factors[divisor], b) &&
           is_operation(factors[!divisor], is_signed ? OP_DIV : OP_DIVU, a, b);
}

static bool steps_as_euclid(const PatternPass *pass, const Variable *a, const Variable *b,
                            bool is_signed)
{
    for (guint i = 0; i < pass->back->len; i++) {
        Value next_a;
        Value next_b;
        if (!next_value(pass, a, i, &next_a) || !next_value(pass, b, i, &next_b) ||
            !value_equal(next_a, b->header) ||
            !is_remainder(next_b, a->header, b->header, is_signed))
            return false;
    }
    return true;
}

/* Lamé's theorem: n divisions need a first divisor of at least the Fibonacci number F(n + 1). */
static uint64_t most_divisions(uint64_t divisor)
{
    uint64_t divisions = 0;
    for (uint64_t low = 1, high = 1; high <= divisor; divisions++) {
        high += low;
        low = high - low;
    }
    return divisions;
}

static uint64_t bound_euclid(const PatternPass *pass, const Variable *a, const Variable *b)
{
    const bool is_signed = steps_as_euclid(pass, a, b, true);
    if (!is_signed && !steps_as_euclid(pass, a, b, false))
        return COUNT_UNBOUNDED;
    const Range range = knowledge_range(&pass->header->known, b->header);
    const uint64_t divisor = is_signed
                                 ? (uint64_t)MAX(-(int64_t)range_smin(range), range_smax(range))
                                 : range_umax(range);
    /* With the test after it the first pass may divide by 0, but the last division ends the loop.
     */
    const bool tested = always_differs(pass, b, value_constant(0), false) ||
                        always_differs(pass, b, value_constant(0), true);
    return tested ? most_divisions(divisor) : COUNT_UNBOUNDED;
}

uint64_t patterns_bound(const PatternPass *pass)
{
    const Invariant *invariant = pass->invariant;
    uint64_t bound = COUNT_UNBOUNDED;
    for (guint i = 0; pass->back->len > 0 && i < invariant->variables->len; i++) {
        const Variable *variable = invariant_variable(invariant, i);
        if (variable->kind != VARIABLE_RANGED)
            continue;
        const uint64_t lap = bound_ring(pass, variable);
        bound = MIN(bound, lap);
        for (guint j = 0; j < invariant->variables->len; j++) {
            const Variable *dividend = invariant_variable(invariant, j);
            if (j == i || dividend->kind != VARIABLE_RANGED)
                continue;
            const uint64_t divisions = bound_euclid(pass, dividend, variable);
            bound = MIN(bound, divisions);
        }
    }
    return bound;
}
