/* Backward reasoning: from what a branch reveals of a value to its atoms and their operands. */
#include "flow/domain/knowledge.h"

/* How many operations a deduction is carried back through. */
enum { MAX_DEPTH = 4 };
/* Offsets from sp of less than this are taken not to wrap around the address space. */
enum { STACK_REACH = 1 << 28 };

typedef struct {
    Terms *terms;
    Knowledge *known;
    int depth;
    bool pinned;
} Deduction;

static bool narrow_sum(Deduction d, const Linear *sum, Range range);
static bool assume(Deduction d, Condition condition);

static bool narrow_value(Deduction d, Value value, Range range)
{
    Linear sum = linear_of(value);
    return narrow_sum(d, &sum, range);
}

static bool narrow_bits(Deduction d, Value value, uint32_t zeros, uint32_t ones)
{
    Range range = range_any();
    return !(zeros | ones) ||
           (range_meet_bits(&range, zeros, ones) && narrow_value(d, value, range));
}

/* `low` is the range of the bits of `value` under `mask`, as a number. */
static bool narrow_low_bits(Deduction d, Value value, uint32_t mask, Range low)
{
    Range whole = knowledge_quick_range(d.known, value);
    if (whole.span > mask || (mask & (mask + 1)))
        return true;
    /* It lies in at most two periods, and the two candidates must be told apart by `whole`. */
    Range first = whole;
    Range second = whole;
    bool in_first = range_meet(&first, range_offset(low, whole.lo & ~mask));
    bool in_second = range_meet(&second, range_offset(low, (whole.lo & ~mask) + mask + 1));
    if (!in_first && !in_second)
        return false;
    return narrow_value(d, value,
                        in_first && in_second ? range_join(first, second)
                        : in_first            ? first
                                              : second);
}

static bool explain_and(Deduction d, Value a, Value b, Range result)
{
    Range left = knowledge_quick_range(d.known, a);
    Range right = knowledge_quick_range(d.known, b);
    if (!narrow_bits(d, a, result.zeros & right.ones, result.ones) ||
        !narrow_bits(d, b, result.zeros & left.ones, result.ones))
        return false;
    if (!b.term && !narrow_low_bits(d, a, b.offset, result))
        return false;
    return range_umin(result) == 0 ||
           narrow_value(d, a, range_between(range_umin(result), UINT32_MAX));
}

static bool explain_or(Deduction d, Value a, Value b, Range result)
{
    Range below = range_between(0, range_umax(result));
    Range left = knowledge_quick_range(d.known, a);
    Range right = knowledge_quick_range(d.known, b);
    return narrow_value(d, a, below) && narrow_value(d, b, below) &&
           narrow_bits(d, a, result.zeros, result.ones & right.zeros) &&
           narrow_bits(d, b, result.zeros, result.ones & left.zeros);
}

static bool explain_shift(Deduction d, Op op, Value a, uint32_t amount, Range result)
{
    uint32_t least = op == OP_SHR ? range_umin(result) : (uint32_t)range_smin(result);
    uint32_t most = op == OP_SHR ? range_umax(result) : (uint32_t)range_smax(result);
    /* Only the values that such a shift can give may be shifted back. */
    if (op_apply(op, least << amount, amount) != least ||
        op_apply(op, most << amount, amount) != most)
        return true;
    Range source = range_between(least << amount, most << amount | word_mask(amount));
    return range_meet_bits(&source, result.zeros << amount, result.ones << amount) &&
           narrow_value(d, a, source);
}

/* Neither operand goes beyond the result, and if one cannot be the result, the other is. */
static bool explain_extreme(Deduction d, Op op, Value a, Value b, Range result)
{
    Range within = op == OP_MINU   ? range_between(range_umin(result), UINT32_MAX)
                   : op == OP_MAXU ? range_between(0, range_umax(result))
                   : op == OP_MIN
                       ? range_between((uint32_t)range_smin(result), INT32_MAX)
                       : range_between((uint32_t)INT32_MIN, (uint32_t)range_smax(result));
    Range left = knowledge_quick_range(d.known, a);
    Range right = knowledge_quick_range(d.known, b);
    return narrow_value(d, a, range_meet(&right, result) ? within : result) &&
           narrow_value(d, b, range_meet(&left, result) ? within : result);
}

