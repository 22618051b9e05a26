/* The simulate command, as a user runs it. */
#include <signal.h>
#include <stdio.h>

#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define FIR "tests/reference/elf/fir.rv32im-O2.elf"

static const char *program(Arena *arena, const char *source)
{
    return snippet_build(arena, (Snippet){ "program.c", source, RV32_GCC, .flags = "-O1" });
}

static const char *assembly(Arena *arena, const char *code)
{
    const char *source = arena_printf(arena, ".globl _start\n_start:\n%s\n", code);
    return snippet_build(arena, (Snippet){ "program.S", source, RV32_GCC, .bare = true });
}

static void expect(ToolRun run, int status, const char *message)
{
    assert_contains(run.err, message);
    assert_int_equal(run.status, status);
}

static void the_report_has_calls_events_and_metrics(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(arena, 0, "simulate " FIR " -t ibex --measure task");
    assert_int_equal(json_integer_at(report, "exit_status"), 0);
    assert_int_equal(json_integer_at(report, "measured.0.calls.2.cycles"), 12399);
    assert_int_equal(json_integer_at(report, "measured.0.events.MULTIPLY_INSTRUCTIONS"), 3 * 768);
    const double cycles = (double)json_integer_at(report, "cycles");
    const double instructions = (double)json_integer_at(report, "instructions");
    assert_true(G_APPROX_VALUE(json_real_value(json_at(report, "metrics.cpi")),
                               cycles / instructions, 1e-4));

    const ToolRun text = run_tool(arena, "simulate " FIR " -t ibex -m task --clock 1MHz");
    assert_contains(text.out, "Exited with status 0");
    assert_contains(text.out, "12.40 ms");
    const ToolRun csv =
        run_tool(arena, "simulate " FIR " -t vexriscv --events 'basic, papi_l1_icm' --format csv");
    assert_true(g_regex_match_simple(
        "^event,run\nCYCLES,\\d+\nINSTRUCTIONS,26103\nICACHE_MISSES,\\d+\n$", csv.out, 0, 0));
}

static void a_run_is_exact_only_within_the_evidence(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *plain = assembly(arena, "li a7, 93; ecall");
    const char *calling = assembly(arena, "li a0, 1; li a7, 64; ecall; li a7, 93; ecall");
    json_t *report = run_tool_json(arena, 0, "simulate %s -t ibex", plain);
    assert_string_equal(json_string_at(report, "evidence"), "exact");
    report = run_tool_json(arena, 0, "simulate %s -t ibex", calling);
    assert_string_equal(json_string_at(report, "evidence"), "manual");
    assert_contains(json_string_at(report, "evidence_text"), "instruction at _start+0x8");
}

static void each_target_lists_its_own_events(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_contains(run_tool(arena, "simulate -t vexriscv --list-events").out, "PAPI_L1_DCM");
    assert_null(strstr(run_tool(arena, "simulate -t ibex --list-events").out, "DCACHE"));
    expect(run_tool(arena, "simulate " FIR " -t ibex --events DCACHE_MISSES"), 2, "has no event");
    expect(run_tool(arena, "simulate " FIR " -t ibex --events CYCELS"), 2, "'CYCLES'");
    expect(run_tool(arena, "simulate -t ibex"), 2, "one ELF");
}

static void energy_is_the_sum_of_the_events_costs(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(
        arena, 0, "simulate " FIR " -t ibex --set energy.CYCLES=2 --set energy.PAPI_LD_INS=10");
    assert_int_equal(json_number_value(json_at(report, "estimated_picojoules")),
                     2 * json_integer_at(report, "cycles") +
                         10 * json_integer_at(report, "events.LOAD_INSTRUCTIONS"));
    expect(run_tool(arena, "simulate " FIR " -t ibex --set energy.WATTS=1"), 2, "no event");
}

