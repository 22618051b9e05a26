/* validate/tighten.h - Works harder on a bound that the slowest run does not reach.
 * Runs only say whether that is worthwhile: what lowers the bound is proven. */
#pragma once
#include <signal.h>

#include "image/source.h"
#include "validate/cases.h"

typedef struct {
    uint32_t effort;
    uint64_t bcet, wcet; /* both 0 if it found no bound */
} TightenStep;

/* A loop that no run took as far as its bound. */
typedef struct {
    uint32_t header;
    SourcePosition position;
    uint64_t proven, observed; /* back edges per entry */
    uint64_t saving;           /* cycles off the WCET, if the observed count were its bound */
    const char *annotation;    /* in FFX, marked as unproven */
} TightenOffer;

typedef struct {
    const BoundResult *bound; /* the tightest, which may be the one that it started from */
    uint32_t effort;          /* of that */
    const TightenStep *steps; /* the first is what it started from */
    size_t step_count;
    /* If these lower it further, `bound` has their WCET, but still the worst path and the claims
     * of the analysis of all inputs at once. */
    CaseSplit split;
    const TightenOffer *offers; /* the largest saving first */
    size_t offer_count;
} Tightening;

/* The program comes to its calls within `max_cycles`. `stop` may be set by a signal. */
Tightening *tighten_bound(Arena *arena, const SimConfig *config, uint64_t max_cycles,
                          const ValidatedEntry *entry, const volatile sig_atomic_t *stop);
/* Once the entry's runs have been held against `tightening->bound`. */
void tighten_find_offers(Arena *arena, const ValidatedEntry *entry,
                         const volatile sig_atomic_t *stop, Tightening *tightening);
