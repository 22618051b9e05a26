/* Predicted data misses, held against the simulator. With a size as its argument, it prints the
 * error of each nest on each cache. */
#include <math.h>
#include <stdio.h>

#include "support/profiles.h"
#include "support/test.h"

#define MEASURES                                                                                   \
    "-m ijk -m ikj -m jki -m tiled -m transpose -m stencil -m fir -m strided -m triangle "         \
    "-m ragged -m by_calls"

static const char *const caches[] = {
    "vexriscv",
    "generic-rv32 --set dcache.ways=2 --set dcache.size=4K",
    "generic-rv32 --set dcache.ways=4 --set dcache.size=4K --set dcache.write=back",
    ("generic-rv32 --set dcache.size=2K --set dcache.ways=4 --set dcache.line=16 "
     "--set dcache.write=back --set dcache.policy=fifo"),
};

static const char *nests_elf(Arena *arena, int size, const char *flags)
{
    return snippet_build(
        arena, (Snippet){ "nests.c", file_contents(arena, "tests/estimate/programs/nests.c"),
                          .flags = arena_printf(arena, "-DN=%d %s", size, flags) });
}

/* The largest relative error. */
static double compare(int size, const char *flags, const char *cache, bool printed)
{
    g_autoptr(Arena) arena = arena_new();
    const char *program = arena_printf(arena, "%s -t %s", nests_elf(arena, size, flags), cache);
    json_t *runs = json_at(
        run_tool_json(arena, 0, "simulate %s --max-cycles 1e11 " MEASURES, program), "measured");
    json_t *all = json_at(run_tool_json(arena, 0, "estimate %s --misses", program), "misses");
    double worst = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const char *name = json_string_at(json_array_get(runs, i), "name");
        json_t *prediction = row_where(all, "name", name);
        const int64_t run = json_integer_at(json_array_get(runs, i), "calls.0.dcache_misses");
        const int64_t predicted = json_integer_at(prediction, "misses");
        const double error = (double)(predicted - run) / (double)run;
        if (printed || fabs(error) > 0.02)
            printf("%-10s %10ld simulated %10ld predicted %+6.2f%% %-8s %.34s\n", name, (long)run,
                   (long)predicted, 100 * error,
                   json_is_true(json_at(prediction, "sampled")) ? "sampled" : "", cache);
        worst = fmax(worst, fabs(error));
    }
    return worst;
}

static void small_nests_are_within_two_percent(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(caches); i++) {
        assert_true(compare(32, "", caches[i], false) <= 0.02);
        assert_true(compare(40, "-Os", caches[i], false) <= 0.02);
    }
}

static void sampled_nests_are_within_two_percent(void **state G_GNUC_UNUSED)
{
    assert_true(compare(104, "", caches[1], false) <= 0.02);
}

static void the_wcet_of_a_small_nest_has_no_more_misses(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *program = arena_printf(arena, "%s -t vexriscv -e ijk", nests_elf(arena, 32, ""));
    json_t *events = json_at(run_tool_json(arena, 0, "analyze %s", program), "entries.0.events");
    assert_int_equal(
        json_integer_at(row_where(events, "id", "dcache_misses"), "max"),
        function_value(run_tool_json(arena, 0, "estimate %s", program), "ijk", "dcache_misses"));
}

static void the_stack_is_placed_by_its_pointer(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = nests_elf(arena, 24, "-O0");
    const int64_t sp =
        test_symbol(test_load_image(arena, elf), "__stack_top") -
        function_value(run_tool_json(arena, 0, "estimate %s -t ibex", elf), "main", "stack");
    const int64_t run =
        json_integer_at(run_tool_json(arena, 0, "simulate %s -t vexriscv -m ikj", elf),
                        "measured.0.calls.0.dcache_misses");
    json_t *report =
        run_tool_json(arena, 0, "estimate %s -t vexriscv -e ikj -p sp=%ld", elf, (long)sp);
    assert_in_range(function_value(report, "ikj", "dcache_misses"), run - 2, run + 2);
}

