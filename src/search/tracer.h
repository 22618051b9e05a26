/* search/tracer.h - Follows one run instruction by instruction, to see what it reads before writing
 * and what it does with that. */
#pragma once
#include "search/space.h"

typedef struct Tracer Tracer;

typedef struct {
    uint64_t instructions;
    bool sensitive; /* an input decided a branch, an address or a latency */
    /* It followed a null pointer, or an input sent a store into the code or a stack frame. No
     * program means to do that, and the analysis assumes that none does the last two. */
    bool stray;
} Traced;

Tracer *tracer_new(Arena *arena, const SimConfig *config, InputSpace *space);
/* `genome` has all the space's objects. Only with `learn` is the space changed. */
Traced tracer_run(Tracer *tracer, const uint8_t *genome, uint64_t max_cycles, bool learn);
