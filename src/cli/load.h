/* cli/load.h - Loads what the shared options name. Each function reports its own errors. */
#pragma once
#include "annot/fact.h"
#include "cli/cli.h"
#include "image/image.h"
#include "isa/isa.h"
#include "target/target.h"

typedef struct {
    const Image *image;
    const Target *target;
    const Isa *isa;
    bool from_objects; /* so that its addresses are only assumed */
} CliProgram;

typedef struct {
    const char *name; /* as reports give it */
    uint32_t address;
    const char *exception; /* the first that the vector table has it handle, or NULL */
} CliEntry;

/* As --target, --clock and --set give it. */
TargetRequest cli_target_request(const Cli *cli);
/* From --target, which must be given, --clock and --set. */
const Target *cli_load_target(Cli *cli);
/* The ELF operand on that target. */
bool cli_load_program(Cli *cli, CliProgram *program);
/* Likewise for one ELF, or for any number of objects and archives; `paths` ends with NULL. */
bool cli_load_files(Cli *cli, const char *const *paths, CliProgram *program);
/* From --annotations, --source-dir and --pragmas, and from the ELF itself. */
const Annotations *cli_load_annotations(Cli *cli, const CliProgram *program);
/* Those of --entry, in order and each once. NULL unless there is one at least. */
const CliEntry *cli_find_entries(Cli *cli, const CliProgram *program, size_t *count);
