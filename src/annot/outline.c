#include "annot/outline.h"

#include <string.h>

#include "annot/directives.h"

enum { MAX_NESTING = 500 };

static const char statement_keywords[] = "for while do if switch";

typedef struct {
    Arena *arena;
    const Token *token;
    GPtrArray *regions;
    GArray *tests;
    GPtrArray *open;       /* the regions around the token, outermost first */
    CodeRegion *breakable; /* what a `break` would leave; NULL for a switch */
    GHashTable *labels;    /* of this function so far, each with the regions that were open there */
    const Token *function_name;
    const Token *declaration, *declared_name; /* the latest that could start a function */
    bool in_return;
    uint32_t nesting;
    const char *fault;
} Parser;

static void parse_statement(Parser *parser);

static bool at_end(const Parser *parser)
{
    return parser->fault || parser->token->kind == TOKEN_END;
}

static bool take(Parser *parser, const char *text)
{
    if (at_end(parser) || !token_is(parser->token, text))
        return false;
    parser->token++;
    return true;
}

static void expect(Parser *parser, const char *text)
{
    if (!take(parser, text) && !parser->fault)
        parser->fault = arena_printf(parser->arena, "a `%s` is missing at line %u", text,
                                     parser->token->at.line);
}

static CodeRegion *innermost(const Parser *parser)
{
    return parser->open->len ? g_ptr_array_index(parser->open, parser->open->len - 1) : NULL;
}

static CodeRegion *open_region(Parser *parser, CodeRegionKind kind, const Token *first)
{
    CodeRegion *parent = innermost(parser);
    CodeRegion *region = ARENA_NEW(parser->arena, CodeRegion, 1);
    *region = (CodeRegion){ .kind = kind, .parent = parent, .whole.first = first->at };
    region->head.first = first->at;
    if (parent)
        parent->has_inner = true;
    g_ptr_array_add(parser->regions, region);
    g_ptr_array_add(parser->open, region);
    return region;
}

static void close_region(Parser *parser)
{
    innermost(parser)->whole.last = parser->token[-1].at;
    g_ptr_array_remove_index(parser->open, parser->open->len - 1);
}

static void parse_body(Parser *parser, CodeRegion *breakable)
{
    CodeRegion *outer = parser->breakable;
    parser->breakable = breakable;
    parse_statement(parser);
    parser->breakable = outer;
}

/* The token after the bracket that closes the one at `token`. */
static const Token *after_brackets(const Token *token)
{
    uint32_t depth = 0;
    do {
        depth += token_in(token, "( [ {");
        depth -= token_in(token, ") ] }");
        token += token->kind != TOKEN_END;
    } while (depth > 0 && token->kind != TOKEN_END);
    return token;
}

static void note_call(Parser *parser)
{
    const Token *token = parser->token;
    const Token *name = parser->function_name;
    if (!name || token->length != name->length ||
        memcmp(token->text, name->text, name->length) != 0 || !token_is(token + 1, "("))
        return;
    CodeRegion *function = g_ptr_array_index(parser->open, 0);
    const Token *after = after_brackets(token + 1);
    function->recurs_last |= innermost(parser) == function || parser->in_return ||
                             (token_is(after, ";") && token_in(after + 1, "return break goto"));
}

/* Braces inside hold statements: a statement expression's, or a lambda's. */
static void parse_parentheses(Parser *parser)
{
    expect(parser, "(");
    for (uint32_t depth = 1; depth > 0 && !parser->fault;) {
        if (token_is(parser->token, "{")) {
            parse_statement(parser);
        } else if (at_end(parser) || token_is(parser->token, "}")) {
            expect(parser, ")");
        } else {
            depth += token_is(parser->token, "(");
            depth -= token_is(parser->token, ")");
            note_call(parser);
            parser->token++;
        }
    }
}

static void parse_test(Parser *parser)
{
    const guint index = parser->tests->len;
    const TextSpan test = { parser->token[-1].at, parser->token[-1].at };
    g_array_append_val(parser->tests, test);
    parser->token += parser->token->kind == TOKEN_WORD; /* constexpr, or a macro for it */
    parse_parentheses(parser);
    g_array_index(parser->tests, TextSpan, index).last = parser->token[-1].at;
}

/* A chain of `else if` is walked, not nested, since it may be long. */
static void parse_if(Parser *parser)
{
    do {
        parse_test(parser);
        parse_statement(parser);
        if (!take(parser, "else"))
            return;
    } while (take(parser, "if"));
    parse_statement(parser);
}

/* The head's parentheses are `open` and `close`. */
static void classify(CodeRegion *loop, const Token *open, const Token *close)
{
    const Token *condition = open + 1;
    uint32_t semicolons = 0;
    for (const Token *token = open + 1; token < close; token++) {
        if (token_is(token, ";") && semicolons++ == 0)
            condition = token + 1;
        loop->branching |=
            token_in(token, "|| ?") ||
            (token_is(token, "(") && (token[-1].kind == TOKEN_WORD || token_is(token - 1, "!")));
    }
    loop->endless = token_is(condition, ";") ||
                    (token_in(condition, "1 1U 1u true TRUE") && token_in(condition + 1, "; )"));
    loop->counted = semicolons == 2 && !loop->endless && !token_is(close - 1, ";");
}

