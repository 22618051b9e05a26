#include "estimate/symbols.h"

#include <math.h>
#include <string.h>

struct Symbols {
    Arena *arena;
    GArray *terms;
    GHashTable *by_name;
    TermValue *values;
    size_t value_count;
};

Symbols *symbols_new(Arena *arena, TermValue *values, size_t count)
{
    Symbols *symbols = ARENA_NEW(arena, Symbols, 1);
    *symbols = (Symbols){ arena, arena_array(arena, sizeof(Term)),
                          arena_hash_table(arena, g_str_hash, g_str_equal), values, count };
    symbols_add(symbols, (Term){ 0 });
    return symbols;
}

SymbolId symbols_add(Symbols *symbols, Term term)
{
    term.nominal = term.nominal != 0 ? term.nominal : TERM_NOMINAL;
    return g_array_append_val(symbols->terms, term)->len - 1;
}

Term *symbols_at(const Symbols *symbols, SymbolId id)
{
    return &g_array_index(symbols->terms, Term, id);
}

SymbolId symbols_next(const Symbols *symbols)
{
    return symbols->terms->len;
}

const TermValue *symbols_given(const Symbols *symbols, const char *name)
{
    const TermValue *found = NULL;
    for (TermValue *value = symbols->values; value < symbols->values + symbols->value_count;
         value++)
        if (strcmp(value->name, name) == 0) {
            value->used = true;
            found = value;
        }
    return found;
}

const Poly *symbols_named(Symbols *symbols, Arena *arena, Term term)
{
    const TermValue *given = term.kind == TERM_VARIABLE ? NULL : symbols_given(symbols, term.name);
    const char *key = term.function_name
                          ? arena_printf(arena, "%s:%s", term.function_name, term.name)
                          : term.name;
    /* A variable is in many values that no formula rests on, so it gets its value last. */
    if (given)
        return poly_constant(arena, given->value);
    SymbolId id = GPOINTER_TO_UINT(g_hash_table_lookup(symbols->by_name, key));
    if (!id) {
        term.name = arena_strdup(symbols->arena, term.name);
        id = symbols_add(symbols, term);
        g_hash_table_insert(symbols->by_name, arena_strdup(symbols->arena, key),
                            GUINT_TO_POINTER(id));
    }
    return poly_symbol(arena, id);
}

/* ---- Substitution ---- */

static bool is_defined(const void *symbols, SymbolId id)
{
    return symbols_at(symbols, id)->definition != NULL;
}

static bool is_opaque(const void *symbols, SymbolId id)
{
    return symbols_at(symbols, id)->kind == TERM_OPAQUE;
}

const Poly *symbols_expand(const Symbols *symbols, Arena *arena, const Poly *poly)
{
    for (SymbolId id = 0; (id = poly_find(poly, is_defined, symbols)) != 0;)
        poly = poly_substitute(arena, poly, id, symbols_at(symbols, id)->definition);
    return poly;
}

typedef struct {
    const Symbols *symbols;
    SymbolId pass;
} Inside;

static bool is_made_inside(const void *context, SymbolId id)
{
    const Inside *inside = context;
    const Term *term = symbols_at(inside->symbols, id);
    return id >= inside->pass && (term->kind < TERM_ARGUMENT || term->stored);
}

/* A choice is as steady as what it chooses from. */
static bool varies(const void *context, SymbolId id)
{
    const Inside *inside = context;
    const Term *term = symbols_at(inside->symbols, id);
    if (id > inside->pass && term->choices[0]) {
        g_autoptr(Arena) arena = arena_new();
        const Poly *first = symbols_expand(inside->symbols, arena, term->choices[0]);
        const Poly *second = symbols_expand(inside->symbols, arena, term->choices[1]);
        return !first || !second || poly_find(first, is_made_inside, inside) ||
               poly_find(second, is_made_inside, inside);
    }
    return id > inside->pass && is_made_inside(context, id);
}

bool symbols_vary(const Symbols *symbols, const Poly *poly, SymbolId pass)
{
    return poly_find(poly, varies, &(Inside){ symbols, pass }) != 0;
}

static bool is_alias(const void *symbols, SymbolId id)
{
    return symbols_at(symbols, id)->alias != 0;
}

static bool is_steady_alias(const void *symbols, SymbolId id)
{
    return is_alias(symbols, id) && !symbols_at(symbols, id)->stored;
}

static const Poly *resolved(const Symbols *symbols, Arena *arena, const Poly *poly,
                            bool (*wanted)(const void *, SymbolId))
{
    poly = symbols_expand(symbols, arena, poly);
    for (SymbolId id = 0; (id = poly_find(poly, wanted, symbols)) != 0;)
        poly = poly_substitute(arena, poly, id, poly_symbol(arena, symbols_at(symbols, id)->alias));
    return poly;
}

