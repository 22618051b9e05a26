/* The loop and flow statements of aiT's AIS2, in files and in the section that CompCert writes.
 * A bound of N is read as N back edges, which is safe however aiT counts a loop's passes. For the
 * same reason a minimum is dropped. */
#include <string.h>

#include "annot/expr.h"
#include "annot/reader.h"

static const char compcert_section[] = "__compcert_ais_annotations";

static Locator named_point(Arena *arena, const char *name)
{
    const char *suffix = g_strrstr(name, ".L");
    guint64 number = 0;
    if (suffix && g_ascii_string_to_unsigned(suffix + 2, 10, 1, UINT32_MAX, &number, NULL))
        return (Locator){ .kind = LOCATOR_LOOP_NUMBER,
                          .name = arena_printf(arena, "%.*s", (int)(suffix - name), name),
                          .offset = (int64_t)number };
    return (Locator){ .kind = LOCATOR_SYMBOL, .name = name };
}

static Locator read_point(TokenCursor *cursor)
{
    tokens_take(cursor, "thumb ::");
    Locator at = tokens_sees(cursor, TOKEN_NUMBER)
                     ? reader_number(tokens_word(cursor))
                     : named_point(cursor->arena, tokens_text(cursor, TOKEN_STRING,
                                                              "an address or a name in quotes"));
    if (at.kind != LOCATOR_LOOP_NUMBER && tokens_take(cursor, "->")) {
        at.offset += tokens_word(cursor);
        if (!tokens_take(cursor, "bytes"))
            tokens_expect(cursor, "byte");
    }
    return at;
}

/* A dropped claim that memory changes could make a bound wrong, so that one is an error. */
static void skip_unused(Reader *reader, TokenCursor *cursor, DiagPlace place)
{
    const Token *first = cursor->token;
    if (!tokens_sees(cursor, TOKEN_WORD)) {
        tokens_fail(cursor, "an AIS2 statement");
        return;
    }
    reader_skip_statement(cursor);
    for (const Token *token = first; token < cursor->token; token++)
        if (token_in(token, "volatile writable additional"))
            reader_error(reader, place, "state it in FFX, with <cb:memory> or <cb:cost>",
                         "`%s` is not supported, and a bound that ignored it could be too low",
                         token_text(reader->arena, token));
    reader_unused(reader, place,
                  arena_printf(reader->arena, "`%s`", token_text(reader->arena, first)));
    /* A '}' that no '{' of this statement opened belongs to the block around it. */
    for (const Token *token = first; token < cursor->token; token++)
        if (token_is(token, "{") && tokens_take(cursor, "}"))
            return;
}

static void read_bound(Reader *reader, TokenCursor *cursor, Fact fact)
{
    const Expr *bound = expr_read(cursor);
    if (tokens_take(cursor, ".."))
        bound = expr_read(cursor);
    if (cursor->error)
        return;
    if (bound->kind == EXPR_VARIABLE && g_str_equal(bound->name, "inf")) {
        reader_unused(reader, fact.stated_at, "a loop bound of `inf`");
        return;
    }
    if (bound->kind == EXPR_NUMBER)
        fact.loop.max = bound->number;
    else
        fact.loop.max_expr = bound;
    reader_add(reader, fact);
}

static void read_loop_property(Reader *reader, TokenCursor *cursor, Fact fact)
{
    if (tokens_take(cursor, "bound :")) {
        read_bound(reader, cursor, fact);
        tokens_expect(cursor, ";");
    } else if (tokens_take(cursor, "max")) {
        /* The older AIS. */
        fact.loop.max = tokens_number(cursor);
        if (!tokens_take(cursor, "begin"))
            tokens_take(cursor, "end");
        tokens_expect(cursor, ";");
        if (!cursor->error)
            reader_add(reader, fact);
    } else {
        skip_unused(reader, cursor, (DiagPlace){ fact.stated_at.file, cursor->token->at.line });
        tokens_take(cursor, ";");
    }
}

static void read_loop(Reader *reader, TokenCursor *cursor, Fact fact)
{
    fact.kind = FACT_LOOP;
    fact.at = read_point(cursor);
    fact.loop = reader_unbounded_loop();
    fact.loop.anywhere_inside = true;
    if (!tokens_take(cursor, "{")) {
        read_loop_property(reader, cursor, fact);
        return;
    }
    while (!cursor->error && !tokens_take(cursor, "}"))
        read_loop_property(reader, cursor, fact);
}

