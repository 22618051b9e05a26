#include "flow/domain/state.h"

#include <stddef.h>
#include <string.h>

State *state_new(Machine *machine)
{
    State *state = g_new0(State, 1);
    const Abi *abi = &machine->isa->abi;
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        if (machine->isa->register_name(reg))
            state->registers[reg] = term_input(
                machine->terms, abi->flags & REG_BIT(reg) ? range_between(0, 1) : range_any(), 0);
        else
            state->registers[reg] = machine->forgotten;
    state->registers[abi->sp] = machine->stack_base;
    state->untouched = ~(RegSet)0;
    /* The caller's frames are open to any pointer that it passed. */
    state_add_escape(state, (Escape){ 0, INT32_MAX, false });
    state_forget_recent_stores(state);
    return state;
}

State *state_copy(const State *state)
{
    State *copy = g_new(State, 1);
    memcpy(copy, state, offsetof(State, known));
    knowledge_copy(&copy->known, &state->known);
    cells_share(copy->stack);
    cells_share(copy->globals);
    return copy;
}

void state_free(State *state)
{
    if (!state)
        return;
    cells_release(state->stack);
    cells_release(state->globals);
    g_free(state);
}

bool state_is_forgotten(const Machine *machine, Value value)
{
    return value.term == machine->forgotten.term || value.term == machine->forgotten_address.term;
}

Value state_read(Machine *machine, State *state, Reg reg)
{
    Value *value = &state->registers[reg];
    if (state_is_forgotten(machine, *value)) {
        bool is_flag = reg < REG_ARCH_COUNT && (machine->isa->abi.flags & REG_BIT(reg));
        *value = term_input(machine->terms, is_flag ? range_between(0, 1) : range_any(),
                            value_flags(*value) & TERM_FROM_STACK);
    }
    return *value;
}

void state_write(State *state, Reg reg, Value value)
{
    state->registers[reg] = value;
    if (reg < REG_ARCH_COUNT)
        state->untouched &= ~REG_BIT(reg);
}

void state_forget_register(const Machine *machine, State *state, Reg reg)
{
    bool from_stack = value_flags(state->registers[reg]) & TERM_FROM_STACK;
    state->registers[reg] = from_stack ? machine->forgotten_address : machine->forgotten;
}

void state_forget_cell(Machine *machine, Cell *cell)
{
    if (value_flags(cell->value) & TERM_FROM_STACK)
        cell->value = term_input(machine->terms, range_any(), TERM_FROM_STACK);
    else
        cell->bytes = 0;
    cell->saved = false;
}

void state_forget_recent_stores(State *state)
{
    for (int i = 0; i < FLOW_RECENT_STORES; i++)
        state->recent_stores[i] = (Site){ .bytes = 4, .reach = { REACH_LOST, range_any() } };
}

bool state_stack_offset(const State *state, Value value, Range *offset)
{
    if (!(value_flags(value) & TERM_STACK_BASE))
        return false;
    if (value.term->kind != TERM_SUM) {
        *offset = range_constant(value.offset);
        return true;
    }
    Linear sum = linear_of(value);
    if (!value_strip_stack_base(&sum))
        return false;
    *offset = knowledge_sum_range(&state->known, &sum);
    return true;
}

bool state_add_escape(State *state, Escape escape)
{
    Escape *nearest = NULL;
    for (Escape *e = state->escapes; e < state->escapes + state->escape_count; e++) {
        if (e->first <= escape.first && escape.last <= e->last &&
            e->is_volatile >= escape.is_volatile)
            return false;
        if (!nearest ||
            llabs((int64_t)e->first - escape.first) < llabs((int64_t)nearest->first - escape.first))
            nearest = e;
    }
    if (state->escape_count < MAX_ESCAPES || !nearest)
        state->escapes[state->escape_count++] = escape;
    else
        *nearest = (Escape){ MIN(nearest->first, escape.first), MAX(nearest->last, escape.last),
                             nearest->is_volatile || escape.is_volatile };
    return true;
}

/* ---- Joins ---- */

typedef struct {
    Machine *machine;
    Joiner joiner;
    Space space;
    GArray *strays; /* cells with stack addresses that only one side has */
} Merge;

