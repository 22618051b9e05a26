#include "annot/directives.h"

/* An #if that is still open. */
typedef struct {
    int64_t braces;  /* that were open at its start */
    bool skipping;   /* its present branch */
    bool unbalanced; /* a branch of it opened or closed a brace, so no other can be read as well */
} Conditional;

typedef struct {
    Arena *arena;
    GArray *code, *pragmas, *macros, *skipped;
    GArray *pragma_places, *macro_places; /* for each, how many tokens of code come before it */
    GArray *conditionals;
    int64_t braces;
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

static Conditional *innermost(const Splitter *splitter)
{
    GArray *open = splitter->conditionals;
    return open->len ? &g_array_index(open, Conditional, open->len - 1) : NULL;
}

static bool is_skipping(const Splitter *splitter)
{
    return innermost(splitter) && innermost(splitter)->skipping;
}

static void read_conditional(Splitter *splitter, const Token *name, const Token *end)
{
    Conditional *open = innermost(splitter);
    if (token_in(name, "if ifdef ifndef")) {
        const bool never = token_is(name, "if") && name + 2 == end && token_is(name + 1, "0");
        const bool in_skipped = is_skipping(splitter);
        const Conditional added = { splitter->braces, never || in_skipped, in_skipped };
        g_array_append_val(splitter->conditionals, added);
    } else if (open && token_in(name, "else elif elifdef elifndef")) {
        open->unbalanced |= open->braces != splitter->braces;
        open->skipping = open->unbalanced;
    } else if (open && token_is(name, "endif")) {
        g_array_set_size(splitter->conditionals, splitter->conditionals->len - 1);
    }
}

/* The tokens from `name`, which follows the '#', up to `end`. */
static void read_directive(Splitter *splitter, const Token *name, const Token *end)
{
    read_conditional(splitter, name, end);
    const Token *operand = name + 1;
    if (operand == end || is_skipping(splitter))
        return;
    if (token_is(name, "pragma")) {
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
    if (is_skipping(splitter)) {
        const Token *end = line_end(token);
        const TextSpan skipped = { { token->at.line, 0 }, end[-1].at };
        g_array_append_val(splitter->skipped, skipped);
        return end;
    }
    splitter->braces += token_is(token, "{") - token_is(token, "}");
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
    g_autoptr(GArray) conditionals = g_array_new(FALSE, FALSE, sizeof(Conditional));
    Splitter splitter = {
        .arena = arena,
        .code = g_array_new(FALSE, FALSE, sizeof(Token)),
        .pragmas = g_array_new(FALSE, FALSE, sizeof(Pragma)),
        .macros = g_array_new(FALSE, FALSE, sizeof(Macro)),
        .skipped = g_array_new(FALSE, FALSE, sizeof(TextSpan)),
        .conditionals = conditionals,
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
    outline->skipped = arena_take_array(arena, splitter.skipped, &outline->skipped_count);
    outline->pragmas = pragmas;
    outline->macros = macros;
}
