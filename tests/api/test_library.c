/* The public library, against the program, and as it is installed. */
#include "api/cyclebound.h"
#include "support/profiles.h"
#include "support/test.h"

#define BUBBLE "tests/reference/elf/bubble.rv32im-O2.elf"
#define LISTWALK "tests/reference/elf/listwalk.rv32im-O2.elf"

static Cyclebound *open_or_fail(Arena *arena, CycleboundOptions options)
{
    Cyclebound *handle = NULL;
    assert_int_equal(cyclebound_open(&options, &handle), CYCLEBOUND_OK);
    return arena_adopt(arena, handle, (GDestroyNotify)cyclebound_close);
}

static const CycleboundMessage *first_message(const Cyclebound *handle)
{
    size_t count = 0;
    const CycleboundMessage *messages = cyclebound_messages(handle, &count);
    assert_true(count > 0 && messages->is_error);
    return messages;
}

static void its_figures_are_those_of_the_program(void **state G_GNUC_UNUSED)
{
    static const char *const settings[] = { "dcache.size=128", NULL };
    const char *same = BUBBLE " -t vexriscv --set dcache.size=128";
    g_autoptr(Arena) arena = arena_new();
    Cyclebound *handle =
        open_or_fail(arena, (CycleboundOptions){ BUBBLE, "vexriscv", .settings = settings });

    CycleboundBound bound;
    json_t *analyzed = run_tool_json(arena, 0, "analyze %s -e task", same);
    assert_int_equal(cyclebound_analyze(handle, "task", &bound), CYCLEBOUND_OK);
    assert_int_equal(bound.bcet, json_integer_at(analyzed, "entries.0.bcet"));
    assert_int_equal(bound.wcet, json_integer_at(analyzed, "entries.0.wcet"));

    CycleboundRun run;
    json_t *simulated = run_tool_json(arena, 0, "simulate %s -m task", same);
    assert_int_equal(cyclebound_simulate(handle, "task", 0, &run), CYCLEBOUND_OK);
    assert_int_equal(run.cycles, json_integer_at(simulated, "cycles"));
    assert_int_equal(run.calls, json_array_size(json_at(simulated, "measured.0.calls")));
    assert_in_range(run.max_cycles, run.min_cycles, bound.wcet);

    const CycleboundEstimate *functions = NULL;
    size_t count = 0;
    json_t *estimated = run_tool_json(arena, 0, "estimate %s", same);
    assert_int_equal(cyclebound_estimate(handle, &functions, &count), CYCLEBOUND_OK);
    assert_int_equal(count, json_array_size(json_at(estimated, "functions")));
    for (size_t i = 0; i < count; i++)
        if (functions[i].returns)
            assert_int_equal(functions[i].high.cycles,
                             function_value(estimated, functions[i].name, "high_nominal"));
    /* What one call returned may be an argument of the next. */
    assert_int_equal(cyclebound_simulate(handle, functions[0].name, 0, &run), CYCLEBOUND_OK);
}

static void errors_are_values(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Cyclebound *handle = NULL;
    CycleboundBound bound;
    CycleboundRun run;
    assert_int_equal(cyclebound_open(&(CycleboundOptions){ "Makefile", .target = "ibex" }, &handle),
                     CYCLEBOUND_BAD_INPUT);
    assert_contains(first_message(handle)->text, "not an ELF");
    assert_int_equal(cyclebound_analyze(handle, "task", &bound), CYCLEBOUND_BAD_INPUT);
    cyclebound_close(handle);
    assert_int_equal(cyclebound_open(&(CycleboundOptions){ .path = BUBBLE }, &handle),
                     CYCLEBOUND_BAD_INPUT);
    cyclebound_close(handle);

    handle = open_or_fail(arena, (CycleboundOptions){ LISTWALK, .target = "ibex" });
    assert_int_equal(cyclebound_analyze(handle, "tsak", &bound), CYCLEBOUND_BAD_INPUT);
    assert_contains(first_message(handle)->remedy, "task");
    assert_int_equal(cyclebound_analyze(handle, "task", &bound), CYCLEBOUND_NO_BOUND);
    assert_true(bound.wcet == CYCLEBOUND_UNBOUNDED);
    assert_contains(first_message(handle)->file, "listwalk.c");
    assert_contains(first_message(handle)->remedy, "<loop ");
    assert_int_equal(cyclebound_simulate(handle, NULL, 100, &run), CYCLEBOUND_FAILED);
    assert_in_range(run.cycles, 100, 200);
}

