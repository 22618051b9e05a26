/* report/validation_tables.h - The tables and sentences that every format of `validate` shares.
 * `entry` is an index of the report's entries. A table that has nothing to say has no rows. */
#pragma once
#include "report/table.h"
#include "report/validation.h"

/* Whether a run takes as long as the WCET, and every claim held. */
bool validation_is_exact(const ValidatedEntry *entry);
/* How the runs of a bounded entry came out; NULL if there was none. A failure follows a colon. */
const char *validation_verdict(Arena *arena, const ValidatedEntry *entry);
/* "The true WCET lies in [a, b] cycles.", or that it is exact. NULL if the runs do not say. */
const char *validation_statement(Arena *arena, const ValidationReport *report, size_t entry);

Table *validation_violations(Arena *arena, const ValidationReport *report, size_t entry);
/* The runs by where their inputs came from, and by what the caches held. */
Table *validation_sources(Arena *arena, const ValidationReport *report, size_t entry);
Table *validation_starts(Arena *arena, const ValidationReport *report, size_t entry);
/* Predicted, simulated and measured on hardware, side by side. */
Table *validation_hardware(Arena *arena, const ValidationReport *report, size_t entry);
Table *validation_retired_classes(Arena *arena, const ValidationReport *report);

Table *validation_search_inputs(Arena *arena, const ValidationReport *report, size_t entry);
Table *validation_search_exclusions(Arena *arena, const ValidationReport *report, size_t entry);
Table *validation_tighten_steps(Arena *arena, const ValidationReport *report, size_t entry);
Table *validation_cases(Arena *arena, const ValidationReport *report, size_t entry);
Table *validation_offers(Arena *arena, const ValidationReport *report, size_t entry);

typedef enum { GAP_BY_FUNCTION, GAP_BY_LINE, GAP_BY_LOOP, GAP_BY_BLOCK } GapView;

/* One row for each part of the gap that the target can have. */
Table *validation_gap_parts(Arena *arena, const ValidationReport *report, size_t entry);
/* Those parts by place. */
Table *validation_gap(Arena *arena, const ValidationReport *report, size_t entry, GapView view);
/* The worst path's runs, cycles and misses beside the slowest run's; not by line. */
Table *validation_comparison(Arena *arena, const ValidationReport *report, size_t entry,
                             GapView view);
