/* The flow analysis on what is peculiar to Cortex-M code, held against runs. */
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

static const char *build(Arena *arena, const char *source, const char *flags)
{
    return snippet_build(
        arena,
        (Snippet){ .name = "thumb.c", .source = source, .toolchain = ARM_GCC, .flags = flags });
}

static const char *build_file(Arena *arena, const char *name, const char *flags)
{
    return build(arena, file_contents(arena, arena_printf(arena, "tests/flow/programs/%s", name)),
                 flags);
}

static const char *listing(Arena *arena, const char *elf)
{
    return run_command(arena, "arm-none-eabi-objdump -D -j .text -j .data %s", elf).out;
}

/* Every run keeps to the claims, and the WCET is at most `percent` of the slowest. */
static void assert_tight(Arena *arena, const char *elf, const char *target, const char *entry,
                         int64_t percent)
{
    json_t *result = json_at(run_tool_json(arena, 0, "validate %s -t %s -e %s", elf, target, entry),
                             "entries.0");
    const int64_t slowest = json_integer_at(result, "observed.max");
    assert_in_range(json_integer_at(result, "wcet"), slowest, slowest * percent / 100);
}

static json_t *analyzed(Arena *arena, int status, const char *elf, const char *options)
{
    return json_at(run_tool_json(arena, status, "analyze %s %s", elf, options), "entries.0");
}

static const char *annotations(Arena *arena, const char *facts)
{
    return scratch_file(
        arena, "facts.ffx",
        arena_printf(arena, "<flowfacts xmlns:cb=\"urn:cyclebound:annotations:1\">%s</flowfacts>",
                     facts));
}

/* ---- Control flow ---- */

static void thumb_1_switch_helpers_far_jumps_and_veneers(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build_file(arena, "thumb_control.c", "-mcpu=cortex-m0 -Os");
    const char *code = listing(arena, elf);
    assert_contains(code, "<__gnu_thumb1_case_uqi>");
    assert_contains(code, "<__gnu_thumb1_case_uhi>");
    assert_contains(code, "<__in_ram_veneer>");
    assert_true(g_regex_match_simple("bl\\s+\\w+ <far_jump\\+", code, 0, 0));
    assert_tight(arena, elf, "cortex-m0", "near_cases", 100);
    assert_tight(arena, elf, "cortex-m0", "far_cases", 100);
    assert_tight(arena, elf, "cortex-m0", "far_jump", 100);
    assert_tight(arena, elf, "cortex-m0", "through_veneer", 100);
}

static void thumb_2_table_branches_and_veneers(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build_file(arena, "thumb_control.c", "-mcpu=cortex-m3");
    const char *code = listing(arena, elf);
    assert_contains(code, "tbb");
    assert_contains(code, "tbh");
    assert_tight(arena, elf, "cortex-m3", "near_cases", 125);
    assert_tight(arena, elf, "cortex-m3", "far_cases", 125);
    assert_tight(arena, elf, "cortex-m3", "through_veneer", 175);
}

/* ---- Libraries ---- */

static void soft_float_and_long_division_need_no_annotation(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *m3 = build_file(arena, "thumb_library.c", "-mcpu=cortex-m3");
    assert_tight(arena, m3, "cortex-m3", "divide_singles", 150);
    assert_tight(arena, m3, "cortex-m3", "divide_doubles", 200);
    const char *m0 = build_file(arena, "thumb_library.c", "-mcpu=cortex-m0");
    assert_tight(arena, m0, "cortex-m0", "divide_longs", 125);
    assert_tight(arena, m0, "cortex-m0", "copy", 110);
}

/* Shifts r0 until its bit 23 is set, unless the code before it has returned. */
static const char *build_normalizer(Arena *arena, const char *before)
{
    return build(
        arena,
        arena_printf(arena,
                     "__attribute__((naked)) void task(unsigned x) { __asm(\"%s\\n\"\n"
                     "\"1: lsls r0, #1; tst r0, #0x800000; it eq; addeq r1, #1; beq 1b\\n\""
                     "\"bx lr\"); }\n",
                     before),
        "");
}

static void a_loop_that_ends_by_its_bits_gets_its_exact_count(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *any = build_normalizer(arena, "lsls r2, r0, #9; it eq; bxeq lr");
    assert_int_equal(
        json_integer_at(analyzed(arena, 0, any, "-t cortex-m3 -e task"), "loops.0.max"), 22);
    /* Bit 23 itself is shifted out before it is tested. */
    analyzed(arena, 3, build_normalizer(arena, "lsls r2, r0, #8; it eq; bxeq lr"),
             "-t cortex-m3 -e task");
    /* An earlier loop may leave anything in r0. */
    analyzed(arena, 3,
             build_normalizer(arena, "lsls r2, r0, #9; it eq; bxeq lr; movs r3, #3;"
                                     "2: subs r3, #1; beq 1f; lsls r0, #1; b 2b"),
             "-t cortex-m3 -e task");
}

static void a_count_may_span_two_registers(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena,
                            "unsigned input = ~0U; volatile unsigned sink;\n"
                            "void task(void) {\n"
                            "  for (unsigned long long left = input >> 27; left--;) sink = left;\n"
                            "}\n",
                            "-mcpu=cortex-m0 -Os");
    assert_tight(arena, elf, "cortex-m0", "task", 125);
}

static void an_it_block_may_set_the_flags_that_end_a_loop(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena,
                            "__attribute__((naked)) void task(void) { __asm(\"movs r1, #200\\n\"\n"
                            "\"1: ldr r2, [r0], #4; cmp r2, #0; it ne; subsne r1, #1; bne 1b\\n\""
                            "\"bx lr\"); }\n",
                            "");
    assert_int_equal(
        json_integer_at(analyzed(arena, 0, elf, "-t cortex-m3 -e task"), "loops.0.max"), 199);
}

