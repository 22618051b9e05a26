/* bound/worst.h - Turns the solution behind a WCET into a path, and shares out its cycles. */
#pragma once
#include "bound/bound.h"
#include "bound/extreme.h"

BoundPath worst_path(Arena *arena, const Ipet *ipet, const Extreme *worst);
