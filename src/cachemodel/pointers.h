/* cachemodel/pointers.h - Misses of accesses at known distances from an address that is not known.
 * Which of them start a new line depends on where in a line that base lies. So misses are counted
 * for each place that it can have, and the highest count is the bound. */
#pragma once
#include "cachemodel/probes.h"

typedef struct Pointers Pointers;

Pointers *pointers_new(Arena *arena);
/* Gives `lookup` its place, if the access has a family and its lines say too little. */
void pointers_locate(Pointers *pointers, const Probes *probes, const FlowAccess *access,
                     uint32_t offset, Lookup *lookup);

/* For an access with a place that may miss, and that runs at most once: by how much it raises the
 * bound on the misses of its item, or on those of all items of its family in its table. `partner`
 * gets the first of these. */
uint64_t pointers_own_misses(Pointers *pointers, const Lookup *lookup, Finding finding,
                             uint32_t item);
uint64_t pointers_family_misses(Pointers *pointers, const Lookup *lookup, Finding finding,
                                uint32_t table, uint32_t item, uint32_t *partner);
