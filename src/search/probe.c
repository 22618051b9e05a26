#include "search/probe.h"

/* What things cost, in simulated instructions. */
enum {
    WORK_PER_RUN = 300,
    WORK_PER_COUNT = 8,
    WORK_PER_BUS_ACCESS = 40,
    RESTORED_BYTES_PER_WORK = 24
};

/* Wild addresses leave pages behind, which every later run would have to clear. */
enum { MAX_GROWTH_BYTES = 1 << 16 };

/* The simulator goes instruction by instruction once it is this near a limit. */
enum { LIMIT_SLACK_CYCLES = 8192 };

struct Probe {
    const SimConfig *config;
    const InputSpace *space;
    Arena *sim_arena;
    Sim *sim;
    size_t first_bytes; /* of its memory after its first run */
    SimObserver observer;
    bool counting;
    GArray *patches;

    bool in_service, interrupted;
    uint64_t branches;
    uint32_t counts[PROBE_SLOTS];
    uint16_t slots[PROBE_SLOTS];
    size_t slot_count;
};

static uint16_t slot_of(uint32_t from, uint32_t to)
{
    return (uint16_t)(((from * 0x9e3779b1U) ^ to) * 0x85ebca6bU >> 16 & (PROBE_SLOTS - 1));
}

static bool chooses(const Insn *insn)
{
    return insn->control == CONTROL_BRANCH || insn->control == CONTROL_JUMP_REG ||
           insn->control == CONTROL_CALL_REG || (insn->guarded && insn->control != CONTROL_NEXT);
}

static bool wants(void *context, const Insn *insn)
{
    const Probe *probe = context;
    return insn->control == CONTROL_SERVICE || (probe->counting && chooses(insn));
}

static void retired(void *context, const SimStep *step)
{
    Probe *probe = context;
    const uint16_t slot = slot_of(step->insn->address, step->next_pc);
    probe->in_service = step->insn->control == CONTROL_SERVICE;
    probe->branches++;
    if (probe->counts[slot] == 0)
        probe->slots[probe->slot_count++] = slot;
    probe->counts[slot] += probe->counts[slot] < UINT32_MAX;
}

static void paused(void *context, const SimPause *pause)
{
    Probe *probe = context;
    if (pause->sleep || pause->phase != EXCEPTION_ENTRY)
        return;
    probe->interrupted |= !probe->in_service;
    probe->in_service = false;
    if (probe->interrupted)
        sim_stop(probe->sim);
}

static void drop_sim(gpointer probe)
{
    arena_free(((Probe *)probe)->sim_arena);
}

static void renew_sim(Probe *probe)
{
    drop_sim(probe);
    probe->sim_arena = arena_new();
    probe->sim = stage_quiet_sim(probe->sim_arena, probe->config);
    probe->first_bytes = 0;
    sim_add_observer(probe->sim, &probe->observer);
}

Probe *probe_new(Arena *arena, const SimConfig *config, const InputSpace *space)
{
    Probe *probe = ARENA_NEW(arena, Probe, 1);
    probe->config = config;
    probe->space = space;
    probe->patches = arena_array(arena, sizeof(Patch));
    probe->observer =
        (SimObserver){ .context = probe, .wants = wants, .retired = retired, .paused = paused };
    renew_sim(probe);
    return arena_adopt(arena, probe, drop_sim);
}

void probe_count_branches(Probe *probe, bool count)
{
    if (probe->counting == count)
        return;
    sim_remove_observer(probe->sim, &probe->observer);
    probe->counting = count;
    sim_add_observer(probe->sim, &probe->observer);
}

Sim *probe_sim(const Probe *probe)
{
    return probe->sim;
}

Probed probe_run(Probe *probe, const uint8_t *genome, const Hardware *hardware, uint64_t max_cycles)
{
    const InputSpace *space = probe->space;
    uint64_t work = WORK_PER_RUN + space->base->len;
    if (probe->first_bytes &&
        sim_memory_bytes(probe->sim) > 2 * probe->first_bytes + MAX_GROWTH_BYTES) {
        work += probe->first_bytes + MAX_GROWTH_BYTES;
        renew_sim(probe);
    }
    while (probe->slot_count > 0)
        probe->counts[probe->slots[--probe->slot_count]] = 0;
    probe->branches = 0;
    probe->in_service = probe->interrupted = false;

    Sim *sim = probe->sim;
    Patch *patches = (Patch *)(void *)g_array_set_size(probe->patches, space->objects->len)->data;
    space_patches(space, genome, patches);
    stage_enter(sim, space->stage, patches, space->objects->len, hardware);
    probe->first_bytes = probe->first_bytes ? probe->first_bytes : sim_memory_bytes(sim);
    const uint64_t cycles = sim_cycles(sim);
    const uint64_t instructions = sim_instructions(sim);
    const uint64_t bus_accesses = sim_bus_accesses(sim);
    const SimOutcome outcome =
        sim_run(sim, count_add(cycles, count_add(max_cycles, LIMIT_SLACK_CYCLES)));
    const SimEnd end = outcome.end;

    Probed run = { end == SIM_LIMIT ? PROBE_TOO_LONG : PROBE_LOST,
                   sim_cycles(sim) - cycles,
                   0,
                   probe->counts,
                   probe->slots,
                   probe->slot_count,
                   outcome.cause };
    if (end == SIM_RETURNED && !probe->interrupted)
        run.end = PROBE_RETURNED;
    run.work = work + sim_instructions(sim) - instructions + WORK_PER_COUNT * probe->branches +
               WORK_PER_BUS_ACCESS * (sim_bus_accesses(sim) - bus_accesses) +
               sim_memory_bytes(sim) / RESTORED_BYTES_PER_WORK;
    return run;
}

const PathGuide *path_guide_new(Arena *arena, const BoundResult *bound)
{
    const FlowResult *flow = bound->flow;
    const BoundPath *worst = &bound->worst;
    PathGuide *guide = ARENA_NEW(arena, PathGuide, 1);
    for (size_t index = 1; index < flow->edge_count; index++) {
        const FlowEdge *edge = &flow->edges[index];
        const Insn *last = cfg_last_insn(flow->nodes[edge->from].block);
        if (edge->to == FLOW_NONE || !chooses(last) || worst->edges[index].runs == 0)
            continue;
        const uint16_t slot = slot_of(last->address, flow->nodes[edge->to].block->address);
        const BoundTally *next = &worst->nodes[edge->to];
        guide->runs[slot] = count_add(guide->runs[slot], worst->edges[index].runs);
        guide->weights[slot] = (double)next->cycles / (double)MAX(next->runs, 1);
    }
    return guide;
}

double path_guide_likeness(const PathGuide *guide, const Probed *run)
{
    double likeness = 0;
    for (size_t i = 0; i < run->slot_count; i++) {
        const uint16_t slot = run->slots[i];
        likeness += guide->weights[slot] * (double)MIN(run->counts[slot], guide->runs[slot]);
    }
    return likeness;
}
