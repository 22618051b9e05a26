#include "search/search.h"

#include <inttypes.h>

#include "image/source.h"
#include "search/lane.h"
#include "search/mutate.h"

enum {
    LANES_PER_BUDGET = 16, /* for the default one */
    MAX_LANES = 256,
    FIRST_JOB_WORK = 1 << 17,
    MAX_JOB_DOUBLINGS = 4,
    SEEDING_PASSES = 3,
    MAX_EXCLUSIONS = 10,
    MAX_POOL_RUNS = 48,
    MAX_POOL_CYCLES = 1 << 20, /* of the runs that are checked only for the code they cover */
    MAX_SITES = 8,
    MAX_AIMED_POINTERS = 32,
    RANDOM_STARTS = 8,
    FIRST_UNBOUNDED_CYCLES = 1 << 15, /* with no bound, a run is at first given up after these */

    /* Parts of the budget. */
    SEEDING_SHARE = 4,
    STEERING_SHARE = 16, /* for one path */
    SOLVER_SHARE = 3,    /* for all */
    FIRST_RUN_SHARE = 32,
    RUN_SHARE = 256,
};

/* A goal is given up once this part of the budget, and as much as it took to come so far, has
 * brought no gain. */
static const uint64_t stall_shares[GOAL_COUNT] = { 6, 48 };

typedef struct {
    Arena *arena, *scratch;
    const SearchOptions *options;
    ValidatedEntry *entry;
    SearchResult result;
    SimConfig config;
    Field field;

    Probe *probe;
    Vetter *vetter;
    Replayer *replayer; /* into the entry */
    Arena *rehearsals[GOAL_COUNT];
    GByteArray *holders[PROBE_SLOTS]; /* of the field's records */
    GArray *exclusions;
    Lane *lanes;
    uint32_t lane_count;
    gint next_lane;

    uint64_t solver_work;
    uint64_t spent[GOAL_COUNT], gained_at[GOAL_COUNT]; /* work, the solver's apart */
    bool sensitive, violated;
} Search;

const char *search_end_name(SearchEnd end)
{
    static const char *const names[] = { "exact",    "insensitive", "stalled", "spent",
                                         "violated", "interrupted", "merged" };
    return names[end];
}

/* ---- Weighing what the lanes bring ---- */

/* For a run that is checked: far enough to see a bound broken. */
static uint64_t vetting_limit(const Search *search)
{
    const BoundResult *bound = search->entry->bound;
    const uint64_t most = MAX(search->field.max_cycles, search->result.budget / SEEDING_SHARE);
    return bound->bounded ? MIN(count_mul(bound->wcet + 1, 2), count_mul(most, 2))
                          : count_mul(search->field.max_cycles, 2);
}

static const CallInput *keep_input(const Search *search, const GByteArray *genome,
                                   CacheStart caches)
{
    g_autoptr(Arena) arena = arena_new();
    const InputSpace *space = search->field.space;
    const CallInput input = genome_input(arena, space, genome, caches);
    return stage_settle(search->arena, probe_sim(search->probe), space->stage, &input);
}

static RunLabel record(const Search *search, const GByteArray *genome, CacheStart caches)
{
    const RunLabel label = { .source = RUN_SEARCH,
                             .input = keep_input(search, genome, caches),
                             .start = caches };
    replayer_run(search->replayer, search->field.space->stage, label, vetting_limit(search));
    return label;
}

static void note_exclusion(Search *search, const GByteArray *genome, Breach breach)
{
    for (guint i = 0; i < search->exclusions->len; i++)
        if (g_array_index(search->exclusions, SearchExclusion, i).breach.fact == breach.fact)
            return;
    if (search->exclusions->len == MAX_EXCLUSIONS)
        return;
    breach.text = arena_strdup(search->arena, breach.text);
    const SearchExclusion exclusion = { breach, keep_input(search, genome,
                                                           search->field.starts[GOAL_SLOWEST]) };
    g_array_append_val(search->exclusions, exclusion);
}

static Vetted vet(Search *search, GByteArray *genome, Goal goal)
{
    Field *field = &search->field;
    space_extend(field->space, genome);
    const Vetted vetted =
        vetter_run(search->vetter, genome, field->starts[goal], vetting_limit(search), true);
    search->result.work += vetted.work;
    search->sensitive |= vetted.sensitive;
    if (vetted.kind == VET_EXCLUDED)
        note_exclusion(search, genome, vetted.breach);
    if (vetted.kind == VET_VIOLATES && !search->violated)
        record(search, genome, field->starts[goal]);
    search->violated |= vetted.kind == VET_VIOLATES;
    return vetted;
}

