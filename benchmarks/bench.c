/* Measures cyclebound on any programs: how many it bounds unaided, how tightly, at what cost, and
 * how fast it simulates them. benchmarks/README.md describes the columns.
 *   bench TOOL ENTRY TARGET[,TARGET...] ELF_OR_FOLDER... */
#define _DEFAULT_SOURCE /* NOLINT: for wait4(), which alone gives one child's peak memory */
#include <math.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "image/place.h"
#include "isa/catalog.h"
#include "report/diagnostics.h"
#include "report/table.h"
#include "report/text.h"
#include "sim/measure.h"

enum { EXIT_UNSAFE = 1, EXIT_BAD_INPUT = 2, EXIT_NO_BOUND = 3 };
enum { MAX_RUN_CYCLES = 1000000000, TIMED_INSTRUCTIONS = 10000000, MAX_REPEATS = 20000 };

typedef struct {
    const char *tool, *entry;
    const Target *target;
    const Core *core;
} Setup;

typedef struct {
    const char *elf;
    int status; /* of the analysis; -1 if a signal ended it */
    uint64_t bcet, wcet;
    double seconds;
    uint64_t kilobytes;
    const char *skipped; /* why, or NULL */
    uint64_t calls, fastest, slowest;
    double instructions_a_second;
} Result;

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void analyze(const Setup *setup, const char *target, Result *result)
{
    const char *arguments[] = { setup->tool, "analyze",    result->elf, "--target", target,
                                "--entry",   setup->entry, "--format",  "json",     NULL };
    GPid child = 0;
    int out = -1;
    result->status = -1;
    if (!g_spawn_async_with_pipes(NULL, (char **)arguments, NULL,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                                  NULL, &child, NULL, &out, NULL, NULL))
        return;
    FILE *pipe = fdopen(out, "r");
    json_auto_t *report = json_loadf(pipe, 0, NULL);
    (void)fclose(pipe);
    int status = 0;
    struct rusage usage = { 0 };
    if (wait4(child, &status, 0, &usage) == child && WIFEXITED(status))
        result->status = WEXITSTATUS(status);
    const json_t *entry = json_array_get(json_object_get(report, "entries"), 0);
    result->bcet = (uint64_t)json_integer_value(json_object_get(entry, "bcet"));
    result->wcet = (uint64_t)json_integer_value(json_object_get(entry, "wcet"));
    result->seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    result->kilobytes = (uint64_t)usage.ru_maxrss;
}

/* A short program is run again and again, and only the runs are timed. */
static double time_simulator(Arena *arena, const SimConfig *config)
{
    Sim *sim = sim_new(arena, config, diag_new(arena));
    const SimSnapshot *start = sim_snapshot(sim, arena);
    uint64_t instructions = 0;
    clock_t spent = 0;
    for (int repeat = 0; repeat < MAX_REPEATS && instructions < TIMED_INSTRUCTIONS; repeat++) {
        sim_restore(sim, start);
        const clock_t before = clock();
        sim_run(sim, MAX_RUN_CYCLES);
        spent += clock() - before;
        instructions += sim_instructions(sim);
    }
    return (double)instructions * CLOCKS_PER_SEC / (double)MAX(spent, 1);
}

static void simulate(Arena *results, const Setup *setup, Result *result)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    SimConfig config = { .image = image_load(arena, result->elf, diag), .core = setup->core };
    ImagePlace place = { 0 };
    if (config.image && image_find_code(config.image, setup->entry, (DiagPlace){ 0 }, diag, &place))
        config.isa = isa_select(arena, setup->target->isa, setup->target->name, config.image, diag);
    Sim *sim = config.isa ? sim_new(arena, &config, diag) : NULL;
    if (!sim) {
        result->skipped = arena_strdup(results, diag_at(diag, diag_count(diag) - 1)->cause);
        return;
    }
    const Measurement *calls =
        measure_functions(arena, sim, &(Measurement){ .address = place.address }, 1);
    sim_run(sim, MAX_RUN_CYCLES);
    result->calls = calls->call_count;
    result->fastest = calls->min_cycles;
    result->slowest = calls->max_cycles;
    result->instructions_a_second = time_simulator(arena, &config);
}

static bool is_unsafe(const Result *result)
{
    return result->status == 0 && result->calls > 0 &&
           (result->slowest > result->wcet || result->fastest < result->bcet);
}

static const char *remark(const Result *result)
{
    if (result->status == 0)
        return is_unsafe(result) ? "OUTSIDE ITS BOUNDS" : result->calls == 0 ? "not called" : NULL;
    if (result->status == EXIT_NO_BOUND)
        return "needs annotations";
    return result->status == EXIT_BAD_INPUT ? "refused" : "FAILED";
}

static void add_row(Table *table, const Result *result)
{
    g_autofree char *name = g_path_get_basename(result->elf);
    table_text(table, name);
    if (result->status == 0)
        table_count(table, result->wcet);
    else
        table_none(table);
    table_sparse_count(table, result->slowest);
    table_ratio(table, (double)result->wcet, result->status == 0 ? (double)result->slowest : 0);
    table_ratio(table, result->seconds, 1);
    table_count(table, result->kilobytes / 1024);
    table_count(table, (uint64_t)(result->instructions_a_second / 1e6));
    table_text(table, remark(result));
}

