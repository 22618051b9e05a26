/* support/loop_runs.h - How often loops really repeat, counted while Unicorn runs main(). */
#pragma once
#include "cfg/cfg.h"

typedef struct {
    const CfgFunction *function;
    const CfgLoop *loop;
    uint64_t most; /* back edges in one entry */
} LoopRun;

/* Of the widest instruction set for the image's machine. */
const Isa *test_isa(Arena *arena, const Image *image);
/* Each loop that was entered within the first `max_instructions`. */
const LoopRun *loop_runs(Arena *arena, const Image *image, size_t max_instructions, size_t *count);
