#include "flow/domain/access.h"

#include "flow/domain/escape.h"

enum {
    MAX_CANDIDATES = 64,   /* cells that a load from an uncertain address is worked out from */
    NARROW_SPAN = 1 << 16, /* a cell that may have been overwritten is kept only within this */
    STACK_SPAN = 1 << 24,  /* further than this from sp, an address may have left the stack */
};

/* The cells of one space that an access may touch. */
typedef struct {
    Space space;
    Range starts;
    uint32_t first, last;
} Window;

static Window window_of(Reach reach, uint32_t bytes)
{
    bool on_stack = reach.kind == REACH_STACK;
    Range starts = on_stack ? range_offset(reach.range, STACK_BIAS) : reach.range;
    Window window = { on_stack ? SPACE_STACK : SPACE_GLOBAL, starts, range_umin(starts),
                      range_umax(starts) + bytes - 1 };
    if (window.last < range_umax(starts))
        window = (Window){ window.space, starts, 0, UINT32_MAX };
    return window;
}

bool access_is_off_stack(const Machine *machine, Range starts, uint32_t bytes)
{
    Window window = window_of((Reach){ REACH_GLOBAL, starts }, bytes);
    return memory_map_is_off_stack(machine->map, window.first, window.last);
}

Site access_site(const Machine *machine, const State *state, Value address, uint32_t bytes)
{
    Site site = { .address = address, .exact = true, .bytes = (uint8_t)bytes };
    if (!address.term) {
        site.reach = (Reach){ REACH_GLOBAL, range_constant(address.offset) };
    } else if (state_stack_offset(state, address, &site.reach.range) &&
               range_smin(site.reach.range) > -STACK_SPAN &&
               range_smax(site.reach.range) < STACK_SPAN) {
        site.reach.kind = REACH_STACK;
    } else {
        Range range = knowledge_range(&state->known, address);
        bool off_stack =
            !(value_flags(address) & TERM_STACK_BASE) && access_is_off_stack(machine, range, bytes);
        site.reach = (Reach){ off_stack                                ? REACH_GLOBAL
                              : value_flags(address) & TERM_FROM_STACK ? REACH_LOST
                                                                       : REACH_ANY,
                              range };
    }
    return site;
}

static bool may_touch(Range starts, uint32_t bytes, uint32_t address, uint32_t size)
{
    return range_meet(&starts, range_between(address - (bytes - 1), address + (size - 1)));
}

Range access_overlap(const State *state, const Site *a, const Site *b)
{
    Range touching = range_between(1U - a->bytes, b->bytes - 1U);
    bool a_on_stack = a->reach.kind == REACH_STACK;
    if (a_on_stack != (b->reach.kind == REACH_STACK)) {
        Reach stack = a_on_stack ? a->reach : b->reach;
        Reach other = a_on_stack ? b->reach : a->reach;
        bool may = other.kind == REACH_LOST ||
                   (other.kind == REACH_ANY && escape_touches(state, range_smin(stack.range),
                                                              range_smax(stack.range) + 3, false));
        return may ? range_between(0, 1) : range_constant(0);
    }
    bool exact = a->exact && b->exact;
    if (exact && a->address.term == b->address.term)
        return range_constant(range_contains(touching, a->address.offset - b->address.offset));
    Range distance = range_apply(OP_SUB, a->reach.range, b->reach.range);
    Range common = distance;
    if (!range_meet(&common, touching))
        return range_constant(0);
    if (exact && !range_is_constant(distance)) {
        Linear difference = linear_difference(a->address, b->address);
        range_meet(&distance, knowledge_sum_range(&state->known, &difference));
    }
    if (exact && range_includes(touching, distance))
        return range_constant(1);
    return range_meet(&distance, touching) ? range_between(0, 1) : range_constant(0);
}

/* ---- Loads ---- */

