/* Advice on arrays and loop nests. Each saving comes from counting the changed nest's misses. */
#include <inttypes.h>
#include <math.h>

#include "estimate/advice/finders.h"
#include "estimate/nest/changes.h"

enum { TRIAL_WORK = 1 << 17, MIN_MISSES = 8, MAX_ARRAYS = 3, MAX_LOOPS = 4 };
/* A change must spare this share of the misses, and a larger one this much more than a smaller. */
#define MIN_GAIN 0.05

typedef struct {
    double misses, cycles;
} Outcome;

typedef struct {
    const Advisor *advisor;
    const Nest *nest;
    const CacheSpec *cache;
    const MissCounts *counts; /* by access */
    Outcome before;
    double avoidable;
    unsigned loops_tried;
} Planner;

/* The best of several sizes of one change. */
typedef struct {
    uint32_t size; /* 0 if none is worth it */
    Outcome outcome;
} Choice;

static Outcome outcome_of(const Planner *self, const Nest *nest)
{
    g_autoptr(Arena) arena = arena_new();
    const NestMisses misses = nest_misses(arena, nest, self->cache, TRIAL_WORK);
    Outcome outcome = { misses.accesses ? miss_sum(&misses.total) : INFINITY, nest_cycles(nest) };
    for (size_t i = 0; misses.accesses && i < nest->access_count; i++)
        outcome.cycles += miss_sum(&misses.accesses[i]) * nest->accesses[i].miss_cycles;
    return outcome;
}

static void consider(const Planner *self, Choice *best, uint32_t size, Nest nest)
{
    const Outcome outcome = outcome_of(self, &nest);
    const double saved = self->before.cycles - outcome.cycles;
    const double so_far = best->size ? self->before.cycles - best->outcome.cycles : 0;
    if (outcome.misses < (1 - MIN_GAIN) * self->before.misses && saved > (1 + MIN_GAIN) * so_far)
        *best = (Choice){ size, outcome };
}

static void advise(const Planner *self, Advice advice, const Choice *choice, const char *cause)
{
    Arena *arena = self->advisor->arena;
    advice.analyzed = advice.of_nest = true;
    advice.evidence = arena_printf(
        arena, "%sthe data misses of a call of %s fall from %.0f to %.0f", cause,
        self->advisor->job->summary->result.name, self->before.misses, choice->outcome.misses);
    advisor_add(self->advisor, advice,
                poly_constant(arena, self->before.cycles - choice->outcome.cycles));
}

/* ---- Arrays ---- */

typedef struct {
    uint32_t array;
    double conflicts, most;
    uint32_t insn; /* of the access with the most */
} Suspect;

/* The longest step of an access to the array, which is the row of one that is indexed by hand. */
static uint32_t longest_stride(const Planner *self, const NestNode *node, uint32_t array)
{
    uint32_t longest = 0;
    for (uint32_t i = 0; i < node->count; i++) {
        const uint32_t inner = longest_stride(self, &node->body[i], array);
        longest = MAX(longest, inner);
    }
    if (!node->address || self->nest->accesses[node->access].array != array)
        return longest;
    for (size_t i = 0; i < node->address->count; i++)
        if (node->address->terms[i].symbols[0])
            longest = MAX(longest, (uint32_t)fmin(fabs(node->address->terms[i].factor), INT32_MAX));
    return longest;
}

static const char *conflict_text(const Planner *self, const Suspect *suspect)
{
    return arena_printf(self->advisor->arena, "%s has %.0f conflict misses; ",
                        self->nest->arrays[suspect->array].name, suspect->conflicts);
}

static void try_gap(const Planner *self, const Suspect *suspect)
{
    Arena *arena = self->advisor->arena;
    const uint32_t line = self->cache->line_bytes;
    Choice best = { 0 };
    for (uint32_t lines = 1; lines < self->cache->sets; lines *= 2)
        consider(self, &best, lines * line,
                 nest_with_gap(arena, self->nest, suspect->array, lines * line));
    if (best.size == 0)
        return;
    advise(self,
           (Advice){ "move-array", suspect->insn, .bytes = best.size,
                     .change = arena_printf(arena, "put %" PRIu32 " unused bytes before %s",
                                            best.size, self->nest->arrays[suspect->array].name) },
           &best, conflict_text(self, suspect));
}

