/* validate/validate.h - Sets bounds beside real runs.
 * A Validator watches a simulation, times each call of the entries, and holds it against the bounds
 * and the claims behind them. It can then make some of those calls again from other cache states.
 */
#pragma once
#include "sim/sim.h"
#include "validate/claim.h"

/* What the caches and predictor tables hold when a call starts. */
typedef enum {
    START_PROGRAM, /* what the program left there */
    START_COLD,
    START_WARM, /* what the same call leaves */
    START_RANDOM,
    START_KIND_COUNT,
} StartKind;

const char *start_kind_name(StartKind kind);

typedef struct {
    uint64_t call; /* counts the program's calls of the entry from 1 */
    StartKind start;
    uint32_t seed; /* of START_RANDOM */
} RunLabel;

typedef struct {
    uint64_t runs, min, max; /* cycles */
    double mean;
} Observed;

typedef struct {
    Breach breach;
    RunLabel first;
    uint64_t runs; /* that broke the same kind of claim at the same place */
} Violation;

enum { VALIDATE_MAX_VIOLATIONS = 100, VALIDATE_MAX_REPLAYED_CALLS = 32 };

typedef struct {
    const char *name;
    uint32_t address;
    const BoundResult *bound; /* if it is not bounded, calls are only timed */

    /* The rest is the result. */
    Observed observed, by_start[START_KIND_COUNT];
    RunLabel slowest;
    uint64_t outside;                 /* runs that broke a bound */
    uint64_t interrupted, unfinished; /* calls that no bound speaks of, and that are not counted */
    uint64_t checked[CLAIM_KIND_COUNT];
    Violation violations[VALIDATE_MAX_VIOLATIONS];
    size_t violation_count;
} ValidatedEntry;

typedef struct {
    bool check_claims;
    bool sp_given;      /* by the user, who is then at fault if it is wrong */
    uint64_t max_calls; /* stop once every entry has had this many; 0 for no limit */
    bool cold, warm;
    uint32_t random_starts, seed;
} ValidateOptions;

typedef struct Validator Validator;

/* Observes `sim` from now on, and fills in `entries`. */
Validator *validator_new(Arena *arena, Sim *sim, ValidatedEntry *entries, size_t count,
                         const ValidateOptions *options);
/* To be called when the run ends with SIM_STOPPED. True if the validator only paused it. */
bool validator_resume(Validator *validator);
/* After the run. Makes the calls from other start states. */
void validator_finish(Validator *validator);
/* Adds a DIAG_CHECK_FAILED for each violation, and for an entry that was never timed. */
void validator_diagnose(const Validator *validator, Diag *diag);
