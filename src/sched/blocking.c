/* How long each job can keep more urgent ones waiting: with interrupts masked, or with a resource.
 */
#include "image/source.h"
#include "sched/job.h"
#include "sched/masks.h"
#include "span/stretch.h"

/* The job may have been preempted just before the stretch, and has to catch up inside it. */
static uint64_t stretch_cycles(const Checker *checker, const Job *job, const Stretch *stretch)
{
    uint64_t cycles = count_add(MIN(stretch->max, job->task->wcet), job->restart_cycles);
    for (uint32_t c = 0; c < core_target(checker->core)->cache_count; c++)
        cycles = count_add(cycles, job->reload_cycles[c] * footprint_reloads_within(
                                                               job->footprints[c], stretch->nodes));
    return cycles;
}

static uint32_t address_before(const FlowResult *flow, uint32_t edge)
{
    if (edge == FLOW_NONE || flow->edges[edge].from == FLOW_NONE)
        return flow->nodes[0].block->address;
    return cfg_last_insn(flow->nodes[flow->edges[edge].from].block)->address;
}

static bool refuse(const Checker *checker, const Job *job, uint32_t edge, const char *remedy,
                   const char *what)
{
    const uint32_t address = address_before(job_flow(job), edge);
    diag_add(checker->diag, DIAG_BAD_INPUT, image_diag_place(checker->image, address), remedy,
             "%s may %s, at %s", job->spec->name, what,
             image_address_name(checker->image, checker->arena, address));
    return false;
}

static void set_masks(const Checker *checker, Job *job, const CheckMask *masks, size_t count)
{
    job->task->masks = ARENA_COPY(checker->arena, CheckMask, masks, count);
    job->task->mask_count = count;
}

static void time_masks(const Checker *checker, Job *job, const Masks *masks, uint64_t lead)
{
    const FlowResult *flow = job_flow(job);
    size_t count = 0;
    const uint32_t *levels = masks_levels(masks, &count);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(CheckMask));
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Arena) scratch = arena_new();
        const Stretch stretch =
            stretch_time(scratch, flow, job->pipeline, masks_roles(scratch, masks, levels[i]));
        const CheckMask mask = { levels[i], count_add(stretch_cycles(checker, job, &stretch), lead),
                                 address_before(flow, stretch.first_edge),
                                 address_before(flow, stretch.last_edge) };
        if (stretch.exists)
            g_array_append_val(found, mask);
    }
    set_masks(checker, job, (const CheckMask *)found->data, found->len);
}

/* `in_trap` says whether the handlers of RV32 start masked, and is changed by the dispatcher. */
static bool measure_masks(Checker *checker, Job *job, bool *in_trap)
{
    const FlowResult *flow = job_flow(job);
    const bool starts_masked = job_is_interrupt(job) && *in_trap;
    const Job *dispatcher = job == checker->dispatcher ? NULL : checker->dispatcher;
    const uint64_t lead =
        !starts_masked ? 0
                       : checker->overheads.entry[0] + checker->overheads.jump + job->start_cycles +
                             (dispatcher ? dispatcher->task->wcet + dispatcher->start_cycles : 0);
    if (job->spec->masked_given || !flow) {
        const uint64_t stated = duration_ceiling(job->spec->masked, checker->clock_hz);
        const CheckMask mask = { 0, job->spec->masked_given ? stated : job->task->wcet + lead,
                                 SYSTEM_NONE, SYSTEM_NONE };
        set_masks(checker, job, &mask,
                  job->spec->masked_given ? stated > 0 : starts_masked && job->preemptive);
        return true;
    }
    if (!starts_masked && !masks_are_written(flow, checker->image))
        return true;
    g_autoptr(Arena) scratch = arena_new();
    const Masks *masks =
        masks_analyze(scratch, flow, checker->image, job->request.isa,
                      checker->priority_bits ? checker->priority_bits : 8, starts_masked);
    if (starts_masked && !job->preemptive) {
        const uint32_t edge = masks_unmasked_edge(masks);
        return edge == FLOW_NONE ||
               refuse(
                   checker, job, edge,
                   "if only more urgent ones can then be taken, add <interrupts nested=\"true\"/>",
                   "enable interrupts again");
    }
    const uint32_t edge = masks_masked_return(masks);
    if (edge != FLOW_NONE && !starts_masked)
        return refuse(
            checker, job, edge,
            "if a nesting counter decides that, state its value in an annotation; or give "
            "the longest stretch as masked=\"...\"",
            "end with interrupts masked");
    if (job == checker->dispatcher)
        *in_trap &= masks_masked_opaque_call(masks) != FLOW_NONE;
    if (job == checker->dispatcher && checker->is_arm &&
        masks_masked_opaque_call(masks) != FLOW_NONE)
        return refuse(checker, job, masks_masked_opaque_call(masks),
                      "give each interrupt the priority 0, and list it with no dispatcher",
                      "call a handler with interrupts masked");
    time_masks(checker, job, masks, lead);
    return true;
}

static bool measure_sections(const Checker *checker, Job *job)
{
    const SystemTask *spec = job->spec;
    uint64_t *cycles = ARENA_NEW(checker->arena, uint64_t, spec->section_count);
    job->task->sections = cycles;
    const uint32_t *cut = job->setting.cuts;
    for (size_t i = 0; i < spec->section_count; i++) {
        const SystemSection *section = &spec->sections[i];
        if (!section->from) {
            cycles[i] = count_add(duration_ceiling(section->length, checker->clock_hz),
                                  preemption_cost(checker, job, NULL));
            continue;
        }
        g_autoptr(Arena) scratch = arena_new();
        const FlowResult *flow = job_flow(job);
        const Stretch stretch = stretch_time(scratch, flow, job->pipeline,
                                             stretch_between(scratch, flow, cut[0], cut[1], true));
        cut += 2;
        if (!stretch.exists) {
            diag_add(checker->diag, DIAG_BAD_INPUT, section->place,
                     "name a place in its code or in what that calls", "%s never comes to %s",
                     spec->name, section->from);
            return false;
        }
        cycles[i] = stretch_cycles(checker, job, &stretch);
    }
    return true;
}

bool blocking_measure(Checker *checker)
{
    bool in_trap = !checker->is_arm;
    bool good = !checker->dispatcher || measure_masks(checker, checker->dispatcher, &in_trap);
    EACH_TASK(job, checker)
    good &= measure_masks(checker, job, &in_trap) && measure_sections(checker, job);
    return good;
}
