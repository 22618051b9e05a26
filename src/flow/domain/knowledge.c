#include "flow/domain/knowledge.h"

#include <string.h>

/* How many operations a query looks through. */
enum { FULL_DEPTH = 2, QUICK_DEPTH = 1 };
/* How many recorded sums it tries that would bring in another atom. */
enum { MAX_DETOURS = 4 };

static Range sum_range(const Knowledge *known, const Linear *sum, int depth);
static Range atom_range(const Knowledge *known, const Term *atom, int depth);

const Known *knowledge_find(const Knowledge *known, const Term *term)
{
    if (term->support & known->support)
        for (uint32_t i = known->count; i-- > 0;)
            if (known->items[i].term == term)
                return &known->items[i];
    return NULL;
}

static Range value_range(const Knowledge *known, Value value, int depth)
{
    const Term *term = value.term;
    if (!term)
        return range_constant(value.offset);
    if (!(term->support & known->support) &&
        !(term->kind == TERM_SUM && (term->flags & TERM_ROUNDED)))
        return range_offset(term->range, value.offset);
    if (term->kind != TERM_SUM && depth < FULL_DEPTH)
        return range_offset(atom_range(known, term, depth), value.offset);
    Linear sum = linear_of(value);
    return sum_range(known, &sum, depth);
}

static bool is_masked(const Term *term)
{
    return term->kind == TERM_OPERATION && term->op == OP_AND && !term->operands[1].term;
}

/* Under a wider mask a word is no less than under a narrower one. */
static void compare_masks(const Knowledge *known, const Term *atom, Range *range)
{
    uint32_t mask = atom->operands[1].offset;
    for (const Known *item = known->items; item < known->items + known->count; item++) {
        const Term *other = item->term;
        if (other == atom || !is_masked(other) ||
            !value_equal(other->operands[0], atom->operands[0]))
            continue;
        if (!(other->operands[1].offset & ~mask))
            range_meet(range, range_between(range_umin(item->range), UINT32_MAX));
        else if (!(mask & ~other->operands[1].offset))
            range_meet(range, range_apply(OP_AND, item->range, range_constant(mask)));
    }
}

static Range atom_range(const Knowledge *known, const Term *atom, int depth)
{
    if (!(atom->support & known->support))
        return atom->range;
    const Known *item = knowledge_find(known, atom);
    Range range = item ? item->range : atom->range;
    if (depth > 0 && atom->kind == TERM_OPERATION && !range_is_constant(range))
        range_meet(&range, range_apply(atom->op, value_range(known, atom->operands[0], depth - 1),
                                       value_range(known, atom->operands[1], depth - 1)));
    if (depth > 0 && is_masked(atom) && !range_is_constant(range))
        compare_masks(known, atom, &range);
    return range;
}

static Range atomwise_range(const Knowledge *known, const Linear *sum, int depth)
{
    Range range = range_constant(sum->constant);
    for (uint32_t i = 0; i < sum->count; i++) {
        Range part = range_scale(atom_range(known, sum->atoms[i], depth), sum->factors[i]);
        range = i == 0 ? range_offset(part, sum->constant) : range_add(range, part);
    }
    return range;
}

/* Writes `sum` as a multiple of `part`, which lies in `range`, plus a rest without `pivot`. */
static void eliminate(const Knowledge *known, const Linear *sum, const Linear *part, Range range,
                      const Term *pivot, int depth, Range *result)
{
    uint32_t wanted = linear_factor_of(sum, pivot);
    uint32_t unit = linear_factor_of(part, pivot);
    if (wanted == 0 || op_apply(OP_REM, wanted, unit) != 0)
        return;
    uint32_t multiple = op_apply(OP_DIV, wanted, unit);
    Linear rest = *sum;
    if (!linear_add(&rest, part, -multiple) || rest.count > sum->count + 1)
        return;
    bool go_on = depth == FULL_DEPTH && rest.count > 0 && rest.count <= sum->count;
    Range rest_range = go_on ? sum_range(known, &rest, 0) : atomwise_range(known, &rest, 0);
    range_meet(result, range_add(range_scale(range, multiple), rest_range));
}

/* The newest atom of a recorded sum that the query has too, and how many it lacks. */
static const Term *find_pivot(const Linear *sum, const Term *recorded, uint32_t *strangers)
{
    const Term *pivot = NULL;
    *strangers = 0;
    for (uint32_t a = 0; a < recorded->count; a++) {
        if (linear_factor_of(sum, recorded->atoms[a]) != 0)
            pivot = recorded->atoms[a];
        else
            ++*strangers;
    }
    return pivot;
}

