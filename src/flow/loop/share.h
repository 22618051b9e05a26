/* flow/loop/share.h - Inner loops that draw on one budget, by the potential method of amortized
 * analysis. A potential is a sum of the outer loop's variables that is never negative: the distance
 * to its exit, the room left in a buffer, the height of a stack. If it falls with each inner pass,
 * the inner passes of all the outer ones together are bounded by its start and by what is added to
 * it. */
#pragma once
#include "flow/loop/ranking.h"

/* From a pass that kept the invariant, and in which State.tally counted the inner back edges.
 * `ranking` has been checked, or is NULL. The outer loop has at most `passes` back edges. */
bool share_find(const Invariant *invariant, const Ranking *ranking, const State *header,
                const Pass *pass, uint64_t passes, LogShare *share);
/* The same for all that the passes run, which State.cost has weighed: a callee that copies what
 * the loop steps over costs in proportion to the step, whichever way it goes about it. */
LogWorkload share_find_workload(const Invariant *invariant, const Ranking *ranking,
                                const State *header, const Pass *pass, uint64_t passes);
