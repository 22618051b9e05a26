/* generic-rv32 against the rules of docs/targets.md, worked out by hand. */
#include "sim/measure.h"
#include "support/machine.h"
#include "support/snippet.h"
#include "support/test.h"

/* Each function has a line of its own, and so has main. */
static const char source[] = ".option norelax\n"
                             ".macro function name\n"
                             "  .text 0; jal \\name\n"
                             "  .text 1; .balign 32; .globl \\name; \\name:\n"
                             ".endm\n"
                             ".balign 1024; .globl main; main: mv s1, ra; li s0, 0x20001000\n"
                             "function empty; ret\n"
                             "function chain; li a0, 1; add a0, a0, a0; ret\n"
                             "function load_use; lw a0, 0(s0); add a0, a0, a0; ret\n"
                             "function units; mul a0, a1, a1; mulh a2, a1, a1; div a3, a1, a1\n"
                             "  slli a4, a1, 9; ret\n"
                             "function loop; li a0, 5; 1: addi a0, a0, -1; bnez a0, 1b; ret\n"
                             "function evict; sw a0, 64(s0); lw a0, 128(s0); ret\n"
                             ".text 0; li a0, 0; jr s1\n";

static const struct {
    const char *function, *settings;
    uint64_t cycles;
} cases[] = {
    /* A call begins with the penalty of its jal. */
    { "empty", "", 1 + 1 },
    { "empty", " core.jump-penalty=4 core.jump-cycles=2", 4 + 2 },
    { "chain", "", 1 + 3 },
    { "chain", " core.bypass=late", 1 + 3 + 1 },
    { "chain", " core.bypass=none", 1 + 3 + 2 },
    { "load_use", "", 1 + 3 + 1 },
    { "load_use", " core.load-delay=3 core.load-cycles=2", 1 + 4 + 3 },
    { "units", "", 1 + 1 + 1 + 33 + 1 + 1 },
    { "units",
      " core.multiply-cycles=3 core.multiply-high-cycles=5 core.divide-cycles=9"
      " core.shift-bits-per-cycle=4",
      1 + 3 + 5 + 9 + 3 + 1 },

    /* Twelve instructions; the branch is taken four times of five. */
    { "loop", "", 1 + 12 + 4 * 2 },
    { "loop", " core.prediction=backward-taken", 1 + 12 + 4 * 1 + 2 },
    { "loop", " predictor.bimodal=64", 1 + 12 + 2 + 3 * 1 + 2 },
    { "loop", " predictor.bimodal=64 predictor.btb=64", 1 + 12 + 2 + 2 },

    /* Three words and one load; with a width of 16 the words come in one transfer. */
    { "load_use", " memory.wait-states=2", 1 + 3 + 4 * 2 },
    { "load_use", " memory.wait-states=2 memory.width=16", 1 + 3 + 1 + 2 * 2 },
    { "load_use", " memory.width=2", 1 + 3 + 4 * 1 },

/* A line is 1 + 3 cycles for its first word and 1 for each of the other seven. */
#define BUS " memory.wait-states=3 memory.burst-wait-states=0 icache.size=1K dcache.size=64"
    { "empty", BUS, 1 + 11 + 1 },
    { "evict", BUS, 1 + 11 + 3 + 3 + 11 },
    { "evict", BUS " dcache.write-allocate=yes", 1 + 11 + 3 + (11 + 3) + 11 },
    { "evict", BUS " dcache.write=back", 1 + 11 + 3 + 11 + (11 + 11) },
    { "evict", BUS " dcache.write=back dcache.write-back-cycles=2", 1 + 11 + 3 + 11 + (2 + 11) },
    { "evict", BUS " dcache.write=back dcache.locked=0x20001040", 1 + 11 + 3 + 0 + 11 },
    /* The second level's line of 256 bytes holds the code, and then the data, from earlier calls.
     */
    { "evict", BUS " l2.size=4K l2.ways=4 l2.line=256 l2.write=back", 1 + 4 + 3 + 4 + 4 },
};

static void cycles_follow_the_parameters(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = snippet_load(arena, (Snippet){ .name = "generic.S", .source = source });
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) scratch = arena_new();
        const SimConfig config =
            test_config(scratch, image, arena_printf(scratch, "generic-rv32%s", cases[i].settings));
        Sim *sim = test_sim(scratch, &config);
        const Measurement function = { .address = test_symbol(image, cases[i].function) };
        const Measurement *measured = measure_functions(scratch, sim, &function, 1);
        test_run_to_exit(sim);
        if (measured->max_cycles != cases[i].cycles)
            fail_msg("%s with%s takes %ju cycles, not %ju", cases[i].function, cases[i].settings,
                     (uintmax_t)measured->max_cycles, (uintmax_t)cases[i].cycles);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(cycles_follow_the_parameters) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
