/* The profile command: chooses a view, and chains the sinks that gather what it needs. */
#include "cli/profile.h"

#include "cli/commands.h"
#include "profile/trace_file.h"
#include "report/html/reports.h"
#include "report/text.h"

enum { TEXT_ROWS = 30, DEFAULT_HISTORY_ROWS = 100000, MAX_HISTORY_ROWS = 1000000 };

typedef enum {
    GATHER_CALLS = 1 << 0,
    GATHER_SITES = 1 << 1,
    GATHER_TIMELINE = 1 << 2,
    GATHER_LISTING = 1 << 3,
    GATHER_COUNTERPOINTS = 1 << 4,
    GATHER_SAMPLES = 1 << 5,
    GATHER_CHROME = 1 << 6,
    GATHER_DATA = 1 << 7,
} Gather;

/* A view has tables; an export is written by itself. */
typedef struct {
    const char *name;
    TraceLevel level;
    unsigned gathers;
    const char *default_events;
    ProfileView (*tabulate)(const ProfileReport *report);
    void (*export)(FILE *out, const ProfileReport *report);
} Output;

#define COSTS                                                                                      \
    "CYCLES,STALL_FLOW,STALL_INTERLOCK,STALL_UNIT,STALL_DATA,STALL_FETCH,STALL_REPLAY,"            \
    "ICACHE_MISSES,DCACHE_MISSES"

static const Output views[] = {
    { "functions", TRACE_CALLS, GATHER_CALLS, "", profile_functions_view, NULL },
    { "tree", TRACE_CALLS, GATHER_CALLS, "", profile_tree_view, NULL },
    { "timeline", TRACE_CALLS, GATHER_TIMELINE, "", profile_timeline_view, NULL },
    { "lines", TRACE_INSTRUCTIONS, GATHER_SITES, COSTS, profile_lines_view, NULL },
    { "code", TRACE_INSTRUCTIONS, GATHER_SITES, COSTS, profile_code_view, NULL },
    { "listing", TRACE_INSTRUCTIONS, GATHER_SITES | GATHER_LISTING, COSTS, profile_listing_view,
      NULL },
    { "data", TRACE_INSTRUCTIONS, GATHER_DATA, "CYCLES,STALL_DATA,STALL_REPLAY", profile_data_view,
      NULL },
    { "coverage", TRACE_FLOW, GATHER_SITES, "", profile_coverage_view, NULL },
    { "counterpoints", TRACE_CALLS, GATHER_COUNTERPOINTS, "CYCLES,INSTRUCTIONS",
      profile_counterpoints_view, NULL },
    { "samples", TRACE_INSTRUCTIONS, GATHER_SAMPLES, "", profile_samples_view, NULL },
};

static const Output exports[REPORT_FORMAT_COUNT] = {
    [REPORT_CALLGRIND] = { "callgrind", TRACE_CALLS, GATHER_CALLS, COSTS ",INSTRUCTIONS", NULL,
                           profile_write_callgrind },
    [REPORT_GMON] = { "gmon", TRACE_CALLS, GATHER_CALLS, "", NULL, profile_write_gmon },
    [REPORT_CHROME] = { "chrome", TRACE_CALLS, GATHER_CHROME, "", NULL, NULL },
    [REPORT_FOLDED] = { "folded", TRACE_CALLS, GATHER_CALLS, "", NULL, profile_write_folded },
    [REPORT_LCOV] = { "lcov", TRACE_FLOW, GATHER_CALLS | GATHER_SITES, "", NULL,
                      profile_write_lcov },
    [REPORT_HTML] = { "html", TRACE_CALLS, GATHER_CALLS | GATHER_TIMELINE, COSTS, NULL, NULL },
};

typedef struct {
    Output output;
    uint64_t max_rows;
    TraceLevel record_level;
    FILE *out;
} Plan;

void profile_need_level(ProfileJob *job, TraceLevel level, const char *reason)
{
    if (level > job->level) {
        job->level = level;
        job->level_reason = reason;
    }
}

/* ---- What is asked for ---- */

static const char *sampling_period(const ProfileOptions *options)
{
    const char *colon = *options->events ? strchr(*options->events, ':') : NULL;
    return colon ? colon + 1 : NULL;
}

/* The view that another option implies, or NULL. */
static const char *implied_view(const ProfileJob *job)
{
    if (job->origin == FROM_SAMPLES || sampling_period(&job->options))
        return "samples";
    if (*job->options.between)
        return "counterpoints";
    return job->options.at_least ? "listing" : NULL;
}

