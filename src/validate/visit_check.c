/* Follows a call through the visit graph. After a wrong turn the rest of the call goes unchecked.
 */
#include <inttypes.h>

#include "validate/checks.h"

/* One entry of a root. */
typedef struct {
    const VisitRoot *root;
    uint32_t caller, call_edge; /* the visit and flow edge that called it; FLOW_NONE for root 0 */
    uint64_t *runs;             /* by visit, from the root's first */
    guint folds_outside;        /* the open folds that belong to its callers */
    uint64_t serial;            /* tells this entry from all others, those of folds too */
} RootRun;

typedef struct {
    const VisitFold *fold;
    uint64_t repeats;
    uint64_t serial; /* tells this entry of the fold from all others */
} OpenFold;

typedef struct {
    uint64_t serial;
    uint32_t base;
} Sweep;

struct VisitCheck {
    const CheckScene *scene;
    uint32_t visit; /* FLOW_NONE when lost */
    GArray *roots, *folds;
    uint64_t serial;
    Sweep **sweeps;       /* by visit and then by access, made when first needed */
    GHashTable *families; /* fold (or none) and family to a Sweep, whose base is less the origin */
};

static void clear_root_run(void *run)
{
    g_free(((RootRun *)run)->runs);
}

VisitCheck *visit_check_new(const CheckScene *scene)
{
    VisitCheck *check = ARENA_NEW(scene->arena, VisitCheck, 1);
    *check = (VisitCheck){
        .scene = scene,
        .roots = arena_adopt(scene->arena, g_array_new(FALSE, FALSE, sizeof(RootRun)),
                             (GDestroyNotify)g_array_unref),
        .folds = arena_adopt(scene->arena, g_array_new(FALSE, FALSE, sizeof(OpenFold)),
                             (GDestroyNotify)g_array_unref),
        .sweeps = ARENA_NEW(scene->arena, Sweep *, scene->flow->visit_count),
        .families = arena_adopt(scene->arena, g_hash_table_new(g_int64_hash, g_int64_equal),
                                (GDestroyNotify)g_hash_table_unref),
    };
    g_array_set_clear_func(check->roots, clear_root_run);
    return check;
}

static RootRun *current_root(const VisitCheck *check)
{
    return &g_array_index(check->roots, RootRun, check->roots->len - 1);
}

static OpenFold *current_fold(const VisitCheck *check)
{
    if (check->folds->len == current_root(check)->folds_outside)
        return NULL;
    return &g_array_index(check->folds, OpenFold, check->folds->len - 1);
}

static uint32_t visit_address(const VisitCheck *check, uint32_t visit)
{
    return scene_node_address(check->scene, check->scene->flow->visits[visit].node);
}

/* Closes the folds that do not hold `visit`. */
static void close_folds(VisitCheck *check, uint32_t visit)
{
    for (const OpenFold *open = NULL; (open = current_fold(check));) {
        const VisitFold *fold = open->fold;
        if (fold->first <= visit && visit < fold->end)
            return;
        CLAIM_CHECK(check->scene->log, CLAIM_VISIT,
                    fold->min <= open->repeats && open->repeats <= fold->max, NULL,
                    visit_address(check, fold->first),
                    "after its unrolled passes the loop repeated %" PRIu64 " times, not %" PRIu64
                    " to %" PRIu64,
                    open->repeats, fold->min, fold->max);
        g_array_set_size(check->folds, check->folds->len - 1);
    }
}

static void enter_visit(VisitCheck *check, uint32_t visit)
{
    const FlowResult *flow = check->scene->flow;
    close_folds(check, visit);
    uint32_t index = flow->visits[visit].fold;
    OpenFold *open = current_fold(check);
    if (open && open->fold->first == visit) {
        open->repeats++;
    } else if (index != FLOW_NONE && (!open || open->fold != &flow->folds[index])) {
        OpenFold entered = { .fold = &flow->folds[index], .serial = ++check->serial };
        CLAIM_CHECK(check->scene->log, CLAIM_VISIT, entered.fold->first == visit, NULL,
                    visit_address(check, visit), "a folded loop was entered past its first block");
        g_array_append_val(check->folds, entered);
    }
    const RootRun *run = current_root(check);
    run->runs[visit - run->root->first]++;
    check->visit = visit;
}

static void enter_root(VisitCheck *check, uint32_t index, uint32_t call_edge)
{
    const VisitRoot *root = &check->scene->flow->roots[index];
    RootRun run = { root,
                    check->visit,
                    call_edge,
                    g_new0(uint64_t, root->end - root->first),
                    check->folds->len,
                    ++check->serial };
    g_array_append_val(check->roots, run);
    enter_visit(check, root->first);
}

static void leave_root(VisitCheck *check)
{
    close_folds(check, FLOW_NONE);
    const RootRun *run = current_root(check);
    for (uint32_t index = run->root->first; index < run->root->end; index++) {
        const Visit *visit = &check->scene->flow->visits[index];
        uint64_t runs = run->runs[index - run->root->first];
        CLAIM_CHECK(check->scene->log, CLAIM_VISIT,
                    visit->min_runs <= runs && runs <= visit->max_runs, NULL,
                    visit_address(check, index),
                    "unrolled copy %" PRIu32 " of this block ran %" PRIu64 " times, not %" PRIu64
                    " to %" PRIu64,
                    index, runs, visit->min_runs, visit->max_runs);
    }
    check->visit = run->caller;
    g_array_set_size(check->roots, check->roots->len - 1);
}

void visit_check_begin(VisitCheck *check)
{
    g_array_set_size(check->roots, 0);
    g_array_set_size(check->folds, 0);
    check->visit = FLOW_NONE;
    enter_root(check, 0, FLOW_NONE);
}

