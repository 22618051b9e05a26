/* The check command. */
#include <elf.h>

#include "cli/bounds.h"
#include "cli/check_clock.h"
#include "cli/commands.h"
#include "report/annotation_file.h"
#include "report/certificate.h"
#include "report/findings.h"
#include "report/html/reports.h"
#include "report/system_draft.h"
#include "sched/phasing.h"

enum { MAX_PHASINGS = 10000000 };

typedef struct {
    gboolean draft, search_clock;
    const char *elf, *effort, *jobs, *phasings, *seed, *certificate, *annotate;
    char **also;
} Options;

/* ---- Drafting ---- */

static void draft(Cli *cli)
{
    CliProgram program;
    if (!cli_draft_is_new(cli, cli->options.output) || !cli_load_program(cli, &program))
        return;
    TargetRequest target = cli_target_request(cli);
    if (g_file_test(target.name, G_FILE_TEST_IS_REGULAR))
        target.name = cli_path_from_output(cli, target.name);
    FILE *out = cli_output(cli);
    if (out)
        report_system_draft(out, cli_path_from_output(cli, cli->options.elf), &target,
                            program.target, program.image, program.isa);
}

/* ---- Checking ---- */

static char **concatenate(Arena *arena, const char *const *first, char **second)
{
    GPtrArray *all = arena_ptr_array(arena);
    for (; *first; first++)
        g_ptr_array_add(all, (gpointer)*first);
    for (; *second; second++)
        g_ptr_array_add(all, *second);
    g_ptr_array_add(all, NULL);
    return (char **)all->pdata;
}

/* The options add to what the file says, or take its place. */
static void adopt_inputs(Cli *cli, const System *system, const char *elf)
{
    CliOptions *options = &cli->options;
    options->elf = elf ? elf : system->elf;
    options->target = options->target ? options->target : system->target.name;
    options->target_places = system->target.places;
    if (options->clock)
        options->target_places.clock = (DiagPlace){ 0 };
    else
        options->clock = system->target.clock;
    options->settings = concatenate(cli->arena, system->target.settings, options->settings);
    options->annotations = concatenate(cli->arena, system->annotations, options->annotations);
    options->source_dirs = concatenate(cli->arena, system->source_dirs, options->source_dirs);
    options->pragmas |= system->pragmas;
    /* No output may replace an operand. */
    const char *const inputs[] = { system->path, options->elf, options->target, system->stimulus,
                                   NULL };
    options->operands = concatenate(cli->arena, inputs, options->annotations);
}

static CertificateInputs inputs_of(Cli *cli, const CheckResult *result)
{
    return (CertificateInputs){ cli_target_request(cli), result->request.annotations,
                                (const char *const *)cli->options.annotations };
}

static CheckReport make_report(Cli *cli, const CheckResult *result)
{
    const size_t count = result->task_count + (result->dispatcher != NULL);
    AnalyzedEntry *entries = ARENA_NEW(cli->arena, AnalyzedEntry, count);
    CheckReport report = {
        result, .analysis = { .image = result->request.image,
                              .target = result->request.target,
                              .isa = result->request.isa,
                              .entries = entries,
                              .source_dirs = (const char *const *)cli->options.source_dirs }
    };
    for (const CheckTask *task = result->tasks; task < result->tasks + count; task++)
        if (task->bound)
            entries[report.analysis.entry_count++] =
                (AnalyzedEntry){ .name = task->spec->name,
                                 .address = task->address,
                                 .bound = task->bound,
                                 .exception = task->is_exception ? task->spec->name : NULL };
    const CertificateInputs inputs = inputs_of(cli, result);
    report.inputs = certificate_input_table(cli->arena, &report, &inputs, cli->diag);
    return report;
}

static void write_report(Cli *cli, FILE *out, ReportFormat format, const CheckReport *report)
{
    const CheckResult *result = report->result;
    if (format == REPORT_JSON)
        json_write(out, report_check_json(report));
    else if (format == REPORT_JUNIT)
        report_findings_junit(out, result->request.system->name, result->findings);
    else if (format == REPORT_SARIF)
        json_write(out, report_findings_sarif(result->findings));
    else if (format == REPORT_MARKDOWN)
        report_check_markdown(out, report);
    else if (format == REPORT_HTML)
        report_check_html(out, report, cli->diag);
    else
        report_check_text(out, report);
}

typedef struct {
    ReportFormat format;
    const char *path;
} Copy;

static bool parse_copies(Cli *cli, char **texts, Copy *copies)
{
    for (; *texts; texts++, copies++) {
        const char *equals = strchr(*texts, '=');
        if (!equals || !equals[1])
            return cli_usage_error(cli, "write it as in --also junit=report.xml",
                                   "--also %s names no file", *texts);
        g_autofree char *name = g_strndup(*texts, (gsize)(equals - *texts));
        copies->path = equals + 1;
        if (!cli_parse_format(cli, "--also", name, &copies->format))
            return false;
    }
    return true;
}

static void write_certificate(Cli *cli, const char *path, const CheckReport *report)
{
    if (findings_failed(report->result->findings) > 0) {
        diag_add(cli->diag, DIAG_NOTE, (DiagPlace){ path, 0 }, NULL,
                 "no certificate is written, since a check failed");
        return;
    }
    const CertificateInputs inputs = inputs_of(cli, report->result);
    cli_write_json(cli, path, report_check_certificate(report, &inputs, cli->diag));
}

