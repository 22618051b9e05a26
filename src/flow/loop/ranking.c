#include "flow/loop/ranking.h"

enum { MAX_GUESSES = 4, GIVEN_DEPTH = 4 };

typedef struct {
    Invariant *invariant;
    uint32_t probe_clock;
    const States *back;
    GArray *guesses;
} Guessing;

static bool find_probe(const Invariant *invariant, const Term *atom, guint *index)
{
    for (*index = 0; *index < invariant->variables->len; ++*index)
        if (invariant_variable(invariant, *index)->probe == atom)
            return true;
    return false;
}

/* The value of the range that makes its product with `factor` greatest. */
static uint32_t extreme(Range range, uint32_t factor, bool is_signed)
{
    if ((int32_t)factor > 0)
        return is_signed ? (uint32_t)range_smax(range) : range_umax(range);
    return is_signed ? (uint32_t)range_smin(range) : range_umin(range);
}

static bool add_variable(const Guessing *g, Ranking *ranking, guint index, uint32_t factor,
                         bool is_signed, Range *fall)
{
    Variable *variable = invariant_variable(g->invariant, index);
    variable->is_tested = true;
    ranking->steady &= variable->kind == VARIABLE_AFFINE;
    if (variable->kind == VARIABLE_DERIVED && variable->relation.step == 0) {
        const Relation *relation = &variable->relation;
        for (uint32_t i = 0; i < relation->count; i++)
            if (!add_variable(g, ranking, relation->variables[i], factor * relation->factors[i],
                              is_signed, fall))
                return false;
        return true;
    }
    /* A small value that goes up and down is data, however the compiler carries it round. */
    if (variable->kind == VARIABLE_RANGED && range_smin(variable->drift) < 0 &&
        range_smax(variable->drift) > 0 && variable->seen.span <= UINT16_MAX &&
        !variable->on_stack) {
        Linear start =
            linear_of(value_plus(variable->start, -extreme(variable->seen, factor, is_signed)));
        return linear_add(&ranking->start, &start, -factor);
    }
    if (variable->kind == VARIABLE_LOST || ranking->count == RANKING_MAX_VARIABLES)
        return false;
    ranking->variables[ranking->count] = index;
    ranking->factors[ranking->count++] = factor;
    *fall = range_add(*fall, range_scale(variable->drift, -factor));
    return true;
}

static bool is_given(const Guessing *g, const Term *atom, int depth);

static bool are_given(const Guessing *g, Linear sum, int depth)
{
    for (uint32_t i = 0; i < sum.count; i++)
        if (!is_given(g, sum.atoms[i], depth))
            return false;
    return true;
}

/* Whether an atom has its value at the header. An operation that an earlier pass worked out behind
 * a test has not: its range would assume that test. */
static bool is_given(const Guessing *g, const Term *atom, int depth)
{
    const State *base = g->invariant->base;
    if (atom->id >= g->probe_clock)
        return false;
    if (atom->kind != TERM_OPERATION || knowledge_find(&base->known, atom) ||
        state_holds(g->invariant->machine, base, atom, ~(RegSet)0))
        return true;
    const Value *operands = atom->operands;
    return depth > 0 && are_given(g, linear_of(operands[0]), depth - 1) &&
           are_given(g, linear_of(operands[1]), depth - 1) &&
           range_includes(atom->range,
                          range_apply(atom->op, knowledge_range(&base->known, operands[0]),
                                      knowledge_range(&base->known, operands[1])));
}

/* Splits a guard's difference into variables and a start. An atom that the pass itself made is
 * replaced by the value that keeps the loop going longest. Gives the fall in one pass. */
static bool read_difference(const Guessing *g, const Linear *difference, bool is_signed,
                            Ranking *ranking, Range *fall)
{
    *ranking = (Ranking){ .start = *difference, .steady = true };
    *fall = range_constant(0);
    for (uint32_t i = difference->count; i-- > 0;)
        if (!is_given(g, difference->atoms[i], GIVEN_DEPTH))
            linear_remove(&ranking->start, i);
    const Linear given = ranking->start;
    for (uint32_t i = 0; i < difference->count; i++) {
        const Term *atom = difference->atoms[i];
        uint32_t factor = difference->factors[i];
        guint index = 0;
        if (linear_factor_of(&given, atom) != 0)
            continue;
        if (!find_probe(g->invariant, atom, &index)) {
            ranking->start.constant += factor * extreme(atom->range, factor, is_signed);
            ranking->steady &= range_is_constant(atom->range);
        } else if (!add_variable(g, ranking, index, factor, is_signed, fall)) {
            return false;
        }
    }
    return ranking->count > 0 && range_smax(*fall) > 0;
}

