#include "annot/expr.h"

/* Limits the depth of the tree too, and so of every walk over it. */
enum { MAX_OPERANDS = 200 };

static const struct {
    const char *text;
    Op op;
    int precedence; /* 0 for what is written as a function */
} operators[] = {
    { "|", OP_OR, 1 },   { "&", OP_AND, 2 },    { "<<", OP_SHL, 3 },   { ">>", OP_SHR, 3 },
    { "+", OP_ADD, 4 },  { "-", OP_SUB, 4 },    { "*", OP_MUL, 5 },    { "/", OP_DIVU, 5 },
    { "%", OP_REMU, 5 }, { "min", OP_MINU, 0 }, { "max", OP_MAXU, 0 },
};

typedef struct {
    TokenCursor *cursor;
    uint32_t operands;
} Parser;

static const Expr *read_binary(Parser *parser, int lowest_precedence);

const Expr *expr_new(Arena *arena, Expr expr)
{
    return ARENA_COPY(arena, Expr, &expr, 1);
}

static const Expr *new_number(Arena *arena, uint32_t number)
{
    return expr_new(arena, (Expr){ .kind = EXPR_NUMBER, .number = number });
}

static const Expr *new_operator(Arena *arena, Op op, const Expr *a, const Expr *b)
{
    return expr_new(arena, (Expr){ .kind = EXPR_OPERATOR, .op = op, .a = a, .b = b });
}

const Expr *expr_memory_at(Arena *arena, Locator at, uint32_t bytes)
{
    const Expr *address = new_number(arena, (uint32_t)at.offset);
    if (at.kind == LOCATOR_SYMBOL) {
        const Expr *symbol =
            expr_new(arena, (Expr){ .kind = EXPR_ADDRESS, .name = at.name, .path = "" });
        address = at.offset == 0 ? symbol : new_operator(arena, OP_ADD, symbol, address);
    }
    return expr_new(arena, (Expr){ .kind = EXPR_MEMORY, .number = bytes, .a = address });
}

/* A name in quotes may hold anything, as in 'file.c:count'. */
static Expr read_variable(TokenCursor *cursor, ExprKind kind)
{
    const TokenKind name_kind = tokens_sees(cursor, TOKEN_STRING) ? TOKEN_STRING : TOKEN_WORD;
    const char *name = tokens_text(cursor, name_kind, "a number, a name or `(`");
    g_autoptr(GString) path = g_string_new(NULL);
    for (;;) {
        if (tokens_take(cursor, ".")) {
            g_string_append_printf(path, ".%s", tokens_text(cursor, TOKEN_WORD, "a member"));
        } else if (tokens_take(cursor, "[")) {
            g_string_append_printf(path, "[%u]", tokens_word(cursor));
            tokens_expect(cursor, "]");
        } else {
            break;
        }
    }
    return (Expr){ .kind = kind, .name = name, .path = arena_strdup(cursor->arena, path->str) };
}

/* After "name(". */
static Expr read_memory(Parser *parser)
{
    TokenCursor *cursor = parser->cursor;
    Expr expr = { .kind = EXPR_MEMORY, .a = read_binary(parser, 1) };
    tokens_expect(cursor, ",");
    if (!token_in(cursor->token, "1 2 4"))
        tokens_fail(cursor, "a size of 1, 2 or 4 bytes");
    expr.number = tokens_word(cursor);
    return expr;
}

static Expr read_two_arguments(Parser *parser, Op op)
{
    Expr expr = { .kind = EXPR_OPERATOR, .op = op, .a = read_binary(parser, 1) };
    tokens_expect(parser->cursor, ",");
    expr.b = read_binary(parser, 1);
    return expr;
}

static Expr read_operand(Parser *parser)
{
    TokenCursor *cursor = parser->cursor;
    if (++parser->operands > MAX_OPERANDS)
        tokens_fail(cursor, "the end of an expression of at most 200 operands");
    if (tokens_sees(cursor, TOKEN_NUMBER))
        return (Expr){ .kind = EXPR_NUMBER, .number = tokens_word(cursor) };
    if (tokens_take(cursor, "&"))
        return read_variable(cursor, EXPR_ADDRESS);
    if (tokens_take(cursor, "-")) {
        const Expr *negated = expr_new(cursor->arena, read_operand(parser));
        return *new_operator(cursor->arena, OP_SUB, new_number(cursor->arena, 0), negated);
    }

    Expr expr;
    if (tokens_take(cursor, "("))
        expr = *read_binary(parser, 1);
    else if (tokens_take(cursor, "reg ("))
        expr = (Expr){ .kind = EXPR_REGISTER, .name = read_variable(cursor, EXPR_REGISTER).name };
    else if (tokens_take(cursor, "mem ("))
        expr = read_memory(parser);
    else if (tokens_take(cursor, "min ("))
        expr = read_two_arguments(parser, OP_MINU);
    else if (tokens_take(cursor, "max ("))
        expr = read_two_arguments(parser, OP_MAXU);
    else
        return read_variable(cursor, EXPR_VARIABLE);
    tokens_expect(cursor, ")");
    return expr;
}

static const Expr *read_binary(Parser *parser, int lowest_precedence)
{
    Arena *arena = parser->cursor->arena;
    const Expr *left = expr_new(arena, read_operand(parser));
    for (size_t i = 0; i < G_N_ELEMENTS(operators);) {
        if (operators[i].precedence < lowest_precedence ||
            !tokens_take(parser->cursor, operators[i].text)) {
            i++;
            continue;
        }
        const Expr *right = read_binary(parser, operators[i].precedence + 1);
        left = new_operator(arena, operators[i].op, left, right);
        i = 0;
    }
    return left;
}

const Expr *expr_read(TokenCursor *cursor)
{
    return read_binary(&(Parser){ .cursor = cursor }, 1);
}

static const char *text_within(Arena *arena, const Expr *expr, int outer_precedence)
{
    switch (expr->kind) {
    case EXPR_NUMBER:
        return arena_printf(arena, expr->number > UINT16_MAX ? "%#x" : "%u", expr->number);
    case EXPR_REGISTER:
        return arena_printf(arena, "reg(%s)", expr->name);
    case EXPR_VARIABLE:
        return arena_printf(arena, "%s%s", expr->name, expr->path);
    case EXPR_ADDRESS:
        return arena_printf(arena, "&%s%s", expr->name, expr->path);
    case EXPR_MEMORY:
        return arena_printf(arena, "mem(%s, %u)", text_within(arena, expr->a, 0), expr->number);
    case EXPR_OPERATOR:
        break;
    }
    size_t row = 0;
    while (operators[row].op != expr->op)
        row++;
    const int precedence = operators[row].precedence;
    const char *a = text_within(arena, expr->a, precedence);
    const char *b = text_within(arena, expr->b, precedence + 1);
    if (precedence == 0)
        return arena_printf(arena, "%s(%s, %s)", operators[row].text, a, b);
    return arena_printf(arena, precedence < outer_precedence ? "(%s %s %s)" : "%s %s %s", a,
                        operators[row].text, b);
}

const char *expr_text(Arena *arena, const Expr *expr)
{
    return text_within(arena, expr, 0);
}
