#include "ilp/extract.h"

#include <math.h>
#include <stdlib.h>

#include "ilp/linear.h"
#include "ilp/longest.h"

#define LARGEST_GUESS 0x1p52

typedef struct {
    Arena *arena;
    Progress *progress;
    Piece piece;
    bool with_optional_rows;
    uint32_t *local_node; /* by node, from the piece's first */
    uint32_t first_node, end_node, node_count;
    GArray *edges, *gains, *origins, *rows;
    GArray *awaited; /* links that the piece has calls of */
    mpz_t gain, charge;
    Extract result;
} Extractor;

static uint32_t first_edge_of(const Progress *progress, uint32_t place)
{
    return progress->first_edge[progress->layout->first_node[place]];
}

static bool gives_credit(const IlpRow *row, int64_t factor)
{
    return factor < 0 || row->equality;
}

/* Of the edges that leave one place, the one that allows most stands for all. */
static void guess_credits(Progress *progress)
{
    g_autofree double *at_place = g_new0(double, progress->problem->row_count + 1);
    for (size_t index = 0; index < progress->problem->edge_count; index++) {
        const IlpEdge *edge = &progress->problem->edges[index];
        uint32_t place = progress->pieces.place_of_node[edge->from];
        for (const IlpTerm *term = edge->terms; term < edge->terms + edge->term_count; term++) {
            if (!gives_credit(&progress->problem->rows[term->row], term->factor))
                continue;
            double credit = -(double)term->factor * (double)progress->layout->runs[place];
            double counted =
                progress->credit_spans[term->row].last == place ? at_place[term->row] : 0;
            at_place[term->row] = fmax(credit, counted);
            progress->credits[term->row] += at_place[term->row] - counted;
            span_add(&progress->credit_spans[term->row], place);
        }
    }
}

Progress progress_new(Arena *arena, const IlpProblem *problem, const IlpLayout *layout,
                      size_t piece_size)
{
    Progress progress = {
        .problem = problem,
        .layout = layout,
        .pieces = pieces_find(arena, problem, layout, piece_size),
        .first_edge = longest_first_edges(arena, problem),
        .solved = ARENA_NEW(arena, SolvedPiece, layout->place_count),
        .multipliers = linear_new_values(arena, problem->row_count),
        .closed = ARENA_NEW(arena, bool, problem->row_count),
        .credit_spans = spans_new(arena, problem->row_count),
        .credits = ARENA_NEW(arena, double, problem->row_count),
        .local_row = ARENA_NEW(arena, uint32_t, problem->row_count),
    };
    guess_credits(&progress);
    for (size_t row = 0; row < problem->row_count; row++) {
        progress.local_row[row] = EXTRACT_NONE;
        /* No piece would feel such a row, since each has all its limit to itself. */
        if (problem->rows[row].role == ILP_ROW_OBJECTIVE && progress.pieces.count > 1) {
            mpq_set_ui(progress.multipliers[row], 1, 1);
            progress.closed[row] = true;
        }
    }
    return progress;
}

/* The next place of a piece that is not inside a solved one. */
static uint32_t next_place(const Progress *progress, uint32_t place)
{
    return progress->solved[place].end ? progress->solved[place].end : place + 1;
}

/* The nodes of the first place become one, as do those at the start of each solved piece. */
static void number_nodes(Extractor *extractor)
{
    const Progress *progress = extractor->progress;
    const uint32_t *first_node = progress->layout->first_node;
    Piece piece = extractor->piece;
    extractor->first_node = first_node[piece.first];
    extractor->end_node = first_node[piece.end];
    extractor->local_node =
        ARENA_NEW(extractor->arena, uint32_t, extractor->end_node - extractor->first_node);
    uint32_t count = 0;
    for (uint32_t place = piece.first; place < piece.end; place = next_place(progress, place)) {
        bool as_one = place == piece.first || progress->solved[place].end != 0;
        for (uint32_t node = first_node[place]; node < first_node[place + 1]; node++)
            extractor->local_node[node - extractor->first_node] = as_one ? count : count++;
        count += as_one;
    }
    extractor->node_count = count + 1;
}

static uint32_t local_node(const Extractor *extractor, uint32_t node)
{
    return node >= extractor->end_node ? extractor->node_count - 1
                                       : extractor->local_node[node - extractor->first_node];
}

static void consider_row(Extractor *extractor, uint32_t row, int64_t factor)
{
    Progress *progress = extractor->progress;
    const IlpRow *given = &progress->problem->rows[row];
    if (progress->closed[row])
        return;
    bool whole = piece_holds(extractor->piece, progress->pieces.spans[row]);
    if (given->role == ILP_ROW_LINK && !whole && (factor > 0) != (given->guessed_limit > 0)) {
        g_array_append_val(extractor->awaited, row);
        return;
    }
    if (given->role == ILP_ROW_NEEDED && gives_credit(given, factor) && !whole)
        extractor->result.splits_needed_row = true;
    bool needed = given->role == ILP_ROW_NEEDED || given->role == ILP_ROW_LINK;
    if (progress->local_row[row] != EXTRACT_NONE || (given->equality && !whole) ||
        !(needed || extractor->with_optional_rows))
        return;
    progress->local_row[row] = 0;
    g_array_append_val(extractor->rows, row);
}

