#include "estimate/sums.h"

#include <math.h>

/* All ways to one place from the head of the loop around it, or from the function's entry. */
typedef struct {
    Costs costs;
    double weight;  /* its likelihood; 0 if there is no way */
    uint32_t loops; /* passed on the typical way */
    uint32_t to;
} Arrival;

typedef struct {
    uint32_t loop, first, end;
    Arrival back;
    GArray *exits;
} Scope;

typedef struct {
    Arena *arena;
    const SumRequest *request;
    const Survey *survey;
    Symbols *symbols;
    Arrival *arrivals; /* by block */
    Sums sums;
} Summer;

static bool is_mean(Measure measure)
{
    return measure == MEASURE_TYPICAL || measure == MEASURE_PICOJOULES;
}

static void merge(const Summer *self, Arrival *there, const Arrival *more)
{
    if (there->weight == 0) {
        *there = *more;
        return;
    }
    /* A test that skips a loop is taken to fail. */
    double share = more->weight / (more->weight + there->weight);
    if (more->loops != there->loops)
        share = more->loops > there->loops;
    for (Measure m = 0; m < MEASURE_COUNT; m++) {
        const Poly *a = there->costs.of[m];
        const Poly *b = more->costs.of[m];
        if (is_mean(m))
            there->costs.of[m] = poly_mix(self->arena, 1 - share, a, share, b);
        else
            there->costs.of[m] = (m == MEASURE_LOW ? poly_min : poly_max)(self->arena, a, b);
    }
    there->weight += more->weight;
    there->loops = MAX(there->loops, more->loops);
}

static void route(const Summer *self, Scope *scope, Arrival arrival)
{
    const CfgFunction *cfg = self->survey->cfg;
    arrival.weight = fmax(arrival.weight, 1e-100);
    if (arrival.to < scope->first || arrival.to >= scope->end) {
        g_array_append_val(scope->exits, arrival);
    } else if (scope->loop != CFG_NONE && arrival.to == scope->first) {
        merge(self, &scope->back, &arrival);
    } else {
        const uint32_t inner = survey_inner_loop(cfg, scope->loop, arrival.to);
        merge(self, &self->arrivals[inner == CFG_NONE ? arrival.to : cfg->loops[inner].header],
              &arrival);
    }
}

/* Paths are compared term by term. That would lose the -k of a count n - k, so a cost with such a
 * term stands behind a symbol until the loop of k is summed. */
static const Poly *guarded(const Summer *self, Measure measure, const Poly *cost)
{
    for (size_t i = 0; cost && !is_mean(measure) && i < cost->count; i++)
        if (cost->terms[i].factor < 0 && cost->terms[i].symbols[0])
            return poly_symbol(self->arena,
                               symbols_add(self->symbols, (Term){ .definition = cost }));
    return cost;
}

static void leave_block(const Summer *self, Scope *scope, uint32_t block)
{
    const SumRequest *request = self->request;
    const uint32_t count = survey_way_count(self->survey, block);
    for (uint32_t i = 0; i < count; i++) {
        const Way way = survey_way(self->survey, block, i);
        const WayPace *pace = &request->pace->blocks[block].ways[i];
        const bool calls = self->survey->blocks[block].call != CALLS_NOTHING &&
                           (way.taken || self->survey->cfg->blocks[block].end == BLOCK_SERVICE);
        if (!way.open || (calls && !request->calls[block]))
            continue;
        const double own[MEASURE_COUNT] = {
            [MEASURE_LOW] = pace->least,
            [MEASURE_TYPICAL] = pace->typical,
            [MEASURE_HIGH] = pace_steady_cycles(pace),
            [MEASURE_CODE_MISSES] = request->traffic->code_lines[block],
            [MEASURE_DATA_MISSES] = request->traffic->data_misses[block],
            [MEASURE_PICOJOULES] = pace->picojoules,
        };
        Arrival next = self->arrivals[block];
        next.to = way.to;
        next.weight /= count;
        for (Measure m = 0; m < MEASURE_COUNT; m++) {
            next.costs.of[m] = poly_offset(self->arena, next.costs.of[m], own[m]);
            if (calls)
                next.costs.of[m] = poly_add(self->arena, next.costs.of[m],
                                            guarded(self, m, request->calls[block]->of[m]));
        }
        route(self, scope, next);
    }
}

/* ---- Loops ---- */

static Arrival start_at(const Summer *self, uint32_t block)
{
    Arrival start = { .weight = 1, .to = block };
    for (Measure m = 0; m < MEASURE_COUNT; m++)
        start.costs.of[m] = poly_constant(self->arena, 0);
    return start;
}

/* What its first two passes may take beyond later ones. */
static double first_pass_cycles(const Summer *self, uint32_t index)
{
    const CfgFunction *cfg = self->survey->cfg;
    double sum = 0;
    for (uint32_t b = cfg->loops[index].header; b < cfg->loops[index].end; b++) {
        uint32_t excess[PASS_LATER] = { 0 };
        for (uint32_t i = 0; cfg->blocks[b].loop == index && i < survey_way_count(self->survey, b);
             i++) {
            const WayPace *pace = &self->request->pace->blocks[b].ways[i];
            for (PassKind kind = PASS_FIRST; kind < PASS_LATER; kind++)
                excess[kind] = MAX(excess[kind], pace->most[kind] - MIN(pace->most[kind],
                                                                        pace_steady_cycles(pace)));
        }
        sum += excess[PASS_FIRST] + excess[PASS_SECOND];
    }
    return sum;
}

