/* Operators on symbolic values. Joins are in value_join.c and listings in value_list.c. */
#include "flow/domain/value.h"

#include "flow/domain/idioms.h"

typedef struct {
    Terms *terms;
    Knowledge *known;
    Value a, b;
    Range left, right;
} Operands;

bool value_strip_stack_base(Linear *sum)
{
    if (sum->count == 0 || !(sum->atoms[0]->flags & TERM_STACK_BASE) || sum->factors[0] != 1)
        return false;
    linear_remove(sum, 0);
    return true;
}

Value value_of_sum(Terms *terms, const Knowledge *known, const Linear *sum)
{
    Value value;
    if (linear_intern(terms, sum, &value))
        return value;
    Linear rest = *sum;
    Linear kept = { 0 };
    if (value_strip_stack_base(&rest))
        kept = linear_of((Value){ sum->atoms[0], 0 });
    uint8_t flags = 0;
    for (uint32_t i = 0; i < rest.count; i++)
        flags |= rest.atoms[i]->flags & TERM_FROM_STACK;
    Linear atom = linear_of(term_input(terms, knowledge_sum_range(known, &rest), flags));
    linear_add(&kept, &atom, 1);
    linear_intern(terms, &kept, &value);
    return value;
}

static Value operation(const Operands *o, Op op, Range range);

/* One atom for a long sum, and the same one each time, so that what is made from it stays related.
 */
static Value named(const Operands *o, Value value)
{
    Operands sum = { o->terms, o->known, .a = { value.term, 0 } };
    return value_plus(operation(&sum, OP_ADD, knowledge_range(o->known, sum.a)), value.offset);
}

/* a + factor * b */
static Value combine(const Operands *o, Value a, Value b, uint32_t factor)
{
    if (!b.term)
        return value_plus(a, factor * b.offset);
    if (!a.term && factor == 1)
        return value_plus(b, a.offset);
    Linear sum = linear_of(a);
    Linear other = linear_of(b);
    bool first_is_longer = sum.count >= other.count;
    linear_add(&sum, &other, factor);
    if (sum.count > TERM_MAX_ATOMS && !(value_flags(first_is_longer ? a : b) & TERM_FROM_STACK))
        return first_is_longer ? combine(o, named(o, a), b, factor)
                               : combine(o, a, named(o, b), factor);
    return value_of_sum(o->terms, o->known, &sum);
}

static bool is_probe(const Operands *o)
{
    return (value_flags(o->a) | value_flags(o->b)) & TERM_PROBE;
}

static Value operation(const Operands *o, Op op, Range range)
{
    if (range_is_constant(range) && !is_probe(o))
        return value_constant(range.lo);
    Term *atom = term_find(o->terms, TERM_OPERATION, op, o->a, o->b);
    if (atom && range_includes(atom->range, range)) {
        if (!range_equal(atom->range, range) && !knowledge_find(o->known, atom))
            knowledge_record(o->known, atom, range, false);
        return (Value){ atom, 0 };
    }
    uint8_t flags =
        (value_flags(o->a) | value_flags(o->b)) & (TERM_FROM_STACK | TERM_PROBE | TERM_LISTED);
    /* An outcome or an alignment is too little of an address to rebuild it from. */
    if (range_umax(range) < 32 && op != OP_SHR)
        flags &= (uint8_t)~TERM_FROM_STACK;
    uint32_t by = o->b.offset;
    if (o->a.term && !o->b.term &&
        (op == OP_AND ? !(~by & -by) : (op == OP_SHR || op == OP_SAR) && by < 32))
        flags |= TERM_ROUNDED;
    return (Value){ term_define(o->terms, TERM_OPERATION, op, o->a, o->b, range, flags), 0 };
}

/* The comparison whose outcome a value is. */
static bool as_condition(Value value, Condition *condition)
{
    Linear sum = linear_of(value);
    if (sum.count != 1 || sum.atoms[0]->kind != TERM_OPERATION ||
        !op_is_comparison(sum.atoms[0]->op))
        return false;
    const Term *atom = sum.atoms[0];
    bool negated = sum.factors[0] == UINT32_MAX && sum.constant == 1;
    *condition = (Condition){ (Op)(atom->op ^ negated), atom->operands[0], atom->operands[1] };
    return negated || (sum.factors[0] == 1 && sum.constant == 0);
}

