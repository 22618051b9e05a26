/* estimate/values.h - Runs instructions on polynomials in place of numbers.
 * Unlike src/flow this proves nothing: it takes it that sums do not wrap, that a store through a
 * pointer changes no counter, and that callees keep to the calling convention. */
#pragma once
#include "estimate/symbols.h"
#include "image/image.h"
#include "isa/isa.h"

enum { SIGN_NEGATIVE = 1, SIGN_ZERO = 2, SIGN_POSITIVE = 4, SIGN_ANY = 7 };

/* A number or, with `signs`, the truth of "`poly` has one of these signs". */
typedef struct {
    const Poly *poly; /* NULL if it is not known */
    uint8_t signs;
} Quantity;

/* Whether a Quantity with these signs is true, or not 0, where its polynomial has this value. */
static inline bool quantity_holds(uint8_t signs, double value)
{
    return signs ? signs & (value < 0 ? SIGN_NEGATIVE : SIGN_ZERO << (value > 0)) : value != 0;
}

/* A place on the stack, or at a fixed address. */
typedef struct {
    bool on_stack;
    uint8_t bytes;
    uint32_t address; /* or the offset from sp at the function's entry */
    const Poly *value;
} Slot;

enum { MAX_SLOTS = 64 };

typedef struct {
    Quantity registers[REG_ARCH_COUNT];
    Slot slots[MAX_SLOTS];
    size_t slot_count;
    Quantity held; /* on the way here, the latest branch's condition or its opposite */
} Values;

typedef struct {
    const Poly *dividend, *remainder;
    double divisor;
} Remainder;

/* For one function. */
typedef struct {
    Arena *arena;
    const Image *image;
    const Isa *isa;
    Symbols *symbols;
    SymbolId sp;        /* at the entry */
    GArray *reads;      /* the symbols that estimate/variables.h has given */
    GHashTable *stored; /* the variables that it has seen a store to */
    GArray *remainders; /* that have been given symbols */
} Evaluator;

/* What an instruction does besides changing values. */
typedef struct {
    Quantity condition; /* under which it transfers control, or is not skipped */
    const Poly *target; /* of a jump through a register */
} Effect;

Evaluator evaluator_new(Arena *arena, const Image *image, const Isa *isa, Symbols *symbols);
const Poly *evaluator_opaque(const Evaluator *evaluator);
/* False unless the address is fixed or at a fixed place on the stack. */
bool evaluator_slot(const Evaluator *evaluator, const Poly *address, Slot *slot);
/* With its constant as a signed 32-bit word. NULL if it has grown too large to be a count. */
const Poly *evaluator_word(const Evaluator *evaluator, const Poly *poly);

/* `addresses` gets one for each of its loads and stores. A transfer that may be skipped leaves the
 * values as they are for the instruction after it. */
Effect values_step(const Evaluator *evaluator, Values *values, const Insn *insn,
                   const Poly **addresses);
/* Keeps what both agree on, and what is the lesser or the greater of two values. */
void values_join(const Evaluator *evaluator, Values *values, const Values *other);
/* Forgets what a call at `address` may change. */
void values_call(const Evaluator *evaluator, Values *values, uint32_t address, RegSet changed);
/* Whether it stores to the slot by a register that holds a place on the stack, or may by sp. */
bool values_may_store(const Evaluator *evaluator, const Values *values, const Insn *insn,
                      const Slot *slot);
/* NULL if there is none. */
Slot *values_slot(Values *values, const Slot *place);
