/* ilp/terms.h - The terms of two edges, side by side. */
#pragma once
#include <glib.h>

#include "cert/problem.h"

/* Steps through the rows of two edges together, giving the factor of each. */
typedef struct {
    const IlpEdge *edges[2];
    uint32_t at[2];
    uint32_t row;
    int64_t factors[2];
} RowWalk;

static inline bool terms_next_row(RowWalk *walk)
{
    uint32_t rows[2];
    for (int i = 0; i < 2; i++)
        rows[i] = walk->at[i] < walk->edges[i]->term_count ? walk->edges[i]->terms[walk->at[i]].row
                                                           : UINT32_MAX;
    walk->row = MIN(rows[0], rows[1]);
    if (walk->row == UINT32_MAX)
        return false;
    for (int i = 0; i < 2; i++)
        walk->factors[i] = rows[i] == walk->row ? walk->edges[i]->terms[walk->at[i]++].factor : 0;
    return true;
}

/* Writes the terms of running both, and returns how many. No sum may overflow. */
static inline uint32_t terms_add(const IlpEdge *a, const IlpEdge *b, IlpTerm *sum)
{
    uint32_t count = 0;
    RowWalk walk = { .edges = { a, b } };
    while (terms_next_row(&walk))
        if (walk.factors[0] + walk.factors[1] != 0)
            sum[count++] = (IlpTerm){ walk.row, walk.factors[0] + walk.factors[1] };
    return count;
}
