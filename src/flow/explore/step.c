/* Runs the micro-operations of one block on abstract states, and logs what they touch. */
#include "flow/data.h"
#include "flow/domain/access.h"
#include "flow/domain/escape.h"
#include "flow/explore/explorer.h"

/* What a branch that may go either way counts for, in instructions. */
enum { BRANCH_WORK = 8 };

/* How many states one may become while the flags that tell them apart are still to be read. */
enum { MAX_GUARD_SPLITS = 8 };

typedef struct {
    bool *dead;       /* by micro-operation: it computes only flags that nothing reads */
    bool *flags_live; /* by instruction: a flag that it leaves is read */
    bool annotated;
} BlockPlan;

typedef struct {
    Explorer *x;
    Frame *frame;
    const CfgBlock *block;
    const BlockPlan *plan;
    uint32_t visit, first_step;
    GArray *outcomes;

    /* Of the instruction that is running. */
    const Insn *insn;
    const BindInsn *stated;
    uint32_t uop_index, access_index, operand_index, guard_bit;
    bool operands_seen;
    Value addresses[UINT8_MAX]; /* of its accesses, in the first state that made them */
} Step;

static void plan_insn(const Insn *insn, RegSet flags, bool *live, bool *dead)
{
    bool live_after[REG_ARCH_COUNT];
    memcpy(live_after, live, sizeof live_after);
    memset(live + REG_TEMP, 0, REG_COUNT - REG_TEMP);
    for (uint32_t u = insn->uop_count; u-- > 0;) {
        const Uop *uop = &insn->uops[u];
        bool optional = uop->dst >= REG_TEMP || (flags & REG_BIT(uop->dst));
        dead[u] = uop->op <= OP_PURE && optional && !live[uop->dst];
        if (dead[u])
            continue;
        live[uop->dst] = false;
        live[uop->a] = live[uop->c] = true;
        if (uop->b != REG_IMM)
            live[uop->b] = true;
        for (int reg = 0; uop->op == OP_GUARD && reg < REG_ARCH_COUNT; reg++)
            live[reg] |= live_after[reg];
    }
}

static const BlockPlan *plan_of(Explorer *x, const Frame *frame, const CfgBlock *block)
{
    BlockPlan *plan = g_hash_table_lookup(x->block_plans, block);
    if (plan)
        return plan;
    RegSet flags = x->machine.isa->abi.flags;
    RegSet live_out = block->end == BLOCK_PLAIN || block->end == BLOCK_CALL ? 0 : flags;
    for (uint32_t e = 0; e < block->successor_count; e++)
        live_out |= frame->function->blocks[block->successors[e].block].live_in;
    bool live[REG_COUNT] = { false };
    for (int reg = 0; reg < REG_ARCH_COUNT; reg++)
        live[reg] = live_out & REG_BIT(reg);
    uint32_t uops = 0;
    for (uint32_t i = 0; i < block->insn_count; i++)
        uops += block->insns[i].uop_count;

    plan = ARENA_NEW(x->scratch, BlockPlan, 1);
    plan->dead = ARENA_NEW(x->scratch, bool, uops);
    plan->flags_live = ARENA_NEW(x->scratch, bool, block->insn_count);
    plan->annotated = bind_touches(x->binder, block);
    for (uint32_t i = block->insn_count; flags && i-- > 0;) {
        uops -= block->insns[i].uop_count;
        for (RegSet rest = flags; rest; rest &= rest - 1)
            plan->flags_live[i] |= live[__builtin_ctzll(rest)];
        plan_insn(&block->insns[i], flags, live, plan->dead + uops);
    }
    g_hash_table_insert(x->block_plans, (gpointer)block, plan);
    return plan;
}

static Value read(Step *s, State *state, Reg reg)
{
    return state_read(&s->x->machine, state, reg);
}

static bool is_flag(const Step *s, Reg reg)
{
    return reg < REG_ARCH_COUNT && (s->x->machine.isa->abi.flags & REG_BIT(reg));
}

