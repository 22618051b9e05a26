/* The analyze command, from its arguments to its report. */
#include "base/file.h"
#include "support/profiles.h"
#include "support/test.h"

#define ELF "tests/reference/elf/"
#define FIR ELF "fir.rv32im-O2.elf"
#define LISTWALK ELF "listwalk.rv32im-O2.elf"
#define TASK " --target ibex --entry task"

static const char control[] = "volatile int sink;\n"
                              "int gain;\n"
                              "__attribute__((noipa)) void fill(int count)\n"
                              "{\n"
                              "    volatile char scratch[40];\n"
                              "    for (int i = 0; i < count; i++)\n" /* line 6 */
                              "        scratch[i] = 0;\n"
                              "}\n"
                              "__attribute__((noipa)) void walk(int depth)\n"
                              "{\n"
                              "    if (depth > 0)\n"
                              "        walk(depth - 1);\n"
                              "    sink = depth;\n"
                              "}\n"
                              "void task(void)\n"
                              "{\n"
                              "    if (gain == 77)\n"
                              "        for (;;) sink = 1;\n" /* line 18 */
                              "    fill(10);\n"
                              "    if (gain)\n"
                              "        fill(40);\n"
                              "    walk(2);\n"
                              "    sink = 0;\n"
                              "}\n"
                              "void (*hook)(void);\n"
                              "__attribute__((noipa)) void poll(void)\n"
                              "{\n"
                              "    while (sink) {}\n" /* line 28 */
                              "}\n"
                              "void waits(void)\n"
                              "{\n"
                              "    poll();\n" /* line 32 */
                              "    hook();\n"
                              "    sink = 0;\n"
                              "}\n"
                              "void endless(void) { for (;;) sink++; }\n";

static const char *control_elf(Arena *arena)
{
    return snippet_build(arena, (Snippet){ .name = "control.c", .source = control });
}

static void json_explains_the_worst_case(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(arena, 0, "analyze %s" TASK " --clock 2MHz", control_elf(arena));
    json_t *entry = json_at(report, "entries.0");
    int64_t wcet = json_integer_at(entry, "wcet");
    assert_int_equal(json_integer_at(report, "format"), 1);
    assert_string_equal(json_string_at(report, "target"), "ibex");
    assert_string_equal(json_string_at(entry, "evidence"), "exact");
    assert_in_range(json_integer_at(entry, "bcet"), 1, wcet - 1);
    assert_int_equal((int64_t)(json_real_value(json_at(entry, "wcet_seconds")) * 2e6 + 0.25), wcet);

    assert_int_equal(column_sum(json_at(entry, "functions"), "self_cycles"), wcet);
    assert_int_equal(function_value(entry, "task", "total_cycles"), wcet);
    assert_int_equal(function_value(entry, "fill", "calls"), 2);

    assert_int_equal(json_array_size(json_at(entry, "loops")), 1);
    assert_int_equal(json_integer_at(entry, "loops.0.line"), 6);
    assert_int_equal(json_integer_at(entry, "loops.0.min"), 9);
    assert_int_equal(json_integer_at(entry, "loops.0.max"), 39);
    assert_int_equal(json_integer_at(entry, "loops.0.total"), 48);
    assert_in_range(json_integer_at(entry, "loops.0.cycles"), 50 * 4,
                    function_value(entry, "fill", "self_cycles"));

    assert_int_equal(json_integer_at(entry, "recursions.0.depth"), 3);
    assert_int_equal(json_integer_at(entry, "stack"), 16 + 48);
    assert_int_equal(column_sum(json_at(entry, "deepest_path"), "frame_bytes"), 16 + 48);
    assert_in_range(json_integer_at(entry, "left_out.0.line"), 17, 18);
    assert_true(json_array_size(json_at(entry, "assumptions")) > 0);
}

static void text_gives_the_same_bounds_with_times(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    ToolRun run = run_tool(arena, "analyze " FIR TASK " --clock 50MHz");
    assert_int_equal(run.status, 0);
    assert_string_equal(run.err, "");
    assert_true(g_str_has_prefix(run.out, "task on ibex at 50 MHz\n"
                                          "  WCET   12,399 cycles  248.0 us\n"
                                          "  BCET   12,399 cycles  247.9 us\n"));
    assert_contains(run.out, "\n  fir.c:25 ");
    assert_contains(run.out, "\nAssumptions\n  - ");
    assert_contains(run.out, "\nEvidence for the timing: exact\n");

    run = run_tool(arena, "analyze " FIR TASK " -e task_checksum");
    assert_contains(run.out, "\n  task           12,399  12,399 ");
    assert_contains(run.out, "- Code holds what the ELF says.\n");
    assert_contains(run.out, " (For task.)\n");
}

