/* Cortex-M3 and M4: fetch, decode and execute. A step runs the fetch unit from the cycle in which
 * its instruction could first be decoded, which is the previous one's last. The cycles that overlap
 * in this way are already paid for. */
#include "core/cortex_arithmetic.h"
#include "core/cortex_fetch.h"

static const CoreParameter parameters[] = {
    { "uncertain", CORTEX_TYPICAL, .choices = cortex_uncertain_choices },
    { "prefetch", 0, .choices = (const char *const[]){ "off", "on", NULL } },
    { "priority-bits", 8, .min = 3, .max = 8 }, /* for the simulator's NVIC */
};

/* The previous instruction, as far as this one cares. */
typedef enum {
    AFTER_OTHER,
    AFTER_LOAD,          /* its data phase can overlap the next address phase */
    AFTER_STORE,         /* its data phase comes after it */
    AFTER_INDEXED_STORE, /* takes in its data phase, which only a NOP can overlap */
    AFTER_MULTIPLY,
    AFTER_DSP_MULTIPLY,
} After;

typedef struct {
    FetchState fetch;
    uint32_t float_results; /* the singles that the previous instruction is still computing */
    uint16_t results;       /* the core registers that it wrote */
    uint16_t late;          /* those of them that come too late to form an address */
    uint16_t draining;      /* cycles until the store buffer is empty */
    uint8_t dividing;       /* cycles until the FPU's divider is done */
    uint8_t paid;           /* cycles before its retirement that the fetch unit has yet to run */
    uint8_t after;          /* After */
    uint8_t bus;            /* of its data */
    bool set_flags;
    bool can_fold; /* an IT was decoded along with it */
} M3State;

typedef struct {
    const Step *step;
    const Insn *insn;
    ThumbOperation operation; /* THUMB_NOP if it is skipped */
    FetchUnit fetch;
    M3State before, after;
    CortexData data;
    bool waited;     /* in decode */
    bool spare;      /* the halfword after it was in the queue when it was decoded */
    uint32_t credit; /* cycles that are paid for but have not been run */
} Pipe;

static bool is_m4(const Pipe *pipe)
{
    return pipe->step->core->model == &cortex_m4_model;
}

/* ---- Time ---- */

static void tick(Pipe *pipe, uint32_t cycles)
{
    for (uint32_t i = 0; i < cycles; i++)
        fetch_tick(&pipe->fetch);
    pipe->after.draining = (uint16_t)(pipe->after.draining - MIN(pipe->after.draining, cycles));
    pipe->after.dividing = (uint8_t)(pipe->after.dividing - MIN(pipe->after.dividing, cycles));
}

/* Returns how many of the cycles are still to be paid for. */
static uint32_t take_credit(Pipe *pipe, uint32_t cycles)
{
    const uint32_t covered = MIN(pipe->credit, cycles);
    pipe->credit -= covered;
    return cycles - covered;
}

static void pay(Pipe *pipe, CycleCause cause, uint32_t cycles)
{
    step_spend(pipe->step, cause, take_credit(pipe, cycles));
}

static void stall(Pipe *pipe, CycleCause cause, uint32_t cycles)
{
    tick(pipe, cycles);
    pay(pipe, cause, cycles);
}

/* Executes for `cycles`, and leaves the last `overlap` of them for the next step to run. */
static void execute(Pipe *pipe, CycleCause cause, uint32_t cycles, uint32_t overlap)
{
    tick(pipe, cycles - overlap);
    pay(pipe, cause, cycles - 1);
    pay(pipe, CAUSE_ISSUE, 1);
    pipe->after.paid = (uint8_t)overlap;
}

/* What silicon may add to the typical course of things. It leaves no mark on the state. */
static void allow(Pipe *pipe, CycleCause cause, uint32_t cycles)
{
    cortex_spend_range(pipe->step, cause, (CortexRange){ 0, 0, cycles });
}

