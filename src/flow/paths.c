#include "flow/paths.h"

#include "flow/graph/path_graph.h"

#define UNREACHED INT64_MIN

typedef struct {
    uint32_t from, to; /* steps; the last step stands for the return */
    uint32_t edge;
} Move;

typedef struct {
    uint32_t header, end; /* steps */
    uint64_t min, max;
} Round;

struct FlowPaths {
    const Move *moves; /* by `from` */
    const uint32_t *first_move;
    const uint32_t *round_at; /* by step: the fold that starts there, or FLOW_NONE */
    const Round *rounds;      /* each before those inside it */
    const bool *is_shared;    /* by edge */
    uint32_t step_count, round_count;
};

static void list_moves(Arena *arena, struct FlowPaths *paths, const Log *log,
                       const uint32_t *edge_of_link)
{
    uint32_t *first_move = ARENA_NEW(arena, uint32_t, paths->step_count + 1);
    for (uint32_t l = 0; l < log_count(log, LOG_LINKS); l++)
        if (edge_of_link[l] != FLOW_NONE)
            first_move[LOG_LINK(log, l)->from]++;
    for (uint32_t s = 0; s < paths->step_count; s++)
        first_move[s + 1] += first_move[s];
    Move *moves = ARENA_NEW(arena, Move, first_move[paths->step_count]);
    for (uint32_t l = 0; l < log_count(log, LOG_LINKS); l++) {
        const LogLink *link = LOG_LINK(log, l);
        if (edge_of_link[l] != FLOW_NONE)
            moves[--first_move[link->from]] =
                (Move){ link->from, MIN(link->to, paths->step_count - 1), edge_of_link[l] };
    }
    paths->moves = moves;
    paths->first_move = first_move;
}

const struct FlowPaths *path_graph_new(Arena *arena, const Log *log, const uint32_t *edge_of_link,
                                       const Graph *graph)
{
    struct FlowPaths *paths = ARENA_NEW(arena, struct FlowPaths, 1);
    paths->step_count = log_count(log, LOG_STEPS) + 1;
    list_moves(arena, paths, log, edge_of_link);

    g_autofree uint32_t *first_step = g_new0(uint32_t, log_count(log, LOG_VISITS) + 1);
    first_step[log_count(log, LOG_VISITS)] = paths->step_count - 1;
    for (uint32_t s = log_count(log, LOG_STEPS); s-- > 0;)
        first_step[LOG_STEP_VISIT(log, s)] = s;
    uint32_t *round_at = ARENA_NEW(arena, uint32_t, paths->step_count);
    memset(round_at, 0xff, paths->step_count * sizeof *round_at);
    paths->round_count = log_count(log, LOG_FOLDS);
    Round *rounds = ARENA_NEW(arena, Round, paths->round_count);
    for (uint32_t f = 0; f < paths->round_count; f++) {
        const LogFold *fold = LOG_FOLD(log, f);
        rounds[f] = (Round){ first_step[fold->first], first_step[fold->end], fold->min, fold->max };
        if (fold->first < fold->end)
            round_at[rounds[f].header] = f;
    }
    paths->round_at = round_at;
    paths->rounds = rounds;

    const FlowResult *flow = graph->flow;
    bool *is_shared = ARENA_NEW(arena, bool, flow->edge_count);
    for (size_t e = 1; e < flow->edge_count; e++)
        is_shared[e] = graph->root_of_context[flow->nodes[flow->edges[e].from].context] != 0;
    paths->is_shared = is_shared;
    return paths;
}

bool flow_paths_informative(const FlowResult *flow)
{
    return flow->paths;
}

typedef struct {
    const struct FlowPaths *paths;
    const int64_t *weights;
    int64_t *heaviest; /* by step, on arriving there */
    uint32_t *came_by;
    /* By fold: its heaviest way round, how often to take it, and what that adds. */
    uint32_t *closing_move;
    uint64_t *repeats;
    int64_t *bonus;
} Search;