const Poly *symbols_unalias(const Symbols *symbols, Arena *arena, const Poly *poly)
{
    return resolved(symbols, arena, poly, is_steady_alias);
}

static bool is_small(const void *symbols, SymbolId id)
{
    return symbols_at(symbols, id)->kind == TERM_SMALL;
}

const Poly *symbols_settle(const Symbols *symbols, Arena *arena, const Poly *poly, bool largest)
{
    poly = resolved(symbols, arena, poly, is_alias);
    if (poly_find(poly, is_opaque, symbols))
        return NULL;
    for (SymbolId id = 0; (id = poly_find(poly, is_small, symbols)) != 0;) {
        const Poly *most = poly_constant(arena, symbols_at(symbols, id)->most);
        const Poly *at_most = poly_substitute(arena, poly, id, most);
        const Poly *at_zero = poly_substitute(arena, poly, id, poly_constant(arena, 0));
        const bool rises = symbols_nominal(symbols, at_most) > symbols_nominal(symbols, at_zero);
        poly = rises == largest ? at_most : at_zero;
    }
    return poly;
}

const Poly *symbols_apply(const Symbols *symbols, Arena *arena, const Poly *poly, uint32_t function)
{
    const Poly *result = poly;
    for (size_t i = 0; poly && symbols->value_count > 0 && i < poly->count; i++) {
        for (size_t k = 0; k < POLY_MAX_DEGREE && poly->terms[i].symbols[k]; k++) {
            const SymbolId id = poly->terms[i].symbols[k];
            const TermValue *given =
                symbols_given(symbols, symbols_name(symbols, arena, id, UINT32_MAX));
            const TermValue *plain =
                symbols_given(symbols, symbols_name(symbols, arena, id, function));
            if (given || plain)
                result = poly_substitute(arena, result, id,
                                         poly_constant(arena, (given ? given : plain)->value));
        }
    }
    return result;
}

double symbols_nominal(const Symbols *symbols, const Poly *poly)
{
    double sum = 0;
    for (size_t i = 0; poly && i < poly->count; i++) {
        double product = poly->terms[i].factor;
        for (size_t k = 0; k < POLY_MAX_DEGREE && poly->terms[i].symbols[k]; k++)
            product *= symbols_at(symbols, poly->terms[i].symbols[k])->nominal;
        sum += product;
    }
    return sum;
}

/* ---- Text ---- */

const char *symbols_name(const Symbols *symbols, Arena *arena, SymbolId id, uint32_t function)
{
    const Term *term = symbols_at(symbols, id);
    if (term->function_name && term->function != function)
        return arena_printf(arena, "%s:%s", term->function_name, term->name);
    return term->name ? term->name : "?";
}

static double rounded(double value, double unit, bool up)
{
    const double noise = 1e-7;
    return (up ? ceil(value / unit - noise) : floor(value / unit + noise)) * unit;
}

static const char *product_text(const Symbols *symbols, Arena *arena, const PolyTerm *term,
                                uint32_t function)
{
    const char *text = "";
    for (size_t k = 0, power = 1; k < POLY_MAX_DEGREE && term->symbols[k]; k += power) {
        for (power = 1;
             k + power < POLY_MAX_DEGREE && term->symbols[k + power] == term->symbols[k];)
            power++;
        text =
            arena_printf(arena, "*%s%s%s", symbols_name(symbols, arena, term->symbols[k], function),
                         power > 1 ? arena_printf(arena, "^%zu", power) : "", text);
    }
    return text;
}

const char *symbols_text(const Symbols *symbols, Arena *arena, const Poly *poly, uint32_t function,
                         bool round_up)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < poly->count; i++) {
        /* "n - 1" reads better than "-1 + n". */
        const PolyTerm *term = &poly->terms[(i + (poly_constant_part(poly) < 0)) % poly->count];
        const char *product = product_text(symbols, arena, term, function);
        const double factor = rounded(term->factor, *product ? 0.01 : 1, round_up);
        if (factor == 0)
            continue;
        if (text->len > 0)
            g_string_append(text, factor < 0 ? " - " : " + ");
        else if (factor < 0)
            g_string_append_c(text, '-');
        if (fabs(factor) == 1 && *product)
            g_string_append(text, product + 1);
        else
            g_string_append_printf(text, "%.15g%s", fabs(factor), product);
    }
    return arena_strdup(arena, text->len > 0 ? text->str : "0");
}
