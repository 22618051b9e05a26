/* The number of threads changes nothing that a command prints. */
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static const char source[] =
    "#define F __attribute__((noipa))\n"
    "volatile int sink; int table[64];\n"
    "F void sorts(void) { for (int i = 0; i < 24; i++) for (int k = 0; k < i; k++)\n"
    "    if (table[k] > table[i]) { int t = table[k]; table[k] = table[i]; table[i] = t; } }\n"
    "F void excludes(int a, int b) { if (a * 3 > b) sink /= 7; if (a * 3 < b - 1) sink /= 9; }\n"
    "F void polls(void) { while (sink) continue; }\n"
    "F void counts(void) { for (int i = 0; i < 9; i++) sink = i; }\n"
    "F void counts_too(void) { for (int i = 0; i < 50; i++) sink = i; }\n"
    "#ifdef __riscv\n__attribute__((interrupt))\n#endif\n"
    "F void handler(void) { table[sink & 63] = 1; }\n";

static ToolRun on_any_threads(Arena *arena, int status, const char *command)
{
    const ToolRun alone = run_tool(arena, "%s --jobs 1", command);
    const ToolRun shared = run_tool(arena, "%s --jobs 4", command);
    assert_string_equal(alone.out, shared.out);
    assert_string_equal(alone.err, shared.err);
    assert_int_equal(alone.status, status);
    assert_int_equal(shared.status, status);
    return shared;
}

static const char *build(Arena *arena, Toolchain toolchain)
{
    return snippet_build(arena,
                         (Snippet){ .name = "jobs.c", .toolchain = toolchain, .source = source });
}

static void entries_are_bounded_as_each_is_alone(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = { "sorts", "excludes", "counts" };
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, RV32_GCC);
    const char *command =
        arena_printf(arena, "analyze %s -t vexriscv -e sorts -e excludes -e counts", elf);
    json_t *together = run_tool_json(arena, 0, "%s --jobs 3", command);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        json_t *alone = run_tool_json(arena, 0, "analyze %s -t vexriscv -e %s", elf, names[i]);
        assert_true(json_equal(json_at(alone, "entries.0"),
                               json_array_get(json_at(together, "entries"), i)));
    }
    assert_contains(on_any_threads(arena, 3, arena_printf(arena, "%s -e polls", command)).err,
                    "no bound for polls");
    on_any_threads(arena, 0, arena_printf(arena, "estimate %s -t ibex --prove", elf));
}

static void errors_come_in_the_order_of_the_entries(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *facts = scratch_file(arena, "wrong.ffx",
                                     "<flowfacts>\n<loop source='jobs.c' line='7' maxcount='1'/>\n"
                                     "<loop source='jobs.c' line='8' maxcount='2'/></flowfacts>");
    const char *errors =
        on_any_threads(arena, 2,
                       arena_printf(arena, "analyze %s -t ibex -a %s -e counts_too -e counts",
                                    build(arena, RV32_GCC), facts))
            .err;
    assert_contains(errors, "wrong.ffx:3: error");
    assert_contains(strstr(errors, "wrong.ffx:3: error"), "wrong.ffx:2: error");
}

static void a_system_is_checked_alike(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *system =
        scratch_file(arena, "system.xml",
                     "<system version='1' elf='-' target='vexriscv'>"
                     "<interrupt entry='handler' priority='1' period='9000'/>"
                     "<task entry='counts' priority='1' period='90000'/>"
                     "<task entry='excludes' priority='2' period='90000'/>"
                     "<task entry='sorts' priority='3' period='900000'/></system>");
    const char *command =
        arena_printf(arena, "check %s --format json --elf %s", system, build(arena, RV32_GCC));
    assert_contains(on_any_threads(arena, 0, command).out, "useful lines");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_bounded_as_each_is_alone),
        cmocka_unit_test(errors_come_in_the_order_of_the_entries),
        cmocka_unit_test(a_system_is_checked_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
