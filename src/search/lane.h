/* search/lane.h - One strand of the search. In each round every lane does one job, on any thread.
 * A lane has its own machine and random numbers, and reads only what stands still during the round,
 * so the result does not depend on the number of threads or on their timing. */
#pragma once
#include <signal.h>

#include "search/probe.h"
#include "search/steer.h"
#include "search/vet.h"

typedef enum { GOAL_SLOWEST, GOAL_FASTEST, GOAL_COUNT } Goal;

typedef struct {
    GByteArray *genome; /* NULL if there is none */
    uint64_t cycles;
} Candidate;

static inline bool goal_prefers(Goal goal, uint64_t cycles, const Candidate *rival)
{
    return !rival->genome ||
           (goal == GOAL_SLOWEST ? cycles > rival->cycles : cycles < rival->cycles);
}

/* Replaces its genome with a copy. */
void candidate_set(Candidate *candidate, const GByteArray *genome, uint64_t cycles);
void candidate_clear(Candidate *candidate);

typedef struct {
    const SimConfig *config;
    const BoundResult *bound;
    InputSpace *space;
    GMutex lock;
    const volatile sig_atomic_t *interrupted;

    Candidate champions[GOAL_COUNT];
    CacheStart starts[GOAL_COUNT];
    const Hardware *hardware[GOAL_COUNT]; /* those starts, for the champions */
    GPtrArray *pool; /* genomes that take some branch more often than any other does */
    uint32_t records[PROBE_SLOTS]; /* how often */
    const PathGuide *guide;        /* NULL if there is no bound */
    uint64_t max_cycles;           /* of a run */
    bool careful;                  /* some input has been unfit, so vet each gain at once */
} Field;

/* Whether no run can do better. */
bool field_is_met(const Field *field, Goal goal, uint64_t cycles);

typedef enum {
    ROLE_CLIMB,   /* from the champion */
    ROLE_ROAM,    /* from somewhere else, and downhill now and then */
    ROLE_EXPLORE, /* for branch counts that are new, or nearer to the worst path's */
    ROLE_STEER,
} Role;

typedef struct {
    Goal goal;
    Role role;
    SteerStyle style;
    uint64_t work;
} Job;

typedef struct {
    Job job;

    /* What the job came to. */
    Candidate best;
    Candidate suspect; /* the first that ran past the WCET or that an annotation excludes */
    GPtrArray *finds;  /* genomes for the pool */
    uint64_t runs, work, questions;

    Arena *arena;
    GRand *random;
    Probe *probe;
    Vetter *vetter;
    Candidate current;
    Goal current_goal;
    bool gained; /* in its last job */
} Lane;

/* Its parts are made when it first runs. */
void lane_start(Lane *lane, Arena *arena, const uint32_t *seeds, size_t seed_count);
void lane_run(Lane *lane, Field *field);
