/* flow/loop/patterns.h - Loops that end for a reason that no linear ranking function expresses:
 * an index that goes round a ring until it meets another, and Euclid's algorithm. */
#pragma once
#include "flow/loop/invariant.h"

/* One pass from a header state that is known to cover them all, with its branches' decisions. */
typedef struct {
    const Invariant *invariant;
    const State *header;
    const States *back;
    uint32_t clock; /* atoms older than this are the same in every pass */
} PatternPass;

/* The most back edges, or COUNT_UNBOUNDED. */
uint64_t patterns_bound(const PatternPass *pass);
