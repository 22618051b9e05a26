#include "flow/domain/term.h"

struct Terms {
    Arena *arena;
    const Image *image;
    GHashTable *interned;
    uint32_t clock;
};

static guint mix(guint hash, const Term *term, uint32_t word)
{
    return ((hash ^ (term ? term->id : 0)) * 0x9e3779b1U + word) * 0x85ebca6bU;
}

static guint hash_term(gconstpointer key)
{
    const Term *term = key;
    guint hash = term->op;
    if (term->kind == TERM_SUM)
        for (uint32_t i = 0; i < term->count; i++)
            hash = mix(hash, term->atoms[i], term->factors[i]);
    else
        for (uint32_t i = 0; i < 2; i++)
            hash = mix(hash, term->operands[i].term, term->operands[i].offset);
    return hash ^ hash >> 15;
}

static gboolean same_meaning(gconstpointer left, gconstpointer right)
{
    const Term *a = left;
    const Term *b = right;
    if (a->kind != b->kind || a->op != b->op || a->count != b->count)
        return FALSE;
    if (a->kind != TERM_SUM)
        return value_equal(a->operands[0], b->operands[0]) &&
               value_equal(a->operands[1], b->operands[1]);
    for (uint32_t i = 0; i < a->count; i++)
        if (a->atoms[i] != b->atoms[i] || a->factors[i] != b->factors[i])
            return FALSE;
    return TRUE;
}

Terms *terms_new(Arena *arena, const Image *image)
{
    Terms *terms = ARENA_NEW(arena, Terms, 1);
    terms->arena = arena;
    terms->image = image;
    terms->interned = arena_adopt(arena, g_hash_table_new(hash_term, same_meaning),
                                  (GDestroyNotify)g_hash_table_unref);
    terms->clock = 1;
    return terms;
}

const Image *terms_image(const Terms *terms)
{
    return terms->image;
}

Arena *terms_arena(const Terms *terms)
{
    return terms->arena;
}

uint32_t terms_clock(const Terms *terms)
{
    return terms->clock;
}

static Term *new_atom(Terms *terms, TermKind kind, Range range, uint8_t flags)
{
    Term *atom = ARENA_NEW(terms->arena, Term, 1);
    atom->id = terms->clock++;
    atom->kind = (uint8_t)kind;
    atom->flags = flags;
    atom->range = range;
    atom->support = (uint64_t)1 << (atom->id % 64);
    return atom;
}

Value term_input(Terms *terms, Range range, uint8_t flags)
{
    return (Value){ new_atom(terms, TERM_INPUT, range, flags), 0 };
}

Term *term_find(const Terms *terms, TermKind kind, Op op, Value a, Value b)
{
    Term key = { .kind = (uint8_t)kind, .op = (uint8_t)op, .operands = { a, b } };
    return g_hash_table_lookup(terms->interned, &key);
}

Term *term_define(Terms *terms, TermKind kind, Op op, Value a, Value b, Range range, uint8_t flags)
{
    Term *atom = new_atom(terms, kind, range, flags);
    atom->op = (uint8_t)op;
    atom->operands[0] = a;
    atom->operands[1] = b;
    if (kind == TERM_OPERATION)
        atom->support |= (a.term ? a.term->support : 0) | (b.term ? b.term->support : 0);
    if (kind != TERM_JOIN)
        g_hash_table_add(terms->interned, atom);
    return atom;
}

Linear linear_of(Value value)
{
    Linear sum; /* This is hot, so what lies beyond `count` stays unset. */
    sum.constant = value.offset;
    sum.count = value.term != NULL;
    sum.atoms[0] = value.term;
    sum.factors[0] = 1;
    if (value.term && value.term->kind == TERM_SUM) {
        sum.count = value.term->count;
        memcpy(sum.atoms, value.term->atoms, sizeof value.term->atoms);
        memcpy(sum.factors, value.term->factors, sizeof value.term->factors);
    }
    return sum;
}

