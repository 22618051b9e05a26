#include "estimate/poly.h"

#include <math.h>
#include <string.h>

/* Sums of thirds and fifths leave this much of what should cancel. */
#define NOISE 1e-12

static Poly *poly_new(Arena *arena, size_t room)
{
    return arena_alloc(arena, 1, sizeof(Poly) + room * sizeof(PolyTerm));
}

static int compare_terms(const PolyTerm *a, const PolyTerm *b)
{
    for (size_t i = 0; i < POLY_MAX_DEGREE; i++)
        if (a->symbols[i] != b->symbols[i])
            return a->symbols[i] < b->symbols[i] ? -1 : 1;
    return 0;
}

static unsigned term_degree(const PolyTerm *term)
{
    unsigned degree = 0;
    while (degree < POLY_MAX_DEGREE && term->symbols[degree])
        degree++;
    return degree;
}

const Poly *poly_term(Arena *arena, PolyTerm term)
{
    Poly *poly = poly_new(arena, 1);
    poly->terms[0] = term;
    poly->count = term.factor != 0;
    return poly;
}

const Poly *poly_constant(Arena *arena, double value)
{
    return poly_term(arena, (PolyTerm){ .factor = value });
}

const Poly *poly_symbol(Arena *arena, SymbolId symbol)
{
    return poly_term(arena, (PolyTerm){ 1, { symbol } });
}

const Poly *poly_copy(Arena *arena, const Poly *poly)
{
    return poly ? arena_copy(arena, poly, 1, sizeof(Poly) + poly->count * sizeof(PolyTerm)) : NULL;
}

/* ---- Term by term ---- */

static double cancelling_sum(double a, double b)
{
    return fabs(a + b) <= NOISE * fabs(a) ? 0 : a + b;
}

static const Poly *merge(Arena *arena, double x, const Poly *a, double y, const Poly *b,
                         double (*combine)(double, double))
{
    if (!a || !b)
        return NULL;
    Poly *result = poly_new(arena, a->count + b->count);
    for (size_t i = 0, k = 0; i < a->count || k < b->count;) {
        int order = i == a->count ? 1 : -1;
        if (i < a->count && k < b->count)
            order = compare_terms(&a->terms[i], &b->terms[k]);
        PolyTerm term = order <= 0 ? a->terms[i] : b->terms[k];
        const double left = order <= 0 ? x * a->terms[i++].factor : 0;
        const double right = order >= 0 ? y * b->terms[k++].factor : 0;
        term.factor = combine(left, right);
        if (!isfinite(term.factor))
            return NULL;
        if (term.factor != 0)
            result->terms[result->count++] = term;
    }
    return result;
}

const Poly *poly_mix(Arena *arena, double x, const Poly *a, double y, const Poly *b)
{
    return merge(arena, x, a, y, b, cancelling_sum);
}

const Poly *poly_add(Arena *arena, const Poly *a, const Poly *b)
{
    return b && b->count == 0 ? a : poly_mix(arena, 1, a, 1, b);
}

const Poly *poly_subtract(Arena *arena, const Poly *a, const Poly *b)
{
    return poly_mix(arena, 1, a, -1, b);
}

const Poly *poly_scale(Arena *arena, const Poly *poly, double factor)
{
    static const Poly zero = { 0 };
    return poly_mix(arena, factor, poly, 0, &zero);
}

const Poly *poly_offset(Arena *arena, const Poly *poly, double constant)
{
    return constant == 0 ? poly : poly_add(arena, poly, poly_constant(arena, constant));
}

const Poly *poly_max(Arena *arena, const Poly *a, const Poly *b)
{
    return merge(arena, 1, a, 1, b, fmax);
}

const Poly *poly_min(Arena *arena, const Poly *a, const Poly *b)
{
    return merge(arena, 1, a, 1, b, fmin);
}

const Poly *poly_not_negative(Arena *arena, const Poly *poly)
{
    return poly_is_constant(poly) && poly_constant_part(poly) < 0 ? poly_new(arena, 0) : poly;
}

/* ---- Products ---- */

static bool multiply_term(PolyTerm *term, const PolyTerm *by)
{
    unsigned degree = term_degree(term);
    if (degree + term_degree(by) > POLY_MAX_DEGREE)
        return false;
    term->factor *= by->factor;
    for (unsigned i = 0; i < term_degree(by); i++) {
        unsigned at = degree++;
        for (; at > 0 && term->symbols[at - 1] < by->symbols[i]; at--)
            term->symbols[at] = term->symbols[at - 1];
        term->symbols[at] = by->symbols[i];
    }
    return true;
}

/* Takes one power of the symbol out, if there is one. */
static bool take_symbol(PolyTerm *term, SymbolId symbol)
{
    for (size_t i = 0; i < POLY_MAX_DEGREE; i++) {
        if (term->symbols[i] != symbol)
            continue;
        memmove(&term->symbols[i], &term->symbols[i + 1],
                (POLY_MAX_DEGREE - 1 - i) * sizeof(SymbolId));
        term->symbols[POLY_MAX_DEGREE - 1] = 0;
        return true;
    }
    return false;
}

/* Multiplying or dividing by one term keeps the terms in order. */
const Poly *poly_multiply(Arena *arena, const Poly *a, const Poly *b)
{
    const Poly *sum = a && b ? poly_new(arena, 0) : NULL;
    for (size_t k = 0; sum && k < b->count; k++) {
        Poly *part = (Poly *)poly_copy(arena, a);
        for (size_t i = 0; i < part->count; i++)
            if (!multiply_term(&part->terms[i], &b->terms[k]))
                return NULL;
        sum = poly_add(arena, sum, part);
    }
    return sum;
}

