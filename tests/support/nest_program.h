/* support/nest_program.h - Random C programs of nested loops, each with a true loopbound pragma.
 * They are made to be hard to match with the binary: loops share headers, leave early, restart,
 * vanish by unrolling, get inlined, and hold loops that only macros and the compiler know of. */
#pragma once
#include "base/arena.h"

const char *nest_program(Arena *arena, guint32 seed, int function_count);
