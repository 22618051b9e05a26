/* validate/replay.h - Makes a call of the program again, with other contents in the caches. */
#pragma once
#include "validate/validate.h"

/* The machine just after a call instruction has retired. */
typedef struct {
    const SimSnapshot *snapshot;
    uint64_t call, cycles; /* which call it was, and how long it took */
    uint32_t site, return_address;
    uint32_t last_fetch; /* the latest lookup in the code cache, or FLOW_NONE */
} SavedCall;

/* Adds the runs that `options` asks for to `entry`. */
void replay_calls(Arena *arena, const SimConfig *config, ValidatedEntry *entry,
                  const ValidateOptions *options, const SavedCall *calls, size_t count);
