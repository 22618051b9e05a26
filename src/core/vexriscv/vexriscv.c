/* VexRiscv, LiteX's standard variant. A step runs the pipeline until its instruction has left
 * decode for the last time, feeding it the words that a squash will remove, and then drains a copy
 * to see when the instruction retires. */
#include "core/riscv.h"
#include "core/vexriscv/state.h"

enum { MAX_WAITS = 63, MAX_SETS = 4096, MAX_LINE_BYTES = 256 };

/* ---- Stepping ---- */

static void run_until_issued(VexPipeline *pipe)
{
    while (pipe->feed == VEX_FEED_OWN)
        vex_tick(pipe);
}

static VexPipeline drained(const VexPipeline *pipe)
{
    VexPipeline copy = *pipe;
    copy.flush_pending = false; /* that is for the next step */
    while (!copy.own_retired)
        vex_tick(&copy);
    return copy;
}

static void run_wrong_path(VexPipeline *pipe)
{
    pipe->feed = VEX_FEED_WRONG_PATH;
    while (pipe->write_back.age != VEX_OWN)
        vex_tick(pipe);
}

/* A load that misses or collides is squashed in write-back and fetched again. */
static void replay(VexPipeline *pipe)
{
    step_count(pipe->step, CORE_EVENT_REPLAY);
    run_wrong_path(pipe);
    while (pipe->write_back.age == VEX_OWN)
        vex_tick(pipe);
    pipe->feed = VEX_FEED_OWN;
    pipe->feed_address = pipe->step->insn->address;
    pipe->own_slot = VEX_SLOT_REPLAY;
    run_until_issued(pipe);
}

static bool collides(const VexPipeline *pipe)
{
    if (pipe->memory.role != ROLE_STORE && pipe->write_back.role != ROLE_STORE)
        return false;
    const uint32_t nearby = drained(pipe).nearby_stores;
    for (uint32_t ago = 0; ago < 2; ago++)
        if ((nearby & BIT(ago)) != 0 && step_ask_overlap(pipe->step, 0, ago))
            return true;
    return false;
}

/* A store neither fills nor evicts, and takes the same time whether it hits or not. */
static void start_access(VexPipeline *pipe)
{
    const Step *step = pipe->step;
    VexStage *own = &pipe->execute;
    const RegionTiming *timing = step_ask_region(step, 0);
    const bool store = own->role == ROLE_STORE;
    if (!timing->cached[PORT_DATA])
        step_count(step, CORE_EVENT_UNCACHED_ACCESS);

    if (store || !timing->cached[PORT_DATA]) {
        own->role = store ? ROLE_STORE : ROLE_UNCACHED_LOAD;
        own->bus_cycles =
            region_transfer_cycles(timing, 4, store) + step_ask_unsure_waits(step, timing);
    } else if (step_ask_data(step, ASK_LOAD, VEX_SLOT_DATA, 0, 0) != OUTCOME_HIT) {
        const CacheSpec *cache = target_cache(step->core->target, PORT_DATA, 0);
        step_count(step, CORE_EVENT_DATA_REFILL);
        own->role = ROLE_MISSING_LOAD;
        own->bus_cycles = region_transfer_cycles(timing, cache->line_bytes, false);
        replay(pipe);
    } else if (collides(pipe)) {
        own->role = ROLE_COLLIDING_LOAD;
        replay(pipe);
    }
}

/* It squashes what follows as it retires, which leaves fetch as if blocked for that cycle. */
static void return_from_trap(VexPipeline *pipe)
{
    run_wrong_path(pipe);
    VexPipeline after = *pipe;
    vex_tick(&after);
    pipe->write_back.role = ROLE_PLAIN;
    pipe->decode = VEX_DECODE_EMPTY;
    pipe->tag_stage_full = pipe->flush_pending = false;
    pipe->latest_line = after.latest_line;
    pipe->fetch_free = MAX(after.fetch_free, after.now);
}

static void execute(VexPipeline *pipe)
{
    const Step *step = pipe->step;
    switch (pipe->execute.role) {
    case ROLE_LOAD:
    case ROLE_STORE:
        start_access(pipe);
        break;
    case ROLE_REDIRECT:
        if (step->insn->timing_class == CLASS_BRANCH)
            step_count(step, CORE_EVENT_MISPREDICTION);
        run_wrong_path(pipe);
        break;
    case ROLE_TRAP_RETURN:
        return_from_trap(pipe);
        break;
    case ROLE_FLUSH_DATA:
    case ROLE_FLUSH_DATA_LINE:
        step_flush(step, PORT_DATA, VEX_SLOT_DATA);
        break;
    default:
        break;
    }
    pipe->feed = VEX_FEED_UNKNOWN;
}

