/* Runs a loop pass by pass. */
#include "flow/loop/entry.h"

enum {
    RESCUE_BUDGET = 1200000,
    /* Passes in which the exits see nothing new: a bit may be on its way through a doubleword, or a
     * scan through a buffer whose end is known. */
    PATIENCE = 66,
    BLIND_PATIENCE = 300,
    RESCUE_PASSES = 1100, /* that have a way out; enough to go round a ring buffer of 1K */
    RETRY_PASSES = 70,    /* once that has failed; enough to shift 64 bits */
};

void loop_note_pass(Loop *l, Progress *progress, Pass *pass)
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

bool loop_unroll(Loop *l, uint64_t passes, uint64_t open_passes, uint64_t work, uint64_t expected)
{
    Explorer *x = l->x;
    Progress *progress = &l->later;
    while (progress->back) {
        if (progress->passes >= l->cap) {
            g_clear_pointer(&progress->back, states_free);
            l->capped = true;
            break;
        }
        if (progress->passes >= passes || progress->open_passes >= open_passes ||
            loop_spent(l) > work || (l->patience && progress->idle_passes >= l->patience))
            return false;
        x->work_limit =
            x->work +
            loop_left(l) / (expected > progress->passes ? expected - progress->passes : 4);
        g_autoptr(GArray) guards =
            l->patience ? g_array_new(FALSE, FALSE, sizeof(Condition)) : NULL;
        Pass pass = { .loop = l->loop, .guards = guards };
        progress->passes++;
        if (l->has_inner_loops || l->strides) {
            state_free(l->latest);
            l->latest = loop_merged_copy(l, progress->back);
        }
        bool spare = x->in_spare_pass;
        x->in_spare_pass |=
            l->cap_fact && progress->open_passes > 0 && progress->passes + 1 >= l->cap;
        walk_pass_from(x, l->frame, &pass, progress->back);
        x->in_spare_pass = spare;
        loop_note_pass(l, progress, &pass);
        if (guards)
            note_outlook(progress, guards);
    }
    return true;
}

void loop_rewind(Loop *l)
{
    states_free(l->later.back);
    arrivals_free(l->later.exits);
    log_undo(l->x->log, &l->mark);
    l->later = (Progress){ states_copy(l->second), arrivals_new(), 0, COUNT_UNBOUNDED, 0, 0, 0 };
    l->capped = false;
}

void loop_lower_cap(Loop *l, uint64_t bound)
{
    if (bound >= l->cap)
        return;
    l->cap = bound;
    l->cap_fact = NULL;
    if (l->later.passes > bound)
        loop_rewind(l);
}

static uint64_t rescue_work(const Loop *l, const Induction *induction, bool needed,
                            uint32_t failures)
{
    const Explorer *x = l->x;
    if (x->request->runs_through && !induction->exact && l->later.open_passes == 0)
        return loop_left(l);
    if (!needed)
        return failures >= 2 || explorer_is_pressed(x) ? 0 : MIN(loop_left(l), RESCUE_WORK / 8);
    if (x->request->lessons->rescue_work >
        (uint64_t)x->effort * RESCUE_BUDGET / (x->request->bounded ? 8 : 1))
        return failures ? 0 : QUICK_WORK * 4;
    return (uint64_t)x->effort * RESCUE_WORK >> MIN(2 * failures + (induction->blind ? 3 : 0), 6);
}

bool loop_rescue(Loop *l, const Induction *induction, bool needed)
{
    Explorer *x = l->x;
    Lessons *lessons = x->request->lessons;
    gpointer header = loop_key(l);
    uint32_t failures =
        l->record->failed_rescues + (!x->request->desperate &&
                                     g_hash_table_contains(lessons->unrescued, header) &&
                                     l->record->failed_rescues == 0);
    uint64_t work = rescue_work(l, induction, needed, failures);
    if (work == 0)
        return false;
    uint64_t before = x->work;
    uint64_t allowance = l->allowance;
    l->allowance = MIN(allowance, loop_spent(l) + work / 16);
    l->patience = induction->blind ? BLIND_PATIENCE : PATIENCE;
    bool ended = loop_unroll(l, COUNT_UNBOUNDED, failures ? RETRY_PASSES : RESCUE_PASSES,
                             loop_spent(l) + work, 0);
    l->allowance = allowance;
    l->patience = 0;
    if (!ended) {
        lessons->rescue_work += x->work - before;
        g_hash_table_add(lessons->unrescued, header);
        l->record->failed_rescues = failures + 1;
    }
    return ended;
}
