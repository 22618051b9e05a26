/* What it costs a job to be preempted, and what it costs to take an interrupt. */
#include <inttypes.h>

#include "base/parallel.h"
#include "bound/extreme.h"
#include "sched/job.h"
#include "span/leaves.h"
#include "span/pass.h"

#define KIND(kind) (1U << (kind))

/* ---- The core's overheads ---- */

static uint64_t slowest_exception(Leaves *leaves, const GArray *states, CoreException exception)
{
    uint64_t cycles = 0;
    for (guint i = 0; i < states->len; i++) {
        leaves_of_exception(leaves, &g_array_index(states, CoreState, i), exception);
        cycles = MAX(cycles, leaves_slowest(leaves));
    }
    return cycles;
}

/* Returns how long the core can take over work that earlier instructions have left pending. */
static uint64_t time_exceptions(Checker *checker, Leaves *leaves, uint32_t address)
{
    Overheads *overheads = &checker->overheads;
    const CoreState idle = core_idle_state(checker->core, address);
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(CoreState));
    g_array_append_val(states, idle);
    const CoreException plain = { EXCEPTION_ENTRY, address, false };
    const uint64_t from_idle = slowest_exception(leaves, states, plain);
    core_entry_states(checker->core, NULL, address, &leaves->code, states);
    for (int with_float = 0; with_float < 2; with_float++) {
        const bool frame = with_float && checker->float_stacking != STACKING_NONE;
        const uint64_t entry =
            slowest_exception(leaves, states, (CoreException){ EXCEPTION_ENTRY, address, frame });
        const uint64_t exit =
            slowest_exception(leaves, states, (CoreException){ EXCEPTION_RETURN, address, frame });
        overheads->entry[with_float] = MAX(overheads->entry[with_float], entry);
        overheads->exit[with_float] = MAX(overheads->exit[with_float], exit);
    }
    if (checker->float_stacking == STACKING_LAZY)
        overheads->lazy_save = slowest_exception(
            leaves, states, (CoreException){ EXCEPTION_LAZY_SAVE, address, true });
    return slowest_exception(leaves, states, plain) - from_idle;
}

static uint64_t time_from_idle(const Checker *checker, Leaves *leaves, const Insn *insn)
{
    const CoreState idle = core_idle_state(checker->core, insn->address);
    const bool direct = insn->control == CONTROL_BRANCH || insn->control == CONTROL_JUMP ||
                        insn->control == CONTROL_CALL;
    const bool taken = insn->control != CONTROL_NEXT && insn->control != CONTROL_SERVICE &&
                       insn->control != CONTROL_FAULT;
    /* A jump through a register is sent to another line, and into the middle of a word. */
    const uint32_t target =
        direct ? insn->target
               : (insn->address | 63) + 1 + 64 - checker->result->request.isa->code_align;
    leaves_of_step(leaves, &idle,
                   &(CoreInsn){ insn, taken ? target : insn_end(insn), taken, false });
    uint64_t cycles = leaves_slowest(leaves);
    if (insn->control == CONTROL_BRANCH) {
        leaves_of_step(leaves, &idle, &(CoreInsn){ insn, insn_end(insn), false, false });
        cycles = MAX(cycles, leaves_slowest(leaves));
    }
    return cycles;
}

/* An interrupt waits for the instruction that is running, which may be any in the ELF. That may in
 * turn have to wait for the one before it, and for what the core still has pending. */
static void time_overheads(Checker *checker)
{
    g_autoptr(Arena) scratch = arena_new();
    Leaves *leaves = leaves_new(scratch, checker->core, checker->image);
    Overheads *overheads = &checker->overheads;
    uint64_t pending = 0;
    size_t count = 0;
    const ImageSection *sections = image_sections(checker->image, &count);
    for (size_t i = 0; i < count; i++) {
        if (sections[i].executable) {
            const uint64_t there = time_exceptions(checker, leaves, sections[i].address & ~3U);
            pending = MAX(pending, there);
        }
    }
    GHashTable *seen = arena_hash_table(scratch, g_int64_hash, g_int64_equal);
    uint64_t slowest = 0;
    const GArray *functions = pass_functions(scratch, checker->image);
    for (guint f = 0; f < functions->len; f++) {
        const uint32_t address = g_array_index(functions, uint32_t, f);
        const ImageSection *section = image_section_at(checker->image, address);
        g_autoptr(Arena) decoded = arena_new();
        const GArray *code =
            pass_decode_function(decoded, checker->image, checker->result->request.isa, address);
        for (const Insn *insn = (Insn *)code->data; insn < (Insn *)code->data + code->len; insn++) {
            const gint64 kind = (gint64)(section - sections) << 48 | (gint64)insn->control << 40 |
                                (gint64)insn->access_count << 32 | (gint64)insn->opcode << 16 |
                                insn->bytes << 8 | insn->address % 32;
            /* The amount of a shift is in its encoding, and some cores take a cycle for each bit.
             */
            if (insn->timing_class != CLASS_SHIFT && g_hash_table_contains(seen, &kind))
                continue;
            g_hash_table_add(seen, ARENA_COPY(scratch, gint64, &kind, 1));
            const uint64_t cycles = time_from_idle(checker, leaves, insn);
            slowest = MAX(slowest, cycles);
            if (insn->control == CONTROL_JUMP && !checker->is_arm)
                overheads->jump = MAX(overheads->jump, cycles);
        }
    }
    overheads->step = 2 * slowest + pending;
}