/* ---- What is logged ---- */

/* An address moves in step with a fold if, its counter apart, it holds only older atoms. */
static void find_base(const Explorer *x, Value address, FlowAccess *access)
{
    Linear sum = linear_of(address);
    if (x->counter) {
        access->sweeps = sum.count == 0 || sum.atoms[sum.count - 1]->id <= x->counter->id;
        access->step = (int32_t)linear_factor_of(&sum, x->counter);
        if (access->sweeps && access->step != 0) {
            linear_remove(&sum, sum.count - 1);
            linear_intern(x->machine.terms, &sum, &address);
        }
    }
    if (x->counter ? access->sweeps : address.term != NULL) {
        access->family = (address.term ? address.term->id : 0) + 1;
        access->origin = address.offset;
    }
}

static void observe_access(Step *s, const State *state, const Site *site, uint32_t nth,
                           bool is_load)
{
    FlowAccess seen = {
        .address = { site->reach.range, site->reach.kind == REACH_STACK },
        .reached = true,
    };
    find_base(s->x, site->address, &seen);
    for (int n = 0; is_load && n < FLOW_RECENT_STORES; n++) {
        Range overlap = access_overlap(state, site, &state->recent_stores[n]);
        seen.may_overlap |= (uint8_t)(range_umax(overlap) << n);
        seen.must_overlap |= (uint8_t)(range_umin(overlap) << n);
    }
    FlowAccess *access = LOG_ACCESS(s->x->log, s->access_index + nth);
    if (!access->reached) {
        *access = seen;
        s->addresses[nth] = site->address;
        return;
    }
    bool same_base = value_equal(s->addresses[nth], site->address) && access->family == seen.family;
    flow_access_join(access, &seen);
    access->sweeps = same_base && seen.sweeps;
    access->family = same_base ? seen.family : 0;
}

static void observe_operands(Step *s, State *state)
{
    FlowOperands *operands = LOG_OPERANDS(s->x->log, s->operand_index);
    for (int i = 0; i < 2; i++) {
        Range range = knowledge_range(&state->known, read(s, state, s->insn->timed_operands[i]));
        operands->values[i] = s->operands_seen ? range_join(operands->values[i], range) : range;
    }
    s->operands_seen = true;
}

static void observe_registers(Explorer *x, const Frame *frame, const CfgBlock *block,
                              const State *state)
{
    LogContext *context = &g_array_index(x->contexts, LogContext, frame->context);
    if (!context->registers)
        context->registers =
            arena_adopt(x->arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    Range *ranges = g_hash_table_lookup(context->registers, block);
    bool first = !ranges;
    if (first) {
        ranges = ARENA_NEW(x->arena, Range, REG_ARCH_COUNT);
        g_hash_table_insert(context->registers, (gpointer)block, ranges);
    }
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
        if (!first && ranges[reg].span == UINT32_MAX)
            continue;
        Range range = block->live_in & REG_BIT(reg)
                          ? knowledge_range(&state->known, state->registers[reg])
                          : range_any();
        if (first || !range_includes(ranges[reg], range))
            ranges[reg] = first ? range : range_join(ranges[reg], range);
    }
}

static void observe_stack(Step *s, const State *state)
{
    LogVisit *visit = LOG_VISIT(s->x->log, s->visit);
    uint32_t bytes = explorer_stack_bytes(s->x, state);
    visit->stack_bytes = MAX(visit->stack_bytes, bytes);
}

/* ---- Tests ---- */

