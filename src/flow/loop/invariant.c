#include "flow/loop/invariant.h"

enum {
    MAX_VARIABLES = 96,
    PATIENT_ROUNDS = 6, /* after these, whatever else turns out to change is given up */
    WIDE_SPAN = 1 << 30,
    SWING = 1 << 18,
    MAX_ALIGNMENT = 4, /* that a guess keeps; more is usually an accident of the first passes */
};

bool variable_value(const Variable *variable, const State *state, Value *value)
{
    if (variable->space == SPACE_REGISTER) {
        *value = state->registers[variable->address];
        return true;
    }
    Cell cell =
        cells_at(variable->space == SPACE_STACK ? state->stack : state->globals, variable->address);
    *value = cell.value;
    return cell.address == variable->address && cell.bytes == variable->bytes;
}

static void assign(const Variable *variable, State *state, Value value)
{
    if (variable->space == SPACE_REGISTER)
        state->registers[variable->address] = value;
    else
        cells_put(state_cells(state, variable->space),
                  (Cell){ variable->address, variable->bytes, false, value });
}

/* From now on the header knows nothing of it, but for whether it may be a stack address. */
static void lose(Invariant *invariant, Variable *variable)
{
    Machine *machine = invariant->machine;
    variable->kind = VARIABLE_LOST;
    if (variable->space == SPACE_REGISTER)
        assign(variable, invariant->base,
               variable->from_stack ? machine->forgotten_address : machine->forgotten);
    else if (variable->space == SPACE_STACK && variable->from_stack)
        cells_put(&invariant->base->stack,
                  (Cell){ variable->address & ~3U, 4, false, machine->forgotten_address });
    else
        cells_drop(state_cells(invariant->base, variable->space), variable->address,
                   variable->address);
}

static bool is_from_stack(Value value)
{
    return value_flags(value) & TERM_FROM_STACK;
}

static bool is_tracked(const Invariant *invariant, Space space, uint32_t address)
{
    for (guint i = 0; i < invariant->variables->len; i++) {
        const Variable *known = invariant_variable(invariant, i);
        if (known->space == space && known->address == address && known->kind != VARIABLE_LOST)
            return true;
    }
    return false;
}

static void add_variable(Invariant *invariant, Space space, uint32_t address, uint8_t bytes,
                         Value start, const Value *other)
{
    Variable variable = {
        .space = space, .address = address, .bytes = bytes, .start = start, .header = start
    };
    variable.from_stack = is_from_stack(start) || (other && is_from_stack(*other));
    if (!other || state_is_forgotten(invariant->machine, start) ||
        invariant->variables->len >= MAX_VARIABLES || invariant->rounds > PATIENT_ROUNDS)
        lose(invariant, &variable);
    else
        g_array_append_val(invariant->variables, variable);
}

typedef struct {
    Invariant *invariant;
    Space space;
    bool hint_only;
    bool changed;
} Difference;

static void note_cell(void *context, Cell *cell, Cell other)
{
    Difference *d = context;
    Cell kept = cells_at(*state_cells(d->invariant->base, d->space), cell->address);
    if ((d->hint_only && other.bytes == 0) || is_tracked(d->invariant, d->space, cell->address) ||
        kept.bytes == 0 || state_is_forgotten(d->invariant->machine, kept.value))
        return;
    d->changed = true;
    add_variable(d->invariant, d->space, cell->address, cell->bytes, kept.value,
                 other.bytes ? &other.value : NULL);
}

/* A stack address in a cell that the header does not have must not be lost sight of. */
static void note_stray(void *context, Cell *cell, Cell other)
{
    Difference *d = context;
    Machine *machine = d->invariant->machine;
    Cell kept = cells_at(d->invariant->base->stack, cell->address);
    if (!is_from_stack(cell->value) || state_is_forgotten(machine, kept.value) ||
        (other.bytes && kept.bytes))
        return;
    d->changed = true;
    cells_put(&d->invariant->base->stack,
              (Cell){ cell->address & ~3U, 4, false, machine->forgotten_address });
}

