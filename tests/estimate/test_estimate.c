/* The estimate command, held against the simulator. */
#include <glob.h>

#include "support/page.h"
#include "support/profiles.h"
#include "support/test.h"

#define ELF "tests/reference/elf/"

static json_t *function_named(json_t *report, const char *name)
{
    json_t *row = row_where(json_at(report, "functions"), "name", name);
    assert_non_null(row);
    return row;
}

static const char *kernels_elf(Arena *arena, Toolchain toolchain, const char *flags)
{
    g_autofree char *source = NULL;
    assert_true(g_file_get_contents("tests/estimate/programs/kernels.c", &source, NULL, NULL));
    return snippet_build(arena, (Snippet){ "kernels.c", source, toolchain, .flags = flags });
}

static void formulas_are_at_most_five_percent_above_the_runs(void **state G_GNUC_UNUSED)
{
    static const struct {
        Toolchain toolchain;
        const char *flags, *target;
    } builds[] = {
        { RV32_GCC, "", "ibex" },        { RV32_GCC, "", "hazard3" },
        { RV32_GCC, "-O0", "picorv32" }, { RV32_GCC, "-Os -march=rv32imc", "ibex" },
        { ARM_GCC, "", "cortex-m3" },    { ARM_GCC, "-Os -mcpu=cortex-m0", "cortex-m0" },
    };
    static const int sizes[] = { 20, 37, 64 };
    for (size_t b = 0; b < G_N_ELEMENTS(builds); b++) {
        g_autoptr(Arena) arena = arena_new();
        const char *program = arena_printf(arena, "%s --target %s",
                                           kernels_elf(arena, builds[b].toolchain, builds[b].flags),
                                           builds[b].target);
        json_t *measured =
            json_at(run_tool_json(arena, 0,
                                  "simulate %s -m sum -m axpy -m every_other -m fir -m transpose "
                                  "-m cube -m pairs -m prefixes",
                                  program),
                    "measured");
        for (size_t s = 0; s < G_N_ELEMENTS(sizes); s++) {
            json_t *report = run_tool_json(arena, 0, "estimate %s --param n=%d", program, sizes[s]);
            for (size_t k = 0; k < json_array_size(measured); k++) {
                json_t *kernel = json_array_get(measured, k);
                const char *name = json_string_at(kernel, "name");
                const int64_t cycles =
                    json_integer_at(kernel, arena_printf(arena, "calls.%zu.cycles", s));
                const int64_t high = function_value(report, name, "high");
                if (high < cycles || high > cycles + cycles / 20 ||
                    function_value(report, name, "low") > cycles)
                    fail_msg("%s(%d) of %s takes %ld cycles, not up to %ld", name, sizes[s],
                             program, (long)cycles, (long)high);
            }
        }
    }
}

static void formulas_use_the_names_of_the_source(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *report =
        run_tool_json(arena, 0, "estimate %s -t ibex", kernels_elf(arena, RV32_GCC, ""));
    const char *square = "^\\d+ \\+ [\\d.]+\\*n \\+ [\\d.]+\\*n\\^2$";
    assert_true(g_regex_match_simple(
        "^\\d+ \\+ 7\\*n$", json_string_at(function_named(report, "sum"), "high_formula"), 0, 0));
    assert_true(g_regex_match_simple(
        square, json_string_at(function_named(report, "pairs"), "high_formula"), 0, 0));
    assert_true(json_is_null(json_at(function_named(report, "sum"), "high")));
    assert_contains(json_string_at(function_named(report, "main"), "high_formula"), "*cube:n^3");
}

static const char open_ends[] =
    "#define KEEP __attribute__((noipa))\n"
    "volatile int ready, sink;\n"
    "struct { int rate, count; } config;\n"
    "void (*hook)(void);\n"
    "KEEP void poll(void) { while (!ready) {} }\n" /* line 5 */
    "KEEP void notify(void) { hook(); sink = 0; }\n"
    "KEEP void drain(void) { for (int i = config.count; i > 0; i--) sink = i; }\n"
    "KEEP void walk(int depth) { if (depth) walk(depth - 1); sink = depth; }\n"
    "KEEP void spin(void) { for (;;) sink++; }\n"
    "KEEP void length(int *n) { *n = sink; }\n"
    "KEEP void told(void) { int n = 0; length(&n); for (int i = 0; i < n; i++) sink = i; }\n"
    "KEEP void leaf(void) { volatile char pad[40]; pad[0] = 1; }\n"
    "KEEP void twig(void) { leaf(); sink = 1; }\n";

