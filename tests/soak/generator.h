/* soak/generator.h - Random C programs on which to try the analysis.
 * Each has a task() that ends for every input and keeps within its arrays, and a main() that calls
 * it on extreme and on random inputs. */
#pragma once
#include <stdint.h>

#include "base/arena.h"

enum { GENERATED_CALLS = 10 };

/* The same seed always gives the same program. */
const char *generate_program(Arena *arena, uint32_t seed);
