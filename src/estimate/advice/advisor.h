/* estimate/advice/advisor.h - Finds what to change in a function, and ranks it by the cycles that
 * it saves on the worst path. A callee's advice passes to its callers, times their calls of it. */
#pragma once
#include "estimate/job.h"

typedef struct {
    const Advice *advice;
    const Poly *cycles; /* in one call of the function whose summary has it */
    Amount amount;
    bool own;
} Saving;

/* Fills in the summary's advice. */
void advisor_run(const Job *job);
/* With named entries, that of their callees too. */
const RankedAdvice *advisor_rank(const Estimator *estimator, size_t *count);