/* Pays for cycles of which silicon may hide up to `doubt`. */
static void pay_in_doubt(Pipe *pipe, CycleCause cause, uint32_t cycles, uint32_t doubt)
{
    const uint32_t owed = take_credit(pipe, cycles);
    cortex_spend_range(pipe->step, cause, (CortexRange){ owed - MIN(owed, doubt), owed, owed });
}

/* ---- Decode ---- */

static bool is_single_load(const Pipe *pipe)
{
    return (pipe->operation == THUMB_LDR && !pipe->step->taken) || pipe->operation == THUMB_LDREX;
}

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
        pipe->data.timing->bus != pipe->before.bus || (writes_back(pipe) && !is_m4(pipe)))
        return false;
    return pipe->operation == THUMB_STR || is_single_load(pipe);
}

static bool branches_in_decode(const Pipe *pipe)
{
    const bool through_link =
        pipe->insn->control == CONTROL_RETURN && pipe->insn->access_count == 0;
    return pipe->operation == THUMB_B || pipe->operation == THUMB_BL ||
           (through_link && !pipe->step->skipped && !(pipe->before.results & BIT(THUMB_LR)));
}

static bool follows_multiply(const Pipe *pipe)
{
    return pipe->before.after == AFTER_MULTIPLY || pipe->before.after == AFTER_DSP_MULTIPLY;
}

/* The cycles before it can leave decode, however full the queue is. */
static uint32_t interlock(const Pipe *pipe)
{
    const M3State *before = &pipe->before;
    const bool awaits_flags =
        follows_multiply(pipe) && before->set_flags && pipe->insn->control == CONTROL_BRANCH;
    if (awaits_flags || (!pipe->step->skipped && (pipe->insn->address_reads & before->late)))
        return before->paid;
    return overlaps(pipe) ? 0 : before->paid - 1U;
}

static void decode(Pipe *pipe)
{
    const uint32_t held = interlock(pipe);
    uint32_t starved = 0;
    for (tick(pipe, held); !fetch_has_insn(&pipe->fetch); starved++)
        tick(pipe, 1);
    pay_in_doubt(pipe, CAUSE_INTERLOCK, held, 1);
    pay_in_doubt(pipe, CAUSE_FETCH, starved, 1);
    pipe->waited = held + starved > 0;
    fetch_take_insn(&pipe->fetch);
    pipe->spare = pipe->fetch.state.queued > 0;

    if (pipe->step->taken && branches_in_decode(pipe))
        fetch_redirect(&pipe->fetch);
    else
        fetch_speculate(&pipe->fetch, pipe->before.set_flags);
    pipe->fetch.halted = pipe->step->taken && pipe->insn->access_count > 0;
    tick(pipe, 1);
}

/* ---- Execute ---- */

/* Waits until the bus and the memory are free, and starts the first transfer. */
static void begin_transfers(Pipe *pipe)
{
    if (pipe->after.draining > 0)
        step_count(pipe->step, CORE_EVENT_STORE_QUEUE_FULL);
    stall(pipe, CAUSE_DATA, pipe->after.draining);
    if (!fetch_shares_memory(&pipe->fetch, pipe->data.timing))
        return;
    uint32_t blocked = 0;
    for (; fetch_blocks_data(&pipe->fetch); blocked++)
        tick(pipe, 1);
    pay_in_doubt(pipe, CAUSE_DATA, blocked, blocked);
    fetch_yield(&pipe->fetch, &pipe->data);
}

static uint32_t transfer_cycles(const Pipe *pipe)
{
    return pipe->data.transfers + pipe->data.waits;
}

static void store(Pipe *pipe)
{
    const bool indexed = (pipe->insn->opcode & THUMB_REGISTER_OFFSET) != 0;
    const uint32_t last_waits = pipe->data.waits / pipe->data.transfers;
    const uint32_t cycles = transfer_cycles(pipe) - last_waits + indexed;
    execute(pipe, CAUSE_DATA, cycles, indexed ? 2 : 1);
    pipe->after.draining = (uint16_t)(last_waits > 0 ? last_waits + 1 : 0);
    pipe->after.after = indexed ? AFTER_INDEXED_STORE : AFTER_STORE;
}

