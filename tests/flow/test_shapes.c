/* The flow analysis from end to end, on each shape of code that it should bound unaided. */
#include "support/shapes.h"
#include "support/test.h"

#define PROGRAMS "tests/flow/programs/"

static void loops_are_bounded_tightly(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "counts_up", 100 },
        { "counts_down_in_steps", 100 },
        { "counts_far", 100 },
        { "counts_in_a_global", 100 },
        { "counts_in_a_volatile_local", 100 },
        { "counts_in_64_bits", 100 },
        { "byte_counter_wraps", 100 },
        { "signed_counter_wraps", 100 },
        { "counts_from_an_unknown_start", 100 },
        { "walks_an_unknown_pointer", 130 },
        { "walks_a_local_array", 100 },
        { "length_is_clamped", 102 },
        { "length_is_checked_first", 100 },
        { "length_is_a_remainder", 102 },
        { "stops_early_or_at_the_end", 101 },
        { "bound_comes_from_each_call", 100 },
        { "bound_comes_from_a_table", 100 },
        { "triangle", 100 },
        { "tetrahedron", 100 },
        { "butterflies", 100 },
        { "shifts_to_zero", 100 },
        { "divides_to_zero", 100 },
        { "clears_bits", 100 },
        { "bisects", 115 },
        { "inner_loop_shares_the_budget", 120 },
        { "unrolled_with_a_remainder", 105 },
        { "entered_in_the_middle", 102 },
        { "duffs_device", 105 },
        { "polls", SHAPE_NO_BOUND },
        { "scans_a_string", SHAPE_NO_BOUND },
        { "steps_over_its_limit", SHAPE_NO_BOUND },
        { "counter_may_be_overwritten", SHAPE_NO_BOUND },
    };
    static const ShapeBuild builds[] = {
        { RV32_GCC, "-O0", "ibex", 0, NULL },
        { RV32_GCC, "-O2", "ibex", 0, NULL },
        { RV32_GCC, "-Os -march=rv32imc", "ibex", 0, NULL },
        { RV32_CLANG, "-O0", "ibex", 0, " inner_loop_shares_the_budget " },
        { RV32_CLANG, "-O2", "ibex", 0, NULL },
        { ARM_GCC, "-O3", "cortex-m3", 35, NULL },
        { ARM_CLANG, "-O2", "cortex-m3", 35, " length_is_a_remainder walks_an_unknown_pointer " },
    };
    ASSERT_SHAPES(PROGRAMS "loops.c", builds, shapes);
}

static void calls_are_followed(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "recurses_to_a_masked_depth", 102 },
        { "recurses_twice", 102 },
        { "recurses_mutually", 110 },
        { "divides_and_conquers", 102 },
        { "calls_through_a_table", 100 },
        { "calls_through_a_vtable", 102 },
        { "calls_its_argument", 100 },
        { "bound_is_passed_on_the_stack", 100 },
        { "bound_is_a_sum_of_varargs", 102 },
        { "has_an_array_of_variable_length", 100 },
        { "fills", 130 },
        { "copies", 130 },
        { "moves", 130 },
        { "compares", 130 },
        { "measures_a_limited_string", 130 },
        { "measures_a_constant_string", 130 },
        { "divides_words", 130 },
        { "divides_long_words", 220 },
        { "adds_floats", SHAPE_ANY_BOUND },
        { "multiplies_and_divides_floats", SHAPE_ANY_BOUND },
        { "adds_doubles", SHAPE_ANY_BOUND },
        { "calls_a_writable_pointer", SHAPE_NO_BOUND },
        { "recurses_to_any_depth", SHAPE_NO_BOUND },
    };
    static const ShapeBuild builds[] = {
        { RV32_GCC, "-O0", "ibex", 0, " has_an_array_of_variable_length " },
        { RV32_GCC, "-O2 -march=rv32i -msave-restore", "picorv32", 0, NULL },
        { RV32_CLANG, "-O2", "ibex", 0, NULL },
        { ARM_GCC, "-Os -mcpu=cortex-m0", "cortex-m0", 0, " measures_a_constant_string " },
        { ARM_CLANG, "-O2", "cortex-m3", 35, NULL },
    };
    ASSERT_SHAPES(PROGRAMS "calls.c", builds, shapes);
}

static void impossible_paths_are_left_out(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "modes_exclude_each_other", 102 },        { "callees_test_one_global", 102 },
        { "a_flag_remembers_a_branch", 102 },       { "saturates_one_way", 102 },
        { "order_is_transitive", SHAPE_ANY_BOUND }, { "bits_contradict_a_range", 102 },
        { "one_pass_in_eight_is_slow", 100 },       { "shifts_by_little", 115 },
    };
    static const ShapeBuild builds[] = {
        { RV32_GCC, "-O0", "ibex", 0, NULL },
        { RV32_GCC, "-O2", "picorv32", 0, NULL },
        { RV32_CLANG, "-O2", "ibex", 0, NULL },
        { ARM_GCC, "-O2", "cortex-m3", 35, NULL },
        { ARM_CLANG, "-Os -mcpu=cortex-m0", "cortex-m0", 0, NULL },
    };
    ASSERT_SHAPES(PROGRAMS "paths.c", builds, shapes);
}

static void snares_break_no_claim(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "constant_is_the_left_operand", SHAPE_ANY_BOUND },
        { "limit_is_worked_out_behind_a_test", SHAPE_ANY_BOUND },
        { "word_is_stored_through_any_pointer", SHAPE_ANY_BOUND },
        { "escapes_again_after_a_join", SHAPE_ANY_BOUND },
        { "temporary_follows_a_variable", SHAPE_ANY_BOUND },
        { "temporary_shares_a_slot", SHAPE_ANY_BOUND },
        { "local_is_a_pushed_register", SHAPE_ANY_BOUND },
        { "escapes_in_a_list_of_arguments", SHAPE_ANY_BOUND },
    };
    static const ShapeBuild builds[] = {
        { RV32_GCC, "-O0", "ibex", 0, NULL },
        { RV32_GCC, "-O2", "ibex", 0, NULL },
        { RV32_CLANG, "-O0", "ibex", 0, NULL },
        { ARM_CLANG, "-Oz", "cortex-m3", 0, NULL },
    };
    ASSERT_SHAPES(PROGRAMS "snares.c", builds, shapes);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_are_bounded_tightly),
        cmocka_unit_test(calls_are_followed),
        cmocka_unit_test(impossible_paths_are_left_out),
        cmocka_unit_test(snares_break_no_claim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