/* What follows for an operation's operands from the range of its result. */
static bool explain(Deduction d, const Term *atom, Range result)
{
    Value a = atom->operands[0];
    Value b = atom->operands[1];
    d.pinned = false;
    if (atom->kind != TERM_OPERATION || d.depth++ >= MAX_DEPTH)
        return true;
    if (op_is_comparison(atom->op))
        return !range_is_constant(result) ||
               assume(d, (Condition){ (Op)(atom->op ^ (result.lo == 0)), a, b });
    switch (atom->op) {
    case OP_ADD:
        return b.term || narrow_value(d, value_plus(a, b.offset), result);
    case OP_AND:
        return explain_and(d, a, b, result);
    case OP_OR:
        return explain_or(d, a, b, result);
    case OP_XOR:
        if (range_is_constant(result) && result.lo == 0)
            return assume(d, (Condition){ OP_EQ, a, b });
        if (!b.term)
            return narrow_value(d, a, range_apply(OP_XOR, result, range_constant(b.offset))) &&
                   (range_contains(result, 0) || assume(d, (Condition){ OP_NE, a, b }));
        return range_contains(result, 0) || assume(d, (Condition){ OP_NE, a, b });
    case OP_SHR:
    case OP_SAR:
        return b.term || explain_shift(d, atom->op, a, b.offset & 31, result);
    case OP_MIN:
    case OP_MAX:
    case OP_MINU:
    case OP_MAXU:
        return explain_extreme(d, atom->op, a, b, result);
    case OP_SEXT: {
        uint32_t half = 1U << (b.offset - 1);
        return narrow_low_bits(d, value_plus(a, half), 2 * half - 1, range_offset(result, half));
    }
    default:
        return true;
    }
}

/* Narrows `range` to the words whose product with `factor` is in `products`. `*exact` says
 * whether that is all there is to know: not if two words of the range may share a product. */
static bool unscale(Range *range, uint32_t factor, Range products, bool *exact)
{
    if ((int32_t)factor < 0) {
        factor = -factor;
        products = range_scale(products, UINT32_MAX);
    }
    *exact = (uint64_t)range->span * factor <= UINT32_MAX;
    if (factor == 1)
        return range_meet(range, products);
    if (!*exact) {
        int shift = __builtin_ctz(factor);
        return factor != 1U << shift ||
               range_meet_bits(range, products.zeros >> shift, products.ones >> shift);
    }
    Range steps = range_strided(0, range->span * factor, factor);
    if (!range_meet(&steps, range_offset(products, -(range->lo * factor))))
        return false;
    uint32_t first = (uint32_t)(((uint64_t)range_umin(steps) + factor - 1) / factor);
    uint32_t last = range_umax(steps) / factor;
    return first <= last && range_meet(range, range_between(range->lo + first, range->lo + last));
}

static bool is_narrower(Range narrowed, Range before)
{
    return narrowed.span < before.span || narrowed.stride > before.stride ||
           (narrowed.zeros & ~before.zeros) || (narrowed.ones & ~before.ones);
}

/* Records the range of a sum with no constant, without the factor that its atoms share if that
 * loses nothing. */
static bool record_sum(Deduction d, const Linear *sum, Range range)
{
    uint32_t content = linear_content(sum, 0);
    bool negative = (int32_t)sum->factors[sum->count - 1] < 0;
    Linear reduced = *sum;
    linear_divide(&reduced, negative ? -content : content);
    Range before = knowledge_sum_range(d.known, &reduced);
    Range narrowed = before;
    bool exact = false;
    if (!unscale(&narrowed, negative ? -content : content, range, &exact))
        return false;

    Value value;
    if (!exact && linear_intern(d.terms, sum, &value))
        knowledge_record(d.known, value.term, range, d.pinned);
    if ((!is_narrower(narrowed, before) && !d.pinned) || !linear_intern(d.terms, &reduced, &value))
        return true;
    knowledge_record(d.known, value.term, narrowed, d.pinned);
    return explain(d, value.term, narrowed);
}

