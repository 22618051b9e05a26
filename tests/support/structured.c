#include "support/structured.h"

#include "base/count.h"

#define NO_LOOP UINT32_MAX

/* An edge between places. It becomes several between their states. */
typedef struct {
    uint32_t from, to;
    int64_t cycles;
    GArray *terms;
    uint32_t miss_row;
    int64_t miss_cycles; /* 0 if it cannot miss */
} Step;

typedef struct {
    Arena *arena;
    StructuredSpec spec;
    GRand *random;
    GArray *steps, *rows, *runs;
    uint32_t at; /* the latest place */
} Generator;

/* Code that runs in every pass of its loop may have a first miss. */
typedef struct {
    uint32_t loop_entry; /* a step, or NO_LOOP */
    uint64_t *miss_cycles;
    uint64_t runs;
    uint32_t depth;
} Setting;

static uint32_t draw(Generator *generator, uint32_t least, uint32_t most)
{
    return (uint32_t)g_rand_int_range(generator->random, (gint32)least, (gint32)most + 1);
}

static Step *step_at(const Generator *generator, uint32_t index)
{
    return &g_array_index(generator->steps, Step, index);
}

static uint32_t add_step(Generator *generator, uint32_t from, uint32_t to, int64_t cycles)
{
    Step step = { from, to, cycles, g_array_new(FALSE, FALSE, sizeof(IlpTerm)), 0, 0 };
    arena_adopt(generator->arena, step.terms, (GDestroyNotify)g_array_unref);
    g_array_append_val(generator->steps, step);
    return generator->steps->len - 1;
}

static uint32_t advance(Generator *generator, uint32_t from, int64_t cycles, uint64_t runs)
{
    g_array_append_val(generator->runs, runs);
    return add_step(generator, from, ++generator->at, cycles);
}

static uint32_t add_row(Generator *generator, IlpRowRole role, uint32_t entry, int64_t per_entry)
{
    IlpRow row = { .role = role };
    IlpTerm term = { generator->rows->len, -per_entry };
    g_array_append_val(generator->rows, row);
    g_array_append_val(step_at(generator, entry)->terms, term);
    return term.row;
}

static uint64_t add_sequence(Generator *generator, Setting setting, uint32_t count);

static uint64_t add_block(Generator *generator, Setting setting)
{
    uint32_t cycles = draw(generator, 1, 60);
    Step *step = step_at(generator, advance(generator, generator->at, cycles, setting.runs));
    if (setting.loop_entry != NO_LOOP && draw(generator, 0, 1)) {
        step->miss_row = add_row(generator, ILP_ROW_OPTIONAL, setting.loop_entry, 1);
        step->miss_cycles = draw(generator, 10, 35);
        *setting.miss_cycles += (uint64_t)step->miss_cycles;
    }
    return cycles;
}

static uint64_t add_branch(Generator *generator, Setting setting)
{
    Setting arm = { NO_LOOP, NULL, setting.runs, setting.depth - 1 };
    uint32_t fork = generator->at;
    advance(generator, fork, 0, setting.runs);
    uint64_t first = add_sequence(generator, arm, draw(generator, 1, 2));
    uint32_t first_end = generator->at;
    advance(generator, fork, 0, setting.runs);
    uint64_t second = add_sequence(generator, arm, draw(generator, 1, 2));
    advance(generator, generator->at, 0, setting.runs);
    add_step(generator, first_end, generator->at, 0);
    return MAX(first, second);
}

static uint64_t add_loop(Generator *generator, Setting setting, uint32_t trips, uint32_t count)
{
    uint64_t miss_cycles = 0;
    Setting body = { advance(generator, generator->at, 0, setting.runs), &miss_cycles,
                     count_mul(setting.runs, trips), setting.depth - 1 };
    uint32_t header = generator->at;
    IlpTerm back = { add_row(generator, ILP_ROW_NEEDED, body.loop_entry, trips), 1 };
    advance(generator, header, 0, body.runs);
    uint64_t pass = add_sequence(generator, body, count);
    uint32_t back_edge = add_step(generator, generator->at, header, 0);
    g_array_append_val(step_at(generator, back_edge)->terms, back);
    advance(generator, header, 0, setting.runs);
    return count_add(count_mul(pass, trips), miss_cycles);
}

