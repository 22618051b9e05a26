/* The cachesim command. */
#include <errno.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/load.h"
#include "report/cachesim.h"

static const CachesimResult *run_trace(Cli *cli, const Target *target, uint32_t seed)
{
    const char *path = cli->options.operands[0];
    const bool piped = strcmp(path, "-") == 0;
    DinReader reader = { .file = piped ? stdin : fopen(path, "rb"),
                         .name = piped ? "standard input" : path,
                         .diag = cli->diag };
    if (reader.file == NULL) {
        diag_add(cli->diag, DIAG_BAD_INPUT, (DiagPlace){ .file = path },
                 "check the path and its permissions", "cannot read this file: %s",
                 g_strerror(errno));
        return NULL;
    }
    const CachesimResult *result = cachesim_run(cli->arena, target, seed, &reader);
    if (!piped)
        (void)fclose(reader.file);
    if (result != NULL && reader.title_line != 0)
        diag_add(cli->diag, DIAG_NOTE, (DiagPlace){ reader.name, (uint32_t)reader.title_line },
                 NULL, "this line is taken for a title, and skipped");
    return result;
}

static void run_cachesim(Cli *cli)
{
    const char *seed_text = NULL;
    uint64_t seed = 0;
    const GOptionEntry own[] = {
        { "seed", 0, 0, G_OPTION_ARG_FILENAME, &seed_text, "The seed of random replacement", "N" },
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, own) || !cli_parse_count(cli, "--seed", seed_text, UINT32_MAX, &seed))
        return;
    if (g_strv_length(cli->options.operands) != 1) {
        cli_usage_error(cli, NULL, "cachesim takes one trace file, or - for standard input");
        return;
    }
    if (cli->options.target == NULL)
        cli->options.target = "generic-rv32";
    const Target *target = cli_load_target(cli);
    if (target == NULL)
        return;
    if (target->cache_count == 0) {
        cli_usage_error(
            cli, "choose one that has with --target, or add some, as in --set dcache.size=4K",
            "the target %s has no cache", target->name);
        return;
    }
    const CachesimResult *result = run_trace(cli, target, (uint32_t)seed);
    FILE *out = result != NULL ? cli_output(cli) : NULL;
    if (out != NULL)
        report_cachesim(out, cli->options.format, result);
}

const CliCommand cachesim_command = {
    .name = "cachesim",
    .usage = "TRACE",
    .summary = "Run a Dinero address trace through caches, and explain the misses",
    .example = "cyclebound cachesim run.din --target vexriscv\n"
               "cyclebound cachesim run.din --set dcache.size=8K --set dcache.ways=4",
    .shared = CLI_OPERANDS | CLI_TARGET,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_CSV),
    .run = run_cachesim,
};
