/* cli/run.h - Running a program, for every command that does: its options, its console, progress
 * on a terminal, and Ctrl-C. */
#pragma once
#include <signal.h>

#include "cli/load.h"
#include "sim/sim.h"

/* Starts zeroed, and stays where it is. */
typedef struct {
    const char *max_cycles_text, *stimulus_path, *console_path; /* as given */
    bool console_to_stdout; /* set by the command; otherwise it goes to standard error */

    SimConfig config; /* from cli_run_start() on, as is all below */
    Sim *sim;
    uint64_t max_cycles;
    GString *output; /* the start of what the program printed */

    Cli *cli;
    SimOutcome outcome; /* SIM_RUNNING until it has ended */
    FILE *console;
    GString *line;
    const volatile sig_atomic_t *interrupted;
    gint64 start_time, progress_time; /* microseconds */
    bool progress_shown;
} CliRun;

/* clang-format off */
#define CLI_RUN_OPTIONS(run)                                                                       \
    { "max-cycles", 0, 0, G_OPTION_ARG_FILENAME, &(run).max_cycles_text,                           \
      "Stop the run after this many cycles, as in 5e9", "N" },                                     \
    { "stimulus", 0, 0, G_OPTION_ARG_FILENAME, &(run).stimulus_path,                               \
      "Device registers and interrupts", "FILE" },                                                 \
    { "console", 0, 0, G_OPTION_ARG_FILENAME, &(run).console_path,                                 \
      "Write what the program prints there, byte for byte", "FILE" }
/* clang-format on */

/* A machine just out of reset, or NULL after reporting an error. */
Sim *cli_run_start(Cli *cli, CliRun *run, const CliProgram *program);
/* Runs the part before a cycle, if that is within the limit. True if there is more to run. */
bool cli_run_until(CliRun *run, uint64_t cycle);
/* Runs it to its end, and reports a fault, the limit, a failing status or Ctrl-C in `diag`. */
SimOutcome cli_run_finish(CliRun *run);
