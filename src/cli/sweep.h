/* cli/sweep.h - `analyze` and `simulate` over several --target and the values of each --sweep. */
#pragma once
#include "cli/bounds.h"
#include "cli/run.h"

bool cli_sweeps(const Cli *cli);
/* Each does the command's whole job. */
void cli_sweep_bounds(Cli *cli, const CliBoundOptions *options);
/* `run` has only its options. `measured` ends with NULL; if it is empty, the whole run is timed. */
void cli_sweep_runs(Cli *cli, const CliRun *run, char **measured);
