/* core/cortex_fetch.h - The fetch unit of Cortex-M3 and M4, cycle by cycle, and the flash behind
 * it. The cache is looked up a fixed distance ahead of execution, so that what a step does to it
 * does not depend on the state. The outcomes wait in `missed` until the unit gets to those words.
 */
#pragma once
#include "core/cortex_m.h"

enum { CORTEX_PARAMETER_PREFETCH };

enum { FETCH_LOOKUP_WORDS = 4 };

typedef struct {
    uint16_t busy;     /* cycles until the fetch under way is done */
    uint16_t held;     /* cycles for which a data access keeps the code's memory */
    uint16_t prefetch; /* cycles until the flash has read the line after the latest */
    uint8_t queued;    /* halfwords, from the next instruction on */
    uint8_t incoming;  /* halfwords that the fetch under way will add */
    uint8_t missed;    /* bit n: the nth word still to be fetched is not in a cache */
    bool prefetched;   /* `prefetch` counts for something */
    bool jumped;       /* the next fetch is not in sequence */
    bool unused;
} FetchState;

typedef struct {
    const Step *step;
    FetchState state;
    uint32_t head;    /* the address of the first halfword in the queue */
    uint32_t horizon; /* the end of what has been looked up */
    bool halted;      /* until a jump */
} FetchUnit;

/* Makes the step's lookups in sequence, and so comes before its other questions to the cache. */
FetchUnit fetch_begin(const Step *step, FetchState state);
/* One cycle passes. */
void fetch_tick(FetchUnit *unit);
bool fetch_has_insn(const FetchUnit *unit);
void fetch_take_insn(FetchUnit *unit);
/* From this cycle on, it fetches from the step's next_pc. */
void fetch_redirect(FetchUnit *unit);
/* For a direct branch that is not taken. If `fetches`, this cycle goes to its target. */
void fetch_speculate(FetchUnit *unit, bool fetches);

/* Whether data in that region competes with this code. */
bool fetch_shares_memory(const FetchUnit *unit, const RegionTiming *timing);
/* Whether a fetch keeps the memory in this cycle. */
bool fetch_blocks_data(const FetchUnit *unit);
/* From this cycle on, the memory is the data's. */
void fetch_yield(FetchUnit *unit, const CortexData *data);

/* The state once a jump's first word has come, or a cycle later if it began `early`.
 * Bit n of `missed`: its nth lookup missed. */
FetchState fetch_after_jump(const Core *core, uint32_t address, uint32_t missed, bool early);
/* All of a step's accesses to the caches. */
void fetch_list_accesses(const Step *step, AccessList *list);

/* No code runs from the top of memory: a jump there returns from an exception. */
static inline bool fetch_uses_system_bus(uint32_t address)
{
    return address >= 0x20000000 && address < 0xe0000000;
}
