/* generic-rv32: an in-order core that is described by parameters. It runs one instruction at a
 * time, waits out every miss and every store, and fetches nothing ahead of need. */
#include "core/riscv.h"

enum {
    ALU_CYCLES,
    SHIFT_BITS_PER_CYCLE,
    MULTIPLY_CYCLES,
    MULTIPLY_HIGH_CYCLES,
    DIVIDE_CYCLES,
    LOAD_CYCLES,
    STORE_CYCLES,
    BRANCH_CYCLES,
    JUMP_CYCLES,
    SYSTEM_CYCLES,
    BYPASS,
    LOAD_DELAY,
    MULTIPLY_DELAY,
    PREDICTION,
    BRANCH_PENALTY,
    JUMP_PENALTY,
    TRAP_CYCLES,
};

enum { PREDICT_NOT_TAKEN, PREDICT_BACKWARD_TAKEN, PREDICT_TAKEN };
enum { MAX_CYCLES = 1000, MAX_DELAY = 7, MAX_PENALTY = 100 };

static const CoreParameter parameters[] = {
    [ALU_CYCLES] = { "alu-cycles", 1, 1, MAX_CYCLES, NULL },
    [SHIFT_BITS_PER_CYCLE] = { "shift-bits-per-cycle", 32, 1, 32, NULL },
    [MULTIPLY_CYCLES] = { "multiply-cycles", 1, 1, MAX_CYCLES, NULL },
    [MULTIPLY_HIGH_CYCLES] = { "multiply-high-cycles", 1, 1, MAX_CYCLES, NULL },
    [DIVIDE_CYCLES] = { "divide-cycles", 33, 1, MAX_CYCLES, NULL },
    [LOAD_CYCLES] = { "load-cycles", 1, 1, MAX_CYCLES, NULL },
    [STORE_CYCLES] = { "store-cycles", 1, 1, MAX_CYCLES, NULL },
    [BRANCH_CYCLES] = { "branch-cycles", 1, 1, MAX_CYCLES, NULL },
    [JUMP_CYCLES] = { "jump-cycles", 1, 1, MAX_CYCLES, NULL },
    [SYSTEM_CYCLES] = { "system-cycles", 1, 1, MAX_CYCLES, NULL },
    /* Its value is how long every result is delayed. */
    [BYPASS] = { "bypass", .choices = (const char *const[]){ "full", "late", "none", NULL } },
    [LOAD_DELAY] = { "load-delay", 1, 0, MAX_DELAY, NULL },
    [MULTIPLY_DELAY] = { "multiply-delay", 1, 0, MAX_DELAY, NULL },
    [PREDICTION] = { "prediction", .choices = (const char *const[]){ "not-taken", "backward-taken",
                                                                     "taken", NULL } },
    [BRANCH_PENALTY] = { "branch-penalty", 2, 0, MAX_PENALTY, NULL },
    [JUMP_PENALTY] = { "jump-penalty", 1, 0, MAX_PENALTY, NULL },
    [TRAP_CYCLES] = { "trap-cycles", 2, 0, MAX_CYCLES, NULL },
};

enum { SLOT_FETCH, SLOT_SECOND_FETCH, SLOT_DATA, SLOT_FLUSH = SLOT_DATA + RISCV_MAX_PARTS };

typedef struct {
    uint32_t late[MAX_DELAY]; /* [n]: the registers that cannot be read for over n cycles yet */
    uint16_t penalty;
    uint16_t fetched; /* 1 if the next instruction starts in the line or transfer just fetched */
} GenericState;

static uint32_t setting(const Step *step, uint32_t parameter)
{
    return step->core->parameters[parameter];
}

static void let_pass(GenericState *own, uint32_t cycles)
{
    for (uint32_t i = 0; i < MAX_DELAY; i++)
        own->late[i] = cycles < MAX_DELAY - i ? own->late[i + cycles] : 0;
}

static void spend(const Step *step, GenericState *own, CycleCause cause, uint32_t cycles)
{
    step_spend(step, cause, cycles);
    let_pass(own, cycles);
}