static bool choose_output(ProfileJob *job, Output *output)
{
    Cli *cli = job->cli;
    const char *implied = implied_view(job);
    const char *name = job->options.view ? job->options.view : implied;
    *output = exports[cli->options.format];
    if (output->name)
        return (!name && !job->options.sort && !job->options.rows) ||
               cli_usage_error(cli, "use --format text, csv or json",
                               "--format %s has no views, rows or order", output->name);
    const char *names[G_N_ELEMENTS(views)];
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        names[i] = views[i].name;
    size_t index = 0;
    if (!cli_parse_choice(cli, "--view", name, names, G_N_ELEMENTS(names), &index))
        return false;
    *output = views[index];
    if (implied && strcmp(implied, output->name) != 0)
        return cli_usage_error(cli, "leave --view out",
                               "the other options ask for the view '%s', not '%s'", implied, name);
    if (output->gathers & GATHER_COUNTERPOINTS && !implied)
        return cli_usage_error(cli, "add --between PLACE,PLACE", "no counterpoint is named");
    if (output->gathers & GATHER_SAMPLES && !implied)
        return cli_usage_error(cli, "add it as in --event CYCLES:1000", "no period is given");
    return true;
}

static bool check_program(const ProfileJob *job, const Output *output)
{
    const Image *image = job->report.image;
    const char *path = job->cli->options.elf;
    ReportFormat format = job->cli->options.format;
    bool needs_lines =
        job->options.inlined || format == REPORT_LCOV || output->tabulate == profile_lines_view;
    if (format == REPORT_GMON && job->options.inlined)
        return cli_usage_error(job->cli, "use --format callgrind",
                               "gprof has no inlined functions");
    if (format == REPORT_GMON && !image)
        diag_add(job->cli->diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 }, "use --format callgrind",
                 "gmon.out is written only for an RV32 or Cortex-M ELF");
    else if (needs_lines && image && !image_info(image)->has_dwarf)
        diag_add(job->cli->diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
                 "compile it with -g, or use --view code", "the program has no source lines");
    return !diag_has(job->cli->diag, DIAG_BAD_INPUT);
}

static bool make_plan(ProfileJob *job, Plan *plan)
{
    Cli *cli = job->cli;
    const ProfileOptions *options = &job->options;
    const Output *output = &plan->output;
    if (!choose_output(job, &plan->output))
        return false;
    bool is_history = output->gathers & (GATHER_TIMELINE | GATHER_LISTING);
    plan->max_rows = is_history ? DEFAULT_HISTORY_ROWS : INT32_MAX;
    if (cli->options.format == REPORT_TEXT)
        plan->max_rows = TEXT_ROWS;
    size_t level = TRACE_CALLS;
    if (!cli_parse_count(cli, "--rows", options->rows, is_history ? MAX_HISTORY_ROWS : INT32_MAX,
                         &plan->max_rows) ||
        !cli_parse_count(cli, "--event", sampling_period(options), INT64_MAX,
                         &job->report.sample_period) ||
        !cli_parse_choice(cli, "--level", options->level, trace_level_names,
                          G_N_ELEMENTS(trace_level_names), &level))
        return false;
    if (sampling_period(options) && (job->report.sample_period == 0 || options->events[1]))
        return cli_usage_error(cli, "write it as in --event DCACHE_MISSES:500",
                               "sampling takes one event, and a period above 0");
    bool has_sums = output->tabulate && output->tabulate != profile_coverage_view &&
                    !(output->gathers & (GATHER_LISTING | GATHER_COUNTERPOINTS | GATHER_SAMPLES));
    if (*options->metrics && !has_sums)
        return cli_usage_error(cli, "use --view functions, tree, timeline, lines, code or data",
                               "'%s' has no room for --metric", output->name);
    plan->record_level = (TraceLevel)level;
    profile_need_level(job, output->level, arena_printf(cli->arena, "'%s'", output->name));
    profile_need_level(job, plan->record_level, "--level");
    if (options->inlined)
        profile_need_level(job, TRACE_INSTRUCTIONS, "--inlined");
    /* In a run, bursts give the instructions for less than the flow would cost. */
    if (job->origin == FROM_RUN &&
        (cli->options.format == REPORT_CALLGRIND || cli->options.format == REPORT_HTML ||
         output->level == TRACE_FLOW))
        profile_need_level(job, TRACE_INSTRUCTIONS, output->name);
    return true;
}

/* ---- The chain of sinks, built from its end ---- */

