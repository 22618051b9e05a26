/* soak/setups.h - Random choices of how to build a program, and of targets that can run it. */
#pragma once
#include "support/snippet.h"
#include "target/target.h"

typedef struct {
    Snippet snippet; /* all but its source */
    /* No two are alike. The instructions and the RAM of the first are those of all. */
    const TargetRequest *targets;
    size_t target_count;
    uint64_t spent_work; /* as in FlowRequest */
} Setup;

/* The same seed always gives the same. There may be fewer targets than were asked for. */
Setup setup_choose(Arena *arena, uint32_t seed, size_t target_count);
/* As the command line has it: "--target ibex --set memory.wait-states=1". */
const char *setup_target_options(Arena *arena, const TargetRequest *target);
