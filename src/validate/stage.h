/* validate/stage.h - A machine at the start of a call, from which that call can be made many times.
 */
#pragma once
#include "sim/sim.h"
#include "validate/call_input.h"

typedef struct {
    const SimSnapshot *snapshot; /* just after the call instruction has retired */
    CallPlace place;             /* its `site` is FLOW_NONE if no code of the ELF made the call */
    uint32_t return_address;
    uint32_t last_fetch; /* the latest lookup in the code cache, or FLOW_NONE */
} Stage;

/* Of a patch that is not of a register. */
static inline uint32_t patch_address(const Stage *stage, const Patch *patch)
{
    return patch->at + (patch->kind == PATCH_STACK ? stage->place.sp : 0);
}

/* A machine of the same configuration that prints nothing. The program must be known to fit. */
Sim *stage_quiet_sim(Arena *arena, const SimConfig *config);

/* NULL, with the reason in `diag`, if the program does not come to that call within `max_cycles`.
 */
const Stage *stage_new(Arena *arena, const SimConfig *config, CallPlace place, uint64_t max_cycles,
                       DiagPlace where, Diag *diag);

/* Puts `sim` at the start of the call, so that sim_run() ends with SIM_RETURNED after it. With no
 * `hardware` the caches are those of the stage. False if a patch is outside the target's memory. */
bool stage_enter(Sim *sim, const Stage *stage, const Patch *patches, size_t count,
                 const Hardware *hardware);

/* Where memory starts that the ELF does not use, and where buffers for pointers are put. */
uint32_t stage_spare_memory(const Image *image, const Target *target);

/* The same call with no choice left open: its place is the stage's, and its patches have no masks
 * and do not overlap. `sim` is of the stage's configuration. NULL where stage_enter() fails. */
const CallInput *stage_settle(Arena *arena, Sim *sim, const Stage *stage, const CallInput *input);
