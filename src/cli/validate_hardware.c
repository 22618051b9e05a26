/* What validate reads of real hardware. */
#include "cli/validate.h"

static HardwareRuns *add_source(ValidateJob *job, GPtrArray *sources, MeasuredKind kind,
                                const char *path)
{
    HardwareRuns *runs =
        hardware_runs_new(job->cli->arena, kind, path, job->entries, job->analysis.entry_count);
    g_ptr_array_add(sources, runs);
    return runs;
}

static bool read_hooks(ValidateJob *job, HardwareRuns *runs)
{
    Cli *cli = job->cli;
    const ValidateArguments *given = &job->given;
    HookLogSpec spec = { .cost_given = given->hook_cost != NULL };
    g_auto(GStrv) costs =
        g_strsplit(spec.cost_given && *given->hook_cost ? given->hook_cost : "0", ",", 2);
    return hook_layout_parse(given->layout, &spec.layout, cli->diag) &&
           cli_parse_count(cli, "--hook-cost", costs[0], UINT32_MAX, &spec.entry_cost) &&
           cli_parse_count(cli, "--hook-cost", costs[costs[1] != NULL], UINT32_MAX,
                           &spec.exit_cost) &&
           hardware_runs_read_hooks(runs, job->program.image, &spec, cli->diag);
}

bool validate_read_hardware(ValidateJob *job)
{
    Cli *cli = job->cli;
    const ValidateArguments *given = &job->given;
    ValidationReport *report = &job->report;
    GPtrArray *sources = arena_ptr_array(cli->arena);
    uint64_t overhead = 0;
    if (!cli_parse_count(cli, "--overhead", given->overhead, INT64_MAX, &overhead))
        return false;
    for (char **path = given->measured; *path; path++)
        if (!hardware_runs_read_table(add_source(job, sources, MEASURED_IN_TABLE, *path),
                                      job->program.image, overhead, cli->diag))
            return false;
    if (given->log && !read_hooks(job, add_source(job, sources, MEASURED_BY_HOOKS, given->log)))
        return false;
    if (given->retire_log) {
        report->retirements = retirements_compare(
            cli->arena, &given->run.config,
            add_source(job, sources, MEASURED_BY_RETIREMENTS, given->retire_log),
            given->run.max_cycles, cli->diag);
        if (!report->retirements)
            return false;
    }
    report->hardware = (const HardwareRuns *const *)sources->pdata;
    report->hardware_count = sources->len;
    return true;
}
