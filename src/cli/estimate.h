/* cli/estimate.h - What the estimate and diff commands share. */
#pragma once
#include "cli/bounds.h"
#include "estimate/saved.h"
#include "report/estimate.h"

/* Starts zeroed. */
typedef struct {
    char **parameters, **budgets; /* as given */
    const char *jobs;             /* likewise */
    gboolean prove, warn_only, listings, misses, advice;

    TermValue *values; /* from cli_parse_parameters() on */
    size_t value_count;
} CliEstimateOptions;

/* clang-format off */
#define CLI_ESTIMATE_OPTIONS(options)                                                              \
    { "param", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).parameters,                         \
      "Give a term of the formulas a value, as in n=64, or a pointer its array; may be repeated", "NAME=N" },              \
    { "prove", 0, 0, G_OPTION_ARG_NONE, &(options).prove,                                          \
      "Run the full analysis on each function too, which is much slower", NULL },                  \
    CLI_JOBS_OPTION((options).jobs),                                                               \
    { "budget", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).budgets,                             \
      "The most that functions may take, as in task=250us or '*_isr=300cycles'; may be repeated",  \
      "F=TIME" },                                                                                  \
    { "warn-only", 0, 0, G_OPTION_ARG_NONE, &(options).warn_only,                                  \
      "Exit with 0 even if a limit is passed", NULL }
/* clang-format on */

/* Each that returns a bool is false after reporting an error. */
bool cli_parse_parameters(Cli *cli, CliEstimateOptions *options);
/* Each --entry, or else every function, of the files that cli_load_files() takes. */
bool cli_estimate(Cli *cli, const char *const *paths, const CliEstimateOptions *options,
                  EstimateReport *report);
/* Warns of each function that is over its budget, and adds to `over`. */
bool cli_check_budgets(Cli *cli, const CliEstimateOptions *options, const SavedResult *result,
                       uint64_t clock_hz, size_t *over);
/* Fails the command if `over` limits were passed, and warns of a --param that names nothing. */
void cli_conclude_estimate(Cli *cli, const CliEstimateOptions *options, size_t over);
