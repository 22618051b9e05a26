#include "support/validating.h"

static const char *build(Arena *arena, const char *source)
{
    return snippet_build(arena, (Snippet){ .name = "subject.c", .source = source });
}

static void bounds_stand_beside_the_rtl_cycles(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    static const char arguments[] =
        "validate " REFERENCE_ELF "bigcode.rv32im-O2.elf --target vexriscv --entry task";
    static const char *const modes[] = { "", "--no-claims" };
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        json_t *entry = json_at(run_tool_json(arena, 0, "%s %s", arguments, modes[i]), "entries.0");
        assert_int_equal(json_integer_at(entry, "observed.runs"), 3);
        assert_int_equal(json_integer_at(entry, "observed.min"), 39271);
        assert_int_equal(json_integer_at(entry, "observed.max"), 39448);
        assert_int_equal((int)(json_number_value(json_at(entry, "observed.mean")) + 0.5), 39330);
        assert_true(json_integer_at(entry, "bcet") <= 39271);
        assert_true(json_integer_at(entry, "wcet") >= 39448);
        assert_int_equal(json_integer_at(entry, "checks.cache-class") > 0, i == 0);
    }
    ToolRun run = run_tool(arena, "%s --clock 100MHz", arguments);
    assert_contains(run.out, "39,448  394.5 us");
    assert_contains(run.out, "Every run is within the bounds");
}

static void other_start_states_change_the_time(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    static const char arguments[] = "validate " REFERENCE_ELF "fir.rv32im-O2.elf --target vexriscv "
                                    "--entry task --cold --warm --random-starts 4";
    json_t *report = run_tool_json(arena, 0, arguments);
    json_t *starts = json_at(report, "entries.0.starts");
    assert_int_equal(json_integer_at(report, "entries.0.observed.runs"), 3 * (1 + 1 + 1 + 4));
    assert_true(json_integer_at(starts, "cold.min") > json_integer_at(starts, "warm.max"));
    assert_true(json_integer_at(starts, "random.min") < json_integer_at(starts, "random.max"));
    assert_true(json_equal(report, run_tool_json(arena, 0, arguments)));
}

static const char annotated[] =
    "volatile unsigned sink; unsigned length = 1, mode, level;\n"
    "void quick(void) {} void slow(void) { sink = 1; sink = 2; } void (*action)(void) = quick;\n"
    "__attribute__((noipa)) void loops(void)\n"
    "{ for (unsigned i = 0; i < length; i++)\n"
    "    sink = i; }\n"
    "__attribute__((noipa)) void calls(void)\n"
    "{ action(); sink = 0; }\n"
    "__attribute__((noipa)) void takes(unsigned n) { while (n--) sink = n; }\n"
    "__attribute__((noipa)) void guards(void) { if (mode)\n"
    "    sink = 7;\n"
    "} __attribute__((noipa)) void walks(unsigned n) { if (n) walks(n - 1); sink = n; }\n"
    "int main(void) { for (int i = 0; i < 2; i++) {\n"
    "  loops(); calls(); takes(length); guards(); walks(length);\n"
    "  length = 9; action = slow; mode = 1; } return 0; }\n";

/* Each annotation is true of the first call and false of the second. */
static void a_wrong_annotation_is_named(void **state)
{
    (void)state;
    static const struct {
        const char *entry, *annotation, *text;
    } cases[] = {
        { "loops", "<loop source='subject.c' line='4' maxcount='5'/>", "its maximum is" },
        { "loops", "<cb:memory of='length' min='0' max='5'/>", "held 0x9, outside 0x0..0x5" },
        { "loops", "<cb:memory of='length' is='constant'/>", "not the ELF file's 0x1" },
        { "calls", "<multicall source='subject.c' line='7'><target label='quick'/></multicall>",
          "went to slow, which is not among the stated targets" },
        { "takes", "<cb:value function='takes' of='n' min='0' max='4'/>", "0x9, outside 0x0..0x4" },
        { "guards", "<cb:infeasible source='subject.c' line='10'/>", "stated never to run" },
        { "loops", "<loop source='subject.c' line='4' cb:wait='12'/>", "still waiting after 12" },
        { "walks", "<cb:recursion function='walks' depth='4'/>", "more than 4 times at once" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        const char *arguments = arena_printf(
            arena, "validate %s --target ibex --entry %s --annotations %s", build(arena, annotated),
            cases[i].entry, subject_facts(arena, cases[i].annotation));
        run_tool_json(arena, 0, "%s --max-calls 1", arguments);
        json_t *violation =
            json_at(run_tool_json(arena, 1, "%s", arguments), "entries.0.violations.0");
        assert_string_equal(json_string_at(violation, "culprit"), "annotation");
        assert_contains(json_string_at(violation, "text"), cases[i].text);
        assert_int_equal(json_integer_at(violation, "annotation_line"), 2);
        assert_int_equal(json_integer_at(violation, "call"), 2);
        assert_contains(json_string_at(violation, "file"), "subject.c");
        assert_contains(run_tool(arena, "%s", arguments).err, "facts.ffx:2");
    }
}

static void a_wrong_stated_cost_is_named(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, "volatile int sink, n = 20;\n"
                                   "__attribute__((noipa)) void wait(void) { while (n) n--; }\n"
                                   "void task(void) { wait(); sink = 1; }\n");
    for (int status = 0; status < 2; status++) {
        const char *cost =
            arena_printf(arena, "<cb:cost function='wait' min='5' max='%d'/>", status ? 50 : 5000);
        ToolRun run = run_tool(arena, "validate %s --target ibex --entry task --annotations %s",
                               elf, subject_facts(arena, cost));
        assert_int_equal(run.status, status);
        assert_contains(status ? run.err : run.out, status ? "not 5 to 50" : "Every run");
    }
}