static void rehearse(Search *search, Goal goal)
{
    Field *field = &search->field;
    arena_free(search->rehearsals[goal]);
    Arena *arena = search->rehearsals[goal] = arena_new();
    const CallInput input =
        genome_input(arena, field->space, field->champions[goal].genome, field->starts[goal]);
    field->hardware[goal] =
        cache_start_of(arena, field->config, field->space->stage, &input, field->max_cycles);
}

/* `cycles` are what a probe took it to need. */
static void offer(Search *search, Goal goal, GByteArray *genome, uint64_t cycles)
{
    Field *field = &search->field;
    if (!goal_prefers(goal, cycles, &field->champions[goal]))
        return;
    const Vetted vetted = vet(search, genome, goal);
    field->careful |= vetted.kind == VET_EXCLUDED || vetted.kind == VET_UNFIT;
    if (vetted.kind != VET_GOOD || !goal_prefers(goal, vetted.cycles, &field->champions[goal]))
        return;
    candidate_set(&field->champions[goal], genome, vetted.cycles);
    search->gained_at[goal] = search->spent[goal];
    if (goal == GOAL_SLOWEST && vetted.cycles > field->max_cycles / 4)
        field->max_cycles = MIN(count_mul(vetted.cycles, 4),
                                field->bound->bounded ? field->bound->wcet : COUNT_UNBOUNDED);
    rehearse(search, goal);
}

/* Gives it the branch records that it breaks. What it reaches first may read further inputs. */
static Probed admit(Search *search, GByteArray *genome)
{
    Field *field = &search->field;
    space_extend(field->space, genome);
    const Probed run =
        probe_run(search->probe, genome->data, field->hardware[GOAL_SLOWEST], field->max_cycles);
    search->result.runs++;
    search->result.work += run.work;
    bool is_new = false;
    Candidate copy = { 0 };
    for (size_t i = 0; run.end == PROBE_RETURNED && i < run.slot_count; i++) {
        const uint16_t slot = run.slots[i];
        if (run.counts[slot] <= field->records[slot])
            continue;
        is_new |= field->records[slot] == 0;
        field->records[slot] = run.counts[slot];
        if (!copy.genome)
            candidate_set(&copy, genome, 0);
        if (search->holders[slot])
            g_byte_array_unref(search->holders[slot]);
        search->holders[slot] = g_byte_array_ref(copy.genome);
    }
    candidate_clear(&copy);
    if (is_new)
        search->sensitive |=
            vetter_trace(search->vetter, genome, field->max_cycles, true, &search->result.work)
                .sensitive;
    return run;
}

/* Makes the field ready for a round. */
static void settle(Search *search)
{
    Field *field = &search->field;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    g_ptr_array_set_size(field->pool, 0);
    for (size_t slot = 0; slot < PROBE_SLOTS; slot++) {
        if (search->holders[slot] && g_hash_table_add(listed, search->holders[slot])) {
            space_extend(field->space, search->holders[slot]);
            g_ptr_array_add(field->pool, search->holders[slot]);
        }
    }
    for (Goal goal = 0; goal < GOAL_COUNT; goal++)
        if (field->champions[goal].genome)
            space_extend(field->space, field->champions[goal].genome);
    search->result.slowest = field->champions[GOAL_SLOWEST].cycles;
}

/* ---- Rounds ---- */

static bool is_met(const Search *search, Goal goal)
{
    const Candidate *champion = &search->field.champions[goal];
    return champion->genome && field_is_met(&search->field, goal, champion->cycles);
}

static bool is_open(const Search *search, Goal goal)
{
    const uint64_t idle = search->spent[goal] - search->gained_at[goal];
    const bool stalled =
        idle > search->result.budget / stall_shares[goal] && idle > search->gained_at[goal];
    return !is_met(search, goal) &&
           (!stalled || (search->options->patient && goal == GOAL_SLOWEST));
}

static bool goes_on(const Search *search)
{
    return search->result.work < search->result.budget && !search->violated &&
           !*search->options->interrupted &&
           (is_open(search, GOAL_SLOWEST) || is_open(search, GOAL_FASTEST));
}

