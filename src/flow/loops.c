/* Chooses how to cover each entry into a loop: pass by pass, by induction, or both. */
#include "flow/induction.h"
#include "flow/unwind.h"

enum {
    MIN_ALLOWANCE = 150,
    /* A loop that ends within these is not worth probing. */
    QUICK_WORK = 1500,
    QUICK_PASSES = 40,
    /* Unrolling in the hope of an end that induction does not see. */
    RESCUE_WORK = 400000,
    RESCUE_BUDGET = 1200000,
    NEST_WORK = 150000,
    WEIGHING_WORK = 8000,

    /* Passes in which the exits see nothing new: a bit may be on its way through a doubleword, or a
     * scan through a buffer whose end is known. */
    PATIENCE = 66,
    BLIND_PATIENCE = 300,
    MAX_CLOCK_STEP = 4096,
    DEFERRABLE_WORK = 100000, /* that is cheap to do again */
    RESCUE_PASSES = 1100,     /* that have a way out; enough to go round a ring buffer of 1K */
    RETRY_PASSES = 70,        /* once that has failed; enough to shift 64 bits */
    SUSPECT_PASSES = 1 << 24, /* so many suggest that a counter was taken to wrap around */
};

/* What earlier entries into a loop showed. */
typedef struct {
    uint64_t unrolled_work; /* when it last ended by itself */
    uint32_t failed_rescues, failed_proofs, failed_nests;
    const Odometer *odometer;
} LoopRecord;

/* How far unrolling has come. */
typedef struct {
    States *back; /* NULL if none go round again */
    GArray *exits;
    uint64_t passes;      /* back edges that have been followed */
    uint64_t first_exit;  /* in passes, or COUNT_UNBOUNDED */
    uint64_t open_passes; /* that had a way out */
    uint64_t outlook; /* in a rescue: a hash of the ranges that the latest pass's exits tested */
    uint64_t idle_passes; /* since that changed */
} Progress;

typedef struct {
    Explorer *x;
    Frame *frame;
    const CfgLoop *loop;
    LoopRecord *record;
    uint32_t episode;
    BindLoop stated;
    const Fact *cap_fact;
    uint64_t cap; /* on back edges: stated, or proven ahead of unrolling */
    uint64_t start_work, allowance;

    State *entry;   /* at the header before the first pass; NULL if it was entered elsewhere */
    States *second; /* at the header after it */
    State *
        latest; /* where a budget may be shared: at the header of the last pass that was unrolled */
    Progress first; /* of that pass */
    LogMark mark;   /* after it */
    Progress later;
    bool capped, has_inner_loops;
    uint64_t patience; /* in a rescue: idle passes after which it is given up */
    bool strides;      /* its steps towards the exit differ in size */
    FlowOrigin origin;
    LogShare share;
    LogWorkload workload;
} Loop;

static RegSet live_at_header(const Loop *l)
{
    return l->frame->function->blocks[l->loop->header].live_in;
}

static gpointer header_key(const Loop *l)
{
    return GUINT_TO_POINTER(l->frame->function->blocks[l->loop->header].address);
}

static uint64_t spent(const Loop *l)
{
    return l->x->work - l->start_work;
}

static uint64_t left(const Loop *l)
{
    return l->allowance - MIN(spent(l), l->allowance);
}

/* Where unrolling would add little: in a proof, a wait, a nest that its odometer bounds, or a run
 * that will be done again. */
static bool is_hurried(const Loop *l)
{
    return l->x->split_all || l->stated.wait_fact || l->frame->hurried || l->frame->stale;
}

static State *merged_copy(const Loop *l, const States *states)
{
    g_autoptr(States) copies = states_copy(states);
    for (guint i = 0; i < copies->len; i++)
        states_at(copies, i)->links.first = FLOW_NONE;
    partition_merge_all(l->x, copies, live_at_header(l));
    return g_ptr_array_steal_index(copies, 0);
}