/* ---- Hardware on which a preemption has no bounded cost ---- */

static const char *why_not_by_lines(const Target *target, Port port)
{
    const CacheSpec *cache = target_cache(target, port, 0);
    if (!cache)
        return NULL;
    if (target->cache_levels[port] > 1)
        return "has a second level behind it";
    if (cache->write_back)
        return "writes back";
    return cache->policy == POLICY_LRU || cache->ways == 1 ? NULL : "is not LRU";
}

/* The kinds of question whose answers a preemption may change any number of times. */
static uint32_t kinds_not_bounded(const Checker *checker, GString *method)
{
    const Target *target = core_target(checker->core);
    uint32_t kinds = 0;
    for (Port port = 0; port < PORT_COUNT; port++) {
        const char *why = why_not_by_lines(target, port);
        if (!why)
            continue;
        kinds |= port == PORT_CODE ? KIND(ASK_FETCH) : KIND(ASK_LOAD) | KIND(ASK_STORE);
        g_string_append_printf(
            method, " Every %s is taken to hit or miss, whichever is slower, since %s %s.",
            port == PORT_CODE ? "fetch" : "load and store", target_cache(target, port, 0)->name,
            why);
    }
    if (target->predictor.bimodal_entries || target->predictor.btb_entries) {
        kinds |= KIND(ASK_DIRECTION) | KIND(ASK_TARGET);
        g_string_append(
            method,
            " Every prediction from a table is taken to be right or wrong, whichever is slower.");
    }
    return kinds;
}

static const CacheModel *forget_answers(Arena *arena, const CacheModel *caches, uint32_t kinds)
{
    CacheModel *open = ARENA_COPY(arena, CacheModel, caches, 1);
    Site *sites = ARENA_COPY(arena, Site, caches->table.sites, caches->table.site_count);
    for (Site *site = sites; site < sites + caches->table.site_count; site++) {
        if (kinds & KIND(site->kind)) {
            site->answers = ~(AnswerSet)0;
            site->counted = 0;
        }
    }
    GArray *caps = g_array_new(FALSE, FALSE, sizeof(Cap));
    for (const Cap *cap = caches->table.caps; cap < caches->table.caps + caches->table.cap_count;
         cap++) {
        bool holds = true;
        for (uint32_t i = 0; i < cap->term_count; i++)
            holds &= !(kinds & KIND(sites[cap->terms[i].site].kind));
        if (holds)
            g_array_append_vals(caps, cap, 1);
    }
    open->table.sites = sites;
    open->table.caps = arena_take_array(arena, caps, &open->table.cap_count);
    return open;
}

/* The flow graph itself, with each block at its slowest. */
static const PipeModel *slowest_pipeline(const Checker *checker, const Job *job,
                                         const uint64_t *blocks)
{
    Arena *arena = checker->arena;
    const FlowResult *flow = job_flow(job);
    const bool frame = !job->request.plain_frames;
    PipeNode *nodes = ARENA_NEW(arena, PipeNode, flow->node_count);
    PipeEdge *edges = ARENA_NEW(arena, PipeEdge, flow->edge_count);
    PipeCycles *cycles = ARENA_NEW(arena, PipeCycles, flow->edge_count);
    cycles[0].max = job->request.is_handler ? checker->overheads.entry[frame] : 0;
    edges[0] = (PipeEdge){ PIPE_NONE, 0, 0, .max_cycles = cycles[0].max };
    size_t count = 1;
    for (uint32_t n = 0; n < flow->node_count; n++) {
        nodes[n].flow_node = n;
        for (uint32_t i = 0; i < flow->nodes[n].out_count; i++) {
            const uint32_t e = flow->nodes[n].out_edges[i];
            const bool leaves = job->request.is_handler && flow->edges[e].to == FLOW_NONE;
            cycles[e].max = count_add(blocks[e], leaves ? checker->overheads.exit[frame] : 0);
            edges[count++] = (PipeEdge){ n, flow->edges[e].to, e, .max_cycles = cycles[e].max };
        }
    }
    const PipeModel model = { .nodes = nodes,
                              .edges = edges,
                              .node_count = flow->node_count,
                              .edge_count = count,
                              .block_cycles = cycles };
    return ARENA_COPY(arena, PipeModel, &model, 1);
}

