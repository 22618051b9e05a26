/* annot/expr.h - Expressions over the program's registers, variables and memory.
 * They are written as in C, with + - * / % << >> & |, and also min(a, b), max(a, b),
 * reg("a0"), mem(address, bytes) and &name. */
#pragma once
#include "annot/fact.h"
#include "annot/lexer.h"
#include "isa/uop.h"

typedef enum {
    EXPR_NUMBER,
    EXPR_REGISTER, /* `name` */
    EXPR_VARIABLE, /* `name`, then the members and indices in `path` */
    EXPR_ADDRESS,  /* of the same; `name` may be any symbol */
    EXPR_MEMORY,   /* `number` bytes at the address `a` */
    EXPR_OPERATOR, /* `op` is the unsigned one, where there is a choice */
} ExprKind;

struct Expr {
    ExprKind kind;
    uint32_t number;
    const char *name, *path;
    Op op;
    const Expr *a, *b;
};

/* Reads as much as makes an expression. On failure the cursor says why. */
const Expr *expr_read(TokenCursor *cursor);
const Expr *expr_new(Arena *arena, Expr expr);
/* The `bytes` bytes at an address or a symbol. */
const Expr *expr_memory_at(Arena *arena, Locator at, uint32_t bytes);
const char *expr_text(Arena *arena, const Expr *expr);