/* Makes a variable of each place that is none yet and differs between the two states. */
static bool note_changes(Invariant *invariant, const State *header, const State *other,
                         bool hint_only)
{
    Machine *machine = invariant->machine;
    Difference d = { invariant, SPACE_STACK, hint_only, false };
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
        Value kept = invariant->base->registers[reg];
        Value value = other->registers[reg];
        bool covered =
            state_is_forgotten(machine, kept) && is_from_stack(kept) >= is_from_stack(value);
        if (covered || value_equal(header->registers[reg], value) ||
            is_tracked(invariant, SPACE_REGISTER, reg))
            continue;
        d.changed = true;
        add_variable(invariant, SPACE_REGISTER, reg, 4, kept, &value);
    }
    for (; d.space <= SPACE_GLOBAL; d.space++) {
        Cells *cells = cells_share(d.space == SPACE_STACK ? header->stack : header->globals);
        machine->swept_words += cells_merge(
            &cells, d.space == SPACE_STACK ? other->stack : other->globals, note_cell, &d);
        cells_release(cells);
    }
    Cells *cells = other->stack;
    if (!hint_only)
        machine->swept_words += cells_merge(&cells, header->stack, note_stray, &d);
    return d.changed;
}

Invariant invariant_new(Machine *machine, const State *start, const State *other, RegSet live)
{
    Invariant invariant = { .machine = machine,
                            .base = state_copy(start),
                            .variables = g_array_new(FALSE, FALSE, sizeof(Variable)),
                            .landmarks = range_any() };
    state_forget_recent_stores(invariant.base);
    /* A register that is dead but unchanged may be one that a caller knows to be left alone. */
    for (Reg reg = 0; other && reg < REG_ARCH_COUNT; reg++)
        if (!(live & REG_BIT(reg)) && !value_equal(start->registers[reg], other->registers[reg]))
            state_forget_register(machine, invariant.base, reg);
    if (other)
        note_changes(&invariant, start, other, true);
    return invariant;
}

Invariant invariant_copy(const Invariant *invariant)
{
    Invariant copy = *invariant;
    copy.base = state_copy(invariant->base);
    copy.variables = g_array_copy(invariant->variables);
    return copy;
}

void invariant_clear(Invariant *invariant)
{
    g_clear_pointer(&invariant->base, state_free);
    g_clear_pointer(&invariant->variables, g_array_unref);
}

/* ---- Header states ---- */

static void renew_cell(void *context, Cell *cell)
{
    Machine *machine = context;
    if (state_is_forgotten(machine, cell->value))
        cell->value = term_input(machine->terms, range_any(), TERM_FROM_STACK);
}

static State *copy_of_base(const Invariant *invariant)
{
    State *state = state_copy(invariant->base);
    invariant->machine->swept_words +=
        cells_edit(&state->stack, 0, UINT32_MAX, renew_cell, invariant->machine);
    return state;
}

static Value sum_of(Machine *machine, State *state, Value a, Value b)
{
    return value_apply(machine->terms, &state->known, OP_ADD, a, b);
}

State *invariant_probe_state(Invariant *invariant)
{
    State *state = copy_of_base(invariant);
    for (guint i = 0; i < invariant->variables->len; i++) {
        Variable *variable = invariant_variable(invariant, i);
        Value probe = term_input(invariant->machine->terms, range_constant(0), TERM_PROBE);
        variable->probe = probe.term;
        variable->header = sum_of(invariant->machine, state, variable->start, probe);
        assign(variable, state, variable->header);
    }
    return state;
}

/* How far a variable can have moved from its start, if that is less than half the word. */
static bool total_drift(const Variable *variable, uint64_t bound, Range *total)
{
    if (bound > INT32_MAX)
        return false;
    int64_t least = MIN(range_smin(variable->drift), 0) * (int64_t)bound;
    int64_t most = MAX(range_smax(variable->drift), 0) * (int64_t)bound;
    if (most - least > INT32_MAX)
        return false;
    uint32_t stride = word_lowest_bit(variable->drift.stride | variable->drift.lo | MAX_ALIGNMENT);
    *total = range_strided((uint32_t)least, (uint32_t)(most - least), stride);
    return true;
}

static Value ranged_value(Machine *machine, Variable *variable, State *state, uint64_t bound)
{
    Value base = variable->on_stack ? machine->stack_base : value_constant(0);
    uint8_t flags = variable->from_stack && !variable->on_stack ? TERM_FROM_STACK : 0;
    Range total;
    /* What goes up and down by its whole range is data, which its start says nothing about. */
    bool is_data = variable->drift.span > variable->hull.span && range_smin(variable->drift) < 0 &&
                   range_smax(variable->drift) > 0;
    variable->drift_used = !is_data && total_drift(variable, bound, &total);
    if (!variable->drift_used)
        return sum_of(machine, state, base, term_input(machine->terms, variable->hull, flags));
    Value value = sum_of(machine, state, variable->start, term_input(machine->terms, total, flags));
    Linear offset = linear_difference(value, base);
    knowledge_pin(machine->terms, &state->known, &offset, variable->hull);
    return value;
}

