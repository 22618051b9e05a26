/* sched/divergence.h - What a disturbance can cost a task on its core, anomalies included.
 * Two runs of the core's model go through the same instructions with the same answers, from states
 * that differ: by a restart of the pipeline, or by one cache access that went the other way. The
 * most that the first can fall behind, at any later point, bounds the cost of that disturbance.
 * Several of them cost no more than the sum, since they can be taken out one by one from the last.
 * If the runs can drift apart without end, the core has a domino effect and there is no such bound.
 */
#pragma once
#include "pipemodel/pipemodel.h"

/* A return from a trap, and the states before it. */
typedef struct {
    const Insn *insn;
    CoreState state;
} TrapExit;

typedef struct {
    bool explored; /* if not, the budget ran out, and nothing else is set */
    bool converges;
    /* If it converges: */
    uint64_t restart_cycles;
    uint64_t reload_cycles[PORT_COUNT];

    uint64_t longest_step;
    /* By flow edge: the block that it leaves, with every instruction at its slowest from any state
     * that disturbances can bring about. */
    const uint64_t *slowest_blocks;
    const TrapExit *exits; /* the task's own */
    size_t exit_count;
} Divergence;

/* After a preemption the task goes on with an idle core, or by one of `exits`. */
Divergence divergence_analyze(Arena *arena, const ModelRequest *request, const PipeModel *pipeline,
                              const TrapExit *exits, size_t exit_count);
