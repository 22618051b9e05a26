/* estimate/lines.h - The cache lines that code takes together with all that it calls. */
#pragma once
#include "estimate/job.h"

/* Of the port's first cache; 0 if there is none. */
double lines_capacity(const Estimator *estimator, Port port);
/* Puts the function's own lines in its summary. */
void lines_note(const Job *job);
/* Of the code that these blocks run, if it fits in the cache; else 0. */
double lines_of_code(const Job *job, uint32_t first, uint32_t end);
/* Of frames and single variables, until they fill the cache. */
double lines_of_fixed_data(const Job *job);

typedef struct {
    uint32_t lines;        /* in sets that have more than fit, so that they miss in every pass */
    uint32_t lines_packed; /* likewise, if the functions lay one behind the other */
    GPtrArray *rivals;     /* the Summary of each function with such a line */
    GPtrArray *functions;  /* all, in the order of `lines_packed` */
} CodeConflicts;

/* The loop's code fits in the cache. */
CodeConflicts lines_conflicts(const Job *job, const CfgLoop *loop);
