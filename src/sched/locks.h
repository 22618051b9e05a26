/* sched/locks.h - Where in its code a task keeps the kernel from switching to another.
 * The locks of common kernels are known by their names, and may nest. */
#pragma once
#include "flow/flow.h"

/* The roles, as in span/stretch.h, of the stretches in which the scheduler may be locked. One whose
 * end is not seen lasts until the job's. NULL if it is never locked. */
const uint8_t *locks_roles(Arena *arena, const FlowResult *flow, const Image *image);
