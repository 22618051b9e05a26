/* validate/validate.h - Sets bounds beside real runs.
 * A Validator watches a simulation, times each call of the entries, and holds it against the bounds
 * and the claims behind them. It can then make some of those calls again from other cache states.
 */
#pragma once
#include "sim/sim.h"
#include "validate/call_input.h"
#include "validate/claim.h"
#include "validate/usage.h"

/* Where a run's input came from. */
typedef enum { RUN_PROGRAM, RUN_FILE, RUN_SEARCH, RUN_SOURCE_COUNT } RunSource;

const char *run_source_name(RunSource source);

typedef struct {
    RunSource source;
    uint64_t call;          /* of RUN_PROGRAM: counts the program's calls of the entry from 1 */
    const CallInput *input; /* of the others */
    CacheStart start;
} RunLabel;

/* What makes that run again. */
CallInput run_label_input(RunLabel label, uint32_t entry);
/* "call 2 from cold caches". */
const char *run_label_text(Arena *arena, RunLabel label);

typedef struct {
    uint64_t runs, min, max; /* cycles */
    double mean;
} Observed;

void observed_add(Observed *observed, uint64_t cycles);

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
    GArray *made;             /* if not NULL, gains the RunLabel of each run but the program's */

    /* The rest is the result. */
    Observed observed, by_start[START_KIND_COUNT], by_source[RUN_SOURCE_COUNT];
    RunLabel slowest, fastest;
    uint64_t slowest_call;            /* of the program's own, as it made them; 0 if none */
    uint64_t outside;                 /* runs that broke a bound */
    uint64_t interrupted, unfinished; /* calls that no bound speaks of, and that are not counted */
    uint64_t checked[CLAIM_KIND_COUNT];
    Violation violations[VALIDATE_MAX_VIOLATIONS];
    size_t violation_count;
    RunUsage *slowest_usage, *all_usage; /* NULL unless claims are checked */
} ValidatedEntry;

typedef struct {
    bool check_claims;
    bool sp_given;      /* by the user, who is then at fault if it is wrong */
    uint64_t max_calls; /* stop once every entry has had this many; 0 for no limit */
    bool cold, warm, adversarial;
    uint32_t random_starts, seed;
} ValidateOptions;

static inline bool validate_varies_starts(const ValidateOptions *options)
{
    return options->cold || options->warm || options->adversarial || options->random_starts > 0;
}

typedef struct Validator Validator;

/* Observes `sim` from now on, and fills in `entries`. */
Validator *validator_new(Arena *arena, Sim *sim, ValidatedEntry *entries, size_t count,
                         const ValidateOptions *options);
/* To be called when the run ends with SIM_STOPPED. True if the validator only paused it. */
bool validator_resume(Validator *validator);
/* After the run. Makes the calls from other start states. */
void validator_finish(Validator *validator);

/* Adds a DIAG_CHECK_FAILED for each violation, or if the entry was never timed. */
void validate_diagnose(const Image *image, const ValidatedEntry *entry,
                       const ValidateOptions *options, Diag *diag);