static const char kernels[] =
    "#define KEEP __attribute__((noipa))\n"
    "struct { int x[256], gap[768], y[256]; } pair __attribute__((aligned(32)));\n"
    "int big[4096] __attribute__((aligned(32))); unsigned char table[256] "
    "__attribute__((aligned(32)));\n"
    "KEEP int clash(void) { int s = 0; for (int i = 0; i < 256; i++) s += pair.x[i] * pair.y[i];\n"
    "  return s; }\n"
    "KEEP int twice(void) { int s = 0; for (int r = 0; r < 2; r++) for (int i = 0; i < 4096; i++)\n"
    "  s += ((volatile int *)big)[i]; return s; }\n"
    "KEEP int again(const volatile int *p, int rounds, int n) { int s = 0;\n"
    "  for (int r = 0; r < rounds; r++) for (int i = 0; i < n; i++) s += p[i]; return s; }\n"
    "KEEP int look_up(int s) { for (int i = 0; i < 999; i++) s = table[(s + i) & 255]; return s; "
    "}\n";

static json_t *predict(Arena *arena, const char *options)
{
    return json_at(run_tool_json(arena, 0, "estimate %s -t vexriscv --misses -e %s",
                                 snippet_build(arena, (Snippet){ "three.c", .source = kernels }),
                                 options),
                   "misses.0");
}

static void assert_kinds(json_t *row, int cold, int capacity, int conflict)
{
    assert_int_equal(json_integer_at(row, "cold"), cold);
    assert_int_equal(json_integer_at(row, "capacity"), capacity);
    assert_int_equal(json_integer_at(row, "conflict"), conflict);
}

static void misses_are_told_apart_by_array_and_kind(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *clash = predict(arena, "clash");
    assert_kinds(row_where(json_at(clash, "arrays"), "name", "pair.x"), 32, 0, 224);
    assert_kinds(row_where(json_at(clash, "references"), "array", "pair.y"), 32, 0, 224);
    assert_int_equal(json_integer_at(clash, "references.0.line"), 4);
    assert_kinds(json_at(predict(arena, "twice"), "arrays.0"), 512, 512, 0);
    json_t *look_up = predict(arena, "look_up");
    assert_kinds(json_at(look_up, "arrays.0"), 8, 0, 0);
    assert_true(json_is_false(json_at(look_up, "references.0.affine")));
}

static void terms_are_asked_for_and_pointers_placed(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_string_equal(json_string_at(predict(arena, "again -p n=64"), "needs"), "rounds");
    json_t *assumed = predict(arena, "again -p n=64 -p rounds=3");
    assert_string_equal(json_string_at(assumed, "arrays.0.name"), "*p");
    assert_true(json_is_false(json_at(assumed, "arrays.0.placed")));
    assert_int_equal(json_integer_at(assumed, "misses"), 8);
    json_t *placed = predict(arena, "again -p n=64 -p rounds=3 -p p=big[1]");
    assert_string_equal(json_string_at(placed, "arrays.0.name"), "big");
    assert_int_equal(json_integer_at(placed, "misses"), 9);
    assert_int_equal(json_integer_at(predict(arena, "again -p n=0 -p rounds=3"), "misses"), 0);
}

static void the_work_does_not_grow_with_the_trip_counts(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *fits = predict(arena, "again -p n=1000 -p rounds=2e9");
    json_t *streams = predict(arena, "again -p n=4096 -p rounds=2e9");
    assert_int_equal(json_integer_at(fits, "misses"), 125);
    assert_in_range(json_integer_at(streams, "misses") / 2000000000, 511, 512);
    assert_int_equal(json_integer_at(streams, "arrays.0.cold"), 512);
    assert_in_range(json_integer_at(fits, "work"), 1, 1 << 21);
    assert_in_range(json_integer_at(streams, "work"), 1, 1 << 21);
}

int main(int count, char **arguments)
{
    for (size_t i = 0; count > 1 && i < G_N_ELEMENTS(caches); i++)
        compare((int)g_ascii_strtoll(arguments[1], NULL, 10), count > 2 ? arguments[2] : "",
                caches[i], true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_nests_are_within_two_percent),
        cmocka_unit_test(sampled_nests_are_within_two_percent),
        cmocka_unit_test(the_wcet_of_a_small_nest_has_no_more_misses),
        cmocka_unit_test(the_stack_is_placed_by_its_pointer),
        cmocka_unit_test(misses_are_told_apart_by_array_and_kind),
        cmocka_unit_test(terms_are_asked_for_and_pointers_placed),
        cmocka_unit_test(the_work_does_not_grow_with_the_trip_counts),
    };
    return count > 1 ? 0 : cmocka_run_group_tests(tests, NULL, NULL);
}