static bool narrow_summand(Deduction d, const Linear *sum, uint32_t index, Range range)
{
    Term *atom = sum->atoms[index];
    Linear rest = *sum;
    linear_remove(&rest, index);
    Range products = range_apply(OP_SUB, range, knowledge_sum_range(d.known, &rest));
    const Known *item = knowledge_find(d.known, atom);
    Range before = item ? item->range : atom->range;
    Range narrowed = before;
    bool exact = false;
    if (!unscale(&narrowed, sum->factors[index], products, &exact))
        return false;
    if (!is_narrower(narrowed, before))
        return true;
    knowledge_record(d.known, atom, narrowed, false);
    return explain(d, atom, narrowed);
}

static bool narrow_sum(Deduction d, const Linear *sum, Range range)
{
    if (sum->count == 0)
        return range_contains(range, sum->constant);
    Linear bare = *sum;
    bare.constant = 0;
    Range before = knowledge_sum_range(d.known, &bare);
    Range narrowed = before;
    if (!range_meet(&narrowed, range_offset(range, -sum->constant)))
        return false;
    if (!is_narrower(narrowed, before) && !d.pinned)
        return true;
    if (!record_sum(d, &bare, narrowed))
        return false;

    for (uint32_t i = 0; bare.count > 1 && i < bare.count; i++)
        if (!narrow_summand(d, &bare, i, narrowed))
            return false;
    return true;
}

/* The offset of an address from sp at the root's entry, if it is certain to be a small one. */
static bool stack_offset(const Knowledge *known, Value address, Linear *offset)
{
    if (!(value_flags(address) & TERM_STACK_BASE))
        return false;
    *offset = linear_of(address);
    if (!(offset->atoms[0]->flags & TERM_STACK_BASE) || offset->factors[0] != 1)
        return false;
    linear_remove(offset, 0);
    Range range = knowledge_sum_range(known, offset);
    return range_smin(range) > -STACK_REACH && range_smax(range) < STACK_REACH;
}

/* A comparison spelt out. Two addresses on the stack are ordered as their offsets are. */
typedef struct {
    Op test;
    Linear a, b;
    Range left, right;
    Linear gap; /* b - a if a < b is tested, else a - b */
    Range gaps; /* what it is if the test holds */
} Comparison;

static bool spell_out(const Knowledge *known, Condition condition, Comparison *c)
{
    c->test = condition.test;
    bool a_on_stack = stack_offset(known, condition.a, &c->a);
    if (a_on_stack && c->test >= OP_LTU && stack_offset(known, condition.b, &c->b)) {
        c->test -= OP_LTU - OP_LT;
    } else {
        if (a_on_stack && c->test == OP_EQ && value_equal(condition.b, value_constant(0)) &&
            c->a.count == 0 && (int32_t)c->a.constant < 0)
            return false; /* No local is at the null address. */
        c->a = linear_of(condition.a);
        c->b = linear_of(condition.b);
    }
    c->left = knowledge_sum_range(known, &c->a);
    c->right = knowledge_sum_range(known, &c->b);
    if (!range_assume(c->test, &c->left, &c->right))
        return false;

    bool less = c->test == OP_LT || c->test == OP_LTU;
    Range high = less ? c->right : c->left;
    Range low = less ? c->left : c->right;
    c->gap = less ? linear_difference(condition.b, condition.a)
                  : linear_difference(condition.a, condition.b);
    if (c->test <= OP_NE) {
        c->gaps = c->test == OP_EQ ? range_constant(0) : range_between(1, UINT32_MAX);
        return true;
    }
    int64_t widest = c->test >= OP_LTU ? (int64_t)range_umax(high) - range_umin(low)
                                       : (int64_t)range_smax(high) - range_smin(low);
    c->gaps = range_between(less, (uint32_t)widest);
    return widest >= less;
}

