/* The simulate command. */
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/sweep.h"
#include "image/place.h"
#include "report/run_logs.h"
#include "report/simulation.h"

typedef struct {
    CliRun run;
    char **measure;
    const char *events, *retire_log, *din;
    const char *input, *input_call;
    gboolean list_events;
} Options;

/* If so, the report gives way to it. */
static bool log_is_stdout(const Options *options)
{
    return g_strcmp0(options->retire_log, "-") == 0 || g_strcmp0(options->din, "-") == 0;
}

static void list_events(Cli *cli)
{
    const Target *target = cli_load_target(cli);
    const Core *core = target != NULL ? core_new(cli->arena, target, cli->diag) : NULL;
    FILE *out = core != NULL ? cli_output(cli) : NULL;
    if (out != NULL)
        report_event_list(out, cli->options.format, core);
}

static bool start_measuring(Cli *cli, Sim *sim, char **names, SimulationReport *report)
{
    const Image *image = sim_config(sim)->image;
    const size_t count = names != NULL ? g_strv_length(names) : 0;
    Measurement *functions = ARENA_NEW(cli->arena, Measurement, count);
    for (size_t i = 0; i < count; i++) {
        ImagePlace place;
        if (!image_find_code(image, names[i], (DiagPlace){ 0 }, cli->diag, &place))
            return false;
        functions[i] = (Measurement){ .name = names[i], .address = place.address };
    }
    report->measured = measure_functions(cli->arena, sim, functions, count);
    report->measured_count = count;
    return true;
}

static bool start_log(Cli *cli, Sim *sim, const char *path, void (*log)(Arena *, Sim *, FILE *))
{
    FILE *file = path != NULL ? cli_create(cli, path) : NULL;
    if (file != NULL)
        log(cli->arena, sim, file);
    return path == NULL || file != NULL;
}

static void explain_measurements(Cli *cli, const SimulationReport *report)
{
    for (const Measurement *it = report->measured; it < report->measured + report->measured_count;
         it++) {
        if (it->open)
            diag_add(cli->diag, DIAG_WARNING, (DiagPlace){ 0 }, NULL,
                     "the run ended inside a call of %s, which is not counted", it->name);
        else if (it->call_count == 0)
            diag_add(cli->diag, DIAG_WARNING, (DiagPlace){ 0 },
                     "if the compiler inlined it, mark it __attribute__((noinline))",
                     "%s was never called", it->name);
        if (it->kept_count < it->call_count && cli->options.format == REPORT_JSON)
            diag_add(cli->diag, DIAG_NOTE, (DiagPlace){ 0 }, NULL,
                     "only the first %d calls of %s are listed; its totals cover them all",
                     MEASURE_MAX_CALLS, it->name);
    }
}

/* Puts the machine at the start of a call from --input, which is then all that the run makes. */
static const FiledCall *enter_input(Cli *cli, Options *options, const InputFile **file)
{
    CliRun *run = &options->run;
    ImagePlace measured = { .address = FLOW_NONE };
    uint64_t number = 1;
    if (g_strv_length(options->measure) == 1)
        image_find_code(run->config.image, options->measure[0], (DiagPlace){ 0 }, NULL, &measured);
    *file = cli_read_inputs(run, options->input, measured.address);
    if (*file == NULL ||
        ((*file)->count == 0 &&
         !cli_usage_error(cli, NULL, "the search that wrote %s found no run", options->input)) ||
        !cli_parse_count(cli, "--input-call", options->input_call, (*file)->count, &number) ||
        (number == 0 && !cli_usage_error(cli, NULL, "--input-call counts from 1")))
        return NULL;
    CliStages stages = { .run = run };
    const CallInput *input =
        cli_settle_input(&stages, &(*file)->calls[number - 1].input, options->input);
    if (input == NULL)
        return NULL;
    cli_enter_call(&stages, run->sim, input);
    run->max_cycles = count_add(run->max_cycles, sim_cycles(run->sim));
    if (options->measure[0] == NULL) {
        options->measure = ARENA_NEW(cli->arena, char *, 2);
        options->measure[0] =
            (char *)image_unique_name(run->config.image, cli->arena, input->place.entry);
    }
    return &(*file)->calls[number - 1];
}

