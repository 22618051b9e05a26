#include "flow/callers.h"

#include "flow/references.h"

enum { MAX_CHAIN = 16, MAX_TRACED_SITES = 256, MAX_HELPER_DEPTH = 2 };

/* A far smaller domain than the exploration's, since this runs on code that nobody has bounded. */
typedef struct {
    enum { HOLDS_ANYTHING, HOLDS_CONSTANT, HOLDS_SP } kind; /* sp at the function's entry */
    uint32_t offset;
} Held;

typedef struct {
    bool reached;
    Held registers[REG_COUNT];
} Registers;

typedef struct {
    const Image *image;
    const Isa *isa;
    Cfg *cfg;
    const References *references;
    uint32_t traced_sites;
} Tracer;

static Held compute(const Tracer *t, const Uop *uop, Held a, Held b)
{
    uint32_t word = 0;
    if (uop->op == OP_LOAD && uop->a == REG_ZERO &&
        image_read(t->image, uop->imm, uop->bytes, &word) &&
        !image_section_at(t->image, uop->imm)->writable)
        return (Held){ HOLDS_CONSTANT, word };
    if (uop->op >= OP_OPERATOR_COUNT || a.kind == HOLDS_ANYTHING || b.kind != HOLDS_CONSTANT ||
        (a.kind == HOLDS_SP && uop->op != OP_ADD && uop->op != OP_SUB))
        return (Held){ HOLDS_ANYTHING, 0 };
    return (Held){ a.kind, op_apply(uop->op, a.offset, b.offset) };
}

static void run_insn(const Tracer *t, const Insn *insn, Held *registers)
{
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        Held b = uop->b == REG_IMM ? (Held){ HOLDS_CONSTANT, uop->imm } : registers[uop->b];
        registers[uop->dst] =
            insn->guarded ? (Held){ HOLDS_ANYTHING, 0 } : compute(t, uop, registers[uop->a], b);
    }
}

static bool join(Registers *into, const Registers *other)
{
    bool changed = !into->reached;
    if (changed)
        *into = *other;
    for (int reg = 0; reg < REG_ARCH_COUNT; reg++) {
        Held *mine = &into->registers[reg];
        if (mine->kind != HOLDS_ANYTHING &&
            memcmp(mine, &other->registers[reg], sizeof *mine) != 0) {
            *mine = (Held){ HOLDS_ANYTHING, 0 };
            changed = true;
        }
    }
    return changed;
}

/* What holds after the instruction at `site`, or, with CFG_NONE, wherever the function is left. */
static Registers trace(const Tracer *t, uint32_t address, const Registers *start, uint32_t site,
                       int depth);

static void pass_call(const Tracer *t, const CfgBlock *block, Registers *state, int depth)
{
    const Abi *abi = &t->isa->abi;
    /* A call that links another register is a helper with a convention of its own. */
    bool is_helper =
        block->end == BLOCK_CALL && !(cfg_last_insn(block)->writes & REG_BIT(abi->link));
    if (is_helper && block->callee != CFG_NONE && depth < MAX_HELPER_DEPTH) {
        *state = trace(t, block->callee, state, CFG_NONE, depth + 1);
        return;
    }
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        if (is_helper || (!(abi->preserved & REG_BIT(reg)) && reg != abi->sp && reg != abi->gp))
            state->registers[reg].kind = HOLDS_ANYTHING;
}

static Registers trace(const Tracer *t, uint32_t address, const Registers *start, uint32_t site,
                       int depth)
{
    const CfgFunction *function = cfg_function(t->cfg, address);
    g_autofree Registers *before = g_new0(Registers, function->block_count);
    Registers result = { .reached = false };
    before[0] = *start;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t b = 0; b < function->block_count; b++) {
            const CfgBlock *block = &function->blocks[b];
            Registers state = before[b];
            for (uint32_t i = 0; state.reached && i < block->insn_count; i++) {
                run_insn(t, &block->insns[i], state.registers);
                if (block->insns[i].address == site)
                    join(&result, &state);
            }
            if (state.reached && (block->end == BLOCK_CALL || block->end == BLOCK_SERVICE))
                pass_call(t, block, &state, depth);
            if (state.reached && site == CFG_NONE && block->end == BLOCK_JUMP_REG)
                join(&result, &state);
            for (uint32_t e = 0; state.reached && e < block->successor_count; e++)
                changed |= join(&before[block->successors[e].block], &state) &&
                           block->successors[e].block <= b;
        }
    }
    return result;
}

static Registers at_entry(const Isa *isa)
{
    Registers start = { .reached = true };
    start.registers[REG_ZERO].kind = HOLDS_CONSTANT;
    start.registers[isa->abi.sp].kind = HOLDS_SP;
    return start;
}