static void a_broken_assumption_is_named(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(
        arena, "unsigned *target; volatile unsigned sink;\n"
               "__attribute__((noipa)) void spoil(void) { __asm__ volatile(\"\" ::: \"s0\");\n"
               "  __asm__ volatile(\"sw %0, 0(%1)\" :: \"r\"(50), \"r\"(target) : \"memory\"); }\n"
               "__attribute__((noipa)) void task(void) { register unsigned n __asm__(\"s0\") = 4;\n"
               "  __asm__ volatile(\"\" : \"+r\"(n)); spoil(); while (n--) sink = n; }\n"
               "int main(void) { char *sp; __asm__ volatile(\"mv %0, sp\" : \"=r\"(sp));\n"
               "  target = (unsigned *)(sp - 20); task(); return 0; }\n");
    json_t *report = run_tool_json(arena, 1, "validate %s --target ibex --entry task", elf);
    assert_string_equal(json_string_at(report, "entries.0.violations.0.culprit"), "assumption");
    assert_contains(json_string_at(report, "entries.0.violations.0.text"), "saved register");
    assert_int_equal(json_integer_at(report, "entries.0.outside"), 1);
}

static void calls_that_no_bound_speaks_of_are_not_counted(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf =
        build(arena, "extern volatile unsigned tohost; unsigned bad; volatile unsigned sink;\n"
                     "__attribute__((noipa)) void task(void) { if (bad) for (;;) tohost = 1; }\n"
                     "void unused(void) { sink = 1; }\n"
                     "int main(void) { task(); bad = 1; task(); }\n");
    json_t *report = run_tool_json(arena, 0, "validate %s --target ibex --entry task", elf);
    assert_int_equal(json_integer_at(report, "entries.0.observed.runs"), 1);
    assert_int_equal(json_integer_at(report, "entries.0.unfinished"), 1);
    ToolRun run = run_tool(arena, "validate %s --target ibex --entry unused", elf);
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "unused was never called");
}

/* Its passes take one or two off the counter, so the unrolled graph forks after each call. */
static void a_fork_in_the_unrolled_graph_is_no_fault(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Snippet threaded = {
        .name = "subject.c",
        .source = SUBJECT_PRELUDE
        "ENTRY void task(unsigned code) { static void *const ops[] = { &&a, &&b, &&c, &&end };\n"
        "  int fuel = 12;\n"
        "next: if (!fuel--) return;\n"
        "  unsigned op = code & 3; code = code >> 2 | code << 30; goto *ops[op];\n"
        "a: work(1); goto next; b: work(3); goto next; c: fuel -= fuel > 0; work(9); goto next;\n"
        "end: return; }\n"
        "int main(void) { task(0); task(0xaaaaaaaa); task(0x12121212); return 0; }\n",
        .toolchain = RV32_CLANG,
        .flags = "-O1",
    };
    json_t *report = run_tool_json(arena, 0, "validate %s --target ibex --entry task",
                                   snippet_build(arena, threaded));
    assert_int_equal(json_integer_at(report, "entries.0.observed.runs"), 3);
}

static void runs_are_timed_even_with_no_bound(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(
        arena, 3, "validate " REFERENCE_ELF "listwalk.rv32im-O2.elf --target ibex --entry task");
    assert_true(json_is_null(json_at(report, "entries.0.wcet")));
    assert_true(json_integer_at(report, "entries.0.observed.runs") > 0);
    assert_int_equal(json_array_size(json_at(report, "entries.0.missing")), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_stand_beside_the_rtl_cycles),
        cmocka_unit_test(other_start_states_change_the_time),
        cmocka_unit_test(a_wrong_annotation_is_named),
        cmocka_unit_test(a_wrong_stated_cost_is_named),
        cmocka_unit_test(a_broken_assumption_is_named),
        cmocka_unit_test(calls_that_no_bound_speaks_of_are_not_counted),
        cmocka_unit_test(a_fork_in_the_unrolled_graph_is_no_fault),
        cmocka_unit_test(runs_are_timed_even_with_no_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
