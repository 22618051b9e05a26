/* Variables at fixed addresses, and from them which memory is volatile and which has no type. */
#include <string.h>

#include "image/dwarf/loader.h"

typedef struct {
    DebugLoader *loader;
    GArray *globals;    /* ImageGlobal */
    GArray *volatiles;  /* VolatileObject */
    GArray *typed;      /* Span */
    GHashTable *placed; /* the addresses of `globals` */
} GlobalList;

static const ImageSymbol *object_starting_at(const Image *image, uint32_t address)
{
    size_t count = 0;
    const ImageSymbol *best = symbols_starting_at(image, address, &count);
    return count > 0 && best->kind == SYMBOL_OBJECT ? best : NULL;
}

static const char *linker_name(const Die *die)
{
    const char *name = die_string(die, DW_AT_linkage_name);
    return name ? name : die_name(die);
}

/* A variable that the linker dropped is left at address 0. */
static bool is_live(const Image *image, const Die *die, uint32_t address)
{
    const ImageSymbol *symbol = object_starting_at(image, 0);
    if (address == 0)
        return symbol && strstr(symbol->name, linker_name(die));
    return image_section_at(image, address) != NULL;
}

/* An object of no known size may reach as far as its symbol does. */
static uint32_t last_byte(const Image *image, uint32_t address, uint32_t size)
{
    if (size > 0)
        return (uint32_t)MIN((uint64_t)address + size - 1, UINT32_MAX);
    size_t next = FIRST_AT_LEAST(ImageSymbol, address, image->symbols, image->symbol_count,
                                 (uint64_t)address + 1);
    while (next < image->symbol_count && image->symbols[next].kind == SYMBOL_LABEL)
        next++;
    const ImageSection *section = image_section_at(image, address);
    uint32_t last = section ? (uint32_t)(section_end(section) - 1) : UINT32_MAX;
    return next < image->symbol_count ? MIN(last, image->symbols[next].address - 1) : last;
}

static void add_volatile(GlobalList *list, uint32_t address, uint32_t size, const DataType *type)
{
    VolatileObject object = { .address = address,
                              .last = last_byte(list->loader->image, address, size),
                              .type = type };
    g_array_append_val(list->volatiles, object);
}

/* In Rust it is an access that is volatile, so no type says what a handler or a device changes. */
static bool is_rust_variable(const Image *image, const Die *die, uint32_t address)
{
    const ImageSection *section = image_section_at(image, address);
    return section && section->writable &&
           die_number(die->unit->root, DW_AT_language, 0) == DW_LANG_Rust;
}

/* In C++ a constructor may write a const object. */
static GlobalNature nature_in_c(const Die *die)
{
    enum { MAX_LINKS = 32 };
    const uint64_t language = die_number(die->unit->root, DW_AT_language, 0);
    if (language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
        language != DW_LANG_C11)
        return GLOBAL_UNSTATED;
    const Die *type = die_target(die, DW_AT_type);
    for (int link = 0; link < MAX_LINKS && type &&
                       (type->tag == DW_TAG_typedef || type->tag == DW_TAG_array_type);
         link++)
        type = die_target(type, DW_AT_type);
    if (type && type->tag == DW_TAG_const_type)
        return GLOBAL_CONSTANT;
    /* A linker script's symbols are declared with any type. */
    return type && !die_attribute(die, DW_AT_declaration) ? GLOBAL_VARIABLE : GLOBAL_UNSTATED;
}

static const char *enclosing_function(DebugLoader *loader, const Die *die)
{
    const Die *named = die_providing(die, DW_AT_name);
    for (const Die *outer = named ? named : die; outer; outer = outer->parent)
        if (outer->tag == DW_TAG_subprogram && die_name(outer)[0])
            return arena_strdup(loader->arena, die_name(outer));
    return NULL;
}

