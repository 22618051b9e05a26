/* System files whose times are all stated: the equations' terms, bad files, and the reports. */
#include <libxml/xpath.h>

#include "base/xml.h"
#include "support/test.h"
#include "support/tool.h"
#include "target/duration.h"

#define ELF "tests/reference/elf/listwalk.rv32im-O2.elf"

static const char *command(Arena *arena, const char *attributes, const char *body)
{
    const char *text = arena_printf(
        arena, "<system version='1' elf='-' target='ibex' %s>\n%s\n</system>", attributes, body);
    return arena_printf(arena, "check %s --elf " ELF, scratch_file(arena, "system.xml", text));
}

static json_t *check(Arena *arena, int status, const char *body)
{
    return run_tool_json(arena, status, "%s", command(arena, "clock='1MHz'", body));
}

static int64_t part(Arena *arena, json_t *report, int task, const char *name)
{
    return json_integer_at(report, arena_printf(arena, "responses.%d.%s", task, name));
}

/* What the running instruction may add to any blocking, and a preemption to a stated time. */
static int64_t step_of(Arena *arena)
{
    return part(arena, check(arena, 0, "<task name='a' wcet='1' priority='1' period='9000'/>"), 0,
                "blocking");
}

static void durations_are_exact(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        uint64_t floor, ceiling;
    } good[] = {
        { "250us", 42000, 42000 },
        { " 1.5 MS ", 252000, 252000 },
        { "3kHz", 56000, 56000 },
        { "11 kHz", 15272, 15273 },
        { "1ns", 0, 1 },
        { "4_000 cycles", 4000, 4000 },
        { "7", 7, 7 },
        { ".5\u00b5s", 84, 84 },
        { "2s", 336000000, 336000000 },
    };
    Duration duration;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(duration_parse(good[i].text, &duration));
        assert_int_equal(duration_floor(duration, 168000000), good[i].floor);
        assert_int_equal(duration_ceiling(duration, 168000000), good[i].ceiling);
    }
    static const char *const bad[] = { "",       "us",  "-1ms",  "1.5", "1,5ms",
                                       "1.2.3s", "0Hz", "5 min", ".",   "99999999999999999999s" };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(duration_parse(bad[i], &duration));
}

static void switches_ticks_and_interrupts_are_charged(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const int64_t step = step_of(arena);
    json_t *report = check(
        arena, 0,
        "<scheduler switch='50' tick-period='10ms' tick-cost='70' urgent='higher' masked='90'/>"
        "<task name='low' wcet='15ms' priority='1' period='100ms' jitter='1ms'/>"
        "<task name='high' wcet='1ms' priority='2' period='50ms'/>"
        "<interrupt name='irq' wcet='200' priority='0' period='1s'/>");
    const int64_t irq = json_integer_at(report, "tasks.0.cost");
    assert_in_range(irq, 201, 230);
    assert_string_equal(json_string_at(report, "tasks.1.name"), "low");
    assert_int_equal(part(arena, report, 1, "execution"), 15100);
    assert_int_equal(part(arena, report, 1, "interference"), 1100 + 2 * 70 + irq);
    assert_int_equal(part(arena, report, 1, "preemption"), 4 * step);
    assert_int_equal(part(arena, report, 1, "blocking"), 90 + step);
    assert_int_equal(part(arena, report, 1, "jitter"), 1000);
    assert_int_equal(json_integer_at(report, "tasks.1.slack"),
                     100000 - part(arena, report, 1, "response"));
}

#define THREE_USERS                                                                                \
    "<task name='a' wcet='1000' priority='1' period='1s'><uses resource='x' for='10'/></task>"     \
    "<task name='b' wcet='9000' priority='2' period='1s'><uses resource='x' for='2000'/><uses "    \
    "resource='y' for='100'/></task>"                                                              \
    "<task name='c' wcet='9000' priority='3' period='1s'><uses resource='y' for='5000'/></task>"