static bool leads_to(const FlowResult *flow, const VisitEdge *way, uint32_t node)
{
    return way->to != FLOW_NONE && flow->visits[way->to].node == node;
}

/* The current visit's way along a flow edge: the one that goes on at `node`, if several do.
 * A nest that is unrolled in the order of its counter may have two such. Only the counter would
 * tell them apart, so the trail ends there. */
static const VisitEdge *find_way(VisitCheck *check, uint32_t edge, uint32_t node)
{
    const FlowResult *flow = check->scene->flow;
    const Visit *visit = &flow->visits[check->visit];
    /* A shared root's return names no flow edge, as that depends on the caller. */
    bool returns = flow->edges[edge].kind == FLOW_EDGE_RETURN;
    const VisitEdge *found = NULL;
    bool forks = false;
    for (const VisitEdge *way = visit->edges; way < visit->edges + visit->edge_count; way++) {
        if ((way->edge != edge && !(returns && way->edge == FLOW_NONE)) ||
            (found && !leads_to(flow, way, node)))
            continue;
        forks |= found && leads_to(flow, found, node) && found->to != way->to;
        found = way;
    }
    CLAIM_CHECK(check->scene->log, CLAIM_VISIT, found, NULL,
                cfg_last_insn(flow->nodes[visit->node].block)->address,
                "control went a way that was held to be impossible in this pass (unrolled copy "
                "%" PRIu32 ")",
                check->visit);
    if (found && !forks)
        return found;
    check->visit = FLOW_NONE;
    return NULL;
}

bool visit_check_expects(const VisitCheck *check, uint32_t edge)
{
    const Visit *visits = check->scene->flow->visits;
    for (uint32_t i = 0; check->visit != FLOW_NONE && i < visits[check->visit].edge_count; i++)
        if (visits[check->visit].edges[i].edge == edge)
            return true;
    return false;
}

void visit_check_edge(VisitCheck *check, uint32_t edge)
{
    const FlowResult *flow = check->scene->flow;
    uint32_t node = flow->edges[edge].to;
    const VisitEdge *way = check->visit == FLOW_NONE ? NULL : find_way(check, edge, node);
    if (way && way->through_root != FLOW_NONE) {
        enter_root(check, way->through_root, edge);
        return;
    }
    /* A root that was tail-called returns for its caller too. */
    while (way && way->to == FLOW_NONE) {
        uint32_t call_edge = current_root(check)->call_edge;
        leave_root(check);
        way = check->visit == FLOW_NONE ? NULL : find_way(check, call_edge, node);
    }
    if (!way)
        return;
    enter_visit(check, way->to);
    if (flow->visits[way->to].node != node) {
        claim_breach(check->scene->log, CLAIM_VISIT, NULL, visit_address(check, way->to),
                     "the unrolled path goes on here, but the call did not");
        check->visit = FLOW_NONE;
    }
}

static void check_family(VisitCheck *check, const FlowAccess *claim, Sweep sweep, const Insn *insn)
{
    Arena *arena = check->scene->arena;
    uint64_t key = (uint64_t)check->scene->flow->visits[check->visit].fold << 32 | claim->family;
    Sweep *family = g_hash_table_lookup(check->families, &key);
    if (!family) {
        family = ARENA_NEW(arena, Sweep, 1);
        g_hash_table_insert(check->families, ARENA_COPY(arena, uint64_t, &key, 1), family);
    }
    if (family->serial != sweep.serial)
        *family = (Sweep){ sweep.serial, sweep.base - claim->origin };
    CLAIM_CHECK(check->scene->log, CLAIM_SWEEP, sweep.base == family->base + claim->origin, NULL,
                insn->address,
                "the access starts at 0x%08" PRIx32
                ", but its distance from another puts it at 0x%08" PRIx32,
                sweep.base, family->base + claim->origin);
}

static void check_sweep(VisitCheck *check, uint32_t access, uint32_t address, const Insn *insn)
{
    const FlowResult *flow = check->scene->flow;
    const Visit *visit = &flow->visits[check->visit];
    const FlowAccess *claim = &visit->data.accesses[access];
    const OpenFold *open = current_fold(check);
    if (!open && claim->family != 0)
        check_family(check, claim, (Sweep){ current_root(check)->serial, address }, insn);
    if (!claim->sweeps || !open)
        return;
    if (!check->sweeps[check->visit])
        check->sweeps[check->visit] =
            ARENA_NEW(check->scene->arena, Sweep, flow->nodes[visit->node].block->access_count);
    Sweep *sweep = &check->sweeps[check->visit][access];

    uint32_t travelled = (uint32_t)open->repeats * (uint32_t)claim->step;
    if (sweep->serial != open->serial) {
        *sweep = (Sweep){ open->serial, address - travelled };
        if (claim->family != 0)
            check_family(check, claim, *sweep, insn);
    }
    CLAIM_CHECK(
        check->scene->log, CLAIM_SWEEP, address == sweep->base + travelled, NULL, insn->address,
        "the access went to 0x%08" PRIx32 ", but a stride of %" PRId32 " leads to 0x%08" PRIx32,
        address, claim->step, sweep->base + travelled);
}

void visit_check_step(VisitCheck *check, const DataCursor *cursor, const SimStep *step)
{
    if (check->visit == FLOW_NONE)
        return;
    data_check_step(check->scene, &check->scene->flow->visits[check->visit].data, cursor, step,
                    " in this pass");
    for (uint32_t i = 0; i < step->access_count; i++)
        check_sweep(check, cursor->access + i, step->accesses[i].address, step->insn);
}