static void the_counter_header_uses_the_dwt_on_cortex_m(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Snippet snippet = {
        "dwt.c",
        "#include <cyclebound_pmu.h>\n"
        "__attribute__((noinline)) static void work(void) {\n"
        "    asm volatile(\".rept 300; adds r0, #1; .endr\" ::: \"r0\", \"cc\");\n"
        "}\n"
        "int main(void) {\n"
        "    const CycleboundEvent events[] = { CYCLEBOUND_CYCLES, CYCLEBOUND_CALLS };\n"
        "    CycleboundCounters set; uint32_t cycles;\n"
        "    if (cyclebound_pmu_start(&set, events, 2)) return 1;\n"
        "    if (!cyclebound_pmu_start(&set, events, 1)) return 2;\n"
        "    work();\n"
        "    cyclebound_pmu_stop(&set, &cycles);\n"
        "    return cycles;\n"
        "}\n",
        ARM_GCC, .flags = "-Iruntime -masm-syntax-unified"
    };
    json_t *report =
        run_tool_json(arena, 1, "simulate %s -t cortex-m3", snippet_build(arena, snippet));
    assert_in_range(json_integer_at(report, "exit_status"), 300, 360);
}

static void logs_have_a_line_for_each_instruction_and_access(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf =
        assembly(arena, "lui a0, 0x20000; sh a0, 6(a0); lw a0, 8(a0); li a7, 93; ecall");
    assert_true(g_str_has_prefix(run_tool(arena, "simulate %s -t ibex --retire-log -", elf).out,
                                 "00010080 0\n00010084 2\n00010088 2\n0001008c 1\n00010090 "));

    const char *din = scratch_path(arena, "trace.din");
    assert_int_equal(run_tool(arena, "simulate %s -t ibex --din %s", elf, din).status, 0);
    assert_string_equal(run_command(arena, "cat %s", din).out,
                        "i 10080 4\ni 10084 4\nw 20000006 2\ni 10088 4\nr 20000008 4\n"
                        "i 1008c 4\ni 10090 4\n");
    expect(run_tool(arena, "simulate " FIR " -t ibex --din /dev/full"), 2, "cannot write");
}

static void
recursion_and_tail_calls_are_measured_from_the_outermost_call(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = assembly(arena, "li sp, 0x20001000; li a0, 2; jal outer; li a0, 1; jal down\n"
                                      "li a7, 93; ecall\n"
                                      "outer: j down\n"
                                      "down: beqz a0, 1f; addi sp, sp, -16; sw ra, (sp)\n"
                                      "addi a0, a0, -1; jal outer; lw ra, (sp); addi sp, sp, 16\n"
                                      "1: ret\n"
                                      "unused: ret");
    json_t *report = run_tool_json(arena, 0, "simulate %s -t ibex -m down -m unused", elf);
    assert_int_equal(json_integer_at(report, "measured.0.call_count"), 2);
    assert_int_equal(json_integer_at(report, "measured.0.calls.0.instructions"), 2 * 9 + 2);
    assert_int_equal(json_integer_at(report, "measured.0.calls.1.instructions"), 9 + 2);
    expect(run_tool(arena, "simulate %s -t ibex -m unused", elf), 0, "unused was never called");
}

static void a_fault_gives_the_line_and_the_calls(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = program(arena, "int *volatile p = (int *)0x20000101;\n"
                                     "__attribute__((noinline)) int done(void) { return !p; }\n"
                                     "__attribute__((noinline)) int inner(void)\n"
                                     "{ return done() + *p; }\n"
                                     "int main(void) { return inner() + 1; }\n");
    const ToolRun run = run_tool(arena, "simulate %s -t picorv32", elf);
    expect(run, 1, "program.c:4: error: misaligned load from 0x20000101");
    assert_true(g_regex_match_simple("in inner\\+.*\n.*called from main\\+.*program.c:5.*\n"
                                     ".*called from _start",
                                     run.err, 0, 0));
    json_t *report = run_tool_json(arena, 1, "simulate %s -t picorv32", elf);
    assert_string_equal(json_string_at(report, "end"), "faulted");
    assert_true(json_is_null(json_at(report, "exit_status")));
}

