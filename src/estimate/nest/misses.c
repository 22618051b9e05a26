#include "estimate/nest/misses.h"

#include <math.h>

#include "core/cache.h"
#include "estimate/nest/footprint.h"

/* A window first runs uncounted, to warm the cache. Pilots, each of which may fill the cache
 * several times, show how long that must be. */
enum { PILOTS = 3, PILOT_FILLS = 6 };
enum { MIN_WINDOWS = 12, MIN_WINDOW = 256, COUNTED_PER_WARMING = 2 };
#define TOLERATED_SHARE 0.005 /* of the misses */
#define GOLDEN_RATIO 1.6180339887498949

typedef struct {
    GHashTable *last_uses; /* by line */
    double hits[32];       /* by the bits of the time since the line's last use */
    uint64_t fills, fill_limit;
} Pilot;

/* A node, with what it takes to find a place in it. Sizes count accesses. */
typedef struct Plan Plan;
struct Plan {
    const NestNode *node;
    const Poly *size;
    const Poly *before; /* of a loop: the size of the passes before the one that its symbol names */
    Plan *body;
};

typedef struct {
    Arena *arena;
    const Nest *nest;
    Cache *cache;
    IdealCache *ideal;
    double passes[NEST_MAX_DEPTH + 1];
    MissCounts *seen; /* by access, in the windows */
    double *runs;     /* by access, in all */
    double *weights;  /* by access: the runs that each in a window stands for */
    uint32_t noise;
    uint64_t work;

    /* Of the window in hand. */
    double skip;
    int64_t warming, left, idle_passes;
    Pilot *pilot; /* or NULL */
} Counter;

/* ---- Closed forms ---- */

static Plan plan_of(Arena *arena, const NestNode *node, SymbolId depth)
{
    Plan plan = { node, poly_constant(arena, node->address != NULL), poly_constant(arena, 0),
                  ARENA_NEW(arena, Plan, node->count) };
    for (uint32_t i = 0; i < node->count; i++) {
        plan.body[i] = plan_of(arena, &node->body[i], depth + 1);
        plan.size = poly_add(arena, plan.size, nest_sum(arena, node, depth, i, plan.body[i].size));
        plan.before = poly_add(arena, plan.before, plan.body[i].size);
    }
    plan.before = poly_sum(arena, plan.before, depth, poly_symbol(arena, depth));
    plan.size = plan.before ? plan.size : NULL;
    return plan;
}

typedef struct Enclosing Enclosing;
struct Enclosing {
    const NestNode *loop;
    uint32_t index;
    const Enclosing *outer;
};

static void count_runs(const Counter *self, const NestNode *node, SymbolId depth,
                       const Enclosing *enclosing)
{
    for (uint32_t i = 0; i < node->count; i++)
        count_runs(self, &node->body[i], depth + 1, &(Enclosing){ node, i, enclosing });
    if (!node->address)
        return;
    const Poly *runs = poly_constant(self->arena, 1);
    for (; enclosing; enclosing = enclosing->outer)
        runs = nest_sum(self->arena, enclosing->loop, --depth, enclosing->index, runs);
    self->runs[node->access] = fmax(poly_constant_part(runs), 0);
}

/* ---- Windows ---- */

static uint32_t next_noise(Counter *self)
{
    self->noise = self->noise * 1664525 + 1013904223;
    return self->noise;
}

static void note_for_pilot(Counter *self, uint32_t line, bool hit, bool filled)
{
    Pilot *pilot = self->pilot;
    const guint last =
        GPOINTER_TO_UINT(g_hash_table_lookup(pilot->last_uses, GUINT_TO_POINTER(line)));
    g_hash_table_insert(pilot->last_uses, GUINT_TO_POINTER(line), GUINT_TO_POINTER(self->work));
    if (hit && last > 0)
        pilot->hits[g_bit_storage(self->work - last)]++;
    pilot->fills += filled;
    self->left = pilot->fills < pilot->fill_limit ? self->left : 0;
}

static void touch(Counter *self, const NestNode *node)
{
    const NestAccess *access = &self->nest->accesses[node->access];
    const NestArray *array = &self->nest->arrays[access->array];
    const uint32_t address =
        access->scattered
            ? array->address + (uint32_t)((uint64_t)next_noise(self) * array->bytes >> 32)
            : nest_address(node->address, self->passes);
    const uint32_t line = address >> self->cache->line_shift;
    const bool allocates = !access->store || self->cache->spec->write_allocate;
    const MissKind kind = ideal_access(self->ideal, line, allocates);
    const bool filled =
        cache_access(self->cache, access->store ? CACHE_WRITE : CACHE_READ, address).filled;
    self->work++;
    self->left--;
    if (self->pilot && allocates)
        note_for_pilot(self, line, !filled || kind == MISS_CONFLICT, filled);
    if (self->warming-- > 0)
        return;
    self->seen[node->access].runs++;
    self->seen[node->access].of[kind] += filled;
}

