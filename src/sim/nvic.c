#include "sim/nvic.h"

#include "isa/thumb/thumb.h"
#include "target/quantity.h"

/* Offsets in the system control space. */
enum {
    ICTR = 0x004,
    SYST_CSR = 0x010,
    SYST_RVR = 0x014,
    SYST_CVR = 0x018,
    SYST_CALIB = 0x01c,
    ISER = 0x100,
    ICER = 0x180,
    ISPR = 0x200,
    ICPR = 0x280,
    IABR = 0x300,
    LINE_BANK_BYTES = 0x80,
    IPR = 0x400,
    CPUID = 0xd00,
    ICSR = 0xd04,
    VTOR = 0xd08,
    AIRCR = 0xd0c,
    SCR = 0xd10,
    CCR = 0xd14,
    SHPR = 0xd18,
    SHCSR = 0xd24,
    CFSR = 0xd28,
    HFSR = 0xd2c,
    BFAR = 0xd38,
    CPACR = 0xd88,
    MPU_TYPE = 0xd90,
    DHCSR = 0xdf0,
    DEMCR = 0xdfc,
    STIR = 0xf00,
    FPCCR = 0xf34,
    FPDSCR = 0xf3c,
};
#define SCS_BASE UINT32_C(0xe000e000)

enum { TICK_ENABLE = 1, TICK_INTERRUPT = 2, TICK_CORE_CLOCK = 4, TICK_WRAPPED = 1 << 16 };
enum { TICK_EXTERNAL_DIVIDER = 8, TICK_MASK = 0xffffff };
enum { LINE_COUNT = VECTOR_COUNT - VECTOR_IRQ_0, THREAD_PRIORITY = 256, FAULT_ENABLE_SHIFT = 12 };
enum { CONFIGURABLE_FAULTS = 7 << VECTOR_MEM_MANAGE };

/* ---- Sets of exceptions ---- */

static bool has(const uint32_t *set, uint32_t number)
{
    return set[number / 32] >> number % 32 & 1;
}

static void put(uint32_t *set, uint32_t number, bool member)
{
    const uint32_t bit = UINT32_C(1) << number % 32;
    set[number / 32] = member ? set[number / 32] | bit : set[number / 32] & ~bit;
}

void nvic_pend(Nvic *nvic, uint32_t number)
{
    nvic->event |= (nvic->scr & SCR_EVENT_ON_PENDING) && !has(nvic->pending, number);
    put(nvic->pending, number, true);
}

/* A line that stays raised is pending whenever its handler is not running. */
static void sample_line(Nvic *nvic, uint32_t number)
{
    if (has(nvic->raised, number) && !has(nvic->active, number))
        nvic_pend(nvic, number);
}

void nvic_signal(Nvic *nvic, uint32_t number, Signal signal)
{
    if (signal == SIGNAL_PULSE || (signal == SIGNAL_RAISE && !has(nvic->raised, number)))
        nvic_pend(nvic, number);
    if (signal != SIGNAL_PULSE)
        put(nvic->raised, number, signal == SIGNAL_RAISE);
}

void nvic_activate(Nvic *nvic, uint32_t number)
{
    put(nvic->pending, number, false);
    put(nvic->active, number, true);
    nvic->current = number;
    nvic->event = true;
}

void nvic_deactivate(Nvic *nvic, uint32_t number)
{
    put(nvic->active, number, false);
    sample_line(nvic, number);
    nvic->event = true;
    if (number != VECTOR_NMI)
        nvic->faultmask = 0;
}

/* ---- Priorities, of which the lowest is the most urgent ---- */

static int priority_of(const Nvic *nvic, uint32_t number)
{
    return number <= VECTOR_HARD_FAULT ? (int)number - 4 : nvic->priorities[number];
}

static int group_of(const Nvic *nvic, int priority)
{
    return priority < 0 ? priority : priority - priority % (2 << nvic->prigroup);
}

/* Of the members of both sets; 0 if there is none. */
static uint32_t most_urgent_of(const Nvic *nvic, const uint32_t *first, const uint32_t *second)
{
    uint32_t best = 0;
    for (uint32_t word = 0; word < NVIC_WORDS; word++) {
        for (uint32_t left = first[word] & second[word]; left != 0; left &= left - 1) {
            const uint32_t number = 32 * word + (uint32_t)__builtin_ctz(left);
            if (best == 0 || priority_of(nvic, number) < priority_of(nvic, best))
                best = number;
        }
    }
    return best;
}

