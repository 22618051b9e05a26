/* Which states to keep apart.
 * A branch that can go either way shows what was lost: a join of constants that it depends on, or
 * an earlier branch on the same atom. From then on, states that differ in those are not joined.
 * When that leaves too many, the distinction that splits them most is given up. */
#include "flow/explore/explorer.h"

#include "flow/explore/refute.h"

enum {
    MAX_PATHS = 16,
    MAX_BOUNDING_PATHS = 600, /* where a loop's exit depends on the difference */
    EXTRA_WORK_BUDGET = 200000,
    DESPERATE_FACTOR = 8,
    JOIN_WORK = 12,
    MAX_FEATURES = 48,
    LEARNING_DEPTH = 4,
};

/* A branch's address stands where a Location would. */
#define DECISION_FEATURE(site) ((Location)0xff << 56 | (site))
#define NOT_CONSTANT ((uint64_t)1 << 32)

typedef struct {
    Location location;
    Relevance relevance;
    uint8_t bytes;
} Feature;

typedef struct {
    Explorer *x;
    Space space;
    uint32_t count;
    Feature items[MAX_FEATURES];
} Features;

/* ---- Learning ---- */

static void note_relevant(Lessons *lessons, Location location, Relevance relevance)
{
    if (GPOINTER_TO_UINT(g_hash_table_lookup(lessons->locations, &location)) < relevance) {
        g_hash_table_insert(lessons->locations, g_memdup2(&location, sizeof location),
                            GUINT_TO_POINTER(relevance));
        lessons->count++;
    }
}

typedef struct {
    Lessons *lessons;
    uint32_t site;
    Relevance relevance;
    bool watch;
} Learning;

static void learn_from(const Learning *l, Term *term, int depth)
{
    if (!term)
        return;
    if (term->kind == TERM_SUM) {
        for (uint32_t i = 0; i < term->count; i++)
            learn_from(l, term->atoms[i], depth);
        return;
    }
    if (term->kind == TERM_OPERATION || term->kind == TERM_TABLE) {
        for (int i = 0; depth < LEARNING_DEPTH && i < 2; i++)
            learn_from(l, term->operands[i].term, depth + 1);
        return;
    }
    if (l->watch && !(term->flags & TERM_STACK_BASE)) {
        if ((term->flags & TERM_WATCHED) && term->tested_at != l->site &&
            g_hash_table_add(l->lessons->correlated, GUINT_TO_POINTER(term->tested_at)))
            l->lessons->count++;
        if (l->relevance == RELEVANT_TO_PATHS) {
            term->flags |= TERM_WATCHED;
            term->tested_at = l->site;
        }
    }
    bool traced = (term->flags & TERM_TRACED) && (l->relevance == RELEVANT_TO_PATHS || !l->watch);
    if (term->kind != TERM_JOIN || traced || depth >= LEARNING_DEPTH)
        return;
    term->flags |= TERM_TRACED;
    if (term->origin && (!term->operands[0].term || !term->operands[1].term))
        note_relevant(l->lessons, term->origin, l->relevance);
    Learning further = *l;
    further.watch = false;
    for (int i = 0; i < 2; i++)
        learn_from(&further, term->operands[i].term, depth + 1);
}

void partition_learn(Explorer *x, Condition condition, uint32_t site, bool leaves_loop)
{
    Learning l = { x->request->lessons, site, leaves_loop ? RELEVANT_TO_BOUNDS : RELEVANT_TO_PATHS,
                   true };
    learn_from(&l, condition.a.term, 0);
    learn_from(&l, condition.b.term, 0);
}

static bool is_given_up(const Explorer *x, Location feature)
{
    return g_hash_table_contains(x->given_up, &feature);
}

static bool may_keep_apart(const Explorer *x)
{
    return x->request->keep_apart &&
           x->extra_work < (uint64_t)x->effort * EXTRA_WORK_BUDGET *
                               (x->request->desperate ? DESPERATE_FACTOR : 1);
}

static void drop_decision(State *state, uint32_t index)
{
    for (state->decision_count--; index < state->decision_count; index++)
        state->decisions[index] = state->decisions[index + 1];
}

void partition_decide(Explorer *x, State *state, Decision decision)
{
    if (!x->deciding &&
        (!may_keep_apart(x) ||
         !g_hash_table_contains(x->request->lessons->correlated, GUINT_TO_POINTER(decision.site))))
        return;
    for (uint32_t i = 0; i < state->decision_count; i++)
        if (state->decisions[i].site == decision.site)
            drop_decision(state, i);
    /* The oldest tend to be modes that hold throughout, so it is a recent one that makes way. */
    if (state->decision_count == MAX_DECISIONS)
        drop_decision(state, MAX_DECISIONS / 2);
    decision.depth = x->path->len;
    state->decisions[state->decision_count++] = decision;
}

