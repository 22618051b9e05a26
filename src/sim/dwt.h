/* sim/dwt.h - Cortex-M's debug counters (DWT) and trace port (ITM), as with a probe attached. */
#pragma once
#include "sim/system.h"

enum { DWT_COUNTER_COUNT = 6 };

typedef struct {
    uint32_t control;
    uint32_t offsets[DWT_COUNTER_COUNT]; /* what each counter holds beyond what it is counting */
    uint64_t exception_cycles;           /* of entries and returns; for the caller to add to */
    uint32_t ports_off, trace_control;
} Dwt;

void dwt_reset(Dwt *dwt);
/* Aligned accesses. False for an address that is no register of theirs. */
bool dwt_read(const Dwt *dwt, Sim *sim, uint32_t address, uint32_t *value);
bool dwt_write(Dwt *dwt, Sim *sim, uint32_t address, uint32_t bytes, uint32_t value);
