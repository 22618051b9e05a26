/* The analyze command. */
#include "cli/bounds.h"
#include "cli/commands.h"
#include "ilp/lp_file.h"
#include "report/html/reports.h"

static bool dump_lp(Cli *cli, const char *path, const AnalysisReport *report)
{
    if (report->entry_count > 1)
        return cli_usage_error(cli, "run it once for each entry", "--dump-lp takes only one entry");
    const BoundResult *bound = report->entries[0].bound;
    if (!bound->bounded)
        return true;
    FILE *file = cli_create(cli, path);
    if (!file)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    ilp_write_lp(bound->wcet_problem, text);
    fwrite(text->str, 1, text->len, file);
    return true;
}

static void write_report(Cli *cli, const AnalysisReport *report)
{
    FILE *out = cli_output(cli);
    if (!out)
        return;
    if (cli->options.format == REPORT_JSON)
        json_write(out, report_analysis_json(report));
    else if (cli->options.format == REPORT_DOT)
        report_analysis_dot(out, report);
    else if (cli->options.format == REPORT_HTML)
        report_analysis_html(out, report, cli->diag);
    else
        report_analysis_text(out, report);
}

static void run(Cli *cli)
{
    CliBoundOptions options = { 0 };
    gboolean all = FALSE;
    const char *lp_path = NULL;
    const GOptionEntry own[] = {
        CLI_BOUND_OPTIONS(options),
        { "all", 0, 0, G_OPTION_ARG_NONE, &all,
          "Show every loop, function and entry, not only the heaviest", NULL },
        { "dump-lp", 0, 0, G_OPTION_ARG_FILENAME, &lp_path,
          "Write the WCET's linear program, for glpsol --lp", "FILE" },
        G_OPTION_ENTRY_NULL,
    };
    CliProgram program;
    AnalysisReport report;
    if (!cli_parse(cli, own) || !cli_load_program(cli, &program) ||
        !cli_bound_entries(cli, &program, &options, &report) ||
        (lp_path && !dump_lp(cli, lp_path, &report)))
        return;
    report.all = all;
    write_report(cli, &report);
    cli_report_no_bound(cli, &report);
}

const CliCommand analyze_command = {
    .name = "analyze",
    .usage = "ELF --target T --entry F... [OPTION...]",
    .summary = "Bound the cycles and the stack of a function, for every input",
    .example = "cyclebound analyze firmware.elf --target ibex --entry task --clock 50MHz\n"
               "cyclebound analyze firmware.elf -t ibex -e task --format dot | dot -Tsvg >task.svg",
    .shared = CLI_ELF | CLI_TARGET | CLI_ENTRIES | CLI_ANNOTATIONS,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_DOT) |
               REPORT_BIT(REPORT_HTML),
    .run = run,
};
