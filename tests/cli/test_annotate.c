/* Annotations from end to end: `annotate` writes them, and `analyze` uses them. */
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static const char listwalk[] = "tests/reference/elf/listwalk.rv32im-O2.elf";

static const char every_gap[] = "volatile unsigned busy;\n"
                                "struct node { struct node *next; } *list;\n"
                                "void handler(void) { while (busy & 2) {} }\n"
                                "void (*hook)(void) = handler;\n"
                                "__attribute__((noipa)) void walk(struct node *node) { if (node) { "
                                "walk(node->next); busy = 0; } }\n"
                                "void task(void)\n"
                                "{\n"
                                "    while (busy) busy--; /* \"<&>\" caf\xc3\xa9 */\n"
                                "    walk(list);\n"
                                "    hook();\n"
                                "}\n";

static void edit(Arena *arena, const char *path, const char *from, const char *to)
{
    g_autoptr(GString) text = g_string_new(file_contents(arena, path));
    assert_true(g_string_replace(text, from, to, 0) > 0);
    assert_true(g_file_set_contents(path, text->str, -1, NULL));
}

static ToolRun annotate(Arena *arena, const char *elf, const char *path)
{
    return run_tool(arena, "annotate %s --entry task --output %s", elf, path);
}

static json_t *analyze(Arena *arena, int status, const char *elf, const char *facts)
{
    return run_tool_json(arena, status, "analyze %s --target ibex --entry task --annotations %s",
                         elf, scratch_file(arena, "facts.ffx", facts));
}

static void filling_in_the_file_leads_to_a_bound(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(arena, (Snippet){ .name = "gaps.c", .source = every_gap });
    const char *path = scratch_path(arena, "task.ffx");
    assert_contains(annotate(arena, elf, path).err, "added 3 annotations");
    const char *first = file_contents(arena, path);
    assert_contains(first, "gaps.c:8: while (busy) busy- -;");
    assert_contains(first, "<loop source=\"gaps.c\" line=\"8\" maxcount=\"?\"/>");
    assert_int_equal(annotate(arena, elf, path).status, 0);
    assert_string_equal(file_contents(arena, path), first);
    analyze(arena, 3, elf, first);

    edit(arena, path, "label=\"?\"", "label='handler'");
    edit(arena, path, "\"?\"", "'4' cb:justification='Mine.'");
    const char *filled = file_contents(arena, path);
    assert_contains(annotate(arena, elf, path).err, "added 1 annotation");
    const char *grown = file_contents(arena, path);
    assert_memory_equal(grown, filled, strlen(filled) - strlen("</flowfacts>\n"));
    assert_contains(grown, "line=\"3\" maxcount=\"?\"");

    edit(arena, path, "\"?\"", "'2'");
    assert_contains(annotate(arena, elf, path).err, "no annotation is missing");
    const char *rebuilt =
        snippet_build(arena, (Snippet){ .name = "gaps.c", .source = every_gap, .flags = "-O0" });
    assert_true(
        json_integer_at(analyze(arena, 0, rebuilt, file_contents(arena, path)), "entries.0.wcet") >
        json_integer_at(analyze(arena, 0, elf, file_contents(arena, path)), "entries.0.wcet"));
}

static void adds_to_a_file_in_its_own_style(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "<flowfacts>\r\n</flowfacts>\r\n", "maxcount=\"?\"/>\r\n</flowfacts>\r\n" },
        { "<flowfacts/>", "maxcount=\"?\"/>\n</flowfacts>" },
        { "<!-- mine -->", "<!-- mine -->\n\n  <!-- programs/listwalk.c:27" },
        { "\n", "<flowfacts xmlns:cb" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *path = scratch_file(arena, "task.ffx", cases[i][0]);
        assert_int_equal(annotate(arena, listwalk, path).status, 0);
        assert_contains(file_contents(arena, path), cases[i][1]);
        assert_contains(annotate(arena, listwalk, path).err, "nothing to add");
    }
}

static void leaves_a_file_that_it_cannot_read_alone(void **state G_GNUC_UNUSED)
{
    static const char *const cases[] = { "<flowfacts><loop</flowfacts>", "loop 4 3;", "\177ELF" };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *path = scratch_file(arena, "task.ffx", cases[i]);
        assert_int_equal(annotate(arena, listwalk, path).status, 2);
        assert_string_equal(file_contents(arena, path), cases[i]);
    }
}

static void the_example_needs_each_of_its_annotations(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(
        arena, (Snippet){ .name = "uart.c",
                          .source = file_contents(arena, "annotations/examples/uart.c") });
    const ToolRun run = run_tool(
        arena,
        "analyze %s --target ibex --entry handle --annotations annotations/examples/uart.ffx", elf);
    assert_string_equal(run.err, "");
    assert_int_equal(run.status, 0);
}

