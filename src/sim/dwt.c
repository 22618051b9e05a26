#include "sim/dwt.h"

/* Offsets in the private peripheral bus. */
enum {
    ITM_PORTS_END = 0x080,
    ITM_TER = 0xe00,
    ITM_TPR = 0xe40,
    ITM_TCR = 0xe80,
    ITM_LAR = 0xfb0,
    DWT_CTRL = 0x1000,
    DWT_CYCCNT = 0x1004,
    DWT_LAR = 0x1fb0,
};
#define PPB_BASE UINT32_C(0xe0000000)

enum { CYCCNT, CPICNT, EXCCNT, SLEEPCNT, LSUCNT, FOLDCNT };
enum { ITM_ENABLE = 1 };

void dwt_reset(Dwt *dwt)
{
    *dwt = (Dwt){ .trace_control = ITM_ENABLE };
}

/* Arm's identity holds: cycles = instructions + CPI + EXC + SLEEP + LSU - FOLD. */
static uint32_t counted(const Dwt *dwt, Sim *sim, uint32_t counter)
{
    if (!(dwt->control >> (counter == CYCCNT ? 0 : 16 + counter) & 1))
        return 0;
    if (counter == CYCCNT)
        return (uint32_t)sim_cycles(sim);
    const uint64_t *events = sim_counts(sim)->of;
    const uint64_t counts[DWT_COUNTER_COUNT] = {
        [CPICNT] = events[PMU_CYCLES] - events[PMU_ISSUE_CYCLES] - events[PMU_STALL_DATA] -
                   events[PMU_SLEEP_CYCLES] - dwt->exception_cycles,
        [EXCCNT] = dwt->exception_cycles,
        [SLEEPCNT] = events[PMU_SLEEP_CYCLES],
        [LSUCNT] = events[PMU_STALL_DATA],
        [FOLDCNT] = events[PMU_INSTRUCTIONS] - events[PMU_ISSUE_CYCLES],
    };
    return (uint32_t)counts[counter];
}

bool dwt_read(const Dwt *dwt, Sim *sim, uint32_t address, uint32_t *value)
{
    const uint32_t offset = address - PPB_BASE;
    const uint32_t counter = (offset - DWT_CYCCNT) / 4;
    if (counter < DWT_COUNTER_COUNT)
        *value = (dwt->offsets[counter] + counted(dwt, sim, counter)) &
                 (counter == CYCCNT ? UINT32_MAX : UINT8_MAX);
    else if (offset < ITM_PORTS_END)
        *value = 1; /* ready */
    else if (offset == ITM_TER)
        *value = ~dwt->ports_off;
    else if (offset == ITM_TCR || offset == DWT_CTRL)
        *value = offset == ITM_TCR ? dwt->trace_control : dwt->control;
    else
        return false;
    return true;
}

/* Starts and stops counters, but changes none of their values. */
static void set_control(Dwt *dwt, Sim *sim, uint32_t control)
{
    for (uint32_t counter = 0; counter < DWT_COUNTER_COUNT; counter++)
        dwt->offsets[counter] += counted(dwt, sim, counter);
    dwt->control = control & 0x00ffffff; /* the rest says what is missing, and nothing is */
    for (uint32_t counter = 0; counter < DWT_COUNTER_COUNT; counter++)
        dwt->offsets[counter] -= counted(dwt, sim, counter);
}

/* Port 0 is the console. What goes to the others is dropped. */
static void send(const Dwt *dwt, Sim *sim, uint32_t port, uint32_t bytes, uint32_t value)
{
    const uint32_t in_order = GUINT32_TO_LE(value);
    if (port == 0 && !(dwt->ports_off & 1) && (dwt->trace_control & ITM_ENABLE))
        sim_output(sim, (const char *)&in_order, bytes);
}

bool dwt_write(Dwt *dwt, Sim *sim, uint32_t address, uint32_t bytes, uint32_t value)
{
    const uint32_t offset = address - PPB_BASE;
    const uint32_t counter = (offset - DWT_CYCCNT) / 4;
    if (counter < DWT_COUNTER_COUNT)
        dwt->offsets[counter] = value - counted(dwt, sim, counter);
    else if (offset < ITM_PORTS_END)
        send(dwt, sim, offset / 4, bytes, value);
    else if (offset == ITM_TER)
        dwt->ports_off = ~value;
    else if (offset == ITM_TCR)
        dwt->trace_control = value & 0x007fffff; /* never busy */
    else if (offset == DWT_CTRL)
        set_control(dwt, sim, value);
    else
        return offset == ITM_TPR || offset == ITM_LAR || offset == DWT_LAR;
    return true;
}
