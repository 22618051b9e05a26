#include "flow/loop/induction.h"

#include "flow/loop/patterns.h"
#include "flow/loop/share.h"

enum { PROBE_WORK = 200, MAX_LOOSENINGS = 2, MAX_ASIDES = 2 };

static LinkList unused_link(Explorer *x)
{
    State placeholder;
    placeholder.step = FLOW_NONE;
    explorer_link(x, &placeholder, FLOW_EDGE_LOCAL, false);
    return placeholder.links;
}

static bool reads_fresh_data(Value value, uint32_t clock, int depth)
{
    Linear sum = linear_of(value);
    for (uint32_t i = 0; i < sum.count; i++) {
        const Term *atom = sum.atoms[i];
        if (atom->id < clock)
            continue;
        if (atom->kind == TERM_INPUT
                ? !(atom->flags & TERM_PROBE)
                : depth > 0 && (reads_fresh_data(atom->operands[0], clock, depth - 1) ||
                                reads_fresh_data(atom->operands[1], clock, depth - 1)))
            return true;
    }
    return false;
}

static const char *explain(const Induction *induction, const GArray *guards, uint32_t clock)
{
    if (induction->rankings->len > 0)
        return "its counter may step over its limit, wrap around, or be overwritten";
    bool varies = false;
    for (guint i = 0; i < guards->len; i++) {
        Condition guard = g_array_index(guards, Condition, i);
        if (reads_fresh_data(guard.a, clock, 4) || reads_fresh_data(guard.b, clock, 4))
            return "its exit depends on data that it reads, which may hold anything";
        varies |= (value_flags(guard.a) | value_flags(guard.b)) & TERM_PROBE;
    }
    return varies || guards->len == 0
               ? "nothing that its exit depends on moves steadily towards that exit"
               : "nothing in it changes what its exit depends on";
}

Induction induction_probe(Explorer *x, Frame *frame, const CfgLoop *loop, const State *start,
                          const State *other)
{
    Induction induction = { .x = x, .frame = frame, .loop = loop };
    induction.invariant =
        invariant_new(&x->machine, start, other, frame->function->blocks[loop->header].live_in);
    induction.invariant.keeps_data = x->deciding;
    LogMark mark = log_mark(x->log);
    uint32_t clock = terms_clock(x->machine.terms);
    uint64_t work = x->work;
    uint64_t limit = x->work_limit;
    x->work_limit = work + PROBE_WORK;

    g_autoptr(State) header = invariant_probe_state(&induction.invariant);
    header->links = unused_link(x);
    g_autoptr(GArray) guards = g_array_new(FALSE, FALSE, sizeof(Condition));
    Pass pass = { .loop = loop, .guards = guards };
    bool probing = x->probing;
    x->probing = true;
    walk_pass_from(x, frame, &pass, states_of(state_copy(header)));
    x->probing = probing;
    if (pass.back) {
        invariant_holds(&induction.invariant, header, pass.back);
        invariant_relate(&induction.invariant, pass.back);
    }
    induction.rankings = ranking_guess(&induction.invariant, guards, pass.back, clock);
    invariant_extrapolate(&induction.invariant);

    const Ranking *best =
        induction.rankings->len ? &g_array_index(induction.rankings, Ranking, 0) : NULL;
    induction.estimate = !pass.back ? 0 : best ? best->bound : COUNT_UNBOUNDED;
    induction.steady = best && best->steady;
    induction.exact = best && best->exact && guards->len == 1;
    induction.pass_work = x->work - work;
    induction.blind = true;
    for (guint i = 0; i < guards->len; i++) {
        Condition guard = g_array_index(guards, Condition, i);
        induction.blind &= !((value_flags(guard.a) | value_flags(guard.b)) & TERM_PROBE);
    }
    induction.doubt = explain(&induction, guards, clock);
    pass_clear(&pass);
    x->work_limit = limit;
    log_undo(x->log, &mark);
    return induction;
}

void induction_clear(Induction *induction)
{
    invariant_clear(&induction->invariant);
    g_clear_pointer(&induction->rankings, g_array_unref);
}

/* One attempt at a fold, with one ranking function or none. */
typedef struct {
    const Induction *induction;
    Explorer *x;
    Invariant invariant;
    Ranking *ranking;
    LinkList links;
    uint64_t cap, work;
    /* Those of further exits, which are assumed beside it for the ranges that they give. */
    const Ranking *asides[MAX_ASIDES];

    /* Of the latest round. */
    Value counter;
    State *header;
    Pass pass;
    uint32_t fold, clock;
} Attempt;

