/* validate/call_check.h - Holds real calls of one entry against every claim behind its bounds.
 * It is given the steps of a detailed observer, from the callee's first to its return. */
#pragma once
#include "sim/sim.h"
#include "validate/claim.h"
#include "validate/usage.h"

typedef struct CallCheck CallCheck;

/* `bound` must be bounded. Breaches go to `log`. */
CallCheck *call_check_new(Arena *arena, Sim *sim, const BoundResult *bound, ClaimLog *log);

/* The simulator is about to run the entry. `site` is the call's address, or FLOW_NONE. */
void call_check_begin(CallCheck *check, uint32_t site, bool sp_given);
/* `returns` says that this step ends the call. */
void call_check_step(CallCheck *check, const SimStep *step, bool returns);
/* A sleep or a trap that the call itself asked for. */
void call_check_pause(CallCheck *check, const SimPause *pause);
/* Whether the call has entered code that the bounds leave out because it never returns. */
bool call_check_left_out(const CallCheck *check);
/* Of the call so far. */
const RunUsage *call_check_usage(const CallCheck *check);
/* The run ended before the call did. Checks the loops that are still open. */
void call_check_abandon(CallCheck *check);
