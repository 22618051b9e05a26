/* flow/loop/ranking.h - Ranking functions: a sum of a loop's variables that falls in every pass and
 * cannot fall below zero, and so bounds the passes. They are guessed from the exits' conditions. */
#pragma once
#include "flow/loop/invariant.h"

enum { RANKING_MAX_VARIABLES = 4 };

typedef struct {
    Linear start; /* its value in the first pass */
    uint32_t count;
    guint variables[RANKING_MAX_VARIABLES];
    uint32_t factors[RANKING_MAX_VARIABLES];
    uint32_t most;  /* no less than `start` */
    uint32_t slack; /* how much has been added to it, to keep it from going below zero */
    uint64_t bound; /* on back edges: a guess, until ranking_check() has returned no more */
    bool steady;    /* falls by the same in every pass */
    bool exact;     /* and from a known start */
} Ranking;

/* Guesses from the conditions under which a probe stayed in the loop, lowest bound first. Atoms
 * from `probe_clock` on were made during the probe. Marks the variables that the exits test. */
GArray *ranking_guess(Invariant *invariant, const GArray *guards, const States *back,
                      uint32_t probe_clock);
/* Its value in a state. False if the state has lost one of its variables. */
bool ranking_evaluate(const Ranking *ranking, const Invariant *invariant, const State *state,
                      Linear *sum);
/* Adds to a header state that the function is from zero to `most`. False if it has no value. */
bool ranking_assume(const Ranking *ranking, const Invariant *invariant, State *header);
/* The bound on back edges that a pass from `header` bears out, or COUNT_UNBOUNDED. */
uint64_t ranking_check(const Ranking *ranking, const Invariant *invariant, const State *header,
                       const States *back);
/* After a failed check, makes room below zero if that may be all that it lacks. */
bool ranking_loosen(Ranking *ranking, const Invariant *invariant, const States *back);