static uint64_t assumed_bound(const Attempt *a)
{
    return MIN(a->ranking ? a->ranking->bound : COUNT_UNBOUNDED, a->cap);
}

/* If so, a bound that a round finds at the cap may be no more than the cap itself. */
static bool is_capping(const Attempt *a)
{
    return a->cap < (a->ranking ? a->ranking->bound : COUNT_UNBOUNDED);
}

/* Drops the states whose counter cannot be below `bound`. */
static void keep_below(Attempt *a, States *states, uint64_t bound)
{
    Linear counter = linear_of(a->counter);
    for (guint i = states->len; bound <= UINT32_MAX && i-- > 0;)
        if (bound == 0 || !knowledge_narrow(a->x->machine.terms, &states_at(states, i)->known,
                                            &counter, range_between(0, (uint32_t)bound - 1)))
            state_free(g_ptr_array_steal_index(states, i));
}

static bool run_round(Attempt *a)
{
    Explorer *x = a->x;
    uint64_t bound = assumed_bound(a);
    if (explorer_is_starved(x))
        invariant_coarsen(&a->invariant);
    a->clock = terms_clock(x->machine.terms);
    a->counter =
        term_input(x->machine.terms, range_between(0, (uint32_t)MIN(bound, UINT32_MAX)), 0);
    a->header = invariant_header_state(&a->invariant, a->counter, bound);
    a->header->links = a->links;
    if (a->ranking && !ranking_assume(a->ranking, &a->invariant, a->header))
        return false;
    for (int i = 0; i < MAX_ASIDES; i++) {
        if (a->asides[i] && !ranking_assume(a->asides[i], &a->invariant, a->header)) {
            a->asides[i] = NULL;
            state_free(a->header);
            return run_round(a);
        }
    }

    LogFold fold = { .first = log_count(x->log, LOG_VISITS),
                     .parent = x->fold,
                     .episode = x->episode };
    Term *outer_counter = x->counter;
    x->fold = a->fold = log_add(x->log, LOG_FOLDS, &fold);
    x->counter = a->counter.term;
    x->work_limit = x->work + a->work;
    a->pass = (Pass){ .loop = a->induction->loop };
    walk_pass_from(x, a->induction->frame, &a->pass, states_of(state_copy(a->header)));
    x->counter = outer_counter;
    x->fold = fold.parent;
    if (!a->pass.back)
        a->pass.back = states_new();
    if (is_capping(a))
        keep_below(a, a->pass.back, bound);
    return true;
}

static void end_round(Attempt *a)
{
    g_clear_pointer(&a->header, state_free);
    pass_clear(&a->pass);
}

/* Drops those that the pass did not bear out. */
static bool asides_hold(Attempt *a)
{
    bool hold = true;
    for (int i = 0; i < MAX_ASIDES; i++) {
        if (a->asides[i] && ranking_check(a->asides[i], &a->invariant, a->header, a->pass.back) ==
                                COUNT_UNBOUNDED) {
            a->asides[i] = NULL;
            hold = false;
        }
    }
    return hold;
}

/* Leaves the round that proved it in the log, or returns false with the log as it was. */
static bool find_fixpoint(Attempt *a, uint64_t *bound)
{
    LogMark mark = log_mark(a->x->log);
    bool narrowed = a->x->probing || explorer_is_pressed(a->x);
    for (int loosenings = 0; run_round(a);) {
        Ranking *ranking = a->ranking;
        *bound = ranking ? ranking_check(ranking, &a->invariant, a->header, a->pass.back)
                         : COUNT_UNBOUNDED;
        bool holds = true;
        if (ranking && *bound == COUNT_UNBOUNDED) {
            if (loosenings++ == MAX_LOOSENINGS ||
                !ranking_loosen(ranking, &a->invariant, a->pass.back))
                break;
            holds = false;
        } else if (ranking && *bound > ranking->bound) {
            /* A second correction goes all the way, or the bound might creep up for ever. */
            ranking->bound = a->invariant.rounds > 4 ? (uint64_t)ranking->most + 1 : *bound;
            holds = false;
        }
        holds &= asides_hold(a);
        holds &= invariant_holds(&a->invariant, a->header, a->pass.back);
        if (holds && (narrowed || !invariant_narrow(&a->invariant)))
            return true;
        narrowed |= holds;
        end_round(a);
        log_undo(a->x->log, &mark);
    }
    end_round(a);
    log_undo(a->x->log, &mark);
    return false;
}

