#include "soak/trial.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "annot/load.h"
#include "core/core.h"
#include "isa/catalog.h"
#include "report/diagnostics.h"
#include "search/search.h"
#include "support/test.h"

enum {
    MAX_CPU_SECONDS = 120,
    MAX_CYCLES = 2000000000,
    SOON_CYCLES = 16000000,
    SEARCH_BUDGET = 10000000,
};

/* What the child tells of each target, in a byte. */
typedef enum { HELD, UNBOUNDED, BROKEN, SKIPPED } Outcome;

typedef struct {
    ValidateOptions options;
    bool searches;
} Runs;

typedef struct {
    Arena *arena;
    BoundRequest request;
    const BoundResult *first;
} Trial;

static Runs choose_runs(uint32_t seed, uint32_t target)
{
    const uint32_t turn = seed / 2 + target;
    return (Runs){ .options = { .check_claims = true,
                                .cold = turn % 2 == 0,
                                .warm = turn % 2 == 1,
                                .random_starts = turn % 2 == 0,
                                .adversarial = turn % 4 == 1,
                                .seed = seed },
                   .searches = target == 0 && seed % 2 == 1 };
}

static const char *runs_options(Arena *arena, Runs runs)
{
    const ValidateOptions *options = &runs.options;
    return arena_printf(
        arena, "--seed %" PRIu32 "%s%s%s%s%s", options->seed, options->cold ? " --cold" : "",
        options->warm ? " --warm" : "", options->random_starts ? " --random-starts 1" : "",
        options->adversarial ? " --adversarial" : "",
        runs.searches ? arena_printf(arena, " --search --budget %d", SEARCH_BUDGET) : "");
}

static void search(Arena *arena, const SimConfig *config, ValidatedEntry *entry,
                   const ValidateOptions *checks, Diag *diag)
{
    static const volatile sig_atomic_t never = 0;
    const CallPlace place = { entry->address, entry->slowest_call, FLOW_NONE, FLOW_NONE };
    const Stage *stage = stage_new(arena, config, place, MAX_CYCLES, (DiagPlace){ 0 }, diag);
    const SearchOptions options = { .seed = checks->seed,
                                    .shard = 1,
                                    .shard_count = 1,
                                    .budget = SEARCH_BUDGET,
                                    .patient = true,
                                    .threads = 1,
                                    .interrupted = &never };
    if (stage)
        search_entry(arena, config, stage, entry, checks, &options);
}

static void validate(Arena *arena, const SimConfig *config, const BoundResult *bound, Runs runs,
                     Diag *diag)
{
    ValidatedEntry entry = { .name = "task", .address = bound->request.entry, .bound = bound };
    Sim *sim = stage_quiet_sim(arena, config);
    Validator *validator = validator_new(arena, sim, &entry, 1, &runs.options);
    SimOutcome outcome;
    do
        outcome = sim_run(sim, MAX_CYCLES);
    while (outcome.end == SIM_STOPPED && validator_resume(validator));
    validator_finish(validator);
    sim_diagnose(sim, outcome, diag);
    if (runs.searches)
        search(arena, config, &entry, &runs.options, diag);
    validate_diagnose(config->image, &entry, &runs.options, diag);
}

static Outcome try_target(Trial *trial, Arena *arena, const TargetRequest *asked, Runs runs,
                          Diag *diag)
{
    BoundRequest *request = &trial->request;
    const Target *target = request->target = target_load(arena, asked, diag);
    if (target && !trial->first)
        request->isa = isa_select(arena, target->isa, target->name, request->image, diag);
    const SimConfig config = { request->image, request->isa,
                               .core = target ? core_new(arena, target, diag) : NULL };
    Sim *sim = config.core && config.isa ? sim_new(arena, &config, diag) : NULL;
    if (!sim)
        return BROKEN;
    if (!trial->first && sim_run(sim, SOON_CYCLES).end != SIM_EXITED)
        return SKIPPED;
    const BoundResult *bound = trial->first ? bound_retarget(arena, trial->first, target, diag)
                                            : (trial->first = bound_analyze(arena, request, diag));
    if (bound->bounded)
        validate(arena, &config, bound, runs, diag);
    if (diag_has(diag, DIAG_CHECK_FAILED) || diag_has(diag, DIAG_BAD_INPUT))
        return BROKEN;
    return bound->bounded ? HELD : UNBOUNDED;
}

static void try_targets(Trial *trial, const Setup *setup, uint32_t seed, int channel)
{
    uint8_t outcome = HELD;
    for (uint32_t i = 0; i < setup->target_count && outcome == HELD; i++) {
        g_autoptr(Arena) own = arena_new();
        Diag *diag = diag_new(own);
        outcome = (uint8_t)try_target(trial, i == 0 ? trial->arena : own, &setup->targets[i],
                                      choose_runs(seed, i), diag);
        for (size_t d = 0; outcome == BROKEN && d < diag_count(diag); d++)
            report_diagnostic(stdout, diag_at(diag, d));
        if (fflush(stdout) != 0 || write(channel, &outcome, 1) != 1)
            return;
    }
}

static double children_seconds(void)
{
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_CHILDREN, &usage), 0);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / G_USEC_PER_SEC;
}

/* cmocka's handlers would carry on with the tests in the child. */
static void become_mortal(void)
{
    static const int caught[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS };
    for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
        (void)signal(caught[i], SIG_DFL);
    (void)setrlimit(RLIMIT_CPU, &(struct rlimit){ MAX_CPU_SECONDS, MAX_CPU_SECONDS + 1 });
}

Verdict trial_run(const char *elf, const Setup *setup, uint32_t seed)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = test_load_image(arena, elf);
    const char *no_files[] = { NULL };
    Trial trial = { .arena = arena,
                    .request = { .image = image,
                                 .annotations =
                                     annot_load(arena, image, &(AnnotRequest){ .files = no_files },
                                                diag_new(arena)),
                                 .entry = test_symbol(image, "task"),
                                 .keep_registers = true,
                                 .spent_work = setup->spent_work } };
    Verdict verdict = { .seconds = -children_seconds() };
    int channel[2];
    assert_int_equal(pipe(channel), 0);
    (void)fflush(stdout);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        become_mortal();
        try_targets(&trial, setup, seed, channel[1]);
        _exit(0);
    }
    close(channel[1]);
    uint8_t outcome = HELD;
    while (read(channel[0], &outcome, 1) == 1)
        verdict.held += outcome == HELD;
    close(channel[0]);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    verdict.seconds += children_seconds();
    verdict.unbounded = outcome == UNBOUNDED;
    verdict.failed = outcome == BROKEN || status != 0;
    if (!verdict.failed)
        return verdict;
    const uint32_t last = MIN(verdict.held, (uint32_t)setup->target_count - 1);
    printf("seed %" PRIu32 " (%s %s) failed: %s\n  " BUILD_DIR
           "/cyclebound validate %s --entry task %s %s\n",
           seed, toolchain_is_clang(setup->snippet.toolchain) ? "clang" : "gcc",
           setup->snippet.flags, WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "see above",
           elf, setup_target_options(arena, &setup->targets[last]),
           runs_options(arena, choose_runs(seed, last)));
    if (setup->spent_work > 0)
        printf("  Some budgets counted as spent, so it may take `test_soak %" PRIu32 " 1`.\n",
               seed);
    (void)fflush(stdout);
    return verdict;
}
