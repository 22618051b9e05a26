/* Facts that name code by its file, function and text, and so outlive a library's releases; and
 * the built-in files of such facts. */
#include "annot/ffx.h"
#include "base/embedded.h"

static const char library_folder[] = "annotations/";
static const char library_suffix[] = ".ffx";

typedef struct {
    Element *element;
    Fact fact;
    const char *functions; /* patterns, or NULL for any */
    const Token *text;     /* that the loop holds; may be empty */
    bool is_macro;         /* `text` names a macro that holds the loop */
} LoopSearch;

/* `patterns` are separated by blanks, and one that starts with ! excludes. */
static bool matches(const char *patterns, const char *name)
{
    g_auto(GStrv) list = g_strsplit_set(patterns, " \t\r\n", -1);
    bool found = false;
    for (char **pattern = list; *pattern; pattern++) {
        if (**pattern == '!' && g_pattern_match_simple(*pattern + 1, name))
            return false;
        found |= g_pattern_match_simple(*pattern, name);
    }
    return found;
}

static bool text_starts_at(const Token *text, const Token *token)
{
    for (; text->kind != TOKEN_END; text++, token++)
        if (token->kind == TOKEN_END || token->length != text->length ||
            memcmp(token->text, text->text, text->length) != 0)
            return false;
    return true;
}

static void add_fact(LoopSearch *search, const SourceFile *file, TextPoint point)
{
    search->fact.at = (Locator){ LOCATOR_LINE, file->path, 0, point.line, point.column };
    ffx_add(search->element, search->fact);
}

static void search_function(LoopSearch *search, const SourceFile *file, const Outline *outline,
                            const CodeRegion *function)
{
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (const Token *token = outline_token_from(outline, function->head.last);
         token->kind != TOKEN_END && text_span_holds(function->whole, token->at); token++) {
        if (!text_starts_at(search->text, token))
            continue;
        const CodeRegion *region = outline_region_at(outline, token->at);
        if (search->is_macro)
            add_fact(search, file, (TextPoint){ token->at.line, 0 });
        else if (region && region->kind == CODE_LOOP && g_hash_table_add(found, (gpointer)region))
            add_fact(search, file, region->whole.first);
    }
}

static void search_file(LoopSearch *search, const SourceFile *file)
{
    Reader *reader = search->element->reader;
    const Outline *outline = sources_outline(reader->sources, file);
    if (!outline) {
        diag_add(reader->diag, DIAG_WARNING, search->fact.stated_at,
                 "give the source that was compiled with --source-dir",
                 "no loops are looked for in %s, which is missing, changed or not understood",
                 file->name);
        return;
    }
    for (size_t i = 0; i < outline->region_count; i++) {
        const CodeRegion *region = outline->regions[i];
        const Token *name = outline_token_from(outline, region->head.first);
        if (region->kind == CODE_FUNCTION &&
            (!search->functions || matches(search->functions, token_text(reader->arena, name))))
            search_function(search, file, outline, region);
    }
}

static LoopSearch read_search(Element *element)
{
    LoopSearch search = { .element = element,
                          .fact = ffx_fact(element, FACT_LOOP),
                          .functions = ffx_text(element, "function"),
                          .is_macro = ffx_has(element, "macro") };
    const char *text = ffx_text(element, search.is_macro ? "macro" : "text");
    search.text = ffx_cursor(element, text ? text : "").token;
    search.fact.optional = true;
    LoopFact *loop = &search.fact.loop;
    *loop = reader_unbounded_loop();
    loop->max = ffx_count(element, "maxcount", COUNT_UNBOUNDED);
    loop->wait_cycles = ffx_cycles(element, "wait", true, COUNT_UNBOUNDED);
    if (!element->broken && MIN(loop->max, loop->wait_cycles) == COUNT_UNBOUNDED)
        ffx_fail(element, "give it a maxcount or a wait", "<loops> states no bound");
    return search;
}

void ffx_read_loops(Element *element)
{
    Reader *reader = element->reader;
    const char *patterns = ffx_required(element, "source");
    LoopSearch search = read_search(element);
    const guint facts_before = reader->facts->len;
    size_t count = 0;
    const SourceFile *const *files = image_source_files(reader->image, &count);
    for (size_t i = 0; patterns && i < count; i++) {
        if (!matches(patterns, files[i]->base_name))
            continue;
        if (element->scope.library)
            element->scope.library->has_files = true;
        if (!element->broken)
            search_file(&search, files[i]);
    }
    if (!element->scope.library && !element->broken && reader->facts->len == facts_before)
        diag_add(reader->diag, DIAG_WARNING, search.fact.stated_at,
                 "check its source, function and text", "this <loops> matches no loop");
}

