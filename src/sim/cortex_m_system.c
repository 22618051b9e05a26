/* A Cortex-M's reset, special registers and exceptions (Arm DDI 0403E, B1.4 and B1.5).
 * A floating-point frame is always filled on entry. Lazy stacking changes only the time: the save
 * is charged at the next entry or return, if the handler has used the FPU by then. */
#include <inttypes.h>

#include "isa/thumb/thumb.h"
#include "sim/dwt.h"
#include "sim/nvic.h"

enum { FRAME_PC = 6, FRAME_XPSR, FRAME_S0, FRAME_FPSCR = 24, FLOAT_FRAME_WORDS = 26 };
enum { XPSR_NUMBER = 0x1ff, XPSR_PADDED = 1 << 9, XPSR_THUMB = 1 << 24 };
enum { RETURN_TO_PSP = 1 << 2, RETURN_TO_THREAD = 1 << 3, RETURN_PLAIN_FRAME = 1 << 4 };
enum { CONTROL_UNPRIVILEGED = 1, CONTROL_SPSEL_SHIFT = 1, CONTROL_FPCA_SHIFT = 2 };
#define RETURN_BASE UINT32_C(0xffffffe0)
#define PPB_FIRST UINT32_C(0xe0000000)
#define PPB_LAST UINT32_C(0xe00fffff)
/* The peripherals and their bit-band lie this far above SRAM and its own. */
#define PERIPHERAL_DISTANCE UINT32_C(0x20000000)

static const Reg stacked_registers[FRAME_PC] = { 0, 1, 2, 3, THUMB_R12, THUMB_LR };

typedef enum { AWAKE, UNTIL_INTERRUPT, UNTIL_EVENT } Sleep;

typedef struct {
    Nvic nvic;
    Dwt dwt;
    MemoryAlias bit_band;
    bool is_v7, has_bit_band;
    bool unprivileged; /* in thread mode */
    Sleep sleep;
} Processor;

/* ---- Frames ---- */

static void use_stack(uint32_t *registers, bool psp)
{
    if (registers[THUMB_ON_PSP] == psp)
        return;
    const uint32_t other = registers[THUMB_OTHER_SP];
    registers[THUMB_OTHER_SP] = registers[THUMB_SP];
    registers[THUMB_SP] = other;
    registers[THUMB_ON_PSP] = psp;
}

static void spend(Sim *sim, Processor *cpu, CoreException event, uint32_t number, IsaMode mode)
{
    const uint64_t before = sim_cycles(sim);
    sim_exception(sim, &event, number, mode);
    cpu->dwt.exception_cycles += sim_cycles(sim) - before;
}

static void settle_lazy_save(Sim *sim, Processor *cpu)
{
    if (!(cpu->nvic.fpccr & FPCCR_LAZY_ACTIVE) || !sim_registers(sim)[THUMB_FP_ACTIVE])
        return;
    cpu->nvic.fpccr &= ~FPCCR_LAZY_ACTIVE;
    spend(sim, cpu, (CoreException){ EXCEPTION_LAZY_SAVE, sim_pc(sim), true }, cpu->nvic.current,
          sim_mode(sim));
}

static bool move_frame(Sim *sim, uint32_t address, uint32_t *frame, uint32_t words, bool pushes)
{
    for (uint32_t i = 0; i < words; i++) {
        if (!(pushes ? sim_write_word(sim, address + 4 * i, frame[i])
                     : sim_read_word(sim, address + 4 * i, &frame[i]))) {
            sim_fail(sim, "an exception's frame at 0x%08" PRIx32 " is outside memory", address);
            return false;
        }
    }
    return true;
}

/* Returns the EXC_RETURN that leads back, or 0 if the run has ended. */
static uint32_t push_frame(Sim *sim, Processor *cpu)
{
    uint32_t *registers = sim_registers(sim);
    const bool with_float = registers[THUMB_FP_ACTIVE] && (cpu->nvic.fpccr & FPCCR_AUTOMATIC);
    const uint32_t words = with_float ? FLOAT_FRAME_WORDS : FRAME_S0;
    const uint32_t padding = cpu->nvic.ccr & CCR_ALIGN_STACK ? registers[THUMB_SP] & 4 : 0;
    const uint32_t it = sim_mode(sim);
    uint32_t frame[FLOAT_FRAME_WORDS] = {
        [FRAME_PC] = sim_pc(sim),
        [FRAME_XPSR] = thumb_apsr(registers) | (it & 3) << 25 | it >> 2 << 10 | XPSR_THUMB |
                       (padding ? XPSR_PADDED : 0U) | cpu->nvic.current,
        [FRAME_FPSCR] = registers[THUMB_FPSCR],
    };
    for (size_t i = 0; i < FRAME_PC; i++)
        frame[i] = registers[stacked_registers[i]];
    memcpy(&frame[FRAME_S0], &registers[THUMB_S0], (FRAME_FPSCR - FRAME_S0) * sizeof *frame);
    registers[THUMB_SP] -= padding + 4 * words;
    if (!move_frame(sim, registers[THUMB_SP], frame, words, true))
        return 0;
    if (with_float && (cpu->nvic.fpccr & FPCCR_LAZY))
        cpu->nvic.fpccr |= FPCCR_LAZY_ACTIVE;
    return RETURN_BASE | 1 | (registers[THUMB_ON_PSP] ? RETURN_TO_PSP : 0U) |
           (cpu->nvic.current == 0 ? RETURN_TO_THREAD : 0U) |
           (with_float ? 0U : RETURN_PLAIN_FRAME);
}