static Value unknown(Machine *machine, const Site *site, bool is_signed, uint8_t flags)
{
    Range range = memory_any_value(site->bytes, is_signed);
    if (site->reach.kind != REACH_STACK)
        memory_map_narrow(machine->map, site->reach.range, site->bytes, is_signed, &range);
    return range_is_constant(range) ? value_constant(range.lo)
                                    : term_input(machine->terms, range, flags);
}

static Value shifted(Machine *machine, State *state, Op op, Value value, uint32_t bytes)
{
    return value_apply(machine->terms, &state->known, op, value, value_constant(8 * bytes));
}

static bool is_absent(const Cells *cells, uint32_t address, uint32_t bytes)
{
    for (uint32_t i = 0; i < bytes; i++)
        if (cells_at(cells, address + i).bytes)
            return false;
    return true;
}

/* Reads at one address, and leaves a cell there so that the next read gives the same. */
static Value read_cells(Machine *machine, State *state, Space space, uint32_t address,
                        const Site *site, bool is_signed)
{
    Cells **cells = state_cells(state, space);
    uint32_t bytes = site->bytes;
    Cell cell = cells_at(*cells, address);
    if (cell.bytes && address + bytes <= cell.address + cell.bytes) {
        Value part = address == cell.address
                         ? cell.value
                         : shifted(machine, state, OP_SHR, cell.value, address - cell.address);
        Value value = value_extend(machine->terms, &state->known, part, bytes, is_signed);
        /* What a branch reveals of the extended value should hold for the cell too. */
        if (bytes == cell.bytes && value.term && value.term != cell.value.term &&
            !((value_flags(cell.value) & ~value_flags(value)) & TERM_FROM_STACK))
            cells_put(cells, (Cell){ address, cell.bytes, false, value });
        return value;
    }
    if ((address & 3) + bytes <= 4 && is_absent(*cells, address, bytes)) {
        Value value = unknown(machine, site, is_signed, 0);
        if (value.term)
            value.term->origin = location_of_cell(space, address);
        cells_put(cells, (Cell){ address, (uint8_t)bytes, false, value });
        return value;
    }
    Value value = { 0 };
    for (uint32_t i = 0; i < bytes; i++) {
        Site one = { .bytes = 1,
                     .reach = { site->reach.kind, range_offset(site->reach.range, i) } };
        Value byte = read_cells(machine, state, space, address + i, &one, false);
        value = value_apply(machine->terms, &state->known, OP_ADD, value,
                            shifted(machine, state, OP_SHL, byte, i));
    }
    return value_extend(machine->terms, &state->known, value, bytes, is_signed);
}

static Value read_table(Machine *machine, const Site *site, bool is_signed)
{
    machine->relied_on |= RELIED_ON_CONSTANTS;
    if (range_is_constant(site->reach.range))
        return value_constant(
            memory_map_read(machine->map, site->reach.range.lo, site->bytes, is_signed));
    TableContents contents =
        memory_map_table(machine->map, site->reach.range, site->bytes, is_signed);
    if (range_is_constant(contents.range))
        return value_constant(contents.range.lo);
    Value width = value_constant(site->bytes);
    Op op = is_signed ? OP_LOAD_SIGNED : OP_LOAD;
    Term *atom = term_find(machine->terms, TERM_TABLE, op, site->address, width);
    if (atom && range_includes(atom->range, contents.range) && atom->choices == contents.choices)
        return (Value){ atom, 0 };
    atom = term_define(machine->terms, TERM_TABLE, op, site->address, width, contents.range,
                       contents.choices ? TERM_LISTED : 0);
    atom->choices = contents.choices;
    return (Value){ atom, 0 };
}

