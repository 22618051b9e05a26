#include "flow/bind/shape.h"

typedef struct {
    Binder *binder;
    const CfgFunction *function;
    const CfgLoop *loop;
    LoopShape *shape;
    const Nest *root;
    GPtrArray *nests;
    bool *cut; /* by block: it ends in a test of one of the nests */
} Study;

bool bind_jumps_to(const CfgBlock *block, uint32_t target)
{
    for (uint32_t i = 0; i < block->successor_count; i++)
        if (block->successors[i].block == target)
            return true;
    return false;
}

uint32_t bind_back_edge_count(const CfgFunction *function, const CfgLoop *loop)
{
    uint32_t count = 0;
    for (uint32_t b = loop->header; b < loop->end; b++)
        count += bind_jumps_to(&function->blocks[b], loop->header);
    return count;
}

/* Spreads `reached` forwards and `returns` backwards over one block's edges. */
static bool spread(const CfgFunction *function, const CfgLoop *loop, const bool *cut, uint32_t b,
                   bool *reached, bool *returns)
{
    const CfgBlock *block = &function->blocks[b];
    bool changed = false;
    for (uint32_t i = 0; i < block->successor_count && !cut[b]; i++) {
        const uint32_t to = block->successors[i].block;
        if (!cfg_loop_holds(loop, to))
            continue;
        if (reached[b] && !reached[to])
            changed = reached[to] = true;
        if (!returns[b] && (to == loop->header || returns[to]))
            changed = returns[b] = true;
    }
    return changed;
}

bool bind_cycle_avoids(const CfgFunction *function, const CfgLoop *loop, const bool *cut,
                       bool *on_cycle)
{
    g_autofree bool *reached = g_new0(bool, loop->end);
    g_autofree bool *returns = g_new0(bool, loop->end);
    reached[loop->header] = true;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t b = loop->header; b < loop->end; b++) {
            changed |= spread(function, loop, cut, b, reached, returns);
            changed |=
                spread(function, loop, cut, loop->end - 1 - (b - loop->header), reached, returns);
        }
    }
    for (uint32_t b = loop->header; on_cycle && b < loop->end; b++)
        on_cycle[b] = reached[b] && returns[b];
    return returns[loop->header];
}

static const SourceInstance *common_instance(const SourceInstance *a, const SourceInstance *b)
{
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->caller;
        else
            b = b->caller;
    }
    return a == b ? a : NULL;
}

/* Sets the root to the innermost nest around them all. */
static void find_branches(Study *study)
{
    const Image *image = study->binder->image;
    LoopShape *shape = study->shape;
    GArray *branches = g_array_new(FALSE, FALSE, sizeof(LoopBranch));
    for (uint32_t b = study->loop->header; b < study->loop->end; b++) {
        const CfgBlock *block = &study->function->blocks[b];
        const Insn *last = cfg_last_insn(block);
        LoopBranch branch = { .block = b,
                              .position = image_position_at(image, last->address),
                              .instance = image_instance_at(image, last->address) };
        branch.exits =
            last->guarded && (block->end == BLOCK_JUMP_REG || block->end == BLOCK_TAIL_CALL);
        if ((block->successor_count < 2 && !branch.exits) || branch.position.line == 0)
            continue;
        for (uint32_t i = 0; i < block->successor_count; i++)
            branch.exits |= !cfg_loop_holds(study->loop, block->successors[i].block);
        branch.in = bind_nest_at(study->binder, branch.instance, branch.position);
        if (branches->len == 0) {
            study->root = branch.in.nest;
            shape->instance = branch.instance;
        }
        while (study->root && !nest_holds(study->root, branch.in.nest))
            study->root = study->root->parent;
        shape->instance = common_instance(shape->instance, branch.instance);
        g_array_append_val(branches, branch);
    }
    shape->branches = arena_take_array(study->binder->arena, branches, &shape->branch_count);
}

static bool is_in_inner_loop(const Study *study, uint32_t block)
{
    return &study->function->loops[study->function->blocks[block].loop] != study->loop;
}

