#include "validate/usage.h"

#include <string.h>

RunUsage *run_usage_new(Arena *arena, const FlowResult *flow)
{
    RunUsage *usage = ARENA_NEW(arena, RunUsage, 1);
    usage->edges = ARENA_NEW(arena, EdgeUsage, flow->edge_count);
    usage->loop_repeats = ARENA_NEW(arena, uint64_t, flow->loop_count);
    return usage;
}

void run_usage_clear(RunUsage *usage, const FlowResult *flow)
{
    memset(usage->edges, 0, flow->edge_count * sizeof *usage->edges);
    memset(usage->loop_repeats, 0, flow->loop_count * sizeof *usage->loop_repeats);
    memset(usage->miss_cycles, 0, sizeof usage->miss_cycles);
}

void run_usage_add(RunUsage *usage, const RunUsage *more, const FlowResult *flow)
{
    for (size_t index = 0; index < flow->edge_count; index++) {
        EdgeUsage *edge = &usage->edges[index];
        const EdgeUsage *added = &more->edges[index];
        edge->runs += added->runs;
        edge->cycles += added->cycles;
        edge->slowest = MAX(edge->slowest, added->slowest);
        for (size_t cache = 0; cache < TARGET_MAX_CACHES; cache++)
            edge->misses[cache] += added->misses[cache];
    }
    for (size_t loop = 0; loop < flow->loop_count; loop++)
        usage->loop_repeats[loop] = MAX(usage->loop_repeats[loop], more->loop_repeats[loop]);
    for (Port port = 0; port < PORT_COUNT; port++)
        usage->miss_cycles[port] += more->miss_cycles[port];
}