/* Where a vector table starts with the first sp and then the address of `function`, or CFG_NONE. */
static uint32_t find_reset_vector(const Tracer *t, uint32_t function)
{
    size_t count = 0;
    const ImageSection *sections = image_sections(t->image, &count);
    uint32_t tag = t->isa->abi.code_address_tag;
    for (size_t i = 0; tag && function == (image_info(t->image)->entry_point & ~tag) && i < count;
         i++) {
        uint32_t word = 0;
        if (image_read(t->image, sections[i].address + 4, 4, &word) && word == (function | tag))
            return sections[i].address;
    }
    return CFG_NONE;
}

static bool is_inside(const ImageSymbol *function, uint32_t address)
{
    return address - function->address < function->size;
}

/* Lists the ways into a function from outside it. False if there may be others. */
static bool list_sites(const Tracer *t, uint32_t address, uint32_t exempt, GArray *sites)
{
    const ImageSymbol *function = image_function_starting_at(t->image, address);
    if (!function || references_hide_callers(t->references, t->cfg, address, exempt))
        return false;
    size_t count = 0;
    const DirectTransfer *transfers =
        references_into(t->references, address, address + MAX(function->size, 1) - 1, &count);
    for (size_t i = 0; i < count; i++) {
        Insn insn;
        g_autoptr(Arena) scratch = arena_new();
        bool inside = is_inside(function, transfers[i].site);
        if (transfers[i].target != address && !inside)
            return false;
        if (transfers[i].target != address)
            continue;
        cfg_decode(scratch, t->image, t->isa, transfers[i].site, 0, &insn);
        if (!inside || insn_is_call(&insn))
            g_array_append_val(sites, transfers[i].site);
    }
    return true;
}

static bool sp_at_entry(Tracer *t, uint32_t function, int chain, uint32_t *sp);

static bool sp_at_site(Tracer *t, uint32_t site, int chain, uint32_t *sp)
{
    const ImageSymbol *caller = image_symbol_at(t->image, site);
    if (!caller || t->traced_sites++ >= MAX_TRACED_SITES)
        return false;
    Registers start = at_entry(t->isa);
    Registers there = trace(t, caller->address, &start, site, 0);
    Held held = there.registers[t->isa->abi.sp];
    *sp = 0;
    if (!there.reached || held.kind == HOLDS_ANYTHING ||
        (held.kind == HOLDS_SP && !sp_at_entry(t, caller->address, chain + 1, sp)))
        return false;
    *sp += held.offset;
    return true;
}

static bool sp_at_entry(Tracer *t, uint32_t function, int chain, uint32_t *sp)
{
    uint32_t vectors = find_reset_vector(t, function);
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (chain >= MAX_CHAIN ||
        !list_sites(t, function, vectors == CFG_NONE ? CFG_NONE : vectors + 4, sites))
        return false;
    bool known = vectors != CFG_NONE && image_read(t->image, vectors, 4, sp);
    if (!known && function == image_info(t->image)->entry_point)
        return false;
    for (guint i = 0; i < sites->len; i++) {
        uint32_t at_site = 0;
        if (!sp_at_site(t, g_array_index(sites, uint32_t, i), chain, &at_site) ||
            (known && at_site != *sp))
            return false;
        known = true;
        *sp = at_site;
    }
    return known;
}

FlowCallers callers_find(Arena *arena, const FlowRequest *request, Cfg *cfg)
{
    g_autoptr(Arena) scratch = arena_new();
    Tracer t = { request->image, request->isa, cfg, request->references, 0 };
    if (!t.references)
        t.references = references_find(scratch, request->image, request->isa);
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    FlowCallers callers = { .sp_known = request->sp_given, .sp = request->sp };
    callers.complete = request->entry != (image_info(request->image)->entry_point & ~1U) &&
                       list_sites(&t, request->entry, CFG_NONE, sites) && sites->len > 0;
    callers.sites = arena_take_array(arena, sites, &callers.site_count);
    if (!callers.sp_known)
        callers.sp_known = sp_at_entry(&t, request->entry, 0, &callers.sp);
    return callers;
}

bool callers_find_gp(const FlowRequest *request, Cfg *cfg, uint32_t *gp)
{
    const Abi *abi = &request->isa->abi;
    const ImageSymbol *symbol = image_symbol_named(request->image, "__global_pointer$");
    if (abi->gp == REG_ZERO || symbol) {
        *gp = symbol ? symbol->address : 0;
        return abi->gp != REG_ZERO;
    }
    Tracer t = { request->image, request->isa, cfg, NULL, 0 };
    uint32_t reset = image_info(request->image)->entry_point;
    const CfgFunction *function = cfg_function(cfg, reset);
    for (const CfgBlock *b = function->blocks; b < function->blocks + function->block_count; b++) {
        if (b->end != BLOCK_CALL && b->end != BLOCK_TAIL_CALL)
            continue;
        Registers start = at_entry(request->isa);
        Held held = trace(&t, reset, &start, cfg_last_insn(b)->address, 0).registers[abi->gp];
        *gp = held.offset;
        if (held.kind == HOLDS_CONSTANT)
            return true;
    }
    return false;
}
