/* bound/overlay.h - The worst path, with all copies of each function laid over each other.
 * It explains a bound in terms of the binary's own blocks, and is no part of any proof. */
#pragma once
#include "bound/bound.h"

typedef struct {
    bool reached; /* by some call that returns */
    bool has_gap;
    BoundTally worst;
    uint64_t *edge_runs; /* by successor; for a call, the returns to there */
    GArray *nodes;       /* uint32_t: its copies that the worst path runs, or NULL */
} OverlayBlock;

typedef struct {
    const CfgFunction *cfg;
    OverlayBlock *blocks; /* as in `cfg` */
} OverlayFunction;

typedef struct {
    const OverlayFunction *caller, *callee;
    uint32_t block; /* of the caller */
    uint64_t runs;
} OverlayCall;

typedef struct {
    GPtrArray *functions; /* OverlayFunction, the entry first; with no bound, those with a gap */
    GPtrArray *calls;     /* OverlayCall */
    GHashTable *by_address;
} Overlay;

Overlay overlay_new(Arena *arena, const BoundResult *bound);
/* NULL if there is none. */
const OverlayFunction *overlay_function(const Overlay *overlay, uint32_t address);