/* ---- Unrolling ---- */

static void note_pass(Loop *l, Progress *progress, Pass *pass)
{
    if (pass->exits->len > 0) {
        progress->first_exit = MIN(progress->first_exit, progress->passes);
        progress->open_passes++;
    }
    arrivals_move(l->x, l->frame, progress->exits, pass->exits);
    progress->back = g_steal_pointer(&pass->back);
    pass_clear(pass);
    for (guint i = 0; progress->back && l->x->tallied == l->loop && i < progress->back->len; i++)
        states_at(progress->back, i)->tally.offset++;
}

static void note_outlook(Progress *progress, const GArray *guards)
{
    uint64_t outlook = 0;
    for (guint i = 0; progress->back && i < guards->len; i++) {
        Condition guard = g_array_index(guards, Condition, i);
        for (int side = 0; side < 2; side++) {
            Range range =
                knowledge_range(&states_at(progress->back, 0)->known, side ? guard.b : guard.a);
            outlook = (outlook * 31 + range.lo) * 0x9e3779b97f4a7c15U + range.span +
                      ((uint64_t)range.zeros << 32);
        }
    }
    progress->idle_passes = outlook == progress->outlook ? progress->idle_passes + 1 : 0;
    progress->outlook = outlook;
}

/* Runs passes until the loop ends, and says whether it did so within the limits. */
static bool unroll(Loop *l, uint64_t passes, uint64_t open_passes, uint64_t work, uint64_t expected)
{
    Explorer *x = l->x;
    Progress *progress = &l->later;
    while (progress->back) {
        if (progress->passes >= l->cap) {
            g_clear_pointer(&progress->back, states_free);
            l->capped = true;
            break;
        }
        if (progress->passes >= passes || progress->open_passes >= open_passes || spent(l) > work ||
            (l->patience && progress->idle_passes >= l->patience))
            return false;
        x->work_limit =
            x->work + left(l) / (expected > progress->passes ? expected - progress->passes : 4);
        g_autoptr(GArray) guards =
            l->patience ? g_array_new(FALSE, FALSE, sizeof(Condition)) : NULL;
        Pass pass = { .loop = l->loop, .guards = guards };
        progress->passes++;
        if (l->has_inner_loops || l->strides) {
            state_free(l->latest);
            l->latest = merged_copy(l, progress->back);
        }
        bool spare = x->in_spare_pass;
        x->in_spare_pass |=
            l->cap_fact && progress->open_passes > 0 && progress->passes + 1 >= l->cap;
        walk_pass_from(x, l->frame, &pass, progress->back);
        x->in_spare_pass = spare;
        note_pass(l, progress, &pass);
        if (guards)
            note_outlook(progress, guards);
    }
    return true;
}

/* Goes back to just after the first pass. */
static void rewind_passes(Loop *l)
{
    states_free(l->later.back);
    arrivals_free(l->later.exits);
    log_undo(l->x->log, &l->mark);
    l->later = (Progress){ states_copy(l->second), arrivals_new(), 0, COUNT_UNBOUNDED, 0, 0, 0 };
    l->capped = false;
}

static uint64_t rescue_work(const Loop *l, const Induction *induction, bool needed,
                            uint32_t failures)
{
    const Explorer *x = l->x;
    if (!needed)
        return failures >= 2 || explorer_is_pressed(x) ? 0 : MIN(left(l), RESCUE_WORK / 8);
    if (x->request->lessons->rescue_work >
        (uint64_t)x->effort * RESCUE_BUDGET / (x->request->bounded ? 8 : 1))
        return failures ? 0 : QUICK_WORK * 4;
    return (uint64_t)x->effort * RESCUE_WORK >> MIN(2 * failures + (induction->blind ? 3 : 0), 6);
}