/* Which of the two values of a 0 or 1 atom pass the test, if that atom is all it depends on. */
static Term *tested_boolean(Condition condition, bool *passes)
{
    Linear a = linear_of(condition.a);
    Linear b = linear_of(condition.b);
    if (a.count + b.count != 1)
        return NULL;
    Term *atom = a.count ? a.atoms[0] : b.atoms[0];
    if (atom->kind != TERM_OPERATION || range_umax(atom->range) > 1)
        return NULL;
    bool if_clear = op_apply(condition.test, a.constant, b.constant);
    *passes = op_apply(condition.test, a.constant + linear_factor_of(&a, atom),
                       b.constant + linear_factor_of(&b, atom));
    return *passes != if_clear ? atom : NULL;
}

/* Two comparisons of the same pair, such as the flags behind "higher" or "greater", are one. */
static bool fuse(Op op, Value a, Value b, Condition *fused)
{
    Condition first;
    Condition second;
    if (!as_condition(a, &first) || !as_condition(b, &second) ||
        (first.test <= OP_NE) == (second.test <= OP_NE))
        return false;
    Linear first_gap = linear_difference(first.a, first.b);
    Linear second_gap = linear_difference(second.a, second.b);
    if (!linear_equal(&first_gap, &second_gap))
        return false;
    uint32_t outcomes = 0; /* bits for less, equal and greater */
    for (uint32_t left = 0; left < 3; left++) {
        uint32_t result =
            op_apply(op, op_apply(first.test, left, 1), op_apply(second.test, left, 1));
        if (result > 1)
            return false;
        outcomes |= result << left;
    }
    Condition order = first.test <= OP_NE ? second : first;
    Op less = order.test & ~1U;
    switch (outcomes) {
    case 1:
    case 6:
        *fused = (Condition){ less ^ (outcomes == 6), order.a, order.b };
        return true;
    case 4:
    case 3:
        *fused = (Condition){ less ^ (outcomes == 3), order.b, order.a };
        return true;
    default:
        return false;
    }
}

static Condition condition_simplified(Condition condition)
{
    for (;;) {
        bool passes = false;
        Condition inner;
        Term *atom = tested_boolean(condition, &passes);
        if (atom && as_condition((Value){ atom, 0 }, &inner))
            condition = passes ? inner : condition_negated(inner);
        else if (fuse(condition.test, condition.a, condition.b, &inner))
            condition = inner;
        else
            return condition;
    }
}

void condition_split(Condition condition, GArray *conditions)
{
    condition = condition_simplified(condition);
    bool passes = false;
    const Term *atom = tested_boolean(condition, &passes);
    if (!atom || atom->op != (passes ? OP_AND : OP_OR)) {
        g_array_append_val(conditions, condition);
        return;
    }
    for (int i = 0; i < 2; i++)
        if (atom->operands[i].term)
            condition_split((Condition){ passes ? OP_NE : OP_EQ, atom->operands[i], { 0 } },
                            conditions);
}

/* The mask of the low bits in which an atom equals its first operand, or 0. */
static uint32_t kept_bits(const Term *atom)
{
    if (!atom || atom->kind != TERM_OPERATION || atom->operands[1].term)
        return 0;
    uint32_t by = atom->operands[1].offset;
    return atom->op == OP_SEXT ? word_mask(by) : atom->op == OP_AND && !(by & (by + 1)) ? by : 0;
}

/* A value with the same bits under a low mask, with the truncations inside it undone. That keeps a
 * narrow counter related to where it started. */
static Value untruncated(Terms *terms, Value value, uint32_t mask)
{
    Linear sum = linear_of(value);
    Linear plain = sum;
    bool changed = false;
    for (uint32_t i = 0; i < sum.count; i++) {
        if (kept_bits(sum.atoms[i]) < mask)
            continue;
        Linear dropped = linear_difference(sum.atoms[i]->operands[0], (Value){ sum.atoms[i], 0 });
        changed |= linear_add(&plain, &dropped, sum.factors[i]);
    }
    Value result = value;
    return changed && linear_intern(terms, &plain, &result) ? result : value;
}

/* Two values that were truncated alike are equal if their difference is 0 in those bits. */
static Condition compare_modulo(Terms *terms, Knowledge *known, Condition condition)
{
    if (condition.test > OP_NE || !condition.a.term || !condition.b.term)
        return condition;
    uint32_t mask = MAX(kept_bits(condition.a.term), kept_bits(condition.b.term));
    if (mask == 0 || range_join(knowledge_quick_range(known, condition.a),
                                knowledge_quick_range(known, condition.b))
                             .span > mask)
        return condition;
    Linear plain = linear_difference(untruncated(terms, condition.a, mask),
                                     untruncated(terms, condition.b, mask));
    Range range = knowledge_sum_range(known, &plain);
    Value difference;
    if (!linear_intern(terms, &plain, &difference))
        return condition;
    if (range_smin(range) >= -(int64_t)mask && range_smax(range) <= (int64_t)mask)
        return (Condition){ condition.test, difference, { 0 } };
    /* Each pass round a ring buffer then rules out one value of the same atom. */
    Value distance =
        value_apply(terms, known, OP_AND, (Value){ difference.term, 0 }, value_constant(mask));
    return (Condition){ condition.test, distance, value_constant(-difference.offset & mask) };
}