static bool holds_pointer(const DataType *type)
{
    bool holds =
        type->kind == TYPE_POINTER || (type->kind == TYPE_ARRAY && holds_pointer(type->element));
    for (uint32_t i = 0; type->kind == TYPE_STRUCT && i < type->count; i++)
        holds |= holds_pointer(type->members[i].type);
    return holds;
}

/* A pointer may lead to a pool of nodes, which no run would otherwise show to be an input. */
static void seed_pointers(Search *search)
{
    const InputSpace *space = search->field.space;
    size_t count = 0;
    const ImageGlobal *globals = image_globals(space->image, &count);
    Candidate aimed = { 0 };
    uint32_t tried = 0;
    for (guint index = 0, series_count = space->series->len; index < series_count; index++) {
        const uint32_t cell = g_array_index(space_series(space, index)->cells, uint32_t, 0);
        for (size_t i = 0; i < count && space_cell(space, cell)->kind == CELL_POINTER &&
                           tried < MAX_AIMED_POINTERS &&
                           search->result.work < search->result.budget / SEEDING_SHARE;
             i++) {
            if (globals[i].type->kind == TYPE_POINTER || !holds_pointer(globals[i].type))
                continue;
            tried++;
            candidate_set(&aimed, space->base, 0);
            cell_set(space_cell(space, cell), aimed.genome->data, globals[i].address);
            vetter_trace(search->vetter, aimed.genome, search->field.max_cycles, true,
                         &search->result.work);
        }
    }
    candidate_clear(&aimed);
}

/* With no bound, only a run can tell a long call from one that never ends. */
static void allow_for_first_run(Search *search)
{
    Field *field = &search->field;
    const Probed run = probe_run(search->probe, field->space->base->data, NULL,
                                 search->result.budget / FIRST_RUN_SHARE);
    search->result.work += run.work;
    const uint64_t known =
        MAX(run.end == PROBE_RETURNED ? run.cycles : 0, search->entry->observed.max);
    field->max_cycles = MAX(FIRST_UNBOUNDED_CYCLES, count_mul(known, 4));
}

/* What the stage holds, and then plain patterns, until they lead to no further input. */
static void seed(Search *search)
{
    Field *field = &search->field;
    const InputSpace *space = field->space;
    g_autoptr(GRand) random = g_rand_new_with_seed(search->options->seed);
    Candidate first = { 0 };
    if (!field->bound->bounded)
        allow_for_first_run(search);
    for (int pass = 0; pass < SEEDING_PASSES; pass++) { /* for pointers that lead to pointers */
        candidate_set(&first, space->base, 0);
        if (!vetter_trace(search->vetter, first.genome, vetting_limit(search), true,
                          &search->result.work)
                 .stray)
            break;
    }
    candidate_set(&first, space->base, 0);
    for (Goal goal = 0; goal < GOAL_COUNT; goal++)
        offer(search, goal, first.genome, 0);
    const uint64_t plain_cycles = admit(search, first.genome).cycles;
    for (guint pass = 0, known = 0; pass < SEEDING_PASSES && space->cells->len > known; pass++) {
        known = space->cells->len;
        for (Fill fill = 0; fill < FILL_COUNT && goes_on(search) &&
                            search->result.work < search->result.budget / SEEDING_SHARE;
             fill++) {
            candidate_set(&first, space->base, 0);
            mutate_fill(space, random, first.genome->data, fill);
            const Probed run = admit(search, first.genome);
            /* Tracing loses a value that passes through a device, an alias or a CSR. */
            search->sensitive |= run.cycles != plain_cycles;
            for (Goal goal = 0; goal < GOAL_COUNT && run.end == PROBE_RETURNED; goal++)
                offer(search, goal, first.genome, run.cycles);
        }
    }
    candidate_clear(&first);
    seed_pointers(search);
}

