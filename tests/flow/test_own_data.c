/* Code whose path is decided by data that it has computed itself. */
#include "support/shapes.h"
#include "support/test.h"

static void known_data_outlives_long_loops(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "sorts_its_own_list", 100 },
        { "sorts_it_again_and_again", 100 },
        { "sorts_it_by_an_unknown_seed", SHAPE_NO_BOUND },
        { "follows_its_own_table_in_either_mode", 100 },
        { "follows_a_table_with_an_unknown_entry", SHAPE_NO_BOUND },
    };
    static const ShapeBuild builds[] = { { RV32_GCC, "-O2", "ibex", 0, NULL } };
    ASSERT_SHAPES("tests/flow/programs/own_data.c", builds, shapes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_data_outlives_long_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
