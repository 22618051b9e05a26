#include "flow/assumptions.h"

#include "flow/domain/state.h"
#include "image/place.h"
#include "image/source.h"

static const struct {
    uint32_t reliance; /* 0 for those that every result has */
    FlowAssumption assumption;
} defaults[] = {
    { 0, { "code", "Code holds what the ELF says." } },
    { 0,
      { "any-input",
        "Writable memory and the argument registers may hold anything at the call." } },
    { RELIED_ON_CONSTANTS, { "constants", "Read-only sections hold what the ELF says." } },
    { RELIED_ON_STABLE_GLOBALS,
      { "stable-globals",
        "A global or an escaped local that is not declared volatile or atomic changes only by "
        "this call's own stores, even if it is read through a volatile or atomic access." } },
    { RELIED_ON_SAVED_REGISTERS,
      { "saved-registers", "A store through a pointer of unknown value may change any global or "
                           "escaped local, but no saved register or return address." } },
    { RELIED_ON_EXTENTS,
      { "local-extents",
        "A pointer to a local reaches only that local, as far as DWARF says it extends." } },
    { RELIED_ON_ROUTINES,
      { "division-routines",
        "The compiler's division routines, known by their exact code, give the right results." } },
    { RELIED_ON_CONVENTION,
      { "calling-convention",
        "Code that is not analyzed at its call keeps to the calling convention." } },
};

static void add(GArray *list, const char *id, const char *text)
{
    FlowAssumption assumption = { id, text };
    g_array_append_val(list, assumption);
}

static bool has_opaque_edge(const FlowResult *flow)
{
    for (size_t e = 0; e < flow->edge_count; e++)
        if (flow->edges[e].kind == FLOW_EDGE_OPAQUE)
            return true;
    return false;
}

/* Calibration tables are read-only to the compiler, and yet are changed on the board. */
static void add_constant_objects(Arena *arena, GArray *list, const Image *image,
                                 const GPtrArray *objects)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < objects->len; i++)
        g_string_append_printf(
            names, "%s%s", i ? ", " : "",
            image_address_name(image, arena, ((const ImageSymbol *)objects->pdata[i])->address));
    if (objects->len > 0)
        add(list, "constant-data",
            arena_printf(arena, "This constant data is not changed after the build: %s.",
                         names->str));
}

static bool is_stated(Binder *binder, uint32_t address)
{
    size_t count = 0;
    const BindMemory *stated = bind_memory(binder, &count);
    for (size_t i = 0; i < count; i++)
        if (stated[i].kind != BIND_MEMORY_RANGE && stated[i].extent.first <= address &&
            address <= stated[i].extent.last)
            return true;
    return false;
}

/* The object, out of those whose contents were used, that holds all the addresses; or NULL. */
static const ImageSymbol *constant_at(const FlowRequest *request, const Exploration *exploration,
                                      const FlowAccess *access)
{
    const uint32_t first = range_umin(access->address.range);
    const ImageSection *section = access->reached && !access->address.on_stack
                                      ? image_section_at(request->image, first)
                                      : NULL;
    if (!section || section->writable)
        return NULL;
    const ImageSymbol *object = image_symbol_at(request->image, first);
    return object && range_umax(access->address.range) - object->address < MAX(object->size, 1) &&
                   g_ptr_array_find((GPtrArray *)exploration->constant_objects, object, NULL) &&
                   !is_stated(request->binder, first)
               ? object
               : NULL;
}

bool assumptions_check(const FlowRequest *request, const Exploration *exploration,
                       const FlowResult *flow, Diag *diag)
{
    const size_t count = exploration->constant_objects->len > 0 ? flow->visit_count : 0;
    for (const Visit *visit = flow->visits; visit < flow->visits + count; visit++) {
        const FlowAccess *access = visit->data.accesses;
        const CfgBlock *block = flow->nodes[visit->node].block;
        for (const Insn *insn = block->insns; access < visit->data.accesses + block->access_count;
             insn++) {
            for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
                const ImageSymbol *object =
                    uop->op == OP_STORE ? constant_at(request, exploration, access) : NULL;
                access += uop_is_access(uop);
                if (!object)
                    continue;
                g_autoptr(Arena) arena = arena_new();
                const char *name = image_unique_name(request->image, arena, object->address);
                diag_add(diag, DIAG_BAD_INPUT, image_diag_place(request->image, insn->address),
                         arena_printf(arena,
                                      "state <cb:memory of=\"%s\" is=\"variable\"/>, or "
                                      "is=\"constant\" if the store changes nothing",
                                      name),
                         "%s stores to %s, which is in a read-only section and was taken to hold "
                         "what the ELF says",
                         image_address_name(request->image, arena, insn->address), name);
                return false;
            }
        }
    }
    return true;
}

void assumptions_list(Arena *arena, const ExploreRequest *request, const Exploration *exploration,
                      FlowResult *flow)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(FlowAssumption));
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        if (!defaults[i].reliance || (defaults[i].reliance & exploration->relied_on))
            g_array_append_val(list, defaults[i].assumption);
    add_constant_objects(arena, list, request->request->image, exploration->constant_objects);
    if (request->gp_known)
        add(list, "gp", arena_printf(arena, "gp is 0x%08x, as the ELF states.", request->gp));
    if (flow->callers.sp_known)
        add(list, "sp",
            arena_printf(arena, "sp is 0x%08x at the call, %s.", flow->callers.sp,
                         request->request->sp_given ? "as given"
                                                    : "as in every call that traces from reset"));
    else
        add(list, "sp",
            arena_printf(arena,
                         "sp is a multiple of %u at the call, and the stack does not wrap around.",
                         request->request->isa->abi.stack_align));
    if (flow->left_out_count > 0)
        add(list, "no-return", "Code from which there is no way to a return is not run.");
    if (has_opaque_edge(flow))
        add(list, "opaque-stack", "Code that has a stated cost uses no stack.");
    flow->assumptions = arena_take_array(arena, list, &flow->assumption_count);
}