static void an_object_has_estimates_but_no_bounds(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *object = scratch_path(arena, "fill.o");
    run_command(
        arena, "riscv64-unknown-elf-gcc -march=rv32im -mabi=ilp32 -O2 -g -c %s -o %s",
        scratch_file(arena, "fill.c", "void fill(volatile int *p, int n) { while (n--) *p = n; }"),
        object);
    Cyclebound *handle = open_or_fail(arena, (CycleboundOptions){ object, .target = "ibex" });
    const CycleboundEstimate *functions = NULL;
    size_t count = 0;
    assert_int_equal(cyclebound_estimate(handle, &functions, &count), CYCLEBOUND_OK);
    assert_int_equal(count, 1);
    assert_contains(functions->high.formula, "*n");
    assert_int_equal(cyclebound_analyze(handle, "fill", &(CycleboundBound){ 0 }),
                     CYCLEBOUND_BAD_INPUT);
}

static void *bound_of_bubble(void *wcet)
{
    Cyclebound *handle = NULL;
    CycleboundBound bound;
    cyclebound_open(&(CycleboundOptions){ BUBBLE, .target = "ibex" }, &handle);
    cyclebound_analyze(handle, "task", &bound);
    cyclebound_close(handle);
    *(uint64_t *)wcet = bound.wcet;
    return NULL;
}

static void handles_work_in_several_threads(void **state G_GNUC_UNUSED)
{
    uint64_t wcets[4] = { 0 };
    GThread *threads[G_N_ELEMENTS(wcets)];
    for (size_t i = 0; i < G_N_ELEMENTS(wcets); i++)
        threads[i] = g_thread_new(NULL, bound_of_bubble, &wcets[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(wcets); i++) {
        g_thread_join(threads[i]);
        assert_int_equal(wcets[i], 11938);
    }
}

static const char *output_of(ToolRun run)
{
    if (run.status != 0)
        fail_msg("exit status %d: %s", run.status, run.err);
    return run.out;
}

static void the_example_builds_against_the_installed_library(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *prefix = g_canonicalize_filename(scratch_path(arena, "my prefix"), NULL);
    output_of(run_command(arena, "make -s BUILD=" BUILD_DIR " install 'PREFIX=%s'", prefix));
    const char *flags = output_of(run_command(
        arena, "env 'PKG_CONFIG_PATH=%s/lib/pkgconfig' pkg-config --cflags --libs cyclebound",
        prefix));
    /* Those of `make sanitize`, without which the library would not load. */
    const char *build_flags = g_getenv("CFLAGS");
    output_of(run_command(arena,
                          "cc %s -std=c99 -Wall -Wextra -pedantic -Werror integration/example.c "
                          "-o '%s/example' '-Wl,-rpath,%s/lib' %s",
                          build_flags ? build_flags : "", prefix, prefix, flags));
    output_of(run_command(arena, "clang -x c++ -fsyntax-only '%s/include/cyclebound.h'", prefix));
    assert_contains(output_of(run_command(arena, "'%s/example' " BUBBLE " ibex task", prefix)),
                    "proven 478..11938, seen ");
    const ToolRun unbounded = run_command(arena, "'%s/example' " LISTWALK " ibex task", prefix);
    assert_int_equal(unbounded.status, CYCLEBOUND_NO_BOUND);
    assert_string_equal(unbounded.err, "");

    g_auto(GStrv) exported = g_strsplit(
        output_of(run_command(arena, "nm -Dj --defined-only '%s/lib/libcyclebound.so'", prefix)),
        "\n", -1);
    for (char **name = exported; **name; name++)
        if (!g_str_has_prefix(*name, "cyclebound_"))
            fail_msg("the library exports %s", *name);
    output_of(run_command(arena, "rm -r '%s'", prefix));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_figures_are_those_of_the_program),
        cmocka_unit_test(errors_are_values),
        cmocka_unit_test(an_object_has_estimates_but_no_bounds),
        cmocka_unit_test(handles_work_in_several_threads),
        cmocka_unit_test(the_example_builds_against_the_installed_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
