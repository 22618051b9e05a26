/* smt/trail.h - One run with unknown inputs, which can be steered as it goes.
 * Every word has a value under the present choice of the unknowns, and that choice always meets
 * what has been required. Nothing is proven here: a "no" means only that no choice was found. */
#pragma once
#include "base/arena.h"
#include "isa/uop.h"

typedef struct Trail Trail;

typedef struct {
    uint32_t term;     /* 0 if it depends on no unknown */
    uint32_t constant; /* if so */
} TrailWord;

static inline TrailWord trail_constant(uint32_t word)
{
    return (TrailWord){ .constant = word };
}

Trail *trail_new(Arena *arena);
/* Of 1 to 32 bits, zero-extended. */
TrailWord trail_unknown(Trail *trail, uint32_t bits, uint32_t first_value);
TrailWord trail_apply(Trail *trail, Op op, TrailWord a, TrailWord b);
TrailWord trail_select(Trail *trail, TrailWord condition, TrailWord a, TrailWord b);
uint32_t trail_value(const Trail *trail, TrailWord word);

/* Requires from now on that the word keeps its value, and returns that. */
uint32_t trail_pin(Trail *trail, TrailWord word);
/* Tries to give the word this value, changing as few unknowns as it can, the latest first. */
bool trail_steer(Trail *trail, TrailWord word, uint32_t value);

typedef struct {
    uint64_t work;      /* in steps about as long as a simulated instruction */
    uint64_t questions; /* put to Z3 */
} TrailEffort;

TrailEffort trail_effort(const Trail *trail);
