#include "validate/replay.h"

#include "validate/judge.h"

enum { MAX_LIKELY_ADDRESSES = 1 << 14, MAX_SLOWDOWN = 1000 };

typedef struct {
    Sim *sim;
    Judge *judge;
    SimObserver observer;
    const SavedCall *call;
    uint32_t sp;
    bool returned;
    GHashTable *touched; /* if not NULL, the run is not judged and gathers its addresses here */
} Replayer;

static void note_addresses(GHashTable *touched, const SimStep *step)
{
    if (g_hash_table_size(touched) >= MAX_LIKELY_ADDRESSES)
        return;
    g_hash_table_add(touched, GUINT_TO_POINTER(step->insn->address));
    for (size_t i = 0; i < step->access_count; i++)
        g_hash_table_add(touched, GUINT_TO_POINTER(step->accesses[i].address & ~3U));
}

static void retired(void *context, const SimStep *step)
{
    Replayer *replayer = context;
    replayer->returned =
        step->taken && step->next_pc == replayer->call->return_address && step->sp >= replayer->sp;
    if (replayer->touched)
        note_addresses(replayer->touched, step);
    else
        judge_step(replayer->judge, step, replayer->returned);
    if (replayer->returned)
        sim_stop(replayer->sim);
}

static void paused(void *context, const SimPause *pause)
{
    const Replayer *replayer = context;
    if (!replayer->touched)
        judge_pause(replayer->judge, pause);
}

/* Returns the cycles that it ran. */
static uint64_t run_call(Replayer *replayer)
{
    Sim *sim = replayer->sim;
    uint64_t start = sim_cycles(sim);
    replayer->sp = sim_registers(sim)[sim_config(sim)->isa->abi.sp];
    replayer->returned = false;
    sim_run(sim, count_add(start, count_mul(replayer->call->cycles + 1, MAX_SLOWDOWN)));
    return sim_cycles(sim) - start;
}

static void replay_from(Replayer *replayer, const Hardware *hardware, StartKind start,
                        uint32_t seed)
{
    const SavedCall *call = replayer->call;
    sim_restore(replayer->sim, call->snapshot);
    hardware_copy(sim_hardware(replayer->sim), hardware);
    /* The core remembers the line that it is fetching from, so that one has to be there. */
    if (call->last_fetch != FLOW_NONE)
        hardware_access(sim_hardware(replayer->sim), ASK_FETCH, call->last_fetch);
    judge_begin(replayer->judge, (RunLabel){ call->call, start, seed }, call->site);
    uint64_t cycles = run_call(replayer);
    if (replayer->returned)
        judge_returned(replayer->judge, cycles);
    else
        judge_abandoned(replayer->judge, cycles);
}

/* Runs the call as the program did, and returns the addresses that it touches. */
static const uint32_t *rehearse(Replayer *replayer, Arena *arena, size_t *count)
{
    g_autoptr(GHashTable) touched = g_hash_table_new(NULL, NULL);
    replayer->touched = touched;
    sim_restore(replayer->sim, replayer->call->snapshot);
    run_call(replayer);
    replayer->touched = NULL;

    uint32_t *addresses = ARENA_NEW(arena, uint32_t, g_hash_table_size(touched));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, touched);
    *count = 0;
    for (void *key = NULL; g_hash_table_iter_next(&iterator, &key, NULL);)
        addresses[(*count)++] = GPOINTER_TO_UINT(key);
    return addresses;
}

static void replay_call(Replayer *replayer, const ValidateOptions *options)
{
    g_autoptr(Arena) arena = arena_new();
    const Core *core = sim_config(replayer->sim)->core;
    size_t likely_count = 0;
    const uint32_t *likely = rehearse(replayer, arena, &likely_count);
    Hardware *hardware = hardware_new(arena, core, options->seed);
    hardware_copy(hardware, sim_hardware(replayer->sim));
    if (options->warm)
        replay_from(replayer, hardware, START_WARM, 0);
    if (options->cold)
        replay_from(replayer, hardware_new(arena, core, options->seed), START_COLD, 0);
    for (uint32_t i = 0; i < options->random_starts; i++) {
        hardware_scramble(hardware, options->seed + i, likely, likely_count);
        replay_from(replayer, hardware, START_RANDOM, options->seed + i);
    }
}

void replay_calls(Arena *arena, const SimConfig *config, ValidatedEntry *entry,
                  const ValidateOptions *options, const SavedCall *calls, size_t count)
{
    if (count == 0)
        return;
    g_autoptr(Arena) scratch = arena_new();
    SimConfig quiet = *config;
    quiet.output = NULL;
    /* The program's own run has shown that it fits, and has given every warning. */
    Replayer replayer = { .sim = sim_new(scratch, &quiet, diag_new(scratch)) };
    replayer.judge = judge_new(arena, replayer.sim, entry, options);
    replayer.observer = (SimObserver){
        .context = &replayer, .detailed = true, .retired = retired, .paused = paused
    };
    sim_add_observer(replayer.sim, &replayer.observer);
    for (replayer.call = calls; replayer.call < calls + count; replayer.call++)
        replay_call(&replayer, options);
}