uint32_t nvic_most_urgent(const Nvic *nvic)
{
    return most_urgent_of(nvic, nvic->pending, nvic->enabled);
}

bool nvic_can_preempt(const Nvic *nvic, uint32_t number, bool masked)
{
    const uint32_t running = most_urgent_of(nvic, nvic->active, nvic->active);
    int level = running != 0 ? group_of(nvic, priority_of(nvic, running)) : THREAD_PRIORITY;
    if (nvic->basepri != 0)
        level = MIN(level, group_of(nvic, (int)nvic->basepri));
    if (nvic->faultmask || (masked && nvic->primask))
        level = MIN(level, nvic->faultmask ? -1 : 0);
    return has(nvic->enabled, number) && group_of(nvic, priority_of(nvic, number)) < level;
}

/* ---- SysTick ---- */

static uint64_t ticks_to_zero(const SysTick *tick)
{
    return tick->value != 0 ? tick->value : tick->reload + 1;
}

uint64_t nvic_advance(Nvic *nvic, uint64_t now)
{
    SysTick *tick = &nvic->systick;
    const uint64_t divider = tick->control & TICK_CORE_CLOCK ? 1 : TICK_EXTERNAL_DIVIDER;
    const uint64_t ticks = now / divider - tick->stamp / divider;
    tick->stamp = now;
    if (!(tick->control & TICK_ENABLE) || (tick->value == 0 && tick->reload == 0))
        return SIM_NEVER;
    const uint64_t first = ticks_to_zero(tick);
    if (ticks >= first) {
        const uint64_t period = tick->reload + 1;
        tick->value = (uint32_t)((period - (ticks - first) % period) % period);
        tick->control |= TICK_WRAPPED;
        if (tick->control & TICK_INTERRUPT)
            nvic_pend(nvic, VECTOR_SYSTICK);
    } else if (ticks > 0) {
        tick->value = (uint32_t)(first - ticks);
    }
    const bool will_pend = (tick->control & TICK_INTERRUPT) && !has(nvic->pending, VECTOR_SYSTICK);
    return will_pend ? (now / divider + ticks_to_zero(tick)) * divider : SIM_NEVER;
}

/* ---- Registers ---- */

/* Those that only hold a value. */
static uint32_t *plain_register(Nvic *nvic, uint32_t offset)
{
    switch (offset) {
    case SYST_RVR:
        return &nvic->systick.reload;
    case VTOR:
        return &nvic->vtor;
    case SCR:
        return &nvic->scr;
    case CCR:
        return &nvic->ccr;
    case BFAR:
        return &nvic->bfar;
    case CPACR:
        return &nvic->cpacr;
    case DEMCR:
        return &nvic->demcr;
    case FPCCR:
        return &nvic->fpccr;
    case FPDSCR:
        return &nvic->fpdscr;
    default:
        return NULL;
    }
}

/* The exception whose priority is the register's first byte, or 0. */
static uint32_t first_prioritized(uint32_t offset)
{
    if (offset - IPR < LINE_COUNT)
        return VECTOR_IRQ_0 + offset - IPR;
    return offset - SHPR < SHCSR - SHPR ? VECTOR_MEM_MANAGE + offset - SHPR : 0;
}

static uint32_t first_line(uint32_t offset)
{
    return VECTOR_IRQ_0 + 8 * (offset % LINE_BANK_BYTES);
}

static uint32_t read_lines(const Nvic *nvic, uint32_t offset)
{
    const uint32_t *set = offset < ISPR   ? nvic->enabled
                          : offset < IABR ? nvic->pending
                                          : nvic->active;
    uint32_t bits = 0;
    for (uint32_t i = 0; i < 32 && first_line(offset) + i < VECTOR_COUNT; i++)
        bits |= (uint32_t)has(set, first_line(offset) + i) << i;
    return bits;
}