static void text_stays_short_with_many_loops(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) source = g_string_new("volatile int sink;\nvoid task(void)\n{\n");
    for (int i = 0; i < 100; i++)
        g_string_append_printf(source, "    for (int i = 0; i < %d; i++) sink = i;\n", 30 + i);
    g_string_append(source, "}\n");
    const char *elf = snippet_build(arena, (Snippet){ .name = "many.c", .source = source->str });
    const char *text = run_tool(arena, "analyze %s" TASK, elf).out;
    assert_contains(text, "many.c:103 ");
    assert_contains(text, "... and 90 more");
    assert_null(strstr(text, "many.c:4 "));
    assert_contains(run_tool(arena, "analyze %s" TASK " --all", elf).out, "many.c:4 ");
}

static void no_bound_lists_every_missing_fact(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *command = arena_printf(arena, "analyze %s" TASK " -e waits", control_elf(arena));
    ToolRun run = run_tool(arena, "%s", command);
    assert_int_equal(run.status, 3);
    assert_contains(run.out, "\n  WCET ");
    assert_contains(run.out, "waits on ibex: no bound, with 2 facts missing");
    assert_contains(run.out, "control.c:28: the loop at poll");
    assert_contains(run.out, "  Source     while (sink) {}\n");
    assert_contains(run.out, "control.c:32) > poll\n");
    assert_contains(run.out, "control.c:33: the call at waits+");
    assert_contains(run.err, "error: no bound for waits, with 2 facts missing");

    json_t *entry = json_at(run_tool_json(arena, 3, "%s", command), "entries.1");
    json_t *loop = row_where(json_at(entry, "missing"), "kind", "loop");
    assert_true(json_is_null(json_at(entry, "wcet")));
    assert_int_equal(json_integer_at(loop, "call_path.1.line"), 32);
    assert_contains(run.out, json_string_at(loop, "annotation"));

    run = run_tool(arena, "analyze %s -t ibex -e endless", control_elf(arena));
    assert_int_equal(run.status, 3);
    assert_contains(run.out, "endless never returns");
    assert_contains(run.err, "choose an entry that returns");
}

static void a_copy_that_may_overrun_the_stack_is_named(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *source =
        "char from[64], length;\n"
        "__attribute__((noinline)) void copy(volatile char *to, int n)\n"
        "{ for (int i = 0; i < n; i++) to[i] = from[i]; }\n"
        "int task(void) { char local[4]; copy(local, length & 31); return *local; }\n"
        "int main(void) { return task(); }\n";
    const char *elf =
        snippet_build(arena, (Snippet){ .name = "overrun.c", .source = source, .flags = "-O1" });
    const ToolRun run = run_tool(arena, "analyze %s" TASK " --format json", elf);
    assert_int_equal(run.status, 3);
    assert_contains(run.out, "the loop that stores at copy+");
    assert_contains(run.out, "(called from task+");
}

static void a_case_may_begin_with_a_flush_spelt_as_a_word(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *source = ".globl task\n.type task, @function\n"
                         "task: andi a0, a0, 4; la a1, table; add a1, a1, a0; lw a1, 0(a1); jr a1\n"
                         "flushes: .word 0x500f\n"
                         "plain: ret\n"
                         ".section .rodata\n.p2align 2\ntable: .word flushes, plain\n";
    const char *elf = snippet_build(arena, (Snippet){ .name = "flush.S", .source = source });
    json_t *report = run_tool_json(arena, 0, "analyze %s -t vexriscv -e task", elf);
    assert_true(json_integer_at(report, "entries.0.wcet") > 128);
}