/* The last pass that starts within the accesses to be skipped, which then count from its start. */
static int64_t find_pass(Counter *self, const Plan *plan, SymbolId depth, int64_t last)
{
    int64_t first = 0;
    while (first < last) {
        const int64_t middle = last - (last - first) / 2;
        self->passes[depth] = (double)middle;
        if (nest_evaluate(plan->before, self->passes) <= self->skip + 0.5)
            first = middle;
        else
            last = middle - 1;
    }
    self->passes[depth] = (double)first;
    self->skip -= round(nest_evaluate(plan->before, self->passes));
    return first;
}

static void run(Counter *self, const Plan *plan, SymbolId depth)
{
    const NestNode *node = plan->node;
    if (self->skip > 0) {
        const double size = fmax(round(nest_evaluate(plan->size, self->passes)), 0);
        if (size <= self->skip) {
            self->skip -= size;
            return;
        }
    }
    if (node->address) {
        touch(self, node);
        return;
    }
    const double repeats = floor(nest_evaluate(node->repeats, self->passes) + 1e-6);
    const int64_t last = (int64_t)CLAMP(repeats, -1, 0x1p53);
    for (int64_t pass = self->skip > 0 ? find_pass(self, plan, depth, last) : 0;
         pass <= last && self->left > 0; pass++) {
        const uint64_t work = self->work;
        self->passes[depth] = (double)pass;
        for (uint32_t i = 0; i < (pass < last ? node->count : node->tested) && self->left > 0; i++)
            run(self, &plan->body[i], depth + 1);
        if (self->work == work && self->idle_passes-- <= 0)
            self->left = 0;
    }
}

static void run_window(Counter *self, const Plan *plan, double first, double warming, double length)
{
    self->skip = floor(first);
    self->warming = (int64_t)warming;
    self->left = self->idle_passes = (int64_t)(warming + length);
    run(self, plan, 2);
}

static void forget(const Counter *self)
{
    cache_invalidate_all(self->cache);
    ideal_invalidate_all(self->ideal);
}

/* The shortest warming after which next to no hit is taken for a miss. */
static double needed_warming(const Pilot *pilot)
{
    double tolerated = TOLERATED_SHARE * (double)pilot->fills;
    unsigned bits = G_N_ELEMENTS(pilot->hits) - 1;
    for (; bits > 0 && pilot->hits[bits] <= tolerated; bits--)
        tolerated -= pilot->hits[bits];
    return ldexp(1, (int)bits);
}

static Pilot run_pilots(Counter *self, const Plan *plan, double size, double length)
{
    const CacheSpec *spec = self->cache->spec;
    g_autoptr(GHashTable) last_uses = g_hash_table_new(NULL, NULL);
    Pilot pilot = { last_uses, .fills = 0 };
    self->pilot = &pilot;
    for (int i = 0; i < PILOTS; i++) {
        pilot.fill_limit = pilot.fills + (uint64_t)PILOT_FILLS * spec->sets * spec->ways;
        g_hash_table_remove_all(last_uses);
        forget(self);
        run_window(self, plan, (size - length) * (2 * i + 1) / (2 * PILOTS), length, 0);
    }
    self->pilot = NULL;
    return pilot;
}

/* The windows' places follow the golden ratio, which spreads them evenly over the passes of every
 * loop in the nest at once. */
static void sample(Counter *self, const Plan *plan, double size, double work)
{
    const CacheSpec *spec = self->cache->spec;
    const double start = (double)self->work;
    const double longest = floor(work / (MIN_WINDOWS * (1 + COUNTED_PER_WARMING)));
    const Pilot pilot = run_pilots(self, plan, size, longest);
    const double spent = (double)self->work - start;
    double warming = needed_warming(&pilot);
    /* Other policies evict lines in use too, but only once the sets are full. */
    if (spec->policy != POLICY_LRU && spec->ways > 1)
        warming = fmax(warming, 2 * spent * spec->sets * spec->ways / (double)(pilot.fills + 1));
    warming = floor(fmin(warming, longest));
    const double length = fmax(COUNTED_PER_WARMING * warming, fmin(MIN_WINDOW, longest));
    const uint32_t windows = (uint32_t)((work - spent) / (warming + length));
    for (uint32_t i = 0; i < windows; i++) {
        const double first = floor(fmod((i + 0.5) * GOLDEN_RATIO, 1) * (size - length));
        forget(self);
        run_window(self, plan, fmax(first - warming, 0), fmin(first, warming), length);
    }
}