static void charge(const Step *step, const VexPipeline *end)
{
    for (CycleCause cause = CAUSE_ISSUE; cause < CAUSE_COUNT; cause++)
        step_spend(step, cause, end->causes[cause]);
    if (end->queue_was_full)
        step_count(step, CORE_EVENT_STORE_QUEUE_FULL);
    for (uint32_t i = 0; i < end->refill_count; i++) {
        if (end->refill_starts[i] < end->previous_stamp)
            step->cost->early_refills++;
        if (end->refill_starts[i] >= end->own_stamp)
            step->cost->late_refills++;
    }
}

static void vex_step(const Step *step, CoreState *state)
{
    VexPipeline pipe = vex_restore(step, state);
    run_until_issued(&pipe);
    execute(&pipe);
    while (pipe.decode != VEX_DECODE_ARRIVING && pipe.write_back.age != VEX_OWN)
        vex_tick(&pipe);
    const VexPipeline end = drained(&pipe);
    charge(step, &end);
    riscv_spend_unmeasured(step);
    *state = vex_save(&pipe, end.own_stamp);
}

/* Not measured. What is pending is waited for, at the most, so that the handler starts idle. */
static void exception(const Step *step, const CoreException *event, CoreState *state)
{
    enum { FASTEST = 1, TYPICAL = 3, SLOWEST = 6 };
    if (event->phase == EXCEPTION_RETURN)
        return;
    step_spend(step, CAUSE_FLOW,
               step_ask_extremes(step, FASTEST, TYPICAL, SLOWEST + vex_pending_cycles(state)));
    *state = vex_idle_state(step->core, event->next_pc);
}

/* A flush of one line is taken to empty the whole cache. */
static bool is_measured(const Core *core, const Insn *insn)
{
    if (insn->timing_class == CLASS_CACHE_FLUSH)
        return insn->reads == 0;
    return riscv_is_measured(core, insn);
}

/* ---- Accesses ---- */

static void list_fetch(const Step *step, AccessList *list, uint32_t slot, uint32_t address,
                       AccessPurpose purpose, bool certain)
{
    access_list_add(
        list, step->core,
        (CoreAccess){ ASK_FETCH, (uint8_t)slot, 0, address, (uint8_t)purpose, certain });
}

static void list_other(const Step *step, AccessList *list, QuestionKind kind, uint8_t slot,
                       AccessPurpose purpose, bool certain)
{
    access_list_add(list, step->core,
                    (CoreAccess){ (uint8_t)kind, slot, 0, 0, (uint8_t)purpose, certain });
}

/* Up to `depth` words reach decode before the squash. Returns whether any can touch the cache. */
static bool list_wrong_path(const Step *step, AccessList *list, const VexWord *own, uint32_t depth,
                            bool certain)
{
    const size_t listed = list->count;
    uint32_t line = vex_line(step->core, step->insn->address);
    uint32_t address = own->successor;
    bool flushes_code = false;
    bool flushes_data = false;
    depth -= own->predicted_taken;
    for (uint32_t i = 0; i < depth; i++) {
        if (vex_line(step->core, address) != line)
            list_fetch(step, list, VEX_SLOT_WRONG_PATH + i, address, PURPOSE_WRONG_PATH,
                       certain && i == 0);
        line = vex_line(step->core, address);

        uint32_t bits = 0;
        const bool known = code_read_word(step->code, address, &bits);
        const VexWord word = vex_decode(bits, address);
        flushes_code |= !known || word.flushes_code;
        flushes_data |=
            own->role == ROLE_REDIRECT && i + 1 < depth &&
            (!known || word.role == ROLE_FLUSH_DATA || word.role == ROLE_FLUSH_DATA_LINE);
        if (known && word.illegal)
            break;
        depth -= word.predicted_taken;
        address = word.successor;
    }
    if (flushes_data)
        list_other(step, list, ASK_FLUSH_DATA, VEX_SLOT_WRONG_DATA_FLUSH, PURPOSE_WRONG_PATH,
                   false);
    if (flushes_code)
        list_other(step, list, ASK_FLUSH_CODE, VEX_SLOT_WRONG_FLUSH, PURPOSE_WRONG_PATH, false);
    return list->count > listed;
}

