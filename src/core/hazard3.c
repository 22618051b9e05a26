/* Hazard3: fetch, execute and memory, with a predictor of one entry. An instruction retires as it
 * leaves execute, and time 0 is when the previous one did.
 *
 * Fetch reads a word a cycle along the predicted path. Words move in order, one a cycle, into a
 * buffer of three halfwords, as soon as their useful halfwords fit. Memory without wait states
 * always has the next word ready by then, so only the time of the latest move need be kept. */
#include "core/riscv.h"

enum {
    DIVIDE_CYCLES = 19,
    ATOMIC_CYCLES = 4,
    FENCE_I = 0x0000100f,
    LONG_AGO = -2, /* a move this early can hold up no later one */
};

/* Unknown contents are settled at the first branch that could be the one. */
enum { ENTRY_EMPTY = 0, ENTRY_UNKNOWN = 1 };

typedef struct {
    uint32_t entry;   /* the predicted branch's address plus 2, so that address 0 has a place */
    int8_t moved;     /* the latest word, or when a jump sent its address */
    uint8_t data_due; /* the last cycle of a load or store in the memory stage, or 0 */
    uint8_t loaded;   /* the register that it writes */
    bool exclusive;   /* it is lr.w or sc.w */
    bool after_long;  /* the previous instruction freed two halfwords at once */
    bool at_target;   /* the next instruction's first word has yet to move */
    bool blind;       /* it lies in the first word after a redirect, which is never predicted */
    bool redirected;
    bool fading; /* the entry was emptied just after fetch had asked for the second word */
    uint8_t unused[3];
} HazardState;

typedef struct {
    const Step *step;
    HazardState state;
    int32_t moved, data_due;
    int32_t end; /* the latest part's last cycle in execute */
    int32_t charged;
} Hazard;

static uint32_t entry_for(uint32_t address)
{
    return address + 2;
}

static bool may_hold(uint32_t entry, uint32_t address)
{
    return entry == ENTRY_UNKNOWN || entry == entry_for(address);
}

static bool is_backward_branch(const Insn *insn)
{
    return insn->timing_class == CLASS_BRANCH && insn->target < insn->address;
}

static bool is_predicted(Hazard *hazard)
{
    const Insn *insn = hazard->step->insn;
    HazardState *own = &hazard->state;
    if (!is_backward_branch(insn) || own->blind)
        return false;
    if (own->entry == ENTRY_UNKNOWN && step_ask_uncertain(hazard->step, 0, 0, 1))
        own->entry = entry_for(insn->address);
    return own->entry == entry_for(insn->address);
}

/* Moves in the words that the instruction still needs. Of a predicted branch's last word, a
 * halfword behind it is not useful. */
static void fetch(Hazard *hazard, bool predicted)
{
    const Insn *insn = hazard->step->insn;
    const int32_t two_freed = hazard->state.after_long ? 0 : LONG_AGO;
    if (insn->address % 4 == 0) {
        const bool one_useful = predicted && insn->bytes == 2;
        hazard->moved = MAX(hazard->moved + 1, one_useful ? LONG_AGO : two_freed);
        return;
    }
    hazard->moved += hazard->state.at_target;
    if (insn->bytes == 4)
        hazard->moved = MAX(hazard->moved + 1, predicted ? two_freed : 0);
}

/* A CSR instruction is held by whatever its two register fields look like. */
static RegSet interlocked(const Insn *insn, const RiscvPart *part)
{
    if (part->timing_class == CLASS_SYSTEM_REGISTER)
        return REG_BIT(insn->encoding >> 15 & 31) | REG_BIT(insn->encoding >> 20 & 31);
    return part->reads & ~part->stored;
}

static void redirect(Hazard *hazard, int32_t time)
{
    hazard->moved = time;
    hazard->state.redirected = hazard->state.at_target = true;
}

static void branch(Hazard *hazard, bool predicted, int32_t start)
{
    const Step *step = hazard->step;
    if (predicted)
        step_count(step, CORE_EVENT_BTB_HIT);
    hazard->state.at_target = predicted;
    if (predicted == step->taken)
        return;
    step_count(step, CORE_EVENT_MISPREDICTION);
    redirect(hazard, start);
    if (is_backward_branch(step->insn))
        hazard->state.entry = predicted ? ENTRY_EMPTY : entry_for(step->insn->address);
}

static void access_memory(Hazard *hazard, const RiscvPart *part, int32_t waits)
{
    const Step *step = hazard->step;
    const bool exclusive = step->insn->opcode == RV32_LR_W || step->insn->opcode == RV32_SC_W;
    if (part->timing_class == CLASS_ATOMIC && !exclusive) {
        hazard->end += ATOMIC_CYCLES - 1 + waits + riscv_data_waits(step, true);
        step_spend_until(step, &hazard->charged, CAUSE_DATA, hazard->end);
        return;
    }
    hazard->data_due = hazard->end + 1 + waits;
    hazard->state.loaded = part->result;
    hazard->state.exclusive = exclusive;
}

