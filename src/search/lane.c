#include "search/lane.h"

#include "search/mutate.h"

enum {
    MIN_RUNS = 4,
    MAX_FINDS = 24,
    CROSSING_ODDS = 16,
    DOWNHILL_ODDS = 24,
    DOWNHILL_SHARE = 200, /* a step down is at most this part of the best */
};

void candidate_set(Candidate *candidate, const GByteArray *genome, uint64_t cycles)
{
    candidate->cycles = cycles;
    if (!candidate->genome)
        candidate->genome = g_byte_array_sized_new(1);
    if (genome != candidate->genome)
        g_byte_array_append(g_byte_array_set_size(candidate->genome, 0), genome->data, genome->len);
}

void candidate_clear(Candidate *candidate)
{
    if (candidate->genome)
        g_byte_array_unref(candidate->genome);
    *candidate = (Candidate){ 0 };
}

bool field_is_met(const Field *field, Goal goal, uint64_t cycles)
{
    const BoundResult *bound = field->bound;
    return bound->bounded && (goal == GOAL_SLOWEST ? cycles >= bound->wcet : cycles <= bound->bcet);
}

static void stop(gpointer object)
{
    Lane *lane = object;
    candidate_clear(&lane->best);
    candidate_clear(&lane->suspect);
    candidate_clear(&lane->current);
    g_ptr_array_unref(lane->finds);
    g_rand_free(lane->random);
    arena_free(lane->arena);
}

void lane_start(Lane *lane, Arena *arena, const uint32_t *seeds, size_t seed_count)
{
    *lane = (Lane){ .finds = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref),
                    .arena = arena_new(),
                    .random = g_rand_new_with_seed_array(seeds, (guint)seed_count) };
    arena_adopt(arena, lane, stop);
}

static bool one_in(const Lane *lane, uint32_t odds)
{
    return g_rand_int(lane->random) % odds == 0;
}

static const GByteArray *any_of(const Lane *lane, const GPtrArray *genomes,
                                const GByteArray *otherwise)
{
    return genomes->len ? g_ptr_array_index(genomes, g_rand_int(lane->random) % genomes->len)
                        : otherwise;
}

static void add_find(Lane *lane, const GByteArray *genome)
{
    Candidate copy = { 0 };
    candidate_set(&copy, genome, 0);
    if (lane->finds->len == MAX_FINDS)
        g_ptr_array_remove_index(lane->finds, MAX_FINDS / 3);
    g_ptr_array_add(lane->finds, copy.genome);
}

static bool is_fit(Lane *lane, Field *field, GByteArray *genome)
{
    if (!lane->vetter)
        lane->vetter =
            vetter_new(lane->arena, field->config, field->space, field->bound, &field->lock);
    const Vetted vetted =
        vetter_run(lane->vetter, genome, field->starts[lane->job.goal], field->max_cycles, false);
    lane->work += vetted.work;
    if (vetted.kind == VET_EXCLUDED && !lane->suspect.genome)
        candidate_set(&lane->suspect, genome, 0);
    return vetted.kind == VET_GOOD || vetted.kind == VET_VIOLATES;
}

/* Runs it, and keeps it if it is the job's best. An unfit one comes back as lost. */
static Probed try_genome(Lane *lane, Field *field, GByteArray *genome)
{
    const Goal goal = lane->job.goal;
    const bool cuts_short = goal == GOAL_FASTEST && lane->best.genome;
    Probed run =
        probe_run(lane->probe, genome->data, field->hardware[goal],
                  cuts_short ? MIN(2 * lane->best.cycles, field->max_cycles) : field->max_cycles);
    lane->runs++;
    lane->work += run.work;
    if (field->bound->bounded && run.cycles > field->bound->wcet) {
        if (run.end != PROBE_LOST && !lane->suspect.genome)
            candidate_set(&lane->suspect, genome, 0);
        run.end = PROBE_LOST;
    }
    if (run.end != PROBE_RETURNED || !goal_prefers(goal, run.cycles, &lane->best))
        return run;
    if (field->careful && goal_prefers(goal, run.cycles, &field->champions[goal]) &&
        !is_fit(lane, field, genome))
        run.end = PROBE_LOST;
    else
        candidate_set(&lane->best, genome, run.cycles);
    return run;
}

static bool goes_on(const Lane *lane, const Field *field)
{
    return (lane->work < lane->job.work || lane->runs < MIN_RUNS) && !*field->interrupted &&
           !(lane->best.genome && field_is_met(field, lane->job.goal, lane->best.cycles));
}

static void vary(Lane *lane, const Field *field, const GByteArray *parent, Candidate *child)
{
    candidate_set(child, parent, 0);
    if (one_in(lane, CROSSING_ODDS))
        mutate_cross(field->space, lane->random, child->genome->data,
                     any_of(lane, field->pool, parent)->data);
    else
        mutate(field->space, lane->random, child->genome->data);
}

static const GByteArray *champion(const Lane *lane, const Field *field)
{
    const GByteArray *genome = field->champions[lane->job.goal].genome;
    return genome ? genome : field->space->base;
}

