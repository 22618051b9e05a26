/* core/cortex_m.h - What the models of Cortex-M cores share. docs/cortex-m.md has their rules. */
#pragma once
#include "core/model.h"
#include "isa/thumb/thumb.h"

/* A number of cycles that is known only as a range. */
typedef struct {
    uint32_t min, typical, max;
} CortexRange;

void cortex_spend_range(const Step *step, CycleCause cause, CortexRange cycles);
/* Spends the cycles of an exception phase, given those of each ExceptionPhase without and with a
 * floating-point frame, and what the slowest memory may add to them. */
void cortex_spend_exception(const Step *step, const CoreException *event,
                            const CortexRange cycles[][2]);

/* Refuses more than the THUMB_ `extensions`, and memory systems that no Cortex-M model times. */
void cortex_configure(Core *core, uint32_t extensions, Diag *diag);

/* ---- Code ---- */

/* A step's fetches take the slots from here up; its data accesses, those below. */
enum { CORTEX_FETCH_SLOT = 40 };

/* The words from `first` up to but not including `end`. */
typedef struct {
    uint32_t first, end;
    uint8_t slot; /* of the first */
    bool jumped;  /* the first does not follow the latest word that was fetched */
    AccessPurpose purpose;
} CortexFetches;

/* Looks them up in the cache. Bit n of the result is set if the nth must come from memory. */
uint32_t cortex_look_up(const Step *step, CortexFetches fetches);
void cortex_list_fetches(const Step *step, CortexFetches fetches, AccessList *list);
/* The wait states of a read from memory: of a line if the port caches it, or else of a word. */
uint32_t cortex_read_waits(const Core *core, const RegionTiming *timing, Port port);

/* ---- Data ---- */

typedef struct {
    const RegionTiming *timing;
    uint32_t transfers; /* on the bus: more than the accesses, if they are unaligned */
    uint32_t waits;     /* of them all */
    uint32_t slow;      /* how many of them go to memory and not just to a cache */
} CortexData;

/* Asks about all of the accesses of an instruction that has some and is not skipped. */
CortexData cortex_access_data(const Step *step);
void cortex_list_data(const Step *step, AccessList *list);

static inline bool cortex_stores(const Insn *insn)
{
    return insn_access(insn, 0)->op == OP_STORE;
}