static TraceSink *listing_of(ProfileJob *job, const Plan *plan)
{
    ProfileReport *report = &job->report;
    const char *sort = job->options.sort;
    ListingSpec spec = { plan->max_rows, sort != NULL, report->shown[0], 0 };
    if (!cli_parse_count(job->cli, "--at-least", job->options.at_least, INT64_MAX, &spec.at_least))
        return NULL;
    bool found = !sort;
    for (size_t i = 0; !found && i < report->shown_count; i++) {
        spec.metric = report->shown[i];
        found = g_ascii_strcasecmp(sort, job->info.metrics[spec.metric]) == 0;
    }
    if (found)
        return listing_sink(report->arena, &job->info, &spec, &report->listing);
    cli_usage_error(job->cli, "name one that is shown, as in --sort stall_data",
                    "the listing is sorted by an event, not by '%s'", sort);
    return NULL;
}

static TraceSink *gatherer(ProfileJob *job, const Plan *plan, Gather gather)
{
    Arena *arena = job->cli->arena;
    ProfileReport *report = &job->report;
    switch (gather) {
    case GATHER_CALLS:
        return calls_sink(arena, &job->info, &report->calls);
    case GATHER_SITES:
        return sites_code_sink(arena, &job->info, report->image, report->isa, &report->sites);
    case GATHER_DATA:
        return sites_data_sink(arena, &job->info, report->image, &report->sites);
    case GATHER_TIMELINE:
        return timeline_sink(arena, &job->info, plan->max_rows, &report->timeline);
    case GATHER_LISTING:
        return listing_of(job, plan);
    case GATHER_COUNTERPOINTS:
        return counterpoints_sink(arena, &job->info, report->counterpoints,
                                  report->counterpoint_count);
    case GATHER_SAMPLES:
        return samples_sink(arena, report->shown[0], report->sample_period, &report->samples);
    case GATHER_CHROME:
        return profile_chrome_sink(plan->out, report);
    }
    return NULL;
}

static TraceSink *view_sink(ProfileJob *job, const Plan *plan)
{
    Arena *arena = job->cli->arena;
    const ProfileOptions *options = &job->options;
    unsigned gathers = plan->output.gathers;
    /* Instructions belong to their symbols, which neither option changes. */
    if (job->cli->options.format == REPORT_CALLGRIND && job->info.level == TRACE_INSTRUCTIONS &&
        !options->inlined && !*options->excluded)
        gathers |= GATHER_SITES;
    if (job->cli->options.format == REPORT_HTML && job->info.level == TRACE_INSTRUCTIONS)
        gathers |= GATHER_SITES | GATHER_DATA;
    TraceSink *sink = NULL;
    for (unsigned gather = 1; gather <= gathers; gather <<= 1) {
        if (!(gathers & gather))
            continue;
        TraceSink *more = gatherer(job, plan, gather);
        if (!more)
            return NULL;
        sink = sink ? filter_tee(arena, sink, more) : more;
    }
    if (!(gathers & GATHER_CALLS)) /* whose tree has them */
        sink = filter_totals(arena, &job->info, job->report.totals, sink);
    return options->inlined ? filter_inlined(arena, job->report.image, sink) : sink;
}

static TraceSink *record_sink(ProfileJob *job, const Plan *plan)
{
    Cli *cli = job->cli;
    const ProfileOptions *options = &job->options;
    TraceInfo info = job->info;
    info.level = plan->record_level;
    uint64_t count = 0;
    if (!cli_parse_count(cli, "--first", options->first, INT64_MAX, &count) ||
        !cli_parse_count(cli, "--last", options->last, filter_last_limit(&info), &count))
        return NULL;
    if ((options->first || options->last) && count == 0) {
        cli_usage_error(cli, "give a count above 0", "no event would be recorded");
        return NULL;
    }
    FILE *file = cli_create(cli, options->record);
    if (!file)
        return NULL;
    TraceSink *sink = trace_writer_new(cli->arena, &info, job->report.image, file);
    if (options->first)
        sink = filter_first(cli->arena, &info, count, sink);
    if (options->last)
        sink = filter_last(cli->arena, &info, count, sink);
    return filter_level(cli->arena, &info, info.level, sink);
}

static bool tabulate(ProfileJob *job, const Plan *plan, ProfileView *view)
{
    const char *sort = job->options.sort;
    if (plan->output.tabulate)
        *view = plan->output.tabulate(&job->report);
    if (!sort || table_sort(view->tables[0].table, sort))
        return true;
    const char *keys = table_keys(view->tables[0].table);
    return cli_usage_error(job->cli, arena_printf(job->cli->arena, "choose one of: %s", keys),
                           "this view has no column '%s'", sort);
}

