#include "search/mutate.h"

#include <math.h>
#include <stdlib.h>

enum { SMALL = 16, MAX_STACKED = 8, MAX_PERIOD = 4 };

/* A stretch of one series. */
typedef struct {
    const InputSpace *space;
    GRand *random;
    uint8_t *genome;
    const Series *series;
    uint32_t first, count;
} Stretch;

static uint32_t below(GRand *random, size_t limit)
{
    return (uint32_t)((uint64_t)g_rand_int(random) * limit >> 32);
}

static uint64_t any_bits(GRand *random)
{
    const uint64_t high = g_rand_int(random);
    return high << 32 | g_rand_int(random);
}

static uint32_t any_of(GRand *random, const GArray *words)
{
    return words->len ? g_array_index(words, uint32_t, below(random, words->len)) : 0;
}

static const Cell *cell_at(const Stretch *stretch, uint32_t position)
{
    return space_cell(stretch->space,
                      g_array_index(stretch->series->cells, uint32_t, stretch->first + position));
}

/* ---- Values ---- */

static uint64_t float_bits(const Cell *cell, double value)
{
    const float narrow = (float)value;
    uint32_t word = 0;
    uint64_t wide = 0;
    memcpy(&word, &narrow, sizeof word);
    memcpy(&wide, &value, sizeof wide);
    return cell->bits == 32 ? word : wide;
}

static uint64_t number(const Cell *cell, int64_t value)
{
    return cell->kind == CELL_FLOAT ? float_bits(cell, (double)value) : (uint64_t)value;
}

static uint64_t extreme(const Cell *cell, bool most)
{
    if (cell->limited)
        return cell->range.lo + (most ? cell->range.span : 0);
    if (cell->kind == CELL_FLOAT)
        return float_bits(cell, most ? 1e30 : -1e30);
    const uint64_t top = bits_all(cell->bits) >> cell->is_signed;
    return most ? top : ~top;
}

static uint64_t any_pointer(const InputSpace *space, GRand *random, const Cell *cell)
{
    if (cell->kind == CELL_CODE_POINTER)
        return any_of(random, space->functions);
    size_t count = 0;
    const ImageGlobal *globals = image_globals(space->image, &count);
    const uint32_t choice = below(random, 8);
    if (choice == 0)
        return 0;
    if (choice <= 2 && space->buffer_count > 0)
        return space->spare + below(random, space->buffer_count) * space->buffer_bytes;
    if (choice <= 4 || count == 0)
        return cell_get(cell, space->base->data);
    const ImageGlobal *global = &globals[below(random, count)];
    const DataType *type = global->type;
    if (type->kind != TYPE_ARRAY && type->kind != TYPE_STRUCT)
        return cell_get(cell, space->base->data);
    const bool inside = type->kind == TYPE_ARRAY && g_rand_boolean(random);
    return global->address + (inside ? below(random, type->count) * type->element->size : 0);
}

static uint64_t any_value(const InputSpace *space, GRand *random, const Cell *cell)
{
    const DataType *type = cell->type;
    if (cell->kind >= CELL_POINTER && !cell->limited)
        return any_pointer(space, random, cell);
    if (type && type->kind == TYPE_ENUM && type->count > 0 && below(random, 4) > 0)
        return (uint64_t)type->enumerators[below(random, type->count)].value;
    const uint32_t shift = below(random, cell->bits);
    switch (below(random, 10)) {
    case 0:
        return number(cell, (int64_t)below(random, 3) - 1);
    case 1:
    case 2:
        return number(cell, below(random, SMALL));
    case 3:
        return extreme(cell, g_rand_boolean(random));
    case 4:
    case 5: {
        const int32_t constant = (int32_t)any_of(random, space->constants);
        return (uint64_t)((int64_t)constant +
                          (below(random, 2) ? 0 : (int64_t)below(random, 3) - 1));
    }
    case 6: {
        const uint64_t power = (UINT64_C(1) << shift) - below(random, 2);
        return below(random, 4) ? power : ~power;
    }
    case 7: {
        const double sign = g_rand_boolean(random) ? 1 : -1;
        if (cell->kind == CELL_FLOAT)
            return float_bits(cell, ldexp(sign * g_rand_double(random), (int)(shift % 32) - 12));
        const uint64_t size = any_bits(random) & bits_all(shift + 1);
        return cell->is_signed && sign < 0 ? -size : size;
    }
    default:
        return any_bits(random);
    }
}

/* Its value, or one near it. */
static uint64_t nudge(GRand *random, const Cell *cell, uint64_t value)
{
    const uint32_t shift = below(random, cell->bits);
    const uint64_t step = below(random, 2) ? 1 + below(random, 4) : UINT64_C(1) << shift;
    if (below(random, 3) == 0)
        return value ^ UINT64_C(1) << shift;
    return g_rand_boolean(random) ? value + step : value - step;
}

