/* cachemodel/steps.h - The steps that a core may be given for an instruction of the flow graph. */
#pragma once
#include "cachemodel/cachemodel.h"

/* One way in which an instruction can go. */
typedef struct {
    CoreInsn step;
    uint32_t exit; /* in its node's out_edges; FLOW_NONE for any but a block's last instruction */
    /* Where control goes is not known. Then there is a way for each kind of place that a core can
     * tell apart, and next_pc is only an example of that kind. */
    bool stand_in;
} StepWay;

typedef struct {
    const ModelRequest *request;
    const Insn *callers; /* all that enter the entry; none if they are not all known */
    size_t caller_count;
    const uint32_t *stand_ins;
    size_t stand_in_count;
} Steps;

Steps steps_new(Arena *arena, const ModelRequest *request);

/* Replaces `ways`, an array of StepWay, by those of one instruction, ascending by `exit`. */
void steps_ways(const Steps *steps, uint32_t node, uint32_t insn, GArray *ways);

static inline uint32_t step_way_edge(const FlowNode *node, const StepWay *way)
{
    return way->exit == FLOW_NONE ? FLOW_NONE : node->out_edges[way->exit];
}

/* The memory whose contents are certain, as a fetch finds it. */
typedef struct {
    const Image *image;
    const StepWay *way; /* may be NULL */
} CodeView;

/* Valid as long as `view` is. */
CoreCode steps_code(const CodeView *view);
