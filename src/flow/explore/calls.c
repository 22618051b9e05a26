/* Calls: frames, contexts, and recursion that unrolls. */
#include "flow/domain/access.h"
#include "flow/domain/escape.h"
#include "flow/explore/explorer.h"
#include "flow/explore/routines.h"

enum {
    MAX_CALL_DEPTH = 600,
    MAX_RECURSION_DEPTH = 300,
    RECURSION_BUDGET = 1500000,
    /* Past this many instructions in second and later copies, callers share a copy. */
    CLONE_BUDGET = 60000,
};

typedef struct {
    const CfgFunction *function;
    uint32_t root, parent, call_site, padding;
} ContextKey;

static LogContext *context_at(Explorer *x, uint32_t index)
{
    return &g_array_index(x->contexts, LogContext, index);
}

static uint32_t find_context(const Explorer *x, const ContextKey *key)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(key, sizeof *key);
    return GPOINTER_TO_UINT(g_hash_table_lookup(x->context_index, bytes)) - 1;
}

static void index_context(Explorer *x, const ContextKey *key, uint32_t context)
{
    g_hash_table_insert(x->context_index, g_bytes_new(key, sizeof *key),
                        GUINT_TO_POINTER(context + 1));
}

static Frame *outermost_activation(Frame *frame, uint32_t function, uint64_t *count)
{
    Frame *outermost = NULL;
    for (*count = 0; frame; frame = frame->caller) {
        if (frame->user.function == function) {
            outermost = frame;
            ++*count;
        }
    }
    return outermost;
}

static uint32_t choose_context(Explorer *x, const Frame *frame, uint32_t call_site)
{
    uint32_t parent = frame->caller ? frame->caller->context : FLOW_NONE;
    ContextKey key = { frame->function, root_index(x->root), parent, call_site, 0 };
    ContextKey anywhere = { frame->function, key.root, FLOW_NONE, FLOW_NONE - 1, 0 };
    uint32_t context = find_context(x, &key);
    if (context != FLOW_NONE)
        return context;
    uint32_t latest = find_context(x, &anywhere);
    if (latest != FLOW_NONE && x->cloned_insns > (uint64_t)x->effort * CLONE_BUDGET) {
        context_at(x, latest)->shared = true;
        index_context(x, &key, latest);
        return latest;
    }
    x->cloned_insns += latest != FLOW_NONE ? frame->function->insn_count : 0;
    LogContext created = {
        frame->function, key.root, parent, call_site, !frame->caller && key.root, NULL
    };
    g_array_append_val(x->contexts, created);
    index_context(x, &key, x->contexts->len - 1);
    index_context(x, &anywhere, x->contexts->len - 1);
    return x->contexts->len - 1;
}

static GArray *run_body(Explorer *x, Frame *frame, States *states)
{
    g_autofree States **pending = g_new0(States *, frame->function->block_count);
    frame->pending = pending;
    LogEpisode episode = {
        .parent = x->episode,
        .context = frame->context,
        .first_visit = log_count(x->log, LOG_VISITS),
        .entry_stack_bytes = explorer_stack_bytes(x, states_at(states, 0)),
    };
    x->episode = log_add(x->log, LOG_EPISODES, &episode);
    Pass pass = { 0 };
    walk_pass_from(x, frame, &pass, states);
    LOG_EPISODE(x->log, x->episode)->end_visit = log_count(x->log, LOG_VISITS);
    x->episode = episode.parent;
    frame->pending = NULL;
    return pass.exits;
}

void calls_activate(Explorer *x, Frame *frame, uint32_t call_site, States *states, GArray *returns)
{
    uint32_t address = frame->user.function;
    uint64_t activations = 0;
    Frame *outermost = outermost_activation(frame->caller, address, &activations);
    FlowCallStep step = { address, call_site };
    g_array_append_val(x->path, step);
    const StackUser *running = x->machine.running;
    x->machine.running = &frame->user;
    frame->start_work = x->work;
    BindFunction stated = bind_function(x->binder, address, explorer_path(x));
    for (guint i = states->len; i-- > 0;) {
        if (stated_assume(x, frame, states_at(states, i), stated.values, stated.value_count))
            continue;
        if (states->len == 1)
            explorer_judge(x, stated.values[0].fact, BIND_DISPROVED,
                           "it is called with a value outside this range");
        else
            state_free(g_ptr_array_steal_index(states, i));
    }
    LogMark mark = log_mark(x->log);
    for (;;) {
        frame->function = outermost ? outermost->function : cfg_function(x->request->cfg, address);
        frame->context = outermost ? outermost->context : choose_context(x, frame, call_site);
        context_at(x, frame->context)->shared |= outermost != NULL;
        frame->stale = false;
        GArray *exits = run_body(x, frame, states_copy(states));
        if (frame->stale && outermost)
            outermost->stale = true;
        if (frame->stale && !outermost)
            cfg_forget(x->request->cfg, address);
        if (!frame->stale || outermost || x->unwinding) {
            arrivals_move(x, frame, returns, exits);
            arrivals_free(exits);
            break;
        }
        arrivals_free(exits);
        log_undo(x->log, &mark);
    }
    states_free(states);
    x->machine.running = running;
    g_array_set_size(x->path, x->path->len - 1);
}

