/* report/run_logs.h - Files with a line for each instruction or access of a run.
 * Each observes `sim` from now on, and stops the run if a write fails. */
#pragma once
#include <stdio.h>

#include "sim/sim.h"

/* "PC DELTA": eight hex digits, and the cycles since the line before; 0 on the first. */
void run_log_retirements(Arena *arena, Sim *sim, FILE *out);
/* Dinero's extended din, of the executed path: "i 10080 4", "r 20000000 2". */
void run_log_din(Arena *arena, Sim *sim, FILE *out);
