#include "image/place.h"

#include <inttypes.h>
#include <string.h>

#include "base/near.h"
#include "image/internal.h"

/* The text of a place, taken apart. */
typedef struct {
    const Image *image;
    Arena *arena;
    DiagPlace where;
    Diag *diag;
    const char *text;
    char *scope; /* what stands before the colon, or NULL */
    char *name;
} Query;

static Query query_new(const Image *image, Arena *arena, const char *text, DiagPlace where,
                       Diag *diag)
{
    Query query = { image, arena, where, diag, text, NULL, g_strstrip(arena_strdup(arena, text)) };
    char *colon = strrchr(query.name, ':');
    if (colon && colon > query.name && colon[-1] != ':' && !strstr(query.name, "[abi:")) {
        *colon = '\0';
        query.scope = query.name;
        query.name = colon + 1;
    }
    return query;
}

static bool fail(const Query *query, const char *remedy, const char *cause)
{
    if (query->diag)
        diag_add(query->diag, DIAG_BAD_INPUT, query->where, remedy, "%s", cause);
    return false;
}

static bool parse_number(const char *text, uint32_t *number)
{
    bool hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    guint64 value = 0;
    bool valid = g_ascii_string_to_unsigned(hex ? text + 2 : text, hex ? 16 : 10, 0, UINT32_MAX,
                                            &value, NULL);
    *number = (uint32_t)value;
    return valid;
}

/* ---- Symbols ---- */

static const SourceFile *declaring_file(const Image *image, uint32_t address)
{
    const SourceInstance *function = image_out_of_line_at(image, address);
    const ImageGlobal *global = image_global_at(image, address);
    if (function)
        return function->declared.file;
    return global ? global->declared.file : NULL;
}

static bool is_in_file(const Image *image, const ImageSymbol *symbol, const char *file)
{
    const SourceFile *declaring = declaring_file(image, symbol->address);
    return (declaring && source_file_matches(declaring, file)) ||
           (symbol->file && source_file_matches(&(SourceFile){ .path = symbol->file }, file));
}

/* A changed copy of a function: it may take other arguments, or be only a part. */
static bool is_clone(const char *name)
{
    return strstr(name, ".constprop") || strstr(name, ".isra") || strstr(name, ".part") ||
           strstr(name, ".cold");
}

static bool has_name(const Image *image, const ImageSymbol *symbol, const char *name)
{
    if (symbol->kind != SYMBOL_FUNCTION || is_clone(symbol->name) ||
        symbol != image_function_starting_at(image, symbol->address))
        return false;
    const SourceInstance *function = image_out_of_line_at(image, symbol->address);
    if (function && function->entry == symbol->address && strcmp(function->name, name) == 0)
        return true;
    return g_str_has_prefix(symbol->name, name) &&
           g_str_has_prefix(symbol->name + strlen(name), ".lto_priv.");
}

/* The symbols of that name or, failing those, the functions that were renamed from it by
 * link-time optimisation or by C++. */
static GPtrArray *matching_symbols(const Image *image, const char *file, const char *name)
{
    GPtrArray *matches = g_ptr_array_new();
    const GPtrArray *namesakes = g_hash_table_lookup(image->symbols_by_name, name);
    for (guint i = 0; namesakes && i < namesakes->len; i++) {
        ImageSymbol *symbol = g_ptr_array_index(namesakes, i);
        if (file ? is_in_file(image, symbol, file)
                 : symbol == image_symbol_named(image, name) || !image_symbol_named(image, name))
            g_ptr_array_add(matches, symbol);
    }
    namesakes = matches->len ? NULL : g_hash_table_lookup(image->symbols_by_source_name, name);
    for (guint i = 0; namesakes && i < namesakes->len; i++)
        if (!file || is_in_file(image, namesakes->pdata[i], file))
            g_ptr_array_add(matches, namesakes->pdata[i]);
    bool renamed = matches->len == 0;
    for (size_t i = 0; renamed && i < image->symbol_count; i++) {
        const ImageSymbol *symbol = &image->symbols[i];
        if (has_name(image, symbol, name) && (!file || is_in_file(image, symbol, file)))
            g_ptr_array_add(matches, (ImageSymbol *)symbol);
    }
    return matches;
}

/* The shortest text that names this symbol alone, or NULL. */
static const char *unique_symbol_name(const Image *image, Arena *arena, const ImageSymbol *symbol)
{
    if (symbol->source_name)
        return symbol->source_name;
    if (image_symbol_named(image, symbol->name) == symbol)
        return symbol->name;
    const SourceFile *declaring = declaring_file(image, symbol->address);
    const char *files[] = { symbol->file, declaring ? declaring->base_name : NULL,
                            declaring ? declaring->name : NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (!files[i])
            continue;
        g_autoptr(GPtrArray) matches = matching_symbols(image, files[i], symbol->name);
        if (matches->len == 1)
            return arena_printf(arena, "%s:%s", files[i], symbol->name);
    }
    return NULL;
}

