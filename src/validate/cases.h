/* validate/cases.h - Lowers a WCET by analyzing it case by case.
 * The cases divide the ranges of a few inputs, and together hold every value, so the highest of
 * their bounds is a bound. The slowest run only says which inputs are worth dividing. */
#pragma once
#include <signal.h>

#include "validate/validate.h"

typedef struct {
    const char *condition; /* "count in 96..111, mode = 2" */
    uint64_t wcet;         /* 0 if no call of this case returns */
} InputCase;

typedef struct {
    uint64_t wcet;
    const char *inputs;     /* their names; NULL if none makes a difference */
    const InputCase *cases; /* the highest bound first */
    size_t count;
} CaseSplit;

/* `entry` has a bound and a run, which the program comes to within `max_cycles`. Each case is
 * analyzed with `effort`. `stop` may be set by a signal. */
CaseSplit cases_split(Arena *arena, const SimConfig *config, uint64_t max_cycles,
                      const ValidatedEntry *entry, uint32_t effort,
                      const volatile sig_atomic_t *stop);