static void every_bad_end_is_explained(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "li a0, 3; li a7, 93; ecall", "exited with status 3" },
        { "li a7, 5; ecall", "ecall 5 has no handler" },
        { "ebreak", "`ebreak` traps" },
        { ".word 0x60051513", "lacks `clz a0, a0`, which is in Zbb" },
        { "li t1, 0x5000; jr t1", "jump to 0x00005000, where there is no code" },
        { "1: j 1b", "jumps to itself" },
        { "wfi", "no interrupt can wake it" },
        { "1: addi a0, a0, 1; j 1b", "raise --max-cycles" },
        { "li a0, 0x5000; .insn i 0x73, 1, x0, a0, 0x305; ebreak", "handling an exception at" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(
            run_tool(arena, "simulate %s -t ibex --max-cycles 1e5", assembly(arena, cases[i][0])),
            1, cases[i][1]);
}

static void a_chip_has_only_its_own_memory(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *chip =
        scratch_file(arena, "chip.xml",
                     "<target version='1' name='chip'><core model='ibex' isa='rv32imc'/>"
                     "<region name='rom' kind='rom' start='0x10000' size='4K'/>"
                     "<region name='ram' kind='ram' start='0x20000000' size='16'/>"
                     "<region name='view' alias-of='ram' start='0x30000000' size='16'/></target>");
    const char *aliased =
        assembly(arena, "lui a1, 0x20000; li a0, 9; sw a0, 4(a1); lui a1, 0x30000\n"
                        "lw a0, 4(a1); li a7, 93; ecall");
    expect(run_tool(arena, "simulate %s -t %s", aliased, chip), 1, "status 9");
    expect(run_tool(arena, "simulate %s -t %s",
                    assembly(arena, "lui a1, 0x20000; lw a0, 12(a1); lw a0, 16(a1)"), chip),
           1, "load from 0x20000010, where there is no memory");
    expect(run_tool(arena, "simulate %s -t %s", assembly(arena, "auipc a1, 0; sw a0, (a1)"), chip),
           1, "store to 0x00010080");
    expect(run_tool(arena, "simulate " FIR " -t %s", chip), 2, "does not fit the memory");
}

static void ctrl_c_keeps_what_was_gathered(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    /* The line that it prints shows that the run has begun. */
    const char *elf = assembly(arena, "li a0, 1; la a1, 2f; li a2, 1; li a7, 64; ecall\n"
                                      "1: addi a0, a0, 1; j 1b\n 2: .byte 10");
    const char *tool = BUILD_DIR "/cyclebound";
    const char *arguments[] = { tool, "simulate", elf, "-t", "ibex", NULL };
    GPid child = 0;
    int out = -1;
    assert_true(g_spawn_async_with_pipes(NULL, (char **)arguments, NULL, G_SPAWN_STDERR_TO_DEV_NULL,
                                         NULL, NULL, &child, NULL, &out, NULL, NULL));
    FILE *stream = fdopen(out, "r");
    char line[200] = "";
    assert_non_null(fgets(line, sizeof line, stream));
    assert_int_equal(kill(child, SIGINT), 0);
    assert_non_null(fgets(line, sizeof line, stream));
    assert_int_equal(fclose(stream), 0);
    assert_contains(line, "Stopped after");
}

