/* estimate/placement.h - Where code and data are taken to lie when their addresses are not known.
 */
#pragma once
#include "image/link.h"
#include "target/target.h"

/* Code and constants go to the start of the largest ROM, and variables to that of the largest RAM.
 * Where one of those is missing, variables follow the constants in the largest memory. */
LinkPlacement placement_assumed(const Target *target);
/* The timing class of the region that the program's variables are in. */
uint32_t placement_data_class(const Image *image, const Target *target);
