/* flow/domain/access.h - Loads and stores on an abstract state. */
#pragma once
#include "flow/domain/state.h"

/* Whether accesses that start at these absolute addresses can touch no local. */
bool access_is_off_stack(const Machine *machine, Range starts, uint32_t bytes);
Site access_site(const Machine *machine, const State *state, Value address, uint32_t bytes);
Value access_load(Machine *machine, State *state, const Site *site, bool is_signed);
/* `saves` if a function is saving a register of its caller's, which no pointer may reach. */
void access_store(Machine *machine, State *state, const Site *site, Value value, bool saves);
/* Stores unknown values anywhere that `reach` allows. */
void access_clobber(Machine *machine, State *state, Reach reach, uint32_t bytes);

/* Whether two accesses share a byte: the range 0, 1 or both. */
Range access_overlap(const State *state, const Site *a, const Site *b);
