/* report/analysis_tables.h - What the text and the JSON of `analyze` share. */
#pragma once
#include "report/analysis.h"
#include "report/table.h"
#include "target/target.h"

/* All but the first are of a bounded entry. Copies of a loop or a function share one row, and the
 * row with the most cycles on the worst path comes first. */
Table *analysis_annotation_table(Arena *arena, const BoundResult *bound);
Table *analysis_function_table(Arena *arena, const Image *image, const BoundResult *bound);
Table *analysis_loop_table(Arena *arena, const Image *image, const BoundResult *bound);
Table *analysis_recursion_table(Arena *arena, const Image *image, const BoundResult *bound);
Table *analysis_stack_table(Arena *arena, const Image *image, const BoundResult *bound);
Table *analysis_left_out_table(Arena *arena, const Image *image, const BoundResult *bound);
Table *analysis_event_table(Arena *arena, const BoundResult *bound);

typedef struct {
    Evidence level;
    const char *text;
} AnalysisEvidence;

/* The target's evidence, weakened if the entry has an instruction that it does not cover. */
AnalysisEvidence analysis_evidence(Arena *arena, const AnalysisReport *report,
                                   const BoundResult *bound);
/* The bounded entry whose evidence is weakest, or NULL if none is bounded. */
const BoundResult *analysis_least_evident(const AnalysisReport *report);
/* Sentences, each once, with the entries that rest on it unless all do. */
const GPtrArray *analysis_assumptions(Arena *arena, const AnalysisReport *report);
json_t *analysis_assumptions_json(const FlowAssumption *assumptions, size_t count);
/* A row for each entry. */
Table *analysis_summary_table(Arena *arena, const AnalysisReport *report);
