/* flow/explore/routines.h - What library routines compute, where their code does not show it to the
 * value analysis. The facts are in annotations/routines.ini, and each holds for exactly one piece
 * of code, whatever its name or address. Such a routine's time still comes from analyzing it. */
#pragma once
#include "cfg/cfg.h"

enum { ROUTINE_MAX_RESULTS = 2 };

/* Unless the second operand is 0, it leaves `op` of its operands in each result's register. */
typedef struct {
    Reg operands[2];
    struct {
        Reg reg;
        Op op;
    } results[ROUTINE_MAX_RESULTS];
    uint32_t result_count;
} Routine;

typedef struct Routines Routines;

Routines *routines_new(Arena *arena, const Isa *isa);
/* NULL if there is no fact about this code. */
const Routine *routines_find(Routines *routines, const CfgFunction *function);
/* Of its instructions and their places in it, but not of where its calls go. */
const char *routine_digest(Arena *arena, const CfgFunction *function);
