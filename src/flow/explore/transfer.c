/* Where control goes at the end of a block. Jumps through registers are settled by their values. */
#include "flow/explore/explorer.h"

enum { MAX_TARGETS = 1024 };

typedef struct {
    Explorer *x;
    Frame *frame;
    const CfgBlock *block;
    const Insn *insn;
    const BindInsn *stated;
    uint32_t visit;
    GArray *calls; /* PendingCall */
} Transfer;

typedef struct {
    uint32_t callee;
    bool is_tail;
    States *states;
} PendingCall;

static Cfg *cfg_of(const Transfer *t)
{
    return t->x->request->cfg;
}

static void reveal(Transfer *t, Frame *frame)
{
    frame->stale = true;
    t->x->cfg_changed = true;
}

/* Sends states to the successor at `address`, or, with FLOW_NONE, to the one that there is. */
static void send_on(Transfer *t, States *states, bool taken, uint32_t address)
{
    for (uint32_t e = 0; e < t->block->successor_count; e++) {
        const CfgEdge *edge = &t->block->successors[e];
        if (edge->taken == taken &&
            (address == FLOW_NONE || t->frame->function->blocks[edge->block].address == address)) {
            walk_send(t->x, t->frame, (Arrival){ edge->block, FLOW_NONE, states });
            return;
        }
    }
    states_free(states);
    cfg_add_target(cfg_of(t), t->insn->address, address);
    reveal(t, t->frame);
}

static void send_return(Transfer *t, State *state, uint32_t resume)
{
    explorer_link(t->x, state, FLOW_EDGE_RETURN, true);
    walk_send(t->x, t->frame, (Arrival){ CFG_NONE, resume, states_of(state) });
}

static void queue_call(Transfer *t, State *state, uint32_t callee, bool is_tail)
{
    explorer_link(t->x, state, FLOW_EDGE_CALL, true);
    if (!t->calls)
        t->calls = g_array_new(FALSE, FALSE, sizeof(PendingCall));
    for (guint i = 0; i < t->calls->len; i++) {
        PendingCall *call = &g_array_index(t->calls, PendingCall, i);
        if (call->callee == callee) {
            g_ptr_array_add(call->states, state);
            return;
        }
    }
    PendingCall call = { callee, is_tail, states_of(state) };
    g_array_append_val(t->calls, call);
}

static void complete_call(Transfer *t, Arrival arrival, bool is_tail)
{
    if (is_tail) {
        walk_send(t->x, t->frame, arrival);
        return;
    }
    for (guint i = 0; i < arrival.states->len; i++) {
        LinkList links = states_at(arrival.states, i)->links;
        for (uint32_t l = links.first;; l = LOG_LINK(t->x->log, l)->next) {
            LOG_LINK(t->x->log, l)->call = t->visit;
            if (l == links.last)
                break;
        }
    }
    send_on(t, arrival.states, true,
            arrival.resume == FLOW_NONE ? insn_end(t->insn) : arrival.resume);
}

static void run_call(Transfer *t, const PendingCall *pending)
{
    uint32_t behind = insn_end(t->insn) | t->x->machine.isa->abi.code_address_tag;
    Call call = { t->block, pending->callee,
                  pending->is_tail ? t->frame->return_address : value_constant(behind),
                  pending->is_tail };
    g_autoptr(GArray) returns = arrivals_new();
    calls_run(t->x, t->frame, &call, pending->states, returns);
    for (guint i = 0; i < returns->len; i++)
        complete_call(t, g_array_index(returns, Arrival, i), pending->is_tail);
}

static bool is_code(const Transfer *t, uint32_t address)
{
    const Image *image = t->x->machine.image;
    const ImageSection *section = image_section_at(image, address);
    /* One word of data before code may be an instruction that the assembler does not know. */
    return section && (section->executable || image_function_starting_at(image, address)) &&
           address % t->x->machine.isa->code_align == 0 &&
           (image_content_at(image, address) != IMAGE_CONTENT_DATA ||
            image_content_at(image, address + 4) == IMAGE_CONTENT_CODE);
}

