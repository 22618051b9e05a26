#include "image/spans.h"

#include <stdlib.h>
#include <string.h>

static int compare_points(const void *a, const void *b)
{
    return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Every start and end, sorted, each once. */
static GArray *boundaries(const GArray *claims)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < claims->len; i++) {
        g_array_append_val(points, g_array_index(claims, Span, i).start);
        g_array_append_val(points, g_array_index(claims, Span, i).end);
    }
    g_array_sort(points, compare_points);
    guint kept = 0;
    for (guint i = 0; i < points->len; i++) {
        uint64_t point = g_array_index(points, uint64_t, i);
        if (kept == 0 || point != g_array_index(points, uint64_t, kept - 1))
            g_array_index(points, uint64_t, kept++) = point;
    }
    return g_array_set_size(points, kept);
}

/* Union-find with path halving, so that no claim walks over cells that are already taken. */
static guint next_free_cell(guint *skip, guint cell)
{
    while (skip[cell] > 0) {
        skip[cell] += skip[cell + skip[cell]];
        cell += skip[cell];
    }
    return cell;
}

static int compare_starts(const void *a, const void *b)
{
    return compare_numbers(((const Span *)a)->start, ((const Span *)b)->start);
}

SpanMap span_map_new(Arena *arena, GArray *claims)
{
    g_autoptr(GArray) points = boundaries(claims);
    g_autofree guint *skip = g_new0(guint, points->len + 1);
    GArray *spans = span_claims_new();
    for (guint i = 0; i < claims->len; i++) {
        Span claim = g_array_index(claims, Span, i);
        guint cell = 0;
        g_array_binary_search(points, &claim.start, compare_points, &cell);
        for (cell = next_free_cell(skip, cell); g_array_index(points, uint64_t, cell) < claim.end;
             cell = next_free_cell(skip, cell)) {
            span_claim(spans, g_array_index(points, uint64_t, cell),
                       g_array_index(points, uint64_t, cell + 1), claim.owner);
            skip[cell] = 1;
        }
    }
    g_array_unref(claims);
    g_array_sort(spans, compare_starts);
    SpanMap map = { 0 };
    map.spans = arena_take_array(arena, spans, &map.count);
    return map;
}

const Span *span_map_from(const SpanMap *map, uint64_t address)
{
    size_t low = 0;
    size_t high = map->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (map->spans[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < map->count ? &map->spans[low] : NULL;
}

const void *span_map_owner(const SpanMap *map, uint64_t address)
{
    const Span *span = span_map_from(map, address);
    return span && span->start <= address ? span->owner : NULL;
}

size_t first_at_least(const void *items, size_t count, size_t size, size_t offset, uint64_t key)
{
    size_t low = 0;
    size_t high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint32_t member = 0;
        memcpy(&member, (const char *)items + middle * size + offset, sizeof member);
        if (member < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
