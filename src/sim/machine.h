/* sim/machine.h - The simulator's insides, for its own files only.
 *
 * Two executors share one timing. The engine (engine.h) runs blocks of ordinary instructions on
 * plain memory. The interpreter (step.c) runs one instruction of any kind, and takes over for
 * devices, faults, requests, detailed observers and the last cycles before an interrupt is due. */
#pragma once
#include "sim/callstack.h"
#include "sim/chip.h"
#include "sim/devices.h"
#include "sim/memory.h"
#include "sim/system.h"
#include "sim/timing.h"

/* The part of a machine's state that is plain data. */
typedef struct {
    uint32_t registers[REG_COUNT];
    uint64_t cycles, instructions;
    uint32_t pc;
    IsaMode mode;
    CoreState core; /* stale while Sim.via is set */
    bool asleep;
    uint64_t due; /* when the system or the stimulus next needs attention */
    CallStack calls;
    Chip chip;
    PmuCounts counts; /* without those of the pending paths */

    bool in_call; /* by sim_call() */
    uint32_t return_address, return_sp;
    uint32_t features_read; /* bytes of semihosting's feature file */
} Machine;

/* All that is derived from the code in memory, and dropped at once when that changes. */
typedef struct {
    Arena *arena;
    size_t bytes;
    GHashTable *insns, *blocks, *nodes;
    GHashTable *jumps;      /* a path for each dynamic exit and target */
    GHashTable *live_flags; /* by address */
    Path *jump_cache[1 << JUMP_CACHE_BITS];
} Translations;

struct Sim {
    Machine machine;
    DataAccess accesses[SLOT_COUNT];
    uint32_t operands[BLOCK_MAX_INSNS][2];
    uint64_t horizon;    /* the cycle at which the engine must come back */
    Path *via;           /* the path that led to this pc and core state, or NULL */
    Path *pending_paths; /* those that have `runs` */
    uint64_t code_epoch; /* changes whenever the lines in the code port's cache may have */
    Cache *first_level[PORT_COUNT];
    bool stores_are_quick, cache_is_unified, hits_reorder, has_one_level, has_aliases;
    uint32_t slowest_step; /* cycles */

    SimConfig config;
    Arena *arena;
    Diag *diag;
    Hardware *hardware;
    const SystemModel *system;
    void *system_state;
    Devices *devices;
    GArray *feeds; /* SimFeed; NULL until there is one */
    bool has_tohost;
    uint32_t tohost;

    SimOutcome outcome;
    char cause[256];
    uint32_t warning_count;
    uint64_t bus_accesses;
    bool has_unmeasured;
    uint32_t first_unmeasured;
    uint64_t next_progress;
    uint32_t sp_before; /* the system was last called, or last made a pause */

    /* Of the instruction being interpreted. */
    SimAccess accessed[SLOT_COUNT];
    GArray *answers;
    bool raised, branched, stored_to_watch;
    Fault fault;
    uint32_t branch_target;

    const SimObserver *observers[SIM_MAX_OBSERVERS]; /* with gaps */
    bool detailed;
    uint8_t burst_observers; /* a bit for each */
    uint64_t burst_count;
    bool must_retranslate;

    Translations translations;
    Memory memory;
};

static inline void *translation_copy(Sim *sim, const void *items, size_t count, size_t size)
{
    sim->translations.bytes += count * size;
    return arena_copy(sim->translations.arena, items, count, size);
}
#define TRANSLATION_COPY(sim, Type, items, count)                                                  \
    ((Type *)translation_copy(sim, items, count, sizeof(Type)))

/* feed.c */
bool feeds_claim(const Sim *sim, uint32_t first, uint32_t last);
void feeds_advance(Sim *sim, uint32_t address, uint32_t bytes);
void feeds_clear(Sim *sim);

static inline uint32_t machine_sp(const Sim *sim)
{
    return *sim->memory.sp;
}

/* Before the system is given a chance to change the course of the run. */
static inline void machine_call_system(Sim *sim)
{
    sim->machine.due = 0;
    sim->sp_before = machine_sp(sim);
}

/* Whether an address is the system's way out of an exception rather than code. */
static inline bool sim_intercepts(const Sim *sim, uint32_t address)
{
    return sim->system->leave != NULL && address >= sim->system->leave_base;
}

/* Counts one run of a path. */
static inline void machine_charge(Sim *sim, Path *path)
{
    if (G_UNLIKELY(path->runs++ == 0)) {
        path->next_pending = sim->pending_paths;
        sim->pending_paths = path;
    }
    sim->machine.cycles += path->cycles;
    sim->machine.instructions += path->instructions;
}

/* Moves to the end of a path. */
static inline void machine_arrive(Sim *sim, Path *path)
{
    sim->via = path;
    sim->machine.pc = path->next_pc;
    sim->machine.mode = path->exit->next_mode;
}

/* Makes the machine's state whole, before its pc or its core's state is set from outside. */
static inline void machine_detach(Sim *sim)
{
    sim->machine.core = sim_core_state(sim);
    sim->via = NULL;
}

/* ---- run.c ---- */

/* The node for the machine's pc and core state. */
Node *machine_node(Sim *sim, BlockKind kind);

/* ---- step.c ---- */

/* Interprets the instruction at the pc from its `first_uop`th micro-operation on. If that is not 0,
 * the accesses of the earlier ones are in the first slots. */
void machine_step(Sim *sim, uint32_t first_uop);

/* ---- bus.c ---- */

/* Any access by the program. It may raise a fault or end the run. */
uint32_t bus_load(Sim *sim, const Insn *insn, uint32_t address, uint32_t bytes);
void bus_store(Sim *sim, const Insn *insn, uint32_t address, uint32_t bytes, uint32_t value);

/* ---- observe.c ---- */

uint8_t observers_wanting(const Sim *sim, const Insn *insn);
/* Tells those that want it of the path just taken. */
static inline void observers_ran(Sim *sim, const Path *path)
{
    if (path->burst.insn_count == 0)
        return;
    for (unsigned left = sim->burst_observers; left != 0; left &= left - 1) {
        const SimObserver *observer = sim->observers[__builtin_ctz(left)];
        observer->ran(observer->context, &path->burst, sim->accesses, sim->machine.cycles);
    }
}
/* The same for its last instruction. */
void observers_retired(Sim *sim, Path *path, size_t access_count);
void observers_stored(Sim *sim, size_t access_count);
/* Adds a pause's events to the machine's counts, fills in its totals, and tells the observers. */
void machine_pause(Sim *sim, SimPause pause);

/* ---- diagnose.c ---- */

/* Ends the run for a fault that no handler takes. */
void machine_fail(Sim *sim, Fault fault);