static void access_memory(Pipe *pipe)
{
    const ThumbOperation operation = pipe->operation;
    if (pipe->before.after == AFTER_STORE && !pipe->waited && !cortex_stores(pipe->insn))
        stall(pipe, CAUSE_DATA, 1);
    begin_transfers(pipe);
    pipe->after.bus = (uint8_t)pipe->data.timing->bus;
    if (operation == THUMB_STR) {
        store(pipe);
    } else if (is_single_load(pipe)) {
        execute(pipe, CAUSE_DATA, 1 + transfer_cycles(pipe), 2);
        pipe->after.after = AFTER_LOAD;
    } else if (pipe->step->taken) {
        execute(pipe, CAUSE_DATA, 1 + transfer_cycles(pipe) + (operation == THUMB_TB), 0);
    } else {
        execute(pipe, CAUSE_DATA, 1 + transfer_cycles(pipe), 1);
    }
}

static void compute_float(Pipe *pipe)
{
    enum { DIVIDE_CYCLES = 14 };
    const ThumbOperation operation = pipe->operation;
    const bool accumulates = operation == THUMB_VMLA || operation == THUMB_VFMA;
    execute(pipe, CAUSE_UNIT, accumulates ? 3 : operation == THUMB_VMOV_PAIR ? 2 : 1, 1);
    if (operation == THUMB_VDIV || operation == THUMB_VSQRT)
        pipe->after.dividing = DIVIDE_CYCLES;
    if (operation >= THUMB_VADD && operation != THUMB_VDIV && operation != THUMB_VSQRT)
        pipe->after.float_results = (uint32_t)(pipe->insn->writes >> THUMB_S0);
    allow(pipe, CAUSE_UNIT, operation >= THUMB_VMOV_CORE && operation <= THUMB_VMSR);
}

/* Special operands may end a division early. An addend is read a cycle later than a factor. */
static void await_fpu(Pipe *pipe)
{
    const uint32_t dividing = pipe->after.dividing;
    tick(pipe, dividing);
    cortex_spend_range(pipe->step, CAUSE_UNIT, (CortexRange){ 0, dividing, dividing });

    const uint32_t awaited = (uint32_t)(pipe->insn->reads >> THUMB_S0) & pipe->before.float_results;
    const bool accumulates = pipe->operation == THUMB_VMLA || pipe->operation == THUMB_VFMA;
    if (accumulates && awaited == pipe->insn->writes >> THUMB_S0)
        allow(pipe, CAUSE_INTERLOCK, 1);
    else
        stall(pipe, CAUSE_INTERLOCK, awaited != 0);
}

/* The M3's long multiplies end early by rules that are known only roughly. */
static void multiply(Pipe *pipe)
{
    enum { FASTEST_LONG = 3 };
    const uint32_t extra = is_m4(pipe) || pipe->operation <= THUMB_MLA
                               ? 0
                               : step_ask_operands(pipe->step) - FASTEST_LONG;
    tick(pipe, extra);
    pay_in_doubt(pipe, CAUSE_UNIT, extra, 2);
    execute(pipe, CAUSE_UNIT,
            is_m4(pipe) || pipe->operation == THUMB_MUL ? 1
            : pipe->operation == THUMB_MLA              ? 2
                                                        : FASTEST_LONG,
            1);
    pipe->after.after = pipe->operation >= THUMB_UMAAL ? AFTER_DSP_MULTIPLY : AFTER_MULTIPLY;
}

/* The likeliest reason that the M4 is slower than its manual on dense multiplies: a product of the
 * DSP extension reaches anything but the multiplier a cycle late. Any other product may too. */
static void await_product(Pipe *pipe)
{
    const InsnClass kind = pipe->insn->timing_class;
    if (!is_m4(pipe) || !follows_multiply(pipe) || pipe->waited ||
        !(pipe->insn->reads & pipe->before.results))
        return;
    if (kind == CLASS_MULTIPLY || kind == CLASS_MULTIPLY_HIGH)
        return;
    const uint32_t typical = pipe->before.after == AFTER_DSP_MULTIPLY;
    cortex_spend_range(pipe->step, CAUSE_INTERLOCK, (CortexRange){ 0, typical, 1 });
}

