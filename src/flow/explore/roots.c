/* Functions that are analyzed once, from a state that says nothing of the caller: the entry, a
 * recursion that will not unroll, and what is called too often to be entered each time. */
#include "flow/domain/access.h"
#include "flow/domain/escape.h"
#include "flow/domain/setting_use.h"
#include "flow/explore/explorer.h"

enum {
    /* Once work presses, a function that has taken this much is worth sharing. */
    MIN_SHARED_WORK = 400,
    /* Sooner, once this much has gone into it, if it only computes and is told nothing of note. */
    PURE_SHARING_THRESHOLD = 150000,
    PROBE_SHARING_THRESHOLD = 20000, /* where the result is only a hint */
    MAX_WRITES = 32,
};

typedef struct {
    Range addresses;
    uint32_t bytes;
} Write;

struct Root {
    LogRoot result;
    uint32_t index, function, path_start;
    Root *outer;     /* that was being explored when this one was begun */
    Root *recursion; /* the innermost recursive root around it, whose own it is */
    bool finished, usable;

    /* What a call does. Until it is finished, that is what any call may do. */
    RegSet preserved;
    Range results[REG_ARCH_COUNT];
    uint32_t write_count;
    Write writes[MAX_WRITES];
    bool writes_anywhere;
    uint32_t argument_bytes; /* of the caller's frame that it reads or writes */
    uint32_t written_bytes;  /* of those, up to the last that it writes */
    RegSet borrowed;         /* that a callee must save, but whose values it uses */
    RegSet read;             /* if only to save them */
};

typedef struct {
    uint64_t work, weight; /* the most that an activation came to */
    uint64_t total_work;
    GSList *roots;
} FunctionRecord;

static FunctionRecord *record_of(Explorer *x, uint32_t function)
{
    FunctionRecord *record = g_hash_table_lookup(x->function_records, GUINT_TO_POINTER(function));
    if (!record) {
        record = ARENA_NEW(x->scratch, FunctionRecord, 1);
        g_hash_table_insert(x->function_records, GUINT_TO_POINTER(function), record);
    }
    return record;
}

void roots_note_cost(Explorer *x, uint32_t function, uint64_t work, uint64_t weight)
{
    FunctionRecord *record = record_of(x, function);
    record->work = MAX(record->work, work);
    record->total_work += work;
    record->weight = MAX(record->weight, weight);
}

uint32_t root_index(const Root *root)
{
    return root->index;
}

uint32_t root_path_start(const Root *root)
{
    return root->path_start;
}

LogRoot root_result(const Root *root, const LogRoot *all)
{
    LogRoot result = root->result;
    result.recursion = root->recursion ? &all[root->recursion->index] : NULL;
    return result;
}

static void add_write(Root *root, Write write)
{
    for (uint32_t i = 0; i < root->write_count; i++) {
        Write *earlier = &root->writes[i];
        Range joined = range_join(earlier->addresses, write.addresses);
        if (joined.span <= (uint64_t)earlier->addresses.span + write.addresses.span + 16) {
            *earlier = (Write){ joined, MAX(earlier->bytes, write.bytes) };
            return;
        }
    }
    if (root->write_count < MAX_WRITES)
        root->writes[root->write_count++] = write;
    else
        root->writes_anywhere = true;
}

static void note_access(Explorer *x, Root *root, const Uop *uop, const FlowAccess *access)
{
    Range range = access->address.range;
    if (access->address.on_stack) {
        int64_t end = (int64_t)range_smax(range) + uop->bytes;
        root->argument_bytes = (uint32_t)MAX((int64_t)root->argument_bytes, end);
        if (uop->op == OP_STORE)
            root->written_bytes = (uint32_t)MAX((int64_t)root->written_bytes, end);
    } else if (uop->op == OP_STORE) {
        if (access_is_off_stack(&x->machine, range, uop->bytes))
            add_write(root, (Write){ range, uop->bytes });
        else
            root->writes_anywhere = true;
    }
}

