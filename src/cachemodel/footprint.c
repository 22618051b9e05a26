#include "cachemodel/footprint.h"

#include <stdlib.h>

enum { MIN_ROOM = 16, ANY_PRESSURE = 1 << 30 };

void footprint_clear(Footprint *footprint)
{
    g_free(footprint->lines);
    *footprint = (Footprint){ .geometry = footprint->geometry };
}

static uint32_t most_kept(const Geometry *geometry)
{
    return geometry_rules(geometry, geometry->spec->ways).must_ways;
}

/* Among the lines that are tidy: the first in this set or a later one. */
static size_t first_in_set(const Footprint *footprint, uint32_t set)
{
    size_t low = 0;
    for (size_t high = footprint->tidy_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (geometry_set(footprint->geometry, footprint->lines[middle]) < set)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether the tidy lines have this one, or so many of its set that another changes nothing. */
static bool is_covered(const Footprint *footprint, uint32_t line)
{
    const uint32_t set = geometry_set(footprint->geometry, line);
    const size_t first = first_in_set(footprint, set);
    size_t at = first;
    for (; at < footprint->tidy_count &&
           geometry_set(footprint->geometry, footprint->lines[at]) == set;
         at++)
        if (footprint->lines[at] == line)
            return true;
    return at > first && at - first > most_kept(footprint->geometry);
}

static void append(Footprint *footprint, uint32_t line)
{
    if ((footprint->count > 0 && footprint->lines[footprint->count - 1] == line) ||
        is_covered(footprint, line))
        return;
    if (footprint->count == footprint->room) {
        footprint_tidy(footprint);
        footprint->room = MAX(MAX(2 * footprint->count, footprint->room), MIN_ROOM);
        footprint->lines = g_renew(uint32_t, footprint->lines, footprint->room);
    }
    footprint->lines[footprint->count++] = line;
}

static void add_stack(Footprint *footprint, uint64_t first, uint64_t end, uint32_t align)
{
    const bool had_none = footprint->stack_first == footprint->stack_end;
    footprint->stack_first = had_none ? first : MIN(footprint->stack_first, first);
    footprint->stack_end = MAX(footprint->stack_end, end);
    footprint->stack_align = had_none ? align : MIN(footprint->stack_align, align);
}

void footprint_add(Footprint *footprint, Lines lines)
{
    const Geometry *geometry = footprint->geometry;
    if (lines.count == 0 || footprint->everything)
        return;
    if (lines.granule_shift != 0) {
        const uint64_t last = lines.first + (uint64_t)(lines.count - 1) * lines.step;
        add_stack(footprint, (uint64_t)lines.first << lines.granule_shift,
                  (last + 1) << lines.granule_shift, 1U << lines.granule_shift);
        return;
    }
    /* Any of them may be locked, but no more than a set has ways. */
    const uint64_t enough = (uint64_t)lines_period(lines, geometry) * (geometry->spec->ways + 1);
    if (lines.count >= enough && lines.step % 2 == 1) {
        footprint->everything = true;
        return;
    }
    for (uint32_t i = 0; i < MIN(lines.count, enough); i++)
        if (!geometry_is_locked(geometry, lines.first + i * lines.step))
            append(footprint, lines.first + i * lines.step);
}

void footprint_merge(Footprint *footprint, const Footprint *other)
{
    footprint->everything |= other->everything;
    if (other->stack_first != other->stack_end)
        add_stack(footprint, other->stack_first, other->stack_end, other->stack_align);
    for (size_t i = 0; !footprint->everything && i < other->count; i++)
        append(footprint, other->lines[i]);
}

static gint compare_by_set(gconstpointer left, gconstpointer right, gpointer geometry)
{
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    const uint32_t a_set = geometry_set(geometry, a);
    const uint32_t b_set = geometry_set(geometry, b);
    return a_set != b_set ? (a_set > b_set) - (a_set < b_set) : (a > b) - (a < b);
}

void footprint_tidy(Footprint *footprint)
{
    const Geometry *geometry = footprint->geometry;
    if (footprint->count == footprint->tidy_count)
        return;
    uint32_t *lines = footprint->lines;
    g_qsort_with_data(lines, (gint)footprint->count, sizeof *lines, compare_by_set,
                      (gpointer)geometry);
    const uint32_t limit = most_kept(geometry) + 1;
    size_t kept = 0;
    uint32_t run = 0;
    for (size_t i = 0; i < footprint->count; i++) {
        if (kept > 0 && geometry_set(geometry, lines[kept - 1]) != geometry_set(geometry, lines[i]))
            run = 0;
        if (run < limit && (kept == 0 || lines[kept - 1] != lines[i])) {
            lines[kept++] = lines[i];
            run++;
            footprint->most_in_a_set = MAX(footprint->most_in_a_set, run);
        }
    }
    footprint->count = footprint->tidy_count = kept;
}

uint32_t footprint_run(const Footprint *footprint, size_t first)
{
    const uint32_t set = geometry_set(footprint->geometry, footprint->lines[first]);
    size_t end = first + 1;
    while (end < footprint->count &&
           geometry_set(footprint->geometry, footprint->lines[end]) == set)
        end++;
    return (uint32_t)(end - first);
}

uint32_t footprint_stack_lines(const Footprint *footprint)
{
    const uint64_t bytes = footprint->stack_end - footprint->stack_first;
    const uint32_t line_bytes = footprint->geometry->spec->line_bytes;
    /* At worst its first granule ends a line. */
    return bytes == 0
               ? 0
               : (uint32_t)(1 + (bytes - footprint->stack_align + line_bytes - 1) / line_bytes);
}

uint32_t footprint_stack_pressure(const Footprint *footprint)
{
    const uint32_t sets = footprint->geometry->spec->sets;
    return (footprint_stack_lines(footprint) + sets - 1) / sets;
}

uint32_t footprint_pressure(const Footprint *footprint, uint32_t set)
{
    if (footprint->everything)
        return ANY_PRESSURE;
    const size_t low = first_in_set(footprint, set);
    const bool used =
        low < footprint->count && geometry_set(footprint->geometry, footprint->lines[low]) == set;
    return (used ? footprint_run(footprint, low) : 0) + footprint_stack_pressure(footprint);
}

bool footprint_keeps(const Footprint *footprint, Lines lines)
{
    const Geometry *geometry = footprint->geometry;
    if (footprint->everything)
        return false;
    if (lines.granule_shift != 0)
        return footprint->most_in_a_set + footprint_stack_pressure(footprint) <=
               geometry_rules(geometry, geometry->fewest_ways).must_ways;
    for (uint32_t i = 0; i < MIN(lines.count, lines_period(lines, geometry)); i++) {
        const uint32_t set = geometry_set(geometry, lines.first + i * lines.step);
        if (footprint_pressure(footprint, set) > geometry_set_rules(geometry, set).must_ways)
            return false;
    }
    return true;
}
