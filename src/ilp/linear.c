/* Gaussian elimination without fractions. It pivots on the shortest equation, and in that on the
 * unknown that the fewest others hold, which on a flow's basis makes almost no fill. */
#include "ilp/linear.h"

#define NONE UINT32_MAX

typedef struct {
    uint32_t unknown;
    mpz_t factor;
} Entry;

typedef struct {
    Entry *entries;
    uint32_t count;
    uint32_t pivot; /* the unknown that it settles, or NONE so far */
    mpz_t sum;
} Equation;

/* A cell of a list of equations. Lists are only added to, so a cell may be out of date. */
typedef struct Link {
    uint32_t equation;
    struct Link *next;
} Link;

enum { LENGTH_CLASSES = 32 };

typedef struct {
    Arena *arena;
    Equation *equations;
    Link **holders; /* by unknown */
    uint32_t *holder_counts;
    Link *by_length[LENGTH_CLASSES];
    mpz_t scale, multiple;
} System;

typedef struct {
    mpq_t *items;
    size_t count;
} Values;

static void clear_values(void *object)
{
    Values *values = object;
    for (size_t i = 0; i < values->count; i++)
        mpq_clear(values->items[i]);
}

mpq_t *linear_new_values(Arena *arena, size_t count)
{
    Values *values = ARENA_NEW(arena, Values, 1);
    *values = (Values){ ARENA_NEW(arena, mpq_t, count), count };
    for (size_t i = 0; i < count; i++)
        mpq_init(values->items[i]);
    arena_adopt(arena, values, clear_values);
    return values->items;
}

static void push(System *system, Link **list, uint32_t equation)
{
    Link *link = ARENA_NEW(system->arena, Link, 1);
    *link = (Link){ equation, *list };
    *list = link;
}

static void add_holder(System *system, uint32_t unknown, uint32_t equation)
{
    push(system, &system->holders[unknown], equation);
    system->holder_counts[unknown]++;
}

static uint32_t length_class(const Equation *equation)
{
    return MIN(equation->count, LENGTH_CLASSES - 1);
}

static uint32_t take_shortest(System *system)
{
    for (uint32_t length = 0; length < LENGTH_CLASSES; length++)
        while (system->by_length[length]) {
            uint32_t index = system->by_length[length]->equation;
            system->by_length[length] = system->by_length[length]->next;
            const Equation *equation = &system->equations[index];
            if (equation->pivot == NONE && length_class(equation) == length)
                return index;
        }
    return NONE;
}

static Entry *find(const Equation *equation, uint32_t unknown)
{
    for (uint32_t i = 0; i < equation->count; i++)
        if (equation->entries[i].unknown == unknown)
            return &equation->entries[i];
    return NULL;
}

static void divide_out_common_factor(System *system, Equation *equation)
{
    mpz_abs(system->scale, equation->sum);
    for (uint32_t i = 0; i < equation->count; i++)
        mpz_gcd(system->scale, system->scale, equation->entries[i].factor);
    if (mpz_cmp_ui(system->scale, 1) <= 0)
        return;
    mpz_divexact(equation->sum, equation->sum, system->scale);
    for (uint32_t i = 0; i < equation->count; i++)
        mpz_divexact(equation->entries[i].factor, equation->entries[i].factor, system->scale);
}

/* Equation `index` -= multiple * source. */
static void subtract(System *system, uint32_t index, const Equation *source)
{
    Equation *target = &system->equations[index];
    Entry *merged = g_new(Entry, target->count + source->count);
    uint32_t count = 0;
    for (uint32_t t = 0, s = 0; t < target->count || s < source->count;) {
        uint32_t own = t < target->count ? target->entries[t].unknown : NONE;
        uint32_t other = s < source->count ? source->entries[s].unknown : NONE;
        Entry *entry = &merged[count++];
        if (own <= other) {
            *entry = target->entries[t++];
        } else {
            entry->unknown = other;
            mpz_init(entry->factor);
            add_holder(system, other, index);
        }
        if (other <= own)
            mpz_submul(entry->factor, system->multiple, source->entries[s++].factor);
        if (mpz_sgn(entry->factor) == 0) {
            system->holder_counts[entry->unknown]--;
            mpz_clear(entry->factor);
            count--;
        }
    }
    mpz_submul(target->sum, system->multiple, source->sum);
    g_free(target->entries);
    target->entries = merged;
    target->count = count;
}

