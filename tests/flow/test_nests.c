/* Nests whose loops' own bounds would multiply to several times the truth. */
#include "support/shapes.h"
#include "support/test.h"

static void shared_counters_and_budgets_are_found(void **state G_GNUC_UNUSED)
{
    static const Shape shapes[] = {
        { "state_machine", 110 },
        { "skips_and_scans_words", 160 },
        { "merges", 125 },
        { "copies_records", 150 },
        { "pops_what_it_pushed", 150 },
        { "expands_runs_until_full", 150 },
        { "slides_a_window", 150 },
        { "searches_around_a_loop", SHAPE_ANY_BOUND },
        { "drains_a_ring", 102 },
        { "works_in_chunks", 105 },
        { "bursts_are_clamped_after_a_test", 105 },
    };
    static const ShapeBuild builds[] = {
        { RV32_GCC, "-O0", "ibex", 0, " slides_a_window " },
        { RV32_GCC, "-O2", "ibex", 0, " pops_what_it_pushed " },
        { RV32_CLANG, "-O2", "ibex", 0, NULL },
        { ARM_GCC, "-O2", "cortex-m3", 35, " pops_what_it_pushed " },
    };
    ASSERT_SHAPES("tests/flow/programs/nests.c", builds, shapes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_counters_and_budgets_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
