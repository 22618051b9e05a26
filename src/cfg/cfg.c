#include "cfg/cfg.h"

#include "cfg/liveness.h"
#include "cfg/order.h"

enum {
    /* Callees are decoded first, to learn if they return. Deeper ones are taken to return. */
    MAX_LOOKAHEAD = 100,
    MAX_GUARDS = 32,
};

struct Cfg {
    Arena *arena;
    const Image *image;
    const Isa *isa;
    GHashTable *functions; /* by address; NULL while being decoded */
    GHashTable *targets;   /* by site: a GArray of addresses */
    GHashTable *demoted;
    uint32_t lookahead;
    GHashTable *cuts;
    bool cut_at_system_registers, loses_reservations;
    uint32_t stopped_function, stop; /* CFG_NONE if there is none */
};

/* A place in the code, with what the instruction before it passes on. */
typedef struct {
    uint32_t address;
    IsaMode mode;
    bool paired; /* its target was set up by the instruction before it, as with auipc */
    bool stops;
} Place;

typedef struct {
    Place place;
    Insn insn;
    DecodeStatus status;
    BlockEnd end;
    uint32_t callee;
    bool exits; /* may leave the function */
    bool leader;
    uint32_t first_edge, edge_count; /* CfgEdges, to sites until blocks are formed */
    uint32_t block;
} Site;

typedef struct {
    Cfg *cfg;
    uint32_t entry;
    GPtrArray *sites;
    GHashTable *site_indices;
    GArray *edges;
    Arena *scratch;
} Walk;

static gpointer key_of(uint32_t address)
{
    return GUINT_TO_POINTER(address);
}

static GHashTable *new_table(Arena *arena, GDestroyNotify free_value)
{
    return arena_adopt(arena, g_hash_table_new_full(NULL, NULL, NULL, free_value),
                       (GDestroyNotify)g_hash_table_unref);
}

Cfg *cfg_new(Arena *arena, const Image *image, const Isa *isa)
{
    Cfg *cfg = ARENA_NEW(arena, Cfg, 1);
    *cfg = (Cfg){
        .arena = arena,
        .image = image,
        .isa = isa,
        .functions = new_table(arena, NULL),
        .targets = new_table(arena, (GDestroyNotify)g_array_unref),
        .demoted = new_table(arena, NULL),
        .cuts = new_table(arena, NULL),
        .stopped_function = CFG_NONE,
    };
    return cfg;
}

/* An exclusive load sets the monitor to whatever an interrupt may leave there. */
static void doubt_reservation(const Cfg *cfg, Insn *insn)
{
    const RegSet monitor = cfg->isa->abi.monitor;
    if (insn->timing_class != CLASS_ATOMIC || !(insn->writes & ~insn->reads & monitor))
        return;
    Uop *uops = ARENA_COPY(cfg->arena, Uop, insn->uops, insn->uop_count);
    for (Uop *uop = uops; uop < uops + insn->uop_count; uop++)
        if (uop->dst < REG_ARCH_COUNT && REG_BIT(uop->dst) == monitor)
            *uop =
                (Uop){ OP_SYSTEM, uop->dst, REG_ZERO, REG_ZERO, REG_ZERO, .imm = UOP_NO_REQUEST };
    insn->uops = uops;
}

DecodeStatus cfg_decode(Arena *arena, const Image *image, const Isa *isa, uint32_t address,
                        IsaMode mode, Insn *insn)
{
    size_t size = 0;
    const uint8_t *bytes = image_bytes_at(image, address, &size);
    *insn = (Insn){ .address = address };
    if (!bytes)
        return DECODE_TRUNCATED;
    if (address % isa->code_align != 0 || image_content_at(image, address) == IMAGE_CONTENT_A32)
        return DECODE_INVALID;
    return isa->decode(isa, arena, address, bytes, size, mode, insn);
}

bool cfg_paired_target(const Insn *setup, const Insn *jump, uint32_t *target)
{
    if (setup->uop_count != 1 || jump->guarded ||
        (jump->control != CONTROL_CALL_REG && jump->control != CONTROL_JUMP_REG &&
         jump->control != CONTROL_RETURN))
        return false;
    const Uop *constant = &setup->uops[0];
    if (constant->op != OP_ADD || constant->a != REG_ZERO || constant->b != REG_IMM ||
        constant->dst >= REG_ARCH_COUNT || jump->reads != REG_BIT(constant->dst))
        return false;

    uint32_t registers[REG_COUNT] = { 0 };
    registers[constant->dst] = constant->imm;
    for (const Uop *uop = jump->uops; uop < jump->uops + jump->uop_count; uop++) {
        if (uop->op == OP_JUMP_REG) {
            *target = (registers[uop->a] + uop->imm) & ~1U;
            return true;
        }
        if (uop->op >= OP_OPERATOR_COUNT)
            break;
        registers[uop->dst] =
            op_apply(uop->op, registers[uop->a], uop->b == REG_IMM ? uop->imm : registers[uop->b]);
    }
    return false;
}

