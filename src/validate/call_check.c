#include "validate/call_check.h"

#include <inttypes.h>

#include "cachemodel/lines.h"
#include "validate/checks.h"

typedef struct {
    uint32_t context;
    uint32_t sp; /* at its entry */
    uint32_t root_sp;
    bool retired; /* it made a tail call, so nothing returns to it */
} Activation;

typedef enum {
    FOLLOWING,
    PASSING_OVER, /* code that is not analyzed, called from `node` */
    LEFT_OUT,
    LOST, /* it took an edge that the graph lacks, or it has returned */
} Progress;

struct CallCheck {
    CheckScene scene;
    CountCheck *counts;
    VisitCheck *visits;
    ModelCheck *models;
    FactCheck *facts;

    Progress progress;
    GArray *activations;
    uint32_t node, insn;
    DataCursor cursor;
    uint64_t block_start; /* cycles */
    struct {
        uint32_t site, sp;
        uint64_t start;
        const Fact *fact;
    } opaque;
    uint32_t left_at;
    const Fact *noreturn; /* of a function that the call has gone into since */
    bool leaves_exception;
};

CallCheck *call_check_new(Arena *arena, Sim *sim, const BoundResult *bound, ClaimLog *log)
{
    CallCheck *check = ARENA_NEW(arena, CallCheck, 1);
    check->scene = (CheckScene){
        .arena = arena,
        .sim = sim,
        .image = sim_config(sim)->image,
        .isa = sim_config(sim)->isa,
        .bound = bound,
        .flow = bound->flow,
        .log = log,
        .usage = run_usage_new(arena, bound->flow),
    };
    check->counts = count_check_new(&check->scene);
    check->visits = visit_check_new(&check->scene);
    check->models = model_check_new(&check->scene);
    check->facts = fact_check_new(&check->scene);
    check->activations = arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(Activation)),
                                     (GDestroyNotify)g_array_unref);
    return check;
}

/* ---- Activations ---- */

static Activation *top(const CallCheck *check)
{
    return &g_array_index(check->activations, Activation, check->activations->len - 1);
}

static void retire(CallCheck *check, Activation *activation)
{
    if (!activation->retired)
        count_check_activation(check->counts, activation->context, false);
    activation->retired = true;
}

/* The depth of the innermost activation of this context that awaits a return, or 0. */
static uint32_t waiting_depth(const CallCheck *check, uint32_t context)
{
    for (uint32_t depth = check->activations->len - 1; depth > 0; depth--) {
        const Activation *activation = &g_array_index(check->activations, Activation, depth - 1);
        if (activation->context == context && !activation->retired)
            return depth;
    }
    return 0;
}

/* The entry's own recursion is unrolled within its root. */
static bool starts_root(const CallCheck *check, uint32_t context)
{
    const FlowResult *flow = check->scene.flow;
    for (size_t r = 1; r < flow->root_count; r++)
        if (flow->roots[r].context == context)
            return true;
    return check->activations->len == 0;
}

static void move_activations(CallCheck *check, const FlowEdge *edge, uint32_t sp)
{
    const FlowResult *flow = check->scene.flow;
    uint32_t context = edge->to == FLOW_NONE ? FLOW_NONE : flow->nodes[edge->to].context;
    if (edge->kind == FLOW_EDGE_CALL) {
        if (edge->from != FLOW_NONE && flow->nodes[edge->from].block->end != BLOCK_CALL)
            retire(check, top(check));
        Activation callee = { context, sp, starts_root(check, context) ? sp : top(check)->root_sp,
                              false };
        g_array_append_val(check->activations, callee);
        count_check_activation(check->counts, context, true);
        fact_check_enter(check->facts, context, sp);
    } else if (edge->kind == FLOW_EDGE_RETURN || context != top(check)->context) {
        for (uint32_t depth = waiting_depth(check, context); check->activations->len > depth;) {
            retire(check, top(check));
            g_array_set_size(check->activations, check->activations->len - 1);
        }
    }
}

/* ---- Edges ---- */

