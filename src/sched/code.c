/* Bounds the code of each job. What one may write decides what another can rely on, and so in turn
 * what that may write; the analyses are repeated until none of this grows any more. */
#include "base/parallel.h"
#include "flow/bind_report.h"
#include "flow/references.h"
#include "image/place.h"
#include "image/source.h"
#include "isa/thumb/thumb.h"
#include "sched/job.h"
#include "sched/touches.h"
#include "span/pass.h"
#include "span/place.h"

/* A store that may go to more bytes than this is taken for one through an unknown pointer. */
enum { MAX_KNOWN_SPAN = 1 << 16 };

/* ---- Finding the code ---- */

static bool find(const Checker *checker, const char *text, DiagPlace where, uint32_t *address)
{
    return span_find_place(checker->image, text, where, checker->diag, address);
}

/* A job lasts from the return of the call in which the task waits until that call is made again. */
static bool find_wait(const Checker *checker, const Job *job, uint32_t *from, uint32_t *to)
{
    const SystemTask *spec = job->spec;
    uint32_t callee = 0;
    if (!find(checker, spec->waits_in, spec->place, &callee))
        return false;
    const GArray *code =
        pass_decode_function(checker->arena, checker->image, job->request.isa, *from);
    unsigned calls = 0;
    for (const Insn *insn = (Insn *)code->data; insn < (Insn *)code->data + code->len; insn++) {
        uint32_t target = insn->target;
        if ((insn->control == CONTROL_CALL ||
             (insn->control == CONTROL_CALL_REG && insn > (Insn *)code->data &&
              cfg_paired_target(insn - 1, insn, &target))) &&
            target == callee) {
            calls++;
            *from = insn_end(insn);
            *to = insn->address;
        }
    }
    if (calls != 1)
        diag_add(checker->diag, DIAG_BAD_INPUT, spec->place,
                 "give from and to instead, or list as its entry a function that holds one job",
                 "%s must call %s in one place, but does so in %u", spec->entry, spec->waits_in,
                 calls);
    return calls == 1;
}

static bool find_cuts(const Checker *checker, Job *job)
{
    const SystemTask *spec = job->spec;
    uint32_t *cuts = ARENA_NEW(checker->arena, uint32_t, 2 * spec->section_count);
    job->setting = (FlowSetting){ .cuts = cuts, .cut_at_system_registers = true };
    bool found = true;
    for (const SystemSection *section = spec->sections;
         section < spec->sections + spec->section_count; section++) {
        if (section->from)
            found &=
                find(checker, section->from, section->place, &cuts[job->setting.cut_count++]) &&
                find(checker, section->to, section->place, &cuts[job->setting.cut_count++]);
    }
    return found;
}

static bool has_code(const Job *job)
{
    return job->spec->entry || job->spec->from;
}

static bool find_code(const Checker *checker, Job *job, const References *references)
{
    const CheckRequest *check = &checker->result->request;
    const SystemTask *spec = job->spec;
    job->writes = arena_array(checker->arena, sizeof(FlowExtent));
    job->writes_anywhere = job->writes_locals = job->uses_float = job->may_pend_kernel =
        !has_code(job);
    job->task->stop = SYSTEM_NONE;
    job->request = (BoundRequest){
        .image = check->image,
        .target = check->target,
        .isa = check->isa,
        .annotations = check->annotations,
        .is_handler = job_is_at_vector(checker, job) && checker->is_arm,
        .keep_registers = true,
        .effort = check->effort,
        .setting = &job->setting,
        .references = references,
    };
    job->task->is_exception = job->request.is_handler && has_code(job);
    if (!has_code(job))
        return true;
    uint32_t *from = &job->task->address;
    uint32_t *to = &job->task->stop;
    if (!find(checker, spec->entry ? spec->entry : spec->from, spec->place, from) ||
        (spec->to && !find(checker, spec->to, spec->place, to)) ||
        (spec->waits_in && !find_wait(checker, job, from, to)) || !find_cuts(checker, job))
        return false;
    job->request.entry = *from;
    if (*to == SYSTEM_NONE)
        return true;
    if (!pass_prepare(checker->arena, &job->request, *from, *to, spec->place, checker->diag))
        return false;
    job->setting = *job->request.setting;
    job->request.setting = &job->setting;
    return true;
}