static bool is_in_functions(const Image *image, uint32_t address, const char *patterns)
{
    const SourceInstance *instance = image_instance_at(image, address);
    return !patterns || (instance && matches(patterns, instance->name));
}

/* An application may have a tasks.c of its own. */
static bool file_defines(const Image *image, const SourceFile *file, const char *patterns)
{
    size_t count = 0;
    const SourceRow *rows = image_rows(image, &count);
    for (const SourceRow *row = rows; row < rows + count; row++)
        if (row->position.file == file && is_in_functions(image, row->address, patterns))
            return true;
    return false;
}

static GArray *find_code(const Image *image, const char *sources, const char *defined,
                         const char *functions)
{
    GArray *code = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    size_t count = 0;
    const SourceFile *const *files = image_source_files(image, &count);
    for (size_t i = 0; i < count; i++)
        if (matches(sources, files[i]->base_name) && file_defines(image, files[i], defined))
            g_hash_table_add(wanted, (gpointer)files[i]);
    const SourceRow *rows = image_rows(image, &count);
    for (const SourceRow *row = rows; row < rows + count; row++)
        if (g_hash_table_contains(wanted, row->position.file) && row->end > row->address &&
            is_in_functions(image, row->address, functions))
            g_array_append_vals(code, &(AddressRange){ row->address, row->end }, 1);
    return code;
}

void ffx_read_pointers(Element *element)
{
    Arena *arena = element->reader->arena;
    Fact fact = ffx_fact(element, FACT_ACCESS);
    fact.at = (Locator){ .kind = LOCATOR_FILES, .name = ffx_required(element, "source") };
    fact.optional = element->scope.library != NULL;
    const char *functions = ffx_text(element, "function");
    const char *defined = ffx_text(element, "defining");
    const char *within = ffx_required(element, "within");
    Area *area = ARENA_NEW(arena, Area, 1);
    if (within && !reader_area(within, area))
        ffx_fail(element, "write a variable, or ADDRESS+SIZE", "`%s` is no area of memory", within);
    if (element->broken)
        return;
    fact.access = (AccessFact){ area, .count = 1 };
    fact.access.code =
        arena_take_array(arena, find_code(element->reader->image, fact.at.name, defined, functions),
                         &fact.access.code_count);
    ffx_add(element, fact);
}

void ffx_read_parameter(Element *element)
{
    const FfxLibrary *library = element->scope.library;
    const char *name = ffx_required(element, "name");
    if (!library) {
        ffx_fail(element, "write the value in its place", "only a built-in library has parameters");
        return;
    }
    const char *argument = ffx_text(library->use, name);
    if (argument)
        g_hash_table_insert(library->arguments, (char *)name, (char *)argument);
}

static const char *library_names(Arena *arena)
{
    g_autoptr(GString) names = g_string_new("the libraries are");
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (!g_str_has_prefix(file->path, library_folder) ||
            !g_str_has_suffix(file->path, library_suffix))
            continue;
        const char *name = file->path + strlen(library_folder);
        g_string_append_printf(names, " `%.*s`", (int)(strlen(name) - strlen(library_suffix)),
                               name);
    }
    return arena_strdup(arena, names->str);
}

void ffx_read_library(Element *element)
{
    Reader *reader = element->reader;
    const char *name = ffx_required(element, "name");
    if (!name)
        return;
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const EmbeddedFile *file =
        embedded_find(arena_printf(reader->arena, "%s%s%s", library_folder, lower, library_suffix));
    if (!file) {
        ffx_fail(element, library_names(reader->arena), "there is no library `%s`", name);
        return;
    }
    FfxLibrary library = { .use = element,
                           .arguments = arena_hash_table(reader->arena, g_str_hash, g_str_equal) };
    FfxScope scope = element->scope;
    scope.library = &library;
    ffx_read_document(reader, scope, file->path, file->data);
    if (!library.has_files)
        diag_add(reader->diag, DIAG_WARNING, ffx_place(element),
                 "compile the library with -g, or remove this element",
                 "the ELF has no lines from the files of `%s`", name);
}
