/* Tasks under a preemptive kernel, against runs of that kernel. */
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define CALLS "<suspends in='take' for='0'/><suspends in='give' for='0'/>"
#define MUTEX "<uses resource='mutex' from='take' to='give'/>"

static const char system_text[] =
    "<system version='1' elf='-' target='cortex-m3'><interrupts priority-bits='4'/>"
    "<scheduler locking='inheritance' switch='130' masked='40' priority='5' "
    "nesting-counter='depth'/>"
    "<interrupt entry='urgent' line='0' priority='2' period='1500'/>"
    "<interrupt entry='releases_high' line='1' priority='6' period='8000'/>"
    "<interrupt entry='releases_low' line='2' priority='6' period='40000'/>"
    "<task entry='high' waits-in='wait' priority='1' released-by='releases_high'>" MUTEX CALLS
    "</task>"
    "<task entry='low' waits-in='wait' priority='2' released-by='releases_low'>" MUTEX CALLS
    "<suspends in='OSSchedUnlock' for='0'/></task></system>";

/* With each `from` in the system file replaced by `to`. */
static const char *command(Arena *arena, const char *from, const char *to)
{
    const char *elf = snippet_build(
        arena, (Snippet){ .name = "kernel.c",
                          .toolchain = ARM_GCC,
                          .source = file_contents(arena, "tests/sched/programs/kernel.c") });
    g_autoptr(GString) text = g_string_new(system_text);
    assert_int_not_equal(g_string_replace(text, from, to, 0), 0);
    return arena_printf(arena, "check %s --elf %s", scratch_file(arena, "kernel.xml", text->str),
                        elf);
}

static void runs_come_near_the_bounds(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(arena, 0, "%s --simulate 200", command(arena, "<", "<"));
    for (int i = 3; i < 5; i++) {
        const int64_t bound = json_integer_at(report, arena_printf(arena, "tasks.%d.response", i));
        assert_in_range(json_integer_at(report, arena_printf(arena, "simulation.%d.max", i)),
                        bound * 7 / 10, bound);
    }
    /* Neither the kernel nor BASEPRI keeps the first waiting. */
    assert_in_range(json_integer_at(report, "responses.0.blocking"), 1, 70);
    assert_true(json_integer_at(report, "responses.1.blocking") > 50 * 4);
    /* Each request of the last line starts the kernel, though for a task that has to wait. */
    assert_in_range(json_integer_at(report, "responses.3.preemption"), 130, 200);
    /* It ends with give(), which returns by a tail call. */
    assert_in_range(json_integer_at(report, "sections.1.cycles"), 400 * 4, 400 * 6);
    /* The inner unlock does not end the stretch, and the outer one does. */
    assert_string_equal(json_string_at(report, "sections.2.resource"), "the scheduler");
    assert_in_range(json_integer_at(report, "sections.2.cycles"), 60 * 4, 60 * 12);
}

static void the_runs_show_what_the_file_leaves_out(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const changes[][3] = {
        { MUTEX, "", "a job of high took" },
        { "priority='2' period", "priority='3' period",
          "gives urgent the priority 2, and the system file 3" },
        { "priority-bits='4'", "priority-bits='4' priority-group='5'",
          "sets the priority group 0" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        const ToolRun run =
            run_tool(arena, "%s --simulate 60", command(arena, changes[i][0], changes[i][1]));
        assert_contains(run.err, changes[i][2]);
        assert_int_equal(run.status, 1);
    }
}

static void the_certificate_proves_each_stretch(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_path(arena, "kernel.cert");
    json_t *report = run_tool_json(arena, 0, "%s --certificate %s", command(arena, "<", "<"), path);
    const ToolRun run = run_tool(arena, "verify %s %s", path, json_string_at(report, "elf"));
    assert_int_equal(run.status, 0);
    assert_contains(run.out, "low, with BASEPRI 0x50: no path");
    assert_contains(run.out, "low, with mutex held: no path");
    assert_contains(run.out, "low, with the scheduler locked: no path");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_come_near_the_bounds),
        cmocka_unit_test(the_runs_show_what_the_file_leaves_out),
        cmocka_unit_test(the_certificate_proves_each_stretch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
