/* estimate/arguments.h - The terms for a function's arguments, and their values at a call.
 * Arguments are numbered by register and then, from REG_ARCH_COUNT on, by word of the stack. */
#pragma once
#include "estimate/values.h"

enum { STACK_ARGUMENTS = 6, ARGUMENT_COUNT = REG_ARCH_COUNT + STACK_ARGUMENTS };

/* Gives each a symbol, whose name is in `lasting`. */
void arguments_enter(Arena *lasting, const Evaluator *evaluator, uint32_t function,
                     const char *name, Values *values);
/* ARGUMENT_COUNT of them; NULL for each that is not known. */
const Poly **arguments_at_call(const Evaluator *evaluator, Values *values);