static bool rescue(Loop *l, const Induction *induction, bool needed)
{
    Explorer *x = l->x;
    Lessons *lessons = x->request->lessons;
    gpointer header = header_key(l);
    uint32_t failures =
        l->record->failed_rescues + (!x->request->desperate &&
                                     g_hash_table_contains(lessons->unrescued, header) &&
                                     l->record->failed_rescues == 0);
    uint64_t work = rescue_work(l, induction, needed, failures);
    if (work == 0)
        return false;
    uint64_t before = x->work;
    uint64_t allowance = l->allowance;
    l->allowance = MIN(allowance, spent(l) + work / 16);
    l->patience = induction->blind ? BLIND_PATIENCE : PATIENCE;
    bool ended =
        unroll(l, COUNT_UNBOUNDED, failures ? RETRY_PASSES : RESCUE_PASSES, spent(l) + work, 0);
    l->allowance = allowance;
    l->patience = 0;
    if (!ended) {
        lessons->rescue_work += x->work - before;
        g_hash_table_add(lessons->unrescued, header);
        l->record->failed_rescues = failures + 1;
    }
    return ended;
}

/* ---- Induction ---- */

static Fold fold(Loop *l, const Induction *induction)
{
    rewind_passes(l);
    g_autoptr(States) states = g_steal_pointer(&l->later.back);
    LinkList links = states_at(states, 0)->links;
    for (guint i = 1; i < states->len; i++) {
        LOG_LINK(l->x->log, links.last)->next = states_at(states, i)->links.first;
        links.last = states_at(states, i)->links.last;
    }
    Fold result = induction_fold(induction, links, l->cap == COUNT_UNBOUNDED ? l->cap : l->cap - 1,
                                 MIN(left(l), RESCUE_WORK) / 8);
    if (result.exits->len > 0)
        l->later.first_exit = result.min + 1;
    l->later.passes = count_add(result.max, 1);
    arrivals_move(l->x, l->frame, l->later.exits, result.exits);
    arrivals_free(result.exits);
    l->capped = result.capped;
    return result;
}

/* Proves what only shows path by path: that the distance to the exit halves, or that a potential
 * pays for the passes of the inner loop `tallied` or, with `weighing`, for all that is run. */
static Fold prove_by_paths(Loop *l, const CfgLoop *tallied, bool weighing)
{
    Explorer *x = l->x;
    bool shares = tallied || weighing;

    LogMark mark = log_mark(x->log);
    g_autoptr(State) second = merged_copy(l, l->second);
    x->split_all = !weighing;
    x->weighing = weighing;
    x->tallied = tallied;
    Induction induction = induction_probe(x, l->frame, l->loop, l->entry, second);
    Fold result = { .max = COUNT_UNBOUNDED };
    induction.seeks_share = shares;
    if (shares && l->latest)
        invariant_interpolate(&induction.invariant, l->latest);
    if (shares || (induction.rankings->len > 0 && !induction.steady)) {
        result = induction_fold(&induction, (LinkList){ FLOW_NONE, FLOW_NONE },
                                shares ? l->later.passes : COUNT_UNBOUNDED,
                                weighing ? WEIGHING_WORK : 0);
        arrivals_free(result.exits);
        for (uint32_t e = mark.lengths[LOG_EVENTS]; e < log_count(x->log, LOG_EVENTS); e++)
            if (LOG_EVENT(x->log, e)->kind == EVENT_GAP ||
                LOG_EVENT(x->log, e)->kind == EVENT_INVALID)
                result = (Fold){ .max = COUNT_UNBOUNDED };
    }
    induction_clear(&induction);
    x->split_all = x->weighing = false;
    x->tallied = NULL;
    log_undo(x->log, &mark);
    return result;
}

static bool may_prove_by_paths(const Loop *l)
{
    return l->entry && l->second && !is_hurried(l) && !l->x->weighing && !l->x->unwinding &&
           l->record->failed_proofs < 2 && !explorer_is_pressed(l->x);
}

