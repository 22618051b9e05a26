/* flow/setting.h - What a system around an entry, or a start inside a function, changes for the
 * flow analysis. */
#pragma once
#include "flow/analysis.h"

/* Code from the request's entry, which may lie inside a function, until control next comes to
 * `stop` in that function. Paths that leave the function first are left out. */
typedef struct {
    uint32_t stop;
    uint32_t function;
    bool frame_known;
    uint32_t frame_bytes; /* from sp at the start up to sp at the function's entry */
    /* What the function has put in registers by the start: `values`, or sp plus `values`. */
    RegSet constants, frame_pointers;
    uint32_t values[REG_ARCH_COUNT];
} FlowSpan;

/* What other code may write while the entry runs. */
typedef struct {
    const FlowExtent *extents; /* these change whatever an annotation says */
    size_t extent_count;
    bool any_global; /* but for those that an annotation calls stable or constant */
    bool escaped_locals;
    bool interrupts; /* it runs at all, and so may make an exclusive store fail */
} FlowForeignWrites;

struct FlowSetting {
    const FlowSpan *span; /* may be NULL */
    FlowForeignWrites foreign;
    const uint32_t *cuts; /* a block starts at each of these */
    size_t cut_count;
    bool cut_at_system_registers; /* each access to one is a block of its own */
};
