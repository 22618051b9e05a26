/* TACLeBench's flow-fact pragmas, in the sources that DWARF names. A `loopbound` counts passes of
 * the body, and is read as that many back edges: a pass that ends in `break` is not always counted.
 * Its minimum is dropped, since peeling and unrolling falsify it. */
#include <glib/gstdio.h>
#include <string.h>

#include "annot/directives.h"
#include "annot/reader.h"
#include "annot/sources.h"

typedef struct {
    Locator at;
    const Token *statement;
    bool repeated;
} Marker;

typedef struct {
    const char *text;
    DiagPlace place;
} Restriction;

typedef struct {
    Reader *reader;
    GHashTable *markers;
    GArray *restrictions;
    const SourceFile *file; /* being read */
    const Source *source;
} Pragmas;

static TokenCursor pragma_cursor(Arena *arena, const char *text)
{
    return (TokenCursor){ .arena = arena, .token = lex(arena, text, LEX_SLASH_COMMENTS) };
}

static void finish(Reader *reader, TokenCursor *cursor, DiagPlace place, const char *form)
{
    if (cursor->error)
        reader_error(reader, place, form, "in this pragma: %s", cursor->error);
}

static Locator locate(const Pragmas *pragmas, const Token *token)
{
    return (Locator){ LOCATOR_LINE, pragmas->file->name, 0, token->at.line, token->at.column };
}

static DiagPlace place_of(const Pragmas *pragmas, TextPoint point)
{
    return (DiagPlace){ pragmas->source->path, point.line };
}

/* COUNT_UNBOUNDED if the pragma is of another kind. */
static uint64_t read_loop_bound(Pragmas *pragmas, const char *text, TextPoint at)
{
    TokenCursor cursor = pragma_cursor(pragmas->reader->arena, text);
    if (!tokens_take(&cursor, "loopbound") && !tokens_take(&cursor, "loopbounds"))
        return COUNT_UNBOUNDED;
    if (tokens_take(&cursor, "min"))
        tokens_number(&cursor);
    tokens_expect(&cursor, "max");
    const uint64_t max = tokens_number(&cursor);
    /* The parenthesis is left over from a string with no closing quote. */
    if (!tokens_sees(&cursor, TOKEN_END) && !tokens_take(&cursor, ")"))
        tokens_fail(&cursor, "nothing more");
    finish(pragmas->reader, &cursor, place_of(pragmas, at), "write loopbound min N max M");
    return cursor.error ? COUNT_UNBOUNDED : max;
}

static void add_loop(Pragmas *pragmas, const Token *loop, uint64_t max, TextPoint stated_at)
{
    Fact fact = { .kind = FACT_LOOP,
                  .format = FORMAT_PRAGMA,
                  .stated_at = place_of(pragmas, stated_at),
                  .optional = true,
                  .at = locate(pragmas, loop),
                  .loop = reader_unbounded_loop() };
    fact.loop.max = max;
    /* With no outline to go by, the line alone is matched with the tests that end a loop. */
    if (pragmas->source->outline->fault)
        fact.at.column = 0;
    reader_add(pragmas->reader, fact);
}

static const Token *statement_after(const Pragma *pragma)
{
    const Token *token = pragma->next;
    for (;;) {
        if (token_is(token, ";"))
            token++;
        else if (token->kind == TOKEN_WORD && token_is(token + 1, ":"))
            token += 2;
        else
            return token;
    }
}

static void read_loop_pragma(Pragmas *pragmas, const Pragma *pragma, uint64_t max)
{
    const Token *loop = statement_after(pragma);
    if (token_in(loop, "for while do") || (loop->kind == TOKEN_WORD && token_is(loop + 1, "(") &&
                                           !token_in(loop, "if switch return")))
        add_loop(pragmas, loop, max, pragma->at);
    else
        diag_add(pragmas->reader->diag, DIAG_WARNING, place_of(pragmas, pragma->at),
                 "put it just before `for`, `while` or `do`", "no loop follows this loopbound");
}

/* A name may hold hyphens. */
static const char *read_name(TokenCursor *cursor)
{
    const char *name = tokens_text(cursor, TOKEN_WORD, "a name");
    while (tokens_take(cursor, "-"))
        name =
            arena_printf(cursor->arena, "%s-%s", name, tokens_text(cursor, TOKEN_WORD, "a name"));
    return name;
}