static void parse_headed_loop(Parser *parser, CodeRegionKind kind)
{
    CodeRegion *region = open_region(parser, kind, parser->token++);
    const Token *open = parser->token;
    if (kind == CODE_LOOP || token_is(open, "("))
        parse_parentheses(parser);
    region->head.last = parser->token[-1].at;
    if (kind == CODE_LOOP && !parser->fault)
        classify(region, open, parser->token - 1);
    parse_body(parser, region);
    close_region(parser);
}

static bool runs_once(const Token *body)
{
    const Token *end = token_is(body, "{") ? after_brackets(body) : body;
    return token_is(end, "while") && token_is(end + 1, "(") && token_in(end + 2, "0 0U 0u false") &&
           token_is(end + 3, ")");
}

static void parse_do(Parser *parser)
{
    const Token *keyword = parser->token++;
    CodeRegion *region = runs_once(parser->token) ? NULL : open_region(parser, CODE_LOOP, keyword);
    parse_body(parser, region);
    /* clang places the loop's branch at the end of the body. */
    const TextPoint body_end = parser->token[-1].at;
    expect(parser, "while");
    const Token *open = parser->token;
    parse_parentheses(parser);
    if (region && !parser->fault)
        classify(region, open, parser->token - 1);
    if (region) {
        region->head = (TextSpan){ body_end, parser->token[-1].at };
        close_region(parser);
    }
    take(parser, ";");
}

static void note_jump(Parser *parser)
{
    for (guint i = 0; i < parser->open->len; i++)
        ((CodeRegion *)g_ptr_array_index(parser->open, i))->jumps = true;
    if (!token_is(parser->token, "goto"))
        return;
    const bool computed = parser->token[1].kind != TOKEN_WORD;
    const GPtrArray *around_label =
        computed
            ? parser->open
            : g_hash_table_lookup(parser->labels, token_text(parser->arena, parser->token + 1));
    if (!around_label)
        return;
    for (guint i = 0; i < around_label->len; i++)
        ((CodeRegion *)g_ptr_array_index(around_label, i))->holds_label = true;
    for (guint i = 0; i < parser->open->len; i++) {
        CodeRegion *region = g_ptr_array_index(parser->open, i);
        region->jumps_back |=
            computed || i >= around_label->len || g_ptr_array_index(around_label, i) != region;
    }
}

static void parse_function(Parser *parser)
{
    const Token *name = parser->declared_name;
    CodeRegion *region = open_region(parser, CODE_FUNCTION, parser->declaration);
    region->head = (TextSpan){ name->at, name->at };
    parser->function_name = name;
    parse_body(parser, NULL);
    parser->function_name = NULL;
    g_hash_table_remove_all(parser->labels);
    close_region(parser);
}

/* At a '(' that is not a statement's first token. */
static void note_declarator(Parser *parser, const Token *first)
{
    if (innermost(parser) || token_in(parser->token - 1, "__attribute__ noexcept )"))
        return;
    parser->declaration = first;
    parser->declared_name = parser->token - 1;
}

static void pass_token(Parser *parser)
{
    if (token_in(parser->token, "goto return"))
        note_jump(parser);
    if (token_is(parser->token, "break") && parser->breakable)
        parser->breakable->breaks = true;
    note_call(parser);
    parser->token++;
}

/* An expression, a declaration or a function's definition. */
static void parse_other(Parser *parser)
{
    const Token *first = parser->token;
    parser->in_return = token_is(first, "return");
    bool has_value = parser->in_return;
    while (!at_end(parser) && !token_is(parser->token, "}") && !take(parser, ";")) {
        const Token *token = parser->token;
        if (token != first && (token_in(token, statement_keywords) || token_in(token, "else case")))
            return; /* after a macro that needs no semicolon */
        if (token_is(token, "{")) {
            if (parser->declaration == first && !has_value)
                parse_function(parser);
            else
                parse_statement(parser);
            if (!has_value)
                return;
        } else if (token_is(token, "(")) {
            if (token != first)
                note_declarator(parser, first);
            parse_parentheses(parser);
        } else {
            has_value |= token != first && token_is(token, "=") && !token_is(token - 1, "operator");
            pass_token(parser);
        }
    }
}

static void skip_labels(Parser *parser)
{
    for (;;) {
        if (take(parser, "case")) {
            while (!at_end(parser) && !take(parser, ":"))
                parser->token++;
        } else if (!at_end(parser) && parser->token->kind == TOKEN_WORD &&
                   token_is(parser->token + 1, ":")) {
            g_hash_table_insert(parser->labels, token_text(parser->arena, parser->token),
                                g_ptr_array_copy(parser->open, NULL, NULL));
            parser->token += 2;
        } else {
            return;
        }
    }
}

