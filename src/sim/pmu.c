#include "sim/pmu.h"

#include "base/near.h"

_Static_assert(PMU_EVENT_COUNT <= 64, "a PmuSet has a bit for each event");

/* clang-format off */
#define EVENT(name, papi_name, group, summary) [PMU_##name] = { #name, papi_name, group, summary }
static const PmuEventInfo infos[PMU_EVENT_COUNT] = {
    EVENT(CYCLES, "PAPI_TOT_CYC", "basic", "all cycles"),
    EVENT(INSTRUCTIONS, "PAPI_TOT_INS", "basic", "instructions retired or skipped"),

    EVENT(ISSUE_CYCLES, NULL, "stalls", "cycles in which an instruction issues"),
    EVENT(STALL_FLOW, NULL, "stalls", "cycles lost to a change of flow"),
    EVENT(STALL_INTERLOCK, NULL, "stalls", "cycles waiting for an earlier result"),
    EVENT(STALL_UNIT, NULL, "stalls", "cycles in a multi-cycle unit"),
    EVENT(STALL_DATA, "PAPI_MEM_SCY", "stalls", "cycles waiting for data memory"),
    EVENT(STALL_FETCH, NULL, "stalls", "cycles waiting for an instruction"),
    EVENT(STALL_REPLAY, NULL, "stalls", "cycles lost to running a load again"),
    EVENT(SLEEP_CYCLES, NULL, "stalls", "cycles asleep"),

    EVENT(ALU_INSTRUCTIONS, NULL, "mix", "arithmetic, logic, shifts and moves"),
    EVENT(MULTIPLY_INSTRUCTIONS, NULL, "mix", "integer multiplications"),
    EVENT(DIVIDE_INSTRUCTIONS, NULL, "mix", "integer divisions and remainders"),
    EVENT(LOAD_INSTRUCTIONS, "PAPI_LD_INS", "mix", "loads and pops"),
    EVENT(STORE_INSTRUCTIONS, "PAPI_SR_INS", "mix", "stores and pushes"),
    EVENT(ATOMIC_INSTRUCTIONS, "PAPI_SYC_INS", "mix", "atomic and exclusive accesses"),
    EVENT(BRANCH_INSTRUCTIONS, "PAPI_BR_CN", "mix", "conditional branches"),
    EVENT(JUMP_INSTRUCTIONS, "PAPI_BR_UCN", "mix", "jumps, calls and returns"),
    EVENT(FLOAT_INSTRUCTIONS, "PAPI_FP_INS", "mix", "floating-point instructions"),
    EVENT(SYSTEM_INSTRUCTIONS, NULL, "mix", "fences, special registers, system calls"),
    EVENT(SKIPPED_INSTRUCTIONS, NULL, "mix", "instructions whose condition failed"),

    EVENT(BRANCHES_TAKEN, "PAPI_BR_TKN", "flow", "conditional branches taken"),
    EVENT(BRANCHES_NOT_TAKEN, "PAPI_BR_NTK", "flow", "conditional branches not taken"),
    EVENT(MISPREDICTIONS, "PAPI_BR_MSP", "flow", "branches predicted wrongly"),
    EVENT(BTB_HITS, NULL, "flow", "targets found in the branch target buffer"),
    EVENT(CALLS, NULL, "flow", "calls"),
    EVENT(RETURNS, NULL, "flow", "returns"),
    EVENT(EXCEPTIONS, "PAPI_HW_INT", "flow", "interrupts and traps taken"),

    EVENT(DATA_READS, NULL, "memory", "values loaded"),
    EVENT(DATA_WRITES, NULL, "memory", "values stored"),
    EVENT(UNALIGNED_ACCESSES, NULL, "memory", "unaligned accesses that had to be split"),
    EVENT(UNCACHED_ACCESSES, NULL, "memory", "accesses that pass by the data cache"),
    EVENT(BUS_TRANSFERS, NULL, "memory", "words of cache lines, and data that no cache keeps"),
    EVENT(STORE_QUEUE_FULL, NULL, "memory", "accesses that found the store queue full"),
    EVENT(REPLAYS, NULL, "memory", "loads that were run again"),

    EVENT(ICACHE_ACCESSES, "PAPI_L1_ICA", "cache", "instruction cache lookups"),
    EVENT(ICACHE_HITS, "PAPI_L1_ICH", "cache", "instruction cache hits"),
    EVENT(ICACHE_MISSES, "PAPI_L1_ICM", "cache", "instruction cache refills"),
    EVENT(WRONG_PATH_MISSES, NULL, "cache", "refills for code that was not run"),
    EVENT(PREFETCH_HITS, NULL, "cache", "fetches served by a prefetch"),
    EVENT(DCACHE_ACCESSES, "PAPI_L1_DCA", "cache", "data cache lookups"),
    EVENT(DCACHE_HITS, "PAPI_L1_DCH", "cache", "data cache hits"),
    EVENT(DCACHE_MISSES, "PAPI_L1_DCM", "cache", "data cache refills"),
    EVENT(DCACHE_WRITE_AROUNDS, NULL, "cache", "stores that miss and fill no line"),
    EVENT(DCACHE_WRITE_BACKS, NULL, "cache", "dirty lines evicted from the first level"),
    EVENT(L2_ACCESSES, "PAPI_L2_TCA", "cache", "second-level lookups"),
    EVENT(L2_HITS, "PAPI_L2_TCH", "cache", "second-level hits"),
    EVENT(L2_MISSES, "PAPI_L2_TCM", "cache", "second-level misses"),
    EVENT(L2_WRITE_BACKS, NULL, "cache", "dirty lines evicted from the second level"),
    EVENT(CACHE_FLUSHES, NULL, "cache", "caches emptied"),
};
/* clang-format on */