/* A shifted value is below a constant if the value itself is below that constant shifted back. */
static Condition unshifted(Condition condition)
{
    bool first = !condition.b.term;
    Value shifted = first ? condition.a : condition.b;
    const Term *atom = shifted.term;
    if (condition.test <= OP_NE || (condition.a.term && condition.b.term) || !atom ||
        shifted.offset != 0 || atom->kind != TERM_OPERATION ||
        atom->op != (condition.test >= OP_LTU ? OP_SHR : OP_SAR) || atom->operands[1].term)
        return condition;
    uint32_t by = atom->operands[1].offset & 31;
    uint32_t limit = (first ? condition.b : condition.a).offset;
    if (op_apply(atom->op, limit << by, by) != limit)
        return condition;
    return first ? (Condition){ condition.test, atom->operands[0], value_constant(limit << by) }
                 : (Condition){ condition.test, value_constant(limit << by | word_mask(by)),
                                atom->operands[0] };
}

Condition condition_normalized(Terms *terms, Knowledge *known, Condition condition)
{
    return compare_modulo(terms, known, unshifted(condition_simplified(condition)));
}

static Value compare(Terms *terms, Knowledge *known, Condition condition)
{
    if (condition.test >= OP_LTU && value_equal(condition.b, value_constant(1)))
        condition = (Condition){ condition.test == OP_LTU ? OP_EQ : OP_NE, condition.a, { 0 } };
    else if (condition.test >= OP_LTU && value_equal(condition.a, value_constant(0)))
        condition = (Condition){ condition.test == OP_LTU ? OP_NE : OP_EQ, condition.b, { 0 } };
    condition = condition_normalized(terms, known, condition);
    bool negated = condition.test & 1;
    condition.test &= ~1U;
    Operands o = { .terms = terms, .known = known, .a = condition.a, .b = condition.b };
    Value outcome = operation(&o, condition.test, knowledge_test(terms, known, condition));
    return negated ? combine(&o, value_constant(1), outcome, UINT32_MAX) : outcome;
}

/* The forms that masking with a constant can take without a new atom. */
static bool mask_linearly(const Operands *o, Value *result)
{
    uint32_t mask = o->b.offset;
    if ((mask | o->left.zeros) == UINT32_MAX) {
        *result = o->a;
    } else if (!(~mask & ~(o->left.zeros | o->left.ones))) {
        *result = value_plus(o->a, -(o->left.ones & ~mask));
    } else if (!(~mask & -mask) && (value_flags(o->a) & TERM_STACK_BASE)) {
        Value low = value_apply(o->terms, o->known, OP_AND, o->a, value_constant(~mask));
        *result = combine(o, o->a, low, UINT32_MAX);
    } else {
        return false;
    }
    return true;
}

/* A right shift of a multiple of its step only extends what remains. */
static bool shift_linearly(const Operands *o, Op op, Value *result)
{
    uint32_t amount = o->b.offset & 31;
    Linear sum = linear_of(o->a);
    if (amount == 0) {
        *result = o->a;
        return true;
    }
    if (linear_content(&sum, 0) & word_mask(amount))
        return false;
    sum.constant = op_apply(OP_SAR, sum.constant, amount);
    for (uint32_t i = 0; i < sum.count; i++)
        sum.factors[i] = op_apply(OP_SAR, sum.factors[i], amount);
    Value shifted = value_of_sum(o->terms, o->known, &sum);
    *result = op == OP_SHR
                  ? value_apply(o->terms, o->known, OP_AND, shifted,
                                value_constant(word_mask(32 - amount)))
                  : value_apply(o->terms, o->known, OP_SEXT, shifted, value_constant(32 - amount));
    return true;
}

static bool choose_extreme(const Operands *o, Op op, Value *result)
{
    Op test = op == OP_MINU || op == OP_MAXU ? OP_LTU : OP_LT;
    Range less = knowledge_test(o->terms, o->known, (Condition){ test, o->a, o->b });
    *result = less.lo == (op == OP_MIN || op == OP_MINU) ? o->a : o->b;
    return range_is_constant(less);
}

