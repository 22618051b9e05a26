/* ilp/longest.h - Longest paths from the source. Edges must be sorted by `from`. */
#pragma once
#include "cert/cert.h"

#define LONGEST_NO_EDGE UINT32_MAX

/* By node, and then the number of edges: where the node's edges start. */
uint32_t *longest_first_edges(Arena *arena, const IlpProblem *problem);

/* By node: the edge that reaches it in a tree of paths that are long but go round no cycle. */
const uint32_t *longest_tree(Arena *arena, const IlpProblem *problem);

/* Sets the potentials that prove the lowest bound for the certificate's multipliers: the longest
 * paths by reduced gain. False if a cycle gains, so that there are none. */
bool longest_potentials(const IlpProblem *problem, Certificate *certificate);