static bool shares_atom(const Linear *sum, const Term *term)
{
    uint32_t strangers = 0;
    return term->kind == TERM_SUM ? find_pivot(sum, term, &strangers) != NULL
                                  : linear_factor_of(sum, term) != 0;
}

static bool is_beside_its_operand(const Linear *sum, const Term *atom)
{
    return sum->count > 1 && (atom->flags & TERM_ROUNDED) &&
           shares_atom(sum, atom->operands[0].term);
}

/* An operand exceeds its rounded form only by the bits that were dropped. */
static void undo_rounding(const Knowledge *known, const Linear *sum, Term *atom, int depth,
                          Range *result)
{
    uint32_t by = atom->operands[1].offset;
    Linear dropped = linear_of(atom->operands[0]);
    Linear rounded = linear_of((Value){ atom, 0 });
    linear_add(&dropped, &rounded, atom->op == OP_AND ? UINT32_MAX : -(1U << by));
    Range lost = range_between(0, atom->op == OP_AND ? ~by : word_mask(by));
    for (uint32_t i = 0; i < dropped.count; i++)
        eliminate(known, sum, &dropped, lost, dropped.atoms[i], depth, result);

    /* Half of a sum is compared with its parts by doubling all of them, if that cannot wrap. */
    if (atom->op != OP_AND && by == 1 && linear_factor_of(sum, atom) % 2 != 0 &&
        range_smin(*result) > INT32_MIN / 2 && range_smax(*result) < INT32_MAX / 2) {
        Linear doubled = *sum;
        linear_scale(&doubled, 2);
        Range twice = range_scale(*result, 2);
        eliminate(known, &doubled, &dropped, lost, atom, depth, &twice);
        range_meet(result, range_apply(OP_SAR, twice, range_constant(1)));
    }
}

/* The value in terms of the atom that stands for it in `sum`, if there is one. */
static Value as_named_in(const Linear *sum, Value value)
{
    for (uint32_t i = 0; i < sum->count; i++) {
        Term *atom = sum->atoms[i];
        if (atom->kind == TERM_OPERATION && atom->op == OP_ADD &&
            atom->operands[0].term == value.term)
            return (Value){ atom, value.offset };
    }
    return value;
}

/* The lower of two values is one of them, and lies below the other by no more than their distance.
 * The higher lies above. */
static void undo_clamp(const Knowledge *known, const Linear *sum, Term *atom, int depth,
                       Range *result)
{
    bool is_signed = atom->op == OP_MIN || atom->op == OP_MAX;
    bool is_lower = atom->op == OP_MIN || atom->op == OP_MINU;
    Value clamped = { atom, 0 };
    const Value operands[2] = { as_named_in(sum, atom->operands[0]),
                                as_named_in(sum, atom->operands[1]) };
    Range cases[2] = { range_any(), range_any() };
    bool related = false;
    for (int i = 0; i < 2; i++) {
        Value operand = operands[i];
        if (!operand.term || !shares_atom(sum, operand.term))
            continue;
        Range own = atom_range(known, atom, 0);
        Range other = value_range(known, operand, 0);
        Range high = is_lower ? other : own;
        Range low = is_lower ? own : other;
        int64_t widest = is_signed ? (int64_t)range_smax(high) - range_smin(low)
                                   : (int64_t)range_umax(high) - range_umin(low);
        Linear gap =
            is_lower ? linear_difference(operand, clamped) : linear_difference(clamped, operand);
        eliminate(known, sum, &gap, range_between(0, (uint32_t)MAX(widest, 0)), atom, depth,
                  result);
        related = true;
    }
    for (int i = 0; related && i < 2; i++) {
        Linear gap = linear_difference(clamped, operands[i]);
        eliminate(known, sum, &gap, range_constant(0), atom, depth, &cases[i]);
    }
    if (related)
        range_meet(result, range_join(cases[0], cases[1]));
}

static bool is_clamp(const Term *atom)
{
    return atom->kind == TERM_OPERATION &&
           (atom->op == OP_MIN || atom->op == OP_MAX || atom->op == OP_MINU || atom->op == OP_MAXU);
}

