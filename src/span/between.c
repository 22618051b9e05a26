#include "span/between.h"

#include "span/pass.h"
#include "span/stretch.h"

static bool never_returns(const BoundRequest *request)
{
    g_autoptr(Arena) scratch = arena_new();
    return !cfg_function(cfg_new(scratch, request->image, request->isa), request->entry)
                ->blocks[0]
                .can_return;
}

/* NULL if the call holds no such span. A function that never returns is taken for one pass of its
 * loop, from `anchor` to `anchor`. */
static const BoundResult *bound_within(Arena *arena, BoundRequest request, uint32_t from,
                                       uint32_t to, uint32_t anchor, Diag *diag)
{
    const FlowSetting setting = { .cuts =
                                      ARENA_COPY(arena, uint32_t, ((uint32_t[]){ from, to }), 2),
                                  .cut_count = 2 };
    request.setting = ARENA_COPY(arena, FlowSetting, &setting, 1);
    const bool is_pass =
        never_returns(&request) && pass_is_possible(request.image, request.entry, anchor);
    if (is_pass && !pass_prepare(arena, &request, anchor, anchor, (DiagPlace){ 0 }, diag))
        return NULL;
    const BoundResult *whole = bound_analyze(arena, &request, diag);
    if (!whole->bounded)
        return whole;
    const Stretch stretch =
        stretch_time(arena, whole->flow, whole->pipeline,
                     stretch_between(arena, whole->flow, from, to, is_pass && anchor == to));
    BoundResult *part = ARENA_COPY(arena, BoundResult, whole, 1);
    part->bcet = stretch.min;
    part->wcet = MIN(stretch.max, whole->wcet);
    return stretch.exists ? part : NULL;
}

Between between_analyze(Arena *arena, BoundRequest request, bool inside_entry, uint32_t from,
                        uint32_t to, Diag *diag)
{
    const Image *image = request.image;
    const DiagPlace elf = { image_info(image)->path, 0 };
    Between result = { NULL, FLOW_NONE };
    if (!inside_entry && pass_is_possible(image, from, to)) {
        if (!pass_prepare(arena, &request, from, to, elf, diag))
            return result;
        result.bound = bound_analyze(arena, &request, diag);
        if (result.bound->gap_count == 0 || result.bound->gaps[0].kind != FLOW_GAP_NO_RETURN)
            return result;
        result.bound = NULL;
    } else {
        const uint32_t anchors[] = { from, to };
        for (size_t i = 0; i < 2 && !result.bound && !diag_has_errors(diag); i++) {
            const ImageSymbol *around = image_symbol_at(image, anchors[i]);
            request.entry = result.within = inside_entry ? request.entry
                                            : around     ? around->address
                                                         : anchors[i];
            result.bound = bound_within(arena, request, from, to, anchors[i], diag);
        }
    }
    if (!result.bound && !diag_has_errors(diag))
        diag_add(
            diag, DIAG_BAD_INPUT, elf,
            inside_entry
                ? "check their order, and that the entry runs both"
                : "check their order; if the way leads through a caller, name that with --entry",
            "no path leads from %s to %s", image_address_name(image, arena, from),
            image_address_name(image, arena, to));
    return result;
}