/* ---- Changes to a stretch ---- */

static void set_each(const Stretch *stretch)
{
    for (uint32_t i = 0; i < stretch->count; i++)
        cell_set(cell_at(stretch, i), stretch->genome,
                 any_value(stretch->space, stretch->random, cell_at(stretch, i)));
}

static void set_periodic(const Stretch *stretch)
{
    uint64_t values[MAX_PERIOD] = { 0 };
    const uint32_t period =
        below(stretch->random, 4) ? 1 : 2 + below(stretch->random, MAX_PERIOD - 1);
    for (uint32_t i = 0; i < period; i++)
        values[i] = any_value(stretch->space, stretch->random, cell_at(stretch, 0));
    for (uint32_t i = 0, phase = 0; i < stretch->count;
         i++, phase = phase + 1 < period ? phase + 1 : 0)
        cell_set(cell_at(stretch, i), stretch->genome, values[phase]);
}

static void nudge_all(const Stretch *stretch)
{
    const Cell *first = cell_at(stretch, 0);
    const uint64_t before = cell_get(first, stretch->genome);
    const uint64_t change = nudge(stretch->random, first, before) - before;
    for (uint32_t i = 0; i < stretch->count; i++)
        cell_set(cell_at(stretch, i), stretch->genome,
                 cell_get(cell_at(stretch, i), stretch->genome) + change);
}

static void set_ramp(const Stretch *stretch)
{
    GRand *random = stretch->random;
    const Cell *first = cell_at(stretch, 0);
    const uint64_t start = g_rand_boolean(random) ? any_value(stretch->space, random, first) : 0;
    const int64_t step = below(random, 2) ? 1 : INT64_C(1) << below(random, MIN(first->bits, 32));
    const bool falls = g_rand_boolean(random);
    for (uint32_t i = 0; i < stretch->count; i++)
        cell_set(cell_at(stretch, i), stretch->genome,
                 start + number(first, step * (falls ? stretch->count - 1 - i : i)));
}

static int compare_keys(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void reorder(const Stretch *stretch)
{
    const uint32_t count = stretch->count;
    const Cell *first = cell_at(stretch, 0);
    const uint64_t sign = first->is_signed ? UINT64_C(1) << (first->bits - 1) : 0;
    g_autofree uint64_t *keys = g_new(uint64_t, count);
    for (uint32_t i = 0; i < count; i++)
        keys[i] = cell_get(cell_at(stretch, i), stretch->genome) ^ sign;
    const uint32_t how = below(stretch->random, 6);
    if (how < 2)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t last = count - 1;
        const uint32_t swapped = i == 0 || i == last ? last - i : i;
        const uint32_t from[] = { i,      last - i, last - i, (i + 1) % count, (i + last) % count,
                                  swapped };
        cell_set(cell_at(stretch, i), stretch->genome, keys[from[how]] ^ sign);
    }
}

/* As a search needs its key among the data. */
static void copy_from_elsewhere(const Stretch *stretch)
{
    const InputSpace *space = stretch->space;
    const Series *other = g_rand_boolean(stretch->random)
                              ? stretch->series
                              : space_series(space, any_of(stretch->random, space->used_series));
    const uint32_t from = below(stretch->random, other->used);
    const bool one_value = g_rand_boolean(stretch->random);
    for (uint32_t i = 0; i < stretch->count; i++) {
        const uint32_t position = one_value ? from : (stretch->first + i) % other->cells->len;
        const Cell *source = space_cell(space, g_array_index(other->cells, uint32_t, position));
        if ((source->kind >= CELL_POINTER) == (cell_at(stretch, i)->kind >= CELL_POINTER))
            cell_set(cell_at(stretch, i), stretch->genome, cell_get(source, stretch->genome));
    }
}

/* Makes a list of the elements of an array. In one of bare words, a node is some number of them. */
static void link_elements(const Stretch *stretch)
{
    const InputObject *object = space_object(stretch->space, stretch->series->object);
    const uint32_t step = cell_at(stretch, 0)->type ? 1 : 1 + below(stretch->random, SMALL);
    for (uint32_t i = 0; i < stretch->count && object->element_bytes > 0; i += step) {
        const Cell *cell = cell_at(stretch, i);
        const uint32_t next = (cell->first_bit / 8 - object->offset) / object->element_bytes + step;
        const bool ends = i + step >= stretch->count;
        cell_set(cell, stretch->genome, ends ? 0 : object->at + next * object->element_bytes);
    }
}

static void copy_cells(const InputSpace *space, uint8_t *genome, uint32_t to, const uint8_t *source,
                       uint32_t from, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        cell_set(space_cell(space, to + i), genome, cell_get(space_cell(space, from + i), source));
}

