/* pipemodel/reach.h - The timing states in which each node of the flow graph can start. */
#pragma once
#include "pipemodel/block.h"

typedef struct {
    GArray **states; /* by node: StateIds, ascending */
    GArray *starts;  /* of Outcome: how the call comes to node 0 */
    uint32_t stuck;  /* the node at which a budget ran out, or FLOW_NONE */
} Reach;

/* The result lives as long as the explorer's arena. */
Reach reach_states(Explorer *explorer, BlockTimer *timer);

/* Says whether an ascending array holds `state`, and where it is or would be. */
bool states_find(const GArray *states, StateId state, guint *index);
/* Replaces `states` by those that code which is not analyzed can leave on going to `node`. */
void reach_after_anything(Explorer *explorer, uint32_t node, GArray *states);
