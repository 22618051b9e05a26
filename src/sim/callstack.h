/* sim/callstack.h - The calls that are open, kept only to say where a run ended.
 * It holds the innermost SIM_MAX_FRAMES, and is a best effort under longjmp and task switches. */
#pragma once
#include "sim/sim.h"

typedef struct {
    uint32_t site;
    uint32_t return_address; /* odd for an exception */
} Frame;

typedef struct {
    Frame frames[SIM_MAX_FRAMES]; /* a ring */
    uint32_t top, depth;
} CallStack;

enum { FRAME_EXCEPTION = 1 };

static inline const Frame *callstack_frame(const CallStack *stack, uint32_t from_top)
{
    return &stack->frames[(stack->top - from_top) % SIM_MAX_FRAMES];
}

static inline void callstack_push(CallStack *stack, uint32_t site, uint32_t return_address)
{
    stack->frames[++stack->top % SIM_MAX_FRAMES] = (Frame){ site, return_address };
    stack->depth += stack->depth < SIM_MAX_FRAMES;
}

/* Closes the frame that returns to `address` and all above it, if it is among the innermost
 * `reach` and no exception lies between. */
static inline void callstack_pop(CallStack *stack, uint32_t address, uint32_t reach)
{
    for (uint32_t i = 0; i < reach && i < stack->depth; i++) {
        const uint32_t return_address = callstack_frame(stack, i)->return_address;
        if (return_address == address) {
            stack->top -= i + 1;
            stack->depth -= i + 1;
        }
        if (return_address == address || return_address == FRAME_EXCEPTION)
            return;
    }
}

/* The `reach` of a jump through a register. */
static inline uint32_t callstack_reach(const Insn *insn)
{
    return insn->control == CONTROL_RETURN ? SIM_MAX_FRAMES : 1;
}
