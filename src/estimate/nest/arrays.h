/* estimate/nest/arrays.h - Names the arrays of a nest, and places those of unknown address. */
#pragma once
#include "estimate/nest/nest.h"
#include "target/target.h"

typedef struct {
    Arena *arena;
    const Image *image;
    const CacheSpec *cache;
    GArray *list;       /* NestArray; the functions below return an index into it */
    uint32_t stack_top; /* sp when the nest is called */
    uint32_t pointers;
} Arrays;

/* Unless it is given. */
#define ARRAYS_STACK_TOP 0xbffff000U

/* The variable, or the member of one, that holds the address; or the stack. */
uint32_t arrays_at(Arrays *arrays, uint32_t address);
/* What the pointer of that name points at. Each starts a line, as far from the others' sets as can
 * be. */
uint32_t arrays_behind(Arrays *arrays, const char *pointer);
uint32_t arrays_wild(Arrays *arrays);

static inline const NestArray *arrays_get(const Arrays *arrays, uint32_t index)
{
    return &g_array_index(arrays->list, NestArray, index);
}