/* What a derived variable should be in `state`, after `counter` passes. */
static bool derive(const Invariant *invariant, const Variable *variable, const State *state,
                   Value counter, Linear *sum)
{
    const Relation *relation = &variable->relation;
    Linear passes = linear_of(counter);
    *sum = linear_of(variable->start);
    linear_add(sum, &passes, relation->step);
    for (uint32_t i = 0; i < relation->count; i++) {
        const Variable *source = invariant_variable(invariant, relation->variables[i]);
        Value value;
        if (source->kind != VARIABLE_RANGED || !variable_value(source, state, &value) ||
            state_is_forgotten(invariant->machine, value))
            return false;
        Linear moved = linear_difference(value, source->start);
        if (!linear_add(sum, &moved, relation->factors[i]))
            return false;
    }
    return true;
}

State *invariant_header_state(Invariant *invariant, Value counter, uint64_t bound)
{
    Machine *machine = invariant->machine;
    State *state = copy_of_base(invariant);
    for (guint i = 0; i < invariant->variables->len; i++) {
        Variable *variable = invariant_variable(invariant, i);
        if (variable->kind == VARIABLE_LOST || variable->kind == VARIABLE_DERIVED)
            continue;
        if (variable->kind == VARIABLE_AFFINE) {
            Linear sum = linear_of(variable->start);
            Linear passes = linear_of(counter);
            linear_add(&sum, &passes, variable->drift.lo);
            variable->header = value_of_sum(machine->terms, &state->known, &sum);
        } else {
            variable->header = ranged_value(machine, variable, state, bound);
        }
        assign(variable, state, variable->header);
    }
    invariant->counter = counter;
    for (guint i = 0; i < invariant->variables->len; i++) {
        Variable *variable = invariant_variable(invariant, i);
        Linear sum;
        if (variable->kind != VARIABLE_DERIVED)
            continue;
        if (!derive(invariant, variable, state, counter, &sum) ||
            !linear_intern(machine->terms, &sum, &variable->header)) {
            variable->kind = VARIABLE_RANGED;
            variable->header = ranged_value(machine, variable, state, bound);
        }
        assign(variable, state, variable->header);
    }
    return state;
}

/* ---- Checking and widening ---- */

/* What the back edges show of one variable. */
typedef struct {
    Range drift, values;
    bool on_stack, from_stack;
} Motion;

static Range offset_range(const State *state, Value value, bool on_stack)
{
    Range range = range_any();
    if (on_stack)
        state_stack_offset(state, value, &range);
    return on_stack ? range : knowledge_range(&state->known, value);
}

static bool is_plain_stack_address(Value value)
{
    Linear sum = linear_of(value);
    bool plain = value_strip_stack_base(&sum);
    for (uint32_t i = 0; i < sum.count; i++)
        plain &= !(sum.atoms[i]->flags & TERM_FROM_STACK);
    return plain;
}

static bool observe(const Invariant *invariant, const Variable *variable, const States *back,
                    Motion *motion)
{
    bool on_stack = variable->kind == VARIABLE_RANGED ? variable->on_stack
                                                      : is_plain_stack_address(variable->start);
    bool complete = true;
    *motion = (Motion){ .on_stack = on_stack, .from_stack = variable->from_stack };
    for (guint i = 0; i < back->len; i++) {
        Value value;
        bool present = variable_value(variable, states_at(back, i), &value);
        complete &= present && !state_is_forgotten(invariant->machine, value);
        motion->on_stack &= is_plain_stack_address(value);
        motion->from_stack |= is_from_stack(value);
    }
    for (guint i = 0; complete && i < back->len; i++) {
        const State *state = states_at(back, i);
        Value value;
        variable_value(variable, state, &value);
        Linear change = linear_difference(value, variable->header);
        Range drift = knowledge_sum_range(&state->known, &change);
        Range values = offset_range(state, value, motion->on_stack);
        motion->drift = i ? range_join(motion->drift, drift) : drift;
        motion->values = i ? range_join(motion->values, values) : values;
    }
    return complete;
}

