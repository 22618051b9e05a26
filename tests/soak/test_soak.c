/* Hunts for unsound claims: builds generated programs in many ways, and validates them on many
 * targets. With no arguments it runs a short slice; `test_soak FIRST COUNT` runs those seeds. */
#include "support/test.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <stdio.h>

#include "soak/generator.h"
#include "support/snippet.h"
#include "support/tool.h"

enum {
    SLICE_SEEDS = 18,
    CAMPAIGN_TARGETS = 3,
    CSMITH_EVERY = 4,
    MAX_CPU_SECONDS = 120,
    EXIT_NO_BOUND = 3,
};

typedef struct {
    uint32_t first, count;
    int targets; /* for each program */
    bool with_csmith;
} Campaign;

typedef struct {
    Toolchain gcc, clang;
    const char *flags;
    const char *targets;    /* with spaces between */
    const char *link_flags; /* where the libraries are built for less */
} Machine;

static const Machine machines[] = {
    { RV32_GCC, RV32_CLANG, "-march=rv32im", "vexriscv vexriscv generic-rv32 ibex hazard3", NULL },
    { RV32_GCC, RV32_CLANG, "-march=rv32im", "vexriscv generic-rv32 generic-rv32 picorv32", NULL },
    { RV32_GCC, RV32_CLANG, "-march=rv32imc", "picorv32 ibex ibex-maxperf hazard3 generic-rv32",
      NULL },
    { RV32_GCC, RV32_CLANG, "-march=rv32imac_zba_zbb_zbs", "hazard3", "-march=rv32imac" },
    { RV32_GCC, RV32_CLANG, "-march=rv32i -msave-restore", "picorv32 vexriscv ibex-maxperf", NULL },
    { RV32_GCC, RV32_GCC, "-march=rv32emac -mabi=ilp32e", "hazard3 generic-rv32", NULL },
    { ARM_GCC, ARM_CLANG, "-mcpu=cortex-m0", "cortex-m0 cortex-m0plus cortex-m3", NULL },
    { ARM_GCC, ARM_CLANG, "-mcpu=cortex-m3", "cortex-m3 cortex-m4 stm32f4 stm32f103", NULL },
    { ARM_GCC, ARM_CLANG, "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16", "cortex-m4 stm32f4",
      NULL },
};

static const char *one_of(Arena *arena, GRand *random, const char *words)
{
    g_auto(GStrv) choices = g_strsplit(words, " ", -1);
    return arena_strdup(arena, choices[g_rand_int(random) % g_strv_length(choices)]);
}

static const char *cache_settings(Arena *arena, GRand *random, const char *name, int line_bytes)
{
    int ways = 1 << g_rand_int_range(random, 0, 3);
    int sets = 1 << g_rand_int_range(random, 0, 7);
    const char *policy = one_of(arena, random, "lru lru fifo plru random");
    const char *settings = arena_printf(
        arena, " --set %s.size=%d --set %s.ways=%d --set %s.line=%d --set %s.policy=%s", name,
        sets * ways * line_bytes, name, ways, name, line_bytes, name, policy);
    if (strcmp(name, "icache") == 0)
        return settings;
    const char *write = one_of(arena, random, "through back");
    return arena_printf(arena, "%s --set %s.write=%s --set %s.write-allocate=%s", settings, name,
                        write, name, one_of(arena, random, "yes no"));
}

/* A shipped target as it is or, for the parametric core, with random caches. */
static const char *choose_target(Arena *arena, GRand *random, const Machine *machine)
{
    const char *target = one_of(arena, random, machine->targets);
    /* The test platform's linker script has more RAM than these chips. */
    if (g_str_has_prefix(target, "stm32"))
        return arena_printf(arena, "%s --set sram.size=256K", target);
    if (strcmp(target, "generic-rv32") != 0)
        return target;
    g_autoptr(GString) text = g_string_new(target);
    int line_bytes = 8 << g_rand_int_range(random, 0, 3);
    g_string_append(text, cache_settings(arena, random, "icache", line_bytes));
    g_string_append(text, cache_settings(arena, random, "dcache", line_bytes));
    if (g_rand_int_range(random, 0, 4) == 0)
        g_string_append(text, cache_settings(arena, random, "l2", 32));
    static const char *const options[][2] = { { "memory.wait-states", "0 1 3 9" },
                                              { "predictor.bimodal", "0 0 4 64" },
                                              { "predictor.btb", "0 0 2 32" },
                                              { "core.shift-bits-per-cycle", "32 32 4" },
                                              { "core.load-delay", "0 1 2" } };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        g_string_append_printf(text, " --set %s=%s", options[i][0],
                               one_of(arena, random, options[i][1]));
    return arena_strdup(arena, text->str);
}

typedef struct {
    uint32_t bounded, unbounded, failed;
} Score;

