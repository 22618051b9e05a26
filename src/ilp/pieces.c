/* A *step* is the shortest run of places from some first one that could be a piece. Steps nest,
 * and follow each other in chains. Pieces are stretches of chains, cut off as they grow heavy. */
#include "ilp/pieces.h"

enum {
    NO_STEP = 0,
    NODES_PER_ROW = 4,  /* folding leaves about one node in so many */
    WHOLE_FACTOR = 4,   /* up to so many times the piece size, nothing is cut */
    CROSSED_FACTOR = 3, /* a cut through a row loses precision, and is put off for so long */
    SMALLEST_DIVISOR = 16,
};

typedef struct {
    PlaceSpan sources, targets;
    uint32_t step_end;
    bool chained;       /* it continues the step before it */
    bool in_heavy_step; /* the step around it is too heavy to be solved with all that it holds */
    int64_t crossings;  /* rows that a cut before it would split */
    size_t weight_before;
} Place;

PlaceSpan *spans_new(Arena *arena, size_t count)
{
    PlaceSpan *spans = ARENA_NEW(arena, PlaceSpan, count);
    for (size_t i = 0; i < count; i++)
        spans[i].first = UINT32_MAX;
    return spans;
}

static void link_places(Place *places, size_t count, const IlpProblem *problem,
                        const uint32_t *place_of_node)
{
    for (size_t place = 0; place < count; place++)
        places[place].sources.first = places[place].targets.first = UINT32_MAX;
    for (size_t edge = 0; edge < problem->edge_count; edge++) {
        uint32_t from = place_of_node[problem->edges[edge].from];
        uint32_t to = place_of_node[problem->edges[edge].to];
        span_add(&places[from].targets, to);
        span_add(&places[to].sources, from);
    }
}

/* A weight is in nodes. */
static void weigh_places(Place *places, const IlpProblem *problem, const IlpLayout *layout,
                         const PlaceSpan *spans)
{
    for (size_t row = 0; row < problem->row_count; row++) {
        if (spans[row].first > spans[row].last || problem->rows[row].role == ILP_ROW_OBJECTIVE)
            continue;
        places[spans[row].last + 1].weight_before += NODES_PER_ROW;
        places[spans[row].first + 1].crossings++;
        places[spans[row].last + 1].crossings--;
    }
    for (size_t place = 0; place < layout->place_count; place++) {
        places[place + 1].crossings += places[place].crossings;
        places[place + 1].weight_before +=
            places[place].weight_before + layout->first_node[place + 1] - layout->first_node[place];
    }
}

/* A step does not end at a loop's header, so that a loop stays with the edges that enter it. The
 * steps of later places are known. */
static uint32_t find_step_end(const Place *places, uint32_t first)
{
    if (places[first].targets.first <= first)
        return NO_STEP;
    uint32_t reach = places[first].targets.last;
    uint32_t at = first + 1;
    while (at < reach || places[at].sources.last >= at) {
        const Place *place = &places[at];
        if (place->sources.first < first || place->targets.first <= first)
            return NO_STEP;
        reach = MAX(reach, MAX(place->sources.last + 1, place->targets.last));
        at = place->step_end == NO_STEP ? at + 1 : place->step_end;
    }
    return at;
}

static bool chains_on(const Place *places, uint32_t first)
{
    const Place *next = &places[places[first].step_end];
    return next->sources.first >= first && next->step_end != NO_STEP;
}

static void find_steps(Place *places, uint32_t sink, size_t heavy)
{
    for (uint32_t first = sink; first-- > 0;)
        places[first].step_end = find_step_end(places, first);

    g_autofree uint32_t *around = g_new(uint32_t, sink);
    size_t depth = 0;
    for (uint32_t first = 0; first < sink; first++) {
        while (depth > 0 && places[around[depth - 1]].step_end <= first)
            depth--;
        const Place *outer = depth > 0 ? &places[around[depth - 1]] : NULL;
        places[first].in_heavy_step =
            !outer || places[outer->step_end].weight_before - outer->weight_before > heavy;
        if (places[first].step_end == NO_STEP)
            continue;
        around[depth++] = first;
        places[places[first].step_end].chained |= chains_on(places, first);
    }
}

static size_t cut_off_weight(const Place *place, size_t size)
{
    if (!place->chained && place->in_heavy_step)
        return size / SMALLEST_DIVISOR + 1;
    return place->crossings > 0 ? CROSSED_FACTOR * size : size;
}

static void cut(const Place *places, const IlpLayout *layout, size_t size, GArray *pieces)
{
    uint32_t sink = (uint32_t)layout->place_count - 1;
    g_autofree size_t *left_from = g_new0(size_t, sink + 1); /* weight that is in no piece yet */
    g_autofree uint32_t *chain_end = g_new0(uint32_t, sink + 1);
    for (uint32_t first = sink; first-- > 1;) {
        const Place *place = &places[first];
        left_from[first] = left_from[first + 1] + place[1].weight_before - place->weight_before;
        if (place->step_end == NO_STEP)
            continue;
        Piece piece = { first, place->step_end };
        if (chains_on(places, first) && chain_end[piece.end] != NO_STEP)
            piece.end = chain_end[piece.end];
        if ((layout->starts_piece && layout->starts_piece[first]) ||
            left_from[first] >= left_from[piece.end] + cut_off_weight(place, size)) {
            g_array_append_val(pieces, piece);
            left_from[first] = left_from[piece.end];
        } else {
            chain_end[first] = piece.end;
        }
    }
}

Pieces pieces_find(Arena *arena, const IlpProblem *problem, const IlpLayout *layout,
                   size_t piece_size)
{
    uint32_t *place_of_node = ARENA_NEW(arena, uint32_t, problem->node_count);
    for (uint32_t place = 0; place < layout->place_count; place++)
        for (uint32_t node = layout->first_node[place]; node < layout->first_node[place + 1];)
            place_of_node[node++] = place;
    PlaceSpan *spans = spans_new(arena, problem->row_count);
    for (size_t edge = 0; edge < problem->edge_count; edge++)
        for (uint32_t i = 0; i < problem->edges[edge].term_count; i++)
            span_add(&spans[problem->edges[edge].terms[i].row],
                     place_of_node[problem->edges[edge].from]);

    uint32_t sink = (uint32_t)layout->place_count - 1;
    size_t size = piece_size * NODES_PER_ROW;
    g_autofree Place *places = g_new0(Place, layout->place_count + 1);
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    weigh_places(places, problem, layout, spans);
    if (places[sink].weight_before > WHOLE_FACTOR * size) {
        link_places(places, layout->place_count, problem, place_of_node);
        find_steps(places, sink, WHOLE_FACTOR * size);
        cut(places, layout, size, pieces);
    }
    Piece whole = { 0, sink };
    g_array_append_val(pieces, whole);

    Pieces result = { .place_of_node = place_of_node, .spans = spans };
    result.pieces = arena_take_array(arena, pieces, &result.count);
    return result;
}
