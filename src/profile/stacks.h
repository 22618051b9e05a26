/* profile/stacks.h - What a sink keeps for each open call, on each stack of a trace. */
#pragma once
#include "base/arena.h"
#include "profile/trace.h"

typedef struct {
    char *frames;
    size_t depth, capacity;
} FrameStack;

typedef struct {
    size_t frame_bytes;
    uint32_t current;
    FrameStack of[TRACE_MAX_STACKS];
} Stacks;

Stacks *stacks_new(Arena *arena, size_t frame_bytes);

static inline size_t stacks_depth(const Stacks *stacks)
{
    return stacks->of[stacks->current].depth;
}

/* Of the current stack, outermost first. Valid until the next push. */
static inline void *stacks_frame(const Stacks *stacks, size_t index)
{
    return stacks->of[stacks->current].frames + index * stacks->frame_bytes;
}

/* NULL if no call is open. */
static inline void *stacks_top(const Stacks *stacks)
{
    return stacks_depth(stacks) > 0 ? stacks_frame(stacks, stacks_depth(stacks) - 1) : NULL;
}

/* The new frame is not cleared. */
static inline void *stacks_push(Stacks *stacks)
{
    FrameStack *stack = &stacks->of[stacks->current];
    if (stack->depth == stack->capacity) {
        stack->capacity = MAX(2 * stack->capacity, 16);
        stack->frames = g_realloc_n(stack->frames, stack->capacity, stacks->frame_bytes);
    }
    return stacks_frame(stacks, stack->depth++);
}

static inline void *stacks_pop(Stacks *stacks)
{
    return stacks_frame(stacks, --stacks->of[stacks->current].depth);
}