bool partition_refutes(Explorer *x, const State *state, Condition condition)
{
    if (state->decision_count == 0 || x->deciding)
        return false;
    Condition earlier[MAX_DECISIONS];
    for (uint32_t i = 0; i < state->decision_count; i++)
        earlier[i] = state->decisions[i].condition;
    return refute_condition(x->request->lessons->solver, earlier, state->decision_count, condition);
}

/* ---- Features ---- */

static bool is_held(const Machine *machine, const State *state, const Term *term, RegSet live,
                    int depth)
{
    if (!term || (term->flags & TERM_STACK_BASE && term->kind != TERM_SUM))
        return false;
    if (term->kind == TERM_SUM) {
        for (uint32_t i = 0; i < term->count; i++)
            if (is_held(machine, state, term->atoms[i], live, depth))
                return true;
        return false;
    }
    return state_holds(machine, state, term, live) ||
           (term->kind == TERM_OPERATION && depth < LEARNING_DEPTH &&
            (is_held(machine, state, term->operands[0].term, live, depth + 1) ||
             is_held(machine, state, term->operands[1].term, live, depth + 1)));
}

/* A caller's decisions wait for the return; until then the states' groups keep them apart. */
static void expire_decisions(const Explorer *x, State *state, RegSet live)
{
    for (uint32_t i = state->decision_count; i-- > 0;) {
        const Decision *decision = &state->decisions[i];
        if (decision->depth >= x->path->len &&
            !is_held(&x->machine, state, decision->condition.a.term, live, 0) &&
            !is_held(&x->machine, state, decision->condition.b.term, live, 0))
            drop_decision(state, i);
    }
}

static void add_feature(Features *features, Feature feature)
{
    if (!feature.relevance || features->count == MAX_FEATURES ||
        is_given_up(features->x, feature.location))
        return;
    for (uint32_t i = 0; i < features->count; i++)
        if (features->items[i].location == feature.location)
            return;
    features->items[features->count++] = feature;
}

static void add_location(Features *features, Location location, uint8_t bytes)
{
    gpointer relevance = g_hash_table_lookup(features->x->request->lessons->locations, &location);
    Relevance most = features->x->request->desperate ? RELEVANT_TO_BOUNDS : RELEVANT_TO_PATHS;
    add_feature(features, (Feature){ location, MIN(GPOINTER_TO_UINT(relevance), most), bytes });
}

static void add_cell(void *context, Cell *cell, Cell other)
{
    Features *features = context;
    if (!cell->value.term || (other.bytes && !other.value.term))
        add_location(features, location_of_cell(features->space, cell->address), cell->bytes);
}

static void find_features(Features *features, const States *states, RegSet live)
{
    const State *first = states_at(states, 0);
    uint32_t function = features->x->machine.running->function;
    for (guint i = 0; i < states->len; i++) {
        State *state = states_at(states, i);
        expire_decisions(features->x, state, live);
        for (uint32_t d = 0; d < state->decision_count; d++)
            add_feature(features, (Feature){ DECISION_FEATURE(state->decisions[d].site),
                                             RELEVANT_TO_PATHS, 0 });
        if (i == 0)
            continue;
        for (RegSet rest = live; rest; rest &= rest - 1) {
            Reg reg = (Reg)__builtin_ctzll(rest);
            Value a = first->registers[reg];
            Value b = state->registers[reg];
            if (!value_equal(a, b) && (!a.term || !b.term))
                add_location(features, location_of_register(function, reg), 4);
        }
        features->space = SPACE_STACK;
        features->x->machine.swept_words +=
            cells_merge(&state->stack, first->stack, add_cell, features);
        features->space = SPACE_GLOBAL;
        features->x->machine.swept_words +=
            cells_merge(&state->globals, first->globals, add_cell, features);
    }
}

static uint64_t feature_in(const State *state, const Feature *feature)
{
    uint32_t address = (uint32_t)feature->location;
    Space space = (Space)(feature->location >> 56);
    if (space == SPACE_REGISTER) {
        Value value = state->registers[(Reg)(feature->location >> 32)];
        return value.term ? NOT_CONSTANT : value.offset;
    }
    if (space == SPACE_STACK || space == SPACE_GLOBAL) {
        Cell cell = cells_at(space == SPACE_STACK ? state->stack : state->globals, address);
        return cell.bytes == feature->bytes && !cell.value.term
                   ? cell.value.offset & word_mask(8U * cell.bytes)
                   : NOT_CONSTANT;
    }
    for (uint32_t d = 0; d < state->decision_count; d++)
        if (state->decisions[d].site == address)
            return state->decisions[d].taken;
    return NOT_CONSTANT;
}

