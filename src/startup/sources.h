/* startup/sources.h - Where the state after start-up comes from: a run, or dumps of a board's RAM.
 * Each gives the StartupFields, or NULL after an error in `diag`. */
#pragma once
#include "sim/sim.h"
#include "startup/fields.h"

/* Runs until `place` is first reached, at cycle `limit` at the latest. Then runs on for up to
 * `watch_cycles`, and marks the fields that change. */
GPtrArray *startup_from_run(Arena *arena, Sim *sim, uint32_t place, uint64_t limit,
                            uint64_t watch_cycles, Diag *diag);

/* Each of `dumps`, which end with NULL, is FILE@ADDRESS. Where they overlap, a field counts only if
 * they agree on it. */
GPtrArray *startup_from_dumps(Arena *arena, const Image *image, const char *const *dumps,
                              Diag *diag);