/* The inner loop whose passes vary most within an entry. */
static const CfgLoop *likely_sharer(const Loop *l)
{
    const Log *log = l->x->log;
    const CfgLoop *sharer = NULL;
    uint64_t widest = 3;
    for (uint32_t e = l->episode + 1; e < log_count(log, LOG_EPISODES); e++) {
        const LogEpisode *inner = LOG_EPISODE(log, e);
        if (inner->loop && inner->loop != l->loop && !inner->flattened &&
            inner->max - inner->min > widest) {
            widest = inner->max - inner->min;
            sharer = inner->loop;
        }
    }
    return sharer;
}

/* What the entries into an inner loop come to, each at its own bound. */
static uint64_t unshared_total(const Loop *l, const CfgLoop *sharer)
{
    const Log *log = l->x->log;
    uint64_t total = 0;
    for (uint32_t e = l->episode + 1; e < log_count(log, LOG_EPISODES); e++) {
        const LogEpisode *inner = LOG_EPISODE(log, e);
        if (inner->loop != sharer || inner->first_visit == inner->end_visit)
            continue;
        uint64_t repeats = inner->total;
        for (uint32_t f = LOG_VISIT(log, inner->first_visit)->fold; f != l->x->fold;
             f = LOG_FOLD(log, f)->parent)
            repeats = count_mul(repeats, count_add(LOG_FOLD(log, f)->max, 1));
        total = count_add(total, repeats);
    }
    return total;
}

static void look_for_shared_budget(Loop *l)
{
    bool promising = l->later.passes > 3 && l->later.passes != COUNT_UNBOUNDED && !l->x->probing &&
                     may_prove_by_paths(l);
    const CfgLoop *sharer = promising ? likely_sharer(l) : NULL;
    LogShare share = sharer ? prove_by_paths(l, sharer, false).share : (LogShare){ 0 };
    if (share.loop &&
        (share.own > 0 || share_total(share, l->later.passes) < unshared_total(l, sharer)))
        l->share = share;
    bool weighs = promising && (l->strides || l->share.loop);
    if (weighs)
        l->workload = prove_by_paths(l, NULL, true).workload;
    l->record->failed_proofs += (sharer || weighs) && !l->share.loop && !l->workload.proven;
}

static void report_unbounded(Loop *l, const char *doubt)
{
    FlowGap gap = explorer_place(l->x, l->frame, FLOW_GAP_LOOP,
                                 l->frame->function->blocks[l->loop->header].address);
    gap.loop = l->loop;
    explorer_gap(l->x, gap, doubt);
}

static void lower_cap_by_paths(Loop *l, uint64_t estimate)
{
    uint64_t bound = prove_by_paths(l, NULL, false).max;
    l->record->failed_proofs += bound >= estimate && l->record->failed_proofs == 0;
    if (bound >= l->cap)
        return;
    l->cap = bound;
    l->cap_fact = NULL;
    if (l->later.passes > bound)
        rewind_passes(l);
}

/* A counter may rest while an inner loop runs, even one that shares the header, or seem to.
 * Returns whether the next exploration will unroll the loop in the order of such a counter. */
static bool learn_clock(const Loop *l, const Invariant *invariant)
{
    Lessons *lessons = l->x->request->lessons;
    for (guint i = 0; l->entry && i < invariant->variables->len; i++) {
        const Variable *variable = invariant_variable(invariant, i);
        Value first;
        if (!variable->is_tested || variable->kind == VARIABLE_AFFINE ||
            !variable_value(variable, l->entry, &first))
            continue;
        Linear change = linear_difference(variable->start, first);
        Range moved = knowledge_sum_range(&invariant->base->known, &change);
        bool rises = range_smin(moved) >= 0;
        if (moved.span > MAX_CLOCK_STEP || (!rises && range_smax(moved) > 0))
            continue;
        uint32_t top = variable->space == SPACE_STACK ? l->frame->user.entry_sp.offset : 0;
        NestClock clock = { NULL, variable->space, variable->address - top, rises ? 1 : -1 };
        if (g_hash_table_insert(lessons->clocks, header_key(l), g_memdup2(&clock, sizeof clock)))
            lessons->count++;
        bool promising = !l->x->request->keep_apart && !first.term;
        l->x->deferred |= promising;
        return promising;
    }
    return false;
}

