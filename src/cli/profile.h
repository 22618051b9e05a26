/* cli/profile.h - What the parts of the profile command share. */
#pragma once
#include "cli/run.h"
#include "profile/filters.h"
#include "report/profile.h"

typedef enum {
    FROM_RUN = 1 << 0,
    FROM_TRACE = 1 << 1,
    FROM_LOG = 1 << 2,
    FROM_SAMPLES = 1 << 3,
} ProfileOrigin;

/* As given. */
typedef struct {
    const char *view, *sort, *rows, *at_least;
    char **events, **metrics, **between;
    gboolean inlined;
    char **starts, **stops, **within, **excluded, **tracepoints;
    const char *task, *task_variable, *marker;
    const char *record, *level, *first, *last;
    const char *trace, *log, *samples, *layout, *hook_cost;
    char **handlers;
} ProfileOptions;

typedef struct {
    Cli *cli;
    ProfileOptions options;
    ProfileOrigin origin;
    CliRun run;
    CliProgram program;
    ProfileReport report;

    /* What the view, the places and the recording need. */
    TraceLevel level;
    const char *level_reason;
    WindowSpec window;
    GArray *points; /* TracePoint */

    TraceInfo info;
    void *source; /* a TraceReader, a HookLog or a ProbeSpec */
} ProfileJob;

/* Each that returns a bool is false after reporting an error. */

bool profile_parse_options(ProfileJob *job);
/* Raises the level that is needed, because of `reason`: "the lines view", say. */
void profile_need_level(ProfileJob *job, TraceLevel level, const char *reason);

/* The window, the tracepoints and the counterpoints. */
bool profile_find_places(ProfileJob *job);
/* The starts of the functions named. */
bool profile_find_functions(ProfileJob *job, const char *option, char **names, AddressSet *set);

/* The formulas of --metric, over the events in `info`. Adds those that they use to `used`. */
bool profile_choose_formulas(ProfileJob *job, PmuSet *used);

/* The program, or only its symbols. */
bool profile_load_program(ProfileJob *job);
/* Fills in `info` and chooses the metrics to show: those of --event, or else the `defaults` that
 * the source has. A run counts these, and all others too if `all_events`. */
bool profile_open_source(ProfileJob *job, const char *defaults, bool all_events);
/* `window` may be NULL. A run ends early once that is over. */
bool profile_play(ProfileJob *job, TraceSink *sink, const Window *window);
