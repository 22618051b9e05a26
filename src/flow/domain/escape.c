#include "flow/domain/escape.h"

#include "image/variables.h"

enum { FEW_POINTERS = 8 };

typedef struct {
    int64_t first, last;
} Offsets;

static bool overlap(Offsets a, Offsets b)
{
    return a.first <= b.last && b.first <= a.last;
}

/* Returns whether it was news. */
static bool add(State *state, Offsets offsets, bool is_volatile)
{
    Escape escape = { (int32_t)MAX(offsets.first, INT32_MIN), (int32_t)MIN(offsets.last, INT32_MAX),
                      is_volatile };
    return escape.first <= escape.last && state_add_escape(state, escape);
}

static Offsets offsets_of(const State *state, Value value)
{
    Range range;
    if (!state_stack_offset(state, value, &range))
        return (Offsets){ INT32_MIN, INT32_MAX };
    return (Offsets){ range_smin(range), range_smax(range) };
}

/* One function's part of the stack. */
typedef struct {
    Offsets area;
    const StackFrame *frame; /* NULL if nothing is known of its variables */
    Offsets *extents;        /* of each; `first` > `last` if that is not known */
} Layout;

static Offsets base_of(const Machine *machine, const State *state, const StackUser *user,
                       const StackVariable *variable)
{
    Reg reg = 0;
    if (variable->from_cfa)
        return offsets_of(state, user->entry_sp);
    if (!machine->isa->dwarf_register(variable->reg, &reg))
        return (Offsets){ INT32_MIN, INT32_MAX };
    return offsets_of(state, (user->registers ? user->registers : state->registers)[reg]);
}

/* The caller frees `extents`. */
static Layout layout_of(const Machine *machine, const State *state, const StackUser *user,
                        Offsets area)
{
    const StackFrame *frame = image_frame_at(machine->image, user->pc);
    if (!frame || frame->unlisted_volatile)
        return (Layout){ .area = area };
    Layout layout = { area, frame, g_new(Offsets, frame->count) };
    Offsets base = { 0 };
    for (size_t i = 0; i < frame->count; i++) {
        const StackVariable *v = &frame->variables[i];
        if (i == 0 || v->from_cfa != v[-1].from_cfa || v->reg != v[-1].reg)
            base = base_of(machine, state, user, v);
        const int64_t first = base.first + v->offset;
        layout.extents[i] = (Offsets){ first, first + (base.first == base.last ? v->size : 0) - 1 };
    }
    return layout;
}

static bool is_located(Offsets extent)
{
    return extent.first <= extent.last;
}

/* DWARF does not list temporaries. One may follow a variable, or share its slot and be larger. */
static Offsets up_to_next(const Layout *layout, Offsets extent)
{
    int64_t last = MAX(layout->area.last, extent.last);
    for (size_t i = 0; layout->frame && i < layout->frame->count; i++)
        if (is_located(layout->extents[i]) && layout->extents[i].first > extent.last)
            last = MIN(last, layout->extents[i].first - 1);
    return (Offsets){ extent.first, last };
}

/* A pointer may be one past the end of its object, so `pointed` starts a byte early. */
static bool escape_in_frame(Machine *machine, State *state, const Layout *layout, Offsets pointed)
{
    const StackFrame *frame = layout->frame;
    if (!frame)
        return add(state, layout->area, true);
    machine->relied_on |= RELIED_ON_EXTENTS;
    bool explained = false;
    bool news = false;
    for (size_t i = 0; i < frame->count; i++) {
        const Offsets extent = layout->extents[i];
        if (!is_located(extent))
            news |= add(state, layout->area, frame->variables[i].holds_volatile);
        else
            explained |= extent.first <= pointed.first + 1 && pointed.last <= extent.last + 1;
    }
    /* It points to a temporary, or may point to several things. The byte before a callee's frame
     * is no such case. */
    const bool whole = (frame->incomplete || !explained) && pointed.first < layout->area.last;
    if (whole)
        news |= add(state, layout->area, false);
    for (size_t i = 0; i < frame->count; i++) {
        const Offsets extent = layout->extents[i];
        const bool hit = is_located(extent) && overlap(extent, pointed);
        if (hit && !whole)
            news |= add(state, up_to_next(layout, extent), false);
        if (hit || (whole && frame->variables[i].holds_volatile))
            news |= add(state, extent, frame->variables[i].holds_volatile);
    }
    return news;
}

