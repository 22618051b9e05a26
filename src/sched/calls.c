#include "sched/calls.h"

#include <string.h>

static bool matches(const char *name, const char *const *patterns)
{
    g_autofree char *plain = name ? g_strndup(name, strcspn(name, ".")) : NULL;
    for (; plain && *patterns; patterns++)
        if (g_pattern_match_simple(*patterns, plain))
            return true;
    return false;
}

uint32_t calls_callee(const FlowResult *flow, const FlowEdge *edge)
{
    if (edge->kind == FLOW_EDGE_CALL)
        return flow->contexts[flow->nodes[edge->to].context].function->address;
    return edge->kind == FLOW_EDGE_OPAQUE ? flow->nodes[edge->from].block->callee : CFG_NONE;
}

bool calls_ends(const FlowResult *flow, const FlowEdge *edge, uint32_t function)
{
    if (edge->kind != FLOW_EDGE_RETURN)
        return edge->kind == FLOW_EDGE_OPAQUE && calls_callee(flow, edge) == function;
    const uint32_t caller = edge->to == FLOW_NONE ? FLOW_NONE : flow->nodes[edge->to].context;
    for (uint32_t at = flow->nodes[edge->from].context; at != caller && at != FLOW_NONE;
         at = flow->contexts[at].shared ? FLOW_NONE : flow->contexts[at].parent)
        if (flow->contexts[at].function->address == function)
            return true;
    return false;
}

bool calls_is_named(const Image *image, uint32_t function, const char *const *patterns)
{
    const ImageSymbol *symbol =
        function == CFG_NONE ? NULL : image_function_starting_at(image, function);
    return symbol && matches(symbol->name, patterns);
}

const SourceInstance *calls_inlined_around(const Image *image, uint32_t address,
                                           const char *const *patterns)
{
    const SourceInstance *found = NULL;
    for (const SourceInstance *copy = image_instance_at(image, address); copy && copy->caller;
         copy = copy->caller)
        found = matches(copy->name, patterns) ? copy : found;
    return found;
}

const SourceInstance *calls_inlined_at(const Image *image, uint32_t address,
                                       const char *const *patterns)
{
    /* Its stated entry may lie in an empty range, so the first of its instructions is taken. */
    const SourceInstance *copy = calls_inlined_around(image, address, patterns);
    for (size_t i = 0; copy && i < copy->range_count; i++)
        if (copy->ranges[i].address < MIN(address, copy->ranges[i].end))
            return NULL;
    return copy;
}
