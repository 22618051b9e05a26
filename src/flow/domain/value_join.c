#include "flow/domain/value.h"

/* A join of at most this many constants still lists them: they may be addresses of code. */
enum { MAX_CHOICES = 16 };

void joiner_start(Joiner *joiner, Terms *terms, const Knowledge *left, const Knowledge *right,
                  Knowledge *joined)
{
    joiner->terms = terms;
    joiner->left = left;
    joiner->right = right;
    joiner->joined = joined;
    joiner->count = 0;
    joiner->clamp.term = NULL;
}

/* Takes out of both sums what they share, leaving room for one more atom. Earlier joins are the
 * first to stay behind, or a counter that is raised on one path would gather them without end. */
static Linear take_common(Linear *left, Linear *right)
{
    Linear common = { 0 };
    for (uint32_t i = 0; i < left->count; i++) {
        if (linear_factor_of(right, left->atoms[i]) == left->factors[i]) {
            common.atoms[common.count] = left->atoms[i];
            common.factors[common.count++] = left->factors[i];
        }
    }
    if (common.count >= TERM_MAX_ATOMS - 1)
        for (uint32_t i = common.count; i-- > 0;)
            if (common.atoms[i]->kind == TERM_JOIN)
                linear_remove(&common, i);
    common.count = MIN(common.count, TERM_MAX_ATOMS - 1);
    common.constant = right->constant;
    linear_add(left, &common, UINT32_MAX);
    linear_add(right, &common, UINT32_MAX);
    return common;
}

static bool is_listed(Value value)
{
    return !value.term || (value.term->flags & TERM_LISTED);
}

/* A short range serves a counter well enough, but no pointer to code. */
static bool is_worth_listing(const Terms *terms, Range range)
{
    return range_count(range) > MAX_CHOICES ||
           (range_count(range) > 2 &&
            image_function_starting_at(terms_image(terms), range.lo & ~1U));
}

static Value join_by_listing(const Joiner *joiner, Value a, Value b, Range range, uint64_t origin)
{
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!value_list(joiner->left, a, MAX_CHOICES, words) ||
        !value_list(joiner->right, b, MAX_CHOICES, others))
        return (Value){ 0 };
    g_array_append_vals(words, others->data, others->len);
    words_normalize(words);
    if (words->len >= range_count(range))
        return (Value){ 0 };
    Term *atom = term_define(joiner->terms, TERM_JOIN, OP_SELECT, a, b, range, TERM_LISTED);
    atom->choices = word_set_new(terms_arena(joiner->terms), words);
    atom->origin = origin;
    return (Value){ atom, 0 };
}

/* The join of two sums in lowest terms. A new atom stands for `unit` times that, plus `shift`. */
static Linear shared_join(Joiner *joiner, const Linear *left, const Linear *right, uint32_t unit,
                          uint32_t shift, Value a, Value b, uint64_t origin)
{
    for (uint32_t i = 0; i < MIN(joiner->count, JOINER_MEMORY); i++)
        if (linear_equal(&joiner->recent[i].left, left) &&
            linear_equal(&joiner->recent[i].right, right))
            return joiner->recent[i].joined;
    uint8_t flags = 0;
    Range ranges[2];
    for (int side = 0; side < 2; side++) {
        Linear sum = side ? *right : *left;
        for (uint32_t i = 0; i < sum.count; i++)
            flags |= sum.atoms[i]->flags & TERM_FROM_STACK;
        if (unit != 1)
            linear_scale(&sum, unit);
        sum.constant += shift;
        ranges[side] = knowledge_sum_range(side ? joiner->right : joiner->left, &sum);
    }
    Range range = range_join(ranges[0], ranges[1]);
    if (range.span < UINT32_MAX && range_count(range) <= 2 && !flags)
        flags |= TERM_LISTED;
    Term *atom = term_define(joiner->terms, TERM_JOIN, OP_SELECT, a, b, range, flags);
    atom->origin = origin;
    Linear joined = linear_of((Value){ atom, -shift });
    linear_scale(&joined, unit);
    uint32_t slot = joiner->count++ % JOINER_MEMORY;
    joiner->recent[slot].left = *left;
    joiner->recent[slot].right = *right;
    joiner->recent[slot].joined = joined;
    return joined;
}

static bool always_holds(const Joiner *joiner, const Knowledge *known, Condition condition)
{
    return range_equal(knowledge_test(joiner->terms, known, condition), range_constant(1));
}

/* Whether both paths have learnt something of the value, as they have if it was just tested. */
static bool was_tested(const Joiner *joiner, Value value)
{
    return !value.term ||
           ((value.term->support & joiner->left->support) &&
            (value.term->support & joiner->right->support) &&
            !(value.term->flags & (TERM_FROM_STACK | TERM_PROBE)) &&
            knowledge_admits(joiner->left, value) && knowledge_admits(joiner->right, value));
}