/* ---- Memory ---- */

static uint32_t bus_delay(const Step *step, uint32_t unsure_waits)
{
    return step_ask_extremes(step, 0, core_simulated(step->core, 0, 0, unsure_waits), unsure_waits);
}

static uint32_t bus_cycles(const Step *step, const RegionTiming *timing, uint32_t bytes, bool write)
{
    return region_transfer_cycles(timing, bytes, write) + bus_delay(step, timing->unsure_waits);
}

/* What an outcome adds to a hit. `written` is the size of a store, and 0 for a read. */
static uint32_t cache_cycles(const Step *step, Port port, const RegionTiming *timing,
                             uint32_t outcome, uint32_t written)
{
    uint32_t cycles = 0;
    uint32_t wanted = written > 0 ? 0 : 1; /* the bytes that the level above has to read */
    const Target *target = step->core->target;
    for (uint32_t level = 0; level < target->cache_levels[port] && wanted + written > 0; level++) {
        const CacheSpec *cache = target_cache(target, port, level);
        const uint32_t own = outcome >> (level * OUTCOME_LEVEL_BITS);
        const bool fills = (own & OUTCOME_MISS) != 0 && (wanted > 0 || cache->write_allocate);
        cycles += cache->hit_cycles;
        if (own & OUTCOME_WRITE_BACK)
            cycles += cache->write_back_cycles - cache->write_back_unsure +
                      bus_delay(step, cache->write_back_unsure);
        if (fills && level == 0)
            step_count(step, port == PORT_CODE ? CORE_EVENT_CODE_REFILL : CORE_EVENT_DATA_REFILL);
        if (cache->write_back && (fills || (own & OUTCOME_MISS) == 0))
            written = 0;
        wanted = fills ? cache->line_bytes : 0;
    }
    return cycles + (wanted > 0 ? bus_cycles(step, timing, wanted, false) : 0) +
           (written > 0 ? bus_cycles(step, timing, written, true) - 1 : 0);
}

/* The bytes that one fetch from `address` brings: a line, or else a transfer or a word. */
static uint32_t fetch_bytes(const Core *core, uint32_t address)
{
    return core_code_is_cached(core, address)
               ? target_cache(core->target, PORT_CODE, 0)->line_bytes
               : MAX(core_code_timing(core, address)->width_bytes, 4);
}

static bool in_one_fetch(const Core *core, uint32_t address, uint32_t other)
{
    return (address ^ other) < fetch_bytes(core, address);
}

static uint32_t fetch_cycles(const Step *step, uint8_t slot, uint32_t address)
{
    const RegionTiming *timing = core_code_timing(step->core, address);
    if (!core_code_is_cached(step->core, address))
        return bus_cycles(step, timing, 4, false) - 1;
    return cache_cycles(step, PORT_CODE, timing, step_ask_fetch(step, slot, address), 0);
}

static void fetch(const Step *step, GenericState *own)
{
    const uint32_t first = step->insn->address;
    const uint32_t last = insn_end(step->insn) - 2;
    const bool two = !in_one_fetch(step->core, first, last);
    if (!own->fetched)
        spend(step, own, CAUSE_FETCH, fetch_cycles(step, SLOT_FETCH, first));
    if (two)
        spend(step, own, CAUSE_FETCH, fetch_cycles(step, SLOT_SECOND_FETCH, last));
    if (core_code_is_cached(step->core, first))
        step_count(step, CORE_EVENT_FETCH);
    if (two && core_code_is_cached(step->core, last))
        step_count(step, CORE_EVENT_FETCH);
}

/* A line stays unless data shares its cache, or locked lines may have left it no room. Without a
 * cache, a transfer is kept only until control leaves the straight path. */