static void accesses(const Step *step, AccessList *list)
{
    const uint32_t address = step->insn->address;
    const VexWord own = vex_own_word(step);
    const bool after_fence = vex_follows_fence(step->code, address);
    list_fetch(step, list, VEX_SLOT_OWN, address, PURPOSE_OWN, true);
    if (after_fence) {
        list_other(step, list, ASK_FLUSH_CODE, VEX_SLOT_LATE_FLUSH, PURPOSE_OWN, false);
        list_fetch(step, list, VEX_SLOT_AFTER_FLUSH, address, PURPOSE_REPLAY, false);
    }

    if (own.role == ROLE_LOAD) {
        list_other(step, list, ASK_LOAD, VEX_SLOT_DATA, PURPOSE_OWN, true);
        if (list_wrong_path(step, list, &own, VEX_WRONG_PATH_WORDS, false) || after_fence)
            list_fetch(step, list, VEX_SLOT_REPLAY, address, PURPOSE_REPLAY, false);
    } else if (own.role == ROLE_REDIRECT || own.role == ROLE_TRAP_RETURN) {
        list_wrong_path(step, list, &own, own.role == ROLE_REDIRECT ? 2 : 1, !after_fence);
    } else if (own.role == ROLE_FLUSH_DATA || own.role == ROLE_FLUSH_DATA_LINE) {
        /* Joining a whole flush with none covers a flush of any one line. */
        list_other(step, list, ASK_FLUSH_DATA, VEX_SLOT_DATA, PURPOSE_OWN,
                   own.role == ROLE_FLUSH_DATA);
    }
}

/* ---- Configuring ---- */

static void check_cache(const Core *core, const CacheSpec *cache, Diag *diag)
{
    const char *what = NULL;
    if (cache->ways != 1)
        what = "more than one way";
    else if (cache->write_back || cache->write_allocate)
        what = "write-back or allocation on a write";
    else if (cache->locked_count > 0)
        what = "locked lines";
    else if (cache->sets > MAX_SETS || cache->line_bytes > MAX_LINE_BYTES)
        what = "over 4096 lines, or lines of over 256 bytes";
    if (what != NULL)
        core_refuse(core, diag, cache->place, "%s in %s", what, cache->name);
}

static void check_region(const Core *core, const Region *region, Diag *diag)
{
    const RegionTiming *timing = region_timing(core->target, region);
    const bool cached = timing->cached[PORT_CODE] || timing->cached[PORT_DATA];
    const char *what = NULL;
    if (!timing->cached[PORT_CODE] && region->kind != REGION_DEVICE)
        what = "code that is not cached";
    else if (timing->width_bytes != 4)
        what = "a width other than 4";
    else if (MAX(MAX(timing->read_waits, timing->write_waits), timing->burst_waits) > MAX_WAITS)
        what = "over 63 wait states";
    else if (timing->unsure_waits > (cached ? 0 : VEX_MAX_UNSURE_WAITS))
        what = cached ? "unsure wait states of cached memory" : "over 7 unsure wait states";
    else if (cached && region->backing != region->first)
        what = "a cached alias";
    if (what != NULL)
        core_refuse(core, diag, region->place, "%s (%s)", what, region->name);
}

static void configure(Core *core, Arena *arena, Diag *diag)
{
    const Target *target = core->target;
    riscv_require_isa(core,
                      RV32_EXT(I) | RV32_EXT(M) | RV32_EXT(ZMMUL) | RV32_EXT(ZICSR) |
                          RV32_EXT(ZIFENCEI) | RV32_EXT(XVEXRISCV),
                      arena, diag);
    core_refuse_predictor(core, diag);
    core->question_kinds &= ~BIT(ASK_STORE);
    if (target->cache_count != 2 || target->cache_levels[PORT_CODE] != 1) {
        core_refuse(core, diag, target->core_place, "any caches but one icache and one dcache");
        return;
    }
    for (uint32_t i = 0; i < target->cache_count; i++)
        check_cache(core, &target->caches[i], diag);
    for (size_t i = 0; i < target->region_count; i++)
        check_region(core, &target->regions[i], diag);
}

const CoreModel vexriscv_model = {
    .name = "vexriscv",
    .question_kinds =
        BIT(ASK_FLUSH_CODE) | BIT(ASK_FLUSH_DATA) | BIT(ASK_OVERLAP) | BIT(ASK_UNCERTAIN),
    .events = BIT(CORE_EVENT_FETCH) | BIT(CORE_EVENT_CODE_REFILL) | BIT(CORE_EVENT_DATA_REFILL) |
              BIT(CORE_EVENT_WRONG_PATH_REFILL) | BIT(CORE_EVENT_MISPREDICTION) |
              BIT(CORE_EVENT_STORE_QUEUE_FULL) | BIT(CORE_EVENT_REPLAY) |
              BIT(CORE_EVENT_UNCACHED_ACCESS) | BIT(CORE_EVENT_CACHE_FLUSH),
    .traps_misaligned = true,
    .configure = configure,
    .step = vex_step,
    .exception = exception,
    .idle_state = vex_idle_state,
    .entry_states = vex_entry_states,
    .accesses = accesses,
    .is_measured = is_measured,
};
