/* Hunts for unsound claims: builds generated programs in many ways, and validates them on many
 * targets. With no arguments it runs a short slice; `test_soak FIRST COUNT` runs those seeds. */
#include "support/test.h"

#include <inttypes.h>
#include <stdio.h>

#include "soak/generator.h"
#include "soak/trial.h"
#include "support/tool.h"

enum { SLICE_SEEDS = 13, SLICE_TARGETS = 2, CAMPAIGN_TARGETS = 8, CSMITH_EVERY = 8 };

typedef struct {
    uint32_t first, count;
    size_t targets; /* for each program */
    bool with_csmith;
} Campaign;

typedef struct {
    uint32_t bounded, unbounded, failed; /* programs */
} Score;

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

static void try_seed(uint32_t seed, const Campaign *campaign, Score *score)
{
    g_autoptr(Arena) arena = arena_new();
    const bool by_csmith = campaign->with_csmith && seed % CSMITH_EVERY == 0;
    Setup setup = setup_choose(arena, seed, campaign->targets);
    setup.snippet.source = by_csmith ? csmith_program(arena, seed) : generate_program(arena, seed);
    if (by_csmith)
        setup.snippet.flags = arena_printf(arena, "%s -I/usr/include/csmith", setup.snippet.flags);
    setup.snippet.may_crash_compiler = true;
    const char *elf = snippet_build(arena, setup.snippet);
    const Verdict verdict = elf ? trial_run(elf, &setup, seed) : (Verdict){ 0 };
    score->bounded += verdict.held > 0;
    score->unbounded += verdict.unbounded;
    score->failed += verdict.failed;
    printf("seed %" PRIu32 ": %" PRIu32 " held, %d gave no bound, %d failed, in %.2f s\n", seed,
           verdict.held, verdict.unbounded, verdict.failed, verdict.seconds);
    if (elf && !verdict.failed)
        snippet_discard(elf);
}

static void no_run_breaks_a_claim(void **state)
{
    const Campaign *campaign = *state;
    Score score = { 0 };
    for (uint32_t i = 0; i < campaign->count; i++)
        try_seed(campaign->first + i, campaign, &score);
    assert_int_equal(score.failed, 0);
    /* Refusing everything would break no claim either. */
    assert_true(campaign->count < SLICE_SEEDS || score.bounded * 2 > score.unbounded);
}

int main(int argc, char **argv)
{
    Campaign campaign = { 0, SLICE_SEEDS, SLICE_TARGETS, false };
    if (argc == 3)
        campaign =
            (Campaign){ (uint32_t)g_ascii_strtoull(argv[1], NULL, 10),
                        (uint32_t)g_ascii_strtoull(argv[2], NULL, 10), CAMPAIGN_TARGETS, true };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(no_run_breaks_a_claim, &campaign),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
