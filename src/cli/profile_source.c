/* Where the events of the profile command come from: a run, a saved trace or a board's log. */
#include "base/near.h"
#include "cli/profile.h"
#include "image/place.h"
#include "isa/catalog.h"
#include "profile/hook_log.h"
#include "profile/probe.h"
#include "profile/trace_file.h"
#include "target/quantity.h"

#define DEFAULT_MARKER "cyclebound_marker"

G_STATIC_ASSERT((int)PMU_EVENT_COUNT <= (int)TRACE_MAX_METRICS);

bool profile_load_program(ProfileJob *job)
{
    Cli *cli = job->cli;
    ProfileReport *report = &job->report;
    if (job->origin == FROM_RUN) {
        bool loaded = cli_load_program(cli, &job->program);
        report->image = job->program.image;
        report->isa = job->program.isa;
        return loaded;
    }
    if (job->origin == FROM_TRACE) {
        report->image = image_load(cli->arena, cli->options.elf, cli->diag);
        return report->image != NULL;
    }
    report->symbols = symbol_list_load(cli->arena, cli->options.elf, cli->diag);
    /* A program for one of our own machines gives source lines too. */
    if (report->symbols && g_file_test(cli->options.elf, G_FILE_TEST_IS_REGULAR))
        report->image = image_load(cli->arena, cli->options.elf, diag_new(cli->arena));
    return report->symbols != NULL;
}

/* ---- Metrics ---- */

static bool names_metric(const char *typed, const char *metric)
{
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++) {
        const PmuEventInfo *info = pmu_event_info(event);
        if (strcmp(info->name, metric) == 0 &&
            (g_ascii_strcasecmp(typed, info->group) == 0 ||
             (info->papi_name && g_ascii_strcasecmp(typed, info->papi_name) == 0)))
            return true;
    }
    return g_ascii_strcasecmp(typed, metric) == 0 || g_ascii_strcasecmp(typed, "all") == 0;
}

static bool names_group(const char *typed)
{
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++)
        if (g_ascii_strcasecmp(typed, pmu_event_info(event)->group) == 0)
            return true;
    return false;
}

/* False if it names none. */
static bool show_metrics(ProfileJob *job, const char *typed)
{
    ProfileReport *report = &job->report;
    bool found = false;
    for (size_t metric = 0; metric < job->info.metric_count; metric++) {
        if (!names_metric(typed, job->info.metrics[metric]))
            continue;
        found = true;
        size_t at = 0;
        while (at < report->shown_count && report->shown[at] != metric)
            at++;
        report->shown[at] = metric;
        report->shown_count = MAX(report->shown_count, at + 1);
    }
    return found;
}

static bool refuse_event(const ProfileJob *job, const char *typed)
{
    const char *near =
        near_suggestion(job->cli->arena, typed, job->info.metrics, job->info.metric_count);
    if (job->origin == FROM_RUN)
        return cli_usage_error(job->cli,
                               near ? near : "'cyclebound simulate --list-events' lists its events",
                               "%s has no event '%s'", job->info.target, typed);
    return cli_usage_error(job->cli, near ? near : "record it again, with this --event",
                           "the trace has no event '%s'", typed);
}

/* Adds the events that --metric needs to `used`. */
static bool choose_metrics(ProfileJob *job, const char *defaults, PmuSet *used)
{
    bool chosen = *job->options.events != NULL;
    g_autofree char *list = chosen ? g_strjoinv(",", job->options.events) : g_strdup(defaults);
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    /* A group's first member is no better a rank than its others, so time ranks the rows. */
    if (names[0] && names_group(g_strstrip(names[0])))
        show_metrics(job, job->info.metrics[0]);
    for (size_t i = 0; names[i]; i++) {
        g_strdelimit(names[i], ":", '\0'); /* before a sampling period */
        if (!show_metrics(job, g_strstrip(names[i])) && chosen)
            return refuse_event(job, names[i]);
    }
    if (job->report.sample_period > 0 && job->report.shown_count > 1)
        return cli_usage_error(job->cli, "name one, as in --event DCACHE_MISSES:500",
                               "sampling takes one event, not %zu", job->report.shown_count);
    job->report.shown_count = MAX(job->report.shown_count, 1); /* time, if nothing else */
    return profile_choose_formulas(job, used);
}

