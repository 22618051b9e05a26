/* The recovery of control flow from end to end, on what compilers and people write. */
#include "support/shapes.h"
#include "support/test.h"

#define PROGRAMS "tests/cfg/programs/"

static void compiled_control_flow_is_followed(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "ends_in_a_tail_call", 100 },
        { "ends_in_a_tail_call_through_a_table", 100 },
        { "switches_by_a_table", 100 },
        { "switches_within_a_mask", 100 },
        { "runs_a_threaded_interpreter", 100 },
        { "fails_an_assertion", 100 },
        { "keeps_many_registers_across_calls", 102 },
        { "has_a_large_frame", 100 },
        { "has_an_aligned_frame", 100 },
        { "jumps_far", 101 },
    };
    static const ShapeBuild builds[] = {
        { RV32_GCC, "-O0 -gdwarf-2", "ibex", 0, NULL },
        { RV32_GCC, "-O2 -gdwarf-3 -mno-relax -mcmodel=medany", "ibex", 0, NULL },
        { RV32_GCC, "-Os -gdwarf-4 -march=rv32imc -msave-restore", "picorv32", 0, NULL },
        { RV32_GCC, "-O2 -march=rv32ec -mabi=ilp32e -flto", "ibex", 0, NULL },
        { RV32_GCC, "-O3 -g0", "hazard3", 2, NULL },
        { RV32_CLANG, "-O0", "ibex", 0, NULL },
        { RV32_CLANG, "-Oz -march=rv32imc -msave-restore", "ibex-maxperf", 0, NULL },
        { ARM_GCC, "-Os -mcpu=cortex-m0", "cortex-m0", 0, NULL },
        { ARM_GCC, "-O2 -mcpu=cortex-m0", "cortex-m0", 0, NULL },
        { ARM_GCC, "-O2 -mlong-calls", "cortex-m3", 50, NULL },
        { ARM_CLANG, "-O2 -mcpu=cortex-m0", "cortex-m0", 0, NULL },
        { ARM_CLANG, "-Oz", "cortex-m3", 50, NULL },
    };
    ASSERT_SHAPES(PROGRAMS "control.c", builds, shapes);
}

static void written_rv32_is_followed(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "calls_by_auipc", 100 },
        { "falls_into_the_next", 100 },
        { "shares_a_tail", 100 },
        { "jumps_to_its_neighbour", 100 },
        { "returns_by_another_register", 100 },
        { "links_by_t0", 100 },
        { "has_a_table_of_offsets", 100 },
        { "jumps_into_a_slide", 100 },
        { "has_data_behind_a_call", 100 },
        { "is_left_by_its_callee", 100 },
        { "has_three_ways_into_a_loop", 102 },
        { "loops_to_its_own_start", 100 },
        { "jumps_anywhere", SHAPE_NO_BOUND },
    };
    static const ShapeBuild builds[] = { { RV32_GCC, "", "ibex", 0, NULL },
                                         { RV32_GCC, "-g0", "picorv32", 0, NULL } };
    ASSERT_SHAPES(PROGRAMS "rv32.S", builds, shapes);
}

static void written_thumb_is_followed(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "returns_on_a_condition", 100 }, { "returns_by_a_popped_register", 100 },
        { "jumps_by_a_pop", 100 },         { "has_a_local_subroutine", 100 },
        { "has_a_table_of_bytes", 100 },   { "has_a_table_of_words", 100 },
        { "adds_to_the_pc", 100 },
    };
    static const ShapeBuild builds[] = { { ARM_GCC, "", "cortex-m3", 50, NULL } };
    ASSERT_SHAPES(PROGRAMS "thumb.S", builds, shapes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiled_control_flow_is_followed),
        cmocka_unit_test(written_rv32_is_followed),
        cmocka_unit_test(written_thumb_is_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
