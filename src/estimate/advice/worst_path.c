/* The heaviest way through a function, where a block weighs what all its runs take. */
#include "estimate/advice/finders.h"

typedef struct {
    double cycles; /* from here to the function's end; below 0 if there is no way */
    uint32_t way;
} Rest;

typedef struct {
    const Advisor *advisor;
    const Survey *survey;
    Rest *blocks;
} Search;

static double nominal(const Job *job, const Poly *poly)
{
    const Symbols *symbols = job->estimator->symbols;
    const double value = symbols_nominal(
        symbols, symbols_apply(symbols, job->scratch, poly, job->survey.cfg->address));
    return MAX(value, 0);
}

static double weight_of(const Search *self, uint32_t block, uint32_t index, bool calls)
{
    const Job *job = self->advisor->job;
    const Poly *each = poly_constant(
        job->scratch, pace_steady_cycles(&job->pace.blocks[block].ways[index]) +
                          job->traffic.data_misses[block] * job->pace.miss_cycles[PORT_DATA]);
    if (calls)
        each = poly_add(job->scratch, each, job->calls[block]->of[MEASURE_HIGH]);
    return nominal(job, advisor_over_runs(self->advisor, block, each));
}

/* The way out of the loop that is not one of its passes. */
static uint32_t block_after(const Survey *survey, uint32_t loop)
{
    const uint32_t exit = survey->loops[loop].exit;
    for (uint32_t i = 0; exit != CFG_NONE && i < survey_way_count(survey, exit); i++) {
        const Way way = survey_way(survey, exit, i);
        if (way.open && !cfg_loop_holds(&survey->cfg->loops[loop], way.to))
            return way.to;
    }
    return CFG_NONE;
}

/* A jump back ends the loop's pass, and the path goes on behind the loop. */
static uint32_t next_block(const Survey *survey, uint32_t from, uint32_t to)
{
    const CfgFunction *cfg = survey->cfg;
    for (uint32_t left = cfg->loop_count;
         left > 0 && to <= from && cfg->blocks[to].loop != CFG_NONE; left--)
        to = block_after(survey, cfg->blocks[to].loop);
    return to <= from ? CFG_NONE : to;
}

/* The path takes a whole pass in place of this way. */
static bool ends_loop(const Survey *survey, uint32_t block, Way way)
{
    const uint32_t loop = survey->cfg->blocks[block].loop;
    bool stays = false;
    if (loop == CFG_NONE || survey->loops[loop].exit != block ||
        cfg_loop_holds(&survey->cfg->loops[loop], way.to))
        return false;
    for (uint32_t i = 0; i < survey_way_count(survey, block); i++) {
        const Way other = survey_way(survey, block, i);
        stays |= other.open && cfg_loop_holds(&survey->cfg->loops[loop], other.to);
    }
    return stays;
}

static Rest rest_from(const Search *self, uint32_t block)
{
    const Survey *survey = self->survey;
    Rest best = { -1, CFG_NONE };
    for (uint32_t i = 0; survey->blocks[block].reached && i < survey_way_count(survey, block);
         i++) {
        const Way way = survey_way(survey, block, i);
        const bool calls = survey->blocks[block].call != CALLS_NOTHING && way.taken;
        const uint32_t next = next_block(survey, block, way.to);
        const double rest = next == CFG_NONE ? 0 : self->blocks[next].cycles;
        if (!way.open || rest < 0 || ends_loop(survey, block, way) ||
            (calls && !self->advisor->job->calls[block]))
            continue;
        const double cycles = rest + weight_of(self, block, i, calls);
        if (cycles > best.cycles)
            best = (Rest){ cycles, i };
    }
    return best;
}

const uint32_t *worst_path_ways(const Advisor *advisor)
{
    const Survey *survey = &advisor->job->survey;
    const uint32_t count = survey->cfg->block_count;
    const Search self = { advisor, survey, ARENA_NEW(advisor->arena, Rest, count) };
    uint32_t *ways = ARENA_NEW(advisor->arena, uint32_t, count);
    for (uint32_t b = count; b-- > 0;) {
        self.blocks[b] = rest_from(&self, b);
        ways[b] = CFG_NONE;
    }
    for (uint32_t b = 0; b != CFG_NONE && self.blocks[b].way != CFG_NONE;
         b = next_block(survey, b, survey_way(survey, b, ways[b]).to))
        ways[b] = self.blocks[b].way;
    return ways;
}