static Site *site_at(const Walk *walk, uint32_t index)
{
    return g_ptr_array_index(walk->sites, index);
}

static guint place_hash(gconstpointer key)
{
    return ((const Place *)key)->address;
}

static gboolean place_equal(gconstpointer left, gconstpointer right)
{
    const Place *a = left;
    const Place *b = right;
    return a->address == b->address && a->mode == b->mode && a->paired == b->paired &&
           a->stops == b->stops;
}

static bool is_cut(const Cfg *cfg, const Insn *before, const Site *site)
{
    return site->place.stops || g_hash_table_contains(cfg->cuts, key_of(site->place.address)) ||
           (cfg->cut_at_system_registers && (before->timing_class == CLASS_SYSTEM_REGISTER ||
                                             site->insn.timing_class == CLASS_SYSTEM_REGISTER));
}

/* Finds or decodes the instruction at `address`. `before` is the one that runs into it, if any. */
static uint32_t reach(Walk *walk, uint32_t address, const Insn *before)
{
    const Cfg *cfg = walk->cfg;
    Site *site = ARENA_NEW(walk->scratch, Site, 1);
    site->place = (Place){ address, before ? before->next_mode : 0, false,
                           walk->entry == cfg->stopped_function && address == cfg->stop &&
                               walk->sites->len > 0 };
    site->status =
        cfg_decode(cfg->arena, cfg->image, cfg->isa, address, site->place.mode, &site->insn);
    if (cfg->loses_reservations && site->status == DECODE_OK)
        doubt_reservation(cfg, &site->insn);
    site->place.paired = before && site->status == DECODE_OK &&
                         cfg_paired_target(before, &site->insn, &site->insn.target);
    site->callee = CFG_NONE;

    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(walk->site_indices, &site->place));
    if (known) {
        site_at(walk, known - 1)->leader = true;
        return known - 1;
    }
    site->leader = !before || before->control != CONTROL_NEXT || site->status != DECODE_OK ||
                   is_cut(cfg, before, site);
    g_ptr_array_add(walk->sites, site);
    g_hash_table_insert(walk->site_indices, &site->place, GUINT_TO_POINTER(walk->sites->len));
    return walk->sites->len - 1;
}

static void add_edge(Walk *walk, Site *site, uint32_t address, bool taken)
{
    CfgEdge edge = { reach(walk, address, taken ? NULL : &site->insn), taken };
    g_array_append_val(walk->edges, edge);
    site->edge_count++;
}

/* Returns whether any is known. */
static bool add_revealed_edges(Walk *walk, Site *site)
{
    const GArray *targets = g_hash_table_lookup(walk->cfg->targets, key_of(site->insn.address));
    for (guint i = 0; targets && i < targets->len; i++)
        add_edge(walk, site, g_array_index(targets, uint32_t, i), true);
    return targets;
}

static bool may_return(Cfg *cfg, uint32_t address)
{
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(cfg->functions, key_of(address), NULL, &known)
            ? !known
            : cfg->lookahead >= MAX_LOOKAHEAD)
        return true;
    return cfg_function(cfg, address)->blocks[0].can_return;
}

/* Whether a callee goes back to just behind its call, to judge by its use of the link register:
 * a far jump never reads it, and a switch helper changes it without saving it. */
static bool returns_plainly(const Cfg *cfg, uint32_t address)
{
    const CfgFunction *callee = g_hash_table_lookup(cfg->functions, key_of(address));
    if (!callee)
        return image_function_starting_at(cfg->image, address);
    RegSet link = REG_BIT(cfg->isa->abi.link);
    bool saves = false;
    bool computes = false;
    for (const CfgBlock *b = callee->blocks; b < callee->blocks + callee->block_count; b++) {
        for (const Insn *insn = b->insns; insn < b->insns + b->insn_count; insn++) {
            saves |= (insn->reads & link) && insn->access_count > 0;
            computes |= (insn->writes & link) && insn->control == CONTROL_NEXT;
        }
    }
    return (callee->blocks[0].live_in & link) && (saves || !computes);
}

/* Whether the target lies further inside the function symbol that holds the instruction. */
static bool stays_in_symbol(const Image *image, const Insn *insn)
{
    const ImageSymbol *symbol = image_symbol_at(image, insn->address);
    return symbol && symbol->kind == SYMBOL_FUNCTION &&
           !image_function_starting_at(image, insn->target) &&
           insn->target - symbol->address < symbol->size;
}