/* Reads through a pointer that is one of a few, such as that to a class's virtual functions. */
static bool read_listed_constants(Machine *machine, State *state, const Site *site, bool is_signed,
                                  Value *value)
{
    if (!(value_flags(site->address) & TERM_LISTED) || site->reach.kind == REACH_STACK)
        return false;
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!value_list(&state->known, site->address, MAX_CANDIDATES, addresses) || addresses->len == 0)
        return false;
    uint32_t *words = (uint32_t *)addresses->data;
    Range range = { 0 };
    for (guint i = 0; i < addresses->len; i++) {
        if (memory_map_kind(machine->map, words[i], words[i] + site->bytes - 1) != MEMORY_CONSTANT)
            return false;
        words[i] = memory_map_read(machine->map, words[i], site->bytes, is_signed);
        range = i ? range_join(range, range_constant(words[i])) : range_constant(words[i]);
    }
    machine->relied_on |= RELIED_ON_CONSTANTS;
    words_normalize(addresses);
    *value = range_is_constant(range) ? value_constant(range.lo)
                                      : term_input(machine->terms, range, TERM_LISTED);
    if (value->term)
        value->term->choices = word_set_new(terms_arena(machine->terms), addresses);
    return true;
}

/* Reads an array whose every element is known. */
static bool read_candidates(Machine *machine, State *state, const Window *window, uint32_t bytes,
                            bool is_signed, Value *value)
{
    Range starts = window->starts;
    if (starts.span / starts.stride >= MAX_CANDIDATES)
        return false;
    const Cells *cells = *state_cells(state, window->space);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i <= starts.span / starts.stride; i++) {
            Cell cell = cells_at(cells, starts.lo + i * starts.stride);
            if (cell.address != starts.lo + i * starts.stride || cell.bytes != bytes ||
                (pass == 0 && cell.value.term && cell.value.term->kind != TERM_SUM &&
                 !(cell.value.term->flags & TERM_FROM_STACK) &&
                 cell.value.term->range.span > NARROW_SPAN))
                return false;
            if (pass == 0)
                continue;
            Value element =
                value_extend(machine->terms, &state->known, cell.value, bytes, is_signed);
            *value = i ? value_either(machine->terms, &state->known, *value, element) : element;
        }
    }
    return true;
}

static void note_address(void *context, Cell *cell)
{
    if (!cell->saved)
        *(uint8_t *)context |= value_flags(cell->value) & TERM_FROM_STACK;
}

static uint8_t flags_within(Machine *machine, State *state, uint32_t first, uint32_t last)
{
    uint8_t flags = 0;
    machine->swept_words += cells_edit(&state->stack, first, last, note_address, &flags);
    return flags;
}

static void remember_indexed(State *state, const Site *site, Value value, bool saved)
{
    if (state->indexed_count == MAX_INDEXED_CELLS) {
        uint32_t victim = 0;
        while (victim < MAX_INDEXED_CELLS - 1 && state->indexed[victim].saved)
            victim++;
        for (state->indexed_count--; victim < state->indexed_count; victim++)
            state->indexed[victim] = state->indexed[victim + 1];
    }
    state->indexed[state->indexed_count++] = (IndexedCell){ *site, saved, value };
}

static const IndexedCell *find_indexed(const State *state, const Site *site)
{
    for (const IndexedCell *c = state->indexed; c < state->indexed + state->indexed_count; c++)
        if (value_equal(c->site.address, site->address) && c->site.bytes == site->bytes)
            return c;
    return NULL;
}

static MemoryKind kind_of(Machine *machine, const State *state, const Site *site,
                          const Window *window)
{
    if (site->reach.kind == REACH_STACK) {
        bool changing =
            escape_touches(state, (int32_t)(window->first - STACK_BIAS),
                           (int32_t)(window->last - STACK_BIAS), !machine->escapes_change);
        bool saved =
            range_is_constant(window->starts) && cells_at(state->stack, window->first).saved;
        if (!changing && !saved && !(machine->relied_on & RELIED_ON_STABLE_GLOBALS) &&
            escape_touches(state, (int32_t)(window->first - STACK_BIAS),
                           (int32_t)(window->last - STACK_BIAS), false))
            machine->relied_on |= RELIED_ON_STABLE_GLOBALS;
        return changing && !saved ? MEMORY_CHANGING : MEMORY_STABLE;
    }
    MemoryKind kind = memory_map_kind(machine->map, window->first, window->last);
    if (kind == MEMORY_STABLE && site->reach.kind != REACH_GLOBAL)
        return MEMORY_CHANGING;
    if (kind == MEMORY_STABLE)
        machine->relied_on |= RELIED_ON_STABLE_GLOBALS;
    return kind;
}

