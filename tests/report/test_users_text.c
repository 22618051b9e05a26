/* Symbols, file names and source lines stay text in every format that could take them for more. */
#include "support/page.h"
#include "support/snippet.h"
#include "support/test.h"

#define SYMBOL "=<script>alert('a')</script>\"&amp;,\\N]"
#define FILE_NAME "=<b>\"it's\"&amp;--.c"
#define LINE "=input; /* </td><script>alert(\"b\")</script> 'x' &lt; */"

static const char source[] = "volatile int input, output;\n"
                             "__attribute__((noipa)) void nasty(void)\n"
                             "{\n"
                             "    output\n" LINE "\n"
                             "}\n"
                             "__attribute__((noipa)) void task(void) { nasty(); nasty(); }\n"
                             "#line 1 \"=<b>\\\"it's\\\"&amp;--.c\"\n"
                             "__attribute__((noipa)) void waits(void) { while (input) {} }\n"
                             "int main(void) { task(); waits(); return 0; }\n";

static const char *nasty_elf(Arena *arena)
{
    const char *elf = scratch_path(arena, "<i>&.elf");
    const char *names = scratch_file(arena, "names.txt", "nasty " SYMBOL "\n");
    const char *plain = snippet_build(arena, (Snippet){ .name = "nasty.c", .source = source });
    assert_int_equal(run_command(arena, "riscv64-unknown-elf-objcopy --redefine-syms %s %s %s",
                                 names, plain, elf)
                         .status,
                     0);
    return elf;
}

static void assert_some_node_is(xmlDoc *document, const char *xpath, const char *text)
{
    g_autoptr(Arena) arena = arena_new();
    if (!g_strv_contains(page_texts(arena, document, xpath), text))
        fail_msg("no %s is '%s'", xpath, text);
}

static void in_html(void **state G_GNUC_UNUSED)
{
    static const char *const commands[] = { "analyze --entry task", "validate --entry task",
                                            "profile" };
    g_autoptr(Arena) arena = arena_new();
    const char *elf = nasty_elf(arena);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        xmlDoc *page = run_tool_page(arena, 0, "%s %s --target ibex", commands[i], elf);
        assert_some_node_is(page, "//td/a", SYMBOL);
        assert_some_node_is(page, "//summary/b", SYMBOL);
        assert_some_node_is(page, "//div[@class='spans']/a", SYMBOL);
        assert_some_node_is(page, "//svg//text", SYMBOL);
        assert_some_node_is(page, "//table[@class='code source']//td", LINE);
        assert_some_node_is(page, "//header//span", elf);
    }
    xmlDoc *page = run_tool_page(arena, 3, "analyze %s --target ibex --entry waits", elf);
    assert_some_node_is(page, "//td/a", FILE_NAME ":1");
}

static void in_the_reports_of_a_check(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *text =
        g_markup_printf_escaped("<system version='1' name='%s' elf='-' target='ibex'><task "
                                "name='%s' entry='task' priority='1' period='9000' deadline='9'>"
                                "<uses resource='%s' for='5'/></task></system>",
                                LINE, SYMBOL, FILE_NAME);
    const char *check = arena_printf(arena, "check %s --elf %s",
                                     scratch_file(arena, "system.xml", text), nasty_elf(arena));
    xmlDoc *page = run_tool_page(arena, 1, "%s", check);
    assert_some_node_is(page, "//h1", LINE " on ibex");
    assert_some_node_is(page, "//h3/a", SYMBOL);
    assert_some_node_is(page, "//svg//text", SYMBOL);
    assert_some_node_is(page, "//td", FILE_NAME);
    assert_some_node_is(page, "//table[@class='code source']//td", LINE);
    xmlDoc *junit = parse_xml(arena, run_tool(arena, "%s --format junit", check).out);
    assert_some_node_is(junit, "//testsuite/@name", LINE);
    assert_some_node_is(junit, "//testcase/@name", SYMBOL);
}

static void in_dot(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *graph = scratch_path(arena, "graph.dot");
    run_tool(arena, "analyze %s -t ibex -e task --format dot -o %s", nasty_elf(arena), graph);
    xmlDoc *drawing = parse_xml(arena, run_command(arena, "dot -Tsvg %s", graph).out);
    assert_some_node_is(drawing, "//*[local-name()='text']", SYMBOL);
}

static void in_xml(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    xmlDoc *facts = parse_xml(arena, run_tool(arena, "annotate %s -e waits", nasty_elf(arena)).out);
    assert_int_equal(page_count(facts, "//b | //i | //script"), 0);
    assert_contains(page_text(arena, facts, "//loop/@source"), FILE_NAME);
}

static void in_csv(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *profile = arena_printf(arena, "profile %s -t ibex --format csv", nasty_elf(arena));
    assert_contains(run_tool(arena, "%s", profile).out,
                    ",\"'=<script>alert('a')</script>\"\"&amp;,\\N]\",");
    assert_contains(run_tool(arena, "%s --view lines", profile).out,
                    ",\"'=input; /* </td><script>alert(\"\"b\"\")</script> 'x' &lt; */\"\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_html), cmocka_unit_test(in_the_reports_of_a_check),
        cmocka_unit_test(in_dot),  cmocka_unit_test(in_xml),
        cmocka_unit_test(in_csv),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