const char *image_unique_name(const Image *image, Arena *arena, uint32_t address)
{
    const ImageSymbol *symbol = image_function_starting_at(image, address);
    if (!symbol)
        symbol = image_symbol_at(image, address);
    const char *name = symbol ? unique_symbol_name(image, arena, symbol) : NULL;
    if (!name)
        return arena_printf(arena, "0x%08" PRIx32, address);
    if (symbol->address == address)
        return name;
    return arena_printf(arena, "%s+0x%" PRIx32, name, address - symbol->address);
}

static const char *offer_symbols(const Query *query, const GPtrArray *symbols)
{
    g_autoptr(GString) text = g_string_new("write ");
    for (guint i = 0; i < symbols->len; i++) {
        const ImageSymbol *symbol = g_ptr_array_index(symbols, i);
        g_string_append_printf(text, "%s'%s'", i > 0 ? " or " : "",
                               image_unique_name(query->image, query->arena, symbol->address));
    }
    return arena_strdup(query->arena, text->str);
}

static const char *inlining_caller(const Image *image, const char *name)
{
    for (size_t i = 0; i < image->debug.instance_count; i++) {
        const SourceInstance *instance = &image->debug.instances[i];
        if (instance->caller && strcmp(instance->name, name) == 0)
            return instance->caller->name;
    }
    return NULL;
}

static const char *missing_symbol_remedy(const Query *query)
{
    const Image *image = query->image;
    if (!image->info.has_symbols)
        return "the ELF file is stripped: give an address, or the file as it was before stripping";
    g_autoptr(GPtrArray) elsewhere = matching_symbols(image, NULL, query->name);
    if (elsewhere->len > 0)
        return offer_symbols(query, elsewhere);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const char *clone_prefix = arena_printf(query->arena, "%s.", query->name);
    for (size_t i = 0; i < image->symbol_count; i++) {
        const char *name = image->symbols[i].name;
        if (is_clone(name) && g_str_has_prefix(name, clone_prefix))
            return arena_printf(query->arena,
                                "the compiler left a changed copy, '%s': name that, or keep the "
                                "function whole with __attribute__((noipa))",
                                name);
        g_ptr_array_add(names, (char *)name);
    }
    const char *caller = inlining_caller(image, query->name);
    if (caller)
        return arena_printf(query->arena,
                            "it was inlined into '%s': name that, or keep it apart with "
                            "__attribute__((noinline))",
                            caller);
    const char *near =
        near_suggestion(query->arena, query->name, (const char *const *)names->pdata, names->len);
    return near ? near : "check the name; the linker drops what nothing uses";
}

static bool find_symbol(const Query *query, const ImageSymbol **symbol)
{
    g_autoptr(GPtrArray) matches = matching_symbols(query->image, query->scope, query->name);
    if (matches->len == 1) {
        *symbol = g_ptr_array_index(matches, 0);
        return true;
    }
    if (!query->diag)
        return false;
    if (matches->len > 1)
        return fail(
            query, offer_symbols(query, matches),
            arena_printf(query->arena, "%u symbols are named '%s'", matches->len, query->name));
    return fail(query, missing_symbol_remedy(query),
                arena_printf(query->arena, "there is no symbol '%s' in %s", query->name,
                             query->scope ? query->scope : query->image->info.path));
}

static bool find_place(Query *query, ImagePlace *place)
{
    static const char forms[] = "write a name, file.c:name, name+0x1c or an address such as 0x8000";
    *place = (ImagePlace){ 0 };
    if (g_ascii_isdigit(query->name[0]) || !query->name[0]) {
        if (query->scope || !parse_number(query->name, &place->address))
            return fail(query, forms,
                        arena_printf(query->arena, "'%s' is neither a name nor a 32-bit address",
                                     query->text));
        place->symbol = image_symbol_at(query->image, place->address);
        return true;
    }
    uint32_t offset = 0;
    char *plus = g_hash_table_contains(query->image->symbols_by_source_name, query->name)
                     ? NULL
                     : strrchr(query->name, '+');
    if (plus) {
        *plus = '\0';
        g_strchomp(query->name);
    }
    bool valid = !plus || parse_number(g_strchug(plus + 1), &offset);
    if (valid && !find_symbol(query, &place->symbol))
        return false;
    if (!valid || __builtin_add_overflow(place->symbol->address, offset, &place->address))
        return fail(query, forms,
                    arena_printf(query->arena, "the offset in '%s' is not valid", query->text));
    return true;
}

bool image_find_place(const Image *image, const char *text, DiagPlace where, Diag *diag,
                      ImagePlace *place)
{
    g_autoptr(Arena) scratch = arena_new();
    Query query = query_new(image, scratch, text, where, diag);
    return find_place(&query, place);
}