const Poly *poly_divide(Arena *arena, const Poly *poly, const Poly *divisor)
{
    if (!poly || !divisor || divisor->count != 1)
        return NULL;
    const PolyTerm *by = &divisor->terms[0];
    Poly *quotient = (Poly *)poly_copy(arena, poly);
    for (PolyTerm *term = quotient->terms; term < quotient->terms + quotient->count; term++) {
        term->factor /= by->factor;
        for (unsigned i = 0; i < term_degree(by); i++)
            if (!take_symbol(term, by->symbols[i]))
                return NULL;
    }
    return quotient;
}

/* ---- In one symbol ---- */

/* Gives the factor of each power of the symbol, and returns the highest power. */
static unsigned split(Arena *arena, const Poly *poly, SymbolId symbol,
                      Poly *factors[POLY_MAX_DEGREE + 1])
{
    unsigned highest = 0;
    factors[0] = poly_new(arena, poly->count);
    for (size_t i = 0; i < poly->count; i++) {
        PolyTerm term = poly->terms[i];
        unsigned power = 0;
        while (take_symbol(&term, symbol))
            power++;
        while (highest < power)
            factors[++highest] = poly_new(arena, poly->count);
        factors[power]->terms[factors[power]->count++] = term;
    }
    return highest;
}

const Poly *poly_substitute(Arena *arena, const Poly *poly, SymbolId symbol, const Poly *value)
{
    Poly *factors[POLY_MAX_DEGREE + 1];
    if (!poly || poly_is_constant(poly))
        return poly;
    unsigned power = split(arena, poly, symbol, factors);
    const Poly *result = factors[power];
    while (power-- > 0)
        result = poly_add(arena, poly_multiply(arena, result, value), factors[power]);
    return result;
}

const Poly *poly_map(Arena *arena, const Poly *poly,
                     const Poly *(*value_of)(const void *context, SymbolId symbol),
                     const void *context)
{
    const Poly *sum = poly ? poly_new(arena, 0) : NULL;
    for (size_t i = 0; sum && i < poly->count; i++) {
        const Poly *product = poly_constant(arena, poly->terms[i].factor);
        for (unsigned k = 0; k < term_degree(&poly->terms[i]); k++)
            product = poly_multiply(arena, product, value_of(context, poly->terms[i].symbols[k]));
        sum = poly_add(arena, sum, product);
    }
    return sum;
}

const Poly *poly_sum(Arena *arena, const Poly *poly, SymbolId symbol, const Poly *count)
{
    /* Faulhaber's: row p has the factors of n^1 to n^5 in the sum of k^p for k below n. */
    static const double sums[][5] = {
        { 1 },
        { -1.0 / 2, 1.0 / 2 },
        { 1.0 / 6, -1.0 / 2, 1.0 / 3 },
        { 0, 1.0 / 4, -1.0 / 2, 1.0 / 4 },
        { -1.0 / 30, 0, 1.0 / 3, -1.0 / 2, 1.0 / 5 },
    };
    Poly *factors[POLY_MAX_DEGREE + 1];
    if (!poly || poly->count == 0)
        return poly;
    const unsigned highest = split(arena, poly, symbol, factors);
    const Poly *result = highest < G_N_ELEMENTS(sums) ? poly_new(arena, 0) : NULL;
    for (unsigned power = 0; result && power <= highest; power++) {
        const Poly *sum = poly_new(arena, 0);
        for (unsigned i = power + 1; i-- > 0;)
            sum = poly_multiply(arena, poly_offset(arena, sum, sums[power][i]), count);
        result = poly_add(arena, result, poly_multiply(arena, factors[power], sum));
    }
    return result;
}

const Poly *poly_slope(Arena *arena, const Poly *poly, SymbolId symbol)
{
    Poly *factors[POLY_MAX_DEGREE + 1];
    const unsigned highest = poly ? split(arena, poly, symbol, factors) : POLY_MAX_DEGREE;
    if (highest > 1)
        return NULL;
    return highest == 1 ? factors[1] : poly_new(arena, 0);
}

/* ---- Questions ---- */

bool poly_equal(const Poly *a, const Poly *b)
{
    if (!a || !b || a->count != b->count)
        return false;
    for (size_t i = 0; a != b && i < a->count; i++)
        if (a->terms[i].factor != b->terms[i].factor || compare_terms(&a->terms[i], &b->terms[i]))
            return false;
    return true;
}

bool poly_is_constant(const Poly *poly)
{
    return poly && (poly->count == 0 || poly->terms[poly->count - 1].symbols[0] == 0);
}

double poly_constant_part(const Poly *poly)
{
    return poly && poly->count > 0 && poly->terms[0].symbols[0] == 0 ? poly->terms[0].factor : 0;
}

unsigned poly_degree(const Poly *poly)
{
    unsigned degree = 0;
    for (size_t i = 0; poly && i < poly->count; i++)
        degree = MAX(degree, term_degree(&poly->terms[i]));
    return degree;
}

bool poly_varies_by_multiples(const Poly *poly, double divisor)
{
    for (size_t i = 0; poly && i < poly->count; i++)
        if (poly->terms[i].symbols[0] && fmod(poly->terms[i].factor, divisor) != 0)
            return false;
    return poly != NULL;
}

SymbolId poly_find(const Poly *poly, bool (*wanted)(const void *context, SymbolId symbol),
                   const void *context)
{
    for (size_t i = 0; poly && i < poly->count; i++)
        for (size_t k = 0; k < POLY_MAX_DEGREE && poly->terms[i].symbols[k]; k++)
            if (wanted(context, poly->terms[i].symbols[k]))
                return poly->terms[i].symbols[k];
    return 0;
}
