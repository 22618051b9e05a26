/* Ibex: fetch, then decode and execute, with an optional write-back stage. */
#include "core/riscv.h"

enum { PARAMETER_CONFIGURATION };
enum { CONFIGURATION_SMALL, CONFIGURATION_MAXPERF };

static const CoreParameter parameters[] = {
    { "configuration", CONFIGURATION_SMALL,
      .choices = (const char *const[]){ "small", "maxperf", NULL } },
};

enum { DIVIDE_CYCLES = 37, DIVIDE_BY_ZERO_CYCLES = 2, FLUSH_CYCLES = 2 };

typedef struct {
    uint8_t wait;
    bool redirected;
    uint8_t loaded; /* the register that a load in the write-back stage writes */
} IbexState;

static bool is_maxperf(const Core *core)
{
    return core->parameters[PARAMETER_CONFIGURATION] == CONFIGURATION_MAXPERF;
}

static bool flushes(const Insn *insn)
{
    enum { MSCRATCH = 0x340, MEPC = 0x341 };
    if (!rv32_writes_csr(insn))
        return false;
    const uint16_t csr = rv32_operands(insn).csr;
    return csr != MSCRATCH && csr != MEPC;
}

static void ibex_step(const Step *step, CoreState *state)
{
    const Insn *insn = step->insn;
    const bool maxperf = is_maxperf(step->core);
    IbexState own;
    STATE_LOAD(own, state);
    step_spend(step, CAUSE_FLOW, own.wait);
    step_spend(step, CAUSE_FETCH, own.redirected && riscv_straddles(insn));
    step_spend(step, CAUSE_INTERLOCK, riscv_set_has(insn->reads, own.loaded));
    step_spend(step, CAUSE_ISSUE, 1);

    own = (IbexState){ 0 };
    switch (insn->timing_class) {
    case CLASS_LOAD:
    case CLASS_STORE:
        if (step_ask_alignment(step, 0) + insn_access(insn, 0)->bytes > 4) {
            step_count(step, CORE_EVENT_SPLIT_ACCESS);
            step_spend(step, CAUSE_DATA, 1);
        }
        step_spend(step, CAUSE_DATA, !maxperf);
        own.loaded = maxperf ? riscv_register(insn->writes) : 0;
        break;
    case CLASS_MULTIPLY:
    case CLASS_MULTIPLY_HIGH:
        step_spend(step, CAUSE_UNIT, (maxperf ? 0U : 2U) + (insn->timing_class != CLASS_MULTIPLY));
        break;
    case CLASS_DIVIDE:
        step_spend(step, CAUSE_UNIT,
                   (step_ask_operands(step) ? DIVIDE_BY_ZERO_CYCLES : DIVIDE_CYCLES) - 1);
        break;
    default:
        if (step->taken || insn->timing_class == CLASS_FENCE_CODE) {
            step_spend(step, CAUSE_FLOW, !maxperf);
            own.wait = maxperf || insn->timing_class == CLASS_BRANCH;
            own.redirected = true;
        } else if (flushes(insn)) {
            own.wait = FLUSH_CYCLES;
        }
    }
    STATE_STORE(state, own);
}

static uint32_t operand_class(const Core *core G_GNUC_UNUSED, const Insn *insn,
                              uint32_t a G_GNUC_UNUSED, uint32_t b)
{
    return insn->timing_class == CLASS_DIVIDE && b == 0;
}

static AnswerSet operand_classes(const Core *core G_GNUC_UNUSED, const Insn *insn,
                                 Range a G_GNUC_UNUSED, Range b)
{
    if (insn->timing_class != CLASS_DIVIDE || !range_contains(b, 0))
        return BIT(0);
    return range_is_constant(b) ? BIT(1) : BIT(0) | BIT(1);
}

static bool is_measured(const Core *core G_GNUC_UNUSED, const Insn *insn)
{
    return insn->timing_class != CLASS_SYSTEM;
}

static CoreState idle_state(const Core *core, uint32_t address G_GNUC_UNUSED)
{
    const IbexState own = { .wait = is_maxperf(core), .redirected = true };
    CoreState state;
    STATE_STORE(&state, own);
    return state;
}

static void entry_states(const Core *core, const Insn *transfer G_GNUC_UNUSED, uint32_t address,
                         const CoreCode *code G_GNUC_UNUSED, GArray *states)
{
    const CoreState state = idle_state(core, address);
    core_states_add(states, &state);
}

static void exception(const Step *step, const CoreException *event, CoreState *state)
{
    step_spend(step, CAUSE_FLOW, 2);
    *state = idle_state(step->core, event->next_pc);
}

static void configure(Core *core, Arena *arena, Diag *diag)
{
    riscv_require_isa(core,
                      RV32_EXT(I) | RV32_EXT(M) | RV32_EXT(ZMMUL) | RV32_EXT(C) | RV32_EXT(ZICSR) |
                          RV32_EXT(ZIFENCEI),
                      arena, diag);
    core_refuse_caches(core, diag);
    core_refuse_predictor(core, diag);
    core_refuse_waits(core, diag);
}

const CoreModel ibex_model = {
    .name = "ibex",
    .parameters = parameters,
    .parameter_count = G_N_ELEMENTS(parameters),
    .question_kinds = BIT(ASK_ALIGNMENT) | BIT(ASK_OPERANDS),
    .events = BIT(CORE_EVENT_SPLIT_ACCESS),
    .configure = configure,
    .step = ibex_step,
    .exception = exception,
    .idle_state = idle_state,
    .entry_states = entry_states,
    .operand_class = operand_class,
    .operand_classes = operand_classes,
    .is_measured = is_measured,
};
