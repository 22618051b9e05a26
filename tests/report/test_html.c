/* The pages of --format html, read as documents and used in a browser. */
#include <unistd.h>

#include "support/page.h"
#include "support/profiles.h"
#include "support/test.h"

#define ELF "tests/reference/elf/"
#define SOURCES " --source-dir benchmarks"
#define SECTION(title) "//section[h2='" title "']"
#define FIGURE(label) "//dt[.='" label "']/following-sibling::dd[1]"
#define LINE_CYCLES "//table[@class='code source']//td[@class='n heat']"
#define INSTRUCTION_CYCLES "//table[@class='code disassembly']//td[@class='n heat']"

static const char filter[] = "volatile int input, output;\n"
                             "__attribute__((noipa)) int scale(int value, int by)\n"
                             "{\n"
                             "    value += 3;\n"
                             "\treturn value / by;\n" /* line 5 */
                             "}\n"
                             "__attribute__((noipa)) void reset(void) { output = 0; }\n"
                             "void task(void)\n"
                             "{\n"
                             "    if (input == 1) {\n"
                             "        reset();\n"
                             "        return;\n"
                             "    }\n"
                             "    for (int i = 0; i < 12; i++)\n" /* line 14 */
                             "        output = scale(input + 77, input + 1);\n"
                             "}\n"
                             "void wait(void)\n"
                             "{\n"
                             "    while (input) {}\n" /* line 19 */
                             "}\n";

static const char *filter_elf(Arena *arena)
{
    return snippet_build(arena, (Snippet){ .name = "filter.c", .source = filter });
}

static void the_cycles_of_lines_and_instructions_add_up_to_the_bound(void **state G_GNUC_UNUSED)
{
    static const char *const cases[] = { ELF "modes.rv32im-O2.elf --target vexriscv",
                                         ELF "treewalk.rv32imc-Os.elf --target hazard3",
                                         ELF "dispatch.m3-O2.elf --target cortex-m3" };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        const int64_t wcet = json_integer_at(
            run_tool_json(arena, 0, "analyze %s --entry task", cases[i]), "entries.0.wcet");
        xmlDoc *page = run_tool_page(arena, 0, "analyze %s --entry task" SOURCES, cases[i]);
        assert_int_equal(page_sum(page, FIGURE("Worst case (WCET)")), wcet);
        assert_int_equal(page_sum(page, INSTRUCTION_CYCLES), wcet);
        assert_int_equal(page_sum(page, LINE_CYCLES), wcet);
    }
}

static void a_slow_instruction_gets_its_own_cycles(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = filter_elf(arena);
    xmlDoc *bound = run_tool_page(arena, 0, "analyze %s --target ibex --entry task", elf);
    xmlDoc *run = run_tool_page(arena, 0, "profile %s --target ibex", elf);
    const char *division = INSTRUCTION_CYCLES "[starts-with(../td[3], 'div')]";
    assert_in_range(page_sum(run, division), 12 * 30, 12 * 40);
    assert_int_equal(page_sum(bound, division), page_sum(run, division));
    assert_int_equal(page_sum(bound, LINE_CYCLES "[../td[3]='    value += 3;']"), 12);
}

static void links_lead_to_the_source(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    xmlDoc *page = run_tool_page(arena, 0, "analyze %s -t ibex -e task", filter_elf(arena));
    assert_contains(page_follow(arena, page, SECTION("Loops and annotations") "//td/a"),
                    "for (int i = 0; i < 12; i++)");
    assert_contains(page_follow(arena, page, SECTION("Worst case by function") "//td/a[.='scale']"),
                    "    return value / by;");
    assert_contains(page_follow(arena, page, "//div[@class='spans']/a[.='scale']"), "value += 3");
    assert_int_equal(page_count(page, SECTION("Worst case by function") "//g[@class='node']//a"),
                     3);
    assert_contains(page_text(arena, page, "//tr[@class='idle'][contains(., 'reset();')]"), "11");
    assert_contains(page_text(arena, page, "//details//svg"), "12 runs");
    assert_contains(page_text(arena, page, SECTION("The target and its evidence")), "exact");
    assert_true(page_count(page, SECTION("Assumptions") "//li") >= 3);
}