static void join_cell(void *context, Cell *cell, Cell other)
{
    Merge *merge = context;
    if (other.bytes == 0) {
        if (merge->space == SPACE_STACK && (value_flags(cell->value) & TERM_FROM_STACK))
            g_array_append_val(merge->strays, *cell);
        cell->bytes = 0;
        return;
    }
    merge->machine->joined_cells += !value_equal(cell->value, other.value);
    cell->saved &= other.saved;
    cell->value = joiner_join(&merge->joiner, cell->value, other.value,
                              location_of_cell(merge->space, cell->address));
}

static void note_stray(void *context, Cell *cell, Cell other)
{
    Merge *merge = context;
    if (other.bytes == 0 && (value_flags(cell->value) & TERM_FROM_STACK))
        g_array_append_val(merge->strays, *cell);
}

static void join_memory(Merge *merge, State *state, const State *other)
{
    if (state->stack != other->stack) {
        g_autoptr(GArray) strays = g_array_new(FALSE, FALSE, sizeof(Cell));
        merge->strays = strays;
        merge->space = SPACE_STACK;
        Cells *theirs = other->stack;
        merge->machine->swept_words += cells_merge(&theirs, state->stack, note_stray, merge);
        merge->machine->swept_words += cells_merge(&state->stack, other->stack, join_cell, merge);
        for (guint i = 0; i < strays->len; i++) {
            Cell cell = g_array_index(strays, Cell, i);
            state_forget_cell(merge->machine, &cell);
            cells_put(&state->stack, (Cell){ cell.address & ~3U, 4, false, cell.value });
        }
    }
    merge->space = SPACE_GLOBAL;
    merge->machine->swept_words += cells_merge(&state->globals, other->globals, join_cell, merge);

    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->indexed_count; i++) {
        IndexedCell cell = state->indexed[i];
        for (const IndexedCell *twin = other->indexed; twin < other->indexed + other->indexed_count;
             twin++) {
            if (!value_equal(twin->site.address, cell.site.address) ||
                twin->site.bytes != cell.site.bytes ||
                twin->site.reach.kind != cell.site.reach.kind)
                continue;
            cell.site.reach.range = range_join(cell.site.reach.range, twin->site.reach.range);
            cell.saved &= twin->saved;
            cell.value = joiner_join(&merge->joiner, cell.value, twin->value, 0);
            state->indexed[kept++] = cell;
            break;
        }
    }
    state->indexed_count = kept;
}

static void join_site(Site *site, const Site *other)
{
    site->exact &=
        other->exact && value_equal(site->address, other->address) && site->bytes == other->bytes;
    site->bytes = MAX(site->bytes, other->bytes);
    if ((site->reach.kind == REACH_STACK) != (other->reach.kind == REACH_STACK))
        site->reach = (Reach){ REACH_LOST, range_any() };
    else if (site->reach.kind != other->reach.kind ||
             !range_equal(site->reach.range, other->reach.range))
        site->reach = (Reach){ MAX(site->reach.kind, other->reach.kind),
                               range_join(site->reach.range, other->reach.range) };
}

static void join_decisions(State *state, const State *other)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->decision_count; i++) {
        const Decision *mine = &state->decisions[i];
        for (const Decision *d = other->decisions; d < other->decisions + other->decision_count;
             d++) {
            if (d->site == mine->site && d->condition.test == mine->condition.test &&
                value_equal(d->condition.a, mine->condition.a) &&
                value_equal(d->condition.b, mine->condition.b)) {
                state->decisions[kept++] = *mine;
                break;
            }
        }
    }
    state->decision_count = kept;
}

void state_join(Machine *machine, State *state, const State *other, RegSet live)
{
    Knowledge mine;
    knowledge_copy(&mine, &state->known);
    knowledge_join(&state->known, &mine, &other->known);
    Merge merge;
    merge.machine = machine;
    joiner_start(&merge.joiner, machine->terms, &mine, &other->known, &state->known);

    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
        Value a = state->registers[reg];
        Value b = other->registers[reg];
        if (value_equal(a, b))
            continue;
        if ((live & REG_BIT(reg)) && !state_is_forgotten(machine, a) &&
            !state_is_forgotten(machine, b))
            state->registers[reg] = joiner_join(
                &merge.joiner, a, b, location_of_register(machine->running->function, reg));
        else if ((value_flags(a) | value_flags(b)) & TERM_FROM_STACK)
            state->registers[reg] = machine->forgotten_address;
        else
            state->registers[reg] = machine->forgotten;
    }
    state->tally = joiner_join(&merge.joiner, state->tally, other->tally, 0);
    state->cost = MAX(state->cost, other->cost);
    state->untouched &= other->untouched;
    join_memory(&merge, state, other);
    for (uint32_t i = 0; i < other->escape_count; i++)
        state_add_escape(state, other->escapes[i]);
    for (int i = 0; i < FLOW_RECENT_STORES; i++)
        join_site(&state->recent_stores[i], &other->recent_stores[i]);
    join_decisions(state, other);
    state->group = MIN(state->group, other->group);
    /* Or a long run of joins would crowd out the oldest knowledge, such as that of a length. */
    state_tidy(machine, state);
}

