/* support/machine.h - Simulators for tests. A failure fails the test. */
#pragma once
#include "sim/sim.h"

/* `target` is a name or a file, followed by any settings, with blanks between. */
SimConfig test_config(Arena *arena, const Image *image, const char *target);
Sim *test_sim(Arena *arena, const SimConfig *config);
/* Makes it interpret every instruction rather than run translated blocks. */
void test_interpret(Sim *sim);
/* The program must exit with status 0. */
void test_run_to_exit(Sim *sim);
/* A word of the simulated program's. */
uint32_t test_word(Sim *sim, const char *symbol, uint32_t index);
