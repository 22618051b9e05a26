/* report/estimate.h - The report of `estimate`. docs/estimate.md describes each part. */
#pragma once
#include "estimate/estimate.h"
#include "report/table.h"

typedef struct {
    bool bounded;
    uint64_t bcet, wcet;
} ProvenCycles;

typedef struct {
    const Image *image;
    const Target *target;
    const Isa *isa;
    const Estimate *estimate;
    const ProvenCycles *proven; /* by function; NULL unless proofs were tried */
    bool from_objects, advised;
} EstimateReport;

/* The advice if there was to be any, and else the functions. */
void report_estimate_csv(FILE *out, const EstimateReport *report);
void report_estimate_text(FILE *out, const EstimateReport *report);
json_t *report_estimate_json(const EstimateReport *report);
/* A data-flow graph for each block. Every function has a listing. */
void report_estimate_dot(FILE *out, const EstimateReport *report);
