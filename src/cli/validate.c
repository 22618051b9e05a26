/* The validate command. */
#include "cli/validate.h"

#include "cli/commands.h"
#include "report/html/reports.h"
#include "report/witness.h"

static void start_entries(ValidateJob *job)
{
    Arena *arena = job->cli->arena;
    const size_t count = job->analysis.entry_count;
    job->entries = ARENA_NEW(arena, ValidatedEntry, count);
    job->findings = ARENA_NEW(arena, EntryFindings, count);
    for (size_t i = 0; i < count; i++) {
        job->entries[i].name = job->analysis.entries[i].name;
        job->entries[i].address = job->analysis.entries[i].address;
        job->entries[i].bound = job->analysis.entries[i].bound;
        job->entries[i].made = arena_array(arena, sizeof(RunLabel));
    }
    job->report = (ValidationReport){
        .image = job->program.image,
        .target = job->program.target,
        .isa = job->program.isa,
        .entries = job->entries,
        .findings = job->findings,
        .entry_count = count,
        .source_dirs = job->analysis.source_dirs,
        .all = job->given.all,
    };
}

static void run_program(ValidateJob *job)
{
    CliRun *run = &job->given.run;
    Validator *validator = validator_new(job->cli->arena, run->sim, job->entries,
                                         job->analysis.entry_count, &job->options);
    while (cli_run_finish(run).end == SIM_STOPPED && !*job->interrupted &&
           validator_resume(validator))
        run->outcome.end = SIM_RUNNING;
    validator_finish(validator);
}

/* A tighter bound rests on new claims, so every run is made again and held against those. */
static void check_again(ValidateJob *job)
{
    Arena *arena = job->cli->arena;
    const size_t count = job->analysis.entry_count;
    const ValidatedEntry *before = ARENA_COPY(arena, ValidatedEntry, job->entries, count);
    for (size_t i = 0; i < count; i++) {
        const Tightening *tightening = job->findings[i].tightening;
        job->entries[i] =
            (ValidatedEntry){ .name = before[i].name,
                              .address = before[i].address,
                              .bound = tightening ? tightening->bound : before[i].bound };
    }
    if (!job->given.no_program_runs) {
        Sim *sim = stage_quiet_sim(arena, &job->given.run.config);
        Validator *validator = validator_new(arena, sim, job->entries, count, &job->options);
        while (sim_run(sim, job->given.run.max_cycles).end == SIM_STOPPED && !*job->interrupted &&
               validator_resume(validator))
            continue;
        validator_finish(validator);
    }
    for (size_t i = 0; i < count; i++)
        validate_run_again(job, &job->entries[i], before[i].made);
}

static void tighten(ValidateJob *job)
{
    Arena *arena = job->cli->arena;
    const size_t count = job->analysis.entry_count;
    Tightening **results = ARENA_NEW(arena, Tightening *, count);
    bool changed = false;
    for (size_t i = 0; i < count; i++) {
        const ValidatedEntry *entry = &job->entries[i];
        if (!entry->bound->bounded || entry->violation_count > 0)
            continue;
        job->findings[i].tightening = results[i] = tighten_bound(
            arena, &job->given.run.config, job->given.run.max_cycles, entry, job->interrupted);
        changed |= results[i]->bound != entry->bound;
    }
    if (changed)
        check_again(job);
    for (size_t i = 0; i < count; i++)
        if (results[i])
            tighten_find_offers(arena, &job->entries[i], job->interrupted, results[i]);
}

