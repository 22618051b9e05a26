/* estimate/prediction.h - Takes a function through estimate/nest, for its data misses. */
#pragma once
#include "estimate/job.h"

enum { PREDICTION_WORK = 1 << 21 }; /* accesses */

/* Fills in the summary's sketch, and the job's nest and misses. */
void prediction_make(Job *job);
/* NULL if the target has no data cache. */
const MissPrediction *prediction_keep(const Job *job);