static void compute(Pipe *pipe)
{
    const Insn *insn = pipe->insn;
    switch (pipe->step->skipped ? CLASS_ALU : insn->timing_class) {
    case CLASS_MULTIPLY:
    case CLASS_MULTIPLY_HIGH:
        multiply(pipe);
        break;
    case CLASS_DIVIDE:
        execute(pipe, CAUSE_UNIT, step_ask_operands(pipe->step), 1);
        break;
    case CLASS_FLOAT:
        compute_float(pipe);
        break;
    case CLASS_FENCE:
        stall(pipe, CAUSE_DATA, pipe->after.draining);
        execute(pipe, CAUSE_UNIT, 1, 1);
        cortex_spend_range(pipe->step, CAUSE_UNIT, (CortexRange){ 0, 1, 3 });
        break;
    case CLASS_SYSTEM_REGISTER:
    case CLASS_SYSTEM:
        execute(pipe, CAUSE_UNIT, 1, 1);
        allow(pipe, CAUSE_UNIT, insn->control == CONTROL_SERVICE ? 3 : 1);
        break;
    default: /* A sum comes too late in its cycle to be fetched from. */
        execute(pipe, CAUSE_FLOW, 1U + (pipe->operation == THUMB_ADD && pipe->step->taken), 1);
    }
}

/* Runs until the target's first word is there. Whatever is still under way is paid for now, so that
 * the state after a jump depends on nothing but its target. */
static void refill(Pipe *pipe)
{
    if (!branches_in_decode(pipe)) {
        fetch_redirect(&pipe->fetch);
        if (pipe->after.paid == 0)
            pay(pipe, CAUSE_FLOW, 1);
    }
    stall(pipe, CAUSE_FLOW, 1);
    while (pipe->fetch.state.queued == 0)
        stall(pipe, CAUSE_FLOW, 1);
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
    else if (!is_single_load(pipe) || writes_back(pipe))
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
        (!is_m4(pipe) && pipe->operation > THUMB_MUL && pipe->operation < THUMB_DIV) ||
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
    return cycles + (is_m4(pipe) && !step->skipped && insn->timing_class == CLASS_LOAD_MULTIPLE);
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
    const bool accesses = insn->access_count > 0 && !step->skipped;
    if (accesses)
        pipe->data = cortex_access_data(step);
    decode(pipe);
    if (pipe->operation >= THUMB_VLDR)
        await_fpu(pipe);
    await_product(pipe);
    if (accesses)
        access_memory(pipe);
    else
        compute(pipe);

    allow(pipe, CAUSE_FETCH, margin(pipe));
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
        allow(&pipe, CAUSE_FETCH, 1);
    } else {
        pipe.after =
            (M3State){ .draining = pipe.before.draining, .dividing = pipe.before.dividing };
        run_insn(&pipe);
    }
    pipe.after.fetch = pipe.fetch.state;
    STATE_STORE(state, pipe.after);
}

/* ---- Entries and exceptions ---- */

static CoreState state_after_jump(const Core *core, uint32_t address, uint32_t missed)
{
    const M3State own = { .fetch = fetch_after_jump(core, address, missed), .paid = 1 };
    CoreState state;
    STATE_STORE(&state, own);
    return state;
}

static CoreState idle_state(const Core *core, uint32_t address)
{
    return state_after_jump(core, address, 0);
}

static void entry_states(const Core *core, const Insn *transfer G_GNUC_UNUSED, uint32_t address,
                         const CoreCode *code G_GNUC_UNUSED, GArray *states)
{
    for (uint32_t missed = 0; missed < BIT(FETCH_LOOKUP_WORDS); missed++) {
        const CoreState state = state_after_jump(core, address, missed);
        core_states_add(states, &state);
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