static void pop_frame(Sim *sim, Processor *cpu, uint32_t exc_return)
{
    uint32_t *registers = sim_registers(sim);
    const bool with_float = !(exc_return & RETURN_PLAIN_FRAME);
    const uint32_t words = with_float ? FLOAT_FRAME_WORDS : FRAME_S0;
    uint32_t frame[FLOAT_FRAME_WORDS] = { [FRAME_FPSCR] = cpu->nvic.fpdscr };
    use_stack(registers, exc_return & RETURN_TO_PSP);
    if (!move_frame(sim, registers[THUMB_SP], frame, words, false))
        return;
    const uint32_t xpsr = frame[FRAME_XPSR];
    const uint32_t number = xpsr & XPSR_NUMBER;
    if (!(xpsr & XPSR_THUMB) || number >= VECTOR_COUNT ||
        (number == 0) != ((exc_return & RETURN_TO_THREAD) != 0)) {
        sim_fail(sim, "the exception frame at 0x%08" PRIx32 " is corrupt: its xPSR is 0x%08" PRIx32,
                 registers[THUMB_SP], xpsr);
        return;
    }
    for (size_t i = 0; i < FRAME_PC; i++)
        registers[stacked_registers[i]] = frame[i];
    if (with_float)
        memcpy(&registers[THUMB_S0], &frame[FRAME_S0], (FRAME_FPSCR - FRAME_S0) * sizeof *frame);
    registers[THUMB_FPSCR] = frame[FRAME_FPSCR];
    registers[THUMB_FP_ACTIVE] = with_float;
    registers[THUMB_EXCLUSIVE] = 0;
    registers[THUMB_SP] += 4 * words + (xpsr & XPSR_PADDED ? 4 : 0);
    thumb_set_apsr(registers, xpsr);

    const bool restores = with_float && !(cpu->nvic.fpccr & FPCCR_LAZY_ACTIVE);
    const uint32_t finished = cpu->nvic.current;
    if (with_float)
        cpu->nvic.fpccr &= ~FPCCR_LAZY_ACTIVE;
    cpu->nvic.current = number;
    spend(sim, cpu, (CoreException){ EXCEPTION_RETURN, frame[FRAME_PC] & ~1U, restores }, finished,
          (IsaMode)((xpsr >> 25 & 3) | (xpsr >> 10 & 0x3f) << 2));
}

/* ---- Entry and return ---- */

/* 0 if the vector is not the address of Thumb code. */
static uint32_t handler_of(Sim *sim, const Processor *cpu, uint32_t number)
{
    uint32_t vector = 0;
    const bool found = sim_read_word(sim, (cpu->nvic.vtor & ~0x7fU) + 4 * number, &vector);
    return found && (vector & 1) ? vector & ~1U : 0;
}

static void start_handler(Sim *sim, Processor *cpu, ExceptionPhase phase, uint32_t number,
                          uint32_t exc_return)
{
    const uint32_t handler = handler_of(sim, cpu, number);
    if (handler == 0) {
        g_autoptr(Arena) arena = arena_new();
        sim_fail(sim, "%s is taken, but the vector table at 0x%08" PRIx32 " has no handler for it",
                 vectors_name(arena, number), cpu->nvic.vtor);
        return;
    }
    uint32_t *registers = sim_registers(sim);
    use_stack(registers, false);
    registers[THUMB_LR] = exc_return;
    registers[THUMB_FP_ACTIVE] = registers[THUMB_EXCLUSIVE] = 0;
    registers[THUMB_FPSCR] = cpu->nvic.fpdscr;
    nvic_activate(&cpu->nvic, number);
    cpu->sleep = AWAKE;
    const bool saves = !(exc_return & RETURN_PLAIN_FRAME) && !(cpu->nvic.fpccr & FPCCR_LAZY_ACTIVE);
    spend(sim, cpu, (CoreException){ phase, handler, saves }, number, 0);
}

