/* estimate/nest/sketch.h - What is kept of a function's survey, so that it can be unfolded later
 * with the arguments of each call. Its polynomials are expanded. */
#pragma once
#include "estimate/survey.h"

typedef struct Sketch Sketch;
struct Sketch {
    const CfgFunction *cfg;
    SymbolId sp;
    const SurveyedBlock *blocks;
    const SurveyedLoop *loops;
    const Remainder *remainders;
    size_t remainder_count;

    /* For the caller to fill in. */
    const Poly **stated_repeats; /* by loop: the most, from a survey, an annotation or a term */
    const Sketch **callees;      /* by block; NULL where none is known */
    double *cycles;              /* by block, while the caches hit */
    uint32_t miss_cycles;        /* that a data miss adds */
};

Sketch *sketch_new(Arena *arena, const Survey *survey);
