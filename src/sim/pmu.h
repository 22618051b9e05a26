/* sim/pmu.h - The events that the simulator counts, all of them at once. */
#pragma once
#include "core/core.h"

/* Programs select events by these numbers, so new ones go at the end. */
typedef enum {
    PMU_CYCLES,
    PMU_INSTRUCTIONS,

    /* These add up to PMU_CYCLES. All but the last are in the order of CycleCause. */
    PMU_ISSUE_CYCLES,
    PMU_STALL_FLOW,
    PMU_STALL_INTERLOCK,
    PMU_STALL_UNIT,
    PMU_STALL_DATA,
    PMU_STALL_FETCH,
    PMU_STALL_REPLAY,
    PMU_SLEEP_CYCLES,

    /* These add up to PMU_INSTRUCTIONS. */
    PMU_ALU_INSTRUCTIONS,
    PMU_MULTIPLY_INSTRUCTIONS,
    PMU_DIVIDE_INSTRUCTIONS,
    PMU_LOAD_INSTRUCTIONS,
    PMU_STORE_INSTRUCTIONS,
    PMU_ATOMIC_INSTRUCTIONS,
    PMU_BRANCH_INSTRUCTIONS,
    PMU_JUMP_INSTRUCTIONS,
    PMU_FLOAT_INSTRUCTIONS,
    PMU_SYSTEM_INSTRUCTIONS,
    PMU_SKIPPED_INSTRUCTIONS,

    PMU_BRANCHES_TAKEN,
    PMU_BRANCHES_NOT_TAKEN,
    PMU_MISPREDICTIONS,
    PMU_BTB_HITS,
    PMU_CALLS,
    PMU_RETURNS,
    PMU_EXCEPTIONS,

    PMU_DATA_READS,
    PMU_DATA_WRITES,
    PMU_UNALIGNED_ACCESSES,
    PMU_UNCACHED_ACCESSES,
    PMU_BUS_TRANSFERS,
    PMU_STORE_QUEUE_FULL,
    PMU_REPLAYS,

    PMU_ICACHE_ACCESSES,
    PMU_ICACHE_HITS,
    PMU_ICACHE_MISSES,
    PMU_WRONG_PATH_MISSES,
    PMU_PREFETCH_HITS,
    PMU_DCACHE_ACCESSES,
    PMU_DCACHE_HITS,
    PMU_DCACHE_MISSES, /* those that fill a line */
    PMU_DCACHE_WRITE_AROUNDS,
    PMU_DCACHE_WRITE_BACKS,
    PMU_L2_ACCESSES,
    PMU_L2_HITS,
    PMU_L2_MISSES,
    PMU_L2_WRITE_BACKS,
    PMU_CACHE_FLUSHES,

    PMU_EVENT_COUNT,
} PmuEvent;

typedef uint64_t PmuSet;
#define PMU_BIT(event) ((PmuSet)1 << (event))

typedef struct {
    uint64_t of[PMU_EVENT_COUNT];
} PmuCounts;

typedef struct {
    const char *name;      /* "DCACHE_MISSES" */
    const char *papi_name; /* "PAPI_L1_DCM", or NULL */
    const char *group;     /* "cache" */
    const char *summary;
} PmuEventInfo;

const PmuEventInfo *pmu_event_info(PmuEvent event);
PmuEvent pmu_core_event(CoreEvent event);
/* The events that can happen on a target. */
PmuSet pmu_events(const Core *core);
/* By either name, in any letter case. False, with a DIAG_BAD_INPUT, unless the target has it. */
bool pmu_find_event(Arena *arena, const Core *core, const char *name, PmuEvent *event, Diag *diag);
/* The same for a list of events and groups, with commas between. */
bool pmu_find_events(Arena *arena, const Core *core, const char *list, PmuSet *events, Diag *diag);