/* ---- A run ---- */

static bool find_variable(const ProfileJob *job, const char *name, ProbeVariable *variable)
{
    Cli *cli = job->cli;
    ImageData data;
    if (!name)
        return true;
    if (!image_find_data(job->report.image, name, (DiagPlace){ cli->options.elf, 0 }, cli->diag,
                         &data))
        return false;
    *variable = (ProbeVariable){ data.address, data.part.size ? data.part.size : 4 };
    return variable->address % 4 + (uint64_t)variable->bytes <= 4 ||
           cli_usage_error(cli, "name an aligned integer or pointer, as in kernel.current",
                           "'%s' does not fit in one 32-bit word", name);
}

static void count_events(ProfileJob *job, ProbeSpec *spec, PmuSet set)
{
    PmuEvent *events = ARENA_NEW(job->cli->arena, PmuEvent, PMU_EVENT_COUNT);
    const char **names = ARENA_NEW(job->cli->arena, const char *, PMU_EVENT_COUNT);
    size_t count = 0;
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++) {
        if (set & PMU_BIT(event)) {
            events[count] = event;
            names[count++] = pmu_event_info(event)->name;
        }
    }
    spec->events = events;
    job->info.metrics = names;
    spec->event_count = job->info.metric_count = count;
}

static bool open_run(ProfileJob *job, const char *defaults, bool all_events)
{
    const ProfileOptions *options = &job->options;
    const Target *target = job->program.target;
    const char *marker = options->marker;
    if (!marker && image_symbol_named(job->report.image, DEFAULT_MARKER))
        marker = DEFAULT_MARKER;
    ProbeSpec *spec = job->source = ARENA_NEW(job->cli->arena, ProbeSpec, 1);
    if (!find_variable(job, options->task_variable, &spec->task) ||
        !find_variable(job, marker, &spec->marker) ||
        !cli_run_start(job->cli, &job->run, &job->program))
        return false;
    spec->level = job->level;
    job->info = (TraceInfo){
        .level = job->level,
        .clock_hz = target->clock_hz,
        .target = target->name,
        .isa = target->isa,
        .has_tasks = options->task_variable != NULL,
    };
    count_events(job, spec, pmu_events(job->run.config.core));
    PmuSet needed = PMU_BIT(PMU_CYCLES) | (options->record ? PMU_BIT(PMU_INSTRUCTIONS) : 0);
    if (!choose_metrics(job, defaults, &needed))
        return false;
    if (all_events)
        return true;

    /* Counting fewer is quicker. */
    for (size_t i = 0; i < job->report.shown_count; i++)
        needed |= PMU_BIT(spec->events[job->report.shown[i]]);
    count_events(job, spec, needed);
    job->report.shown_count = 0;
    return choose_metrics(job, defaults, &needed);
}

typedef struct {
    TraceSink sink;
    TraceSink *next;
    const Window *window;
    Sim *sim;
} Brake;

static void take_until_over(TraceSink *sink, const TraceEvent *event)
{
    const Brake *brake = (Brake *)sink;
    trace_send(brake->next, event);
    if (window_is_over(brake->window))
        sim_stop(brake->sim);
}

static void play_run(ProfileJob *job, TraceSink *sink, const Window *window)
{
    Brake brake = { { take_until_over }, sink, window, job->run.sim };
    Probe *probe =
        probe_attach(job->cli->arena, job->run.sim, job->source, window ? &brake.sink : sink);
    const Trigger *start = &job->window.start;
    const Trigger *stop = &job->window.stop;
    uint64_t end = stop->timed ? stop->time : SIM_NO_LIMIT;
    if (start->timed && start->time > 0 && start->time < end) {
        probe_skim(probe, start->points.count == 0);
        if (cli_run_until(&job->run, start->time))
            probe_skim(probe, false);
    }
    if (stop->timed && cli_run_until(&job->run, end))
        job->run.outcome.end = SIM_STOPPED;
    cli_run_finish(&job->run);
    probe_finish(probe, job->cli->diag);
}