bool cfg_is_tail_call(const Cfg *cfg, uint32_t function, uint32_t target)
{
    if (function == cfg->stopped_function && target == cfg->stop)
        return false;
    return target != function && image_function_starting_at(cfg->image, target);
}

static void follow_call(Walk *walk, Site *site, bool direct)
{
    Cfg *cfg = walk->cfg;
    const Insn *insn = &site->insn;
    if (direct && (g_hash_table_contains(cfg->demoted, key_of(insn->address)) ||
                   stays_in_symbol(cfg->image, insn))) {
        add_edge(walk, site, insn->target, true);
        return;
    }
    site->end = BLOCK_CALL;
    site->callee = direct ? insn->target : CFG_NONE;
    if (add_revealed_edges(walk, site) || (direct && !may_return(cfg, insn->target)))
        return;
    add_edge(walk, site, insn_end(insn), true);
    /* What follows may then be a table or other code, and says nothing of where this call leads. */
    site->exits = direct && !returns_plainly(cfg, insn->target);
}

static void follow_jump(Walk *walk, Site *site)
{
    uint32_t target = site->insn.target;
    if (cfg_is_tail_call(walk->cfg, walk->entry, target)) {
        site->end = BLOCK_TAIL_CALL;
        site->callee = target;
        site->exits = may_return(walk->cfg, target);
    } else {
        add_edge(walk, site, target, true);
    }
}

static void follow(Walk *walk, Site *site)
{
    const Insn *insn = &site->insn;
    site->first_edge = walk->edges->len;
    if (site->status != DECODE_OK) {
        site->end = BLOCK_INVALID;
        site->exits = true; /* Nothing is known of it, so it must not be left out. */
        return;
    }
    if (site->place.stops) {
        site->end = BLOCK_STOP;
        site->exits = true;
        return;
    }
    Control control = insn->control;
    if (site->place.paired)
        control = control == CONTROL_CALL_REG ? CONTROL_CALL : CONTROL_JUMP;
    switch (control) {
    case CONTROL_NEXT:
        break;
    case CONTROL_BRANCH:
        add_edge(walk, site, insn->target, true);
        break;
    case CONTROL_JUMP:
        follow_jump(walk, site);
        break;
    case CONTROL_CALL:
    case CONTROL_CALL_REG:
        follow_call(walk, site, control == CONTROL_CALL);
        break;
    case CONTROL_JUMP_REG:
    case CONTROL_RETURN:
        site->end = BLOCK_JUMP_REG;
        site->exits = true;
        add_revealed_edges(walk, site);
        break;
    case CONTROL_RETURN_FROM_TRAP:
        site->end = BLOCK_LEAVE;
        site->exits = true;
        break;
    case CONTROL_SERVICE:
        site->end = BLOCK_SERVICE;
        break;
    case CONTROL_FAULT:
        site->end = BLOCK_FAULT;
        break;
    }
    if (walk->entry == walk->cfg->stopped_function &&
        (control == CONTROL_RETURN || site->end == BLOCK_TAIL_CALL || site->end == BLOCK_LEAVE)) {
        site->end = BLOCK_FAULT;
        site->exits = false;
    }
    if (control == CONTROL_NEXT || control == CONTROL_BRANCH || control == CONTROL_SERVICE ||
        insn->guarded)
        add_edge(walk, site, insn_end(insn), false);
}

static CfgEdge *edges_of(const Walk *walk, const Site *site)
{
    return site->edge_count ? &g_array_index(walk->edges, CfgEdge, site->first_edge) : NULL;
}

/* Collects the instructions from `site` up to the next leader. Successors are still sites. */
static CfgBlock form_block(Walk *walk, const Site *site)
{
    CfgBlock block = { .address = site->place.address, .mode = site->place.mode, .loop = CFG_NONE };
    GArray *insns = g_array_new(FALSE, FALSE, sizeof(Insn));
    for (uint32_t guards = 0; site->status == DECODE_OK;) {
        g_array_append_val(insns, site->insn);
        block.access_count += site->insn.access_count;
        block.timed_count += insn_has_timed_operands(&site->insn);
        guards += site->insn.guarded;
        if (site->insn.control != CONTROL_NEXT || site->place.stops)
            break;
        Site *next = site_at(walk, edges_of(walk, site)->block);
        next->leader |= guards == MAX_GUARDS;
        if (next->leader)
            break;
        site = next;
    }
    Arena *arena = walk->cfg->arena;
    block.insn_count = insns->len;
    block.insns = ARENA_COPY(arena, Insn, insns->data, insns->len);
    g_array_unref(insns);
    block.end = site->end;
    block.callee = site->callee;
    block.invalid = site->status;
    block.can_return = site->exits;
    block.successor_count = site->edge_count;
    block.successors = edges_of(walk, site);
    return block;
}