/* Stretches the ends of `hull` that `grown` goes beyond, to a landmark or to where a sign flips. */
static Range stretch(Range hull, Range grown, const Range *landmarks)
{
    bool as_signed =
        range_smin(grown) < 0 && range_smax(grown) - (int64_t)range_smin(grown) == grown.span;
    if (!as_signed && range_umax(grown) - range_umin(grown) > grown.span)
        return range_any();
    int64_t least = as_signed ? range_smin(grown) : (int64_t)range_umin(grown);
    int64_t most = as_signed ? range_smax(grown) : (int64_t)range_umax(grown);
    if (!range_contains(hull, (uint32_t)most)) {
        int64_t mark = landmarks ? range_smax(*landmarks) : INT64_MIN;
        most = mark >= most ? mark : most <= INT32_MAX ? INT32_MAX : UINT32_MAX;
    }
    if (!range_contains(hull, (uint32_t)least)) {
        int64_t mark = landmarks ? range_smin(*landmarks) : INT64_MAX;
        least = mark <= least ? mark : least >= 0 ? 0 : INT32_MIN;
    }
    Range stretched =
        most - least >= UINT32_MAX ? range_any() : range_between((uint32_t)least, (uint32_t)most);
    uint32_t low = word_lowest_bit(grown.stride | MAX_ALIGNMENT) - 1;
    range_meet_bits(&stretched, ~grown.lo & low, grown.lo & low);
    return stretched;
}

static void start_ranging(const Invariant *invariant, Variable *variable, const Motion *motion)
{
    variable->kind = VARIABLE_RANGED;
    variable->on_stack = motion->on_stack;
    variable->drift = motion->drift;
    variable->hull = offset_range(invariant->base, variable->start, motion->on_stack);
    variable->seen = range_join(variable->hull, motion->values);
}

static void widen_hull(const Invariant *invariant, Variable *variable)
{
    if (range_includes(variable->hull, variable->seen))
        return;
    const Range *landmarks =
        variable->has_limit && variable->hull_widenings == 0 ? &variable->limit
        : variable->guards_exit && variable->hull_widenings == variable->has_limit
            ? &invariant->landmarks
            : NULL;
    Range grown = range_join(variable->hull, variable->seen);
    /* Data that swings widely is not worth the rounds that it would take to find its range. */
    if (!variable->guards_exit && !variable->on_stack && variable->drift.span > SWING &&
        range_smin(variable->drift) < 0) {
        variable->hull_widenings = 4;
        variable->drift = range_any();
    }
    variable->hull = variable->hull_widenings++ < 3 + variable->has_limit
                         ? stretch(variable->hull, grown, landmarks)
                         : range_any();
}

static bool check_ranged(const Invariant *invariant, Variable *variable, const Motion *motion)
{
    bool holds = true;
    if (variable->on_stack != motion->on_stack) {
        variable->on_stack = false;
        variable->hull = range_any();
        holds = false;
    }
    variable->seen = range_join(offset_range(invariant->base, variable->start, variable->on_stack),
                                motion->values);
    if (!range_includes(variable->hull, motion->values)) {
        Range before = variable->hull;
        widen_hull(invariant, variable);
        if (range_equal(before, variable->hull))
            variable->hull = range_any();
        holds = false;
    }
    if (!range_includes(variable->drift, motion->drift)) {
        variable->drift = variable->drift_widenings++ < 2
                              ? range_join(variable->drift, motion->drift)
                              : range_any();
        holds &= !variable->drift_used;
    }
    return holds;
}

static bool keeps_relation(const Invariant *invariant, const Variable *variable, const States *back)
{
    for (guint i = 0; i < back->len; i++) {
        const State *state = states_at(back, i);
        Linear expected;
        Value value;
        if (!derive(invariant, variable, state, value_plus(invariant->counter, 1), &expected) ||
            !variable_value(variable, state, &value))
            return false;
        Linear actual = linear_of(value);
        if (!linear_add(&expected, &actual, UINT32_MAX) ||
            !range_equal(knowledge_sum_range(&state->known, &expected), range_constant(0)))
            return false;
    }
    return true;
}

static bool check_variable(Invariant *invariant, Variable *variable, const States *back)
{
    Motion motion;
    bool complete = observe(invariant, variable, back, &motion);
    bool holds = motion.from_stack == variable->from_stack;
    variable->from_stack = motion.from_stack;
    bool hopeless = !complete || (variable->space != SPACE_REGISTER && !variable->guards_exit &&
                                  !invariant->keeps_data && motion.drift.span > WIDE_SPAN &&
                                  motion.values.span > WIDE_SPAN);
    bool keeps_kind = is_from_stack(variable->start) == motion.from_stack;
    if (variable->kind == VARIABLE_DERIVED && complete && keeps_relation(invariant, variable, back))
        return holds;
    if (hopeless) {
        lose(invariant, variable);
        return false;
    }
    if (variable->kind == VARIABLE_RANGED)
        return check_ranged(invariant, variable, &motion) && holds;
    if (variable->kind == VARIABLE_AFFINE && keeps_kind &&
        range_equal(motion.drift, variable->drift))
        return holds;
    if (variable->kind == VARIABLE_NEW && keeps_kind && range_is_constant(motion.drift)) {
        variable->kind = VARIABLE_AFFINE;
        variable->drift = motion.drift;
        return false;
    }
    start_ranging(invariant, variable, &motion);
    if (invariant->rounds > 0)
        widen_hull(invariant, variable);
    return false;
}

