/* A RISC-V hart with machine mode only (privileged ISA, "Machine-Level ISA"), and a CLINT's timer.
 * Until the program sets mtvec there is no handler, and a trap ends the run. */
#include <inttypes.h>

#include "base/count.h"
#include "isa/rv32/rv32.h"
#include "sim/rv32_counters.h"
#include "sim/stimulus.h"
#include "sim/system.h"

enum {
    CSR_MSTATUS = 0x300,
    CSR_MISA = 0x301,
    CSR_MIE = 0x304,
    CSR_MTVEC = 0x305,
    CSR_MSCRATCH = 0x340,
    CSR_MEPC = 0x341,
    CSR_MCAUSE = 0x342,
    CSR_MTVAL = 0x343,
    CSR_MIP = 0x344,
    CSR_TIME = 0xc01,
    CSR_TIMEH = 0xc81,
    CSR_MVENDORID = 0xf11,
    CSR_MCONFIGPTR = 0xf15,
    CSR_VEX_MASK = 0xbc0, /* VexRiscv's external lines */
    CSR_VEX_PENDING = 0xfc0,
    CSR_VEX_DCACHE_INFO = 0xcc0,
    CSR_FIRST_READ_ONLY = 0xc00,
};

enum { STATUS_MIE = 1 << 3, STATUS_MPIE = 1 << 7, STATUS_MPP = 3 << 11 };
enum { IRQ_SOFTWARE = 3, IRQ_TIMER = 7, IRQ_EXTERNAL = 11 };
enum { CAUSE_ECALL = 11, LINUX_WRITE = 64, LINUX_EXIT = 93 };
#define CAUSE_INTERRUPT (UINT32_C(1) << 31)
#define SEMIHOSTING_ENTRY UINT32_C(0x01f01013) /* slli zero, zero, 31 */
#define SEMIHOSTING_EXIT UINT32_C(0x40705013)  /* srai zero, zero, 7 */

enum { MAX_OTHER_CSRS = 64 };

typedef enum { AFTER_NOTHING, AFTER_ECALL, AFTER_MRET } Sequel;

typedef struct {
    uint32_t mstatus, mie, mtvec, mscratch, mepc, mcause, mtval;
    bool has_handler;
    Rv32Counters counters;
    struct {
        uint32_t number, value;
    } others[MAX_OTHER_CSRS];
    uint32_t other_count;

    uint32_t pulses, levels; /* lines */
    bool is_vexriscv;
    uint32_t vex_mask;

    StimulusTimer timer; /* absent if its divider is 0 */
    uint64_t time_offset, time_compare;
    bool software_interrupt;

    Sequel sequel; /* of the instruction that has just retired */
    uint32_t ecall_pc;
    bool reserved;
    uint32_t reservation;
} Hart;

/* ---- The timer ---- */

static uint64_t machine_time(const Sim *sim, const Hart *hart)
{
    return sim_cycles(sim) / MAX(hart->timer.divider, 1) + hart->time_offset;
}

static uint64_t timer_due(const Sim *sim, const Hart *hart)
{
    const uint64_t now = machine_time(sim, hart);
    if (hart->timer.divider == 0 || hart->time_compare == UINT64_MAX || now >= hart->time_compare)
        return SIM_NEVER;
    const uint64_t tick = count_add(now - hart->time_offset, hart->time_compare - now);
    return count_mul(tick, hart->timer.divider);
}

static bool overlaps(uint32_t address, uint32_t bytes, uint32_t first, uint32_t last)
{
    return address <= last && first <= address + bytes - 1;
}

static bool has_device(const void *state, uint32_t first, uint32_t last)
{
    const StimulusTimer *timer = &((const Hart *)state)->timer;
    return timer->divider != 0 &&
           (overlaps(timer->mtime, 8, first, last) || overlaps(timer->mtimecmp, 8, first, last) ||
            overlaps(timer->msip, 4, first, last));
}

static uint32_t timer_word(const Sim *sim, const Hart *hart, uint32_t address)
{
    if (address - hart->timer.mtime < 8)
        return half_of(machine_time(sim, hart), address != hart->timer.mtime);
    if (address - hart->timer.mtimecmp < 8)
        return half_of(hart->time_compare, address != hart->timer.mtimecmp);
    return hart->software_interrupt;
}

static bool read_device(Sim *sim, void *state, uint32_t address, uint32_t bytes, uint32_t *value)
{
    *value = timer_word(sim, state, address & ~UINT32_C(3)) >> 8 * (address % 4) &
             UINT32_MAX >> (32 - 8 * bytes);
    return true;
}

