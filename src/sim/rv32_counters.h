/* sim/rv32_counters.h - mcycle, minstret and the mhpmcounters, on top of the simulator's events.
 * mhpmeventN takes a PmuEvent plus 1. Any event that the target lacks reads back as 0. */
#pragma once
#include "sim/sim.h"

enum { RV32_COUNTER_COUNT = 32 };

typedef struct {
    uint64_t offsets[RV32_COUNTER_COUNT]; /* what each is ahead of its event, or its whole value */
    uint32_t selectors[RV32_COUNTER_COUNT];
    uint32_t inhibited;
} Rv32Counters;

/* Each is false if the CSR is not one of theirs; `time` is not. */
bool rv32_counters_read(Sim *sim, const Rv32Counters *counters, uint32_t csr, uint32_t *value);
bool rv32_counters_write(Sim *sim, Rv32Counters *counters, uint32_t csr, uint32_t value);

static inline uint32_t half_of(uint64_t value, bool high)
{
    return (uint32_t)(high ? value >> 32 : value);
}

static inline uint64_t with_half(uint64_t value, bool high, uint32_t half)
{
    return high ? (uint64_t)half << 32 | (uint32_t)value : value >> 32 << 32 | half;
}
