#include "flow/loop/share.h"

/* Potentials and charges below this can be added up without wrapping around. */
enum { MAX_AMOUNT = 1 << 28, MAX_PRICE = 8 };

typedef struct {
    const Invariant *invariant;
    const State *header;
    const Pass *pass;
    uint64_t passes;
    LogShare best;
    LogWorkload workload;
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

static void try_for_tally(Sharing *s, const Ranking *potential, const Linear *before)
{
    for (LogShare share = { .inner = MAX_PRICE }; share.inner > 0; share.inner /= 2) {
        if (!find_own(s, potential, before, &share) || !find_budget(s, potential, before, &share))
            continue;
        uint64_t total = share_total(share, s->passes);
        if (total < s->best_total || (total == s->best_total && share.own > s->best.own)) {
            s->best = share;
            s->best_total = total;
        }
    }
}

/* A way through a pass: what it costs, and the least of the potential that it has to pay with. */
typedef struct {
    int64_t cost, means;
    bool goes_round;
} Way;

static bool list_ways(const Sharing *s, const Ranking *potential, const Linear *before,
                      GArray *ways)
{
    for (guint e = 0; e <= s->pass->exits->len; e++) {
        bool goes_round = e == s->pass->exits->len;
        const States *states =
            goes_round ? s->pass->back : g_array_index(s->pass->exits, Arrival, e).states;
        for (guint i = 0; i < states->len; i++) {
            const State *state = states_at(states, i);
            Linear means = *before;
            Linear after;
            if (state->cost > MAX_AMOUNT ||
                (goes_round && (!ranking_evaluate(potential, s->invariant, state, &after) ||
                                !linear_add(&means, &after, UINT32_MAX))))
                return false;
            int64_t least = range_smin(knowledge_sum_range(&state->known, &means));
            Way way = { (int64_t)state->cost, goes_round ? least : MAX(least, 0), goes_round };
            g_array_append_val(ways, way);
        }
    }
    return true;
}

/* Tries the rate of cost to potential that each way round has. */
static void try_for_workload(Sharing *s, const Ranking *potential, const Linear *before)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Way));
    if (!list_ways(s, potential, before, list))
        return;
    const Way *ways = (const Way *)list->data;
    for (const Way *chosen = ways; chosen < ways + list->len; chosen++) {
        if (!chosen->goes_round || chosen->means <= 0)
            continue;
        int64_t rate = (chosen->cost + chosen->means - 1) / chosen->means;
        int64_t excess[2] = { -rate * potential->most, -MAX_AMOUNT };
        for (const Way *way = ways; way < ways + list->len; way++)
            excess[way->goes_round] = MAX(excess[way->goes_round], way->cost - rate * way->means);
        LogWorkload workload = { true, excess[true], rate * potential->most + excess[false] };
        uint64_t total = count_add((uint64_t)workload.budget,
                                   count_mul((uint64_t)MAX(workload.per_pass, 0), s->passes));
        if (total < s->best_total) {
            s->workload = workload;
            s->best_total = total;
        }
    }
}

typedef void Trial(Sharing *s, const Ranking *potential, const Linear *before);

static void try_potential(Sharing *s, const Ranking *potential, Trial *trial)
{
    Linear before;
    if (potential->most <= MAX_AMOUNT &&
        ranking_evaluate(potential, s->invariant, s->header, &before))
        trial(s, potential, &before);
}

/* How far a variable is from one end of a range that holds it at the header. */
static Ranking distance_to_end(const Invariant *invariant, guint index, Range hull, bool to_top)
{
    const Variable *variable = invariant_variable(invariant, index);
    Value end = variable->on_stack ? invariant->machine->stack_base : value_constant(0);
    end = value_plus(end, hull.lo + (to_top ? hull.span : 0));
    Ranking potential = {
        .start = to_top ? linear_difference(end, variable->start)
                        : linear_difference(variable->start, end),
        .count = 1,
        .variables = { index },
        .factors = { to_top ? UINT32_MAX : 1 },
    };
    potential.most =
        MIN(range_umax(knowledge_sum_range(&invariant->base->known, &potential.start)), hull.span);
    return potential;
}

static void try_all_potentials(Sharing *s, const Ranking *ranking, Trial *trial)
{
    if (ranking)
        try_potential(s, ranking, trial);
    for (guint i = 0; i < s->invariant->variables->len; i++) {
        const Variable *variable = invariant_variable(s->invariant, i);
        Range hull = variable->kind == VARIABLE_RANGED ? variable->hull
                     : variable->kind == VARIABLE_DERIVED && !variable->on_stack
                         ? knowledge_range(&s->header->known, variable->header)
                         : range_any();
        for (int to_top = 0; hull.span <= MAX_AMOUNT && to_top < 2; to_top++) {
            Ranking potential = distance_to_end(s->invariant, i, hull, to_top);

            try_potential(s, &potential, trial);
        }
    }
}

bool share_find(const Invariant *invariant, const Ranking *ranking, const State *header,
                const Pass *pass, uint64_t passes, LogShare *share)
{
    Sharing s = { invariant, header, pass, passes, .best_total = COUNT_UNBOUNDED };
    try_all_potentials(&s, ranking, try_for_tally);
    *share = s.best;
    return s.best_total != COUNT_UNBOUNDED;
}

LogWorkload share_find_workload(const Invariant *invariant, const Ranking *ranking,
                                const State *header, const Pass *pass, uint64_t passes)
{
    uint64_t dearest = 0;
    for (guint i = 0; i < pass->back->len; i++)
        dearest = MAX(dearest, states_at(pass->back, i)->cost);
    /* A row that saves less than a quarter is not worth the solver's time. */
    Sharing s = { invariant, header, pass, passes,
                  .best_total = count_mul(dearest, passes) / 4 * 3 };
    try_all_potentials(&s, ranking, try_for_workload);
    return s.workload;
}