/* Whether the guard tests the values that the next pass starts with. If so it holds at the header
 * as well, and `start` becomes its value there. */
static bool tests_next_pass(const Guessing *g, const Linear *difference, Ranking *ranking)
{
    for (guint s = 0; g->back && s < g->back->len; s++) {
        Linear rest = *difference;
        bool fits = true;
        for (uint32_t i = 0; fits && i < ranking->count; i++) {
            const Variable *variable = invariant_variable(g->invariant, ranking->variables[i]);
            Value value;
            fits = variable_value(variable, states_at(g->back, s), &value);
            Linear moved = linear_difference(value, variable->start);
            fits = fits && linear_add(&rest, &moved, -ranking->factors[i]);
        }
        if (fits && are_given(g, rest, GIVEN_DEPTH) && !linear_equal(&rest, &ranking->start)) {
            ranking->start = rest;
            return true;
        }
    }
    return false;
}

/* Notes the value of its one variable at which the function is zero. */
static void note_limit(const Invariant *invariant, const Ranking *ranking)
{
    Variable *variable = invariant_variable(invariant, ranking->variables[0]);
    Linear limit = linear_of(variable->start);
    if (ranking->count > 1 || word_magnitude(ranking->factors[0]) != 1 || variable->has_limit ||
        !linear_add(&limit, &ranking->start, -ranking->factors[0]) ||
        (variable->on_stack && !value_strip_stack_base(&limit)))
        return;
    variable->limit = knowledge_sum_range(&invariant->base->known, &limit);
    variable->has_limit = true;
}

/* A pass stays in the loop only if `difference` is at least `least`, or, with `unequal`, not 0. */
static void guess(const Guessing *g, const Linear *difference, Op test)
{
    Ranking ranking;
    Range fall;
    if (!read_difference(g, difference, test == OP_LT || test == OP_GE, &ranking, &fall))
        return;
    int64_t slowest = MAX(range_smin(fall), 1);
    int64_t least = test == OP_NE ? slowest : test == OP_LT || test == OP_LTU;
    bool ahead = !ranking.steady && test != OP_NE && tests_next_pass(g, difference, &ranking);
    Range start = knowledge_sum_range(&g->invariant->base->known, &ranking.start);
    int64_t slack = test == OP_NE ? 0 : ahead ? -least : range_smax(fall) - least;
    bool reads_as_signed =
        range_smax(start) - (int64_t)range_smin(start) < range_umax(start) - range_umin(start) ||
        (test <= OP_GE && range_is_constant(start));
    if (test != OP_NE && (reads_as_signed || range_smin(start) >= 0))
        slack = MAX(slack, -(int64_t)range_smin(start));
    else
        slack = MAX(slack, 0);
    least += ahead ? slowest : 0;
    ranking.slack = (uint32_t)slack;
    ranking.start.constant += ranking.slack;
    ranking.most = range_umax(range_offset(start, ranking.slack));
    ranking.bound = ranking.most >= least + slack
                        ? (uint64_t)((ranking.most - least - slack) / slowest + 1)
                        : 0;
    ranking.exact = ranking.steady && range_is_constant(start);
    for (guint i = 0; i < g->guesses->len; i++) {
        const Ranking *earlier = &g_array_index(g->guesses, Ranking, i);
        if (linear_equal(&earlier->start, &ranking.start) && earlier->count == ranking.count &&
            memcmp(earlier->variables, ranking.variables, sizeof ranking.variables) == 0 &&
            memcmp(earlier->factors, ranking.factors, sizeof ranking.factors) == 0)
            return;
    }
    for (uint32_t i = 0; i < ranking.count; i++)
        invariant_variable(g->invariant, ranking.variables[i])->guards_exit = true;
    if (test == OP_NE)
        note_limit(g->invariant, &ranking);
    g_array_append_val(g->guesses, ranking);
}

