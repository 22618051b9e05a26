/* The bounds of every reference program, against the cycles measured on each core's RTL. */
#include "support/test.h"

#include <inttypes.h>
#include <math.h>

#include "support/bounds.h"
#include "support/tsv.h"

typedef struct {
    const char *target;
    double mean, worst, loose; /* the highest WCET / slowest run */
    double best_mean;          /* the lowest mean of BCET / fastest run, over single paths */
} Thresholds;

typedef struct {
    uint64_t fastest, slowest;
} Measured;

/* A geometric mean, as it grows. */
typedef struct {
    double log_sum;
    size_t count;
} Mean;

static void mean_add(Mean *mean, double value)
{
    mean->log_sum += log(value);
    mean->count++;
}

static double mean_of(Mean mean)
{
    assert_true(mean.count > 0);
    return exp(mean.log_sum / (double)mean.count);
}

static Measured measured(Arena *arena, const Tsv *table, size_t row, const char *column)
{
    size_t count = 0;
    const uint64_t *values = tsv_numbers(table, arena, row, column, &count);
    Measured range = { UINT64_MAX, 0 };
    for (size_t i = 0; i < count; i++)
        range = (Measured){ MIN(range.fastest, values[i]), MAX(range.slowest, values[i]) };
    return range;
}

static const Tsv *cycles_table(Arena *arena, const char *target)
{
    return tsv_read(arena, arena_printf(arena, "tests/reference/rtl/%s/cycles.tsv", target));
}

static size_t find_row(const Tsv *table, const char *column, const char *text)
{
    size_t row = 0;
    while (strcmp(tsv_text(table, row, column), text) != 0)
        assert_true(++row < tsv_row_count(table));
    return row;
}

static Bounded bound_reference(Arena *arena, const char *elf, const char *target,
                               const char *annotations)
{
    const char *path = arena_printf(arena, "tests/reference/elf/%s", elf);
    return test_bound(arena, path, target, "task", annotations);
}

/* A refill that straddles the edge of a call is measured on either side of it. */
static void check_misses(Arena *arena, const BoundResult *result, const Tsv *table, size_t row)
{
    static const char *const columns[] = { "icache_refills", "dcache_refills" };
    for (size_t cache = 0; cache < MIN(result->event_count, G_N_ELEMENTS(columns)); cache++) {
        Measured refills = measured(arena, table, row, columns[cache]);
        const BoundEvents *misses = &result->events[cache];
        if (misses->min > refills.fastest + 2 || misses->max + 2 < refills.slowest)
            fail_msg("%s: %s lie outside [%" PRIu64 ", %" PRIu64 "]", tsv_text(table, row, "elf"),
                     misses->id, misses->min, misses->max);
    }
}

static void bounds_are_safe_and_tight(void **state)
{
    const Thresholds *limits = *state;
    g_autoptr(Arena) tables = arena_new();
    const Tsv *programs = tsv_read(tables, "tests/reference/programs.tsv");
    const Tsv *table = cycles_table(tables, limits->target);
    Mean over = { 0 };
    Mean under = { 0 };
    for (size_t row = 0; row < tsv_row_count(table); row++) {
        g_autoptr(Arena) arena = arena_new();
        const char *elf = tsv_text(table, row, "elf");
        size_t program =
            find_row(programs, "name", arena_printf(arena, "%.*s", (int)strcspn(elf, "."), elf));
        const BoundResult *result = bound_reference(arena, elf, limits->target, NULL).result;
        if (result->bounded != !strcmp(tsv_text(programs, program, "needs_annotations"), "no"))
            fail_msg("%s has %s bound", elf, result->bounded ? "a" : "no");
        if (!result->bounded)
            continue;

        const char *paths = tsv_text(programs, program, "paths");
        bool worst_known = strcmp(paths, "worst_unknown") != 0;
        Measured runs = measured(arena, table, row, "task_cycles");
        double ratio = (double)result->wcet / (double)runs.slowest;
        if (result->bcet > runs.fastest || result->wcet < runs.slowest ||
            ratio > (worst_known ? limits->worst : limits->loose))
            fail_msg("%s: [%" PRIu64 ", %" PRIu64 "], but runs took %" PRIu64 " to %" PRIu64, elf,
                     result->bcet, result->wcet, runs.fastest, runs.slowest);
        if (worst_known)
            mean_add(&over, ratio);
        if (strcmp(paths, "single") == 0)
            mean_add(&under, (double)result->bcet / (double)runs.fastest);
        check_misses(arena, result, table, row);
        assert_worst_path_adds_up(result);
    }
    assert_true(mean_of(over) <= limits->mean);
    assert_true(mean_of(under) >= limits->best_mean);
}