static void enter(Sim *sim, Processor *cpu, uint32_t number)
{
    settle_lazy_save(sim, cpu);
    const uint32_t exc_return = push_frame(sim, cpu);
    if (exc_return != 0)
        start_handler(sim, cpu, EXCEPTION_ENTRY, number, exc_return);
}

/* 0 if there is none. */
static uint32_t due_exception(const Processor *cpu, bool masked)
{
    const uint32_t number = nvic_most_urgent(&cpu->nvic);
    return number != 0 && nvic_can_preempt(&cpu->nvic, number, masked) ? number : 0;
}

static void fall_asleep(Sim *sim, Processor *cpu, Sleep until)
{
    cpu->sleep = until;
    sim_sleep(sim);
}

static bool leave(Sim *sim, void *state)
{
    Processor *cpu = state;
    const uint32_t exc_return = sim_pc(sim) | 1;
    const uint32_t way = exc_return & 0xe;
    if (cpu->nvic.current == 0 ||
        (way != 0 && (way & ~(uint32_t)RETURN_TO_PSP) != RETURN_TO_THREAD))
        return false;
    settle_lazy_save(sim, cpu);
    nvic_advance(&cpu->nvic, sim_cycles(sim));
    nvic_deactivate(&cpu->nvic, cpu->nvic.current);
    const uint32_t next = due_exception(cpu, true);
    if (next != 0) {
        start_handler(sim, cpu, EXCEPTION_TAIL_CHAIN, next, exc_return);
        return true;
    }
    pop_frame(sim, cpu, exc_return);
    if (cpu->nvic.current == 0 && (cpu->nvic.scr & SCR_SLEEP_ON_EXIT))
        fall_asleep(sim, cpu, UNTIL_INTERRUPT);
    return true;
}

static uint64_t attend(Sim *sim, void *state)
{
    Processor *cpu = state;
    nvic_advance(&cpu->nvic, sim_cycles(sim));
    const uint32_t number = due_exception(cpu, true);
    if (number != 0) {
        enter(sim, cpu, number);
        /* Something more urgent may have come in the meantime. */
        return sim_cycles(sim);
    }
    if (cpu->sleep == UNTIL_EVENT ? cpu->nvic.event
                                  : cpu->sleep != AWAKE && due_exception(cpu, false) != 0) {
        cpu->nvic.event &= cpu->sleep != UNTIL_EVENT;
        cpu->sleep = AWAKE;
        sim_wake(sim);
    }
    return nvic_advance(&cpu->nvic, sim_cycles(sim));
}

/* ---- Faults ---- */

/* The usual stand-in for a handler: `b .`, perhaps after a prologue. */
static bool only_spins(Sim *sim, uint32_t handler)
{
    enum { BRANCH_TO_ITSELF = 0xe7fe };
    uint16_t code[3] = { 0 };
    sim_read(sim, handler, code, sizeof code);
    return GUINT16_FROM_LE(code[0]) == BRANCH_TO_ITSELF ||
           GUINT16_FROM_LE(code[2]) == BRANCH_TO_ITSELF;
}

/* Where no handler would do anything about it, the fault itself is the better report. */
static bool take_fault(Sim *sim, void *state, Fault fault)
{
    enum { FORCED = 1 << 30 };
    static const struct {
        uint32_t number, status;
    } kinds[] = {
        [FAULT_FETCH] = { VECTOR_BUS_FAULT, 1 << 8 },
        [FAULT_INSTRUCTION] = { VECTOR_USAGE_FAULT, 1 << 16 },
        [FAULT_LOAD] = { VECTOR_BUS_FAULT, 1 << 9 | 1 << 15 },
        [FAULT_STORE] = { VECTOR_BUS_FAULT, 1 << 9 | 1 << 15 },
        [FAULT_MISALIGNED_FETCH] = { VECTOR_USAGE_FAULT, 1 << 17 },
        [FAULT_MISALIGNED_LOAD] = { VECTOR_USAGE_FAULT, 1 << 24 },
        [FAULT_MISALIGNED_STORE] = { VECTOR_USAGE_FAULT, 1 << 24 },
        [FAULT_BREAKPOINT] = { VECTOR_HARD_FAULT, 0 },
    };
    Processor *cpu = state;
    const bool escalates = !nvic_can_preempt(&cpu->nvic, kinds[fault.kind].number, true);
    const uint32_t number = escalates ? VECTOR_HARD_FAULT : kinds[fault.kind].number;
    const uint32_t handler = handler_of(sim, cpu, number);
    if (fault.kind == FAULT_BREAKPOINT || !nvic_can_preempt(&cpu->nvic, number, true) ||
        handler == 0 || only_spins(sim, handler))
        return false;
    g_autoptr(Arena) arena = arena_new();
    sim_warn(sim, NULL, "the instruction at 0x%08" PRIx32 " faults, and %s is taken", sim_pc(sim),
             vectors_name(arena, number));
    cpu->nvic.cfsr |= kinds[fault.kind].status;
    cpu->nvic.hfsr |= escalates ? FORCED : 0U;
    cpu->nvic.bfar = fault.address;
    enter(sim, cpu, number);
    return true;
}

