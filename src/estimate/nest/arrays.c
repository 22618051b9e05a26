#include "estimate/nest/arrays.h"

#include <string.h>

#include "image/variables.h"

#define FIRST_ASSUMED 0xc0000000U
#define WILD 0xb0000000U

enum { ASSUMED_BYTES = 1 << 24, MAX_POINTERS = 32, STACK_BYTES = 1 << 20 };

static uint32_t add(Arrays *arrays, NestArray array)
{
    for (guint i = 0; i < arrays->list->len; i++) {
        const NestArray *known = arrays_get(arrays, i);
        if (known->address == array.address && strcmp(known->name, array.name) == 0)
            return i;
    }
    return g_array_append_val(arrays->list, array)->len - 1;
}

static const TypeMember *array_member(const DataType *type, uint32_t offset)
{
    for (uint32_t i = 0; type->kind == TYPE_STRUCT && i < type->count; i++) {
        const TypeMember *member = &type->members[i];
        if (member->name && offset - member->offset < member->type->size &&
            (member->type->kind == TYPE_ARRAY || member->type->kind == TYPE_STRUCT))
            return member;
    }
    return NULL;
}

static void narrow_by_type(const Arrays *arrays, const DataType *type, uint32_t address,
                           NestArray *array)
{
    for (const TypeMember *member = NULL; (member = array_member(type, address - array->address));
         type = member->type) {
        array->name = arena_printf(arrays->arena, "%s.%s", array->name, member->name);
        array->address += member->offset;
        array->bytes = member->type->size;
    }
    if (type->kind == TYPE_ARRAY && type->element->kind == TYPE_ARRAY)
        array->row_bytes = type->element->size;
}

uint32_t arrays_at(Arrays *arrays, uint32_t address)
{
    const ImageSection *section = image_section_at(arrays->image, address);
    const ImageSymbol *symbol = section ? image_symbol_at(arrays->image, address) : NULL;
    const ImageGlobal *global = image_global_at(arrays->image, address);
    if (!section) {
        const uint32_t first = arrays->stack_top - STACK_BYTES;
        return add(arrays,
                   address - first < 2 * STACK_BYTES
                       ? (NestArray){ "(stack)", ARRAY_ASSUMED, first, .bytes = STACK_BYTES }
                       : (NestArray){ "(no section)", ARRAY_ASSUMED, .bytes = 1 });
    }
    NestArray array = { section->name, ARRAY_FIXED, section->address, section->size,
                        .reach = section->address + section->size - 1 };
    if (symbol && symbol->size > 0) {
        array.name = symbol->kind == SYMBOL_FUNCTION
                         ? arena_printf(arrays->arena, "(literals of %s)", symbol->name)
                         : symbol->name;
        array.address = symbol->address;
        array.bytes = symbol->size;
    }
    if (global && global->address == array.address)
        narrow_by_type(arrays, global->type, address, &array);
    return add(arrays, array);
}

uint32_t arrays_behind(Arrays *arrays, const char *pointer)
{
    const char *name = arena_printf(arrays->arena, "*%s", pointer);
    for (guint i = 0; i < arrays->list->len; i++)
        if (strcmp(arrays_get(arrays, i)->name, name) == 0)
            return i;
    const uint32_t number = arrays->pointers++ % MAX_POINTERS;
    uint32_t set = 0;
    for (uint32_t bits = number, step = arrays->cache->sets / 2; bits; bits /= 2, step /= 2)
        set += bits % 2 * step;
    const uint32_t address =
        FIRST_ASSUMED + number * ASSUMED_BYTES + set * arrays->cache->line_bytes;
    return add(arrays, (NestArray){ name, ARRAY_ASSUMED, address, .bytes = ASSUMED_BYTES });
}

uint32_t arrays_wild(Arrays *arrays)
{
    return add(arrays, (NestArray){ "(unknown)", ARRAY_WILD, WILD, .bytes = 8 * ASSUMED_BYTES });
}
