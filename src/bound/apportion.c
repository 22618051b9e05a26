#include "bound/apportion.h"

#include <math.h>

#include "cachemodel/steps.h"
#include "pipemodel/pipemodel.h"

struct Apportioner {
    Arena *arena;
    ModelRequest request;
    const BoundResult *bound;
    Steps steps;
    GArray *ways;
};

/* The oracle of one step. */
typedef struct {
    const BoundResult *bound;
    SitePlace place;
    bool slow;
    uint64_t misses; /* the most that any of its cache accesses has in a call */
    bool slow_otherwise;
} Answers;

/* Of one instruction, over all its runs. */
typedef struct {
    double least, more;
} Weight;

Apportioner *apportioner_new(Arena *arena, const ModelRequest *request, const BoundResult *bound)
{
    Apportioner *self = ARENA_NEW(arena, Apportioner, 1);
    *self = (Apportioner){ arena, *request, bound, .ways = arena_array(arena, sizeof(StepWay)) };
    self->steps = steps_new(arena, &self->request);
    return self;
}

/* Misses, wrong predictions and large operands are the higher answers. */
static uint32_t answer(void *context, const Question *question)
{
    Answers *answers = context;
    if (question->kind == ASK_UNCERTAIN)
        return question->typical;
    const CacheModel *caches = answers->bound->caches;
    const bool about_data = question->kind >= ASK_REGION && question->kind <= ASK_OVERLAP;
    const SiteTable *table = about_data ? &answers->bound->pipeline->table : &caches->table;
    const Site *site = site_find(table, answers->place, question);
    AnswerSet allowed = question->possible;
    if (site && (site->answers & allowed))
        allowed &= site->answers;
    if (!answers->slow || !site || !(allowed & (allowed - 1)))
        return (uint32_t)__builtin_ctz(allowed);
    if (question->kind <= ASK_STORE)
        answers->misses =
            MAX(answers->misses, caches->accesses[site - table->sites].levels[0].max_misses);
    else
        answers->slow_otherwise = true;
    return g_bit_storage(allowed) - 1;
}

static uint32_t step(const Apportioner *self, const StepWay *way, Answers *answers,
                     CoreState *state)
{
    const CodeView view = { self->request.image, way };
    const CoreCode code = steps_code(&view);
    CoreCost cost;
    core_step(self->request.core, state, &way->step, &code, &(Oracle){ answers, answer }, &cost);
    return cost.cycles;
}

static const StepWay *way_of(Apportioner *self, uint32_t node, uint32_t insn, uint32_t edge)
{
    steps_ways(&self->steps, node, insn, self->ways);
    for (guint i = 0; i < self->ways->len; i++) {
        const StepWay *way = &g_array_index(self->ways, StepWay, i);
        if (way->exit == FLOW_NONE || step_way_edge(&self->request.flow->nodes[node], way) == edge)
            return way;
    }
    return NULL;
}

/* Steps through the block that `edge` leaves. Adds to `weights`, unless that is NULL. */
static CoreState walk(Apportioner *self, uint32_t edge, CoreState state, Weight *weights)
{
    const uint32_t node = self->request.flow->edges[edge].from;
    const double runs = (double)self->bound->worst.edges[edge].runs;
    const double node_runs = (double)self->bound->worst.nodes[node].runs;
    for (uint32_t i = 0; i < self->request.flow->nodes[node].block->insn_count; i++) {
        const StepWay *way = way_of(self, node, i, edge);
        if (!way)
            break;
        Answers answers = { self->bound,
                            .place = { node, i, way->exit == FLOW_NONE ? FLOW_NONE : edge,
                                       way->step.skipped } };
        CoreState before = state;
        const uint32_t least = step(self, way, &answers, &state);
        if (!weights)
            continue;
        answers.slow = true;
        const uint32_t most = MAX(step(self, way, &answers, &before), least);
        const double often =
            answers.slow_otherwise ? 1 : fmin((double)answers.misses / node_runs, 1);
        weights[i].least += runs * least;
        weights[i].more += runs * often * (most - least);
    }
    return state;
}

/* The state that the node's busiest way in leaves. */
static CoreState state_before(Apportioner *self, const FlowNode *node)
{
    const FlowResult *flow = self->request.flow;
    const BoundTally *edges = self->bound->worst.edges;
    uint32_t busiest = node->in_count > 0 ? node->in_edges[0] : 0;
    for (uint32_t i = 1; i < node->in_count; i++)
        busiest = edges[node->in_edges[i]].runs > edges[busiest].runs ? node->in_edges[i] : busiest;
    const FlowEdge *edge = &flow->edges[busiest];
    if (edge->from == FLOW_NONE || edge->kind == FLOW_EDGE_OPAQUE || edges[busiest].runs == 0)
        return core_idle_state(self->request.core, node->block->address);
    const uint32_t start = flow->nodes[edge->from].block->address;
    return walk(self, busiest, core_idle_state(self->request.core, start), NULL);
}

/* Adds `cycles` to `shares`, which are as many as the weights. */
static void share_out(const Weight *weights, uint32_t count, uint64_t cycles, uint64_t *shares)
{
    Weight sum = { 0 };
    for (uint32_t i = 0; i < count; i++)
        sum = (Weight){ sum.least + weights[i].least, sum.more + weights[i].more };
    const double beyond = (double)cycles - sum.least;
    const double of_more = beyond > 0 && sum.more > 0 ? beyond / sum.more : 0;
    const double of_least = of_more > 0 || sum.least == 0 ? 1 : (double)cycles / sum.least;
    double due = 0;
    uint64_t given = 0;
    for (uint32_t i = 0; i < count; i++) {
        due += weights[i].least * of_least + weights[i].more * of_more;
        const uint64_t so_far =
            i + 1 == count || due >= (double)cycles ? cycles : (uint64_t)llround(due);
        shares[i] += so_far - given;
        given = so_far;
    }
}

/* `shares` is by instruction of the node's block. */
static void apportion_node(Apportioner *self, uint32_t index, uint64_t *shares)
{
    const FlowNode *node = &self->request.flow->nodes[index];
    const BoundPath *worst = &self->bound->worst;
    const uint32_t count = node->block->insn_count;
    g_autofree Weight *weights = g_new0(Weight, count);
    const CoreState state = state_before(self, node);
    const uint64_t entering = index == 0 ? worst->edges[0].cycles : 0;
    uint64_t stated = 0;
    for (const uint32_t *edge = node->out_edges; edge < node->out_edges + node->out_count; edge++) {
        const BoundTally *tally = &worst->edges[*edge];
        if (tally->runs > 0)
            walk(self, *edge, state, weights);
        stated +=
            MIN(count_mul(tally->runs, self->request.flow->edges[*edge].opaque_max), tally->cycles);
    }
    shares[0] += entering;
    shares[count - 1] += stated;
    share_out(weights, count, worst->nodes[index].cycles - entering - stated, shares);
}

const uint64_t *apportion_block(Apportioner *apportioner, const OverlayFunction *function,
                                uint32_t block)
{
    const uint32_t count = function->cfg->blocks[block].insn_count;
    const GArray *nodes = function->blocks[block].nodes;
    uint64_t *shares = ARENA_NEW(apportioner->arena, uint64_t, count);
    for (guint n = 0; count > 0 && nodes && n < nodes->len; n++) {
        const uint32_t node = g_array_index(nodes, uint32_t, n);
        if (apportioner->request.flow->nodes[node].block->insn_count == count)
            apportion_node(apportioner, node, shares);
        else
            shares[0] += apportioner->bound->worst.nodes[node].cycles;
    }
    return shares;
}