/* From the loop's entry to one of its exits. `all` is the sum of one pass more than it repeats. */
static const Poly *through_loop(const Summer *self, const Scope *scope, Measure measure,
                                const Poly *all, const Arrival *exit)
{
    Arena *arena = self->arena;
    const LoopCount *count = &self->request->loops[scope->loop];
    const Poly *last = measure == MEASURE_LOW ? count->least : count->most;
    if (measure == MEASURE_CODE_MISSES && count->code_lines > 0)
        return poly_constant(arena, count->code_lines);
    const Poly *shortfall =
        poly_subtract(arena, exit->costs.of[measure], scope->back.costs.of[measure]);
    shortfall = poly_substitute(arena, symbols_expand(self->symbols, arena, shortfall),
                                self->survey->loops[scope->loop].pass, last);
    if (poly_is_constant(shortfall))
        return poly_add(arena, all, shortfall);
    return guarded(self, measure,
                   poly_add(arena, symbols_expand(self->symbols, arena, all), shortfall));
}

static void walk(Summer *self, Scope *scope);

static void walk_loop(Summer *self, uint32_t index, Scope *outer)
{
    Arena *arena = self->arena;
    const CfgLoop *loop = &self->survey->cfg->loops[index];
    const LoopCount *count = &self->request->loops[index];
    const Arrival entry = self->arrivals[loop->header];
    Scope scope = { index, loop->header, loop->end, .exits = arena_array(arena, sizeof(Arrival)) };
    self->arrivals[loop->header] = start_at(self, loop->header);
    walk(self, &scope);
    if (scope.back.weight == 0)
        scope.back = start_at(self, loop->header);

    Costs all;
    for (Measure m = 0; m < MEASURE_COUNT; m++) {
        const Poly *pass = symbols_expand(self->symbols, arena, scope.back.costs.of[m]);
        pass = poly_offset(arena, pass, m == MEASURE_CODE_CONFLICTS ? count->code_conflicts : 0);
        const Poly *passes = poly_offset(arena, m == MEASURE_LOW ? count->least : count->most, 1);
        self->sums.passes[index].of[m] = pass;
        all.of[m] =
            guarded(self, m, poly_sum(arena, pass, self->survey->loops[index].pass, passes));
    }
    const double once[MEASURE_COUNT] = {
        [MEASURE_HIGH] = first_pass_cycles(self, index),
        [MEASURE_CODE_CONFLICTS] = -count->code_conflicts, /* They are cold misses then. */
        [MEASURE_DATA_MISSES] = self->request->traffic->entry_misses[index],
    };
    for (guint i = 0; i < scope.exits->len; i++) {
        const Arrival *exit = &g_array_index(scope.exits, Arrival, i);
        Arrival next = { .weight = entry.weight / scope.exits->len,
                         .loops = entry.loops + 1,
                         .to = exit->to };
        for (Measure m = 0; m < MEASURE_COUNT; m++)
            next.costs.of[m] = poly_add(arena, poly_offset(arena, entry.costs.of[m], once[m]),
                                        through_loop(self, &scope, m, all.of[m], exit));
        route(self, outer, next);
    }
}

static void walk(Summer *self, Scope *scope)
{
    const CfgFunction *cfg = self->survey->cfg;
    for (uint32_t b = scope->first; b < scope->end; b++) {
        const uint32_t inner = survey_inner_loop(cfg, scope->loop, b);
        const bool reached = self->arrivals[b].weight > 0 && self->survey->blocks[b].reached;
        if (reached && inner != CFG_NONE)
            walk_loop(self, inner, scope);
        else if (reached)
            leave_block(self, scope, b);
        b = inner != CFG_NONE ? cfg->loops[inner].end - 1 : b;
    }
}

Sums sums_of(Arena *arena, const SumRequest *request)
{
    const CfgFunction *cfg = request->survey->cfg;
    Summer self = {
        arena,
        request,
        request->survey,
        request->survey->evaluator->symbols,
        ARENA_NEW(arena, Arrival, cfg->block_count),
        { .passes = ARENA_NEW(arena, Costs, cfg->loop_count) },
    };
    Scope whole = { CFG_NONE, 0, cfg->block_count, .exits = arena_array(arena, sizeof(Arrival)) };
    route(&self, &whole, start_at(&self, 0));
    walk(&self, &whole);
    Arrival end = { 0 };
    for (guint i = 0; i < whole.exits->len; i++)
        merge(&self, &end, &g_array_index(whole.exits, Arrival, i));
    self.sums.returns = end.weight > 0;
    for (Measure m = 0; m < MEASURE_COUNT; m++)
        self.sums.whole.of[m] = symbols_expand(self.symbols, arena, end.costs.of[m]);
    return self.sums;
}
