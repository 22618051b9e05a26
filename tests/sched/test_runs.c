/* Response times of mixes of the benchmark programs, against runs with real interrupts.
 * `test_runs FIRST COUNT` tries those seeds, and prints how near the runs came. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/test.h"
#include "support/tool.h"

#define RV32 "riscv64-unknown-elf-gcc --specs=picolibc.specs -misa-spec=2.2 -mabi=ilp32 "
#define ARM "arm-none-eabi-gcc -mthumb -Wl,--defsym=__rom=0 -Wl,-z,noexecstack "
#define M4F "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"
#define CACHES                                                                                     \
    "--set memory.wait-states=6 --set icache.size=512 --set icache.line=16 "                       \
    "--set dcache.size=512 --set dcache.line=16 "

static const struct {
    const char *compiler, *target, *interrupts;
} machines[] = {
    { RV32 "-march=rv32im -DDISPATCHED", "vexriscv", "dispatcher='trap'" },
    { ARM M4F, "stm32f4 --set sram.size=256K --set master:none.uses=", "" },
    { RV32 "-march=rv32imc", "generic-rv32 " CACHES "--set icache.ways=2 --set dcache.ways=4", "" },
    { RV32 "-march=rv32imc",
      "generic-rv32 " CACHES "--set icache.ways=2 --set icache.policy=fifo --set dcache.write=back "
      "--set predictor.bimodal=16",
      "" },
    { ARM "-mcpu=cortex-m0", "cortex-m0", "" },
    { RV32 "-march=rv32imc", "hazard3", "" },
    { ARM M4F, "cortex-m4", "priority-bits='4'" },
    { ARM "-mcpu=cortex-m3", "stm32f103 --set sram.size=256K --set master:none.uses=", "" },
    { RV32 "-march=rv32imc", "ibex", "" },
    { RV32 "-march=rv32im", "picorv32", "" },
    { RV32 "-march=rv32im -DDISPATCHED", "vexriscv --set icache.size=512 --set dcache.size=512",
      "dispatcher='trap'" },
};
enum { QUICK_SEEDS = 6 };

static const char *const programs[] = { "fir",       "biquad",   "crc",    "seatbelt",
                                        "binsearch", "dispatch", "modes",  "queue",
                                        "duff",      "pid",      "memops", "softfloat" };

static const char *build_mix(Arena *arena, GRand *random, const char *compiler)
{
    static const char *const levels[] = { "-O2", "-Os", "-O1" };
    const char *command = arena_printf(arena, "%s -g %s -Ibenchmarks/platform", compiler,
                                       levels[g_rand_int_range(random, 0, 3)]);
    const char *objects = "";
    size_t program = g_rand_int(random);
    for (int n = 1; n <= 3; n++) {
        program += (size_t)g_rand_int_range(random, 1, 5);
        const char *object = scratch_path(arena, "work.o");
        assert_int_equal(
            run_command(arena,
                        "%s -Dtask=work%d -Dtask_load_input=load%d -Dtask_input_count=count%d "
                        "-Dtask_checksum=sum%d -Dtask_expected=expected%d -c "
                        "benchmarks/programs/%s.c -o %s",
                        command, n, n, n, n, n, programs[program % G_N_ELEMENTS(programs)], object)
                .status,
            0);
        objects = arena_printf(arena, "%s %s", objects, object);
    }
    const char *elf = scratch_path(arena, "mix.elf");
    const ToolRun run = run_command(
        arena,
        "%s -DSWEEP=%d -nostartfiles -T benchmarks/platform/link.ld benchmarks/platform/start-%s.S "
        "tests/sched/programs/mix.c %s -o %s",
        command, 1 << g_rand_int_range(random, 1, 8), strstr(compiler, "riscv") ? "rv32" : "arm",
        objects, elf);
    assert_string_equal(run.err, "");
    return elf;
}

static const char *write_system(Arena *arena, const char *interrupts, const int64_t periods[3])
{
    return scratch_file(
        arena, "mix.xml",
        arena_printf(
            arena,
            "<system version='1' elf='-' target='-'><interrupts %s/>"
            "<scheduler switch='250' masked='150'/>"
            "<interrupt entry='sweep' line='4' priority='1' period='%d' deadline='1000000000'/>"
            "<interrupt entry='first' line='5' priority='2' period='%d' jitter='%d'/>"
            "<interrupt entry='second' line='6' priority='3' period='%d'/>"
            "<task entry='job' priority='1' released-by='second'/></system>",
            interrupts, (int)periods[0], (int)periods[1], (int)periods[1] / 8, (int)periods[2]));
}

static void try_seed(uint32_t seed, bool prints)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const size_t machine = seed % G_N_ELEMENTS(machines);
    const char *options = arena_printf(arena, "--elf %s --target %s",
                                       build_mix(arena, random, machines[machine].compiler),
                                       machines[machine].target);
    int64_t periods[] = { 100000000, 100000000, 100000000 };
    json_t *alone =
        run_tool_json(arena, 0, "check %s %s",
                      write_system(arena, machines[machine].interrupts, periods), options);

    /* As often as the sweep can come without its requests running into each other. */
    const int64_t sweep =
        json_integer_at(alone, "tasks.0.cost") + json_integer_at(alone, "responses.3.preemption");
    periods[0] = MAX(3 * sweep, json_integer_at(alone, "tasks.0.response") + 1);
    periods[1] = 3 * (json_integer_at(alone, "tasks.1.response") - periods[1] / 8);
    const char *system = write_system(arena, machines[machine].interrupts, periods);
    const ToolRun run = run_tool(arena, "check %s %s --simulate %d --seed %u --format json", system,
                                 options, prints ? 60 : 16, (unsigned)seed);
    json_t *report = json_loads(run.out, 0, NULL);
    if (run.status != 0)
        fail_msg("seed %u on %s:\n%s", (unsigned)seed, machines[machine].target, run.err);
    assert_int_equal(json_array_size(json_at(report, "simulation")), 4);
    for (int i = 0; i < 4; i++) {
        const double reached =
            json_real_value(json_at(report, arena_printf(arena, "simulation.%d.reached", i)));
        assert_true(reached > 0.02 && reached <= 1);
        if (prints)
            printf("%5.1f%% ", 100 * reached);
    }
    if (prints)
        printf("seed %u, %.12s\n", (unsigned)seed, machines[machine].target);
    json_decref(report);
}

static void no_run_breaks_a_bound(void **state)
{
    char **arguments = *state;
    const uint32_t first = arguments ? (uint32_t)strtoul(arguments[0], NULL, 10) : 0;
    const uint32_t count = arguments ? (uint32_t)strtoul(arguments[1], NULL, 10) : QUICK_SEEDS;
    for (uint32_t seed = first; seed - first < count; seed++)
        try_seed(seed, arguments != NULL);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(no_run_breaks_a_bound, argc == 3 ? argv + 1 : NULL),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