/* Gives the state for each outcome, or NULL. One of them is `state` itself, unless it is freed. */
static void split(Step *s, State *state, Condition holds, bool leaves_loop, State *sides[2])
{
    Explorer *x = s->x;
    Condition conditions[2] = { condition_negated(holds), holds };
    Range outcome = knowledge_test(x->machine.terms, &state->known, holds);
    sides[0] = sides[1] = NULL;
    if (range_is_constant(outcome)) {
        sides[outcome.lo] = state;
        return;
    }
    *(state->step == s->first_step ? &x->work : &x->extra_work) += BRANCH_WORK;
    sides[0] = state_copy(state);
    sides[1] = state;
    for (int side = 0; side < 2; side++)
        if (!knowledge_assume(x->machine.terms, &sides[side]->known, conditions[side]))
            g_clear_pointer(&sides[side], state_free);
    if (!sides[0] || !sides[1])
        return;
    x->open_branches++;
    partition_learn(x, holds, s->insn->address, leaves_loop);
    for (int side = 0; side < 2; side++) {
        if (sides[!side] && partition_refutes(x, sides[side], conditions[side]))
            g_clear_pointer(&sides[side], state_free);
        else
            partition_decide(x, sides[side],
                             (Decision){ s->insn->address, side, conditions[side], 0 });
    }
}

static bool stays_in(const CfgLoop *loop, const CfgBlock *block, bool taken)
{
    for (uint32_t e = 0; e < block->successor_count; e++)
        if (block->successors[e].taken == taken && cfg_loop_holds(loop, block->successors[e].block))
            return true;
    return false;
}

/* Tells the loops that are being probed what keeps a pass inside. Returns whether it is an exit. */
static bool note_guards(Step *s, Condition holds)
{
    bool leaves_loop = false;
    if (s->insn != cfg_last_insn(s->block) || s->insn->control == CONTROL_NEXT)
        return false;
    for (Pass *pass = s->frame->pass; pass->loop; pass = pass->outer) {
        bool stays_if_taken = stays_in(pass->loop, s->block, true);
        if (stays_if_taken == stays_in(pass->loop, s->block, false))
            continue;
        leaves_loop = true;
        if (pass->guards)
            condition_split(stays_if_taken ? holds : condition_negated(holds), pass->guards);
    }
    return leaves_loop;
}

static void test(Step *s, State *state, const Uop *uop, State *sides[2])
{
    Condition holds = { uop->test, read(s, state, uop->a), read(s, state, uop->b) };
    if (holds.a.term || holds.b.term)
        holds = condition_normalized(s->x->machine.terms, &state->known, holds);
    if (s->frame->unrolling && uop->a < REG_ARCH_COUNT && !is_flag(s, uop->a))
        nest_tick(s->frame->unrolling, s->block, state, holds);
    split(s, state, holds, note_guards(s, holds), sides);
}

static void leave(Step *s, Outcome outcome)
{
    State *state = outcome.state;
    bool taken = outcome.taken;
    if (!state)
        return;
    const Fact *against = !s->stated ? NULL
                          : taken    ? s->stated->never_taken_fact
                                     : s->stated->always_taken_fact;
    if (against) {
        explorer_judge(s->x, against, BIND_NEEDED, NULL);
        state_free(state);
        return;
    }
    g_array_append_val(s->outcomes, outcome);
}

/* ---- Micro-operations ---- */

static Value choose(Step *s, State *state, const Uop *uop)
{
    Machine *machine = &s->x->machine;
    Range test = knowledge_range(&state->known, read(s, state, uop->c));
    if (!range_contains(test, 0))
        return read(s, state, uop->a);
    if (range_is_constant(test))
        return read(s, state, uop->b);
    Value a = read(s, state, uop->a);
    return value_either(machine->terms, &state->known, a, read(s, state, uop->b));
}