static Job plan(const Search *search, uint32_t round, uint32_t lane)
{
    static const Job usual[] = {
        { .goal = GOAL_SLOWEST, .role = ROLE_CLIMB },
        { .goal = GOAL_SLOWEST, .role = ROLE_EXPLORE },
        { .goal = GOAL_FASTEST, .role = ROLE_CLIMB },
        { .goal = GOAL_SLOWEST, .role = ROLE_STEER },
        { .goal = GOAL_SLOWEST, .role = ROLE_ROAM },
        { .goal = GOAL_SLOWEST, .role = ROLE_CLIMB },
        { .goal = GOAL_SLOWEST, .role = ROLE_EXPLORE },
        { .goal = GOAL_FASTEST, .role = ROLE_ROAM },
    };
    const uint64_t budget = search->result.budget;
    Job job = usual[lane % G_N_ELEMENTS(usual)];
    job.work = MIN((uint64_t)FIRST_JOB_WORK << MIN(round, MAX_JOB_DOUBLINGS),
                   (budget - search->result.work) / search->lane_count + 1);
    if (!is_open(search, job.goal))
        return (Job){ 0 };
    if (job.role != ROLE_STEER)
        return job;
    /* In the rounds 2, 8, 32 and so on, since mutation alone mostly gets there first. */
    const uint32_t power = round ? (uint32_t)__builtin_ctz(round) : 0;
    if (round != 1U << power || power % 2 == 0 || !search->field.guide ||
        search->solver_work > budget / SOLVER_SHARE) {
        job.role = ROLE_ROAM;
        return job;
    }
    job.style =
        (lane / G_N_ELEMENTS(usual) + power - 1 + search->options->shard - 1) % STEER_STYLE_COUNT;
    job.work = budget / STEERING_SHARE * LANES_PER_BUDGET / search->lane_count;
    return job;
}

static gpointer run_lanes(gpointer data)
{
    Search *search = data;
    for (guint lane = 0;
         (lane = (guint)g_atomic_int_add(&search->next_lane, 1)) < search->lane_count;)
        lane_run(&search->lanes[lane], &search->field);
    return NULL;
}

static void gather(Search *search)
{
    SearchResult *result = &search->result;
    Lane *end = search->lanes + search->lane_count;
    for (Lane *lane = search->lanes; lane < end; lane++) {
        result->runs += lane->runs;
        result->work += lane->work;
        result->questions += lane->questions;
        *(lane->job.role == ROLE_STEER ? &search->solver_work : &search->spent[lane->job.goal]) +=
            lane->work;
        if (lane->job.role == ROLE_STEER && lane->best.genome)
            result->solver_best = MAX(result->solver_best, lane->best.cycles);
    }
    /* The best first, which mostly spares vetting the rest. */
    for (Goal goal = 0; goal < GOAL_COUNT; goal++) {
        Lane *best = NULL;
        for (Lane *lane = search->lanes; lane < end; lane++)
            if (lane->job.goal == goal && lane->best.genome &&
                (!best || goal_prefers(goal, lane->best.cycles, &best->best)))
                best = lane;
        if (best)
            offer(search, goal, best->best.genome, best->best.cycles);
    }
    bool suspected = false;
    for (Lane *lane = search->lanes; lane < end; lane++) {
        if (lane->suspect.genome && !suspected)
            vet(search, lane->suspect.genome, GOAL_SLOWEST);
        suspected |= lane->suspect.genome != NULL;
        for (guint i = lane->finds->len; i-- > 0;)
            admit(search, g_ptr_array_index(lane->finds, i));
    }
}

static void run_round(Search *search, uint32_t round)
{
    for (uint32_t lane = 0; lane < search->lane_count; lane++)
        search->lanes[lane].job = plan(search, round, lane);
    search->next_lane = 0;
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (uint32_t i = 1; i < MIN(search->options->threads, search->lane_count); i++) {
        GThread *thread = g_thread_try_new("search", run_lanes, search, NULL);
        if (thread)
            g_ptr_array_add(threads, thread);
    }
    run_lanes(search);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(g_ptr_array_index(threads, i));
    gather(search);
}

/* ---- The end ---- */

/* The call site sets the pipeline's first state, and the time of the return. */
static void try_other_sites(const Search *search, const CallInput *input)
{
    const FlowCallers *callers = &search->entry->bound->flow->callers;
    for (size_t i = 0; input->place.call == 0 && i < MIN(callers->site_count, MAX_SITES); i++) {
        g_autoptr(Arena) arena = arena_new();
        CallInput moved = *input;
        moved.place.site = callers->sites[i];
        const Stage *stage = moved.place.site == input->place.site
                                 ? NULL
                                 : stage_new(arena, &search->config, moved.place, SIM_NO_LIMIT,
                                             (DiagPlace){ 0 }, diag_new(arena));
        const RunLabel label = { .source = RUN_SEARCH,
                                 .input = ARENA_COPY(search->arena, CallInput, &moved, 1),
                                 .start = moved.caches };
        if (stage)
            replayer_run(search->replayer, stage, label, vetting_limit(search));
    }
}

