/* support/structured.h - Path problems of random structured programs, whose optimum is known. */
#pragma once
#include "ilp/ilp.h"

typedef struct {
    uint32_t seed;
    uint32_t statements;  /* at the top level; each may hold more */
    uint32_t depth;       /* of branches and loops */
    uint32_t states;      /* timing states at each place */
    uint32_t most_trips;  /* of one loop */
    uint32_t outer_trips; /* of one loop around it all, or 0 for none */
} StructuredSpec;

typedef struct {
    IlpProblem problem;
    IlpLayout layout;
    uint64_t optimum; /* COUNT_UNBOUNDED if it is past 64 bits */
} Structured;

/* Blocks, branches and bounded loops, with first misses capped per entry of a loop. */
Structured structured_generate(Arena *arena, StructuredSpec spec);
