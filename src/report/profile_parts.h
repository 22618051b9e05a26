/* report/profile_parts.h - Names and columns that the views and exports of `profile` share. */
#pragma once
#include "report/place.h"
#include "report/profile.h"

typedef struct {
    const char *name;
    bool has_address;
    uint64_t address, size; /* the size is 0 if it is unknown */
    SourcePosition position;
} FunctionInfo;

FunctionInfo profile_function_info(const ProfileReport *report, TraceCall call);
/* The function whose symbol holds the address, or CALLS_NO_FUNCTION. */
TraceCall profile_function_at(const ProfileReport *report, uint64_t address);
/* NULL if the trace has no tasks, unless it is a handler's. */
const char *profile_task_name(const ProfileReport *report, uint64_t task);

/* Of the nth metric that is shown. */
const char *profile_metric_key(const ProfileReport *report, size_t shown);
const char *profile_metric_title(const ProfileReport *report, size_t shown);

void profile_add_formula_columns(const ProfileReport *report, Table *table);
void profile_add_formulas(const ProfileReport *report, Table *table, const uint64_t *spent);

/* A column for each metric that is shown, with the first one's share of the total, and for each
 * formula. */
void profile_add_metric_columns(const ProfileReport *report, Table *table);
void profile_add_metrics(const ProfileReport *report, Table *table, const uint64_t *spent);

/* A row's name, set in by its depth. */
const char *profile_indented(const ProfileReport *report, size_t depth, const char *name);

typedef struct {
    size_t first, end; /* in SiteProfile.code */
    uint64_t spent;
} CodeGroup;

/* A CodeGroup for each function's instructions, the costliest function first. */
const GArray *profile_code_groups(const ProfileReport *report);
