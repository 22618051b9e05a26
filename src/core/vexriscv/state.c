#include "core/vexriscv/state.h"

typedef struct {
    uint8_t role;
    uint8_t late_register; /* 0 for none */
    uint16_t bus_cycles;
} SavedStage;

enum {
    ARRIVING = 1 << 0,
    TAG_STAGE_FULL = 1 << 1,
    FLUSH_PENDING = 1 << 2,
    LINE_PRESENT = 1 << 3, /* the next instruction's was the latest to be looked up */
    STILL_LATE = 1 << 4,   /* the result in execute will be late in memory too */
};

typedef struct {
    SavedStage execute, memory;
    uint32_t fetch_free;
    uint16_t execute_free, write_back_free, queue_free, bus_free;
    uint16_t write_back_role, flags;
} VexState;

static VexStage restore_stage(SavedStage saved, bool late_in_memory)
{
    const uint32_t late = BIT(saved.late_register) & ~BIT(0);
    return (VexStage){ .role = saved.role,
                       .late_in_execute = late,
                       .late_in_memory = late_in_memory ? late : 0,
                       .bus_cycles = saved.bus_cycles };
}

VexPipeline vex_restore(const Step *step, const CoreState *state)
{
    VexState own;
    STATE_LOAD(own, state);
    const uint32_t address = step->insn->address;
    VexPipeline pipe = {
        .step = step,
        .feed = VEX_FEED_OWN,
        .feed_address = address,
        .own_slot = VEX_SLOT_OWN,
        .latest_line = own.flags & LINE_PRESENT ? vex_line(step->core, address) : VEX_NO_LINE,
        .fetch_free = own.fetch_free,
        .flush_pending = own.flags & FLUSH_PENDING,
        .tag_stage_full = own.flags & TAG_STAGE_FULL,
        .fetch_cause = CAUSE_FLOW,
        .decode = own.flags & ARRIVING ? VEX_DECODE_ARRIVING : VEX_DECODE_EMPTY,
        .execute = restore_stage(own.execute, own.flags & STILL_LATE),
        .memory = restore_stage(own.memory, true),
        .write_back = { .role = own.write_back_role },
        .execute_free = own.execute_free,
        .write_back_free = own.write_back_free,
        .queue_free = own.queue_free,
        .bus_free = own.bus_free,
    };
    vex_enter_memory(&pipe);
    /* The youngest is the previous instruction, and the bubbles behind it are its doing. */
    VexStage *stage = &pipe.execute;
    if (stage->role == ROLE_BUBBLE) {
        stage->cause = CAUSE_FLOW;
        stage = &pipe.memory;
    }
    if (stage->role == ROLE_BUBBLE) {
        stage->cause = CAUSE_FLOW;
        stage = &pipe.write_back;
    }
    stage->age = VEX_PREVIOUS;
    return pipe;
}

/* 0 if `time` is no later than `harmless`. */
static uint32_t from_now(const VexPipeline *pipe, uint32_t time, uint32_t harmless)
{
    return time > MAX(harmless, pipe->now) ? time - pipe->now : 0;
}

/* Only a CSR access and a flush wait for older words that hold nothing up themselves. */
static VexRole role_to_save(const VexPipeline *pipe, const VexStage *stage, bool still_acts)
{
    const VexRole waiter = pipe->execute.role;
    if (still_acts || stage->role == ROLE_BUBBLE)
        return stage->role;
    if ((waiter == ROLE_FLUSH_DATA || waiter == ROLE_FLUSH_DATA_LINE) && vex_is_access(stage->role))
        return ROLE_LOAD;
    return waiter == ROLE_CSR || stage->age == VEX_OWN ? ROLE_PLAIN : ROLE_BUBBLE;
}

static SavedStage save_stage(VexRole role, const VexStage *stage, uint32_t late)
{
    return (SavedStage){ (uint8_t)role, late != 0 ? (uint8_t)__builtin_ctz(late) : 0,
                         (uint16_t)stage->bus_cycles };
}

/* No later than the next bus command can reach write-back. */
static uint32_t next_command(const VexPipeline *pipe, uint32_t stamp)
{
    enum { FROM_DECODE = 3, FROM_TAG_STAGE, FROM_ADDRESS_STAGE };
    if (pipe->memory.bus_cycles != 0)
        return pipe->write_back_free + 1;
    if (pipe->execute.bus_cycles != 0)
        return MAX(pipe->write_back_free, pipe->memory_free) + 2;
    const uint32_t arrival = pipe->decode == VEX_DECODE_ARRIVING ? pipe->now + FROM_DECODE
                             : pipe->tag_stage_full
                                 ? pipe->now + FROM_TAG_STAGE
                                 : MAX(pipe->now, pipe->fetch_free) + FROM_ADDRESS_STAGE;
    return MAX(arrival, stamp + 1);
}

CoreState vex_save(const VexPipeline *pipe, uint32_t stamp)
{
    const VexStage *execute = &pipe->execute;
    const VexStage *memory = &pipe->memory;
    const bool arriving = pipe->decode == VEX_DECODE_ARRIVING;
    const bool memory_acts = vex_is_access(memory->role) || memory->role == ROLE_DIVIDE;
    const bool present = pipe->latest_line == vex_line(pipe->step->core, pipe->step->next_pc);
    const uint32_t command = next_command(pipe, stamp);
    const VexState own = {
        .execute = save_stage(execute->role, execute, execute->late_in_execute),
        .memory = save_stage(role_to_save(pipe, memory, memory_acts), memory,
                             arriving ? memory->late_in_memory : 0),
        .write_back_role = (uint16_t)role_to_save(pipe, &pipe->write_back, false),
        .fetch_free = from_now(pipe, pipe->fetch_free, 0),
        .execute_free = (uint16_t)from_now(pipe, pipe->execute_free, 0),
        .write_back_free = (uint16_t)from_now(pipe, pipe->write_back_free, 0),
        .queue_free = (uint16_t)from_now(pipe, pipe->queue_free, command),
        .bus_free = (uint16_t)from_now(pipe, pipe->bus_free, command + 1),
        .flags = (arriving ? ARRIVING : 0) | (pipe->tag_stage_full ? TAG_STAGE_FULL : 0) |
                 (pipe->flush_pending ? FLUSH_PENDING : 0) | (present ? LINE_PRESENT : 0) |
                 (execute->late_in_memory != 0 ? STILL_LATE : 0),
    };
    CoreState state;
    STATE_STORE(&state, own);
    return state;
}

uint32_t vex_pending_cycles(const CoreState *state)
{
    VexState own;
    STATE_LOAD(own, state);
    return MAX(own.fetch_free,
               (uint32_t)own.bus_free + own.memory.bus_cycles + own.execute.bus_cycles);
}

CoreState vex_idle_state(const Core *core G_GNUC_UNUSED, uint32_t address G_GNUC_UNUSED)
{
    const VexState own = { .write_back_role = ROLE_PLAIN };
    CoreState state;
    STATE_STORE(&state, own);
    return state;
}

bool vex_follows_fence(const CoreCode *code, uint32_t address)
{
    uint32_t bits = 0;
    if (!code_read_word(code, address - 4, &bits))
        return false;
    const VexWord word = vex_decode(bits, address - 4);
    return word.flushes_code && !word.illegal;
}
