/* validate/hardware_runs.h - Times measured outside the simulator, held against the bounds. */
#pragma once
#include "profile/hook_log.h"
#include "validate/validate.h"

typedef enum { MEASURED_IN_TABLE, MEASURED_BY_HOOKS, MEASURED_BY_RETIREMENTS } MeasuredKind;

/* A stable word, for JSON. */
const char *measured_kind_name(MeasuredKind kind);

typedef struct {
    Observed observed;
    uint32_t max_line, min_line; /* in the file; 0 if it has no lines */
} MeasuredCalls;

/* What one file says. */
typedef struct {
    MeasuredKind kind;
    const char *path;
    const ValidatedEntry *entries;
    MeasuredCalls *calls; /* for each of them */
    size_t count;
} HardwareRuns;

HardwareRuns *hardware_runs_new(Arena *arena, MeasuredKind kind, const char *path,
                                const ValidatedEntry *entries, size_t count);
void hardware_runs_add(HardwareRuns *runs, size_t entry, uint64_t cycles, uint32_t line);

/* Both are false after reporting an error. */
/* A row for each call. `overhead` is what the measuring adds to each. */
bool hardware_runs_read_table(HardwareRuns *runs, const Image *image, uint64_t overhead,
                              Diag *diag);
bool hardware_runs_read_hooks(HardwareRuns *runs, const Image *image, const HookLogSpec *spec,
                              Diag *diag);

/* Whether a call was slower than the WCET; and faster than the BCET, which hooks cannot show since
 * they see only a part of it. */
bool hardware_runs_above(const HardwareRuns *runs, size_t entry);
bool hardware_runs_below(const HardwareRuns *runs, size_t entry);
/* A DIAG_CHECK_FAILED for each entry with a call outside its bounds; a warning if it has none. */
void hardware_runs_diagnose(const HardwareRuns *runs, const Target *target, Diag *diag);
