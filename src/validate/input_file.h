/* validate/input_file.h - Reads files of calls: those that users write, and witnesses.
 * docs/input-files.md has the format, and report/witness.h writes it. */
#pragma once
#include "sim/sim.h"
#include "validate/call_input.h"

enum { INPUT_FILE_VERSION = 1 };

typedef struct {
    CallInput input; /* its entry is FLOW_NONE if neither the file nor the caller names one */
    uint64_t cycles; /* that it is said to take; 0 if the file does not say */
} FiledCall;

/* Which part of a search wrote the file. */
typedef struct {
    uint32_t index, count; /* from 1; a count of 0 if no search did */
    uint32_t seed;
    uint64_t runs, work;
} FiledShard;

typedef struct {
    const char *path;
    const FiledCall *calls;
    size_t count;
    FiledShard shard;
    bool other_program, other_target; /* than the file says that it was made for */
} InputFile;

/* Calls that name no entry are of `entry`, which may be FLOW_NONE. NULL after reporting an error.
 */
const InputFile *input_file_read(Arena *arena, const char *path, const SimConfig *config,
                                 uint32_t entry, Diag *diag);

/* What a file's "elf_sha256" and "target_sha256" hold. */
const char *input_file_program_digest(Arena *arena, const Image *image);
const char *input_file_target_digest(Arena *arena, const Target *target);
