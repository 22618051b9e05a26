/* Facts about the values in registers and memory. */
#include "annot/expr.h"
#include "flow/bind/binder.h"
#include "image/place.h"

static bool is_negative(Locator value)
{
    return value.kind == LOCATOR_ADDRESS && value.offset < 0;
}

static bool find_value(Binder *binder, const Fact *fact, Locator at, int64_t *value)
{
    uint32_t address = 0;
    if (!bind_find_address(binder, fact, at, &address))
        return false;
    if (at.kind == LOCATOR_SYMBOL && image_function_starting_at(binder->image, address))
        address |= binder->isa->abi.code_address_tag;
    *value = at.kind == LOCATOR_ADDRESS ? at.offset : address;
    return true;
}

static bool find_range(Binder *binder, const Fact *fact, ValueSet values, Range *range)
{
    int64_t low = 0;
    int64_t high = 0;
    if (!find_value(binder, fact, values.low, &low) ||
        !find_value(binder, fact, values.high, &high))
        return false;
    if (low > high)
        return bind_reject(binder, fact, "its lowest address is above its highest");
    *range = high - low > UINT32_MAX
                 ? range_any()
                 : range_strided((uint32_t)low, (uint32_t)(high - low), values.stride);
    return true;
}

static bool find_data(Binder *binder, const Fact *fact, const char *name, ImageData *data);

/* By an earlier annotation. */
static bool find_stated_pointer(const Binder *binder, uint32_t address, uint32_t *value)
{
    for (guint i = 0; i < binder->memory->len; i++) {
        const BindMemory *stated = &g_array_index(binder->memory, BindMemory, i);
        if (stated->kind == BIND_MEMORY_RANGE && stated->extent.first == address &&
            stated->element_bytes == sizeof *value && range_is_constant(stated->range)) {
            *value = stated->range.lo;
            return true;
        }
    }
    return false;
}

static bool find_through_pointer(Binder *binder, const Fact *fact, const char *holder,
                                 const char *member, ImageData *data)
{
    if (!find_data(binder, fact, holder, data))
        return false;
    const Pointee *pointee = data->part.type->pointee;
    if (!pointee)
        return bind_reject(binder, fact, "%s is no pointer", holder);
    if (!find_stated_pointer(binder, data->address, &data->address))
        return bind_reject(binder, fact, "state the value of %s in a <cb:memory> before it",
                           holder);
    const char *problem = data_type_select(binder->arena, pointee->type,
                                           arena_printf(binder->arena, ".%s", member), &data->part);
    data->address += data->part.offset;
    return !problem || bind_reject(binder, fact, "in what %s points to, %s", holder, problem);
}

static bool find_data(Binder *binder, const Fact *fact, const char *name, ImageData *data)
{
    const char *arrow = g_strrstr(name, "->");
    if (arrow) {
        g_autofree char *holder = g_strndup(name, (size_t)(arrow - name));
        return find_through_pointer(binder, fact, holder, arrow + 2, data);
    }
    Diag *failure = diag_new(binder->arena);
    return image_find_data(binder->image, name, fact->stated_at, failure, data) ||
           bind_reject_with(binder, fact, failure);
}

/* `type` is NULL unless the area is a whole variable, or a whole part of one. */
static bool find_area(Binder *binder, const Fact *fact, Area area, FlowExtent *extent,
                      const DataType **type)
{
    uint32_t first = 0;
    int64_t size = area.size;
    *type = NULL;
    if (area.end.kind == LOCATOR_NONE && size == 0) {
        ImageData data;
        if (!find_data(binder, fact, area.start.name, &data))
            return false;
        if (data.part.bit_size)
            return bind_reject(binder, fact, "%s is a bit-field", area.start.name);
        first = data.address;
        size = data.part.size;
        *type = data.part.type;
    } else if (!bind_find_address(binder, fact, area.start, &first)) {
        return false;
    }
    if (area.end.kind != LOCATOR_NONE) {
        uint32_t end = 0;
        if (!bind_find_address(binder, fact, area.end, &end))
            return false;
        size = (int64_t)end - first + area.end_included;
    }
    if (size <= 0 || first + size - 1 > UINT32_MAX)
        return bind_reject(binder, fact, "its memory is empty, or runs past the last address");
    *extent = (FlowExtent){ first, (uint32_t)(first + size - 1) };
    return true;
}

bool bind_find_extent(Binder *binder, const Fact *fact, Area area, FlowExtent *extent)
{
    const DataType *type = NULL;
    return find_area(binder, fact, area, extent, &type);
}

static bool find_elements(Binder *binder, const Fact *fact, const DataType *type,
                          BindMemory *memory)
{
    while (type && type->kind == TYPE_ARRAY)
        type = type->element;
    const bool typed = type && type->kind != TYPE_UNKNOWN;
    const uint32_t bytes = typed ? type->size : memory->extent.last - memory->extent.first + 1;
    if ((bytes != 1 && bytes != 2 && bytes != 4) ||
        (typed && type->kind != TYPE_INTEGER && type->kind != TYPE_ENUM &&
         type->kind != TYPE_POINTER))
        return bind_reject(binder, fact,
                           "a range needs an integer or a pointer of 1, 2 or 4 bytes, or an array "
                           "of them");
    memory->element_bytes = (uint8_t)bytes;
    memory->is_signed = is_negative(fact->memory.values.low);
    return find_range(binder, fact, fact->memory.values, &memory->range);
}