static Measured task_cycles(Arena *arena, const char *elf, const char *target)
{
    const Tsv *table = cycles_table(arena, target);
    return measured(arena, table, find_row(table, "elf", elf), "task_cycles");
}

static void a_single_path_without_caches_is_exact(void **state)
{
    (void)state;
    static const char *const elfs[] = { "fir.rv32im-O2.elf", "matmul.rv32im-O2.elf" };
    for (size_t i = 0; i < G_N_ELEMENTS(elfs); i++) {
        g_autoptr(Arena) arena = arena_new();
        const BoundResult *result = bound_reference(arena, elfs[i], "ibex", NULL).result;
        assert_int_equal(result->wcet, task_cycles(arena, elfs[i], "ibex").slowest);
        assert_int_equal(result->bcet, result->wcet);
        assert_true(result->worst.integral);
    }
}

static void a_single_path_with_caches_is_within_a_tenth(void **state)
{
    (void)state;
    static const char *const programs[] = { "bigcode", "matmul", "transpose", "fir" };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autoptr(Arena) arena = arena_new();
        const char *elf = arena_printf(arena, "%s.rv32im-O2.elf", programs[i]);
        uint64_t slowest = task_cycles(arena, elf, "vexriscv").slowest;
        assert_in_range(bound_reference(arena, elf, "vexriscv", NULL).result->wcet, slowest,
                        slowest + slowest / 10);
    }
}

static void one_annotation_bounds_a_list_walk(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = "listwalk.rv32im-O2.elf";
    const char *fact = "<loop source='listwalk.c' line='27' maxcount='24'/>";
    uint64_t slowest = task_cycles(arena, elf, "picorv32").slowest;
    uint64_t wcet = bound_reference(arena, elf, "picorv32", fact).result->wcet;
    assert_in_range(wcet, slowest, slowest + slowest / 10);
    /* Ibex does not trap a misaligned access, so its bound also covers nodes at odd addresses. */
    slowest = task_cycles(arena, elf, "ibex").slowest;
    wcet = bound_reference(arena, elf, "ibex", fact).result->wcet;
    assert_in_range(wcet, slowest, slowest + slowest * 2 / 5);
}

static void no_trap_gets_too_low_a_bound(void **state)
{
    (void)state;
    g_autoptr(Arena) tables = arena_new();
    const Tsv *table = tsv_read(tables, "tests/reference/traps/traps.tsv");
    for (size_t row = 0; row < tsv_row_count(table); row++) {
        g_autoptr(Arena) arena = arena_new();
        const char *path =
            arena_printf(arena, "tests/reference/traps/%s", tsv_text(table, row, "elf"));
        const char *target = tsv_text(table, row, "target");
        const char *entry = tsv_text(table, row, "entry");
        const char *expected = tsv_text(table, row, "expect");
        const BoundResult *result = test_bound(arena, path, target, entry, NULL).result;
        if (result->bounded != (strcmp(expected, "bound") == 0))
            fail_msg("%s in %s: expected '%s'", entry, path, expected);
        if (!result->bounded) {
            assert_true(result->gap_count > 0);
            continue;
        }
        uint64_t least = tsv_number(table, row, "at_least");
        if (result->wcet < least || result->wcet > least * (strcmp(target, "ibex") ? 6 : 3) / 2)
            fail_msg("%s in %s: %" PRIu64 " for a run of %" PRIu64, entry, path, result->wcet,
                     least);
        assert_worst_path_adds_up(result);
    }
}

#define ON_TARGET(name, ...)                                                                       \
    {                                                                                              \
        name, bounds_are_safe_and_tight, NULL, NULL, &(Thresholds)                                 \
        {                                                                                          \
            name, __VA_ARGS__                                                                      \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_TARGET("picorv32", 1.04, 1.25, 3, 0.95),
        ON_TARGET("ibex", 1.04, 1.25, 3, 0.95),
        ON_TARGET("ibex-maxperf", 1.04, 1.25, 3, 0.95),
        ON_TARGET("hazard3", 1.04, 1.25, 3, 0.95),
        ON_TARGET("vexriscv", 1.15, 1.5, 3, 0.7),
        cmocka_unit_test(a_single_path_without_caches_is_exact),
        cmocka_unit_test(a_single_path_with_caches_is_within_a_tenth),
        cmocka_unit_test(one_annotation_bounds_a_list_walk),
        cmocka_unit_test(no_trap_gets_too_low_a_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
