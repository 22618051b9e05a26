/* sched/masks.h - Where in its code a task has interrupts masked.
 * It follows PRIMASK, FAULTMASK and BASEPRI, or mstatus.MIE, over the flow graph, and with them the
 * copies that are saved in registers and memory. The flow must have been analyzed with
 * `keep_registers` and `cut_at_system_registers`. */
#pragma once
#include "flow/flow.h"

typedef struct Masks Masks;

/* Whether any instruction of the flow writes a mask. */
bool masks_are_written(const FlowResult *flow, const Image *image);

/* Only the top `priority_bits` of BASEPRI count. `starts_masked` is for a trap of RV32. */
const Masks *masks_analyze(Arena *arena, const FlowResult *flow, const Image *image, const Isa *isa,
                           uint32_t priority_bits, bool starts_masked);

/* The levels that the code may mask to, ascending: 0 for all interrupts, or a value of BASEPRI. */
const uint32_t *masks_levels(const Masks *masks, size_t *count);
/* The roles, as in span/stretch.h, of the stretches in which an interrupt is masked whose priority
 * byte is `level`. */
const uint8_t *masks_roles(Arena *arena, const Masks *masks, uint32_t level);

/* Each gives such an edge of the flow graph, or FLOW_NONE. */
uint32_t masks_masked_return(const Masks *masks);
uint32_t masks_masked_opaque_call(const Masks *masks);
uint32_t masks_unmasked_edge(const Masks *masks);
