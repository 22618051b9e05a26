/* The validate command. */
#include "cli/bounds.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "report/validation.h"

enum { MAX_RANDOM_STARTS = 100000 };

typedef struct {
    CliRun run;
    CliBoundOptions bounds;
    const char *max_calls, *random_starts, *seed;
    gboolean no_claims, cold, warm;
} Options;

static bool read_options(Cli *cli, const Options *given, ValidateOptions *options)
{
    uint64_t max_calls = 0;
    uint64_t random_starts = 0;
    uint64_t seed = 1;
    if (!cli_parse_count(cli, "--max-calls", given->max_calls, INT64_MAX, &max_calls) ||
        !cli_parse_count(cli, "--random-starts", given->random_starts, MAX_RANDOM_STARTS,
                         &random_starts) ||
        !cli_parse_count(cli, "--seed", given->seed, UINT32_MAX, &seed))
        return false;
    *options = (ValidateOptions){
        .check_claims = !given->no_claims,
        .sp_given = given->bounds.sp != NULL,
        .max_calls = max_calls,
        .cold = given->cold,
        .warm = given->warm,
        .random_starts = (uint32_t)random_starts,
        .seed = (uint32_t)seed,
    };
    return true;
}

static ValidatedEntry *run_entries(Cli *cli, CliRun *run, const AnalysisReport *analysis,
                                   const ValidateOptions *options)
{
    ValidatedEntry *entries = ARENA_NEW(cli->arena, ValidatedEntry, analysis->entry_count);
    for (size_t i = 0; i < analysis->entry_count; i++) {
        entries[i].name = analysis->entries[i].name;
        entries[i].address = analysis->entries[i].address;
        entries[i].bound = analysis->entries[i].bound;
    }
    Validator *validator =
        validator_new(cli->arena, run->sim, entries, analysis->entry_count, options);
    while (cli_run_finish(run).end == SIM_STOPPED && !*run->interrupted &&
           validator_resume(validator))
        run->outcome.end = SIM_RUNNING;
    validator_finish(validator);
    validator_diagnose(validator, cli->diag);
    return entries;
}

static void validate(Cli *cli, Options *given, const ValidateOptions *options)
{
    CliProgram program;
    AnalysisReport analysis;
    given->bounds.keep_registers = options->check_claims;
    if (!cli_load_program(cli, &program) || !cli_run_start(cli, &given->run, &program) ||
        !cli_bound_entries(cli, &program, &given->bounds, &analysis))
        return;
    ValidationReport report = {
        .image = program.image,
        .target = program.target,
        .entries = run_entries(cli, &given->run, &analysis, options),
        .entry_count = analysis.entry_count,
        .source_dirs = analysis.source_dirs,
    };
    FILE *out = cli_output(cli);
    if (out && cli->options.format == REPORT_JSON)
        json_write(out, report_validation_json(&report));
    else if (out)
        report_validation_text(out, &report);
    cli_report_no_bound(cli, &analysis);
}

static void run_validate(Cli *cli)
{
    Options given = { 0 };
    const GOptionEntry own[] = {
        { "cold", 0, 0, G_OPTION_ARG_NONE, &given.cold,
          "Make the calls again with empty caches and predictors", NULL },
        { "warm", 0, 0, G_OPTION_ARG_NONE, &given.warm,
          "Make the calls again with the caches that they leave", NULL },
        { "random-starts", 0, 0, G_OPTION_ARG_FILENAME, &given.random_starts,
          "Make the calls again from this many random cache states", "N" },
        { "seed", 0, 0, G_OPTION_ARG_FILENAME, &given.seed,
          "The first random state's seed; 1 by default", "N" },
        { "no-claims", 0, 0, G_OPTION_ARG_NONE, &given.no_claims,
          "Check only the bounds, which is much faster", NULL },
        { "max-calls", 0, 0, G_OPTION_ARG_FILENAME, &given.max_calls,
          "Stop once each entry has had this many calls", "N" },
        CLI_RUN_OPTIONS(given.run),
        CLI_BOUND_OPTIONS(given.bounds),
        G_OPTION_ENTRY_NULL,
    };
    ValidateOptions options;
    if (cli_parse(cli, own) && read_options(cli, &given, &options))
        validate(cli, &given, &options);
}

const CliCommand validate_command = {
    .name = "validate",
    .usage = "ELF --target T --entry F... [OPTION...]",
    .summary = "Hold the bounds, and every claim behind them, against simulated runs",
    .example = "cyclebound validate firmware.elf --target ibex --entry task\n"
               "cyclebound validate firmware.elf --target vexriscv --entry task --cold "
               "--random-starts 20",
    .shared = CLI_ELF | CLI_TARGET | CLI_ENTRIES | CLI_ANNOTATIONS,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON),
    .run = run_validate,
};
