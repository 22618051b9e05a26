/* The parameters and locals of a function, and the stack memory that they occupy. */
#include "image/dwarf/loader.h"

enum { RISCV_SP = 2, ARM_SP = 13 };

static uint32_t stack_pointer(const DebugLoader *loader)
{
    return loader->image->info.machine == IMAGE_ARM ? ARM_SP : RISCV_SP;
}

static VariableLocation frame_base_of(const DebugLoader *loader, const Die *function,
                                      uint32_t entry)
{
    const DieAttribute *attribute = die_attribute(function, DW_AT_frame_base);
    for (size_t i = 0; attribute && i < attribute->count; i++) {
        const DieExpression *expression = &attribute->expressions[i];
        VariableLocation base = location_of_whole(*expression, (VariableLocation){ 0 });
        if (base.kind == LOCATION_REGISTER)
            base.kind = LOCATION_BASED;
        if (attribute->form == DIE_EXPRESSION)
            return base;
        /* DWARF 2 cannot name the CFA. A list spells out one fixed address as sp moves. */
        if (expression->range.address == entry && base.kind == LOCATION_BASED &&
            base.reg == stack_pointer(loader))
            return (VariableLocation){ .kind = LOCATION_CFA, .offset = base.offset };
    }
    return (VariableLocation){ 0 };
}

/* After link-time optimisation, only the unit of the origin shows how the source was compiled. */
static bool is_described(const Die *function)
{
    const Die *origin = die_providing(function, DW_AT_name);
    return origin && origin->unit->has_types;
}

FrameBuilder frame_begin(DebugLoader *loader, const Die *function, uint32_t entry)
{
    return (FrameBuilder){
        .loader = loader,
        .frame_base = frame_base_of(loader, function, entry),
        .locals = g_array_new(FALSE, FALSE, sizeof(ScopedLocal)),
        .slots = g_array_new(FALSE, FALSE, sizeof(StackVariable)),
        .described = is_described(function),
    };
}

void frame_add_inlined(FrameBuilder *builder, const Die *call)
{
    if (!is_described(call))
        builder->frame.incomplete = true;
}

static void note_unlisted(FrameBuilder *builder, const DataType *type)
{
    builder->frame.incomplete = true;
    builder->frame.unlisted_volatile |= type->holds_volatile;
}

/* A scalar that is only ever a value may be anywhere without harm, as nothing points to it. */
static bool may_be_pointed_to(const DataType *type)
{
    return type->holds_volatile || type->kind == TYPE_ARRAY || type->kind == TYPE_STRUCT ||
           type->kind == TYPE_UNION;
}

static bool is_in_frame(const FrameBuilder *builder, VariableLocation location)
{
    VariableLocation base = builder->frame_base;
    return location.kind == LOCATION_CFA ||
           (location.kind == LOCATION_BASED &&
            (location.reg == stack_pointer(builder->loader) ||
             (base.kind == LOCATION_BASED && location.reg == base.reg)));
}

static void add_slot(FrameBuilder *builder, const ImageLocal *local, LocationPiece piece)
{
    StackVariable slot = {
        .name = local->name,
        .from_cfa = piece.location.kind == LOCATION_CFA,
        .reg = piece.location.reg,
        .offset = piece.location.offset,
        .size = piece.size > 0 ? piece.size : local->type->size,
        .holds_volatile = local->type->holds_volatile,
    };
    if (slot.size == 0)
        note_unlisted(builder, local->type);
    for (guint i = builder->slots->len; i-- > 0;) {
        const StackVariable *other = &g_array_index(builder->slots, StackVariable, i);
        if (other->name != slot.name)
            break;
        if (other->from_cfa == slot.from_cfa && other->reg == slot.reg &&
            other->offset == slot.offset && other->size == slot.size)
            return;
    }
    g_array_append_val(builder->slots, slot);
}

static void add_slots(FrameBuilder *builder, const ImageLocal *local, const DieAttribute *location)
{
    for (size_t i = 0; i < location->count; i++) {
        for (DieExpression rest = location->expressions[i]; rest.op_count > 0;) {
            LocationPiece piece = location_take_piece(&rest, builder->frame_base);
            bool elsewhere = !piece.understood || piece.location.kind == LOCATION_BASED;
            /* In a list, a scalar's "location" may be just some memory that has the same value. */
            if (is_in_frame(builder, piece.location))
                add_slot(builder, local, piece);
            else if (elsewhere &&
                     (location->form == DIE_EXPRESSION || may_be_pointed_to(local->type)))
                note_unlisted(builder, local->type);
        }
    }
}

static void place_local(FrameBuilder *builder, const DieAttribute *location, ScopedLocal *scoped)
{
    if (location->form == DIE_EXPRESSION) {
        scoped->local.location = location_of_whole(location->expressions[0], builder->frame_base);
        return;
    }
    LocalPlacement *placements = ARENA_NEW(builder->loader->arena, LocalPlacement, location->count);
    for (size_t i = 0; i < location->count; i++)
        placements[i] =
            (LocalPlacement){ location->expressions[i].range,
                              location_of_whole(location->expressions[i], builder->frame_base) };
    scoped->placements = placements;
    scoped->placement_count = location->count;
}

void frame_add_variable(FrameBuilder *builder, const Die *variable, const Scope *scope)
{
    if (die_number(variable, DW_AT_external, 0))
        return;
    ScopedLocal scoped = {
        .local = { .name = arena_strdup(builder->loader->arena, die_name(variable)),
                   .type = type_of(builder->loader, variable),
                   .instance = scope->instance,
                   .is_parameter = variable->tag == DW_TAG_formal_parameter },
        .scope = scope->ranges,
        .scope_count = scope->range_count,
        .depth = scope->depth,
    };
    const DieAttribute *location =
        die_attribute(die_providing(variable, DW_AT_location), DW_AT_location);
    const DieAttribute *constant =
        die_attribute(die_providing(variable, DW_AT_const_value), DW_AT_const_value);
    if (location && location->form != DIE_UNREADABLE) {
        place_local(builder, location, &scoped);
        add_slots(builder, &scoped.local, location);
    } else if (constant && constant->form == DIE_NUMBER) {
        scoped.local.location =
            (VariableLocation){ .kind = LOCATION_CONSTANT, .value = (uint32_t)constant->number };
    } else if (location || (!constant && may_be_pointed_to(scoped.local.type))) {
        note_unlisted(builder, scoped.local.type);
    }
    g_array_append_val(builder->locals, scoped);
}

static int compare_deepest_first(const void *a, const void *b)
{
    return compare_numbers(((const ScopedLocal *)b)->depth, ((const ScopedLocal *)a)->depth);
}

FunctionVariables frame_finish(FrameBuilder *builder)
{
    Arena *arena = builder->loader->arena;
    FunctionVariables variables = { 0 };
    g_array_sort(builder->locals, compare_deepest_first);
    variables.locals = arena_take_array(arena, builder->locals, &variables.local_count);
    builder->frame.variables = arena_take_array(arena, builder->slots, &builder->frame.count);
    if (builder->described)
        variables.frame = ARENA_COPY(arena, StackFrame, &builder->frame, 1);
    return variables;
}