static void read_side(TokenCursor *cursor, int64_t sign, GArray *terms)
{
    do {
        const bool has_factor = tokens_sees(cursor, TOKEN_NUMBER);
        CountTerm term = { .factor = sign * (has_factor ? tokens_word(cursor) : 1) };
        tokens_take(cursor, "*");
        if (tokens_take(cursor, "point (")) {
            term.at = read_point(cursor);
            tokens_expect(cursor, ")");
        } else if (!has_factor) {
            tokens_fail(cursor, "a number or `point(...)`");
        }
        g_array_append_val(terms, term);
    } while (tokens_take(cursor, "+"));
}

static void read_flow(Reader *reader, TokenCursor *cursor, Fact fact)
{
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(CountTerm));
    fact.kind = FACT_FLOW;
    read_side(cursor, 1, terms);
    const bool reversed = tokens_take(cursor, ">=");
    fact.flow.equality = !reversed && (tokens_take(cursor, "==") || tokens_take(cursor, "="));
    if (!reversed && !fact.flow.equality)
        tokens_expect(cursor, "<=");
    read_side(cursor, -1, terms);
    for (guint i = 0; reversed && i < terms->len; i++)
        g_array_index(terms, CountTerm, i).factor *= -1;
    fact.flow.terms = arena_take_array(reader->arena, terms, &fact.flow.count);
    tokens_expect(cursor, ";");
    if (!cursor->error)
        reader_add(reader, fact);
}

static void read_statement(Reader *reader, TokenCursor *cursor, DiagPlace place)
{
    /* `ais2 { ... }` only marks the language. */
    if (tokens_take(cursor, "ais2 {") || tokens_take(cursor, "}"))
        return;
    const Fact fact = { .format = FORMAT_AIS,
                        .stated_at = place,
                        .optional = tokens_take(cursor, "try") };
    if (tokens_take(cursor, "loop"))
        read_loop(reader, cursor, fact);
    else if (tokens_take(cursor, "flow sum :"))
        read_flow(reader, cursor, fact);
    else
        skip_unused(reader, cursor, place);
}

void ais_read(Reader *reader, const char *path, const char *text)
{
    reader_statements(reader, lex(reader->arena, text, LEX_HASH_COMMENTS_TOO), path,
                      read_statement);
}

/* Byte 7 escapes itself, or a relocated address. */
static bool expand_addresses(const uint8_t *bytes, size_t size, GString *text)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != 7) {
            g_string_append_c(text, bytes[i] ? (char)bytes[i] : ' ');
        } else if (i + 1 < size && bytes[i + 1] == 0) {
            g_string_append_c(text, (char)bytes[i++]);
        } else if (i + 5 < size && bytes[i + 1] == 4) {
            uint32_t address = 0;
            memcpy(&address, bytes + i + 2, sizeof address);
            g_string_append_printf(text, "0x%x", GUINT32_FROM_LE(address));
            i += 5;
        } else {
            return false;
        }
    }
    return true;
}

/* `text` is "FILE line:N function:NAME", and then the annotation on the lines after. */
static void read_compcert_annotation(Reader *reader, const char *text)
{
    const char *line = strstr(text, " line:");
    const char *body = line ? strchr(line, '\n') : NULL;
    const char *path = body ? arena_printf(reader->arena, "%.*s", (int)(line - text), text)
                            : image_info(reader->image)->path;
    Token *tokens = lex(reader->arena, body ? body : text, LEX_HASH_COMMENTS_TOO);
    const uint32_t number =
        body ? (uint32_t)g_ascii_strtoull(line + strlen(" line:"), NULL, 10) : 0;
    for (Token *token = tokens; token->kind != TOKEN_END; token++)
        token->at.line = number;
    reader_statements(reader, tokens, path, read_statement);
}

void ais_read_section(Reader *reader)
{
    size_t size = 0;
    const uint8_t *bytes = image_raw_section(reader->image, compcert_section, &size);
    if (!bytes)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    if (!expand_addresses(bytes, size, text)) {
        reader_error(reader, (DiagPlace){ .file = image_info(reader->image)->path },
                     "link the program again", "the section %s is damaged", compcert_section);
        return;
    }
    g_auto(GStrv) annotations = g_strsplit(text->str, "# file:", -1);
    for (char **annotation = annotations; *annotation; annotation++)
        read_compcert_annotation(reader, *annotation);
}
