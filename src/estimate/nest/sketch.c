#include "estimate/nest/sketch.h"

#include "estimate/arguments.h"

typedef struct {
    Arena *arena;
    const Evaluator *evaluator;
} Keeper;

static const Poly *kept(const Keeper *self, const Poly *poly)
{
    return poly_copy(self->arena,
                     symbols_expand(self->evaluator->symbols, self->evaluator->arena, poly));
}

static const Poly **kept_list(const Keeper *self, const Poly *const *polys, size_t count)
{
    const Poly **list = polys ? ARENA_NEW(self->arena, const Poly *, count) : NULL;
    for (size_t i = 0; list && i < count; i++)
        list[i] = kept(self, polys[i]);
    return list;
}

Sketch *sketch_new(Arena *arena, const Survey *survey)
{
    const CfgFunction *cfg = survey->cfg;
    const Keeper self = { arena, survey->evaluator };
    const GArray *known = survey->evaluator->remainders;
    SurveyedBlock *blocks = ARENA_COPY(arena, SurveyedBlock, survey->blocks, cfg->block_count);
    SurveyedLoop *loops = ARENA_COPY(arena, SurveyedLoop, survey->loops, cfg->loop_count);
    Remainder *remainders = ARENA_COPY(arena, Remainder, known->data, known->len);
    for (uint32_t b = 0; b < cfg->block_count; b++) {
        blocks[b].condition.poly = kept(&self, blocks[b].condition.poly);
        blocks[b].addresses = kept_list(&self, blocks[b].addresses, cfg->blocks[b].access_count);
        blocks[b].arguments = kept_list(&self, blocks[b].arguments, ARGUMENT_COUNT);
    }
    for (uint32_t l = 0; l < cfg->loop_count; l++) {
        loops[l].repeats = kept(&self, loops[l].repeats);
        loops[l].limit = kept(&self, loops[l].limit);
    }
    for (guint i = 0; i < known->len; i++) {
        remainders[i].dividend = kept(&self, remainders[i].dividend);
        remainders[i].remainder = kept(&self, remainders[i].remainder);
    }
    const Sketch sketch = {
        cfg,
        survey->evaluator->sp,
        blocks,
        loops,
        remainders,
        known->len,
        ARENA_NEW(arena, const Poly *, cfg->loop_count),
        ARENA_NEW(arena, const Sketch *, cfg->block_count),
        .cycles = ARENA_NEW(arena, double, cfg->block_count),
    };
    return ARENA_COPY(arena, Sketch, &sketch, 1);
}
