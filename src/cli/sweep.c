#include "cli/sweep.h"

#include <inttypes.h>

#include "image/place.h"
#include "report/sweep.h"
#include "report/text.h"
#include "sim/measure.h"
#include "target/quantity.h"

enum { MAX_VARIANTS = 256, KIBI = 1024 };

#define SWEEP_FORMS                                                                                \
    "write it as in dcache.size=1K..16K, flash.wait-states=0..5+1 or icache.policy=lru,fifo"

typedef struct {
    Cli *cli;
    Arena *lasting; /* while cli->arena is that of one variant */
    const CliBoundOptions *bounds;
    const CliRun *run;
    char **measured;
    GArray *rows;
    const char *variant;
} Sweep;

bool cli_sweeps(const Cli *cli)
{
    return *cli->options.sweeps || g_strv_length(cli->options.targets) > 1;
}

/* ---- Values ---- */

/* "1K..16K" doubles, and "0..5+1" adds. */
static bool add_range(Arena *arena, const char *key, const char *range, GPtrArray *settings)
{
    g_auto(GStrv) ends = g_strsplit(range, "..", 2);
    g_auto(GStrv) rest = g_strsplit(ends[1], "+", 2);
    uint64_t value = 0;
    uint64_t last = 0;
    uint64_t step = 0;
    if (!rest[0] || !quantity_parse_size(ends[0], &value) || !quantity_parse_size(rest[0], &last) ||
        (rest[1] ? !quantity_parse_size(rest[1], &step) || step == 0 : value == 0) ||
        value > last || last > UINT32_MAX)
        return false;
    for (; value <= last && settings->len <= MAX_VARIANTS;
         value = count_add(value, step ? step : value)) {
        const bool in_kibi = value > 0 && value % KIBI == 0;
        g_ptr_array_add(settings, arena_printf(arena, "%s=%" PRIu64 "%s", key,
                                               in_kibi ? value / KIBI : value, in_kibi ? "K" : ""));
    }
    return true;
}

/* Each as --set takes it. NULL after reporting an error. */
static GPtrArray *settings_of(Cli *cli, const char *sweep)
{
    GPtrArray *settings = arena_ptr_array(cli->arena);
    g_auto(GStrv) sides = g_strsplit(sweep, "=", 2);
    g_auto(GStrv) items = g_strsplit(sides[0] && sides[1] ? sides[1] : "", ",", -1);
    bool good = items[0] != NULL;
    for (char **item = items; good && *item; item++) {
        if (strstr(*item, ".."))
            good = add_range(cli->arena, sides[0], *item, settings);
        else
            g_ptr_array_add(settings,
                            arena_printf(cli->arena, "%s=%s", sides[0], g_strstrip(*item)));
    }
    return good || cli_usage_error(cli, SWEEP_FORMS, "--sweep cannot be '%s'", sweep) ? settings
                                                                                      : NULL;
}

/* ---- One variant ---- */

static SweepRow *add_row(const Sweep *self, const Target *target, const char *name,
                         const char *trouble)
{
    const SweepRow row = { self->variant,
                           name ? arena_strdup(self->lasting, name) : NULL,
                           target->clock_hz,
                           trouble,
                           .icache_misses = COUNT_UNBOUNDED,
                           .dcache_misses = COUNT_UNBOUNDED };
    g_array_append_val(self->rows, row);
    return &g_array_index(self->rows, SweepRow, self->rows->len - 1);
}

static void add_bounds(const Sweep *self, const CliProgram *program)
{
    AnalysisReport report;
    if (!cli_bound_entries(self->cli, program, self->bounds, &report))
        return;
    for (const AnalyzedEntry *entry = report.entries; entry < report.entries + report.entry_count;
         entry++) {
        const BoundResult *bound = entry->bound;
        SweepRow *row =
            add_row(self, program->target, entry->name, bound->bounded ? NULL : "no bound");
        if (!bound->bounded) {
            diag_add(self->cli->diag, DIAG_NO_BOUND, (DiagPlace){ self->cli->options.elf, 0 },
                     "analyze it on one target to see what is missing", "no bound for %s",
                     entry->name);
            continue;
        }
        row->least = bound->bcet;
        row->most = bound->wcet;
        for (const BoundEvents *each = bound->events; each < bound->events + bound->event_count;
             each++) {
            if (strcmp(each->id, "icache_misses") == 0)
                row->icache_misses = each->max;
            else if (strcmp(each->id, "dcache_misses") == 0)
                row->dcache_misses = each->max;
        }
    }
}

static void fill_run(SweepRow *row, const Target *target, uint64_t least, uint64_t most,
                     const PmuCounts *counts)
{
    row->least = least;
    row->most = most;
    if (target->cache_levels[PORT_CODE] > 0)
        row->icache_misses = counts->of[PMU_ICACHE_MISSES];
    if (target->cache_levels[PORT_DATA] > 0)
        row->dcache_misses = counts->of[PMU_DCACHE_MISSES];
}

