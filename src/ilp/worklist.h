/* ilp/worklist.h - A set of nodes that gives up its lowest first. */
#pragma once
#include "base/arena.h"
#include "cert/problem.h"

/* Two levels of bits, so that finding the lowest skips 4096 nodes at a step. */
typedef struct {
    uint64_t *bits, *summary;
    size_t lowest, summary_count; /* words of `summary` */
} Worklist;

static inline Worklist worklist_new(Arena *arena, size_t node_count)
{
    size_t summary_count = node_count / 4096 + 1;
    return (Worklist){ .bits = ARENA_NEW(arena, uint64_t, node_count / 64 + 1),
                       .summary = ARENA_NEW(arena, uint64_t, summary_count),
                       .summary_count = summary_count };
}

static inline void worklist_add(Worklist *list, uint32_t node)
{
    list->bits[node / 64] |= (uint64_t)1 << node % 64;
    list->summary[node / 4096] |= (uint64_t)1 << node / 64 % 64;
    list->lowest = MIN(list->lowest, node / 4096);
}

static inline bool worklist_take(Worklist *list, uint32_t *node)
{
    while (list->lowest < list->summary_count && list->summary[list->lowest] == 0)
        list->lowest++;
    if (list->lowest == list->summary_count)
        return false;
    uint64_t *summary = &list->summary[list->lowest];
    size_t word = list->lowest * 64 + (size_t)__builtin_ctzll(*summary);
    *node = (uint32_t)(word * 64 + (size_t)__builtin_ctzll(list->bits[word]));
    list->bits[word] &= list->bits[word] - 1;
    if (list->bits[word] == 0)
        *summary &= *summary - 1;
    return true;
}
