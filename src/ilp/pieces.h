/* ilp/pieces.h - Cuts a large problem into pieces that can be solved one after another. */
#pragma once
#include "ilp/ilp.h"

/* The places from `first` up to but not including `end`, and the edges that leave them. A piece
 * is entered only at `first`, never from within, and is left only for `end`. */
typedef struct {
    uint32_t first, end;
} Piece;

/* The places whose edges a row names. `first` > `last` if there are none. */
typedef struct {
    uint32_t first, last;
} PlaceSpan;

typedef struct {
    /* Later before earlier, and inner before outer. The last is the whole problem. */
    const Piece *pieces;
    size_t count;
    const uint32_t *place_of_node;
    const PlaceSpan *spans; /* by row */
} Pieces;

Pieces pieces_find(Arena *arena, const IlpProblem *problem, const IlpLayout *layout,
                   size_t piece_size);

static inline void span_add(PlaceSpan *span, uint32_t place)
{
    span->first = MIN(span->first, place);
    span->last = MAX(span->last, place);
}

static inline bool piece_holds(Piece piece, PlaceSpan span)
{
    return span.first >= piece.first && span.last < piece.end;
}

PlaceSpan *spans_new(Arena *arena, size_t count);
