/* validate/usage.h - Where the cycles of real calls went, in the terms of the flow graph. */
#pragma once
#include "flow/flow.h"
#include "target/target.h"

/* An edge has the time of the block that it leaves. */
typedef struct {
    uint64_t runs, cycles;
    uint64_t slowest; /* of those runs */
    uint64_t misses[TARGET_MAX_CACHES];
} EdgeUsage;

typedef struct {
    EdgeUsage *edges;
    uint64_t *loop_repeats;           /* by loop: the most in one entry */
    uint64_t miss_cycles[PORT_COUNT]; /* that the core spent waiting for lines */
} RunUsage;

RunUsage *run_usage_new(Arena *arena, const FlowResult *flow);
void run_usage_clear(RunUsage *usage, const FlowResult *flow);
/* Counts add up, and each maximum becomes that of both. */
void run_usage_add(RunUsage *usage, const RunUsage *more, const FlowResult *flow);
