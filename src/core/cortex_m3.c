/* Cortex-M3 and M4: fetch (cortex_fetch.h), decode (here) and execute (cortex_pipe.h). */
#include "core/cortex_arithmetic.h"
#include "core/cortex_pipe.h"

static const CoreParameter parameters[] = {
    { "prefetch", 0, .choices = (const char *const[]){ "off", "on", NULL } },
    { "priority-bits", 8, .min = 3, .max = 8 }, /* for the simulator's NVIC */
};

/* ---- Decode ---- */

static bool writes_back(const Pipe *pipe)
{
    return (pipe->insn->opcode & THUMB_WRITES_BACK) != 0;
}

static bool awaits_address(const Pipe *pipe)
{
    return (pipe->insn->address_reads & pipe->before.results) != 0;
}

/* Whether it can start during the data phase of the access before it. */
static bool overlaps(const Pipe *pipe)
{
    if (pipe->operation == THUMB_NOP)
        return pipe->insn->access_count == 0;
    if (pipe->before.after != AFTER_LOAD || awaits_address(pipe) || pipe->data.timing == NULL ||
        pipe->data.timing->bus != pipe->before.bus || (writes_back(pipe) && !pipe_is_m4(pipe)))
        return false;
    return pipe->operation == THUMB_STR || pipe_loads_once(pipe);
}

static bool branches_in_decode(const Pipe *pipe)
{
    const bool through_link =
        pipe->insn->control == CONTROL_RETURN && pipe->insn->access_count == 0;
    return pipe->operation == THUMB_B || pipe->operation == THUMB_BL ||
           (through_link && !pipe->step->skipped && !(pipe->before.results & BIT(THUMB_LR)));
}

/* The cycles before it can leave decode, however full the queue is. */
static uint32_t interlock(const Pipe *pipe)
{
    const M3State *before = &pipe->before;
    const bool awaits_flags =
        pipe_follows_multiply(pipe) && before->set_flags && pipe->insn->control == CONTROL_BRANCH;
    if (awaits_flags || (!pipe->step->skipped && (pipe->insn->address_reads & before->late)))
        return before->paid;
    return overlaps(pipe) ? 0 : before->paid - 1U;
}

static void decode(Pipe *pipe)
{
    const uint32_t held = interlock(pipe);
    uint32_t starved = 0;
    for (pipe_tick(pipe, held); !fetch_has_insn(&pipe->fetch); starved++)
        pipe_tick(pipe, 1);
    pipe_pay_in_doubt(pipe, CAUSE_INTERLOCK, held, 1);
    pipe_pay_in_doubt(pipe, CAUSE_FETCH, starved, 1);
    pipe->waited = held + starved > 0;
    fetch_take_insn(&pipe->fetch);
    pipe->spare = pipe->fetch.state.queued > 0;

    if (pipe->step->taken && branches_in_decode(pipe))
        fetch_redirect(&pipe->fetch);
    else
        fetch_speculate(&pipe->fetch, pipe->before.set_flags);
    pipe->fetch.halted = pipe->step->taken && pipe->insn->access_count > 0;
    pipe_tick(pipe, 1);
}

/* ---- Jumps ---- */

/* Runs until the target's first word is there. Whatever is still under way is paid for now, so that
 * the state after a jump depends on nothing but its target. */
static void refill(Pipe *pipe)
{
    if (!branches_in_decode(pipe)) {
        fetch_redirect(&pipe->fetch);
        if (pipe->after.paid == 0)
            pipe_pay(pipe, CAUSE_FLOW, 1);
    }
    pipe_stall(pipe, CAUSE_FLOW, 1);
    while (pipe->fetch.state.queued == 0)
        pipe_stall(pipe, CAUSE_FLOW, 1);
    /* A branch that sat in decode behind a multiply has had a cycle longer to fetch. */
    pipe_tick(pipe, pipe->operation == THUMB_B && pipe->before.after == AFTER_SLOW_MULTIPLY);
    const uint32_t left = MAX(pipe->after.draining, pipe->after.dividing);
    cortex_spend_range(pipe->step, CAUSE_UNIT, (CortexRange){ 0, left, left });
    pipe->after = (M3State){ .paid = 1 };
}

