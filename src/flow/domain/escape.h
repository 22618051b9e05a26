/* flow/domain/escape.h - Which locals a pointer of unknown value may reach. */
#pragma once
#include "flow/domain/state.h"

/* Notes that `value` has gone where the analysis cannot follow it. If it may be the address of a
 * local, that local has escaped, and so has every local whose address it holds. */
void escape_value(Machine *machine, State *state, Value value);
/* The same for every value in the stack cells at these offsets. */
void escape_contents(Machine *machine, State *state, int32_t first, int32_t last);
/* Whether any byte at these offsets has escaped; with `only_volatile`, any that is volatile too. */
bool escape_touches(const State *state, int32_t first, int32_t last, bool only_volatile);
/* Forgets all that lies below sp, when a function has returned. */
void escape_pop(const Machine *machine, State *state);