static bool bound_again(const Checker *checker, Job *job)
{
    const IpetAnswer answer =
        extreme_cycles(checker->arena, ipet_new(checker->arena, job_flow(job), job->pipeline),
                       IPET_MOST)
            .answer;
    if (answer.status != ILP_BOUNDED) {
        diag_add(checker->diag, DIAG_NO_BOUND, job->spec->place,
                 "raise --effort, or state its wcet",
                 "no bound was found for %s that holds while it is preempted", job->spec->name);
        return false;
    }
    job->task->wcet = answer.bound;
    job->task->wcet_problem = answer.problem;
    job->task->wcet_certificate = answer.solution.certificate;
    return true;
}

/* ---- One job ---- */

static bool is_preempted(const Checker *checker, const Job *job)
{
    bool preempted = job_may_wait(checker, job) || (checker->system->scheduler.tick_cost.amount &&
                                                    (job->preemptive || !job_is_interrupt(job)));
    EACH_TASK (other, checker)
        preempted |= job_preempts(checker, other, job);
    return preempted;
}

static uint64_t slowest_refill(const Target *target, const CacheSpec *cache)
{
    uint64_t cycles = 0;
    for (uint32_t i = 0; i < target->region_class_count; i++) {
        const RegionTiming *timing = &target->region_classes[i];
        if (timing->cached[PORT_CODE] || timing->cached[PORT_DATA])
            cycles = MAX(cycles, region_transfer_cycles(timing, cache->line_bytes, false) +
                                     timing->unsure_waits);
    }
    return cycles + (cache->write_back ? cache->write_back_cycles : 0);
}

static bool has_stated_code(const Checker *checker, const Job *job)
{
    const FlowResult *flow = job_flow(job);
    for (size_t e = 0; flow && job != checker->dispatcher && e < flow->edge_count; e++)
        if (flow->edges[e].kind == FLOW_EDGE_OPAQUE)
            return true;
    return !flow;
}

/* Nothing is known of such code but its time. */
static void allow_for_stated_code(Checker *checker, Job *job)
{
    const Target *target = core_target(checker->core);
    for (uint32_t c = 0; c < target->cache_count; c++)
        job->reload_cycles[c] =
            MAX(job->reload_cycles[c], slowest_refill(target, &target->caches[c]));
    job->restart_cycles = MAX(job->restart_cycles, checker->overheads.step);
    checker_assume(
        checker, "stated-preemption",
        "A preemption costs code with a stated time no more than the slowest instruction "
        "and one refill of each line that it evicts.");
}

static void describe_costs(const Checker *checker, const Job *job, GString *method)
{
    const Target *target = core_target(checker->core);
    g_string_append_printf(method, " A preemption costs it up to %s for the pipeline",
                           finding_time(checker->arena, job->restart_cycles, 0));
    for (uint32_t c = 0; c < target->cache_count; c++)
        if (job->reload_cycles[c])
            g_string_append_printf(
                method, ", and %" PRIu64 " for each of up to %" PRIu64 " useful lines of %s",
                job->reload_cycles[c], footprint_reloads(job->footprints[c], NULL),
                target->caches[c].name);
    g_string_append_c(method, '.');
}

static bool allow_for_preemption(Checker *checker, Job *job, const Divergence *divergence,
                                 GString *method)
{
    const Target *target = core_target(checker->core);
    if (!divergence->converges) {
        g_string_append(method,
                        " Every instruction is taken at its slowest, since a preemption could "
                        "not be shown to cost this core a bounded time.");
        job->pipeline = slowest_pipeline(checker, job, divergence->slowest_blocks);
        return bound_again(checker, job);
    }
    job->restart_cycles = divergence->restart_cycles;
    for (Port port = 0; port < PORT_COUNT; port++) {
        uint64_t *cycles = &job->reload_cycles[target->cache_path[port][0]];
        if (target->cache_levels[port] > 0 && !why_not_by_lines(target, port))
            *cycles = MAX(*cycles, divergence->reload_cycles[port]);
    }
    const uint32_t kinds = kinds_not_bounded(checker, method);
    if (kinds == 0)
        return true;
    const ModelRequest model = job_model(checker, job);
    job->pipeline = pipemodel_analyze(
        checker->arena, &model, forget_answers(checker->arena, job->task->bound->caches, kinds),
        checker->diag);
    return job->pipeline && bound_again(checker, job);
}