static bool write_device(Sim *sim, void *state, uint32_t address, uint32_t bytes, uint32_t value)
{
    Hart *hart = state;
    const uint32_t shift = 8 * (address % 4);
    address &= ~UINT32_C(3);
    const uint32_t lanes = UINT32_MAX >> (32 - 8 * bytes) << shift;
    const uint32_t word = (timer_word(sim, hart, address) & ~lanes) | value << shift;
    const uint64_t now = machine_time(sim, hart);
    if (address - hart->timer.mtime < 8)
        hart->time_offset += with_half(now, address != hart->timer.mtime, word) - now;
    else if (address - hart->timer.mtimecmp < 8)
        hart->time_compare = with_half(hart->time_compare, address != hart->timer.mtimecmp, word);
    else
        hart->software_interrupt = word & 1;
    return true;
}

/* ---- Traps and interrupts ---- */

static uint32_t pending(const Sim *sim, const Hart *hart)
{
    uint32_t bits = hart->pulses | hart->levels;
    if (hart->is_vexriscv)
        bits = (uint32_t)((bits & hart->vex_mask) != 0) << IRQ_EXTERNAL;
    const bool timer = hart->timer.divider != 0 && machine_time(sim, hart) >= hart->time_compare;
    return bits | (uint32_t)timer << IRQ_TIMER | (uint32_t)hart->software_interrupt << IRQ_SOFTWARE;
}

static void signal_line(Sim *sim G_GNUC_UNUSED, void *state, uint32_t line, Signal signal)
{
    Hart *hart = state;
    const uint32_t bit = UINT32_C(1) << line;
    if (signal == SIGNAL_PULSE)
        hart->pulses |= bit;
    else
        hart->levels = signal == SIGNAL_RAISE ? hart->levels | bit : hart->levels & ~bit;
}

static void enter_trap(Sim *sim, Hart *hart, uint32_t cause, uint32_t pc, uint32_t value)
{
    hart->mepc = pc;
    hart->mcause = cause;
    hart->mtval = value;
    hart->mstatus = hart->mstatus & STATUS_MIE ? STATUS_MPIE : 0;
    hart->reserved = false;
    const bool vectored = (hart->mtvec & 1) && (cause & CAUSE_INTERRUPT);
    const uint32_t handler = (hart->mtvec & ~UINT32_C(3)) + (vectored ? 4 * cause : 0);
    sim_exception(sim, &(CoreException){ EXCEPTION_ENTRY, handler, false }, cause, 0);
}

static bool take_fault(Sim *sim, void *state, Fault fault)
{
    static const uint32_t causes[] = {
        [FAULT_MISALIGNED_FETCH] = 0, [FAULT_FETCH] = 1,           [FAULT_INSTRUCTION] = 2,
        [FAULT_BREAKPOINT] = 3,       [FAULT_MISALIGNED_LOAD] = 4, [FAULT_LOAD] = 5,
        [FAULT_MISALIGNED_STORE] = 6, [FAULT_STORE] = 7,
    };
    Hart *hart = state;
    /* A fault in the handler's first instruction would come again for ever. */
    if (!hart->has_handler || sim_pc(sim) == (hart->mtvec & ~UINT32_C(3)))
        return false;
    enter_trap(sim, hart, causes[fault.kind], sim_pc(sim), fault.address);
    return true;
}

/* The standard three in their order, and then the others from the lowest. */
static uint32_t most_urgent(uint32_t interrupts)
{
    static const uint32_t order[] = { IRQ_EXTERNAL, IRQ_SOFTWARE, IRQ_TIMER };
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (interrupts >> order[i] & 1)
            return order[i];
    return (uint32_t)__builtin_ctz(interrupts);
}

static uint64_t attend(Sim *sim, void *state)
{
    Hart *hart = state;
    if (hart->sequel == AFTER_ECALL)
        enter_trap(sim, hart, CAUSE_ECALL, hart->ecall_pc, 0);
    else if (hart->sequel == AFTER_MRET)
        sim_exception(sim, &(CoreException){ EXCEPTION_RETURN, sim_pc(sim), false }, hart->mcause,
                      0);
    hart->sequel = AFTER_NOTHING;

    const uint32_t enabled = pending(sim, hart) & hart->mie;
    if (enabled != 0)
        sim_wake(sim);
    if (enabled != 0 && (hart->mstatus & STATUS_MIE)) {
        const uint32_t number = most_urgent(enabled);
        if (!hart->is_vexriscv)
            hart->pulses &= ~(UINT32_C(1) << number);
        if (hart->has_handler)
            enter_trap(sim, hart, CAUSE_INTERRUPT | number, sim_pc(sim), 0);
        else
            sim_fail(sim, "interrupt %" PRIu32 " is taken, but mtvec was never set", number);
    }
    const bool listens = sim_is_asleep(sim) || (hart->mstatus & STATUS_MIE);
    return listens && (hart->mie >> IRQ_TIMER & 1) ? timer_due(sim, hart) : SIM_NEVER;
}

