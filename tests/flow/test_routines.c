/* The facts about library routines, against the routines themselves. */
#include "base/embedded.h"
#include "flow/explore/routines.h"
#include "support/machine.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

enum { TRIALS = 20000, STACK = 0x20010000 };

static const char source[] =
    "unsigned u = 49; int s = -1; volatile unsigned sink;\n"
    "void remainder_of(void) { for (unsigned i = u % 50; i > 0; i--) sink = i; }\n"
    "void signed_remainder(void) { for (int i = s % 50; i < 0; i++) sink = i; }\n"
    "void digits(void) { for (unsigned rest = s; rest > 0; rest /= 10) sink = rest; }\n"
    "void others(void) { s /= s; }\n"
    "int main(void) { remainder_of(); signed_remainder(); digits(); return 0; }\n";

static const struct {
    Toolchain toolchain;
    const char *flags, *target;
    const char *names[3];
} builds[] = {
    { ARM_GCC, "-mcpu=cortex-m0 -Os", "cortex-m0", { "__udivsi3", "__divsi3" } },
    { RV32_GCC, "-march=rv32i -Os", "ibex", { "__udivsi3" } },
};

static Snippet snippet_of(size_t build)
{
    return (Snippet){ "divide.c", source, builds[build].toolchain, .flags = builds[build].flags };
}

/* Of any length and either sign, and often next to a power of two. */
static uint32_t any_operand(GRand *random)
{
    const uint32_t choice = g_rand_int(random);
    const uint32_t word = choice & 1 ? g_rand_int(random) >> (choice >> 8) % 32
                                     : (1U << (choice >> 8) % 32) + (choice >> 16) % 3 - 1;
    return choice & 2 ? -word : word;
}

static void check_routine(Sim *sim, uint32_t address, const Routine *routine)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(address);
    for (int trial = 0; trial < TRIALS; trial++) {
        const uint32_t a = any_operand(random);
        const uint32_t b = any_operand(random);
        if (b == 0)
            continue;
        uint32_t *registers = sim_registers(sim);
        registers[sim_config(sim)->isa->abi.sp] = STACK;
        registers[routine->operands[0]] = a;
        registers[routine->operands[1]] = b;
        sim_call(sim, address, image_info(sim_config(sim)->image)->entry_point, NULL);
        assert_int_equal(sim_run(sim, SIM_NO_LIMIT).end, SIM_RETURNED);
        for (uint32_t i = 0; i < routine->result_count; i++)
            if (sim_registers(sim)[routine->results[i].reg] !=
                op_apply(routine->results[i].op, a, b))
                fail_msg("result %u is wrong for %#x and %#x", i, a, b);
    }
}

static void every_fact_holds_on_random_operands(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    size_t checked = 0;
    for (size_t b = 0; b < G_N_ELEMENTS(builds); b++) {
        const Image *image = snippet_load(arena, snippet_of(b));
        const SimConfig config = test_config(arena, image, builds[b].target);
        Cfg *cfg = cfg_new(arena, image, config.isa);
        for (const char *const *name = builds[b].names; *name; name++, checked++) {
            const CfgFunction *function = cfg_function(cfg, test_symbol(image, *name));
            const Routine *routine = routines_find(routines_new(arena, config.isa), function);
            if (routine)
                check_routine(test_sim(arena, &config), function->address, routine);
            else
                fail_msg("%s has no facts; its digest is %s", *name,
                         routine_digest(arena, function));
        }
        assert_null(routines_find(routines_new(arena, config.isa),
                                  cfg_function(cfg, test_symbol(image, "main"))));
    }
    g_auto(GStrv) groups = g_strsplit(embedded_find("annotations/routines.ini")->data, "\n[", -1);
    assert_int_equal(checked, g_strv_length(groups) - 1);
}

static void loops_are_bounded_through_division_routines(void **state G_GNUC_UNUSED)
{
    static const char *const entries[] = { "remainder_of", "signed_remainder", "digits" };
    g_autoptr(Arena) arena = arena_new();
    for (size_t b = 0; b < G_N_ELEMENTS(builds); b++) {
        for (size_t e = 0; e < G_N_ELEMENTS(entries); e++) {
            json_t *result =
                run_tool_json(arena, 0, "validate %s -t %s -e %s",
                              snippet_build(arena, snippet_of(b)), builds[b].target, entries[e]);
            assert_in_range(json_integer_at(result, "entries.0.wcet"), 1, 5000);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fact_holds_on_random_operands),
        cmocka_unit_test(loops_are_bounded_through_division_routines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