/* The edge that control has just taken out of the current node, or FLOW_NONE. */
static uint32_t find_edge(const CallCheck *check, uint32_t next_pc, bool taken, bool returns)
{
    const CheckScene *scene = &check->scene;
    const FlowNode *node = &scene->flow->nodes[check->node];
    bool opaque = check->progress == PASSING_OVER;
    uint32_t best = FLOW_NONE;
    uint32_t best_depth = 0;
    for (uint32_t i = 0; i < node->out_count; i++) {
        const FlowEdge *edge = &scene->flow->edges[node->out_edges[i]];
        if ((edge->kind == FLOW_EDGE_OPAQUE) != opaque || (edge->to == FLOW_NONE) != returns)
            continue;
        if (returns)
            return node->out_edges[i];
        if (scene_node_address(scene, edge->to) != next_pc || (!opaque && edge->taken != taken))
            continue;
        /* A shared context returns to the same address in several callers. */
        uint32_t context = scene->flow->nodes[edge->to].context;
        bool stays = edge->kind == FLOW_EDGE_CALL ||
                     (edge->kind != FLOW_EDGE_RETURN && context == node->context);
        /* One call may enter a copy of its own in some passes, and a shared one in others. */
        uint32_t depth = stays
                             ? UINT32_MAX - !visit_check_expects(check->visits, node->out_edges[i])
                             : waiting_depth(check, context);
        if (depth > best_depth) {
            best = node->out_edges[i];
            best_depth = depth;
        }
    }
    return best;
}

static uint32_t find_opaque_edge(const CallCheck *check, const SimStep *step)
{
    const FlowResult *flow = check->scene.flow;
    const FlowNode *node = &flow->nodes[check->node];
    for (uint32_t i = 0; i < node->out_count && !step->skipped; i++)
        if (flow->edges[node->out_edges[i]].kind == FLOW_EDGE_OPAQUE)
            return node->out_edges[i];
    return FLOW_NONE;
}

static void take_edge(CallCheck *check, uint32_t index, uint32_t sp, uint64_t cycles)
{
    CheckScene *scene = &check->scene;
    const FlowEdge *edge = &scene->flow->edges[index];
    EdgeUsage *usage = &scene->usage->edges[index];
    usage->runs++;
    scene->log->checked[CLAIM_EDGE]++;
    move_activations(check, edge, sp);
    count_check_edge(check->counts, index, check->activations->len);
    if (edge->from != FLOW_NONE) {
        usage->cycles += cycles - check->block_start;
        usage->slowest = MAX(usage->slowest, cycles - check->block_start);
        model_check_take_misses(check->models, usage->misses);
        /* The claim on a handler's last block takes in the exception's return, which is to come. */
        if (!check->leaves_exception)
            model_check_block(check->models, index, cycles - check->block_start);
        visit_check_edge(check->visits, index);
    }
    if (edge->to == FLOW_NONE) {
        count_check_end(check->counts);
        model_check_end(check->models);
        check->progress = LOST;
        return;
    }
    scene->root_sp = top(check)->root_sp;
    check->progress = FOLLOWING;
    check->node = edge->to;
    check->insn = check->cursor.access = check->cursor.operand = check->cursor.guard = 0;
    check->block_start = cycles;
}

static void leave_graph(CallCheck *check, const SimStep *step)
{
    const CheckScene *scene = &check->scene;
    check->left_at = step->insn->address;
    for (size_t i = 0; i < scene->flow->left_out_count; i++) {
        if (scene->flow->left_out[i] == step->next_pc) {
            check->progress = LEFT_OUT;
            return;
        }
    }
    check->progress = LOST;
    g_autoptr(Arena) scratch = arena_new();
    claim_breach(scene->log, CLAIM_EDGE, count_check_exhausted(check->counts), check->left_at,
                 "control went to %s, which was held to be impossible here",
                 image_address_name(scene->image, scratch, step->next_pc));
}

