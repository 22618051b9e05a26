/* Ibex: a prefetch buffer, one stage that decodes and executes, and in the maxperf configuration a
 * write-back stage. Time 0 is the previous instruction's last cycle in execute.
 * Each memory takes a request at once and serves one at a time. */
#include "core/riscv.h"

enum { PARAMETER_CONFIGURATION };
enum { CONFIGURATION_SMALL, CONFIGURATION_MAXPERF };

static const CoreParameter parameters[] = {
    { "configuration", CONFIGURATION_SMALL,
      .choices = (const char *const[]){ "small", "maxperf", NULL } },
};

enum {
    DIVIDE_CYCLES = 37,
    DIVIDE_BY_ZERO_CYCLES = 2,
    FLUSH_CYCLES = 2,
    BUFFER_WORDS = 3,
    MAX_REQUESTS = 2,
};

typedef struct {
    int32_t due[MAX_REQUESTS]; /* when each request is answered */
    int32_t now;               /* the first cycle that it has yet to run */
    uint8_t held, requests;
    uint8_t stale; /* how many of the requests were made before a jump */
    uint8_t unused;
} Prefetcher;

typedef struct {
    Prefetcher fetch;
    int32_t takes_next; /* when execute can take the next instruction, to start a cycle later */
    int32_t data_due;   /* when a load or store leaves write-back; 0 without one */
    uint32_t loaded;    /* the register that it writes */
} IbexState;

typedef struct {
    const Step *step;
    bool maxperf;
    IbexState state;
    uint32_t head;   /* the address of the buffer's first word */
    int32_t charged; /* in cycles of execute, which write-back trails by one */
    int32_t end;     /* the latest part's last cycle in execute */
} Ibex;

/* ---- The prefetch buffer ---- */

static uint32_t words_in_hand(const Prefetcher *fetch)
{
    const bool arriving = fetch->requests > 0 && fetch->stale == 0 && fetch->due[0] == fetch->now;
    return fetch->held + (arriving ? 1U : 0U);
}

static void fetch_cycle(Ibex *ibex, bool jumps)
{
    Prefetcher *fetch = &ibex->state.fetch;
    const bool room = jumps || fetch->held + fetch->requests < BUFFER_WORDS;
    if (jumps) {
        ibex->head = ibex->step->next_pc & ~UINT32_C(3);
        fetch->held = 0;
        fetch->stale = fetch->requests;
    }
    if (room && fetch->requests < MAX_REQUESTS) {
        const uint32_t address =
            ibex->head + 4 * (uint32_t)(fetch->held + fetch->requests - fetch->stale);
        const int32_t served = fetch->requests > 0 ? fetch->due[0] : fetch->now;
        fetch->due[fetch->requests++] = served + 1 + riscv_fetch_waits(ibex->step->core, address);
    }
    if (fetch->requests > 0 && fetch->due[0] == fetch->now) {
        fetch->held = (uint8_t)words_in_hand(fetch);
        if (fetch->stale > 0)
            fetch->stale--;
        fetch->due[0] = fetch->due[1];
        fetch->requests--;
    }
    fetch->now++;
}

static void fetch_until(Ibex *ibex, int32_t time)
{
    while (ibex->state.fetch.now < time)
        fetch_cycle(ibex, false);
}

static void jump_at(Ibex *ibex, int32_t time)
{
    fetch_until(ibex, time);
    fetch_cycle(ibex, true);
    ibex->state.takes_next = time + 1;
}

/* Returns when execute takes the part. The last one takes the instruction out of the buffer. */
static int32_t take_part(Ibex *ibex, bool last)
{
    const Insn *insn = ibex->step->insn;
    Prefetcher *fetch = &ibex->state.fetch;
    step_spend_until(ibex->step, &ibex->charged, CAUSE_FLOW, ibex->state.takes_next);
    fetch_until(ibex, ibex->state.takes_next);
    while (words_in_hand(fetch) < 1U + riscv_straddles(insn))
        fetch_cycle(ibex, false);
    const int32_t taken = fetch->now;
    step_spend_until(ibex->step, &ibex->charged, CAUSE_FETCH, taken);
    fetch_cycle(ibex, false);
    if (last && insn_end(insn) / 4 != insn->address / 4) {
        ibex->head += 4;
        fetch->held--;
    }
    return taken;
}

/* ---- Execution ---- */

static bool flushes(const Insn *insn)
{
    enum { MSCRATCH = 0x340, MEPC = 0x341 };
    if (!rv32_writes_csr(insn))
        return false;
    const uint16_t csr = rv32_operands(insn).csr;
    return csr != MSCRATCH && csr != MEPC;
}