/* Repeats a few whole elements, with all their members, over the stretch. */
static void repeat_elements(const Stretch *stretch)
{
    const InputObject *object = space_object(stretch->space, stretch->series->object);
    const uint32_t elements = object->element_bytes ? object->size / object->element_bytes : 0;
    if (elements < 2)
        return;
    const uint32_t cells = object->cell_count / elements;
    const uint32_t period = below(stretch->random, 2) ? 1 : 1 + below(stretch->random, MAX_PERIOD);
    const uint32_t from = below(stretch->random, MIN(elements, stretch->series->used));
    for (uint32_t i = stretch->first; i < MIN(stretch->first + stretch->count, elements); i++)
        copy_cells(stretch->space, stretch->genome, object->first_cell + i * cells, stretch->genome,
                   object->first_cell + (from + i % period) % elements * cells, cells);
}

static Stretch any_stretch(const InputSpace *space, GRand *random, uint8_t *genome)
{
    /* Of two, the longer now and then: an array has more to get right than a single value. */
    const Series *series = space_series(space, any_of(random, space->used_series));
    const Series *other = space_series(space, any_of(random, space->used_series));
    if (other->used > series->used && g_rand_boolean(random))
        series = other;
    const uint32_t all = series->cells->len;
    const uint32_t reach = MIN(all, series->used + series->used / 4 + 1);
    Stretch stretch = { space, random, NULL, series, below(random, reach), 1 };
    stretch.genome = genome;
    const uint32_t shape = below(random, 10);
    if (shape < 2) {
        stretch.first = 0;
        stretch.count = shape == 0 ? all : reach;
    } else if (shape == 2) {
        stretch.count = reach - stretch.first;
    } else if (shape < 6) {
        stretch.count += below(random, MIN(reach - stretch.first, shape == 3 ? reach : 4));
    }
    return stretch;
}

static void mutate_once(const InputSpace *space, GRand *random, uint8_t *genome)
{
    typedef void Change(const Stretch *);
    static Change *const of_one[] = {
        set_each,       set_each, set_each, set_each, nudge_all, nudge_all, copy_from_elsewhere,
        repeat_elements
    };
    static Change *const of_many[] = {
        set_periodic, set_periodic, set_periodic,    set_each,        nudge_all,          set_ramp,
        reorder,      reorder,      repeat_elements, repeat_elements, copy_from_elsewhere
    };
    static Change *const of_pointers[] = { set_each, set_periodic, link_elements,
                                           copy_from_elsewhere };
    const Stretch stretch = any_stretch(space, random, genome);
    space_open_feed(space, space_object(space, stretch.series->object), genome);
    if (cell_at(&stretch, 0)->kind >= CELL_POINTER)
        of_pointers[below(random, G_N_ELEMENTS(of_pointers))](&stretch);
    else if (stretch.count == 1)
        of_one[below(random, G_N_ELEMENTS(of_one))](&stretch);
    else
        of_many[below(random, G_N_ELEMENTS(of_many))](&stretch);
}

void mutate(const InputSpace *space, GRand *random, uint8_t *genome)
{
    for (int i = 0; space->used_series->len > 0 && i < MAX_STACKED; i++) {
        mutate_once(space, random, genome);
        if (below(random, 5) < 3)
            break;
    }
}

void mutate_cross(const InputSpace *space, GRand *random, uint8_t *genome, const uint8_t *other)
{
    if (space->objects->len == 0)
        return;
    const InputObject *object = space_object(space, below(random, space->objects->len));
    const uint32_t skipped = g_rand_boolean(random) ? 0 : below(random, object->cell_count);
    const uint32_t left = object->cell_count - skipped;
    copy_cells(space, genome, object->first_cell + skipped, other, object->first_cell + skipped,
               g_rand_boolean(random) ? left : below(random, left + 1));
}

void mutate_fill(const InputSpace *space, GRand *random, uint8_t *genome, Fill fill)
{
    for (uint32_t index = 0; index < space->cells->len; index++) {
        const Cell *cell = space_cell(space, index);
        const uint32_t after = space_series(space, cell->series)->cells->len - cell->position;
        const uint64_t values[FILL_COUNT] = {
            [FILL_ONE] = number(cell, 1),
            [FILL_LEAST] = extreme(cell, false),
            [FILL_MOST] = extreme(cell, true),
            [FILL_FALLING] = number(cell, after),
            [FILL_RISING] = number(cell, cell->position),
            [FILL_RANDOM] = fill == FILL_RANDOM ? any_bits(random) : 0,
        };
        if (cell->kind < CELL_POINTER)
            cell_set(cell, genome, values[fill]);
    }
    for (guint i = 0; i < space->feeds->len; i++)
        space_open_feed(space, space_feed(space, i), genome);
}