/* Returns NULL, or why the targets cannot be listed. */
static const char *list_targets(Transfer *t, const Outcome *outcome, GArray *targets)
{
    bool listed = value_list(&outcome->state->known, outcome->target, MAX_TARGETS, targets);
    const char *trouble = listed ? NULL : "its target is computed from data that may hold anything";
    guint kept = 0;
    for (guint i = 0; listed && i < targets->len; i++) {
        uint32_t target = g_array_index(targets, uint32_t, i) & ~1U;
        if (targets->len > 1 && !is_code(t, target))
            trouble =
                arena_printf(t->x->arena, "it may go to 0x%08x, where there is no code", target);
        if (kept == 0 || g_array_index(targets, uint32_t, kept - 1) != target)
            g_array_index(targets, uint32_t, kept++) = target;
    }
    g_array_set_size(targets, kept);
    if (!t->stated || !t->stated->targets_fact)
        return trouble;

    g_autoptr(GArray) found = g_array_copy(targets);
    g_array_set_size(targets, 0);
    for (size_t i = 0; i < t->stated->target_count; i++) {
        bool possible = !listed;
        for (guint f = 0; f < found->len; f++)
            possible |= g_array_index(found, uint32_t, f) == t->stated->targets[i];
        if (possible)
            g_array_append_val(targets, t->stated->targets[i]);
    }
    explorer_judge(t->x, t->stated->targets_fact,
                   targets->len == 0                        ? BIND_DISPROVED
                   : !trouble && targets->len == found->len ? BIND_REDUNDANT
                                                            : BIND_NEEDED,
                   "the instruction can go to none of these");
    return NULL;
}

/* A copy of the state for one of several targets, which tells what its index was. */
static State *state_for_target(Transfer *t, const Outcome *outcome, uint32_t target, bool is_last)
{
    State *state = is_last ? outcome->state : state_copy(outcome->state);
    Linear sum = linear_of(outcome->target);
    if (!knowledge_narrow(t->x->machine.terms, &state->known, &sum,
                          range_between(target, target + 1)))
        g_clear_pointer(&state, state_free);
    return state;
}

static bool returns_from(const Frame *frame, Value target)
{
    Value wanted = frame->return_address;
    return target.term == wanted.term &&
           (target.term ? target.offset == wanted.offset : (target.offset ^ wanted.offset) <= 1);
}

/* Whether it is in the entry, or in what that ends with by tail calls. */
static bool returns_for_entry(const Transfer *t)
{
    const Frame *frame = t->frame;
    while (frame->caller && frame->is_tail)
        frame = frame->caller;
    return !frame->caller && root_index(t->x->root) == 0;
}

/* A handler may choose how to return. */
static bool ends_exception(const Transfer *t, const Outcome *outcome)
{
    const uint32_t first = t->x->machine.isa->exceptions.return_first;
    return first && returns_for_entry(t) &&
           range_umin(knowledge_range(&outcome->state->known, outcome->target)) >= first;
}

/* A callee that returns to its caller's caller was never called, only jumped to. */
static bool demote_if_returning_for_caller(Transfer *t, Value target)
{
    for (Frame *frame = t->frame; frame->caller; frame = frame->caller) {
        if (!frame->is_tail && returns_from(frame->caller, target) &&
            cfg_demote_call(cfg_of(t), frame->caller->user.pc)) {
            reveal(t, frame->caller);
            return true;
        }
        if (frame->caller->stale && returns_from(frame->caller, target))
            return true;
    }
    return false;
}

static bool follows_demoted_call(const CfgFunction *function, uint32_t address)
{
    for (const CfgBlock *b = function->blocks; b < function->blocks + function->block_count; b++)
        if (b->end == BLOCK_PLAIN && cfg_last_insn(b)->control == CONTROL_CALL &&
            insn_end(cfg_last_insn(b)) == address)
            return true;
    return false;
}

/* Each reading gives the same run. The right one gives the call tree that the user expects. */
static void jump_to(Transfer *t, State *state, uint32_t target)
{
    const Image *image = t->x->machine.image;
    const Frame *frame = t->frame;
    if (returns_from(frame, value_constant(target))) {
        send_return(t, state, FLOW_NONE);
    } else if (demote_if_returning_for_caller(t, value_constant(target))) {
        state_free(state);
    } else if (cfg_is_tail_call(cfg_of(t), frame->function->address, target)) {
        queue_call(t, state, target, true);
    } else if (t->insn->control == CONTROL_RETURN && frame->caller &&
               !follows_demoted_call(frame->function, target) &&
               (!image_symbol_at(image, target) ||
                image_symbol_at(image, target) != image_symbol_at(image, t->insn->address))) {
        send_return(t, state, target);
    } else {
        explorer_link(t->x, state, FLOW_EDGE_LOCAL, true);
        send_on(t, states_of(state), true, target);
    }
}

static void pass_over(Transfer *t, State *state, LogCost cost)
{
    bool is_service = t->block->end == BLOCK_SERVICE;
    calls_pass_over(t->x, state, cost, !is_service);
    if (is_service)
        send_on(t, states_of(state), false, FLOW_NONE);
    else if (t->block->end == BLOCK_CALL && t->block->successor_count == 0)
        state_free(state);
    else
        complete_call(t, (Arrival){ CFG_NONE, FLOW_NONE, states_of(state) },
                      t->block->end != BLOCK_CALL);
}

/* Goes on as if the code were known, so that the gaps behind this one are found too. */
static void pass_gap(Transfer *t, State *state, FlowGapKind kind, const char *reason)
{
    explorer_gap(t->x, explorer_place(t->x, t->frame, kind, t->insn->address), reason);
    pass_over(t, state, (LogCost){ 0 });
}

