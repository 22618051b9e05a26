/* Cortex-M0 and M0+. Code and data share one bus, and a wait state stops the whole core. So an
 * instruction takes its time from the manual's table plus every wait that it meets, and no state
 * passes from one to the next. */
#include "core/cortex_m.h"

enum { PARAMETER_MULTIPLIER };
enum { MULTIPLIER_FAST, MULTIPLIER_SMALL };

static const CoreParameter parameters[] = {
    { "multiplier", MULTIPLIER_FAST, .choices = (const char *const[]){ "fast", "small", NULL } },
};

enum { SMALL_MULTIPLY_CYCLES = 32, IO_PORT_BUS = 1 };

/* The stages before execute, each of which a jump must refill. */
static uint32_t refill_cycles(const Core *core)
{
    return core->model == &cortex_m0_model ? 2 : 1;
}

/* The end of what has been fetched when the instruction at `address` is about to execute. */
static uint32_t horizon(const Core *core, uint32_t address)
{
    return ((address + 2 * (refill_cycles(core) - 1)) & ~3U) + 4;
}

static CortexFetches fetches_in_line(const Step *step)
{
    const Insn *insn = step->insn;
    /* The fetch behind a jump is under way before the jump is known. */
    const uint32_t end = horizon(step->core, insn_end(insn));
    return (CortexFetches){ horizon(step->core, insn->address), end, CORTEX_FETCH_SLOT, false,
                            step->taken ? PURPOSE_WRONG_PATH : PURPOSE_OWN };
}

static CortexFetches fetches_at_target(const Step *step)
{
    return (CortexFetches){ step->next_pc & ~3U, horizon(step->core, step->next_pc),
                            CORTEX_FETCH_SLOT + 2, true, PURPOSE_OWN };
}

static bool refetches(const Step *step)
{
    return step->taken || step->insn->timing_class == CLASS_FENCE_CODE;
}

static void fetch(const Step *step, CortexFetches fetches)
{
    uint32_t address = fetches.first;
    for (uint32_t slow = cortex_look_up(step, fetches); slow != 0; slow >>= 1, address += 4) {
        const RegionTiming *timing = core_code_timing(step->core, address);
        const uint32_t waits = cortex_read_waits(step->core, timing, PORT_CODE);
        if (slow & 1)
            cortex_spend_range(step, CAUSE_FETCH,
                               (CortexRange){ waits, waits, waits + timing->unsure_waits });
    }
}

static void access_data(const Step *step)
{
    const CortexData data = cortex_access_data(step);
    const bool single_cycle = step->core->model == &cortex_m0plus_model &&
                              data.timing->bus == IO_PORT_BUS &&
                              thumb_operation(step->insn) <= THUMB_STR;
    step_spend(step, CAUSE_DATA, data.transfers - single_cycle + data.waits);
}

static void m0_step(const Step *step, CoreState *state G_GNUC_UNUSED)
{
    const Insn *insn = step->insn;
    const uint32_t refill = refill_cycles(step->core);
    step_spend(step, CAUSE_ISSUE, 1);
    fetch(step, fetches_in_line(step));
    if (insn->access_count > 0)
        access_data(step);

    if (insn->timing_class == CLASS_MULTIPLY &&
        step->core->parameters[PARAMETER_MULTIPLIER] == MULTIPLIER_SMALL)
        step_spend(step, CAUSE_UNIT, SMALL_MULTIPLY_CYCLES - 1);
    else if (insn->bytes == 4 && !step->taken) /* barriers and special registers */
        cortex_spend_range(step, CAUSE_UNIT, (CortexRange){ refill, refill + 1, 3 });
    else if (insn->control == CONTROL_SERVICE)
        cortex_spend_range(step, CAUSE_UNIT, (CortexRange){ 0, 1, 3 });

    /* A BL has a second halfword to decode, and a POP gets its target a cycle late. */
    if (step->taken)
        step_spend(step, CAUSE_FLOW, refill + (insn->bytes == 4 || insn->access_count > 0));
    if (refetches(step))
        fetch(step, fetches_at_target(step));
}

static void accesses(const Step *step, AccessList *list)
{
    cortex_list_fetches(step, fetches_in_line(step), list);
    cortex_list_data(step, list);
    if (refetches(step))
        cortex_list_fetches(step, fetches_at_target(step), list);
}

/* Arm gives only the latency of entry. The rest are set around the time of their transfers. */
static void exception(const Step *step, const CoreException *event, CoreState *state G_GNUC_UNUSED)
{
    const uint32_t entry = 14 + refill_cycles(step->core);
    const CortexRange cycles[][2] = {
        [EXCEPTION_ENTRY] = { { 3, entry, entry } },
        [EXCEPTION_RETURN] = { { 0, entry - 4, entry } },
        [EXCEPTION_TAIL_CHAIN] = { { 3, 6, entry } },
        [EXCEPTION_LAZY_SAVE] = { { 0 } },
    };
    cortex_spend_exception(step, event, cycles);
}

static CoreState idle_state(const Core *core G_GNUC_UNUSED, uint32_t address G_GNUC_UNUSED)
{
    return (CoreState){ 0 };
}

static void entry_states(const Core *core, const Insn *transfer G_GNUC_UNUSED, uint32_t address,
                         const CoreCode *code G_GNUC_UNUSED, GArray *states)
{
    const CoreState state = idle_state(core, address);
    core_states_add(states, &state);
}

static void configure(Core *core, Arena *arena G_GNUC_UNUSED, Diag *diag)
{
    cortex_configure(core, 0, diag);
}

#define M0_MODEL(model_name)                                                                       \
    {                                                                                              \
        .name = (model_name), .parameters = parameters,                                            \
        .parameter_count = G_N_ELEMENTS(parameters), .question_kinds = BIT(ASK_UNCERTAIN),         \
        .traps_misaligned = true, .configure = configure, .step = m0_step, .exception = exception, \
        .idle_state = idle_state, .entry_states = entry_states, .accesses = accesses,              \
    }

const CoreModel cortex_m0_model = M0_MODEL("cortex-m0");
const CoreModel cortex_m0plus_model = M0_MODEL("cortex-m0plus");