static void unroll_if_short(Loop *l)
{
    /* The solver is slow to fail, and keeping states apart may make it needless. */
    if (!l->x->request->keep_apart && l->start_work < DEFERRABLE_WORK) {
        l->x->deferred = true;
        return;
    }
    uint64_t most =
        l->x->request->bounded ? COUNT_UNBOUNDED : unwind_prove(l->x, l->frame, l->loop);
    if (most == COUNT_UNBOUNDED)
        return;
    rewind_passes(l);
    l->cap = most;
    l->cap_fact = NULL;
    unroll(l, COUNT_UNBOUNDED, COUNT_UNBOUNDED, COUNT_UNBOUNDED, most);
}

static void plan_and_run(Loop *l)
{
    g_autoptr(State) second = merged_copy(l, l->second);
    Induction induction = induction_probe(l->x, l->frame, l->loop, second,
                                          l->entry        ? l->entry
                                          : l->later.back ? states_at(l->later.back, 0)
                                                          : NULL);
    l->strides = !induction.steady;
    if (!induction.steady && induction.rankings->len > 0 && may_prove_by_paths(l))
        lower_cap_by_paths(l, induction.estimate);
    uint64_t passes = MIN(count_add(induction.estimate, 1), l->cap);
    uint64_t work = count_mul(passes - MIN(passes, l->later.passes), induction.pass_work);
    bool hurried = is_hurried(l);
    bool ended =
        l->cap == 0 || ((passes <= 1 || (work <= left(l) && !hurried)) &&
                        unroll(l, passes, COUNT_UNBOUNDED, 2 * l->allowance + QUICK_WORK, passes));
    if (l->cap == 0)
        unroll(l, 0, 0, 0, 0);
    bool hopeful =
        !induction.exact && !l->stated.wait_fact && !(hurried && passes != COUNT_UNBOUNDED);
    if (!ended && !(hopeful && rescue(l, &induction, passes == COUNT_UNBOUNDED))) {
        l->origin = FLOW_BY_INDUCTION;
        if (fold(l, &induction).max == COUNT_UNBOUNDED && passes != COUNT_UNBOUNDED) {
            rewind_passes(l);
            if (rescue(l, &induction, true))
                l->origin = FLOW_BY_EXECUTION;
            else
                fold(l, &induction);
        }
    }
    if (l->later.passes >= SUSPECT_PASSES && !induction.exact && !l->x->split_all &&
        !l->x->weighing && !l->x->unwinding && !learn_clock(l, &induction.invariant))
        unroll_if_short(l);
    if (l->later.passes == COUNT_UNBOUNDED)
        report_unbounded(l, induction.doubt);
    induction_clear(&induction);
}

/* ---- Annotations ---- */

static void lower_cap(Loop *l, uint64_t cap, const Fact *fact)
{
    if (fact && cap < l->cap) {
        l->cap = cap;
        l->cap_fact = fact;
    }
}

static void read_annotations(Loop *l)
{
    l->stated = bind_loop(l->x->binder, l->frame->function, l->loop, explorer_path(l->x));
    const BindLoop *stated = &l->stated;
    lower_cap(l, stated->max, stated->max_fact);
    lower_cap(l, stated->total, stated->total_fact);
    lower_cap(l, count_add(stated->wait_cycles, 1), stated->wait_fact);
    if (stated->expr_fact && l->entry) {
        g_autoptr(State) state = state_copy(l->entry);
        l->frame->user.pc = l->frame->function->blocks[l->loop->header].address;
        Value value = stated_evaluate(l->x, l->frame, state, stated->max_expr);
        lower_cap(l, range_umax(knowledge_range(&state->known, value)), stated->expr_fact);
    }
}