/* Arguments that came in registers are stored right below those that came on the stack, to make
 * one object of a structure or of a variable argument list. Other frames end in a saved register.
 */
static bool runs_into_caller(const State *state, Offsets area)
{
    const int32_t top = (int32_t)MIN(area.last, INT32_MAX);
    return escape_touches(state, top, top, false) &&
           !cells_at(state->stack, (uint32_t)top + STACK_BIAS).saved;
}

static bool escape_pointee(Machine *machine, State *state, Offsets pointed)
{
    bool news = false;
    bool arguments_escape = false;
    pointed.first--;
    int64_t bottom = offsets_of(state, state->registers[machine->isa->abi.sp]).first;
    for (const StackUser *user = machine->running; user; user = user->caller) {
        const Offsets top = offsets_of(state, user->entry_sp);
        const Offsets area = { bottom, top.last - 1 };
        bottom = top.first;
        if (!is_located(area) || (!overlap(area, pointed) && !arguments_escape))
            continue;
        const Layout layout = layout_of(machine, state, user, area);
        if (arguments_escape)
            news |= add(state, up_to_next(&layout, (Offsets){ area.first, area.first - 1 }), false);
        if (overlap(area, pointed))
            news |= escape_in_frame(machine, state, &layout, pointed);
        arguments_escape = overlap(area, pointed) && runs_into_caller(state, area);
        g_free(layout.extents);
    }
    return news;
}

static void collect_address(void *context, Cell *cell)
{
    if (!cell->saved && (value_flags(cell->value) & TERM_FROM_STACK))
        g_array_append_val((GArray *)context, cell->value);
}

static bool escape_pointees(Machine *machine, State *state, int32_t first, int32_t last)
{
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Value));
    machine->swept_words += cells_edit(&state->stack, (uint32_t)first + STACK_BIAS,
                                       (uint32_t)last + STACK_BIAS, collect_address, addresses);
    bool news = false;
    /* A large linked structure has many pointers of which the same is known. */
    g_autoptr(GHashTable) seen = addresses->len > FEW_POINTERS
                                     ? g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                             (GDestroyNotify)g_bytes_unref, NULL)
                                     : NULL;
    for (guint i = 0; i < addresses->len; i++) {
        const Offsets pointed = offsets_of(state, g_array_index(addresses, Value, i));
        if (!seen || g_hash_table_add(seen, g_bytes_new(&pointed, sizeof pointed)))
            news |= escape_pointee(machine, state, pointed);
    }
    return news;
}

/* What escaped on only one of two joined paths may hold, from the other, an address that did not.
 * So all that has escaped is searched, and not only what is new. */
static void close_escapes(Machine *machine, State *state)
{
    for (bool news = true; news;) {
        news = false;
        for (uint32_t i = 0; i < state->escape_count; i++)
            news |=
                escape_pointees(machine, state, state->escapes[i].first, state->escapes[i].last);
    }
}

void escape_value(Machine *machine, State *state, Value value)
{
    if (!(value_flags(value) & TERM_FROM_STACK))
        return;
    escape_pointee(machine, state, offsets_of(state, value));
    close_escapes(machine, state);
}

void escape_contents(Machine *machine, State *state, int32_t first, int32_t last)
{
    escape_pointees(machine, state, first, last);
    close_escapes(machine, state);
}

bool escape_touches(const State *state, int32_t first, int32_t last, bool only_volatile)
{
    for (const Escape *e = state->escapes; e < state->escapes + state->escape_count; e++)
        if (e->first <= last && first <= e->last && e->is_volatile >= only_volatile)
            return true;
    return false;
}

void escape_pop(const Machine *machine, State *state)
{
    Value top = state->registers[machine->isa->abi.sp];
    int64_t sp = offsets_of(state, top).first;
    if (sp == INT32_MIN)
        return;
    cells_drop(&state->stack, 0, (uint32_t)sp + STACK_BIAS - 1);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->indexed_count; i++) {
        Value address = state->indexed[i].site.address;
        if (address.term != top.term || (int32_t)(address.offset - top.offset) >= 0)
            state->indexed[kept++] = state->indexed[i];
    }
    state->indexed_count = kept;
    kept = 0;
    for (uint32_t i = 0; i < state->escape_count; i++) {
        Escape escape = state->escapes[i];
        escape.first = MAX(escape.first, (int32_t)sp);
        if (escape.first <= escape.last)
            state->escapes[kept++] = escape;
    }
    state->escape_count = kept;
}
