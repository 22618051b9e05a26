#include "startup/fields.h"

#include <inttypes.h>

#include "image/place.h"

typedef struct {
    Arena *arena;
    const Image *image;
    StartupMemory memory;
    GPtrArray *fields;
    GHashTable *listed; /* addresses */

    /* The object that is being walked. */
    const char *root; /* its name, or that of the pointer to it; may be NULL */
    const DataType *root_type;
    uint32_t root_address;
    const StartupField *holder;
    GString *path;
} Walk;

static bool is_number(const DataType *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_ENUM;
}

/* A member's name may not be one that users can write, as with C++'s "_vptr.Motor". */
static const char *name_of(const Walk *walk, uint32_t address)
{
    g_autoptr(Arena) scratch = arena_new();
    DataPart part;
    if (!walk->root || data_type_select(scratch, walk->root_type, walk->path->str, &part) ||
        walk->root_address + part.offset != address)
        return NULL;
    return walk->holder ? arena_printf(walk->arena, "%s->%s", walk->root, walk->path->str + 1)
                        : arena_printf(walk->arena, "%s%s", walk->root, walk->path->str);
}

/* A null pointer to data is an empty list more often than a setting. */
static bool may_be_setting(const StartupField *field)
{
    const Pointee *pointee = field->type->pointee;
    return !pointee || pointee->is_code || field->value != 0;
}

static bool looks_like_code_pointer(const Image *image, uint32_t value)
{
    if (image_info(image)->machine != IMAGE_ARM)
        return image_function_starting_at(image, value) != NULL;
    const ImageSection *section = image_section_at(image, value & ~1U);
    return (value & 1) && section && section->executable &&
           image_content_at(image, value & ~1U) != IMAGE_CONTENT_DATA;
}

static void add_field(Walk *walk, const DataType *type, uint32_t address)
{
    StartupField field = { .address = address, .type = type, .holder = walk->holder };
    if ((type->size != 1 && type->size != 2 && type->size != 4) || address % type->size != 0 ||
        !walk->memory.read(walk->memory.context, address, type->size, &field.value) ||
        !may_be_setting(&field) || !g_hash_table_add(walk->listed, GUINT_TO_POINTER(address)))
        return;
    field.name = name_of(walk, address);
    g_ptr_array_add(walk->fields, ARENA_COPY(walk->arena, StartupField, &field, 1));
}

static bool holds_only_numbers(const DataType *array)
{
    while (array->kind == TYPE_ARRAY)
        array = array->element;
    return is_number(array) || array->kind == TYPE_FLOAT || array->size == 0;
}

/* The head of a circular list points into itself, and nothing in it is a setting. */
static bool is_list_head(const Walk *walk, const DataType *type, uint32_t address)
{
    for (const TypeMember *member = type->members; member < type->members + type->count; member++) {
        const Pointee *pointee = member->type->pointee;
        uint32_t value = 0;
        if (pointee && pointee->type->kind == TYPE_STRUCT &&
            walk->memory.read(walk->memory.context, address + member->offset, sizeof value,
                              &value) &&
            value - address < type->size)
            return true;
    }
    return false;
}

static void walk_part(Walk *walk, const DataType *type, uint32_t address)
{
    const size_t length = walk->path->len;
    if (type->is_volatile || walk->fields->len >= STARTUP_MAX_FIELDS)
        return;
    if (is_number(type) || type->kind == TYPE_POINTER) {
        add_field(walk, type, address);
    } else if (type->kind == TYPE_ARRAY && !holds_only_numbers(type)) {
        for (uint32_t i = 0; i < MIN(type->count, STARTUP_MAX_FIELDS); i++) {
            g_string_append_printf(walk->path, "[%" PRIu32 "]", i);
            walk_part(walk, type->element, address + i * type->element->size);
            g_string_truncate(walk->path, length);
        }
    } else if ((type->kind == TYPE_STRUCT && !is_list_head(walk, type, address)) ||
               (type->kind == TYPE_UNION && !type->holds_volatile)) {
        for (const TypeMember *member = type->members; member < type->members + type->count;
             member++) {
            if (member->name)
                g_string_append_printf(walk->path, ".%s", member->name);
            if (member->bit_size == 0)
                walk_part(walk, member->type, address + member->offset);
            g_string_truncate(walk->path, length);
        }
    }
}

static void walk_object(Walk *walk, const char *root, const DataType *type, uint32_t address)
{
    walk->root = root;
    walk->root_type = type;
    walk->root_address = address;
    walk_part(walk, type, address);
}

