/* The import command. */
#include "cli/commands.h"
#include "cli/load.h"
#include "report/device_draft.h"

enum { AS_STIMULUS, AS_TARGET };

static void run(Cli *cli)
{
    static const char *const kinds[] = { [AS_STIMULUS] = "stimulus", [AS_TARGET] = "target" };
    const char *kind_text = NULL;
    size_t kind = AS_STIMULUS;
    const GOptionEntry own[] = {
        { "as", 0, 0, G_OPTION_ARG_FILENAME, &kind_text,
          "What to write: stimulus (the default), or target, which extends --target", "KIND" },
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, own) ||
        !cli_parse_choice(cli, "--as", kind_text, kinds, G_N_ELEMENTS(kinds), &kind))
        return;
    const CliOptions *options = &cli->options;
    if (g_strv_length(options->operands) != 1) {
        cli_usage_error(cli, NULL, "import takes one file");
        return;
    }
    if (!cli_draft_is_new(cli, options->output))
        return;
    const char *path = options->operands[0];
    const Target *target = options->target || kind == AS_TARGET ? cli_load_target(cli) : NULL;
    const DeviceMap *map =
        diag_has_errors(cli->diag) ? NULL : device_map_load(cli->arena, path, cli->diag);
    FILE *out = map ? cli_output(cli) : NULL;
    if (out && kind == AS_STIMULUS)
        report_stimulus_draft(out, map, target);
    else if (out)
        report_target_draft(out, map, target,
                            g_file_test(options->target, G_FILE_TEST_IS_REGULAR)
                                ? cli_path_from_output(cli, options->target)
                                : options->target,
                            cli_path_from_output(cli, path));
}

const CliCommand import_command = {
    .name = "import",
    .usage = "FILE [--as stimulus|target]",
    .summary = "Draft a stimulus or a target from a CMSIS-SVD file or a LiteX csr.csv",
    .example = "cyclebound import STM32F407.svd --output stimulus.xml\n"
               "cyclebound import csr.csv --as target --target vexriscv --output soc.xml",
    .shared = CLI_OPERANDS | CLI_TARGET,
    .formats = REPORT_BIT(REPORT_XML),
    .run = run,
};
