#include "validate/replay.h"

#include "validate/judge.h"

enum { MAX_SLOWDOWN = 1000 };

struct Replayer {
    Sim *sim;
    Judge *judge;
    SimObserver observer;
    const Stage *stage;
};

static void retired(void *context, const SimStep *step)
{
    const Replayer *replayer = context;
    const Stage *stage = replayer->stage;
    judge_step(replayer->judge, step,
               step->next_pc == stage->return_address && step->sp >= stage->place.sp);
}

static void paused(void *context, const SimPause *pause)
{
    const Replayer *replayer = context;
    judge_pause(replayer->judge, pause);
    if (replayer->judge->interrupted)
        sim_stop(replayer->sim);
}

Replayer *replayer_new(Arena *arena, const SimConfig *config, ValidatedEntry *entry,
                       const ValidateOptions *options)
{
    Replayer *replayer = ARENA_NEW(arena, Replayer, 1);
    replayer->sim = stage_quiet_sim(arena, config);
    replayer->judge = judge_new(arena, replayer->sim, entry, options);
    replayer->observer = (SimObserver){ .context = replayer,
                                        .detailed = replayer->judge->check != NULL,
                                        .retired = retired,
                                        .paused = paused };
    sim_add_observer(replayer->sim, &replayer->observer);
    return replayer;
}

static Replayed run_from(Replayer *replayer, RunLabel label, const Hardware *hardware,
                         uint64_t max_cycles)
{
    Sim *sim = replayer->sim;
    const Stage *stage = replayer->stage;
    if (!stage_enter(sim, stage, label.input->patches, label.input->patch_count, hardware))
        return (Replayed){ 0 };
    const uint64_t start = sim_cycles(sim);
    judge_begin(replayer->judge, label, stage->place.site);
    Replayed run = { .outcome = sim_run(sim, count_add(start, max_cycles)), .fits = true };
    run.cycles = sim_cycles(sim) - start;
    run.counted = run.outcome.end == SIM_RETURNED && !replayer->judge->interrupted;
    if (run.outcome.end == SIM_RETURNED || replayer->judge->interrupted)
        judge_returned(replayer->judge, run.cycles);
    else
        judge_abandoned(replayer->judge, run.cycles);
    return run;
}

Replayed replayer_run(Replayer *replayer, const Stage *stage, RunLabel label, uint64_t max_cycles)
{
    g_autoptr(Arena) arena = arena_new();
    const SimConfig *config = sim_config(replayer->sim);
    replayer->stage = stage;
    const CallInput input = run_label_input(label, stage->place.entry);
    return run_from(replayer, label, cache_start_of(arena, config, stage, &input, max_cycles),
                    max_cycles);
}

void replayer_vary_starts(Replayer *replayer, const Stage *stage, RunLabel label, uint64_t cycles)
{
    const ValidateOptions *options = replayer->judge->options;
    const SimConfig *config = sim_config(replayer->sim);
    if (!validate_varies_starts(options))
        return;
    g_autoptr(Arena) arena = arena_new();
    const uint64_t max_cycles = count_mul(cycles + 1, MAX_SLOWDOWN);
    const uint32_t adversaries = MAX(cache_start_adversaries(core_target(config->core)), 1);
    const uint32_t counts[START_KIND_COUNT] = {
        [START_COLD] = options->cold,
        [START_WARM] = options->warm,
        [START_RANDOM] = options->random_starts,
        [START_ADVERSARIAL] = options->adversarial ? adversaries : 0,
    };
    DryRun *dry_run = dry_run_new(arena, config, stage, label.input, max_cycles);
    replayer->stage = stage;
    for (StartKind kind = 0; kind < START_KIND_COUNT; kind++) {
        for (uint32_t i = 0; i < counts[kind]; i++) {
            label.start = (CacheStart){ kind, kind == START_RANDOM ? options->seed + i : i };
            run_from(replayer, label, dry_run_hardware(dry_run, label.start), max_cycles);
        }
    }
}