static const char *choose_flags(Arena *arena, GRand *random, Toolchain toolchain)
{
    const bool clang = toolchain_is_clang(toolchain);
    const char *level = one_of(
        arena, random, clang ? "-O0 -O1 -O2 -O2 -O3 -Os -Oz" : "-O0 -O1 -O2 -O2 -O3 -Os -Og");
    const char *extra = one_of(arena, random,
                               clang ? "-g -g -g -gdwarf-4 -gline-tables-only -fno-inline "
                                       "-fomit-frame-pointer -fomit-frame-pointer"
                                     : "-g -g -g -gdwarf-2 -g0 -fno-inline -flto -funroll-loops "
                                       "-fno-omit-frame-pointer");
    return arena_printf(arena, "-w -fwrapv -fno-strict-aliasing %s %s", level, extra);
}

static const char *csmith_program(Arena *arena, uint32_t seed)
{
    /* It leaves a file in the folder that it runs in. */
    const ToolRun run = run_command(arena,
                                    "env -C %s csmith --seed %" PRIu32
                                    " --nomain --concise --max-funcs 5 --max-block-depth 4 "
                                    "--max-expr-complexity 5 --no-packed-struct %s",
                                    scratch_path(arena, ""), seed, seed % 3 ? "" : "--no-pointers");
    assert_int_equal(run.status, 0);
    /* Its header has helpers that print, which only an optimising build leaves out. */
    return arena_printf(arena,
                        "#include <stdio.h>\n#define printf(...) 0\n#define NDEBUG\n%s"
                        "__attribute__((noinline, used)) void task(void) "
                        "{ func_1(); __asm__ volatile(\"\"); }\n",
                        run.out);
}

/* Not all of Csmith's programs do. */
static bool ends_soon(Arena *arena, const char *elf, const char *target)
{
    return run_tool(arena, "simulate %s --target %s --max-cycles 2000000", elf, target).status == 0;
}

static void try_seed(uint32_t seed, const Campaign *campaign, Score *score)
{
    const bool by_csmith = campaign->with_csmith && seed % CSMITH_EVERY == 0;
    const bool searches = campaign->with_csmith && seed % 2 == 1;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(~seed);
    const Machine *machine = &machines[seed % G_N_ELEMENTS(machines)];
    Toolchain toolchain = g_rand_int_range(random, 0, 5) < 2 ? machine->clang : machine->gcc;
    const char *flags =
        arena_printf(arena, "%s %s%s", machine->flags, choose_flags(arena, random, toolchain),
                     by_csmith ? " -I/usr/include/csmith" : "");
    const char *source = by_csmith ? csmith_program(arena, seed) : generate_program(arena, seed);
    const char *elf = snippet_build(arena, (Snippet){ .name = "generated.c",
                                                      .source = source,
                                                      .toolchain = toolchain,
                                                      .flags = flags,
                                                      .link_flags = machine->link_flags });
    uint32_t failed_before = score->failed;
    const char *previous = "";
    for (int i = 0; i < campaign->targets && score->failed == failed_before; i++) {
        const char *target = choose_target(arena, random, machine);
        if (by_csmith && !ends_soon(arena, elf, target))
            break;
        if (strcmp(target, previous) == 0)
            continue;
        previous = target;
        const char *command = arena_printf(
            arena, BUILD_DIR "/cyclebound validate %s --entry task --target %s --random-starts 1%s",
            elf, target, searches && i == 0 ? " --search --budget 2e7 --jobs 1" : "");
        /* The shell turns a crash or a hang into a status, so that the campaign goes on. */
        ToolRun run =
            run_command(arena, "sh -c 'ulimit -t %d; %s; exit $?'", MAX_CPU_SECONDS, command);
        bool failed = run.status != 0 && run.status != EXIT_NO_BOUND;
        score->bounded += run.status == 0;
        score->unbounded += run.status == EXIT_NO_BOUND;
        score->failed += failed;
        if (failed)
            printf("seed %" PRIu32 " (%s %s) ended with status %d:\n  %s\n%s", seed,
                   toolchain_is_clang(toolchain) ? "clang" : "gcc", flags, run.status, command,
                   run.err);
        (void)fflush(stdout);
        if (run.status == EXIT_NO_BOUND) /* It would have none on the other targets either. */
            break;
    }
    if (score->failed == failed_before)
        snippet_discard(elf);
}

static void no_run_breaks_a_claim(void **state)
{
    const Campaign *campaign = *state;
    Score score = { 0 };
    for (uint32_t i = 0; i < campaign->count; i++)
        try_seed(campaign->first + i, campaign, &score);
    printf("%" PRIu32 " programs: %" PRIu32 " analyses held, %" PRIu32 " gave no bound, %" PRIu32
           " failed\n",
           campaign->count, score.bounded, score.unbounded, score.failed);
    assert_int_equal(score.failed, 0);
    /* Refusing everything would break no claim either. */
    assert_true(campaign->count < SLICE_SEEDS || score.bounded * 2 > score.unbounded);
}

int main(int argc, char **argv)
{
    Campaign campaign = { 0, SLICE_SEEDS, 1, false };
    if (argc == 3)
        campaign =
            (Campaign){ (uint32_t)g_ascii_strtoull(argv[1], NULL, 10),
                        (uint32_t)g_ascii_strtoull(argv[2], NULL, 10), CAMPAIGN_TARGETS, true };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(no_run_breaks_a_claim, &campaign),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