static Value opaque(Step *s, State *state, const Uop *uop)
{
    Machine *machine = &s->x->machine;
    Value a = read(s, state, uop->a);
    Value b = uop->b == REG_IMM ? value_constant(0) : read(s, state, uop->b);
    Value c = read(s, state, uop->c);
    if (uop->op == OP_PURE && !a.term && !b.term && !c.term)
        return value_constant(machine->isa->pure(uop->imm, a.offset, b.offset, c.offset));
    if (uop->op == OP_SYSTEM) {
        escape_value(machine, state, a);
        escape_value(machine, state, b);
    }

    uint8_t flags = (value_flags(a) | value_flags(b) | value_flags(c)) & TERM_FROM_STACK;
    return is_flag(s, uop->dst)
               ? term_input(machine->terms, range_between(0, 1), 0)
               : term_input(machine->terms, range_any(), uop->op == OP_PURE ? flags : 0);
}

static bool is_written_in(const CfgFunction *function, Reg reg)
{
    for (const CfgBlock *b = function->blocks; b < function->blocks + function->block_count; b++)
        for (uint32_t i = 0; i < b->insn_count; i++)
            if (b->insns[i].writes & REG_BIT(reg))
                return true;
    return false;
}

/* Whether a store keeps a register for the caller. Outlined code stores its caller's data instead,
 * and clang makes room for locals by pushing registers that it never touches. */
static bool is_save(const Step *s, const State *state, Reg reg, Value address)
{
    const Abi *abi = &s->x->machine.isa->abi;
    if (reg >= REG_ARCH_COUNT ||
        !(state->untouched & (abi->preserved | REG_BIT(abi->link)) & REG_BIT(reg)))
        return false;
    Value top = s->frame->user.entry_sp;
    if (address.term == top.term && (int32_t)(address.offset - top.offset) >= 0)
        return false;
    return reg == abi->link || s->insn->access_count == 1 || is_written_in(s->frame->function, reg);
}

static void note_overrun(const Step *s, const State *state, const Site *site)
{
    Explorer *x = s->x;
    if (s->frame->pass->loop && site->reach.kind == REACH_STACK &&
        range_is_constant(site->reach.range) &&
        cells_at(state->stack, site->reach.range.lo + STACK_BIAS).saved) {
        x->overrun_store = s->insn->address;
        x->overrun_call = g_array_index(x->path, FlowCallStep, x->path->len - 1).call_site;
    }
}

/* False if an annotation on the address rules the state out. */
/* False if the stated range contradicts what is known. */
static bool narrow_unknown_address(Step *s, State *state, Value address)
{
    enum { KNOWN_SPAN = 1 << 24 };
    const Range stated = s->stated->unknown_addresses;
    Range range = knowledge_range(&state->known, address);
    if ((value_flags(address) & TERM_FROM_STACK) || range.span < KNOWN_SPAN ||
        !range_meet(&range, stated))
        return true;
    Linear sum = linear_of(address);
    explorer_judge(s->x, s->stated->unknown_addresses_fact, BIND_NEEDED, NULL);
    return knowledge_narrow(s->x->machine.terms, &state->known, &sum, stated);
}

static bool access(Step *s, State *state, const Uop *uop, uint32_t nth)
{
    Machine *machine = &s->x->machine;
    Value address = value_plus(read(s, state, uop->a), uop->imm);
    if (s->stated && s->stated->addresses_fact) {
        Linear sum = linear_of(address);
        if (!knowledge_narrow(machine->terms, &state->known, &sum, s->stated->addresses))
            return false;
        explorer_judge(s->x, s->stated->addresses_fact, BIND_NEEDED, NULL);
    }
    if (s->stated && s->stated->unknown_addresses_fact &&
        !narrow_unknown_address(s, state, address))
        return false;
    Site site = access_site(machine, state, address, uop->bytes);
    observe_access(s, state, &site, nth, uop->op != OP_STORE);
    if (uop->op != OP_STORE) {
        state_write(state, uop->dst, access_load(machine, state, &site, uop->op == OP_LOAD_SIGNED));
        return true;
    }
    bool saves = is_save(s, state, uop->b, address);
    if (!saves)
        note_overrun(s, state, &site);
    access_store(machine, state, &site, read(s, state, uop->b), saves);
    return true;
}