/* The parts of a state other than its registers and cells. */
static bool check_the_rest(State *base, const State *back)
{
    bool holds = !(base->untouched & ~back->untouched);
    base->untouched &= back->untouched;
    for (uint32_t i = 0; i < back->escape_count; i++)
        holds &= !state_add_escape(base, back->escapes[i]);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < base->indexed_count; i++) {
        const IndexedCell *cell = &base->indexed[i];
        for (const IndexedCell *twin = back->indexed; twin < back->indexed + back->indexed_count;
             twin++) {
            if (value_equal(twin->site.address, cell->site.address) &&
                twin->site.bytes == cell->site.bytes && value_equal(twin->value, cell->value) &&
                twin->saved == cell->saved) {
                base->indexed[kept++] = *cell;
                break;
            }
        }
    }
    holds &= kept == base->indexed_count;
    base->indexed_count = kept;
    return holds;
}

bool invariant_holds(Invariant *invariant, const State *header, const States *back)
{
    bool holds = true;
    for (guint i = 0; i < back->len; i++) {
        holds &= !note_changes(invariant, header, states_at(back, i), false);
        holds &= check_the_rest(invariant->base, states_at(back, i));
    }
    for (guint i = 0; back->len > 0 && i < invariant->variables->len; i++)
        if (invariant_variable(invariant, i)->kind != VARIABLE_LOST)
            holds &= check_variable(invariant, invariant_variable(invariant, i), back);
    invariant->rounds++;
    return holds;
}

void invariant_extrapolate(Invariant *invariant)
{
    for (guint i = 0; i < invariant->variables->len; i++) {
        Variable *variable = invariant_variable(invariant, i);
        if (variable->kind == VARIABLE_RANGED || variable->kind == VARIABLE_DERIVED) {
            widen_hull(invariant, variable);
        } else if (variable->kind == VARIABLE_NEW) {
            variable->kind = VARIABLE_AFFINE;
            variable->drift = range_constant(0);
        }
    }
}

void invariant_interpolate(Invariant *invariant, const State *latest)
{
    for (guint i = 0; i < invariant->variables->len; i++) {
        Variable *variable = invariant_variable(invariant, i);
        Value value;
        if (variable->kind != VARIABLE_RANGED || !variable_value(variable, latest, &value))
            continue;
        Range reached = range_join(variable->seen, offset_range(latest, value, variable->on_stack));
        if (reached.span < variable->hull.span)
            variable->hull = reached;
    }
}

void invariant_coarsen(Invariant *invariant)
{
    for (guint i = 0; i < invariant->variables->len; i++) {
        Variable *variable = invariant_variable(invariant, i);
        if (variable->kind != VARIABLE_RANGED || variable->on_stack)
            continue;
        variable->drift_widenings = 2;
        if (!variable->guards_exit && !variable->is_tested)
            variable->hull = range_any();
    }
}

bool invariant_narrow(Invariant *invariant)
{
    bool gained = false;
    for (guint i = 0; i < invariant->variables->len; i++) {
        Variable *variable = invariant_variable(invariant, i);
        if (variable->kind != VARIABLE_RANGED || variable->seen.span >= variable->hull.span / 2)
            continue;
        gained |= !variable->drift_used;
        variable->hull = variable->seen;
    }
    return gained;
}

void invariant_settle(const Invariant *invariant, State *state)
{
    for (guint i = 0; i < invariant->variables->len; i++) {
        const Variable *variable = invariant_variable(invariant, i);
        Value value;
        if (variable->kind != VARIABLE_AFFINE || !variable_value(variable, state, &value) ||
            !value.term)
            continue;
        Linear moved = linear_difference(value, variable->start);
        Range range = knowledge_sum_range(&state->known, &moved);
        if (range_is_constant(range) && is_from_stack(value) == is_from_stack(variable->start))
            assign(variable, state, value_plus(variable->start, range.lo));
    }
}