/* Returns its size, which an initialised flexible array makes larger than the type's. */
static uint32_t add_object(GlobalList *list, const Die *die, uint32_t address)
{
    DebugLoader *loader = list->loader;
    const DataType *type = type_of(loader, die);
    const ImageSymbol *symbol = object_starting_at(loader->image, address);
    bool own_symbol = symbol && strstr(symbol->name, linker_name(die));
    ImageGlobal global = {
        .name = arena_strdup(loader->arena, die_name(die)),
        .function = enclosing_function(loader, die),
        .declared = die_declared(die),
        .address = address,
        .size = MAX(type->size, own_symbol || (symbol && type->size == 0) ? symbol->size : 0),
        .type = type,
        .nature = nature_in_c(die),
    };
    /* A variable with no type at all, as under -g1, is untyped and not volatile. */
    if (is_rust_variable(loader->image, die, address))
        add_volatile(list, address, global.size, NULL);
    else if (type->holds_volatile && die_providing(die, DW_AT_type))
        add_volatile(list, address, global.size, type);
    if (global.name[0] && g_hash_table_add(list->placed, GUINT_TO_POINTER(address)))
        g_array_append_val(list->globals, global);
    return global.size;
}

/* clang splits a static structure into its members, and keeps a two-valued integer as a flag. */
static void add_fragments(GlobalList *list, const Die *die, DieExpression expression)
{
    const DataType *type = type_of(list->loader, die);
    while (expression.op_count > 0) {
        const DieOp *ops = expression.ops;
        bool is_flag =
            expression.op_count > 2 && ops[0].code == DW_OP_addr && ops[1].code == DW_OP_deref_size;
        LocationPiece piece = location_take_piece(&expression, (VariableLocation){ 0 });
        uint32_t address = is_flag ? (uint32_t)ops[0].operands[0] : piece.location.value;
        uint32_t size = is_flag ? (uint32_t)ops[1].operands[0] : piece.size;
        if ((!is_flag && piece.location.kind != LOCATION_STATIC) ||
            !is_live(list->loader->image, die, address))
            continue;
        span_claim(list->typed, address, (uint64_t)address + size, die);
        if (type->holds_volatile || is_rust_variable(list->loader->image, die, address))
            add_volatile(list, address, size, NULL);
    }
}

static void add_definition(GlobalList *list, const Die *die, DieExpression expression)
{
    VariableLocation location = location_of_whole(expression, (VariableLocation){ 0 });
    if (location.kind != LOCATION_STATIC) {
        add_fragments(list, die, expression);
    } else if (is_live(list->loader->image, die, location.value)) {
        uint32_t size = add_object(list, die, location.value);
        if (type_of(list->loader, die)->kind != TYPE_UNKNOWN)
            span_claim(list->typed, location.value, (uint64_t)location.value + size, die);
    }
}

/* One file may see as volatile what another file, assembly or the linker script defines. Such a
 * declaration lends its type, but the object still counts as untyped: its maker may know more. */
static void add_declaration(GlobalList *list, const Die *die)
{
    const DataType *type = type_of(list->loader, die);
    const ImageSymbol *symbol = image_symbol_named(list->loader->image, linker_name(die));
    if (!symbol || symbol->kind == SYMBOL_FUNCTION)
        return;
    bool defined = g_hash_table_contains(list->placed, GUINT_TO_POINTER(symbol->address));
    bool external = die_number(die, DW_AT_external, 0) != 0;
    if (!defined && (external || (type->holds_volatile && die->parent == die->unit->root)))
        add_object(list, die, symbol->address);
    else if (external && type->holds_volatile && type->kind != TYPE_UNKNOWN)
        add_volatile(list, symbol->address, MAX(type->size, symbol->size), type);
}

/* ---- Untyped memory ---- */