static void compute(Step *s, State *state, const Uop *uop)
{
    Value result;
    if (uop->op == OP_SELECT) {
        result = choose(s, state, uop);
    } else if (uop->op > OP_SELECT) {
        result = opaque(s, state, uop);
    } else {
        Value a = read(s, state, uop->a);
        Value b = uop->b == REG_IMM ? value_constant(uop->imm) : read(s, state, uop->b);
        if (s->frame->unrolling && op_is_comparison(uop->op) && is_flag(s, uop->dst))
            nest_tick(s->frame->unrolling, s->block, state, (Condition){ uop->op, a, b });
        result = value_apply(s->x->machine.terms, &state->known, uop->op, a, b);
    }
    state_write(state, uop->dst, result);
}

static bool meets_annotations(Step *s, State *state)
{
    if (s->stated->infeasible_fact) {
        explorer_judge(s->x, s->stated->infeasible_fact, BIND_NEEDED, NULL);
        return false;
    }
    return stated_assume(s->x, s->frame, state, s->stated->values, s->stated->value_count);
}

/* Sends on the state in which the instruction is skipped, and returns the one in which it runs. */
static State *pass_guard(Step *s, State *state, const Uop *uop, States *next)
{
    State *sides[2] = { NULL, NULL };
    test(s, state, uop, sides);
    LogVisit *visit = LOG_VISIT(s->x->log, s->visit);
    visit->may_skip |= sides[0] ? s->guard_bit : 0;
    visit->may_run |= sides[1] ? s->guard_bit : 0;
    if (sides[0] && s->insn->control == CONTROL_NEXT)
        g_ptr_array_add(next, sides[0]);
    else
        leave(s, (Outcome){ .state = sides[0], .skipped = true });
    return sides[1];
}

/* Adds to `next` the states that go on to the following instruction. */
static void run_insn(Step *s, State *state, States *next)
{
    const Insn *insn = s->insn;
    if (s->stated && !meets_annotations(s, state)) {
        state_free(state);
        return;
    }
    if (insn_has_timed_operands(insn))
        observe_operands(s, state);
    uint32_t accesses = 0;
    for (uint32_t u = 0; state && u < insn->uop_count; u++) {
        const Uop *uop = &insn->uops[u];
        if (s->plan->dead[s->uop_index + u]) {
            state_write(state, uop->dst, s->x->machine.forgotten);
        } else if (uop_is_access(uop)) {
            if (!access(s, state, uop, accesses++))
                g_clear_pointer(&state, state_free);
        } else if (uop->op == OP_GUARD) {
            state = pass_guard(s, state, uop, next);
        } else if (uop->op == OP_BRANCH) {
            State *sides[2] = { NULL, NULL };
            test(s, state, uop, sides);
            leave(s, (Outcome){ .state = sides[0] });
            leave(s, (Outcome){ sides[1], .taken = true });
            return;
        } else if (uop->op >= OP_JUMP) {
            observe_stack(s, state);
            Value base = uop->op == OP_JUMP ? value_constant(0) : read(s, state, uop->a);
            leave(s, (Outcome){ state, .taken = true, .target = value_plus(base, uop->imm) });
            return;
        } else {
            compute(s, state, uop);
        }
    }
    if (state && (insn->writes & REG_BIT(s->x->machine.isa->abi.sp)))
        observe_stack(s, state);
    if (state)
        g_ptr_array_add(next, state);
}

static uint32_t open_visit(Explorer *x, const Frame *frame, const CfgBlock *block)
{
    LogVisit visit = {
        .block = block,
        .context = frame->context,
        .episode = x->episode,
        .fold = x->fold,
        .first_access = log_count(x->log, LOG_ACCESSES),
        .first_operand = log_count(x->log, LOG_OPERANDS),
    };
    g_array_set_size(x->log->tables[LOG_ACCESSES], visit.first_access + block->access_count);
    for (uint32_t i = 0; i < block->access_count; i++)
        LOG_ACCESS(x->log, visit.first_access + i)->address.range = range_any();
    for (uint32_t i = 0; i < block->timed_count; i++)
        log_add(x->log, LOG_OPERANDS, &(FlowOperands){ { range_any(), range_any() } });
    x->log->weight = count_add(x->log->weight, block->insn_count);
    x->work += block->insn_count;
    return log_add(x->log, LOG_VISITS, &visit);
}