/* ---- Merging ---- */

static guint count_distinct(const uint64_t *keys, guint count)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < count; i++)
        g_hash_table_add(seen, (gpointer)&keys[i]);
    return g_hash_table_size(seen);
}

/* States with equal keys are joined. Two that collide only lose precision. */
static void compute_keys(const States *states, const Feature *features, uint32_t count,
                         bool by_group, uint64_t *keys)
{
    for (guint i = 0; i < states->len; i++) {
        keys[i] = by_group ? (uint64_t)states_at(states, i)->group << 33 : 0;
        for (uint32_t f = 0; f < count; f++) {
            keys[i] = (keys[i] + feature_in(states_at(states, i), &features[f]) + 1) *
                      0x9e3779b97f4a7c15U;
            keys[i] ^= keys[i] >> 29;
        }
    }
}

/* Gives up the feature of that relevance that splits the states most. False if there is none. */
static bool give_up_one(Features *features, const States *states, Relevance relevance,
                        uint64_t *keys)
{
    uint32_t worst = features->count;
    guint most = 1;
    for (uint32_t f = 0; f < features->count; f++) {
        if (features->items[f].relevance != relevance)
            continue;
        compute_keys(states, &features->items[f], 1, false, keys);
        guint distinct = count_distinct(keys, states->len);
        if (distinct > 1 && distinct >= most) {
            most = distinct;
            worst = f;
        }
    }
    if (worst == features->count)
        return false;
    g_hash_table_add(features->x->given_up,
                     g_memdup2(&features->items[worst].location, sizeof(Location)));
    features->items[worst] = features->items[--features->count];
    return true;
}

static void choose_keys(Explorer *x, const States *states, RegSet live, uint64_t *keys)
{
    Features features;
    features.x = x;
    features.count = 0;
    find_features(&features, states, live);
    for (;;) {
        compute_keys(states, features.items, features.count, true, keys);
        if (states->len <= MAX_PATHS)
            return;
        guint distinct = count_distinct(keys, states->len);
        if (distinct <= MAX_PATHS * x->effort)
            return;
        if (give_up_one(&features, states, RELEVANT_TO_PATHS, keys))
            continue;
        if (distinct > MAX_BOUNDING_PATHS * x->effort &&
            give_up_one(&features, states, RELEVANT_TO_BOUNDS, keys))
            continue;
        compute_keys(states, features.items, features.count, true, keys);
        return;
    }
}

static void absorb(Explorer *x, State *state, State *other, RegSet live)
{
    state_join(&x->machine, state, other, live);
    x->extra_work += x->request->keep_apart ? JOIN_WORK : 0;
    if (state->links.first != FLOW_NONE) {
        LOG_LINK(x->log, state->links.last)->next = other->links.first;
        state->links.last = other->links.last;
    }
    state_free(other);
}

void partition_merge_all(Explorer *x, States *states, RegSet live)
{
    for (guint i = 1; i < states->len; i++)
        absorb(x, states_at(states, 0), states_at(states, i), live);
    g_ptr_array_set_size(states, (gint)MIN(states->len, 1));
}

/* Costs that agree in their four leading bits are within an eighth of each other. */
static uint64_t cost_class(uint64_t cost)
{
    guint dropped = MAX(g_bit_storage(cost), 4) - 4;
    return cost >> dropped << dropped;
}

/* A join of unlike tallies would lose their link with what the passes used up. */
static uint64_t tally_class(Value tally)
{
    return tally.term ? tally.term->id % MAX_PATHS + 1 : 0;
}

void partition_merge(Explorer *x, States *states, RegSet live)
{
    if (states->len <= 1 || (x->split_all && states->len <= MAX_PATHS))
        return;
    bool proving = x->weighing || x->tallied;
    if (!may_keep_apart(x) && !proving) {
        partition_merge_all(x, states, live);
        return;
    }
    g_autofree uint64_t *keys = g_new0(uint64_t, states->len);
    for (guint i = 0; proving && i < states->len; i++) {
        const State *state = states_at(states, i);
        keys[i] = x->weighing ? cost_class(state->cost) : tally_class(state->tally);
    }
    if (!proving)
        choose_keys(x, states, live, keys);
    g_autoptr(GHashTable) keepers = g_hash_table_new(g_int64_hash, g_int64_equal);
    guint kept = 0;
    for (guint i = 0; i < states->len; i++) {
        State *state = states_at(states, i);
        State *keeper = g_hash_table_lookup(keepers, &keys[i]);
        if (keeper) {
            absorb(x, keeper, state, live);
        } else {
            g_hash_table_insert(keepers, &keys[i], state);
            states->pdata[kept++] = state;
        }
    }
    g_ptr_array_set_size(states, (gint)kept);
}
