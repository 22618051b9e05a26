/* target/parts.h - The parts of target_load(), in the order in which they run.
 * Each returns false after reporting to the description's diagnostics. */
#pragma once
#include "target/fields.h"

bool target_read_caches(Target *target, const Description *description);
bool target_read_regions(Target *target, const Description *description);
/* Fills in what a cache takes by default from the memory behind it. */
void target_finish_caches(Target *target, const Description *description);