/* With a write-back stage, execute goes on once the last request is out. */
static void access_memory(Ibex *ibex, const RiscvPart *part, int32_t waits)
{
    const Step *step = ibex->step;
    const bool split = step->insn->access_count == 1 &&
                       step_ask_alignment(step, 0) + insn_access(step->insn, 0)->bytes > 4;
    if (split) {
        step_count(step, CORE_EVENT_SPLIT_ACCESS);
        ibex->end += 1 + waits;
    }
    if (ibex->maxperf) {
        ibex->state.data_due = ibex->end + 1 + waits;
        ibex->state.loaded = part->result;
    } else {
        ibex->end += 1 + waits;
    }
    step_spend_until(step, &ibex->charged, CAUSE_DATA, MAX(ibex->end, ibex->state.data_due - 1));
}

/* A jump is made as soon as its operands are there, even if an access still holds execute. */
static void transfer(Ibex *ibex, InsnClass class, int32_t operands_ready)
{
    ibex->end += !ibex->maxperf;
    jump_at(ibex, !ibex->maxperf && class == CLASS_BRANCH ? ibex->end : operands_ready);
}

static void execute(Ibex *ibex, const RiscvPart *part, int32_t operands_ready, int32_t waits)
{
    const Step *step = ibex->step;
    CycleCause cause = CAUSE_UNIT;
    switch (part->timing_class) {
    case CLASS_LOAD:
    case CLASS_STORE:
        access_memory(ibex, part, waits);
        break;
    case CLASS_MULTIPLY:
    case CLASS_MULTIPLY_HIGH:
        ibex->end += (ibex->maxperf ? 0 : 2) + (part->timing_class == CLASS_MULTIPLY_HIGH);
        break;
    case CLASS_DIVIDE:
        ibex->end += (step_ask_operands(step) ? DIVIDE_BY_ZERO_CYCLES : DIVIDE_CYCLES) - 1;
        break;
    case CLASS_BRANCH:
    case CLASS_JUMP:
    case CLASS_JUMP_REG:
    case CLASS_FENCE_CODE:
        cause = CAUSE_FLOW;
        if (step->taken || part->timing_class == CLASS_FENCE_CODE)
            transfer(ibex, part->timing_class, operands_ready);
        break;
    case CLASS_SYSTEM:
        /* The controller takes over for a cycle, and then sets the pc if it has to. */
        if (step->taken)
            jump_at(ibex, ibex->end + 1);
        break;
    default:
        if (flushes(step->insn))
            ibex->state.takes_next = ibex->end + FLUSH_CYCLES;
    }
    step_spend_until(step, &ibex->charged, cause, ibex->end);
    ibex->state.takes_next = MAX(ibex->state.takes_next, ibex->end);
}

/* ---- States ---- */

static Ibex restore(const Step *step, const CoreState *state, uint32_t address)
{
    Ibex ibex = {
        .step = step,
        .maxperf = step->core->parameters[PARAMETER_CONFIGURATION] == CONFIGURATION_MAXPERF,
        .head = address & ~UINT32_C(3),
    };
    STATE_LOAD(ibex.state, state);
    ibex.charged = MAX(ibex.state.data_due - 1, 0);
    return ibex;
}

static CoreState save(Ibex *ibex, bool jumped)
{
    IbexState *own = &ibex->state;
    fetch_until(ibex, own->takes_next);
    /* Without wait states the buffer keeps up with straight code, however full it is. */
    if (!jumped && *(const int32_t *)ibex->step->core->derived == 0)
        own->fetch = (Prefetcher){ .now = own->takes_next, .held = BUFFER_WORDS };
    for (uint32_t i = 0; i < MAX_REQUESTS; i++)
        own->fetch.due[i] = i < own->fetch.requests ? own->fetch.due[i] - ibex->end : 0;
    own->fetch.now -= ibex->end;
    own->takes_next -= ibex->end;
    own->data_due -= ibex->end;
    if (own->data_due <= (own->loaded != 0 ? 0 : 1))
        own->data_due = 0;
    CoreState state;
    STATE_STORE(&state, *own);
    return state;
}

static void ibex_step(const Step *step, CoreState *state)
{
    const Insn *insn = step->insn;
    Ibex ibex = restore(step, state, insn->address);
    RiscvPart parts[RISCV_MAX_PARTS];
    const size_t count = riscv_parts(insn, true, parts);
    const int32_t waits =
        insn->access_count > 0 ? riscv_data_waits(step, parts[0].timing_class == CLASS_STORE) : 0;

    for (size_t i = 0; i < count; i++) {
        int32_t operands_ready = take_part(&ibex, i == count - 1) + 1;
        if (riscv_set_has(parts[i].reads, (uint8_t)ibex.state.loaded))
            operands_ready = MAX(operands_ready, ibex.state.data_due + 1);
        ibex.end = MAX(operands_ready, ibex.state.data_due);
        ibex.state.loaded = 0;
        step_spend_until(step, &ibex.charged, CAUSE_INTERLOCK, ibex.end - 1);
        step_spend_until(step, &ibex.charged, i == 0 ? CAUSE_ISSUE : CAUSE_UNIT, ibex.end);
        execute(&ibex, &parts[i], operands_ready, waits);
    }
    riscv_spend_unmeasured(step);
    *state = save(&ibex, step->taken || insn->timing_class == CLASS_FENCE_CODE);
}