void calls_pass_over(Explorer *x, State *state, LogCost cost, bool taken)
{
    Machine *machine = &x->machine;
    const Abi *abi = &machine->isa->abi;
    machine->relied_on |= RELIED_ON_CONVENTION;
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
        if (abi->arguments & REG_BIT(reg))
            escape_value(machine, state, state->registers[reg]);
        if (!(abi->preserved & REG_BIT(reg)) && reg != abi->sp && reg != abi->gp &&
            (taken || reg != abi->link))
            state_write(state, reg, machine->forgotten);
    }
    /* Further arguments may be anywhere in the caller's frame. */
    Range top;
    bool known = state_stack_offset(state, machine->running->entry_sp, &top);
    escape_contents(machine, state, INT32_MIN, known ? range_smax(top) : INT32_MAX);
    access_clobber(machine, state, (Reach){ REACH_ANY, range_any() }, 1);
    state_forget_recent_stores(state);
    x->log->weight = count_add(x->log->weight, cost.max);
    uint32_t index = log_add(x->log, LOG_COSTS, &cost);
    explorer_link(x, state, FLOW_EDGE_OPAQUE, taken)->cost = index;
}

static void return_all(Explorer *x, Frame *frame, States *states, GArray *returns)
{
    arrivals_add(x, frame, returns, (Arrival){ CFG_NONE, FLOW_NONE, states });
}

static void pass_over_all(Explorer *x, Frame *frame, States *states, LogCost cost, GArray *returns)
{
    for (guint i = 0; i < states->len; i++)
        calls_pass_over(x, states_at(states, i), cost, true);
    return_all(x, frame, states, returns);
}

static void call_through_root(Explorer *x, Frame *frame, Root *root, States *states,
                              GArray *returns)
{
    for (guint i = 0; i < states->len; i++) {
        State *state = states_at(states, i);
        roots_apply(x, root, state);
        if (x->weighing)
            state->cost = COUNT_UNBOUNDED;
        if (x->tallied) /* The root may hold that loop. */
            state->tally = term_input(x->machine.terms, range_any(), 0);
        explorer_link(x, state, FLOW_EDGE_CALL, true)->through_root = root_index(root);
    }
    return_all(x, frame, states, returns);
}

static RegSet changed_registers(const Value *before, const State *state, RegSet among)
{
    RegSet changed = 0;
    for (; among; among &= among - 1) {
        const Reg reg = (Reg)__builtin_ctzll(among);
        changed |= value_equal(before[reg], state->registers[reg]) ? 0 : REG_BIT(reg);
    }
    return changed;
}

static bool runs_odometer(const Frame *frame)
{
    for (int n = 0; n < ODOMETERS_PER_NEST; n++)
        if (frame->gauges[n].odometer)
            return true;
    return false;
}