Value access_load(Machine *machine, State *state, const Site *site, bool is_signed)
{
    Value value = { 0 };
    if (read_listed_constants(machine, state, site, is_signed, &value))
        return value;
    Window window = window_of(site->reach, site->bytes);
    MemoryKind kind = kind_of(machine, state, site, &window);
    if (kind == MEMORY_CONSTANT)
        return read_table(machine, site, is_signed);
    const IndexedCell *indexed = find_indexed(state, site);
    if (indexed && (kind == MEMORY_STABLE || indexed->saved))
        return value_extend(machine->terms, &state->known, indexed->value, site->bytes, is_signed);
    if (kind == MEMORY_STABLE && range_is_constant(window.starts))
        return read_cells(machine, state, window.space, window.first, site, is_signed);

    if (kind != MEMORY_STABLE ||
        !read_candidates(machine, state, &window, site->bytes, is_signed, &value)) {
        uint8_t flags = site->reach.kind == REACH_STACK
                            ? flags_within(machine, state, window.first, window.last)
                        : site->reach.kind == REACH_LOST
                            ? flags_within(machine, state, 0, UINT32_MAX)
                            : 0;
        value = unknown(machine, site, is_signed, flags);
    }
    if (kind == MEMORY_STABLE)
        remember_indexed(state, site, value, false);
    return value;
}

/* ---- Stores ---- */

static void write_cells(Machine *machine, State *state, Space space, Cell cell)
{
    Cells **cells = state_cells(state, space);
    if ((cell.address & 3) + cell.bytes > 4) {
        for (uint32_t i = 0; i < cell.bytes; i++)
            write_cells(machine, state, space,
                        (Cell){ cell.address + i, 1, false,
                                shifted(machine, state, OP_SHR, cell.value, i) });
        return;
    }
    /* A cell that is only partly overwritten lives on as bytes. */
    for (uint32_t end = 0; cell.bytes < 4 && end < 2; end++) {
        Cell old = cells_at(*cells, cell.address + end * (cell.bytes - 1U));
        if (old.bytes == 0 ||
            (old.address >= cell.address && old.address + old.bytes <= cell.address + cell.bytes))
            continue;
        for (uint32_t i = 0; i < old.bytes; i++)
            cells_put(cells, (Cell){ old.address + i, 1, false,
                                     shifted(machine, state, OP_SHR, old.value, i) });
    }
    cells_put(cells, cell);
}

typedef struct {
    Machine *machine;
    State *state;
    Window window;
    uint32_t bytes;
    const Value *value; /* NULL if it may be anything */
} WeakStore;

static bool is_narrow(const State *state, Value value)
{
    return knowledge_quick_range(&state->known, value).span <= NARROW_SPAN;
}

static void weaken(void *context, Cell *cell)
{
    WeakStore *store = context;
    Range starts = store->window.starts;
    if (cell->saved) {
        store->machine->relied_on |= RELIED_ON_SAVED_REGISTERS;
        return;
    }
    if (!may_touch(starts, store->bytes, cell->address, cell->bytes))
        return;
    bool in_step = cell->bytes == store->bytes && starts.stride >= store->bytes &&
                   range_contains(starts, cell->address) &&
                   (uint64_t)starts.span + store->bytes <= UINT32_MAX;
    if (in_step && store->value && is_narrow(store->state, cell->value))
        cell->value =
            value_either(store->machine->terms, &store->state->known, cell->value, *store->value);
    else if (store->window.space == SPACE_STACK)
        state_forget_cell(store->machine, cell);
    else
        cell->bytes = 0;
}

