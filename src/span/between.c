#include "span/between.h"

#include "span/pass.h"
#include "span/stretch.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    BoundRequest request;
    uint32_t from, to;
} Search;

/* Behind a jump table the graph is not known, so the function's own instructions decide too. */
static bool never_returns(Arena *arena, const BoundRequest *request, const CfgFunction *function)
{
    const GArray *code = pass_decode_function(arena, request->image, request->isa, request->entry);
    bool leaves = code->len == 0;
    for (const Insn *insn = (Insn *)code->data; insn < (Insn *)code->data + code->len; insn++)
        leaves |= insn->control == CONTROL_RETURN || insn->control == CONTROL_RETURN_FROM_TRAP ||
                  (insn->control == CONTROL_JUMP &&
                   !pass_is_possible(request->image, request->entry, insn->target));
    return !function->blocks[0].can_return || (!leaves && function->loop_count > 0);
}

/* Where each pass of the entry's endless loop is taken to start, or FLOW_NONE if it returns. */
static uint32_t find_anchor(const Search *search)
{
    g_autoptr(Arena) scratch = arena_new();
    const BoundRequest *request = &search->request;
    const CfgFunction *function =
        cfg_function(cfg_new(scratch, request->image, request->isa), request->entry);
    if (!never_returns(scratch, request, function))
        return FLOW_NONE;
    if (pass_is_possible(request->image, request->entry, search->from))
        return search->from;
    if (pass_is_possible(request->image, request->entry, search->to))
        return search->to;
    const CfgLoop *largest = function->loops;
    for (const CfgLoop *loop = largest; loop != function->loops + function->loop_count; loop++)
        if (loop->end - loop->header >= largest->end - largest->header)
            largest = loop;
    return function->loop_count > 0 ? function->blocks[largest->header].address : FLOW_NONE;
}

static bool may_outlast_pass(const Search *search, const BoundResult *pass)
{
    uint8_t *roles = stretch_between(search->arena, pass->flow, search->from, search->to, true);
    for (size_t e = 0; e < pass->flow->edge_count; e++)
        if (pass->flow->edges[e].to != FLOW_NONE)
            roles[e] &= (uint8_t)~STRETCH_ENDS;
    return stretch_time(search->arena, pass->flow, pass->pipeline, roles).exists;
}

static void assume_one_pass(const Search *search, uint32_t anchor, BoundResult *part)
{
    GArray *all = arena_array(search->arena, sizeof(FlowAssumption));
    const FlowAssumption one_pass = {
        "one-pass",
        arena_printf(search->arena,
                     "Only passages within one pass of the endless loop, from %s on, are timed.",
                     image_address_name(search->request.image, search->arena, anchor))
    };
    g_array_append_val(all, one_pass);
    g_array_append_vals(all, part->assumptions, (guint)part->assumption_count);
    part->assumptions = (const FlowAssumption *)all->data;
    part->assumption_count = all->len;
}

/* NULL if a call of the request's entry, or one pass of its endless loop, holds no such span. */
static const BoundResult *bound_within(const Search *search)
{
    Arena *arena = search->arena;
    BoundRequest request = search->request;
    const DiagPlace elf = { image_info(request.image)->path, 0 };
    const uint32_t cuts[] = { search->from, search->to };
    const FlowSetting setting = { .cuts = ARENA_COPY(arena, uint32_t, cuts, 2), .cut_count = 2 };
    request.setting = ARENA_COPY(arena, FlowSetting, &setting, 1);
    const uint32_t anchor = find_anchor(search);
    if (anchor != FLOW_NONE && !pass_prepare(arena, &request, anchor, anchor, elf, search->diag))
        return NULL;
    const BoundResult *whole = bound_analyze(arena, &request, search->diag);
    if (!whole->bounded)
        return whole;
    const Stretch stretch = stretch_time(
        arena, whole->flow, whole->pipeline,
        stretch_between(arena, whole->flow, search->from, search->to, anchor == search->to));
    if (!stretch.exists)
        return NULL;
    if (anchor != FLOW_NONE && anchor != search->from && anchor != search->to &&
        may_outlast_pass(search, whole)) {
        diag_add(search->diag, DIAG_BAD_INPUT, elf,
                 "name a place in the loop's own function as one of the two",
                 "after %s, the endless loop may go round before it comes to %s",
                 image_address_name(request.image, arena, search->from),
                 image_address_name(request.image, arena, search->to));
        return NULL;
    }
    BoundResult *part = ARENA_COPY(arena, BoundResult, whole, 1);
    part->bcet = stretch.min;
    if (stretch.max < whole->wcet) {
        part->wcet = stretch.max;
        part->wcet_problem = stretch.problem;
        part->wcet_certificate = stretch.certificate;
    }
    if (anchor != FLOW_NONE)
        assume_one_pass(search, anchor, part);
    return part;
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
        const uint32_t ends[] = { from, to };
        Search search = { arena, diag, request, from, to };
        for (size_t i = 0; i < 2U - inside_entry && !result.bound && !diag_has_errors(diag); i++) {
            const ImageSymbol *around = image_symbol_at(image, ends[i]);
            if (!inside_entry)
                search.request.entry = around ? around->address : ends[i];
            result.within = search.request.entry;
            result.bound = bound_within(&search);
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