static bool next_is_fetched(const Step *step)
{
    const Core *core = step->core;
    const uint32_t last = insn_end(step->insn) - 2;
    if (step->insn->timing_class == CLASS_FENCE_CODE || !in_one_fetch(core, last, step->next_pc))
        return false;
    const RegionTiming *timing = core_code_timing(core, last);
    if (!core_code_is_cached(core, last))
        return !step->taken && region_transfer_cycles(timing, 4, false) + timing->unsure_waits > 1;
    const CacheSpec *cache = target_cache(core->target, PORT_CODE, 0);
    const bool shared = cache == target_cache(core->target, PORT_DATA, 0);
    return cache->locked_count == 0 && !(shared && step->insn->access_count > 0);
}

static QuestionKind access_kind(const Insn *insn, uint32_t access)
{
    return insn_access(insn, access)->op == OP_STORE ? ASK_STORE : ASK_LOAD;
}

static uint32_t access_cycles(const Step *step, const RegionTiming *timing, uint8_t access)
{
    const QuestionKind kind = access_kind(step->insn, access);
    const bool store = kind == ASK_STORE;
    const uint32_t bytes = insn_access(step->insn, access)->bytes;
    const uint32_t own_cycles = setting(step, store ? STORE_CYCLES : LOAD_CYCLES);
    if (timing->cached[PORT_DATA]) {
        const uint32_t outcome =
            step_ask_data(step, kind, (uint8_t)(SLOT_DATA + access), access, 0);
        return own_cycles + cache_cycles(step, PORT_DATA, timing, outcome, store ? bytes : 0);
    }
    if (step->core->target->cache_levels[PORT_DATA] > 0)
        step_count(step, CORE_EVENT_UNCACHED_ACCESS);
    return own_cycles + bus_cycles(step, timing, bytes, store) - 1;
}

/* ---- Execution ---- */

static uint32_t unit_cycles(const Step *step, InsnClass class)
{
    switch (class) {
    case CLASS_ALU:
        return setting(step, ALU_CYCLES);
    case CLASS_SHIFT:
        return setting(step, ALU_CYCLES) + step_ask_operands(step);
    case CLASS_MULTIPLY:
        return setting(step, MULTIPLY_CYCLES);
    case CLASS_MULTIPLY_HIGH:
        return setting(step, MULTIPLY_HIGH_CYCLES);
    case CLASS_DIVIDE:
        return setting(step, DIVIDE_CYCLES);
    case CLASS_BRANCH:
        return setting(step, BRANCH_CYCLES);
    case CLASS_JUMP:
    case CLASS_JUMP_REG:
        return setting(step, JUMP_CYCLES);
    default:
        return setting(step, SYSTEM_CYCLES);
    }
}

static uint32_t result_delay(const Step *step, InsnClass class)
{
    uint32_t delay = 0;
    if (class == CLASS_LOAD || class == CLASS_ATOMIC)
        delay = setting(step, LOAD_DELAY);
    else if (class == CLASS_MULTIPLY || class == CLASS_MULTIPLY_HIGH)
        delay = setting(step, MULTIPLY_DELAY);
    return MAX(delay, setting(step, BYPASS));
}

static void execute(const Step *step, GenericState *own, const RiscvPart *part,
                    const RegionTiming *timing, bool first)
{
    const InsnClass class = part->timing_class;
    while ((own->late[0] & part->reads) != 0)
        spend(step, own, CAUSE_INTERLOCK, 1);
    spend(step, own, first ? CAUSE_ISSUE : CAUSE_UNIT, 1);

    if (timing != NULL && (class == CLASS_LOAD || class == CLASS_STORE || class == CLASS_ATOMIC)) {
        uint32_t cycles = access_cycles(step, timing, part->access);
        if (class == CLASS_ATOMIC && step->insn->access_count == 2)
            cycles += access_cycles(step, timing, 1);
        spend(step, own, CAUSE_DATA, cycles - 1);
    } else {
        spend(step, own, CAUSE_UNIT, unit_cycles(step, class) - 1);
    }
    for (uint32_t i = 0; part->result != 0 && i < result_delay(step, class); i++)
        own->late[i] |= BIT(part->result);
}

static bool direction_is_wrong(const Step *step)
{
    if (step->core->target->predictor.bimodal_entries > 0)
        return step_ask_predictor(step, ASK_DIRECTION);
    const uint32_t scheme = setting(step, PREDICTION);
    const bool backward = step->insn->target <= step->insn->address;
    return (scheme == PREDICT_TAKEN || (scheme == PREDICT_BACKWARD_TAKEN && backward)) !=
           step->taken;
}

