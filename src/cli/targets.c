/* The targets command. */
#include "report/targets.h"
#include "cli/commands.h"
#include "cli/load.h"
#include "core/core.h"

static void list_targets(Cli *cli)
{
    const char *const *names = target_builtin_names(cli->arena);
    const size_t count = g_strv_length((char **)names);
    const Target **targets = ARENA_NEW(cli->arena, const Target *, count);
    for (size_t i = 0; i < count; i++) {
        targets[i] = target_load(cli->arena, &(TargetRequest){ .name = names[i] }, cli->diag);
        if (targets[i] == NULL)
            return;
    }
    FILE *out = cli_output(cli);
    if (out != NULL)
        report_target_list(out, cli->options.format, targets, count);
}

static void print_target(Cli *cli)
{
    const Target *target = cli_load_target(cli);
    if (target == NULL || core_new(cli->arena, target, cli->diag) == NULL)
        return;
    FILE *out = cli_output(cli);
    if (out != NULL)
        report_target(out, cli->options.format, target);
}

static void run_targets(Cli *cli)
{
    if (!cli_parse(cli, NULL))
        return;
    CliOptions *options = &cli->options;
    const guint named = g_strv_length(options->operands) + (options->target != NULL);
    if (options->target == NULL)
        options->target = options->operands[0];

    if (named > 1)
        cli_usage_error(cli, NULL, "targets takes one target at the most");
    else if (named == 1 && options->format == REPORT_CSV)
        cli_usage_error(cli, "choose xml or json", "one target does not make a CSV table");
    else if (named == 1)
        print_target(cli);
    else if (options->format == REPORT_XML || options->clock != NULL || *options->settings != NULL)
        cli_usage_error(cli, "name one, as in 'cyclebound targets ibex'",
                        "--format xml, --clock and --set need a target");
    else
        list_targets(cli);
}

const CliCommand targets_command = {
    .name = "targets",
    .usage = "[NAME|FILE]",
    .summary = "List the targets, or check one and print it as a file to start from",
    .example = "cyclebound targets\n"
               "cyclebound targets vexriscv --set icache.size=8K > board.xml",
    .shared = CLI_OPERANDS | CLI_TARGET,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_CSV) |
               REPORT_BIT(REPORT_XML),
    .run = run_targets,
};