static void judge_annotations(Loop *l, LogEpisode *episode, bool never_left)
{
    Explorer *x = l->x;
    const BindLoop *stated = &l->stated;
    const Fact *facts[] = { stated->max_fact, stated->expr_fact, stated->wait_fact,
                            stated->total_fact, stated->min_fact };
    bool any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        explorer_judge(x, facts[i], BIND_REDUNDANT, NULL);
        any |= facts[i] != NULL;
    }
    if (any)
        episode->stated = ARENA_COPY(x->arena, BindLoop, stated, 1);
    if (l->capped && l->cap_fact) {
        episode->origin = FLOW_BY_ANNOTATION;
        episode->fact = l->cap_fact;

        explorer_judge(x, l->cap_fact,
                       never_left && !x->in_spare_pass ? BIND_DISPROVED : BIND_NEEDED,
                       "the loop always goes round more often than that");
    }
    if (stated->min_fact && stated->min > episode->max && !x->in_spare_pass)
        explorer_judge(x, stated->min_fact, BIND_DISPROVED, "the loop cannot go round that often");
    else if (stated->min_fact && stated->min > episode->min)
        explorer_judge(x, stated->min_fact, BIND_NEEDED, NULL);
}

/* ---- Odometers ---- */

static Value odometer_value(const OdometerReading *reading, const State *state, Reg reg)
{
    return value_plus(state->registers[reg], -reading->offsets[reg]);
}

void loops_read_odometer(const Frame *frame, uint32_t block, const States *states,
                         LogReading *reading)
{
    const OdometerReading *where =
        &frame->odometer->readings[block - frame->odometer->loop->header];
    for (guint i = 0; i < states->len; i++) {
        const State *state = states_at(states, i);
        Linear distance =
            linear_difference(odometer_value(where, state, (Reg)__builtin_ctzll(where->registers)),
                              frame->odometer_origin);
        Range range = knowledge_sum_range(&state->known, &distance);
        *reading = (LogReading){ MIN(reading->least, range_smin(range)),
                                 MAX(reading->most, range_smax(range)) };
    }
}

/* It counts only if the registers that are to hold it agree wherever the nest is entered. */
static bool start_odometer(Loop *l, LogEpisode *episode)
{
    const Odometer *odometer = l->record->odometer;
    Frame *frame = l->frame;
    if (!odometer || frame->odometer)
        return false;
    episode->first_reading = (LogReading){ INT32_MAX, INT32_MIN };
    for (uint32_t b = l->loop->header; b < l->loop->end; b++) {
        const OdometerReading *where = &odometer->readings[b - l->loop->header];
        for (guint i = 0; frame->pending[b] && i < frame->pending[b]->len; i++) {
            State *state = states_at(frame->pending[b], i);
            Reg first = (Reg)__builtin_ctzll(where->registers);
            state_read(&l->x->machine, state, first);
            if (!frame->odometer)
                frame->odometer_origin = odometer_value(where, state, first);
            frame->odometer = odometer;
            for (RegSet rest = where->registers; rest; rest &= rest - 1) {
                if (!value_equal(odometer_value(where, state, (Reg)__builtin_ctzll(rest)),
                                 odometer_value(where, state, first))) {
                    frame->odometer = NULL;
                    return false;
                }
            }
        }
        if (frame->pending[b])
            loops_read_odometer(frame, b, frame->pending[b], &episode->first_reading);
    }
    episode->odometer = odometer;
    return true;
}

/* ---- One entry ---- */

static LoopRecord *record_of(Explorer *x, const Frame *frame, const CfgLoop *loop)
{
    LoopRecord *record = g_hash_table_lookup(x->loop_records, loop);
    if (!record) {
        record = ARENA_NEW(x->scratch, LoopRecord, 1);
        record->odometer = odometer_find(x->arena, frame->function, loop, &x->machine.isa->abi);
        g_hash_table_insert(x->loop_records, (gpointer)loop, record);
    }
    return record;
}

