/* cli/commands.h - The commands, each defined in the file of its name and listed in main.c. */
#pragma once
#include "cli/cli.h"

extern const CliCommand analyze_command;
extern const CliCommand annotate_command;
extern const CliCommand simulate_command;
extern const CliCommand validate_command;
extern const CliCommand check_command;
extern const CliCommand verify_command;
extern const CliCommand profile_command;
extern const CliCommand estimate_command;
extern const CliCommand diff_command;
extern const CliCommand cachesim_command;
extern const CliCommand targets_command;
extern const CliCommand import_command;