/* Enters the callee with each state in a group of its own, and restores the caller's view after. */
static void call_inline(Explorer *x, Frame *frame, const Call *call, States *states,
                        GArray *returns)
{
    const Abi *abi = &x->machine.isa->abi;
    Value registers[REG_ARCH_COUNT];
    memcpy(registers, states_at(states, 0)->registers, sizeof registers);
    g_autofree uint32_t *groups = g_new(uint32_t, states->len);
    /* Outlined code, or a global register variable, may move an odometer unseen. */
    Value(*before)[REG_ARCH_COUNT] =
        runs_odometer(frame) ? g_malloc_n(states->len, sizeof *before) : NULL;
    RegSet untouched = ~(RegSet)0;
    for (guint i = 0; i < states->len; i++) {
        State *state = states_at(states, i);
        if (before)
            memcpy(before[i], state->registers, sizeof *before);
        for (Reg reg = 0; i > 0 && reg < REG_ARCH_COUNT; reg++)
            if (!value_equal(registers[reg], state->registers[reg]))
                registers[reg] = x->machine.forgotten_address;
        untouched &= state->untouched;
        groups[i] = state->group;
        state->group = i;
        state->untouched = ~(RegSet)0;
    }
    Frame callee = {
        .user = { &frame->user, call->callee, call->callee,
                  call->is_tail ? frame->user.entry_sp : registers[abi->sp], NULL },
        .caller = frame,
        .return_address = call->return_address,
        .is_tail = call->is_tail,
        .depth = frame->depth + 1,
    };
    frame->user.registers = registers;
    uint64_t weight = x->log->weight;
    g_autoptr(GArray) exits = arrivals_new();
    calls_activate(x, &callee, cfg_last_insn(call->block)->address, states, exits);
    frame->user.registers = NULL;
    roots_note_cost(x, call->callee, x->work - callee.start_work, x->log->weight - weight);

    for (guint e = 0; e < exits->len; e++) {
        const States *returned = g_array_index(exits, Arrival, e).states;
        for (guint i = 0; i < returned->len; i++) {
            State *state = states_at(returned, i);
            if (before && !call->is_tail)
                clocks_note_call(frame, call->block,
                                 changed_registers(before[state->group], state, abi->preserved));
            state->group = groups[state->group];
            state->untouched = untouched & (state->untouched | abi->preserved);
            escape_pop(&x->machine, state);
        }
    }
    g_free(before);
    arrivals_move(x, frame, returns, exits);
    if (x->unwinding == &callee)
        x->unwinding = NULL;
}

static bool is_summarized(const Explorer *x, uint32_t function)
{
    return g_hash_table_contains(x->request->lessons->summarized, GUINT_TO_POINTER(function));
}

/* Makes a call that is not recursive itself, but may start a recursion that will not unroll. */
static void call_first(Explorer *x, Frame *frame, const Call *call, States *states, GArray *returns)
{
    LogMark mark = log_mark(x->log);
    g_autoptr(GArray) exits = arrivals_new();
    call_inline(x, frame, call, states_copy(states), exits);
    if (x->unwinding || !is_summarized(x, call->callee)) {
        arrivals_move(x, frame, returns, exits);
        states_free(states);
        return;
    }
    for (guint e = 0; e < exits->len; e++)
        states_free(g_array_index(exits, Arrival, e).states);
    log_undo(x->log, &mark);
    for (guint i = 0; i < states->len; i++)
        explorer_resolve(x, states_at(states, i)->links, FLOW_NONE);
    call_through_root(x, frame, roots_find(x, frame, call, states, true), states, returns);
}

static BindFunction stated_of(Explorer *x, const Call *call)
{
    FlowCallStep step = { call->callee, cfg_last_insn(call->block)->address };
    g_array_append_val(x->path, step);
    BindFunction stated = bind_function(x->binder, call->callee, explorer_path(x));
    g_array_set_size(x->path, x->path->len - 1);
    return stated;
}

/* Whether a recursive call may be unrolled once more. If not, the whole recursion is given up. */
static bool may_descend(Explorer *x, Frame *outermost, uint64_t activations)
{
    if (activations < MAX_RECURSION_DEPTH &&
        x->work - outermost->start_work < (uint64_t)x->effort * RECURSION_BUDGET)
        return true;
    g_hash_table_add(x->request->lessons->summarized, GUINT_TO_POINTER(outermost->user.function));
    x->unwinding = outermost;
    return false;
}

static bool is_outside_image(const Explorer *x, uint32_t address)
{
    size_t size = 0;
    return !image_bytes_at(x->machine.image, address, &size);
}

/* What a known routine is to return. */
typedef struct {
    const Routine *routine; /* NULL if no fact applies */
    Value operands[2];
    bool shared_operands; /* they are those of every state */
    Range results[ROUTINE_MAX_RESULTS];
} Expected;

