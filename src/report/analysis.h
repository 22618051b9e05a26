/* report/analysis.h - The report of `analyze`. docs/analyze.md describes each part. */
#pragma once
#include "bound/bound.h"
#include "report/json.h"
#include "sched/finding.h"

typedef struct {
    const char *name;
    uint32_t address;
    const BoundResult *bound; /* bounded, or with gaps */
    const char *exception;    /* that it handles, or NULL */
    /* If not NULL, the entry is a stretch of this function, and only its BCET and WCET are its own.
     */
    const char *within;
} AnalyzedEntry;

typedef struct {
    const Image *image;
    const Target *target;
    const Isa *isa;
    const AnalyzedEntry *entries;
    size_t entry_count;
    const char *const *source_dirs; /* ends with NULL */
    bool all;                       /* the text leaves nothing out */
    uint64_t deadline;              /* cycles, for each entry; 0 if there is none */
    const Annotations *annotations;
} AnalysisReport;

void report_analysis_text(FILE *out, const AnalysisReport *report);
json_t *report_analysis_json(const AnalysisReport *report);
/* A graph for each entry, with each function drawn once and the worst path marked. For an entry
 * with no bound, the functions in which a fact is missing. */
void report_analysis_dot(FILE *out, const AnalysisReport *report);
void report_analysis_markdown(FILE *out, const AnalysisReport *report);
/* One for each entry: that it meets the deadline or, if there is none, that it has a bound. */
Findings analysis_findings(Arena *arena, const AnalysisReport *report);
