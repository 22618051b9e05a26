/* PicoRV32: a state machine with one memory port, which fetches the next instruction while it
 * executes this one. An instruction is launched when the fetch state accepts it, and retires in its
 * write-back cycle. The gap from there to the next launch belongs to the next instruction. */
#include "core/riscv.h"

enum {
    SIMPLE_CYCLES = 3, /* from launch to retirement */
    COUNTER_CYCLES = 2,
    MULTIPLY_CYCLES = 39,
    MULTIPLY_HIGH_CYCLES = 71,
    TRANSFER_CYCLES = 3,    /* from wanting a word to acting on it */
    SECOND_WORD_CYCLES = 2, /* of a straddling instruction */
    EARLY_DEMAND = 2,       /* from launch until a simple instruction asks for the next */
};

typedef struct {
    uint16_t gap;
    bool jumped;
    bool whole; /* the gap covers a second word too */
} PicoState;

static CoreState state_of(PicoState own)
{
    CoreState state;
    STATE_STORE(&state, own);
    return state;
}

static uint32_t waits_at(const Core *core, uint32_t address)
{
    return (uint32_t)riscv_fetch_waits(core, address);
}

static uint32_t second_word_cycles(const Core *core, uint32_t address)
{
    return SECOND_WORD_CYCLES + waits_at(core, address + 2);
}

static uint32_t straddle_cycles(const Step *step, uint32_t address)
{
    const bool straddles = address % 4 != 0 && riscv_looks_long(step, address);
    return straddles ? second_word_cycles(step->core, address) : 0;
}

/* From launch until the first halfword that follows can be launched, if that is asked for after
 * `demand` cycles. A new word is prefetched from the start; an upper half came with the lower. */
static uint32_t next_launch(const Step *step, uint32_t demand)
{
    const uint32_t next = insn_end(step->insn);
    return 1 + MAX(demand, next % 4 == 0 ? TRANSFER_CYCLES + waits_at(step->core, next) : 0);
}

static PicoState run_for(const Step *step, uint32_t cycles, uint32_t demand)
{
    step_spend(step, CAUSE_UNIT, cycles - 1);
    return (PicoState){ .gap = (uint16_t)(next_launch(step, demand) - cycles) };
}

/* The port is free for anything else only once all of the next instruction is in. */
static PicoState finish_prefetch(const Step *step)
{
    step_spend(step, CAUSE_FETCH,
               next_launch(step, EARLY_DEMAND) - 1 + straddle_cycles(step, insn_end(step->insn)));
    return (PicoState){ .whole = true };
}

static PicoState after_jump(const Core *core, uint32_t target, bool through_register)
{
    const uint32_t gap = TRANSFER_CYCLES + waits_at(core, target) + through_register;
    return (PicoState){ .gap = (uint16_t)gap, .jumped = true };
}

/* The fetch of the skipped instruction is judged by the target's alignment. If the upper half of
 * its word then passes for the start of a long instruction, the target is fetched twice. */
static uint32_t refetch_cycles(const Step *step)
{
    const uint32_t skipped = insn_end(step->insn);
    if (skipped % 4 != 0 || step->next_pc % 4 == 0 || !riscv_looks_long(step, skipped + 2))
        return 0;
    return TRANSFER_CYCLES + waits_at(step->core, step->next_pc) +
           straddle_cycles(step, step->next_pc);
}

