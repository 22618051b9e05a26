/* cli/annotate_runs.h - The part of the annotate command that drafts values from runs. */
#pragma once
#include "cli/inputs.h"
#include "report/annotation_file.h"

/* Starts zeroed, and stays where it is. */
typedef struct {
    gboolean wanted, no_program_runs;
    char **inputs;
    const char *max_calls_text;
    CliRun run;

    uint64_t max_calls;
    size_t drafted;
} AnnotateRuns;

/* clang-format off */
#define ANNOTATE_RUN_OPTIONS(runs)                                                                 \
    { "from-runs", 0, 0, G_OPTION_ARG_NONE, &(runs).wanted,                                        \
      "Draft values from simulated runs, marked as unproven", NULL },                              \
    { "input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &(runs).inputs,                                \
      "Make the calls in this file too; may be repeated", "FILE" },                                \
    { "no-program-runs", 0, 0, G_OPTION_ARG_NONE, &(runs).no_program_runs,                         \
      "Make only those calls", NULL },                                                             \
    { "max-calls", 0, 0, G_OPTION_ARG_FILENAME, &(runs).max_calls_text,                            \
      "Stop the program once an entry has had this many calls", "N" },                             \
    CLI_RUN_OPTIONS((runs).run)
/* clang-format on */

/* False after reporting wrong usage. With `boots`, `run` is started even without --from-runs. */
bool annotate_runs_start(Cli *cli, AnnotateRuns *runs, const CliProgram *program, bool boots);
/* Runs the entry, and adds an annotation for each gap: a draft where the runs show a value. Loops
 * that stay below their bounds get drafts too. Returns how many have a blank to fill in. */
size_t annotate_runs_add(AnnotateRuns *runs, AnnotationFile *file, Binder *binder,
                         const CliEntry *entry, const FlowOutcome *outcome);