static void form_function(Walk *walk, CfgFunction *function)
{
    Arena *arena = walk->cfg->arena;
    CfgBlock *found = ARENA_NEW(walk->scratch, CfgBlock, walk->sites->len);
    uint32_t count = 0;
    for (guint i = 0; i < walk->sites->len; i++) {
        Site *site = site_at(walk, i);
        if (site->leader) {
            site->block = count;
            found[count++] = form_block(walk, site);
        }
    }
    for (guint e = 0; e < walk->edges->len; e++) {
        CfgEdge *edge = &g_array_index(walk->edges, CfgEdge, e);
        edge->block = site_at(walk, edge->block)->block;
    }

    GArray *loops = g_array_new(FALSE, FALSE, sizeof(CfgLoop));
    const uint32_t *order = order_blocks(walk->scratch, found, count, loops);
    uint32_t *position = ARENA_NEW(walk->scratch, uint32_t, count);
    for (uint32_t b = 0; b < count; b++)
        position[order[b]] = b;

    CfgBlock *blocks = ARENA_NEW(arena, CfgBlock, count);
    for (uint32_t b = 0; b < count; b++) {
        blocks[b] = found[order[b]];
        CfgEdge *edges =
            ARENA_COPY(arena, CfgEdge, blocks[b].successors, blocks[b].successor_count);
        for (uint32_t e = 0; e < blocks[b].successor_count; e++)
            edges[e].block = position[edges[e].block];
        blocks[b].successors = edges;
        function->insn_count += blocks[b].insn_count;
    }
    function->loop_count = loops->len;
    function->loops = arena_take_array(arena, loops, NULL);
    for (uint32_t l = 0; l < function->loop_count; l++)
        for (uint32_t b = function->loops[l].header; b < function->loops[l].end; b++)
            blocks[b].loop = l;
    function->blocks = blocks;
    function->block_count = count;
    liveness_compute(function, blocks, &walk->cfg->isa->abi, walk->cfg->functions);
}

const CfgFunction *cfg_function(Cfg *cfg, uint32_t address)
{
    CfgFunction *function = g_hash_table_lookup(cfg->functions, key_of(address));
    if (function)
        return function;
    g_hash_table_insert(cfg->functions, key_of(address), NULL);
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    g_autoptr(GHashTable) site_indices = g_hash_table_new(place_hash, place_equal);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(CfgEdge));
    Walk walk = { cfg, address, sites, site_indices, edges, scratch };

    cfg->lookahead++;
    reach(&walk, address, NULL);
    for (guint i = 0; i < sites->len; i++)
        follow(&walk, site_at(&walk, i));
    cfg->lookahead--;

    function = ARENA_NEW(cfg->arena, CfgFunction, 1);
    function->address = address;
    form_function(&walk, function);
    g_hash_table_insert(cfg->functions, key_of(address), function);
    return function;
}

bool cfg_add_target(Cfg *cfg, uint32_t site, uint32_t target)
{
    GArray *targets = g_hash_table_lookup(cfg->targets, key_of(site));
    if (!targets) {
        targets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_hash_table_insert(cfg->targets, key_of(site), targets);
    }
    for (guint i = 0; i < targets->len; i++)
        if (g_array_index(targets, uint32_t, i) == target)
            return false;
    g_array_append_val(targets, target);
    return true;
}

bool cfg_demote_call(Cfg *cfg, uint32_t site)
{
    return g_hash_table_add(cfg->demoted, key_of(site));
}

void cfg_forget(Cfg *cfg, uint32_t function)
{
    g_hash_table_remove(cfg->functions, key_of(function));
}

void cfg_add_cut(Cfg *cfg, uint32_t address)
{
    g_hash_table_add(cfg->cuts, key_of(address));
    g_hash_table_remove_all(cfg->functions);
}

void cfg_lose_reservations(Cfg *cfg)
{
    cfg->loses_reservations = true;
    g_hash_table_remove_all(cfg->functions);
}

void cfg_cut_at_system_registers(Cfg *cfg)
{
    cfg->cut_at_system_registers = true;
    g_hash_table_remove_all(cfg->functions);
}

void cfg_set_stop(Cfg *cfg, uint32_t function, uint32_t stop)
{
    cfg->stopped_function = function;
    cfg->stop = stop;
    g_hash_table_remove_all(cfg->functions);
}
