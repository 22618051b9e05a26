/* report/diff.h - The report of `diff`. docs/estimate.md describes it. */
#pragma once
#include <stdio.h>

#include "estimate/saved.h"
#include "report/format.h"

/* `changes` is an array of Change; those in which nothing differs are only counted. */
void report_diff(FILE *out, ReportFormat format, const GArray *changes);
/* "task: its WCET grew from 120 to 150 cycles (+25.0%)". */
const char *diff_growth_text(Arena *arena, const Change *change, CostKind kind);