static uint64_t add_sequence(Generator *generator, Setting setting, uint32_t count)
{
    uint64_t cycles = 0;
    while (count-- > 0) {
        uint32_t kind = setting.depth == 0 ? 0 : draw(generator, 0, 2);
        uint32_t trips = draw(generator, 1, generator->spec.most_trips);
        cycles = count_add(
            cycles, kind == 0   ? add_block(generator, setting)
                    : kind == 1 ? add_branch(generator, setting)
                                : add_loop(generator, setting, trips, draw(generator, 1, 3)));
    }
    return cycles;
}

static int compare_steps(const void *a, const void *b)
{
    return (int)((const Step *)a)->from - (int)((const Step *)b)->from;
}

static void add_edges(Generator *generator, const Step *step, IlpEdge edge, int64_t gain,
                      GArray *edges, GArray *gains)
{
    IlpTerm *terms = ARENA_NEW(generator->arena, IlpTerm, step->terms->len + 1);
    for (; edge.term_count < step->terms->len; edge.term_count++)
        terms[edge.term_count] = g_array_index(step->terms, IlpTerm, edge.term_count);
    terms[edge.term_count] = (IlpTerm){ step->miss_row, 1 };
    edge.terms = terms;
    for (int misses = 0; misses <= (step->miss_cycles > 0); misses++) {
        g_array_append_val(edges, edge);
        g_array_append_val(gains, gain);
        edge.term_count++;
        gain += step->miss_cycles;
    }
}

/* Each state leads to its like and to one other. Only changing state loses cycles, and a potential
 * per node hides that without changing the sum over any path. */
static void expand(Generator *generator, const uint32_t *first_node, IlpProblem *problem)
{
    int64_t *potentials = ARENA_NEW(generator->arena, int64_t, problem->node_count);
    for (size_t node = 1; node + 1 < problem->node_count; node++)
        potentials[node] = draw(generator, 0, 3);
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(IlpEdge));
    GArray *gains = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_array_sort(generator->steps, compare_steps);
    uint32_t first_step = 0;
    for (uint32_t place = 0, node = 0; node < ilp_sink(problem); node++) {
        place += node == first_node[place + 1];
        while (step_at(generator, first_step)->from < place)
            first_step++;
        for (uint32_t index = first_step;
             index < generator->steps->len && step_at(generator, index)->from == place; index++) {
            const Step *step = step_at(generator, index);
            uint32_t states = first_node[step->to + 1] - first_node[step->to];
            uint32_t other = draw(generator, 0, states - 1);
            for (uint32_t state = 0; state < states; state++) {
                bool stays = place == 0 || state == (node - first_node[place]) % states;
                IlpEdge edge = { .from = node, .to = first_node[step->to] + state };
                int64_t lost = stays ? 0 : draw(generator, 0, 4);
                if (stays || state == other)
                    add_edges(generator, step, edge,
                              step->cycles - lost + potentials[node] - potentials[edge.to], edges,
                              gains);
            }
        }
    }
    problem->edges = arena_take_array(generator->arena, edges, &problem->edge_count);
    problem->gains = arena_take_array(generator->arena, gains, NULL);
}

Structured structured_generate(Arena *arena, StructuredSpec spec)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(spec.seed);
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
    Generator generator = { .arena = arena,
                            .spec = spec,
                            .random = random,
                            .steps = steps,
                            .rows = g_array_new(FALSE, FALSE, sizeof(IlpRow)),
                            .runs = g_array_new(FALSE, TRUE, sizeof(uint64_t)) };
    g_array_set_size(generator.runs, 1);
    Setting top = { NO_LOOP, NULL, 1, spec.depth };
    Structured result = { 0 };
    advance(&generator, 0, 0, 1);
    top.depth += spec.outer_trips > 0;
    result.optimum = spec.outer_trips ? add_loop(&generator, top, spec.outer_trips, spec.statements)
                                      : add_sequence(&generator, top, spec.statements);
    advance(&generator, generator.at, 0, 1);

    uint32_t place_count = generator.at + 1;
    uint32_t *first_node = ARENA_NEW(arena, uint32_t, place_count + 1);
    for (uint32_t place = 0; place < place_count; place++)
        first_node[place + 1] =
            first_node[place] + (place == 0 || place == generator.at ? 1 : spec.states);
    result.layout =
        (IlpLayout){ first_node, arena_take_array(arena, generator.runs, NULL), place_count, NULL };
    result.problem.node_count = first_node[place_count];
    result.problem.rows = arena_take_array(arena, generator.rows, &result.problem.row_count);
    expand(&generator, first_node, &result.problem);
    return result;
}