static void a_missing_fact_becomes_a_term(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(arena, (Snippet){ .name = "open.c", .source = open_ends });
    json_t *report = run_tool_json(arena, 0, "estimate %s -t ibex", elf);
    static const char *const terms[][2] = {
        { "poll", "*loop@open.c:5" }, { "notify", "+ call@open.c:6" }, { "drain", "*config.count" },
        { "walk", "+ cycles(walk)" }, { "told", "*loop@open.c:11" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        assert_contains(json_string_at(function_named(report, terms[i][0]), "high_formula"),
                        terms[i][1]);
    assert_true(json_is_false(json_at(function_named(report, "spin"), "returns")));
    assert_true(json_is_true(json_at(function_named(report, "walk"), "stack_open")));
    assert_true(json_is_false(json_at(function_named(report, "twig"), "stack_open")));
    assert_int_equal(function_value(report, "twig", "stack"), 16 + 48);

    const char *facts =
        scratch_file(arena, "facts.ffx", "<loop source='open.c' line='5' maxcount='9'/>");
    json_t *stated = run_tool_json(arena, 0, "estimate %s -t ibex -a %s --prove", elf, facts);
    json_t *given = run_tool_json(arena, 0, "estimate %s -t ibex -p loop@open.c:5=9", elf);
    assert_int_equal(function_value(stated, "poll", "high"), function_value(given, "poll", "high"));
    assert_in_range(function_value(stated, "poll", "high"), function_value(stated, "poll", "wcet"),
                    function_value(stated, "poll", "wcet") + 4);
    assert_true(json_is_null(json_at(function_named(stated, "notify"), "wcet")));
    assert_contains(run_tool(arena, "estimate %s -t ibex -p size=3", elf).err,
                    "--param size names no term");
    assert_int_equal(run_tool(arena, "estimate %s -t ibex -p size", elf).status, 2);
}

static const char named_sizes[] =
    "#define KEEP __attribute__((noinline, used))\n"
    "struct buffer { int *data; struct { int length; } *shape; volatile int status; };\n"
    "volatile int sink; int mode;\n"
    "KEEP void member(struct buffer *b) { int s = 0;\n"
    "  for (int i = 0; i < b->shape->length; i++) s += b->data[i]; sink = s; }\n"
    "KEEP void device(struct buffer *b) { for (int i = b->status; i > 0; i--) sink = i; }\n"
    "KEEP void sixth(int a, int b, int c, int d, int e, int n) { while (n--) sink = a + b + c + d "
    "+ e; }\n"
    "KEEP void fixed(void) { sixth(sink, sink, sink, sink, sink, 100); sink = 0; }\n"
    "KEEP void clamp(int n) { for (n = n > 32 ? 32 : n; n > 0; n--) sink = n; }\n"
    "struct node { struct node *next; int count; };\n"
    "KEEP void chain(struct node *p) { for (; p; p = p->next) for (int i = 0; i < p->count; i++) "
    "sink = i; }\n"
    "KEEP void update(void) { mode = sink; }\n"
    "KEEP void changed(void) { int old = mode; update(); if (mode != old) fixed(); }\n";

static void sizes_are_found_in_members_and_on_the_stack(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf =
        snippet_build(arena, (Snippet){ "sizes.c", named_sizes, ARM_GCC, .flags = "-fno-ipa-cp" });
    json_t *report = run_tool_json(arena, 0, "estimate %s -t cortex-m3", elf);
    json_t *given =
        run_tool_json(arena, 0, "estimate %s -t cortex-m3 -p n=100 -p 'b->shape->length=3'", elf);
    assert_contains(json_string_at(function_named(report, "member"), "high_formula"),
                    "*b->shape->length");
    assert_contains(json_string_at(function_named(report, "device"), "high_formula"), "*loop@");
    assert_in_range(function_value(given, "member", "high"), 3 * 4, 3 * 20);
    assert_in_range(function_value(report, "fixed", "high"), function_value(given, "sixth", "high"),
                    function_value(given, "sixth", "high") + 50);
    assert_in_range(function_value(report, "clamp", "high"), 32 * 3, 32 * 9);
    assert_true(function_value(report, "clamp", "low") < 32);
    for (Toolchain each = RV32_GCC; each <= ARM_CLANG; each++) {
        json_t *plain = run_tool_json(
            arena, 0, "estimate %s -t %s",
            snippet_build(arena, (Snippet){ "sizes.c", named_sizes, each, .flags = "-O0" }),
            each < ARM_GCC ? "ibex" : "cortex-m3");
        assert_contains(json_string_at(function_named(plain, "member"), "high_formula"),
                        "*b->shape->length");
        assert_null(
            strstr(json_string_at(function_named(plain, "chain"), "high_formula"), "p->count"));
    }
    assert_true(function_value(report, "changed", "high") >
                function_value(report, "fixed", "high"));
}

/* Jump tables, library code and the rest: where the answer is a number, it covers the runs. */
static void the_reference_programs_run_within_their_ranges(void **state G_GNUC_UNUSED)
{
    static const char *const builds[][2] = { { "rv32im-O2", "ibex" },
                                             { "m0-Os", "cortex-m0" },
                                             { "m3-O2", "cortex-m3" } };
    size_t numbers = 0;
    for (size_t b = 0; b < G_N_ELEMENTS(builds); b++) {
        g_autoptr(Arena) arena = arena_new();
        glob_t found;
        assert_int_equal(glob(arena_printf(arena, ELF "*.%s.elf", builds[b][0]), 0, NULL, &found),
                         0);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *program = arena_printf(arena, "%s -t %s", found.gl_pathv[i], builds[b][1]);
            json_t *task = function_named(run_tool_json(arena, 0, "estimate %s", program), "task");
            json_t *runs = json_at(run_tool_json(arena, 0, "simulate %s -m task", program),
                                   "measured.0.calls");
            const json_t *high = json_at(task, "high");
            numbers += json_is_integer(high);
            for (size_t k = 0; k < json_array_size(runs); k++) {
                const int64_t cycles = json_integer_at(json_array_get(runs, k), "cycles");
                if (cycles < json_integer_value(json_at(task, "low")) ||
                    (json_is_integer(high) && cycles > json_integer_value(high)))
                    fail_msg("%s runs for %ld cycles", program, (long)cycles);
            }
        }
        globfree(&found);
    }
    assert_true(numbers >= 30);
}

static void misses_and_energy_are_near_those_of_a_run(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = kernels_elf(arena, RV32_GCC, "");
    json_t *report = run_tool_json(arena, 0, "estimate %s -t vexriscv -p n=64", elf);
    assert_in_range(function_value(report, "sum", "dcache_misses"), 64 * 4 / 32, 64 * 4 / 32 + 1);
    assert_in_range(function_value(report, "sum", "icache_misses"), 2, 3);
    /* Its two arrays lie a multiple of the cache's size apart. */
    assert_in_range(function_value(report, "every_other", "dcache_misses"), 2 * 64, 2 * 64 + 20);

    const char *target = scratch_file(arena, "board.xml",
                                      "<target version='1' name='board' extends='ibex'>"
                                      "<energy CYCLES='10'/></target>");
    report = run_tool_json(arena, 0, "estimate %s -t %s -p n=64", elf, target);
    assert_int_equal(function_value(report, "sum", "picojoules"),
                     10 * function_value(report, "sum", "typical"));
}

static void the_listing_gives_stalls_passes_and_chains(void **state G_GNUC_UNUSED)
{
    static const char source[] = ".globl task\n.type task, @function\ntask: li a1, 10\n"
                                 "1: lw a2, 0(a0)\n add a3, a2, a2\n div a3, a3, a2\n"
                                 "addi a1, a1, -1\n bnez a1, 1b\n ret\n.size task, . - task\n";
    g_autoptr(Arena) arena = arena_new();
    const char *elf = snippet_build(arena, (Snippet){ .name = "loop.S", .source = source });
    json_t *listing = json_at(
        run_tool_json(arena, 0, "estimate %s -t hazard3 -e task --listing", elf), "listings.0");
    json_t *instructions = json_at(listing, "instructions");
    assert_int_equal(column_sum(instructions, "stall_interlock"), 1);
    assert_true(json_integer_at(instructions, "3.stall_unit") +
                    json_integer_at(instructions, "4.stall_unit") >=
                15);
    assert_int_equal(json_integer_at(listing, "loops.0.repeats"), 9);
    assert_int_equal(json_integer_at(listing, "loops.0.longest_chain"), 3);
    assert_int_equal(json_integer_at(listing, "loops.0.most_per_pass"),
                     5 + 1 + column_sum(instructions, "stall_unit"));

    const char *graph = scratch_path(arena, "graph.dot");
    run_tool(arena, "estimate %s -t hazard3 -e task --format dot -o %s", elf, graph);
    xmlDoc *drawing = parse_xml(arena, run_command(arena, "dot -Tsvg %s", graph).out);
    assert_int_equal(page_count(drawing, "//*[@class='node']"), 7);
    assert_int_equal(page_count(drawing, "//*[@class='edge']"), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_are_at_most_five_percent_above_the_runs),
        cmocka_unit_test(formulas_use_the_names_of_the_source),
        cmocka_unit_test(a_missing_fact_becomes_a_term),
        cmocka_unit_test(sizes_are_found_in_members_and_on_the_stack),
        cmocka_unit_test(the_reference_programs_run_within_their_ranges),
        cmocka_unit_test(misses_and_energy_are_near_those_of_a_run),
        cmocka_unit_test(the_listing_gives_stalls_passes_and_chains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