/* ---- Steps ---- */

static bool allows_folding(const Pipe *pipe)
{
    const Insn *insn = pipe->insn;
    return pipe->spare && insn->bytes == 2 && insn->mode == 0 && insn->access_count == 0 &&
           insn->control == CONTROL_NEXT && pipe->operation != THUMB_CPS &&
           pipe->operation != THUMB_IT && insn->timing_class != CLASS_MULTIPLY;
}

/* Of several results, only the last. A lone load's goes straight to the address unit. */
static uint16_t late_results(const Pipe *pipe)
{
    const Insn *insn = pipe->insn;
    Reg last = REG_SINK;
    if (insn->timing_class == CLASS_MULTIPLY_HIGH)
        last = insn->uops[insn->uop_count - 1].dst;
    else if (insn->access_count == 0 || pipe->operation == THUMB_STR)
        return (uint16_t)insn->writes;
    else if (!pipe_loads_once(pipe) || writes_back(pipe))
        last = insn_access(insn, insn->access_count - 1U)->dst;
    return (uint16_t)(last < THUMB_PC ? BIT(last) : 0);
}

static bool next_may_straddle(const Pipe *pipe)
{
    const CoreCode *code = pipe->step->code;
    const uint32_t next = insn_end(pipe->insn);
    uint16_t halfword = 0;
    return !pipe->step->taken && next % 4 != 0 &&
           (!code->read(code->context, next, &halfword) || thumb_is_wide(halfword));
}

/* The cases in which silicon has been seen to take longer than the rules above. */
static uint32_t margin(const Pipe *pipe)
{
    const Step *step = pipe->step;
    const Insn *insn = pipe->insn;
    const bool in_system = fetch_uses_system_bus(insn->address);
    const bool slow =
        insn->access_count > 0 || insn->timing_class == CLASS_DIVIDE ||
        (!pipe_is_m4(pipe) && pipe->operation > THUMB_MUL && pipe->operation < THUMB_DIV) ||
        pipe->operation == THUMB_VMLA || pipe->operation == THUMB_VFMA;
    uint32_t cycles = slow && next_may_straddle(pipe);
    if (pipe->data.timing != NULL && fetch_shares_memory(&pipe->fetch, pipe->data.timing))
        cycles = in_system ? 2 + pipe->data.transfers : 1;
    else if (step->skipped && (insn->control != CONTROL_NEXT || insn->access_count > 0))
        cycles++;
    if (step->taken && in_system != fetch_uses_system_bus(step->next_pc))
        cycles += 2;
    else if (insn->control != CONTROL_NEXT)
        cycles += in_system;
    return cycles +
           (pipe_is_m4(pipe) && !step->skipped && insn->timing_class == CLASS_LOAD_MULTIPLE);
}

static ThumbOperation operation_of(const Step *step)
{
    const ThumbOperation operation = thumb_operation(step->insn);
    return step->skipped && operation != THUMB_BL ? THUMB_NOP : operation;
}

static void run_insn(Pipe *pipe)
{
    const Step *step = pipe->step;
    const Insn *insn = step->insn;
    if (insn->access_count > 0 && !step->skipped)
        pipe->data = cortex_access_data(step);
    decode(pipe);
    pipe_execute(pipe);

    pipe_allow(pipe, CAUSE_FETCH, margin(pipe));
    if (step->taken || pipe->operation == THUMB_ISB) {
        refill(pipe);
    } else if (!step->skipped) {
        pipe->after.results = (uint16_t)(insn->writes & 0xffff);
        pipe->after.set_flags = (insn->opcode & THUMB_SETS_FLAGS) != 0;
        pipe->after.can_fold = allows_folding(pipe);
        pipe->after.late = late_results(pipe);
    }
}

