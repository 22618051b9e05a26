/* smt/formula.h - Expressions over 32-bit words, and whether one can be other than 0.
 * Constants are folded and equal expressions are equal Words, so building is cheap, and the solver
 * sees only what a question depends on. Products and quotients of two unknowns are left unknown. */
#pragma once
#include "base/arena.h"
#include "isa/uop.h"

typedef struct Formula Formula;
typedef uint32_t Word;

/* The constants 0 and 1. */
enum { WORD_FALSE, WORD_TRUE };

Formula *formula_new(Arena *arena);
uint32_t formula_size(const Formula *formula);

Word formula_constant(Formula *formula, uint32_t value);
Word formula_unknown(Formula *formula);
Word formula_apply(Formula *formula, Op op, Word a, Word b);
/* `a` unless `condition` is 0, and then `b`. */
Word formula_select(Formula *formula, Word condition, Word a, Word b);

/* Writes a word as the result plus `*offset`. The result is WORD_FALSE for a constant. */
Word formula_base(const Formula *formula, Word word, uint32_t *offset);

/* True only if the word is 0 for all values of the unknowns. It takes no more than `*steps` of
 * the solver's own steps, and lowers that by what it took. */
bool formula_is_never(Formula *formula, Word word, uint32_t *steps);
