/* Advice, and what following it saves in the simulator. */
#include <stdio.h>
#include <stdlib.h>

#include "support/profiles.h"
#include "support/test.h"

#define ADVISED "tests/estimate/programs/advised.c"

static const char *advised_elf(Arena *arena, const char *flags)
{
    return snippet_build(arena,
                         (Snippet){ "advised.c", file_contents(arena, ADVISED), .flags = flags });
}

static json_t *advice_for(Arena *arena, const char *elf, const char *options)
{
    return json_at(run_tool_json(arena, 0, "estimate %s --advice %s", elf, options), "advice");
}

static json_t *of_kind(json_t *advice, const char *kind)
{
    json_t *row = row_where(advice, "kind", kind);
    if (!row)
        fail_msg("there is no advice of the kind %s", kind);
    return row;
}

static int64_t cycles_of(Arena *arena, const char *elf, const char *target, const char *function)
{
    return json_integer_at(
        run_tool_json(arena, 0, "simulate %s -t %s -m %s", elf, target, function),
        "measured.0.calls.0.cycles");
}

static void assert_saves(Arena *arena, json_t *advice, const char *before, const char *after,
                         const char *target, int percent)
{
    const char *function = json_string_at(advice, "function");
    const int64_t saved =
        cycles_of(arena, before, target, function) - cycles_of(arena, after, target, function);
    const int64_t predicted = json_integer_at(advice, "saving");
    printf("%s in %s: %ld predicted, %ld saved\n", json_string_at(advice, "kind"), function,
           (long)predicted, (long)saved);
    assert_true(saved > 0 && labs(predicted - saved) * 100 <= saved * percent);
}

static void following_it_saves_what_was_predicted(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *function, *kind;
        const char *flags; /* with the advice's bytes */
        int percent;
    } cases[] = {
        { "transpose", "pad-rows", "-DROW_PADDING=%d", 10 },
        { "transpose", "interchange", "-DINTERCHANGE", 10 },
        { "clash", "move-array", "-DGAP=%d", 10 },
        { "rivals", "reorder", "-DTOGETHER", 10 },
        /* The compiler unrolls the tile, and shares a load between the fused loops. */
        { "transpose", "tile", "-DTILE=4", 20 },
        { "two_passes", "fuse", "-DFUSE", 30 },
    };
    g_autoptr(Arena) arena = arena_new();
    const char *elf = advised_elf(arena, "");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_t *advice = of_kind(
            advice_for(arena, elf, arena_printf(arena, "-t vexriscv -e %s", cases[i].function)),
            cases[i].kind);
        g_autoptr(GString) flags = g_string_new(cases[i].flags);
        g_string_replace(flags, "%d",
                         arena_printf(arena, "%ld", (long)json_integer_at(advice, "bytes")), 1);
        assert_true(json_is_true(json_at(advice, "analyzed")));
        assert_saves(arena, advice, elf, advised_elf(arena, flags->str), "vexriscv",
                     cases[i].percent);
        assert_null(
            row_where(advice_for(arena, advised_elf(arena, flags->str),
                                 arena_printf(arena, "-t vexriscv -e %s", cases[i].function)),
                      "kind", cases[i].kind));
    }
}

static int line_of(Arena *arena, const char *text)
{
    const char *source = file_contents(arena, ADVISED);
    int line = 1;
    for (const char *at = strstr(source, text); at > source; at--)
        line += *at == '\n';
    return line;
}

static void each_cause_is_found_at_its_line(void **state G_GNUC_UNUSED)
{
    static const char *const kinds[] = { "polling", "invariant-load", "soft-float",
                                         "double",  "division",       "spills" };
    g_autoptr(Arena) arena = arena_new();
    const char *elf = advised_elf(arena, "");
    json_t *advice = advice_for(arena, elf, "-t vexriscv --set energy.CYCLES=10");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        assert_int_equal(json_integer_at(of_kind(advice, kinds[i]), "line"),
                         line_of(arena, arena_printf(arena, "/* %s */", kinds[i])));
    for (size_t i = 1; i < json_array_size(advice); i++)
        assert_true(json_integer_at(json_array_get(advice, i), "saving") <=
                    json_integer_at(json_array_get(advice, i - 1), "saving"));
    assert_contains(json_string_at(of_kind(advice, "polling"), "evidence"),
                    "reads ready, awake for 5 cycles and 50 pJ");
    assert_string_equal(json_string_at(of_kind(advice, "invariant-load"), "saving_formula"), "n");
    assert_string_equal(json_string_at(of_kind(advice, "inline"), "change"), "inline scale");
    assert_string_equal(json_string_at(of_kind(advice, "pad-rows"), "function"), "transpose");
    assert_contains(json_string_at(of_kind(advice, "load-use"), "evidence"), "waits 2 cycles");
    assert_contains(run_tool(arena, "estimate %s -t vexriscv --advice", elf).out,
                    arena_printf(arena, "advised.c:%d: note: put 32 unused bytes before pair.",
                                 line_of(arena, "sum += pair")));
}