static void write_lines(Nvic *nvic, uint32_t offset, uint32_t bits)
{
    for (uint32_t i = 0; i < 32 && first_line(offset) + i < VECTOR_COUNT; i++) {
        const uint32_t number = first_line(offset) + i;
        if (!(bits >> i & 1))
            continue;
        if (offset < ISPR) {
            put(nvic->enabled, number, offset < ICER);
        } else if (offset < ICPR) {
            nvic_pend(nvic, number);
        } else if (offset < IABR) {
            put(nvic->pending, number, false);
            sample_line(nvic, number);
        }
    }
}

/* Where ICSR sets each of these pending. The bit below clears it, but for NMI. */
static const struct {
    uint32_t number, bit;
} pending_bits[] = { { VECTOR_NMI, 31 }, { VECTOR_PENDSV, 28 }, { VECTOR_SYSTICK, 26 } };

static uint32_t read_icsr(const Nvic *nvic)
{
    enum { RETURNS_TO_BASE = 1 << 11, PENDING_SHIFT = 12, LINE_PENDING = 1 << 22 };
    uint32_t value = nvic->current | nvic_most_urgent(nvic) << PENDING_SHIFT;
    int active = 0;
    for (uint32_t word = 0; word < NVIC_WORDS; word++) {
        active += __builtin_popcount(nvic->active[word]);
        value |= nvic->pending[word] >> (word == 0 ? VECTOR_IRQ_0 : 0) ? LINE_PENDING : 0U;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(pending_bits); i++)
        value |= (uint32_t)has(nvic->pending, pending_bits[i].number) << pending_bits[i].bit;
    return value | (active <= 1 ? RETURNS_TO_BASE : 0U);
}

static void write_icsr(Nvic *nvic, uint32_t value)
{
    for (size_t i = 0; i < G_N_ELEMENTS(pending_bits); i++) {
        if (value >> pending_bits[i].bit & 1)
            nvic_pend(nvic, pending_bits[i].number);
        else if ((value >> (pending_bits[i].bit - 1) & 1) && pending_bits[i].number != VECTOR_NMI)
            put(nvic->pending, pending_bits[i].number, false);
    }
}

static bool read_special(Nvic *nvic, uint32_t offset, uint32_t *value)
{
    switch (offset) {
    case ICTR:
        *value = (LINE_COUNT - 1) / 32;
        return true;
    case SYST_CSR:
        *value = nvic->systick.control;
        nvic->systick.control &= ~(uint32_t)TICK_WRAPPED;
        return true;
    case SYST_CVR:
        *value = nvic->systick.value;
        return true;
    case CPUID:
        *value = nvic->cpuid;
        return true;
    case ICSR:
        *value = read_icsr(nvic);
        return true;
    case AIRCR:
        *value = 0xfa050000 | nvic->prigroup << 8;
        return true;
    case SHCSR:
        *value = (nvic->enabled[0] & CONFIGURABLE_FAULTS) << FAULT_ENABLE_SHIFT;
        return true;
    case CFSR:
    case HFSR:
        *value = offset == CFSR ? nvic->cfsr : nvic->hfsr;
        return true;
    default: /* No calibration, no MPU and no debugger. */
        return offset == SYST_CALIB || offset == MPU_TYPE || offset == DHCSR;
    }
}

bool nvic_read(Nvic *nvic, uint32_t address, uint32_t *value)
{
    const uint32_t offset = address - SCS_BASE;
    const uint32_t *plain = plain_register(nvic, offset);
    const uint32_t prioritized = first_prioritized(offset);
    *value = 0;
    if (plain != NULL)
        *value = *plain;
    else if (prioritized != 0)
        for (uint32_t i = 0; i < 4; i++)
            *value |= (uint32_t)nvic->priorities[prioritized + i] << 8 * i;
    else if (offset >= ISER && offset < IABR + LINE_BANK_BYTES)
        *value = read_lines(nvic, offset);
    else
        return read_special(nvic, offset, value);
    return true;
}

static void write_aircr(Nvic *nvic, Sim *sim, uint32_t value)
{
    enum { KEY = 0x05fa, RESET_REQUEST = 1 << 2 };
    if (value >> 16 != KEY)
        return;
    nvic->prigroup = value >> 8 & 7;
    if (value & RESET_REQUEST)
        sim_fail(sim, "the program asks for a system reset");
}

