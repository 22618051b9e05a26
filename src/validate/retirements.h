/* validate/retirements.h - Runs the simulator in step with a `PC DELTA` log from RTL or a trace
 * port, to find where a target's model and the hardware part. */
#pragma once
#include "validate/hardware_runs.h"

typedef struct {
    uint64_t instructions, differing;
    uint64_t simulated, measured; /* cycles */
} RetiredTally;

typedef struct {
    uint64_t number; /* among those compared, from 1; 0 if there is no such instruction */
    uint32_t line;   /* of the log */
    uint32_t address;
    const char *text, *previous_text; /* disassembled */
    InsnClass timing_class;
    uint64_t simulated, measured; /* its cycles or, where the paths part, the two addresses */
} RetiredInsn;

typedef struct {
    const char *path;
    uint64_t logged; /* lines */
    RetiredTally total, classes[CLASS_COUNT];
    RetiredInsn first_difference;
    RetiredInsn parting; /* after which nothing was compared */
} RetiredComparison;

/* A stable word, for JSON. */
const char *insn_class_name(InsnClass timing_class);

/* The log may begin anywhere that the program comes to for the first time. Its calls of the entries
 * are added to `runs`, which names it. NULL after reporting bad input. */
const RetiredComparison *retirements_compare(Arena *arena, const SimConfig *config,
                                             HardwareRuns *runs, uint64_t max_cycles, Diag *diag);
/* A DIAG_CHECK_FAILED for the first difference, and for paths that part. */
void retirements_diagnose(const RetiredComparison *comparison, const Image *image,
                          const Target *target, Diag *diag);