/* ---- Memory ---- */

static const char *build_aliased(Arena *arena, const char *alias)
{
    return build(arena,
                 arena_printf(arena,
                              "unsigned count; volatile unsigned sink;\n"
                              "void task(void) {\n"
                              "  count = 1;\n"
                              "  *(volatile unsigned *)(%s) = 65;\n"
                              "  __asm volatile(\"\" ::: \"memory\");\n"
                              "  for (unsigned i = count & 127; i > 0; i--) sink = i;\n"
                              "}\n",
                              alias),
                 "");
}

static void a_store_through_an_alias_changes_the_word_behind_it(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *bit = "0x22000000 + ((unsigned)&count - 0x20000000) * 32 + 6 * 4";
    assert_tight(arena, build_aliased(arena, bit), "cortex-m3", "task", 250);

    const char *target = scratch_file(
        arena, "mirrored.xml",
        "<target version=\"1\" name=\"mirrored\" extends=\"cortex-m3\">"
        "<region name=\"sram\" kind=\"ram\" start=\"0x20000000\" size=\"256K\" bus=\"1\"/>"
        "<region name=\"mirror\" start=\"0x30000000\" alias-of=\"sram\"/></target>");
    assert_tight(arena, build_aliased(arena, "(unsigned)&count + 0x10000000"), target, "task", 250);

    const char *elsewhere = build_aliased(arena, "0x22100000");
    assert_in_range(json_integer_at(analyzed(arena, 0, elsewhere, "-t cortex-m3 -e task"), "wcet"),
                    1, 40);
}

static void a_stated_range_holds_for_signed_and_unsigned_reads(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf =
        build(arena,
              "volatile signed char level; volatile unsigned sink;\n"
              "void as_signed(void) { for (int i = level; i < 10; i++) sink = 0; }\n"
              "void as_byte(void) {\n"
              "  for (int i = *(volatile unsigned char *)&level; i > 0; i--) sink = 0;\n"
              "}\n",
              "");
    const char *options =
        arena_printf(arena, "-t cortex-m3 --annotations %s -e",
                     annotations(arena, "<cb:memory of=\"level\" min=\"-5\" max=\"-2\"/>"));
    json_t *as_signed = analyzed(arena, 0, elf, arena_printf(arena, "%s as_signed", options));
    assert_int_equal(json_integer_at(as_signed, "loops.0.max"), 14);
    json_t *as_byte = analyzed(arena, 0, elf, arena_printf(arena, "%s as_byte", options));
    assert_int_equal(json_integer_at(as_byte, "loops.0.max"), 253);
}

/* ---- Handlers ---- */

static const char handlers[] =
    "#define NAKED(name, code) __attribute__((naked)) void name(void) { __asm(code); }\n"
    "void spin(void) { for (;;) {} }\n"
    "NAKED(saves, \"push {r4, lr}; pop {r4, pc}\")\n"
    "NAKED(chooses, \"mrs r0, psp; msr psp, r0; push {r4}; pop {r4}; orr lr, #0xd; bx lr\")\n"
    "NAKED(switches, \"ldr lr, [r0]; bx lr\")\n"
    "NAKED(passes_on, \"ldr r3, [r0]; bx r3\")\n"
    "__attribute__((section(\".vectors\"), used)) void (*const table[])(void) = {\n"
    "  spin, [12] = saves, chooses, switches, passes_on };\n"
    "int main(void) { *(volatile unsigned *)0xe000ed04 = 1 << 28; return 0; }\n";

static void a_handlers_stack_takes_in_the_exceptions_frame(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, handlers, "");
    json_t *plain = analyzed(arena, 0, elf, "-t cortex-m3 -e saves");
    assert_int_equal(json_integer_at(plain, "stack"), 8 + 36);
    assert_int_equal(json_integer_at(plain, "exception_frame_bytes"), 36);
    assert_int_equal(json_integer_at(analyzed(arena, 0, elf, "-t cortex-m4 -e saves"), "stack"),
                     8 + 108);
    assert_tight(arena, elf, "cortex-m3", "saves", 130);
}

static void a_handler_may_switch_stacks_and_choose_its_return(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *elf = build(arena, handlers, "");
    assert_int_equal(json_integer_at(analyzed(arena, 0, elf, "-t cortex-m3 -e chooses"), "stack"),
                     4 + 36);

    const char *fact = "<return label=\"switches\" offset=\"0x4\"/>";
    const ToolRun all = run_tool(arena, "analyze %s -t cortex-m3 -e all-handlers", elf);
    assert_int_equal(all.status, 3);
    assert_contains(all.err, "handlers that never return are left out: spin");
    assert_contains(all.out, fact);
    assert_null(strstr(all.out, "<return label=\"passes_on\""));
    analyzed(
        arena, 0, elf,
        arena_printf(arena, "-t cortex-m3 -e switches --annotations %s", annotations(arena, fact)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thumb_1_switch_helpers_far_jumps_and_veneers),
        cmocka_unit_test(thumb_2_table_branches_and_veneers),
        cmocka_unit_test(soft_float_and_long_division_need_no_annotation),
        cmocka_unit_test(a_loop_that_ends_by_its_bits_gets_its_exact_count),
        cmocka_unit_test(a_count_may_span_two_registers),
        cmocka_unit_test(an_it_block_may_set_the_flags_that_end_a_loop),
        cmocka_unit_test(a_store_through_an_alias_changes_the_word_behind_it),
        cmocka_unit_test(a_stated_range_holds_for_signed_and_unsigned_reads),
        cmocka_unit_test(a_handlers_stack_takes_in_the_exceptions_frame),
        cmocka_unit_test(a_handler_may_switch_stacks_and_choose_its_return),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
