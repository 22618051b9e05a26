/* sched/masks.h - Where in its code a task has interrupts masked.
 * It follows PRIMASK, FAULTMASK and BASEPRI, or mstatus.MIE, over the flow graph, and with them the
 * copies that are saved in registers and memory. The flow must have been analyzed with
 * `keep_registers` and `cut_at_system_registers`. */
#pragma once
#include "flow/flow.h"

typedef struct Masks Masks;

bool masks_written_by(const Insn *insn, const Image *image);
/* Whether any instruction of the flow writes a mask. */
bool masks_are_written(const FlowResult *flow, const Image *image);

typedef struct {
    uint32_t priority_bits; /* only this many of BASEPRI's top bits count */
    bool starts_masked;     /* as a trap of RV32 does */
    /* May be NULL. It is 0 at the start, and only stores to its very address change it. */
    const ImageSymbol *counter;
} MaskSetting;

const Masks *masks_analyze(Arena *arena, const FlowResult *flow, const Image *image, const Isa *isa,
                           MaskSetting setting);

/* The levels that the code may mask to, ascending: 0 for all interrupts, or a value of BASEPRI. */
const uint32_t *masks_levels(const Masks *masks, size_t *count);
/* The roles, as in span/stretch.h, of the stretches in which an interrupt is masked whose priority
 * byte is `level`. */
const uint8_t *masks_roles(Arena *arena, const Masks *masks, uint32_t level);

/* Each gives such an edge of the flow graph, or FLOW_NONE. */
uint32_t masks_masked_return(const Masks *masks);
uint32_t masks_masked_opaque_call(const Masks *masks);
uint32_t masks_unmasked_edge(const Masks *masks);
