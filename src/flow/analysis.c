#include "flow/analysis.h"

#include "flow/assumptions.h"
#include "flow/callers.h"
#include "flow/domain/setting_use.h"
#include "flow/explore/explore.h"
#include "flow/findings.h"
#include "flow/graph/rows.h"
#include "flow/graph/stack.h"

/* A second exploration is made unless the first was costly, and a third only if both were cheap.
 * A missing bound is worth more. */
enum { MAX_EXPLORATIONS = 3, CHEAP_WORK = 90000, COSTLY_WORK = 1000000 };

static Range sp_alignment(const Abi *abi, const FlowCallers *callers)
{
    uint32_t misalignment = callers->sp_known ? callers->sp % abi->stack_align : 0;
    return range_strided(misalignment, UINT32_MAX, abi->stack_align);
}

static size_t count_shares(const Exploration *exploration)
{
    const Log *log = exploration->roots[0].log;
    g_autoptr(GHashTable) loops = g_hash_table_new(NULL, NULL);
    for (uint32_t e = 0; e < log_count(log, LOG_EPISODES); e++)
        if (LOG_EPISODE(log, e)->share.loop || LOG_EPISODE(log, e)->workload.proven)
            g_hash_table_add(loops, (gpointer)LOG_EPISODE(log, e)->loop);
    return g_hash_table_size(loops);
}

/* Keeping states apart can lose precision too, where it runs out of budget half way. */
static bool is_worse(const Exploration *next, const Exploration *best)
{
    size_t trouble = findings_count_trouble(next);
    size_t before = findings_count_trouble(best);
    if (trouble != before)
        return trouble > before;
    uint64_t weight = next->roots[0].log->weight;
    return weight / 2 > best->roots[0].log->weight ||
           (weight > best->roots[0].log->weight / 2 && count_shares(next) < count_shares(best));
}

/* The first exploration joins all states that meet, and shows which of them should not be. */
static const Exploration *explore_until_settled(Arena *arena, ExploreRequest *request,
                                                uint64_t *all_work)
{
    Arena *best_arena = NULL;
    const Exploration *best = NULL;
    uint64_t work = 0;
    bool again = true;
    for (int round = 0; again && round < MAX_EXPLORATIONS; round++) {
        Arena *own = arena_new();
        bool news = false;
        request->keep_apart = round > 0;
        const Exploration *next = explore(own, request, &news);
        bool deferred = next->deferred;
        *all_work += next->work;
        work += next->work / MAX(request->request->effort, 1);
        news |= round > 0 && next->kept_apart && findings_count_trouble(next) > 0;
        if (best && is_worse(next, best)) {
            arena_free(own);
        } else {
            arena_free(best_arena);
            best_arena = own;
            best = next;
        }
        bool troubled = findings_count_trouble(best) > 0;
        request->bounded = !troubled;
        request->desperate = round > 0 && troubled;
        uint64_t limit =
            round > 0 ? (troubled ? COSTLY_WORK : CHEAP_WORK) : (troubled + 1U) * COSTLY_WORK;
        again = (news && work < limit) || (deferred && troubled && !best->exhausted);
    }
    arena_adopt(arena, best_arena, (GDestroyNotify)arena_free);
    return best;
}

static void finish_graph(Arena *arena, const FlowRequest *request, const Graph *graph)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(FlowRow));
    rows_of_structure(arena, graph, rows);
    rows_of_caps(arena, graph, rows);
    rows_of_odometers(arena, graph, rows);
    bind_rows(request->binder, graph->flow, rows);
    graph->flow->rows = arena_take_array(arena, rows, &graph->flow->row_count);
    stack_bound(arena, graph);
}

FlowOutcome flow_analyze(Arena *arena, const FlowRequest *request, Diag *diag)
{
    Cfg *cfg = cfg_new(arena, request->image, request->isa);
    FlowCallers callers = callers_find(arena, request, cfg);
    callers.complete &= !request->setting || !request->setting->span;
    setting_shape_cfg(request, cfg);
    g_autoptr(Arena) scratch = arena_new();
    ExploreRequest explore_request = {
        .request = request,
        .cfg = cfg,
        .lessons = lessons_new(scratch, request->effort),
        .sp = sp_alignment(&request->isa->abi, &callers),
    };
    explore_request.gp_known = callers_find_gp(request, cfg, &explore_request.gp);
    uint64_t work = 0;
    const Exploration *exploration = explore_until_settled(arena, &explore_request, &work);

    if (exploration->exhausted) {
        findings_report_exhaustion(request, exploration, diag);
        return (FlowOutcome){ 0 };
    }

    Graph graph = graph_build(arena, exploration);
    if (graph.flow) {
        graph.flow->callers = callers;
        graph.flow->work = work;
        finish_graph(arena, request, &graph);
    }
    FlowOutcome outcome = findings_report(arena, request, exploration, &graph, diag);
    outcome.sketch = graph.flow;
    if (outcome.result)
        assumptions_list(arena, &explore_request, exploration, graph.flow);
    return outcome;
}