/* A task switch takes its way back from the next task's stack. So might a tail call its target. */
static void pass_end_of_handler(Transfer *t, State *state, const char *trouble)
{
    FlowGap gap = explorer_place(t->x, t->frame, FLOW_GAP_JUMP, t->insn->address);
    gap.may_be_return = t->insn->control == CONTROL_RETURN;
    explorer_gap(t->x, gap,
                 arena_printf(t->x->arena, "%s; if it ends the exception, state that with <return>",
                              trouble));
    pass_over(t, state, (LogCost){ 0 });
}

static const char *explain_lost_return(const Explorer *x)
{
    if (!x->overrun_store)
        return "the return address may have been changed";
    const Image *image = x->machine.image;
    const bool called = x->overrun_call != FLOW_NONE;
    return arena_printf(
        x->arena,
        "the loop that stores at %s%s%s%s may run past its local array and over the "
        "return address; state a limit for its length, and not a target",
        image_address_name(image, x->arena, x->overrun_store), called ? " (called from " : "",
        called ? image_address_name(image, x->arena, x->overrun_call) : "", called ? ")" : "");
}

static void transfer_indirectly(Transfer *t, const Outcome *outcome)
{
    bool is_call = t->block->end == BLOCK_CALL;
    if (!is_call && outcome->target.term && demote_if_returning_for_caller(t, outcome->target)) {
        state_free(outcome->state);
        return;
    }
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const char *trouble = list_targets(t, outcome, targets);
    if (trouble && !is_call && t->x->request->request->is_handler && returns_for_entry(t)) {
        pass_end_of_handler(t, outcome->state, trouble);
        return;
    }
    if (trouble) {
        pass_gap(t, outcome->state, is_call ? FLOW_GAP_CALL : FLOW_GAP_JUMP,
                 t->insn->control == CONTROL_RETURN ? explain_lost_return(t->x) : trouble);
        return;
    }
    if (targets->len > 1)
        partition_learn(t->x, (Condition){ OP_EQ, outcome->target, { 0 } }, t->insn->address,
                        false);
    if (targets->len == 0)
        state_free(outcome->state);
    for (guint i = 0; i < targets->len; i++) {
        uint32_t target = g_array_index(targets, uint32_t, i);
        State *state = state_for_target(t, outcome, target, i + 1 == targets->len);
        if (state && is_call)
            queue_call(t, state, target, false);
        else if (state)
            jump_to(t, state, target);
    }
}

static void transfer_one(Transfer *t, const Outcome *outcome)
{
    State *state = outcome->state;
    BlockEnd end = t->block->end;
    const BindInsn *stated = t->stated;
    bool skipped = outcome->skipped;
    if (end == BLOCK_FAULT && !skipped) {
        state_free(state);
    } else if (stated && stated->return_fact && outcome->taken) {
        explorer_judge(t->x, stated->return_fact, BIND_NEEDED, NULL);
        send_return(t, state, FLOW_NONE);
    } else if (end == BLOCK_PLAIN || skipped) {
        explorer_link(t->x, state, FLOW_EDGE_LOCAL, outcome->taken);
        send_on(t, states_of(state), outcome->taken, FLOW_NONE);
    } else if (end == BLOCK_LEAVE ||
               (end == BLOCK_JUMP_REG &&
                (returns_from(t->frame, outcome->target) || ends_exception(t, outcome)))) {
        send_return(t, state, FLOW_NONE);
    } else if (stated && stated->cost_fact) {
        explorer_judge(t->x, stated->cost_fact, BIND_NEEDED, NULL);
        pass_over(t, state, (LogCost){ stated->min_cycles, stated->max_cycles });
    } else if (end == BLOCK_SERVICE) {
        pass_gap(t, state, FLOW_GAP_COST,
                 "it runs a handler or sleeps, for a time that the code does not show");
    } else if (t->block->callee != CFG_NONE) {
        queue_call(t, state, t->block->callee, end == BLOCK_TAIL_CALL);
    } else {
        transfer_indirectly(t, outcome);
    }
}

void transfer(Explorer *x, Frame *frame, const CfgBlock *block, GArray *outcomes)
{
    Transfer t = { x,   frame, block, cfg_last_insn(block), NULL, log_count(x->log, LOG_VISITS) - 1,
                   NULL };
    if (block->end != BLOCK_PLAIN || t.insn->control != CONTROL_NEXT)
        t.stated = bind_insn(x->binder, t.insn->address, explorer_path(x));
    for (guint i = 0; i < outcomes->len; i++)
        transfer_one(&t, &g_array_index(outcomes, Outcome, i));
    for (guint i = 0; t.calls && i < t.calls->len; i++)
        run_call(&t, &g_array_index(t.calls, PendingCall, i));
    if (t.calls)
        g_array_unref(t.calls);
}
