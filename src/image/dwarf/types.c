/* Builds a DataType from its entries. Pointers are followed last, so a sound file has no cycle. */
#include "image/dwarf/loader.h"

enum { POINTER_BYTES = 4, MAX_DEPTH = 200 };

static const DataType *referenced_type(DebugLoader *loader, const Die *die, int depth);

static uint32_t count_children(const Die *die)
{
    uint32_t count = 0;
    for (const Die *child = die->child; child; child = child->sibling)
        count++;
    return count;
}

static const char *kept_name(DebugLoader *loader, const Die *die)
{
    const char *name = die_string(die, DW_AT_name);
    return name ? arena_strdup(loader->arena, name) : NULL;
}

static void read_base(const Die *die, DataType *type)
{
    uint64_t encoding = die_number(die, DW_AT_encoding, 0);
    bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
    type->kind = is_float ? TYPE_FLOAT : TYPE_INTEGER;
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    type->is_boolean = encoding == DW_ATE_boolean;
}

static void read_enum(DebugLoader *loader, const Die *die, DataType *type, int depth)
{
    TypeEnumerator *enumerators = ARENA_NEW(loader->arena, TypeEnumerator, count_children(die));
    type->kind = TYPE_ENUM;
    type->enumerators = enumerators;
    type->is_signed = referenced_type(loader, die, depth)->is_signed;
    for (const Die *child = die->child; child; child = child->sibling) {
        if (child->tag != DW_TAG_enumerator)
            continue;
        int64_t value = (int64_t)die_number(child, DW_AT_const_value, 0);
        enumerators[type->count++] =
            (TypeEnumerator){ arena_strdup(loader->arena, die_name(child)), value };
        type->is_signed |= value < 0;
    }
}

static DataType array_of(DebugLoader *loader, const DataType *element, const Die *dimension,
                         int depth)
{
    if (dimension->sibling) {
        if (depth >= MAX_DEPTH)
            return unknown_data_type;
        DataType row = array_of(loader, element, dimension->sibling, depth + 1);
        element = ARENA_COPY(loader->arena, DataType, &row, 1);
    }
    uint32_t count = (uint32_t)die_number(dimension, DW_AT_count,
                                          die_number(dimension, DW_AT_upper_bound, UINT64_MAX) + 1);
    uint64_t size = (uint64_t)count * element->size;
    return (DataType){ .kind = TYPE_ARRAY,
                       .size = size <= UINT32_MAX ? (uint32_t)size : 0,
                       .is_volatile = element->is_volatile,
                       .holds_volatile = element->holds_volatile,
                       .element = element,
                       .count = count };
}

/* False if the offset is computed at run time, as for a virtual base class. */
static bool place_member(const Die *die, TypeMember *member)
{
    const DieAttribute *location = die_attribute(die, DW_AT_data_member_location);
    uint64_t offset = 0;
    if (location && location->form == DIE_NUMBER)
        offset = location->number;
    else if (location && location->form == DIE_EXPRESSION && location->expressions->op_count == 1 &&
             location->expressions->ops->code == DW_OP_plus_uconst)
        offset = location->expressions->ops->operands[0];
    else if (location)
        return false;

    uint64_t bit_size = die_number(die, DW_AT_bit_size, 0);
    uint64_t first_bit = die_number(die, DW_AT_data_bit_offset, offset * 8);
    /* The older attribute counts from the top bit of the member's storage unit. */
    if (die_attribute(die, DW_AT_bit_offset))
        first_bit += die_number(die, DW_AT_byte_size, member->type->size) * 8 -
                     die_number(die, DW_AT_bit_offset, 0) - bit_size;
    member->offset = (uint32_t)(first_bit / 8);
    member->bit_offset = (uint8_t)(first_bit % 8);
    member->bit_size = (uint8_t)bit_size;
    return true;
}

/* Rust's atomics and cells, and C++'s atomics, have no qualifier to say that they are shared. */
static bool is_shared_cell(const char *name)
{
    return name && (g_str_has_prefix(name, "UnsafeCell<") || g_str_has_prefix(name, "atomic<") ||
                    g_str_equal(name, "atomic_flag"));
}

static void read_members(DebugLoader *loader, const Die *die, DataType *type, int depth)
{
    TypeMember *members = ARENA_NEW(loader->arena, TypeMember, count_children(die));
    type->kind = die->tag == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
    type->members = members;
    type->is_volatile = type->holds_volatile = is_shared_cell(type->name);
    for (const Die *child = die->child; child; child = child->sibling) {
        if ((child->tag != DW_TAG_member && child->tag != DW_TAG_inheritance) ||
            die_attribute(child, DW_AT_declaration))
            continue;
        TypeMember member = { kept_name(loader, child), referenced_type(loader, child, depth), 0, 0,
                              0 };
        type->holds_volatile |= member.type->holds_volatile;
        if (place_member(child, &member))
            members[type->count++] = member;
        else
            type->is_volatile |= member.type->holds_volatile;
    }
}

