/* Walks into types: by a path of members and indices, or by an offset. */
#include <inttypes.h>
#include <string.h>

#include "image/internal.h"

const DataType unknown_data_type = { .kind = TYPE_UNKNOWN, .holds_volatile = true };

static bool has_members(const DataType *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static uint32_t member_size(const TypeMember *member)
{
    return member->bit_size > 0 ? (member->bit_offset + member->bit_size + 7U) / 8
                                : member->type->size;
}

static bool any_volatile_element(const DataType *element, uint32_t first, uint32_t last)
{
    if (element->size == 0 || last - first >= element->size - 1)
        return true;
    first %= element->size;
    last %= element->size;
    if (first <= last)
        return data_type_any_volatile(element, first, last);
    return data_type_any_volatile(element, first, element->size - 1) ||
           data_type_any_volatile(element, 0, last);
}

static bool any_volatile_member(const DataType *type, uint32_t first, uint32_t last)
{
    for (uint32_t i = 0; i < type->count; i++) {
        const TypeMember *member = &type->members[i];
        uint32_t size = member_size(member);
        /* A member of no size is a flexible array, or of an unknown type. */
        uint32_t member_last = size == 0 ? UINT32_MAX : member->offset + (size - 1);
        if (member->offset <= last && first <= member_last &&
            data_type_any_volatile(member->type, MAX(first, member->offset) - member->offset,
                                   MIN(last, member_last) - member->offset))
            return true;
    }
    return false;
}

bool data_type_any_volatile(const DataType *type, uint32_t first, uint32_t last)
{
    if (!type->holds_volatile)
        return false;
    if (!type->is_volatile && type->kind == TYPE_ARRAY)
        return any_volatile_element(type->element, first, last);
    if (!type->is_volatile && has_members(type))
        return any_volatile_member(type, first, last);
    return true;
}

/* Looks through anonymous members, as C does. */
static bool select_member(const char *name, DataPart *part)
{
    for (uint32_t i = 0; has_members(part->type) && i < part->type->count; i++) {
        const TypeMember *member = &part->type->members[i];
        DataPart inner = { .offset = part->offset + member->offset,
                           .size = member_size(member),
                           .bit_offset = member->bit_offset,
                           .bit_size = member->bit_size,
                           .type = member->type };
        if (member->name ? strcmp(member->name, name) == 0 : select_member(name, &inner)) {
            *part = inner;
            return true;
        }
    }
    return false;
}

static const char *no_such_member(Arena *arena, const DataType *type, const char *name)
{
    if (!has_members(type))
        return arena_printf(arena, "'.%s' follows something that is not a structure or a union",
                            name);
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < type->count; i++)
        if (type->members[i].name)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", type->members[i].name);
    return arena_printf(arena, "there is no member '%s' among %s", name, names->str);
}

static const char *select_element(Arena *arena, const char **path, DataPart *part)
{
    const DataType *array = part->type;
    char *end = NULL;
    const char *digits = *path + 1;
    uint64_t index = g_ascii_strtoull(digits, &end, g_str_has_prefix(digits, "0x") ? 16 : 10);
    if (!g_ascii_isdigit(*digits) || *end != ']')
        return arena_printf(arena, "'%s' does not start with an index such as [3]", *path);
    if (array->kind != TYPE_ARRAY)
        return arena_printf(arena, "'%s' follows something that is not an array", *path);
    if (array->count > 0 && index >= array->count)
        return arena_printf(arena, "index %" PRIu64 " is past the last element, %" PRIu32, index,
                            array->count - 1);
    if (index > (UINT32_MAX - part->offset) / MAX(array->element->size, 1))
        return arena_printf(arena, "index %" PRIu64 " is past the end of memory", index);
    *part = (DataPart){ .offset = part->offset + (uint32_t)index * array->element->size,
                        .size = array->element->size,
                        .type = array->element };
    *path = end + 1;
    return NULL;
}

const char *data_type_select(Arena *arena, const DataType *type, const char *path, DataPart *part)
{
    *part = (DataPart){ .size = type->size, .type = type };
    while (*path == '.' || *path == '[') {
        if (*path == '[') {
            const char *problem = select_element(arena, &path, part);
            if (problem)
                return problem;
            continue;
        }
        g_autofree char *name = g_strndup(path + 1, strcspn(path + 1, ".["));
        if (!select_member(name, part))
            return no_such_member(arena, part->type, name);
        path += 1 + strlen(name);
    }
    return *path ? arena_printf(arena, "'%s' is neither a member nor an index", path) : NULL;
}

/* Appends the name of the part of `type` at `*offset`, and returns that part's type, or NULL. */
static const DataType *append_part(GString *name, const DataType *type, uint32_t *offset)
{
    if (type->kind == TYPE_ARRAY && type->element->size > 0) {
        g_string_append_printf(name, "[%" PRIu32 "]", *offset / type->element->size);
        *offset %= type->element->size;
        return type->element;
    }
    for (uint32_t i = 0; has_members(type) && i < type->count; i++) {
        const TypeMember *member = &type->members[i];
        if (*offset - member->offset >= member_size(member))
            continue;
        if (member->name)
            g_string_append_printf(name, ".%s", member->name);
        *offset -= member->offset;
        return member->type;
    }
    return NULL;
}

const char *data_type_path(Arena *arena, const DataType *type, uint32_t offset,
                           const DataType **part)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (; type; type = append_part(path, type, &offset))
        *part = type;
    if (offset > 0) {
        g_string_append_printf(path, "+%" PRIu32, offset);
        *part = NULL;
    }
    return arena_strdup(arena, path->str);
}

const char *image_data_name(const Image *image, Arena *arena, uint32_t address)
{
    const ImageGlobal *global = image_global_at(image, address);
    const DataType *part = NULL;
    if (!global)
        return image_address_name(image, arena, address);
    return arena_printf(arena, "%s%s", global->name,
                        data_type_path(arena, global->type, address - global->address, &part));
}
