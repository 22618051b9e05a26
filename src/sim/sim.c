/* Making a machine, and looking at its state. */
#include "sim/machine.h"

/* A guess until a slower instruction has been seen; a division takes about this long. */
enum { SLOW_STEP_CYCLES = 40 };

static const SystemModel *const systems[] = {
    [IMAGE_RISCV] = &rv32_system,
    [IMAGE_ARM] = &cortex_m_system,
};

static bool has_device(const void *context, uint32_t first, uint32_t last)
{
    const Sim *sim = context;
    return devices_claim(sim->devices, first, last) ||
           sim->system->has_device(sim->system_state, first, last);
}

static bool needs_bus(const void *context, uint32_t first, uint32_t last)
{
    return has_device(context, first, last) || feeds_claim(context, first, last);
}

static void find_tohost(Sim *sim)
{
    const ImageSymbol *symbol = image_symbol_named(sim->config.image, "tohost");
    sim->has_tohost = symbol != NULL;
    sim->tohost = symbol != NULL ? symbol->address : 0;
    size_t count = 0;
    const ImageSection *sections = image_sections(sim->config.image, &count);
    for (size_t i = 0; i < count && !sim->has_tohost; i++) {
        sim->has_tohost = g_strcmp0(sections[i].name, ".tohost") == 0;
        sim->tohost = sections[i].address;
    }
    if (sim->has_tohost)
        memory_watch(&sim->memory, sim->tohost);
}

static void attach_hardware(Sim *sim, const Target *target)
{
    sim->hardware = hardware_new(sim->arena, sim->config.core, sim->config.seed);
    sim->code_epoch = 1;
    for (Port port = 0; port < PORT_COUNT; port++) {
        sim->first_level[port] = hardware_first_level(sim->hardware, port);
        sim->hits_reorder |= sim->first_level[port] && sim->first_level[port]->hits_reorder;
    }
    sim->has_one_level = MAX(target->cache_levels[PORT_CODE], target->cache_levels[PORT_DATA]) == 1;
    for (size_t i = 0; i < target->region_count; i++)
        sim->has_aliases |= target->regions[i].backing != target->regions[i].first;
    const CacheSpec *data = target_cache(target, PORT_DATA, 0);
    sim->stores_are_quick = target->cache_levels[PORT_DATA] == 1 && !data->write_back;
    sim->cache_is_unified = data != NULL && data == target_cache(target, PORT_CODE, 0);
}

static void free_translations(gpointer data)
{
    arena_free(((Sim *)data)->translations.arena);
}

Sim *sim_new(Arena *arena, const SimConfig *config, Diag *diag)
{
    const Target *target = core_target(config->core);
    /* Not from the arena: most of its translation buffers are never touched. */
    Sim *sim = arena_adopt(arena, g_new0(Sim, 1), g_free);
    sim->config = *config;
    sim->arena = arena;
    sim->diag = diag;
    sim->slowest_step = SLOW_STEP_CYCLES;
    sim->answers = arena_adopt(arena, g_array_new(false, false, sizeof(SimAnswer)),
                               (GDestroyNotify)g_array_unref);
    sim->translations.arena = arena_new();
    sim->must_retranslate = true;
    arena_adopt(arena, sim, free_translations);

    sim->system = systems[image_info(config->image)->machine];
    sim->system_state = arena_alloc(arena, 1, sim->system->state_bytes);
    sim->devices = devices_new(arena, sim, sim->system->line_count, diag);
    sim->memory.sp = &sim->machine.registers[config->isa->abi.sp];
    sim->memory.context = sim;
    sim->memory.has_device = needs_bus;
    if (sim->devices == NULL || !memory_load(&sim->memory, arena, target, config->image, diag))
        return NULL;
    attach_hardware(sim, target);
    find_tohost(sim);
    sim->system->reset(sim, sim->system_state);
    return sim;
}

const SimConfig *sim_config(const Sim *sim)
{
    return &sim->config;
}

uint64_t sim_cycles(const Sim *sim)
{
    return sim->machine.cycles;
}

uint64_t sim_instructions(const Sim *sim)
{
    return sim->machine.instructions;
}

const PmuCounts *sim_counts(Sim *sim)
{
    timing_collect(sim);
    return &sim->machine.counts;
}

bool sim_first_unmeasured(const Sim *sim, uint32_t *address)
{
    *address = sim->first_unmeasured;
    return sim->has_unmeasured;
}

uint32_t sim_pc(const Sim *sim)
{
    return sim->machine.pc;
}

IsaMode sim_mode(const Sim *sim)
{
    return sim->machine.mode;
}

uint32_t *sim_registers(Sim *sim)
{
    return sim->machine.registers;
}

bool sim_read(Sim *sim, uint32_t address, void *bytes, size_t count)
{
    return memory_read(&sim->memory, address, bytes, count);
}

bool sim_write(Sim *sim, uint32_t address, const void *bytes, size_t count)
{
    sim->horizon = 0; /* It may be changing the code that would run next. */
    return memory_write(&sim->memory, address, bytes, count);
}

