#include "estimate/prediction.h"

/* By the way that goes furthest back, which in a loop is that of a pass. */
static double block_cycles(const Job *job, uint32_t block)
{
    double cycles = 0;
    uint32_t nearest = CFG_NONE;
    for (uint32_t i = 0; i < survey_way_count(&job->survey, block); i++) {
        const Way way = survey_way(&job->survey, block, i);
        if (way.open && way.to <= nearest) {
            nearest = way.to;
            cycles = job->pace.blocks[block].ways[i].typical;
        }
    }
    return cycles;
}

static const Sketch *sketch_of(const Job *job)
{
    const CfgFunction *cfg = job->survey.cfg;
    Arena *arena = job->estimator->arena;
    Sketch *sketch = sketch_new(arena, &job->survey);
    for (uint32_t b = 0; b < cfg->block_count; b++) {
        const Summary *callee = job_callee(job, b);
        sketch->callees[b] = callee ? callee->sketch : NULL;
        sketch->cycles[b] = block_cycles(job, b);
    }
    for (uint32_t l = 0; l < cfg->loop_count; l++)
        sketch->stated_repeats[l] = poly_copy(arena, job->counts[l].most);
    sketch->miss_cycles = job->pace.miss_cycles[PORT_DATA];
    return sketch;
}

void prediction_make(Job *job)
{
    const Target *target = job->estimator->request->target;
    const CacheSpec *cache = target_cache(target, PORT_DATA, 0);
    if (!cache)
        return;
    job->summary->sketch = sketch_of(job);
    job->unfolded = unfold(job->scratch, job->summary->sketch, job->survey.evaluator, target);
    if (job->unfolded.nest)
        job->misses = nest_misses(job->scratch, job->unfolded.nest, cache, PREDICTION_WORK);
    if (!job->misses.accesses)
        job->unfolded.nest = NULL;
}

static ReferenceMisses *reference_of(ReferenceMisses *references, size_t *count,
                                     const NestAccess *access)
{
    for (ReferenceMisses *each = references; each < references + *count; each++)
        if (each->access.insn == access->insn && each->access.array == access->array)
            return each;
    references[*count].access = *access;
    return &references[(*count)++];
}

const MissPrediction *prediction_keep(const Job *job)
{
    Arena *arena = job->estimator->arena;
    const Nest *nest = job->unfolded.nest;
    if (!job->summary->sketch)
        return NULL;
    MissPrediction *kept = ARENA_NEW(arena, MissPrediction, 1);
    if (!nest) {
        kept->needs = job->unfolded.needs ? arena_strdup(arena, job->unfolded.needs) : NULL;
        return kept;
    }
    NestArray *arrays = ARENA_COPY(arena, NestArray, nest->arrays, nest->array_count);
    MissCounts *array_misses = ARENA_NEW(arena, MissCounts, nest->array_count);
    ReferenceMisses *references = ARENA_NEW(arena, ReferenceMisses, nest->access_count);
    *kept = (MissPrediction){ true,
                              .sampled = job->misses.sampled,
                              .forks = job->unfolded.forks,
                              .work = job->misses.work,
                              .total = job->misses.total,
                              .arrays = arrays,
                              .array_misses = array_misses,
                              .array_count = nest->array_count,
                              .references = references };
    for (size_t i = 0; i < nest->array_count; i++)
        arrays[i].name = arena_strdup(arena, arrays[i].name);
    for (size_t i = 0; i < nest->access_count; i++) {
        const NestAccess *access = &nest->accesses[i];
        miss_add(&array_misses[access->array], &job->misses.accesses[i]);
        miss_add(&reference_of(references, &kept->reference_count, access)->misses,
                 &job->misses.accesses[i]);
    }
    return kept;
}
