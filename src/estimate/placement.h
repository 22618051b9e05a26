/* estimate/placement.h - Where objects are taken to lie before they are linked. */
#pragma once
#include "image/link.h"
#include "target/target.h"

/* Code and constants go to the start of the largest ROM, and variables to that of the largest RAM.
 * Where one of those is missing, variables follow the constants in the largest memory. */
LinkPlacement placement_assumed(const Target *target);
