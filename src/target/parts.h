/* target/parts.h - The parts of target_load(), in the order in which they run.
 * Each returns false after reporting to the description's diagnostics. */
#pragma once
#include "target/fields.h"

bool target_read_caches(Target *target, const Description *description);
bool target_read_masters(Target *target, const Description *description);
/* The most that the masters delay one access to the region of `fields`. */
uint32_t target_contention(const Target *target, Fields *fields, const RegionTiming *timing);
bool target_read_regions(Target *target, const Description *description);
bool target_read_control(Target *target, const Description *description);
bool target_read_images(Target *target, Description *description);
/* Fills in what a cache takes by default from the memory behind it. */
void target_finish_caches(Target *target, const Description *description);
bool target_prefetches(const Description *description);