static void write_missing_facts(Cli *cli, const char *path, const AnalysisReport *report)
{
    if (!path) {
        diag_add(cli->diag, DIAG_NOTE, (DiagPlace){ 0 }, NULL,
                 "--annotate FILE writes that file for the whole system");
        return;
    }
    AnnotationFile *file = annotation_file_new(
        cli->arena, report->image, source_text_new(cli->arena, report->source_dirs), NULL, 0);
    for (size_t i = 0; i < report->entry_count; i++) {
        const BoundResult *bound = report->entries[i].bound;
        for (size_t gap = 0; gap < bound->gap_count; gap++)
            annotation_file_add(file, bound->binder, &bound->gaps[gap]);
    }
    FILE *out = cli_create(cli, path);
    if (out)
        annotation_file_write(file, out);
}

static void check(Cli *cli, const Options *options)
{
    uint64_t effort = 1;
    uint64_t phasings = 0;
    uint64_t seed = 1;
    uint32_t threads = 1;
    Copy *copies = ARENA_NEW(cli->arena, Copy, g_strv_length(options->also) + 1);
    if (!cli_parse_count(cli, "--effort", options->effort, CLI_MAX_EFFORT, &effort) ||
        !cli_parse_count(cli, "--simulate", options->phasings, MAX_PHASINGS, &phasings) ||
        !cli_parse_count(cli, "--seed", options->seed, UINT32_MAX, &seed) ||
        !cli_parse_analysis_jobs(cli, options->jobs, &threads) ||
        !parse_copies(cli, options->also, copies) || !cli_draft_is_new(cli, options->annotate))
        return;
    const System *system = system_load(cli->arena, cli->options.operands[0], cli->diag);
    if (!system)
        return;
    adopt_inputs(cli, system, options->elf);
    CliProgram program;
    if (!cli_load_program(cli, &program))
        return;
    const CheckRequest request = { system,
                                   program.image,
                                   program.target,
                                   program.isa,
                                   cli_load_annotations(cli, &program),
                                   (uint32_t)effort,
                                   threads };
    CheckResult *result =
        request.annotations ? check_system(cli->arena, &request, cli->diag) : NULL;
    if (!result || (result->bounded && phasings > 0 &&
                    !phasing_run(cli->arena, result, phasings, (uint32_t)seed, cli->diag)))
        return;

    if (result->bounded && options->search_clock)
        check_search_clock(cli, result);
    const CheckReport report = make_report(cli, result);
    FILE *out = cli_output(cli);
    if (!out)
        return;
    write_report(cli, out, cli->options.format, &report);
    for (const Copy *copy = copies; copy->path && (out = cli_create(cli, copy->path)); copy++)
        write_report(cli, out, copy->format, &report);
    cli_report_findings(cli, result->findings);
    cli_report_no_bound(cli, &report.analysis);
    if (!result->bounded)
        write_missing_facts(cli, options->annotate, &report.analysis);
    if (options->certificate)
        write_certificate(cli, options->certificate, &report);
}

static bool is_elf(const char *path)
{
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    return file && g_mapped_file_get_length(file) >= SELFMAG &&
           memcmp(g_mapped_file_get_contents(file), ELFMAG, SELFMAG) == 0;
}

static void run(Cli *cli)
{
    Options options = { 0 };
    const GOptionEntry own[] = {
        { "simulate", 0, 0, G_OPTION_ARG_FILENAME, &options.phasings,
          "Hold the bounds against N runs with interrupts at different phases", "N" },
        { "seed", 0, 0, G_OPTION_ARG_FILENAME, &options.seed, "Draw other phases", "N" },
        { "certificate", 0, 0, G_OPTION_ARG_FILENAME, &options.certificate,
          "If every check passes, write a certificate for 'cyclebound verify'", "FILE" },
        { "also", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.also,
          "Write the report in another format too; may be repeated", "FORMAT=FILE" },
        { "search-clock", 0, 0, G_OPTION_ARG_NONE, &options.search_clock,
          "Find the lowest clock by analyzing again at others, with their wait states", NULL },
        { "annotate", 0, 0, G_OPTION_ARG_FILENAME, &options.annotate,
          "If facts are missing, write an annotation file to fill in", "FILE" },
        { "elf", 0, 0, G_OPTION_ARG_FILENAME, &options.elf,
          "Check this ELF, not the one that the file names", "FILE" },
        { "effort", 0, 0, G_OPTION_ARG_FILENAME, &options.effort,
          "Work up to N times as hard for tighter bounds", "N" },
        CLI_JOBS_OPTION(options.jobs),
        { "draft", 0, 0, G_OPTION_ARG_NONE, &options.draft,
          "Write a system file for the operand, an ELF, from its vector table", NULL },
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, own))
        return;
    cli->options.elf = cli->options.operands[0];
    if (g_strv_length(cli->options.operands) != 1)
        cli_usage_error(cli, NULL, "check takes one %s", options.draft ? "ELF" : "system file");
    else if (options.draft)
        draft(cli);
    else if (is_elf(cli->options.elf))
        cli_usage_error(cli,
                        "add --draft and --target to write one for this ELF; for one function, use "
                        "analyze --deadline",
                        "check takes a system file, not an ELF");
    else
        check(cli, &options);
}

const CliCommand check_command = {
    .name = "check",
    .usage = "SYSTEM.xml [OPTION...]",
    .summary = "Check the deadlines, stacks and rules of a set of tasks and interrupts",
    .example = "cyclebound check --draft firmware.elf --target stm32f4 --output system.xml\n"
               "cyclebound check system.xml --also junit=timing.xml --certificate firmware.cert",
    .shared = CLI_OPERANDS | CLI_TARGET | CLI_ANNOTATIONS,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_JUNIT) |
               REPORT_BIT(REPORT_SARIF) | REPORT_BIT(REPORT_MARKDOWN) | REPORT_BIT(REPORT_HTML),
    .run = run,
};