/* Takes an opaque edge if control has come to its end. */
static void try_to_resume(CallCheck *check, uint32_t next_pc, uint32_t sp, uint64_t cycles,
                          bool returns)
{
    uint32_t index = sp >= check->opaque.sp ? find_edge(check, next_pc, true, returns) : FLOW_NONE;
    if (index == FLOW_NONE) {
        if (returns)
            claim_breach(check->scene.log, CLAIM_EDGE, check->opaque.fact, check->opaque.site,
                         "the code called here did not come back to where it was expected");
        return;
    }
    const FlowEdge *edge = &check->scene.flow->edges[index];
    uint64_t taken = cycles - check->opaque.start;
    CLAIM_CHECK(check->scene.log, CLAIM_ANNOTATION,
                edge->opaque_min <= taken && taken <= edge->opaque_max, check->opaque.fact,
                check->opaque.site,
                "the code called here took %" PRIu64 " cycles, not %" PRIu64 " to %" PRIu64, taken,
                edge->opaque_min, edge->opaque_max);
    memset(check->cursor.stores, 0, sizeof check->cursor.stores);
    take_edge(check, index, sp, cycles);
}

/* ---- Steps ---- */

static void arrive(CallCheck *check, uint32_t address)
{
    if (check->progress == FOLLOWING && check->insn == 0)
        data_check_registers(&check->scene, &check->scene.flow->nodes[check->node]);
    if (check->progress == FOLLOWING)
        fact_check_arrive(check->facts, top(check)->context, address, top(check)->sp);
    else if (check->progress != PASSING_OVER)
        fact_check_arrive(check->facts, FLOW_NONE, address, 0);
}

static void check_caller(const CheckScene *scene, uint32_t site, bool sp_given)
{
    const FlowCallers *callers = &scene->flow->callers;
    uint32_t entry = scene_node_address(scene, 0);
    ClaimKind kind = sp_given ? CLAIM_ASSUMPTION : CLAIM_CALLER;
    if (callers->sp_known)
        CLAIM_CHECK(scene->log, kind, callers->sp == scene->entry_sp, NULL, entry,
                    "sp was 0x%08" PRIx32 " at the entry, not 0x%08" PRIx32, scene->entry_sp,
                    callers->sp);
    CLAIM_CHECK(scene->log, CLAIM_ASSUMPTION, scene->entry_sp % scene->isa->abi.stack_align == 0,
                NULL, entry,
                "sp was 0x%08" PRIx32 " at the entry, which is not aligned to %" PRIu32,
                scene->entry_sp, scene->isa->abi.stack_align);
    const Target *target = scene->bound->request.target;
    const Region *region = target_region_at(target, scene->entry_sp - 1);
    if (!callers->sp_known && region)
        CLAIM_CHECK(scene->log, CLAIM_ASSUMPTION,
                    region_may_hold_stack(scene->image, target, region), NULL, entry,
                    "the stack was in the region %s, which the target does not call RAM",
                    region->name);
    if (!callers->complete || site == FLOW_NONE)
        return;
    bool listed = false;
    for (size_t i = 0; i < callers->site_count; i++)
        listed |= callers->sites[i] == site;
    CLAIM_CHECK(scene->log, CLAIM_CALLER, listed, NULL, site,
                "this call of the entry is not among those that were found");
}

void call_check_begin(CallCheck *check, uint32_t site, bool sp_given)
{
    CheckScene *scene = &check->scene;
    uint32_t entry = scene_node_address(scene, 0);
    scene->entry_sp = sim_registers(scene->sim)[scene->isa->abi.sp];
    run_usage_clear(scene->usage, scene->flow);
    g_array_set_size(check->activations, 0);
    check->cursor = (DataCursor){ 0 };
    check->leaves_exception = false;
    check->noreturn = NULL;
    count_check_begin(check->counts);
    visit_check_begin(check->visits);
    model_check_begin(check->models);
    fact_check_begin(check->facts, entry);
    check_caller(scene, site, sp_given);
    take_edge(check, 0, scene->entry_sp, sim_cycles(scene->sim));
    arrive(check, entry);
}

