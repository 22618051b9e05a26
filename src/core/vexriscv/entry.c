/* The states in which VexRiscv can enter a function: every place that the transfer can be in, with
 * every content of the store queue, and every wait that its wrong path can have started. */
#include "core/vexriscv/state.h"

/* The lengths that a kind of command on the data bus can have. */
typedef struct {
    uint32_t cycles[TARGET_MAX_REGION_CLASSES * (VEX_MAX_UNSURE_WAITS + 1)];
    uint32_t count, longest;
} Commands;

typedef struct {
    const Step *step;
    Commands stores, uncached_loads;
    GArray *states;
} Search;

static void add_command(Commands *commands, uint32_t cycles)
{
    for (uint32_t i = 0; i < commands->count; i++)
        if (commands->cycles[i] == cycles)
            return;
    commands->cycles[commands->count++] = cycles;
    commands->longest = MAX(commands->longest, cycles);
}

static void list_commands(Search *search, const Target *target)
{
    for (uint32_t i = 0; i < target->region_class_count; i++) {
        const RegionTiming *timing = &target->region_classes[i];
        for (uint32_t more = 0; more <= timing->unsure_waits; more++) {
            add_command(&search->stores, region_transfer_cycles(timing, 4, true) + more);
            if (!timing->cached[PORT_DATA])
                add_command(&search->uncached_loads,
                            region_transfer_cycles(timing, 4, false) + more);
        }
    }
}

/* Only stores stay in the queue while younger instructions pass write-back. */
static void add_with_every_queue(const Search *search, const VexPipeline *start)
{
    for (uint32_t i = 0; i < search->stores.count; i++) {
        const uint32_t latest = search->stores.cycles[i];
        for (uint32_t bus = 0; bus <= search->stores.longest + latest; bus++) {
            VexPipeline pipe = *start;
            pipe.bus_free = bus;
            pipe.queue_free = bus > latest ? bus - latest : 0;
            vex_enter_write_back(&pipe);
            const CoreState state =
                vex_save(&pipe, pipe.write_back_free + (pipe.memory.age == VEX_OWN));
            core_states_add(search->states, &state);
        }
    }
}

/* A predicted target reaches decode as the transfer reaches memory, behind any instruction. */
static void add_after_prediction(const Search *search)
{
    VexPipeline pipe = {
        .step = search->step,
        .latest_line = VEX_NO_LINE,
        .tag_stage_full = true,
        .decode = VEX_DECODE_ARRIVING,
        .memory = { .role = ROLE_PLAIN, .age = VEX_OWN },
    };
    add_with_every_queue(search, &pipe);
    for (VexRole role = ROLE_STORE; role <= ROLE_UNCACHED_LOAD; role++) {
        const Commands *commands = role == ROLE_STORE ? &search->stores : &search->uncached_loads;
        for (uint32_t i = 0; i < commands->count; i++) {
            pipe.write_back = (VexStage){ .role = role, .bus_cycles = commands->cycles[i] };
            add_with_every_queue(search, &pipe);
        }
    }
}

/* The transfer is in write-back. Older instructions may have hidden any part of a fetch's wait. */
static void add_after_redirect(const Search *search, uint32_t longest_wait)
{
    VexPipeline pipe = {
        .step = search->step,
        .latest_line = VEX_NO_LINE,
        .tag_stage_full = true,
        .write_back = { .role = ROLE_PLAIN, .age = VEX_OWN },
    };
    add_with_every_queue(search, &pipe);
    pipe.tag_stage_full = false;
    for (pipe.fetch_free = 0; pipe.fetch_free <= longest_wait; pipe.fetch_free++)
        add_with_every_queue(search, &pipe);
}

static bool may_flush(const Insn *transfer, const CoreCode *code)
{
    if (transfer == NULL || vex_follows_fence(code, transfer->address))
        return true;
    uint32_t address = transfer->address + 4;
    for (uint32_t i = 0; i < 2; i++, address += 4) {
        uint32_t bits = 0;
        if (!code_read_word(code, address, &bits))
            return true;
        const VexWord word = vex_decode(bits, address);
        if (word.flushes_code || word.role == ROLE_FLUSH_DATA || word.role == ROLE_FLUSH_DATA_LINE)
            return true;
    }
    return false;
}

static uint32_t longest_wait(const Core *core, const Insn *transfer, const CoreCode *code)
{
    const Target *target = core->target;
    const bool may_refill =
        transfer == NULL || transfer->timing_class != CLASS_JUMP_REG ||
        vex_line(core, transfer->address + 8) != vex_line(core, transfer->address);
    const bool flushes = may_flush(transfer, code);
    uint32_t cycles = 0;
    for (uint32_t i = 0; may_refill && i < target->region_class_count; i++)
        cycles = MAX(cycles, vex_refill_cycles(target, &target->region_classes[i]) - 1);
    for (Port port = PORT_CODE; flushes && port < PORT_COUNT; port++)
        cycles = MAX(cycles, vex_flush_cycles(target, port));
    return cycles;
}

void vex_entry_states(const Core *core, const Insn *transfer, uint32_t address,
                      const CoreCode *code, GArray *states)
{
    const Step step = { .core = core, .next_pc = address };
    Search search = { .step = &step, .states = states };
    list_commands(&search, core->target);

    const bool direct = transfer != NULL && transfer->timing_class == CLASS_JUMP;
    if (transfer == NULL || transfer->timing_class != CLASS_JUMP_REG)
        add_after_prediction(&search);
    if (!direct || vex_follows_fence(code, transfer->address))
        add_after_redirect(&search, longest_wait(core, transfer, code));
}
