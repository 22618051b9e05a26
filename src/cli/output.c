/* Files are written beside their place and renamed into it, so none is ever left half-written. */
#define _XOPEN_SOURCE 700 /* NOLINT: for realpath() */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/signals.h"
#include "report/diagnostics.h"

typedef struct {
    const char *path;        /* as the user gave it */
    const char *destination; /* with links resolved */
    char *draft;             /* NULL for a device or pipe, which is written directly */
    FILE *stream;
    bool placeholder; /* an empty file is there, which its maker may hold open */
} OutputFile;

static void report_write_error(Cli *cli, const char *path, int error)
{
    if (error == EPIPE) /* The reader has all that it wants. */
        return;
    diag_add(cli->diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
             error == ENOSPC ? "free some space, or write somewhere else"
                             : "name a file in a folder that exists and can be written",
             "cannot write %s: %s", path ? "this file" : "to standard output", g_strerror(error));
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_operand(const Cli *cli, const struct stat *file)
{
    struct stat operand;
    for (char **path = cli->options.operands; *path; path++)
        if (stat(*path, &operand) == 0 && same_file(&operand, file))
            return true;
    return false;
}

/* The option, other than the one that gave `path`, which names this file too. Or NULL. */
static const char *other_option(const Cli *cli, const char *path, const struct stat *file)
{
    for (guint i = 0; i < cli->named_files->len; i++) {
        const CliNamedFile *named = &g_array_index(cli->named_files, CliNamedFile, i);
        struct stat other;
        if (named->path != path && stat(named->path, &other) == 0 && same_file(&other, file))
            return named->option;
    }
    return NULL;
}

static bool is_being_written(const Cli *cli, const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    for (guint i = 0; i < cli->files->len; i++) {
        const OutputFile *file = g_ptr_array_index(cli->files, i);
        g_autofree char *other = g_canonicalize_filename(file->path, NULL);
        if (file->draft && strcmp(whole, other) == 0)
            return true;
    }
    return false;
}

/* What would be lost by writing `path`, or NULL. `old` is the file that is there, or NULL. */
static const char *find_clash(const Cli *cli, const char *path, const struct stat *old)
{
    if (is_being_written(cli, path))
        return "two outputs would go to this file";
    if (!old || !S_ISREG(old->st_mode))
        return NULL;
    if (is_operand(cli, old))
        return "the output would replace this input file";
    const char *option = other_option(cli, path, old);
    return option ? arena_printf(cli->arena, "the output would replace the file of --%s", option)
                  : NULL;
}

static bool is_standard_output(const struct stat *file)
{
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && same_file(&output, file);
}

/* `old` is the file to be replaced, or NULL. Sets errno on failure. */
static FILE *open_draft(Cli *cli, OutputFile *file, const struct stat *old)
{
    if (old && access(file->path, W_OK) != 0)
        return NULL;
    char *resolved = realpath(file->path, NULL);
    file->destination = resolved ? arena_adopt(cli->arena, resolved, free) : file->path;
    file->draft = arena_printf(cli->arena, "%s.XXXXXX", file->destination);
    if (!signals_watch_file(file->draft)) {
        errno = EMFILE;
        return NULL;
    }
    int descriptor = g_mkstemp_full(file->draft, O_WRONLY, 0666);
    if (descriptor < 0)
        return NULL;
    if (old)
        fchmod(descriptor, old->st_mode & 0777);
    return fdopen(descriptor, "w");
}

FILE *cli_create(Cli *cli, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (strcmp(path, "-") == 0 || (exists && is_standard_output(&old)))
        return stdout;
    const char *clash = find_clash(cli, path, exists ? &old : NULL);
    if (clash) {
        diag_add(cli->diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 }, "choose another name", "%s",
                 clash);
        return NULL;
    }
    OutputFile *file = ARENA_NEW(cli->arena, OutputFile, 1);
    file->path = arena_strdup(cli->arena, path);
    file->placeholder = exists && old.st_size == 0;
    if (exists && !S_ISREG(old.st_mode))
        file->stream = fopen(path, "w");
    else
        file->stream = open_draft(cli, file, exists ? &old : NULL);
    if (file->stream)
        g_ptr_array_add(cli->files, file);
    else
        report_write_error(cli, path, errno);
    return file->stream;
}

