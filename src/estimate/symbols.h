/* estimate/symbols.h - What the symbols of an estimate's polynomials stand for. */
#pragma once
#include "estimate/poly.h"
#include "image/variables.h"
#include "isa/uop.h"

typedef enum {
    TERM_OPAQUE, /* a value of which nothing is known, unless it has a definition */
    TERM_SMALL,  /* one from 0 to `most`, such as a remainder */
    TERM_PASS,   /* counts a loop's passes from 0 */
    /* Formulas are written in these, which have names. */
    TERM_ARGUMENT,
    TERM_VARIABLE,
    TERM_LOOP,   /* how often a loop repeats */
    TERM_CYCLES, /* of code that is not known, or whose formula is too long to repeat */
} TermKind;

/* What a term is taken to be where one number is needed, as for ranking and comparing. */
enum { TERM_NOMINAL = 16 };

typedef struct {
    TermKind kind;
    const char *name;
    double nominal, most;
    const Poly *definition; /* needed only while its function is being estimated */
    /* Of an argument, and of what is read through one. */
    uint32_t function;
    const char *function_name;
    unsigned place;       /* of an argument, as estimate/arguments.h numbers them */
    const DataType *type; /* may be NULL */

    SymbolId alias; /* of one read of a variable: the variable */
    bool stored;    /* of that: the function stores to it too */
    bool carried;   /* it is a value at a loop's head, which may yet get a definition */
    /* An opaque one may be the lesser or the greater of two. They last as a definition does. */
    const Poly *choices[2];
    bool is_lesser;
} Term;

typedef struct {
    const char *name; /* "n", "memcpy:n" or "loop@list.c:27" */
    double value;
    const char *place; /* a variable whose address is the value, or NULL */
    bool used;         /* set once some term has that name */
} TermValue;

typedef struct Symbols Symbols;

Symbols *symbols_new(Arena *arena, TermValue *values, size_t count);
SymbolId symbols_add(Symbols *symbols, Term term);
/* Valid until the next is added. */
Term *symbols_at(const Symbols *symbols, SymbolId id);
/* Ids rise, so those added from now on are at least this. */
SymbolId symbols_next(const Symbols *symbols);
/* The last value given for that name, or NULL. */
const TermValue *symbols_given(const Symbols *symbols, const char *name);
/* The one symbol of that name, or the value given for it. Copies the name. */
const Poly *symbols_named(Symbols *symbols, Arena *arena, Term term);

/* Whether it may differ from pass to pass of that loop in a way that is not known. */
bool symbols_vary(const Symbols *symbols, const Poly *poly, SymbolId pass);

/* With each symbol that has a definition replaced by it. */
const Poly *symbols_expand(const Symbols *symbols, Arena *arena, const Poly *poly);
/* The same, with one symbol for all reads of a variable that the function does not store to. */
const Poly *symbols_unalias(const Symbols *symbols, Arena *arena, const Poly *poly);
/* The same for every variable, and with each TERM_SMALL at the end of its range that makes the
 * result largest or smallest. NULL if something opaque is left. */
const Poly *symbols_settle(const Symbols *symbols, Arena *arena, const Poly *poly, bool largest);
/* With the values given for arguments, as they are named in a formula of that function. */
const Poly *symbols_apply(const Symbols *symbols, Arena *arena, const Poly *poly,
                          uint32_t function);

double symbols_nominal(const Symbols *symbols, const Poly *poly);
/* An argument of another function is "memcpy:n". */
const char *symbols_name(const Symbols *symbols, Arena *arena, SymbolId id, uint32_t function);
/* "14 + 9*n + 2.5*n^2". Factors are rounded up, or down, to two decimals. */
const char *symbols_text(const Symbols *symbols, Arena *arena, const Poly *poly, uint32_t function,
                         bool round_up);