static void summarize_memory(Explorer *x, Root *root)
{
    const Log *log = root->result.log;
    root->writes_anywhere = log_count(log, LOG_COSTS) > 0;
    root->argument_bytes = 0;
    root->read = 0;
    for (uint32_t v = 0; v < log_count(log, LOG_VISITS); v++) {
        const CfgBlock *block = LOG_VISIT(log, v)->block;
        uint32_t index = LOG_VISIT(log, v)->first_access;
        for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++) {
            root->read |= insn->reads;
            for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++)
                if (uop_is_access(uop) && LOG_ACCESS(log, index++)->reached)
                    note_access(x, root, uop, LOG_ACCESS(log, index - 1));
        }
    }
    for (uint32_t l = 0; l < log_count(log, LOG_LINKS); l++) {
        uint32_t through = LOG_LINK(log, l)->through_root;
        const Root *callee = through == FLOW_NONE ? root : g_ptr_array_index(x->roots, through);
        root->writes_anywhere |= callee->writes_anywhere;
        /* A tail call hands its own arguments on. */
        root->argument_bytes = MAX(root->argument_bytes, callee->argument_bytes);
        root->written_bytes = MAX(root->written_bytes, callee->written_bytes);
        root->borrowed |= callee->borrowed;
        root->read |= callee->read;
        for (uint32_t w = 0; callee != root && w < callee->write_count; w++)
            add_write(root, callee->writes[w]);
    }
}

static RegSet written_in(const CfgFunction *function)
{
    RegSet written = 0;
    for (const CfgBlock *b = function->blocks; b < function->blocks + function->block_count; b++)
        for (uint32_t i = 0; i < b->insn_count; i++)
            written |= b->insns[i].writes;
    return written;
}

/* The registers that a visit reads, other than to put them on the root's own stack. */
static RegSet used_in(const Log *log, const LogVisit *visit)
{
    RegSet used = 0;
    uint32_t index = visit->first_access;
    const CfgBlock *block = visit->block;
    for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++) {
        bool saves = insn->access_count > 0;
        for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
            const FlowAccess *access = uop_is_access(uop) ? LOG_ACCESS(log, index++) : NULL;
            saves &= !access || (uop->op == OP_STORE && access->address.on_stack &&
                                 range_smax(access->address.range) < 0);
        }
        used |= saves ? 0 : insn->reads;
    }
    return used;
}

/* Outlined code works on its caller's registers and frame, and any function may read a global
 * register variable. Either may thus get at a local that no argument points to. Returns false if
 * the root may take addresses in its caller's frame. */
static bool find_borrowed(const Explorer *x, Root *root)
{
    const Abi *abi = &x->machine.isa->abi;
    const Log *log = root->result.log;
    g_autofree RegSet *used = g_new0(RegSet, x->contexts->len);
    for (uint32_t v = 0; v < log_count(log, LOG_VISITS); v++)
        used[LOG_VISIT(log, v)->context] |= used_in(log, LOG_VISIT(log, v));
    for (guint c = 0; c < x->contexts->len; c++) {
        if (used[c])
            used[c] &= ~written_in(g_array_index(x->contexts, LogContext, c).function);
        root->borrowed |= used[c] & abi->preserved;
    }
    return !(used[root->result.context] & REG_BIT(abi->sp));
}

/* Returns whether every return keeps to the calling convention. */
static bool summarize_registers(Explorer *x, Root *root, const State *start, const GArray *returns)
{
    const Abi *abi = &x->machine.isa->abi;
    RegSet preserved = ~(RegSet)0;
    bool first = true;
    for (guint e = 0; e < returns->len; e++) {
        const States *states = g_array_index(returns, Arrival, e).states;
        for (guint i = 0; i < states->len; i++, first = false) {
            const State *state = states_at(states, i);
            explorer_resolve(x, state->links, LOG_EXIT);
            for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
                Value value = state->registers[reg];
                if (!value_equal(value, start->registers[reg]) ||
                    state_is_forgotten(&x->machine, value))
                    preserved &= ~REG_BIT(reg);
                Range range = knowledge_range(&state->known, value);
                root->results[reg] = first ? range : range_join(root->results[reg], range);
            }
        }
    }
    RegSet promised = root->preserved;
    root->preserved = preserved;
    return !(promised & ~preserved & (abi->preserved | REG_BIT(abi->sp)));
}

