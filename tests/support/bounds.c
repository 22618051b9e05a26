#include "support/bounds.h"

#include "annot/load.h"
#include "isa/catalog.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"
#include "target/target.h"

Bounded test_bound(Arena *arena, const char *elf, const char *target, const char *entry,
                   const char *annotations)
{
    Diag *diag = diag_new(arena);
    BoundRequest request = { .image = test_load_image(arena, elf),
                             .target =
                                 target_load(arena, &(TargetRequest){ .name = target }, diag) };
    assert_non_null(request.target);
    request.isa = isa_select(arena, request.target->isa, target, request.image, diag);
    assert_non_null(request.isa);
    request.entry = test_symbol(request.image, entry);

    const char *files[2] = { NULL };
    if (annotations)
        files[0] = scratch_file(
            arena, "facts.ffx",
            arena_printf(arena,
                         "<flowfacts xmlns:cb='urn:cyclebound:annotations:1'>\n%s</flowfacts>",
                         annotations));
    request.annotations = annot_load(arena, request.image, &(AnnotRequest){ .files = files }, diag);
    assert_non_null(request.annotations);
    return (Bounded){ bound_analyze(arena, &request, diag), diag };
}

static void assert_flow_is_conserved(const FlowResult *flow, const BoundPath *path)
{
    assert_int_equal(path->edges[0].runs, 1);
    for (size_t node = 0; node < flow->node_count; node++) {
        uint64_t entered = 0;
        for (uint32_t i = 0; i < flow->nodes[node].in_count; i++)
            entered += path->edges[flow->nodes[node].in_edges[i]].runs;
        assert_int_equal(entered, path->nodes[node].runs);
    }
}

void assert_worst_path_adds_up(const BoundResult *result)
{
    const BoundPath *path = &result->worst;
    uint64_t by_edge = 0;
    for (size_t edge = 0; edge < result->flow->edge_count; edge++)
        by_edge += path->edges[edge].cycles;
    uint64_t by_node = 0;
    for (size_t node = 0; node < result->flow->node_count; node++)
        by_node += path->nodes[node].cycles;
    uint64_t by_function = 0;
    for (size_t function = 0; function < path->function_count; function++)
        by_function += path->functions[function].self_cycles;
    assert_int_equal(by_edge, result->wcet);
    assert_int_equal(by_node, result->wcet);
    assert_int_equal(by_function, result->wcet);
    assert_int_equal(path->contexts[0].total_cycles, result->wcet);
    if (path->integral)
        assert_flow_is_conserved(result->flow, path);
}
