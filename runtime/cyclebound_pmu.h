/* cyclebound_pmu.h - Start, read and stop the event counters from a program, as with PAPI.
 *
 *     static const CycleboundEvent events[] = { CYCLEBOUND_CYCLES, CYCLEBOUND_DCACHE_MISSES };
 *     CycleboundCounters set;
 *     uint32_t counts[2];
 *     if (cyclebound_pmu_start(&set, events, 2)) {
 *         work();
 *         cyclebound_pmu_stop(&set, counts);
 *     }
 *
 * Use it from privileged code, with one set at a time. Counts wrap at 2^32, and include the few
 * instructions that reading takes.
 * RV32 (needs Zicsr): mcycle, minstret, and mhpmcounter3 to 10 with the simulator's event numbers.
 * Cortex-M3 and M4: the DWT, which has only CYCLES and, modulo 256, STALL_DATA and SLEEP_CYCLES. */
#ifndef CYCLEBOUND_PMU_H
#define CYCLEBOUND_PMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `cyclebound simulate --target T --list-events` says what they count, and which a target has. */
typedef enum {
    CYCLEBOUND_CYCLES = 1,
    CYCLEBOUND_INSTRUCTIONS,
    CYCLEBOUND_ISSUE_CYCLES,
    CYCLEBOUND_STALL_FLOW,
    CYCLEBOUND_STALL_INTERLOCK,
    CYCLEBOUND_STALL_UNIT,
    CYCLEBOUND_STALL_DATA,
    CYCLEBOUND_STALL_FETCH,
    CYCLEBOUND_STALL_REPLAY,
    CYCLEBOUND_SLEEP_CYCLES,
    CYCLEBOUND_ALU_INSTRUCTIONS,
    CYCLEBOUND_MULTIPLY_INSTRUCTIONS,
    CYCLEBOUND_DIVIDE_INSTRUCTIONS,
    CYCLEBOUND_LOAD_INSTRUCTIONS,
    CYCLEBOUND_STORE_INSTRUCTIONS,
    CYCLEBOUND_ATOMIC_INSTRUCTIONS,
    CYCLEBOUND_BRANCH_INSTRUCTIONS,
    CYCLEBOUND_JUMP_INSTRUCTIONS,
    CYCLEBOUND_FLOAT_INSTRUCTIONS,
    CYCLEBOUND_SYSTEM_INSTRUCTIONS,
    CYCLEBOUND_SKIPPED_INSTRUCTIONS,
    CYCLEBOUND_BRANCHES_TAKEN,
    CYCLEBOUND_BRANCHES_NOT_TAKEN,
    CYCLEBOUND_MISPREDICTIONS,
    CYCLEBOUND_BTB_HITS,
    CYCLEBOUND_CALLS,
    CYCLEBOUND_RETURNS,
    CYCLEBOUND_EXCEPTIONS,
    CYCLEBOUND_DATA_READS,
    CYCLEBOUND_DATA_WRITES,
    CYCLEBOUND_UNALIGNED_ACCESSES,
    CYCLEBOUND_UNCACHED_ACCESSES,
    CYCLEBOUND_BUS_TRANSFERS,
    CYCLEBOUND_STORE_QUEUE_FULL,
    CYCLEBOUND_REPLAYS,
    CYCLEBOUND_ICACHE_ACCESSES,
    CYCLEBOUND_ICACHE_HITS,
    CYCLEBOUND_ICACHE_MISSES,
    CYCLEBOUND_WRONG_PATH_MISSES,
    CYCLEBOUND_PREFETCH_HITS,
    CYCLEBOUND_DCACHE_ACCESSES,
    CYCLEBOUND_DCACHE_HITS,
    CYCLEBOUND_DCACHE_MISSES,
    CYCLEBOUND_DCACHE_WRITE_AROUNDS,
    CYCLEBOUND_DCACHE_WRITE_BACKS,
    CYCLEBOUND_L2_ACCESSES,
    CYCLEBOUND_L2_HITS,
    CYCLEBOUND_L2_MISSES,
    CYCLEBOUND_L2_WRITE_BACKS,
    CYCLEBOUND_CACHE_FLUSHES,
} CycleboundEvent;

enum { CYCLEBOUND_MAX_EVENTS = 8 };

typedef struct {
    size_t count;
    CycleboundEvent events[CYCLEBOUND_MAX_EVENTS];
    uint32_t start[CYCLEBOUND_MAX_EVENTS];
} CycleboundCounters;

