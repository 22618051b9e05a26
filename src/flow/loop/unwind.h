/* flow/loop/unwind.h - Bounds a short loop bit by bit, where ranges and induction cannot.
 * Soft float shifts a mantissa until its top bit is set, and long division counts down the
 * difference of two leading-zero counts. The code from the start of the function, or of a caller,
 * becomes one formula, and the solver shows that the loop cannot go round once more (Biere et al.,
 * "Symbolic model checking without BDDs"). The start state is any at all, so a proof is reused. */
#pragma once
#include "flow/explore/explorer.h"

/* The most back edges of one entry into the frame's loop, or COUNT_UNBOUNDED. */
uint64_t unwind_prove(Explorer *x, const Frame *frame, const CfgLoop *loop);
/* The same, from earlier proofs alone. */
uint64_t unwind_recall(Explorer *x, const Frame *frame, const CfgLoop *loop);