/* ---- Files ---- */

static bool parse_clock(const ProfileJob *job, uint64_t *hertz)
{
    const char *text = job->cli->options.clock;
    return !text || (quantity_parse_frequency(text, hertz) && *hertz > 0) ||
           cli_usage_error(job->cli, "write it as in 168MHz", "--clock %s is not a frequency",
                           text);
}

static bool open_trace(ProfileJob *job)
{
    Cli *cli = job->cli;
    ProfileReport *report = &job->report;
    job->source = trace_reader_open(cli->arena, job->options.trace, report->image, cli->diag);
    if (!job->source)
        return false;
    job->info = *trace_reader_info(job->source);
    report->isa = isa_select(cli->arena, job->info.isa, job->info.target, report->image, cli->diag);
    return report->isa && parse_clock(job, &job->info.clock_hz);
}

static bool open_log(ProfileJob *job)
{
    Cli *cli = job->cli;
    const ProfileOptions *options = &job->options;
    HookLogSpec spec = { .cost_given = options->hook_cost != NULL };
    g_auto(GStrv) costs =
        g_strsplit(spec.cost_given && *options->hook_cost ? options->hook_cost : "0", ",", 2);
    if (!hook_layout_parse(options->layout, &spec.layout, cli->diag) ||
        !cli_parse_count(cli, "--hook-cost", costs[0], UINT32_MAX, &spec.entry_cost) ||
        !cli_parse_count(cli, "--hook-cost", costs[costs[1] != NULL], UINT32_MAX,
                         &spec.exit_cost) ||
        !profile_find_functions(job, "--handler", options->handlers, &spec.handlers) ||
        !parse_clock(job, &spec.clock_hz))
        return false;
    job->source = hook_log_open(cli->arena, options->log, &spec, job->report.symbols, cli->diag);
    if (job->source)
        job->info = *hook_log_info(job->source);
    return job->source != NULL;
}

static bool check_source(const ProfileJob *job)
{
    const WindowSpec *window = &job->window;
    if (window->one_task && window->task != TRACE_HANDLER_TASK && !job->info.has_tasks)
        return cli_usage_error(job->cli,
                               job->origin == FROM_LOG ? "log the task switches too"
                                                       : "run it with --task-variable",
                               "--task needs to know which task is running");
    if (job->info.level >= job->level)
        return true;
    if (job->origin == FROM_LOG)
        return cli_usage_error(job->cli,
                               "use --view functions, tree or timeline, and name functions",
                               "a log holds only calls, and %s needs more", job->level_reason);
    return cli_usage_error(job->cli,
                           arena_printf(job->cli->arena, "record it again with --level %s",
                                        trace_level_names[job->level]),
                           "the trace is of the level '%s', and %s needs more",
                           trace_level_names[job->info.level], job->level_reason);
}

bool profile_open_source(ProfileJob *job, const char *defaults, bool all_events)
{
    if (job->origin == FROM_RUN)
        return open_run(job, defaults, all_events) && check_source(job);
    return (job->origin == FROM_TRACE ? open_trace(job) : open_log(job)) && check_source(job) &&
           choose_metrics(job, defaults, &(PmuSet){ 0 });
}

bool profile_play(ProfileJob *job, TraceSink *sink, const Window *window)
{
    if (job->origin == FROM_TRACE)
        return trace_reader_play(job->source, sink, job->cli->diag);
    if (job->origin == FROM_LOG)
        hook_log_play(job->source, sink, job->cli->diag);
    else
        play_run(job, sink, window);
    return true;
}