static const char counted[] = "volatile int v;\n"
                              "int limit = 5;\n"
                              "__attribute__((noipa)) void slow(void) { v = v / v; }\n"
                              "void task(unsigned n)\n"
                              "{\n"
                              "    for (int i = 0; i < 10; i++)\n"
                              "        if (v)\n"
                              "            slow();\n"
                              "    for (unsigned i = 0; i < n; i++)\n"
                              "        v = 0;\n"
                              "    while (v)\n"
                              "        v = limit;\n"
                              "}\n";

static int64_t wcet_with(Arena *arena, const char *facts)
{
    const char *elf = snippet_build(arena, (Snippet){ .name = "counted.c", .source = counted });
    return json_integer_at(analyze(arena, 0, elf, facts), "entries.0.wcet");
}

#define LOOPS                                                                                      \
    "<loop source='counted.c' line='9' maxcount='7'/><loop source='counted.c' line='11' "          \
    "maxcount='5'/>"
#define SLOW_AT_MOST(times)                                                                        \
    "<cb:flow><cb:sum><cb:runs source='counted.c' line='8'/></cb:sum><cb:at-most><cb:runs "        \
    "function='task' times='" times "'/></cb:at-most></cb:flow>"

static void different_ways_to_say_a_thing_give_one_bound(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const int64_t plain = wcet_with(arena, LOOPS);
    assert_int_equal(wcet_with(arena, "<cb:value function='task' of='n' min='0' max='8'/>"
                                      "<cb:memory of='limit' is='constant'/>"
                                      "<loop source='counted.c' line='11' cb:max='limit'/>"),
                     plain);

    const int64_t never = wcet_with(arena, LOOPS "<cb:infeasible function='slow'/>");
    assert_int_equal(wcet_with(arena, LOOPS "<cb:infeasible source='counted.c' line='8'/>"), never);
    assert_int_equal(wcet_with(arena, LOOPS SLOW_AT_MOST("10")), plain);
    const int64_t half = wcet_with(arena, LOOPS SLOW_AT_MOST("5"));
    assert_in_range(half, (never + plain) / 2 - 5, (never + plain) / 2 + 5);

    assert_int_equal(wcet_with(arena, LOOPS "<cb:cost function='slow' max='2000'/>") -
                         wcet_with(arena, LOOPS "<cb:cost function='slow' max='1000'/>"),
                     10000);
}

static void a_bound_below_a_timeout_is_credited_to_its_annotation(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *source = "volatile unsigned port;\n"
                         "__attribute__((noinline)) void task(void)\n"
                         "{ for (unsigned n = 0; n < 900000 && port; n++) {} }\n"
                         "int main(void) { task(); return 0; }\n";
    const char *elf = snippet_build(arena, (Snippet){ .name = "timeout.c", .source = source });
    const char *path =
        scratch_file(arena, "timeout.ffx", "<loop source='timeout.c' line='3' maxcount='300000'/>");
    const ToolRun run = run_tool(arena, "analyze %s -t ibex -e task --annotations %s", elf, path);
    assert_contains(run.out, "annotation timeout.ffx:1");
    assert_string_equal(run.err, "");
}

static void annotations_are_judged(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *fact, *message;
        int status;
    } cases[] = {
        { "<loop source='counted.c' line='6' maxcount='20'/>", "is redundant", 0 },
        { "<loop source='counted.c' line='2' maxcount='20'/>", "matches nothing", 0 },
        { "<loop source='counted.c' line='6' maxcount='3'/>", "disproves", 2 },
    };
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(arena, (Snippet){ .name = "counted.c", .source = counted });
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *path =
            scratch_file(arena, "a.ffx", arena_printf(arena, LOOPS "\n%s", cases[i].fact));
        const ToolRun run =
            run_tool(arena, "analyze %s --target ibex --entry task --annotations %s", elf, path);
        assert_contains(run.err, "a.ffx:2: ");
        assert_contains(run.err, cases[i].message);
        assert_int_equal(run.status, cases[i].status);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filling_in_the_file_leads_to_a_bound),
        cmocka_unit_test(adds_to_a_file_in_its_own_style),
        cmocka_unit_test(leaves_a_file_that_it_cannot_read_alone),
        cmocka_unit_test(the_example_needs_each_of_its_annotations),
        cmocka_unit_test(different_ways_to_say_a_thing_give_one_bound),
        cmocka_unit_test(annotations_are_judged),
        cmocka_unit_test(a_bound_below_a_timeout_is_credited_to_its_annotation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
