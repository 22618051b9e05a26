/* profile/stacks.h - What a sink keeps for each open call, on each stack of a trace. */
#pragma once
#include "base/arena.h"
#include "profile/trace.h"

typedef struct {
    char *frames;
    size_t depth, capacity;
} FrameStack;

/* The current stack is kept apart, so that a call or a return follows one pointer to its frame. */
typedef struct {
    size_t frame_bytes;
    uint32_t current;
    FrameStack active;
    char *end;                           /* of its frames that are in use */
    FrameStack parked[TRACE_MAX_STACKS]; /* stale for the current one */
} Stacks;

Stacks *stacks_new(Arena *arena, size_t frame_bytes);
void stacks_switch(Stacks *stacks, uint32_t stack);
void stacks_grow(Stacks *stacks);

static inline const FrameStack *stacks_at(const Stacks *stacks, uint32_t stack)
{
    return stack == stacks->current ? &stacks->active : &stacks->parked[stack];
}

static inline size_t stacks_depth(const Stacks *stacks)
{
    return stacks->active.depth;
}

/* Of the current stack, outermost first. Valid until the next push. */
static inline void *stacks_frame(const Stacks *stacks, size_t index)
{
    return stacks->active.frames + index * stacks->frame_bytes;
}

/* NULL if no call is open. */
static inline void *stacks_top(const Stacks *stacks)
{
    return stacks_depth(stacks) > 0 ? stacks->end - stacks->frame_bytes : NULL;
}

/* The new frame is not cleared. */
static inline void *stacks_push(Stacks *stacks)
{
    if (G_UNLIKELY(stacks->active.depth == stacks->active.capacity))
        stacks_grow(stacks);
    char *frame = stacks->end;
    stacks->active.depth++;
    stacks->end += stacks->frame_bytes;
    return frame;
}

static inline void *stacks_pop(Stacks *stacks)
{
    stacks->active.depth--;
    stacks->end -= stacks->frame_bytes;
    return stacks->end;
}