/* Each path kept the lower of the two, or each the higher: the join is then that operation, and
 * follows whatever is learnt of them later. */
static Value join_as_clamp(Joiner *joiner, Value a, Value b, Range range)
{
    static const struct {
        Op test, op;
        bool higher;
    } clamps[] = { { OP_GEU, OP_MINU, false },
                   { OP_GE, OP_MIN, false },
                   { OP_GEU, OP_MAXU, true },
                   { OP_GE, OP_MAX, true } };
    /* Values with an atom in common are better kept as a sum. */
    if (a.term == b.term || !was_tested(joiner, a) || !was_tested(joiner, b) ||
        linear_difference(a, b).count < linear_of(a).count + linear_of(b).count)
        return (Value){ 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(clamps); i++) {
        Value high = clamps[i].higher ? a : b;
        Value low = clamps[i].higher ? b : a;
        if (always_holds(joiner, joiner->left, (Condition){ clamps[i].test, high, low }) &&
            always_holds(joiner, joiner->right, (Condition){ clamps[i].test, low, high })) {
            joiner->clamp_left = a;
            joiner->clamp_right = b;
            joiner->clamp =
                (Value){ term_define(joiner->terms, TERM_OPERATION, clamps[i].op, a, b, range, 0),
                         0 };
            return joiner->clamp;
        }
    }
    return (Value){ 0 };
}

/* A pair that differs as the latest clamp's does, or by the opposite, moves with that clamp. */
static Value join_beside_clamp(const Joiner *joiner, Value a, Value b)
{
    Value value = { 0 };
    if (!joiner->clamp.term || !knowledge_admits(joiner->right, a))
        return value;
    Linear clamped = linear_difference(joiner->clamp_left, joiner->clamp_right);
    Linear forwards = linear_difference(a, b);
    Linear backwards = linear_difference(b, a);
    bool along = linear_equal(&clamped, &forwards);
    Linear sum = linear_of(a);
    Linear moved = linear_difference(joiner->clamp, joiner->clamp_left);
    if ((along || linear_equal(&clamped, &backwards)) &&
        linear_add(&sum, &moved, along ? 1 : UINT32_MAX))
        linear_intern(joiner->terms, &sum, &value);
    return value;
}

static Value keep_range(const Joiner *joiner, Value value, Range range)
{
    if (value.term && knowledge_quick_range(joiner->joined, value).span > range.span)
        knowledge_record(joiner->joined, value.term, range_offset(range, -value.offset), false);
    return value;
}

Value joiner_join(Joiner *joiner, Value a, Value b, uint64_t origin)
{
    if (value_equal(a, b))
        return a;
    Range range = range_join(knowledge_range(joiner->left, a), knowledge_range(joiner->right, b));
    if (range_is_constant(range) && !((value_flags(a) | value_flags(b)) & TERM_FROM_STACK))
        return value_constant(range.lo);
    if (is_listed(a) && is_listed(b) && is_worth_listing(joiner->terms, range)) {
        Value listed = join_by_listing(joiner, a, b, range, origin);
        if (listed.term)
            return listed;
    }

    Value clamp = joiner->left == joiner->right ? (Value){ 0 } : join_beside_clamp(joiner, a, b);
    if (joiner->left != joiner->right && !clamp.term)
        clamp = join_as_clamp(joiner, a, b, range);
    if (clamp.term)
        return keep_range(joiner, clamp, range);

    Linear left = linear_of(a);
    Linear right = linear_of(b);
    Linear sum = take_common(&left, &right);
    uint32_t scale = linear_content(&right, linear_content(&left, left.constant));
    uint32_t lead = left.count ? left.factors[0] : right.count ? right.factors[0] : left.constant;
    /* With nothing in common, the value itself makes the plainest atom. */
    bool plain = left.count + right.count > 0 && scale == 1 && sum.count == 0;
    if ((int32_t)lead < 0)
        scale = -scale;
    linear_divide(&left, scale);
    linear_divide(&right, scale);
    Linear joined = shared_join(joiner, &left, &right, plain ? scale : 1, plain ? sum.constant : 0,
                                a, b, origin);
    linear_add(&sum, &joined, scale);

    return keep_range(joiner, value_of_sum(joiner->terms, joiner->joined, &sum), range);
}

Value value_either(Terms *terms, Knowledge *known, Value a, Value b)
{
    Joiner joiner;
    joiner_start(&joiner, terms, known, known, known);
    return joiner_join(&joiner, a, b, 0);
}