static bool may_rest(const Invariant *invariant, const Ranking *ranking)
{
    Range fall = range_constant(0);
    for (uint32_t i = 0; i < ranking->count; i++)
        fall =
            range_add(fall, range_scale(invariant_variable(invariant, ranking->variables[i])->drift,
                                        -ranking->factors[i]));
    return range_smin(fall) == 0;
}

/* Where each pass moves one of two counters, as in a merge, only their sum falls every time. */
static void guess_sum(const Guessing *g)
{
    Ranking sum = { .count = 0 };
    uint32_t parts = 0;
    for (guint i = 0; i < g->guesses->len; i++) {
        const Ranking *part = &g_array_index(g->guesses, Ranking, i);
        if (!may_rest(g->invariant, part) || part->most > INT32_MAX / 4 || parts == 3 ||
            sum.count + part->count > RANKING_MAX_VARIABLES ||
            !linear_add(&sum.start, &part->start, 1))
            continue;
        for (uint32_t v = 0; v < part->count; v++) {
            sum.variables[sum.count] = part->variables[v];
            sum.factors[sum.count++] = part->factors[v];
        }
        sum.most += part->most;
        sum.bound += part->bound;
        parts++;
    }
    if (parts > 1)
        g_array_append_val(g->guesses, sum);
}

static gint compare_bounds(gconstpointer left, gconstpointer right)
{
    const Ranking *a = left;
    const Ranking *b = right;
    return (a->bound > b->bound) - (a->bound < b->bound);
}

GArray *ranking_guess(Invariant *invariant, const GArray *guards, const States *back,
                      uint32_t probe_clock)
{
    Guessing g = { invariant, probe_clock, back, g_array_new(FALSE, FALSE, sizeof(Ranking)) };
    for (guint i = 0; i < guards->len; i++) {
        Condition guard = g_array_index(guards, Condition, i);
        Linear up = linear_difference(guard.b, guard.a);
        Linear down = linear_difference(guard.a, guard.b);
        guint before = g.guesses->len;
        if (guard.test == OP_NE || guard.test == OP_LT || guard.test == OP_LTU)
            guess(&g, &up, guard.test);
        if (guard.test == OP_NE || guard.test == OP_GE || guard.test == OP_GEU)
            guess(&g, &down, guard.test);
        if (g.guesses->len == before)
            continue;
        const Knowledge *known = &invariant->base->known;
        Range sides = range_join(knowledge_range(known, guard.a), knowledge_range(known, guard.b));
        const Ranking *latest = &g_array_index(g.guesses, Ranking, g.guesses->len - 1);
        for (uint32_t v = 0; v < latest->count; v++)
            sides = range_join(
                sides,
                knowledge_range(known, invariant_variable(invariant, latest->variables[v])->start));
        sides = range_add(sides, range_between(UINT32_MAX, 1));
        invariant->landmarks = before ? range_join(invariant->landmarks, sides) : sides;
    }
    g_array_sort(g.guesses, compare_bounds);
    g_array_set_size(g.guesses, MIN(g.guesses->len, MAX_GUESSES));
    guess_sum(&g);
    return g.guesses;
}

bool ranking_evaluate(const Ranking *ranking, const Invariant *invariant, const State *state,
                      Linear *sum)
{
    *sum = ranking->start;
    for (uint32_t i = 0; i < ranking->count; i++) {
        const Variable *variable = invariant_variable(invariant, ranking->variables[i]);
        Value value;
        if (variable->kind == VARIABLE_LOST || !variable_value(variable, state, &value) ||
            state_is_forgotten(invariant->machine, value))
            return false;
        Linear moved = linear_difference(value, variable->start);
        if (!linear_add(sum, &moved, ranking->factors[i]))
            return false;
    }
    return true;
}

