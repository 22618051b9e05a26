/* cli/bounds.h - Bounding the entries that the options name, for every command that does. */
#pragma once
#include "cli/load.h"
#include "report/analysis.h"
#include "sched/finding.h"

enum { CLI_MAX_EFFORT = 1000 };

/* Starts zeroed. */
typedef struct {
    const char *sp, *effort, *jobs; /* as given */
    bool keep_registers;            /* set by the command: see BoundRequest */
} CliBoundOptions;

/* clang-format off */
#define CLI_JOBS_OPTION(text)                                                                      \
    { "jobs", 'j', 0, G_OPTION_ARG_FILENAME, &(text),                                              \
      "Work on this many threads; by default, one for each processor", "N" }
#define CLI_BOUND_OPTIONS(options)                                                                 \
    { "sp", 0, 0, G_OPTION_ARG_FILENAME, &(options).sp,                                            \
      "The stack pointer when the entry is called, if the ELF does not show it", "ADDRESS" },      \
    { "effort", 0, 0, G_OPTION_ARG_FILENAME, &(options).effort,                                    \
      "Work up to N times as hard for a tighter bound", "N" },                                     \
    CLI_JOBS_OPTION((options).jobs)
/* clang-format on */

/* The value of --jobs, which may be NULL. False after reporting an error. */
bool cli_parse_jobs(Cli *cli, const char *text, uint32_t *threads);
/* The same, for threads that each run the analysis. */
bool cli_parse_analysis_jobs(Cli *cli, const char *text, uint32_t *threads);

/* Loads the annotations and analyzes each --entry, which then has a bound or gaps. Fills in all of
 * `report` but `all`. False after reporting bad input. */
bool cli_bound_entries(Cli *cli, const CliProgram *program, const CliBoundOptions *options,
                       AnalysisReport *report);
/* The same for the one span between two places, inside any --entry. */
bool cli_bound_span(Cli *cli, const CliProgram *program, const CliBoundOptions *options,
                    const char *from, const char *to, AnalysisReport *report);
/* Adds a DIAG_NO_BOUND that names the entries with no bound, if there are any. Call it once their
 * gaps have been written (report/gaps.h), since it refers to them. */
void cli_report_no_bound(Cli *cli, const AnalysisReport *report);
/* Adds a DIAG_CHECK_FAILED for each that failed, but for those that say there is no bound. */
void cli_report_findings(Cli *cli, Findings findings);
/* Writes a file and drops the reference. Does nothing with NULL. */
void cli_write_json(Cli *cli, const char *path, json_t *value);
/* Of --deadline; 0 if `text` is NULL. False after reporting an error. */
bool cli_parse_deadline(Cli *cli, const char *text, const Target *target, uint64_t *cycles);
