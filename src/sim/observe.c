#include <assert.h>

#include "sim/machine.h"

static void observers_changed(Sim *sim)
{
    sim->must_retranslate = true;
    sim->detailed = false;
    sim->burst_observers = 0;
    for (size_t i = 0; i < SIM_MAX_OBSERVERS; i++) {
        const SimObserver *observer = sim->observers[i];
        sim->detailed |= observer != NULL && observer->detailed;
        if (observer != NULL && observer->ran != NULL)
            sim->burst_observers |= (uint8_t)(1U << i);
    }
}

void sim_add_observer(Sim *sim, const SimObserver *observer)
{
    size_t place = 0;
    while (place < SIM_MAX_OBSERVERS - 1 && sim->observers[place] != NULL)
        place++;
    assert(sim->observers[place] == NULL);
    sim->observers[place] = observer;
    for (size_t i = 0; i < observer->watched_count; i++)
        memory_watch(&sim->memory, observer->watched[i]);
    observers_changed(sim);
}

void sim_remove_observer(Sim *sim, const SimObserver *observer)
{
    for (size_t i = 0; i < SIM_MAX_OBSERVERS; i++)
        if (sim->observers[i] == observer)
            sim->observers[i] = NULL;
    observers_changed(sim);
}

uint8_t observers_wanting(const Sim *sim, const Insn *insn)
{
    unsigned wanting = 0;
    for (size_t i = 0; i < SIM_MAX_OBSERVERS; i++) {
        const SimObserver *observer = sim->observers[i];
        if (observer != NULL && observer->retired != NULL &&
            (observer->detailed ||
             (observer->wants != NULL && observer->wants(observer->context, insn))))
            wanting |= 1U << i;
    }
    return (uint8_t)wanting;
}

/* Returns how many there are. */
static size_t list_answers(Sim *sim, const Path *path)
{
    timing_list_answers(path, sim->answers);
    for (uint32_t i = 0; i < path->check_count; i++) {
        const SimAnswer *it = &g_array_index(sim->answers, SimAnswer, i);
        if (it->question.kind == ASK_LOAD || it->question.kind == ASK_STORE)
            sim->accessed[it->question.access].missed |= (it->answer & OUTCOME_MISS) != 0;
    }
    return path->check_count;
}

/* All of a step that is the same each time. */
static G_GNUC_NO_INLINE SimStep *new_step(Sim *sim, const Path *path)
{
    const Exit *exit = path->exit;
    const Insn *insn = &path->block->insns[exit->insn_count - 1].insn;
    const SimStep step = {
        .insn = insn,
        .next_pc = path->next_pc,
        .taken = exit->taken,
        .skipped = exit->skipped,
        .leaves_exception = exit->taken && (insn->control == CONTROL_RETURN_FROM_TRAP ||
                                            sim_intercepts(sim, path->next_pc)),
        .cost = &path->last_cost,
        .events = path->events,
        .accesses = sim->accessed,
    };
    return TRANSLATION_COPY(sim, SimStep, &step, 1);
}

static G_GNUC_NO_INLINE void add_details(Sim *sim, const Path *path, size_t access_count)
{
    SimStep *step = path->step;
    step->access_count = access_count;
    step->answer_count = list_answers(sim, path);
    step->answers = (const SimAnswer *)(void *)sim->answers->data;
    memcpy(step->operands, sim->operands[0], sizeof step->operands);
}

void observers_retired(Sim *sim, Path *path, size_t access_count)
{
    if (path->step == NULL)
        path->step = new_step(sim, path);
    if (sim->detailed)
        add_details(sim, path, access_count);
    SimStep *step = path->step;
    step->sp = machine_sp(sim);
    step->cycles = sim->machine.cycles;
    step->instructions = sim->machine.instructions;
    for (unsigned left = path->exit->observers; left != 0; left &= left - 1) {
        const SimObserver *observer = sim->observers[__builtin_ctz(left)];
        observer->retired(observer->context, step);
    }
}

static bool stored_to(const Sim *sim, size_t access_count, uint32_t address)
{
    for (const SimAccess *it = sim->accessed; it < sim->accessed + access_count; it++)
        if (it->store &&
            accesses_overlap((DataAccess){ address, 4 }, (DataAccess){ it->address, it->bytes }))
            return true;
    return false;
}

void observers_stored(Sim *sim, size_t access_count)
{
    for (size_t i = 0; i < SIM_MAX_OBSERVERS; i++) {
        const SimObserver *observer = sim->observers[i];
        if (observer == NULL || observer->stored == NULL)
            continue;
        for (size_t w = 0; w < observer->watched_count; w++) {
            const uint32_t address = observer->watched[w];
            if (!stored_to(sim, access_count, address))
                continue;
            const Location at = memory_locate(&sim->memory, address & ~UINT32_C(3));
            if (at.page != NULL)
                observer->stored(observer->context, address, page_read(at.page, at.backing, 4));
        }
    }
}

void machine_pause(Sim *sim, SimPause pause)
{
    Machine *machine = &sim->machine;
    for (size_t event = 0; event < PMU_EVENT_COUNT; event++)
        machine->counts.of[event] += pause.events->of[event];
    machine->cycles += pause.events->of[PMU_CYCLES];

    pause.next_pc = machine->pc;
    pause.sp_before = sim->sp_before;
    pause.sp = sim->sp_before = machine_sp(sim);
    pause.cycles = machine->cycles;
    pause.instructions = machine->instructions;
    for (size_t i = 0; i < SIM_MAX_OBSERVERS; i++)
        if (sim->observers[i] != NULL && sim->observers[i]->paused != NULL)
            sim->observers[i]->paused(sim->observers[i]->context, &pause);
}