static Op canonical(Op test)
{
    return test & ~1U;
}

static bool may_hold(const Terms *terms, const Knowledge *known, Condition condition, Comparison *c)
{
    if (!spell_out(known, condition, c))
        return false;
    if (c->a.count > 0 && c->b.count > 0 &&
        !range_meet(&c->gaps, knowledge_sum_range(known, &c->gap)))
        return false;
    if (known->count == 0)
        return true;
    const Term *atom =
        term_find(terms, TERM_OPERATION, canonical(condition.test), condition.a, condition.b);
    const Known *item = atom ? knowledge_find(known, atom) : NULL;
    return !item || range_contains(item->range, condition.test == canonical(condition.test));
}

/* Where ranges cannot express the outcome, remembers it as that of the comparison's own atom. */
static void remember_outcome(Deduction d, Condition condition)
{
    Comparison opposite;
    if (!may_hold(d.terms, d.known, condition_negated(condition), &opposite))
        return;
    Op test = canonical(condition.test);
    Term *atom = term_find(d.terms, TERM_OPERATION, test, condition.a, condition.b);
    if (!atom || range_is_constant(atom->range))
        atom = term_define(d.terms, TERM_OPERATION, test, condition.a, condition.b,
                           range_between(0, 1),
                           (value_flags(condition.a) | value_flags(condition.b)) & TERM_PROBE);
    knowledge_record(d.known, atom, range_constant(test == condition.test), false);
}

static bool assume(Deduction d, Condition condition)
{
    Comparison c;
    if (!may_hold(d.terms, d.known, condition, &c))
        return false;
    bool related = c.a.count > 0 && c.b.count > 0;
    if (related && c.test > OP_NE) {
        /* The least gap keeps both sides away from the ends of their ranges. */
        bool less = c.test == OP_LT || c.test == OP_LTU;
        Range *high = less ? &c.right : &c.left;
        Range *low = less ? &c.left : &c.right;
        uint32_t top = c.test >= OP_LTU ? range_umax(*high) : (uint32_t)range_smax(*high);
        uint32_t bottom = c.test >= OP_LTU ? range_umin(*low) : (uint32_t)range_smin(*low);
        uint32_t least = range_umin(c.gaps);
        if (least > top - bottom || !range_meet(low, range_between(bottom, top - least)) ||
            !range_meet(high, range_between(bottom + least, top)))
            return false;
    }
    if (!narrow_sum(d, &c.a, c.left) || !narrow_sum(d, &c.b, c.right) ||
        (related && !narrow_sum(d, &c.gap, c.gaps)))
        return false;
    if (related || c.test == OP_NE)
        remember_outcome(d, condition);
    return true;
}

bool knowledge_narrow(Terms *terms, Knowledge *known, const Linear *sum, Range range)
{
    return narrow_sum((Deduction){ terms, known, 0, false }, sum, range);
}

bool knowledge_pin(Terms *terms, Knowledge *known, const Linear *sum, Range range)
{
    return narrow_sum((Deduction){ terms, known, 0, true }, sum, range);
}

bool knowledge_assume(Terms *terms, Knowledge *known, Condition condition)
{
    return assume((Deduction){ terms, known, 0, false }, condition);
}

Range knowledge_test(const Terms *terms, const Knowledge *known, Condition condition)
{
    if (condition.a.term == condition.b.term && (!condition.a.term || condition.test <= OP_NE))
        return range_constant(op_apply(condition.test, condition.a.offset, condition.b.offset));
    Comparison c;
    if (!may_hold(terms, known, condition, &c))
        return range_constant(0);
    return may_hold(terms, known, condition_negated(condition), &c) ? range_between(0, 1)
                                                                    : range_constant(1);
}