static void add_run(const Sweep *self, const CliProgram *program)
{
    Cli *cli = self->cli;
    const size_t count = g_strv_length(self->measured);
    Measurement *functions = ARENA_NEW(cli->arena, Measurement, count);
    for (size_t i = 0; i < count; i++) {
        ImagePlace place;
        if (!image_find_code(program->image, self->measured[i], (DiagPlace){ 0 }, cli->diag,
                             &place))
            return;
        functions[i] = (Measurement){ .name = self->measured[i], .address = place.address };
    }
    CliRun *run = ARENA_COPY(cli->arena, CliRun, self->run, 1);
    if (!cli_run_start(cli, run, program))
        return;
    const Measurement *calls = measure_functions(cli->arena, run->sim, functions, count);
    const char *trouble = cli_run_finish(run).end == SIM_EXITED ? NULL : "did not end";
    const uint64_t cycles = sim_cycles(run->sim);
    if (count == 0) {
        SweepRow *row = add_row(self, program->target, NULL, trouble);
        fill_run(row, program->target, cycles, cycles, sim_counts(run->sim));
    }
    for (const Measurement *each = calls; each < calls + count; each++) {
        SweepRow *row =
            add_row(self, program->target, each->name, each->call_count ? NULL : "never returned");
        if (each->call_count > 0)
            fill_run(row, program->target, each->min_cycles, each->max_cycles, &each->totals);
    }
}

/* Variant `number` counts through the last --sweep fastest. */
static void choose_variant(Sweep *self, const CliOptions *given, const GPtrArray *sweeps,
                           size_t number)
{
    CliOptions *options = &self->cli->options;
    const size_t fixed = g_strv_length(given->settings);
    options->settings = ARENA_NEW(self->lasting, char *, fixed + sweeps->len + 1);
    memcpy(options->settings, given->settings, fixed * sizeof(char *));
    for (guint i = sweeps->len; i-- > 0;) {
        const GPtrArray *settings = g_ptr_array_index(sweeps, i);
        options->settings[fixed + i] = g_ptr_array_index(settings, number % settings->len);
        number /= settings->len;
    }
    g_autofree char *swept = g_strjoinv(" ", options->settings + fixed);
    options->target = given->targets[number];
    self->variant = g_strstrip(
        arena_printf(self->lasting, "%s %s", options->target ? options->target : "", swept));
}

static void sweep(Sweep self, void (*add)(const Sweep *self, const CliProgram *program))
{
    static const unsigned formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) |
                                    REPORT_BIT(REPORT_CSV) | REPORT_BIT(REPORT_HTML);
    Cli *cli = self.cli;
    const CliOptions given = cli->options;
    GPtrArray *sweeps = arena_ptr_array(cli->arena);
    uint64_t count = MAX(g_strv_length(given.targets), 1);
    for (char **text = given.sweeps; *text; text++) {
        GPtrArray *settings = settings_of(cli, *text);
        if (!settings)
            return;
        g_ptr_array_add(sweeps, settings);
        count = count_mul(count, settings->len);
    }
    if (count > MAX_VARIANTS)
        cli_usage_error(cli, "take fewer values", "a sweep has at most %d variants", MAX_VARIANTS);
    if (!(formats & REPORT_BIT(given.format)))
        cli_usage_error(cli, "choose text, json, csv or html", "a sweep has no such --format");
    self.lasting = cli->arena;
    self.rows = arena_array(cli->arena, sizeof(SweepRow));
    /* Every target is loaded first, so that a wrong value is not found only after a long wait. */
    for (size_t i = 0; i < 2 * count && !diag_has(cli->diag, DIAG_BAD_INPUT); i++) {
        cli->arena = arena_new();
        CliProgram program;
        choose_variant(&self, &given, sweeps, i % count);
        if (i < count)
            cli_load_target(cli);
        else if (cli_load_program(cli, &program))
            add(&self, &program);
        arena_free(cli->arena);
        cli->arena = self.lasting;
    }
    FILE *out = diag_has(cli->diag, DIAG_BAD_INPUT) ? NULL : cli_output(cli);
    if (out)
        report_sweep(out, given.format,
                     &(SweepReport){ self.bounds != NULL, given.elf,
                                     (const SweepRow *)(void *)self.rows->data, self.rows->len },
                     cli->diag);
}

void cli_sweep_bounds(Cli *cli, const CliBoundOptions *options)
{
    sweep((Sweep){ cli, .bounds = options }, add_bounds);
}

void cli_sweep_runs(Cli *cli, const CliRun *run, char **measured)
{
    sweep((Sweep){ cli, .run = run, .measured = measured }, add_run);
}