static bool rewrite(const Operands *o, Op op, Value *result)
{
    const Value zero = { 0 };
    uint32_t by = o->b.offset;
    bool constant = !o->b.term;
    Condition condition;
    if ((op == OP_AND || op == OP_OR || op == OP_XOR) && fuse(op, o->a, o->b, &condition)) {
        *result = compare(o->terms, o->known, condition);
        return true;
    }
    switch (op) {
    case OP_AND:
        *result = o->a;
        return value_equal(o->a, o->b) || (constant && mask_linearly(o, result));
    case OP_OR:
    case OP_XOR:
        if (value_equal(o->a, o->b))
            *result = op == OP_OR ? o->a : zero;
        else if ((o->left.zeros | o->right.zeros) == UINT32_MAX)
            *result = combine(o, o->a, o->b, 1);
        else if (op == OP_XOR && constant && (by | o->left.zeros) == UINT32_MAX)
            *result = combine(o, o->b, o->a, UINT32_MAX);
        else
            return false;
        return true;
    case OP_SHL:
    case OP_MUL:
        if (constant)
            *result = combine(o, zero, o->a, op == OP_MUL ? by : 1U << (by & 31));
        return constant;
    case OP_SHR:
    case OP_SAR:
        return constant && shift_linearly(o, op, result);
    case OP_SEXT: {
        uint32_t shifted = o->left.lo + (1U << (by - 1));
        *result = value_plus(o->a, -(shifted & ~word_mask(by)));
        return (uint64_t)(shifted & word_mask(by)) + o->left.span <= word_mask(by);
    }
    case OP_MIN:
    case OP_MAX:
    case OP_MINU:
    case OP_MAXU:
        return choose_extreme(o, op, result);
    default:
        return false;
    }
}

static bool commutes(Op op)
{
    return op == OP_AND || op == OP_OR || op == OP_XOR || op == OP_MUL;
}

/* A compiler drops the high bits of a mask such as ~3 where it knows the operand to be small. */
static uint32_t as_rounding(uint32_t mask, Range operand)
{
    uint32_t rounding = -word_lowest_bit(mask);
    return !(mask & 1) && mask != word_lowest_bit(mask) &&
                   (mask | operand.zeros) == (rounding | operand.zeros)
               ? rounding
               : mask;
}

static Value settled(Value value, Range range)
{
    bool keep = value_flags(value) & (TERM_PROBE | TERM_STACK_BASE);
    return range_is_constant(range) && !keep ? value_constant(range.lo) : value;
}

Value value_apply(Terms *terms, Knowledge *known, Op op, Value a, Value b)
{
    if (!a.term && !b.term)
        return value_constant(op_apply(op, a.offset, b.offset));
    Operands o = { .terms = terms, .known = known };
    if (op == OP_ADD || op == OP_SUB)
        return idiom_of_sum(terms, known, combine(&o, a, b, op == OP_ADD ? 1 : UINT32_MAX));
    if (op_is_comparison(op))
        return compare(terms, known, (Condition){ op, a, b });

    o.left = knowledge_quick_range(known, a);
    o.right = knowledge_quick_range(known, b);
    o.a = settled(a, o.left);
    o.b = settled(b, o.right);
    if (!o.a.term && !o.b.term)
        return value_constant(op_apply(op, o.a.offset, o.b.offset));
    if (commutes(op) && (!o.a.term || (o.b.term && o.b.term->id > o.a.term->id)))
        o = (Operands){ terms, known, o.b, o.a, o.right, o.left };

    if (op == OP_AND && !o.b.term)
        o.right = range_constant(o.b.offset = as_rounding(o.b.offset, o.left));
    Range range = range_apply(op, o.left, o.right);
    if (range_is_constant(range) && !is_probe(&o))
        return value_constant(range.lo);
    Value result;
    /* As a sum, an OR may no longer show a marker bit that is set in it. */
    if (rewrite(&o, op, &result) &&
        (op != OP_OR || !o.b.term || !(range.ones & ~knowledge_quick_range(known, result).ones)))
        return result;
    uint32_t kept =
        kept_bits(&(Term){ .kind = TERM_OPERATION, .op = (uint8_t)op, .operands = { o.a, o.b } });
    if (kept)
        o.a = untruncated(terms, o.a, kept);
    if (!o.a.term && !o.b.term)
        return value_constant(op_apply(op, o.a.offset, o.b.offset));
    return idiom_of_operation(terms, known, op, o.a, o.b, &result) ? result
                                                                   : operation(&o, op, range);
}

Value value_extend(Terms *terms, Knowledge *known, Value value, uint32_t bytes, bool is_signed)
{
    if (bytes == 4)
        return value;
    return is_signed
               ? value_apply(terms, known, OP_SEXT, value, value_constant(8 * bytes))
               : value_apply(terms, known, OP_AND, value, value_constant(word_mask(8 * bytes)));
}