bool linear_add(Linear *sum, const Linear *other, uint32_t factor)
{
    Term *atoms[G_N_ELEMENTS(sum->atoms)];
    uint32_t factors[G_N_ELEMENTS(sum->atoms)];
    uint32_t count = 0;
    for (uint32_t i = 0, j = 0; i < sum->count || j < other->count;) {
        uint32_t mine = i < sum->count ? sum->atoms[i]->id : UINT32_MAX;
        uint32_t theirs = j < other->count ? other->atoms[j]->id : UINT32_MAX;
        Term *atom = mine <= theirs ? sum->atoms[i] : other->atoms[j];
        uint32_t total = mine <= theirs ? sum->factors[i++] : 0;
        if (theirs <= mine)
            total += factor * other->factors[j++];
        if (total == 0)
            continue;
        if (count == G_N_ELEMENTS(atoms))
            return false;
        atoms[count] = atom;
        factors[count++] = total;
    }
    sum->constant += factor * other->constant;
    sum->count = count;
    for (uint32_t i = 0; i < count; i++) {
        sum->atoms[i] = atoms[i];
        sum->factors[i] = factors[i];
    }
    return true;
}

void linear_scale(Linear *sum, uint32_t factor)
{
    Linear scaled = { 0 };
    linear_add(&scaled, sum, factor);
    *sum = scaled;
}

Linear linear_difference(Value a, Value b)
{
    if (!b.term)
        return linear_of(value_plus(a, -b.offset));
    Linear difference = linear_of(a);
    Linear other = linear_of(b);
    linear_add(&difference, &other, UINT32_MAX);
    return difference;
}

bool linear_equal(const Linear *a, const Linear *b)
{
    if (a->count != b->count || a->constant != b->constant)
        return false;
    for (uint32_t i = 0; i < a->count; i++)
        if (a->atoms[i] != b->atoms[i] || a->factors[i] != b->factors[i])
            return false;
    return true;
}

uint32_t linear_factor_of(const Linear *sum, const Term *atom)
{
    for (uint32_t i = 0; i < sum->count; i++)
        if (sum->atoms[i] == atom)
            return sum->factors[i];
    return 0;
}

void linear_remove(Linear *sum, uint32_t index)
{
    sum->count--;
    for (uint32_t i = index; i < sum->count; i++) {
        sum->atoms[i] = sum->atoms[i + 1];
        sum->factors[i] = sum->factors[i + 1];
    }
}

uint32_t linear_content(const Linear *sum, uint32_t seed)
{
    uint32_t content = word_magnitude(seed);
    for (uint32_t i = 0; i < sum->count; i++)
        content = word_gcd(content, word_magnitude(sum->factors[i]));
    return content;
}

void linear_divide(Linear *sum, uint32_t divisor)
{
    sum->constant = op_apply(OP_DIV, sum->constant, divisor);
    for (uint32_t i = 0; i < sum->count; i++)
        sum->factors[i] = op_apply(OP_DIV, sum->factors[i], divisor);
}

bool linear_intern(Terms *terms, const Linear *sum, Value *value)
{
    if (sum->count > TERM_MAX_ATOMS)
        return false;
    if (sum->count == 0 || (sum->count == 1 && sum->factors[0] == 1)) {
        *value = (Value){ sum->count ? sum->atoms[0] : NULL, sum->constant };
        return true;
    }
    Term key = { .kind = TERM_SUM, .count = (uint8_t)sum->count, .range = range_constant(0) };
    for (uint32_t i = 0; i < sum->count; i++) {
        key.atoms[i] = sum->atoms[i];
        key.factors[i] = sum->factors[i];
    }
    Term *term = g_hash_table_lookup(terms->interned, &key);
    if (!term) {
        term = ARENA_COPY(terms->arena, Term, &key, 1);
        term->id = terms->clock++;
        for (uint32_t i = 0; i < sum->count; i++) {
            const Term *atom = sum->atoms[i];
            term->range = range_add(term->range, range_scale(atom->range, sum->factors[i]));
            term->flags |= atom->flags & (uint8_t) ~(TERM_WATCHED | TERM_TRACED);
            term->support |= atom->support;
        }
        g_hash_table_add(terms->interned, term);
    }
    *value = (Value){ term, sum->constant };
    return true;
}