static void eliminate(System *system, uint32_t index, const Equation *source, const Entry *pivot)
{
    Equation *target = &system->equations[index];
    const Entry *held = target->pivot == NONE ? find(target, pivot->unknown) : NULL;
    if (!held)
        return;
    if (mpz_divisible_p(held->factor, pivot->factor)) {
        mpz_divexact(system->multiple, held->factor, pivot->factor);
        subtract(system, index, source);
    } else {
        mpz_set(system->multiple, held->factor);
        mpz_mul(target->sum, target->sum, pivot->factor);
        for (uint32_t i = 0; i < target->count; i++)
            mpz_mul(target->entries[i].factor, target->entries[i].factor, pivot->factor);
        subtract(system, index, source);
        divide_out_common_factor(system, target);
    }
    push(system, &system->by_length[length_class(target)], index);
}

static void pivot_on(System *system, Equation *equation)
{
    const Entry *pivot = &equation->entries[0];
    for (uint32_t i = 0; i < equation->count; i++) {
        const Entry *entry = &equation->entries[i];
        if (--system->holder_counts[entry->unknown] < system->holder_counts[pivot->unknown])
            pivot = entry;
    }
    equation->pivot = pivot->unknown;
    for (const Link *link = system->holders[pivot->unknown]; link; link = link->next)
        eliminate(system, link->equation, equation, pivot);
}

static void substitute(const Equation *equation, mpq_t *values, mpq_t product)
{
    mpq_ptr value = values[equation->pivot];
    mpq_set_z(value, equation->sum);
    for (uint32_t i = 0; i < equation->count; i++) {
        const Entry *entry = &equation->entries[i];
        if (entry->unknown == equation->pivot)
            continue;
        mpq_set_z(product, entry->factor);
        mpq_mul(product, product, values[entry->unknown]);
        mpq_sub(value, value, product);
    }
    mpq_set_z(product, find(equation, equation->pivot)->factor);
    mpq_div(value, value, product);
}

static void load(System *system, uint32_t index, const LinearEquation *given)
{
    Equation *equation = &system->equations[index];
    *equation = (Equation){ .entries = g_new(Entry, given->term_count),
                            .count = given->term_count,
                            .pivot = NONE };
    mpz_init_set_si(equation->sum, given->sum);
    for (uint32_t i = 0; i < given->term_count; i++) {
        equation->entries[i].unknown = given->terms[i].unknown;
        mpz_init_set_si(equation->entries[i].factor, given->terms[i].factor);
        add_holder(system, given->terms[i].unknown, index);
    }
    push(system, &system->by_length[length_class(equation)], index);
}

static void release(Equation *equation)
{
    for (uint32_t i = 0; i < equation->count; i++)
        mpz_clear(equation->entries[i].factor);
    mpz_clear(equation->sum);
    g_free(equation->entries);
}

bool linear_solve(const LinearEquation *equations, size_t equation_count, mpq_t *values,
                  size_t unknown_count)
{
    g_autoptr(Arena) arena = arena_new();
    System system = { .arena = arena,
                      .equations = ARENA_NEW(arena, Equation, equation_count),
                      .holders = ARENA_NEW(arena, Link *, unknown_count),
                      .holder_counts = ARENA_NEW(arena, uint32_t, unknown_count) };
    mpz_inits(system.scale, system.multiple, NULL);
    for (uint32_t i = 0; i < equation_count; i++)
        load(&system, i, &equations[i]);

    uint32_t *order = ARENA_NEW(arena, uint32_t, equation_count);
    size_t settled = 0;
    for (; settled < equation_count; settled++) {
        order[settled] = take_shortest(&system);
        if (system.equations[order[settled]].count == 0)
            break;
        pivot_on(&system, &system.equations[order[settled]]);
    }
    mpq_t *product = linear_new_values(arena, 1);
    for (size_t i = settled; i-- > 0;)
        substitute(&system.equations[order[i]], values, *product);

    for (size_t i = 0; i < equation_count; i++)
        release(&system.equations[i]);
    mpz_clears(system.scale, system.multiple, NULL);
    return settled == equation_count;
}
