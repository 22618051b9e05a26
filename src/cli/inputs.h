/* cli/inputs.h - Making the calls of an input file, for every command that takes --input. */
#pragma once
#include "cli/run.h"
#include "validate/input_file.h"
#include "validate/stage.h"

/* Starts with `run` set, and the rest zeroed. */
typedef struct {
    CliRun *run;
    GArray *stages;
} CliStages;

/* Each reports its own errors, and is then NULL or false. */
/* It warns of a file that was made for another ELF. */
const InputFile *cli_read_inputs(CliRun *run, const char *path, uint32_t entry);
/* The stage of a call, made only once for each place. `file` is blamed if there is none. */
const Stage *cli_stage(CliStages *stages, CallPlace place, const char *file);
/* The call as stage_settle() makes it. */
const CallInput *cli_settle_input(CliStages *stages, const CallInput *input, const char *file);
/* Puts `sim` at the start of a settled call, with its caches. */
void cli_enter_call(CliStages *stages, Sim *sim, const CallInput *input);
/* Warns if the file says that the call takes other than these cycles, and was made for this run. */
void cli_check_filed_cycles(CliRun *run, const InputFile *file, const FiledCall *call,
                            uint64_t cycles);