static bool has_trouble(const Log *log)
{
    for (uint32_t e = 0; e < log_count(log, LOG_EVENTS); e++)
        if (LOG_EVENT(log, e)->kind == EVENT_GAP || LOG_EVENT(log, e)->kind == EVENT_INVALID)
            return true;
    return false;
}

static void start_handler(Machine *machine, State *state)
{
    const ExceptionAbi *exceptions = &machine->isa->exceptions;
    if (exceptions->return_first)
        state->registers[machine->isa->abi.link] =
            term_input(machine->terms, range_between(exceptions->return_first, UINT32_MAX), 0);
    for (RegSet rest = exceptions->cleared; rest; rest &= rest - 1)
        state->registers[__builtin_ctzll(rest)] = value_constant(0);
}

static State *start_state(Explorer *x, const Frame *frame, bool is_entry)
{
    const Abi *abi = &x->machine.isa->abi;
    State *state = state_new(&x->machine);
    if (abi->gp != REG_ZERO && x->request->gp_known)
        state->registers[abi->gp] = value_constant(x->request->gp);
    if (is_entry)
        setting_start(x->request->request->setting, &x->machine, state);
    if (is_entry && x->request->request->is_handler)
        start_handler(&x->machine, state);
    state->step = FLOW_NONE;
    explorer_link(x, state, FLOW_EDGE_CALL, true);
    size_t count = 0;
    const BindValue *values = is_entry ? bind_initial_values(x->binder, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        g_autoptr(State) trial = state_copy(state);
        if (stated_assume(x, frame, trial, &values[i], 1))
            stated_assume(x, frame, state, &values[i], 1);
        else
            explorer_judge(x, values[i].fact, BIND_DISPROVED, "the value cannot be in this range");
    }
    return state;
}

/* The part of the explorer that belongs to the root it is in. */
typedef struct {
    Root *root;
    Log *log;
    uint32_t episode, fold;
    Term *counter;
    Value stack_base;
    const StackUser *running;
    bool split_all, weighing, probing;
} Whereabouts;

static Whereabouts move_to(Explorer *x, Whereabouts to)
{
    Whereabouts from = { x->root,
                         x->log,
                         x->episode,
                         x->fold,
                         x->counter,
                         x->machine.stack_base,
                         x->machine.running,
                         x->split_all,
                         x->weighing,
                         x->probing };
    x->root = to.root;
    x->log = to.log;
    x->episode = to.episode;
    x->fold = to.fold;
    x->counter = to.counter;
    x->machine.stack_base = to.stack_base;
    x->machine.running = to.running;
    x->split_all = to.split_all;
    x->weighing = to.weighing;
    x->probing = to.probing;
    return from;
}

static void explore_root(Explorer *x, Root *root, uint32_t call_site)
{
    const Abi *abi = &x->machine.isa->abi;
    Value base = root->index ? x->shared_stack_base : x->machine.stack_base;
    Frame frame = { .user = { NULL, root->function, root->function, base, NULL } };
    Whereabouts outside = move_to(x, (Whereabouts){ root, root->result.log, FLOW_NONE, FLOW_NONE,
                                                    NULL, base, &frame.user, false, false, false });
    LogMark mark = log_mark(x->log);
    GArray *returns = NULL;
    State *start = NULL;
    do {
        /* The second time round, its recursion is summarized. */
        x->unwinding = NULL;
        g_clear_pointer(&returns, arrivals_free);
        state_free(start);
        log_undo(x->log, &mark);
        start = start_state(x, &frame, root->index == 0);
        frame.return_address = start->registers[abi->link];
        returns = arrivals_new();
        calls_activate(x, &frame, call_site, states_of(state_copy(start)), returns);
    } while (x->unwinding);
    root->result.context = frame.context;

    bool conventional = summarize_registers(x, root, start, returns);
    if (root->index)
        summarize_memory(x, root);
    const bool has_own_frame = root->index == 0 || find_borrowed(x, root);
    if (root->result.recursive && !conventional)
        explorer_gap(x, root->result.place,
                     "it does not restore the registers that a callee must save");
    root->usable = conventional && has_own_frame && returns->len > 0 && !has_trouble(x->log);
    root->finished = true;
    arrivals_free(returns);
    state_free(start);
    move_to(x, outside);
}