/* ---- Requests ---- */

static uint32_t read_special(Sim *sim, const Processor *cpu, uint32_t number)
{
    const uint32_t *registers = sim_registers(sim);
    switch (number) {
    case THUMB_IPSR:
        return cpu->nvic.current;
    case THUMB_PRIMASK:
        return cpu->nvic.primask;
    case THUMB_FAULTMASK:
        return cpu->nvic.faultmask;
    case THUMB_CONTROL:
        return cpu->unprivileged | registers[THUMB_ON_PSP] << CONTROL_SPSEL_SHIFT |
               registers[THUMB_FP_ACTIVE] << CONTROL_FPCA_SHIFT;
    default:
        return cpu->nvic.basepri;
    }
}

/* Returns what THUMB_ON_PSP is to be. */
static uint32_t write_special(Sim *sim, Processor *cpu, uint32_t number, uint32_t value)
{
    uint32_t *registers = sim_registers(sim);
    Nvic *nvic = &cpu->nvic;
    const uint32_t priority = cpu->is_v7 ? value & nvic->priority_mask : 0;
    if (cpu->unprivileged && nvic->current == 0)
        return registers[THUMB_ON_PSP];
    if (number == THUMB_CONTROL) {
        cpu->unprivileged = cpu->is_v7 && (value & CONTROL_UNPRIVILEGED);
        if (sim_config(sim)->isa->extensions & THUMB_FPU)
            registers[THUMB_FP_ACTIVE] = value >> CONTROL_FPCA_SHIFT & 1;
    } else if (number == THUMB_PRIMASK) {
        nvic->primask = value & 1;
    } else if (number == THUMB_FAULTMASK) {
        nvic->faultmask = cpu->is_v7 && (value & 1);
    } else if (number == THUMB_BASEPRI ||
               (priority != 0 && (nvic->basepri == 0 || priority < nvic->basepri))) {
        nvic->basepri = priority;
    }
    return nvic->current == 0 && (value >> CONTROL_SPSEL_SHIFT & 1);
}

static uint32_t serve(Sim *sim, void *state, const Insn *insn, uint32_t request, uint32_t a,
                      uint32_t b)
{
    Processor *cpu = state;
    const uint32_t number = request >> THUMB_REQUEST_SHIFT;
    switch ((ThumbRequest)(request - (number << THUMB_REQUEST_SHIFT))) {
    case THUMB_REQUEST_READ:
        return read_special(sim, cpu, number);
    case THUMB_REQUEST_WRITE:
        return write_special(sim, cpu, number, a);
    case THUMB_REQUEST_SEMIHOST:
        return sim_semihost(sim, a, b);
    case THUMB_REQUEST_SVC:
        if (nvic_can_preempt(&cpu->nvic, VECTOR_SVCALL, true))
            nvic_pend(&cpu->nvic, VECTOR_SVCALL);
        else
            sim_fail(sim, "svc while SVCall is masked or outranked, which is a HardFault");
        break;
    case THUMB_REQUEST_BREAKPOINT:
        sim_raise(sim, (Fault){ FAULT_BREAKPOINT, insn->address });
        break;
    case THUMB_REQUEST_UNDEFINED:
        sim_raise(sim, (Fault){ FAULT_INSTRUCTION, insn->encoding });
        break;
    case THUMB_REQUEST_WFI:
        fall_asleep(sim, cpu, UNTIL_INTERRUPT);
        break;
    case THUMB_REQUEST_WFE:
        fall_asleep(sim, cpu, UNTIL_EVENT);
        break;
    case THUMB_REQUEST_SEV:
        cpu->nvic.event = true;
        break;
    }
    return 0;
}

/* ---- Devices ---- */

