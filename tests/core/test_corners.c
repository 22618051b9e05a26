/* The rules that the reference programs leave untried, against cycles measured on the RTL. */
#include "base/file.h"
#include "sim/measure.h"
#include "support/machine.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"
#include "support/tsv.h"

typedef struct {
    const char *target, *flags;
    const char *slow_memory; /* the settings of its "-slow" column, where devices wait 5 cycles */
} Subject;

static void check_column(Arena *arena, const Image *image, const char *target, const char *column)
{
    const Tsv *table = tsv_read(arena, "tests/core/corners.tsv");
    Measurement *functions = ARENA_NEW(arena, Measurement, tsv_row_count(table));
    size_t *rows = ARENA_NEW(arena, size_t, tsv_row_count(table));
    size_t count = 0;
    for (size_t row = 0; row < tsv_row_count(table); row++) {
        if (strcmp(tsv_text(table, row, column), "-") == 0)
            continue;
        const char *name = tsv_text(table, row, "function");
        functions[count] = (Measurement){ .name = name, .address = test_symbol(image, name) };
        rows[count++] = row;
    }
    assert_true(count >= 8);

    const SimConfig config = test_config(arena, image, target);
    Sim *sim = test_sim(arena, &config);
    const Measurement *measured = measure_functions(arena, sim, functions, count);
    test_run_to_exit(sim);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(measured[i].kept_count, 2);
        const char *found = arena_printf(arena, "%ju,%ju", (uintmax_t)measured[i].calls[0].cycles,
                                         (uintmax_t)measured[i].calls[1].cycles);
        if (strcmp(found, tsv_text(table, rows[i], column)) != 0)
            fail_msg("%s on %s takes %s cycles, not %s", measured[i].name, column, found,
                     tsv_text(table, rows[i], column));
    }
}

static void corners_take_as_long_as_on_the_rtl(void **state)
{
    const Subject *subject = *state;
    g_autoptr(Arena) arena = arena_new();
    size_t size = 0;
    const char *source = file_read(arena, "tests/core/corners.S", SIZE_MAX, &size, diag_new(arena));
    const Image *image = snippet_load(
        arena, (Snippet){ .name = "corners.S", .source = source, .flags = subject->flags });
    check_column(arena, image, subject->target, subject->target);

    const char *slow = arena_printf(
        arena,
        "<target version='1' name='slow' extends='%s'><region name='memory' %s/>"
        "<region name='io' kind='device' start='0x80000000' size='2G' wait-states='5'/></target>",
        subject->target, subject->slow_memory);
    check_column(arena, image, scratch_file(arena, "slow.xml", slow),
                 arena_printf(arena, "%s-slow", subject->target));
}

#define ON(target, flags, slow_memory)                                                             \
    {                                                                                              \
        "corners_take_as_long_as_on_the_rtl: " target, corners_take_as_long_as_on_the_rtl, NULL,   \
            NULL, &(Subject)                                                                       \
        {                                                                                          \
            target, flags, slow_memory                                                             \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("picorv32", "-march=rv32imc -DPICORV32", "wait-states='2'"),
        ON("ibex", "-march=rv32imc -DIBEX", "wait-states='2'"),
        ON("ibex-maxperf", "-march=rv32imc -DIBEX -DZCMP", "wait-states='2'"),
        ON("hazard3", "-march=rv32imac -DHAZARD3 -DZCMP", ""),
        ON("vexriscv", "-march=rv32im -DVEXRISCV", "wait-states='2' burst-wait-states='1'"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
