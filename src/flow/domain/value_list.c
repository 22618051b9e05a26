#include <string.h>

#include "flow/domain/value.h"

enum { MAX_DEPTH = 4 };

static GArray *words_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static gint compare_words(gconstpointer left, gconstpointer right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

void words_normalize(GArray *words)
{
    g_array_sort(words, compare_words);
    uint32_t *items = (uint32_t *)words->data;
    guint kept = 0;
    for (guint i = 0; i < words->len; i++)
        if (kept == 0 || items[i] != items[kept - 1])
            items[kept++] = items[i];
    g_array_set_size(words, kept);
}

const WordSet *word_set_new(Arena *arena, const GArray *words)
{
    WordSet *set = arena_alloc(arena, 1, sizeof(WordSet) + words->len * sizeof(uint32_t));
    set->count = words->len;
    for (guint i = 0; i < words->len; i++)
        set->words[i] = g_array_index(words, uint32_t, i);
    return set;
}

static void add_within(GArray *words, uint32_t word, Range range)
{
    if (range_contains(range, word))
        g_array_append_val(words, word);
}

static bool list_range(Range range, uint32_t limit, GArray *words)
{
    uint32_t steps = range.span ? range.span / range.stride : 0;
    if (range_count(range) > limit || steps / 16 > limit)
        return false;
    for (uint32_t i = 0; i <= steps; i++)
        add_within(words, range.lo + i * range.stride, range);
    return true;
}

static bool list_pairs(Op op, const GArray *a, const GArray *b, uint32_t limit, Range range,
                       GArray *words)
{
    if ((uint64_t)a->len * b->len > limit)
        return false;
    for (guint i = 0; i < a->len; i++)
        for (guint j = 0; j < b->len; j++)
            add_within(words,
                       op_apply(op, g_array_index(a, uint32_t, i), g_array_index(b, uint32_t, j)),
                       range);
    return true;
}

static bool list_value(const Knowledge *known, Value value, uint32_t limit, int depth,
                       GArray *words);

static bool list_operation(const Knowledge *known, const Term *atom, uint32_t limit, int depth,
                           Range range, GArray *words)
{
    g_autoptr(GArray) a = words_new();
    g_autoptr(GArray) b = words_new();
    return list_value(known, atom->operands[0], limit, depth, a) &&
           list_value(known, atom->operands[1], limit, depth, b) &&
           list_pairs(atom->op, a, b, limit, range, words);
}

static bool list_sum(const Knowledge *known, Value value, uint32_t limit, int depth, Range range,
                     GArray *words)
{
    Linear sum = linear_of(value);
    g_autoptr(GArray) partial = words_new();
    g_array_append_val(partial, sum.constant);
    for (uint32_t i = 0; i < sum.count; i++) {
        g_autoptr(GArray) part = words_new();
        if (!list_value(known, (Value){ sum.atoms[i], 0 }, limit, depth, part))
            return false;
        for (guint w = 0; w < part->len; w++)
            g_array_index(part, uint32_t, w) *= sum.factors[i];
        g_array_set_size(words, 0);
        if (!list_pairs(OP_ADD, partial, part, limit, i + 1 < sum.count ? range_any() : range,
                        words))
            return false;
        g_array_set_size(partial, 0);
        g_array_append_vals(partial, words->data, words->len);
    }
    return true;
}

static bool list_structure(const Knowledge *known, Value value, uint32_t limit, int depth,
                           Range range, GArray *words)
{
    const Term *term = value.term;
    if (!term || !(term->flags & TERM_LISTED) || depth >= MAX_DEPTH)
        return false;
    if (term->kind == TERM_SUM || value.offset != 0)
        return list_sum(known, value, limit, depth, range, words);
    if (term->kind == TERM_OPERATION)
        return list_operation(known, term, limit, depth + 1, range, words);
    if (!term->choices || term->choices->count > limit)
        return false;
    for (uint32_t i = 0; i < term->choices->count; i++)
        add_within(words, term->choices->words[i], range);
    return true;
}

static bool list_value(const Knowledge *known, Value value, uint32_t limit, int depth,
                       GArray *words)
{
    Range range = knowledge_range(known, value);
    if (!list_structure(known, value, limit, depth, range, words)) {
        g_array_set_size(words, 0);
        if (!list_range(range, limit, words))
            return false;
    }
    words_normalize(words);
    return true;
}

bool value_list(const Knowledge *known, Value value, uint32_t limit, GArray *words)
{
    g_array_set_size(words, 0);
    return list_value(known, value, limit, 0, words);
}