/* The work for each of the root's nodes, such that those which need less leave it to the others. */
static double work_for_each(const Counter *self, const Plan *root, double max_work)
{
    double each = max_work;
    for (;;) {
        double sum = 0;
        for (uint32_t i = 0; i < root->node->count; i++)
            sum += CLAMP(nest_evaluate(root->body[i].size, self->passes), 0, each);
        if (sum <= max_work || each <= MIN_WINDOW)
            return each;
        each *= 0.9;
    }
}

/* ---- From the windows to the whole ---- */

/* A window cannot tell a line's first use from one that follows a use outside it. The
 * footprint can, and an excess over that within the sample's error is dropped. */
static void settle_cold(const Counter *self, size_t array, double lines, bool all_fits)
{
    const Nest *nest = self->nest;
    const bool allocates = self->cache->spec->write_allocate;
    double unseen = 0;
    double variance = 0;
    MissCounts *first = NULL;
    for (size_t i = 0; i < nest->access_count; i++) {
        if (nest->accesses[i].array != array || (nest->accesses[i].store && !allocates))
            continue;
        unseen += self->seen[i].of[MISS_COMPULSORY];
        variance += self->seen[i].of[MISS_COMPULSORY] * fmax(self->weights[i] - 1, 0);
        first = first ? first : &self->seen[i];
    }
    const bool all_cold = all_fits || unseen - lines < 2 * sqrt(variance);
    for (size_t i = 0; unseen > 0 && i < nest->access_count; i++) {
        double *of = self->seen[i].of;
        if (nest->accesses[i].array != array)
            continue;
        const double cold = of[MISS_COMPULSORY] * lines / unseen;
        of[MISS_CAPACITY] += all_cold ? 0 : fmax(of[MISS_COMPULSORY] - cold, 0);
        of[MISS_COMPULSORY] = cold;
    }
    if (unseen == 0 && first)
        first->of[MISS_COMPULSORY] = lines;
}

static void extrapolate(const Counter *self)
{
    const Nest *nest = self->nest;
    const CacheSpec *spec = self->cache->spec;
    count_runs(self, &nest->root, 1, NULL);
    for (size_t i = 0; i < nest->access_count; i++) {
        MissCounts *seen = &self->seen[i];
        self->weights[i] = seen->runs > 0 ? self->runs[i] / seen->runs : 0;
        for (MissKind kind = 0; kind < MISS_KIND_COUNT; kind++)
            seen->of[kind] *= self->weights[i];
        seen->runs = self->runs[i];
    }
    const double *lines = footprint_lines(self->arena, nest, spec, self->runs);
    double all_lines = 0;
    for (size_t i = 0; i < nest->array_count; i++)
        all_lines += lines[i];
    for (size_t i = 0; i < nest->array_count; i++)
        settle_cold(self, i, lines[i], all_lines <= (double)spec->sets * spec->ways);
}

NestMisses nest_misses(Arena *arena, const Nest *nest, const CacheSpec *cache, uint32_t max_work)
{
    g_autoptr(Arena) scratch = arena_new();
    const Plan root = plan_of(scratch, &nest->root, 1);
    if (!root.size || poly_constant_part(root.size) > 0x1p53)
        return (NestMisses){ 0 };
    Counter self = {
        .arena = scratch,
        .nest = nest,
        .cache = cache_new(scratch, cache, 1),
        .ideal = ideal_new(scratch, cache->sets * cache->ways),
        .seen = ARENA_NEW(arena, MissCounts, nest->access_count),
        .weights = ARENA_NEW(scratch, double, nest->access_count),
        .runs = ARENA_NEW(scratch, double, nest->access_count),
    };
    NestMisses misses = { .accesses = self.seen };
    const double work = work_for_each(&self, &root, max_work);
    for (const Plan *plan = root.body; plan < root.body + nest->root.count; plan++) {
        const double size = nest_evaluate(plan->size, self.passes);
        misses.sampled |= size > work;
        if (size > work)
            sample(&self, plan, size, work);
        else
            run_window(&self, plan, 0, 0, work);
    }
    if (misses.sampled)
        extrapolate(&self);
    for (size_t i = 0; i < nest->access_count; i++)
        miss_add(&misses.total, &self.seen[i]);
    misses.work = self.work;
    return misses;
}
