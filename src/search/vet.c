#include "search/vet.h"

/* Of one instruction, in instructions that nobody watches. */
enum { TRACING_WORK = 30, JUDGING_WORK = 80, MAX_LEARNING_RUNS = 4 };

struct Vetter {
    InputSpace *space;
    GMutex *lock;
    Tracer *tracer;
    Replayer *replayer;
    ValidateOptions options;
    ValidatedEntry trial;
};

Vetter *vetter_new(Arena *arena, const SimConfig *config, InputSpace *space,
                   const BoundResult *bound, GMutex *lock)
{
    Vetter *vetter = ARENA_NEW(arena, Vetter, 1);
    vetter->space = space;
    vetter->lock = lock;
    vetter->tracer = tracer_new(arena, config, space);
    vetter->options.check_claims = true;
    vetter->trial = (ValidatedEntry){ .address = space->stage->place.entry, .bound = bound };
    g_mutex_lock(lock);
    vetter->replayer = replayer_new(arena, config, &vetter->trial, &vetter->options);
    g_mutex_unlock(lock);
    return vetter;
}

CallInput genome_input(Arena *arena, const InputSpace *space, const GByteArray *genome,
                       CacheStart caches)
{
    Patch *patches = ARENA_NEW(arena, Patch, space->objects->len);
    space_patches(space, genome->data, patches);
    return (CallInput){ "an input of the search", space->stage->place, patches, space->objects->len,
                        caches };
}

Traced vetter_trace(Vetter *vetter, GByteArray *genome, uint64_t max_cycles, bool learn,
                    uint64_t *work)
{
    Traced traced = { 0 };
    /* A new object's first value may differ from what was just read: in range, or no null pointer.
     */
    for (int run = 0; run < MAX_LEARNING_RUNS; run++) {
        const guint known = genome->len;
        traced = tracer_run(vetter->tracer, genome->data, max_cycles, learn);
        *work += TRACING_WORK * traced.instructions;
        space_extend(vetter->space, genome);
        if (genome->len == known)
            break;
    }
    return traced;
}

Vetted vetter_run(Vetter *vetter, GByteArray *genome, CacheStart caches, uint64_t max_cycles,
                  bool learn)
{
    g_autoptr(Arena) arena = arena_new();
    Vetted vetted = { .kind = VET_UNFIT };
    const Traced traced = vetter_trace(vetter, genome, max_cycles, learn, &vetted.work);
    vetted.sensitive = traced.sensitive;
    if (traced.stray)
        return vetted;
    const CallInput input = genome_input(arena, vetter->space, genome, caches);
    g_mutex_lock(vetter->lock);
    ValidatedEntry *trial = &vetter->trial;
    trial->violation_count = 0;
    const Replayed run = replayer_run(
        vetter->replayer, vetter->space->stage,
        (RunLabel){ .source = RUN_SEARCH, .input = &input, .start = caches }, max_cycles);
    g_mutex_unlock(vetter->lock);
    vetted.work += JUDGING_WORK * traced.instructions;
    vetted.cycles = run.cycles;
    vetted.breach = trial->violations[0].breach;
    for (size_t i = trial->violation_count; i-- > 0;)
        if (trial->violations[i].breach.claim != CLAIM_BOUND)
            vetted.breach = trial->violations[i].breach;
    if (trial->violation_count == 0)
        vetted.kind = run.counted ? VET_GOOD : VET_UNFIT;
    else if (vetted.breach.culprit != CULPRIT_ASSUMPTION)
        vetted.kind = vetted.breach.culprit == CULPRIT_TOOL ? VET_VIOLATES : VET_EXCLUDED;
    return vetted;
}
