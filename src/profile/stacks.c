#include "profile/stacks.h"

const uint64_t trace_nothing[TRACE_MAX_METRICS];

static void free_frames(void *object)
{
    Stacks *stacks = object;
    for (uint32_t i = 0; i < TRACE_MAX_STACKS; i++)
        g_free(stacks_at(stacks, i)->frames);
    g_free(stacks);
}

Stacks *stacks_new(Arena *arena, size_t frame_bytes)
{
    Stacks *stacks = g_new0(Stacks, 1);
    stacks->frame_bytes = frame_bytes;
    return arena_adopt(arena, stacks, free_frames);
}

void stacks_switch(Stacks *stacks, uint32_t stack)
{
    stacks->parked[stacks->current] = stacks->active;
    stacks->current = stack;
    stacks->active = stacks->parked[stack];
    stacks->end = stacks->active.frames ? stacks_frame(stacks, stacks->active.depth) : NULL;
}

void stacks_grow(Stacks *stacks)
{
    FrameStack *stack = &stacks->active;
    stack->capacity = MAX(2 * stack->capacity, 16);
    stack->frames = g_realloc_n(stack->frames, stack->capacity, stacks->frame_bytes);
    stacks->end = stacks_frame(stacks, stack->depth);
}
