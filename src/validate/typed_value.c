#include "validate/typed_value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/near.h"
#include "image/place.h"

enum { MAX_BUFFER_BYTES = 1 << 24, BUFFER_ALIGNMENT = 8 };

static const DataType byte_type = { .kind = TYPE_INTEGER, .size = 1 };

static bool has_members(const DataType *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static const DataType *element_of(const DataType *type)
{
    const DataType *element = type->kind == TYPE_ARRAY ? type->element : NULL;
    return element && element->size > 0 ? element : &byte_type;
}

static bool is_scalar(DataPart part)
{
    return !has_members(part.type) && part.type->kind != TYPE_ARRAY && part.size > 0 &&
           (part.bit_size || part.size <= (part.type->kind == TYPE_UNKNOWN ? 4 : 8));
}

const TypeMember *type_union_member(const DataType *type)
{
    const TypeMember *largest = type->members;
    for (uint32_t i = 1; i < type->count; i++)
        if (type->members[i].type->size > largest->type->size)
            largest = &type->members[i];
    return largest;
}

uint32_t data_part_child_count(DataPart part)
{
    if (has_members(part.type))
        return part.type->kind == TYPE_UNION ? MIN(part.type->count, 1) : part.type->count;
    if (is_scalar(part))
        return 0;
    return part.size / element_of(part.type)->size;
}

static const TypeMember *member_at(const DataType *type, uint32_t index)
{
    return type->kind == TYPE_UNION ? type_union_member(type) : &type->members[index];
}

DataPart data_part_child(DataPart parent, uint32_t index)
{
    if (!has_members(parent.type)) {
        const DataType *element = element_of(parent.type);
        return (DataPart){ parent.offset + index * element->size, element->size, 0, 0, element };
    }
    const TypeMember *member = member_at(parent.type, index);
    const uint32_t size =
        member->bit_size ? (member->bit_offset + member->bit_size + 7U) / 8 : member->type->size;
    /* Debug information that contradicts itself must not lead outside the variable. */
    if (member->offset > parent.size || size > parent.size - member->offset ||
        member->bit_size > 64)
        return (DataPart){ .offset = parent.offset, .type = &byte_type };
    return (DataPart){ parent.offset + member->offset, size, member->bit_offset, member->bit_size,
                       member->type };
}

/* ---- Reading ---- */

typedef struct {
    ValueReader *reader;
    uint8_t *bytes, *mask;
    uint32_t size;
} Filling;

bool typed_value_refuse(const ValueReader *reader, const char *path, const char *remedy,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    diag_add(reader->diag, DIAG_BAD_INPUT, (DiagPlace){ reader->file, 0 }, remedy, "%s%s%s", path,
             *path ? ": " : "", cause);
    return false;
}

static bool store(const Filling *filling, DataPart part, uint64_t value)
{
    const size_t offset = 8 * (size_t)part.offset + part.bit_offset;
    bits_set(filling->bytes, offset, data_part_bits(part), value);
    bits_set(filling->mask, offset, data_part_bits(part), UINT64_MAX);
    return true;
}

static bool read_integer(const Filling *filling, const char *path, int64_t value, DataPart part)
{
    const uint32_t bits = data_part_bits(part);
    const int64_t signed_max = (int64_t)(bits_all(bits) >> 1);
    const bool any_sign = part.type->kind == TYPE_UNKNOWN;
    const int64_t min = part.type->is_signed || any_sign ? -signed_max - 1 : 0;
    int64_t max = part.type->is_signed || bits == 64 ? signed_max : (int64_t)bits_all(bits);
    if (part.type->is_boolean)
        max = 1;
    if (value < min || value > max)
        return typed_value_refuse(
            filling->reader, path, "for a pattern of bits, write a string such as \"0xff\"",
            "%" PRId64 " is outside its type's range, %" PRId64 " to %" PRId64, value, min, max);
    return store(filling, part, (uint64_t)value);
}

static bool read_float(const Filling *filling, const char *path, double value, DataPart part)
{
    const float narrow = (float)value;
    uint32_t word = 0;
    uint64_t wide = 0;
    memcpy(&word, &narrow, sizeof word);
    memcpy(&wide, &value, sizeof wide);
    if (part.size == 8 || (part.size == 4 && isfinite(narrow)))
        return store(filling, part, part.size == 8 ? wide : word);
    return typed_value_refuse(filling->reader, path, "give its bits, as in \"0x7f800000\"",
                              "%g does not fit a float of %" PRIu32 " bytes", value, part.size);
}

static bool read_address(const Filling *filling, const char *path, const char *name, DataPart part)
{
    const ValueReader *reader = filling->reader;
    const DiagPlace where = { reader->file, 0 };
    ImageData data;
    ImagePlace place;
    if (image_find_data(reader->image, name, where, NULL, &data))
        return store(filling, part, data.address);
    if (!image_find_place(reader->image, name, where, NULL, &place)) {
        image_find_data(reader->image, name, where, reader->diag, &data);
        return typed_value_refuse(reader, path, NULL, "&%s is no address", name);
    }
    const bool is_function = image_function_starting_at(reader->image, place.address) != NULL;
    return store(filling, part,
                 place.address | (is_function ? reader->isa->abi.code_address_tag : 0));
}

static bool read_word(const Filling *filling, const char *path, const char *text, DataPart part)
{
    const DataType *type = part.type;
    guint64 pattern = 0;
    if (text[0] == '&' && data_part_bits(part) == 32)
        return read_address(filling, path, text + 1, part);
    if (g_ascii_strncasecmp(text, "0x", 2) == 0 &&
        g_ascii_string_to_unsigned(text + 2, 16, 0, bits_all(data_part_bits(part)), &pattern, NULL))
        return store(filling, part, pattern);
    const uint32_t count = type->kind == TYPE_ENUM ? type->count : 0;
    const char **names = ARENA_NEW(filling->reader->arena, const char *, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        names[i] = type->enumerators[i].name;
        if (strcmp(names[i], text) == 0)
            return store(filling, part, (uint64_t)type->enumerators[i].value);
    }
    return typed_value_refuse(filling->reader, path,
                              count ? near_or_all(filling->reader->arena, text, "it may be", names)
                                    : "write a number without quotes, \"0x...\" or \"&name\"",
                              "\"%s\" is no value of its %" PRIu32 "-bit type", text,
                              data_part_bits(part));
}

static const DataType *buffer_element(const char *name)
{
    static const DataType types[] = {
        { TYPE_INTEGER, "int8", 1, .is_signed = true },
        { TYPE_INTEGER, "uint8", .size = 1 },
        { TYPE_INTEGER, "int16", 2, .is_signed = true },
        { TYPE_INTEGER, "uint16", .size = 2 },
        { TYPE_INTEGER, "int32", 4, .is_signed = true },
        { TYPE_INTEGER, "uint32", .size = 4 },
        { TYPE_INTEGER, "int64", 8, .is_signed = true },
        { TYPE_INTEGER, "uint64", .size = 8 },
        { TYPE_FLOAT, "float", .size = 4 },
        { TYPE_FLOAT, "double", .size = 8 },
        { TYPE_POINTER, "pointer", .size = 4 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_strcmp0(types[i].name, name) == 0)
            return &types[i];
    return NULL;
}

/* Points to a new buffer. `items` is a list, a text, or a single structure. */
static bool read_buffer(const Filling *filling, const char *path, json_t *items,
                        const DataType *element, DataPart part)
{
    ValueReader *reader = filling->reader;
    const DataType array = { .kind = TYPE_ARRAY, .element = element };
    const size_t count = json_is_string(items) ? json_string_length(items) + 1
                                               : json_array_size(items) + json_is_object(items);
    if (!element || count == 0 || count > MAX_BUFFER_BYTES / element->size)
        return typed_value_refuse(reader, path,
                                  "write one as {\"int16\": [1, 2, 3]}, with int8 to int64, uint8 "
                                  "to uint64, float, double or pointer",
                                  "this is no buffer that it can point to");
    Patch patch = { .at = reader->spare, .size = (uint32_t)count * element->size };
    reader->spare += (patch.size + BUFFER_ALIGNMENT - 1) & -(uint32_t)BUFFER_ALIGNMENT;
    const DataPart whole = { .size = patch.size, .type = json_is_object(items) ? element : &array };
    if (!typed_value_read(reader, path, items, whole, &patch))
        return false;
    g_array_append_val(reader->patches, patch);
    return store(filling, part, patch.at);
}

/* Of the type that the pointer has, unless it names another: {"int16": [1, 2, 3]}. */
static bool read_pointee(const Filling *filling, const char *path, json_t *value, DataPart part)
{
    const DataType *pointee = data_type_pointee(part.type);
    void *member = json_object_size(value) == 1 ? json_object_iter(value) : NULL;
    const DataType *named = buffer_element(json_object_iter_key(member));
    json_t *items = json_object_iter_value(member);
    if (named && (json_is_array(items) || json_is_string(items)))
        return read_buffer(filling, path, items, named, part);
    return read_buffer(filling, path, value, pointee, part);
}

static bool is_pointed_text(json_t *value, const DataType *pointer)
{
    const DataType *pointee = data_type_pointee(pointer);
    const char *text = json_string_value(value);
    return text && pointee && pointee->size == 1 && text[0] != '&' &&
           g_ascii_strncasecmp(text, "0x", 2) != 0;
}

static bool read_scalar(const Filling *filling, const char *path, json_t *value, DataPart part)
{
    const TypeKind kind = part.type->kind;
    const bool may_point = kind == TYPE_POINTER || (kind == TYPE_UNKNOWN && part.size == 4);
    if (may_point &&
        (json_is_object(value) || json_is_array(value) || is_pointed_text(value, part.type)))
        return read_pointee(filling, path, value, part);
    if (json_is_string(value))
        return read_word(filling, path, json_string_value(value), part);
    if (json_is_number(value) && kind == TYPE_FLOAT)
        return read_float(filling, path, json_number_value(value), part);
    if (json_is_integer(value))
        return read_integer(filling, path, json_integer_value(value), part);
    if (json_is_boolean(value) && kind != TYPE_FLOAT)
        return store(filling, part, json_is_true(value));
    if (json_is_null(value) && may_point)
        return store(filling, part, 0);
    if (kind == TYPE_POINTER)
        return typed_value_refuse(filling->reader, path,
                                  "write null, \"&name\", or what it points to, as in [1, 2]",
                                  "it is a pointer");
    return typed_value_refuse(filling->reader, path, "check it against the declaration",
                              "it takes one %s", kind == TYPE_FLOAT ? "number" : "whole number");
}

static bool read_part(const Filling *filling, const char *path, json_t *value, DataPart part);

static bool read_members(const Filling *filling, const char *path, json_t *value, DataPart part)
{
    if (!json_is_object(value))
        return typed_value_refuse(filling->reader, path, "write {\"member\": value, ...}",
                                  "it is a structure or a union");
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach(value, name, item)
    {
        g_autofree char *inner = g_strconcat(path, ".", name, NULL);
        DataPart member;
        const char *problem =
            data_type_select(filling->reader->arena, part.type, inner + strlen(path), &member);
        if (!problem && (uint64_t)part.offset + member.offset + member.size > filling->size)
            problem = "it lies past the variable's end";
        if (problem)
            return typed_value_refuse(filling->reader, inner, "check it against the declaration",
                                      "%s", problem);
        member.offset += part.offset;
        if (!read_part(filling, inner, item, member))
            return false;
    }
    return true;
}

static bool read_elements(const Filling *filling, const char *path, json_t *value, DataPart part)
{
    const uint32_t room = data_part_child_count(part);
    const bool is_text = json_is_string(value) && data_part_child(part, 0).size == 1;
    size_t count = is_text ? json_string_length(value) : room;
    if (json_is_array(value))
        count = json_array_size(value);
    if (count > room || room == 0)
        return typed_value_refuse(filling->reader, path, "check it against the declaration",
                                  "it has room for %" PRIu32 " elements, not %zu", room, count);
    for (uint32_t i = 0; is_text && i < MIN(count + 1, room); i++)
        store(filling, data_part_child(part, i), (uint8_t)json_string_value(value)[i]);
    for (uint32_t i = 0; !is_text && i < count; i++) {
        g_autofree char *inner = g_strdup_printf("%s[%" PRIu32 "]", path, i);
        if (!read_part(filling, inner, json_is_array(value) ? json_array_get(value, i) : value,
                       data_part_child(part, i)))
            return false;
    }
    return true;
}

static bool read_part(const Filling *filling, const char *path, json_t *value, DataPart part)
{
    if (has_members(part.type))
        return read_members(filling, path, value, part);
    return is_scalar(part) ? read_scalar(filling, path, value, part)
                           : read_elements(filling, path, value, part);
}

bool typed_value_read(ValueReader *reader, const char *path, json_t *value, DataPart part,
                      Patch *patch)
{
    if (part.size > MAX_BUFFER_BYTES)
        return typed_value_refuse(reader, path, "name the members or elements to set",
                                  "it is larger than %d MiB", MAX_BUFFER_BYTES >> 20);
    const Filling filling = { reader, ARENA_NEW(reader->arena, uint8_t, part.size),
                              ARENA_NEW(reader->arena, uint8_t, part.size), part.size };
    patch->size = part.size;
    patch->bytes = filling.bytes;
    patch->mask = filling.mask;
    part.offset = 0;
    return read_part(&filling, path, value, part);
}

/* ---- Writing ---- */

static json_t *pattern_json(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}

static json_t *float_json(uint64_t bits, uint32_t size)
{
    const uint32_t word = (uint32_t)bits;
    float narrow = 0;
    double wide = 0;
    memcpy(&narrow, &word, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    const double value = size == 4 ? narrow : wide;
    return (size == 4 || size == 8) && (isnormal(value) || bits == 0) ? json_real(value)
                                                                      : pattern_json(bits);
}

static json_t *pointer_json(const Image *image, uint32_t address)
{
    if (address == 0)
        return json_null();
    g_autoptr(Arena) arena = arena_new();
    const ImageSymbol *symbol = image_symbol_at(image, address);
    const ImageSymbol *function = image_function_starting_at(image, address & ~1U);
    const char *name = NULL;
    if (function && function->thumb == (address & 1))
        name = image_unique_name(image, arena, function->address);
    else if (symbol && symbol->kind == SYMBOL_OBJECT)
        name = image_unique_name(image, arena, address);
    json_t *named = name && !g_ascii_isdigit(*name) ? json_sprintf("&%s", name) : NULL;
    return named ? named : pattern_json(address);
}

static json_t *scalar_json(const Image *image, const uint8_t *bytes, DataPart part)
{
    const DataType *type = part.type;
    const uint32_t bits = data_part_bits(part);
    const uint64_t value = bits_get(bytes, 8 * (size_t)part.offset + part.bit_offset, bits);
    if (type->kind == TYPE_FLOAT)
        return float_json(value, part.size);
    if (type->kind == TYPE_POINTER && bits == 32)
        return pointer_json(image, (uint32_t)value);
    if (type->is_boolean)
        return value <= 1 ? json_boolean(value) : pattern_json(value);
    for (uint32_t i = 0; type->kind == TYPE_ENUM && i < type->count; i++)
        if (((uint64_t)type->enumerators[i].value & bits_all(bits)) == value &&
            g_utf8_validate(type->enumerators[i].name, -1, NULL))
            return json_string(type->enumerators[i].name);
    if (type->is_signed)
        return json_integer(bits_signed(value, bits));
    return value <= INT64_MAX ? json_integer((json_int_t)value) : pattern_json(value);
}

json_t *typed_value_json(const Image *image, const uint8_t *bytes, DataPart part)
{
    if (is_scalar(part))
        return scalar_json(image, bytes, part);
    json_t *all = has_members(part.type) ? json_object() : json_array();
    for (uint32_t i = 0; i < data_part_child_count(part); i++) {
        const DataPart child = data_part_child(part, i);
        if (child.size == 0)
            continue;
        json_t *value = typed_value_json(image, bytes, child);
        if (!has_members(part.type))
            json_array_append_new(all, value);
        else if (member_at(part.type, i)->name)
            json_object_set_new(all, member_at(part.type, i)->name, value);
        else
            json_object_update_new(all, value);
    }
    return all;
}