static bool has_device(const void *state, uint32_t first, uint32_t last)
{
    const Processor *cpu = state;
    const MemoryAlias *band = &cpu->bit_band;
    bool found = first <= PPB_LAST && last >= PPB_FIRST;
    for (uint32_t at = 0; cpu->has_bit_band && at <= PERIPHERAL_DISTANCE; at += PERIPHERAL_DISTANCE)
        found |= first <= band->last + at && last >= band->first + at;
    return found;
}

/* Each word of a band stands for one bit. The bus reads what holds it, in the access's size, and
 * for a write puts that back with the bit set to `*bit`. */
static bool access_bit(Sim *sim, uint32_t address, uint32_t bytes, bool writes, uint32_t *bit)
{
    const MemoryAlias *band = sim_config(sim)->isa->bit_band;
    const uint32_t distance = address > band->last ? PERIPHERAL_DISTANCE : 0;
    const uint32_t offset = address - distance - band->first;
    const uint32_t at = (band->backing + distance + (offset >> band->shift)) & ~(bytes - 1);
    const uint32_t position = offset / 4 % (8 * bytes);
    const uint32_t word = sim_forward_load(sim, at, bytes);
    if (writes)
        sim_forward_store(sim, at, bytes, (word & ~(1U << position)) | (*bit & 1) << position);
    else
        *bit = word >> position & 1;
    return true;
}

static uint32_t lanes_of(uint32_t address, uint32_t bytes)
{
    return UINT32_MAX >> (32 - 8 * bytes) << 8 * (address % 4);
}

static bool read_device(Sim *sim, void *state, uint32_t address, uint32_t bytes, uint32_t *value)
{
    Processor *cpu = state;
    if (address < PPB_FIRST)
        return access_bit(sim, address, bytes, false, value);
    uint32_t word = 0;
    nvic_advance(&cpu->nvic, sim_cycles(sim));
    const bool known = nvic_read(&cpu->nvic, address & ~3U, &word) ||
                       (cpu->is_v7 && dwt_read(&cpu->dwt, sim, address & ~3U, &word));
    *value = (word & lanes_of(address, bytes)) >> 8 * (address % 4);
    return known;
}

static bool write_device(Sim *sim, void *state, uint32_t address, uint32_t bytes, uint32_t value)
{
    Processor *cpu = state;
    if (address < PPB_FIRST)
        return access_bit(sim, address, bytes, true, &value);
    const uint32_t lanes = lanes_of(address, bytes);
    nvic_advance(&cpu->nvic, sim_cycles(sim));
    return nvic_write(&cpu->nvic, sim, address & ~3U, value << 8 * (address % 4) & lanes, lanes) ||
           (cpu->is_v7 && dwt_write(&cpu->dwt, sim, address, bytes, value));
}

static void signal_line(Sim *sim G_GNUC_UNUSED, void *state, uint32_t line, Signal signal)
{
    nvic_signal(&((Processor *)state)->nvic, VECTOR_IRQ_0 + line, signal);
}

/* ---- Reset ---- */

/* For a program with no vector table, which a debugger would have to start. */
static uint32_t named_stack_top(const Image *image)
{
    static const char *const names[] = { "__stack", "__stack_top", "__StackTop", "_estack",
                                         "_stack" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const ImageSymbol *symbol = image_symbol_named(image, names[i]);
        if (symbol != NULL)
            return symbol->address;
    }
    return 0;
}

static void reset(Sim *sim, void *state)
{
    const SimConfig *config = sim_config(sim);
    Processor *cpu = state;
    cpu->is_v7 = config->isa->extensions & THUMB_V7;
    const MemoryAlias *band = config->isa->bit_band;
    cpu->has_bit_band = band && image_section_at(config->image, band->first) == NULL;
    if (band)
        cpu->bit_band = *band;

    uint32_t table = 0;
    uint32_t stack = named_stack_top(config->image);
    uint32_t start = image_info(config->image)->entry_point;
    if (vectors_find(config->image, &table)) {
        image_read(config->image, table, 4, &stack);
        image_read(config->image, table + 4 * VECTOR_RESET, 4, &start);
    }
    nvic_reset(&cpu->nvic, config, table);
    dwt_reset(&cpu->dwt);
    sim_registers(sim)[THUMB_SP] = stack & ~3U;
    sim_registers(sim)[THUMB_LR] = UINT32_MAX;
    sim_jump(sim, start & ~1U, NULL);
}

const SystemModel cortex_m_system = {
    .state_bytes = sizeof(Processor),
    .line_count = VECTOR_COUNT - VECTOR_IRQ_0,
    .reset = reset,
    .request = serve,
    .has_device = has_device,
    .read = read_device,
    .write = write_device,
    .signal = signal_line,
    .attend = attend,
    .fault = take_fault,
    .leave = leave,
    .leave_base = RETURN_BASE,
};
