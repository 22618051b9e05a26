/* estimate/traffic.h - The cache lines that a function's code and data take.
 * Its data misses serve where the sizes are terms, and so estimate/nest has nothing to count. An
 * access that steps through memory misses whenever it comes to a new line, and one whose address is
 * not understood always does. Reuse by an outer loop is not seen, and conflicts only between arrays
 * that move in step at a known distance. */
#pragma once
#include "estimate/survey.h"
#include "target/target.h"

typedef struct {
    double *code_lines;   /* by block: its own, with a shared line counted for the first block */
    GArray *lines;        /* of its code, by block; `code_lines` says how many each has */
    double *data_misses;  /* by block, each time that it runs */
    double *entry_misses; /* by loop, each time that it is entered */
    double fixed_lines;   /* of the stack frame and of variables, which miss once */
} Traffic;

Traffic traffic_of(Arena *arena, const Survey *survey, const Target *target);