bool bind_shape_repeats(const LoopShape *shape, const Nest *nest)
{
    for (size_t i = 0; i < shape->nest_count; i++)
        if (shape->nests[i] == nest)
            return true;
    return false;
}

static bool outer_loop_repeats(const Study *study, const Nest *nest)
{
    for (const CfgLoop *loop = study->loop; loop->parent != CFG_NONE;) {
        loop = &study->function->loops[loop->parent];
        const LoopShape *outer = bind_shape(study->binder, study->function, loop);
        if (bind_shape_repeats(outer, nest) || (!nest->region && outer->nest_count == 0))
            return true;
    }
    return false;
}

typedef enum { STRAY_NOTHING, STRAY_ARITHMETIC, STRAY_EFFECTS } Strays;

/* What the loop holds from outside the root. Compilers move arithmetic into a loop from around it,
 * but neither calls nor stores. */
static Strays find_strays(const Study *study)
{
    Binder *binder = study->binder;
    Strays found = STRAY_NOTHING;
    for (uint32_t b = study->loop->header; b < study->loop->end; b++) {
        const CfgBlock *block = &study->function->blocks[b];
        for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++) {
            if (image_position_at(binder->image, insn->address).line == 0 ||
                nest_holds(study->root, bind_nest_of_address(binder, insn->address).nest))
                continue;
            if (insn_is_call(insn) || insn_stores_off_stack(binder, insn))
                return STRAY_EFFECTS;
            found = STRAY_ARITHMETIC;
        }
    }
    return found;
}

static bool has_head_branch(const Study *study, bool exits)
{
    for (size_t i = 0; i < study->shape->branch_count; i++) {
        const LoopBranch *branch = &study->shape->branches[i];
        if (branch->in.nest == study->root && branch->in.at_head && branch->exits == exits)
            return true;
    }
    return false;
}

/* Whether there is any sign that the loop's cycles go by way of `outer`. That a loop around it
 * repeats `outer` speaks against that, but one source loop can become two. */
static bool may_pass_through(const Study *study, const Nest *outer)
{
    if (!outer_loop_repeats(study, outer) ||
        (has_head_branch(study, false) && !study->root->region->branching))
        return true;
    const Strays strays = find_strays(study);
    if (!outer->region || !outer->region->endless)
        return strays == STRAY_EFFECTS;
    return strays != STRAY_NOTHING || has_head_branch(study, false);
}

/* A loop such as `for (;;)` repeats with no branch of its own, so a cycle may leave the root and
 * come back by way of it unseen. Returns that outer nest, or NULL. */
static const Nest *find_silent_parent(const Study *study)
{
    const CodeRegion *root = study->root->region;
    if (has_head_branch(study, true) && !has_head_branch(study, false) && !root->breaks &&
        !root->jumps)
        return NULL;
    for (const Nest *outer = study->root->parent; outer; outer = outer->parent) {
        const CodeRegion *region = outer->region;
        const bool silent = !region || !region->counted || region->holds_label;
        if (silent && may_pass_through(study, outer))
            return outer;
        if (silent || !root->jumps)
            break;
    }
    return NULL;
}

static void include(Study *study, const Nest *nest)
{
    if (g_ptr_array_find(study->nests, nest, NULL))
        return;
    if (nest != study->root)
        include(study, nest->parent);
    g_ptr_array_add(study->nests, (Nest *)nest);
    /* A `goto` can run an `if` many times in one pass. */
    for (size_t i = 0; i < study->shape->branch_count && nest->region; i++) {
        const LoopBranch *branch = &study->shape->branches[i];
        study->cut[branch->block] |=
            branch->in.nest == nest &&
            (nest->region->holds_label ? branch->in.at_head : branch->in.at_test);
    }
}

static bool has_inner_loop_for(const Study *study, const Nest *nest)
{
    for (size_t i = 0; i < study->shape->branch_count; i++) {
        const LoopBranch *branch = &study->shape->branches[i];
        if (branch->in.nest == nest && is_in_inner_loop(study, branch->block))
            return true;
    }
    return false;
}

/* Exits and back edges must agree with the root. Where an inner loop's test is all that ends the
 * binary loop, or closes it, the root's lines may be the stray ones, and so both loops count.
 * Returns whether any test of the source ends the loop. */