/* ---- Control and status registers ---- */

static uint32_t misa_of(const Isa *isa)
{
    static const char letters[] = { [RV32_EXT_I] = 'I', 'M', 'A', 'C' };
    uint32_t value = UINT32_C(1) << 30 | (isa->extensions & RV32_EXT(I) ? 0 : 1U << ('E' - 'A'));
    for (size_t i = 0; i < sizeof letters; i++)
        value |= (isa->extensions >> i & 1) << (letters[i] - 'A');
    return value;
}

/* A CSR that only holds a value. NULL if there is no room for another. */
static uint32_t *plain_csr(Sim *sim, Hart *hart, uint32_t csr)
{
    switch (csr) {
    case CSR_MIE:
        return &hart->mie;
    case CSR_MTVEC:
        return &hart->mtvec;
    case CSR_MSCRATCH:
        return &hart->mscratch;
    case CSR_MEPC:
        return &hart->mepc;
    case CSR_MCAUSE:
        return &hart->mcause;
    case CSR_MTVAL:
        return &hart->mtval;
    default:
        break;
    }
    if (csr == CSR_VEX_MASK && hart->is_vexriscv)
        return &hart->vex_mask;
    for (uint32_t i = 0; i < hart->other_count; i++)
        if (hart->others[i].number == csr)
            return &hart->others[i].value;
    if (hart->other_count == MAX_OTHER_CSRS)
        return NULL;
    sim_warn(sim, NULL,
             "CSR 0x%03" PRIx32 " is not modelled: it reads as 0, and then as last written", csr);
    hart->others[hart->other_count].number = csr;
    return &hart->others[hart->other_count++].value;
}

static bool read_vexriscv_csr(const Sim *sim, Hart *hart, uint32_t csr, uint32_t *value)
{
    const CacheSpec *cache = target_cache(core_target(sim_config(sim)->core), PORT_DATA, 0);
    if (csr == CSR_VEX_PENDING) {
        *value = (hart->pulses | hart->levels) & hart->vex_mask;
        hart->pulses &= ~*value;
    } else if (csr == CSR_VEX_DCACHE_INFO && cache != NULL) {
        *value = cache->line_bytes << 20 | cache->sets * cache->ways * cache->line_bytes;
    } else {
        return false;
    }
    return true;
}

static uint32_t read_csr(Sim *sim, Hart *hart, uint32_t csr)
{
    uint32_t value = 0;
    if (rv32_counters_read(sim, &hart->counters, csr, &value) ||
        (hart->is_vexriscv && read_vexriscv_csr(sim, hart, csr, &value)) ||
        (csr >= CSR_MVENDORID && csr <= CSR_MCONFIGPTR))
        return value;
    switch (csr) {
    case CSR_MSTATUS:
        return hart->mstatus | STATUS_MPP;
    case CSR_MISA:
        return misa_of(sim_config(sim)->isa);
    case CSR_MIP:
        return pending(sim, hart);
    case CSR_TIME:
    case CSR_TIMEH:
        return half_of(machine_time(sim, hart), csr == CSR_TIMEH);
    default: {
        const uint32_t *plain = plain_csr(sim, hart, csr);
        return plain != NULL ? *plain : 0;
    }
    }
}

static void write_csr(Sim *sim, Hart *hart, uint32_t csr, uint32_t value)
{
    if (rv32_counters_write(sim, &hart->counters, csr, value) || csr == CSR_MISA)
        return;
    if (csr == CSR_MSTATUS) {
        hart->mstatus = value & (STATUS_MIE | STATUS_MPIE);
    } else if (csr == CSR_MIP) {
        hart->pulses &= hart->is_vexriscv ? UINT32_MAX : value;
    } else {
        hart->has_handler |= csr == CSR_MTVEC;
        uint32_t *plain = plain_csr(sim, hart, csr);
        if (plain != NULL)
            *plain = csr == CSR_MEPC ? value & -sim_config(sim)->isa->code_align : value;
    }
}