/* The state once a jump, which sent its address `lead` cycles early, has retired. */
static CoreState after_jump(const Core *core, uint32_t address, Prefetcher fetch, int32_t lead)
{
    const Step step = { .core = core, .next_pc = address };
    Ibex ibex = restore(&step, &(CoreState){ 0 }, address);
    ibex.state.fetch = fetch;
    ibex.end = lead;
    transfer(&ibex, CLASS_JUMP, 0);
    ibex.state.takes_next = MAX(ibex.state.takes_next, ibex.end);
    return save(&ibex, true);
}

static CoreState idle_state(const Core *core, uint32_t address)
{
    return after_jump(core, address, (Prefetcher){ 0 }, 0);
}

static void add_after_jump(const Core *core, uint32_t address, int32_t lead, GArray *states)
{
    const int32_t longest = *(const int32_t *)core->derived;
    for (int32_t due = 0; due <= longest; due++) {
        const CoreState one =
            after_jump(core, address, (Prefetcher){ { due }, .requests = 1 }, lead);
        core_states_add(states, &one);
        /* Two requests are pending only behind a slow one. The second may be for a gap. */
        for (size_t i = 0; due < longest && i <= core->target->region_count; i++) {
            const int32_t waits =
                i > 0 ? riscv_fetch_waits(core, core->target->regions[i - 1].first) : 0;
            const CoreState two = after_jump(
                core, address, (Prefetcher){ { due, due + 1 + waits }, .requests = 2 }, lead);
            core_states_add(states, &two);
        }
    }
}

static void entry_states(const Core *core, const Insn *transfer, uint32_t address,
                         const CoreCode *code G_GNUC_UNUSED, GArray *states)
{
    const bool maxperf = core->parameters[PARAMETER_CONFIGURATION] == CONFIGURATION_MAXPERF;
    const InsnClass class = transfer != NULL ? transfer->timing_class : CLASS_JUMP;
    /* A negative lead is a late jump: mret's, and a branch's without the branch-target adder. */
    int32_t lead = 0;
    if (class == CLASS_SYSTEM)
        lead = maxperf ? -1 : -2;
    else if (class == CLASS_BRANCH && !maxperf)
        lead = -1;
    const int32_t last = lead == 0 && maxperf ? riscv_longest_data_wait(core) : lead;
    for (; lead <= last; lead++)
        add_after_jump(core, address, lead, states);
}

/* Not measured: the controller needs a cycle or two, and the handler is fetched like a target. */
static void exception(const Step *step, const CoreException *event, CoreState *state)
{
    enum { FASTEST = 1, TYPICAL = 2, SLOWEST = 4 };
    if (event->phase == EXCEPTION_RETURN)
        return;
    const uint32_t pending = MAX_REQUESTS * (uint32_t) * (const int32_t *)step->core->derived;
    step_spend(step, CAUSE_FLOW, step_ask_extremes(step, FASTEST, TYPICAL, SLOWEST + pending));
    *state = idle_state(step->core, event->next_pc);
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

static void configure(Core *core, Arena *arena, Diag *diag)
{
    riscv_require_isa(core,
                      RV32_EXT(I) | RV32_EXT(M) | RV32_EXT(ZMMUL) | RV32_EXT(C) | RV32_EXT(ZICSR) |
                          RV32_EXT(ZIFENCEI) | RV32_EXT(ZCB) | RV32_EXT(ZCMP),
                      arena, diag);
    riscv_require_plain_memory(core, true, diag);
    const int32_t longest_fetch_wait = riscv_longest_fetch_wait(core);
    core->derived = ARENA_COPY(arena, int32_t, &longest_fetch_wait, 1);
}

const CoreModel ibex_model = {
    .name = "ibex",
    .parameters = parameters,
    .parameter_count = G_N_ELEMENTS(parameters),
    .question_kinds = BIT(ASK_ALIGNMENT) | BIT(ASK_OPERANDS) | BIT(ASK_UNCERTAIN),
    .events = BIT(CORE_EVENT_SPLIT_ACCESS),
    .configure = configure,
    .step = ibex_step,
    .exception = exception,
    .idle_state = idle_state,
    .entry_states = entry_states,
    .operand_class = operand_class,
    .operand_classes = operand_classes,
    .is_measured = riscv_is_measured,
};
