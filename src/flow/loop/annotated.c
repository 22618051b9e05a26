/* Applies the annotations on a loop, and judges them by what was found. */
#include "flow/loop/entry.h"

static void lower_cap(Loop *l, uint64_t cap, const Fact *fact)
{
    if (fact && cap < l->cap) {
        l->cap = cap;
        l->cap_fact = fact;
    }
}

void loop_read_annotations(Loop *l)
{
    l->stated = bind_loop(l->x->binder, l->frame->function, l->loop, explorer_path(l->x));
    const BindLoop *stated = &l->stated;
    lower_cap(l, stated->max, stated->max_fact);
    lower_cap(l, stated->total, stated->total_fact);
    lower_cap(l, count_add(stated->wait_cycles, count_add(stated->working_passes, 1)),
              stated->wait_fact);
    if (stated->expr_fact && l->entry) {
        g_autoptr(State) state = state_copy(l->entry);
        l->frame->user.pc = l->frame->function->blocks[l->loop->header].address;
        Value value = stated_evaluate(l->x, l->frame, state, stated->max_expr);
        lower_cap(l, range_umax(knowledge_range(&state->known, value)), stated->expr_fact);
    }
}

void loop_judge_annotations(Loop *l, LogEpisode *episode, bool never_left)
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
