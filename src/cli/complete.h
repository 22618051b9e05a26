/* cli/complete.h - `cyclebound --complete WORD...`, which the shells' completion scripts call. */
#pragma once
#include "cli/cli.h"

/* `words` are those after the program's name, up to the one being typed, which may be empty. Prints
 * what that one may become, a line each; or nothing, where a file's name belongs. */
void cli_complete(Cli *cli, const CliCommand *const *commands, char **words);
