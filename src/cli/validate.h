/* cli/validate.h - The parts of the validate command. */
#pragma once
#include "cli/bounds.h"
#include "cli/inputs.h"
#include "report/validation.h"

/* As given. */
typedef struct {
    CliRun run;
    CliBoundOptions bounds;
    const char *max_calls, *random_starts, *seed;
    gboolean no_claims, cold, warm, adversarial, no_program_runs, all;
    char **inputs;
    const char *witness, *deadline;

    gboolean search, merge, tighten;
    const char *budget, *shard;

    char **measured;
    const char *overhead, *log, *layout, *hook_cost, *retire_log;
} ValidateArguments;

typedef struct {
    Cli *cli;
    ValidateArguments given;
    ValidateOptions options;
    SearchOptions search;

    CliProgram program;
    AnalysisReport analysis;
    CliStages stages;
    const volatile sig_atomic_t *interrupted;
    GPtrArray *files; /* InputFile, of --input and then of --merge */

    ValidatedEntry *entries;
    EntryFindings *findings;
    ValidationReport report;
    FiledShard shard; /* for the witness */
} ValidateJob;

/* Each is false after reporting wrong usage or bad input. */

/* validate_options.c. Also false after --help. */
bool validate_parse(ValidateJob *job);

/* validate_calls.c */
bool validate_read_files(ValidateJob *job);
bool validate_run_files(ValidateJob *job);
bool validate_search(ValidateJob *job);
/* Makes the runs with these RunLabels again. */
void validate_run_again(ValidateJob *job, ValidatedEntry *entry, const GArray *labels);

/* validate_hardware.c */
bool validate_read_hardware(ValidateJob *job);
