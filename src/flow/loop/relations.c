/* Guesses linear relations between a loop's ranged variables, by Gaussian elimination on how far
 * each has moved at the back edges of a probe. */
#include "flow/loop/invariant.h"

enum { MAX_SAMPLES = 6, MAX_ROWS = 16 };

typedef struct {
    guint variable;
    uint64_t complexity;
    Linear moved[MAX_SAMPLES];
} Row;

/* What decides which row can cancel another: the newest atom of the first sample that has one, or
 * else the first constant that differs between samples. */
typedef struct {
    guint sample;
    const Term *atom;
    uint32_t factor; /* 0 if it moved by the same constant everywhere */
} Pivot;

static Pivot pivot_of(const Row *row, guint samples)
{
    for (guint s = 0; s < samples; s++) {
        const Linear *moved = &row->moved[s];
        if (moved->count > 0)
            return (Pivot){ s, moved->atoms[moved->count - 1], moved->factors[moved->count - 1] };
    }
    for (guint s = 1; s < samples; s++)
        if (row->moved[s].constant != row->moved[0].constant)
            return (Pivot){ s, NULL, row->moved[s].constant - row->moved[0].constant };
    return (Pivot){ 0 };
}

static bool is_probe(const Term *atom)
{
    return atom->kind == TERM_INPUT && (atom->flags & TERM_PROBE);
}

static bool read_row(const Invariant *invariant, const States *back, guint samples, Row *row)
{
    const Variable *variable = invariant_variable(invariant, row->variable);
    for (guint s = 0; s < samples; s++) {
        Value value;
        if (variable->kind != VARIABLE_RANGED ||
            !variable_value(variable, states_at(back, s), &value))
            return false;
        Linear *moved = &row->moved[s];
        *moved = linear_difference(value, variable->start);
        for (uint32_t i = moved->count; i-- > 0;)
            if (is_probe(moved->atoms[i]))
                linear_remove(moved, i);
        Linear whole = linear_of(value);
        for (uint32_t i = 0; i < whole.count; i++)
            row->complexity += (uint64_t)!is_probe(whole.atoms[i]) << 32;
    }
    row->complexity += word_magnitude(pivot_of(row, samples).factor);
    return true;
}

static gint compare_rows(gconstpointer left, gconstpointer right)
{
    const Row *a = left;
    const Row *b = right;
    return (a->complexity > b->complexity) - (a->complexity < b->complexity);
}

static const Row *find_canceller(const GArray *basis, Pivot wanted, guint samples, uint32_t *factor)
{
    for (guint b = 0; b < basis->len; b++) {
        const Row *row = &g_array_index(basis, Row, b);
        Pivot pivot = pivot_of(row, samples);
        if (pivot.factor != 0 && pivot.sample == wanted.sample && pivot.atom == wanted.atom &&
            op_apply(OP_REM, wanted.factor, pivot.factor) == 0) {
            *factor = op_apply(OP_DIV, wanted.factor, pivot.factor);
            return row;
        }
    }
    return NULL;
}

static bool reduce(Row rest, const GArray *basis, guint samples, Relation *relation)
{
    *relation = (Relation){ 0 };
    for (Pivot pivot = pivot_of(&rest, samples); pivot.factor != 0;
         pivot = pivot_of(&rest, samples)) {
        uint32_t factor = 0;
        const Row *source = find_canceller(basis, pivot, samples, &factor);
        if (!source || relation->count == RELATION_MAX_VARIABLES)
            return false;
        for (guint s = 0; s < samples; s++)
            if (!linear_add(&rest.moved[s], &source->moved[s], -factor))
                return false;
        relation->variables[relation->count] = source->variable;
        relation->factors[relation->count++] = factor;
    }
    relation->step = rest.moved[0].constant;
    return relation->count > 0;
}

void invariant_relate(Invariant *invariant, const States *back)
{
    guint samples = MIN(back->len, MAX_SAMPLES);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_autoptr(GArray) basis = g_array_new(FALSE, FALSE, sizeof(Row));
    for (guint i = 0; i < invariant->variables->len && rows->len < MAX_ROWS; i++) {
        Row row = { .variable = i };
        if (read_row(invariant, back, samples, &row))
            g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows);
    for (guint r = 0; r < rows->len; r++) {
        const Row *row = &g_array_index(rows, Row, r);
        Variable *variable = invariant_variable(invariant, row->variable);
        if (reduce(*row, basis, samples, &variable->relation))
            variable->kind = VARIABLE_DERIVED;
        else
            g_array_append_val(basis, *row);
    }
}