static void try_longer_rows(const Planner *self, const Suspect *suspect)
{
    Arena *arena = self->advisor->arena;
    const NestArray *array = &self->nest->arrays[suspect->array];
    const uint32_t line = self->cache->line_bytes;
    const uint32_t row = array->row_bytes ? array->row_bytes
                                          : longest_stride(self, &self->nest->root, suspect->array);
    Choice best = { 0 };
    for (uint32_t bytes = line / 2; row >= 2 * line && row < array->bytes && bytes <= 2 * line;
         bytes *= 2)
        consider(self, &best, bytes,
                 nest_with_longer_rows(arena, self->nest, suspect->array, row, bytes));
    if (best.size == 0)
        return;
    advise(self,
           (Advice){ "pad-rows", suspect->insn, .bytes = best.size,
                     .change = arena_printf(
                         arena, "pad each %" PRIu32 "-byte row of %s by %" PRIu32 " bytes", row,
                         array->name, best.size) },
           &best, conflict_text(self, suspect));
}

static int compare_suspects(const void *a, const void *b)
{
    const double apart = ((const Suspect *)b)->conflicts - ((const Suspect *)a)->conflicts;
    return (apart > 0) - (apart < 0);
}

static void try_arrays(const Planner *self)
{
    const Nest *nest = self->nest;
    GArray *suspects = arena_array(self->advisor->arena, sizeof(Suspect));
    for (uint32_t a = 0; a < nest->array_count; a++) {
        Suspect suspect = { .array = a };
        for (size_t i = 0; i < nest->access_count; i++) {
            const double conflicts =
                nest->accesses[i].array == a ? self->counts[i].of[MISS_CONFLICT] : 0;
            suspect.insn = conflicts > suspect.most ? nest->accesses[i].insn : suspect.insn;
            suspect.most = fmax(suspect.most, conflicts);
            suspect.conflicts += conflicts;
        }
        if (nest->arrays[a].kind == ARRAY_FIXED && suspect.conflicts >= MIN_GAIN * self->avoidable)
            g_array_append_val(suspects, suspect);
    }
    g_array_sort(suspects, compare_suspects);
    for (guint i = 0; i < MIN(suspects->len, MAX_ARRAYS); i++) {
        try_gap(self, &g_array_index(suspects, Suspect, i));
        try_longer_rows(self, &g_array_index(suspects, Suspect, i));
    }
}

/* ---- Loops ---- */

static void gather(const NestNode *node, GPtrArray *accesses, unsigned depth, unsigned *deepest)
{
    *deepest = MAX(*deepest, depth);
    if (node->address)
        g_ptr_array_add(accesses, (gpointer)node);
    for (uint32_t i = 0; i < node->count; i++)
        gather(&node->body[i], accesses, depth + 1, deepest);
}

/* Whether a pass may read what another writes, as far as the addresses show. */
static bool passes_depend(const Planner *self, const GPtrArray *nodes)
{
    for (guint i = 0; i < nodes->len; i++) {
        const NestNode *store = g_ptr_array_index(nodes, i);
        const NestAccess *access = &self->nest->accesses[store->access];
        for (guint k = 0; access->store && k < nodes->len; k++) {
            const NestNode *other = g_ptr_array_index(nodes, k);
            const NestAccess *second = &self->nest->accesses[other->access];
            const Poly *apart = poly_subtract(self->advisor->arena, store->address, other->address);
            const bool both_fixed = poly_is_constant(store->address) && poly_is_constant(apart);
            if (second->array == access->array && !both_fixed &&
                (access->scattered || (!second->store && (!apart || apart->count > 0))))
                return true;
        }
    }
    return false;
}