/* A gap is padding if alignment explains it and no symbol says that something is there. */
static bool is_padding(const Image *image, const ImageSection *section, uint32_t start,
                       uint64_t end)
{
    uint64_t alignment = MIN(end & (~end + 1), section->alignment);
    if (start == section->address || end - start >= alignment)
        return false;
    const ImageSymbol *around = image_symbol_at(image, start);
    if (around && around->size > 0)
        return false;
    size_t i = FIRST_AT_LEAST(ImageSymbol, address, image->symbols, image->symbol_count, start);
    for (; i < image->symbol_count && image->symbols[i].address < end; i++)
        if (strcmp(image->symbols[i].name, "__global_pointer$") != 0)
            return false;
    return true;
}

static void claim_gaps(const Image *image, const ImageSection *section, const SpanMap *typed,
                       GArray *claims)
{
    for (uint64_t at = section->address; at < section_end(section);) {
        const Span *next = span_map_from(typed, at);
        uint64_t end = next ? MIN(next->start, section_end(section)) : section_end(section);
        if (at < end && !is_padding(image, section, (uint32_t)at, end))
            span_claim(claims, at, end, section);
        at = next ? next->end : end;
    }
}

static void store_untyped(DebugLoader *loader, GArray *typed_claims)
{
    const Image *image = loader->image;
    SpanMap typed = span_map_new(loader->scratch, typed_claims);
    GArray *claims = span_claims_new();
    for (size_t i = 0; i < image->section_count; i++)
        if (image->sections[i].writable)
            claim_gaps(image, &image->sections[i], &typed, claims);
    loader->debug.untyped_spans = span_map_new(loader->arena, claims);
}

/* ---- The results ---- */

static int compare_globals(const void *a, const void *b)
{
    return compare_numbers(((const ImageGlobal *)a)->address, ((const ImageGlobal *)b)->address);
}

static void store_globals(DebugLoader *loader, GArray *globals)
{
    ImageDebug *debug = &loader->debug;
    g_array_sort(globals, compare_globals);
    debug->globals = arena_take_array(loader->arena, globals, &debug->global_count);
    GArray *claims = span_claims_new();
    for (size_t i = debug->global_count; i-- > 0;) {
        const ImageGlobal *global = &debug->globals[i];
        span_claim(claims, global->address, (uint64_t)global->address + global->size, global);
    }
    debug->global_spans = span_map_new(loader->arena, claims);
}

static int compare_volatiles(const void *a, const void *b)
{
    return compare_numbers(((const VolatileObject *)a)->address,
                           ((const VolatileObject *)b)->address);
}

static void store_volatiles(DebugLoader *loader, GArray *volatiles)
{
    g_array_sort(volatiles, compare_volatiles);
    uint32_t reach = 0;
    for (guint i = 0; i < volatiles->len; i++) {
        VolatileObject *object = &g_array_index(volatiles, VolatileObject, i);
        reach = MAX(reach, object->last);
        object->reach = reach;
    }
    loader->debug.volatiles =
        arena_take_array(loader->arena, volatiles, &loader->debug.volatile_count);
}

void globals_load(DebugLoader *loader)
{
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) declarations = g_ptr_array_new();
    GlobalList list = {
        .loader = loader,
        .globals = g_array_new(FALSE, FALSE, sizeof(ImageGlobal)),
        .volatiles = g_array_new(FALSE, FALSE, sizeof(VolatileObject)),
        .typed = span_claims_new(),
        .placed = placed,
    };
    for (size_t i = 0; i < loader->tree.die_count; i++) {
        const Die *die = loader->tree.dies[i];
        if (die->tag != DW_TAG_variable)
            continue;
        const DieAttribute *location = die_attribute(die, DW_AT_location);
        if (location && location->form == DIE_EXPRESSION)
            add_definition(&list, die, location->expressions[0]);
        else
            g_ptr_array_add(declarations, (Die *)die);
    }
    for (guint i = 0; i < declarations->len; i++)
        add_declaration(&list, g_ptr_array_index(declarations, i));
    store_globals(loader, list.globals);
    store_volatiles(loader, list.volatiles);
    store_untyped(loader, list.typed);
}
