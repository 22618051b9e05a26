/* estimate/nest/unfold.h - Makes a nest of a function and its callees, given the values of terms.
 * A branch whose condition then is a constant goes that way; of any other, both arms are taken. */
#pragma once
#include "estimate/nest/nest.h"
#include "estimate/nest/sketch.h"
#include "target/target.h"

typedef struct {
    const Nest *nest;  /* NULL if a term is needed, or it is too large */
    const char *needs; /* that term */
    bool uses_values;  /* that were given for terms */
    bool forks;        /* it counts accesses that a branch may skip */
    bool wild;         /* a loop has an access to an unknown array, or calls unknown code */
} Unfolded;

/* The target has a data cache. */
Unfolded unfold(Arena *arena, const Sketch *sketch, const Evaluator *evaluator,
                const Target *target);