static void callees_count_as_often_as_the_worst_path_calls_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = advised_elf(arena, "");
    json_t *once = advice_for(arena, elf, "-t ibex -e amplify -p n=100");
    json_t *thrice = advice_for(arena, elf, "-t ibex -e thrice");
    assert_int_equal(json_integer_at(of_kind(thrice, "invariant-load"), "saving"),
                     3 * json_integer_at(of_kind(once, "invariant-load"), "saving"));
    json_t *either = advice_for(arena, elf, "-t ibex -e either");
    assert_int_equal(json_integer_at(of_kind(either, "unroll"), "line"),
                     line_of(arena, "sum += pair") - 1);
    assert_null(row_where(either, "kind", "invariant-load"));
}

static void dependent_passes_are_not_reordered(void **state G_GNUC_UNUSED)
{
    static const char source[] = "int m[64][256];\n"
                                 "void task(void) { for (int j = 1; j < 256; j++)\n"
                                 "  for (int i = 0; i < 63; i++) m[i][j] += m[i + 1][j - 1]; }\n";
    g_autoptr(Arena) arena = arena_new();
    json_t *advice =
        advice_for(arena, snippet_build(arena, (Snippet){ "skew.c", .source = source }),
                   "-t vexriscv -e task");
    assert_non_null(row_where(advice, "kind", "pad-rows"));
    assert_null(row_where(advice, "kind", "interchange"));
    assert_null(row_where(advice, "kind", "tile"));
}

static const char *odd_loop(Arena *arena, const char *padding)
{
    const char *source = arena_printf(
        arena,
        ".globl task\n.type task, @function\n.balign 4\ntask: c.li a1, 30\n %s\n"
        "1: xori a2, a3, 99\n c.addi a1, -1\n c.bnez a1, 1b\n ret\n.size task, . - task\n",
        padding);
    return snippet_build(arena, (Snippet){ "odd.S", source, .flags = "-march=rv32imc" });
}

static void aligning_a_loop_saves_what_was_predicted(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *odd = odd_loop(arena, "");
    assert_saves(arena, of_kind(advice_for(arena, odd, "-t ibex -e task"), "align"), odd,
                 odd_loop(arena, "c.nop"), "ibex", 10);
}

static const char *flash_program(Arena *arena, const char *flags)
{
    static const char source[] =
        "#ifndef CODE\n#define CODE \".text\"\n#endif\n#ifndef TABLE\n#define TABLE const\n#endif\n"
        "TABLE int weights[64] = { 1, 2, 3 };\nvolatile int sink;\n"
        "__attribute__((noipa, section(CODE))) void task(void) { for (int r = 0; r < 9; r++)\n"
        "  for (int i = 0; i < 64; i++) sink = weights[i]; }\n";
    return snippet_build(arena, (Snippet){ "flash.c", source, .flags = flags });
}

static void moving_to_ram_saves_what_was_predicted(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *board =
        scratch_file(arena, "board.xml",
                     "<target version='1' name='board' extends='generic-rv32'>"
                     "<region name='flash' start='0' size='1M' kind='rom' wait-states='3'/>"
                     "<region name='tcm' start='0x20000000' size='256K' kind='ram'/></target>");
    const char *elf = flash_program(arena, "");
    json_t *advice = advice_for(arena, elf, arena_printf(arena, "-t %s -e task", board));
    assert_string_equal(json_string_at(of_kind(advice, "move-code"), "change"),
                        "run task from tcm");
    assert_saves(arena, of_kind(advice, "move-code"), elf,
                 flash_program(arena, "-DCODE='\".data.code\"'"), board, 10);
    assert_saves(arena, of_kind(advice, "move-table"), elf, flash_program(arena, "-DTABLE="), board,
                 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(following_it_saves_what_was_predicted),
        cmocka_unit_test(each_cause_is_found_at_its_line),
        cmocka_unit_test(callees_count_as_often_as_the_worst_path_calls_them),
        cmocka_unit_test(dependent_passes_are_not_reordered),
        cmocka_unit_test(aligning_a_loop_saves_what_was_predicted),
        cmocka_unit_test(moving_to_ram_saves_what_was_predicted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