static void a_ceiling_blocks_once_and_inheritance_in_chains(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const int64_t step = step_of(arena);
    json_t *ceiling = check(arena, 0, THREE_USERS);
    assert_int_equal(part(arena, ceiling, 0, "blocking"), 2000 + 2 * step);
    assert_int_equal(part(arena, ceiling, 1, "blocking"), 5000 + 2 * step);
    json_t *inheritance = check(arena, 0, "<scheduler locking='inheritance'/>" THREE_USERS);
    assert_int_equal(part(arena, inheritance, 0, "blocking"), 7000 + 3 * step);
    json_t *in_turn = check(arena, 0, "<scheduler preemptive='false'/>" THREE_USERS);
    assert_in_range(part(arena, in_turn, 0, "blocking"), 9000, 11000 + 3 * step);
}

static void a_holder_that_suspends_itself_defeats_a_ceiling(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = check(arena, 0,
                           "<task name='a' wcet='1000' priority='1' period='1s'><uses resource='x' "
                           "for='10'/><uses resource='y' for='10'/></task>"
                           "<task name='b' wcet='9000' priority='2' period='1s'><uses resource='x' "
                           "for='2000'/><suspends in='task' for='300'/></task>"
                           "<task name='c' wcet='9000' priority='3' period='1s'><uses resource='y' "
                           "for='5000'/></task>");
    assert_in_range(part(arena, report, 0, "blocking"), 7300, 7300 + 3 * step_of(arena));
}

static void a_period_between_ticks_brings_jitter(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report = check(arena, 0,
                           "<scheduler tick-period='1kHz' tick-cost='10'/><task name='a' wcet='9' "
                           "priority='1' period='2.5ms'/>"
                           "<task name='b' wcet='9' priority='1' period='3000'/><task name='c' "
                           "wcet='9' priority='1' period='2.5ms' jitter='0'/>");
    assert_int_equal(part(arena, report, 0, "jitter"), 1000);
    assert_int_equal(part(arena, report, 1, "jitter") + part(arena, report, 2, "jitter"), 0);
}

#define NINETY_FIVE_PERCENT(deadline)                                                              \
    "<task name='a' wcet='20ms' priority='1' period='50ms'/>"                                      \
    "<task name='b' wcet='38.5ms' priority='2' period='70ms' " deadline "/>"

static void edf_meets_what_priorities_miss(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *fixed = check(arena, 1, NINETY_FIVE_PERCENT(""));
    assert_contains(json_string_at(fixed, "findings.1.message"),
                    "b may miss its deadline of 70000 cycles (70 ms) by");
    const int64_t clock = json_integer_at(fixed, "lowest_clock_hz");
    assert_in_range(clock, 1121000, 1130000); /* 78.5 ms of work in 70 */
    json_t *edf = check(arena, 0, "<scheduler policy='EDF'/>" NINETY_FIVE_PERCENT(""));
    assert_string_equal(json_string_at(edf, "findings.2.kind"), "demand");
    assert_float_equal(json_real_value(json_at(edf, "utilisation")), 0.95, 1e-6);
    edf = check(arena, 1, "<scheduler policy='edf'/>" NINETY_FIVE_PERCENT("deadline='55ms'"));
    assert_contains(json_string_at(edf, "findings.2.message"),
                    "due within 55000 cycles (55 ms) can need 58");
    json_t *overload = check(
        arena, 1, NINETY_FIVE_PERCENT("") "<task name='c' wcet='1' priority='3' period='10'/>");
    assert_contains(json_string_at(overload, "findings.2.message"),
                    "c has no bound on its response time");
    assert_true(json_is_null(json_at(overload, "tasks.2.response")));
}

static void a_search_for_the_clock_allows_for_costs_stated_as_times(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *tasks = "<task name='a' wcet='6ms' priority='1' period='10ms'/><task name='b' "
                        "wcet='8000' priority='2' period='10ms'/>";
    const char *run = command(arena, "", tasks);
    assert_in_range(
        json_integer_at(run_tool_json(arena, 1, "%s --clock 1MHz", run), "lowest_clock_hz"),
        1400000, 1430000);
    /* Only 4 ms of each 10 are left for the 8000 cycles, at any clock. */
    for (int megahertz = 1; megahertz < 100; megahertz *= 9) {
        json_t *report =
            run_tool_json(arena, megahertz == 1, "%s --clock %dMHz --search-clock", run, megahertz);
        const int clock = (int)json_integer_at(report, "lowest_clock_hz");
        assert_in_range(clock, 2000000, 2080000);
        run_tool_json(arena, 0, "%s --clock %d", run, clock);
    }
    const char *hopeless =
        command(arena, "clock='1MHz'", "<task name='a' wcet='11ms' priority='1' period='10ms'/>");
    assert_true(json_is_null(
        json_at(run_tool_json(arena, 1, "%s --search-clock", hopeless), "lowest_clock_hz")));
}

