#include "startup/drafts.h"

#include <inttypes.h>

#include "annot/fact.h"
#include "flow/bind.h"
#include "flow/domain/alias.h"
#include "image/place.h"
#include "sched/touches.h"

/* What an entry's analysis made of a set of fields. */
typedef struct {
    GHashTable *read; /* fields */
    uint64_t blind;   /* jumps and calls with no known target */
    uint64_t missing; /* other facts */
    uint64_t passes;  /* of all loops */
} Yield;

typedef struct {
    Arena *arena;
    const Image *image;
    const Isa *isa;
    GPtrArray *fields;     /* those that are still held to be fixed */
    GPtrArray *written[2]; /* those of them that are not, by whether the store's address is exact */
    const char *doubt;     /* why the rest may be written all the same, or NULL */
    Yield *yields;         /* by entry */
} Round;

static int64_t stated_value(const StartupField *field)
{
    if (!field->type->is_signed)
        return field->value;
    const uint32_t bytes = field->type->size;
    return (int32_t)(bytes < 4 ? op_apply(OP_SEXT, field->value, 8 * bytes) : field->value);
}

static const Annotations *with_fields(Arena *arena, const Annotations *stated,
                                      const GPtrArray *fields)
{
    GArray *facts = g_array_new(FALSE, FALSE, sizeof(Fact));
    g_array_append_vals(facts, stated->facts, (guint)stated->count);
    for (guint i = 0; i < fields->len; i++) {
        const StartupField *field = g_ptr_array_index(fields, i);
        const Locator value = { LOCATOR_ADDRESS, .offset = stated_value(field) };
        Fact fact = {
            .index = facts->len,
            .kind = FACT_MEMORY,
            .optional = true,
            .memory = { .kind = STATED_RANGE,
                        .area = { { LOCATOR_ADDRESS, .offset = field->address },
                                  .size = field->type->size },
                        .values = { value, value, 1 } },
        };
        fact.description = fact_describe(arena, &fact);
        g_array_append_val(facts, fact);
    }
    Annotations *all = ARENA_COPY(arena, Annotations, stated, 1);
    all->facts = arena_take_array(arena, facts, &all->count);
    return all;
}

static bool overlaps(const StartupField *field, uint32_t first, uint32_t last)
{
    return field->address <= last && first <= field->address + (field->type->size - 1);
}

static void note_doubt(Round *round, uint32_t address, const char *what)
{
    if (!round->doubt)
        round->doubt = arena_printf(round->arena, "%s %s",
                                    image_address_name(round->image, round->arena, address), what);
}

static bool is_within_one_object(const Image *image, const Touch *touch)
{
    const ImageSymbol *symbol = image_symbol_at(image, touch->first);
    return symbol && touch->last - symbol->address < symbol->size;
}

static void note_written(Round *round, Range bytes, bool exact)
{
    for (guint i = 0; i < round->fields->len; i++)
        if (overlaps(round->fields->pdata[i], range_umin(bytes), range_umax(bytes)))
            g_ptr_array_add(round->written[exact], round->fields->pdata[i]);
}

static void note_stores(Round *round, const BoundRequest *request, const FlowResult *flow)
{
    g_autoptr(Arena) scratch = arena_new();
    size_t alias_count = 0;
    const MemoryAlias *aliases = bound_list_aliases(scratch, request, &alias_count);
    const GArray *touches = touches_list(scratch, flow);
    for (const Touch *touch = (Touch *)touches->data; touch < (Touch *)touches->data + touches->len;
         touch++) {
        if (!touch->stores || touch->on_stack)
            continue;
        if (!touch->exact && !is_within_one_object(round->image, touch)) {
            note_doubt(round, touch->insn->address, "stores to an address that is not known");
            continue;
        }
        const Range bytes = range_between(touch->first, touch->last);
        note_written(round, bytes, touch->exact);
        for (size_t i = 0; i < alias_count; i++) {
            Range others;
            if (memory_alias_reach(&aliases[i], bytes, 1, &others))
                note_written(round, others, touch->exact);
        }
    }
    for (const FlowEdge *edge = flow->edges; edge < flow->edges + flow->edge_count; edge++)
        if (edge->kind == FLOW_EDGE_OPAQUE)
            note_doubt(round, cfg_last_insn(flow->nodes[edge->from].block)->address,
                       "runs code that is not analyzed");
}