static Fold finish(Attempt *a, uint64_t bound, uint64_t weight_before)
{
    Explorer *x = a->x;
    if (a->induction->seeks_pattern)
        bound = patterns_bound(&(PatternPass){ &a->invariant, a->header, a->pass.back, a->clock });
    Fold fold = { .min = COUNT_UNBOUNDED,
                  .max = MIN(bound, a->cap),
                  .capped = is_capping(a) && a->cap <= bound };
    if (a->pass.back->len == 0)
        fold.max = 0;
    if (a->induction->seeks_share && x->weighing)
        fold.workload =
            share_find_workload(&a->invariant, a->ranking, a->header, &a->pass, fold.max);
    else if (a->induction->seeks_share &&
             share_find(&a->invariant, a->ranking, a->header, &a->pass, fold.max, &fold.share))
        fold.share.loop = x->tallied;

    LogFold *logged = LOG_FOLD(x->log, a->fold);
    uint32_t header_step = LOG_LINK(x->log, a->links.first)->to;
    /* The exits show what one pass added to the tally, not what all of them did. */
    bool is_tallied = x->tallied == a->induction->loop;
    bool tally_lost = is_tallied && fold.max > INT32_MAX;
    uint64_t pass_cost = 0;
    for (guint i = 0; i < a->pass.back->len; i++) {
        uint64_t cost = states_at(a->pass.back, i)->cost;
        pass_cost = MAX(pass_cost, cost == COUNT_UNBOUNDED ? cost : cost - a->header->cost);
        explorer_resolve(x, states_at(a->pass.back, i)->links, header_step);
        tally_lost |= !value_equal(states_at(a->pass.back, i)->tally, a->header->tally);
    }
    fold.exits = g_steal_pointer(&a->pass.exits);
    for (guint e = 0; e < fold.exits->len; e++) {
        const States *states = g_array_index(fold.exits, Arrival, e).states;
        for (guint i = 0; i < states->len; i++) {
            State *state = states_at(states, i);
            fold.min = MIN(fold.min, range_umin(knowledge_range(&state->known, a->counter)));
            invariant_settle(&a->invariant, state);
            state->cost = count_add(state->cost, count_mul(pass_cost, fold.max));
            if (tally_lost)
                state->tally = term_input(x->machine.terms, range_any(), 0);
            else if (is_tallied)
                state->tally =
                    value_apply(x->machine.terms, &state->known, OP_ADD, state->tally, a->counter);
        }
    }
    fold.min = MIN(fold.min, fold.max);
    logged->end = log_count(x->log, LOG_VISITS);
    logged->min = fold.min == COUNT_UNBOUNDED ? 0 : fold.min;
    logged->max = fold.max;
    x->log->weight = count_add(x->log->weight, count_mul(x->log->weight - weight_before, fold.max));
    end_round(a);
    return fold;
}

Fold induction_fold(const Induction *induction, LinkList links, uint64_t cap, uint64_t work)
{
    Explorer *x = induction->x;
    uint64_t limit = x->work_limit;
    uint64_t weight = x->log->weight;
    if (links.first == FLOW_NONE)
        links = unused_link(x);
    /* With no ranking function there is nothing to refute, so the last attempt cannot fail. */
    for (guint r = 0;; r++) {
        Ranking ranking;
        Attempt a = {
            induction,     x, invariant_copy(&induction->invariant), NULL, links, cap, work,
            .header = NULL
        };
        if (r < induction->rankings->len) {
            ranking = g_array_index(induction->rankings, Ranking, r);
            a.ranking = &ranking;
        }
        for (guint other = r + 1, count = 0; other < induction->rankings->len; other++) {
            const Ranking *aside = &g_array_index(induction->rankings, Ranking, other);
            if (aside->steady && aside->most <= INT32_MAX && count < MAX_ASIDES)
                a.asides[count++] = aside;
        }
        uint64_t bound = 0;
        bool found = find_fixpoint(&a, &bound);
        Fold fold = found ? finish(&a, bound, weight) : (Fold){ 0 };
        invariant_clear(&a.invariant);
        if (found) {
            x->work_limit = limit;
            return fold;
        }
    }
}
