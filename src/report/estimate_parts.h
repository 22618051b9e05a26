/* report/estimate_parts.h - The predicted misses and the advice in the report of `estimate`. */
#pragma once
#include "report/estimate.h"

void estimate_write_misses(FILE *out, const EstimateReport *report,
                           const FunctionEstimate *function);
/* The function has a prediction. */
json_t *estimate_misses_json(const EstimateReport *report, const FunctionEstimate *function);

void estimate_write_advice(FILE *out, const EstimateReport *report);
Table *estimate_advice_table(Arena *arena, const EstimateReport *report);