bool sim_peek(Sim *sim, uint32_t address, void *bytes, size_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const Location location = memory_locate(&sim->memory, address + i);
        if (location.page == NULL || location.region == NULL)
            return false;
        ((uint8_t *)bytes)[i] = (uint8_t)page_read(location.page, location.backing, 1);
    }
    return true;
}

bool sim_preset(Sim *sim, uint32_t address, const void *bytes, size_t count)
{
    if (sim_write(sim, address, bytes, count))
        return true;
    for (uint32_t i = 0; i < count; i++) {
        const Location location = memory_locate(&sim->memory, address + i);
        if (location.page == NULL || location.region == NULL)
            return false;
        memory_store(&sim->memory, location, 1, ((const uint8_t *)bytes)[i]);
    }
    return true;
}

bool sim_read_core_device(Sim *sim, uint32_t address, uint32_t *value)
{
    return sim->system->has_device(sim->system_state, address, address) &&
           sim->system->read(sim, sim->system_state, address, sizeof *value, value);
}

bool sim_models_device(const Sim *sim, uint32_t address)
{
    return has_device(sim, address, address);
}

uint64_t sim_bus_accesses(const Sim *sim)
{
    return sim->bus_accesses;
}

bool sim_control_setting(const Sim *sim, uint32_t *word)
{
    *word = sim->machine.chip.control;
    return sim->machine.chip.control_written;
}

size_t sim_memory_bytes(const Sim *sim)
{
    return (size_t)sim->memory.pages->len * PAGE_BYTES;
}

bool sim_read_word(Sim *sim, uint32_t address, uint32_t *value)
{
    uint32_t word = 0;
    const bool done = sim_read(sim, address, &word, sizeof word);
    *value = GUINT32_FROM_LE(word);
    return done;
}

bool sim_write_word(Sim *sim, uint32_t address, uint32_t value)
{
    const uint32_t word = GUINT32_TO_LE(value);
    return sim_write(sim, address, &word, sizeof word);
}

void sim_output(Sim *sim, const char *bytes, size_t count)
{
    if (sim->config.output != NULL)
        sim->config.output(sim->config.context, bytes, count);
}

Hardware *sim_hardware(Sim *sim)
{
    sim->code_epoch++;
    return sim->hardware;
}

CoreState sim_core_state(const Sim *sim)
{
    return sim->via != NULL ? sim->via->state : sim->machine.core;
}

size_t sim_call_stack(const Sim *sim, uint32_t sites[SIM_MAX_FRAMES])
{
    const CallStack *calls = &sim->machine.calls;
    for (uint32_t i = 0; i < calls->depth; i++)
        sites[i] = callstack_frame(calls, i)->site;
    return calls->depth;
}

/* ---- Snapshots ---- */

struct SimSnapshot {
    Machine machine;
    SimOutcome outcome;
    DataAccess recent_stores[HARDWARE_RECENT_STORES];
    const MemorySnapshot *memory;
    Hardware *hardware;
    const void *system_state;
    const DeviceState *devices;
};

const SimSnapshot *sim_snapshot(Sim *sim, Arena *arena)
{
    timing_collect(sim);
    machine_detach(sim);
    SimSnapshot *snapshot = ARENA_NEW(arena, SimSnapshot, 1);
    *snapshot = (SimSnapshot){
        .machine = sim->machine,
        .outcome = sim->outcome,
        .memory = memory_snapshot(&sim->memory, arena),
        .hardware = hardware_new(arena, sim->config.core, sim->config.seed),
        .system_state = arena_copy(arena, sim->system_state, 1, sim->system->state_bytes),
        .devices = devices_snapshot(sim->devices, arena),
    };
    if (sim->outcome.cause != NULL)
        snapshot->outcome.cause = arena_strdup(arena, sim->outcome.cause);
    memcpy(snapshot->recent_stores, sim->accesses, sizeof snapshot->recent_stores);
    hardware_copy(snapshot->hardware, sim->hardware);
    return snapshot;
}

void sim_restore(Sim *sim, const SimSnapshot *snapshot)
{
    timing_collect(sim);
    sim->via = NULL;
    /* Translations are made for one return address, so keep it unless the snapshot needs another.
     */
    const uint32_t return_address = sim->machine.return_address;
    sim->machine = snapshot->machine;
    if (!sim->machine.in_call)
        sim->machine.return_address = return_address;
    sim->must_retranslate |= sim->machine.return_address != return_address;

    sim->outcome = snapshot->outcome;
    memcpy(sim->accesses, snapshot->recent_stores, sizeof snapshot->recent_stores);
    memory_restore(&sim->memory, snapshot->memory);
    hardware_copy(sim_hardware(sim), snapshot->hardware);
    memcpy(sim->system_state, snapshot->system_state, sim->system->state_bytes);
    devices_restore(sim->devices, snapshot->devices);
    feeds_clear(sim);
}