static void choose_start(Lane *lane, const Field *field)
{
    const Goal goal = lane->job.goal;
    Candidate *current = &lane->current;
    const bool has_own = current->genome && lane->current_goal == goal;
    lane->current_goal = goal;
    if (lane->job.role == ROLE_CLIMB) {
        /* One that is as good has drifted further, and is kept. */
        if (!has_own || current->cycles != field->champions[goal].cycles)
            candidate_set(current, champion(lane, field), 0);
    } else if (!has_own || !lane->gained) {
        candidate_set(current, any_of(lane, field->pool, champion(lane, field)), 0);
        if (one_in(lane, 3))
            mutate_fill(field->space, lane->random, current->genome->data,
                        (Fill)(g_rand_int(lane->random) % FILL_COUNT));
    }
    space_extend(field->space, current->genome);
}

static void climb(Lane *lane, Field *field)
{
    const Goal goal = lane->job.goal;
    Candidate *current = &lane->current;
    Candidate child = { 0 };
    choose_start(lane, field);
    try_genome(lane, field, current->genome);
    const Candidate first = lane->best;
    current->cycles = first.cycles;
    while (goes_on(lane, field)) {
        const bool was_lost = !lane->best.genome;
        vary(lane, field, current->genome, &child);
        const Probed run = try_genome(lane, field, child.genome);
        if (run.end != PROBE_RETURNED)
            continue;
        const uint64_t best = lane->best.cycles;
        const uint64_t behind = MAX(best, run.cycles) - MIN(best, run.cycles);
        if (was_lost || run.cycles == current->cycles || goal_prefers(goal, run.cycles, current) ||
            (lane->job.role == ROLE_ROAM && behind <= best / DOWNHILL_SHARE + 2 &&
             one_in(lane, DOWNHILL_ODDS)))
            candidate_set(current, child.genome, run.cycles);
    }
    lane->gained = lane->best.genome && goal_prefers(goal, lane->best.cycles, &first);
    if (lane->best.genome && lane->best.cycles != current->cycles)
        candidate_set(current, lane->best.genome, lane->best.cycles);
    candidate_clear(&child);
}

static bool sets_record(uint32_t *records, const Probed *run)
{
    bool sets = false;
    for (size_t i = 0; i < run->slot_count; i++) {
        const uint16_t slot = run->slots[i];
        sets |= run->counts[slot] > records[slot];
        records[slot] = MAX(records[slot], run->counts[slot]);
    }
    return sets;
}

/* Varies the holders of branch records (as PerfFuzz does: Lemieux et al., 2018), and the genome
 * whose counts are most like the worst path's. */
static void explore(Lane *lane, Field *field)
{
    g_autofree uint32_t *records = g_memdup2(field->records, sizeof field->records);
    Candidate child = { 0 };
    Candidate likest = { 0 };
    double most_like = 0;
    candidate_set(&likest, champion(lane, field), 0);
    candidate_set(&child, likest.genome, 0);
    do {
        const Probed run = try_genome(lane, field, child.genome);
        if (run.end == PROBE_RETURNED && sets_record(records, &run))
            add_find(lane, child.genome);
        const double likeness = field->guide ? path_guide_likeness(field->guide, &run) : 0;
        if (run.end == PROBE_RETURNED && likeness >= most_like) {
            most_like = likeness;
            candidate_set(&likest, child.genome, 0);
        }
        const GByteArray *parent = likest.genome;
        if (!one_in(lane, 3))
            parent = any_of(lane, one_in(lane, 2) && lane->finds->len ? lane->finds : field->pool,
                            parent);
        vary(lane, field, parent, &child);
    } while (goes_on(lane, field));
    candidate_clear(&child);
    candidate_clear(&likest);
}

static void solve(Lane *lane, Field *field)
{
    Candidate *current = &lane->current;
    candidate_set(current, champion(lane, field), 0);
    const TrailEffort effort =
        steer(field->space, field->bound, probe_sim(lane->probe), lane->job.style, lane->random,
              lane->job.work, current->genome->data);
    lane->work += effort.work;
    lane->questions += effort.questions;
    current->cycles = try_genome(lane, field, current->genome).cycles;
    add_find(lane, current->genome);
    lane->current_goal = GOAL_SLOWEST;
    lane->gained = true;
}

void lane_run(Lane *lane, Field *field)
{
    candidate_clear(&lane->best);
    candidate_clear(&lane->suspect);
    g_ptr_array_set_size(lane->finds, 0);
    lane->runs = lane->work = lane->questions = 0;
    if (lane->job.work == 0)
        return;
    if (!lane->probe)
        lane->probe = probe_new(lane->arena, field->config, field->space);
    probe_count_branches(lane->probe, lane->job.role == ROLE_EXPLORE);
    if (lane->job.role == ROLE_EXPLORE)
        explore(lane, field);
    else if (lane->job.role == ROLE_STEER)
        solve(lane, field);
    else
        climb(lane, field);
}