static State *entry_state(const Loop *l)
{
    States *const *pending = l->frame->pending;
    for (uint32_t b = l->loop->header + 1; b < l->loop->end; b++)
        if (pending[b])
            return NULL;
    return merged_copy(l, pending[l->loop->header]);
}

static void log_flattened(const Loop *nest, const CfgLoop *loop, const LogMark *start)
{
    Loop l = { .x = nest->x, .frame = nest->frame, .loop = loop, .cap = COUNT_UNBOUNDED };
    read_annotations(&l);
    NestRepeats repeats = nest_count_repeats(l.x, l.frame, loop, start);
    l.capped = l.cap < repeats.max;
    LogEpisode *episode = LOG_EPISODE(l.x->log, nest->episode + (uint32_t)(loop - nest->loop));
    episode->end_visit = log_count(l.x->log, LOG_VISITS);
    episode->max = MIN(repeats.max, l.cap);
    episode->total = repeats.total;
    judge_annotations(&l, episode, false);
}

static bool find_clock(const Loop *l, NestClock *clock)
{
    const Odometer *odometer = l->record->odometer;
    const NestClock *learnt = g_hash_table_lookup(l->x->request->lessons->clocks, header_key(l));
    if (odometer && (learnt || (odometer->left_from_within && !odometer->rests)))
        *clock = (NestClock){ odometer, .direction = odometer->direction };
    else if (learnt)
        *clock = *learnt;
    const CfgFunction *function = l->frame->function;
    bool left_from_within = false;
    uint32_t count = cfg_nest_size(function, l->loop);
    for (uint32_t i = 1; !learnt && (!odometer || count > 2) && i < count; i++)
        left_from_within |= nest_is_left_from(function, l->loop, l->loop + i);
    return learnt || clock->odometer || left_from_within;
}

/* Where inner loops end the nest, their passes are the outer loop's in all but shape. */
static bool unroll_nest(Loop *l)
{
    Explorer *x = l->x;
    NestClock clock = { 0 };
    if (is_hurried(l) || !find_clock(l, &clock))
        return false;
    LogMark mark = log_mark(x->log);
    uint32_t count = cfg_nest_size(l->frame->function, l->loop);
    for (uint32_t i = 1; i < count; i++) {
        LogEpisode inner = { .parent = l->episode,
                             .context = l->frame->context,
                             .loop = l->loop + i,
                             .first_visit = log_count(x->log, LOG_VISITS),
                             .origin = FLOW_BY_EXECUTION,
                             .flattened = true };
        inner.end_visit = inner.first_visit;
        log_add(x->log, LOG_EPISODES, &inner);
    }
    /* The deeper the nest, the more it costs to go about it in the usual way. */
    uint64_t work =
        MIN(l->allowance + QUICK_WORK * count * count,
            (uint64_t)x->effort * NEST_WORK * MIN(count, 8) >> 2 * l->record->failed_nests);
    if (l->record->failed_nests >= 2 ||
        !nest_unroll(x, l->frame, l->loop, &clock, work, l->later.exits)) {
        log_undo(x->log, &mark);
        l->record->failed_nests = MIN(l->record->failed_nests + 1, 2);
        l->frame->hurried = clock.odometer && clock.odometer == l->frame->odometer &&
                            clock.odometer->ends_from_within;
        return false;
    }
    for (uint32_t i = 1; i < count; i++)
        if (nest_flattens(&clock, l->frame->function, l->loop, l->loop + i))
            log_flattened(l, l->loop + i, &mark);
    uint64_t repeats = nest_count_repeats(x, l->frame, l->loop, &mark).max;
    l->capped = l->cap < repeats && l->later.exits->len > 0;
    l->later.passes = l->capped ? l->cap : repeats;
    l->later.first_exit = 0;

    return true;
}

