/* report/gaps.h - Why an entry has no bound: each missing fact, and how to state it. */
#pragma once
#include "bound/bound.h"
#include "image/source_text.h"
#include "report/table.h"

/* "task (task.c:12) > send". */
const char *gap_path_text(Arena *arena, const Image *image, const FlowGap *gap);
void report_gaps_text(FILE *out, const Image *image, SourceText *sources, const BoundResult *bound);
Table *report_gaps_table(Arena *arena, const Image *image, const BoundResult *bound);
/* Adds a DIAG_NO_BOUND for each, with its annotation for a remedy. */
void report_gaps_as_diagnostics(Diag *diag, const Image *image, const BoundResult *bound);
/* An array. */
json_t *report_gaps_json(const Image *image, const BoundResult *bound);