static Yield analyze_entry(Round *round, const BoundRequest *request)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *quiet = diag_new(arena); /* the analysis that follows the drafts says it all again */
    const Annotations *all = with_fields(arena, request->annotations, round->fields);
    Binder *binder = bind_new(arena, round->image, round->isa, all, request->entry, quiet);
    const FlowOutcome outcome = bound_analyze_flow(arena, request, binder, quiet);
    Yield yield = { .read = arena_hash_table(round->arena, NULL, NULL),
                    .missing = diag_has_errors(quiet) ? UINT32_MAX : 0 };
    for (const FlowGap *gap = outcome.gaps; gap < outcome.gaps + outcome.gap_count; gap++)
        ++*(gap->kind == FLOW_GAP_JUMP || gap->kind == FLOW_GAP_CALL ? &yield.blind
                                                                     : &yield.missing);
    for (guint i = 0; i < round->fields->len; i++)
        if (bind_was_judged(binder, &all->facts[request->annotations->count + i]))
            for (const StartupField *field = g_ptr_array_index(round->fields, i); field;
                 field = field->holder)
                g_hash_table_add(yield.read, (gpointer)field);
    if (!outcome.result)
        note_doubt(round, request->entry, "had no bound when this was drafted");
    if (!outcome.sketch)
        return yield;
    note_stores(round, request, outcome.sketch);
    for (size_t i = 0; i < outcome.sketch->loop_count; i++)
        if (outcome.sketch->loops[i].total != COUNT_UNBOUNDED)
            yield.passes = count_add(yield.passes, outcome.sketch->loops[i].total);
    return yield;
}

static Round round_new(Arena *arena, const BoundRequest *requests, size_t count, GPtrArray *fields)
{
    return (Round){ .arena = arena,
                    .image = requests->image,
                    .isa = requests->isa,
                    .fields = fields,
                    .written = { arena_ptr_array(arena), arena_ptr_array(arena) },
                    .yields = ARENA_NEW(arena, Yield, count) };
}

/* A store may be uncertain only because of a field that is not fixed, so the certain go first. */
static bool drop_written_fields(const Round *round)
{
    const GPtrArray *written = round->written[round->written[true]->len > 0];
    for (guint i = 0; i < written->len; i++)
        ((StartupField *)written->pdata[i])->changes = true;
    return written->len > 0;
}

/* What the user has said of a field stands. */
static GPtrArray *unstated_fields(Arena *arena, const BoundRequest *request, GPtrArray *fields)
{
    g_autoptr(Arena) scratch = arena_new();
    Binder *binder = bind_new(scratch, request->image, request->isa, request->annotations,
                              request->entry, diag_new(scratch));
    size_t count = 0;
    const BindMemory *memory = bind_memory(binder, &count);
    GPtrArray *unstated = arena_ptr_array(arena);
    for (guint i = 0; i < fields->len; i++) {
        StartupField *field = g_ptr_array_index(fields, i);
        bool stated = false;
        for (const BindMemory *area = memory; area < memory + count; area++) {
            if (area->kind == BIND_MEMORY_STABLE ||
                !overlaps(field, area->extent.first, area->extent.last))
                continue;
            stated = true;
            field->changes |= area->kind != BIND_MEMORY_RANGE || !range_is_constant(area->range) ||
                              area->range.lo != field->value;
        }
        if (!stated)
            g_ptr_array_add(unstated, field);
    }
    return unstated;
}

static const char *value_text(const Round *round, const StartupField *field)
{
    if ((field->type->kind != TYPE_POINTER && !field->is_table_entry) || field->value == 0)
        return arena_printf(round->arena, "%" PRId64, stated_value(field));
    const uint32_t tag = round->isa->abi.code_address_tag;
    const bool is_function = image_function_starting_at(round->image, field->value & ~tag) &&
                             (field->value & tag) == tag;
    const uint32_t address = is_function ? field->value & ~tag : field->value;
    const char *name = image_unique_name(round->image, round->arena, address);
    /* A symbol of code stands for a pointer to it, tag and all. */
    const bool misleads = !is_function && image_function_starting_at(round->image, address);
    if (g_ascii_isdigit(name[0]) || misleads || !image_section_at(round->image, address))
        return arena_printf(round->arena, "0x%08" PRIx32, field->value);
    return arena_printf(round->arena, "&%s", name);
}

