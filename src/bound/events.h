/* bound/events.h - Bounds on the misses of each cache, and on write-backs. */
#pragma once
#include "bound/bound.h"
#include "ilp/ipet.h"

const BoundEvents *events_bound(Arena *arena, const Target *target, const Ipet *ipet,
                                const BoundPath *worst, size_t *count);