/* A draft from start-up does not know of the masters, whose facts come after those of files. */
static void refuse_fixed_values(Binder *binder, const BindMemory *written)
{
    for (guint i = 0; i < binder->memory->len; i++) {
        const BindMemory *stated = &g_array_index(binder->memory, BindMemory, i);
        if (stated->kind == BIND_MEMORY_RANGE && range_is_constant(stated->range) &&
            stated->extent.first <= written->extent.last &&
            written->extent.first <= stated->extent.last)
            diag_add(binder->diag, DIAG_BAD_INPUT, stated->fact->stated_at,
                     "remove it, or state the range of what is written",
                     "this says that %s, but %s writes there", stated->fact->description,
                     written->fact->memory.master);
    }
}

void bind_claim_memory(Binder *binder, const Claim *claim)
{
    static const BindMemory kinds[] = {
        [STATED_VOLATILE] = { .kind = BIND_MEMORY_VOLATILE },
        [STATED_VARIABLE] = { .kind = BIND_MEMORY_VARIABLE },
        [STATED_STABLE] = { .kind = BIND_MEMORY_STABLE },
        [STATED_CONSTANT] = { .kind = BIND_MEMORY_CONSTANT },
        [STATED_RANGE] = { .kind = BIND_MEMORY_RANGE },
    };
    const Fact *fact = claim->fact;
    const StatedKind kind = fact->memory.kind;
    BindMemory memory = kinds[kind];
    const DataType *type = NULL;
    if (find_area(binder, fact, fact->memory.area, &memory.extent, &type) &&
        (kind != STATED_RANGE || find_elements(binder, fact, type, &memory))) {
        memory.fact = bind_hand_over(binder, fact);
        if (fact->memory.master)
            refuse_fixed_values(binder, &memory);
        g_array_append_val(binder->memory, memory);
    } else if (kind == STATED_VOLATILE || kind == STATED_VARIABLE) {
        diag_add(binder->diag, DIAG_BAD_INPUT, fact->stated_at,
                 "correct or remove it: a bound that ignored it could be too low",
                 "cannot apply that %s: %s", fact->description, binder->verdicts[fact->index].why);
    }
}

static bool find_holder(Binder *binder, Claim *claim, uint32_t pc)
{
    const ValueFact *value = &claim->fact->value;
    claim->value.place =
        bind_holder(binder, claim->fact, value->holder, pc, is_negative(value->values.low));
    return claim->value.place != NULL;
}

/* Unoptimised code has its arguments in their stack slots only once the prologue has run. */
static bool needs_prologue(const Claim *claim)
{
    const BindExpr *place = claim->value.place;
    if (claim->fact->value.holder->kind != EXPR_VARIABLE || place->kind != BIND_LOAD)
        return false;
    return place->a->kind == BIND_OPERATOR ||
           (place->a->kind == BIND_FRAME && (int32_t)place->a->constant < 0);
}

/* The first instruction of the first statement, unless a loop may come back to it. */
static bool find_prologue_end(Binder *binder, uint32_t function, uint32_t *address)
{
    const SourceInstance *instance = image_out_of_line_at(binder->image, function);
    g_autoptr(GArray) code = instance ? bind_decode_function(binder, instance) : NULL;
    for (guint i = 1; code && i < code->len; i++) {
        const CodeInsn *item = &g_array_index(code, CodeInsn, i);
        if (item->starts_run)
            return false;
        const Site opening = { .line = g_array_index(code, CodeInsn, 0).position };
        if (item->position.line != 0 && !site_holds_position(opening, item->position)) {
            *address = item->insn.address;
            return true;
        }
    }
    return false;
}

static void claim_at_start(Binder *binder, Claim *claim)
{
    const bool initial = claim->fact->at.kind == LOCATOR_NONE;
    uint32_t pc = claim->site.address;
    if (!find_holder(binder, claim, pc))
        return;
    if (needs_prologue(claim)) {
        claim->outermost_only = initial;
        if (!find_prologue_end(binder, pc, &pc))
            bind_reject(binder, claim->fact,
                        "the function starts with a loop; name the argument's register");
        else if (find_holder(binder, claim, pc))
            bind_attach(binder, claim, pc);
    } else if (initial) {
        bind_hand_over(binder, claim->fact);
        g_array_append_val(binder->initial_values, claim->value);
    } else {
        g_ptr_array_add(binder->function_claims, claim);
    }
}

void bind_claim_value(Binder *binder, Claim *claim)
{
    const Fact *fact = claim->fact;
    claim->value.fact = fact;
    if (!find_range(binder, fact, fact->value.values, &claim->value.range))
        return;
    if (fact->at.kind == LOCATOR_NONE) {
        const FlowCallStep entry = { binder->entry, FLOW_NONE };
        claim->site.address = binder->entry;
        if (bind_in_context(binder, claim->context, (BindPath){ &entry, 1, false }, NULL))
            claim_at_start(binder, claim);
    } else if (fact->at.kind == LOCATOR_LINE) {
        bind_reject(binder, fact,
                    "optimised code has no one point for a line; locate it by function or address");
    } else if (bind_find_code(binder, fact, fact->at, &claim->site)) {
        if (fact->value.of_function)
            claim_at_start(binder, claim);
        else if (find_holder(binder, claim, claim->site.address))
            bind_attach(binder, claim, claim->site.address);
    }
}