static double avoidable_misses(const Planner *self, const GPtrArray *nodes)
{
    double sum = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const MissCounts *counts =
            &self->counts[((const NestNode *)g_ptr_array_index(nodes, i))->access];
        sum += counts->of[MISS_CAPACITY] + counts->of[MISS_CONFLICT];
    }
    return sum;
}

static void try_pair(const Planner *self, const NestNode *outer, const NestNode *inner)
{
    Arena *arena = self->advisor->arena;
    Choice swapped = { 0 };
    Choice tiled = { 0 };
    consider(self, &swapped, 1, nest_interchanged(arena, self->nest, outer));
    if (swapped.size) {
        Advice advice = advisor_at_loop(self->advisor, outer->function, outer->loop, "interchange");
        advice.change = outer->count > 1 ? "interchange this loop and the one in it, keeping their "
                                           "sums in memory"
                                         : "interchange this loop and the one in it";
        advise(self, advice, &swapped, "");
    }
    for (uint32_t tile = 64; tile >= 2; tile /= 2)
        if (tile < nest_passes(inner) && fmod(nest_passes(inner), tile) == 0)
            consider(self, &tiled, tile, nest_tiled(arena, self->nest, outer, tile));
    if (tiled.size) {
        Advice advice = advisor_at_loop(self->advisor, outer->function, outer->loop, "tile");
        advice.change = arena_printf(arena,
                                     "tile this nest: give its inner loop %" PRIu32 " passes at a "
                                     "time, from a new loop around both",
                                     tiled.size);
        advise(self, advice, &tiled, "");
    }
}

static void try_fusion(const Planner *self, const NestNode *first)
{
    Choice fused = { 0 };
    consider(self, &fused, 1, nest_fused(self->advisor->arena, self->nest, first));
    if (!fused.size)
        return;
    Advice advice = advisor_at_loop(self->advisor, first->function, first[1].loop, "fuse");
    advice.change = FUSION_CHANGE;
    advise(self, advice, &fused, "");
}

/* `next` is the node behind the loop, or NULL. */
static void try_loop(Planner *self, const NestNode *loop, const NestNode *next, unsigned depth)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    unsigned deepest = 0;
    gather(loop, nodes, depth, &deepest);
    const NestNode *inner = depth > 1 ? nest_sole_inner(loop) : NULL;
    if (inner && inner->function == loop->function && deepest <= NEST_MAX_DEPTH &&
        avoidable_misses(self, nodes) >= MIN_GAIN * self->avoidable &&
        !passes_depend(self, nodes) && self->loops_tried++ < MAX_LOOPS)
        try_pair(self, loop, inner);
    if (next && !next->address && next->function == loop->function &&
        loop->function == self->advisor->job->survey.cfg && next->loop != loop->loop &&
        poly_is_constant(loop->repeats) && poly_equal(loop->repeats, next->repeats)) {
        gather(next, nodes, depth, &deepest);
        if (avoidable_misses(self, nodes) >= MIN_GAIN * self->avoidable &&
            !passes_depend(self, nodes) && self->loops_tried++ < MAX_LOOPS)
            try_fusion(self, loop);
    }
    for (uint32_t i = 0; i < loop->count; i++)
        if (!loop->body[i].address)
            try_loop(self, &loop->body[i], i + 1 < loop->count ? &loop->body[i + 1] : NULL,
                     depth + 1);
}

void find_in_layout(const Advisor *advisor)
{
    const Job *job = advisor->job;
    const MissCounts *total = &job->misses.total;
    Planner self = { advisor, job->unfolded.nest, target_cache(advisor->target, PORT_DATA, 0),
                     job->misses.accesses,
                     .avoidable = total->of[MISS_CAPACITY] + total->of[MISS_CONFLICT] };
    if (!self.cache || self.avoidable < fmax(MIN_MISSES, MIN_GAIN * miss_sum(total)))
        return;
    self.before = outcome_of(&self, self.nest);
    try_arrays(&self);
    try_loop(&self, &self.nest->root, NULL, 1);
}