/* Decode knows a direct target. Only execute knows a branch's direction, or any other target. */
static uint32_t flow_penalty(const Step *step)
{
    const InsnClass class = step->insn->timing_class;
    const bool wrong_way = class == CLASS_BRANCH && direction_is_wrong(step);
    const bool btb_hit = step->taken && step->core->target->predictor.btb_entries > 0 &&
                         !step_ask_predictor(step, ASK_TARGET);
    if (btb_hit)
        step_count(step, CORE_EVENT_BTB_HIT);
    if (wrong_way)
        step_count(step, CORE_EVENT_MISPREDICTION);
    if (wrong_way || class == CLASS_FENCE_CODE)
        return setting(step, BRANCH_PENALTY);
    if (!step->taken || btb_hit)
        return 0;
    return setting(step,
                   class == CLASS_BRANCH || class == CLASS_JUMP ? JUMP_PENALTY : BRANCH_PENALTY);
}

static bool flushes_code_cache(const Step *step)
{
    const Target *target = step->core->target;
    return step->insn->timing_class == CLASS_FENCE_CODE &&
           target_cache(target, PORT_CODE, 0) != target_cache(target, PORT_DATA, 0);
}

static void generic_step(const Step *step, CoreState *state)
{
    GenericState own;
    STATE_LOAD(own, state);
    step_spend(step, CAUSE_FLOW, own.penalty);
    fetch(step, &own);

    const bool accesses = step->insn->access_count > 0 && !step->skipped;
    const RegionTiming *timing = accesses ? step_ask_region(step, 0) : NULL;
    RiscvPart parts[RISCV_MAX_PARTS];
    const size_t count = riscv_parts(step->insn, false, parts);
    for (size_t i = 0; i < count; i++)
        execute(step, &own, &parts[i], timing, i == 0);
    if (flushes_code_cache(step))
        step_flush(step, PORT_CODE, SLOT_FLUSH);

    own.penalty = (uint16_t)flow_penalty(step);
    own.fetched = next_is_fetched(step);
    let_pass(&own, own.penalty);
    STATE_STORE(state, own);
}

static void list(const Step *step, AccessList *accesses, QuestionKind kind, uint32_t slot,
                 uint32_t address)
{
    const uint8_t access = kind == ASK_LOAD || kind == ASK_STORE ? (uint8_t)(slot - SLOT_DATA) : 0;
    access_list_add(
        accesses, step->core,
        (CoreAccess){ (uint8_t)kind, (uint8_t)slot, access, address, PURPOSE_OWN, true });
}

static void list_accesses(const Step *step, AccessList *accesses)
{
    const Insn *insn = step->insn;
    list(step, accesses, ASK_FETCH, SLOT_FETCH, insn->address);
    if (!in_one_fetch(step->core, insn->address, insn_end(insn) - 2))
        list(step, accesses, ASK_FETCH, SLOT_SECOND_FETCH, insn_end(insn) - 2);
    for (uint32_t i = 0; i < insn->access_count && !step->skipped; i++)
        list(step, accesses, access_kind(insn, i), SLOT_DATA + i, 0);
    if (flushes_code_cache(step))
        list(step, accesses, ASK_FLUSH_CODE, SLOT_FLUSH, 0);
}

static CoreState idle_state(const Core *core G_GNUC_UNUSED, uint32_t address G_GNUC_UNUSED)
{
    return (CoreState){ 0 };
}

/* A late result never makes this core faster, so none and all of them enclose any mix. */
static void add_entry_states(const Core *core, uint32_t penalty, GArray *states)
{
    const uint32_t *settings = core->parameters;
    const uint32_t longest = MAX(settings[LOAD_DELAY], settings[MULTIPLY_DELAY]);
    GenericState own = { .penalty = (uint16_t)penalty };
    CoreState state;
    STATE_STORE(&state, own);
    core_states_add(states, &state);
    for (uint32_t i = 0; i + 1 < longest || i < settings[BYPASS]; i++)
        own.late[i] = ~BIT(0);
    let_pass(&own, penalty);
    STATE_STORE(&state, own);
    core_states_add(states, &state);
}

