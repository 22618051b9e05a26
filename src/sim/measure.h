/* sim/measure.h - The cost of each call of a function.
 * A call runs from the retirement of the instruction that calls or tail-calls the function to the
 * retirement of the one that returns. It includes its callees, its own recursion and any interrupt.
 */
#pragma once
#include "sim/sim.h"

typedef struct {
    uint64_t cycles, instructions;
    uint64_t icache_misses, dcache_misses; /* as a counter on the bus would see them */
} MeasuredCall;

enum { MEASURE_MAX_CALLS = 100000 };

typedef struct {
    const char *name;
    uint32_t address;
    const MeasuredCall *calls; /* the first MEASURE_MAX_CALLS */
    size_t kept_count;
    uint64_t call_count; /* of all that returned, as the rest is */
    uint64_t min_cycles, max_cycles;
    PmuCounts totals;
    bool open; /* a call has not returned */
} Measurement;

/* Observes `sim` from now on; `functions` have their names and addresses. The result is in the same
 * order, always up to date, and lives as long as `arena`. */
const Measurement *measure_functions(Arena *arena, Sim *sim, const Measurement *functions,
                                     size_t count);
