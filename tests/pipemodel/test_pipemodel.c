/* The graph of timing states, on functions whose times are known. */
#include "pipemodel/pipemodel.h"
#include "support/bounds.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

typedef struct {
    int64_t bcet, wcet, fastest, slowest;
} Times;

#define KEPT "__attribute__((noipa)) "

/* Not task(), whose address the default main() takes. */
static const char *build(Arena *arena, Toolchain toolchain, const char *source)
{
    const char *text =
        strstr(source, "main(")
            ? source
            : arena_printf(arena, "%s\nint main(void) { timed(); return 0; }", source);
    return snippet_build(arena, (Snippet){ "timed.c", text, toolchain, .flags = "" });
}

/* Every claim has to hold as well. */
static Times validate(Arena *arena, const char *elf, const char *target)
{
    json_t *entry = json_at(
        run_tool_json(arena, 0, "validate %s --entry timed --target %s", elf, target), "entries.0");
    return (Times){ json_integer_at(entry, "bcet"), json_integer_at(entry, "wcet"),
                    json_integer_at(entry, "observed.min"),
                    json_integer_at(entry, "observed.max") };
}

static void operands_count_pass_by_pass(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, RV32_GCC,
                            "volatile unsigned x;\n" KEPT
                            "void timed(void) { for (int i = 0; i < 32; i++) x = x << i; }");
    const Times times = validate(arena, elf, "picorv32");
    assert_int_equal(times.wcet, times.slowest);
    assert_int_equal(times.bcet, times.slowest);
}

static void an_unknown_operand_takes_its_whole_range(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf =
        build(arena, RV32_GCC, "unsigned x = 9, y = 2;\n" KEPT "void timed(void) { x /= y; }");
    const Times times = validate(arena, elf, "ibex");
    assert_int_equal(times.wcet, times.slowest);
    assert_int_equal(times.wcet - times.bcet, 37 - 2); /* by zero, it is over at once */
}

static void an_unknown_address_is_charged_the_slowest_region(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *target = scratch_file(
        arena, "slow.xml",
        "<target version='1' name='slow' extends='generic-rv32'>"
        "<region name='memory' size='2G'/>"
        "<region name='io' start='0x80000000' size='1M' kind='device' wait-states='50'/></target>");
    const Times known = validate(
        arena, build(arena, RV32_GCC, "int x;\n" KEPT "int timed(void) { return x; }"), target);
    const Times unknown = validate(
        arena, build(arena, RV32_GCC, "int x, *p = &x;\n" KEPT "int timed(void) { return *p; }"),
        target);
    assert_true(known.wcet - known.slowest < 10);
    assert_int_equal(unknown.wcet - unknown.slowest, known.wcet - known.slowest + 50);
}

static void a_guarded_instruction_may_run_or_not(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf =
        build(arena, ARM_GCC,
              "int x = 7;\n" KEPT "int timed(int on) {\n"
              "    __asm__ volatile(\"cmp %0, #0; itt ne; ldrne r2, [%1]; udivne r2, r2, %0\"\n"
              "                     :: \"r\"(on), \"r\"(&x) : \"r2\", \"cc\");\n"
              "    return on; }\n"
              "int main(void) { return timed(0) + timed(1) - 1; }");
    const Times times = validate(arena, elf, "cortex-m3");
    assert_true(times.fastest + 4 < times.slowest);
    assert_in_range(times.fastest - times.bcet, 0, 4);
    assert_in_range(times.wcet - times.slowest, 0, 14);
}

/* Each of its lines may hit or miss, and caps tell the two apart. */
static void a_long_block_grows_the_graph_only_in_proportion(void **state)
{
    enum { INSTRUCTIONS = 1000, LINES = INSTRUCTIONS / 8 };
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, RV32_GCC,
                            KEPT "void timed(void) { for (int i = 0; i < 50; i++)\n"
                                 "    __asm__ volatile(\".rept 1000; nop; .endr\"); }");
    const BoundResult *bound = test_bound(arena, elf, "vexriscv", "timed", NULL).result;
    assert_in_range(bound->pipeline->edge_count, 2 * LINES, 10 * LINES);
    assert_in_range(bound->wcet - bound->bcet, 16 * LINES, 16 * (LINES + 6));
}

static void code_that_is_not_analyzed_leaves_the_caches_cold(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, RV32_GCC,
                            "volatile int x;\n" KEPT "void other(void) { x = 0; }\n" KEPT
                            "void timed(void) { for (int i = 0; i < 100; i++) { x++; other(); } }");
    const BoundResult *seen = test_bound(arena, elf, "vexriscv", "timed", NULL).result;
    const BoundResult *stated = test_bound(arena, elf, "vexriscv", "timed",
                                           "<cb:cost function='other' min='1000' max='5000'/>")
                                    .result;
    assert_true(seen->events[1].max <= 3);
    assert_true(stated->events[1].max >= 100);
    assert_in_range(stated->bcet, 100 * 1000, 100 * 1020);
    assert_in_range(stated->wcet, 100 * (5000 + 2 * 16), 100 * 5250);
}

static void the_start_is_that_of_the_calls_if_all_are_known(void **state)
{
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const BoundResult *bounds[2];
    for (int taken = 0; taken < 2; taken++) {
        const char *text = arena_printf(arena, KEPT "void timed(void) {}\n%s",
                                        taken ? "void (*hook)(void) = timed;" : "");
        bounds[taken] =
            test_bound(arena, build(arena, RV32_GCC, text), "vexriscv", "timed", NULL).result;
    }
    assert_string_equal(bounds[0]->pipeline->assumptions[0].id, "pipeline-from-call-sites");
    assert_string_equal(bounds[1]->pipeline->assumptions[0].id, "pipeline-from-any-call");
    /* Behind a call through a register, a flush of the cache may be under way. */
    assert_true(bounds[0]->wcet + 100 < bounds[1]->wcet);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_count_pass_by_pass),
        cmocka_unit_test(an_unknown_operand_takes_its_whole_range),
        cmocka_unit_test(an_unknown_address_is_charged_the_slowest_region),
        cmocka_unit_test(a_guarded_instruction_may_run_or_not),
        cmocka_unit_test(a_long_block_grows_the_graph_only_in_proportion),
        cmocka_unit_test(code_that_is_not_analyzed_leaves_the_caches_cold),
        cmocka_unit_test(the_start_is_that_of_the_calls_if_all_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
