/* span/stretch.h - Times a stretch of a call: a part of its path that starts and ends at given
 * edges of the flow graph, in any of its functions. Loops keep their bounds, and caches what the
 * code before the stretch has put there. */
#pragma once
#include "cert/cert.h"
#include "pipemodel/pipemodel.h"

/* What a flow edge may be to a stretch. One that ends there includes the block that it leaves. */
enum { STRETCH_STARTS = 1, STRETCH_PASSES = 2, STRETCH_ENDS = 4 };

typedef struct {
    bool exists;
    uint64_t min, max; /* cycles; `max` may be COUNT_UNBOUNDED */
    /* Where a longest one starts and ends; FLOW_NONE if that is not known. */
    uint32_t first_edge, last_edge;
    const bool *nodes;         /* by flow node: those that one may pass */
    const IlpProblem *problem; /* these two prove `max`, if it is bounded */
    const Certificate *certificate;
} Stretch;

/* `roles` is by flow edge. Both bounds have passed the exact check. */
Stretch stretch_time(Arena *arena, const FlowResult *flow, const PipeModel *pipeline,
                     const uint8_t *roles);

/* From each start of the block at `from` until that at `to` next starts or, with `or_return`, the
 * entry returns. Both must be cuts of the flow's setting. */
uint8_t *stretch_between(Arena *arena, const FlowResult *flow, uint32_t from, uint32_t to,
                         bool or_return);
