/* validate/cache_start.h - What to put in the caches and predictor tables before a call.
 * Each kind of start follows from the call and the seed alone, so a witness need only name it. */
#pragma once
#include "validate/stage.h"

/* What one run of a call touched. */
typedef struct DryRun DryRun;

DryRun *dry_run_new(Arena *arena, const SimConfig *config, const Stage *stage,
                    const CallInput *input, uint64_t max_cycles);
/* For stage_enter(): NULL for START_PROGRAM, and otherwise valid until it is next asked.
 * An adversarial start has every line dirty and of no use to the call, and every counter trained
 * against its branch's first direction. A seed other than 0 also plants lines of the call so that
 * they are soon evicted, which under FIFO and PLRU can cost more than their absence. */
const Hardware *dry_run_hardware(DryRun *dry_run, CacheStart start);

/* The same for the start that `input` names, rehearsing only if that needs it. */
const Hardware *cache_start_of(Arena *arena, const SimConfig *config, const Stage *stage,
                               const CallInput *input, uint64_t max_cycles);

/* How many adversarial seeds, from 0, are worth trying on this target. 0 if it remembers nothing.
 */
uint32_t cache_start_adversaries(const Target *target);
