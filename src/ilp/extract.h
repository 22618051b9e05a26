/* ilp/extract.h - One piece as a problem of its own, given the pieces solved before it.
 *
 * Solving a piece raises the multipliers of its rows until no cycle in it gains. From then on it
 * is a single edge, which gains as much as the longest path through it. Raising a multiplier later
 * must not lengthen that path, so the rows that have a negative factor in the piece are closed. */
#pragma once
#include "ilp/pieces.h"

#define EXTRACT_NONE UINT32_MAX

typedef struct {
    uint32_t end; /* 0 where no solved piece starts */
    uint32_t piece;
    int64_t gain;
} SolvedPiece;

/* What the pieces solved so far have left. */
typedef struct {
    const IlpProblem *problem;
    const IlpLayout *layout;
    Pieces pieces;
    const uint32_t *first_edge; /* by node */
    SolvedPiece *solved;        /* by place */
    mpq_t *multipliers;         /* by row, as are the rest */
    bool *closed;
    PlaceSpan *credit_spans; /* of its negative factors */
    double *credits;         /* a guess at what those allow, in all */
    uint32_t *local_row;     /* scratch */
    bool greedy;             /* only links get multipliers */
} Progress;

Progress progress_new(Arena *arena, const IlpProblem *problem, const IlpLayout *layout,
                      size_t piece_size);

/* Where an edge of an extract comes from. One of the two is EXTRACT_NONE. */
typedef struct {
    uint32_t edge, piece;
} EdgeOrigin;

typedef struct {
    IlpProblem problem; /* gains are reduced by the multipliers so far, and rounded up */
    const EdgeOrigin *origins;
    const uint32_t *rows; /* the number of each in the whole problem */
    bool too_large;       /* a gain does not fit 63 bits */
    bool splits_needed_row;
} Extract;

Extract extract_piece(Arena *arena, Progress *progress, Piece piece, bool with_optional_rows);

/* For a greedy progress: takes the piece to gain, on each entry, its share of what `runs` do. */
void progress_average(Progress *progress, uint32_t index, const Extract *extract,
                      const double *runs, uint64_t inflow);

/* Takes the piece as solved, by this certificate of its extract, folded or not. False, and nothing
 * changes, if the piece gains too much for 63 bits. */
bool progress_settle(Progress *progress, uint32_t index, const Extract *extract,
                     const Certificate *certificate);
