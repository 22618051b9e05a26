/* Rings and Euclid's algorithm get the bound of their slowest input, and near misses get none. */
#include "support/shapes.h"
#include "support/test.h"

static void laps_and_divisions_are_counted(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "wraps_by_a_remainder", 103 },
        { "wraps_by_a_test", 130 },
        { "wraps_by_a_mask", 103 },
        { "wraps_backwards", 130 },
        { "strides_round_the_ring", 103 },
        { "drains_messages", 103 },
        { "meets_every_other_slot", SHAPE_NO_BOUND },
        { "meets_every_other_masked_slot", SHAPE_NO_BOUND },
        { "wraps_short_of_the_head", SHAPE_NO_BOUND },
        { "may_stand_still", SHAPE_NO_BOUND },
        { "chases_a_moving_head", SHAPE_NO_BOUND },
        { "tests_only_some_passes", SHAPE_NO_BOUND },
        { "finds_a_common_divisor", 105 },
        { "finds_a_small_common_divisor", 110 },
        { "keeps_part_of_the_divisor", SHAPE_NO_BOUND },
    };
    static const ShapeBuild builds[] = {
        { RV32_GCC, "-O0", "ibex", 0, NULL },
        { RV32_GCC, "-O2", "ibex", 0, NULL },
        { ARM_GCC, "-O2", "cortex-m3", 150, NULL },
    };
    ASSERT_SHAPES("tests/flow/programs/patterns.c", builds, shapes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(laps_and_divisions_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