static void check_instruction(CallCheck *check, const SimStep *step, uint32_t edge)
{
    const CheckScene *scene = &check->scene;
    const FlowNode *node = &scene->flow->nodes[check->node];
    fact_check_step(check->facts, step,
                    step->access_count > 0 ? &node->data.accesses[check->cursor.access] : NULL);
    data_check_step(scene, &node->data, &check->cursor, step, "");
    visit_check_step(check->visits, &check->cursor, step);
    model_check_step(check->models, (SitePlace){ check->node, check->insn, edge, step->skipped },
                     step);
    data_cursor_advance(&check->cursor, step);
    int32_t depth = (int32_t)(scene->entry_sp - step->sp);
    CLAIM_CHECK(scene->log, CLAIM_STACK, depth <= 0 || (uint64_t)depth <= scene->flow->stack_bytes,
                NULL, step->insn->address,
                "the stack grew to %" PRId32 " bytes, past its bound of %" PRIu64, depth,
                scene->flow->stack_bytes);
}

static void follow(CallCheck *check, const SimStep *step, bool returns)
{
    const CfgBlock *block = check->scene.flow->nodes[check->node].block;
    bool last = check->insn + 1 == block->insn_count;
    uint32_t edge = last ? find_edge(check, step->next_pc, step->taken, returns) : FLOW_NONE;
    uint32_t opaque = last && edge == FLOW_NONE ? find_opaque_edge(check, step) : FLOW_NONE;
    CLAIM_CHECK(check->scene.log, CLAIM_ASSUMPTION,
                step->insn->encoding == block->insns[check->insn].encoding, NULL,
                step->insn->address, "the instruction in memory is not the one in the ELF file");
    if (step->insn->encoding != block->insns[check->insn].encoding) {
        leave_graph(check, step);
        return;
    }
    check_instruction(check, step, edge == FLOW_NONE ? opaque : edge);
    if (edge != FLOW_NONE) {
        take_edge(check, edge, step->sp, step->cycles);
    } else if (opaque != FLOW_NONE) {
        check->progress = PASSING_OVER;
        check->opaque.site = step->insn->address;
        check->opaque.sp = step->sp;
        check->opaque.start = step->cycles;
        check->opaque.fact = fact_check_cost(check->facts, step->next_pc);
    } else if (last || step->next_pc != insn_end(step->insn)) {
        leave_graph(check, step);
    } else {
        check->insn++;
    }
}

/* A system call may be over at once. That shows only when the next instruction follows it with no
 * pause between. */
static void pass_over(CallCheck *check, const SimStep *step, bool returns)
{
    bool at_once = step->cycles - step->cost->cycles == check->opaque.start;
    if (at_once)
        try_to_resume(check, step->insn->address, check->opaque.sp, check->opaque.start, false);
    if (check->progress == PASSING_OVER)
        try_to_resume(check, step->next_pc, step->sp, step->cycles, returns);
    else
        follow(check, step, returns);
}

void call_check_step(CallCheck *check, const SimStep *step, bool returns)
{
    check->leaves_exception = returns && step->leaves_exception;
    if (check->progress == FOLLOWING)
        follow(check, step, returns);
    else if (check->progress == PASSING_OVER)
        pass_over(check, step, returns);
    else
        fact_check_step(check->facts, step, NULL);
    if (check->progress >= LEFT_OUT && !check->noreturn && step->taken && !returns &&
        image_function_starting_at(check->scene.image, step->next_pc))
        check->noreturn = fact_check_noreturn(check->facts, step->next_pc);
    if (returns && check->noreturn)
        claim_breach(
            check->scene.log, CLAIM_ANNOTATION, check->noreturn, check->left_at,
            "the call returned after going into a function that is stated never to return");
    if (!returns) {
        arrive(check, step->next_pc);
    } else if (check->progress == LEFT_OUT) {
        check->progress = LOST;
        claim_breach(check->scene.log, CLAIM_EDGE, NULL, check->left_at,
                     "the call returned from code that was left out as never returning");
    }
}

void call_check_pause(CallCheck *check, const SimPause *pause)
{
    if (check->progress == PASSING_OVER) {
        try_to_resume(check, pause->next_pc, pause->sp, pause->cycles, false);
        arrive(check, pause->next_pc);
    }
}

bool call_check_left_out(const CallCheck *check)
{
    return check->progress == LEFT_OUT;
}

const RunUsage *call_check_usage(const CallCheck *check)
{
    return check->scene.usage;
}

void call_check_abandon(CallCheck *check)
{
    count_check_abandon(check->counts);
}