static void the_suggested_annotation_gives_a_bound(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = run_tool_json(arena, 3, "analyze " LISTWALK TASK);
    g_autoptr(GString) text =
        g_string_new(json_string_at(report, "entries.0.missing.0.annotation"));
    assert_int_equal(g_string_replace(text, "?", "24", 0), 1);
    const char *path = scratch_file(arena, "list.ffx", text->str);
    json_t *entry =
        json_at(run_tool_json(arena, 0, "analyze " LISTWALK TASK " -a %s", path), "entries.0");
    assert_int_equal(json_integer_at(entry, "loops.0.max"), 24);
    assert_string_equal(json_string_at(entry, "loops.0.origin"), "annotation");
    assert_contains(json_string_at(entry, "loops.0.annotation"), "list.ffx:1");
    assert_string_equal(json_string_at(entry, "annotations.0.verdict"), "needed");
}

static void all_handlers_are_timed_with_their_exceptions(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Snippet snippet = {
        .name = "handlers.c",
        .source = "volatile int n;\nvoid tick(void) { n++; }\nvoid uart(void) { n = 0; }\n"
                  "void plain(void) { n--; }\n"
                  "__attribute__((section(\".vectors\"), used))\n"
                  "void (*const table[])(void) = { [13] = tick, uart, uart };\n",
        .toolchain = ARM_GCC,
        .flags = "-mcpu=cortex-m0",
    };
    json_t *entries =
        json_at(run_tool_json(arena, 0, "analyze %s -t cortex-m0 -e all-handlers -e plain -e tick",
                              snippet_build(arena, snippet)),
                "entries");
    assert_int_equal(json_array_size(entries), 3);
    assert_string_equal(json_string_at(entries, "0.exception"), "SysTick");
    assert_string_equal(json_string_at(entries, "1.name"), "uart");
    assert_true(json_is_null(json_at(entries, "2.exception")));
    assert_true(json_integer_at(entries, "0.wcet") >= json_integer_at(entries, "2.wcet") + 16);
}

static void graphviz_draws_the_worst_path(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(arena, (Snippet){ .name = "a\"<b>&.c", .source = control });
    const char *path = scratch_path(arena, "task.dot");
    assert_int_equal(
        run_tool(arena, "analyze '%s'" TASK " -e waits --format dot -o %s", elf, path).status, 3);
    ToolRun drawn = run_command(arena, "dot -Tsvg %s", path);
    assert_int_equal(drawn.status, 0);
    assert_string_equal(drawn.err, "");
    assert_contains(drawn.out, "a&quot;&lt;b&gt;&amp;.c:7");
    assert_contains(drawn.out, ">50 runs, ");
    assert_contains(drawn.out, "fill=\"#c62828\"> 48</text>");
    assert_contains(drawn.out, "waits on ibex: no bound");
}

static void the_linear_program_and_the_stack_pointer_are_taken(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *path = scratch_path(arena, "task.lp");
    assert_int_equal(
        run_tool(arena, "analyze " FIR TASK " --sp 0x20001000 --dump-lp %s", path).status, 0);
    size_t size = 0;
    assert_contains(file_read(arena, path, 1 << 20, &size, diag_new(arena)), "Maximize");
}

static void assert_refused(Arena *arena, const char *arguments, const char *cause,
                           const char *remedy)
{
    ToolRun run = run_tool(arena, "analyze %s", arguments);
    assert_contains(run.err, cause);
    assert_contains(strstr(run.err, "\n  "), remedy);
    assert_null(strstr(strstr(run.err, "error: ") + 1, "error: "));
    assert_int_equal(run.status, 2);
    assert_string_equal(run.out, "");
}

/* A file made by a shell command, in which $0 is its path. */
static const char *made_by(Arena *arena, const char *command)
{
    const char *path = scratch_path(arena, "input");
    assert_int_equal(run_command(arena, "sh -c '%s' %s", command, path).status, 0);
    return arena_printf(arena, "%s" TASK, path);
}

static void a_bad_program_gets_one_message(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
#define COMPILE "echo \"void _start(void) {}\" | riscv64-unknown-elf-gcc -x c - -nostdlib -o $0"
    assert_refused(arena, "missing.elf" TASK, "missing.elf: error: cannot read", "check the path");
    assert_refused(arena, "Makefile" TASK, "not an ELF", "");
    assert_refused(arena,
                   made_by(arena, "echo \"void _start(void) {}\" | clang --target=x86_64-linux "
                                  "-fuse-ld=lld -static -nostdlib -x c - -o $0"),
                   "x86", "");
    assert_refused(arena, made_by(arena, COMPILE), "64-bit", "");
    assert_refused(arena, made_by(arena, COMPILE " -c -march=rv32im -mabi=ilp32"), "object file",
                   "ink");
    assert_refused(arena, made_by(arena, "head -c 3000 " FIR " >$0"), "truncated", "");
    assert_refused(arena, ELF "fir.m3-O2.elf" TASK, "Arm", "target");
    assert_refused(arena, ELF "fir.rv32imc-Os.elf -t vexriscv -e task", "lacks", "");
}

