/* cachemodel/balance.h - Caps that follow from what goes into a table having to come out of it. */
#pragma once
#include "cachemodel/walk.h"

/* A line is written back only if it was dirty at the start or has been made so since. */
void balance_write_backs(const Usage *usage, const ProbeCounts *counts, CapList *caps);
/* A two-bit counter is wrong about a taken branch only in one of its two lower values. It comes
 * back to those once for each branch that is not taken; and the other way round. */
void balance_counters(const Usage *usage, const ProbeCounts *counts, CapList *caps);
