#include "validate/cache_start.h"

enum {
    MAX_LIKELY_ADDRESSES = 1 << 14,
    ORDERED_POLICY_ADVERSARIES = 8,
    COUNTER_STEPS = 3,
    FOREIGN_BASE = 0x5f000000, /* where hardly any chip has cached memory */
};

struct DryRun {
    const SimConfig *config;
    const Target *target;
    GHashTable *touched[PORT_COUNT];
    GHashTable *branched; /* the addresses of `branches` */
    GArray *branches;     /* FirstBranch, in the order of their first runs */
    GArray *likely[PORT_COUNT], *all;
    Hardware *cold, *warm, *made;
};

typedef struct {
    uint32_t address;
    bool taken;
} FirstBranch;

static void touch(DryRun *dry_run, Port port, uint32_t address)
{
    if (dry_run->all->len < MAX_LIKELY_ADDRESSES &&
        g_hash_table_add(dry_run->touched[port], GUINT_TO_POINTER(address))) {
        g_array_append_val(dry_run->likely[port], address);
        g_array_append_val(dry_run->all, address);
    }
}

static void retired(void *context, const SimStep *step)
{
    DryRun *dry_run = context;
    const FirstBranch branch = { step->insn->address, step->taken };
    touch(dry_run, PORT_CODE, step->insn->address);
    for (size_t i = 0; i < step->access_count; i++)
        touch(dry_run, PORT_DATA, step->accesses[i].address & ~3U);
    if (step->insn->control == CONTROL_BRANCH &&
        g_hash_table_add(dry_run->branched, GUINT_TO_POINTER(branch.address)))
        g_array_append_val(dry_run->branches, branch);
}

DryRun *dry_run_new(Arena *arena, const SimConfig *config, const Stage *stage,
                    const CallInput *input, uint64_t max_cycles)
{
    DryRun *dry_run = ARENA_NEW(arena, DryRun, 1);
    *dry_run = (DryRun){
        .config = config,
        .target = core_target(config->core),
        .touched = { arena_hash_table(arena, NULL, NULL), arena_hash_table(arena, NULL, NULL) },
        .branched = arena_hash_table(arena, NULL, NULL),
        .branches = arena_array(arena, sizeof(FirstBranch)),
        .likely = { arena_array(arena, sizeof(uint32_t)), arena_array(arena, sizeof(uint32_t)) },
        .all = arena_array(arena, sizeof(uint32_t)),
        .cold = hardware_new(arena, config->core, config->seed),
        .warm = hardware_new(arena, config->core, config->seed),
        .made = hardware_new(arena, config->core, config->seed),
    };
    if (cache_start_adversaries(dry_run->target) == 0)
        return dry_run;
    g_autoptr(Arena) scratch = arena_new();
    Sim *sim = stage_quiet_sim(scratch, config);
    const SimObserver observer = { .context = dry_run, .detailed = true, .retired = retired };
    sim_add_observer(sim, &observer);
    stage_enter(sim, stage, input->patches, input->patch_count, NULL);
    sim_run(sim, count_add(sim_cycles(sim), max_cycles));
    hardware_copy(dry_run->warm, sim_hardware(sim));
    return dry_run;
}

uint32_t cache_start_adversaries(const Target *target)
{
    for (uint32_t i = 0; i < target->cache_count; i++)
        if (target->caches[i].ways > 1 && target->caches[i].policy != POLICY_LRU)
            return ORDERED_POLICY_ADVERSARIES;
    return target->cache_count > 0 || target->predictor.bimodal_entries > 0 ||
           target->predictor.btb_entries > 0;
}

/* Loads and dirties `ways` lines in each set of every level, and moves `next` past them. */
static void flood(const DryRun *dry_run, Port port, uint32_t ways, uint32_t *next)
{
    for (uint32_t level = dry_run->target->cache_levels[port]; level-- > 0;) {
        const CacheSpec *cache = target_cache(dry_run->target, port, level);
        for (uint32_t line = 0; line < cache->sets * MIN(ways, cache->ways); line++) {
            hardware_access(dry_run->made, port == PORT_CODE ? ASK_FETCH : ASK_LOAD, *next);
            if (port == PORT_DATA)
                hardware_access(dry_run->made, ASK_STORE, *next);
            *next += cache->line_bytes;
        }
    }
}

static void plant_old_lines(const DryRun *dry_run, Port port, GRand *random, uint32_t *next)
{
    const CacheSpec *cache = target_cache(dry_run->target, port, 0);
    const GArray *likely = dry_run->likely[port];
    const uint32_t salt = g_rand_int(random) | 1;
    for (guint i = likely->len; cache && i-- > 0;) {
        const uint32_t address = g_array_index(likely, uint32_t, i);
        if (address / cache->line_bytes * salt >> 31)
            hardware_access(dry_run->made, port == PORT_CODE ? ASK_FETCH : ASK_LOAD, address);
    }
    if (cache)
        flood(dry_run, port, g_rand_int(random) % cache->ways, next);
}

static void mistrain(const DryRun *dry_run)
{
    /* Of branches that share a counter, the first to run has the last word. */
    for (guint i = dry_run->branches->len; i-- > 0;) {
        const FirstBranch *branch = &g_array_index(dry_run->branches, FirstBranch, i);
        const Insn insn = { .address = branch->address };
        const Execution opposite = { .step = { .insn = &insn, .taken = !branch->taken } };
        for (int step = 0; step < COUNTER_STEPS; step++)
            hardware_answer(dry_run->made, &(Question){ .kind = ASK_DIRECTION }, &opposite);
    }
}

static void oppose(const DryRun *dry_run, uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    uint32_t next = FOREIGN_BASE;
    hardware_copy(dry_run->made, dry_run->cold);
    for (Port port = 0; port < PORT_COUNT; port++) {
        flood(dry_run, port, UINT32_MAX, &next);
        if (seed != 0)
            plant_old_lines(dry_run, port, random, &next);
    }
    if (dry_run->target->predictor.bimodal_entries > 0)
        mistrain(dry_run);
}

const Hardware *dry_run_hardware(DryRun *dry_run, CacheStart start)
{
    switch (start.kind) {
    case START_COLD:
        return dry_run->cold;
    case START_WARM:
        return dry_run->warm;
    case START_RANDOM:
        hardware_scramble(dry_run->made, start.seed, (const uint32_t *)(void *)dry_run->all->data,
                          dry_run->all->len);
        return dry_run->made;
    case START_ADVERSARIAL:
        oppose(dry_run, start.seed);
        return dry_run->made;
    default:
        return NULL;
    }
}

const Hardware *cache_start_of(Arena *arena, const SimConfig *config, const Stage *stage,
                               const CallInput *input, uint64_t max_cycles)
{
    if (input->caches.kind == START_PROGRAM)
        return NULL;
    if (input->caches.kind == START_COLD)
        return hardware_new(arena, config->core, config->seed);
    return dry_run_hardware(dry_run_new(arena, config, stage, input, max_cycles), input->caches);
}