static void read_marker(Pragmas *pragmas, const Pragma *pragma, TokenCursor *cursor)
{
    const char *name = read_name(cursor);
    finish(pragmas->reader, cursor, place_of(pragmas, pragma->at), "write marker NAME");
    Marker *marker = ARENA_NEW(cursor->arena, Marker, 1);
    marker->statement = statement_after(pragma);
    marker->at = locate(pragmas, marker->statement);
    marker->at.column = 0;
    marker->repeated = g_hash_table_contains(pragmas->markers, name);
    g_hash_table_insert(pragmas->markers, (char *)name, marker);
}

static void read_pragma(Pragmas *pragmas, const Pragma *pragma)
{
    const uint64_t max = read_loop_bound(pragmas, pragma->text, pragma->at);
    TokenCursor cursor = pragma_cursor(pragmas->reader->arena, pragma->text);
    if (max != COUNT_UNBOUNDED) {
        read_loop_pragma(pragmas, pragma, max);
    } else if (tokens_take(&cursor, "marker")) {
        read_marker(pragmas, pragma, &cursor);
    } else if (tokens_take(&cursor, "flowrestriction")) {
        const Restriction restriction = { pragma->text, place_of(pragmas, pragma->at) };
        g_array_append_val(pragmas->restrictions, restriction);
    }
}

/* All code of a macro has the position of its use, so only one loop in it can be told apart. */
static uint64_t read_macro_bound(Pragmas *pragmas, const Macro *macro)
{
    uint64_t max = COUNT_UNBOUNDED;
    uint32_t loops = 0;
    for (const Token *token = macro->body; token < macro->end;) {
        const TextPoint at = token->at;
        const char *text = directives_take_pragma(pragmas->reader->arena, &token);
        if (text) {
            max = MIN(max, read_loop_bound(pragmas, text, at));
            continue;
        }
        const bool runs_once = token + 2 < macro->end && token_is(token + 2, "0");
        loops += token_is(token, "for") || (token_is(token, "while") && !runs_once);
        token++;
    }
    if (max == COUNT_UNBOUNDED || loops == 1)
        return max;
    diag_add(pragmas->reader->diag, DIAG_WARNING, place_of(pragmas, macro->body->at),
             "state each bound by address in an FFX file",
             "this loopbound is left out, since its macro holds %u loops", loops);
    return COUNT_UNBOUNDED;
}

static void read_macro(Pragmas *pragmas, const Macro *macro)
{
    const uint64_t max = read_macro_bound(pragmas, macro);
    if (max == COUNT_UNBOUNDED)
        return;
    const Outline *outline = pragmas->source->outline;
    const Token *end = outline->code + outline->code_count;
    for (const Macro *later = macro + 1; later < outline->macros + outline->macro_count; later++)
        if (g_str_equal(later->name, macro->name))
            end = MIN(end, later->next);
    for (const Token *token = macro->next; token < end; token++)
        if (token_is(token, macro->name))
            add_loop(pragmas, token, max, macro->body->at);
}

static bool is_newer(const char *path, const char *other_path)
{
    GStatBuf file;
    GStatBuf other;
    return g_stat(path, &file) == 0 && g_stat(other_path, &other) == 0 &&
           file.st_mtime > other.st_mtime;
}

static void read_source(Pragmas *pragmas)
{
    Reader *reader = pragmas->reader;
    const Source *source = pragmas->source;
    const Outline *outline = source->outline;
    if (!strstr(outline->text, "loopbound") && !strstr(outline->text, "flowrestriction") &&
        !strstr(outline->text, "marker "))
        return;
    const DiagPlace place = { .file = source->path };
    if (source->mismatch) {
        diag_add(reader->diag, DIAG_WARNING, place,
                 "build the program again, or check --source-dir",
                 "its pragmas are left out, since it is not the text that was compiled: %s",
                 source->mismatch);
        return;
    }
    if (is_newer(source->path, image_info(reader->image)->path))
        diag_add(reader->diag, DIAG_WARNING, place, "build the program again if its code changed",
                 "this source is newer than the ELF");
    for (size_t i = 0; i < outline->pragma_count; i++)
        read_pragma(pragmas, &outline->pragmas[i]);
    for (size_t i = 0; i < outline->macro_count; i++)
        read_macro(pragmas, &outline->macros[i]);
}

typedef struct {
    CountTerm term;
    const Marker *marker; /* NULL for a function */
} NamedTerm;

