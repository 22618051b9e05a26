#include "sched/locks.h"

#include "sched/calls.h"
#include "span/stretch.h"

/* From this depth on, the count is given up and the scheduler stays locked. */
enum { DEEPEST = 8 };

static const char *const locks[] = {
    "vTaskSuspendAll",
    "osKernelLock",
    "k_sched_lock",
    "OSSchedLock",
    "rt_enter_critical",
    "_tx*_thread_preemption_change",
    NULL,
};

static const char *const unlocks[] = {
    "xTaskResumeAll", "osKernelUnlock", "k_sched_unlock", "OSSchedUnlock", "rt_exit_critical", NULL,
};

/* Only a whole function counts as an unlock, since a part of one would be counted twice. */
static bool ends_unlock(const FlowResult *flow, const Image *image, const FlowEdge *edge)
{
    for (const char *const *name = unlocks; edge->kind != FLOW_EDGE_LOCAL && *name; name++) {
        const ImageSymbol *symbol = image_symbol_named(image, *name);
        if (symbol && calls_ends(flow, edge, symbol->address))
            return true;
    }
    return false;
}

/* The compiler may have made paths into an inlined lock that miss its first instruction. */
static bool holds_inlined_lock(const Image *image, const CfgBlock *block)
{
    for (uint32_t i = 0; i < block->insn_count; i++)
        if (calls_inlined_around(image, block->insns[i].address, locks))
            return true;
    return false;
}

/* By edge: what taking it adds to the depth. */
static const int *find_steps(Arena *arena, const FlowResult *flow, const Image *image)
{
    int *steps = ARENA_NEW(arena, int, flow->edge_count);
    for (size_t e = 0; e < flow->edge_count; e++) {
        const FlowEdge *edge = &flow->edges[e];
        const CfgBlock *next = edge->to == FLOW_NONE ? NULL : flow->nodes[edge->to].block;
        for (uint32_t i = 0; next && i < next->insn_count; i++)
            steps[e] += calls_inlined_at(image, next->insns[i].address, locks) != NULL;
        if (e > 0)
            steps[e] += calls_is_named(image, calls_callee(flow, edge), locks) -
                        ends_unlock(flow, image, edge);
    }
    return steps;
}

const uint8_t *locks_roles(Arena *arena, const FlowResult *flow, const Image *image)
{
    const int *steps = find_steps(arena, flow, image);
    int *depths = ARENA_NEW(arena, int, flow->node_count); /* the most that each can be */
    uint8_t *roles = ARENA_NEW(arena, uint8_t, flow->edge_count);
    bool locked = false;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t e = 0; e < flow->edge_count; e++) {
            const FlowEdge *edge = &flow->edges[e];
            const int before = e == 0 ? 0 : depths[edge->from];
            const int least =
                edge->to != FLOW_NONE && holds_inlined_lock(image, flow->nodes[edge->to].block);
            const int after =
                before == DEEPEST ? DEEPEST : CLAMP(before + steps[e], least, DEEPEST);
            roles[e] = (uint8_t)((after > 0 ? STRETCH_PASSES : 0) |
                                 (steps[e] > 0 || least ? STRETCH_STARTS : 0) |
                                 (steps[e] < 0 || edge->to == FLOW_NONE ? STRETCH_ENDS : 0));
            locked |= after > 0;
            if (edge->to != FLOW_NONE && after > depths[edge->to]) {
                depths[edge->to] = after;
                changed = true;
            }
        }
    }
    return locked ? roles : NULL;
}
