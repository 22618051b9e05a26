#include "cli/run.h"

#include <unistd.h>

#include "cli/signals.h"
#include "report/text.h"
#include "sim/stimulus.h"

enum {
    MAX_KEPT_OUTPUT_BYTES = 1 << 20,
    MAX_LINE_BYTES = 4096,
    TAB_COLUMNS = 8,
    QUIET_MICROSECONDS = 1000000,
    PROGRESS_MICROSECONDS = 250000,
};

static void hide_progress(CliRun *run)
{
    if (run->progress_shown)
        (void)fputs("\r\033[K", stderr);
    run->progress_shown = false;
}

static void show_line(CliRun *run)
{
    FILE *out = run->console_to_stdout ? stdout : stderr;
    hide_progress(run);
    text_print(out, "%s\n", run->line->str);
    (void)fflush(out);
    g_string_truncate(run->line, 0);
}

/* A line at a time, so that it can be kept from driving the terminal. */
static void show_byte(CliRun *run, char byte)
{
    if (byte == '\t')
        g_string_append_printf(run->line, "%*s", TAB_COLUMNS - (int)run->line->len % TAB_COLUMNS,
                               "");
    else if (byte != '\n' && byte != '\r' && byte != '\0')
        g_string_append_c(run->line, byte);
    if (byte == '\n' || run->line->len >= MAX_LINE_BYTES)
        show_line(run);
}

static void take_output(void *context, const char *bytes, size_t count)
{
    CliRun *run = context;
    if (run->console != NULL && fwrite(bytes, 1, count, run->console) != count)
        sim_stop(run->sim);
    for (size_t i = 0; i < count; i++) {
        if (run->output->len < MAX_KEPT_OUTPUT_BYTES && bytes[i] != '\0')
            g_string_append_c(run->output, bytes[i]);
        if (run->console == NULL)
            show_byte(run, bytes[i]);
    }
}

static bool show_progress(void *context, const Sim *sim)
{
    CliRun *run = context;
    const gint64 now = g_get_monotonic_time();
    if (run->interrupted == NULL)
        return true;
    if (now - run->start_time >= QUIET_MICROSECONDS &&
        now - run->progress_time >= PROGRESS_MICROSECONDS && isatty(STDERR_FILENO)) {
        g_autoptr(Arena) arena = arena_new();
        (void)fprintf(stderr, "\r%s cycles, %.0f M instructions/s; Ctrl-C stops and reports\033[K",
                      text_count(arena, sim_cycles(sim)),
                      (double)sim_instructions(sim) / (double)(now - run->start_time));
        run->progress_time = now;
        run->progress_shown = true;
    }
    return !*run->interrupted;
}

static void free_string(gpointer string)
{
    g_string_free(string, true);
}

Sim *cli_run_start(Cli *cli, CliRun *run, const CliProgram *program)
{
    run->cli = cli;
    run->max_cycles = SIM_NO_LIMIT;
    run->output = arena_adopt(cli->arena, g_string_new(NULL), free_string);
    run->line = arena_adopt(cli->arena, g_string_new(NULL), free_string);
    if (!cli_parse_count(cli, "--max-cycles", run->max_cycles_text, INT64_MAX, &run->max_cycles))
        return NULL;
    run->config = (SimConfig){
        .image = program->image,
        .isa = program->isa,
        .core = core_new(cli->arena, program->target, cli->diag),
        .context = run,
        .output = take_output,
        .progress = show_progress,
    };
    if (run->config.core == NULL)
        return NULL;
    if (run->stimulus_path != NULL) {
        run->config.stimulus = stimulus_load(cli->arena, run->stimulus_path, cli->diag);
        if (run->config.stimulus == NULL)
            return NULL;
    }
    if (run->console_path != NULL) {
        run->console = cli_create(cli, run->console_path);
        if (run->console == NULL)
            return NULL;
    }
    run->sim = sim_new(cli->arena, &run->config, cli->diag);
    return run->sim;
}

bool cli_run_until(CliRun *run, uint64_t cycle)
{
    if (run->interrupted == NULL) {
        cli_show_diagnostics(run->cli);
        run->interrupted = signals_catch_interrupt();
        run->start_time = g_get_monotonic_time();
    }
    if (run->outcome.end == SIM_RUNNING)
        run->outcome = sim_run(run->sim, MIN(cycle, run->max_cycles));
    if (run->outcome.end == SIM_LIMIT && cycle <= run->max_cycles && cycle != SIM_NO_LIMIT)
        run->outcome.end = SIM_RUNNING;
    return run->outcome.end == SIM_RUNNING;
}

SimOutcome cli_run_finish(CliRun *run)
{
    cli_run_until(run, SIM_NO_LIMIT);
    const SimOutcome outcome = run->outcome;
    if (run->line->len > 0)
        show_line(run);
    hide_progress(run);

    sim_diagnose(run->sim, outcome, run->cli->diag);
    if (outcome.end == SIM_STOPPED && *run->interrupted)
        diag_add(run->cli->diag, DIAG_CHECK_FAILED, (DiagPlace){ 0 },
                 "the results cover the run so far", "the run was interrupted in %s",
                 image_address_name(run->config.image, run->cli->arena, sim_pc(run->sim)));
    return outcome;
}
