/* cli/cli.h - What every command is built from.
 * A command parses its arguments with cli_parse(), does its job, and writes to cli_output(). It
 * reports trouble only through `diag`, from which the exit status follows. */
#pragma once
#include <stdio.h>

#include "base/diag.h"
#include "report/format.h"
#include "target/target.h"

/* The shared operands and options that a command takes. All take --format and --output. */
typedef enum {
    CLI_ELF = 1 << 0,         /* one operand, which must be given */
    CLI_OPERANDS = 1 << 1,    /* any number, which the command checks */
    CLI_TARGET = 1 << 2,      /* --target, --clock, --set */
    CLI_ENTRIES = 1 << 3,     /* --entry */
    CLI_ANNOTATIONS = 1 << 4, /* --annotations, --pragmas, --source-dir */
    CLI_SOURCES = 1 << 5,     /* --source-dir alone */
    CLI_SWEEP = 1 << 6,       /* with CLI_TARGET: --sweep, and more than one --target */
} CliShared;

/* As an entry, every handler in the vector table. No symbol of C has a hyphen. */
#define CLI_ALL_HANDLERS "all-handlers"

typedef struct Cli Cli;

typedef struct {
    const char *name;
    const char *usage;   /* what follows the name: "ELF --target T" */
    const char *summary; /* one line, with no full stop */
    const char *example; /* whole command lines */
    unsigned shared;     /* CliShared */
    unsigned formats;    /* REPORT_BIT()s; the lowest is the default */
    const char *updates; /* an option whose files are read, and may then be written; or NULL */
    void (*run)(Cli *cli);
} CliCommand;

typedef struct {
    const char *option, *path;
} CliNamedFile;

/* What cli_parse() found. Strings are NULL if not given; lists end with NULL and may be empty. */
typedef struct {
    char **operands;
    const char *elf; /* the first operand */
    const char *target, *clock;
    TargetPlaces target_places; /* of what a system file adds to the options */
    char **settings, **entries, **annotations, **source_dirs;
    char **targets, **sweeps; /* only with CLI_SWEEP; `target` is then the first */
    gboolean pragmas;
    ReportFormat format;
    const char *output;
} CliOptions;

struct Cli {
    Arena *arena;
    Diag *diag;
    const CliCommand *command;
    CliOptions options;

    char **arguments;    /* the command's name and what follows it */
    GPtrArray *files;    /* being written */
    GArray *named_files; /* CliNamedFile, from the options: no output may replace another */
    size_t diagnostics_shown;
    /* If set, cli_parse() only shows it the command's options, and parses nothing. */
    void (*inspect)(Cli *cli, const GOptionEntry *entries);
};

/* Parses the shared options and the command's own, which end with G_OPTION_ENTRY_NULL and may be
 * NULL. Take text as G_OPTION_ARG_FILENAME(_ARRAY), which passes bytes through in any locale; the
 * arena frees it. False if the command has nothing more to do: after --help, or an error. */
bool cli_parse(Cli *cli, const GOptionEntry *own);
/* Each leaves the value alone if `text` is NULL, and is false after reporting an error. */
/* Decimal, 0x hexadecimal, or a power of ten as in 5e9. */
bool cli_parse_count(Cli *cli, const char *option, const char *text, uint64_t max, uint64_t *value);
/* The index of `text` among the choices, in any letter case. */
bool cli_parse_choice(Cli *cli, const char *option, const char *text, const char *const *choices,
                      size_t count, size_t *index);
/* As in "a, b or c". */
const char *cli_join_choices(Arena *arena, const char *const *choices, size_t count);
/* One of the command's formats, or with NULL `text` its default. */
bool cli_parse_format(Cli *cli, const char *option, const char *text, ReportFormat *format);
/* With no `remedy`, points to the command's --help. Returns false. */
bool cli_usage_error(Cli *cli, const char *remedy, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Where the report goes: the file of --output, or standard output. Call it only once.
 * Like cli_create(), it returns NULL after reporting an error. */
FILE *cli_output(Cli *cli);
/* A file that takes the place of `path` when the command ends, unless that is with DIAG_BAD_INPUT
 * or a write failed. "-" is standard output. Neither close it nor check each write. */
FILE *cli_create(Cli *cli, const char *path);
/* `path` as the file of --output must name it: from its own folder. */
const char *cli_path_from_output(Cli *cli, const char *path);
/* False, after reporting an error, if a draft at `path` would replace a file. It may be NULL. */
bool cli_draft_is_new(Cli *cli, const char *path);
/* Prints the diagnostics so far, which otherwise wait for cli_output() or the command's end. */
void cli_show_diagnostics(Cli *cli);
/* Completes or discards the files, and flushes standard output. */
void cli_close_files(Cli *cli);