typedef struct {
    double log_sum;
    size_t count;
} Mean;

static void mean_add(Mean *mean, double value)
{
    mean->log_sum += log(value);
    mean->count++;
}

static double mean_of(Mean mean)
{
    return exp(mean.log_sum / (double)mean.count);
}

typedef struct {
    size_t programs, bounded, faults;
    Mean tightness, speed;
    double loosest, seconds, longest;
    uint64_t kilobytes;
} Summary;

static void summarize(Summary *summary, const Result *result)
{
    summary->programs++;
    summary->bounded += result->status == 0;
    summary->faults += is_unsafe(result) || result->status < 0 || result->status == EXIT_UNSAFE;
    summary->seconds += result->seconds;
    summary->longest = MAX(summary->longest, result->seconds);
    summary->kilobytes = MAX(summary->kilobytes, result->kilobytes);
    if (result->instructions_a_second > 0)
        mean_add(&summary->speed, result->instructions_a_second);
    if (result->status == 0 && result->slowest > 0) {
        const double ratio = (double)result->wcet / (double)result->slowest;
        mean_add(&summary->tightness, ratio);
        summary->loosest = MAX(summary->loosest, ratio);
    }
}

static void print_summary(const Summary *it)
{
    printf("\n  Bounded unaided  %zu of %zu\n", it->bounded, it->programs);
    if (it->tightness.count > 0)
        printf("  WCET / slowest   %.3f (geometric mean), at most %.2f\n", mean_of(it->tightness),
               it->loosest);
    printf("  Analysis         %.2f CPU seconds in all, at most %.2f; at most %ju MB\n",
           it->seconds, it->longest, (uintmax_t)it->kilobytes / 1024);
    if (it->speed.count > 0)
        printf("  Simulator        %.0f M instructions/s (geometric mean)\n",
               mean_of(it->speed) / 1e6);
}

static Summary report(Arena *arena, const Setup *setup, const Result *results, size_t count)
{
    static const TableColumn columns[] = {
        { NULL, "Program" },    { NULL, "WCET" }, { NULL, "Slowest call" },     { NULL, "Ratio" },
        { NULL, "Analysis s" }, { NULL, "MB" },   { NULL, "M instructions/s" }, { NULL, "" },
    };
    Table *table = TABLE_NEW(arena, columns);
    Summary summary = { 0 };
    const Result *skipped = NULL;
    for (const Result *it = results; it < results + count; it++) {
        if (it->skipped) {
            skipped = skipped ? skipped : it;
            continue;
        }
        add_row(table, it);
        summarize(&summary, it);
    }
    text_print(stdout, "%s on %s\n", setup->entry, setup->target->name);
    if (summary.programs > 0) {
        table_write_text(table, stdout, "  ", TABLE_ALL_ROWS);
        print_summary(&summary);
    }
    if (skipped)
        text_print(stdout, "  Skipped          %zu, the first being %s: %s\n",
                   count - summary.programs, skipped->elf, skipped->skipped);
    printf("\n");
    return summary;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static GPtrArray *list_programs(Arena *arena, char **paths)
{
    GPtrArray *elves = arena_ptr_array(arena);
    for (; *paths; paths++) {
        g_autoptr(GDir) folder = g_dir_open(*paths, 0, NULL);
        if (!folder)
            g_ptr_array_add(elves, *paths);
        for (const char *name = NULL; folder && (name = g_dir_read_name(folder));)
            if (g_str_has_suffix(name, ".elf"))
                g_ptr_array_add(elves, (char *)arena_printf(arena, "%s/%s", *paths, name));
    }
    g_ptr_array_sort(elves, compare_paths);
    return elves;
}

int main(int argc, char **argv)
{
    enum { FIRST_PATH = 4 };
    if (argc <= FIRST_PATH) {
        (void)fputs("usage: bench TOOL ENTRY TARGET[,TARGET...] ELF_OR_FOLDER...\n", stderr);
        return EXIT_BAD_INPUT;
    }
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    const GPtrArray *elves = list_programs(arena, argv + FIRST_PATH);
    g_auto(GStrv) targets = g_strsplit(argv[3], ",", -1);
    size_t programs = 0;
    size_t faults = 0;
    for (char **name = targets; *name; name++) {
        Setup setup = { argv[1], argv[2],
                        target_load(arena, &(TargetRequest){ .name = *name }, diag), NULL };
        setup.core = setup.target ? core_new(arena, setup.target, diag) : NULL;
        if (!setup.core) {
            report_diagnostic(stderr, diag_at(diag, diag_count(diag) - 1));
            return EXIT_BAD_INPUT;
        }
        /* A child's peak memory counts this process's, so simulating, which raises it, comes last.
         */
        Result *results = ARENA_NEW(arena, Result, elves->len);
        for (guint i = 0; i < elves->len; i++) {
            results[i].elf = elves->pdata[i];
            analyze(&setup, *name, &results[i]);
        }
        for (guint i = 0; i < elves->len; i++)
            simulate(arena, &setup, &results[i]);
        const Summary summary = report(arena, &setup, results, elves->len);
        programs += summary.programs;
        faults += summary.faults;
    }
    if (programs > 0)
        return faults > 0 ? EXIT_UNSAFE : 0;
    (void)fputs("bench: error: no program could be measured\n", stderr);
    return EXIT_BAD_INPUT;
}
