/* flow/loop/symbolic.h - Runs code on formulas, along all its paths at once.
 * Registers, constant memory and words that the code pushes are followed exactly. All other memory
 * may hold anything at each read, and so may whatever a loop that is passed through changes. */
#pragma once
#include "cfg/cfg.h"
#include "flow/domain/state.h"
#include "smt/formula.h"

typedef struct Symbolic Symbolic;

Symbolic *symbolic_new(Arena *arena, Formula *formula, Cfg *cfg, const Machine *machine);
/* Runs the next function of a call chain up to its call at `site`. False if it cannot be followed.
 */
bool symbolic_run_to_call(Symbolic *s, const CfgFunction *function, uint32_t site);
/* Runs the last one into `loop`. `rounds[n]` becomes a word that is not 0 on any run that takes
 * the back edges n + 1 times in one entry. Returns how many it had room to work out.
 * Unless `guesses` is NULL, branches that stay in the loop may go either way, and it is set if
 * there is one. They seldom set the count, and bring in all of the loop's arithmetic. */
uint32_t symbolic_unwind(Symbolic *s, const CfgFunction *function, const CfgLoop *loop,
                         Word *rounds, uint32_t count, bool *guesses);