static void read_pointer(DebugLoader *loader, const Die *die, DataType *type)
{
    const PendingPointer pending = { die, ARENA_NEW(loader->arena, Pointee, 1) };
    g_array_append_val(loader->pointers, pending);
    type->kind = TYPE_POINTER;
    type->size = POINTER_BYTES;
    type->pointee = pending.pointee;
}

static DataType qualified(DebugLoader *loader, const Die *die, int depth)
{
    DataType type = *referenced_type(loader, die, depth);
    if (die->tag == DW_TAG_volatile_type || die->tag == DW_TAG_atomic_type)
        type.is_volatile = type.holds_volatile = true;
    if (die->tag == DW_TAG_typedef)
        type.name = kept_name(loader, die);
    return type;
}

static DataType build_type(DebugLoader *loader, const Die *die, int depth)
{
    if (die_attribute(die, DW_AT_declaration))
        return unknown_data_type;
    DataType type = { .name = kept_name(loader, die),
                      .size = (uint32_t)die_number(die, DW_AT_byte_size, 0) };
    switch (die->tag) {
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_restrict_type:
    case DW_TAG_volatile_type:
    case DW_TAG_atomic_type:
        return qualified(loader, die, depth);
    case DW_TAG_array_type:
        return die->child ? array_of(loader, referenced_type(loader, die, depth), die->child, depth)
                          : unknown_data_type;
    case DW_TAG_base_type:
        read_base(die, &type);
        return type;
    case DW_TAG_enumeration_type:
        read_enum(loader, die, &type, depth);
        return type;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        read_pointer(loader, die, &type);
        return type;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        read_members(loader, die, &type, depth);
        return type;
    default:
        return unknown_data_type;
    }
}

static const DataType *type_at(DebugLoader *loader, const Die *target, int depth)
{
    const Die *in_type_unit = die_target(target, DW_AT_signature);
    target = in_type_unit ? in_type_unit : target;
    if (!target || depth >= MAX_DEPTH)
        return &unknown_data_type;
    const DataType *type = g_hash_table_lookup(loader->types, target);
    if (type)
        return type;
    g_hash_table_insert(loader->types, (Die *)target, (DataType *)&unknown_data_type);
    DataType built = build_type(loader, target, depth + 1);
    DataType *kept = ARENA_COPY(loader->arena, DataType, &built, 1);
    g_hash_table_insert(loader->types, (Die *)target, kept);
    return kept;
}

static const DataType *referenced_type(DebugLoader *loader, const Die *die, int depth)
{
    return type_at(loader, die_target(die, DW_AT_type), depth);
}

const DataType *type_of(DebugLoader *loader, const Die *die)
{
    return referenced_type(loader, die, 0);
}

static bool is_structure(const Die *die)
{
    return die->tag == DW_TAG_structure_type || die->tag == DW_TAG_class_type;
}

/* By name. One that files define with different sizes maps to NULL. */
static GHashTable *index_definitions(const DebugLoader *loader)
{
    GHashTable *definitions = arena_hash_table(loader->scratch, g_str_hash, g_str_equal);
    for (size_t i = 0; i < loader->tree.die_count; i++) {
        const Die *die = loader->tree.dies[i];
        if (!is_structure(die) || die_attribute(die, DW_AT_declaration) || !*die_name(die))
            continue;
        gpointer first = NULL;
        if (!g_hash_table_lookup_extended(definitions, die_name(die), NULL, &first))
            g_hash_table_insert(definitions, (char *)die_name(die), (Die *)die);
        else if (first &&
                 die_number(first, DW_AT_byte_size, 0) != die_number(die, DW_AT_byte_size, 0))
            g_hash_table_insert(definitions, (char *)die_name(die), NULL);
    }
    return definitions;
}

static const Die *without_typedefs(const Die *die)
{
    for (int depth = 0; die && depth < MAX_DEPTH; depth++) {
        if (die->tag != DW_TAG_typedef && die->tag != DW_TAG_const_type)
            return die;
        die = die_target(die, DW_AT_type);
    }
    return NULL;
}

/* A handle points to a structure that only its library's own file defines. */
void pointees_load(DebugLoader *loader)
{
    GHashTable *definitions = index_definitions(loader);
    for (guint i = 0; i < loader->pointers->len; i++) {
        const PendingPointer pointer = g_array_index(loader->pointers, PendingPointer, i);
        const Die *target = without_typedefs(die_target(pointer.die, DW_AT_type));
        if (target && is_structure(target) && die_attribute(target, DW_AT_declaration) &&
            !die_target(target, DW_AT_signature))
            target = g_hash_table_lookup(definitions, die_name(target));
        *pointer.pointee = (Pointee){ type_at(loader, target, 0),
                                      target && target->tag == DW_TAG_subroutine_type };
    }
}