static uint32_t access_csr(Sim *sim, Hart *hart, const Insn *insn, uint32_t request, uint32_t bits)
{
    const uint32_t csr = request & RV32_CSR_MASK;
    const Rv32Request kind = request - csr;
    if (kind != RV32_REQUEST_CSR_READ && csr >= CSR_FIRST_READ_ONLY) {
        sim_raise(sim, (Fault){ FAULT_INSTRUCTION, insn->encoding });
        return 0;
    }
    const uint32_t old = read_csr(sim, hart, csr);
    if (kind == RV32_REQUEST_CSR_WRITE)
        write_csr(sim, hart, csr, bits);
    else if (kind != RV32_REQUEST_CSR_READ)
        write_csr(sim, hart, csr, kind == RV32_REQUEST_CSR_SET ? old | bits : old & ~bits);
    return old;
}

/* ---- Requests ---- */

static void call_environment(Sim *sim, Hart *hart, const Insn *insn)
{
    uint32_t *x = sim_registers(sim);
    const uint32_t number = x[sim_config(sim)->isa->extensions & RV32_EXT(I) ? RV32_A7 : RV32_T0];
    if (number == LINUX_EXIT) {
        sim_exit(sim, (int32_t)x[RV32_A0]);
    } else if (hart->has_handler) {
        hart->sequel = AFTER_ECALL;
        hart->ecall_pc = insn->address;
    } else if (number == LINUX_WRITE && (x[RV32_A0] == 1 || x[RV32_A0] == 2)) {
        x[RV32_A0] = sim_print(sim, x[RV32_A1], x[RV32_A2]);
    } else {
        sim_fail(sim, "ecall %" PRIu32 " has no handler, as mtvec was never set", number);
    }
}

static void call_debugger(Sim *sim, const Insn *insn)
{
    uint32_t *x = sim_registers(sim);
    uint32_t before = 0;
    uint32_t after = 0;
    if (insn->bytes == 4 && sim_read_word(sim, insn->address - 4, &before) &&
        sim_read_word(sim, insn->address + 4, &after) && before == SEMIHOSTING_ENTRY &&
        after == SEMIHOSTING_EXIT)
        x[RV32_A0] = sim_semihost(sim, x[RV32_A0], x[RV32_A1]);
    else
        sim_raise(sim, (Fault){ FAULT_BREAKPOINT, insn->address });
}

static uint32_t serve(Sim *sim, void *state, const Insn *insn, uint32_t request, uint32_t a,
                      uint32_t b G_GNUC_UNUSED)
{
    Hart *hart = state;
    switch (request) {
    case RV32_REQUEST_ECALL:
        call_environment(sim, hart, insn);
        return 0;
    case RV32_REQUEST_EBREAK:
        call_debugger(sim, insn);
        return 0;
    case RV32_REQUEST_MRET:
        hart->mstatus = STATUS_MPIE | (hart->mstatus & STATUS_MPIE ? STATUS_MIE : 0);
        hart->sequel = AFTER_MRET;
        sim_branch(sim, hart->mepc);
        return 0;
    case RV32_REQUEST_WFI:
        sim_sleep(sim);
        return 0;
    case RV32_REQUEST_ILLEGAL:
        sim_raise(sim, (Fault){ FAULT_INSTRUCTION, insn->encoding });
        return 0;
    case RV32_REQUEST_RESERVE:
        hart->reserved = true;
        hart->reservation = a;
        return 0;
    case RV32_REQUEST_RELEASE: {
        const bool held = hart->reserved && hart->reservation == a;
        hart->reserved = false;
        return !held;
    }
    default:
        return access_csr(sim, hart, insn, request, a);
    }
}

/* Whether the target or the program has memory of its own at an address. */
static bool is_memory(const SimConfig *config, uint32_t address)
{
    const Region *region = target_region_at(core_target(config->core), address);
    return image_section_at(config->image, address) != NULL ||
           (region != NULL && (region->kind == REGION_RAM || region->kind == REGION_ROM));
}

static void reset(Sim *sim, void *state)
{
    const StimulusTimer clint = STIMULUS_USUAL_TIMER;
    const SimConfig *config = sim_config(sim);
    Hart *hart = state;
    hart->is_vexriscv = config->isa->extensions & RV32_EXT(XVEXRISCV);
    hart->time_compare = UINT64_MAX;
    if (config->stimulus != NULL && config->stimulus->timer != NULL)
        hart->timer = *config->stimulus->timer;
    else if (!is_memory(config, clint.msip) && !is_memory(config, clint.mtimecmp) &&
             !is_memory(config, clint.mtime))
        hart->timer = clint;
    sim_jump(sim, image_info(config->image)->entry_point, NULL);
}

const SystemModel rv32_system = {
    .state_bytes = sizeof(Hart),
    .line_count = 32,
    .reset = reset,
    .request = serve,
    .has_device = has_device,
    .read = read_device,
    .write = write_device,
    .signal = signal_line,
    .attend = attend,
    .fault = take_fault,
};
