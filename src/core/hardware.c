#include "core/hardware.h"

#include <assert.h>

enum { WEAKLY_NOT_TAKEN = 1, WEAKLY_TAKEN = 2, STRONGLY_TAKEN = 3 };

typedef struct {
    uint32_t tag; /* the transfer's address with bit 0 set; 0 if the entry is empty */
    uint32_t target;
} BtbEntry;

struct Hardware {
    const Core *core;
    const Target *target;
    Cache *caches[TARGET_MAX_CACHES];
    Cache *paths[PORT_COUNT][CACHE_LEVELS];
    uint8_t *counters;
    BtbEntry *btb;
};

Hardware *hardware_new(Arena *arena, const Core *core, uint32_t seed)
{
    const Target *target = core_target(core);
    Hardware *hardware = ARENA_NEW(arena, Hardware, 1);
    hardware->core = core;
    hardware->target = target;
    caches_new(arena, target, seed, hardware->caches);
    for (Port port = PORT_CODE; port < PORT_COUNT; port++)
        for (uint32_t level = 0; level < target->cache_levels[port]; level++)
            hardware->paths[port][level] = hardware->caches[target->cache_path[port][level]];
    hardware->counters = ARENA_NEW(arena, uint8_t, target->predictor.bimodal_entries);
    memset(hardware->counters, WEAKLY_NOT_TAKEN, target->predictor.bimodal_entries);
    hardware->btb = ARENA_NEW(arena, BtbEntry, target->predictor.btb_entries);
    return hardware;
}

static uint32_t backing_address(const Target *target, uint32_t address)
{
    const Region *region = target_region_at(target, address);
    return region != NULL ? region_backing(region, address) : address;
}

static uint32_t table_index(uint32_t address, uint32_t entries)
{
    return address / 2 & (entries - 1);
}

static void scramble_predictors(Hardware *hardware, GRand *random, const uint32_t *likely,
                                size_t count)
{
    const PredictorSpec *spec = &hardware->target->predictor;
    for (uint32_t i = 0; i < spec->bimodal_entries; i++)
        hardware->counters[i] = (uint8_t)g_rand_int_range(random, 0, STRONGLY_TAKEN + 1);
    memset(hardware->btb, 0, spec->btb_entries * sizeof(BtbEntry));
    for (uint32_t i = 0; count > 0 && i < spec->btb_entries; i++) {
        const uint32_t address = likely[g_rand_int(random) % count];
        hardware->btb[table_index(address, spec->btb_entries)] =
            (BtbEntry){ address | 1, likely[g_rand_int(random) % count] };
    }
}

void hardware_scramble(Hardware *hardware, uint32_t seed, const uint32_t *likely, size_t count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree uint32_t *lines = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        lines[i] = backing_address(hardware->target, likely[i]);
    for (uint32_t i = 0; i < hardware->target->cache_count; i++)
        cache_scramble(hardware->caches[i], random, lines, count, true);
    scramble_predictors(hardware, random, likely, count);
}

void hardware_copy(Hardware *to, const Hardware *from)
{
    const Target *target = from->target;
    for (uint32_t i = 0; i < target->cache_count; i++)
        cache_copy(to->caches[i], from->caches[i]);
    memcpy(to->counters, from->counters, target->predictor.bimodal_entries);
    memcpy(to->btb, from->btb, target->predictor.btb_entries * sizeof(BtbEntry));
}

Cache *hardware_first_level(const Hardware *hardware, Port port)
{
    return hardware->paths[port][0];
}

static uint32_t outcome_of(CacheResult result)
{
    return (result.hit ? OUTCOME_HIT : OUTCOME_MISS) | (result.wrote_back ? OUTCOME_WRITE_BACK : 0);
}

uint32_t hardware_access(Hardware *hardware, QuestionKind kind, uint32_t address)
{
    Cache *const *path = hardware->paths[kind == ASK_FETCH ? PORT_CODE : PORT_DATA];
    const PathResult result =
        cache_path_access(path, kind == ASK_STORE, backing_address(hardware->target, address));
    uint32_t outcome = 0;
    for (uint32_t level = 0; level < result.levels; level++)
        outcome |= outcome_of(result.results[level]) << (level * OUTCOME_LEVEL_BITS);
    return outcome;
}

static bool direction_is_wrong(Hardware *hardware, const CoreInsn *step)
{
    const uint32_t entries = hardware->target->predictor.bimodal_entries;
    uint8_t *counter = &hardware->counters[table_index(step->insn->address, entries)];
    const bool wrong = (*counter >= WEAKLY_TAKEN) != step->taken;
    if (step->taken && *counter < STRONGLY_TAKEN)
        ++*counter;
    else if (!step->taken && *counter > 0)
        --*counter;
    return wrong;
}

static bool target_is_wrong(Hardware *hardware, const CoreInsn *step)
{
    const uint32_t entries = hardware->target->predictor.btb_entries;
    BtbEntry *entry = &hardware->btb[table_index(step->insn->address, entries)];
    const BtbEntry right = { step->insn->address | 1, step->next_pc };
    const bool wrong = entry->tag != right.tag || entry->target != right.target;
    *entry = right;
    return wrong;
}

uint32_t hardware_answer(Hardware *hardware, const Question *question, const Execution *execution)
{
    const QuestionKind kind = question->kind;
    switch (kind) {
    case ASK_FETCH:
        return hardware_access(hardware, kind, question->address);
    case ASK_LOAD:
    case ASK_STORE:
        return hardware_access(hardware, kind,
                               execution->accesses[question->access].address + question->address);
    case ASK_FLUSH_CODE:
    case ASK_FLUSH_DATA:
        cache_invalidate_all(hardware->paths[kind == ASK_FLUSH_CODE ? PORT_CODE : PORT_DATA][0]);
        return 0;
    case ASK_REGION: {
        const Region *region =
            target_region_at(hardware->target, execution->accesses[question->access].address);
        return region != NULL ? region->timing_class : 0;
    }
    case ASK_ALIGNMENT:
        return access_alignment(execution->accesses[question->access]);
    case ASK_OPERANDS:
        return core_operand_class(hardware->core, execution->step.insn, execution->operands[0],
                                  execution->operands[1]);
    case ASK_OVERLAP:
        assert(question->address < HARDWARE_RECENT_STORES);
        return accesses_overlap(execution->accesses[question->access],
                                execution->recent_stores[question->address]);
    case ASK_DIRECTION:
        return direction_is_wrong(hardware, &execution->step);
    case ASK_TARGET:
        return target_is_wrong(hardware, &execution->step);
    case ASK_UNCERTAIN:
        break;
    }
    return question->typical;
}