static bool write_special(Nvic *nvic, Sim *sim, uint32_t offset, uint32_t value)
{
    SysTick *tick = &nvic->systick;
    switch (offset) {
    case SYST_CSR:
        tick->control = (tick->control & TICK_WRAPPED) |
                        (value & (TICK_ENABLE | TICK_INTERRUPT | TICK_CORE_CLOCK));
        return true;
    case SYST_CVR:
        tick->value = 0;
        tick->control &= ~(uint32_t)TICK_WRAPPED;
        return true;
    case ICSR:
        write_icsr(nvic, value);
        return true;
    case AIRCR:
        write_aircr(nvic, sim, value);
        return true;
    case SHCSR:
        nvic->enabled[0] &= ~(uint32_t)CONFIGURABLE_FAULTS;
        nvic->enabled[0] |= value >> FAULT_ENABLE_SHIFT & CONFIGURABLE_FAULTS;
        return true;
    case CFSR:
    case HFSR:
        *(offset == CFSR ? &nvic->cfsr : &nvic->hfsr) &= ~value;
        return true;
    case STIR:
        if (value < LINE_COUNT)
            nvic_pend(nvic, VECTOR_IRQ_0 + value);
        return true;
    default:
        return false;
    }
}

bool nvic_write(Nvic *nvic, Sim *sim, uint32_t address, uint32_t value, uint32_t lanes)
{
    enum { TRAP_UNALIGNED = 1 << 3, TRAP_DIVISION = 1 << 4 };
    const uint32_t offset = address - SCS_BASE;
    uint32_t *plain = plain_register(nvic, offset);
    const uint32_t prioritized = first_prioritized(offset);
    if (offset == CCR && (value & ~nvic->ccr & (TRAP_UNALIGNED | TRAP_DIVISION)))
        sim_warn(sim, NULL,
                 "the traps of CCR on unaligned access and division by zero are not modelled");
    if (plain != NULL) {
        *plain = ((*plain & ~lanes) | value) & (offset == SYST_RVR ? TICK_MASK : UINT32_MAX);
    } else if (prioritized != 0) {
        for (uint32_t i = 0; i < 4; i++)
            if (lanes >> 8 * i & 1)
                nvic->priorities[prioritized + i] = (uint8_t)(value >> 8 * i) & nvic->priority_mask;
    } else if (offset >= ISER && offset < IABR + LINE_BANK_BYTES) {
        write_lines(nvic, offset, value);
    } else {
        return write_special(nvic, sim, offset, value);
    }
    return true;
}

static uint32_t priority_bits(const SimConfig *config)
{
    const Target *target = core_target(config->core);
    uint64_t bits = config->isa->extensions & THUMB_V7 ? 8 : 2;
    for (size_t i = 0; i < target->parameter_count; i++)
        if (g_ascii_strcasecmp(target->parameters[i].name, "priority-bits") == 0)
            quantity_parse_size(target->parameters[i].value, &bits);
    return (uint32_t)bits;
}

static uint32_t cpuid_of(const Target *target)
{
    static const struct {
        const char *core;
        uint32_t cpuid;
    } cores[] = { { "cortex-m0", 0x410cc200 },
                  { "cortex-m0plus", 0x410cc601 },
                  { "cortex-m3", 0x412fc231 } };
    for (size_t i = 0; i < G_N_ELEMENTS(cores); i++)
        if (g_ascii_strcasecmp(target->core, cores[i].core) == 0)
            return cores[i].cpuid;
    return 0x410fc241; /* Cortex-M4 */
}

void nvic_reset(Nvic *nvic, const SimConfig *config, uint32_t vector_table)
{
    *nvic = (Nvic){
        .enabled = { ((1U << VECTOR_IRQ_0) - 1) & ~(uint32_t)CONFIGURABLE_FAULTS },
        .priority_mask = (uint8_t)(0xff00 >> priority_bits(config)),
        .cpuid = cpuid_of(core_target(config->core)),
        .vtor = vector_table,
        .ccr = CCR_ALIGN_STACK,
        .fpccr = FPCCR_AUTOMATIC | FPCCR_LAZY,
    };
}
