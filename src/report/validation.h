/* report/validation.h - The report of `validate`. docs/validate.md describes each part. */
#pragma once
#include "report/json.h"
#include "validate/validate.h"

typedef struct {
    const Image *image;
    const Target *target;
    const ValidatedEntry *entries;
    size_t entry_count;
    const char *const *source_dirs; /* ends with NULL */
} ValidationReport;

void report_validation_text(FILE *out, const ValidationReport *report);
json_t *report_validation_json(const ValidationReport *report);
