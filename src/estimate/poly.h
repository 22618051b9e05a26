/* estimate/poly.h - Polynomials over numbered symbols: the values of registers, and costs.
 * They never change once made. NULL stands for one that is not known or whose degree is too high,
 * and every operation on NULL gives NULL. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef uint32_t SymbolId; /* 0 is none */

enum { POLY_MAX_DEGREE = 6 };

typedef struct {
    double factor;                     /* never 0 */
    SymbolId symbols[POLY_MAX_DEGREE]; /* descending, one for each power, and then zeros */
} PolyTerm;

typedef struct {
    size_t count;
    PolyTerm terms[]; /* ascending by `symbols`, so that any constant is first */
} Poly;

const Poly *poly_constant(Arena *arena, double value);
const Poly *poly_symbol(Arena *arena, SymbolId symbol);
const Poly *poly_term(Arena *arena, PolyTerm term);
const Poly *poly_copy(Arena *arena, const Poly *poly);

/* x * a + y * b. */
const Poly *poly_mix(Arena *arena, double x, const Poly *a, double y, const Poly *b);
const Poly *poly_add(Arena *arena, const Poly *a, const Poly *b);
const Poly *poly_subtract(Arena *arena, const Poly *a, const Poly *b);
const Poly *poly_scale(Arena *arena, const Poly *poly, double factor);
const Poly *poly_offset(Arena *arena, const Poly *poly, double constant);
const Poly *poly_multiply(Arena *arena, const Poly *a, const Poly *b);
/* NULL unless `divisor` has one term, whose symbols are in every term of `poly`. */
const Poly *poly_divide(Arena *arena, const Poly *poly, const Poly *divisor);
/* Term by term, and so no less (or no more) than both wherever no symbol is negative. */
const Poly *poly_max(Arena *arena, const Poly *a, const Poly *b);
const Poly *poly_min(Arena *arena, const Poly *a, const Poly *b);

const Poly *poly_substitute(Arena *arena, const Poly *poly, SymbolId symbol, const Poly *value);
/* 0 for a constant below that. */
const Poly *poly_not_negative(Arena *arena, const Poly *poly);

/* With every symbol replaced at once. */
const Poly *poly_map(Arena *arena, const Poly *poly,
                     const Poly *(*value_of)(const void *context, SymbolId symbol),
                     const void *context);
/* The sum of `poly` for `symbol` = 0, 1 ... count - 1. */
const Poly *poly_sum(Arena *arena, const Poly *poly, SymbolId symbol, const Poly *count);
/* The s of poly = r + s * symbol, where neither r nor s holds the symbol; else NULL. */
const Poly *poly_slope(Arena *arena, const Poly *poly, SymbolId symbol);

/* These are false, or 0, for NULL. */
bool poly_equal(const Poly *a, const Poly *b);
bool poly_is_constant(const Poly *poly);
double poly_constant_part(const Poly *poly);
unsigned poly_degree(const Poly *poly);
/* Whether `divisor` divides every factor but the constant. */
bool poly_varies_by_multiples(const Poly *poly, double divisor);

/* The first of its symbols for which `wanted` holds, or 0. */
SymbolId poly_find(const Poly *poly, bool (*wanted)(const void *context, SymbolId symbol),
                   const void *context);
