/* The options of the profile command, and which of them go together. */
#include "cli/profile.h"

#define TEXT G_OPTION_ARG_FILENAME
#define LIST G_OPTION_ARG_FILENAME_ARRAY

static bool parse(ProfileJob *job)
{
    ProfileOptions *o = &job->options;
    const GOptionEntry entries[] = {
        { "view", 'v', 0, TEXT, &o->view,
          "functions, tree, timeline, lines, code, listing, data, coverage, counterpoints or "
          "samples",
          "VIEW" },
        { "event", 0, 0, LIST, &o->events,
          "Show these events or groups, ranked by the first; EVENT:N samples every Nth", "LIST" },
        { "metric", 0, 0, LIST, &o->metrics,
          "Add derived columns, as in cpi,dcache_hit_rate,energy; or all", "LIST" },
        { "inlined", 0, 0, G_OPTION_ARG_NONE, &o->inlined,
          "Show inlined functions apart from their callers", NULL },
        { "sort", 0, 0, TEXT, &o->sort, "By this column, named as in CSV", "COLUMN" },
        { "rows", 0, 0, TEXT, &o->rows, "Show at most N rows", "N" },
        { "at-least", 0, 0, TEXT, &o->at_least,
          "List only instructions with N or more of the event that ranks them", "N" },
        { "between", 0, 0, LIST, &o->between,
          "Count from one place to another: a function, FUNCTION+OFFSET, FILE:LINE or an address",
          "PLACE,PLACE" },
        { "start", 0, 0, LIST, &o->starts, "Start at a place, or at @CYCLE", "PLACE" },
        { "stop", 0, 0, LIST, &o->stops, "Stop there, until the next start", "PLACE" },
        { "within", 0, 0, LIST, &o->within, "Only during calls of this function", "F" },
        { "exclude", 0, 0, LIST, &o->excluded, "Count this function as part of its callers", "F" },
        { "task-variable", 0, 0, TEXT, &o->task_variable,
          "Split by task, whose id this holds, as in pxCurrentTCB", "VARIABLE" },
        { "task", 0, 0, TEXT, &o->task, "Only this task, or 'interrupts'", "ID" },
        { "tracepoint", 0, 0, LIST, &o->tracepoints, "Mark the timeline there", "PLACE" },
        { "marker", 0, 0, TEXT, &o->marker,
          "Mark the timeline with what is stored to this variable", "VARIABLE" },
        CLI_RUN_OPTIONS(job->run),
        { "record", 0, 0, TEXT, &o->record, "Save the trace", "FILE" },
        { "level", 0, 0, TEXT, &o->level, "What to save: calls, flow or instructions", "LEVEL" },
        { "first", 0, 0, TEXT, &o->first, "Save only the first N events", "N" },
        { "last", 0, 0, TEXT, &o->last, "Save only the last N events", "N" },
        { "trace", 0, 0, TEXT, &o->trace, "Read a saved trace, and run nothing", "FILE" },
        { "log", 0, 0, TEXT, &o->log,
          "Read a board's entry and exit log: a CCS .dat file, a memory dump or CSV", "FILE" },
        { "layout", 0, 0, TEXT, &o->layout, "Its records, as in function,time:2,down", "FIELDS" },
        { "hook-cost", 0, 0, TEXT, &o->hook_cost, "The ticks that its hooks take", "ENTRY,EXIT" },
        { "handler", 0, 0, LIST, &o->handlers, "A function in it that interrupts others", "F" },
        { "samples", 0, 0, TEXT, &o->samples, "Read a board's sampled program counters", "FILE" },
        G_OPTION_ENTRY_NULL,
    };
    return cli_parse(job->cli, entries);
}

static bool check_origin(const ProfileJob *job, const char *origin_name)
{
    enum { SIMULATED = FROM_RUN | FROM_TRACE, TIMED = SIMULATED | FROM_LOG };
    const ProfileOptions *o = &job->options;
    const CliOptions *shared = &job->cli->options;
    const struct {
        const char *name;
        bool given;
        unsigned origins;
    } uses[] = {
        { "--trace", o->trace, FROM_TRACE },
        { "--log", o->log, FROM_LOG },
        { "--target", shared->target, FROM_RUN },
        { "--set", *shared->settings, FROM_RUN },
        { "--clock", shared->clock, TIMED },
        { "--max-cycles", job->run.max_cycles_text, FROM_RUN },
        { "--stimulus", job->run.stimulus_path, FROM_RUN },
        { "--console", job->run.console_path, FROM_RUN },
        { "--task-variable", o->task_variable, FROM_RUN },
        { "--marker", o->marker, FROM_RUN },
        { "--record", o->record, SIMULATED },
        { "--event", *o->events, SIMULATED },
        { "--metric", *o->metrics, SIMULATED },
        { "--inlined", o->inlined, SIMULATED },
        { "--layout", o->layout, FROM_LOG },
        { "--hook-cost", o->hook_cost, FROM_LOG },
        { "--handler", *o->handlers, FROM_LOG },
        { "--between", *o->between, TIMED },
        { "--start", *o->starts, TIMED },
        { "--stop", *o->stops, TIMED },
        { "--within", *o->within, TIMED },
        { "--exclude", *o->excluded, TIMED },
        { "--tracepoint", *o->tracepoints, TIMED },
        { "--task", o->task, TIMED },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++)
        if (uses[i].given && !(uses[i].origins & job->origin))
            return cli_usage_error(job->cli, "leave one of them out", "%s does not go with %s",
                                   uses[i].name, origin_name);
    return true;
}

bool profile_parse_options(ProfileJob *job)
{
    const ProfileOptions *options = &job->options;
    if (!parse(job))
        return false;
    if (!options->record && (options->level || options->first || options->last))
        return cli_usage_error(job->cli, "add --record FILE",
                               "--level, --first and --last say what to record");
    if (options->first && options->last)
        return cli_usage_error(job->cli, "leave one of them out",
                               "--first does not go with --last");

    const struct {
        const char *path, *name;
        ProfileOrigin origin;
    } origins[] = {
        { options->samples, "--samples", FROM_SAMPLES },
        { options->log, "--log", FROM_LOG },
        { options->trace, "--trace", FROM_TRACE },
        { job->cli->options.elf, "a simulated run", FROM_RUN },
    };
    size_t chosen = 0;
    while (!origins[chosen].path)
        chosen++;
    job->origin = origins[chosen].origin;
    return check_origin(job, origins[chosen].name);
}
