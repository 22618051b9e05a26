/* What the analysis relies on from the Cortex-M models, held against real runs. */
#include "core/core.h"
#include "isa/catalog.h"
#include "sim/sim.h"
#include "support/test.h"
#include "support/thumb_rows.h"
#include "support/tool.h"

static bool read_code(const void *image, uint32_t address, uint16_t *halfword)
{
    uint32_t value = 0;
    const bool found = image_read(image, address, 2, &value);
    *halfword = (uint16_t)value;
    return found;
}

static const Core *load_core(Arena *arena, const char *name, const char *const *settings)
{
    Diag *diag = diag_new(arena);
    const Target *target = target_load(arena, &(TargetRequest){ name, .settings = settings }, diag);
    assert_non_null(target);
    const Core *core = core_new(arena, target, diag);
    assert_non_null(core);
    return core;
}

/* The cache questions are those listed, in order, and only a data access can be left out. */
static void check_accesses(const SimConfig *config, const SimStep *step)
{
    CoreAccess listed[CORE_MAX_ACCESSES];
    const CoreInsn insn = { step->insn, step->next_pc, step->taken, step->skipped };
    const size_t count =
        core_accesses(config->core, &insn, &(CoreCode){ config->image, read_code }, listed);
    size_t next = 0;
    for (const SimAnswer *asked = step->answers; asked < step->answers + step->answer_count;
         asked++) {
        if (asked->question.kind > ASK_STORE)
            continue;
        for (; next < count && listed[next].slot != asked->question.slot; next++)
            assert_int_not_equal(listed[next].kind, ASK_FETCH);
        assert_true(next < count);
        assert_int_equal(listed[next].kind, asked->question.kind);
        assert_int_equal(listed[next++].address, asked->question.address);
    }
    for (; next < count; next++)
        assert_int_not_equal(listed[next].kind, ASK_FETCH);
}

static void check_entry_state(Sim *sim, const SimStep *step)
{
    const SimConfig *config = sim_config(sim);
    const CoreState actual = sim_core_state(sim);
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(CoreState));
    core_entry_states(config->core, step->insn, step->next_pc,
                      &(CoreCode){ config->image, read_code }, states);
    bool found = false;
    for (guint i = 0; i < states->len; i++)
        found |= core_state_equal(&g_array_index(states, CoreState, i), &actual);
    assert_true(found);
}

static void check_step(void *sim, const SimStep *step)
{
    check_accesses(sim_config(sim), step);
    if (step->taken)
        check_entry_state(sim, step);
}

static void run_checked(const char *target, const char *build, const char *const *settings)
{
    static const char *const programs[] = { "bigcode", "biquad", "interp", "memops", "softfloat" };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autoptr(Arena) arena = arena_new();
        Diag *diag = diag_new(arena);
        SimConfig config = { .core = load_core(arena, target, settings) };
        config.image = image_load(
            arena, arena_printf(arena, "tests/reference/elf/%s.%s.elf", programs[i], build), diag);
        config.isa = isa_select(arena, core_target(config.core)->isa, target, config.image, diag);
        Sim *sim = sim_new(arena, &config, diag);
        assert_non_null(sim);
        const SimObserver observer = { .context = sim, .detailed = true, .retired = check_step };
        sim_add_observer(sim, &observer);
        assert_int_not_equal(sim_run(sim, 40000).end, SIM_FAULTED);
    }
}

static void steps_keep_to_their_lists_and_entry_states(void **state G_GNUC_UNUSED)
{
    run_checked("cortex-m3", "m3-O2", NULL);
    run_checked("stm32f103", "m3-O2", (const char *const[]){ "sram.size=256K", NULL });
    run_checked("stm32f4", "m4f-O2",
                (const char *const[]){ "sram.size=256K", "icache.size=128", NULL });
    run_checked("rp2040", "m0-Os",
                (const char *const[]){ "rom.size=64K", "rom.cached=yes", "rom.wait-states=3",
                                       "cache.size=256", NULL });
}

static Range any_range(GRand *random)
{
    const uint32_t magnitude = g_rand_int(random) >> g_rand_int_range(random, 0, 32);
    const uint32_t low = g_rand_boolean(random) ? magnitude : -magnitude;
    return range_between(low, low + (g_rand_int(random) >> 1 >> g_rand_int_range(random, 0, 32)));
}

static uint32_t any_member(GRand *random, Range range)
{
    const uint32_t offsets[] = { 0, range.span, g_rand_int(random) % (range.span + 1) };
    return range.lo + offsets[g_rand_int_range(random, 0, G_N_ELEMENTS(offsets))];
}

static void the_classes_of_ranges_hold_those_of_their_members(void **state G_GNUC_UNUSED)
{
    /* udiv, sdiv, umull, smull, umlal and smlal */
    static const uint32_t encodings[] = { 0xfbb0f0f1, 0xfb90f0f1, 0xfba02301,
                                          0xfb802301, 0xfbe02301, 0xfbc02301 };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const Core *core = load_core(arena, "cortex-m3", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        Insn insn;
        thumb_decode_encoding(thumb_isa(arena, THUMB_V7), arena, 0, encodings[i], 0, &insn);
        for (int trial = 0; trial < 50000; trial++) {
            const Range a = any_range(random);
            const Range b = any_range(random);
            const uint32_t actual =
                core_operand_class(core, &insn, any_member(random, a), any_member(random, b));
            assert_true(core_operand_classes(core, &insn, a, b) >> actual & 1);
        }
        /* Small operands are known to be quick. */
        assert_true(core_operand_classes(core, &insn, range_between(0, 15), range_between(1, 9)) <
                    1 << 6);
    }
}

static void what_cannot_be_timed_is_refused(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *options, *cause;
    } cases[] = {
        { "-t cortex-m0 --set core.isa=armv7-m", "does not run 'armv7-m'" },
        { "-t cortex-m3 --set core.isa=armv7e-m", "does not run 'armv7e-m'" },
        { "-t stm32f4 --set dcache.write=back", "writes back" },
        { "-t stm32f4 --set icache.line=4", "lines of less than 8" },
        { "-t stm32f103 --clock 100MHz", "72" },
        { "-t cortex-m7", "cortex-m7 is not modelled" },
        { "-t cortex-m33", "cortex-m33 is not modelled" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const ToolRun run =
            run_tool(arena, "simulate tests/reference/elf/crc.m0-Os.elf %s", cases[i].options);
        assert_int_equal(run.status, 2);
        assert_contains(run.err, cases[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_keep_to_their_lists_and_entry_states),
        cmocka_unit_test(the_classes_of_ranges_hold_those_of_their_members),
        cmocka_unit_test(what_cannot_be_timed_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