static bool include_disputed(Study *study)
{
    const LoopShape *shape = study->shape;
    bool any_ends = false;
    bool root_ends = false;
    for (size_t i = 0; i < shape->branch_count; i++) {
        const LoopBranch *branch = &shape->branches[i];
        any_ends |= branch->exits && branch->in.at_test;
        root_ends |= branch->exits && branch->in.at_test && branch->in.nest == study->root;
    }
    for (size_t i = 0; i < shape->branch_count; i++) {
        const LoopBranch *branch = &shape->branches[i];
        const bool closes =
            branch->in.at_head &&
            bind_jumps_to(&study->function->blocks[branch->block], study->loop->header);
        const bool ends = !root_ends && branch->exits && branch->in.at_test;
        if ((closes || ends) && !has_inner_loop_for(study, branch->in.nest))
            include(study, branch->in.nest);
    }
    return any_ends;
}

/* Includes nests, outermost first, until every cycle passes a test of one. */
static bool cut_all_cycles(Study *study)
{
    g_autofree bool *on_cycle = g_new0(bool, study->loop->end);
    while (bind_cycle_avoids(study->function, study->loop, study->cut, on_cycle)) {
        const Nest *next = NULL;
        for (size_t i = 0; i < study->shape->branch_count; i++) {
            const LoopBranch *branch = &study->shape->branches[i];
            const Nest *nest = branch->in.nest;
            if (on_cycle[branch->block] && branch->in.at_test &&
                (!next || nest->depth < next->depth) && !g_ptr_array_find(study->nests, nest, NULL))
                next = nest;
        }
        if (!next)
            return false;
        include(study, next);
    }
    return true;
}

/* Such as the retry of an atomic operation in the condition of the loop around it. */
static bool is_one_expression_of_outer_loop(const Study *study)
{
    const Site first = { .line = study->shape->branches[0].position };
    for (uint32_t b = study->loop->header; b < study->loop->end; b++) {
        const CfgBlock *block = &study->function->blocks[b];
        for (uint32_t i = 0; i < block->insn_count; i++)
            if (!site_holds_position(
                    first, image_position_at(study->binder->image, block->insns[i].address)))
                return false;
    }
    return outer_loop_repeats(study, study->root);
}

static const char *find_doubt(const Study *study)
{
    for (guint i = 0; i < study->nests->len; i++) {
        const CodeRegion *region = ((const Nest *)g_ptr_array_index(study->nests, i))->region;
        if (!region)
            return "it may be merged with a loop whose source is not at hand";
        if (region->jumps_back ||
            (region->holds_label && (study->nests->len > 1 || region->kind == CODE_FUNCTION)))
            return "a `goto` that jumps back may repeat it too";
    }
    return NULL;
}

static void study_nests(Study *study)
{
    if (!study->root || !study->root->region || is_one_expression_of_outer_loop(study))
        return;
    const Nest *innermost = study->root;
    for (const Nest *outer; study->root->region && (outer = find_silent_parent(study));)
        study->root = outer;
    include(study, innermost);
    if (!include_disputed(study))
        return;
    LoopShape *shape = study->shape;
    shape->doubt = cut_all_cycles(study)
                       ? find_doubt(study)
                       : "it can repeat without passing a test of that source loop";
    shape->nest_count = study->nests->len;
    shape->nests =
        ARENA_COPY(study->binder->arena, const Nest *, study->nests->pdata, study->nests->len);
}

const LoopShape *bind_shape(Binder *binder, const CfgFunction *function, const CfgLoop *loop)
{
    LoopShape *shape = g_hash_table_lookup(binder->shapes, loop);
    if (shape)
        return shape;
    shape = ARENA_NEW(binder->arena, LoopShape, 1);
    g_autoptr(GPtrArray) nests = g_ptr_array_new();
    g_autofree bool *cut = g_new0(bool, loop->end);
    Study study = { binder, function, loop, shape, NULL, nests, cut };
    find_branches(&study);
    study_nests(&study);
    g_hash_table_insert(binder->shapes, (CfgLoop *)loop, shape);
    return shape;
}