static void simulate(Cli *cli, Options *options)
{
    CliProgram program;
    Sim *sim = cli_load_program(cli, &program) ? cli_run_start(cli, &options->run, &program) : NULL;
    const InputFile *file = NULL;
    const FiledCall *call =
        sim != NULL && options->input != NULL ? enter_input(cli, options, &file) : NULL;
    if (sim == NULL || (options->input != NULL && call == NULL))
        return;
    const PmuCounts before = *sim_counts(sim);
    EnergyModel energy;
    SimulationReport report = { .core = sim_config(sim)->core, .energy = &energy };
    if (!energy_model_read(cli->arena, report.core, &energy, cli->diag) ||
        (options->events != NULL &&
         !pmu_find_events(cli->arena, report.core, options->events, &report.events, cli->diag)) ||
        !start_measuring(cli, sim, options->measure, &report) ||
        !start_log(cli, sim, options->retire_log, run_log_retirements) ||
        !start_log(cli, sim, options->din, run_log_din))
        return;

    report.outcome = cli_run_finish(&options->run);
    report.pc = sim_pc(sim);
    uint32_t unmeasured = 0;
    if (sim_first_unmeasured(sim, &unmeasured))
        report.unmeasured = image_address_name(program.image, cli->arena, unmeasured);
    PmuCounts counts = *sim_counts(sim);
    for (size_t event = 0; event < PMU_EVENT_COUNT; event++)
        counts.of[event] -= before.of[event];
    report.counts = &counts;
    if (call != NULL && report.outcome.end == SIM_RETURNED)
        cli_check_filed_cycles(&options->run, file, call, counts.of[PMU_CYCLES]);
    report.output = options->run.output->str;
    explain_measurements(cli, &report);
    if (log_is_stdout(options) && cli->options.output == NULL)
        return;
    FILE *out = cli_output(cli);
    if (out != NULL)
        report_simulation(out, cli->options.format, &report);
}

static void sweep(Cli *cli, Options *options)
{
    options->run.console_to_stdout = false;
    if (options->events || options->input || options->retire_log || options->din ||
        options->run.console_path)
        cli_usage_error(cli, "leave out --events, --input, --retire-log, --din and --console",
                        "a table of targets has only cycles and misses");
    else
        cli_sweep_runs(cli, &options->run, options->measure);
}

static void run_simulate(Cli *cli)
{
    Options options = { 0 };
    const GOptionEntry own[] = {
        { "measure", 'm', 0, G_OPTION_ARG_FILENAME_ARRAY, &options.measure,
          "Time each call of a function; may be repeated", "F" },
        { "events", 0, 0, G_OPTION_ARG_FILENAME, &options.events,
          "Show these events or groups of them, as in stalls,PAPI_L1_DCM; or all", "LIST" },
        { "list-events", 0, 0, G_OPTION_ARG_NONE, &options.list_events,
          "List the target's events, and run nothing", NULL },
        { "input", 'i', 0, G_OPTION_ARG_FILENAME, &options.input,
          "Make only the call in this witness or input file", "FILE" },
        { "input-call", 0, 0, G_OPTION_ARG_FILENAME, &options.input_call,
          "Which of its calls; the first by default", "N" },
        CLI_RUN_OPTIONS(options.run),
        { "retire-log", 0, 0, G_OPTION_ARG_FILENAME, &options.retire_log,
          "Write each instruction's address and cycles", "FILE" },
        { "din", 0, 0, G_OPTION_ARG_FILENAME, &options.din,
          "Write each fetch, load and store, for cachesim or Dinero", "FILE" },
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, own))
        return;
    options.run.console_to_stdout = cli->options.format == REPORT_TEXT && !log_is_stdout(&options);
    if (options.list_events)
        list_events(cli);
    else if (options.input_call != NULL && options.input == NULL)
        cli_usage_error(cli, NULL, "--input-call needs --input");
    else if (g_strv_length(cli->options.operands) != 1)
        cli_usage_error(cli, NULL, "simulate takes one ELF file");
    else if (cli_sweeps(cli) || cli->options.format == REPORT_HTML)
        sweep(cli, &options);
    else
        simulate(cli, &options);
}

const CliCommand simulate_command = {
    .name = "simulate",
    .usage = "ELF --target T",
    .summary = "Run a program cycle by cycle, and count its events",
    .example = "cyclebound simulate firmware.elf --target ibex --measure task\n"
               "cyclebound simulate firmware.elf --target vexriscv --events stalls,cache",
    .shared = CLI_OPERANDS | CLI_TARGET | CLI_SWEEP,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_CSV) |
               REPORT_BIT(REPORT_HTML),
    .run = run_simulate,
};