static void weaken_window(Machine *machine, State *state, Reach reach, uint32_t bytes,
                          const Value *value)
{
    WeakStore store = { machine, state, window_of(reach, bytes), bytes, value };
    if (value && (range_count(reach.range) > MAX_CANDIDATES || !is_narrow(state, *value)))
        store.value = NULL;
    machine->swept_words += cells_edit(state_cells(state, store.window.space), store.window.first,
                                       store.window.last, weaken, &store);
}

static void weaken_reach(Machine *machine, State *state, Reach reach, uint32_t bytes,
                         const Value *value)
{
    weaken_window(machine, state, reach, bytes, value);
    if (reach.kind == REACH_LOST)
        weaken_window(machine, state, (Reach){ REACH_STACK, range_any() }, 1, NULL);
    if (reach.kind != REACH_ANY)
        return;
    machine->relied_on |= RELIED_ON_SAVED_REGISTERS;
    for (const Escape *e = state->escapes; e < state->escapes + state->escape_count; e++)
        weaken_window(machine, state,
                      (Reach){ REACH_STACK, range_between((uint32_t)e->first, (uint32_t)e->last) },
                      1, NULL);
}

static void forget_indexed(State *state, const Site *site)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->indexed_count; i++) {
        const IndexedCell *cell = &state->indexed[i];
        Range overlap = access_overlap(state, &cell->site, site);
        if (cell->saved ? range_contains(overlap, 0) : range_umax(overlap) == 0)
            state->indexed[kept++] = *cell;
    }
    state->indexed_count = kept;
}

static void clobber(Machine *machine, State *state, Reach reach, uint32_t bytes)
{
    forget_indexed(state, &(Site){ .bytes = (uint8_t)bytes, .reach = reach });
    weaken_reach(machine, state, reach, bytes, NULL);
}

static void clobber_aliases(Machine *machine, State *state, Reach reach, uint32_t bytes)
{
    size_t count = 0;
    const MemoryAlias *aliases = memory_map_aliases(machine->map, &count);
    for (size_t i = 0; reach.kind != REACH_STACK && i < count; i++) {
        Reach other = { REACH_GLOBAL, range_any() };
        if (!memory_alias_reach(&aliases[i], reach.range, bytes, &other.range))
            continue;
        if (!access_is_off_stack(machine, other.range, 1))
            other.kind = reach.kind == REACH_LOST ? REACH_LOST : REACH_ANY;
        clobber(machine, state, other, 1);
    }
}

void access_clobber(Machine *machine, State *state, Reach reach, uint32_t bytes)
{
    clobber(machine, state, reach, bytes);
    clobber_aliases(machine, state, reach, bytes);
}

void access_store(Machine *machine, State *state, const Site *site, Value value, bool saves)
{
    for (int i = FLOW_RECENT_STORES - 1; i > 0; i--)
        state->recent_stores[i] = state->recent_stores[i - 1];
    state->recent_stores[0] = *site;

    Window window = window_of(site->reach, site->bytes);
    bool on_stack = site->reach.kind == REACH_STACK;
    bool certain = range_is_constant(window.starts);
    saves &= on_stack && site->bytes == 4;
    if (!saves && (!on_stack || !certain ||
                   escape_touches(state, (int32_t)(window.first - STACK_BIAS),
                                  (int32_t)(window.last - STACK_BIAS), false)))
        escape_value(machine, state, value);

    clobber_aliases(machine, state, site->reach, site->bytes);
    forget_indexed(state, site);
    MemoryKind kind = on_stack ? MEMORY_STABLE : kind_of(machine, state, site, &window);
    if (kind == MEMORY_STABLE && certain) {
        write_cells(machine, state, window.space,
                    (Cell){ window.first, site->bytes, saves, value });
        return;
    }
    weaken_reach(machine, state, site->reach, site->bytes, kind == MEMORY_STABLE ? &value : NULL);
    if (kind == MEMORY_STABLE)
        remember_indexed(state, site, value, saves);
}