static void semihosting_prints_but_opens_no_file(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Snippet snippet = { "hello.c",
                              "#include <semihost.h>\n#include <stdio.h>\n#include <unistd.h>\n"
                              "int main(void) {\n"
                              "    printf(\"\\033[2J%d\\n\", sys_semihost_open(\"Makefile\", 0));\n"
                              "    _exit(42);\n"
                              "}\n",
                              RV32_GCC, .link_flags = "--oslib=semihost" };
    const char *elf = snippet_build(arena, snippet);
    const ToolRun run = run_tool(arena, "simulate %s -t ibex", elf);
    expect(run, 1, "may not open the host's file 'Makefile'");
    assert_true(g_str_has_prefix(run.out, "\\x1b[2J-1\nExited with status 42"));
    assert_string_equal(
        json_string_at(run_tool_json(arena, 1, "simulate %s -t ibex", elf), "output"),
        "\033[2J-1\n");
}

static void an_unmodelled_device_is_reported_once(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = program(arena, "void task(void) {\n"
                                     "    volatile unsigned *uart = (void *)0x40001000;\n"
                                     "    while (!(uart[1] & 0x80)) ;\n"
                                     "    uart[0] = 'A';\n"
                                     "}\n");
    const ToolRun run = run_tool(arena, "simulate %s -t ibex --max-cycles 9000", elf);
    expect(run, 1, "program.c:3: warning: no device is modelled at 0x40001004");
    assert_null(strstr(strstr(run.err, "no device") + 1, "no device"));

    const char *stimulus = scratch_file(arena, "uart.xml",
                                        "\xef\xbb\xbf<stimulus version='1'>\r\n"
                                        "<register address='0x40001004' value=' 0X80 '/>\r\n"
                                        "<register address='0x40001000' console='true'/>\r\n"
                                        "</stimulus>");
    const ToolRun served = run_tool(arena, "simulate %s -t ibex --stimulus %s", elf, stimulus);
    assert_string_equal(served.err, "");
    assert_true(g_str_has_prefix(served.out, "A\nExited"));
}

static void a_bad_stimulus_is_refused_with_its_line(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "<register/>", "address" },
        { "<register address='2'/>", "not a multiple of 4" },
        { "<register address='4' value='0x1ffffffff'/>", "value cannot be" },
        { "<register address='4'/><register address='0x4'/>", "described twice" },
        { "<register address='4'><samples>1 x</samples></register>", "a sample cannot be 'x'" },
        { "<register address='4'><samples/></register>", "no samples" },
        { "<interrupt line='32' at='1'/>", "no interrupt line 32" },
        { "<interrupt line='1' at='1' count='2'/>", "no period" },
        { "<interrupt line='1' at='1' register='sr' bits='1'/>", "no register 'sr'" },
        { "<interrupt line='1' at='1' bits='1'/>", "half described" },
        { "<timer divider='0'/>", "divider cannot be" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *text =
            arena_printf(arena, "<stimulus version='1'>\n%s</stimulus>", cases[i][0]);
        const ToolRun run = run_tool(arena, "simulate " FIR " -t ibex --stimulus %s",
                                     scratch_file(arena, "bad.xml", text));
        expect(run, 2, cases[i][1]);
        assert_contains(run.err, "bad.xml:2: error");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_has_calls_events_and_metrics),
        cmocka_unit_test(a_run_is_exact_only_within_the_evidence),
        cmocka_unit_test(each_target_lists_its_own_events),
        cmocka_unit_test(energy_is_the_sum_of_the_events_costs),
        cmocka_unit_test(the_counter_header_uses_the_dwt_on_cortex_m),
        cmocka_unit_test(logs_have_a_line_for_each_instruction_and_access),
        cmocka_unit_test(recursion_and_tail_calls_are_measured_from_the_outermost_call),
        cmocka_unit_test(a_fault_gives_the_line_and_the_calls),
        cmocka_unit_test(every_bad_end_is_explained),
        cmocka_unit_test(a_chip_has_only_its_own_memory),
        cmocka_unit_test(ctrl_c_keeps_what_was_gathered),
        cmocka_unit_test(semihosting_prints_but_opens_no_file),
        cmocka_unit_test(an_unmodelled_device_is_reported_once),
        cmocka_unit_test(a_bad_stimulus_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