static void diagnose(ValidateJob *job)
{
    Cli *cli = job->cli;
    const ValidationReport *report = &job->report;
    for (size_t i = 0; i < report->entry_count; i++) {
        const ValidatedEntry *entry = &job->entries[i];
        bool measured = false;
        for (size_t source = 0; source < report->hardware_count; source++)
            measured |= report->hardware[source]->calls[i].observed.runs > 0;
        const SearchResult *search = job->findings[i].search;
        if (search && entry->observed.runs == 0 && entry->violation_count == 0)
            diag_add(
                cli->diag, DIAG_CHECK_FAILED, image_diag_place(report->image, entry->address),
                "let the program call it first, annotate its inputs' ranges, give its devices "
                "in --stimulus,\nor raise --budget if it runs long",
                "the search found no input on which %s returns and keeps to its annotations%s%s",
                entry->name, search->failure ? "; its first run " : "",
                search->failure ? search->failure : "");
        else if (entry->observed.runs > 0 || entry->violation_count > 0 || !measured)
            validate_diagnose(report->image, entry, &job->options, cli->diag);
        job->findings[i].gap = gap_account(cli->arena, report->image, report->target, entry);
    }
    for (size_t i = 0; i < report->hardware_count; i++)
        hardware_runs_diagnose(report->hardware[i], report->target, cli->diag);
    if (report->retirements)
        retirements_diagnose(report->retirements, report->image, report->target, cli->diag);
}

/* Tightening may have replaced them. */
static void adopt_bounds(ValidateJob *job, uint64_t deadline)
{
    AnalysisReport *analysis = &job->analysis;
    AnalyzedEntry *entries =
        ARENA_COPY(job->cli->arena, AnalyzedEntry, analysis->entries, analysis->entry_count);
    for (size_t i = 0; i < analysis->entry_count; i++)
        entries[i].bound = job->entries[i].bound;
    analysis->entries = entries;
    analysis->deadline = deadline;
    analysis->all = job->report.all;
}

static void write_report(ValidateJob *job)
{
    Cli *cli = job->cli;
    FILE *out = cli_output(cli);
    if (out && cli->options.format == REPORT_JSON)
        json_write(out, report_validation_json(&job->report));
    else if (out && cli->options.format == REPORT_HTML)
        report_validation_html(out, &job->report, &job->analysis, cli->diag);
    else if (out)
        report_validation_text(out, &job->report);
}

static void run_validate(Cli *cli)
{
    ValidateJob job = { .cli = cli };
    ValidateArguments *given = &job.given;
    if (!validate_parse(&job))
        return;
    given->bounds.keep_registers = job.options.check_claims || given->search;
    job.stages.run = &given->run;
    uint64_t deadline = 0;
    if (!cli_load_program(cli, &job.program) ||
        !cli_parse_deadline(cli, given->deadline, job.program.target, &deadline) ||
        !cli_run_start(cli, &given->run, &job.program) ||
        !cli_bound_entries(cli, &job.program, &given->bounds, &job.analysis) ||
        !validate_read_files(&job))
        return;
    FILE *witness = given->witness ? cli_create(cli, given->witness) : NULL;
    cli_run_until(&given->run, 0); /* from here on, Ctrl-C ends only the run */
    job.interrupted = given->run.interrupted;
    start_entries(&job);
    if ((given->witness && !witness) || !validate_read_hardware(&job))
        return;
    if (!given->no_program_runs)
        run_program(&job);
    if (!validate_run_files(&job) || (given->search && !validate_search(&job)))
        return;
    if (given->tighten && !*job.interrupted)
        tighten(&job);
    diagnose(&job);
    adopt_bounds(&job, deadline);
    if (witness)
        witness_write(witness, &given->run.config, job.entries, job.analysis.entry_count,
                      job.shard);
    if (g_strcmp0(given->witness, "-") != 0 || cli->options.output)
        write_report(&job);
    cli_report_findings(cli, analysis_findings(cli->arena, &job.analysis));
    cli_report_no_bound(cli, &job.analysis);
}

const CliCommand validate_command = {
    .name = "validate",
    .usage = "ELF --target T --entry F... [OPTION...]",
    .summary = "Hold the bounds, and every claim behind them, against simulated runs",
    .example =
        "cyclebound validate firmware.elf --target ibex --entry task\n"
        "cyclebound validate firmware.elf --target vexriscv --entry task --search "
        "--witness worst.json --tighten\n"
        "cyclebound validate firmware.elf --target mine.xml --entry task --retire-log rtl.trace",
    .shared = CLI_ELF | CLI_OPERANDS | CLI_TARGET | CLI_ENTRIES | CLI_ANNOTATIONS,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_HTML),
    .updates = "input",
    .run = run_validate,
};