static int compare_rows(const void *a, const void *b)
{
    return *(const uint32_t *)a < *(const uint32_t *)b ? -1 : 1;
}

static void pick_rows(Extractor *extractor)
{
    Progress *progress = extractor->progress;
    const IlpProblem *problem = progress->problem;
    Piece piece = extractor->piece;
    for (uint32_t place = piece.first; place < piece.end; place = next_place(progress, place)) {
        uint32_t end = progress->solved[place].end ? 0 : first_edge_of(progress, place + 1);
        for (uint32_t edge = first_edge_of(progress, place); edge < end; edge++)
            for (uint32_t i = 0; i < problem->edges[edge].term_count; i++)
                consider_row(extractor, problem->edges[edge].terms[i].row,
                             problem->edges[edge].terms[i].factor);
    }
    /* A row that names no edge can still be broken. */
    for (uint32_t row = 0; piece.first == 0 && row < problem->row_count; row++)
        if (progress->pieces.spans[row].first > progress->pieces.spans[row].last)
            consider_row(extractor, row, 0);
    for (guint i = 0; i < extractor->awaited->len; i++)
        extractor->result.splits_needed_row |=
            progress->local_row[g_array_index(extractor->awaited, uint32_t, i)] == EXTRACT_NONE;
    g_array_sort(extractor->rows, compare_rows);
}

/* Negative factors outside the piece are taken at a guess. A wrong one costs only precision. */
static const IlpRow *restrict_rows(Extractor *extractor)
{
    Progress *progress = extractor->progress;
    IlpRow *rows = ARENA_NEW(extractor->arena, IlpRow, extractor->rows->len);
    for (uint32_t local = 0; local < extractor->rows->len; local++) {
        uint32_t row = g_array_index(extractor->rows, uint32_t, local);
        progress->local_row[row] = local;
        rows[local] = progress->problem->rows[row];
        if (piece_holds(extractor->piece, progress->pieces.spans[row]))
            continue;
        if (rows[local].role == ILP_ROW_LINK)
            rows[local].limit = rows[local].guessed_limit;
        else if (!piece_holds(extractor->piece, progress->credit_spans[row]))
            rows[local].limit =
                (int64_t)fmin((double)rows[local].limit + progress->credits[row], LARGEST_GUESS);
    }
    return rows;
}

static int64_t reduced_gain(Extractor *extractor, uint32_t index)
{
    const Progress *progress = extractor->progress;
    const IlpEdge *edge = &progress->problem->edges[index];
    mpz_set_si(extractor->gain, progress->problem->gains[index]);
    for (uint32_t i = 0; i < edge->term_count; i++) {
        mpq_srcptr multiplier = progress->multipliers[edge->terms[i].row];
        if (mpq_sgn(multiplier) == 0)
            continue;
        mpz_mul_si(extractor->charge, mpq_numref(multiplier), edge->terms[i].factor);
        mpz_fdiv_q(extractor->charge, extractor->charge, mpq_denref(multiplier));
        mpz_sub(extractor->gain, extractor->gain, extractor->charge);
    }
    extractor->result.too_large |= !mpz_fits_slong_p(extractor->gain);
    return mpz_get_si(extractor->gain);
}

static void add_edge(Extractor *extractor, IlpEdge edge, int64_t gain, EdgeOrigin origin)
{
    edge.from = local_node(extractor, edge.from);
    edge.to = local_node(extractor, edge.to);
    g_array_append_val(extractor->edges, edge);
    g_array_append_val(extractor->gains, gain);
    g_array_append_val(extractor->origins, origin);
}

static void copy_edge(Extractor *extractor, uint32_t index)
{
    const IlpEdge *given = &extractor->progress->problem->edges[index];
    IlpTerm *terms = ARENA_NEW(extractor->arena, IlpTerm, given->term_count);
    IlpEdge edge = { given->from, given->to, terms, 0 };
    for (uint32_t i = 0; i < given->term_count; i++) {
        uint32_t row = extractor->progress->local_row[given->terms[i].row];
        if (row != EXTRACT_NONE)
            terms[edge.term_count++] = (IlpTerm){ row, given->terms[i].factor };
    }
    add_edge(extractor, edge, reduced_gain(extractor, index), (EdgeOrigin){ index, EXTRACT_NONE });
}

