#include "cli/annotate_runs.h"

#include "validate/drafts.h"

bool annotate_runs_start(Cli *cli, AnnotateRuns *runs, const CliProgram *program, bool boots)
{
    CliRun *run = &runs->run;
    const bool for_calls = *runs->inputs || runs->no_program_runs || runs->max_calls_text;
    const bool for_run = run->max_cycles_text || run->stimulus_path || run->console_path;
    if (!runs->wanted && (for_calls || (for_run && !boots)))
        return cli_usage_error(cli, "add --from-runs",
                               "annotate runs nothing unless it is asked to");
    if (!runs->wanted && !boots)
        return true;
    if (!program->target)
        return cli_usage_error(cli, "add --target", "%s needs a target to run the program on",
                               boots ? "--start-up" : "--from-runs");
    if (!cli_parse_count(cli, "--max-calls", runs->max_calls_text, INT64_MAX, &runs->max_calls) ||
        !cli_run_start(cli, run, program))
        return false;
    cli_run_until(run, 0); /* from here on, Ctrl-C ends only the run */
    return true;
}

/* Of `input`, or else of the whole program. Returns how many calls returned. */
static uint64_t watch(AnnotateRuns *runs, CliStages *stages, const CallInput *input, uint32_t entry,
                      Drafts drafts)
{
    g_autoptr(Arena) arena = arena_new();
    CliRun *run = &runs->run;
    Sim *sim = stage_quiet_sim(arena, &run->config);
    if (input)
        cli_enter_call(stages, sim, input);
    const Measurement *measured =
        drafts_watch(arena, sim, entry, input ? 0 : runs->max_calls, drafts);
    const SimOutcome outcome = sim_run(sim, count_add(sim_cycles(sim), run->max_cycles));
    if (outcome.end != SIM_LIMIT)
        sim_diagnose(sim, outcome, run->cli->diag);
    return measured->call_count;
}

static uint64_t watch_file(AnnotateRuns *runs, const char *path, uint32_t entry, Drafts drafts)
{
    CliStages stages = { .run = &runs->run };
    const InputFile *file = cli_read_inputs(&runs->run, path, entry);
    uint64_t calls = 0;
    for (size_t i = 0; file && i < file->count; i++) {
        const CallInput *input = &file->calls[i].input;
        input = input->place.entry == entry ? cli_settle_input(&stages, input, path) : NULL;
        calls += input ? watch(runs, &stages, input, entry, drafts) : 0;
    }
    return calls;
}

size_t annotate_runs_add(AnnotateRuns *runs, AnnotationFile *file, Binder *binder,
                         const CliEntry *entry, const FlowOutcome *outcome)
{
    Cli *cli = runs->run.cli;
    const Drafts drafts = drafts_new(cli->arena, outcome);
    uint64_t calls = runs->no_program_runs ? 0 : watch(runs, NULL, NULL, entry->address, drafts);
    for (char **path = runs->inputs; *path; path++)
        calls += watch_file(runs, *path, entry->address, drafts);
    if (calls == 0)
        diag_add(cli->diag, DIAG_WARNING, (DiagPlace){ cli->options.elf, 0 },
                 "call it with --input", "no call of %s returned", entry->name);
    drafts_join_copies(binder, drafts);
    size_t blanks = 0;
    for (size_t i = 0; i < drafts.count; i++) {
        const Draft *draft = &drafts.items[i];
        const char *text = draft_annotation(cli->arena, runs->run.config.image, binder, draft);
        if (draft->is_copy)
            continue;
        if (text)
            annotation_file_add_draft(file, binder, &draft->gap, text);
        else if (i < outcome->gap_count)
            blanks += annotation_file_add(file, binder, &draft->gap);
        runs->drafted += text != NULL;
    }
    return blanks;
}
