#include "annot/directives.h"

typedef struct {
    Arena *arena;
    GArray *code, *pragmas, *macros;
    GArray *pragma_places, *macro_places; /* for each, how many tokens of code come before it */
    uint32_t dead_depth;                  /* of #if nesting, from an `#if 0` on */
} Splitter;

static const Token *line_end(const Token *token)
{
    do
        token++;
    while (token->kind != TOKEN_END && !token->starts_line);
    return token;
}

static void add_pragma(Splitter *splitter, const char *text, TextPoint at)
{
    const Pragma pragma = { .text = text, .at = at };
    g_array_append_val(splitter->pragmas, pragma);
    g_array_append_val(splitter->pragma_places, splitter->code->len);
}

static void read_dead_directive(Splitter *splitter, const Token *name)
{
    if (token_in(name, "if ifdef ifndef"))
        splitter->dead_depth++;
    else if (token_is(name, "endif") || (splitter->dead_depth == 1 && token_in(name, "else elif")))
        splitter->dead_depth--;
}

/* The tokens from `name`, which follows the '#', up to `end`. */
static void read_directive(Splitter *splitter, const Token *name, const Token *end)
{
    if (splitter->dead_depth > 0) {
        read_dead_directive(splitter, name);
        return;
    }
    const Token *operand = name + 1;
    if (operand == end)
        return;
    if (token_is(name, "if") && token_is(operand, "0") && operand + 1 == end) {
        splitter->dead_depth = 1;
    } else if (token_is(name, "pragma")) {
        const int length = (int)(end[-1].text + end[-1].length - operand->text);
        add_pragma(splitter, arena_printf(splitter->arena, "%.*s", length, operand->text),
                   name->at);
    } else if (token_in(name, "define undef")) {
        const Macro macro = { .name = token_text(splitter->arena, operand),
                              .body = operand + 1,
                              .end = end,
                              .undefines = token_is(name, "undef") };
        g_array_append_val(splitter->macros, macro);
        g_array_append_val(splitter->macro_places, splitter->code->len);
    }
}

const char *directives_take_pragma(Arena *arena, const Token **token)
{
    const Token *first = *token;
    if (!token_is(first, "_Pragma") || !token_is(first + 1, "(") || first[2].kind != TOKEN_STRING)
        return NULL;
    /* A string with no closing quote has swallowed the parenthesis. */
    *token = first + (token_is(first + 3, ")") ? 4 : 3);
    return token_text(arena, first + 2);
}

/* Returns the token after what it read. */
static const Token *read_next(Splitter *splitter, const Token *token)
{
    if (token->starts_line && token_is(token, "#")) {
        const Token *end = line_end(token);
        if (token + 1 != end)
            read_directive(splitter, token + 1, end);
        return end;
    }
    if (splitter->dead_depth > 0)
        return token + 1;
    const TextPoint at = token->at;
    const char *pragma = directives_take_pragma(splitter->arena, &token);
    if (pragma) {
        add_pragma(splitter, pragma, at);
        return token;
    }
    g_array_append_vals(splitter->code, token, 1);
    return token + 1;
}

void directives_split(Arena *arena, Outline *outline)
{
    g_autoptr(GArray) pragma_places = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GArray) macro_places = g_array_new(FALSE, FALSE, sizeof(guint));
    Splitter splitter = {
        .arena = arena,
        .code = g_array_new(FALSE, FALSE, sizeof(Token)),
        .pragmas = g_array_new(FALSE, FALSE, sizeof(Pragma)),
        .macros = g_array_new(FALSE, FALSE, sizeof(Macro)),
        .pragma_places = pragma_places,
        .macro_places = macro_places,
    };
    const Token *token = lex(arena, outline->text, LEX_SLASH_COMMENTS);
    while (token->kind != TOKEN_END)
        token = read_next(&splitter, token);
    g_array_append_vals(splitter.code, token, 1);

    outline->code = arena_take_array(arena, splitter.code, &outline->code_count);
    outline->code_count--;
    Pragma *pragmas = arena_take_array(arena, splitter.pragmas, &outline->pragma_count);
    for (size_t i = 0; i < outline->pragma_count; i++)
        pragmas[i].next = outline->code + g_array_index(pragma_places, guint, i);
    Macro *macros = arena_take_array(arena, splitter.macros, &outline->macro_count);
    for (size_t i = 0; i < outline->macro_count; i++)
        macros[i].next = outline->code + g_array_index(macro_places, guint, i);
    outline->pragmas = pragmas;
    outline->macros = macros;
}
