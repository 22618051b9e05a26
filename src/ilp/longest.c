#include "ilp/longest.h"

#include "ilp/worklist.h"

uint32_t *longest_first_edges(Arena *arena, const IlpProblem *problem)
{
    uint32_t *first = ARENA_NEW(arena, uint32_t, problem->node_count + 1);
    for (size_t edge = 0; edge < problem->edge_count; edge++)
        first[problem->edges[edge].from + 1]++;
    for (size_t node = 0; node < problem->node_count; node++)
        first[node + 1] += first[node];
    return first;
}

const uint32_t *longest_tree(Arena *arena, const IlpProblem *problem)
{
    const uint32_t *first = longest_first_edges(arena, problem);
    uint32_t *tree = ARENA_NEW(arena, uint32_t, problem->node_count);
    double *length = ARENA_NEW(arena, double, problem->node_count);
    bool *fixed = ARENA_NEW(arena, bool, problem->node_count);
    for (size_t node = 0; node < problem->node_count; node++)
        tree[node] = LONGEST_NO_EDGE;

    Worklist work = worklist_new(arena, problem->node_count);
    worklist_add(&work, 0);
    for (uint32_t node = 0; worklist_take(&work, &node);) {
        fixed[node] = true;
        for (uint32_t edge = first[node]; edge < first[node + 1]; edge++) {
            uint32_t to = problem->edges[edge].to;
            double reached = length[node] + (double)problem->gains[edge];
            if (fixed[to] || (tree[to] != LONGEST_NO_EDGE && reached <= length[to]))
                continue;
            tree[to] = edge;
            length[to] = reached;
            worklist_add(&work, to);
        }
    }
    return tree;
}

/* Bellman and Ford's method, lowest node first, which settles inner loops before it goes on. */
bool longest_potentials(const IlpProblem *problem, Certificate *certificate)
{
    g_autoptr(Arena) arena = arena_new();
    const uint32_t *first = longest_first_edges(arena, problem);
    /* The nodes on the path to each. More than there are means a cycle that gains. */
    uint32_t *hops = ARENA_NEW(arena, uint32_t, problem->node_count);
    mpz_t *potentials = certificate->potentials;
    mpz_t reached;
    mpz_init(reached);

    Worklist work = worklist_new(arena, problem->node_count);
    worklist_add(&work, 0);
    hops[0] = 1;
    bool settles = true;
    for (uint32_t node = 0; settles && worklist_take(&work, &node);) {
        settles = hops[node] <= problem->node_count;
        for (uint32_t edge = first[node]; edge < first[node + 1]; edge++) {
            uint32_t to = problem->edges[edge].to;
            cert_reduced_gain(problem, certificate, edge, reached);
            mpz_add(reached, reached, potentials[node]);
            if (hops[to] != 0 && mpz_cmp(reached, potentials[to]) <= 0)
                continue;
            mpz_set(potentials[to], reached);
            hops[to] = hops[node] + 1;
            worklist_add(&work, to);
        }
    }
    mpz_clear(reached);
    return settles;
}
