/* cachemodel/evictions.h - Caps for lines that others can evict, but only so often. */
#pragma once
#include "cachemodel/persistence.h"
#include "cachemodel/rivals.h"

/* `known` has, by phase_item(), the most misses per call that are known so far. Caps are added
 * where they say much more, and `known` is lowered to them. */
void evictions_cap(const Usage *usage, const Rivals *rivals, uint64_t *known, CapList *caps);
