#include "flow/analysis.h"

#include "flow/assumptions.h"
#include "flow/callers.h"
#include "flow/domain/setting_use.h"
#include "flow/findings.h"
#include "flow/graph/rows.h"
#include "flow/graph/stack.h"
#include "flow/strategy.h"

static Range sp_alignment(const Abi *abi, const FlowCallers *callers)
{
    uint32_t misalignment = callers->sp_known ? callers->sp % abi->stack_align : 0;
    return range_strided(misalignment, UINT32_MAX, abi->stack_align);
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
    ExploreRequest explore_request = {
        .request = request,
        .cfg = cfg,
        .sp = sp_alignment(&request->isa->abi, &callers),
    };
    explore_request.gp_known = callers_find_gp(request, cfg, &explore_request.gp);
    uint64_t work = 0;
    const Exploration *exploration = strategy_explore(arena, &explore_request, &work);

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
    if (outcome.result && !assumptions_check(request, exploration, graph.flow, diag))
        outcome.result = NULL;
    if (outcome.result)
        assumptions_list(arena, &explore_request, exploration, graph.flow);
    return outcome;
}
