/* estimate/saved.h - The cost of each function, as `estimate` or `analyze` saved it in JSON, and
 * what it takes to compare two such results or to hold one against budgets. */
#pragma once
#include <jansson.h>

#include "base/diag.h"

typedef enum { COST_CYCLES, COST_CODE_BYTES, COST_STACK_BYTES, COST_KIND_COUNT } CostKind;

/* "cycles", "size" or "stack". */
extern const char *const cost_kind_names[COST_KIND_COUNT];

#define COST_UNKNOWN UINT64_MAX

typedef struct {
    const char *name;
    DiagPlace place;
    uint64_t of[COST_KIND_COUNT]; /* the cycles are the high estimate */
    const char *formula;          /* of those cycles, which are then its nominal value; or NULL */
    uint64_t wcet;                /* proven */
} SavedFunction;

typedef struct {
    const char *target;
    bool has_estimates, has_proofs;
    const SavedFunction *functions;
    size_t count;
} SavedResult;

/* NULL, with the reason in `diag`, unless `root` is such a result. It is not kept. */
const SavedResult *saved_result(Arena *arena, const json_t *root, const char *path, Diag *diag);

/* ---- Comparing ---- */

typedef struct {
    const SavedFunction *before, *after; /* one is NULL if it was added or removed */
    bool proven;                         /* the cycles are WCETs */
    uint64_t old[COST_KIND_COUNT], new[COST_KIND_COUNT];
} Change;

/* An array of Change, for each function of either, matched by name. */
GArray *saved_compare(Arena *arena, const SavedResult *before, const SavedResult *after);

typedef struct {
    CostKind kind;
    double amount;
    bool relative; /* the amount is a percentage */
} Threshold;

/* Whether it grew by more than that, or lost its bound. */
bool change_exceeds(const Change *change, Threshold threshold);
