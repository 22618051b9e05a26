/* PicoRV32: a state machine with one memory port, which fetches the next instruction while it
 * executes this one. An instruction is launched when the fetch state accepts it, and retires in its
 * write-back cycle. The gap from there to the next launch belongs to the next instruction. */
#include "core/riscv.h"

enum {
    DECODE_CYCLES = 3, /* from launch to retirement, at least, once registers are read */
    MULTIPLY_CYCLES = 39,
    MULTIPLY_HIGH_CYCLES = 71,
    SECOND_WORD_CYCLES = 2,
    REFETCH_CYCLES = 3,
};

typedef enum {
    GAP_NONE,
    GAP_PREFETCHED, /* the fetch began with the previous instruction's launch */
    GAP_HELD,       /* its first word is in hand, and a second one would be fetched now */
    GAP_COUNTER,
    GAP_JUMP,
    GAP_JUMP_REG,
} Gap;

typedef struct {
    uint8_t gap; /* Gap */
} PicoState;

static CoreState state_with(Gap gap)
{
    const PicoState own = { (uint8_t)gap };
    CoreState state;
    STATE_STORE(&state, own);
    return state;
}

/* From one launch to the next, where only the fetch from `address` stands between them. */
static uint32_t fetch_cycles(uint32_t address, bool is_long)
{
    if (address % 4 == 0)
        return 4;
    return is_long ? 5 : 3; /* a compressed one came with the word before it */
}

static bool straddles_at(const Step *step, uint32_t address)
{
    return address % 4 != 0 && riscv_looks_long(step, address);
}

static uint32_t fetch_next_cycles(const Step *step)
{
    const uint32_t next = insn_end(step->insn);
    return fetch_cycles(next, straddles_at(step, next));
}

static void spend_gap(const Step *step, Gap gap)
{
    static const uint8_t cycles[] = {
        [GAP_HELD] = 1, [GAP_COUNTER] = 2, [GAP_JUMP] = 3, [GAP_JUMP_REG] = 4
    };
    const Insn *insn = step->insn;
    if (gap == GAP_PREFETCHED) {
        step_spend(step, CAUSE_FETCH,
                   fetch_cycles(insn->address, insn->bytes == 4) - DECODE_CYCLES);
    } else if (gap != GAP_NONE) {
        step_spend(step, gap >= GAP_JUMP ? CAUSE_FLOW : CAUSE_FETCH, cycles[gap]);
        step_spend(step, CAUSE_FETCH, riscv_straddles(insn) ? SECOND_WORD_CYCLES : 0);
    }
}

/* The fetch of the skipped instruction is judged by the target's alignment. If the upper half of
 * its word then passes for the start of a long instruction, the target is fetched twice. */
static uint32_t refetch_cycles(const Step *step)
{
    const uint32_t skipped = insn_end(step->insn);
    if (skipped % 4 != 0 || step->next_pc % 4 == 0 || !riscv_looks_long(step, skipped + 2))
        return 0;
    return REFETCH_CYCLES + (straddles_at(step, step->next_pc) ? SECOND_WORD_CYCLES : 0);
}

/* Spends all of an instruction's cycles but the one of its issue. */
static Gap execute(const Step *step)
{
    switch (step->insn->timing_class) {
    case CLASS_SHIFT:
        step_spend(step, CAUSE_UNIT, DECODE_CYCLES - 1 + step_ask_operands(step));
        return GAP_HELD;
    case CLASS_MULTIPLY:
    case CLASS_DIVIDE:
        step_spend(step, CAUSE_UNIT, MULTIPLY_CYCLES - 1);
        return GAP_HELD;
    case CLASS_MULTIPLY_HIGH:
        step_spend(step, CAUSE_UNIT, MULTIPLY_HIGH_CYCLES - 1);
        return GAP_HELD;
    case CLASS_LOAD:
    case CLASS_STORE:
        step_spend(step, CAUSE_FETCH, fetch_next_cycles(step) - 1);
        step_spend(step, CAUSE_DATA,
                   3 + (uint32_t)riscv_data_waits(step, step->insn->timing_class == CLASS_STORE));
        return GAP_NONE;
    case CLASS_BRANCH:
        step_spend(step, CAUSE_FETCH, fetch_next_cycles(step) - 1);
        if (!step->taken)
            return GAP_NONE;
        step_spend(step, CAUSE_FLOW, refetch_cycles(step));
        return GAP_JUMP;
    case CLASS_JUMP:
        return GAP_JUMP;
    case CLASS_JUMP_REG:
        step_spend(step, CAUSE_UNIT, DECODE_CYCLES - 1);
        return GAP_JUMP_REG;
    case CLASS_SYSTEM_REGISTER:
        step_spend(step, CAUSE_UNIT, 1);
        return GAP_COUNTER;
    default:
        step_spend(step, CAUSE_UNIT, DECODE_CYCLES - 1);
        return step->taken ? GAP_JUMP_REG : GAP_PREFETCHED;
    }
}

static void pico_step(const Step *step, CoreState *state)
{
    PicoState own;
    STATE_LOAD(own, state);
    spend_gap(step, own.gap);
    step_spend(step, CAUSE_ISSUE, 1);
    *state = state_with(execute(step));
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

static CoreState idle_state(const Core *core G_GNUC_UNUSED, uint32_t address G_GNUC_UNUSED)
{
    return state_with(GAP_JUMP);
}

static void entry_states(const Core *core G_GNUC_UNUSED, const Insn *transfer,
                         uint32_t address G_GNUC_UNUSED, const CoreCode *code G_GNUC_UNUSED,
                         GArray *states)
{
    const CoreState direct = state_with(GAP_JUMP);
    const CoreState indirect = state_with(GAP_JUMP_REG);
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
        step_spend(step, CAUSE_FLOW, DECODE_CYCLES);
    *state = state_with(GAP_JUMP_REG);
}

static void configure(Core *core, Arena *arena, Diag *diag)
{
    riscv_require_isa(core,
                      RV32_EXT(I) | RV32_EXT(M) | RV32_EXT(ZMMUL) | RV32_EXT(C) | RV32_EXT(ZICSR),
                      arena, diag);
    riscv_require_plain_memory(core, false, diag);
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
