/* report/validation.h - The report of `validate`. docs/validate.md describes each part. */
#pragma once
#include "report/json.h"
#include "search/search.h"
#include "validate/gap.h"
#include "validate/retirements.h"
#include "validate/tighten.h"

/* What was found of an entry beyond its runs. Each may be NULL. */
typedef struct {
    const SearchResult *search;
    const Tightening *tightening;
    const GapAccount *gap;
} EntryFindings;

typedef struct {
    const Image *image;
    const Target *target;
    const Isa *isa;
    const ValidatedEntry *entries;
    const EntryFindings *findings; /* for each of them */
    size_t entry_count;
    const HardwareRuns *const *hardware;
    size_t hardware_count;
    const RetiredComparison *retirements; /* may be NULL */
    const char *const *source_dirs;       /* ends with NULL */
    bool all;                             /* the text leaves nothing out */
} ValidationReport;

void report_validation_text(FILE *out, const ValidationReport *report);
json_t *report_validation_json(const ValidationReport *report);