static void read_side(Pragmas *pragmas, TokenCursor *cursor, int64_t sign, GArray *terms)
{
    do {
        NamedTerm named = { .term.factor = sign * tokens_word(cursor) };
        tokens_expect(cursor, "*");
        const char *name = read_name(cursor);
        named.marker = g_hash_table_lookup(pragmas->markers, name);
        if (named.marker && named.marker->repeated)
            tokens_fail(cursor, "the marker before this to be defined only once");
        named.term.of_function = !named.marker;
        named.term.at =
            named.marker ? named.marker->at : (Locator){ .kind = LOCATOR_SYMBOL, .name = name };
        g_array_append_val(terms, named);
    } while (tokens_take(cursor, "+"));
}

/* From the token to the end of its block. */
static bool block_calls(const Token *token, const char *function)
{
    for (int64_t depth = 0; token->kind != TOKEN_END && depth >= 0; token++) {
        if (token_is(token, function) && token_is(token + 1, "("))
            return true;
        depth += token_is(token, "{") - token_is(token, "}");
    }
    return false;
}

/* `1*walk <= 31*site`, where the marked code goes on to call walk, bounds a recursion. */
static bool read_as_recursion(const GArray *terms, Fact *fact)
{
    const NamedTerm *calls = &g_array_index(terms, NamedTerm, 0);
    const NamedTerm *site = &g_array_index(terms, NamedTerm, terms->len - 1);
    if (terms->len != 2 || calls->marker || !site->marker || calls->term.factor <= 0 ||
        -site->term.factor < calls->term.factor ||
        !block_calls(site->marker->statement, calls->term.at.name))
        return false;
    fact->kind = FACT_RECURSION;
    fact->at = calls->term.at;
    fact->recursion.depth = COUNT_UNBOUNDED;
    fact->recursion.total = (uint64_t)(-site->term.factor / calls->term.factor);
    return true;
}

static void read_restriction(Pragmas *pragmas, const Restriction *restriction)
{
    Reader *reader = pragmas->reader;
    TokenCursor cursor = pragma_cursor(reader->arena, restriction->text);
    g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(NamedTerm));
    Fact fact = { .kind = FACT_FLOW, .format = FORMAT_PRAGMA, .stated_at = restriction->place };
    tokens_expect(&cursor, "flowrestriction");
    read_side(pragmas, &cursor, 1, named);
    const bool reversed = tokens_take(&cursor, ">=");
    const bool equality = !reversed && tokens_take(&cursor, "=");
    if (!reversed && !equality)
        tokens_expect(&cursor, "<=");
    read_side(pragmas, &cursor, -1, named);
    if (!tokens_sees(&cursor, TOKEN_END))
        tokens_fail(&cursor, "nothing more");
    finish(reader, &cursor, fact.stated_at, "write flowrestriction N*NAME + ... <= N*NAME + ...");
    if (cursor.error)
        return;

    if (reversed || !read_as_recursion(named, &fact)) {
        CountTerm *terms = ARENA_NEW(reader->arena, CountTerm, named->len);
        for (guint i = 0; i < named->len; i++) {
            terms[i] = g_array_index(named, NamedTerm, i).term;
            terms[i].factor *= reversed ? -1 : 1;
        }
        fact.flow = (FlowFact){ terms, named->len, equality };
    }
    reader_add(reader, fact);
}

void pragma_read_sources(Reader *reader)
{
    g_autoptr(GHashTable) markers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) restrictions = g_array_new(FALSE, FALSE, sizeof(Restriction));
    Pragmas pragmas = { .reader = reader, .markers = markers, .restrictions = restrictions };
    Sources *sources = sources_new(reader->arena, reader->image, reader->request->source_dirs);
    size_t count = 0;
    size_t found = 0;
    const SourceFile *const *files = image_source_files(reader->image, &count);
    for (size_t i = 0; i < count; i++) {
        pragmas.file = files[i];
        pragmas.source = sources_get(sources, files[i]);
        found += pragmas.source->outline != NULL;
        if (pragmas.source->outline)
            read_source(&pragmas);
    }
    for (guint i = 0; i < restrictions->len; i++)
        read_restriction(&pragmas, &g_array_index(restrictions, Restriction, i));
    if (found == 0)
        diag_add(reader->diag, DIAG_WARNING, (DiagPlace){ .file = image_info(reader->image)->path },
                 count ? "give their folder with --source-dir" : "compile with -g",
                 "no pragmas were read, since none of the program's sources was found");
}