bool ranking_assume(const Ranking *ranking, const Invariant *invariant, State *header)
{
    Linear sum;
    if (!ranking_evaluate(ranking, invariant, header, &sum))
        return false;
    /* Falling by constants without wrapping, it keeps its start's remainder. */
    Range start = knowledge_sum_range(&invariant->base->known, &ranking->start);
    uint32_t fall = 0;
    bool affine = start.lo + start.span >= start.lo;
    for (uint32_t i = 0; i < ranking->count; i++) {
        const Variable *variable = invariant_variable(invariant, ranking->variables[i]);
        affine &= variable->kind == VARIABLE_AFFINE;
        fall -= ranking->factors[i] * variable->drift.lo;
    }
    uint32_t stride = affine ? MAX(word_gcd(start.stride, fall), 1) : 1;
    uint32_t remainder = start.lo % stride;
    if (remainder > ranking->most)
        return false;
    return knowledge_pin(invariant->machine->terms, &header->known, &sum,
                         range_strided(remainder, ranking->most - remainder, stride));
}

/* The range of a * first + b * second. */
static Range combined_range(const State *state, uint32_t a, const Linear *first, uint32_t b,
                            const Linear *second)
{
    Linear sum = *first;
    linear_scale(&sum, a);
    return linear_add(&sum, second, b) ? knowledge_sum_range(&state->known, &sum) : range_any();
}

/* What every pass that goes round is known to do. */
typedef struct {
    int64_t least;   /* the function is at least this when it starts */
    int64_t fall;    /* it falls by at least this */
    int64_t surplus; /* it ends at no more than (its start + this) / 2 */
} Descent;

static uint64_t count_passes(int64_t value, Descent descent)
{
    uint64_t passes = 0;
    for (; value >= descent.least && (value + descent.surplus) >> 1 < value - descent.fall;
         passes++)
        value = (value + descent.surplus) >> 1;
    return passes +
           (value >= descent.least ? (uint64_t)((value - descent.least) / descent.fall + 1) : 0);
}

uint64_t ranking_check(const Ranking *ranking, const Invariant *invariant, const State *header,
                       const States *back)
{
    Linear before;
    if (!ranking_evaluate(ranking, invariant, header, &before))
        return COUNT_UNBOUNDED;
    Descent descent = { INT64_MAX, INT64_MAX, INT32_MIN };
    for (guint i = 0; i < back->len; i++) {
        const State *state = states_at(back, i);
        Linear after;
        if (!ranking_evaluate(ranking, invariant, state, &after))
            return COUNT_UNBOUNDED;
        Range from = knowledge_sum_range(&state->known, &before);
        Range to = knowledge_sum_range(&state->known, &after);
        Range fall = combined_range(state, 1, &before, UINT32_MAX, &after);
        bool cannot_wrap = range_umin(from) >= range_umax(fall) ||
                           (uint64_t)range_umax(to) + range_umax(fall) <= UINT32_MAX;
        if (range_umin(fall) == 0 || !cannot_wrap)
            return COUNT_UNBOUNDED;
        int64_t least = MAX((int64_t)range_umin(from), (int64_t)range_umin(fall));
        if ((uint64_t)range_umax(to) + range_umax(fall) <= UINT32_MAX)
            least = MAX(least, (int64_t)range_umin(to) + range_umin(fall));
        descent.least = MIN(descent.least, least);
        descent.fall = MIN(descent.fall, (int64_t)range_umin(fall));
        int64_t surplus = ranking->most <= INT32_MAX
                              ? range_smax(combined_range(state, 2, &after, UINT32_MAX, &before))
                              : (int64_t)UINT32_MAX;
        descent.surplus = MAX(descent.surplus, surplus);
    }
    return back->len ? count_passes(ranking->most, descent) : 0;
}

bool ranking_loosen(Ranking *ranking, const Invariant *invariant, const States *back)
{
    int64_t lowest = 0;
    for (guint i = 0; i < back->len; i++) {
        Linear after;
        if (!ranking_evaluate(ranking, invariant, states_at(back, i), &after))
            return false;
        lowest = MIN(lowest, range_smin(knowledge_sum_range(&states_at(back, i)->known, &after)));
    }
    if (lowest == 0 || lowest == INT32_MIN || ranking->most - lowest > UINT32_MAX)
        return false;
    ranking->start.constant -= (uint32_t)lowest;
    ranking->most -= (uint32_t)lowest;
    return true;
}
