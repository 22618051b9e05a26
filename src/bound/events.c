#include "bound/events.h"

#include <math.h>

static uint64_t extreme_count(const Ipet *ipet, uint32_t tally, IpetSense sense)
{
    g_autoptr(Arena) arena = arena_new();
    IpetAnswer answer = ipet_solve(arena, ipet, (IpetGoal){ .sense = sense, .measure = tally });
    if (answer.status == ILP_BOUNDED)
        return answer.bound;
    return sense == IPET_MOST ? COUNT_UNBOUNDED : 0;
}

static BoundEvents bound_tally(const Ipet *ipet, const BoundPath *worst, uint32_t tally,
                               const char *id)
{
    double on_worst_path = 0;
    for (size_t edge = 0; edge < ipet->flow->edge_count; edge++)
        on_worst_path += worst->misses[tally][edge];
    PipeTally any = { 0 };
    for (size_t edge = 0; edge < ipet->pipeline->edge_count; edge++) {
        PipeTally counted = ipet->pipeline->edges[edge].tallies[tally];
        any = (PipeTally){ any.min | counted.min, any.max | counted.max };
    }
    BoundEvents events = { .id = id,
                           .min = any.min ? extreme_count(ipet, tally, IPET_LEAST) : 0,
                           .max = any.max ? extreme_count(ipet, tally, IPET_MOST) : 0 };
    events.on_worst_path = CLAMP((uint64_t)llround(on_worst_path), events.min, events.max);
    return events;
}

const BoundEvents *events_bound(Arena *arena, const Target *target, const Ipet *ipet,
                                const BoundPath *worst, size_t *count)
{
    BoundEvents *events = ARENA_NEW(arena, BoundEvents, PIPE_TALLY_COUNT);
    bool writes_back = false;
    *count = 0;
    for (uint32_t cache = 0; cache < target->cache_count; cache++) {
        const char *id = arena_printf(arena, "%s_misses", target->caches[cache].name);
        events[(*count)++] = bound_tally(ipet, worst, cache, id);
        writes_back |= target->caches[cache].write_back;
    }
    if (writes_back)
        events[(*count)++] = bound_tally(ipet, worst, PIPE_WRITE_BACKS, "write_backs");
    return events;
}
