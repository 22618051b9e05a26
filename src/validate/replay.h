/* validate/replay.h - Makes single calls, and judges each as the program's own are judged. */
#pragma once
#include "validate/cache_start.h"
#include "validate/validate.h"

typedef struct Replayer Replayer;

/* Its runs are added to `entry`, and their texts to `arena`. */
Replayer *replayer_new(Arena *arena, const SimConfig *config, ValidatedEntry *entry,
                       const ValidateOptions *options);

typedef struct {
    SimOutcome outcome; /* its cause is valid until the next run */
    uint64_t cycles;
    bool fits;    /* every patch is in the target's memory; if not, nothing ran */
    bool counted; /* it returned and was not interrupted */
} Replayed;

/* `label.input` is run from `label.start`, and must live as long as the entry. */
Replayed replayer_run(Replayer *replayer, const Stage *stage, RunLabel label, uint64_t max_cycles);
/* The same input again, from each start that `options` asks for. `cycles` is what it took. */
void replayer_vary_starts(Replayer *replayer, const Stage *stage, RunLabel label, uint64_t cycles);
