#include "flow/share.h"

/* Potentials and charges below this can be added up without wrapping around. */
enum { MAX_AMOUNT = 1 << 28, MAX_PRICE = 8 };

typedef struct {
    const Invariant *invariant;
    const State *header;
    const Pass *pass;
    uint64_t passes;
    LogShare best;
    uint64_t best_total;
} Sharing;

/* The range of `potential` less the charge for the state's tally. False if that may wrap. */
static bool charge(const State *state, Linear potential, uint32_t price, Range *left, int64_t *most)
{
    Linear tally = linear_of(state->tally);
    *most = (int64_t)range_umax(knowledge_range(&state->known, state->tally)) * price;
    if (*most > MAX_AMOUNT || !linear_add(&potential, &tally, -price))
        return false;
    *left = knowledge_sum_range(&state->known, &potential);
    return true;
}

/* The least that a pass takes from the potential beyond its charge. */
static bool find_own(const Sharing *s, const Ranking *potential, const Linear *before,
                     LogShare *share)
{
    share->own = MAX_AMOUNT;
    for (guint i = 0; i < s->pass->back->len; i++) {
        const State *state = states_at(s->pass->back, i);
        Linear after;
        Linear fall = *before;
        Range left;
        int64_t most = 0;
        if (!ranking_evaluate(potential, s->invariant, state, &after) ||
            !linear_add(&fall, &after, UINT32_MAX) ||
            !charge(state, fall, share->inner, &left, &most))
            return false;
        share->own = MIN(share->own, range_smin(left));
    }
    return share->own > -MAX_AMOUNT;
}

/* The last pass may spend what is left of the potential, and an overdraft. */
static bool find_budget(const Sharing *s, const Ranking *potential, const Linear *before,
                        LogShare *share)
{
    int64_t overdraft = -(int64_t)potential->most;
    for (guint e = 0; e < s->pass->exits->len; e++) {
        const States *states = g_array_index(s->pass->exits, Arrival, e).states;
        for (guint i = 0; i < states->len; i++) {
            Range left;
            int64_t most = 0;
            if (!charge(states_at(states, i), *before, share->inner, &left, &most))
                return false;
            overdraft = MAX(overdraft, MIN(most, -(int64_t)range_smin(left)));
        }
    }
    share->budget = (uint64_t)(potential->most + overdraft);
    return true;
}

static void try_potential(Sharing *s, const Ranking *potential)
{
    Linear before;
    if (potential->most > MAX_AMOUNT ||
        !ranking_evaluate(potential, s->invariant, s->header, &before))
        return;
    for (LogShare share = { .inner = MAX_PRICE }; share.inner > 0; share.inner /= 2) {
        if (!find_own(s, potential, &before, &share) || !find_budget(s, potential, &before, &share))
            continue;
        uint64_t total = share_total(share, s->passes);
        if (total < s->best_total || (total == s->best_total && share.own > s->best.own)) {
            s->best = share;
            s->best_total = total;
        }
    }
}

/* How far a variable is from one end of its hull. */
static Ranking distance_to_end(const Invariant *invariant, guint index, bool to_top)
{
    const Variable *variable = invariant_variable(invariant, index);
    Value end = variable->on_stack ? invariant->machine->stack_base : value_constant(0);
    end = value_plus(end, variable->hull.lo + (to_top ? variable->hull.span : 0));
    Ranking potential = {
        .start = to_top ? linear_difference(end, variable->start)
                        : linear_difference(variable->start, end),
        .count = 1,
        .variables = { index },
        .factors = { to_top ? UINT32_MAX : 1 },
    };
    potential.most = MIN(range_umax(knowledge_sum_range(&invariant->base->known, &potential.start)),
                         variable->hull.span);
    return potential;
}

bool share_find(const Invariant *invariant, const Ranking *ranking, const State *header,
                const Pass *pass, uint64_t passes, LogShare *share)
{
    Sharing s = { invariant, header, pass, passes, .best_total = COUNT_UNBOUNDED };
    if (ranking)
        try_potential(&s, ranking);
    for (guint i = 0; i < invariant->variables->len; i++) {
        const Variable *variable = invariant_variable(invariant, i);
        for (int to_top = 0;
             variable->kind == VARIABLE_RANGED && variable->hull.span <= MAX_AMOUNT && to_top < 2;
             to_top++) {
            Ranking potential = distance_to_end(invariant, i, to_top);
            try_potential(&s, &potential);
        }
    }
    *share = s.best;
    return s.best_total != COUNT_UNBOUNDED;
}