static const char *global_name(const Walk *walk, const ImageGlobal *global)
{
    Arena *arena = walk->arena;
    const ImageSymbol *symbol = image_symbol_at(walk->image, global->address);
    const SourceFile *file = global->declared.file;
    const char *names[] = {
        symbol ? symbol->source_name : NULL,
        global->name,
        global->function ? arena_printf(arena, "%s:%s", global->function, global->name) : NULL,
        file ? arena_printf(arena, "%s:%s", file->base_name, global->name) : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        ImageData data;
        if (names[i] && image_find_data(walk->image, names[i], (DiagPlace){ 0 }, NULL, &data) &&
            data.address == global->address && data.part.type == global->type)
            return names[i];
    }
    return NULL;
}

/* An allocator's pool is an array of numbers, so what lies in it has only a pointer's type. */
static bool points_to_untyped_structure(const Walk *walk, const StartupField *field)
{
    if (!field->type->pointee || field->type->pointee->type->kind != TYPE_STRUCT)
        return false;
    const ImageSection *section = image_section_at(walk->image, field->value);
    const ImageGlobal *global = image_global_at(walk->image, field->value);
    return (!section || section->writable) &&
           (!global || (!global->type->holds_volatile && holds_only_numbers(global->type)));
}

/* Tables that lead into a ROM are arrays of words, or are defined in assembly and have no type. */
static void add_jump_tables(Walk *walk, const ImageSection *section)
{
    static const DataType word = { .kind = TYPE_INTEGER, .size = sizeof(uint32_t) };
    const Image *image = walk->image;
    for (uint32_t offset = -section->address % word.size;
         (uint64_t)offset + word.size <= section->size && walk->fields->len < STARTUP_MAX_FIELDS;
         offset += word.size) {
        StartupField field = { .address = section->address + offset, .type = &word };
        const ImageGlobal *global = image_global_at(image, field.address);
        const bool in_words = global && global->type->kind == TYPE_ARRAY &&
                              is_number(global->type->element) &&
                              global->type->element->size == word.size;
        if ((global ? !in_words || global->type->holds_volatile
                    : !image_symbol_at(image, field.address)) ||
            !walk->memory.read(walk->memory.context, field.address, word.size, &field.value) ||
            !looks_like_code_pointer(image, field.value) ||
            !g_hash_table_add(walk->listed, GUINT_TO_POINTER(field.address)))
            continue;
        const char *name = global ? global_name(walk, global) : NULL;
        if (name)
            field.name = arena_printf(walk->arena, "%s[%" PRIu32 "]", name,
                                      (field.address - global->address) / word.size);
        field.is_table_entry = true;
        g_ptr_array_add(walk->fields, ARENA_COPY(walk->arena, StartupField, &field, 1));
    }
}

GPtrArray *startup_fields(Arena *arena, const Image *image, StartupMemory memory, Diag *diag)
{
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    Walk walk = { arena, image, memory, arena_ptr_array(arena), listed, .path = path };
    size_t count = 0;
    const ImageGlobal *globals = image_globals(image, &count);
    for (const ImageGlobal *global = globals; global < globals + count; global++) {
        const ImageSection *section = image_section_at(image, global->address);
        if (section && section->writable)
            walk_object(&walk, global_name(&walk, global), global->type, global->address);
    }
    for (guint i = 0; i < walk.fields->len; i++) {
        walk.holder = g_ptr_array_index(walk.fields, i);
        if (points_to_untyped_structure(&walk, walk.holder))
            walk_object(&walk, walk.holder->name, walk.holder->type->pointee->type,
                        walk.holder->value);
    }
    size_t section_count = 0;
    const ImageSection *sections = image_sections(image, &section_count);
    for (size_t i = 0; i < section_count; i++)
        if (sections[i].writable)
            add_jump_tables(&walk, &sections[i]);
    const DiagPlace elf = { image_info(image)->path, 0 };
    if (count == 0)
        diag_add(diag, DIAG_WARNING, elf, "compile it with -g",
                 "the program describes no variables, so none can be drafted");
    if (walk.fields->len >= STARTUP_MAX_FIELDS)
        diag_add(diag, DIAG_WARNING, elf, "state any others that are needed with <cb:memory>",
                 "only the first %d variables and members that start-up set are considered",
                 STARTUP_MAX_FIELDS);
    return walk.fields;
}

bool startup_field_is_fixed(const StartupField *field)
{
    return !field || (!field->changes && startup_field_is_fixed(field->holder));
}