static bool gather(ProfileJob *job, const Plan *plan)
{
    Arena *arena = job->cli->arena;
    const ProfileOptions *options = &job->options;
    bool all_events = options->record && plan->record_level == TRACE_INSTRUCTIONS;
    if (!profile_find_places(job) ||
        !profile_open_source(job, plan->output.default_events, all_events))
        return false;
    TraceSink *record = options->record ? record_sink(job, plan) : NULL;
    TraceSink *sink = record || !options->record ? view_sink(job, plan) : NULL;
    /* An empty view shows a wrong --sort before the run, which may be long. */
    if (!sink || !tabulate(job, plan, &(ProfileView){ 0 }))
        return false;
    if (record)
        sink = filter_tee(arena, record, sink);
    Window *window = NULL;
    if (*options->starts || *options->stops || *options->within || *options->excluded ||
        options->task) {
        window = window_new(arena, &job->info, &job->window, sink);
        sink = window_sink(window);
    }
    if (job->points->len > 0)
        sink = filter_points(arena, &job->info, &g_array_index(job->points, TracePoint, 0),
                             job->points->len, sink);
    if (!profile_play(job, sink, window))
        return false;
    if (job->report.calls.root)
        trace_add(job->report.totals, job->report.calls.root->inclusive, job->info.metric_count);
    if (window && job->report.totals[0] == 0)
        diag_add(job->cli->diag, DIAG_WARNING, (DiagPlace){ 0 },
                 "check --start, --stop, --within and --task; an inlined function is never called",
                 "no part of the run was chosen");
    return true;
}

/* ---- The report ---- */

static void note_limits(const ProfileJob *job, const Plan *plan)
{
    Cli *cli = job->cli;
    uint64_t seen = MAX(job->report.timeline.seen, job->report.listing.seen);
    if (seen > plan->max_rows && plan->output.tabulate && cli->options.format != REPORT_TEXT &&
        !job->options.rows)
        diag_add(cli->diag, DIAG_NOTE, (DiagPlace){ 0 },
                 "choose a part with --start and --stop, or raise --rows",
                 "only %s of %s rows are written", text_count(cli->arena, plan->max_rows),
                 text_count(cli->arena, seen));
    if (job->report.calls.paths_cut &&
        (plan->output.tabulate == profile_tree_view || cli->options.format == REPORT_FOLDED))
        diag_add(cli->diag, DIAG_NOTE, (DiagPlace){ 0 }, "choose a part with --within",
                 "there are too many call paths, so some calls are shown at the top level");
}

static void write_report(ProfileJob *job, const Plan *plan)
{
    const Output *output = &plan->output;
    ProfileView view = { 0 };
    if (!tabulate(job, plan, &view))
        return;
    note_limits(job, plan);
    cli_show_diagnostics(job->cli);
    if (output->tabulate)
        profile_write_view(plan->out, job->cli->options.format, &job->report, &view,
                           plan->max_rows);
    else if (output->export)
        output->export(plan->out, &job->report);
    else if (job->cli->options.format == REPORT_HTML)
        report_profile_html(plan->out, &job->report, job->cli->diag);
}

static void run(Cli *cli)
{
    ProfileJob *job = ARENA_NEW(cli->arena, ProfileJob, 1);
    ProfileReport *report = &job->report;
    Plan plan = { 0 };
    job->cli = cli;
    if (!profile_parse_options(job) || !make_plan(job, &plan) || !profile_load_program(job) ||
        !check_program(job, &plan.output))
        return;
    plan.out = cli_output(cli);
    if (!plan.out)
        return;
    report->arena = cli->arena;
    report->info = &job->info;
    report->source_dirs = (const char *const *)cli->options.source_dirs;
    report->sources = source_text_new(cli->arena, report->source_dirs);
    if (job->origin == FROM_SAMPLES ? samples_read(cli->arena, job->options.samples,
                                                   report->symbols, &report->samples, cli->diag)
                                    : gather(job, &plan))
        write_report(job, &plan);
}

const CliCommand profile_command = {
    .name = "profile",
    .usage = "ELF (--target T | --trace FILE | --log FILE | --samples FILE) [OPTION...]",
    .summary = "Show where the cycles go, in a simulated run or in a log from a board",
    .example = "cyclebound profile firmware.elf --target ibex\n"
               "cyclebound profile firmware.elf --target vexriscv --view lines --within task\n"
               "cyclebound profile firmware.elf --target ibex --format callgrind -o callgrind.out\n"
               "cyclebound profile firmware.elf --log dump.dat --view tree",
    .shared = CLI_ELF | CLI_TARGET | CLI_SOURCES,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_CSV) |
               REPORT_BIT(REPORT_CALLGRIND) | REPORT_BIT(REPORT_GMON) | REPORT_BIT(REPORT_CHROME) |
               REPORT_BIT(REPORT_FOLDED) | REPORT_BIT(REPORT_LCOV) | REPORT_BIT(REPORT_HTML),
    .run = run,
};
