/* image/spans.h - Finds which of many overlapping address ranges claims an address. */
#pragma once
#include <stdint.h>

#include "base/arena.h"

typedef struct {
    uint64_t start, end; /* `end` is not included */
    const void *owner;
} Span;

/* Sorted and disjoint. */
typedef struct {
    const Span *spans;
    size_t count;
} SpanMap;

/* Where claims overlap, the earlier in the array wins. Frees the array of Span. */
SpanMap span_map_new(Arena *arena, GArray *claims);
/* The first span that ends after `address`, or NULL. */
const Span *span_map_from(const SpanMap *map, uint64_t address);
/* NULL if the address is in no span. */
const void *span_map_owner(const SpanMap *map, uint64_t address);

static inline GArray *span_claims_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Span));
}

static inline void span_claim(GArray *claims, uint64_t start, uint64_t end, const void *owner)
{
    Span span = { start, end, owner };
    if (start < end)
        g_array_append_val(claims, span);
}

/* For sorting: negative, zero or positive. */
static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* In items sorted by a uint32_t member, the index of the first whose member is at least `key`. */
size_t first_at_least(const void *items, size_t count, size_t size, size_t offset, uint64_t key);
#define FIRST_AT_LEAST(Type, member, items, count, key)                                            \
    first_at_least(items, count, sizeof(Type), offsetof(Type, member), key)