static Expected expect(Explorer *x, const Call *call, const States *states)
{
    Lessons *lessons = x->request->lessons;
    if (!lessons->routines)
        lessons->routines = routines_new(lessons->arena, x->machine.isa);
    const Routine *routine =
        routines_find(lessons->routines, cfg_function(x->request->cfg, call->callee));
    Expected expected = { routine, .shared_operands = true };
    for (guint i = 0; routine && i < states->len; i++) {
        State *state = states_at(states, i);
        Range ranges[2];
        for (int n = 0; n < 2; n++) {
            Value operand = state_read(&x->machine, state, routine->operands[n]);
            expected.shared_operands &= i == 0 || value_equal(operand, expected.operands[n]);
            expected.operands[n] = operand;
            ranges[n] = knowledge_range(&state->known, operand);
        }
        if (range_contains(ranges[1], 0))
            return (Expected){ 0 };
        for (uint32_t r = 0; r < routine->result_count; r++) {
            Range result = range_apply(routine->results[r].op, ranges[0], ranges[1]);
            expected.results[r] = i == 0 ? result : range_join(expected.results[r], result);
        }
    }
    return expected;
}

/* False if the path that the state took through the routine cannot give such results. */
static bool meet_expectation(Machine *machine, State *state, const Expected *expected)
{
    machine->relied_on |= RELIED_ON_ROUTINES;
    for (uint32_t r = 0; r < expected->routine->result_count; r++) {
        const Reg reg = expected->routine->results[r].reg;
        Value value = state_read(machine, state, reg);
        Range range = knowledge_range(&state->known, value);
        if (expected->shared_operands)
            value = value_apply(machine->terms, &state->known, expected->routine->results[r].op,
                                expected->operands[0], expected->operands[1]);
        Linear sum = linear_of(value);
        if (!range_meet(&range, expected->results[r]) ||
            !knowledge_narrow(machine->terms, &state->known, &sum, range))
            return false;
        state_write(state, reg, value);
    }
    return true;
}

static void apply_expectation(Explorer *x, const Expected *expected, GArray *exits)
{
    for (guint e = exits->len; expected->routine && e-- > 0;) {
        States *states = g_array_index(exits, Arrival, e).states;
        for (guint i = states->len; i-- > 0;)
            if (!meet_expectation(&x->machine, states_at(states, i), expected))
                state_free(g_ptr_array_steal_index(states, i));
        if (states->len == 0) {
            states_free(states);
            g_array_remove_index(exits, e);
        }
    }
}

void calls_run(Explorer *x, Frame *frame, const Call *call, States *states, GArray *returns)
{
    /* After an earlier target of this call gave up: a new root would end the unwinding. */
    if (x->unwinding) {
        states_free(states);
        return;
    }
    uint32_t site = cfg_last_insn(call->block)->address;
    BindFunction stated = stated_of(x, call);
    uint64_t activations = 0;
    Frame *outermost = outermost_activation(frame, call->callee, &activations);
    if (stated.noreturn_fact || (stated.recursion_fact && activations >= stated.depth)) {
        explorer_judge(x, stated.noreturn_fact ? stated.noreturn_fact : stated.recursion_fact,
                       BIND_NEEDED, NULL);
        if (outermost)
            log_add(x->log, LOG_EVENTS,
                    &(LogEvent){ .kind = EVENT_DEPTH_CUT,
                                 .fact = stated.recursion_fact,
                                 .block = outermost->function->blocks });
        states_free(states);
        return;
    }
    if (stated.cost_fact) {
        explorer_judge(x, stated.cost_fact, BIND_NEEDED, NULL);
        pass_over_all(x, frame, states, (LogCost){ stated.min_cycles, stated.max_cycles }, returns);
        return;
    }
    if (is_outside_image(x, call->callee) || frame->depth >= MAX_CALL_DEPTH) {
        explorer_gap(
            x, explorer_place(x, frame, FLOW_GAP_COST, site),
            frame->depth >= MAX_CALL_DEPTH
                ? "calls nest more than 600 deep here"
                : arena_printf(x->arena, "it calls 0x%08x, which is not in the ELF", call->callee));
        pass_over_all(x, frame, states, (LogCost){ 0 }, returns);
        return;
    }
    if (outermost)
        explorer_judge(x, stated.recursion_fact, BIND_REDUNDANT, NULL);
    const Expected expected = expect(x, call, states);
    g_autoptr(GArray) exits = arrivals_new();
    Root *root = roots_find(x, frame, call, states, is_summarized(x, call->callee));
    if (root) {
        call_through_root(x, frame, root, states, exits);
    } else if (outermost && !may_descend(x, outermost, activations)) {
        states_free(states);
    } else if (outermost) {
        call_inline(x, frame, call, states, exits);
    } else {
        call_first(x, frame, call, states, exits);
    }
    apply_expectation(x, &expected, exits);
    arrivals_move(x, frame, returns, exits);
}