/* ---- Liveness of atoms ---- */

typedef struct {
    const Term *atom;
    bool found;
} Search;

static bool mentions(Value value, const Term *atom)
{
    const Term *term = value.term;
    if (!term || term->kind != TERM_SUM)
        return term == atom;
    for (uint32_t i = 0; i < term->count; i++)
        if (term->atoms[i] == atom)
            return true;
    return false;
}

static void search_cell(void *context, Cell *cell)
{
    Search *search = context;
    search->found |= mentions(cell->value, search->atom);
}

bool state_holds(const Machine *machine, const State *state, const Term *atom, RegSet live)
{
    enum { FRAME_END_BYTES = 128 };
    for (RegSet rest = live; rest; rest &= rest - 1)
        if (mentions(state->registers[__builtin_ctzll(rest)], atom))
            return true;
    uint32_t address = (uint32_t)atom->origin;
    if (atom->origin == location_of_cell(SPACE_GLOBAL, address) &&
        mentions(cells_at(state->globals, address).value, atom))
        return true;
    Search search = { atom, false };
    Cells *stack = state->stack;
    Range sp;
    Range top;
    if (!state_stack_offset(state, state->registers[machine->isa->abi.sp], &sp) ||
        !state_stack_offset(state, machine->running->entry_sp, &top))
        return false;
    uint32_t first = sp.lo + STACK_BIAS;
    uint32_t end = top.lo + STACK_BIAS;
    cells_edit(&stack, first, MIN(first + FRAME_END_BYTES, end) - 1, search_cell, &search);
    if (!search.found && first + FRAME_END_BYTES < end)
        cells_edit(&stack, end - FRAME_END_BYTES, end - 1, search_cell, &search);
    return search.found;
}

static void add_support(void *context, Cell *cell)
{
    if (cell->value.term) {
        Linear sum = linear_of(cell->value);
        for (uint32_t i = 0; i < sum.count; i++)
            g_hash_table_add(context, sum.atoms[i]);
    }
}

/* An operation that nothing holds is still of use while it can be worked out again. */
static bool is_reachable(GHashTable *held, Term *term, int depth)
{
    if (!term || g_hash_table_contains(held, term))
        return true;
    if (term->kind == TERM_OPERATION && depth > 0)
        return is_reachable(held, term->operands[0].term, depth - 1) &&
               is_reachable(held, term->operands[1].term, depth - 1);
    if (term->kind != TERM_SUM)
        return false;
    for (uint32_t i = 0; i < term->count; i++)
        if (!is_reachable(held, term->atoms[i], depth))
            return false;
    return true;
}

void state_tidy(Machine *machine, State *state)
{
    enum { CROWDED = KNOWLEDGE_CAPACITY * 3 / 4, ROOMY = KNOWLEDGE_CAPACITY / 2, RECENT = 6 };
    Knowledge *known = &state->known;
    if (known->count < CROWDED)
        return;
    g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        add_support(held, &(Cell){ .value = state->registers[reg] });
    machine->swept_words += cells_edit(&state->stack, 0, UINT32_MAX, add_support, held);
    for (uint32_t i = 0; i < state->decision_count; i++) {
        add_support(held, &(Cell){ .value = state->decisions[i].condition.a });
        add_support(held, &(Cell){ .value = state->decisions[i].condition.b });
    }
    /* Each round is stricter than the last: what can be worked out again, then what is held. */
    for (int depth = 1; depth >= -1 && known->count > ROOMY; depth--) {
        for (uint32_t i = 0; i + RECENT < known->count;) {
            const Known *item = &known->items[i];
            bool keep = depth >= 0
                            ? is_reachable(held, item->term, depth)
                            : item->pinned || item->term->kind != TERM_SUM || known->count <= ROOMY;
            if (keep)
                i++;
            else
                knowledge_forget(known, i);
        }
    }
}