static void m3_step(const Step *step, CoreState *state)
{
    Pipe pipe = { .step = step, .insn = step->insn, .operation = operation_of(step) };
    STATE_LOAD(pipe.before, state);
    pipe.fetch = fetch_begin(step, pipe.before.fetch);
    pipe.credit = pipe.before.paid - 1U;
    if (pipe.operation == THUMB_IT && pipe.before.can_fold) {
        fetch_take_insn(&pipe.fetch);
        pipe.after = pipe.before;
        pipe.after.can_fold = false;
        pipe_allow(&pipe, CAUSE_FETCH, 1);
    } else {
        pipe.after =
            (M3State){ .draining = pipe.before.draining, .dividing = pipe.before.dividing };
        run_insn(&pipe);
    }
    pipe.after.fetch = pipe.fetch.state;
    STATE_STORE(state, pipe.after);
}

/* ---- Entries and exceptions ---- */

static CoreState state_after_jump(const Core *core, uint32_t address, uint32_t missed, bool early)
{
    const M3State own = { .fetch = fetch_after_jump(core, address, missed, early), .paid = 1 };
    CoreState state;
    STATE_STORE(&state, own);
    return state;
}

static CoreState idle_state(const Core *core, uint32_t address)
{
    return state_after_jump(core, address, 0, false);
}

static void entry_states(const Core *core, const Insn *transfer, uint32_t address,
                         const CoreCode *code G_GNUC_UNUSED, GArray *states)
{
    const bool may_be_early = transfer != NULL && thumb_operation(transfer) == THUMB_B;
    for (uint32_t missed = 0; missed < BIT(FETCH_LOOKUP_WORDS); missed++) {
        for (int early = 0; early <= may_be_early; early++) {
            const CoreState state = state_after_jump(core, address, missed, early);
            core_states_add(states, &state);
        }
    }
}

/* The greatest values are Arm's, and the typical ones leave out the program's own part in them.
 * An entry may turn out to be a tail chain, which also stands in for the return before it. */
static void exception(const Step *step, const CoreException *event, CoreState *state)
{
    static const CortexRange cycles[][2] = {
        [EXCEPTION_ENTRY] = { { 3, 11, 12 }, { 3, 28, 32 } },
        [EXCEPTION_RETURN] = { { 0, 9, 12 }, { 0, 26, 29 } },
        [EXCEPTION_TAIL_CHAIN] = { { 3, 4, 6 }, { 3, 4, 6 } },
        [EXCEPTION_LAZY_SAVE] = { { 0, 0, 0 }, { 0, 17, 20 } },
    };
    cortex_spend_exception(step, event, cycles);
    if (event->phase != EXCEPTION_LAZY_SAVE)
        *state = idle_state(step->core, event->next_pc);
}

static void configure(Core *core, Arena *arena G_GNUC_UNUSED, Diag *diag)
{
    cortex_configure(
        core, core->model == &cortex_m4_model ? THUMB_V7 | THUMB_DSP | THUMB_FPU : THUMB_V7, diag);
    if (core->parameters[CORTEX_PARAMETER_PREFETCH])
        core->events |= BIT(CORE_EVENT_PREFETCH_HIT);
}

#define M3_MODEL(model_name)                                                                       \
    {                                                                                              \
        .name = (model_name), .parameters = parameters,                                            \
        .parameter_count = G_N_ELEMENTS(parameters),                                               \
        .question_kinds = BIT(ASK_ALIGNMENT) | BIT(ASK_OPERANDS) | BIT(ASK_UNCERTAIN),             \
        .events = BIT(CORE_EVENT_SPLIT_ACCESS) | BIT(CORE_EVENT_STORE_QUEUE_FULL),                 \
        .configure = configure, .step = m3_step, .exception = exception, .idle_state = idle_state, \
        .entry_states = entry_states, .accesses = fetch_list_accesses,                             \
        .operand_class = cortex_operand_class, .operand_classes = cortex_operand_classes,          \
    }

const CoreModel cortex_m3_model = M3_MODEL("cortex-m3");
const CoreModel cortex_m4_model = M3_MODEL("cortex-m4");