static Root *new_root(Explorer *x, uint32_t function)
{
    const Abi *abi = &x->machine.isa->abi;
    Root *root = ARENA_NEW(x->scratch, Root, 1);
    root->result.log = log_new(x->arena);
    root->index = x->roots->len;
    root->function = function;
    root->path_start = x->path->len;
    root->outer = x->root;
    root->preserved =
        abi->preserved | REG_BIT(abi->sp) | (abi->gp != REG_ZERO ? REG_BIT(abi->gp) : 0);
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++)
        root->results[reg] = range_any();
    root->writes_anywhere = true;
    root->argument_bytes = UINT32_MAX;
    root->read = ~(RegSet)0;
    g_ptr_array_add(x->roots, root);
    return root;
}

Root *roots_explore_entry(Explorer *x)
{
    Root *root = new_root(x, x->request->request->entry);
    explore_root(x, root, FLOW_NONE);
    return root;
}

static Root *create_root(Explorer *x, Frame *frame, const Call *call, Root *recursion,
                         bool recursive)
{
    uint32_t site = cfg_last_insn(call->block)->address;
    Root *root = new_root(x, call->callee);
    root->recursion = recursion;
    root->result.recursive = recursive;
    FunctionRecord *record = record_of(x, call->callee);
    GSList *item = ARENA_NEW(x->scratch, GSList, 1);
    *item = (GSList){ root, record->roots };
    record->roots = item;

    FlowCallStep step = { call->callee, site };
    g_array_append_val(x->path, step);
    root->result.stated = bind_function(x->binder, call->callee, (BindPath){ &step, 1, true });
    root->result.place = explorer_place(x, frame, FLOW_GAP_RECURSION, call->callee);
    root->result.place.function = cfg_function(x->request->cfg, call->callee);
    g_array_set_size(x->path, x->path->len - 1);
    explore_root(x, root, site);
    /* Knowing nothing of its arguments must not cost more than a factor of two. */
    root->usable &= root->result.log->weight / 2 <= record->weight;
    return root;
}

static bool is_aligned_call(const Explorer *x, const Call *call, const States *states)
{
    const Abi *abi = &x->machine.isa->abi;
    for (guint i = 0; i < states->len; i++) {
        const State *state = states_at(states, i);
        Value link = state->registers[abi->link];
        if (!value_equal(link, call->return_address) ||
            (knowledge_range(&state->known, state->registers[abi->sp]).zeros & 3) != 3)
            return false;
    }
    return true;
}

static bool is_pure(const Root *root)
{
    return root->write_count == 0 && !root->writes_anywhere && root->argument_bytes == 0;
}

/* Whether a callee's path may be the shorter for what is known of its arguments. */
static bool are_arguments_telling(const Explorer *x, const Call *call, const States *states)
{
    RegSet read =
        x->machine.isa->abi.arguments & cfg_function(x->request->cfg, call->callee)->reads;
    for (guint i = 0; i < states->len; i++) {
        const State *state = states_at(states, i);
        for (RegSet rest = read; rest; rest &= rest - 1) {
            Value value = state->registers[__builtin_ctzll(rest)];
            if ((value_flags(value) & TERM_FROM_STACK) ||
                (!x->probing && knowledge_quick_range(&state->known, value).span <= UINT16_MAX))
                return true;
        }
    }
    return false;
}

static bool is_worth_sharing_if_pure(const Explorer *x, const Call *call, const States *states,
                                     const FunctionRecord *record)
{
    uint64_t threshold = x->probing ? PROBE_SHARING_THRESHOLD : PURE_SHARING_THRESHOLD;
    return record->total_work > x->effort * threshold && !x->tallied && !x->weighing &&
           !are_arguments_telling(x, call, states);
}