static void a_missing_fact_is_shown_and_then_its_annotation(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = filter_elf(arena);
    xmlDoc *page = run_tool_page(arena, 3, "analyze %s -t ibex -e wait -e task", elf);
    assert_contains(page_text(arena, page, "//p[@class='verdict open']"), "No bound for wait");
    assert_contains(page_text(arena, page, "//p[@class='verdict plain']"), "task takes at most");
    assert_contains(page_text(arena, page, "//tr[@class='flagged']"), "while (input)");

    const char *facts =
        scratch_file(arena, "facts.ffx",
                     "<flowfacts xmlns:cb='urn:cyclebound:annotations:1'>\n"
                     "<loop source='filter.c' line='19' maxcount='7' cb:justification='Datasheet'/>"
                     "\n</flowfacts>\n");
    page = run_tool_page(arena, 0, "analyze %s -t ibex -e wait -a %s", elf, facts);
    assert_contains(page_text(arena, page, SECTION("Loops and annotations")), "Datasheet");
    assert_contains(page_follow(arena, page, "//td/a[starts-with(., 'annotation')]"),
                    "maxcount='7'");
}

static void a_validation_puts_bounds_runs_and_deadline_on_one_scale(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *validate = "validate " ELF "pid.rv32im-O2.elf -t vexriscv -e task" SOURCES;
    json_t *entry = json_at(run_tool_json(arena, 0, "%s", validate), "entries.0");
    const int64_t slowest = json_integer_at(entry, "observed.max");
    xmlDoc *page = run_tool_page(arena, 1, "%s --deadline %d", validate, (int)slowest - 1);
    assert_contains(page_text(arena, page, "//p[@class='verdict failed']"), "Deadline missed");
    assert_int_equal(page_sum(page, FIGURE("Slowest run")), slowest);
    assert_int_equal(page_count(page,
                                SECTION("Verdict") "//div[@class='scale']//i[@class='proven' or "
                                                   "@class='measured']/../i[@class='limit']"),
                     2);
    assert_int_equal(
        page_sum(page, SECTION("Predicted against measured") "//span[contains(., 'measured')]"),
        slowest);
    assert_int_equal(page_sum(page, SECTION("The gap") "/div[1]//td[2]"),
                     json_integer_at(entry, "wcet") - slowest);
}

static void a_profile_has_every_cycle_of_the_run(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *program = ELF "queue.rv32im-O2.elf --target vexriscv" SOURCES;
    const int64_t cycles =
        json_integer_at(run_tool_json(arena, 0, "profile %s", program), "totals.cycles");
    xmlDoc *page = run_tool_page(arena, 0, "profile %s", program);
    assert_int_equal(page_sum(page, FIGURE("Time")), cycles);
    assert_int_equal(page_sum(page, "//ul[@class='legend']//b"), cycles);
    assert_int_equal(page_sum(page, INSTRUCTION_CYCLES), cycles);
    assert_int_equal(page_count(page, SECTION("Timeline") "//a[.='task']"), 5);
    assert_int_equal(page_count(page, SECTION("Flame graph") "//a[.='task']"), 1);
    assert_contains(page_follow(arena, page, SECTION("Data") "//a[.='queue_ring']"), "queue_ring;");
}

static void a_log_from_a_board_needs_no_elf(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    xmlDoc *page = run_tool_page(
        arena, 0, "profile %s --log %s",
        scratch_file(arena, "symbols.txt",
                     "00008100 00000080 T outer\n00008200 00000040 T inner\n"),
        scratch_file(arena, "log.txt",
                     "entry 33024 0 16\nentry 33280 0 36\nexit 33280 0 66\nexit 33024 0 116\n"));
    assert_string_equal(page_text(arena, page, SECTION("Timeline") "//a[.='inner']/@style"),
                        "--x:0.200000000;--w:0.300000000;--row:1");
}