bool image_find_code(const Image *image, const char *text, DiagPlace where, Diag *diag,
                     ImagePlace *place)
{
    g_autoptr(Arena) scratch = arena_new();
    Query query = query_new(image, scratch, text, where, diag);
    if (!find_place(&query, place))
        return false;
    if (image->info.machine == IMAGE_ARM)
        place->address &= ~1U;
    const ImageSection *section = image_section_at(image, place->address);
    SymbolKind kind = place->symbol ? place->symbol->kind : SYMBOL_LABEL;
    /* A function that is copied to RAM is often linked into .data. */
    bool is_code = section && section->bytes && place->address % 2 == 0 &&
                   (kind == SYMBOL_FUNCTION || (kind == SYMBOL_LABEL && section->executable));
    return is_code ||
           fail(&query, "name a function, or the address of one of its instructions",
                arena_printf(scratch, "'%s' (0x%08" PRIx32 ") is %s", text, place->address,
                             kind == SYMBOL_OBJECT ? "data, not code"
                                                   : "not in the program's code"));
}

/* ---- Data ---- */

static bool is_in_scope(const Image *image, const ImageGlobal *global, const char *scope)
{
    const ImageSymbol *symbol = image_symbol_at(image, global->address);
    return (global->function && strcmp(global->function, scope) == 0) ||
           (global->declared.file && source_file_matches(global->declared.file, scope)) ||
           (symbol && is_in_file(image, symbol, scope));
}

/* A name with no scope means the object that other files see, if there is one. */
static GPtrArray *matching_globals(const Query *query, const char *name)
{
    const Image *image = query->image;
    const ImageSymbol *exported = query->scope ? NULL : image_symbol_named(image, name);
    GPtrArray *matches = g_ptr_array_new();
    const GPtrArray *qualified =
        strstr(name, "::") ? g_hash_table_lookup(image->symbols_by_source_name, name) : NULL;
    for (guint i = 0; qualified && i < qualified->len; i++) {
        const ImageGlobal *global =
            image_global_at(image, ((ImageSymbol *)qualified->pdata[i])->address);
        if (global)
            g_ptr_array_add(matches, (ImageGlobal *)global);
    }
    for (size_t i = 0; i < image->debug.global_count; i++) {
        const ImageGlobal *global = &image->debug.globals[i];
        if (strcmp(global->name, name) == 0 &&
            (!exported || !exported->global || exported->address == global->address) &&
            (!query->scope || is_in_scope(image, global, query->scope)))
            g_ptr_array_add(matches, (ImageGlobal *)global);
    }
    return matches;
}

static bool refuse_namesakes(const Query *query, const char *name, const GPtrArray *globals)
{
    g_autoptr(GString) remedy = g_string_new("write ");
    for (guint i = 0; i < globals->len; i++) {
        const ImageGlobal *global = g_ptr_array_index(globals, i);
        const char *scope = global->function;
        if (!scope && global->declared.file)
            scope = global->declared.file->name;
        g_string_append_printf(remedy, "%s'%s:%s' (0x%08" PRIx32 ")", i > 0 ? " or " : "",
                               scope ? scope : "FILE", name, global->address);
    }
    return fail(query, remedy->str,
                arena_printf(query->arena, "%u variables are named '%s'", globals->len, name));
}

static bool find_untyped_data(Query *query, char *name, const char *path, ImageData *data)
{
    /* The whole text may be a symbol's name, as with a function's static, "count.0". */
    if (!g_hash_table_contains(query->image->symbols_by_name, query->name))
        query->name = name;
    const ImageSymbol *symbol = NULL;
    if (!find_symbol(query, &symbol))
        return false;
    if (symbol->kind == SYMBOL_FUNCTION)
        return fail(query, "name a variable",
                    arena_printf(query->arena, "'%s' is a function, not data", symbol->name));
    if (query->name == name && *path)
        return fail(query, "compile its file with -g, or give an address",
                    arena_printf(query->arena,
                                 "the type of '%s' is unknown, so '%s' has no address", name,
                                 query->text));
    *data = (ImageData){ symbol->address, { .size = symbol->size, .type = &unknown_data_type } };
    return true;
}

bool image_find_data(const Image *image, const char *text, DiagPlace where, Diag *diag,
                     ImageData *data)
{
    g_autoptr(Arena) scratch = arena_new();
    Query query = query_new(image, scratch, text, where, diag);
    g_autofree char *name = g_strndup(query.name, strcspn(query.name, ".["));
    const char *path = query.name + strlen(name);
    g_autoptr(GPtrArray) matches = matching_globals(&query, name);
    if (matches->len == 0 || (*path && image_symbol_named(image, query.name)))
        return find_untyped_data(&query, name, path, data);
    if (matches->len > 1)
        return refuse_namesakes(&query, name, matches);
    const ImageGlobal *global = g_ptr_array_index(matches, 0);
    const char *problem = data_type_select(scratch, global->type, path, &data->part);
    if (problem)
        return fail(&query, "check it against the variable's declaration",
                    arena_printf(scratch, "in '%s', %s", text, problem));
    data->address = global->address + data->part.offset;
    if (!*path)
        data->part.size = global->size;
    return true;
}
