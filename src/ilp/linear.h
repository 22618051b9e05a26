/* ilp/linear.h - Sparse linear equations, solved exactly. */
#pragma once
#include <gmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct {
    uint32_t unknown;
    int64_t factor; /* not 0 */
} LinearTerm;

typedef struct {
    const LinearTerm *terms; /* by ascending unknown */
    uint32_t term_count;
    int64_t sum;
} LinearEquation;

/* Zeros that live as long as `arena`. */
mpq_t *linear_new_values(Arena *arena, size_t count);

/* `values` are zeros, and an unknown that no equation settles stays so. False if an equation
 * depends on the others. */
bool linear_solve(const LinearEquation *equations, size_t equation_count, mpq_t *values,
                  size_t unknown_count);