static bool takes_as_long(Search *search, Goal goal, const Candidate *rival)
{
    const Field *field = &search->field;
    const uint64_t cycles = field->champions[goal].cycles;
    const Probed run = probe_run(search->probe, rival->genome->data, field->hardware[goal], cycles);
    return run.end == PROBE_RETURNED && run.cycles == cycles;
}

/* Cuts the champion's feeds down to the values that matter, for those who read the witness. */
static void shorten_feeds(Search *search, Goal goal)
{
    const InputSpace *space = search->field.space;
    Candidate *champion = &search->field.champions[goal];
    Candidate shorter = { 0 };
    candidate_set(&shorter, champion->genome, champion->cycles);
    for (guint i = 0; i < space->feeds->len; i++) {
        const Cell *length = space_feed_length(space, space_feed(space, i));
        uint64_t enough = cell_get(length, shorter.genome->data);
        for (uint64_t least = 0, next = 0; least < enough; next = (least + enough) / 2) {
            cell_set(length, shorter.genome->data, next);
            if (takes_as_long(search, goal, &shorter))
                enough = next;
            else
                least = next + 1;
        }
        cell_set(length, shorter.genome->data, enough);
    }
    const Vetted vetted = space->feeds->len ? vet(search, shorter.genome, goal) : (Vetted){ 0 };
    if (vetted.kind == VET_GOOD && vetted.cycles == champion->cycles)
        candidate_set(champion, shorter.genome, champion->cycles);
    candidate_clear(&shorter);
    settle(search);
}

/* Adds the champions to the entry, and the pool for the code that it covers. */
static void conclude(Search *search)
{
    const Field *field = &search->field;
    for (Goal goal = 0; goal < GOAL_COUNT && field->champions[goal].genome; goal++) {
        const Candidate *champion = &field->champions[goal];
        shorten_feeds(search, goal);
        const RunLabel label = record(search, champion->genome, field->starts[goal]);
        replayer_vary_starts(search->replayer, field->space->stage, label, champion->cycles);
        if (field->bound->bounded && !is_met(search, goal))
            try_other_sites(search, label.input);
    }
    uint64_t cycles = 0;
    for (guint i = 0; i < MIN(field->pool->len, MAX_POOL_RUNS) && cycles < MAX_POOL_CYCLES &&
                      !*search->options->interrupted;
         i++) {
        GByteArray *genome = g_ptr_array_index(field->pool, i);
        const Vetted vetted = vet(search, genome, GOAL_SLOWEST);
        cycles += vetted.cycles;
        if (vetted.kind == VET_GOOD)
            record(search, genome, field->starts[GOAL_SLOWEST]);
    }
}

static const char *first_failure(const Search *search)
{
    const Field *field = &search->field;
    const uint64_t limit = vetting_limit(search);
    const Probed run = probe_run(search->probe, field->space->base->data, NULL, limit);
    if (run.cycles >= limit)
        return arena_printf(search->arena, "had not returned after %" PRIu64 " cycles", limit);
    if (run.end == PROBE_RETURNED)
        return "broke an annotation or an assumption";
    return arena_printf(
        search->arena, "ended at %s: %s",
        image_address_name(search->config.image, search->arena, sim_pc(probe_sim(search->probe))),
        run.cause ? run.cause : "it exited, or was interrupted");
}

static SearchEnd why_ended(const Search *search)
{
    const ValidatedEntry *entry = search->entry;
    if (search->violated)
        return SEARCH_VIOLATED;
    if (entry->bound->bounded && entry->observed.max == entry->bound->wcet)
        return SEARCH_EXACT;
    if (*search->options->interrupted)
        return SEARCH_INTERRUPTED;
    if (!search->sensitive)
        return SEARCH_INSENSITIVE;
    return is_open(search, GOAL_SLOWEST) ? SEARCH_SPENT : SEARCH_STALLED;
}

static void list_inputs(Search *search)
{
    const InputSpace *space = search->field.space;
    SearchInput *inputs = ARENA_NEW(search->arena, SearchInput, space->objects->len);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < space->objects->len; i++) {
        const InputObject *object = space_object(space, i);
        const char *name = space_object_name(space, search->arena, object);
        SearchInput *input = g_hash_table_lookup(by_name, name);
        if (!input) {
            input = &inputs[search->result.input_count++];
            input->name = name;
            g_hash_table_insert(by_name, (char *)name, input);
        }
        input->changes |= object->kind == PATCH_READS;
        input->bytes = object->kind == PATCH_READS ? MAX(input->bytes, object->read_bytes)
                                                   : input->bytes + object->size;
        input->annotated |= object->annotated;
    }
    search->result.inputs = inputs;
}