static Range sum_range(const Knowledge *known, const Linear *sum, int depth)
{
    Range range = atomwise_range(known, sum, depth);
    uint64_t support = 0;
    for (uint32_t i = 0; i < sum->count; i++) {
        support |= sum->atoms[i]->support;
        if (depth == FULL_DEPTH && is_beside_its_operand(sum, sum->atoms[i]))
            undo_rounding(known, sum, sum->atoms[i], depth, &range);
        else if ((depth == FULL_DEPTH ? sum->count > 1 : sum->count == 2) &&
                 is_clamp(sum->atoms[i]))
            undo_clamp(known, sum, sum->atoms[i], depth, &range);
    }
    int detours = depth == FULL_DEPTH ? MAX_DETOURS : 0;
    for (uint32_t i = known->count; (support & known->support) && i-- > 0 && range.span > 0;) {
        const Known *item = &known->items[i];
        uint32_t strangers = 0;
        const Term *pivot = item->term->kind == TERM_SUM && (item->term->support & support)
                                ? find_pivot(sum, item->term, &strangers)
                                : NULL;
        /* A lone atom was narrowed when the sum was recorded, so little is left to gain. */
        bool promising = sum->count > 1 || item->pinned || range_is_constant(item->range);
        if (!pivot || (strangers > 0 && (strangers > 1 || !promising || detours-- <= 0)))
            continue;
        Linear part = linear_of((Value){ item->term, 0 });
        eliminate(known, sum, &part, item->range, pivot, depth, &range);
    }
    return range;
}

Range knowledge_range(const Knowledge *known, Value value)
{
    return value_range(known, value, FULL_DEPTH);
}

Range knowledge_quick_range(const Knowledge *known, Value value)
{
    return value_range(known, value, QUICK_DEPTH);
}

Range knowledge_sum_range(const Knowledge *known, const Linear *sum)
{
    return sum_range(known, sum, FULL_DEPTH);
}

void knowledge_copy(Knowledge *to, const Knowledge *from)
{
    to->support = from->support;
    to->count = from->count;
    memcpy(to->items, from->items, from->count * sizeof(Known));
}

static uint64_t own_support(const Term *term)
{
    if (term->kind != TERM_SUM)
        return (uint64_t)1 << (term->id % 64);
    uint64_t support = 0;
    for (uint32_t i = 0; i < term->count; i++)
        support |= own_support(term->atoms[i]);
    return support;
}

void knowledge_forget(Knowledge *known, uint32_t index)
{
    known->count--;
    memmove(&known->items[index], &known->items[index + 1], (known->count - index) * sizeof(Known));
    known->support = 0;
    for (uint32_t i = 0; i < known->count; i++)
        known->support |= own_support(known->items[i].term);
}

void knowledge_record(Knowledge *known, Term *term, Range range, bool pinned)
{
    const Known *earlier = knowledge_find(known, term);
    if (earlier) {
        known->items[earlier - known->items] = (Known){ term, range, pinned || earlier->pinned };
        return;
    }
    if (known->count == KNOWLEDGE_CAPACITY) {
        uint32_t victim = 0;
        while (victim < known->count && known->items[victim].pinned)
            victim++;
        knowledge_forget(known, victim % KNOWLEDGE_CAPACITY);
    }
    known->items[known->count++] = (Known){ term, range, pinned };
    known->support |= own_support(term);
}

/* An operation's range was worked out on one path, and may be false on a path that never met it. */
static bool means_the_same_on_any_path(const Term *term)
{
    if (term->kind != TERM_SUM)
        return term->kind == TERM_INPUT || term->kind == TERM_JOIN;
    for (uint32_t i = 0; i < term->count; i++)
        if (!means_the_same_on_any_path(term->atoms[i]))
            return false;
    return true;
}

static bool mentions(const Knowledge *known, const Term *atom)
{
    for (uint32_t i = known->count; i-- > 0;) {
        Linear recorded = linear_of((Value){ known->items[i].term, 0 });
        if (linear_factor_of(&recorded, atom) != 0)
            return true;
    }
    return false;
}

bool knowledge_admits(const Knowledge *known, Value value)
{
    Linear sum = linear_of(value);
    for (uint32_t i = 0; i < sum.count; i++)
        if (!means_the_same_on_any_path(sum.atoms[i]) && !mentions(known, sum.atoms[i]))
            return false;
    return true;
}

static void keep_if_shared(Knowledge *joined, const Known *item, const Knowledge *other)
{
    const Known *twin = knowledge_find(other, item->term);
    if (!twin && !means_the_same_on_any_path(item->term))
        return;
    Range range = twin ? twin->range : knowledge_quick_range(other, (Value){ item->term, 0 });
    if (!range_equal(range, item->range))
        range = range_join(range, item->range);
    if (!range_includes(range, item->term->range))
        knowledge_record(joined, item->term, range, item->pinned);
}

void knowledge_join(Knowledge *joined, const Knowledge *a, const Knowledge *b)
{
    joined->count = 0;
    joined->support = 0;
    for (uint32_t i = 0; i < a->count; i++)
        keep_if_shared(joined, &a->items[i], b);
    for (uint32_t i = 0; i < b->count; i++)
        if (!knowledge_find(a, b->items[i].term))
            keep_if_shared(joined, &b->items[i], a);
}
