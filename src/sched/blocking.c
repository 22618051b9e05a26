/* How long each job can keep more urgent ones waiting: with interrupts masked, or with a resource.
 */
#include "image/place.h"
#include "image/source.h"
#include "sched/calls.h"
#include "sched/job.h"
#include "sched/locks.h"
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

/* The longest stretch with these roles, which has no cycles if there is none. Its proof is kept. */
static CheckMask time_stretch(const Checker *checker, const Job *job, const uint8_t *roles,
                              const char *what)
{
    const FlowResult *flow = job_flow(job);
    const Stretch stretch = stretch_time(checker->arena, flow, job->pipeline, roles);
    if (!stretch.exists)
        return (CheckMask){ .cycles = 0 };
    const CheckMask mask = { 0, MAX(stretch_cycles(checker, job, &stretch), 1),
                             address_before(flow, stretch.first_edge),
                             address_before(flow, stretch.last_edge) };
    const CheckProof proof = { arena_printf(checker->arena, "%s, with %s", job->spec->name, what),
                               mask.from, stretch.max, stretch.problem, stretch.certificate };
    if (stretch.max < job->task->wcet)
        g_array_append_val(checker->proofs, proof);
    return mask;
}

static void time_masks(const Checker *checker, Job *job, const Masks *masks, uint64_t lead)
{
    g_autoptr(Arena) scratch = arena_new();
    size_t count = 0;
    const uint32_t *levels = masks_levels(masks, &count);
    GArray *found = arena_array(scratch, sizeof(CheckMask));
    for (size_t i = 0; i < count; i++) {
        CheckMask mask =
            time_stretch(checker, job, masks_roles(scratch, masks, levels[i]),
                         levels[i] ? arena_printf(scratch, "BASEPRI 0x%02x", (unsigned)levels[i])
                                   : "all interrupts masked");
        if (mask.cycles == 0)
            continue;
        mask.basepri = levels[i];
        mask.cycles = count_add(mask.cycles, lead);
        g_array_append_val(found, mask);
    }
    set_masks(checker, job, (const CheckMask *)found->data, found->len);
}

/* The one that the file names, or else FreeRTOS's. `counter` is left NULL if there is none. */
static bool find_counter(Checker *checker, const ImageSymbol **counter)
{
    const SystemScheduler *scheduler = &checker->system->scheduler;
    ImagePlace place = { .symbol = image_symbol_named(checker->image, checker->is_arm
                                                                          ? "uxCriticalNesting"
                                                                          : "xCriticalNesting") };
    if (scheduler->nesting_counter && !image_find_place(checker->image, scheduler->nesting_counter,
                                                        scheduler->place, checker->diag, &place))
        return false;
    *counter = place.symbol;
    if (*counter)
        checker_assume(
            checker, "nesting-counter",
            arena_printf(checker->arena,
                         "%s is 0 when a job starts. Only stores that name it change it, "
                         "and other jobs and code that is not analyzed leave it as they found it.",
                         (*counter)->name));
    return true;
}

/* `in_trap` says whether the handlers of RV32 start masked, and is changed by the dispatcher. */
static bool measure_masks(Checker *checker, Job *job, const ImageSymbol *counter, bool *in_trap)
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
    const MaskSetting setting = { checker->priority_bits ? checker->priority_bits : 8,
                                  starts_masked, counter };
    const Masks *masks = masks_analyze(scratch, flow, checker->image, job->request.isa, setting);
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
            "if a variable counts the nesting, name it in <scheduler nesting-counter=\"...\"/>;\n"
            "or give the job's longest stretch as masked=\"...\"",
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

/* A function that is named as either end is a part of the section, with a stated cost too. */
static const uint8_t *section_roles(Arena *arena, const Checker *checker, const FlowResult *flow,
                                    uint32_t from, uint32_t to)
{
    const bool to_function =
        image_function_starting_at(checker->image, to) && to != flow->nodes[0].block->address;
    uint8_t *roles = stretch_between(arena, flow, from, to_function ? CFG_NONE : to, true);
    for (size_t e = 1; e < flow->edge_count; e++) {
        const FlowEdge *edge = &flow->edges[e];
        const FlowNode *node = &flow->nodes[edge->from];
        const bool opaque = edge->kind == FLOW_EDGE_OPAQUE;
        for (uint32_t i = 0; opaque && node->block->callee == from && i < node->in_count; i++)
            roles[node->in_edges[i]] |= STRETCH_STARTS;
        if (to_function && calls_ends(flow, edge, to))
            roles[e] = (roles[e] & STRETCH_STARTS) | STRETCH_ENDS;
    }
    return roles;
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
        cycles[i] =
            time_stretch(
                checker, job, section_roles(scratch, checker, flow, cut[0], cut[1]),
                arena_printf(scratch, "%s held", checker->system->resources[section->resource]))
                .cycles;
        cut += 2;
        if (cycles[i] == 0) {
            diag_add(checker->diag, DIAG_BAD_INPUT, section->place,
                     "name a place in its code or in what that calls", "%s never comes to %s",
                     spec->name, section->from);
            return false;
        }
    }
    return true;
}

static void measure_lock(const Checker *checker, Job *job)
{
    g_autoptr(Arena) scratch = arena_new();
    const uint8_t *roles = job_flow(job) && !job_is_interrupt(job)
                               ? locks_roles(scratch, job_flow(job), checker->image)
                               : NULL;
    if (roles)
        job->task->locked = time_stretch(checker, job, roles, "the scheduler locked");
}

bool blocking_measure(Checker *checker)
{
    const ImageSymbol *counter = NULL;
    if (!find_counter(checker, &counter))
        return false;
    bool in_trap = !checker->is_arm;
    bool good =
        !checker->dispatcher || measure_masks(checker, checker->dispatcher, counter, &in_trap);
    EACH_TASK (job, checker) {
        good &= measure_masks(checker, job, counter, &in_trap) && measure_sections(checker, job);
        measure_lock(checker, job);
    }
    return good;
}