/* The handlers are bounded by themselves, so in the dispatcher they take no time. */
static void hide_handlers(const Checker *checker)
{
    BoundRequest *request = &checker->dispatcher->request;
    Annotations *annotations = ARENA_COPY(checker->arena, Annotations, request->annotations, 1);
    GArray *facts = arena_array(checker->arena, sizeof(Fact));
    g_array_append_vals(facts, annotations->facts, (guint)annotations->count);
    EACH_TASK (job, checker) {
        const Fact fact = {
            .index = facts->len,
            .kind = FACT_COST,
            .stated_at = job->spec->place,
            .description = arena_printf(checker->arena, "%s is bounded by itself", job->spec->name),
            .optional = true,
            .at = { LOCATOR_ADDRESS, .offset = job->task->address },
            .cost.of_function = true,
        };
        if (job_is_interrupt(job) && has_code(job))
            g_array_append_val(facts, fact);
    }
    annotations->facts = (const Fact *)facts->data;
    annotations->count = facts->len;
    request->annotations = annotations;
}

/* ---- What a job does to others ---- */

static gint by_first(gconstpointer a, gconstpointer b)
{
    const uint32_t left = ((const FlowExtent *)a)->first;
    const uint32_t right = ((const FlowExtent *)b)->first;
    return (left > right) - (left < right);
}

static void merge_extents(GArray *extents)
{
    g_array_sort(extents, by_first);
    FlowExtent *all = (FlowExtent *)extents->data;
    guint kept = 0;
    for (guint i = 0; i < extents->len; i++) {
        if (kept > 0 && all[i].first <= (uint64_t)all[kept - 1].last + 1)
            all[kept - 1].last = MAX(all[kept - 1].last, all[i].last);
        else
            all[kept++] = all[i];
    }
    g_array_set_size(extents, kept);
}

static void note_store(const Checker *checker, Job *job, const Touch *touch)
{
    const ImageSymbol *symbol = image_symbol_at(checker->image, touch->first);
    const bool in_object = symbol && touch->last - symbol->address < symbol->size;
    if (!in_object && touch->last - touch->first >= MAX_KNOWN_SPAN)
        job->writes_anywhere = true;
    else
        g_array_append_vals(job->writes, &(FlowExtent){ touch->first, touch->last }, 1);
    job->writes_locals |= !in_object && !touch->exact;
    job->may_pend_kernel |= touch->first == ICSR;
}

static void note_effects(const Checker *checker, Job *job)
{
    const RegSet float_registers = ~(RegSet)0 << THUMB_S0 | REG_BIT(THUMB_FPSCR);
    const FlowResult *flow = job_flow(job);
    g_autoptr(Arena) scratch = arena_new();
    const GArray *touches = touches_list(scratch, flow);
    for (const Touch *touch = (Touch *)touches->data; touch < (Touch *)touches->data + touches->len;
         touch++)
        if (touch->stores && !touch->on_stack)
            note_store(checker, job, touch);
    merge_extents(job->writes);
    for (const FlowEdge *edge = flow->edges; edge < flow->edges + flow->edge_count; edge++) {
        const bool opaque = edge->kind == FLOW_EDGE_OPAQUE;
        const bool sleeps = opaque && flow->nodes[edge->from].block->end == BLOCK_SERVICE &&
                            job->spec->kind == TASK_BACKGROUND;
        job->uses_float |= opaque;
        if (opaque && !sleeps && !(job == checker->dispatcher && edge->opaque_max == 0))
            job->writes_anywhere = job->writes_locals = job->may_pend_kernel = true;
    }
    for (const FlowNode *node = flow->nodes; node < flow->nodes + flow->node_count; node++)
        for (const Insn *insn = node->block->insns; insn <= cfg_last_insn(node->block); insn++)
            job->uses_float |= checker->is_arm && ((insn->reads | insn->writes) & float_registers);
}

/* Says whether that differs from what its bound allowed for. */
static bool update_request(const Checker *checker, Job *job)
{
    GArray *extents = arena_array(checker->arena, sizeof(FlowExtent));
    FlowForeignWrites foreign = { .interrupts =
                                      checker->system->scheduler.tick_period.amount != 0 };
    EACH_JOB (other, checker) {
        if (other == job || !(job_preempts(checker, other, job) || job_may_wait(checker, job)))
            continue;
        g_array_append_vals(extents, other->writes->data, other->writes->len);
        foreign.interrupts = true;
        foreign.any_global |= other->writes_anywhere;
        foreign.escaped_locals |= other->writes_locals;
    }
    merge_extents(extents);
    foreign.extents = (const FlowExtent *)extents->data;
    foreign.extent_count = extents->len;
    const bool plain = checker->float_stacking == STACKING_NONE ||
                       (checker->float_stacking == STACKING_LAZY && !job->uses_float);
    const FlowForeignWrites old = job->setting.foreign;
    const bool same =
        old.any_global == foreign.any_global && old.escaped_locals == foreign.escaped_locals &&
        old.extent_count == foreign.extent_count &&
        (extents->len == 0 ||
         memcmp(old.extents, extents->data, extents->len * sizeof(FlowExtent)) == 0) &&
        (!job->request.is_handler || plain == job->request.plain_frames);
    job->setting.foreign = foreign;
    job->request.plain_frames = plain;
    return !same;
}

