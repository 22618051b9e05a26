#include "sim/rv32_counters.h"

enum {
    CSR_MCOUNTINHIBIT = 0x320, /* followed, from the third on, by the mhpmevents */
    CSR_MCYCLE = 0xb00,
    CSR_CYCLE = 0xc00,
    CSR_HIGH_HALF = 0x80,
    CYCLE = 0,
    TIME = 1,
    INSTRET = 2,
};

static uint64_t event_count(Sim *sim, const Rv32Counters *counters, uint32_t index)
{
    if (counters->inhibited >> index & 1)
        return 0;
    if (index <= INSTRET)
        return index == CYCLE ? sim_cycles(sim) : sim_instructions(sim);
    const uint32_t selector = counters->selectors[index];
    return selector != 0 ? sim_counts(sim)->of[selector - 1] : 0;
}

static bool is_counter(uint32_t csr, uint32_t base)
{
    return (csr & ~(uint32_t)(CSR_HIGH_HALF | (RV32_COUNTER_COUNT - 1))) == base &&
           csr % RV32_COUNTER_COUNT != TIME;
}

static bool is_control(uint32_t csr)
{
    const uint32_t index = csr - CSR_MCOUNTINHIBIT;
    return index == 0 || (index > INSTRET && index < RV32_COUNTER_COUNT);
}

bool rv32_counters_read(Sim *sim, const Rv32Counters *counters, uint32_t csr, uint32_t *value)
{
    const uint32_t index = csr % RV32_COUNTER_COUNT;
    if (is_control(csr))
        *value = index == 0 ? counters->inhibited : counters->selectors[index];
    else if (is_counter(csr, CSR_MCYCLE) || is_counter(csr, CSR_CYCLE))
        *value = half_of(counters->offsets[index] + event_count(sim, counters, index),
                         csr & CSR_HIGH_HALF);
    else
        return false;
    return true;
}

static bool is_selector(const Sim *sim, uint32_t value)
{
    return value - 1 < PMU_EVENT_COUNT && (pmu_events(sim_config(sim)->core) & PMU_BIT(value - 1));
}

/* Changes what the counters count, but none of their values. */
static void control(Sim *sim, Rv32Counters *counters, uint32_t which, uint32_t value)
{
    for (uint32_t index = 0; index < RV32_COUNTER_COUNT; index++)
        counters->offsets[index] += event_count(sim, counters, index);
    if (which == 0)
        counters->inhibited = value & ~(UINT32_C(1) << TIME);
    else
        counters->selectors[which] = is_selector(sim, value) ? value : 0;
    for (uint32_t index = 0; index < RV32_COUNTER_COUNT; index++)
        counters->offsets[index] -= event_count(sim, counters, index);
}

bool rv32_counters_write(Sim *sim, Rv32Counters *counters, uint32_t csr, uint32_t value)
{
    const uint32_t index = csr % RV32_COUNTER_COUNT;
    if (is_control(csr)) {
        control(sim, counters, index, value);
        return true;
    }
    if (!is_counter(csr, CSR_MCYCLE))
        return false;
    const uint64_t count = event_count(sim, counters, index);
    /* The write takes the place of its own instruction's increment. */
    const bool counts_itself = index == INSTRET && !(counters->inhibited >> INSTRET & 1);
    counters->offsets[index] =
        with_half(counters->offsets[index] + count, csr & CSR_HIGH_HALF, value) - count -
        counts_itself;
    return true;
}
