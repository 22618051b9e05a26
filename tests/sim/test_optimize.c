/* Translated Thumb code, with its flags removed and its comparisons fused, against the interpreter.
 */
#include "support/machine.h"
#include "support/snippet.h"
#include "support/test.h"

enum { SEQUENCES = 250, SEQUENCE_LENGTH = 40, RUNS = 12, DATA = 0x20001000 };

static const char *pick(GRand *random, const char *const *choices, size_t count)
{
    return choices[g_rand_int(random) % count];
}
#define PICK(random, choices) pick(random, choices, G_N_ELEMENTS(choices))

/* R is any of four registers, so that values meet often. K is an immediate, and C a condition, the
 * same throughout. r7 points to the data, where an odd offset needs the interpreter. */
static void append_instruction(GString *source, GRand *random)
{
    static const char *const forms[] = {
        "cmp R, R",
        "cmp R, #K",
        "cmn R, R",
        "cmn R, #K",
        "tst R, R",
        "subs R, R, R",
        "subs R, R, #K",
        "adds R, R, R",
        "adds R, R, #K",
        "adcs R, R, R",
        "sbcs R, R, R",
        "rsbs R, R, #K",
        "ands R, R, R",
        "movs R, R",
        "mov R, #K",
        "lsls R, R, #1",
        "lsrs R, R, R",
        "add R, R, R",
        "eor R, R, #K",
        "rrx R, R",
        "str R, [r7, #4]",
        "ldr R, [r7, #4]",
        "ldr R, [r7, #3]",
        "strh R, [r7, #5]",
        "bC 1f; add r4, r4, R; 1:",
        "bC 1f; cmp R, R; 1:",
        "it C; addC r5, r5, #1",
        "itt C; cmpC R, R; addC r5, r5, R",
        "cmp R, R; bC 1f; add r4, #3; 1:",
        "cmp R, #K; bC 1f; add r4, #5; 1:",
        "cmp R, #K; ldr R, [r7, #1]; bC 1f; add r4, #7; 1:",
        "b 2f; 1: b 3f; 2: bC 1b; add r4, #9; 3:",
        "mrs r6, apsr; add r4, r6",
    };
    static const char *const registers[] = { "r0", "r1", "r2", "r3" };
    static const char *const immediates[] = { "0",          "1",          "2",
                                              "0x80000000", "0xffffffff", "0x7f000000" };
    static const char *const conditions[] = { "eq", "ne", "cs", "cc", "mi", "pl", "vs",
                                              "vc", "hi", "ls", "ge", "lt", "gt", "le" };
    const char *condition = PICK(random, conditions);
    for (const char *form = PICK(random, forms); *form != '\0'; form++) {
        if (*form == 'R')
            g_string_append(source, PICK(random, registers));
        else if (*form == 'K')
            g_string_append(source, PICK(random, immediates));
        else if (*form == 'C')
            g_string_append(source, condition);
        else
            g_string_append_c(source, *form);
    }
    g_string_append_c(source, '\n');
}

static void call(Sim *sim, uint32_t function, const uint32_t *values)
{
    uint32_t *registers = sim_registers(sim);
    memcpy(registers, values, 4 * sizeof *values);
    registers[7] = DATA;
    sim_call(sim, function, 0x100000, NULL);
    assert_int_equal(sim_run(sim, SIM_NO_LIMIT).end, SIM_RETURNED);
}

static void random_flag_code_runs_as_it_is_interpreted(void **state G_GNUC_UNUSED)
{
    static const uint32_t edges[] = { 0, 1, 2, INT32_MAX, 0x80000000, 0x80000001, UINT32_MAX };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(GString) source = g_string_new(".syntax unified\n.thumb\n");
    for (int i = 0; i < SEQUENCES; i++) {
        g_string_append_printf(source, ".thumb_func\nf%d:\n", i);
        for (int j = 0; j < SEQUENCE_LENGTH; j++)
            append_instruction(source, random);
        g_string_append(source, "bx lr\n");
    }
    const Image *image =
        snippet_load(arena, (Snippet){ "flags.S", source->str, .toolchain = ARM_GCC });
    const SimConfig config = test_config(arena, image, "cortex-m3");
    Sim *fast = test_sim(arena, &config);
    Sim *slow = test_sim(arena, &config);
    test_interpret(slow);

    for (int run = 0; run < SEQUENCES * RUNS; run++) {
        const uint32_t function = test_symbol(image, arena_printf(arena, "f%d", run / RUNS));
        uint32_t values[4];
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            values[i] = edges[g_rand_int(random) % G_N_ELEMENTS(edges)];
        call(fast, function, values);
        call(slow, function, values);
        if (memcmp(sim_registers(fast), sim_registers(slow), REG_ARCH_COUNT * sizeof(uint32_t)) !=
            0)
            fail_msg("the registers differ after f%d", run / RUNS);
    }
    assert_memory_equal(sim_counts(fast), sim_counts(slow), sizeof(PmuCounts));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_flag_code_runs_as_it_is_interpreted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