static gint by_level(gconstpointer a, gconstpointer b)
{
    const Job *left = *(Job *const *)a;
    const Job *right = *(Job *const *)b;
    return (left->level > right->level) - (left->level < right->level);
}

static bool flow_until_settled(Checker *checker)
{
    GPtrArray *order = arena_ptr_array(checker->arena);
    EACH_JOB (job, checker)
        g_ptr_array_add(order, job);
    g_ptr_array_sort(order, by_level);
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = 0; i < order->len; i++) {
            Job *job = g_ptr_array_index(order, i);
            while (update_request(checker, job) || !job->task->bound) {
                if (!has_code(job))
                    break;
                changed = true;
                job->task->bound = job->bound =
                    bound_start(checker->arena, &job->request, checker->diag);
                if (diag_has_errors(checker->diag))
                    return false;
                if (job_flow(job))
                    note_effects(checker, job);
            }
        }
    }
    return true;
}

static void finish_bound(void *jobs, size_t index, Arena *arena, Diag *diag)
{
    const Job *job = (const Job *)jobs + index;
    if (job->bound)
        bound_finish(arena, job->bound, diag);
}

/* Only the flow analyses depend on each other. */
static bool bound_jobs(Checker *checker)
{
    if (flow_until_settled(checker))
        parallel_each(checker->arena, checker->result->request.threads, checker->job_count,
                      finish_bound, checker->jobs, checker->diag);
    return !diag_has_errors(checker->diag);
}

/* ---- Interrupts that share a vector ---- */

static bool calls_several_handlers(const FlowResult *flow)
{
    g_autofree bool *after_call = g_new0(bool, flow->node_count);
    for (bool changed = true; changed;) {
        changed = false;
        for (const FlowEdge *edge = flow->edges + 1; edge < flow->edges + flow->edge_count;
             edge++) {
            const bool calls = edge->kind == FLOW_EDGE_OPAQUE;
            if (calls && after_call[edge->from])
                return true;
            if ((calls || after_call[edge->from]) && edge->to != FLOW_NONE && !after_call[edge->to])
                changed = after_call[edge->to] = true;
        }
    }
    return false;
}

static bool check_return(const Checker *checker, const Job *job)
{
    const FlowResult *flow = job_flow(job);
    const bool ends_trap = job_is_at_vector(checker, job);
    for (size_t e = 1; !checker->is_arm && e < flow->edge_count; e++) {
        const FlowEdge *edge = &flow->edges[e];
        if (edge->to != FLOW_NONE || edge->kind == FLOW_EDGE_OPAQUE ||
            ends_trap == (flow->nodes[edge->from].block->end == BLOCK_LEAVE))
            continue;
        diag_add(
            checker->diag, DIAG_BAD_INPUT, job->spec->place,
            ends_trap
                ? "name the code at mtvec that calls it: <interrupts dispatcher=\"...\"/>"
                : "list it as an <interrupt> of a system with no dispatcher, or as the dispatcher",
            "%s %s with mret", job->spec->name, ends_trap ? "does not end" : "ends");
        return false;
    }
    return true;
}

bool code_bound(Checker *checker)
{
    bool good = true;
    const References *references =
        references_find(checker->arena, checker->image, checker->result->request.isa);
    EACH_JOB (job, checker)
        good &= find_code(checker, job, references);
    if (good && checker->dispatcher)
        hide_handlers(checker);
    if (!good || !bound_jobs(checker))
        return false;

    GPtrArray *binders = arena_ptr_array(checker->arena);
    checker->result->bounded = true;
    EACH_JOB (job, checker) {
        const BoundResult *bound = job->task->bound;
        if (!bound)
            continue;
        g_ptr_array_add(binders, bound->binder);
        checker->result->bounded &= bound->bounded;
        good &= waiting_check(checker, job) && (!bound->bounded || check_return(checker, job));
    }
    bind_report_verdicts((const Binder *const *)binders->pdata, binders->len, checker->diag);
    checker->dispatches_in_batches = checker->dispatcher && checker->result->bounded &&
                                     !checker->is_arm &&
                                     calls_several_handlers(job_flow(checker->dispatcher));
    return good;
}