static const char *element_of(const Round *round, const StartupField *field, const char *reason)
{
    const char *place = image_unique_name(round->image, round->arena, field->address);
    g_autofree char *subject = field->name
                                   ? g_markup_printf_escaped("of=\"%s\"", field->name)
                                   : g_markup_printf_escaped("label=\"%s\" size=\"%" PRIu32 "\"",
                                                             place, field->type->size);
    g_autofree char *rest =
        g_markup_printf_escaped("value=\"%s\" cb:unproven=\"true\" cb:justification=\"%s\"",
                                value_text(round, field), reason);
    g_autoptr(GString) element = g_string_new(NULL);
    g_string_printf(element, "<cb:memory " FFX_EXTENSION_DECLARATION " %s %s/>", subject, rest);
    g_string_replace(element, "-&gt;", "->", 0);
    return arena_strdup(round->arena, element->str);
}

static const char *reason_of(const Round *round, const BoundRequest *requests, size_t count)
{
    if (round->doubt)
        return arena_printf(round->arena, "Set at start-up, and assumed to stay: %s.",
                            round->doubt);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               image_address_name(round->image, round->arena, requests[i].entry));
    return arena_printf(round->arena, "Set at start-up, and proven not to be written by %s.",
                        names->str);
}

/* Analyzes until no entry stores to a field that is left. */
static Round settle(Arena *arena, const BoundRequest *requests, size_t count, GPtrArray *fields)
{
    Round round;
    do {
        round = round_new(arena, requests, count, arena_ptr_array(arena));
        for (guint i = 0; i < fields->len; i++)
            if (startup_field_is_fixed(fields->pdata[i]))
                g_ptr_array_add(round.fields, fields->pdata[i]);
        for (size_t i = 0; i < count; i++)
            round.yields[i] = analyze_entry(&round, &requests[i]);
    } while (drop_written_fields(&round));
    return round;
}

/* Whether the loops or the gaps of an entry that reads the field get worse without it. */
static bool matters(const Round *round, const BoundRequest *requests, size_t count,
                    const StartupField *field)
{
    g_autoptr(Arena) arena = arena_new();
    Round trial = round_new(arena, requests, count, round->fields);
    for (size_t i = 0; i < count; i++) {
        const Yield *with = &round->yields[i];
        if (!g_hash_table_contains(with->read, field))
            continue;
        const Yield without = analyze_entry(&trial, &requests[i]);
        if (without.blind > with->blind ||
            (!field->is_table_entry &&
             (without.missing > with->missing || without.passes > with->passes)))
            return true;
    }
    return false;
}

/* Each draft is a risk, and work for its reviewer. A pointer that is read always earns its place,
 * by telling which memory is used; a number that only picks a branch does not. */
static void keep_what_matters(Round *round, const BoundRequest *requests, size_t count)
{
    for (guint i = round->fields->len; i-- > 0;) {
        bool is_read = false;
        for (size_t entry = 0; entry < count; entry++)
            is_read |= g_hash_table_contains(round->yields[entry].read, round->fields->pdata[i]);
        if (!is_read)
            g_ptr_array_remove_index(round->fields, i);
    }
    for (guint i = round->fields->len; i-- > 0;) {
        StartupField *field = g_ptr_array_remove_index(round->fields, i);
        if (field->type->kind == TYPE_POINTER || matters(round, requests, count, field))
            g_ptr_array_insert(round->fields, (gint)i, field);
    }
}

StartupDrafts startup_draft(Arena *arena, const BoundRequest *requests, size_t request_count,
                            GPtrArray *fields)
{
    Round round = settle(arena, requests, request_count, unstated_fields(arena, requests, fields));
    keep_what_matters(&round, requests, request_count);
    /* The proof must hold of the code that runs under the facts that are kept. */
    round = settle(arena, requests, request_count, round.fields);

    const char *reason = reason_of(&round, requests, request_count);
    const char **elements = ARENA_NEW(arena, const char *, round.fields->len);
    for (guint i = 0; i < round.fields->len; i++)
        elements[i] = element_of(&round, round.fields->pdata[i], reason);
    return (StartupDrafts){ with_fields(arena, requests->annotations, round.fields), elements,
                            round.fields->len };
}
