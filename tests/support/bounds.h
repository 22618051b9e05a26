/* support/bounds.h - Bounds an entry in the test's own process. */
#pragma once
#include "bound/bound.h"

typedef struct {
    const BoundResult *result;
    const Diag *diag;
} Bounded;

/* `annotations` is what goes inside <flowfacts>, from line 2 on, or NULL. Inputs must be good. */
Bounded test_bound(Arena *arena, const char *elf, const char *target, const char *entry,
                   const char *annotations);

/* Every way of sharing out the worst path gives the WCET, and an integral one conserves flow. */
void assert_worst_path_adds_up(const BoundResult *result);
