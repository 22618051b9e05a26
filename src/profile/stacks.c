#include "profile/stacks.h"

const uint64_t trace_nothing[TRACE_MAX_METRICS];

static void free_frames(void *object)
{
    Stacks *stacks = object;
    for (size_t i = 0; i < TRACE_MAX_STACKS; i++)
        g_free(stacks->of[i].frames);
    g_free(stacks);
}

Stacks *stacks_new(Arena *arena, size_t frame_bytes)
{
    Stacks *stacks = g_new0(Stacks, 1);
    stacks->frame_bytes = frame_bytes;
    return arena_adopt(arena, stacks, free_frames);
}