/* A slow access in the memory stage keeps the part from leaving, but not from jumping or dividing.
 */
static void execute(Hazard *hazard, const RiscvPart *part, bool first, bool predicted,
                    int32_t waits)
{
    const Step *step = hazard->step;
    const InsnClass class = part->timing_class;
    HazardState *own = &hazard->state;
    int32_t start = MAX(hazard->end, first ? hazard->moved : 0) + 1;
    if (riscv_set_has(interlocked(step->insn, part), own->loaded) ||
        (class == CLASS_ATOMIC && own->exclusive))
        start = MAX(start, hazard->data_due + 1);
    own->loaded = 0;
    own->exclusive = false;

    step_spend_until(step, &hazard->charged, CAUSE_DATA, hazard->data_due - 1);
    hazard->end = MAX(start, hazard->data_due);
    step_spend_until(step, &hazard->charged, CAUSE_INTERLOCK, hazard->end - 1);
    step_spend_until(step, &hazard->charged, first ? CAUSE_ISSUE : CAUSE_UNIT, hazard->end);

    if (class == CLASS_LOAD || class == CLASS_STORE || class == CLASS_ATOMIC) {
        access_memory(hazard, part, waits);
    } else if (class == CLASS_DIVIDE) {
        hazard->end =
            MAX(hazard->end, start + DIVIDE_CYCLES - 1 + (int32_t)step_ask_operands(step));
        step_spend_until(step, &hazard->charged, CAUSE_UNIT, hazard->end);
    } else if (class == CLASS_BRANCH) {
        branch(hazard, predicted, start);
    } else if (class == CLASS_JUMP || class == CLASS_JUMP_REG) {
        redirect(hazard, start);
    } else if (class == CLASS_FENCE_CODE || (class == CLASS_SYSTEM && step->taken)) {
        redirect(hazard, class == CLASS_SYSTEM ? hazard->end + 1 : start);
        own->entry = ENTRY_EMPTY;
    }
}

/* In the cycle after a jump the decoder still sees the word behind it, and acts on a fence.i. */
static bool skips_code_fence(const Step *step)
{
    uint32_t word = 0;
    if (code_read_word(step->code, insn_end(step->insn), &word))
        return word == FENCE_I;
    return step_ask_uncertain(step, 0, 0, 1);
}

/* Forgets what makes no difference to the instruction at `next`, nor through it to any other. */
static CoreState canonical(HazardState own, uint32_t next)
{
    const bool upper = next % 4 != 0;
    const bool may_predict = !own.blind && may_hold(own.entry, next);
    own.fading &= own.entry != ENTRY_EMPTY;
    own.blind &=
        own.fading || may_hold(own.entry, next) || (!upper && may_hold(own.entry, next + 2));
    own.at_target &= upper;
    if (!may_predict && !own.at_target) {
        own.moved = (int8_t)(upper ? LONG_AGO : MAX(own.moved, own.after_long ? -1 : LONG_AGO));
        own.after_long = false;
    }
    own.after_long &= own.moved < -1 && may_predict;
    own.redirected &= own.moved >= 0;
    if (own.data_due <= 1 && own.loaded == 0 && !own.exclusive)
        own.data_due = 0;
    CoreState state;
    STATE_STORE(&state, own);
    return state;
}

static void hazard_step(const Step *step, CoreState *state)
{
    const Insn *insn = step->insn;
    Hazard hazard = { .step = step };
    HazardState *own = &hazard.state;
    STATE_LOAD(*own, state);
    hazard.moved = (int32_t)own->moved;
    hazard.data_due = own->data_due;

    const bool predicted = is_predicted(&hazard);
    if (own->fading && (step->taken || (!own->blind && insn->address / 4 != step->next_pc / 4))) {
        own->entry = ENTRY_EMPTY;
        own->fading = false;
    }
    if (own->redirected)
        step_spend_until(step, &hazard.charged, CAUSE_FLOW, hazard.moved + 1);
    fetch(&hazard, predicted);
    step_spend_until(step, &hazard.charged, CAUSE_FETCH, hazard.moved);
    own->redirected = own->at_target = false;

    RiscvPart parts[RISCV_MAX_PARTS];
    const size_t count = riscv_parts(insn, false, parts);
    const bool store = parts[0].timing_class == CLASS_STORE || insn->opcode == RV32_SC_W;
    const int32_t waits =
        insn->access_count > 0 && !step->skipped ? riscv_data_waits(step, store) : 0;
    for (size_t i = 0; i < count; i++)
        execute(&hazard, &parts[i], i == 0, predicted, waits);
    riscv_spend_unmeasured(step);
    if (own->redirected && hazard.moved == hazard.end && own->entry != ENTRY_EMPTY)
        own->fading = skips_code_fence(step);

    own->moved = (int8_t)MAX(hazard.moved - hazard.end, LONG_AGO);
    own->data_due = (uint8_t)MAX(hazard.data_due - hazard.end, 0);
    own->after_long = insn->bytes == 4;
    own->blind = own->redirected || (own->blind && insn->address / 4 == step->next_pc / 4);
    *state = canonical(*own, step->next_pc);
}

