/* flow/domain/term.h - Symbolic values: a constant plus a sum of multiples of atoms, modulo 2^32.
 * An atom names one unknown word and never changes its meaning, so a register and the cell it was
 * loaded from hold the same Value, and what a branch reveals of one holds for the other. Sums and
 * operations are interned: equal terms are equal pointers. */
#pragma once
#include "base/arena.h"
#include "image/image.h"
#include "range/range.h"

typedef struct Term Term;

typedef struct {
    Term *term; /* NULL for a constant */
    uint32_t offset;
} Value;

typedef struct {
    uint32_t count;
    uint32_t words[]; /* ascending */
} WordSet;

typedef enum {
    TERM_SUM,
    TERM_INPUT,     /* an atom of which only its range is known */
    TERM_JOIN,      /* an atom that came from one of its operands, whichever path was taken */
    TERM_OPERATION, /* an atom that is `op` of its operands */
    TERM_TABLE,     /* an atom read from constant memory at its first operand */
} TermKind;

/* All but the last two pass from an atom to the sums that hold it. */
enum {
    TERM_STACK_BASE = 1, /* is sp at the root's entry */
    TERM_FROM_STACK = 2, /* may be, or be part of, an address on the stack */
    TERM_PROBE = 4,      /* stands for a loop variable, so must not be folded to a constant */
    TERM_LISTED = 8,     /* its values can be listed better than by its range */
    TERM_ROUNDED = 16,   /* is its first operand with low bits cleared or shifted out */
    TERM_WATCHED = 32,   /* a branch has depended on it */
    TERM_TRACED = 64,    /* the joins that it came from have been noted */
};

enum { TERM_MAX_ATOMS = 4 };

struct Term {
    uint32_t id; /* rises with time */
    uint8_t kind, op, count, flags;
    Range range;        /* holds wherever the term occurs */
    uint32_t tested_at; /* with TERM_WATCHED: the address of the latest such branch */
    uint64_t support;   /* one of 64 bits for each atom that its range may depend on */
    union {
        struct {
            Term *atoms[TERM_MAX_ATOMS];
            uint32_t factors[TERM_MAX_ATOMS];
        };
        struct {
            Value operands[2];
            const WordSet *choices; /* all that it can be, or NULL */
            uint64_t origin;        /* the Location that it was read from or joined in, or 0 */
        };
    };
};

/* A Value spelt out, with room for the difference of any two. Atoms are oldest first. */
typedef struct {
    uint32_t count, constant;
    Term *atoms[2 * TERM_MAX_ATOMS];
    uint32_t factors[2 * TERM_MAX_ATOMS];
} Linear;

typedef struct Terms Terms;

Terms *terms_new(Arena *arena, const Image *image);
const Image *terms_image(const Terms *terms);
Arena *terms_arena(const Terms *terms);
/* The id that the next term will get. */
uint32_t terms_clock(const Terms *terms);

Value term_input(Terms *terms, Range range, uint8_t flags);
/* The latest atom of this meaning, or NULL. */
Term *term_find(const Terms *terms, TermKind kind, Op op, Value a, Value b);
/* A new atom. An operation or a table read takes the place of an earlier one of its meaning. */
Term *term_define(Terms *terms, TermKind kind, Op op, Value a, Value b, Range range, uint8_t flags);

Linear linear_of(Value value);
/* sum += factor * other. False, with `sum` unchanged, if that has too many atoms. */
bool linear_add(Linear *sum, const Linear *other, uint32_t factor);
void linear_scale(Linear *sum, uint32_t factor);
Linear linear_difference(Value a, Value b);
bool linear_equal(const Linear *a, const Linear *b);
uint32_t linear_factor_of(const Linear *sum, const Term *atom);
void linear_remove(Linear *sum, uint32_t index);
/* The greatest common divisor of `seed` and the factors, all read as signed. */
uint32_t linear_content(const Linear *sum, uint32_t seed);
/* Divides the factors and the constant, read as signed, by a divisor of them all. */
void linear_divide(Linear *sum, uint32_t divisor);
/* False if it has more than TERM_MAX_ATOMS. */
bool linear_intern(Terms *terms, const Linear *sum, Value *value);

static inline Value value_constant(uint32_t word)
{
    return (Value){ NULL, word };
}

static inline Value value_plus(Value value, uint32_t offset)
{
    return (Value){ value.term, value.offset + offset };
}

static inline bool value_equal(Value a, Value b)
{
    return a.term == b.term && a.offset == b.offset;
}

static inline uint8_t value_flags(Value value)
{
    return value.term ? value.term->flags : 0;
}
