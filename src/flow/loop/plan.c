/* Chooses how to cover an entry into a loop: pass by pass, by induction, or both. */
#include "flow/loop/entry.h"
#include "flow/loop/unwind.h"

enum {
    QUICK_PASSES = 40,        /* a loop that ends within these is not worth probing */
    THROUGH_PASSES = 1 << 14, /* the same in a run through */
    DEFERRABLE_WORK = 100000, /* that is cheap to do again */
    SUSPECT_PASSES = 1 << 24, /* so many suggest that a counter was taken to wrap around */
};

static Fold fold(Loop *l, const Induction *induction)
{
    l->x->economized |= l->first.open_passes + l->later.open_passes == 0;
    loop_rewind(l);
    g_autoptr(States) states = g_steal_pointer(&l->later.back);
    LinkList links = states_at(states, 0)->links;
    for (guint i = 1; i < states->len; i++) {
        LOG_LINK(l->x->log, links.last)->next = states_at(states, i)->links.first;
        links.last = states_at(states, i)->links.last;
    }
    Fold result = induction_fold(induction, links, l->cap == COUNT_UNBOUNDED ? l->cap : l->cap - 1,
                                 MIN(loop_left(l), RESCUE_WORK) / 8);
    if (result.exits->len > 0)
        l->later.first_exit = result.min + 1;
    l->later.passes = count_add(result.max, 1);
    arrivals_move(l->x, l->frame, l->later.exits, result.exits);
    arrivals_free(result.exits);
    l->capped = result.capped;
    return result;
}

static void report_unbounded(Loop *l, const char *doubt)
{
    FlowGap gap = explorer_place(l->x, l->frame, FLOW_GAP_LOOP,
                                 l->frame->function->blocks[l->loop->header].address);
    gap.loop = l->loop;
    explorer_gap(l->x, gap, doubt);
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
    loop_rewind(l);
    l->cap = most;
    l->cap_fact = NULL;
    loop_unroll(l, COUNT_UNBOUNDED, COUNT_UNBOUNDED, COUNT_UNBOUNDED, most);
}

static void plan_and_run(Loop *l)
{
    g_autoptr(State) second = loop_merged_copy(l, l->second);
    Induction induction = induction_probe(l->x, l->frame, l->loop, second,
                                          l->entry        ? l->entry
                                          : l->later.back ? states_at(l->later.back, 0)
                                                          : NULL);
    /* The probe may have taken two chance values for a steady step. */
    if (l->later.passes > count_add(induction.estimate, 2) && l->later.open_passes == 0) {
        induction.estimate = COUNT_UNBOUNDED;
        induction.exact = false;
    }
    l->strides = !induction.steady;
    if (!induction.steady && induction.rankings->len > 0)
        loop_lower_cap_by_paths(l, induction.estimate);
    if (!induction.steady && !induction.blind && MIN(induction.estimate, l->cap) > QUICK_PASSES &&
        (!l->has_inner_loops || induction.estimate >= SUSPECT_PASSES))
        loop_lower_cap(l, loop_bound_by_pattern(l));
    uint64_t passes = MIN(count_add(induction.estimate, 1), l->cap);
    uint64_t work = count_mul(passes - MIN(passes, l->later.passes), induction.pass_work);
    bool hurried = loop_is_hurried(l);
    bool ended = l->cap == 0 ||
                 ((passes <= 1 || (work <= loop_left(l) && !hurried)) &&
                  loop_unroll(l, passes, COUNT_UNBOUNDED, 2 * l->allowance + QUICK_WORK, passes));
    if (l->cap == 0)
        loop_unroll(l, 0, 0, 0, 0);
    bool hopeful =
        !induction.exact && !l->stated.wait_fact && !(hurried && passes != COUNT_UNBOUNDED);
    /* An annotation holds for all calls, so this one may well end much sooner. */
    bool needed = passes == COUNT_UNBOUNDED ||
                  (l->cap_fact && induction.estimate == COUNT_UNBOUNDED && !l->has_inner_loops);
    if (!ended && !(hopeful && loop_rescue(l, &induction, needed))) {
        l->origin = FLOW_BY_INDUCTION;
        if (fold(l, &induction).max == COUNT_UNBOUNDED && passes != COUNT_UNBOUNDED) {
            loop_rewind(l);
            if (loop_rescue(l, &induction, true))
                l->origin = FLOW_BY_EXECUTION;
            else
                fold(l, &induction);
        }
    }
    if (l->later.passes >= SUSPECT_PASSES && !induction.exact && !l->x->split_all &&
        !l->x->weighing && !l->x->unwinding && !loop_learn_clock(l, &induction.invariant))
        unroll_if_short(l);
    if (l->later.passes == COUNT_UNBOUNDED)
        report_unbounded(l, induction.doubt);
    induction_clear(&induction);
}

/* Unrolls as far as is not worth a probe, and says whether the loop has ended. */
static bool unroll_unplanned(Loop *l)
{
    if (loop_is_hurried(l))
        return loop_unroll(l, 0, 0, 0, 0);
    const uint64_t usual = l->record->unrolled_work;
    if (l->x->request->runs_through)
        return loop_unroll(l, THROUGH_PASSES, QUICK_PASSES, l->allowance / 8, 0);
    if (usual > 0 && usual <= l->allowance)
        return loop_unroll(l, COUNT_UNBOUNDED, COUNT_UNBOUNDED,
                           MIN(2 * usual, l->allowance) + MIN_ALLOWANCE, 0);
    return loop_unroll(l, QUICK_PASSES, QUICK_PASSES, MIN(QUICK_WORK, l->allowance), 0);
}

void loop_run_passes(Loop *l)
{
    Explorer *x = l->x;
    x->work_limit = x->work + l->allowance / 8;
    Pass pass = { .loop = l->loop };
    walk_pass(x, l->frame, &pass);
    loop_note_pass(l, &l->first, &pass);
    l->second = l->first.back;
    for (uint32_t e = l->episode + 1; e < log_count(x->log, LOG_EPISODES); e++)
        l->has_inner_loops |= LOG_EPISODE(x->log, e)->loop != NULL;
    if (!l->second)
        return;
    l->mark = log_mark(x->log);
    l->later.back = states_copy(l->second);

    if (!unroll_unplanned(l) && !x->unwinding)
        plan_and_run(l);
    /* A bound that had to be proven may have to be proven again, before the same work is done. */
    bool by_itself = l->origin == FLOW_BY_EXECUTION && (!l->capped || l->cap_fact);
    l->record->unrolled_work = by_itself ? loop_spent(l) : 0;
    loop_seek_shared_budget(l);
}