static void entry_states(const Core *core, const Insn *transfer, uint32_t address G_GNUC_UNUSED,
                         const CoreCode *code G_GNUC_UNUSED, GArray *states)
{
    const bool jump = transfer != NULL && transfer->timing_class == CLASS_JUMP;
    if (core->target->predictor.btb_entries > 0)
        add_entry_states(core, 0, states);
    if (transfer == NULL || jump || transfer->timing_class == CLASS_BRANCH)
        add_entry_states(core, core->parameters[JUMP_PENALTY], states);
    if (!jump)
        add_entry_states(core, core->parameters[BRANCH_PENALTY], states);
}

static void exception(const Step *step, const CoreException *event, CoreState *state)
{
    if (event->phase == EXCEPTION_RETURN)
        return;
    step_spend(step, CAUSE_FLOW, setting(step, TRAP_CYCLES));
    *state = idle_state(step->core, event->next_pc);
}

/* The cycles of a shift beyond its first. */
static uint32_t operand_class(const Core *core, const Insn *insn, uint32_t a G_GNUC_UNUSED,
                              uint32_t b)
{
    const uint32_t amount = riscv_shift_amount(insn, b);
    return amount > 0 ? (amount - 1) / core->parameters[SHIFT_BITS_PER_CYCLE] : 0;
}

static void configure(Core *core, Arena *arena, Diag *diag)
{
    const Target *target = core->target;
    const bool code_cache = target->cache_levels[PORT_CODE] > 0;
    const bool data_cache = target->cache_levels[PORT_DATA] > 0;
    const uint32_t extensions = riscv_require_isa(core, ~RV32_EXT(XVEXRISCV), arena, diag);
    /* The outcomes of a push's thirteen accesses could combine in millions of ways. */
    if (data_cache && (extensions & RV32_EXT(ZCMP)) != 0)
        diag_add(diag, DIAG_BAD_INPUT, target->core_place, "leave zcmp out of core.isa",
                 "the model of generic-rv32 cannot time Zcmp through a data cache");

    const CacheSpec *data = target_cache(target, PORT_DATA, 0);
    if (data_cache && data->is_disturbed && data != target_cache(target, PORT_CODE, 0))
        core_refuse(core, diag, data->place, "a dcache that another master goes through");

    const bool btb = target->predictor.btb_entries > 0;
    core->question_kinds |= (target->predictor.bimodal_entries > 0 ? BIT(ASK_DIRECTION) : 0) |
                            (btb ? BIT(ASK_TARGET) : 0) | (code_cache ? BIT(ASK_FLUSH_CODE) : 0) |
                            (core->parameters[SHIFT_BITS_PER_CYCLE] < 31 ? BIT(ASK_OPERANDS) : 0);
    if (btb)
        core->events |= BIT(CORE_EVENT_BTB_HIT);
    if (code_cache)
        core->events |=
            BIT(CORE_EVENT_FETCH) | BIT(CORE_EVENT_CODE_REFILL) | BIT(CORE_EVENT_CACHE_FLUSH);
    if (data_cache)
        core->events |= BIT(CORE_EVENT_DATA_REFILL) | BIT(CORE_EVENT_UNCACHED_ACCESS);
}

const CoreModel generic_model = {
    .name = "generic-rv32",
    .parameters = parameters,
    .parameter_count = G_N_ELEMENTS(parameters),
    .question_kinds = BIT(ASK_UNCERTAIN),
    .events = BIT(CORE_EVENT_MISPREDICTION),
    .traps_misaligned = true,
    .configure = configure,
    .step = generic_step,
    .exception = exception,
    .idle_state = idle_state,
    .entry_states = entry_states,
    .accesses = list_accesses,
    .operand_class = operand_class,
    .operand_classes = riscv_shift_classes,
};
