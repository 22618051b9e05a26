/* sim/tally.h - What a step of the core adds to each event. */
#pragma once
#include "sim/sim.h"

void tally_step(uint32_t events[PMU_EVENT_COUNT], const Target *target, const CoreInsn *step,
                const CoreCost *cost, const SimAnswer *answers, size_t answer_count);
void tally_exception(PmuCounts *events, ExceptionPhase phase, const CoreCost *cost);
/* All of an instruction in a burst but its counts and its first access. */
SimBurstInsn tally_accesses(const CoreInsn *step, const SimAnswer *answers, size_t answer_count);