static void a_bad_option_gets_one_message(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    assert_refused(arena, FIR " -t ibex", "no entry is named", "--entry");
    assert_refused(arena, FIR " -t ibex -e tsak", "'tsak'", "did you mean 'task'");
    assert_refused(arena, FIR " -t ibex -e fir_delay", "fir_delay", "");
    assert_refused(arena, FIR " -t ibex -e all-handlers", "no Cortex-M vector table", "--entry");
    assert_refused(arena, FIR " -t ibx -e task", "'ibx'", "ibex");
    assert_refused(arena, FIR TASK " --clock fast", "fast", "MHz");
    assert_refused(arena, FIR TASK " --sp 0x20000004", "not a multiple of 16", "sp");
    assert_refused(arena, FIR TASK " -e main --dump-lp /dev/null", "only one entry",
                   "once for each");

    const char *xml = scratch_file(arena, "bad.xml", "<flowfacts>\n<loop>\n</flowfacts>\n");
    assert_refused(arena, arena_printf(arena, FIR TASK " -a %s", xml), "bad.xml:3: error: ", "");
    assert_refused(arena, arena_printf(arena, FIR " -e task -t %s", xml), "bad.xml:3: error: ", "");
}

static void two_statics_of_one_name_are_told_apart(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Snippet snippet = {
        .name = "left.c",
        .source = "__attribute__((used)) static int step(int x) { return x; }\n",
        .second_name = "right.c",
        .second_source = "__attribute__((used)) static int step(int x) { return x * x + 1; }\n",
    };
    const char *elf = snippet_build(arena, snippet);
    assert_refused(arena, arena_printf(arena, "%s -t ibex -e step", elf), "'step'", "right.c:step");
    json_t *report =
        run_tool_json(arena, 0, "analyze %s -t ibex -e left.c:step -e right.c:step", elf);
    assert_string_equal(json_string_at(report, "entries.1.name"), "right.c:step");
    assert_true(json_integer_at(report, "entries.1.wcet") >
                json_integer_at(report, "entries.0.wcet"));
}

static void a_stripped_program_works_by_address(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *full = json_at(run_tool_json(arena, 0, "analyze " FIR TASK), "entries.0");
    const char *path = scratch_path(arena, "stripped.elf");
    assert_int_equal(run_command(arena, "riscv64-unknown-elf-strip -o %s " FIR, path).status, 0);
    const char *command =
        arena_printf(arena, "analyze %s -t ibex -e %s", path, json_string_at(full, "address"));
    json_t *stripped = json_at(run_tool_json(arena, 0, "%s", command), "entries.0");
    assert_int_equal(json_integer_at(stripped, "wcet"), json_integer_at(full, "wcet"));
    assert_true(json_is_null(json_at(stripped, "loops.0.file")));
    assert_contains(run_tool(arena, "%s", command).out, json_string_at(full, "loops.0.address"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_explains_the_worst_case),
        cmocka_unit_test(text_gives_the_same_bounds_with_times),
        cmocka_unit_test(text_stays_short_with_many_loops),
        cmocka_unit_test(no_bound_lists_every_missing_fact),
        cmocka_unit_test(a_copy_that_may_overrun_the_stack_is_named),
        cmocka_unit_test(a_case_may_begin_with_a_flush_spelt_as_a_word),
        cmocka_unit_test(the_suggested_annotation_gives_a_bound),
        cmocka_unit_test(all_handlers_are_timed_with_their_exceptions),
        cmocka_unit_test(graphviz_draws_the_worst_path),
        cmocka_unit_test(the_linear_program_and_the_stack_pointer_are_taken),
        cmocka_unit_test(a_bad_program_gets_one_message),
        cmocka_unit_test(a_bad_option_gets_one_message),
        cmocka_unit_test(two_statics_of_one_name_are_told_apart),
        cmocka_unit_test(a_stripped_program_works_by_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