static void run_passes(Loop *l)
{
    Explorer *x = l->x;
    x->work_limit = x->work + l->allowance / 8;
    Pass pass = { .loop = l->loop };
    walk_pass(x, l->frame, &pass);
    note_pass(l, &l->first, &pass);
    l->second = l->first.back;
    for (uint32_t e = l->episode + 1; e < log_count(x->log, LOG_EPISODES); e++)
        l->has_inner_loops |= LOG_EPISODE(x->log, e)->loop != NULL;
    if (!l->second)
        return;
    l->mark = log_mark(x->log);
    l->later.back = states_copy(l->second);

    uint64_t usual = l->record->unrolled_work;
    bool affordable = usual > 0 && usual <= l->allowance;
    uint64_t passes = is_hurried(l) ? 0 : affordable ? COUNT_UNBOUNDED : QUICK_PASSES;
    uint64_t work =
        affordable ? MIN(2 * usual, l->allowance) + MIN_ALLOWANCE : MIN(QUICK_WORK, l->allowance);
    if (!unroll(l, passes, affordable ? COUNT_UNBOUNDED : QUICK_PASSES, work, 0) && !x->unwinding)
        plan_and_run(l);
    /* A bound that had to be proven may have to be proven again, before the same work is done. */
    bool by_itself = l->origin == FLOW_BY_EXECUTION && (!l->capped || l->cap_fact);
    l->record->unrolled_work = by_itself ? spent(l) : 0;
    look_for_shared_budget(l);
}

void loops_run(Explorer *x, Frame *frame, const CfgLoop *loop)
{
    uint64_t limit = x->work_limit;
    Loop l = {
        .x = x,
        .frame = frame,
        .loop = loop,
        .record = record_of(x, frame, loop),
        .cap = unwind_recall(x, frame, loop),
        .start_work = x->work,
        .allowance = MAX((limit - MIN(limit, x->work)) / 4 * 3, MIN_ALLOWANCE),
        .first = { .exits = arrivals_new(), .first_exit = COUNT_UNBOUNDED },
        .later = { .exits = arrivals_new(), .first_exit = COUNT_UNBOUNDED },
        .origin = FLOW_BY_EXECUTION,
    };
    LogEpisode opened = { .parent = x->episode,
                          .context = frame->context,
                          .loop = loop,
                          .first_visit = log_count(x->log, LOG_VISITS) };
    bool has_odometer = start_odometer(&l, &opened);
    x->episode = l.episode = log_add(x->log, LOG_EPISODES, &opened);
    l.entry = entry_state(&l);
    read_annotations(&l);
    bool hurried = frame->hurried;
    if (!unroll_nest(&l))
        run_passes(&l);
    frame->hurried = hurried;

    LogEpisode *episode = LOG_EPISODE(x->log, l.episode);
    episode->end_visit = log_count(x->log, LOG_VISITS);
    episode->max = episode->total = l.later.passes;
    episode->min = MIN(MIN(l.first.first_exit, l.later.first_exit), episode->max);
    episode->origin = l.capped && !l.cap_fact ? FLOW_BY_INDUCTION : l.origin;
    episode->share = l.share;
    episode->workload = l.workload;
    judge_annotations(&l, episode, l.first.exits->len + l.later.exits->len == 0);
    x->episode = opened.parent;
    if (has_odometer)
        frame->odometer = NULL;
    x->work_limit = limit;

    arrivals_move(x, frame, l.first.exits, l.later.exits);
    for (guint i = 0; i < l.first.exits->len; i++)
        walk_send(x, frame, g_array_index(l.first.exits, Arrival, i));
    g_array_unref(l.first.exits);
    g_array_unref(l.later.exits);
    states_free(l.later.back);
    states_free(l.second);
    state_free(l.entry);
    state_free(l.latest);
}