FILE *cli_output(Cli *cli)
{
    cli_show_diagnostics(cli);
    return cli->options.output ? cli_create(cli, cli->options.output) : stdout;
}

void cli_show_diagnostics(Cli *cli)
{
    for (; cli->diagnostics_shown < diag_count(cli->diag); cli->diagnostics_shown++)
        report_diagnostic(stderr, diag_at(cli->diag, cli->diagnostics_shown));
}

static void flush(Cli *cli, FILE *stream, const char *path)
{
    /* After an earlier failure with nothing left to flush, errno is still that write's. */
    if (fflush(stream) != 0 || ferror(stream))
        report_write_error(cli, path, errno);
}

/* Copies the draft into the file itself, or leaves that empty and sets errno. */
static bool fill_placeholder(const OutputFile *file)
{
    g_autoptr(GMappedFile) draft = g_mapped_file_new(file->draft, false, NULL);
    FILE *stream = draft ? fopen(file->destination, "w") : NULL;
    if (!stream)
        return false;
    size_t size = g_mapped_file_get_length(draft);
    bool written = size == 0 || fwrite(g_mapped_file_get_contents(draft), size, 1, stream) == 1;
    if (fclose(stream) == 0 && written)
        return true;
    int error = errno;
    errno = truncate(file->destination, 0) == 0 ? error : errno;
    return false;
}

void cli_close_files(Cli *cli)
{
    bool wanted = !diag_has(cli->diag, DIAG_BAD_INPUT);
    flush(cli, stdout, NULL);
    for (guint i = 0; i < cli->files->len; i++) {
        const OutputFile *file = g_ptr_array_index(cli->files, i);
        flush(cli, file->stream, file->path);
        bool complete = !ferror(file->stream);
        if (fclose(file->stream) != 0 && complete) {
            report_write_error(cli, file->path, errno);
            complete = false;
        }
        if (!file->draft)
            continue;
        signals_hold(true);
        if (wanted && complete &&
            !(file->placeholder ? fill_placeholder(file)
                                : rename(file->draft, file->destination) == 0))
            report_write_error(cli, file->path, errno);
        unlink(file->draft);
        signals_hold(false);
    }
    g_ptr_array_set_size(cli->files, 0);
    signals_forget_files();
}

const char *cli_path_from_output(Cli *cli, const char *path)
{
    const char *output = cli->options.output;
    if (!output || g_path_is_absolute(path))
        return path;
    g_autofree char *folder = g_path_get_dirname(output);
    g_autofree char *from = g_canonicalize_filename(folder, NULL);
    g_autofree char *to = g_canonicalize_filename(path, NULL);
    g_auto(GStrv) from_parts = g_strsplit(from, "/", -1);
    g_auto(GStrv) to_parts = g_strsplit(to, "/", -1);
    size_t common = 0;
    while (from_parts[common] && to_parts[common] &&
           strcmp(from_parts[common], to_parts[common]) == 0)
        common++;
    g_autoptr(GString) up = g_string_new(NULL);
    for (size_t i = common; from_parts[i] && *from_parts[i]; i++)
        g_string_append(up, "../");
    g_autofree char *down = g_strjoinv("/", to_parts + common);
    return arena_printf(cli->arena, "%s%s", up->str, down);
}

/* A draft is filled in by hand, so none may be lost. `path` may be NULL. */
bool cli_draft_is_new(Cli *cli, const char *path)
{
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    diag_add(cli->diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 }, "remove it, or choose another name",
             "a draft would replace this file");
    return false;
}
