#include "bound/bound.h"

#include <string.h>

#include "bound/events.h"
#include "bound/refusal.h"
#include "bound/worst.h"

const MemoryAlias *bound_list_aliases(Arena *arena, const BoundRequest *request, size_t *count)
{
    GArray *aliases = g_array_new(FALSE, FALSE, sizeof(MemoryAlias));
    if (request->isa->bit_band)
        g_array_append_val(aliases, *request->isa->bit_band);
    const size_t region_count = request->target ? request->target->region_count : 0;
    for (size_t i = 0; i < region_count * region_count; i++) {
        const Region *from = &request->target->regions[i / region_count];
        const Region *to = &request->target->regions[i % region_count];
        const uint32_t first = MAX(from->backing, to->backing);
        const uint32_t last = MIN(region_backing(from, from->last), region_backing(to, to->last));
        const MemoryAlias alias = { first - from->backing + from->first,
                                    last - from->backing + from->first,
                                    first - to->backing + to->first, 0 };
        if (from != to && first <= last && from->kind != REGION_ROM)
            g_array_append_val(aliases, alias);
    }
    return arena_take_array(arena, aliases, count);
}

static FlowRequest flow_request(Arena *arena, const BoundRequest *request, Binder *binder)
{
    const Target *target = request->target;
    const size_t region_count = target ? target->region_count : 0;
    FlowExtent *ram = ARENA_NEW(arena, FlowExtent, region_count);
    FlowRequest flow = {
        .image = request->image,
        .isa = request->isa,
        .binder = binder,
        .entry = request->entry,
        .ram = ram,
        .is_handler = request->is_handler,
        .sp_given = request->sp_given,
        .sp = request->sp,
        .keep_registers = request->keep_registers,
        .effort = request->effort,
        .setting = request->setting,
        .references = request->references,
        .spent_work = request->spent_work,
    };
    for (size_t i = 0; i < region_count; i++)
        if (target->regions[i].kind == REGION_RAM)
            ram[flow.ram_count++] =
                (FlowExtent){ target->regions[i].first, target->regions[i].last };
    flow.aliases = bound_list_aliases(arena, request, &flow.alias_count);
    return flow;
}

FlowOutcome bound_analyze_flow(Arena *arena, const BoundRequest *request, Binder *binder,
                               Diag *diag)
{
    const FlowRequest flow = flow_request(arena, request, binder);
    return flow_analyze(arena, &flow, diag);
}

static bool bound_paths(Arena *arena, const BoundRequest *request, BoundResult *result, Diag *diag)
{
    const Ipet *ipet = ipet_new(arena, result->flow, result->pipeline);
    Extreme worst = extreme_cycles(arena, ipet, IPET_MOST);
    if (worst.answer.status != ILP_BOUNDED) {
        refusal_report(request, ipet, &worst.answer, diag);
        return false;
    }
    result->wcet = worst.answer.bound;
    result->wcet_problem = worst.answer.problem;
    result->wcet_certificate = worst.answer.solution.certificate;
    result->worst = worst_path(arena, ipet, &worst);
    result->events =
        events_bound(arena, request->target, ipet, &result->worst, &result->event_count);

    g_autoptr(Arena) scratch = arena_new();
    IpetAnswer best = extreme_cycles(scratch, ipet, IPET_LEAST).answer;
    result->bcet = best.bound;
    /* Both are proven of every path, so then there is none. */
    if (best.status == ILP_BOUNDED && result->bcet > result->wcet)
        best.status = ILP_INFEASIBLE;
    if (best.status != ILP_BOUNDED)
        refusal_report(request, ipet, &best, diag);
    return best.status == ILP_BOUNDED;
}

static void gather_assumptions(Arena *arena, BoundResult *result)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(FlowAssumption));
    g_array_append_vals(all, result->flow->assumptions, (guint)result->flow->assumption_count);
    g_array_append_vals(all, result->caches->assumptions, (guint)result->caches->assumption_count);
    g_array_append_vals(all, result->pipeline->assumptions,
                        (guint)result->pipeline->assumption_count);
    result->assumptions = arena_take_array(arena, all, &result->assumption_count);
}

BoundResult *bound_start(Arena *arena, const BoundRequest *request, Diag *diag)
{
    BoundResult *result = ARENA_NEW(arena, BoundResult, 1);
    result->request = *request;
    result->binder =
        bind_new(arena, request->image, request->isa, request->annotations, request->entry, diag);
    result->core = core_new(arena, request->target, diag);
    if (!result->core)
        return result;

    FlowOutcome flow = bound_analyze_flow(arena, request, result->binder, diag);
    result->gaps = flow.gaps;
    result->gap_count = flow.gap_count;
    result->loops_reached = flow.loops_reached;
    result->loops_bounded = flow.loops_bounded;
    result->flow = flow.result;
    return result;
}

void bound_finish(Arena *arena, BoundResult *result, Diag *diag)
{
    const BoundRequest *request = &result->request;
    if (!result->flow)
        return;
    if (request->is_handler)
        result->exception_frame_bytes =
            request->isa->exceptions.frame_bytes[!request->plain_frames];
    result->stack_bytes = count_add(result->flow->stack_bytes, result->exception_frame_bytes);

    ModelRequest model = { .image = request->image,
                           .isa = request->isa,
                           .core = result->core,
                           .flow = result->flow,
                           .is_handler = request->is_handler,
                           .plain_frames = request->plain_frames,
                           .start_states = request->start_states,
                           .effort = request->effort };
    result->caches = cachemodel_analyze(arena, &model);
    result->pipeline = pipemodel_analyze(arena, &model, result->caches, diag);
    if (!result->pipeline)
        return;

    result->unmeasured = result->pipeline->unmeasured;
    gather_assumptions(arena, result);
    result->bounded = bound_paths(arena, request, result, diag);
}

const BoundResult *bound_analyze(Arena *arena, const BoundRequest *request, Diag *diag)
{
    BoundResult *result = bound_start(arena, request, diag);
    bound_finish(arena, result, diag);
    return result;
}

static bool have_same_memory(const BoundRequest *one, const BoundRequest *other)
{
    g_autoptr(Arena) arena = arena_new();
    const FlowRequest a = flow_request(arena, one, NULL);
    const FlowRequest b = flow_request(arena, other, NULL);
    return a.ram_count == b.ram_count && a.alias_count == b.alias_count &&
           (a.ram_count == 0 || memcmp(a.ram, b.ram, a.ram_count * sizeof *a.ram) == 0) &&
           (a.alias_count == 0 ||
            memcmp(a.aliases, b.aliases, a.alias_count * sizeof *a.aliases) == 0);
}

const BoundResult *bound_retarget(Arena *arena, const BoundResult *first, const Target *target,
                                  Diag *diag)
{
    BoundRequest request = first->request;
    request.target = target;
    if (!first->flow || !have_same_memory(&request, &first->request))
        return bound_analyze(arena, &request, diag);
    BoundResult *result = ARENA_NEW(arena, BoundResult, 1);
    *result = (BoundResult){ .request = request,
                             .loops_reached = first->loops_reached,
                             .loops_bounded = first->loops_bounded,
                             .binder = first->binder,
                             .flow = first->flow };
    result->core = core_new(arena, target, diag);
    if (result->core)
        bound_finish(arena, result, diag);
    return result;
}