static bool at_macro_loop(const Parser *parser)
{
    const Token *token = parser->token;
    if (!innermost(parser) || token->kind != TOKEN_WORD ||
        token_in(token, "return struct union enum try catch else"))
        return false;
    const Token *body = token_is(token + 1, "(") ? after_brackets(token + 1) : token + 1;
    return token_is(body, "{") || token_in(body, statement_keywords);
}

/* As in `int f(x) int x; { ... }`. */
static bool at_old_style_body(const Parser *parser)
{
    return !at_end(parser) && !innermost(parser) && parser->declared_name &&
           token_is(parser->token, "{") && token_is(parser->token - 1, ";");
}

static void parse_statement(Parser *parser)
{
    if (++parser->nesting > MAX_NESTING)
        parser->fault = "its statements nest over 500 deep";
    skip_labels(parser);
    if (at_old_style_body(parser)) {
        parse_function(parser);
    } else if (take(parser, "{")) {
        while (!at_end(parser) && !token_is(parser->token, "}"))
            parse_statement(parser);
        expect(parser, "}");
    } else if (take(parser, "if")) {
        parse_if(parser);
    } else if (take(parser, "switch")) {
        parse_test(parser);
        parse_body(parser, NULL);
    } else if (at_end(parser)) {
        expect(parser, ";");
    } else if (token_in(parser->token, "for while")) {
        parse_headed_loop(parser, CODE_LOOP);
    } else if (token_is(parser->token, "do")) {
        parse_do(parser);
    } else if (at_macro_loop(parser)) {
        parse_headed_loop(parser, CODE_MACRO);
    } else {
        parse_other(parser);
    }
    parser->nesting--;
}

const Outline *outline_new(Arena *arena, const char *text)
{
    Outline *outline = ARENA_NEW(arena, Outline, 1);
    outline->text = text;
    directives_split(arena, outline);

    g_autoptr(GPtrArray) regions = g_ptr_array_new();
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GHashTable) labels =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    Parser parser = { .arena = arena,
                      .token = outline->code,
                      .regions = regions,
                      .tests = g_array_new(FALSE, FALSE, sizeof(TextSpan)),
                      .open = open,
                      .labels = labels };
    while (!at_end(&parser)) {
        if (token_is(parser.token, "}"))
            parser.fault =
                arena_printf(arena, "the `}` at line %u closes nothing", parser.token->at.line);
        else
            parse_statement(&parser);
    }
    outline->fault = parser.fault;
    outline->region_count = regions->len;
    outline->regions = ARENA_COPY(arena, const CodeRegion *, regions->pdata, regions->len);
    outline->tests = arena_take_array(arena, parser.tests, &outline->test_count);
    return outline;
}

bool text_span_holds(TextSpan span, TextPoint point)
{
    return text_point_compare(span.first, point) <= 0 && text_point_compare(point, span.last) <= 0;
}

typedef TextPoint StartOf(const Outline *outline, size_t index);

/* How many of the first `count` items start at or before the point. */
static size_t count_started(const Outline *outline, size_t count, StartOf *start_of,
                            TextPoint point)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (text_point_compare(start_of(outline, middle), point) <= 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static TextPoint token_start(const Outline *outline, size_t index)
{
    return outline->code[index].at;
}

static TextPoint region_start(const Outline *outline, size_t index)
{
    return outline->regions[index]->whole.first;
}

static TextPoint test_start(const Outline *outline, size_t index)
{
    return outline->tests[index].first;
}

static TextPoint skipped_start(const Outline *outline, size_t index)
{
    return outline->skipped[index].first;
}

bool outline_skips(const Outline *outline, TextPoint point)
{
    const size_t started = count_started(outline, outline->skipped_count, skipped_start, point);
    return started > 0 && text_span_holds(outline->skipped[started - 1], point);
}

const Token *outline_token_from(const Outline *outline, TextPoint point)
{
    point.column -= point.column > 0;
    return outline->code + count_started(outline, outline->code_count, token_start, point);
}

const CodeRegion *outline_region_at(const Outline *outline, TextPoint point)
{
    const size_t started = count_started(outline, outline->region_count, region_start, point);
    const CodeRegion *region = started ? outline->regions[started - 1] : NULL;
    while (region && !text_span_holds(region->whole, point))
        region = region->parent;
    return outline_skips(outline, point) ? NULL : region;
}

bool outline_in_test(const Outline *outline, TextPoint point)
{
    const size_t started = count_started(outline, outline->test_count, test_start, point);
    return started > 0 && text_span_holds(outline->tests[started - 1], point);
}

bool outline_line_is_plain(const Outline *outline, uint32_t line)
{
    bool computes = false;
    for (const Token *token = outline_token_from(outline, (TextPoint){ line, 0 });
         token->kind != TOKEN_END && token->at.line == line; token++) {
        if (token->kind == TOKEN_WORD && token_is(token + 1, "(") &&
            !token_in(token, "if switch sizeof return"))
            return false;
        computes |= token_in(token, "= ++ -- if switch");
    }
    return computes;
}