static void a_large_program_has_its_heaviest_functions_listed(void **state G_GNUC_UNUSED)
{
    enum { FUNCTIONS = 130 };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) source = g_string_new("volatile int sink;\n");
    for (int i = 0; i < FUNCTIONS; i++)
        g_string_append_printf(source, "__attribute__((noipa)) void f%d(void) { sink = %d; }\n", i,
                               i + 1);
    g_string_append(source, "void task(void) {\n");
    for (int i = 0; i < FUNCTIONS; i++)
        g_string_append_printf(source, "f%d();\n", i);
    g_string_append(source, "}\n");
    const char *elf = snippet_build(arena, (Snippet){ .name = "many.c", .source = source->str });

    xmlDoc *page = run_tool_page(arena, 0, "analyze %s -t ibex -e task", elf);
    assert_int_equal(page_count(page, "//details"), 120);
    assert_int_equal(page_count(page, "//g[@class='node']"), 24);
    assert_contains(page_follow(arena, page, "//td/a[.='f128']"), "sink = 129;");
    assert_int_equal(page_count(page, SECTION("Other lines referred to") "//tr"), 11);
    page = run_tool_page(arena, 0, "analyze %s -t ibex -e task --all", elf);
    assert_int_equal(page_count(page, "//details"), FUNCTIONS + 1);
}

static void the_page_repeats_and_outlives_graphviz(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *line =
        arena_printf(arena, "analyze %s -t ibex -e task --format html", filter_elf(arena));
    assert_string_equal(run_tool(arena, "%s", line).out, run_tool(arena, "%s", line).out);
    ToolRun run = run_command(arena, "env PATH=/nowhere " BUILD_DIR "/cyclebound %s", line);
    assert_int_equal(run.status, 0);
    assert_contains(run.err, "install Graphviz");
    assert_contains(run.out, "Graphviz could not draw this");
    assert_contains(run.out, "</html>");
}

/* Adds tests/report/browse.js to the page, and to the scripts that its policy allows. */
static void sorting_links_and_zooming_work_in_a_browser(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *driver = NULL;
    assert_true(g_file_get_contents("tests/report/browse.js", &driver, NULL, NULL));
    g_autoptr(GString) page = g_string_new(
        run_tool(arena, "profile " ELF "queue.rv32im-O0.elf -t ibex --format html" SOURCES).out);
    assert_int_equal(g_string_replace(page, "script-src ", "script-src 'nonce-test' ", 1), 1);
    g_string_replace(page, "</body>",
                     arena_printf(arena, "<script nonce='test'>%s</script></body>", driver), 1);
    g_autofree char *path =
        g_canonicalize_filename(scratch_file(arena, "page.html", page->str), NULL);
    g_autofree char *address = g_filename_to_uri(path, NULL, NULL);
    ToolRun run = run_command(
        arena,
        "chromium --headless %s --disable-gpu --disable-quic --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update --window-size=1300,900 "
        "--user-data-dir=%s --dump-dom \"%s\"",
        geteuid() == 0 ? "--no-sandbox" : "", scratch_path(arena, "profile"), address);
    assert_contains(run.out, "<body>sorts folds opens lights zooms</body>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cycles_of_lines_and_instructions_add_up_to_the_bound),
        cmocka_unit_test(a_slow_instruction_gets_its_own_cycles),
        cmocka_unit_test(links_lead_to_the_source),
        cmocka_unit_test(a_missing_fact_is_shown_and_then_its_annotation),
        cmocka_unit_test(a_validation_puts_bounds_runs_and_deadline_on_one_scale),
        cmocka_unit_test(a_profile_has_every_cycle_of_the_run),
        cmocka_unit_test(a_log_from_a_board_needs_no_elf),
        cmocka_unit_test(a_large_program_has_its_heaviest_functions_listed),
        cmocka_unit_test(the_page_repeats_and_outlives_graphviz),
        cmocka_unit_test(sorting_links_and_zooming_work_in_a_browser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
