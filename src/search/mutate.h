/* search/mutate.h - Small random changes to a genome, which keep each cell in its range.
 * The slowest input of a loop mostly treats all elements alike or in order, so many of the changes
 * are to a whole series: fill it, make it a ramp, sort it, or repeat some of its elements. */
#pragma once
#include "search/space.h"

void mutate(const InputSpace *space, GRand *random, uint8_t *genome);
/* Takes one object, or a part of one, from `other`. */
void mutate_cross(const InputSpace *space, GRand *random, uint8_t *genome, const uint8_t *other);

typedef enum {
    FILL_ZERO,
    FILL_ONE,
    FILL_LEAST,
    FILL_MOST,
    FILL_FALLING,
    FILL_RISING,
    FILL_RANDOM,
    FILL_COUNT,
} Fill;

/* Sets every number, and leaves the pointers alone. */
void mutate_fill(const InputSpace *space, GRand *random, uint8_t *genome, Fill fill);