const PmuEventInfo *pmu_event_info(PmuEvent event)
{
    return &infos[event];
}

PmuEvent pmu_core_event(CoreEvent event)
{
    static const PmuEvent events[CORE_EVENT_COUNT] = {
        [CORE_EVENT_FETCH] = PMU_ICACHE_ACCESSES,
        [CORE_EVENT_CODE_REFILL] = PMU_ICACHE_MISSES,
        [CORE_EVENT_DATA_REFILL] = PMU_DCACHE_MISSES,
        [CORE_EVENT_WRONG_PATH_REFILL] = PMU_WRONG_PATH_MISSES,
        [CORE_EVENT_PREFETCH_HIT] = PMU_PREFETCH_HITS,
        [CORE_EVENT_MISPREDICTION] = PMU_MISPREDICTIONS,
        [CORE_EVENT_BTB_HIT] = PMU_BTB_HITS,
        [CORE_EVENT_STORE_QUEUE_FULL] = PMU_STORE_QUEUE_FULL,
        [CORE_EVENT_REPLAY] = PMU_REPLAYS,
        [CORE_EVENT_SPLIT_ACCESS] = PMU_UNALIGNED_ACCESSES,
        [CORE_EVENT_UNCACHED_ACCESS] = PMU_UNCACHED_ACCESSES,
        [CORE_EVENT_CACHE_FLUSH] = PMU_CACHE_FLUSHES,
    };
    return events[event];
}

static PmuSet events_between(PmuEvent first, PmuEvent last)
{
    return 2 * PMU_BIT(last) - PMU_BIT(first);
}

static PmuSet cache_events(const Target *target)
{
    PmuSet events = 0;
    if (target->cache_levels[PORT_CODE] > 0)
        events |= events_between(PMU_ICACHE_ACCESSES, PMU_ICACHE_MISSES);
    const CacheSpec *data = target_cache(target, PORT_DATA, 0);
    if (data != NULL)
        events |= events_between(PMU_DCACHE_ACCESSES, PMU_DCACHE_MISSES) |
                  (data->write_allocate ? 0 : PMU_BIT(PMU_DCACHE_WRITE_AROUNDS)) |
                  (data->write_back ? PMU_BIT(PMU_DCACHE_WRITE_BACKS) : 0);
    if (target->cache_levels[PORT_CODE] > 1 || target->cache_levels[PORT_DATA] > 1)
        events |= events_between(PMU_L2_ACCESSES, PMU_L2_WRITE_BACKS);
    return events;
}

PmuSet pmu_events(const Core *core)
{
    PmuSet events = events_between(PMU_CYCLES, PMU_BRANCHES_NOT_TAKEN) |
                    events_between(PMU_CALLS, PMU_DATA_WRITES) | PMU_BIT(PMU_BUS_TRANSFERS) |
                    cache_events(core_target(core));
    if (!(core_question_kinds(core) & 1U << ASK_STORE))
        events &= ~PMU_BIT(PMU_DCACHE_WRITE_AROUNDS);
    for (CoreEvent event = 0; event < CORE_EVENT_COUNT; event++)
        if (core_events(core) & 1U << event)
            events |= PMU_BIT(pmu_core_event(event));
    return events;
}

static bool is_named(const char *name, const char *typed)
{
    return name != NULL && g_ascii_strcasecmp(name, typed) == 0;
}

bool pmu_find_event(Arena *arena, const Core *core, const char *name, PmuEvent *event, Diag *diag)
{
    const char *listing = "`cyclebound simulate --target T --list-events` lists a target's events";
    const char *names[2 * PMU_EVENT_COUNT];
    size_t name_count = 0;
    for (PmuEvent each = 0; each < PMU_EVENT_COUNT; each++) {
        names[name_count++] = infos[each].name;
        if (infos[each].papi_name != NULL)
            names[name_count++] = infos[each].papi_name;
        if (!is_named(infos[each].name, name) && !is_named(infos[each].papi_name, name))
            continue;
        *event = each;
        if (pmu_events(core) & PMU_BIT(each))
            return true;
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ 0 }, listing, "target '%s' has no event %s",
                 core_target(core)->name, infos[each].name);
        return false;
    }
    const char *near = near_suggestion(arena, name, names, name_count);
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ 0 }, near != NULL ? near : listing,
             "there is no event '%s'", name);
    return false;
}

static PmuSet group_events(const char *name)
{
    PmuSet events = 0;
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++)
        if (is_named("all", name) || is_named(infos[event].group, name))
            events |= PMU_BIT(event);
    return events;
}

bool pmu_find_events(Arena *arena, const Core *core, const char *list, PmuSet *events, Diag *diag)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    *events = 0;
    for (char **name = names; *name != NULL; name++) {
        PmuSet named = group_events(g_strstrip(*name));
        PmuEvent event = 0;
        if (named == 0 && !pmu_find_event(arena, core, *name, &event, diag))
            return false;
        *events |= named != 0 ? named & pmu_events(core) : PMU_BIT(event);
    }
    return true;
}