/* Jobs that can be preempted by the same returns from traps. */
typedef struct {
    const Checker *checker;
    Job **jobs;
    const GArray *exits;
    Divergence *divergences;
} Batch;

static void explore_job(void *context, size_t index, Arena *arena, Diag *diag G_GNUC_UNUSED)
{
    const Batch *batch = context;
    const Checker *checker = batch->checker;
    Job *job = batch->jobs[index];
    const ModelRequest model = job_model(checker, job);
    for (uint32_t c = 0; c < core_target(checker->core)->cache_count; c++)
        job->footprints[c] = footprint_new(arena, &model, c, job == checker->dispatcher);
    if (job->task->bound)
        batch->divergences[index] = divergence_analyze(
            arena, &model, job->task->bound->pipeline, (const TrapExit *)batch->exits->data,
            is_preempted(checker, job) ? batch->exits->len : 0);
}

static bool cost_job(Checker *checker, Job *job, Divergence divergence)
{
    const BoundResult *bound = job->task->bound;
    job->task->wcet = bound ? bound->wcet : duration_ceiling(job->spec->wcet, checker->clock_hz);
    g_autoptr(GString) method = g_string_new(NULL);
    const bool preempted = is_preempted(checker, job);
    if (bound) {
        job->pipeline = bound->pipeline;
        job->task->wcet_problem = bound->wcet_problem;
        job->task->wcet_certificate = bound->wcet_certificate;
        if (!divergence.explored) {
            diag_add(checker->diag, DIAG_NO_BOUND, job->spec->place,
                     "raise --effort, or state its wcet",
                     "preemptions bring %s into more timing states than the analysis may follow",
                     job->spec->name);
            return false;
        }
        checker->overheads.step = MAX(checker->overheads.step, divergence.longest_step);
        /* A trap of RV32 starts with an idle core, which its bound as a call does not cover. */
        const bool starts_idle = !checker->is_arm && divergence.exit_count > 0;
        if ((preempted || (starts_idle && !divergence.converges)) &&
            !allow_for_preemption(checker, job, &divergence, method))
            return false;
        if (starts_idle && divergence.converges)
            job->start_cycles = divergence.restart_cycles;
    }
    if (preempted && has_stated_code(checker, job))
        allow_for_stated_code(checker, job);
    if (preempted && (!bound || job->restart_cycles > 0 || method->len == 0))
        describe_costs(checker, job, method);
    job->task->preemption_method =
        method->len ? arena_strdup(checker->arena, method->str + 1) : NULL;
    return true;
}

bool preemption_analyze(Checker *checker)
{
    time_overheads(checker);
    /* Whatever can preempt a job comes before it, and so do the ways in which that returns. */
    Job **order = ARENA_NEW(checker->arena, Job *, checker->job_count);
    size_t count = 0;
    if (checker->dispatcher)
        order[count++] = checker->dispatcher;
    for (uint32_t level = 0; level <= BACKGROUND_LEVEL; level++)
        EACH_TASK (job, checker)
            if (job->level == level)
                order[count++] = job;
    GArray *exits = arena_array(checker->arena, sizeof(TrapExit));
    Divergence *divergences = ARENA_NEW(checker->arena, Divergence, count);
    for (size_t done = 0; done < count;) {
        /* Only a trap of RV32 adds to the exits, and those are the most urgent. */
        const bool is_trap = !checker->is_arm && job_is_at_vector(checker, order[done]);
        const size_t end = is_trap ? done + 1 : count;
        parallel_each(checker->arena, checker->result->request.threads, end - done, explore_job,
                      &(Batch){ checker, order + done, exits, divergences + done }, checker->diag);
        for (; done < end; done++) {
            if (!cost_job(checker, order[done], divergences[done]))
                return false;
            g_array_append_vals(exits, divergences[done].exits,
                                (guint)divergences[done].exit_count);
        }
    }
    return true;
}

uint64_t preemption_cost(const Checker *checker, const Job *job, Evictions *const *evictions)
{
    uint64_t cycles = job->restart_cycles;
    for (uint32_t c = 0; c < core_target(checker->core)->cache_count; c++)
        if (job->reload_cycles[c] > 0)
            cycles += job->reload_cycles[c] *
                      footprint_reloads(job->footprints[c], evictions ? evictions[c] : NULL);
    if (job_is_interrupt(job) && checker->dispatcher && job != checker->dispatcher)
        cycles += preemption_cost(checker, checker->dispatcher, evictions);
    return cycles;
}