static HazardState after_redirect(uint32_t entry, int32_t time)
{
    return (HazardState){
        .entry = entry, .moved = (int8_t)time, .at_target = true, .blind = true, .redirected = true
    };
}

static CoreState idle_state(const Core *core G_GNUC_UNUSED, uint32_t address)
{
    return canonical(after_redirect(ENTRY_EMPTY, 0), address);
}

static void add_state(GArray *states, HazardState own, uint32_t address)
{
    const CoreState state = canonical(own, address);
    core_states_add(states, &state);
}

/* A jump is made a cycle before it retires in cm.popret, and earlier still behind a slow access. */
static void entry_states(const Core *core, const Insn *transfer, uint32_t address,
                         const CoreCode *code, GArray *states)
{
    const InsnClass class = transfer != NULL ? transfer->timing_class : CLASS_COUNT;
    const bool plain_jump = class == CLASS_JUMP || class == CLASS_JUMP_REG;
    const int32_t earliest = MAX(-riscv_longest_data_wait(core) - !plain_jump, LONG_AGO);
    for (int32_t time = earliest; time <= (class == CLASS_SYSTEM); time++) {
        HazardState own = after_redirect(ENTRY_UNKNOWN, time);
        add_state(states, own, address);
        own.after_long = true;
        add_state(states, own, address);
    }
    uint32_t skipped = 0;
    if (transfer == NULL || !code_read_word(code, insn_end(transfer), &skipped) ||
        skipped == FENCE_I) {
        HazardState own = after_redirect(ENTRY_UNKNOWN, 0);
        own.fading = true;
        add_state(states, own, address);
    }
    for (int8_t moved = LONG_AGO; class == CLASS_BRANCH && moved < 0; moved++) {
        const HazardState predicted = { .entry = ENTRY_UNKNOWN,
                                        .moved = moved,
                                        .after_long = transfer->bytes == 4,
                                        .at_target = true };
        add_state(states, predicted, address);
    }
}

/* Not measured. A trap is a jump from the memory stage, and empties the predictor. */
static void exception(const Step *step, const CoreException *event, CoreState *state)
{
    enum { FASTEST = 1, TYPICAL = 1, SLOWEST = 3 };
    if (event->phase == EXCEPTION_RETURN)
        return;
    HazardState own;
    STATE_LOAD(own, state);
    step_spend(step, CAUSE_FLOW, step_ask_extremes(step, FASTEST, TYPICAL, SLOWEST + own.data_due));
    *state = idle_state(step->core, event->next_pc);
}

static bool is_signed_divide(const Insn *insn)
{
    return insn->opcode == RV32_DIV || insn->opcode == RV32_REM;
}

static uint32_t operand_class(const Core *core G_GNUC_UNUSED, const Insn *insn, uint32_t a,
                              uint32_t b G_GNUC_UNUSED)
{
    return is_signed_divide(insn) && (int32_t)a < 0;
}

static AnswerSet operand_classes(const Core *core G_GNUC_UNUSED, const Insn *insn, Range a,
                                 Range b G_GNUC_UNUSED)
{
    if (!is_signed_divide(insn))
        return BIT(0);
    return (range_smax(a) >= 0 ? BIT(0) : 0) | (range_smin(a) < 0 ? BIT(1) : 0);
}

static void configure(Core *core, Arena *arena, Diag *diag)
{
    riscv_require_isa(core, ~RV32_EXT(XVEXRISCV), arena, diag);
    riscv_require_plain_memory(core, false, diag);
}

const CoreModel hazard3_model = {
    .name = "hazard3",
    .question_kinds = BIT(ASK_OPERANDS) | BIT(ASK_UNCERTAIN),
    .events = BIT(CORE_EVENT_MISPREDICTION) | BIT(CORE_EVENT_BTB_HIT),
    .traps_misaligned = true,
    .configure = configure,
    .step = hazard_step,
    .exception = exception,
    .idle_state = idle_state,
    .entry_states = entry_states,
    .operand_class = operand_class,
    .operand_classes = operand_classes,
    .is_measured = riscv_is_measured,
};