static void copy_place(Extractor *extractor, uint32_t place)
{
    const Progress *progress = extractor->progress;
    const uint32_t *first_node = progress->layout->first_node;
    const SolvedPiece *solved = &progress->solved[place];
    if (solved->end == 0) {
        for (uint32_t edge = first_edge_of(progress, place);
             edge < first_edge_of(progress, place + 1); edge++)
            copy_edge(extractor, edge);
        return;
    }
    for (uint32_t to = first_node[solved->end]; to < first_node[solved->end + 1]; to++)
        add_edge(extractor, (IlpEdge){ .from = first_node[place], .to = to }, solved->gain,
                 (EdgeOrigin){ EXTRACT_NONE, solved->piece });
}

Extract extract_piece(Arena *arena, Progress *progress, Piece piece, bool with_optional_rows)
{
    g_autoptr(GArray) awaited = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Extractor extractor = {
        .awaited = awaited,
        .arena = arena,
        .progress = progress,
        .piece = piece,
        .with_optional_rows = with_optional_rows,
        .edges = g_array_new(FALSE, FALSE, sizeof(IlpEdge)),
        .gains = g_array_new(FALSE, FALSE, sizeof(int64_t)),
        .origins = g_array_new(FALSE, FALSE, sizeof(EdgeOrigin)),
        .rows = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    Extract *result = &extractor.result;
    number_nodes(&extractor);
    pick_rows(&extractor);
    result->problem.rows = restrict_rows(&extractor);
    mpz_inits(extractor.gain, extractor.charge, NULL);
    for (uint32_t place = piece.first; place < piece.end; place = next_place(progress, place))
        copy_place(&extractor, place);
    mpz_clears(extractor.gain, extractor.charge, NULL);

    result->problem.node_count = extractor.node_count;
    result->problem.edges = arena_take_array(arena, extractor.edges, &result->problem.edge_count);
    result->problem.gains = arena_take_array(arena, extractor.gains, NULL);
    result->origins = arena_take_array(arena, extractor.origins, NULL);
    result->rows = arena_take_array(arena, extractor.rows, &result->problem.row_count);
    for (size_t local = 0; local < result->problem.row_count; local++)
        progress->local_row[result->rows[local]] = EXTRACT_NONE;
    return *result;
}

static bool gain_through(const Certificate *certificate, int64_t *gain)
{
    mpz_t through;
    mpz_init(through);
    mpz_sub(through, certificate->potentials[certificate->node_count - 1],
            certificate->potentials[0]);
    mpz_cdiv_q(through, through, certificate->denominator);
    bool fits = mpz_fits_slong_p(through);
    *gain = mpz_get_si(through);
    mpz_clear(through);
    return fits;
}

static void raise_multipliers(Progress *progress, const Extract *extract,
                              const Certificate *certificate)
{
    mpq_t rise;
    mpq_init(rise);
    for (size_t local = 0; local < extract->problem.row_count; local++) {
        if (progress->greedy && extract->problem.rows[local].role != ILP_ROW_LINK)
            continue;
        mpq_ptr multiplier = progress->multipliers[extract->rows[local]];
        mpq_set_num(rise, certificate->multipliers[local]);
        mpq_set_den(rise, certificate->denominator);
        mpq_canonicalize(rise);
        mpq_add(multiplier, multiplier, rise);
    }
    mpq_clear(rise);
}

static void close_rows(Progress *progress, const Extract *extract)
{
    const IlpProblem *problem = progress->problem;
    for (size_t local = 0; local < extract->problem.edge_count; local++) {
        if (extract->origins[local].edge == EXTRACT_NONE)
            continue;
        const IlpEdge *edge = &problem->edges[extract->origins[local].edge];
        for (const IlpTerm *term = edge->terms; term < edge->terms + edge->term_count; term++)
            progress->closed[term->row] |= gives_credit(&problem->rows[term->row], term->factor) ||
                                           problem->rows[term->row].role == ILP_ROW_LINK;
    }
}

bool progress_settle(Progress *progress, uint32_t index, const Extract *extract,
                     const Certificate *certificate)
{
    Piece piece = progress->pieces.pieces[index];
    SolvedPiece solved = { .end = piece.end, .piece = index };
    if (!gain_through(certificate, &solved.gain) && piece.first != 0)
        return false;
    progress->solved[piece.first] = solved;
    raise_multipliers(progress, extract, certificate);
    close_rows(progress, extract);
    return true;
}

void progress_average(Progress *progress, uint32_t index, const Extract *extract,
                      const double *runs, uint64_t inflow)
{
    double gain = 0;
    for (size_t local = 0; local < extract->problem.edge_count; local++)
        gain += runs[local] * (double)extract->problem.gains[local];
    progress->solved[progress->pieces.pieces[index].first].gain =
        (int64_t)CLAMP(gain / (double)inflow, -LARGEST_GUESS, LARGEST_GUESS);
}