#if defined(__riscv)

#define CYCLEBOUND_EACH_SLOT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define CYCLEBOUND_SELECT(slot)                                                                    \
    case slot:                                                                                     \
        __asm__ volatile("csrw 0x323 + " #slot ", %1\n csrr %0, 0x323 + " #slot                    \
                         : "=r"(held)                                                              \
                         : "r"(event));                                                            \
        break;
#define CYCLEBOUND_SAMPLE(slot)                                                                    \
    case slot:                                                                                     \
        __asm__ volatile("csrr %0, 0xb03 + " #slot : "=r"(value) : : "memory");                    \
        break;

static inline bool cyclebound_pmu_select(size_t slot, CycleboundEvent event)
{
    uint32_t held = 0;
    if (event == CYCLEBOUND_CYCLES || event == CYCLEBOUND_INSTRUCTIONS)
        return true;
    switch (slot) {
        CYCLEBOUND_EACH_SLOT(CYCLEBOUND_SELECT)
    }
    return held == (uint32_t)event;
}

static inline uint32_t cyclebound_pmu_sample(size_t slot, CycleboundEvent event)
{
    uint32_t value = 0;
    if (event == CYCLEBOUND_CYCLES)
        __asm__ volatile("csrr %0, mcycle" : "=r"(value) : : "memory");
    else if (event == CYCLEBOUND_INSTRUCTIONS)
        __asm__ volatile("csrr %0, minstret" : "=r"(value) : : "memory");
    else
        switch (slot) {
            CYCLEBOUND_EACH_SLOT(CYCLEBOUND_SAMPLE)
        }
    return value;
}

#define CYCLEBOUND_COUNTER_MASK(event) UINT32_MAX

#elif defined(__arm__)

#define CYCLEBOUND_DEMCR (*(volatile uint32_t *)0xe000edfc)
#define CYCLEBOUND_DWT ((volatile uint32_t *)0xe0001000)

static inline bool cyclebound_pmu_select(size_t slot, CycleboundEvent event)
{
    const uint32_t enable = event == CYCLEBOUND_CYCLES         ? 1U
                            : event == CYCLEBOUND_SLEEP_CYCLES ? 1U << 19
                            : event == CYCLEBOUND_STALL_DATA   ? 1U << 20
                                                               : 0;
    (void)slot;
    CYCLEBOUND_DEMCR |= 1U << 24;
    CYCLEBOUND_DWT[0] |= enable;
    return (CYCLEBOUND_DWT[0] & enable) != 0;
}

static inline uint32_t cyclebound_pmu_sample(size_t slot, CycleboundEvent event)
{
    (void)slot;
    __asm__ volatile("" : : : "memory");
    return CYCLEBOUND_DWT[event == CYCLEBOUND_CYCLES         ? 1
                          : event == CYCLEBOUND_SLEEP_CYCLES ? 4
                                                             : 5];
}

#define CYCLEBOUND_COUNTER_MASK(event) ((event) == CYCLEBOUND_CYCLES ? UINT32_MAX : 0xff)

#endif

#if defined(__riscv) || defined(__arm__)

/* False if there are too many events, or the core cannot count one of them. */
static inline bool cyclebound_pmu_start(CycleboundCounters *set, const CycleboundEvent *events,
                                        size_t count)
{
    set->count = 0;
    if (count > CYCLEBOUND_MAX_EVENTS)
        return false;
    for (size_t i = 0; i < count; i++) {
        set->events[i] = events[i];
        if (!cyclebound_pmu_select(i, events[i]))
            return false;
    }
    set->count = count;
    for (size_t i = 0; i < count; i++)
        set->start[i] = cyclebound_pmu_sample(i, events[i]);
    return true;
}

/* Gives each event's count since the start, and goes on counting. */
static inline void cyclebound_pmu_read(const CycleboundCounters *set, uint32_t *counts)
{
    for (size_t i = 0; i < set->count; i++)
        counts[i] = (cyclebound_pmu_sample(i, set->events[i]) - set->start[i]) &
                    CYCLEBOUND_COUNTER_MASK(set->events[i]);
}

/* Reads for the last time. The counters themselves run on, as other code may rely on them. */
static inline void cyclebound_pmu_stop(CycleboundCounters *set, uint32_t *counts)
{
    cyclebound_pmu_read(set, counts);
    set->count = 0;
}

#endif
#endif
