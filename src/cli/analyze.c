/* The analyze command. */
#include "cli/bounds.h"
#include "cli/commands.h"
#include "cli/sweep.h"
#include "ilp/lp_file.h"
#include "report/certificate.h"
#include "report/findings.h"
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
    else if (cli->options.format == REPORT_JUNIT)
        report_findings_junit(out, cli->options.elf, analysis_findings(cli->arena, report));
    else if (cli->options.format == REPORT_SARIF)
        json_write(out, report_findings_sarif(analysis_findings(cli->arena, report)));
    else if (cli->options.format == REPORT_MARKDOWN)
        report_analysis_markdown(out, report);
    else
        report_analysis_text(out, report);
}

static bool bound(Cli *cli, const CliProgram *program, const CliBoundOptions *options,
                  const char *from, const char *to, AnalysisReport *report)
{
    if (!from != !to) {
        cli_usage_error(cli, "give both; for one pass of a loop they are the same place",
                        "--from and --to go together");
        return false;
    }
    return from ? cli_bound_span(cli, program, options, from, to, report)
                : cli_bound_entries(cli, program, options, report);
}

/* A stretch through several functions has no graph of its own. */
static bool check_stretch(Cli *cli, const AnalysisReport *report)
{
    const ReportFormat format = cli->options.format;
    return !report->entries[0].within || (format != REPORT_DOT && format != REPORT_HTML) ||
           cli_usage_error(cli, "name two places in one function, and leave out --entry",
                           "a stretch within %s has no graph or page of its own",
                           report->entries[0].within);
}

static void write_certificate(Cli *cli, const char *path, const AnalysisReport *report)
{
    const CertificateInputs inputs = { cli_target_request(cli), report->annotations,
                                       (const char *const *)cli->options.annotations };
    if (diag_has_errors(cli->diag))
        diag_add(cli->diag, DIAG_NOTE, (DiagPlace){ path, 0 }, NULL,
                 "no certificate is written, since %s",
                 diag_has(cli->diag, DIAG_NO_BOUND) ? "there is no bound" : "a check failed");
    else
        cli_write_json(cli, path, report_analysis_certificate(report, &inputs, cli->diag));
}

static void run(Cli *cli)
{
    CliBoundOptions options = { 0 };
    gboolean all = FALSE;
    const char *lp_path = NULL;
    const char *deadline_text = NULL;
    const char *from = NULL;
    const char *to = NULL;
    const char *certificate = NULL;
    const GOptionEntry own[] = {
        { "deadline", 0, 0, G_OPTION_ARG_FILENAME, &deadline_text,
          "Fail if the WCET is above this, as in 250us or 4000cycles", "TIME" },
        { "from", 0, 0, G_OPTION_ARG_FILENAME, &from,
          "Time the code from this place, as in task+0x1c or task.c:27", "PLACE" },
        { "to", 0, 0, G_OPTION_ARG_FILENAME, &to, "... until it next comes to this one", "PLACE" },
        { "certificate", 0, 0, G_OPTION_ARG_FILENAME, &certificate,
          "Write the WCET's proof, for 'cyclebound verify'", "FILE" },
        CLI_BOUND_OPTIONS(options),
        { "all", 0, 0, G_OPTION_ARG_NONE, &all,
          "Show every loop, function and entry, not only the heaviest", NULL },
        { "dump-lp", 0, 0, G_OPTION_ARG_FILENAME, &lp_path,
          "Write the WCET's linear program, for glpsol --lp", "FILE" },
        G_OPTION_ENTRY_NULL,
    };
    CliProgram program;
    AnalysisReport report = { 0 };
    uint64_t deadline = 0;
    if (!cli_parse(cli, own))
        return;
    if (cli_sweeps(cli) || cli->options.format == REPORT_CSV) {
        if (deadline_text || from || to || certificate || lp_path)
            cli_usage_error(cli, "leave out --deadline, --from, --to, --certificate and --dump-lp",
                            "a table of targets has only the bounds of whole functions");
        else
            cli_sweep_bounds(cli, &options);
        return;
    }
    if (!cli_load_program(cli, &program) ||
        !cli_parse_deadline(cli, deadline_text, program.target, &deadline) ||
        !bound(cli, &program, &options, from, to, &report) || !check_stretch(cli, &report) ||
        (lp_path && !dump_lp(cli, lp_path, &report)))
        return;
    report.all = all;
    report.deadline = deadline;
    write_report(cli, &report);
    cli_report_findings(cli, analysis_findings(cli->arena, &report));
    cli_report_no_bound(cli, &report);
    if (certificate)
        write_certificate(cli, certificate, &report);
}

const CliCommand analyze_command = {
    .name = "analyze",
    .usage = "ELF --target T --entry F... [OPTION...]",
    .summary = "Bound the cycles and the stack of a function, for every input",
    .example = "cyclebound analyze firmware.elf --target ibex --entry task --clock 50MHz\n"
               "cyclebound analyze firmware.elf -t ibex -e task --format dot | dot -Tsvg >task.svg",
    .shared = CLI_ELF | CLI_TARGET | CLI_SWEEP | CLI_ENTRIES | CLI_ANNOTATIONS,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_CSV) |
               REPORT_BIT(REPORT_DOT) | REPORT_BIT(REPORT_HTML) | REPORT_BIT(REPORT_JUNIT) |
               REPORT_BIT(REPORT_SARIF) | REPORT_BIT(REPORT_MARKDOWN),
    .run = run,
};