static void stop(gpointer object)
{
    Search *search = object;
    for (Goal goal = 0; goal < GOAL_COUNT; goal++) {
        candidate_clear(&search->field.champions[goal]);
        arena_free(search->rehearsals[goal]);
    }
    for (size_t slot = 0; slot < PROBE_SLOTS; slot++)
        if (search->holders[slot])
            g_byte_array_unref(search->holders[slot]);
    g_mutex_clear(&search->field.lock);
}

static void start(Search *search, const Stage *stage, const ValidateOptions *checks)
{
    Arena *scratch = search->scratch;
    const SearchOptions *options = search->options;
    const BoundResult *bound = search->entry->bound;
    const uint64_t budget = search->result.budget;
    const bool remembers = cache_start_adversaries(core_target(search->config.core)) > 0;
    const CacheStart plain = { stage->place.call ? START_PROGRAM : START_COLD, 0 };
    Field *field = &search->field;
    field->config = &search->config;
    field->bound = bound;
    field->space = space_new(scratch, field->config, stage, bound);
    field->interrupted = options->interrupted;
    field->starts[GOAL_SLOWEST] = remembers ? (CacheStart){ START_ADVERSARIAL, 0 } : plain;
    field->starts[GOAL_FASTEST] = remembers ? (CacheStart){ START_WARM, 0 } : plain;
    field->pool = arena_ptr_array(scratch);
    field->guide = bound->bounded ? path_guide_new(scratch, bound) : NULL;
    field->max_cycles = MIN(budget / RUN_SHARE + 1, bound->bounded ? bound->wcet : COUNT_UNBOUNDED);
    g_mutex_init(&field->lock);

    ValidateOptions *final_checks = ARENA_COPY(search->arena, ValidateOptions, checks, 1);
    final_checks->adversarial |= remembers;
    final_checks->random_starts = MAX(checks->random_starts, remembers ? RANDOM_STARTS : 0);
    search->replayer = replayer_new(search->arena, field->config, search->entry, final_checks);
    search->probe = probe_new(scratch, field->config, field->space);
    probe_count_branches(search->probe, true);
    search->vetter = vetter_new(scratch, field->config, field->space, bound, &field->lock);

    search->lane_count =
        (uint32_t)CLAMP(budget / SEARCH_DEFAULT_BUDGET, 1, MAX_LANES / LANES_PER_BUDGET) *
        LANES_PER_BUDGET;
    search->lanes = ARENA_NEW(scratch, Lane, search->lane_count);
    for (uint32_t lane = 0; lane < search->lane_count; lane++)
        lane_start(&search->lanes[lane], scratch,
                   (uint32_t[]){ options->seed, options->shard, lane }, 3);
    arena_adopt(scratch, search, stop);
}

const SearchResult *search_entry(Arena *arena, const SimConfig *config, const Stage *stage,
                                 ValidatedEntry *entry, const ValidateOptions *checks,
                                 const SearchOptions *options)
{
    g_autoptr(Arena) scratch = arena_new();
    Search *search = ARENA_NEW(scratch, Search, 1);
    search->arena = arena;
    search->scratch = scratch;
    search->options = options;
    search->entry = entry;
    search->result = (SearchResult){ .seed = options->seed,
                                     .shard = options->shard,
                                     .shard_count = options->shard_count,
                                     .budget = MAX(options->budget / options->shard_count, 1) };
    search->config = *config;
    search->config.progress = NULL;
    search->exclusions = g_array_new(FALSE, FALSE, sizeof(SearchExclusion));
    start(search, stage, checks);

    seed(search);
    settle(search);
    for (uint32_t round = 0; search->sensitive && goes_on(search); round++) {
        run_round(search, round);
        settle(search);
        if (options->progress)
            options->progress(options->context, entry, &search->result);
    }
    conclude(search);
    search->result.end = why_ended(search);
    if (!search->field.champions[GOAL_SLOWEST].genome)
        search->result.failure = first_failure(search);
    list_inputs(search);
    search->result.exclusions =
        arena_take_array(arena, search->exclusions, &search->result.exclusion_count);
    return ARENA_COPY(arena, SearchResult, &search->result, 1);
}