static void annotations_and_evidence_must_be_good_enough(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *task = "<task entry='task' priority='1' period='9000'/>";
    const char *check_task = command(arena, "evidence='exact'", task);
    json_t *missing = run_tool_json(arena, 3, "%s", check_task);
    assert_string_equal(json_string_at(missing, "entries.0.missing.0.kind"), "loop");
    for (int unproven = 0; unproven < 2; unproven++) {
        const char *facts = scratch_file(
            arena, "facts.ffx",
            arena_printf(arena,
                         "<flowfacts xmlns:cb='urn:cyclebound:annotations:1'><loop "
                         "source='listwalk.c' line='27' maxcount='24' "
                         "cb:justification='The pool has 24 nodes.' cb:unproven='%s'/></flowfacts>",
                         unproven ? "true" : "false"));
        const ToolRun run = run_tool(arena, "%s -a %s", check_task, facts);
        assert_int_equal(run.status, unproven);
        assert_contains(run.out, "The pool has 24 nodes.");
        assert_contains(unproven ? run.err : run.out, "marked unproven");
        assert_contains(run_tool(arena, "%s -a %s --target generic-rv32", check_task, facts).err,
                        "is 'described', and 'exact' is asked for");
    }
}

static void bad_files_are_refused_with_their_line(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    static const char *const cases[][2] = {
        { "<task entry='task' priority='1' period='?'/>",
          ":2: error: period is still to be filled in" },
        { "<task entry='task' priority='1' period='1,5ms'/>", "period cannot be '1,5ms'" },
        { "<task entry='task' priority='1' period='0'/>", "period cannot be 0" },
        { "<task entry='task' priority='1' period='1ms'/>", "times in seconds need a clock" },
        { "<task entry='task' priority='1'/>", "<task> has no period" },
        { "<task entry='task' period='9'/>", "<task> has no priority" },
        { "<task entry='tsak' priority='1' period='9'/>", "did you mean 'task'" },
        { "<task entry='task' wcet='4' priority='1' period='9'/>",
          "not clear what code task runs" },
        { "<task entry='task' priority='1' period='9' dedline='4'/>", "'dedline' is not allowed" },
        { "<task entry='task' priority='1' released-by='adc'/>", "which is no interrupt" },
        { "<task entry='task' priority='1' period='9'/><background entry='task'/>",
          "the name task is used twice" },
        { "<task name='a' wcet='1' priority='1' period='9'><forbid region='memory'/></task>",
          "is not analyzed" },
        { "<task entry='task' priority='1' period='9'><uses resource='r'/></task>",
          "how long r is held" },
        { "<scheduler policy='edf' locking='inheritance'/>", "not analyzed under EDF" },
        { "<scheduler locking='celing'/>", "did you mean 'ceiling'" },
        { "<scheduler tick-cost='5'/>", "go together" },
        { "<scheduler priority='5'/><task entry='task' priority='1' period='9'/>",
          "only on Cortex-M" },
        { "<interrupt name='a' wcet='1' line='3' priority='1' period='9'/><interrupt name='b' "
          "wcet='1' line='3' priority='1' period='9'/>",
          "line 3 is used twice" },
        { "<scheduler/><scheduler/>", "a second <scheduler>" },
        { "", "nothing to check" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const ToolRun run = run_tool(arena, "%s", command(arena, "", cases[i][0]));
        assert_contains(run.err, cases[i][1]);
        assert_int_equal(run.status, 2);
        assert_string_equal(run.out, "");
    }
    assert_contains(
        run_tool(arena, "check %s", scratch_file(arena, "new.xml", "<system version='2'/>")).err,
        "has version 2");
    assert_contains(run_tool(arena, "check targets/ibex.xml").err, "not a system file");
    assert_contains(run_tool(arena, "check " ELF).err, "--draft");
}

static void no_output_replaces_an_input(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *stimulus = scratch_file(arena, "devices.xml", "<stimulus version='1'/>");
    g_autofree char *whole = g_canonicalize_filename(stimulus, NULL);
    const char *body = arena_printf(
        arena, "<simulation stimulus='%s'/><task name='a' wcet='1' priority='1' period='9000'/>",
        whole);
    assert_int_equal(
        run_tool(arena, "%s --also junit=%s", command(arena, "", body), stimulus).status, 2);
    assert_string_equal(file_contents(arena, stimulus), "<stimulus version='1'/>");
}

static const char *xpath(Arena *arena, xmlDoc *document, const char *path)
{
    xmlXPathContext *context = xmlXPathNewContext(document);
    xmlXPathObject *result =
        xmlXPathEvalExpression((const xmlChar *)arena_printf(arena, "string(%s)", path), context);
    const char *text = arena_strdup(arena, (const char *)result->stringval);
    xmlXPathFreeObject(result);
    xmlXPathFreeContext(context);
    return text;
}

static void names_stay_text_in_every_format(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *name = "=<script>\"a'|[b](c)&";
    const char *run = command(arena, "name='&lt;b>'",
                              "<task name='=&lt;script>\"a&apos;|[b](c)&amp;' wcet='900' "
                              "priority='1' period='9000' deadline='500'/>\n"
                              "<task name='fine' wcet='900' priority='2' period='9000'/>");
    const char *junit = scratch_path(arena, "junit.xml");
    const ToolRun markdown = run_tool(arena, "%s --format markdown --also junit=%s", run, junit);
    assert_int_equal(markdown.status, 1);
    assert_contains(markdown.out, "## \\<b\\> on ibex: 1 of 2 checks failed");
    assert_contains(markdown.out, "| \\=\\<script\\>\"a'\\|\\[b\\](c)\\& | task |");

    xmlDoc *document = xml_load(arena, junit, diag_new(arena));
    assert_string_equal(xpath(arena, document, "//testcase[failure]/@name"), name);
    assert_string_equal(
        xpath(arena, document,
              "concat(//testsuite/@tests, //testsuite/@failures, count(//testcase))"),
        "212");

    json_t *sarif = json_loads(run_tool(arena, "%s --format sarif", run).out, 0, NULL);
    assert_int_equal(json_array_size(json_at(sarif, "runs.0.results")), 1);
    assert_string_equal(json_string_at(sarif, "runs.0.results.0.ruleId"), "deadline");
    assert_string_equal(
        json_string_at(sarif,
                       arena_printf(arena, "runs.0.tool.driver.rules.%d.id",
                                    (int)json_integer_at(sarif, "runs.0.results.0.ruleIndex"))),
        "deadline");
    assert_int_equal(
        json_integer_at(sarif, "runs.0.results.0.locations.0.physicalLocation.region.startLine"),
        2);
    assert_contains(json_string_at(sarif, "runs.0.results.0.message.text"), "\\[b\\](c)");
    json_decref(sarif);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_exact),
        cmocka_unit_test(switches_ticks_and_interrupts_are_charged),
        cmocka_unit_test(a_ceiling_blocks_once_and_inheritance_in_chains),
        cmocka_unit_test(a_holder_that_suspends_itself_defeats_a_ceiling),
        cmocka_unit_test(a_period_between_ticks_brings_jitter),
        cmocka_unit_test(edf_meets_what_priorities_miss),
        cmocka_unit_test(a_search_for_the_clock_allows_for_costs_stated_as_times),
        cmocka_unit_test(annotations_and_evidence_must_be_good_enough),
        cmocka_unit_test(bad_files_are_refused_with_their_line),
        cmocka_unit_test(no_output_replaces_an_input),
        cmocka_unit_test(names_stay_text_in_every_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