/* Finds the heaviest walks from `header`. Returns the weight of the heaviest back to it. */
static bool relax(Search *s, uint32_t header, uint32_t end, int64_t *round, uint32_t *closing)
{
    const struct FlowPaths *paths = s->paths;
    for (uint32_t step = header; step < end; step++)
        s->heaviest[step] = step == header ? 0 : UNREACHED;
    *round = UNREACHED;
    for (uint32_t step = header; step < end; step++) {
        int64_t here = s->heaviest[step];
        if (here == UNREACHED)
            continue;
        if (step != header && paths->round_at[step] != FLOW_NONE &&
            __builtin_add_overflow(here, s->bonus[paths->round_at[step]], &here))
            return false;
        for (uint32_t m = paths->first_move[step]; m < paths->first_move[step + 1]; m++) {
            const Move *move = &paths->moves[m];
            int64_t there = 0;
            if (__builtin_add_overflow(here, s->weights[move->edge], &there) || there == UNREACHED)
                return false;
            if (move->to == header && there > *round) {
                *round = there;
                *closing = m;
            } else if (move->to > step && move->to < end && there > s->heaviest[move->to]) {
                s->heaviest[move->to] = there;
                s->came_by[move->to] = m;
            }
        }
    }
    return true;
}

static bool weigh_round(Search *s, uint32_t index)
{
    const Round *round = &s->paths->rounds[index];
    int64_t weight = 0;
    if (!relax(s, round->header, round->end, &weight, &s->closing_move[index]))
        return false;
    s->repeats[index] = weight == UNREACHED ? 0 : weight > 0 ? round->max : round->min;
    return s->repeats[index] == 0 ||
           !__builtin_mul_overflow(weight, s->repeats[index], &s->bonus[index]);
}

static void count_walk(const Search *s, uint32_t move, uint32_t start, uint64_t times,
                       uint64_t *counts)
{
    for (;;) {
        const Move *last = &s->paths->moves[move];
        counts[last->edge] = count_add(counts[last->edge], times);
        if (last->from == start)
            return;
        uint32_t round = s->paths->round_at[last->from];
        if (round != FLOW_NONE && s->repeats[round] > 0)
            count_walk(s, s->closing_move[round], last->from, count_mul(times, s->repeats[round]),
                       counts);
        move = s->came_by[last->from];
    }
}

bool flow_paths_heaviest(Arena *arena, const FlowResult *flow, const int64_t *weights, FlowRow *row,
                         uint64_t *counts)
{
    const struct FlowPaths *paths = flow->paths;
    g_autoptr(Arena) scratch = arena_new();
    Search s = {
        paths,
        weights,
        ARENA_NEW(scratch, int64_t, paths->step_count),
        ARENA_NEW(scratch, uint32_t, paths->step_count),
        ARENA_NEW(scratch, uint32_t, paths->round_count),
        ARENA_NEW(scratch, uint64_t, paths->round_count),
        ARENA_NEW(scratch, int64_t, paths->round_count),
    };
    for (uint32_t r = paths->round_count; r-- > 0;)
        if (!weigh_round(&s, r))
            return false;
    int64_t unused_weight = 0;
    uint32_t unused_move = 0;
    uint32_t last = paths->step_count - 1;
    if (!relax(&s, 0, paths->step_count, &unused_weight, &unused_move) ||
        s.heaviest[last] == UNREACHED)
        return false;

    GArray *terms = g_array_new(FALSE, FALSE, sizeof(FlowTerm));
    for (uint32_t e = 0; e < flow->edge_count; e++) {
        FlowTerm term = { e, e == 0 ? -s.heaviest[last] : weights[e] };
        counts[e] = paths->is_shared[e] ? COUNT_UNBOUNDED : e == 0;
        if (term.factor != 0 && !paths->is_shared[e])
            g_array_append_val(terms, term);
    }
    count_walk(&s, s.came_by[last], 0, 1, counts);
    *row = (FlowRow){ .kind = FLOW_ROW_PATHS,
                      .term_count = terms->len,
                      .address = flow->nodes[0].block->address };
    row->terms = arena_take_array(arena, terms, NULL);
    return true;
}