/* States that a run of guarded instructions split are joined again, step by step. */
static void rejoin(Step *s, States *states)
{
    States *joined = states_new();
    while (states->len > 0) {
        g_autoptr(GPtrArray) family = states_new();
        uint32_t step = states_at(states, 0)->step;
        for (guint i = 0; i < states->len;) {
            if (states_at(states, i)->step == step)
                g_ptr_array_add(family, g_ptr_array_steal_index(states, i));
            else
                i++;
        }
        for (guint i = 0; i < family->len; i++)
            states_at(family, i)->links = (LinkList){ FLOW_NONE, FLOW_NONE };
        partition_merge(s->x, family, ~(RegSet)0);
        g_ptr_array_extend(joined, family, NULL, NULL);
    }
    g_ptr_array_extend_and_steal(states, joined);
}

void step_block(Explorer *x, Frame *frame, const CfgBlock *block, States *states, GArray *outcomes)
{
    Step s;
    s.x = x;
    s.frame = frame;
    s.block = block;
    s.plan = plan_of(x, frame, block);
    s.visit = open_visit(x, frame, block);
    s.first_step = log_count(x->log, LOG_STEPS);
    s.outcomes = outcomes;
    s.uop_index = 0;
    s.access_index = LOG_VISIT(x->log, s.visit)->first_access;
    s.operand_index = LOG_VISIT(x->log, s.visit)->first_operand;
    s.guard_bit = 1;
    s.stated = NULL;
    x->kept_apart |= states->len > 1;
    x->extra_work += (uint64_t)(states->len - 1) * (block->insn_count + 8);
    for (guint i = 0; i < states->len; i++) {
        State *state = states_at(states, i);
        state->step = log_add(x->log, LOG_STEPS, &s.visit);
        explorer_resolve(x, state->links, state->step);
        state_tidy(&x->machine, state);
        if (x->weighing)
            state->cost = count_add(state->cost, block_weight(block));
        observe_stack(&s, state);
        if (x->request->request->keep_registers)
            observe_registers(x, frame, block, state);
    }

    clocks_read_odometers(frame, (uint32_t)(block - frame->function->blocks), states,
                          LOG_VISIT(x->log, s.visit)->readings);

    States *next = states_new();
    const guint entered = states->len;
    guint joined = entered;
    for (s.insn = block->insns; s.insn < block->insns + block->insn_count; s.insn++) {
        frame->user.pc = s.insn->address;
        s.stated =
            s.plan->annotated ? bind_insn(x->binder, s.insn->address, explorer_path(x)) : NULL;
        s.operands_seen = false;
        for (guint i = 0; i < states->len; i++)
            run_insn(&s, states_at(states, i), next);
        States *done = states;
        states = next;
        next = done;
        g_ptr_array_set_size(next, 0);
        if (s.insn->next_mode == 0 && states->len > joined &&
            (!s.plan->flags_live[s.insn - block->insns] ||
             states->len > MAX_GUARD_SPLITS * entered)) {
            rejoin(&s, states);
            joined = states->len;
        }
        s.uop_index += s.insn->uop_count;
        s.access_index += s.insn->access_count;
        s.operand_index += insn_has_timed_operands(s.insn);
        s.guard_bit <<= s.insn->guarded;
    }
    for (guint i = 0; i < states->len; i++)
        leave(&s, (Outcome){ states_at(states, i), .taken = block->end == BLOCK_LEAVE });
    g_ptr_array_unref(states);
    g_ptr_array_unref(next);
}