Root *roots_find(Explorer *x, Frame *frame, const Call *call, const States *states, bool recursive)
{
    Root *recursion = NULL;
    for (Root *root = x->root; root->index != 0; root = root->outer) {
        if (root->function == call->callee && (recursive || root->result.recursive)) {
            root->result.recursive = true;
            return root;
        }
        if (root->function == call->callee)
            return NULL;
        if (!recursion && root->result.recursive)
            recursion = root;
    }
    FunctionRecord *record = record_of(x, call->callee);
    bool pressed = explorer_is_pressed(x);
    if (!recursive && (record->work < MIN_SHARED_WORK || x->request->runs_through ||
                       !(pressed || is_worth_sharing_if_pure(x, call, states, record)) ||
                       !is_aligned_call(x, call, states)))
        return NULL;
    /* What a recursion calls may call it back, so such roots serve that recursion alone. */
    Root *root = NULL;
    for (const GSList *item = record->roots; item; item = item->next) {
        Root *candidate = item->data;
        if (candidate->recursion == recursion && candidate->result.recursive >= recursive)
            root = candidate;
    }
    if (!root)
        root = create_root(x, frame, call, recursion, recursive);
    /* A probe is undone, so what the root lacks does no harm there. */
    bool usable = root->usable || (x->probing && explorer_is_starved(x));
    return recursive || (usable && (pressed || is_pure(root))) ? root : NULL;
}

/* Most scratch registers are never read, and an atom for each would fill memory. */
static Value result_in(const Machine *machine, Range range)
{
    if (range_is_constant(range))
        return value_constant(range.lo);
    return range_equal(range, range_any()) ? machine->forgotten
                                           : term_input(machine->terms, range, 0);
}

static void apply_to_frame(Machine *machine, const Root *root, State *state)
{
    Range sp;
    Range top;
    const bool known = state_stack_offset(state, state->registers[machine->isa->abi.sp], &sp) &&
                       state_stack_offset(state, machine->running->entry_sp, &top);
    const int64_t last =
        known ? MIN((int64_t)range_smax(sp) + root->argument_bytes - 1, range_smax(top))
              : INT32_MAX;
    escape_contents(machine, state, INT32_MIN, (int32_t)last);
    if (root->written_bytes == 0)
        return;
    const int64_t last_written = known ? (int64_t)range_smax(sp) + root->written_bytes - 1 : last;
    const Range written = range_between((uint32_t)INT32_MIN, (uint32_t)MIN(last_written, last));
    access_clobber(machine, state, (Reach){ REACH_STACK, written }, 1);
}

/* The code that saves a register looks just like that which copies a global register variable, so
 * any that it reads may be one. The frame pointer is none, and would give the whole frame away. */
static RegSet suspected_registers(const Abi *abi, const Root *root)
{
    const bool stores = root->write_count > 0 || root->writes_anywhere;
    return root->borrowed | (stores ? root->read & abi->preserved & ~REG_BIT(abi->frame) : 0);
}

void roots_apply(Explorer *x, Root *root, State *state)
{
    Machine *machine = &x->machine;
    const Abi *abi = &machine->isa->abi;
    RegSet passed = abi->arguments | suspected_registers(abi, root) |
                    (cfg_function(x->request->cfg, root->function)->blocks[0].live_in &
                     ~abi->preserved & ~REG_BIT(abi->sp));
    for (Reg reg = 0; reg < REG_ARCH_COUNT; reg++) {
        if (passed & REG_BIT(reg))
            escape_value(machine, state, state->registers[reg]);
        if (!(root->preserved & REG_BIT(reg)))
            state_write(state, reg, result_in(machine, root->results[reg]));
    }
    if (root->argument_bytes > 0)
        apply_to_frame(machine, root, state);
    if (root->writes_anywhere)
        access_clobber(machine, state, (Reach){ REACH_ANY, range_any() }, 1);
    for (uint32_t w = 0; w < root->write_count; w++)
        access_clobber(machine, state, (Reach){ REACH_GLOBAL, root->writes[w].addresses },
                       root->writes[w].bytes);
    state_forget_recent_stores(state);
    machine->relied_on |= RELIED_ON_CONVENTION;
    x->log->weight = count_add(x->log->weight, root->result.log->weight);
}