/* Spends all of an instruction's cycles but the one of its issue. */
static PicoState execute(const Step *step)
{
    const InsnClass class = step->insn->timing_class;
    if (class == CLASS_LOAD || class == CLASS_STORE) {
        const PicoState next = finish_prefetch(step);
        step_spend(step, CAUSE_DATA,
                   TRANSFER_CYCLES + (uint32_t)riscv_data_waits(step, class == CLASS_STORE));
        return next;
    }
    if (class == CLASS_BRANCH) {
        const PicoState next = finish_prefetch(step);
        if (!step->taken)
            return next;
        step_spend(step, CAUSE_FLOW, refetch_cycles(step));
    } else if (step->taken && class != CLASS_JUMP) {
        step_spend(step, CAUSE_UNIT, SIMPLE_CYCLES - 1);
    }
    if (step->taken)
        return after_jump(step->core, step->next_pc, class != CLASS_BRANCH && class != CLASS_JUMP);

    switch (class) {
    case CLASS_SHIFT: {
        const uint32_t cycles = SIMPLE_CYCLES + step_ask_operands(step);
        return run_for(step, cycles, cycles);
    }
    case CLASS_MULTIPLY:
    case CLASS_DIVIDE:
        return run_for(step, MULTIPLY_CYCLES, MULTIPLY_CYCLES);
    case CLASS_MULTIPLY_HIGH:
        return run_for(step, MULTIPLY_HIGH_CYCLES, MULTIPLY_HIGH_CYCLES);
    case CLASS_SYSTEM_REGISTER:
        return run_for(step, COUNTER_CYCLES, COUNTER_CYCLES + 1);
    default:
        return run_for(step, SIMPLE_CYCLES, EARLY_DEMAND);
    }
}

static void pico_step(const Step *step, CoreState *state)
{
    PicoState own;
    STATE_LOAD(own, state);
    step_spend(step, own.jumped ? CAUSE_FLOW : CAUSE_FETCH, own.gap);
    if (!own.whole && riscv_straddles(step->insn))
        step_spend(step, CAUSE_FETCH, second_word_cycles(step->core, step->insn->address));
    step_spend(step, CAUSE_ISSUE, 1);
    *state = state_of(execute(step));
}

/* The shifter moves four places a cycle, and then one. */
static uint32_t operand_class(const Core *core G_GNUC_UNUSED, const Insn *insn,
                              uint32_t a G_GNUC_UNUSED, uint32_t b)
{
    const uint32_t amount = riscv_shift_amount(insn, b);
    return amount / 4 + amount % 4;
}

/* Anything but a read of the cycle or instruction counter halts the real core. */
static bool is_measured(const Core *core G_GNUC_UNUSED, const Insn *insn)
{
    enum { CYCLE = 0xc00, INSTRET = 0xc02, HIGH_HALF = 0x80 };
    if (insn->timing_class != CLASS_SYSTEM_REGISTER)
        return insn->timing_class != CLASS_SYSTEM;
    const uint32_t counter = rv32_operands(insn).csr & ~(uint32_t)HIGH_HALF;
    return insn->opcode == RV32_CSRRS && !rv32_writes_csr(insn) && counter >= CYCLE &&
           counter <= INSTRET;
}

static CoreState idle_state(const Core *core, uint32_t address)
{
    return state_of(after_jump(core, address, false));
}

static void entry_states(const Core *core, const Insn *transfer, uint32_t address,
                         const CoreCode *code G_GNUC_UNUSED, GArray *states)
{
    const CoreState direct = state_of(after_jump(core, address, false));
    const CoreState indirect = state_of(after_jump(core, address, true));
    const bool is_direct = transfer != NULL && (transfer->timing_class == CLASS_JUMP ||
                                                transfer->timing_class == CLASS_BRANCH);
    if (transfer == NULL || is_direct)
        core_states_add(states, &direct);
    if (!is_direct)
        core_states_add(states, &indirect);
}

/* The measured configuration has no interrupts. One is timed as a jump through a register. */
static void exception(const Step *step, const CoreException *event, CoreState *state)
{
    if (event->phase == EXCEPTION_ENTRY)
        step_spend(step, CAUSE_FLOW, SIMPLE_CYCLES);
    *state = state_of(after_jump(step->core, event->next_pc, true));
}

static void configure(Core *core, Arena *arena, Diag *diag)
{
    riscv_require_isa(core,
                      RV32_EXT(I) | RV32_EXT(M) | RV32_EXT(ZMMUL) | RV32_EXT(C) | RV32_EXT(ZICSR),
                      arena, diag);
    riscv_require_plain_memory(core, true, diag);
}

const CoreModel picorv32_model = {
    .name = "picorv32",
    .question_kinds = BIT(ASK_OPERANDS) | BIT(ASK_UNCERTAIN),
    .traps_misaligned = true,
    .configure = configure,
    .step = pico_step,
    .exception = exception,
    .idle_state = idle_state,
    .entry_states = entry_states,
    .operand_class = operand_class,
    .operand_classes = riscv_shift_classes,
    .is_measured = is_measured,
};
