#include "annot/outline.h"
#include "support/test.h"
#include "support/tool.h"

/* Each region as its kind, its lines, and a letter for each of its marks. */
static const char *regions_text(Arena *arena, const char *source)
{
    const Outline *outline = outline_new(arena, source);
    if (outline->fault)
        return outline->fault;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < outline->region_count; i++) {
        const CodeRegion *region = outline->regions[i];
        g_string_append_printf(text, "%c%u-%u", "FLM"[region->kind], region -> whole.first.line,
                               region->whole.last.line);
        const bool marks[] = { region->counted,     region->endless,    region->breaks,
                               region->holds_label, region->jumps_back, region->recurs_last };
        for (size_t mark = 0; mark < G_N_ELEMENTS(marks); mark++)
            if (marks[mark])
                g_string_append_c(text, "cebhjr"[mark]);
        g_string_append_c(text, ' ');
    }
    return g_strchomp(arena_strdup(arena, text->str));
}

static void finds_loops_and_how_they_end(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "int t[] = { 1, 2 };\nvoid f(void) {\nfor (i = 0; i < 3; i++)\nif (a) b(); "
          "else\nc();\nd();\n}",
          "F2-7 L3-5c" },
        { "void f() {\nwhile (1) {\nswitch (x) { case 1: break; }\n}\nfor (;;) break;\n}",
          "F1-6 L2-4e L5-5eb" },
        { "void f() {\ndo {\ndo { break; } while (0);\n} while (x);\n}", "F1-5 L2-4" },
        { "void f() { /* for (;;) { */\nputs(\"while (1) {\"); c = '{'; // do {\n}", "F1-3" },
        { "void f() {\nEACH(p, list) {\nLOG(p)\nwhile (p) ;\n}\n}", "F1-6 M2-5 M3-4 L4-4" },
        { "void f() {\nagain:\nwhile (a)\nif (b) goto again;\nwhile (c) goto out;\nout: ;\n}",
          "F1-7h L3-4j L5-5" },
        { "int f(n) int n;\n{ return n ? f(n - 1) : 0; }\nvoid g() { while (a) { g(); b(); } }",
          "F1-2r F3-3 L3-3" },
        { "namespace n { struct s {\nint f() const {\nfor (auto x : y) {}\n} }; }", "F2-4 L3-3" },
        { "#if A\nvoid f(int a) {\n#else\nvoid f(void) {\n#endif\n#if 0\n}\n#endif\nwhile (a) ;\n}",
          "F2-10 L9-9" },
        { "#define X \\\r\n for (;;) {\r\nvoid f() {\r\nwhile (a) ;\r\n}", "F3-5 L4-4" },
        { "void f() {\nwhile (a) {\n}", "a `}` is missing at line 3" },
        { "void f() {}\n}", "the `}` at line 2 closes nothing" },
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(regions_text(arena, cases[i][0]), cases[i][1]);
    g_autofree char *deep = g_strnfill(100000, '{');
    assert_contains(regions_text(arena, deep), "nest over 500 deep");
}

static void any_text_gives_regions_that_nest_or_a_fault(void **state G_GNUC_UNUSED)
{
    static const char *const pieces[] = {
        "for (;;)", "while (a)", "do",         "if (a)",     "else",    "{",  "}",
        ";",        ";",         "f(",         ")",          "goto l;", "l:", "case",
        "\n",       "\n#if 0\n", "\n#endif\n", "\n#",        "\"",      "/*", "_Pragma(",
        "\\",       "f() {",     "=",          "switch (a)", "return",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t nested = 0;
    for (int trial = 0; trial < 20000; trial++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = g_rand_int_range(random, 0, 10); i > 0; i--)
            g_string_append_printf(text, "%s ",
                                   pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        const Outline *outline = outline_new(arena, text->str);
        for (size_t i = 0; !outline->fault && i < outline->region_count; i++) {
            const CodeRegion *region = outline->regions[i];
            nested += region->parent != NULL;
            assert_true(!region->parent ||
                        text_span_holds(region->parent->whole, region->whole.last));
        }
    }
    assert_true(nested > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_loops_and_how_they_end),
        cmocka_unit_test(any_text_gives_regions_that_nest_or_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
